//! The procedures of `sql/native/adopt.sql`, which put native code behind a user's generator.
//!
//! Each reads the [`function`], takes a [`sample`] of its IDs, judges their [`shape`], waits for the
//! writers with [`locks`], and replaces the function.
//!
//! # Rights
//!
//! The caller may be a superuser, while the function and the schemas belong to someone hostile.
//!
//! - Our queries name nothing outside `pg_catalog`, and take the function by its OID.
//! - The only code of a user that runs is the generator. It has its owner's rights, but never a
//!   superuser's, and is rolled back.
//! - PostgreSQL has no DDL by OID. So [`function::Function::pin`] first makes sure that no one can
//!   rename what those statements name. They hold no expression that would run as it is parsed.
//! - The one right that a caller borrows is that of holding up the writers who call their function.

mod body;
mod function;
mod gen_ulid;
mod generator;
mod locks;
mod sample;
#[allow(unsafe_code)]
mod server;
mod shape;

use pgrx::pg_sys::Oid;

use super::call::export;
use super::datum::LongText;
use super::report;
use function::Function;
use gen_ulid::adopt_gen_ulid;
use generator::adopt_generator;

export!(adopt_generator, adopt_gen_ulid, _bet_uid_lock_tables, _bet_uid_lock, _bet_uid_sample);

/// Only `to_native.sql` declares this, in a schema of its own. Commas separate the OIDs.
fn _bet_uid_lock_tables(tables: LongText) {
    let tables = String::from_utf8_lossy(tables.0);
    locks::lock_tables(tables.split(',').filter_map(|oid| oid.parse().ok()).collect());
}

/// Only 0.2.0 declares this.
fn _bet_uid_lock(relation: Oid, wait: bool) -> bool {
    if !server::is_superuser() {
        report::not_allowed("must be superuser to lock a relation by its OID");
    }
    server::lock(relation.into(), wait)
}

/// Only 0.2.0 declares this. Its procedures take an error here for a generator of no known shape.
fn _bet_uid_sample(generator: Oid) -> String {
    let generator = Function::of_a_user(Some(generator.into()));
    if !generator.is_callers || !generator.can_be_sampled() || !generator.parameters.is_empty() {
        report::not_allowed("must be owner of a generator to sample it");
    }
    let sample = sample::with_access(&generator, || server::call(&generator, &[], true))
        .unwrap_or_else(|error| error.raise());
    sample.text.as_bytes().escape_ascii().to_string()
}
