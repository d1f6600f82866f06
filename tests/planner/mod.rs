//! Time queries as people write them: the plans that they get, and that their rows never change.

mod differential;
mod explain;
mod fence;
mod near_queries;
mod partitions;
mod plans;
mod queries;
mod rights;
mod scan;
mod statistics;
mod trust;
mod work;
mod world;
