//! Keeps our help from hurting: we offer no path that may read more than PostgreSQL would without it.
//!
//! PostgreSQL's costs cannot tell that. They take a guess for a fact, and price a cached page like any other.

use super::matching::Match;
use super::sys::{self, Index, Restriction, Table};
use crate::search::{Estimate, Order};

/// A very rare value is seldom asked for, and must not cost all the other values the key.
const MOST_SKEW: f64 = 16.0;

/// The path of PostgreSQL's own that reads the least.
pub struct Rival {
    /// Of the table's rows.
    pub part: f64,
    /// Whether that depends on a value that is not known yet, and so may be far less.
    is_guess: bool,
    /// How many times less it reads if that value is a rare one. The work that the twin would not have
    /// either counts this many times.
    pub skew: f64,
}

/// What a path of ours reads, in parts of the table's rows.
#[derive(Clone, Copy)]
pub struct Reads {
    /// What the index leaves without our help.
    slice: f64,
    /// To find the ranges, with the rival's skew as a weight.
    finding: f64,
    /// The random UUIDs in the ranges.
    passed_over: f64,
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
            passed_over: slice * estimate.passed_over,
            likely: slice * estimate.found,
            most: slice * estimate.found_at_most,
            is_like_twin,
        }
    }

    /// For a scan in the order of time that stops after this part of its rows.
    pub fn limited(self, part: f64, order: Order) -> Self {
        /// The wanted rows may all be old, and then it reads everything. Only a clear gain is worth that risk.
        const MARGIN: f64 = 4.0;
        let part = part * MARGIN;
        // The random UUIDs lie in the future, so an ascending scan comes to them last.
        let passed_over = if part < 1.0 && !order.descending { 0.0 } else { self.passed_over };
        Self { most: self.likely * part, passed_over, is_like_twin: true, ..self }
    }
}

impl Rival {
    /// `others` are the restrictions that are not ours.
    pub fn new<'p>(
        table: Table<'p>,
        part: f64,
        indexes: &[Index<'p>],
        others: &[Restriction<'p>],
    ) -> Self {
        let clauses = indexes.iter().filter(|_| part < 1.0).flat_map(|it| it.clauses(others));
        let unknown = clauses
            .filter(|it| it.value().is_some_and(|it| !table.query().guess(it).is_constant()));
        let skew = unknown
            .map(|it| 1.0 / sys::rarest_over_average(table, it.column().expr()))
            .reduce(f64::max);
        Self { part, is_guess: skew.is_some(), skew: skew.unwrap_or(1.0).clamp(1.0, MOST_SKEW) }
    }

    /// What a path of ours reads at worst, as it counts against this rival.
    pub fn weigh(&self, reads: Reads) -> f64 {
        reads.slice.min(reads.finding + self.skew * reads.passed_over + reads.most)
    }

    pub fn is_no_better(&self, reads: Reads) -> bool {
        /// The rival may have the same clauses, with their selectivities multiplied in another order.
        const ROUNDING: f64 = 1.001;
        let can_compare = reads.is_like_twin || !self.is_guess;
        (if can_compare { self.weigh(reads) } else { reads.slice }) <= self.part * ROUNDING
    }
}
