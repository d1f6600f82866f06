//! What ANALYZE has found in a table.
//!
//! Only our own code sees these values, and it raises no error, so they need no right to be read.

use std::rc::Rc;

use pgrx::pg_sys::{
    self, ATTSTATSSLOT_NUMBERS as NUMBERS, ATTSTATSSLOT_VALUES as VALUES, FormData_pg_statistic,
    GETSTRUCT, HeapTuple, Oid, STATISTIC_KIND_HISTOGRAM, STATISTIC_KIND_MCV,
};

use super::{Cache, Change, Expr, Table};
use crate::id::{Millis, Timestamp};
use crate::pg::sys::values;
use crate::search::{Age, Frequencies, Sample, Spelling, Statistics};

/// Runs `read` on the row of statistics for an expression, if there is one.
fn examine<'p, T>(table: Table<'p>, of: Expr<'p>, read: impl FnOnce(HeapTuple) -> T) -> Option<T> {
    // SAFETY: the row is released once, after it is read.
    unsafe {
        let mut data = pg_sys::VariableStatData::default();
        pg_sys::examine_variable(table.root.raw, of.raw(), table.number() as i32, &mut data);
        let result = (!data.statsTuple.is_null()).then(|| read(data.statsTuple))?;
        pg_sys::ffi::pg_guard_ffi_boundary(|| data.freefunc.map(|free| free(data.statsTuple)));
        Some(result)
    }
}

pub fn has_statistics<'p>(table: Table<'p>, of: Expr<'p>) -> bool {
    examine(table, of, drop).is_some()
}

/// The keys and the numbers of one slot, as far as `flags` asks for them.
///
/// # Safety
///
/// `row` is a live row of statistics, and that kind of slot has what `flags` asks for.
unsafe fn slot(row: HeapTuple, kind: u32, flags: u32) -> (Vec<Vec<u8>>, Vec<f64>) {
    let mut slot = pg_sys::AttStatsSlot::default();
    // SAFETY: the values are read as the type that the slot names, before they are freed. A slot that
    // is missing stays empty.
    unsafe {
        pg_sys::get_attstatsslot(&mut slot, row, kind as i32, Oid::INVALID, flags as i32);
        let of = if slot.nvalues > 0 { pg_sys::getBaseType(slot.valuetype) } else { Oid::INVALID };
        let key = |at| values::key(*slot.values.add(at), of).to_vec();
        let keys = (0..slot.nvalues as usize).map(key).collect();
        let numbers =
            (0..slot.nnumbers as usize).map(|at| (*slot.numbers.add(at)).into()).collect();
        pg_sys::free_attstatsslot(&mut slot);
        (keys, numbers)
    }
}

/// The rows of the column's rarest value, as a share of those of an average one.
pub fn rarest_over_average<'p>(table: Table<'p>, column: Expr<'p>) -> f64 {
    let read = |row| {
        // SAFETY: the row is live, and that kind of slot has numbers.
        let (fixed, (_, common)) = unsafe {
            (
                &*GETSTRUCT(row).cast::<FormData_pg_statistic>(),
                slot(row, STATISTIC_KIND_MCV, NUMBERS),
            )
        };
        Frequencies { common, nulls: fixed.stanullfrac.into(), distinct: fixed.stadistinct.into() }
    };
    examine(table, column, read).map_or(1.0, |found| found.rarest_over_average(table.tuples()))
}

/// A row of statistics that has been read. ANALYZE writes a new version of it.
#[derive(Clone)]
struct Known {
    /// The row's place and `xmin`.
    version: (u64, pg_sys::TransactionId),
    sample: Rc<Sample>,
}

thread_local! {
    /// By the table, for the key that was last asked for. Unpacking a histogram takes a seventh of a short query.
    static SAMPLES: Cache<Known> = const { Cache::new() };
}

pub(super) fn forget(change: Change) {
    match change {
        Change::Table(table) => SAMPLES.with(|samples| samples.forget(table)),
        Change::Everything => SAMPLES.with(Cache::clear),
        Change::AnyConstraint => {}
    }
}

/// # Safety
///
/// `row` is a live row of statistics for a key of that table.
unsafe fn sample(table: Oid, row: HeapTuple) -> Rc<Sample> {
    // SAFETY: the caller's promise. These two kinds of slot have values, and the second has a number for each.
    unsafe {
        let place = pgrx::itemptr::item_pointer_to_u64((*row).t_self);
        let version = (place, (*(*row).t_data).t_choice.t_heap.t_xmin);
        let read = || {
            let nulls = (*GETSTRUCT(row).cast::<FormData_pg_statistic>()).stanullfrac.into();
            let (bounds, _) = slot(row, STATISTIC_KIND_HISTOGRAM, VALUES);
            let (keys, shares) = slot(row, STATISTIC_KIND_MCV, VALUES | NUMBERS);
            let common = keys.into_iter().zip(shares).collect();
            Known { version, sample: Rc::new(Sample { bounds, common, nulls }) }
        };
        SAMPLES.with(|samples| {
            let known = samples.get(table.into(), read, |_| true);
            if known.version == version {
                return known.sample;
            }
            samples.forget(table.into());
            samples.get(table.into(), read, |_| true).sample
        })
    }
}

pub fn statistics<'p>(
    table: Table<'p>,
    key: Expr<'p>,
    spelling: &Spelling,
    skips_timeless: bool,
) -> Statistics {
    assert!(table.is_plain());
    // SAFETY: the row is live while it is read.
    let read = |row| unsafe { sample(table.entry().relid, row) };
    let sample = examine(table, key, read).unwrap_or_default();
    // SAFETY: the query has locked the table, so it can be opened.
    let (pages_then, now) = unsafe {
        let relation = pg_sys::RelationIdGetRelation(table.entry().relid);
        let pages = f64::from((*(*relation).rd_rel).relpages).max(1.0);
        pg_sys::RelationClose(relation);
        (pages, Timestamp(pg_sys::GetCurrentStatementStartTimestamp()))
    };
    let age = Age { now: Millis::clamped(now.unix_ms()), growth: table.pages() / pages_then - 1.0 };
    Statistics::new(spelling, skips_timeless, &sample, age)
}
