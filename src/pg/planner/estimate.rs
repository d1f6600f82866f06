//! How many rows pass a table's conditions.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::conditions::{Condition, Conditions};
use super::key::Key;
use super::sys::{Table, has_statistics, statistics};
use crate::search::{Estimate, Search, Statistics, Test, Value};

pub struct Estimator<'p> {
    table: Table<'p>,
    /// By the number of the column, and by whether only version 7 counts.
    statistics: RefCell<BTreeMap<(i16, bool), Statistics>>,
}

impl<'p> Estimator<'p> {
    pub fn new(table: Table<'p>) -> Self {
        Self { table, statistics: RefCell::default() }
    }

    /// For those tests of the conditions on a key that a scan uses.
    pub fn estimate(
        &self,
        key: &Key<'p>,
        conditions: &[&Condition<'p>],
        uses: fn(&Test<Value>) -> bool,
    ) -> Estimate {
        let tests = conditions.iter().flat_map(|it| &it.guess(self.table.query()).0);
        let search = Search(tests.filter(|test| uses(test)).cloned().collect());
        let (known, version_7) = (&mut *self.statistics.borrow_mut(), search.wants_version_7());
        let read = || statistics(self.table, key.column.expr, &key.spelling, version_7);
        search.estimate(known.entry((key.column.number, version_7)).or_insert_with(read))
    }

    pub fn selectivity(&self, conditions: &Conditions<'p>) -> f64 {
        // Statistics on the decoded value itself are better than any that we can derive.
        let is_measured = |it: &Condition<'p>| {
            it.meaning.decoder.is_some_and(|call| has_statistics(self.table, call))
        };
        let measured = conditions.ours.iter().filter(|it| is_measured(it)).map(|it| it.restriction);
        let plain: Vec<_> = conditions.others.iter().copied().chain(measured).collect();

        let of_key = |on_key: Vec<&Condition<'p>>| {
            self.estimate(&on_key[0].meaning.key, &on_key, |_| true).found
        };
        let keys =
            conditions.by_key(|it| !it.is_summary && !is_measured(it)).into_values().map(of_key);
        let ors = conditions
            .ors
            .iter()
            .map(|arms| 1.0 - arms.iter().map(|arm| 1.0 - self.selectivity(arm)).product::<f64>());
        keys.chain(ors).product::<f64>() * self.table.selectivity(&plain)
    }
}
