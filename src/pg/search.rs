//! The functions of `sql/search.sql`.

use super::call::export;
use super::collation::Collation;
use super::convert::make_bet_uid;
use crate::id::{Error, Millis, Period, Text, Timestamp, Ulid};

export!(ulid_min, ulid_max, bet_uid_min, bet_uid_max);
export!(_bet_uid_first, _bet_uid_last, _bet_uid_bound);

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
