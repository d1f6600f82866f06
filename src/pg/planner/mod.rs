//! Answers a filter or a sort on a decoded part of an ID from an index on the ID.
//!
//! ```text
//! restrictions  ->  conditions  ->  a search and its estimate  ->  paths
//! ```
//!
//! `README.md` beside this file follows a query through these steps. The rules are safe code, and reach
//! PostgreSQL only through [`sys`].

#[forbid(unsafe_code)]
mod barrier;
#[forbid(unsafe_code)]
mod conditions;
#[forbid(unsafe_code)]
mod estimate;
#[forbid(unsafe_code)]
mod explain;
#[forbid(unsafe_code)]
mod key;
#[forbid(unsafe_code)]
mod matching;
#[forbid(unsafe_code)]
mod near;
#[forbid(unsafe_code)]
mod offers;
#[forbid(unsafe_code)]
mod order;
#[forbid(unsafe_code)]
mod paths;
#[forbid(unsafe_code)]
mod prune;
#[forbid(unsafe_code)]
mod recognise;
#[forbid(unsafe_code)]
mod rivals;
#[allow(unsafe_code)]
mod sys;
#[forbid(unsafe_code)]
mod trust;

pub fn install() {
    sys::install(sys::Rules {
        simplify: barrier::leakproof_form,
        new_table: prune::while_planning,
        add_paths: paths::add,
        sort_partitions: order::of_partitions,
        forget: trust::forget,
        steer_scan: matching::steer,
    });
}
