//! The SQL functions by task, and what they need from the server.
//!
//! `unsafe` is allowed only in the modules marked for it here.

mod adopt;
mod convert;
mod generate;
mod near;
mod plan_functions;
pub mod planner;
mod search;
mod validate;

mod mint;

#[allow(unsafe_code)]
mod calendar;
#[allow(unsafe_code)]
mod call;
#[allow(unsafe_code)]
mod clock;
#[allow(unsafe_code)]
mod collation;
#[allow(unsafe_code)]
mod compat;
#[allow(unsafe_code)]
mod datum;
#[allow(unsafe_code)]
pub mod executor;
#[allow(unsafe_code)]
mod list;
#[allow(unsafe_code)]
mod majors;
#[allow(unsafe_code)]
mod report;
#[allow(unsafe_code)]
mod segment;
#[allow(unsafe_code)]
mod shared;
#[allow(unsafe_code)]
mod values;
