//! The functions of `sql/native/near.sql`, by which a plan works back from a value to the times that may give it.
//!
//! Where the user's function would raise an error, these pass every time. The user's condition stays as the
//! scan's filter, and so raises its own error.

use crate::id::Ulid;
use crate::pg::sys::calendar::{self, Zone};
use crate::pg::sys::call::export;
use crate::pg::sys::datum::{AnyElement, Interval, LongText};
use crate::pg::sys::values;
use crate::search::Comparison;
use crate::search::spans::{Bins, SECOND, Spans};

export!(_bet_uid_spans, _bet_uid_earliest, _bet_uid_latest);
export!(_bet_uid_undo_zone, _bet_uid_undo_named_zone, _bet_uid_undo_offset);
export!(_bet_uid_undo_trunc, _bet_uid_undo_bin, _bet_uid_undo_precision);

fn _bet_uid_spans(value: AnyElement, strategy: i32) -> Option<Spans> {
    Some(values::spans(value).compared(Comparison::of_strategy(strategy)?))
}

fn _bet_uid_earliest(instants: Spans) -> Option<Ulid> {
    instants.ids().least().map(Ulid)
}

fn _bet_uid_latest(instants: Spans) -> Option<Ulid> {
    instants.ids().greatest().map(Ulid)
}

fn _bet_uid_undo_zone(results: Spans, to_local: bool) -> Spans {
    let zone = Zone::of_session();
    results.before_zone(to_local, |instants| zone.offsets(instants))
}

fn _bet_uid_undo_named_zone(results: Spans, to_local: bool, LongText(name): LongText) -> Spans {
    let Some(zone) = Zone::named(name) else { return Spans::all() };
    results.before_zone(to_local, |instants| zone.offsets(instants))
}

fn _bet_uid_undo_offset(results: Spans, to_local: bool, offset: Interval) -> Spans {
    let (Interval { months: 0, days: 0, .. }, Ok(seconds)) =
        (offset, i32::try_from(offset.micros / SECOND))
    else {
        return Spans::all();
    };
    let amount = i64::from(seconds) * if to_local { SECOND } else { -SECOND };
    results.before_shift(|_| amount..=amount)
}

fn _bet_uid_undo_trunc(results: Spans, LongText(unit): LongText) -> Spans {
    calendar::bins_of_unit(unit).map_or_else(Spans::all, |bins| results.before_rounding_down(bins))
}

fn _bet_uid_undo_bin(results: Spans, stride: Interval, origin: Spans) -> Spans {
    let (Some(length), &[(origin, _)]) = (stride.as_stride(), &origin.0[..]) else {
        return Spans::all();
    };
    if origin == i64::MIN || origin == i64::MAX {
        return Spans::all();
    }
    // Older minor releases put the very start of a bin before the origin into the bin before that.
    results.before_rounding_down(Bins { length, origin: Some(origin) }).before_shift(|_| -1..=0)
}

fn _bet_uid_undo_precision(results: Spans) -> Spans {
    results.before_shift(|_| -SECOND / 2..=SECOND / 2)
}
