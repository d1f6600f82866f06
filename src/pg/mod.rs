//! All that touches the server.
//!
//! `unsafe` is allowed only in the modules that are marked for it where they are declared.

mod adopt;
#[allow(unsafe_code)]
pub mod executor;
mod functions;
pub mod planner;
mod sequence;
#[allow(unsafe_code)]
mod sys;
