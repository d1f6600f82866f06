//! What our own scan costs, in the units of PostgreSQL's index scans. The planner's guide derives the formula.

use super::{Estimate, Order, Sequence, checked_count};

/// How far we take a table's pages to be in the order of time, as the square of a correlation. Rows
/// are mostly added as their IDs are made, but no statistic shows that for a key that starts with the service.
const TIME_ORDER: f64 = 0.9;
/// What `btcostestimate` charges for each level of a descent, in operator calls.
const LEVEL: f64 = 50.0;
/// How many entries a merge takes from a service for each descent: at first, and once it is under way.
const FIRST_QUEUE: f64 = 4.0;
const QUEUE: f64 = 64.0;

/// PostgreSQL's settings.
pub struct Prices<'a> {
    pub random_page: f64,
    pub next_page: f64,
    pub operator: f64,
    pub index_tuple: f64,
    /// Of taking a row from the table and filtering it.
    pub row: f64,
    /// Of the filters' own start.
    pub startup: f64,
    /// `index_pages_fetched`: how many pages so many random visits read from a relation of so many pages.
    pub pages_read: Box<dyn Fn(f64, f64) -> f64 + 'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    tuples: f64,
    table_pages: f64,
    index_pages: f64,
    index_levels: f64,
}

impl Sizes {
    pub fn new(tuples: f64, table_pages: f64, index_pages: f64, index_height: f64) -> Self {
        Self {
            tuples: checked_count(tuples),
            table_pages: checked_count(table_pages),
            index_pages: checked_count(index_pages),
            index_levels: checked_count(index_height + 1.0),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// Until the first row.
    pub startup: f64,
    pub total: f64,
}

/// What one scan has to do.
pub struct Work<'a> {
    pub sizes: Sizes,
    pub prices: Prices<'a>,
    /// The share of the table that the index's columns before the key leave. The estimate is within that.
    pub slice: f64,
    pub estimate: Estimate,
    pub loops: f64,
}

impl Work<'_> {
    pub fn cost(&self, order: Option<Order>) -> Cost {
        let start = self.prices.startup + self.descent();
        let finding = self.finding_ranges();
        let passing = self.reading_entries(self.estimate.passed_over);
        let is_by_key = order.is_some_and(|order| order.sequence == Sequence::ByKey);
        let reading = self.reading_entries(self.estimate.found)
            + self.fetching_pages(is_by_key)
            + self.rows() * self.prices.row;
        let total = start + finding + passing + reading;
        match order {
            Some(Order { sequence: Sequence::ByTime, .. }) => {
                Cost { startup: start + finding + passing, total: total + self.merging() }
            }
            // The random UUIDs that it passes over are in the future.
            Some(Order { descending: true, .. }) => Cost { startup: start + passing, total },
            _ => Cost { startup: start, total },
        }
    }

    /// For an unsorted scan that need not visit this share of the table's pages.
    pub fn cost_skipping(&self, share: f64) -> Cost {
        let whole = self.cost(None);
        Cost { total: whole.total - share * self.fetching_pages(false), ..whole }
    }

    fn rows(&self) -> f64 {
        (self.slice * self.estimate.found * self.sizes.tuples).max(1.0)
    }

    fn descent(&self) -> f64 {
        let comparisons = self.sizes.tuples.max(2.0).log2();
        (comparisons + self.sizes.index_levels * LEVEL) * self.prices.operator
    }

    /// The turns of a nested loop share the pages that they read.
    fn random_visits(&self, visits: f64, pages: f64) -> f64 {
        (self.prices.pages_read)(visits * self.loops, pages) / self.loops * self.prices.random_page
    }

    /// A range's pages are mostly read one after the other. The first is charged for finding the range.
    fn reading_entries(&self, share: f64) -> f64 {
        let entries = self.sizes.tuples * (self.prices.index_tuple + self.prices.operator);
        self.slice * share * (entries + self.sizes.index_pages * self.prices.next_page)
    }

    /// Small gaps are stepped over, so this never costs more than reading the slice.
    fn finding_ranges(&self) -> f64 {
        let index_pages = self.sizes.index_pages;
        let jumping = self.descent() * self.estimate.descents()
            + self.random_visits(self.estimate.ranges(), index_pages);
        jumping.min(self.reading_entries(1.0) + self.random_visits(1.0, index_pages))
    }

    /// In the order of the key, each service visits the pages of its periods again.
    fn fetching_pages(&self, is_by_key: bool) -> f64 {
        let Self { prices, estimate, sizes, .. } = self;
        let passes = if is_by_key { estimate.services } else { 1.0 };
        let one_pass = estimate.periods * prices.random_page
            + (estimate.in_periods * sizes.table_pages).floor() * prices.next_page;
        let scattered = self.random_visits(self.rows(), sizes.table_pages);
        let in_order = scattered.min(passes * one_pass);
        TIME_ORDER * in_order + (1.0 - TIME_ORDER) * scattered
    }

    fn merging(&self) -> f64 {
        let rows = self.rows();
        let services = self.estimate.services;
        let longest_queue = (rows / services.max(1.0)).clamp(FIRST_QUEUE, QUEUE);
        let refills = services * (longest_queue / FIRST_QUEUE).log2() + rows / QUEUE;
        rows * services.max(2.0).log2() * self.prices.operator + refills * self.descent()
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::estimate::tests::{any_estimate, any_number, period_in};

    const NEWEST: Order = Order { sequence: Sequence::ByTime, descending: true, nulls_first: true };
    const BY_KEY: Order = Order { sequence: Sequence::ByKey, ..NEWEST };

    /// On a million rows, at PostgreSQL's default prices.
    fn work(estimate: Estimate) -> Work<'static> {
        let prices = Prices {
            random_page: 4.0,
            next_page: 1.0,
            operator: 0.0025,
            index_tuple: 0.005,
            row: 0.01,
            startup: 0.0,
            pages_read: Box::new(f64::min),
        };
        Work { sizes: Sizes::new(1e6, 1e4, 8e3, 2.0), prices, slice: 1.0, estimate, loops: 1.0 }
    }

    #[test]
    fn a_short_period_beats_a_sequential_scan_and_all_time_does_not() {
        let sequential = 1e4 + 1e6 * 0.015;
        assert!(work(period_in(20.0, 0.001)).cost(None).total < sequential / 20.0);
        assert!(work(period_in(20.0, 1.0)).cost(None).total > sequential);
    }

    #[test]
    fn skipping_the_table_saves_its_pages_and_nothing_else() {
        let half = work(period_in(20.0, 0.5));
        assert_eq!(half.cost_skipping(0.0).total, half.cost(None).total);
        let entries_and_rows = 0.5 * (8e3 + 1e6 * 0.0175);
        assert!((1.0..1.05).contains(&(half.cost_skipping(1.0).total / entries_and_rows)));
    }

    #[test]
    fn finding_the_ranges_costs_no_more_than_reading_the_index() {
        let tiny_services = work(period_in(1e6, 0.0));
        assert_eq!(tiny_services.finding_ranges(), tiny_services.reading_entries(1.0) + 4.0);
    }

    #[test]
    fn only_a_merge_waits_for_all_the_services() {
        let [few, many] = [20.0, 2000.0].map(|services| work(period_in(services, 0.1)));
        assert!(many.cost(Some(NEWEST)).startup > 50.0 * few.cost(Some(NEWEST)).startup);
        assert_eq!(many.cost(Some(BY_KEY)).startup, few.cost(Some(BY_KEY)).startup);
        assert!(few.cost(Some(BY_KEY)).total > few.cost(None).total);
    }

    #[test]
    fn any_statistics_give_a_finite_cost() {
        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        for _ in 0..1000 {
            let sizes =
                Sizes::new(any_number(rng), any_number(rng), any_number(rng), any_number(rng));
            let work = Work { sizes, slice: rng.random(), ..work(any_estimate(rng)) };
            for order in [None, Some(NEWEST), Some(BY_KEY)] {
                let Cost { startup, total } = work.cost(order);
                assert!(0.0 < startup && startup <= total && total.is_finite(), "{sizes:?}");
            }
        }
    }
}
