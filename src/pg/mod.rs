//! The SQL functions by task, and what they need from the server.
//!
//! `unsafe` is allowed only in the modules marked for it here.

mod convert;
mod generate;
mod search;
mod validate;

#[allow(unsafe_code)]
mod call;
#[allow(unsafe_code)]
mod datum;
#[allow(unsafe_code)]
mod host;
mod mint;
mod report;
