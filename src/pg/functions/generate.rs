//! The functions of `sql/native/generate.sql`.

use crate::id::generator::Stride;
use crate::id::{BetUid, Error, ServiceUid, Text, Timestamp, Ulid};
use crate::pg::sequence;
use crate::pg::sys::call::export;

export!(gen_ulid, gen_monotonic_ulid, gen_ulid_at, gen_bet_uid, gen_bet_uid_at);
export!(gen_ulid_text, _bet_uid_gen_lowercase, gen_ulid_v7, gen_ulid_v7_at);

fn gen_ulid() -> Result<Ulid, Error> {
    sequence::next(Stride::Random)
}

fn gen_ulid_text() -> Result<[u8; 26], Error> {
    Ok(sequence::next(Stride::Random)?.to_text())
}

fn _bet_uid_gen_lowercase() -> Result<[u8; 26], Error> {
    Ok(sequence::next(Stride::Random)?.to_lowercase())
}

fn gen_ulid_v7() -> Result<Ulid, Error> {
    Ok(sequence::next(Stride::Version7)?.to_version_7())
}

fn gen_monotonic_ulid() -> Result<Ulid, Error> {
    sequence::next_by_one()
}

fn gen_ulid_at(created_at: Timestamp) -> Result<Ulid, Error> {
    sequence::at(created_at.moment()?, Stride::Random)
}

fn gen_ulid_v7_at(created_at: Timestamp) -> Result<Ulid, Error> {
    Ok(sequence::at(created_at.moment()?, Stride::Version7)?.to_version_7())
}

fn gen_bet_uid(service_uid: Option<Text>) -> Result<[u8; 43], Error> {
    Ok(BetUid::new(required(service_uid)?, sequence::next(Stride::Random)?).to_text())
}

fn gen_bet_uid_at(
    service_uid: Option<Text>,
    created_at: Option<Timestamp>,
) -> Result<Option<[u8; 43]>, Error> {
    let service = required(service_uid)?;
    let ulid = created_at.map(gen_ulid_at).transpose()?;
    Ok(ulid.map(|ulid| BetUid::new(service, ulid).to_text()))
}

#[inline(always)]
fn required(service_uid: Option<Text>) -> Result<ServiceUid, Error> {
    Ok(ServiceUid::parse_strict(service_uid.ok_or(Error::NullService)?)?)
}
