//! The values that a nested loop can pass into a table's scan.

use std::ffi::c_void;
use std::marker::PhantomData;

use pgrx::pg_sys::{self, ParamPathInfo, RelOptInfo};

use super::expr::Expr;
use super::table::{Clause, Table};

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

impl<'p> Table<'p> {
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
        let next = |&previous: &i32| {
            // SAFETY: `outer` is a set of places in the range table.
            let number = unsafe { pg_sys::bms_next_member(outer.0, previous) };
            (number >= 0).then_some(number)
        };
        let others =
            std::iter::successors(next(&-1), next).filter_map(|number| self.other(number as u32));
        others.map(Self::rows).reduce(f64::min).unwrap_or(1.0).max(1.0)
    }
}
