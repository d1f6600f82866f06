//! Corrects a table's estimate and adds our paths, after PostgreSQL has made its own.

use super::conditions::Conditions;
use super::cost::{self, Work};
use super::estimate::Estimator;
use super::matching::{Match, Sorted};
use super::prune;
use super::recognise::{Decoder, Reader};
use super::rival::{Reads, Rival};
use super::sys::{
    Bitmap, Expr, Index, IndexClause, IndexColumn, Outer, Path, Prices, Restriction, Shape, Table,
    setting,
};
use crate::search::{Demand, Order, Part, Sequence, Test};

/// How many sets of other tables we try to take values from.
const MOST_OUTERS: usize = 16;
/// PostgreSQL compares each arm of a bitmap with every other. A longer OR is left to our own scan.
const MOST_ARMS: usize = 100;

pub fn offer<'p>(table: Table<'p>) {
    if !setting::is_on() || table.is_known_empty() {
        return;
    }
    if table.has_members() {
        let members = table.members().into_iter().filter(|member| !member.is_known_empty());
        Outer::least(table).set_rows(members.map(Table::rows).sum());
        return prune::while_running(table);
    }
    let (filters, indexes) = (table.filters(), Index::all(table));
    let is_current_of = filters.iter().any(|it| matches!(it.expr().shape(), Shape::CurrentOf));
    if !table.is_plain() || is_current_of || indexes.iter().any(|&it| is_looked_up(it, &filters)) {
        return;
    }

    let (reader, estimator) = (Reader { table, allows_subplans: true }, &Estimator::new(table));
    let filters = Conditions::read(reader, &filters);
    // Our own paths must not count as PostgreSQL's, so this comes first.
    let outers: Vec<_> =
        outers(reader, &indexes).into_iter().map(|it| (it, it.least_read())).collect();
    for (outer, part) in outers {
        let joins = outer.joins();
        let all = filters.and(&Conditions::read(reader, &joins));
        if all.has_ours() {
            outer.set_rows(table.tuples() * estimator.selectivity(&all));
        }
        let rival = Rival::new(table, part, &indexes, &all.others);
        let offers = Offers { table, estimator, outer, joins, rival };
        for found in indexes.iter().flat_map(|&index| Match::all(index, &all)) {
            let sorted = found.sorted();
            if sorted.is_some() || !found.search.limits_nothing() {
                offers.ordinary(&found, sorted);
                offers.our_scan(&found, sorted);
            }
        }
        for arms in all.ors.iter().filter(|arms| arms.len() <= MOST_ARMS) {
            offers.any_of(arms, &all, &indexes);
        }
    }
}

/// Whether the filters name one entry of a unique index. We could not do better, and plan nothing.
fn is_looked_up<'p>(index: Index<'p>, filters: &[Restriction<'p>]) -> bool {
    let clauses = if index.is_unique() { index.clauses(filters) } else { return false };
    (0..index.columns().len()).all(|position| clauses.iter().any(|it| it.fixes(position)))
}

/// The sets of other tables whose values could steer one of our scans, starting with the least.
fn outers<'p>(reader: Reader<'p>, indexes: &[Index<'p>]) -> Vec<Outer<'p>> {
    let table = reader.table;
    let mut leading = Vec::new();
    for columns in indexes.iter().map(|index| index.columns()) {
        leading.extend(
            &columns[..columns.iter().rposition(|it| it.expr().column().is_some()).unwrap_or(0)],
        );
    }
    let leads = |side: Expr<'p>| leading.iter().any(|column: &IndexColumn<'p>| column.is(side));
    let is_useful = |&join: &Restriction<'p>| {
        matches!(join.expr().shape(), Shape::Operator(it) if leads(it.left()) || leads(it.right()))
            || Conditions::read(reader, &[join]).has_ours()
    };
    let mut outers = vec![Outer::least(table)];
    let joins =
        Outer::candidates(table, &|side| leads(side) || Decoder::of(table.query(), side).is_some());
    for join in joins.into_iter().filter(is_useful) {
        for both in outers.clone().into_iter().map(|known| known.with(join)) {
            if !outers.contains(&both) && outers.len() < MOST_OUTERS {
                outers.push(both);
            }
        }
    }
    outers
}

/// Makes the paths that take values from one set of other tables.
struct Offers<'a, 'p> {
    table: Table<'p>,
    estimator: &'a Estimator<'p>,
    outer: Outer<'p>,
    joins: Vec<Restriction<'p>>,
    rival: Rival,
}

impl<'p> Offers<'_, 'p> {
    fn offer(&self, path: Path<'p>, used: &[Restriction<'p>]) {
        let could_hash = self.joins.iter().any(|join| join.is_equijoin() && !used.contains(join));
        path.offer(if could_hash { cost::risk_of_more_loops(self.outer.loops()) } else { 1.0 });
    }

    /// The clauses for the one range that holds all that the search finds, and what they read.
    fn range(&self, found: &Match<'_, 'p>) -> Option<(Vec<IndexClause<'p>>, Reads)> {
        if !found.has_one_prefix() {
            return None;
        }
        let estimate = self.estimator.estimate(&found.key, &found.conditions, Test::is_range);
        let slice = self.table.selectivity(&restrictions(&found.plain));
        Some((found.index_clauses(&estimate)?, Reads::new(found, slice, 0.0, &estimate)))
    }

    fn allows_sorted(&self, reads: Reads, sorted: Sorted) -> bool {
        // In the order of time we count on a LIMIT, as PostgreSQL does with an index on `created_at`.
        self.rival.is_no_better(reads)
            || sorted.first == Part::Time
                && self.rival.is_no_better(reads.limited(self.outer.part_wanted(), sorted.order))
    }

    fn ordinary(&self, found: &Match<'_, 'p>, sorted: Option<Sorted>) {
        let Some((clauses, reads)) = self.range(found) else { return };
        let (index, own, used) =
            (found.column.index(), found.column.sorting(), restrictions(&clauses));
        let can_scan = found.is_one_range() && index.is_btree();
        if let Some(Sorted { order, sort_keys, .. }) =
            sorted.filter(|&it| can_scan && self.allows_sorted(reads, it))
        {
            let backward = order.descending != own.descending;
            // Any bound keeps the NULLs out.
            if !found.conditions.is_empty() || order.nulls_first == (own.nulls_first != backward) {
                self.offer(Path::index(index, &clauses, self.outer, sort_keys, backward), &used);
            }
        }
        if found.search.is_bounded() && self.rival.is_no_better(reads) {
            if can_scan {
                self.offer(Path::index(index, &clauses, self.outer, 0, false), &used);
            }
            self.offer(Path::bitmap(vec![Bitmap::new(index, &clauses, self.outer)]), &used);
        }
    }

    fn our_scan(&self, found: &Match<'_, 'p>, sorted: Option<Sorted>) {
        let index = found.column.index();
        let is_needed = !found.is_one_range() && index.allows_our_scan();
        let Some(steering) = is_needed.then(|| found.steering()).flatten() else { return };
        let mut filters = [self.table.filters(), self.joins.clone()].concat();
        filters.retain(|filter| !steering.answered.contains(filter));
        let work = Work {
            estimate: self.estimator.estimate(&found.key, &found.conditions, |_| true),
            slice: self.table.selectivity(&restrictions(&steering.leading)),
            loops: self.outer.loops(),
            could_hash: self.joins.iter().any(|join| join.is_equijoin()),
            index,
            prices: Prices::new(index, &filters),
        };
        let offer = |demand, sort_keys, cost| {
            self.offer(
                Path::custom(found.column, self.outer, (demand, sort_keys), cost),
                &steering.used,
            );
        };
        let in_order =
            |order, sort_keys| offer(Demand::Sorted(order), sort_keys, work.cost(Some(order)));
        let finding = work.reads_to_find_ranges(self.rival.skew);
        let reads = Reads::new(found, work.slice, finding, &work.estimate);
        if let Some(Sorted { order, sort_keys, .. }) =
            sorted.filter(|&it| self.allows_sorted(reads, it))
        {
            in_order(order, sort_keys);
        }
        if found.search.limits_nothing() || !self.rival.is_no_better(reads) {
            return;
        }
        let (start, total) = work.cost(None);
        let drops_rows = !filters.is_empty() || self.outer.is_empty() && self.table.has_joins();
        if self.outer.is_empty() && self.table.query().wants_all_rows() {
            offer(Demand::AllRows, 0, (start, total));
        } else if drops_rows && !found.has_one_prefix() {
            // Only the last service may have rows that pass, and a merge would come to those at once.
            offer(Demand::SomeRows, 0, (total, total));
            in_order(
                Order { sequence: Sequence::ByTime, descending: false, nulls_first: false },
                0,
            );
        } else {
            offer(Demand::SomeRows, 0, (start, total));
        }
    }

    /// Offers a bitmap if each arm of an OR, with the conditions outside it, is one range of some index.
    fn any_of(&self, arms: &[Conditions<'p>], outside: &Conditions<'p>, indexes: &[Index<'p>]) {
        let ours = outside.ours.iter().filter(|it| !it.is_summary).cloned().collect();
        let outside = Conditions { ours, ors: Vec::new(), others: outside.others.clone() };
        let (mut scans, mut reads, mut used) = (Vec::new(), 0.0, Vec::new());
        for arm in arms {
            let (both, mut candidates) = (arm.and(&outside), Vec::new());
            for &index in indexes {
                let plain = Some(index.clauses(&arm.others)).filter(|plain| !plain.is_empty());
                let plain = plain
                    .map(|plain| (plain.clone(), self.table.selectivity(&restrictions(&plain))));
                let ours = Match::all(index, &both)
                    .filter(|found| found.search.is_bounded())
                    .filter_map(|found| self.range(&found))
                    .map(|(clauses, reads)| (clauses, self.rival.weigh(reads)));
                let scan = |(clauses, reads): (Vec<_>, f64)| {
                    (Bitmap::new(index, &clauses, self.outer), reads, clauses)
                };
                candidates.extend(ours.chain(plain).map(scan));
            }
            let Some(cheapest) =
                candidates.into_iter().min_by(|a, b| a.0.cost().total_cmp(&b.0.cost()))
            else {
                return;
            };
            scans.push(cheapest.0);
            reads += cheapest.1;
            used.extend(restrictions(&cheapest.2));
        }
        if f64::min(reads, 1.0) <= self.rival.part {
            self.offer(Path::bitmap(scans), &used);
        }
    }
}

fn restrictions<'p>(clauses: &[IndexClause<'p>]) -> Vec<Restriction<'p>> {
    clauses.iter().map(IndexClause::restriction).collect()
}
