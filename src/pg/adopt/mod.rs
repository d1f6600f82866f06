//! The procedures of `sql/native/adopt.sql`, which put native code behind a user's generator.
//!
//! Each reads the [`function`], has the [`judge`] observe it, waits for the writers with [`locks`], and
//! replaces it. The caller may be a superuser, while the function and the schemas belong to someone hostile:
//!
//! - Our queries name nothing outside `pg_catalog`, and take the function by its OID.
//! - The only code of a user that runs is the generator, with the rights that [`sample`] chooses.
//! - PostgreSQL has no DDL by OID. So [`function::Function::pin`] first makes sure that no one can
//!   rename what those statements name. They hold no expression that would run as it is parsed.

mod function;
mod gen_ulid;
mod generator;
mod judge;
mod locks;
mod sample;

/// What adoption needs of the server, behind safe functions.
#[allow(unsafe_code)]
mod sys {
    pub mod call;
    pub mod sql;
    pub mod transaction;
    pub mod watch;
}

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
