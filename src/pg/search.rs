//! The functions of `sql/search.sql`.

use std::cell::RefCell;

use pgrx::{Spi, pg_sys};

use super::call::export;
use super::collation::Collation;
use super::convert::make_bet_uid;
use super::process::ProcessLocal;
use super::report;
use crate::id::{Error, Millis, PAIRS, Period, Text, Timestamp, Ulid};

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
    require_time_order(collation);
    make_bet_uid(service_uid, ulid)
}

/// Compares pairs of digits, because single ones miss Danish `aa`, Czech `ch` and numeric order.
fn require_time_order(collation: Collation) {
    static SOUND: ProcessLocal<RefCell<Vec<Collation>>> = ProcessLocal(RefCell::new(Vec::new()));
    if SOUND.0.borrow().contains(&collation) {
        return;
    }
    for &[earlier, later] in PAIRS.array_windows() {
        if !collation.precedes(earlier, later) {
            let name = database_locale(collation).map_or_else(|| collation.name(), Vec::from);
            report::misordering_collation(&name, earlier, later);
        }
    }
    SOUND.0.borrow_mut().push(collation);
}

/// What the collation named "default" stands for. Its catalog column differs by version.
fn database_locale(collation: Collation) -> Option<String> {
    const QUERY: &str = "
        SELECT coalesce(r.datlocale, r.daticulocale, d.datcollate::pg_catalog.text)
        FROM pg_catalog.pg_database d, pg_catalog.jsonb_to_record(pg_catalog.to_jsonb(d))
            AS r(datlocale pg_catalog.text, daticulocale pg_catalog.text)
        WHERE d.datname OPERATOR(pg_catalog.=) pg_catalog.current_database()";
    if collation.0 != pg_sys::DEFAULT_COLLATION_OID {
        return None;
    }
    Spi::connect(|spi| spi.select(QUERY, None, &[])?.first().get_one()).ok()?
}
