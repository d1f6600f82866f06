//! Tests against real throwaway servers, one module a topic. `make test` provides the server.

mod support;

mod adopt;
mod catalog;
mod clock;
mod collations;
mod convert;
mod docs;
mod domains;
mod errors;
mod faults;
mod generators;
mod lifecycle;
mod packages;
mod recipes;
mod scaling;
mod search;
mod security;
mod setup;
mod soak;
mod upgrades;
