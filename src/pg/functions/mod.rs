//! The SQL functions, with one file for each file of `sql/native/`.

mod convert;
mod generate;
mod near;
mod planner;
mod search;
mod validate;
