//! Tests of the native edition against real throwaway servers, one module a topic. `make test` provides the server.

#[allow(unused, reason = "the other tests use the rest")]
mod support;

mod adopt;
mod catalog;
mod clock;
mod faults;
mod generators;
mod install;
mod lifecycle;
mod packages;
mod planner;
mod portable;
mod security;
mod setup;
mod shadow;
mod soak;
mod upgrades;
