//! Fits a table's conditions, and the order that the query wants, to one column of an index.

use std::rc::Rc;

use super::conditions::{Condition, Conditions, search_of};
use super::key::Key;
use super::order::Sorted;
use super::prune;
use super::recognise::Reader;
use super::sys::{Expr, Index, IndexClause, IndexColumn, Restriction, Steering, Table};
use crate::search::{Estimate, Part, Search, Test};

/// A column of an index that holds a key, with what the query asks of it.
pub struct Match<'a, 'p> {
    pub column: IndexColumn<'p>,
    pub key: Key<'p>,
    pub conditions: Vec<&'a Condition<'p>>,
    pub search: Search<Expr<'p>>,
    /// What the index answers without our help.
    pub plain: Vec<IndexClause<'p>>,
}

impl<'a, 'p> Match<'a, 'p> {
    pub fn all(index: Index<'p>, conditions: &'a Conditions<'p>) -> impl Iterator<Item = Self> {
        index.columns().into_iter().filter_map(|column| Self::new(column, conditions))
    }

    pub fn new(column: IndexColumn<'p>, all: &'a Conditions<'p>) -> Option<Self> {
        let index = column.index();
        let held = column.held()?;
        let fits = |condition: &&Condition| {
            condition.column() == held.number
                && condition.meaning.is_range_in(column.sorting().collation)
        };
        let conditions: Vec<_> = all.ours.iter().map(Rc::as_ref).filter(fits).collect();
        let key = match conditions.first() {
            Some(condition) => condition.meaning.key.clone(),
            None if index.table().wanted_order().is_empty() => return None,
            None => Key::of(index.table().root(), held),
        };
        let search = search_of(&conditions);
        let plain = index.clauses(&all.others);
        Some(Self { column, key, conditions, search, plain })
    }

    fn table(&self) -> Table<'p> {
        self.column.index().table()
    }

    pub fn has_one_prefix(&self) -> bool {
        self.search.has_one_prefix(&self.key.spelling)
    }

    /// A list of services adds nothing to one service.
    pub fn is_one_range(&self) -> bool {
        let adds_no_range = |test: &Test<_>| test.is_range() || matches!(test, Test::Services(_));
        self.has_one_prefix() && self.search.0.iter().all(adds_no_range)
    }

    /// Whether the index has the keys that the search passes by service and time.
    fn is_in_order(&self) -> bool {
        self.key.is_in_order(&self.search, self.column.sorting().collation)
    }

    /// An equality for each column before the key, if the query has one for each.
    pub fn leading(&self) -> Option<Vec<IndexClause<'p>>> {
        let equality = |position| self.plain.iter().find(|clause| clause.fixes(position)).cloned();
        (0..self.column.position()).map(equality).collect()
    }

    fn restrictions_where(&self, keep: impl Fn(&Condition<'p>) -> bool) -> Vec<Restriction<'p>> {
        let kept = self.conditions.iter().filter(|condition| keep(condition));
        kept.map(|condition| condition.restriction).collect()
    }

    pub fn restrictions(&self) -> Vec<Restriction<'p>> {
        self.restrictions_where(|_| true)
    }

    /// Those by which an index on `created_at` would steer too.
    pub fn on_time(&self) -> Vec<Restriction<'p>> {
        self.restrictions_where(|condition| condition.meaning.is_of_time)
    }

    /// The restrictions that a scan answers exactly if it uses these tests.
    fn answered(&self, uses: fn(&Test<Expr<'p>>) -> bool) -> Vec<Restriction<'p>> {
        self.restrictions_where(|Condition { meaning, .. }| {
            meaning.is_exact && meaning.search.0.iter().all(uses)
        })
    }

    /// The range around a search that has one prefix. A path that is yet to be priced needs the estimate of
    /// the tests that are ranges.
    pub fn bounds(&self, estimate: Option<&Estimate>) -> Option<Vec<IndexClause<'p>>> {
        let table = self.table();
        let bounds =
            self.key.bounds(table.root(), &self.search, self.column.sorting().collation)?;
        // PostgreSQL would estimate a period inside one bucket of its histogram at one row. The first
        // bound carries our estimate for all of them, and the others pass every ID.
        let (first, rest) = match estimate {
            Some(estimate) => (estimate.found.max(1.0 / table.tuples()), estimate.not_null),
            None => (1.0, 1.0),
        };
        let selectivities = std::iter::once(first).chain(std::iter::repeat(rest));
        let bounds: Vec<_> = bounds.into_iter().zip(selectivities).collect();
        self.column.bounded(&bounds, &self.answered(Test::is_range))
    }

    /// For our own scan, if it can read this column.
    pub fn steering(&self) -> Option<Steering<'p>> {
        let leading = self.leading().filter(|_| self.is_in_order())?;
        let equalities: Vec<_> = leading.iter().map(IndexClause::restriction).collect();
        Some(Steering {
            leading,
            spelling: self.key.spelling.clone(),
            search: self.search.clone(),
            used: [&equalities[..], &self.restrictions()].concat(),
            answered: [equalities, self.answered(|_| true)].concat(),
        })
    }

    /// The order to read the index in, unless PostgreSQL's own scan gives it as well.
    pub fn sorted(&self) -> Option<Sorted> {
        let table = self.table();
        let sorted = Sorted::wanted(table, &self.key, &self.search)?;
        let needs_us = sorted.is_decoded || !self.search.limits_nothing();
        // PostgreSQL takes each ID for a service of its own, and so would never hash the few groups.
        let is_misjudged = sorted.first == Part::Service && table.root().can_hash_groups();
        let may_be_min_or_max = self.search.0.iter().any(Test::limits_nothing);
        let is_sound = self.column.index().is_btree()
            && self.is_in_order()
            && self.leading().is_some()
            && (!may_be_min_or_max || prune::allows_min_and_max(table));
        (needs_us && is_sound && !is_misjudged).then_some(sorted)
    }
}

pub fn steer<'p>(
    column: IndexColumn<'p>,
    restrictions: &[Restriction<'p>],
) -> Option<Steering<'p>> {
    let conditions = Conditions::read(Reader::new(column.index().table()), restrictions);
    Match::new(column, &conditions)?.steering()
}
