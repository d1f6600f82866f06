//! One table in a query: its conditions, statistics, indexes and paths.

use std::ffi::{CStr, c_void};
use std::mem::replace;
use std::ptr::null_mut;

use pgrx::pg_sys::{
    self, IndexOptInfo, JoinType, List, NodeTag, Oid, Path, RelOptInfo, RestrictInfo,
};
use pgrx::{FromDatum, is_a};

use super::catalog::Query;
use super::node::{Comparison, Expr, Shape, btree_family, items, list};
use crate::pg::collation::Collation;

/// A condition as the planner tracks it.
#[derive(Clone, Copy, PartialEq)]
pub struct Clause(*mut RestrictInfo);

impl Clause {
    pub fn expr(self) -> Expr {
        // SAFETY: a `RestrictInfo` has a clause.
        unsafe { Expr::new((*self.0).clause) }
    }

    /// Row security has the conditions of a lower level run first.
    pub fn level(self) -> u32 {
        // SAFETY: the pointer is live.
        unsafe { (*self.0).security_level }
    }

    /// For each arm of an OR of ANDs, the conditions in it.
    pub fn arms(self) -> Vec<Vec<Self>> {
        // SAFETY: in `orclause`, a `RestrictInfo` stands for each condition.
        let arms = unsafe { (*self.0).orclause.as_mut().map(|or| Expr::new(or).shape()) };
        let Some(Shape::Or(arms)) = arms else { return Vec::new() };
        arms.into_iter()
            .map(|arm| arm.conjuncts().into_iter().map(|it| Self(it.raw())).collect())
            .collect()
    }

    /// Fills the planner's cache of the share of rows that pass.
    pub fn set_selectivity(self, share: f64) {
        // SAFETY: the pointer is live.
        unsafe { (*self.0).norm_selec = share.clamp(0.0, 1.0) }
    }
}

fn clauses(list: *mut List) -> Vec<Clause> {
    // SAFETY: this file passes only lists of `RestrictInfo`.
    unsafe { items(list).into_iter().map(Clause).collect() }
}

fn list_of(clauses: &[Clause]) -> *mut List {
    list(clauses.iter().map(|clause| clause.0))
}

/// One of the sort keys that the query asks for.
#[derive(Clone, Copy)]
pub struct SortKey {
    key: *mut pg_sys::PathKey,
    pub family: Oid,
    pub collation: Collation,
    pub descending: bool,
    pub nulls_first: bool,
}

/// A column of a B-tree that is a column of the table.
pub struct IndexColumn {
    index: *mut IndexOptInfo,
    position: usize,
    pub column: Expr,
    pub family: Oid,
    pub collation: Collation,
    pub descending: bool,
    pub nulls_first: bool,
}

pub struct Scan<'a> {
    pub query: &'a Query,
    rel: *mut RelOptInfo,
}

impl<'a> Scan<'a> {
    /// # Safety
    ///
    /// `rel` is a base or member relation of the query, which has a root.
    pub unsafe fn new(query: &'a Query, rel: *mut RelOptInfo) -> Self {
        Self { query, rel }
    }

    /// The relation's place in the range table.
    pub fn table(&self) -> u32 {
        // SAFETY: `rel` is live, here and below.
        unsafe { (*self.rel).relid }
    }

    fn entry(&self) -> &pg_sys::RangeTblEntry {
        self.query.entry(self.table()).expect("a relation is in the range table")
    }

    /// `pg_class.relkind`, unless this is no table or only a sample of one.
    pub fn kind(&self) -> Option<u8> {
        let entry = self.entry();
        (entry.rtekind == pg_sys::RTEKind::RTE_RELATION && entry.tablesample.is_null())
            .then_some(entry.relkind as u8)
    }

    pub fn has_members(&self) -> bool {
        self.entry().inh
    }

    pub fn is_known_empty(&self) -> bool {
        // SAFETY: it only looks at the first path.
        unsafe { pg_sys::is_dummy_rel(self.rel) }
    }

    fn other(&self, table: u32) -> Option<Self> {
        // SAFETY: the array has a slot for each entry of the range table.
        let rel = unsafe { *(*self.query.root).simple_rel_array.add(table as usize) };
        (!rel.is_null()).then_some(Self { query: self.query, rel })
    }

    /// The partitioned table, inheritance parent or UNION ALL that this is a member of.
    pub fn parent(&self) -> Option<Self> {
        // SAFETY: the array is null or has a slot for each entry of the range table.
        let link = unsafe {
            let links = (*self.query.root).append_rel_array;
            if links.is_null() { None } else { (*links.add(self.table() as usize)).as_ref() }
        };
        self.other(link?.parent_relid)
    }

    pub fn members(&self) -> Vec<Self> {
        // SAFETY: the list holds such links.
        let links = unsafe {
            items::<pg_sys::AppendRelInfo>((*self.query.root).append_rel_list)
                .into_iter()
                .map(|it| &*it)
        };
        links
            .filter(|it| it.parent_relid == self.table())
            .filter_map(|it| self.other(it.child_relid))
            .collect()
    }

    /// Whether the expression has one value for the whole scan.
    pub fn is_fixed(&self, expr: Expr) -> bool {
        // SAFETY: this only walks the tree.
        expr.is_repeatable()
            && unsafe {
                !pg_sys::bms_overlap(
                    pg_sys::pull_varnos(self.query.root, expr.raw()),
                    (*self.rel).relids,
                )
            }
    }

    // Conditions

    pub fn clause(&self, expr: Expr, level: u32) -> Clause {
        let (root, expr, none) = (self.query.root, expr.raw(), null_mut());
        // SAFETY: an ordinary condition, which needs the relations that it names.
        Clause(unsafe {
            #[cfg(any(feature = "pg14", feature = "pg15"))]
            let made =
                pg_sys::make_restrictinfo(root, expr, true, false, false, level, none, none, none);
            #[cfg(not(any(feature = "pg14", feature = "pg15")))]
            let made = pg_sys::make_restrictinfo(
                root, expr, true, false, false, false, level, none, none, none,
            );
            made
        })
    }

    /// The conditions on this table alone.
    pub fn filters(&self) -> Vec<Clause> {
        // SAFETY: `rel` is live.
        clauses(unsafe { (*self.rel).baserestrictinfo })
    }

    /// The new ones must pass the same rows.
    pub fn set_filters(&self, filters: &[Clause]) {
        // SAFETY: the list holds `RestrictInfo`s.
        unsafe {
            (*self.rel).baserestrictinfo = list_of(filters);
            pg_sys::cost_qual_eval(
                &mut (*self.rel).baserestrictcost,
                (*self.rel).baserestrictinfo,
                self.query.root,
            );
        }
    }

    /// Before the planner has sorted out the conditions: those that every row of this table must
    /// pass to take part in the result, and their level.
    pub fn early_filters(&self) -> (Vec<Expr>, u32) {
        /// `None` if the table is not under this node; the flag is false once an outer join is passed.
        unsafe fn collect(node: *mut pg_sys::Node, table: u32) -> Option<(Vec<Expr>, bool)> {
            // SAFETY: a join tree has these three kinds of node, and by now its conditions are lists.
            unsafe {
                let (below, quals, applies, goes_on) = if is_a(node, NodeTag::T_FromExpr) {
                    let from = &*node.cast::<pg_sys::FromExpr>();
                    (
                        items(from.fromlist).into_iter().find_map(|it| collect(it, table))?,
                        from.quals,
                        true,
                        true,
                    )
                } else if is_a(node, NodeTag::T_JoinExpr) {
                    let join = &*node.cast::<pg_sys::JoinExpr>();
                    let inner = join.jointype == JoinType::JOIN_INNER;
                    let left = [JoinType::JOIN_LEFT, JoinType::JOIN_SEMI, JoinType::JOIN_ANTI]
                        .contains(&join.jointype);
                    match collect(join.larg, table) {
                        Some(below) => (below, join.quals, inner, inner || left),
                        None => (collect(join.rarg, table)?, join.quals, inner || left, inner),
                    }
                } else {
                    return ((*node.cast::<pg_sys::RangeTblRef>()).rtindex as u32 == table)
                        .then(|| (Vec::new(), true));
                };
                let (mut found, open) = below;
                if open && applies && is_a(quals, NodeTag::T_List) {
                    found.extend(Expr::all(quals.cast()));
                }
                Some((found, open && goes_on))
            }
        }
        // SAFETY: a query has a join tree.
        unsafe {
            let root = &*self.query.root;
            let found = collect((*root.parse).jointree.cast(), self.table());
            (found.unwrap_or_default().0, root.qual_security_level)
        }
    }

    /// The conditions that a nested loop could pass into this scan. The planner keeps equalities
    /// apart, and gives those with a side for which `wanted` holds.
    pub fn joins(&self, wanted: &dyn Fn(Expr) -> bool) -> Vec<Clause> {
        #[pgrx::pg_guard]
        unsafe extern "C-unwind" fn ask(
            _root: *mut pg_sys::PlannerInfo,
            _rel: *mut RelOptInfo,
            _class: *mut pg_sys::EquivalenceClass,
            member: *mut pg_sys::EquivalenceMember,
            wanted: *mut c_void,
        ) -> bool {
            // SAFETY: `wanted` is the reference passed below.
            unsafe { (*wanted.cast::<&dyn Fn(Expr) -> bool>())(Expr::new((*member).em_expr)) }
        }
        // SAFETY: the calls are those that the planner makes for an index column.
        unsafe {
            let rel = self.rel;
            let mut found = clauses((*rel).joininfo);
            found.retain(|it| pg_sys::join_clause_is_movable_to(it.0, rel));
            if (*rel).has_eclass_joins {
                let (wanted, barred) =
                    ((&raw const wanted).cast_mut().cast(), (*rel).lateral_referencers);
                found.extend(clauses(pg_sys::generate_implied_equalities_for_column(
                    self.query.root,
                    rel,
                    Some(ask),
                    wanted,
                    barred,
                )));
            }
            found
        }
    }

    /// Changes the join conditions of each parameterized path. They must pass the same rows.
    pub fn edit_joins(&self, edit: impl Fn(&mut Vec<Clause>)) {
        // SAFETY: the list holds such structs.
        unsafe {
            for info in items::<pg_sys::ParamPathInfo>((*self.rel).ppilist) {
                let mut joins = clauses((*info).ppi_clauses);
                edit(&mut joins);
                (*info).ppi_clauses = list_of(&joins);
            }
        }
    }

    // Estimates

    pub fn rows(&self) -> f64 {
        // SAFETY: `rel` is live.
        unsafe { (*self.rel).rows }
    }

    pub fn rows_passing(&self, filters: &[Clause]) -> f64 {
        // SAFETY: as the planner estimates a table's rows.
        unsafe {
            let share = pg_sys::clauselist_selectivity(
                self.query.root,
                list_of(filters),
                0,
                JoinType::JOIN_INNER,
                null_mut(),
            );
            (*self.rel).tuples * share
        }
    }

    /// Also corrects the paths that exist, unless they sum up members' paths.
    pub fn set_rows(&self, rows: f64) {
        // SAFETY: only estimates change.
        unsafe {
            let rel = self.rel;
            let rows = pg_sys::clamp_row_est(rows);
            let factor = rows / replace(&mut (*rel).rows, rows).max(1.0);
            if self.has_members() {
                return;
            }
            for path in self.paths() {
                (*path).rows = pg_sys::clamp_row_est((*path).rows * factor);
            }
            for info in items::<pg_sys::ParamPathInfo>((*rel).ppilist) {
                (*info).ppi_rows = pg_sys::clamp_row_est((*info).ppi_rows * factor);
            }
        }
    }

    /// What reading the whole table costs, in the planner's units.
    pub fn full_cost(&self) -> f64 {
        // SAFETY: these are settings.
        unsafe {
            f64::from((*self.rel).pages) * pg_sys::seq_page_cost
                + (*self.rel).tuples * pg_sys::cpu_tuple_cost
        }
    }

    /// Runs `read` on the row of statistics for an expression, if there is one.
    fn statistics<T>(&self, of: Expr, read: impl FnOnce(pg_sys::HeapTuple) -> T) -> Option<T> {
        // SAFETY: the row is released once, after it is read.
        unsafe {
            let mut data = pg_sys::VariableStatData::default();
            pg_sys::examine_variable(self.query.root, of.raw(), self.table() as i32, &mut data);
            let result = (!data.statsTuple.is_null()).then(|| read(data.statsTuple))?;
            pg_sys::ffi::pg_guard_ffi_boundary(|| data.freefunc.map(|free| free(data.statsTuple)));
            Some(result)
        }
    }

    pub fn has_statistics(&self, of: Expr) -> bool {
        self.statistics(of, drop).is_some()
    }

    /// Of a text column: the bounds of its histogram, and the share of NULLs.
    pub fn histogram(&self, column: Expr) -> Option<(Vec<Vec<u8>>, f64)> {
        // SAFETY: the values are read only if they are varlenas, and copied before they are freed.
        self.statistics(column, |row| unsafe {
            let (mut slot, mut bounds) = (pg_sys::AttStatsSlot::default(), Vec::new());
            let (kind, flags) =
                (pg_sys::STATISTIC_KIND_HISTOGRAM as i32, pg_sys::ATTSTATSSLOT_VALUES as i32);
            if pg_sys::get_attstatsslot(&mut slot, row, kind, Oid::INVALID, flags) {
                if pg_sys::get_typlen(slot.valuetype) == -1 {
                    let values = std::slice::from_raw_parts(slot.values, slot.nvalues as usize);
                    bounds.extend(values.iter().filter_map(|&value| Vec::from_datum(value, false)));
                }
                pg_sys::free_attstatsslot(&mut slot);
            }
            // `stanullfrac` follows an OID, a smallint and a boolean.
            (bounds, f64::from(*pg_sys::GETSTRUCT(row).cast::<f32>().add(2)))
        })
    }

    /// Whether the user may read all of the column, in the table that the query names.
    pub fn may_read(&self, column: Expr) -> bool {
        let Shape::Column { number, .. } = column.shape() else { return false };
        let mut named = self.entry().relid;
        let mut next = self.parent();
        while let Some(parent) = next.filter(|it| it.kind().is_some()) {
            (named, next) = (parent.entry().relid, parent.parent());
        }
        // SAFETY: the column exists, and has the same name in the table's parents.
        self.query.may_read(named, unsafe {
            CStr::from_ptr(pg_sys::get_attname(self.entry().relid, number, false))
        })
    }

    // Paths

    fn indexes(&self) -> Vec<*mut IndexOptInfo> {
        // SAFETY: the list holds such structs.
        unsafe { items((*self.rel).indexlist) }
    }

    /// Swaps filters for equivalent ones in the indexes that have one of these columns. An index on
    /// a decoder keeps the filters that it can answer, and so does one whose predicate stands for one.
    pub fn swap_in_indexes(&self, columns: &[i16], old: &[Clause], new: &[Clause]) {
        for index in self.indexes() {
            // SAFETY: `indexkeys` has an element for each key column.
            unsafe {
                let keys =
                    std::slice::from_raw_parts((*index).indexkeys, (*index).nkeycolumns as usize);
                let mut filters = clauses((*index).indrestrictinfo);
                if columns.iter().any(|&column| keys.contains(&column.into()))
                    && old.iter().all(|it| filters.contains(it))
                {
                    filters.retain(|it| !old.contains(it));
                    (*index).indrestrictinfo = list_of(&[&filters, new].concat());
                }
            }
        }
    }

    fn paths(&self) -> Vec<*mut Path> {
        // SAFETY: both lists hold paths.
        unsafe { [items((*self.rel).pathlist), items((*self.rel).partial_pathlist)].concat() }
    }

    /// Has the planner make index paths for the filters, and for conditions that follow from the
    /// filters or from the joins. Those only steer an index: they never filter, nor change an estimate.
    pub fn add_index_paths(&self, of_filters: &[Clause], of_joins: &[Clause]) {
        let (root, rel) = (self.query.root, self.rel);
        // SAFETY: the lists are put back, and no path keeps them.
        unsafe {
            of_joins.iter().for_each(|it| (*it.0).eval_cost = pg_sys::QualCost::default());
            let saved = ((*rel).baserestrictinfo, (*rel).joininfo);
            (*rel).baserestrictinfo = list_of(&[&clauses(saved.0), of_filters].concat());
            (*rel).joininfo = list_of(&[&clauses(saved.1), of_joins].concat());
            pg_sys::create_index_paths(root, rel);
            ((*rel).baserestrictinfo, (*rel).joininfo) = saved;

            if !of_joins.is_empty() {
                self.edit_joins(|joins| joins.retain(|it| !of_joins.contains(it)));
                for info in items::<pg_sys::ParamPathInfo>((*rel).ppilist) {
                    (*info).ppi_rows =
                        pg_sys::get_parameterized_baserel_size(root, rel, (*info).ppi_clauses);
                }
                for path in self.paths() {
                    (*path).rows =
                        (*path).param_info.as_ref().map_or((*path).rows, |it| it.ppi_rows);
                }
            }
        }
    }

    /// The planner takes each bound from a join to pass a third of the rows. This lowers the cost
    /// of the index scans that use one of `bounds`, to that of reading the given share.
    pub fn discount(&self, bounds: &[Clause], share: f64) {
        for path in self.paths() {
            // SAFETY: the tag is checked first, and only an estimate changes.
            unsafe {
                let scan = path.cast::<pg_sys::IndexPath>();
                if is_a(path.cast(), NodeTag::T_IndexPath)
                    && items::<pg_sys::IndexClause>((*scan).indexclauses)
                        .iter()
                        .any(|it| bounds.contains(&Clause((**it).rinfo)))
                {
                    let spared = 1.0 - (share / (*scan).indexselectivity).min(1.0);
                    (*path).total_cost -= ((*path).total_cost - (*path).startup_cost) * spared;
                }
            }
        }
    }

    /// A bitmap that outgrows its memory checks its conditions again for each row. This drops that
    /// check for these ORs. They must follow from conditions that run anyway.
    pub fn skip_recheck(&self, ors: &[Clause]) {
        let ranges: Vec<_> = ors.iter().flat_map(|it| it.arms()).flatten().collect();
        let mut paths = if ranges.is_empty() { Vec::new() } else { self.paths() };
        while let Some(path) = paths.pop() {
            // SAFETY: the tags tell the kinds of path, and a bitmap uses `rinfo` only for that check.
            unsafe {
                match (*path).type_ {
                    NodeTag::T_BitmapHeapPath => {
                        paths.push((*path.cast::<pg_sys::BitmapHeapPath>()).bitmapqual)
                    }
                    NodeTag::T_BitmapAndPath => {
                        paths.extend(items((*path.cast::<pg_sys::BitmapAndPath>()).bitmapquals))
                    }
                    NodeTag::T_BitmapOrPath => {
                        paths.extend(items((*path.cast::<pg_sys::BitmapOrPath>()).bitmapquals))
                    }
                    NodeTag::T_IndexPath => {
                        for used in items::<pg_sys::IndexClause>(
                            (*path.cast::<pg_sys::IndexPath>()).indexclauses,
                        ) {
                            if ranges.contains(&Clause((*used).rinfo)) {
                                (*used).rinfo = self.clause(Expr::boolean(true), 0).0;
                            }
                        }
                    }
                    _ => {}
                }
            }
        }
    }

    /// What the cheapest path that needs no other table costs.
    pub fn best_cost(&self) -> (i32, f64) {
        // SAFETY: the list holds paths, cheapest first.
        let best = unsafe {
            items::<Path>((*self.rel).pathlist)
                .into_iter()
                .map(|it| &*it)
                .find(|it| it.param_info.is_null())
        };
        #[cfg(feature = "pg18")]
        let cost = best.map(|it| (it.disabled_nodes, it.total_cost));
        #[cfg(not(feature = "pg18"))]
        let cost = best.map(|it| (0, it.total_cost));
        cost.unwrap_or_default()
    }

    // Order

    pub fn sort_keys(&self) -> Vec<SortKey> {
        // SAFETY: the list holds path keys, each with a class.
        unsafe {
            let describe = |key: *mut pg_sys::PathKey| SortKey {
                key,
                family: (*key).pk_opfamily,
                collation: Collation((*(*key).pk_eclass).ec_collation),
                #[cfg(feature = "pg18")]
                descending: (*key).pk_cmptype == pg_sys::CompareType::COMPARE_GT,
                #[cfg(not(feature = "pg18"))]
                descending: (*key).pk_strategy == Comparison::Greater as i32,
                nulls_first: (*key).pk_nulls_first,
            };
            items((*self.query.root).query_pathkeys).into_iter().map(describe).collect()
        }
    }

    pub fn sorts_by(&self, key: SortKey, expr: Expr) -> bool {
        // SAFETY: this only compares expressions.
        unsafe {
            !pg_sys::find_ec_member_matching_expr(
                (*key.key).pk_eclass,
                expr.raw(),
                (*self.rel).relids,
            )
            .is_null()
        }
    }

    pub fn btree_columns(&self) -> Vec<IndexColumn> {
        let mut found = Vec::new();
        // SAFETY: a usable B-tree has these arrays and a target entry for each key column.
        unsafe {
            for index in self.indexes() {
                let it = &*index;
                if it.relam != pg_sys::BTREE_AM_OID
                    || it.sortopfamily.is_null()
                    || !(it.indpred.is_null() || it.predOK)
                {
                    continue;
                }
                let entries = items::<pg_sys::TargetEntry>(it.indextlist);
                for position in (0..it.nkeycolumns as usize).filter(|&at| *it.indexkeys.add(at) > 0)
                {
                    found.push(IndexColumn {
                        index,
                        position,
                        column: Expr::new((*entries[position]).expr),
                        family: *it.sortopfamily.add(position),
                        collation: Collation(*it.indexcollations.add(position)),
                        descending: *it.reverse_sort.add(position),
                        nulls_first: *it.nulls_first.add(position),
                    });
                }
            }
        }
        found
    }

    /// Offers a scan of the index as sorted by `keys`, if the filters fix the columns before this
    /// one. The caller vouches that this column's order is that of the keys.
    pub fn add_sorted_path(&self, by: &IndexColumn, backward: bool, keys: &[SortKey]) {
        let (root, rel, index) = (self.query.root, self.rel, by.index);
        // SAFETY: the planner matches filters to an index only in private functions. So it makes a
        // plain path on this index alone, for us to copy from, and all is put back.
        unsafe {
            let lists =
                [&raw mut (*rel).pathlist, &raw mut (*rel).joininfo, &raw mut (*rel).indexlist];
            let flags = [
                &raw mut (*rel).has_eclass_joins,
                &raw mut (*rel).consider_parallel,
                &raw mut (*index).amhasgetbitmap,
            ];
            let saved = (lists.map(|it| it.replace(null_mut())), flags.map(|it| it.replace(false)));
            (*rel).indexlist = list([index]);
            pg_sys::create_index_paths(root, rel);
            let plain = items::<pg_sys::IndexPath>((*rel).pathlist).pop();
            lists.into_iter().zip(saved.0).for_each(|(field, value)| *field = value);
            flags.into_iter().zip(saved.1).for_each(|(field, value)| *field = value);

            let index_only =
                plain.is_some_and(|it| (*it).path.pathtype == NodeTag::T_IndexOnlyScan);
            let mut used =
                items::<pg_sys::IndexClause>(plain.map_or(null_mut(), |it| (*it).indexclauses));
            // Before 17, a list of values for a later column breaks the order.
            used.retain(|&it| {
                (*it).indexcol == 0
                    || !is_a((*(*it).rinfo).clause.cast(), NodeTag::T_ScalarArrayOpExpr)
            });
            let is_fixed = |position: usize| {
                let tests = used
                    .iter()
                    .filter(|it| (***it).indexcol as usize == position)
                    .flat_map(|it| clauses((**it).indexquals));
                tests.map(|it| it.expr().shape()).any(|test| {
                    matches!(test, Shape::Operator { operator, .. }
                        if Comparison::of(operator, *(*index).opfamily.add(position)) == Some(Comparison::Equal))
                })
            };
            if (0..by.position).all(is_fixed) {
                use pg_sys::ScanDirection::{BackwardScanDirection, ForwardScanDirection};
                let direction = if backward { BackwardScanDirection } else { ForwardScanDirection };
                let (keys, none, outer) =
                    (list(keys.iter().map(|it| it.key)), null_mut(), (*rel).lateral_relids);
                let path = pg_sys::create_index_path(
                    root,
                    index,
                    list(used),
                    none,
                    none,
                    keys,
                    direction,
                    index_only,
                    outer,
                    1.0,
                    false,
                );
                pg_sys::add_path(rel, path.cast());
            }
        }
    }
}

/// The B-tree family that compares `timestamptz`, `timestamp` and `date`.
pub fn time_family() -> Oid {
    btree_family(pg_sys::TIMESTAMPTZOID)
}
