//! Answers a filter or a sort on a decoded part of an ID from an index on the ID.
//!
//! ```text
//! conditions and sort order  ->  Search  ->  an index path, or the scan across services
//! ```
//!
//! The user's conditions stay in the query. We add paths, correct a table's row estimate, and give a
//! partitioned table bounds to prune by. PostgreSQL then chooses by cost.
//!
//! - The rules are safe code. [`recognise`] reads a condition, [`restrictions`] reads all of a table's
//!   and estimates their rows, [`matching`] fits them to an index, [`bounds`] spells a range of keys,
//!   [`paths`] offers paths at the prices of [`cost`], [`prune`] serves partitions, and [`barrier`]
//!   serves security barriers. [`functions`] has what the plans call.
//! - The other modules wrap the planner's pointers, in types whose lifetime ends with the hook's call.
//!   [`hooks`] is the way in.

mod barrier;
mod bounds;
mod cost;
mod functions;
mod matching;
mod paths;
mod prune;
mod recognise;
mod restrictions;

#[allow(unsafe_code)]
mod checks;
#[allow(unsafe_code)]
mod custom;
#[allow(unsafe_code)]
mod expr;
#[allow(unsafe_code)]
mod hooks;
#[allow(unsafe_code)]
mod index;
#[allow(unsafe_code)]
mod joins;
#[allow(unsafe_code)]
mod partitions;
#[allow(unsafe_code)]
mod query;
#[allow(unsafe_code)]
mod setting;
#[allow(unsafe_code)]
mod statistics;
#[allow(unsafe_code)]
mod table;

pub use hooks::install;
