//! The functions of `sql/native/planner.sql`, which plans call. No value makes one raise an error.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use super::search::is_within;
use crate::id::{BetUid, Millis, Period, ServiceUid, Text, Timestamp, Ulid};
use crate::pg::sys::calendar;
use crate::pg::sys::call::export;
use crate::pg::sys::collation::Collation;
use crate::pg::sys::datum::{Date, LocalTime, LongText};
use crate::search::Spelling;

export!(_bet_uid_after, _bet_uid_before, _bet_uid_instant, _bet_uid_midnight);
export!(_bet_uid_key, _bet_uid_text_key);
export!(_bet_uid_quiet_time, _bet_uid_quiet_service);
export!(_bet_uid_quiet_within, _bet_uid_quiet_within_padded);

fn end(instant: Timestamp, inclusive: bool) -> Bound<Timestamp> {
    if inclusive { Included(instant) } else { Excluded(instant) }
}

fn _bet_uid_after(instant: Timestamp, inclusive: bool) -> Option<Ulid> {
    let ids = Period(Some((end(instant, inclusive), Unbounded))).ids();
    (!ids.is_empty()).then_some(*ids.start())
}

fn _bet_uid_before(instant: Timestamp, inclusive: bool) -> Option<Ulid> {
    let ids = Period(Some((Unbounded, end(instant, inclusive)))).ids();
    (!ids.is_empty()).then_some(*ids.end())
}

fn _bet_uid_instant(LocalTime(micros): LocalTime) -> Timestamp {
    calendar::instant_of(micros)
}

fn _bet_uid_midnight(day: Date) -> Timestamp {
    calendar::instant_of(day.micros())
}

fn _bet_uid_key(service_uid: Text, ulid: Ulid) -> Option<[u8; 43]> {
    Some(BetUid::new(ServiceUid::exact(service_uid)?, ulid).to_text())
}

fn _bet_uid_text_key(LongText(prefix): LongText, ulid: Ulid, lowercase: bool) -> Vec<u8> {
    Spelling::Text { prefix: prefix.to_vec(), lowercase }.write(0, ulid)
}

/// The cast that cuts the padding of a `char(n)` is not leakproof, so these two get it uncut.
fn _bet_uid_quiet_time(id: LongText) -> Option<Millis> {
    Some(Ulid::parse_prefixed(Text::new(id.unpadded().0)).ok()?.time())
}

fn _bet_uid_quiet_service(id: LongText) -> Option<[u8; 16]> {
    Some(BetUid::parse_lenient(Text::new(id.unpadded().0)).ok()?.service().to_text())
}

fn _bet_uid_quiet_within(
    id: LongText,
    service_uid: Text,
    period: Period,
    collation: Collation,
) -> Option<bool> {
    // A collation that cannot compare fails here, whatever the values are.
    collation.compare(b"0", b"1");
    Some(is_within(id, ServiceUid::exact(service_uid)?, period, collation))
}

fn _bet_uid_quiet_within_padded(
    id: LongText,
    service_uid: Text,
    period: Period,
    collation: Collation,
) -> Option<bool> {
    _bet_uid_quiet_within(id.unpadded(), service_uid, period, collation)
}
