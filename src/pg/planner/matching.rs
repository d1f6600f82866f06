//! Fits a table's conditions, and the order that the query wants, to one column of an index.

use pgrx::pg_sys::{TEXTOID, TIMESTAMPTZOID};

use super::conditions::{Condition, Conditions, search_of};
use super::key::{Decoded, Key};
use super::prune;
use super::recognise::Reader;
use super::sys::{
    Expr, Index, IndexClause, IndexColumn, Restriction, Sorting, Steering, btree_family,
};
use crate::search::{Estimate, Order, Part, Search, SortKey, Test};

/// A column of an index that holds a key, with what the query asks of it.
pub struct Match<'a, 'p> {
    pub column: IndexColumn<'p>,
    pub key: Key<'p>,
    pub conditions: Vec<&'a Condition<'p>>,
    pub search: Search<Expr<'p>>,
    /// What the index answers without our help.
    pub plain: Vec<IndexClause<'p>>,
}

/// The order to read an index in.
#[derive(Clone, Copy)]
pub struct Sorted {
    pub order: Order,
    /// How many of the query's sort keys that gives, and what the first one is.
    pub sort_keys: usize,
    pub first: Part,
}

impl<'a, 'p> Match<'a, 'p> {
    pub fn all(index: Index<'p>, conditions: &'a Conditions<'p>) -> impl Iterator<Item = Self> {
        index.columns().into_iter().filter_map(|column| Self::new(column, conditions))
    }

    fn new(column: IndexColumn<'p>, all: &'a Conditions<'p>) -> Option<Self> {
        let (index, sorting) = (column.index(), column.sorting());
        let held = column.expr().column().filter(|held| held.expr == column.expr())?;
        if index.is_btree() && sorting.family != btree_family(held.kind) {
            return None;
        }
        let fits = |it: &&Condition| {
            it.meaning.key.column.number == held.number && it.meaning.is_range_in(sorting.collation)
        };
        let conditions: Vec<_> = all.ours.iter().map(|it| &**it).filter(fits).collect();
        let key = match conditions.first() {
            Some(condition) => condition.meaning.key.clone(),
            None if index.table().wanted_order().is_empty() => return None,
            None => Key::of(index.table().query(), held.expr)?,
        };
        Some(Self {
            column,
            key,
            search: search_of(&conditions),
            conditions,
            plain: index.clauses(&all.others),
        })
    }

    pub fn has_one_prefix(&self) -> bool {
        self.search.has_one_prefix(&self.key.spelling)
    }

    /// A list of services adds nothing to one service.
    pub fn is_one_range(&self) -> bool {
        self.has_one_prefix()
            && self.search.0.iter().all(|it| it.is_range() || matches!(it, Test::Services(_)))
    }

    /// An equality for each column before the key, if the query has one for each.
    pub fn leading(&self) -> Option<Vec<IndexClause<'p>>> {
        (0..self.column.position())
            .map(|position| self.plain.iter().find(|it| it.fixes(position)).cloned())
            .collect()
    }

    /// The restrictions that a scan answers exactly if it uses these tests.
    fn answered(&self, uses: fn(&Test<Expr<'p>>) -> bool) -> Vec<Restriction<'p>> {
        let exact = self
            .conditions
            .iter()
            .filter(|it| it.meaning.is_exact && it.meaning.search.0.iter().all(uses));
        exact.map(|it| it.restriction).collect()
    }

    /// For a search that has one prefix, and the estimate of its tests that are ranges.
    pub fn index_clauses(&self, estimate: &Estimate) -> Option<Vec<IndexClause<'p>>> {
        let table = self.column.index().table();
        let bounds =
            self.key.bounds(table.query(), &self.search, self.column.sorting().collation)?;
        // PostgreSQL would estimate a period inside one bucket of its histogram at one row. The first
        // bound carries our estimate for all of them, and the others pass every ID.
        let first = estimate.found.max(1.0 / table.tuples().max(1.0));
        let selectivities = std::iter::once(first).chain(std::iter::repeat(estimate.not_null));
        let bounds: Vec<_> = bounds.into_iter().zip(selectivities).collect();
        Some(
            [self.column.bounded(&bounds, &self.answered(Test::is_range))?, self.plain.clone()]
                .concat(),
        )
    }

    /// For our own scan, if it can read this column.
    pub fn steering(&self) -> Option<Steering<'p>> {
        let leading =
            self.leading().filter(|_| self.key.keeps_order_in(self.column.sorting().collation))?;
        let fixed: Vec<_> = leading.iter().map(IndexClause::restriction).collect();
        Some(Steering {
            leading,
            spelling: self.key.spelling.clone(),
            search: self.search.clone(),
            used: fixed
                .iter()
                .copied()
                .chain(self.conditions.iter().map(|it| it.restriction))
                .collect(),
            answered: [fixed, self.answered(|_| true)].concat(),
        })
    }

    pub fn sorted(&self) -> Option<Sorted> {
        let table = self.column.index().table();
        let wanted = table.wanted_order().into_iter().enumerate();
        let keys: Vec<_> =
            wanted.map_while(|(place, sorting)| self.sort_key(place, sorting)).collect();
        let (order, sort_keys) = Order::giving(&keys, self.has_one_prefix())?;
        let needs_us = keys.iter().any(|key| key.part != Part::Id) || !self.search.limits_nothing();
        // PostgreSQL takes each ID for a service of its own, and so would never hash the few groups.
        let is_misjudged = keys[0].part == Part::Service && table.query().can_hash_groups();
        let is_sound = self.column.index().is_btree()
            && self.key.keeps_order_in(self.column.sorting().collation)
            && self.leading().is_some()
            && (!self.search.0.iter().any(Test::limits_nothing)
                || prune::allows_min_and_max(table));
        (needs_us && is_sound && !is_misjudged).then_some(Sorted {
            order,
            sort_keys,
            first: keys[0].part,
        })
    }

    fn sort_key(
        &self,
        place: usize,
        Sorting { family, collation, descending, nulls_first }: Sorting,
    ) -> Option<SortKey> {
        let (table, column) = (self.column.index().table(), self.key.column);
        let is_call_for = |wanted: Decoded| {
            let mut functions = self.key.decoders().iter().filter(|decoder| decoder.1 == wanted);
            functions.any(|&(function, _)| {
                // At a security barrier, a `char(n)` is passed with its padding.
                let call =
                    |argument| table.query().call(function, &[argument], column.expr.collation());
                [column.as_argument(), column.expr]
                    .into_iter()
                    .filter_map(call)
                    .any(|it| table.is_sort_key(place, it))
            })
        };
        let part = if family == btree_family(TIMESTAMPTZOID) {
            // The NULLs of other versions lie between the times, so the search must leave them out.
            let is_time = is_call_for(Decoded::Time)
                || self.search.wants_version_7() && is_call_for(Decoded::Version7Time);
            is_time.then_some(Part::Time)?
        } else if !self.key.keeps_order_in(collation) {
            return None;
        } else if family == self.column.sorting().family && table.is_sort_key(place, column.expr) {
            Part::Id
        } else {
            (family == btree_family(TEXTOID) && is_call_for(Decoded::Service))
                .then_some(Part::Service)?
        };
        Some(SortKey { part, descending, nulls_first })
    }
}

pub fn steer<'p>(
    column: IndexColumn<'p>,
    restrictions: &[Restriction<'p>],
) -> Option<Steering<'p>> {
    let reader = Reader { table: column.index().table(), allows_subplans: true };
    Match::new(column, &Conditions::read(reader, restrictions))?.steering()
}
