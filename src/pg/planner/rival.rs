//! Keeps our help from hurting: we offer no path that may read more than PostgreSQL would without it.
//!
//! PostgreSQL's costs cannot tell that. They take a guess for a fact, and price a cached page like any other.

use super::matching::Match;
use crate::search::Estimate;

/// The path of PostgreSQL's own that reads the least.
pub struct Rival {
    /// Of the table's rows.
    pub part: f64,
    /// Whether that depends on a value that is not known yet, and so may be far less.
    pub is_guess: bool,
}

/// What a path of ours reads, in parts of the table's rows.
#[derive(Clone, Copy)]
pub struct Reads {
    /// What the index leaves without our help.
    slice: f64,
    /// To find the ranges, and to pass over the entries in them that have the wrong version.
    finding: f64,
    likely: f64,
    most: f64,
    /// Whether an index on `created_at` would steer by the same conditions.
    is_like_twin: bool,
}

impl Reads {
    pub fn new(found: &Match, slice: f64, finding: f64, estimate: &Estimate) -> Self {
        let is_like_twin = found.conditions.iter().any(|it| it.meaning.is_of_time);
        Self {
            slice,
            finding,
            likely: slice * estimate.found,
            most: slice * estimate.found_at_most,
            is_like_twin,
        }
    }

    /// For a scan in the order of time that stops after this part of its rows.
    pub fn limited(self, part: f64) -> Self {
        /// The wanted rows may all be old, and then it reads everything. Only a clear gain is worth that risk.
        const GAIN: f64 = 4.0;
        Self { most: self.likely * part * GAIN, is_like_twin: true, ..self }
    }

    pub fn at_worst(self) -> f64 {
        self.slice.min(self.finding + self.most)
    }
}

impl Rival {
    /// A factor for the work that the twin would not have. A rare value may spare a guessed rival most of its rows.
    pub fn doubt(&self) -> f64 {
        if self.is_guess { 16.0 } else { 1.0 }
    }

    pub fn is_no_better(&self, reads: Reads) -> bool {
        /// The rival may have the same clauses, with their selectivities multiplied in another order.
        const ROUNDING: f64 = 1.001;
        let can_compare = reads.is_like_twin || !self.is_guess;
        (if can_compare { reads.at_worst() } else { reads.slice }) <= self.part * ROUNDING
    }
}
