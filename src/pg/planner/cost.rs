//! What our own scan costs, in the units of PostgreSQL's index scans. The guide derives the formula.

use super::sys::{Index, Prices};
use crate::search::{Estimate, Order, Sequence};

/// How far we take a table's pages to be in the order of time, as the square of a correlation. Rows
/// are mostly added as their IDs are made, but no statistic shows that for a key that starts with the service.
const TIME_ORDER: f64 = 0.9;
/// What PostgreSQL charges for each level of a descent, in operator calls.
const LEVEL: f64 = 50.0;
/// How many entries a merge takes from a service for each descent: at first, and once it is under way.
const FIRST_QUEUE: f64 = 4.0;
const QUEUE: f64 = 64.0;
/// How long a step over an entry and a descent take, where fetching a cached row takes 1.
const STEP: f64 = 0.25;
const DESCENT: f64 = 10.0;

/// A factor for a scan in a nested loop, where a hash join could read the table once. PostgreSQL rounds
/// every doubtful estimate of the other side to one row, so we allow for two more loops than it expects.
pub fn risk_of_more_loops(loops: f64) -> f64 {
    (loops + 2.0) / loops
}

/// What one scan has to do.
pub struct Work<'p> {
    pub index: Index<'p>,
    pub prices: Prices<'p>,
    /// The part of the table that the index's columns before the key leave. The estimate is within that.
    pub slice: f64,
    pub estimate: Estimate,
    pub loops: f64,
    /// Whether a hash join could take the place of the loop.
    pub could_hash: bool,
}

impl Work<'_> {
    fn ranges(&self) -> f64 {
        self.estimate.services * self.estimate.periods
    }

    fn descents(&self) -> f64 {
        self.estimate.services + self.ranges()
    }

    /// What it takes at worst to find the ranges, in parts of the table's rows, with a weight on the descents.
    pub fn reads_to_find_ranges(&self, weight: f64) -> f64 {
        let all_steps = self.slice * STEP;
        let descents = DESCENT * self.descents() / self.index.table().tuples().max(1.0);
        (weight * descents + all_steps * self.estimate.in_small_services).min(weight * all_steps)
    }

    /// Until the first row, and in total.
    pub fn cost(&self, order: Option<Order>) -> (f64, f64) {
        let (Self { index, prices, estimate, slice, loops, .. }, table) =
            (self, self.index.table());
        // The turns of a nested loop share the pages that they read.
        let visits = |count: f64, pages| {
            prices.pages_read(count * loops, pages) / loops * prices.random_page
        };
        // A range's pages are mostly read one after the other, and it is charged below for the first.
        let entries = |part: f64| {
            slice
                * part
                * (table.tuples() * (prices.index_tuple + prices.operator)
                    + index.pages() * prices.next_page)
        };
        let descent =
            (table.tuples().max(2.0).log2() + (index.height() + 1.0) * LEVEL) * prices.operator;

        // Small gaps are stepped over, so finding the ranges never costs more than reading the slice.
        let jumping = descent * self.descents() + visits(self.ranges(), index.pages());
        let unseen = if self.could_hash { entries(estimate.in_small_services) } else { 0.0 };
        let finding = jumping.max(unseen).min(entries(1.0) + visits(1.0, index.pages()));
        let passing = entries(estimate.passed_over);

        let rows = (slice * estimate.found * table.tuples()).max(1.0);
        // Read by key, each service visits the pages of its periods again.
        let passes = if order.is_some_and(|it| it.sequence == Sequence::ByKey) {
            estimate.services
        } else {
            1.0
        };
        let in_order = passes
            * (estimate.periods * prices.random_page
                + (estimate.in_periods * table.pages()).floor() * prices.next_page);
        let scattered = visits(rows, table.pages());
        let fetching =
            scattered + TIME_ORDER * (in_order.min(scattered) - scattered) + rows * prices.row;

        let start = prices.startup + descent;
        let total = start + finding + passing + entries(estimate.found) + fetching;
        match order {
            Some(order) if order.sequence == Sequence::ByTime => {
                let doublings =
                    (rows / estimate.services.max(1.0)).clamp(FIRST_QUEUE, QUEUE) / FIRST_QUEUE;
                let descents = estimate.services * doublings.log2() + rows / QUEUE;
                let merging =
                    rows * estimate.services.max(2.0).log2() * prices.operator + descents * descent;
                (start + finding, total + merging)
            }
            // The random UUIDs that it passes over are in the future.
            Some(order) if order.descending => (start + passing, total),
            _ => (start, total),
        }
    }
}
