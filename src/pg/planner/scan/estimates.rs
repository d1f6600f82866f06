//! A table's statistics, and how many rows its scan gives.

use std::ffi::CStr;
use std::mem::replace;
use std::ptr::null_mut;

use pgrx::FromDatum;
use pgrx::pg_sys::{self, JoinType, Oid};

use super::{Clause, Scan, list_of};
use crate::pg::planner::node::{Expr, Shape, items};

impl Scan<'_> {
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
}
