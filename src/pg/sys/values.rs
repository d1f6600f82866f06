//! The datums of a search and of a key as Rust values, for the planner and the executor.

use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ptr::null_mut;

use pgrx::pg_sys::{
    self, BPCHAROID, BYTEAOID, DATEOID, Datum, Oid, TEXTOID, TIMESTAMPOID, TIMESTAMPTZOID, UUIDOID,
    VARCHAROID,
};

use super::calendar;
use super::datum::{self, AnyElement, Date, LongText};
use crate::id::{Period, ServiceUid, Timestamp};
use crate::search::spans::Spans;
use crate::search::{Set, Value};

/// The bytes of a key, without the padding of a `char(n)`.
///
/// # Safety
///
/// `key` has the type `kind`, which is no domain, and outlasts the result.
#[inline(always)]
pub unsafe fn key<'a>(key: Datum, kind: Oid) -> &'a [u8] {
    // SAFETY: the type tells what the datum is. All kinds of text are stored alike.
    unsafe {
        match kind {
            UUIDOID => &*key.cast_mut_ptr::<[u8; 16]>(),
            TEXTOID | VARCHAROID => datum::whole(key),
            BPCHAROID => LongText(datum::whole(key)).unpadded().0,
            _ => &[],
        }
    }
}

/// The services or ULIDs that a value, an array or spans of time name. A malformed service names none.
///
/// # Safety
///
/// `datum` is NULL or has the type `kind`, which is no domain.
pub unsafe fn of_search(datum: Option<Datum>, kind: Oid) -> Value {
    // SAFETY: the caller's promise.
    Value::Known(unsafe {
        match datum {
            None => Set::new([]),
            Some(spans) if kind == BYTEAOID => Spans::from_bytes(datum::whole(spans)).ids(),
            Some(datum) => Set::new(each_element(datum, kind, |item, kind| numbers(item, kind))),
        }
    })
}

/// The times that a date or a timestamp of either kind names, or an array or a range of those. A value of any
/// other type may name all.
pub fn spans(value: AnyElement) -> Spans {
    use pg_sys::{
        DATEARRAYOID, DATERANGEOID, TIMESTAMPARRAYOID, TIMESTAMPTZARRAYOID, TSRANGEOID,
        TSTZRANGEOID,
    };
    let (datum, kind) = value.datum_and_type();
    let point = |item: Datum, kind| {
        let time =
            if kind == DATEOID { Date(item.value() as i32).micros() } else { item.value() as i64 };
        Some((time, time))
    };
    // SAFETY: the type tells what the datum is.
    unsafe {
        match kind {
            DATEOID | TIMESTAMPOID | TIMESTAMPTZOID | DATEARRAYOID | TIMESTAMPARRAYOID
            | TIMESTAMPTZARRAYOID => Spans(each_element(datum, kind, point)),
            TSRANGEOID | TSTZRANGEOID => {
                span(datum::range(datum::whole(datum), i64::from_ne_bytes))
            }
            DATERANGEOID => span(datum::range(datum::whole(datum), |days| {
                Date(i32::from_ne_bytes(days)).micros()
            })),
            _ => Spans::all(),
        }
    }
}

fn span(Period(ends): Period) -> Spans {
    let inclusive = |end, inward: i64, open| match end {
        Included(Timestamp(time)) => time,
        Excluded(Timestamp(time)) => i64::saturating_add(time, inward),
        Unbounded => open,
    };
    let both = |(lower, upper)| (inclusive(lower, 1, i64::MIN), inclusive(upper, -1, i64::MAX));
    Spans(ends.map(both).into_iter().collect())
}

/// Reads the elements of an array that are not NULL, or else the value itself, each with its type.
///
/// # Safety
///
/// `datum` has the type `kind`, which is no domain.
unsafe fn each_element<T>(
    datum: Datum,
    kind: Oid,
    read: impl Fn(Datum, Oid) -> Option<T>,
) -> Vec<T> {
    // SAFETY: the caller's promise, and an array's own type tells how its elements are stored.
    unsafe {
        let element = pg_sys::get_element_type(kind);
        if element == Oid::INVALID {
            return Vec::from_iter(read(datum, kind));
        }
        let element = pg_sys::getBaseType(element);
        let array = pg_sys::pg_detoast_datum(datum.cast_mut_ptr()).cast();
        let iterator = pg_sys::array_create_iterator(array, 0, null_mut());
        let mut all = Vec::new();
        let mut item = Datum::null();
        let mut is_null = false;
        while pg_sys::array_iterate(iterator, &mut item, &mut is_null) {
            pgrx::check_for_interrupts!();
            all.extend(if is_null { None } else { read(item, element) });
        }
        all
    }
}

/// The first and the last number of the services or ULIDs that one value names.
///
/// # Safety
///
/// `datum` has the type `kind`.
unsafe fn numbers(datum: Datum, kind: Oid) -> Option<(u128, u128)> {
    let only = |number| (number, number);
    let ids_at = |instant| {
        let ids = Period(Some((Included(instant), Included(instant)))).ids();
        (ids.start().0, ids.end().0)
    };
    Some(match kind {
        // SAFETY: it is text.
        TEXTOID | VARCHAROID => only(ServiceUid::exact(unsafe { datum::text(datum) })?.number()),
        // SAFETY: it is a `uuid`.
        UUIDOID => only(unsafe { datum::ulid(datum) }.0),
        TIMESTAMPTZOID => ids_at(Timestamp(datum.value() as i64)),
        TIMESTAMPOID => ids_at(calendar::instant_of(datum.value() as i64)),
        DATEOID => ids_at(calendar::instant_of(Date(datum.value() as i32).micros())),
        _ => unreachable!("a search has values of no other type"),
    })
}
