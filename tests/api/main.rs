//! The API and the manual's examples. `make test` runs these once on each edition.

#[allow(unused, reason = "the other tests use the rest")]
#[path = "../support/mod.rs"]
mod support;

mod citus;
mod collations;
mod convert;
mod docs;
mod domains;
mod errors;
mod existing_column;
mod import;
mod realistic;
mod recipes;
mod repair;
mod retention;
mod scaling;
mod search;
mod time_queries;
mod traps;
