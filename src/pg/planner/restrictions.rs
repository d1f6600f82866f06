//! All the conditions on a table, and how many rows pass them.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::bounds::search_of;
use super::recognise::{Condition, Form, Key, Reader};
use super::statistics::Statistics;
use super::table::{Clause, Table};
use crate::search::Source;

/// A clause that we understand.
#[derive(Clone, Copy)]
pub struct Restriction<'p> {
    pub clause: Clause<'p>,
    pub condition: Condition<'p>,
    pub source: Source,
}

/// Clauses that must all hold.
#[derive(Clone, Default)]
pub struct Restrictions<'p> {
    pub ours: Vec<Restriction<'p>>,
    /// The arms of each OR that has a condition of ours in it.
    pub ors: Vec<Vec<Restrictions<'p>>>,
    pub others: Vec<Clause<'p>>,
}

impl<'p> Restrictions<'p> {
    pub fn read(table: Table<'p>, clauses: &[Clause<'p>], source: Source) -> Self {
        let is_fixed = |expr| table.is_fixed(expr);
        let reader = Reader { query: table.query, table: table.number(), is_fixed: &is_fixed };
        let mut all = Self::default();
        for &clause in clauses {
            let arms: Vec<_> =
                clause.arms().iter().map(|arm| Self::read(table, arm, source)).collect();
            if arms.iter().any(Self::has_ours) {
                all.ors.push(arms);
            } else if let Some(condition) = reader.condition(clause.expr()) {
                all.ours.push(Restriction { clause, condition, source });
            } else {
                all.others.push(clause);
            }
        }
        all
    }

    pub fn has_ours(&self) -> bool {
        !self.ours.is_empty() || !self.ors.is_empty()
    }

    pub fn and(&self, more: &Self) -> Self {
        Self {
            ours: [&self.ours[..], &more.ours].concat(),
            ors: [&self.ors[..], &more.ors].concat(),
            others: [&self.others[..], &more.others].concat(),
        }
    }
}

/// The items of each key that has any.
pub fn by_key<'p, T: Copy>(items: &[T], key_of: impl Fn(&T) -> Key<'p>) -> Vec<Vec<T>> {
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    for item in items {
        keys.entry(key_of(item).number).or_default().push(*item);
    }
    keys.into_values().collect()
}

pub struct Estimator<'p> {
    table: Table<'p>,
    /// By the number of the column.
    statistics: RefCell<BTreeMap<i16, Statistics>>,
}

impl<'p> Estimator<'p> {
    pub fn new(table: Table<'p>) -> Self {
        Self { table, statistics: RefCell::default() }
    }

    fn with_statistics<T>(&self, key: Key<'p>, read: impl FnOnce(&Statistics) -> T) -> T {
        let known = &mut *self.statistics.borrow_mut();
        read(known.entry(key.number).or_insert_with(|| self.table.statistics(key)))
    }

    pub fn selectivity(&self, restrictions: &Restrictions<'p>) -> f64 {
        let of_or = |arms: &Vec<_>| {
            1.0 - arms.iter().map(|arm| 1.0 - self.selectivity(arm)).product::<f64>()
        };
        let keys = by_key(&restrictions.ours, |it| it.condition.key);
        let of_keys: f64 = keys.iter().map(|it| self.key_selectivity(it)).product();
        of_keys
            * restrictions.ors.iter().map(of_or).product::<f64>()
            * self.table.selectivity(&restrictions.others)
    }

    /// For conditions on one key.
    pub fn key_selectivity(&self, restrictions: &[Restriction<'p>]) -> f64 {
        let Some(first) = restrictions.first() else { return 1.0 };
        // Statistics on the decoded value itself are better than any that we can derive.
        let (measured, derived): (Vec<&Restriction>, Vec<_>) = restrictions.iter().partition(|it| {
            matches!(it.condition.form, Form::Decoder(call) if it.condition.is_exact && self.table.has_statistics(call))
        });
        let measured: Vec<_> = measured.iter().map(|it| it.clause).collect();
        let search = |source| {
            let conditions =
                derived.iter().filter(|it| it.source == source).map(|it| &it.condition);
            search_of(conditions).map(|value| self.table.query.guess(value).value())
        };
        let searches = [Source::Query, Source::Join].map(|source| (search(source), source));
        let selectivity = self.with_statistics(first.condition.key, |statistics| {
            let each = searches
                .iter()
                .map(|(search, source)| search.selectivity(statistics.histogram.as_ref(), *source));
            each.product::<f64>() * if derived.is_empty() { 1.0 } else { 1.0 - statistics.nulls }
        });
        selectivity * self.table.selectivity(&measured)
    }

    pub fn not_null(&self, key: Key<'p>) -> f64 {
        self.with_statistics(key, |statistics| 1.0 - statistics.nulls)
    }

    /// How many services a scan for these conditions has to look into.
    pub fn service_count(&self, key: Key<'p>, restrictions: &[Restriction<'p>]) -> f64 {
        let search = search_of(restrictions.iter().map(|it| &it.condition));
        let search = search.map(|value| self.table.query.guess(value).value());
        self.with_statistics(key, |statistics| search.service_count(statistics.histogram.as_ref()))
    }
}
