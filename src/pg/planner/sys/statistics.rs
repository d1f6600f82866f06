//! What ANALYZE has found in a table.
//!
//! Only our own code sees these values, and it raises no error, so they need no right to be read.

use pgrx::pg_sys::{self, HeapTuple, Oid};

use super::{Expr, Table};
use crate::id::{Millis, Timestamp};
use crate::pg::values;
use crate::search::{Age, Sample, Spelling, Statistics};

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

/// The keys of one slot, each with its number if those are asked for.
///
/// # Safety
///
/// `row` is a live row of statistics, and that kind of slot has values.
unsafe fn slot(row: HeapTuple, kind: u32, numbers: u32) -> Vec<(Vec<u8>, f64)> {
    let (mut slot, flags) =
        (pg_sys::AttStatsSlot::default(), pg_sys::ATTSTATSSLOT_VALUES | numbers);
    // SAFETY: the values are read as the type that the slot names, before they are freed.
    unsafe {
        if !pg_sys::get_attstatsslot(&mut slot, row, kind as i32, Oid::INVALID, flags as i32) {
            return Vec::new();
        }
        let kind = pg_sys::getBaseType(slot.valuetype);
        let key = |at: i32| {
            let number = if at < slot.nnumbers { *slot.numbers.add(at as usize) } else { 0.0 };
            (values::key(*slot.values.add(at as usize), kind).to_vec(), number.into())
        };
        let keys = (0..slot.nvalues).map(key).collect();
        pg_sys::free_attstatsslot(&mut slot);
        keys
    }
}

pub fn statistics<'p>(
    table: Table<'p>,
    key: Expr<'p>,
    spelling: &Spelling,
    wants_version_7: bool,
) -> Statistics {
    assert!(table.is_plain());
    let read = |row| {
        // SAFETY: the row is live.
        let nulls = unsafe {
            (*pg_sys::GETSTRUCT(row).cast::<pg_sys::FormData_pg_statistic>()).stanullfrac
        };
        // SAFETY: these two kinds of slot have values, and the second has a number for each.
        let (bounds, common) = unsafe {
            (
                slot(row, pg_sys::STATISTIC_KIND_HISTOGRAM, 0),
                slot(row, pg_sys::STATISTIC_KIND_MCV, pg_sys::ATTSTATSSLOT_NUMBERS),
            )
        };
        Sample { bounds: bounds.into_iter().map(|it| it.0).collect(), common, nulls: nulls.into() }
    };
    let sample = examine(table, key, read).unwrap_or_default();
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
    Statistics::new(spelling, wants_version_7, &sample, age)
}
