//! What ANALYZE has found in a table.
//!
//! Only our own code sees these values, and it raises no error, so they need no right to be read.

use pgrx::pg_sys::{self, HeapTuple, Oid};

use super::expr::Expr;
use super::recognise::Key;
use super::table::Table;
use crate::id::{Millis, Timestamp};
use crate::pg::{datum, values};
use crate::search::{Age, Histogram};

#[derive(Default)]
pub struct Statistics {
    pub histogram: Option<Histogram>,
    /// The part of the rows that have no ID.
    pub nulls: f64,
}

impl<'p> Table<'p> {
    /// Runs `read` on the row of statistics for an expression, if there is one.
    fn examine<T>(self, of: Expr<'p>, read: impl FnOnce(HeapTuple) -> T) -> Option<T> {
        // SAFETY: the row is released once, after it is read.
        unsafe {
            let mut data = pg_sys::VariableStatData::default();
            pg_sys::examine_variable(self.query.root, of.raw(), self.number() as i32, &mut data);
            let result = (!data.statsTuple.is_null()).then(|| read(data.statsTuple))?;
            pg_sys::ffi::pg_guard_ffi_boundary(|| data.freefunc.map(|free| free(data.statsTuple)));
            Some(result)
        }
    }

    pub fn has_statistics(self, of: Expr<'p>) -> bool {
        self.examine(of, drop).is_some()
    }

    pub fn statistics(self, key: Key<'p>) -> Statistics {
        let (kind, flags) =
            (pg_sys::STATISTIC_KIND_HISTOGRAM as i32, pg_sys::ATTSTATSSLOT_VALUES as i32);
        // SAFETY: the values are read as the type that the slot names, before they are freed.
        let read = |row| unsafe {
            let (mut slot, mut bounds) = (pg_sys::AttStatsSlot::default(), Vec::new());
            if pg_sys::get_attstatsslot(&mut slot, row, kind, Oid::INVALID, flags) {
                let datums = std::slice::from_raw_parts(slot.values, slot.nvalues as usize).iter();
                match pg_sys::getBaseType(slot.valuetype) {
                    pg_sys::UUIDOID => {
                        bounds.extend(datums.map(|&id| (None, datum::ulid(id).time())))
                    }
                    pg_sys::TEXTOID | pg_sys::VARCHAROID | pg_sys::BPCHAROID => {
                        let ids = datums.filter_map(|&id| values::bet_uid(id));
                        bounds.extend(ids.map(|id| (Some(id.service()), id.time())));
                    }
                    _ => {}
                }
                pg_sys::free_attstatsslot(&mut slot);
            }
            let nulls =
                (*pg_sys::GETSTRUCT(row).cast::<pg_sys::FormData_pg_statistic>()).stanullfrac;
            Statistics { histogram: Histogram::new(&bounds, self.age()), nulls: nulls.into() }
        };
        self.examine(key.column, read).unwrap_or_default()
    }

    fn age(self) -> Age {
        // SAFETY: the query has locked the table, so it can be opened.
        unsafe {
            let relation = pg_sys::RelationIdGetRelation(self.entry().relid);
            let pages_then = f64::from((*(*relation).rd_rel).relpages).max(1.0);
            pg_sys::RelationClose(relation);
            Age {
                now: Millis::clamped(
                    Timestamp(pg_sys::GetCurrentStatementStartTimestamp()).unix_ms(),
                ),
                growth: (self.pages() / pages_then - 1.0).max(0.0),
            }
        }
    }
}
