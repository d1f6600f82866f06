//! How many rows pass a table's conditions.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::conditions::{Condition, Conditions, Or};
use super::key::Key;
use super::sys::{Table, has_statistics, statistics};
use crate::search::{Estimate, Search, Statistics, Test, Value};

pub struct Estimator<'p> {
    table: Table<'p>,
    /// By the number of the column, and by whether the search skips the keys that have no time.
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
        let tests = conditions.iter().flat_map(|condition| &condition.guess(self.table.root()).0);
        let search = Search(tests.filter(|test| uses(test)).cloned().collect());
        let skips_timeless = search.skips_timeless();
        let read = || statistics(self.table, key.column.expr, &key.spelling, skips_timeless);
        let mut known = self.statistics.borrow_mut();
        search.estimate(known.entry((key.column.number, skips_timeless)).or_insert_with(read))
    }

    pub fn selectivity(&self, conditions: &Conditions<'p>) -> f64 {
        let mut left_to_postgres = conditions.others.clone();
        let measured = conditions.ours.iter().filter(|condition| self.is_measured(condition));
        left_to_postgres.extend(measured.map(|condition| condition.restriction));
        let mut selectivity = self.table.selectivity(&left_to_postgres);

        let by_key =
            conditions.by_key(|condition| !condition.is_summary && !self.is_measured(condition));
        for on_key in by_key.values() {
            selectivity *= self.estimate(&on_key[0].meaning.key, on_key, |_| true).found;
        }
        for Or { arms, .. } in &conditions.ors {
            let fails_all: f64 = arms.iter().map(|arm| 1.0 - self.selectivity(arm)).product();
            selectivity *= 1.0 - fails_all;
        }
        selectivity
    }

    /// Statistics on the decoded value itself are better than any that we can derive.
    fn is_measured(&self, condition: &Condition<'p>) -> bool {
        pgrx::check_for_interrupts!();
        condition.meaning.decoder.is_some_and(|call| has_statistics(self.table, call))
    }
}
