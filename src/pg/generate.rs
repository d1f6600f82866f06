//! The functions of `sql/native/generate.sql`.

use super::call::export;
use super::mint;
use crate::id::generator::Stride;
use crate::id::{BetUid, Error, ServiceUid, Text, Timestamp, Ulid};

export!(gen_ulid, gen_monotonic_ulid, gen_ulid_at, gen_bet_uid, gen_bet_uid_at);
export!(gen_ulid_text, _bet_uid_gen_lowercase, gen_ulid_v7, gen_ulid_v7_at);

fn gen_ulid() -> Result<Ulid, Error> {
    mint::next(Stride::Random)
}

fn gen_ulid_text() -> Result<[u8; 26], Error> {
    Ok(mint::next(Stride::Random)?.to_text())
}

fn _bet_uid_gen_lowercase() -> Result<[u8; 26], Error> {
    Ok(mint::next(Stride::Random)?.to_lowercase())
}

fn gen_ulid_v7() -> Result<Ulid, Error> {
    Ok(mint::next(Stride::Version7)?.to_version_7())
}

fn gen_monotonic_ulid() -> Result<Ulid, Error> {
    mint::next_by_one()
}

fn gen_ulid_at(created_at: Timestamp) -> Result<Ulid, Error> {
    mint::at(created_at.moment()?, Stride::Random)
}

fn gen_ulid_v7_at(created_at: Timestamp) -> Result<Ulid, Error> {
    Ok(mint::at(created_at.moment()?, Stride::Version7)?.to_version_7())
}

fn gen_bet_uid(service_uid: Option<Text>) -> Result<[u8; 43], Error> {
    Ok(BetUid::new(required(service_uid)?, mint::next(Stride::Random)?).to_text())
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
