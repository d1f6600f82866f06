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

use super::call::export;
use super::datum::LongText;
use gen_ulid::adopt_gen_ulid;
use generator::adopt_generator;

export!(adopt_generator, adopt_gen_ulid, _bet_uid_lock_tables);

/// Only `to_native.sql` declares this, in a schema of its own. Commas separate the OIDs.
fn _bet_uid_lock_tables(tables: LongText) {
    let tables = String::from_utf8_lossy(tables.0);
    locks::lock_tables(tables.split(',').filter_map(|oid| oid.parse().ok()).collect());
}
