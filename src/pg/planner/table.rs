//! One table in a query: its conditions and its size.

use std::marker::PhantomData;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, JoinType, List, RelOptInfo, RestrictInfo};

use super::expr::{Expr, Shape};
use super::joins::Outer;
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

    pub(super) fn info(self) -> &'p RestrictInfo {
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

    pub fn is_known_empty(self) -> bool {
        // SAFETY: it only looks at the first path.
        unsafe { pg_sys::is_dummy_rel(self.rel) }
    }

    pub(super) fn other(self, number: u32) -> Option<Self> {
        // SAFETY: the array has a slot for each entry of the range table.
        let rel = unsafe { *(*self.query.root).simple_rel_array.add(number as usize) };
        (!rel.is_null()).then_some(Self { rel, ..self })
    }

    /// Every table at this level of the query, with the members of each.
    pub fn all_in_query(self) -> impl Iterator<Item = Self> {
        // SAFETY: the root is live.
        let slots = unsafe { (*self.query.root).simple_rel_array_size };
        (1..slots as u32).filter_map(move |number| self.other(number))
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
