//! The datums of a search and of a key as Rust values, for the planner and the executor.

use std::ops::Bound::Included;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, BPCHAROID, Datum, Oid, TEXTOID, UUIDOID, VARCHAROID};

use super::datum::{self, Date, LongText};
use super::{clock, plan_functions};
use crate::id::{Period, ServiceUid, Timestamp};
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

/// The services or ULIDs that a value or an array names. A malformed service names none.
///
/// # Safety
///
/// `datum` is NULL or has the type `kind`, which is no domain.
pub unsafe fn of_search(datum: Option<Datum>, kind: Oid) -> Value {
    // SAFETY: the caller's promise, and an array's own type tells how its elements are stored.
    Value::Known(unsafe {
        match (datum, pg_sys::get_element_type(kind)) {
            (Some(array), element) if element != Oid::INVALID => {
                let array = pg_sys::pg_detoast_datum(array.cast_mut_ptr()).cast();
                let iterator = pg_sys::array_create_iterator(array, 0, null_mut());
                let (mut item, mut is_null, kind) =
                    (Datum::null(), false, pg_sys::getBaseType(element));
                let items = std::iter::from_fn(|| {
                    pgrx::check_for_interrupts!();
                    pg_sys::array_iterate(iterator, &mut item, &mut is_null)
                        .then(|| (!is_null).then_some(item))
                });
                Set::new(items.filter_map(|item| interval(item?, kind)))
            }
            _ => Set::new(datum.and_then(|datum| interval(datum, kind))),
        }
    })
}

/// # Safety
///
/// `datum` has the type `kind`.
unsafe fn interval(datum: Datum, kind: Oid) -> Option<(u128, u128)> {
    let at = |instant| Period(Some((Included(instant), Included(instant)))).ids().into_inner();
    let (first, last) = match kind {
        TEXTOID | VARCHAROID => {
            // SAFETY: it is text.
            let service = ServiceUid::exact(unsafe { datum::text(datum) })?.number();
            return Some((service, service));
        }
        // SAFETY: it is a `uuid`.
        UUIDOID => unsafe { (datum::ulid(datum), datum::ulid(datum)) },
        pg_sys::TIMESTAMPTZOID => at(Timestamp(datum.value() as i64)),
        pg_sys::TIMESTAMPOID => at(clock::instant_of(datum.value() as i64)),
        pg_sys::DATEOID => {
            let day = Date(datum.value() as i32);
            (
                plan_functions::_bet_uid_after_day(day, true)?,
                plan_functions::_bet_uid_before_day(day, true)?,
            )
        }
        _ => unreachable!("a search has values of no other type"),
    };
    Some((first.0, last.0))
}
