//! The procedures of `sql/native/adopt.sql`, which put native code behind a user's generator.
//!
//! Each reads the [`routine`] and asks the [`judge`], who has its code go through a [`review`] and then
//! takes samples. Then it gives the function a `RETURN` body, which needs no lock on any table.
//!
//! The caller may be a superuser, while the function and the schemas belong to someone hostile:
//!
//! - Our queries name nothing outside `pg_catalog`, and take the function by its OID.
//! - A user's code is parsed and run only in a [`sandbox`].
//! - PostgreSQL has no DDL by OID. So [`routine::Routine::pin`] first makes sure that no one can
//!   rename what those statements name. They hold no expression that would run as it is parsed.

mod gen_ulid;
mod generator;
mod judge;
mod review;
mod routine;
mod sandbox;
mod service;

/// What adoption needs of the server, behind safe functions.
#[allow(unsafe_code)]
mod sys {
    pub mod body;
    pub mod call;
    pub mod catalog;
    pub mod node;
    mod plpgsql;
    pub mod sql;
    pub mod transaction;
}

use crate::pg::sys::call::export;
use gen_ulid::adopt_gen_ulid;
use generator::adopt_generator;

export!(adopt_generator, adopt_gen_ulid, _bet_uid_has_pending_constraint);

/// Only `to_native.sql` declares this, in a schema of its own.
fn _bet_uid_has_pending_constraint(domain: pgrx::pg_sys::Oid) -> bool {
    sys::catalog::has_pending_constraint(domain.to_u32())
}
