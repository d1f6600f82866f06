//! The functions of `sql/native/convert.sql`.

use crate::id::foreign::{
    from_ksuid as ulid_from_ksuid, from_snowflake as ulid_from_snowflake,
    from_uuid as ulid_from_uuid,
};
use crate::id::{BetUid, Error, Millis, ServiceUid, Text, Ulid};
use crate::pg::sys::call::export;

export!(bet_uid_time, bet_uid_time_or_null, bet_uid_service, bet_uid_ulid, make_bet_uid);
export!(ulid_time, ulid_time_of_text, ulid_v7_time, ulid_to_text, ulid_from_text, _bet_uid_digits);
export!(ulid_from_uuid, ulid_from_ksuid, ulid_from_snowflake);

fn bet_uid_time(id: Text) -> Result<Millis, Error> {
    Ok(BetUid::parse_lenient(id)?.time())
}

fn bet_uid_time_or_null(id: Text) -> Option<Millis> {
    BetUid::exact(id).map(BetUid::time)
}

fn bet_uid_service(id: Text) -> Result<[u8; 16], Error> {
    Ok(BetUid::parse_lenient(id)?.service().to_text())
}

fn bet_uid_ulid(id: Text) -> Result<Ulid, Error> {
    Ok(BetUid::parse_lenient(id)?.ulid())
}

pub fn make_bet_uid(service_uid: Text, ulid: Ulid) -> Result<[u8; 43], Error> {
    Ok(BetUid::new(ServiceUid::parse_strict(service_uid)?, ulid).to_text())
}

fn ulid_time(id: Ulid) -> Millis {
    id.time()
}

fn ulid_time_of_text(id: Text) -> Result<Millis, Error> {
    Ok(Ulid::parse_prefixed(id)?.time())
}

fn ulid_v7_time(id: Ulid) -> Option<Millis> {
    id.is_version_7().then(|| id.time())
}

fn ulid_to_text(id: Ulid) -> [u8; 26] {
    id.to_text()
}

fn ulid_from_text(id: Text) -> Result<Ulid, Error> {
    Ok(Ulid::parse_lenient(id)?)
}

/// Declared in `sql/native/inlined.sql`.
fn _bet_uid_digits(id: Text) -> Result<[u8; 26], Error> {
    Ok(Ulid::parse_lenient(id)?.to_text())
}
