//! What ANALYZE has found in a table.
//!
//! Only our own code sees these values, and it raises no error, so they need no right to be read.

use pgrx::pg_sys::{self, HeapTuple, Oid};

use super::{Expr, Table};
use crate::id::{Millis, Timestamp};
use crate::pg::values;
use crate::search::{Age, Spelling, Statistics};

/// Runs `read` on the row of statistics for an expression, if there is one.
fn examine<'p, T>(table: Table<'p>, of: Expr<'p>, read: impl FnOnce(HeapTuple) -> T) -> Option<T> {
    // SAFETY: the row is released once, after it is read.
    unsafe {
        let mut data = pg_sys::VariableStatData::default();
        pg_sys::examine_variable(table.query.root, of.raw(), table.number() as i32, &mut data);
        let result = (!data.statsTuple.is_null()).then(|| read(data.statsTuple))?;
        pg_sys::ffi::pg_guard_ffi_boundary(|| data.freefunc.map(|free| free(data.statsTuple)));
        Some(result)
    }
}

pub fn has_statistics<'p>(table: Table<'p>, of: Expr<'p>) -> bool {
    examine(table, of, drop).is_some()
}

pub fn statistics<'p>(
    table: Table<'p>,
    key: Expr<'p>,
    spelling: &Spelling,
    wants_version_7: bool,
) -> Statistics {
    assert!(table.is_plain());
    let (kind, flags) =
        (pg_sys::STATISTIC_KIND_HISTOGRAM as i32, pg_sys::ATTSTATSSLOT_VALUES as i32);
    // SAFETY: the values are read as the type that the slot names, before they are freed.
    let read = |row| unsafe {
        let (mut slot, mut bounds) = (pg_sys::AttStatsSlot::default(), Vec::new());
        if pg_sys::get_attstatsslot(&mut slot, row, kind, Oid::INVALID, flags) {
            let kind = pg_sys::getBaseType(slot.valuetype);
            let datums = std::slice::from_raw_parts(slot.values, slot.nvalues as usize);
            bounds.extend(datums.iter().map(|&key| values::key(key, kind).to_vec()));
            pg_sys::free_attstatsslot(&mut slot);
        }
        (bounds, (*pg_sys::GETSTRUCT(row).cast::<pg_sys::FormData_pg_statistic>()).stanullfrac)
    };
    let (bounds, nulls) = examine(table, key, read).unwrap_or_default();
    // SAFETY: the query has locked the table, so it can be opened.
    let (pages_then, now) = unsafe {
        let relation = pg_sys::RelationIdGetRelation(table.entry().relid);
        let pages = f64::from((*(*relation).rd_rel).relpages).max(1.0);
        pg_sys::RelationClose(relation);
        (pages, Timestamp(pg_sys::GetCurrentStatementStartTimestamp()))
    };
    let age = Age {
        now: Millis::clamped(now.unix_ms()),
        growth: (table.pages() / pages_then - 1.0).max(0.0),
    };
    Statistics::new(spelling, wants_version_7, &bounds, nulls.into(), age)
}
