//! The values that a nested loop can pass into a table's scan.

use std::ffi::c_void;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, NodeTag, ParamPathInfo, RelOptInfo};

use super::{Expr, Restriction, Table};
use crate::pg::sys::compat;
use crate::pg::sys::list::items;
use crate::search::checked_share;

/// A table, and the other tables from which its scan gets values. There may be none.
#[derive(Clone, Copy)]
pub struct Outer<'p> {
    pub(super) table: Table<'p>,
    /// They include those that the table refers to by LATERAL.
    pub(super) relids: pg_sys::Relids,
}

impl PartialEq for Outer<'_> {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: both are sets.
        self.table.rel == other.table.rel && unsafe { pg_sys::bms_equal(self.relids, other.relids) }
    }
}

impl<'p> Outer<'p> {
    /// What every scan of the table needs.
    pub fn least(table: Table<'p>) -> Self {
        Self { table, relids: table.get(|rel| rel.lateral_relids) }
    }

    pub fn is_least(self) -> bool {
        self == Self::least(self.table)
    }

    /// What a scan needs to apply this restriction too.
    pub fn with(self, join: Restriction<'p>) -> Self {
        let named = join.get(|info| info.clause_relids);
        let own = self.table.get(|rel| rel.relids);
        // SAFETY: all are sets, and the results are new ones.
        let relids = unsafe { pg_sys::bms_union(self.relids, pg_sys::bms_difference(named, own)) };
        Self { relids, ..self }
    }

    /// The restrictions that a nested loop could pass into a table's scan. The planner keeps equalities
    /// apart, and gives those with a side that is `wanted`.
    pub fn candidates(table: Table<'p>, wanted: &dyn Fn(Expr<'p>) -> bool) -> Vec<Restriction<'p>> {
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
                question.answered.extend(is_wanted.then_some(class));
                is_wanted
            }
        }
        let root = table.root.raw;
        let rel = table.rel;
        let mut question = Question { wanted, answered: Vec::new() };
        // SAFETY: the calls are those that the planner makes for an index column.
        unsafe {
            let mut found = Restriction::all((*rel).joininfo);
            found.retain(|join| pg_sys::join_clause_is_movable_to(join.0, rel));
            let question = (&raw mut question).cast();
            let barred = (*rel).lateral_referencers;
            while (*rel).has_eclass_joins
                && let Some(equalities) = pg_sys::generate_implied_equalities_for_column(
                    root,
                    rel,
                    Some(ask),
                    question,
                    barred,
                )
                .as_mut()
            {
                found.extend(Restriction::all(equalities));
            }
            found
        }
    }

    /// Null if there is no other table.
    pub(super) fn parameters(self) -> *mut ParamPathInfo {
        // SAFETY: the set has the lateral tables, and not the table itself.
        unsafe {
            pg_sys::get_baserel_parampathinfo(self.table.root.raw, self.table.rel, self.relids)
        }
    }

    pub fn is_empty(self) -> bool {
        self.parameters().is_null()
    }

    /// The restrictions that such a scan must apply, beside the table's filters.
    pub fn joins(self) -> Vec<Restriction<'p>> {
        // SAFETY: the list holds `RestrictInfo`s.
        unsafe {
            self.parameters().as_ref().map_or(Vec::new(), |info| Restriction::all(info.ppi_clauses))
        }
    }

    pub fn table(self) -> Table<'p> {
        self.table
    }

    pub fn others(self) -> impl Iterator<Item = Table<'p>> {
        let next = move |&previous: &i32| {
            // SAFETY: it is a set of places in the range table.
            let number = unsafe { pg_sys::bms_next_member(self.relids, previous) };
            (number >= 0).then_some(number)
        };
        std::iter::successors(next(&-1), next)
            .filter_map(move |number| self.table.other(number as u32))
    }

    /// How often such a scan runs, as in `get_loop_count`: once for each row of the smallest of the other tables.
    pub fn loops(self) -> f64 {
        self.others().map(Table::rows).reduce(f64::min).unwrap_or(1.0)
    }

    /// The share of such a scan's rows that the query is expected to take.
    pub fn share_wanted(self) -> f64 {
        match self.table.root.get(|root, _| root.tuple_fraction) {
            ..=0.0 => 1.0,
            share @ ..1.0 => share,
            count => f64::min(count / self.rows(), 1.0),
        }
    }

    /// How many rows one scan is estimated to give.
    pub fn rows(self) -> f64 {
        // SAFETY: the parameters are null or live.
        unsafe { self.parameters().as_ref() }.map_or(self.table.rows(), |info| info.ppi_rows)
    }

    /// The least share of the table that any of its paths so far reads, given these values.
    pub fn least_read(self) -> f64 {
        // SAFETY: the list holds paths, and the tag tells which struct each is.
        let share_read = |path: *mut pg_sys::Path| unsafe {
            let needs = (*path).param_info.as_ref().map_or(null_mut(), |info| info.ppi_req_outer);
            let mut share = 1.0;
            match (*path).type_ {
                _ if !pg_sys::bms_is_subset(needs, self.relids) || compat::is_disabled(&*path) => {}
                NodeTag::T_IndexPath => {
                    share = (*path.cast::<pg_sys::IndexPath>()).indexselectivity
                }
                NodeTag::T_BitmapHeapPath => {
                    let bitmap = (*path.cast::<pg_sys::BitmapHeapPath>()).bitmapqual;
                    pg_sys::cost_bitmap_tree_node(bitmap, &mut 0.0, &mut share);
                }
                _ => {}
            }
            checked_share(share)
        };
        // SAFETY: as above.
        unsafe { items((*self.table.rel).pathlist) }.map(share_read).fold(1.0, f64::min)
    }

    /// Corrects the estimate for such a scan. PostgreSQL's own paths hold a copy of it, unless they sum up
    /// the paths of members.
    pub fn set_rows(self, rows: f64) {
        let rel = self.table.rel;
        let parameters = self.parameters();
        // SAFETY: only estimates change.
        unsafe {
            let rows = pg_sys::clamp_row_est(rows);
            let estimate = parameters.as_mut().map_or(&mut (*rel).rows, |info| &mut info.ppi_rows);
            let factor = rows / std::mem::replace(estimate, rows).max(1.0);
            if self.is_least() {
                (*rel).rows = rows;
            }
            for path in items::<pg_sys::Path>((*rel).pathlist).chain(items((*rel).partial_pathlist))
            {
                if (*path).param_info == parameters && !self.table.has_members() {
                    (*path).rows = pg_sys::clamp_row_est((*path).rows * factor);
                }
            }
        }
    }
}
