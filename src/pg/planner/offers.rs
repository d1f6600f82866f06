//! Makes the paths that take values from one set of other tables.

use super::conditions::Conditions;
use super::estimate::Estimator;
use super::matching::Match;
use super::order::Sorted;
use super::rivals::Rivals;
use super::sys::{Bitmap, Index, IndexClause, OurScan, Path, Restriction, Steering, Table};
use crate::search::{Cost, Demand, Order, Part, Reads, Sequence, Sizes, Test, Work};

/// PostgreSQL compares each arm of a bitmap with every other. A longer OR is left to our own scan.
const MOST_ARMS: usize = 100;

pub struct Offers<'a, 'p> {
    pub table: Table<'p>,
    pub estimator: &'a Estimator<'p>,
    pub rivals: Rivals<'p>,
}

/// One of PostgreSQL's scans of an index, for one arm of an OR or for the whole query.
struct Range<'p> {
    index: Index<'p>,
    clauses: Vec<IndexClause<'p>>,
    reads: Reads,
    /// The restrictions that steer it.
    used: Vec<Restriction<'p>>,
}

impl<'p> Offers<'_, 'p> {
    pub fn make(&self, indexes: &[Index<'p>], conditions: &Conditions<'p>) {
        for found in indexes.iter().flat_map(|&index| Match::all(index, conditions)) {
            let sorted = found.sorted();
            if sorted.is_none() && found.search.limits_nothing() {
                continue;
            }
            let needs_our_scan = !found.is_one_range() && found.column.index().allows_our_scan();
            match needs_our_scan.then(|| found.steering()).flatten() {
                Some(steering) => self.our_scan(&found, &steering, sorted),
                None => self.ordinary(&found, sorted),
            }
        }
        for or in conditions.ors.iter().filter(|or| or.arms.len() <= MOST_ARMS) {
            self.bitmap_or(or.restriction, &or.arms, conditions, indexes);
        }
    }

    fn rows_passing(&self, clauses: &[IndexClause<'p>]) -> f64 {
        self.table.tuples() * self.table.selectivity(&restrictions(clauses))
    }

    /// The one range that holds all that the search finds.
    fn range(&self, found: &Match<'_, 'p>) -> Option<Range<'p>> {
        if !found.has_one_prefix() {
            return None;
        }
        let estimate = self.estimator.estimate(&found.key, &found.conditions, Test::is_range);
        let is_like_twin = !found.on_time().is_empty();
        Some(Range {
            index: found.column.index(),
            clauses: [found.bounds(Some(&estimate))?, found.plain.clone()].concat(),
            reads: Reads::of_one_range(self.rows_passing(&found.plain), &estimate, is_like_twin),
            used: [found.restrictions(), restrictions(&found.plain)].concat(),
        })
    }

    fn allows(&self, found: &Match<'_, 'p>, reads: Reads, used: &[Restriction<'p>]) -> bool {
        self.rivals.allow(found.column.index(), reads, used, &found.on_time())
    }

    /// In the order of time we count on a LIMIT, as PostgreSQL does with an index on `created_at`.
    fn reads_in_order(&self, reads: Reads, sorted: Sorted) -> Reads {
        let limited = reads.limited(self.rivals.outer.share_wanted(), sorted.order);
        if sorted.first == Part::Time && limited.at_worst() <= reads.at_worst() {
            limited
        } else {
            reads
        }
    }

    fn ordinary(&self, found: &Match<'_, 'p>, sorted: Option<Sorted>) {
        let Some(Range { index, clauses, reads, used }) = self.range(found) else { return };
        let outer = self.rivals.outer;
        let can_scan = found.is_one_range() && index.is_btree();
        if let Some(sorted @ Sorted { order, sort_keys, .. }) = sorted.filter(|_| can_scan) {
            let stored = found.column.sorting();
            let backward = order.descending != stored.descending;
            // Any bound keeps the NULLs out.
            let places_nulls = !found.conditions.is_empty()
                || order.nulls_first == (stored.nulls_first != backward);
            if places_nulls && self.allows(found, self.reads_in_order(reads, sorted), &used) {
                Path::index(index, &clauses, outer, sort_keys, backward).offer();
            }
        }
        if found.search.is_bounded() && self.allows(found, reads, &used) {
            if can_scan {
                Path::index(index, &clauses, outer, 0, false).offer();
            }
            Path::bitmap(vec![Bitmap::new(index, &clauses, outer)]).offer();
        }
    }

    fn our_scan(&self, found: &Match<'_, 'p>, steering: &Steering<'p>, sorted: Option<Sorted>) {
        let table = self.table;
        let index = found.column.index();
        let outer = self.rivals.outer;
        let mut filters = [table.filters(), self.rivals.joins.clone()].concat();
        filters.retain(|filter| !steering.answered.contains(filter));

        let estimate = self.estimator.estimate(&found.key, &found.conditions, |_| true);
        let slice = self.rows_passing(&steering.leading);
        let reads = Reads::of_our_scan(slice, &estimate, !found.on_time().is_empty());
        let work = Work {
            sizes: Sizes::new(table.tuples(), table.pages(), index.pages(), index.height()),
            prices: index.prices(&filters),
            slice: slice / table.tuples(),
            estimate,
            loops: outer.loops(),
        };
        let offer = |demand, sort_keys, cost| {
            let scan = OurScan { demand, sort_keys, cost, may_skip_table: false, may_share: false };
            Path::custom(found.column, outer, scan).offer();
        };

        if let Some(sorted @ Sorted { order, sort_keys, .. }) = sorted
            && self.allows(found, self.reads_in_order(reads, sorted), &steering.used)
        {
            offer(Demand::Sorted(order), sort_keys, work.cost(Some(order)));
        }
        if found.search.limits_nothing() || !self.allows(found, reads, &steering.used) {
            return;
        }
        if outer.is_empty() && table.root().wants_all_rows() {
            return Path::custom(found.column, outer, scan_for_all_rows(index, &work)).offer();
        }
        let unsorted = work.cost(None);
        let drops_rows = !filters.is_empty() || outer.is_empty() && table.has_joins();
        if drops_rows && !found.has_one_prefix() {
            // Only the last service may have rows that pass, and a merge would come to those at once.
            offer(Demand::SomeRows, 0, Cost { startup: unsorted.total, ..unsorted });
            let oldest_first =
                Order { sequence: Sequence::ByTime, descending: false, nulls_first: false };
            offer(Demand::Sorted(oldest_first), 0, work.cost(Some(oldest_first)));
        } else {
            offer(Demand::SomeRows, 0, unsorted);
        }
    }

    /// Offers a bitmap if each arm of an OR, with the conditions outside it, is one range of some index.
    fn bitmap_or(
        &self,
        or: Restriction<'p>,
        arms: &[Conditions<'p>],
        all: &Conditions<'p>,
        indexes: &[Index<'p>],
    ) {
        let outside = all.without_ors();
        let mut bitmaps = Vec::new();
        let mut reads = Reads::plain(0.0);
        let mut used = vec![or];
        for arm in arms {
            let Some((bitmap, range)) = self.cheapest_range(arm, &outside, indexes) else { return };
            bitmaps.push(bitmap);
            reads = reads.or(range.reads);
            used.extend(range.used);
        }
        if self.rivals.allow(bitmaps[0].index(), reads, &used, &[]) {
            Path::bitmap(bitmaps).offer();
        }
    }

    fn cheapest_range(
        &self,
        arm: &Conditions<'p>,
        outside: &Conditions<'p>,
        indexes: &[Index<'p>],
    ) -> Option<(Bitmap<'p>, Range<'p>)> {
        let both = arm.and(outside);
        let mut ranges = Vec::new();
        for &index in indexes {
            let bounded = Match::all(index, &both).filter(|found| found.search.is_bounded());
            ranges.extend(bounded.filter_map(|found| self.range(&found)));
            let clauses = index.clauses(&arm.others);
            if !clauses.is_empty() {
                let reads = Reads::plain(self.rows_passing(&clauses));
                ranges.push(Range { index, reads, used: restrictions(&clauses), clauses });
            }
        }
        let bitmap =
            |range: &Range<'p>| Bitmap::new(range.index, &range.clauses, self.rivals.outer);
        let priced = ranges.into_iter().map(|range| (bitmap(&range), range));
        priced.min_by(|(left, _), (right, _)| left.cost().total_cmp(&right.cost()))
    }
}

fn scan_for_all_rows(index: Index, work: &Work) -> OurScan {
    let table = index.table();
    // `WHERE CURRENT OF` looks for a row's place in the scan of any open query on one table, and an entry has only
    // the place of the row's first version. It refuses a query that groups or joins.
    let may_skip_table = table.root().groups_or_joins() && index.covers_query();
    let share_skipped = if may_skip_table { table.all_visible_share() } else { 0.0 };
    OurScan {
        demand: Demand::AllRows,
        sort_keys: 0,
        cost: work.cost_skipping(share_skipped),
        may_skip_table,
        // Each worker finds the services again. A small partition is better left whole to one of them.
        may_share: table.parent().is_none() || table.outweighs_parallel_setup(),
    }
}

fn restrictions<'p>(clauses: &[IndexClause<'p>]) -> Vec<Restriction<'p>> {
    clauses.iter().map(IndexClause::restriction).collect()
}
