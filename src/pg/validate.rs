//! The functions of `sql/validate.sql`.

use pgrx::JsonB;
use serde::Serialize;

use super::call::export;
use crate::id::{BetUid, Error, Malformed, ServiceUid, Text, Ulid};

export!(is_bet_uid, is_service_uid, is_ulid, _bet_uid_avoids, _bet_uid_service_avoids);
export!(bet_uid_normalize, bet_uid_inspect);

fn is_bet_uid(id: Text) -> bool {
    BetUid::exact(id).is_some()
}

fn is_service_uid(id: Text) -> bool {
    ServiceUid::exact(id).is_some()
}

fn is_ulid(id: Text) -> bool {
    Ulid::is_valid(id)
}

fn _bet_uid_avoids(id: Text, problem: Text) -> bool {
    avoids(BetUid::parse(id), problem)
}

fn _bet_uid_service_avoids(id: Text, problem: Text) -> bool {
    avoids(ServiceUid::parse(id), problem)
}

#[inline(always)]
fn avoids<T>(parsed: Result<T, Box<Malformed>>, problem: Text) -> bool {
    parsed.err().is_none_or(|refusal| refusal.problem.name().as_bytes() != problem.bytes())
}

fn bet_uid_normalize(id: Text) -> Result<[u8; 43], Error> {
    Ok(BetUid::read(id)?.to_text())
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
    JsonB(serde_json::json!(match BetUid::parse(id) {
        Ok(id) => Inspection::Valid {
            valid: true,
            service_uid: string(&id.service().to_text()),
            ulid: string(&id.ulid().to_text()).to_ascii_lowercase(),
            uuid: id.ulid().to_uuid(),
            unix_ms: id.time().unix_ms(),
        },
        Err(refusal) => Inspection::Invalid {
            valid: false,
            problem: refusal.problem.name(),
            position: refusal.position,
            message: refusal.detail(),
            normalized: BetUid::read(id).ok().map(|id| string(&id.to_text())),
        },
    }))
}
