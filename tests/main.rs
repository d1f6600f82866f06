//! Tests against real throwaway servers, one module a topic. `make test` provides the server.

#[allow(unused, reason = "the tests that run alone use the rest")]
mod support;

mod adopt;
mod adopt_generator;
mod adopt_locks;
mod catalog;
mod clock;
mod collations;
mod convert;
mod docs;
mod domains;
mod errors;
mod faults;
mod generators;
mod install;
mod lifecycle;
mod packages;
mod planner;
mod recipes;
mod scaling;
mod search;
mod security;
mod setup;
mod soak;
mod upgrades;
