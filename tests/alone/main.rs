//! Tests that run one at a time, after all others: they swap the private server's files, or look at
//! what the others did.

#[allow(unused, reason = "the other tests use the rest")]
#[path = "../support/mod.rs"]
mod support;

mod forms;
mod library_path;
mod manual;
mod old_library;
mod trust;
