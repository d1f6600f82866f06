//! Time queries as people write them: the plans that they get, and that their rows never change.

mod choices;
mod differential;
mod estimates;
mod explain;
mod fence;
mod fixture;
mod hooks;
mod near_queries;
mod partitions;
mod plans;
mod queries;
mod rights;
mod scan;
mod trust;
mod work;
mod world;
