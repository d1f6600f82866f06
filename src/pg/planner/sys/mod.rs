//! The planner's pointers, behind types that safe code cannot misuse. No rule lives here.
//!
//! Each type has the lifetime `'p` of one call of a hook, and only this module can make one. What a
//! rule puts together is checked here before PostgreSQL gets it.

mod append;
mod cache;
pub mod catalog;
mod changes;
mod custom;
mod expr;
mod functions;
mod hooks;
mod index;
mod messages;
pub mod names;
mod outer;
mod partitions;
mod path;
mod reliance;
mod root;
pub mod setting;
mod statistics;
mod table;

pub use append::SortedPath;
pub use cache::{Cache, Change};
pub use catalog::{CheckCall, Owner, Transaction};
pub use custom::{OurScan, Steering};
pub use expr::{Column, Expr, Operation, Shape, btree_family};
pub use functions::Function;
pub use hooks::{Rules, install};
pub use index::{Index, IndexClause, IndexColumn, Sorting};
pub use messages::{Explain, debug};
pub use outer::Outer;
pub use partitions::Partitioned;
pub use path::{Bitmap, Path};
pub use root::{Call, PlannerInfo};
pub use statistics::{has_statistics, rarest_over_average, statistics};
pub use table::{Restriction, Source, Table};
