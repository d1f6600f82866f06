//! One table in a query: its conditions, its size, and its place among partitions.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::null_mut;

use pgrx::is_a;
use pgrx::pg_sys::{self, JoinType, List, NodeTag, ParamPathInfo, RelOptInfo, RestrictInfo};

use super::expr::{Expr, Shape};
use super::query::Query;
use crate::pg::compat;
use crate::pg::list::{items, list};

/// A condition as the planner tracks it.
#[derive(Clone, Copy, PartialEq)]
pub struct Clause<'p>(pub(super) *mut RestrictInfo, PhantomData<&'p ()>);

impl<'p> Clause<'p> {
    /// # Safety
    ///
    /// `list` holds `RestrictInfo`s that last for `'p`.
    pub unsafe fn all(list: *mut List) -> Vec<Self> {
        // SAFETY: the caller's promise.
        unsafe { items(list).into_iter().map(|info| Self(info, PhantomData)).collect() }
    }

    pub fn list(clauses: &[Self]) -> *mut List {
        list(clauses.iter().map(|clause| clause.0))
    }

    fn info(self) -> &'p RestrictInfo {
        // SAFETY: it lasts for `'p`.
        unsafe { &*self.0 }
    }

    pub fn expr(self) -> Expr<'p> {
        // SAFETY: a `RestrictInfo` has a clause.
        unsafe { Expr::new(self.info().clause) }
    }

    /// Whether the planner derived it from an equality, and so takes it for any other from that one.
    pub fn is_implied_equality(self) -> bool {
        !self.info().parent_ec.is_null()
    }

    pub fn is_equijoin(self) -> bool {
        !self.info().mergeopfamilies.is_null()
    }

    /// For each arm of an OR of ANDs, the conditions in it.
    pub fn arms(self) -> Vec<Vec<Self>> {
        // SAFETY: in `orclause`, a `RestrictInfo` stands for each condition.
        let or = unsafe { self.info().orclause.as_mut().map(|or| Expr::new(or).shape()) };
        let Some(Shape::Or(arms)) = or else { return Vec::new() };
        let clauses =
            |arm: Expr| arm.conjuncts().into_iter().map(|it| Self(it.raw(), PhantomData)).collect();
        arms.into_iter().map(clauses).collect()
    }
}

/// The other tables from which a nested loop passes values into a scan. There may be none.
#[derive(Clone, Copy)]
pub struct Outer<'p>(pub(super) pg_sys::Relids, PhantomData<&'p ()>);

impl Outer<'_> {
    pub fn union(self, other: Self) -> Self {
        // SAFETY: both are sets, and the result is a new one.
        Self(unsafe { pg_sys::bms_union(self.0, other.0) }, PhantomData)
    }
}

impl PartialEq for Outer<'_> {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: both are sets.
        unsafe { pg_sys::bms_equal(self.0, other.0) }
    }
}

#[derive(Clone, Copy)]
pub struct Table<'p> {
    pub query: &'p Query<'p>,
    pub(super) rel: *mut RelOptInfo,
}

impl<'p> Table<'p> {
    /// # Safety
    ///
    /// `rel` is a base or member relation of the query.
    pub unsafe fn new(query: &'p Query<'p>, rel: *mut RelOptInfo) -> Self {
        Self { query, rel }
    }

    /// Reads a field. No reference outlives this, since the planner changes the relation.
    pub(super) fn get<T>(self, field: impl FnOnce(&RelOptInfo) -> T) -> T {
        // SAFETY: `rel` lasts for `'p`.
        field(unsafe { &*self.rel })
    }

    /// The relation's place in the range table.
    pub fn number(self) -> u32 {
        self.get(|rel| rel.relid)
    }

    pub(super) fn entry(self) -> &'p pg_sys::RangeTblEntry {
        self.query.entry(self.number()).expect("a relation is in the range table")
    }

    /// Whether the query reads all of a table that holds rows itself.
    pub fn is_plain(self) -> bool {
        let entry = self.entry();
        let kinds = [pg_sys::RELKIND_RELATION, pg_sys::RELKIND_MATVIEW];
        entry.rtekind == pg_sys::RTEKind::RTE_RELATION
            && entry.tablesample.is_null()
            && !entry.inh
            && kinds.contains(&(entry.relkind as u8))
    }

    pub fn has_members(self) -> bool {
        self.entry().inh
    }

    pub fn is_partitioned(self) -> bool {
        self.get(|rel| !rel.part_scheme.is_null())
    }

    pub fn has_default_partition(self) -> bool {
        // SAFETY: the bounds are null or those of the table's partitions.
        self.get(|rel| unsafe { rel.boundinfo.as_ref().is_some_and(|it| it.default_index >= 0) })
    }

    pub fn partition_columns(self) -> i16 {
        // SAFETY: the scheme is null or the table's.
        self.get(|rel| unsafe { rel.part_scheme.as_ref().map_or(0, |it| it.partnatts) })
    }

    pub fn is_partitioned_by_expression(self) -> bool {
        // SAFETY: the array has a list of spellings for each column of the partition key.
        let column = |at| unsafe { Expr::all(*(*self.rel).partexprs.add(at)) };
        let mut spellings = (0..self.partition_columns() as usize).flat_map(column);
        spellings.any(|key| !matches!(key.without_labels().shape(), Shape::Column { .. }))
    }

    pub fn is_known_empty(self) -> bool {
        // SAFETY: it only looks at the first path.
        unsafe { pg_sys::is_dummy_rel(self.rel) }
    }

    fn other(self, number: u32) -> Option<Self> {
        // SAFETY: the array has a slot for each entry of the range table.
        let rel = unsafe { *(*self.query.root).simple_rel_array.add(number as usize) };
        (!rel.is_null()).then_some(Self { rel, ..self })
    }

    /// The partitioned table, inheritance parent or UNION ALL that this is a member of.
    pub fn parent(self) -> Option<Self> {
        // SAFETY: the array is null or has a slot for each entry of the range table.
        let link = unsafe {
            let links = (*self.query.root).append_rel_array;
            if links.is_null() { None } else { (*links.add(self.number() as usize)).as_ref() }
        };
        self.other(link?.parent_relid)
    }

    pub fn members(self) -> Vec<Self> {
        // SAFETY: the list holds such links.
        let links = unsafe {
            items::<pg_sys::AppendRelInfo>((*self.query.root).append_rel_list)
                .into_iter()
                .map(|it| &*it)
        };
        let own = links.filter(|link| link.parent_relid == self.number());
        own.filter_map(|link| self.other(link.child_relid)).collect()
    }

    /// Whether the expression has one value for the whole scan.
    pub fn is_fixed(self, expr: Expr<'p>) -> bool {
        // SAFETY: this only walks the tree.
        let tables = unsafe { pg_sys::pull_varnos(self.query.root, expr.raw()) };
        // SAFETY: both are sets.
        let has_own_column = unsafe { pg_sys::bms_overlap(tables, (*self.rel).relids) };
        !has_own_column && self.query.is_repeatable(expr)
    }

    /// Whether row security lets the clause run before all the others.
    pub fn may_run_first(self, clause: Clause<'p>) -> bool {
        // SAFETY: it only compares security levels.
        !clause.info().pseudoconstant
            && unsafe { pg_sys::restriction_is_securely_promotable(clause.0, self.rel) }
    }

    /// For a condition that only steers an index or prunes partitions, and so needs no security level.
    pub fn clause(self, expr: Expr<'p>) -> Clause<'p> {
        // SAFETY: the root is live, and the expression is a condition.
        Clause(unsafe { compat::make_restrictinfo(self.query.root, expr.raw()) }, PhantomData)
    }

    /// Such a clause, with a selectivity that the planner could not work out. That is a selectivity for
    /// one scan, in which a value from another table is a parameter.
    pub fn estimated_clause(self, expr: Expr<'p>, selectivity: f64) -> Clause<'p> {
        let clause = self.clause(expr);
        // SAFETY: the clause is new. The planner uses this cache for a clause of one table.
        unsafe {
            (*clause.0).norm_selec = selectivity.clamp(0.0, 1.0);
            compat::confine_to(&mut *clause.0, &*self.rel);
        }
        clause
    }

    /// The conditions on this table alone.
    pub fn filters(self) -> Vec<Clause<'p>> {
        // SAFETY: the list holds `RestrictInfo`s.
        unsafe { Clause::all((*self.rel).baserestrictinfo) }
    }

    /// Puts these in the place of the bounds that we gave a partitioned table before. Such a table
    /// filters no row itself: its conditions prune its partitions, and are copied to them.
    pub fn set_pruning_bounds(self, bounds: &[Expr<'p>]) {
        let mut filters = self.filters();
        filters.retain(|filter| !filter.expr().is_ours());
        filters.extend(bounds.iter().map(|bound| self.clause(bound.mark_as_ours())));
        // SAFETY: the list holds `RestrictInfo`s.
        unsafe { (*self.rel).baserestrictinfo = Clause::list(&filters) }
    }

    /// Gives a partitioned table more bounds for each way in which a nested loop may scan it.
    pub fn add_pruning_bounds_to_joins(self, bounds: impl Fn(&[Clause<'p>]) -> Vec<Expr<'p>>) {
        // SAFETY: the list holds such structs. An Append only prunes by their clauses.
        unsafe {
            for info in items::<ParamPathInfo>((*self.rel).ppilist) {
                let mut joins = Clause::all((*info).ppi_clauses);
                joins.extend(bounds(&joins).into_iter().map(|bound| self.clause(bound)));
                (*info).ppi_clauses = Clause::list(&joins);
            }
        }
    }

    /// Before the planner has sorted out the conditions: those that every row of this table must
    /// pass to take part in the result.
    pub fn early_filters(self) -> Vec<Expr<'p>> {
        /// The conditions so far, and whether those further up apply too.
        struct Found<'p> {
            conditions: Vec<Expr<'p>>,
            goes_on: bool,
        }
        unsafe fn under<'p>(node: *mut pg_sys::Node, table: u32) -> Option<Found<'p>> {
            use JoinType::{JOIN_ANTI, JOIN_INNER, JOIN_LEFT, JOIN_SEMI};
            // SAFETY: a join tree has these three kinds of node, and by now its conditions are lists.
            unsafe {
                let (mut found, conditions, applies, goes_on);
                if is_a(node, NodeTag::T_FromExpr) {
                    let from = &*node.cast::<pg_sys::FromExpr>();
                    found = items(from.fromlist).into_iter().find_map(|item| under(item, table))?;
                    (conditions, applies, goes_on) = (from.quals, true, true);
                } else if is_a(node, NodeTag::T_JoinExpr) {
                    let join = &*node.cast::<pg_sys::JoinExpr>();
                    let inner = join.jointype == JOIN_INNER;
                    let keeps_left =
                        [JOIN_INNER, JOIN_LEFT, JOIN_SEMI, JOIN_ANTI].contains(&join.jointype);
                    conditions = join.quals;
                    (found, applies, goes_on) = match under(join.larg, table) {
                        Some(left) => (left, inner, keeps_left),
                        None => (under(join.rarg, table)?, keeps_left, inner),
                    };
                } else {
                    let is_table = (*node.cast::<pg_sys::RangeTblRef>()).rtindex as u32 == table;
                    return is_table.then_some(Found { conditions: Vec::new(), goes_on: true });
                }
                if found.goes_on && applies && is_a(conditions, NodeTag::T_List) {
                    found.conditions.extend(Expr::all(conditions.cast()));
                }
                found.goes_on &= goes_on;
                Some(found)
            }
        }
        // SAFETY: a query has a join tree.
        let found = unsafe { under((*(*self.query.root).parse).jointree.cast(), self.number()) };
        found.map_or(Vec::new(), |found| found.conditions)
    }

    /// Every condition that may come to be applied to this table, and some that will not.
    pub fn all_conditions(self) -> Vec<Expr<'p>> {
        // SAFETY: the tags tell the kinds of node, and in these trees any other kind is a condition.
        unsafe {
            let sorted_out = [self.filters(), Clause::all((*self.rel).joininfo)].concat();
            let mut found: Vec<_> = sorted_out.into_iter().map(Clause::expr).collect();
            let mut nodes: Vec<*mut pg_sys::Node> = vec![
                (*(*self.query.root).parse).jointree.cast(),
                self.entry().securityQuals.cast(),
            ];
            while let Some(node) = nodes.pop() {
                match node.as_ref().map(|it| it.type_) {
                    None | Some(NodeTag::T_RangeTblRef) => {}
                    Some(NodeTag::T_List) => nodes.extend(items(node.cast())),
                    Some(NodeTag::T_FromExpr) => {
                        let from = &*node.cast::<pg_sys::FromExpr>();
                        nodes.extend([from.fromlist.cast(), from.quals]);
                    }
                    Some(NodeTag::T_JoinExpr) => {
                        let join = &*node.cast::<pg_sys::JoinExpr>();
                        nodes.extend([join.larg, join.rarg, join.quals]);
                    }
                    Some(_) => found.push(Expr::new(node)),
                }
            }
            found
        }
    }

    /// The conditions that a nested loop could pass into this scan. The planner keeps equalities
    /// apart, and gives those with a side that is `wanted`.
    pub fn joins(self, wanted: &dyn Fn(Expr<'p>) -> bool) -> Vec<Clause<'p>> {
        struct Question<'a, 'p> {
            wanted: &'a dyn Fn(Expr<'p>) -> bool,
            /// The planner answers with the equalities of one class at a time.
            answered: Vec<*mut pg_sys::EquivalenceClass>,
        }
        #[pgrx::pg_guard]
        unsafe extern "C-unwind" fn ask(
            _root: *mut pg_sys::PlannerInfo,
            _rel: *mut RelOptInfo,
            class: *mut pg_sys::EquivalenceClass,
            member: *mut pg_sys::EquivalenceMember,
            question: *mut c_void,
        ) -> bool {
            // SAFETY: `question` is the one passed below.
            unsafe {
                let question = &mut *question.cast::<Question>();
                let is_wanted = !question.answered.contains(&class)
                    && (question.wanted)(Expr::new((*member).em_expr));
                if is_wanted {
                    question.answered.push(class);
                }
                is_wanted
            }
        }
        let (root, rel) = (self.query.root, self.rel);
        // SAFETY: the calls are those that the planner makes for an index column.
        unsafe {
            let mut found = Clause::all((*rel).joininfo);
            found.retain(|join| pg_sys::join_clause_is_movable_to(join.0, rel));
            let mut question = Question { wanted, answered: Vec::new() };
            while (*rel).has_eclass_joins
                && let Some(equalities) = pg_sys::generate_implied_equalities_for_column(
                    root,
                    rel,
                    Some(ask),
                    (&raw mut question).cast(),
                    (*rel).lateral_referencers,
                )
                .as_mut()
            {
                found.extend(Clause::all(equalities));
            }
            found
        }
    }

    /// What every scan of this table needs: the tables that it refers to by LATERAL.
    pub fn least_outer(self) -> Outer<'p> {
        Outer(self.get(|rel| rel.lateral_relids), PhantomData)
    }

    /// What a scan needs to apply this condition.
    pub fn outer_for(self, join: Clause<'p>) -> Outer<'p> {
        // SAFETY: both are sets, and the result is a new one.
        let others =
            unsafe { pg_sys::bms_difference(join.info().clause_relids, (*self.rel).relids) };
        self.least_outer().union(Outer(others, PhantomData))
    }

    /// `None` if there is no other table.
    pub(super) fn parameters(self, outer: Outer<'p>) -> Option<*mut ParamPathInfo> {
        // SAFETY: `outer` includes what `least_outer` gives.
        let info = unsafe { pg_sys::get_baserel_parampathinfo(self.query.root, self.rel, outer.0) };
        (!info.is_null()).then_some(info)
    }

    /// The conditions that a scan with values from these tables must apply, beside the filters.
    pub fn joins_with(self, outer: Outer<'p>) -> Vec<Clause<'p>> {
        // SAFETY: the list holds `RestrictInfo`s.
        self.parameters(outer)
            .map_or(Vec::new(), |info| unsafe { Clause::all((*info).ppi_clauses) })
    }

    /// How often such a scan runs: at least once for each row of the smallest of those tables.
    pub fn loops(self, outer: Outer<'p>) -> f64 {
        // SAFETY: `outer` is a set of places in the range table.
        let next = |&previous: &i32| {
            Some(unsafe { pg_sys::bms_next_member(outer.0, previous) }).filter(|&it| it >= 0)
        };
        let others =
            std::iter::successors(next(&-1), next).filter_map(|number| self.other(number as u32));
        others.map(Self::rows).reduce(f64::min).unwrap_or(1.0).max(1.0)
    }

    pub fn pages(self) -> f64 {
        self.get(|rel| rel.pages.into())
    }

    pub fn tuples(self) -> f64 {
        self.get(|rel| rel.tuples)
    }

    /// How many of the tuples pass the filters.
    pub fn rows(self) -> f64 {
        self.get(|rel| rel.rows)
    }

    /// The planner's own estimate.
    pub fn selectivity(self, clauses: &[Clause<'p>]) -> f64 {
        let (root, number) = (self.query.root, self.number() as i32);
        // SAFETY: as the planner estimates the rows of a parameterized scan.
        unsafe {
            pg_sys::clauselist_selectivity(
                root,
                Clause::list(clauses),
                number,
                JoinType::JOIN_INNER,
                null_mut(),
            )
        }
    }

    /// Corrects the estimate for a scan with values from these tables. The planner's own paths hold a
    /// copy of it, unless they sum up the paths of members.
    pub fn set_rows(self, outer: Outer<'p>, rows: f64) {
        let (rel, parameters) = (self.rel, self.parameters(outer).unwrap_or(null_mut()));
        // SAFETY: only estimates change.
        unsafe {
            let rows = pg_sys::clamp_row_est(rows);
            let estimate = parameters.as_mut().map_or(&mut (*rel).rows, |info| &mut info.ppi_rows);
            let factor = rows / std::mem::replace(estimate, rows).max(1.0);
            if parameters.is_null() || outer == self.least_outer() {
                (*rel).rows = rows;
            }
            for path in
                [items::<pg_sys::Path>((*rel).pathlist), items((*rel).partial_pathlist)].concat()
            {
                if (*path).param_info == parameters && !self.has_members() {
                    (*path).rows = pg_sys::clamp_row_est((*path).rows * factor);
                }
            }
        }
    }
}
