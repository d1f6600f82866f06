//! Fits a table's conditions, and the order that the query wants, to one index.

use pgrx::pg_sys::{BOOLOID, TEXTOID, TIMESTAMPTZOID};

use super::bounds::{self, search_of};
use super::expr::{Comparison, Expr, Operation, Shape, btree_family};
use super::index::{Index, IndexClause, Sorting};
use super::query::Function;
use super::recognise::Key;
use super::restrictions::{Estimator, Restriction, Restrictions};
use super::table::Clause;
use super::{prune, setting};
use crate::pg::collation::Collation;
use crate::search::{Order, Part, Search, SortKey};

/// A plain comparison of one of the index's columns, such as `engine = 1`.
#[derive(Clone, Copy)]
pub struct Plain<'p> {
    pub clause: Clause<'p>,
    pub position: usize,
    /// With the column on the left.
    pub operation: Operation<'p>,
    is_list: bool,
    is_equality: bool,
}

impl<'p> Plain<'p> {
    pub fn all(index: Index<'p>, clauses: &[Clause<'p>]) -> Vec<Self> {
        let table = index.table;
        let allowed: Vec<_> =
            clauses.iter().filter(|&&clause| table.may_run_first(clause)).collect();
        let mut found = Vec::new();
        for (position, (column, sorting)) in index.columns().into_iter().enumerate() {
            let fits = |operation: &Operation<'p>| {
                is_same_column(operation.left, column)
                    && (sorting.collation == Collation::NONE
                        || sorting.collation == operation.collation)
                    && table.is_fixed(operation.right)
            };
            for &&clause in &allowed {
                let is = |flag: Expr<'p>, value| {
                    let constant = table.query.boolean(value);
                    is_same_column(flag, column).then(|| {
                        flag.compare(Comparison::Equal, constant, BOOLOID, Collation::NONE)
                    })
                };
                let shape = clause.expr().shape();
                let operation = match shape {
                    Shape::Operator(operation) if is_same_column(operation.right, column) => {
                        operation.commuted()
                    }
                    Shape::Operator(operation) | Shape::Any(operation) => Some(operation),
                    Shape::Not(flag) => is(flag, false),
                    _ => is(clause.expr(), true),
                };
                if let Some(operation) = operation.filter(fits)
                    && let Some(comparison) = operation.comparison(sorting.family)
                {
                    let is_list = matches!(shape, Shape::Any(_));
                    let is_equality = comparison == Comparison::Equal && !is_list;
                    found.push(Self { clause, position, operation, is_list, is_equality });
                }
            }
        }
        found
    }

    pub fn fixes(&self, position: usize) -> bool {
        self.position == position && self.is_equality
    }

    pub fn index_clause(self, index: Index<'p>) -> IndexClause<'p> {
        let comparison =
            if self.is_list { self.clause } else { index.table.clause(self.operation.to_expr()) };
        IndexClause {
            clause: self.clause,
            position: self.position,
            comparisons: vec![comparison],
            is_exact: true,
            // Before 17, a list of values for a later column breaks the order.
            keeps_order: !self.is_list || self.position == 0,
        }
    }
}

pub fn is_same_column(one: Expr, other: Expr) -> bool {
    match (one.without_labels().shape(), other.shape()) {
        (Shape::Column { table: a, number: b }, Shape::Column { table, number }) => {
            (a, b) == (table, number)
        }
        _ => false,
    }
}

/// A column of an index that may hold IDs, with what the query asks of it.
pub struct Match<'p> {
    pub index: Index<'p>,
    pub position: usize,
    pub key: Key<'p>,
    pub sorting: Sorting,
    pub ours: Vec<Restriction<'p>>,
    pub plain: Vec<Plain<'p>>,
}

impl<'p> Match<'p> {
    pub fn all(index: Index<'p>, restrictions: &Restrictions<'p>) -> Vec<Self> {
        let at = |(position, (column, sorting)): (usize, (Expr<'p>, Sorting))| {
            let key = Key::of(column)
                .filter(|key| key.column == column && sorting.family == btree_family(key.kind))?;
            let mut ours = restrictions.ours.clone();
            ours.retain(|it| {
                it.condition.key.number == key.number && it.condition.is_range_in(sorting.collation)
            });
            let plain = Plain::all(index, &restrictions.others);
            Some(Self { index, position, key, sorting, ours, plain })
        };
        index.columns().into_iter().enumerate().filter_map(at).collect()
    }

    pub fn search(&self) -> Search<Expr<'p>> {
        search_of(self.ours.iter().map(|it| &it.condition))
    }

    pub fn limits_nothing(&self) -> bool {
        self.ours.iter().all(|it| it.condition.test.limits_nothing())
    }

    pub fn is_one_range(&self) -> bool {
        bounds::is_one_range(self.key, &self.search())
    }

    /// An equality for each column before the key, if the query has one for each.
    pub fn prefix(&self) -> Option<Vec<Plain<'p>>> {
        let fixing = |position| self.plain.iter().find(|it| it.fixes(position));
        (0..self.position).map(|position| fixing(position).copied()).collect()
    }

    /// The order to read the index in, and how many of the query's sort keys that gives.
    pub fn order(&self) -> Option<(Order, usize)> {
        let wanted = self.index.table.wanted_order().into_iter().enumerate();
        let keys: Vec<_> =
            wanted.map_while(|(place, sorting)| self.sort_key(place, sorting)).collect();
        let needs_us = keys.iter().any(|key| key.part != Part::Id) || !self.limits_nothing();
        let has_not_null = self.ours.iter().any(|it| it.condition.test.limits_nothing());
        let is_sound = || {
            setting::is_on()
                && (!has_not_null || prune::allows_min_and_max(self.index.table))
                && self.prefix().is_some()
                && self.key.keeps_order_in(self.sorting.collation)
                && self.key.is_checked(self.index.table.query)
        };
        Order::giving(&keys, self.is_one_range()).filter(|_| needs_us && is_sound())
    }

    fn sort_key(
        &self,
        place: usize,
        Sorting { family, collation, descending, nulls_first }: Sorting,
    ) -> Option<SortKey> {
        use Function::*;
        let (table, key) = (self.index.table, self.key);
        let is_call = |function, argument| {
            let call = table.query.call(function, &[argument], key.column.collation());
            call.is_some_and(|call| table.is_sort_key(place, call))
        };
        let is_decoder =
            |decoder, twin| is_call(decoder, key.as_argument()) || is_call(twin, key.column);
        let part = if family == btree_family(TIMESTAMPTZOID) {
            let is_time = if key.is_ulid() {
                is_call(UlidTime, key.column)
            } else {
                is_decoder(BetTime, LeakproofTime)
            };
            is_time.then_some(Part::Time)?
        } else if !key.keeps_order_in(collation) {
            return None;
        } else if family == self.sorting.family && table.is_sort_key(place, key.column) {
            Part::Id
        } else if !key.is_ulid()
            && family == btree_family(TEXTOID)
            && is_decoder(BetService, LeakproofService)
        {
            Part::Service
        } else {
            return None;
        };
        Some(SortKey { part, descending, nulls_first })
    }

    /// For a search of one range.
    pub fn index_clauses(&self, estimator: &Estimator<'p>) -> Option<Vec<IndexClause<'p>>> {
        let table = self.index.table;
        let mut used = self.ours.clone();
        used.retain(|it| !it.condition.test.is_list());
        let conditions: Vec<_> = used.iter().map(|it| it.condition).collect();
        let mut comparisons =
            bounds::comparisons(table.query, self.key, &conditions, self.sorting.collation)?;
        if let Some(first) = comparisons.first_mut().filter(|_| self.limits_nothing()) {
            first.push(self.key.column.is_not_null());
        }

        // The planner would estimate a period inside one bucket of its histogram at one row. The first
        // comparison carries our estimate for all of them, and the others pass every ID.
        let mut next = estimator.key_selectivity(&used).max(1.0 / table.tuples().max(1.0));
        let every_id = estimator.not_null(self.key);
        let mut estimated =
            |comparison| table.estimated_clause(comparison, std::mem::replace(&mut next, every_id));
        let mut clauses = Vec::new();
        for (Restriction { clause, condition, .. }, comparisons) in
            used.into_iter().zip(comparisons)
        {
            let comparisons = comparisons.into_iter().map(&mut estimated).collect();
            clauses.push(IndexClause {
                clause,
                position: self.position,
                comparisons,
                is_exact: condition.is_exact,
                keeps_order: true,
            });
        }
        clauses.extend(self.plain.iter().map(|it| it.index_clause(self.index)));
        clauses.sort_by_key(|clause| clause.position);
        Some(clauses)
    }
}
