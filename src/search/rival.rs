//! Keeps our help from hurting: we offer no path that may read more than PostgreSQL would without it.
//!
//! PostgreSQL's costs cannot tell that. They take a guess for a fact, and price a cached page like any other.
//! All the numbers here count rows that are fetched, or work that takes as long.

use super::{Estimate, Order, Sequence};

/// How long a step over an entry and a descent of the index take, where fetching a cached row takes 1.
const STEP: f64 = 0.25;
const DESCENT: f64 = 10.0;
/// A path that rests on an assumption must read this many times less than the other way.
const CLEAR_GAIN: f64 = 4.0;

/// What one run of a path of ours reads.
#[derive(Clone, Copy, Debug)]
pub struct Reads {
    /// What the index leaves without our help. The path never reads more.
    slice: f64,
    /// To find the ranges. The twin has no such work.
    finding: f64,
    /// The entries that have no time, which the twin does not meet either.
    passed_over: f64,
    likely: f64,
    most: f64,
    /// Whether an index on `created_at` would steer by the same conditions.
    is_like_twin: bool,
}

impl Reads {
    /// For a scan that needs nothing of ours.
    pub fn plain(rows: f64) -> Self {
        Self {
            slice: rows,
            finding: 0.0,
            passed_over: 0.0,
            likely: rows,
            most: rows,
            is_like_twin: true,
        }
    }

    /// For one of PostgreSQL's scans with our bounds. The slice has so many rows.
    pub fn of_one_range(slice: f64, estimate: &Estimate, is_like_twin: bool) -> Self {
        Self {
            slice,
            finding: 0.0,
            passed_over: slice * estimate.passed_over,
            likely: slice * estimate.found,
            most: slice * estimate.found_at_most,
            is_like_twin,
        }
    }

    /// For our own scan, which steps over any gap that is too small for a descent.
    pub fn of_our_scan(slice: f64, estimate: &Estimate, is_like_twin: bool) -> Self {
        let all_steps = slice * STEP;
        let jumping = DESCENT * estimate.descents() + all_steps * estimate.in_small_services;
        Self {
            finding: jumping.min(all_steps),
            ..Self::of_one_range(slice, estimate, is_like_twin)
        }
    }

    /// For a scan in the order of time that stops after this share of its rows. The wanted rows may all be
    /// old, and then it reads everything, as the twin does.
    pub fn limited(self, share: f64, order: Order) -> Self {
        let share = share * CLEAR_GAIN;
        // Random UUIDs lie in the future, so an ascending scan comes to them last.
        let meets_them_last = order.sequence == Sequence::ByKey && !order.descending;
        let passed_over = if share < 1.0 && meets_them_last { 0.0 } else { self.passed_over };
        Self { most: self.likely * share, passed_over, is_like_twin: true, ..self }
    }

    /// For a bitmap of both scans.
    pub fn or(self, other: Self) -> Self {
        Self {
            slice: self.slice + other.slice,
            finding: self.finding + other.finding,
            passed_over: self.passed_over + other.passed_over,
            likely: self.likely + other.likely,
            most: self.most + other.most,
            is_like_twin: self.is_like_twin && other.is_like_twin,
        }
    }

    fn overhead(self) -> f64 {
        self.finding + self.passed_over
    }

    pub fn at_worst(self) -> f64 {
        self.slice.min(self.overhead() + self.most)
    }
}

/// The path of PostgreSQL's own that reads the least.
#[derive(Clone, Copy, Debug)]
pub enum Rival {
    /// A sequential scan, which the costs can judge.
    WholeTable,
    Known {
        rows: f64,
    },
    /// It searches an index for a value that is not known yet, and may be the rarest.
    Guessed {
        rows: f64,
        least: f64,
    },
}

impl Rival {
    pub fn allows(self, reads: Reads) -> bool {
        /// The rival may have the same clauses, with their selectivities multiplied in another order.
        const ROUNDING: f64 = 1.001;
        match self {
            Self::WholeTable => true,
            Self::Known { rows } => reads.at_worst() <= rows * ROUNDING,
            // The twin would take the same chance on its rows, but none on our overhead.
            Self::Guessed { rows, least } => {
                let is_as_safe_as_twin = reads.is_like_twin && reads.overhead() <= least;
                (if is_as_safe_as_twin { reads.at_worst() } else { reads.slice }) <= rows * ROUNDING
            }
        }
    }
}

/// The other way to run a join, for which a scan of ours would be the inside of a nested loop. PostgreSQL
/// rounds every doubtful estimate of the outside to one row, so its count of the turns is worth nothing.
#[derive(Clone, Copy, Debug)]
pub struct HashJoin {
    /// What it reads of the table, once.
    pub rows: f64,
    /// How many turns the loop takes at most, if the other side is known to be short.
    pub most_turns: Option<f64>,
}

impl HashJoin {
    /// `is_joined_on_time` means that the twin has such a loop too.
    pub fn allows(self, reads: Reads, is_joined_on_time: bool) -> bool {
        let costs_what_twins_does = is_joined_on_time && reads.overhead() <= 3.0 * DESCENT;
        // The first turn is a search like any other, which the costs can judge.
        let is_clear_gain = |turns: f64| CLEAR_GAIN * (turns - 1.0) * reads.at_worst() <= self.rows;
        costs_what_twins_does || self.most_turns.is_some_and(is_clear_gain)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::estimate::tests::period_in;

    const TABLE: f64 = 1e6;

    fn across(services: f64, share: f64) -> Reads {
        Reads::of_our_scan(TABLE, &period_in(services, share), true)
    }

    fn one_range(share: f64) -> Reads {
        Reads::of_one_range(TABLE, &period_in(1.0, share), true)
    }

    #[test]
    fn finding_the_ranges_counts_against_another_index() {
        let rival = Rival::Known { rows: 1000.0 };
        assert!(rival.allows(across(20.0, 1e-4)));
        assert!(!rival.allows(across(500.0, 1e-4)));
        assert!(!rival.allows(across(20.0, 1e-2)));
        assert!(rival.allows(Reads::of_our_scan(1000.0, &period_in(500.0, 1.0), true)));
    }

    #[test]
    fn only_what_the_twin_would_read_may_exceed_a_rare_value() {
        let rival = Rival::Guessed { rows: 300_000.0, least: 500.0 };
        assert!(rival.allows(one_range(0.1)) && rival.allows(across(20.0, 0.1)));
        assert!(!rival.allows(across(500.0, 1e-4)));
        assert!(!rival.allows(Reads::of_one_range(TABLE, &period_in(1.0, 0.1), false)));
    }

    #[test]
    fn a_limit_counts_only_for_a_clear_gain() {
        let newest = Order { sequence: Sequence::ByKey, descending: true, nulls_first: true };
        let rival = Rival::Known { rows: 1000.0 };
        assert!(rival.allows(one_range(1.0).limited(1e-4, newest)));
        assert!(!rival.allows(one_range(1.0).limited(5e-4, newest)));
    }

    #[test]
    fn a_loop_that_the_twin_lacks_needs_a_short_other_side() {
        let after = |most_turns| HashJoin { rows: TABLE, most_turns };
        assert!(after(None).allows(one_range(1e-6), true));
        assert!(!after(None).allows(across(200.0, 1e-6), true));
        assert!(after(Some(10.0)).allows(across(200.0, 1e-6), true));

        let one_service_of_200 = one_range(0.005);
        assert!(after(Some(3.0)).allows(one_service_of_200, false));
        assert!(!after(Some(200.0)).allows(one_service_of_200, false));
        assert!(!after(None).allows(one_service_of_200, false));
    }
}
