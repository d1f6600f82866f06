//! What the scan across services costs, in the units of PostgreSQL's own index scans.

use crate::search::Sequence;

/// How far we take a table's pages to be in the order of time, as the square of a correlation. Rows
/// are mostly added as their IDs are made, but no statistic shows that for a key that starts with the service.
const TIME_ORDER: f64 = 0.9;
/// What the planner charges for each level of a descent, in operator calls.
const LEVEL: f64 = 50.0;
/// How many entries a merge takes from a service for each descent, once it is under way.
const QUEUE: f64 = 64.0;

/// What one scan has to do.
pub struct Work {
    /// The part of the table that the index's columns before the key leave.
    pub slice: f64,
    /// The part of that slice that the search finds.
    pub selectivity: f64,
    pub services: f64,
    pub loops: f64,
}

pub struct Sizes {
    pub tuples: f64,
    pub table_pages: f64,
    pub index_pages: f64,
    pub index_height: f64,
}

/// The planner's settings.
pub struct Prices<'a> {
    pub random_page: f64,
    pub next_page: f64,
    pub operator: f64,
    pub index_tuple: f64,
    /// Of taking a row from the table and filtering it.
    pub row: f64,
    /// How many pages so many random visits read from a relation of so many pages, given the cache.
    pub pages_read: &'a dyn Fn(f64, f64) -> f64,
}

pub struct Cost {
    pub startup: f64,
    pub total: f64,
}

pub fn across_services(
    work: &Work,
    sequence: Option<Sequence>,
    sizes: &Sizes,
    prices: &Prices,
) -> Cost {
    // The turns of a nested loop share the pages that they read.
    let visits = |count: f64, pages| {
        (prices.pages_read)(count * work.loops, pages) / work.loops * prices.random_page
    };
    // A service's pages are mostly read one after the other, and it is charged below for the first.
    let entries = |part: f64| {
        part * (sizes.tuples * (prices.index_tuple + prices.operator)
            + sizes.index_pages * prices.next_page)
    };
    let part = work.slice * work.selectivity;
    let rows = (part * sizes.tuples).max(1.0);

    let descent =
        (sizes.tuples.max(2.0).log2() + (sizes.index_height + 1.0) * LEVEL) * prices.operator;
    // Small services are stepped over, so finding them never costs more than reading the slice.
    let services = (2.0 * descent * work.services + visits(work.services, sizes.index_pages))
        .min(entries(work.slice) + visits(1.0, sizes.index_pages));
    let in_order = prices.random_page + (part * sizes.table_pages).floor() * prices.next_page;
    let scattered = visits(rows, sizes.table_pages);
    let table = scattered + TIME_ORDER * (in_order.min(scattered) - scattered);
    let total = descent + services + entries(part) + table + rows * prices.row;

    if sequence == Some(Sequence::ByTime) {
        let merging = rows * (work.services.max(2.0).log2() * prices.operator + descent / QUEUE);
        Cost { startup: descent + services, total: total + merging }
    } else {
        Cost { startup: descent, total }
    }
}
