//! `src/id` without the extension around it, so that a fuzz target needs no PostgreSQL.

#[path = "../../../src/id/mod.rs"]
pub mod id;
