//! What every part needs from the server: the call boundary, datums, errors, collations and time zones, and
//! every difference between majors.

pub mod calendar;
pub mod call;
pub mod collation;
pub mod compat;
pub mod datum;
pub mod list;
pub mod report;
mod segment;
pub mod values;
