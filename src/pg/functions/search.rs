//! The functions of `sql/native/search.sql`.

use super::convert::make_bet_uid;
use crate::id::{BetUid, Error, Millis, Period, ServiceUid, Text, Timestamp, Ulid};
use crate::pg::sys::call::export;
use crate::pg::sys::collation::Collation;
use crate::pg::sys::datum::LongText;

export!(ulid_min, ulid_max, bet_uid_min, bet_uid_max);
export!(_bet_uid_first, _bet_uid_last, _bet_uid_bound);
export!(ulid_within, bet_uid_within, bet_uid_within_padded);

fn ulid_min(created_at: Timestamp) -> Ulid {
    Ulid::first_of(Millis::clamped(created_at.unix_ms()))
}

fn ulid_max(created_at: Timestamp) -> Ulid {
    Ulid::last_of(Millis::clamped(created_at.unix_ms()))
}

fn bet_uid_min(service_uid: Text, created_at: Timestamp) -> Result<[u8; 43], Error> {
    make_bet_uid(service_uid, ulid_min(created_at))
}

fn bet_uid_max(service_uid: Text, created_at: Timestamp) -> Result<[u8; 43], Error> {
    make_bet_uid(service_uid, ulid_max(created_at))
}

fn _bet_uid_first(period: Period) -> Ulid {
    *period.ids().start()
}

fn _bet_uid_last(period: Period) -> Ulid {
    *period.ids().end()
}

fn _bet_uid_bound(service_uid: Text, ulid: Ulid, collation: Collation) -> Result<[u8; 43], Error> {
    collation.require_time_order();
    make_bet_uid(service_uid, ulid)
}

fn ulid_within(id: Ulid, period: Period) -> bool {
    period.ids().contains(&id)
}

fn bet_uid_within(
    id: LongText,
    service_uid: Text,
    period: Period,
    collation: Collation,
) -> Result<bool, Error> {
    collation.require_time_order();
    Ok(is_within(id, ServiceUid::parse_strict(service_uid)?, period, collation))
}

fn bet_uid_within_padded(
    id: LongText,
    service_uid: Text,
    period: Period,
    collation: Collation,
) -> Result<bool, Error> {
    bet_uid_within(id.unpadded(), service_uid, period, collation)
}

/// Defined as two comparisons in the collation, so that an index answers it whatever the column holds.
#[inline]
pub fn is_within(
    LongText(id): LongText,
    service: ServiceUid,
    period: Period,
    collation: Collation,
) -> bool {
    let ids = period.ids();
    if let Some(id) = BetUid::exact(Text::new(id))
        && collation.keeps_order(true)
    {
        return id.service() == service && ids.contains(&id.ulid());
    }
    let compare = |end: &Ulid| collation.compare(id, &BetUid::new(service, *end).to_text());
    compare(ids.start()).is_ge() && compare(ids.end()).is_le()
}
