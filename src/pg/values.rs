//! The datums of a search and of a key as Rust values, for the planner and the executor.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum, Oid};

use super::datum::{self, LongText};
use super::search::unpadded;
use crate::id::{BetUid, ServiceUid, Text};
use crate::search::Value;

/// The key of a checked column, which `char(n)` may have padded.
///
/// # Safety
///
/// `id` is some kind of text.
#[inline(always)]
pub unsafe fn bet_uid(id: Datum) -> Option<BetUid> {
    // SAFETY: the caller's promise.
    BetUid::exact(Text::new(unpadded(LongText(unsafe { datum::whole(id) })).0))
}

/// # Safety
///
/// `datum` is NULL or has the type `kind`, which is no domain.
pub unsafe fn of_search(datum: Option<Datum>, kind: Oid) -> Value {
    let Some(datum) = datum else { return Value::Null };
    // SAFETY: the type tells what the datum is. All kinds of text are stored alike.
    unsafe {
        let service = |text| ServiceUid::exact(datum::text(text));
        match kind {
            pg_sys::UUIDOID => Value::Ulid(datum::ulid(datum)),
            pg_sys::TEXTOID | pg_sys::VARCHAROID => Value::Services(Vec::from_iter(service(datum))),
            pg_sys::TEXTARRAYOID | pg_sys::VARCHARARRAYOID => {
                let array =
                    pg_sys::pg_detoast_datum(datum.cast_mut_ptr()).cast::<pg_sys::ArrayType>();
                let (mut texts, mut nulls, mut count) = (null_mut(), null_mut(), 0);
                let alignment = pg_sys::TYPALIGN_INT as _;
                pg_sys::deconstruct_array(
                    array,
                    (*array).elemtype,
                    -1,
                    false,
                    alignment,
                    &mut texts,
                    &mut nulls,
                    &mut count,
                );
                let present = (0..count as usize).filter(|&index| !*nulls.add(index));
                Value::Services(present.filter_map(|index| service(*texts.add(index))).collect())
            }
            _ => unreachable!("a search has values of no other type"),
        }
    }
}
