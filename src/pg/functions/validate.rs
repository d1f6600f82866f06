//! The functions of `sql/native/validate.sql`.

use pgrx::JsonB;
use serde::Serialize;

use crate::id::{BetUid, Error, Problem, ServiceUid, Text, Ulid};
use crate::pg::sys::call::export;
use crate::pg::sys::datum::StoredText;

export!(is_bet_uid, is_service_uid, is_ulid, is_ulid_key, bet_uid_normalize, bet_uid_inspect);

fn is_bet_uid(id: Text) -> bool {
    BetUid::exact(id).is_some()
}

fn is_service_uid(id: Text) -> bool {
    ServiceUid::exact(id).is_some()
}

fn is_ulid(id: Text) -> bool {
    Ulid::is_valid(id)
}

fn is_ulid_key(id: StoredText, prefix: StoredText, lowercase: bool) -> bool {
    id.size() == prefix.size() + 26 && Ulid::from_key(id.load(), prefix.load(), lowercase).is_some()
}

/// One function for each constraint of a domain: with the problem known at compile time, the
/// check is a few instructions.
macro_rules! constraints {
    ($($function:ident: $format:ident passes_check $problem:ident,)+) => {$(
        export!($function);

        fn $function(id: Text) -> bool {
            $format::passes_check(id, Problem::$problem)
        }
    )+};
}

constraints! {
    _bet_uid_length_ok: BetUid passes_check Length,
    _bet_uid_case_ok: BetUid passes_check Uppercase,
    _bet_uid_separator_ok: BetUid passes_check Separator,
    _bet_uid_characters_ok: BetUid passes_check Character,
    _bet_uid_range_ok: BetUid passes_check Overflow,
    _bet_uid_service_length_ok: ServiceUid passes_check Length,
    _bet_uid_service_case_ok: ServiceUid passes_check Uppercase,
    _bet_uid_service_characters_ok: ServiceUid passes_check Character,
}

fn bet_uid_normalize(id: Text) -> Result<[u8; 43], Error> {
    Ok(BetUid::parse_lenient(id)?.to_text())
}

#[derive(Serialize)]
#[serde(untagged)]
enum Inspection {
    Valid {
        valid: bool,
        service_uid: String,
        ulid: String,
        uuid: String,
        unix_ms: i64,
    },
    Invalid {
        valid: bool,
        problem: &'static str,
        position: Option<usize>,
        message: String,
        normalized: Option<String>,
    },
}

fn bet_uid_inspect(id: Text) -> JsonB {
    let string = |ascii: &[u8]| String::from_utf8_lossy(ascii).into_owned();
    JsonB(serde_json::json!(match BetUid::parse_strict(id) {
        Ok(id) => Inspection::Valid {
            valid: true,
            service_uid: string(&id.service().to_text()),
            ulid: string(&id.ulid().to_lowercase()),
            uuid: id.ulid().to_uuid(),
            unix_ms: id.time().unix_ms(),
        },
        Err(refusal) => Inspection::Invalid {
            valid: false,
            problem: refusal.problem.name(),
            position: refusal.position,
            message: refusal.detail(),
            normalized: BetUid::parse_lenient(id).ok().map(|id| string(&id.to_text())),
        },
    }))
}
