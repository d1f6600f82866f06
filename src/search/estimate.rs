//! What part of a table a search finds. Where a value is unknown, the guess is the one that
//! PostgreSQL makes for a plain column.

use super::{Histogram, Search, Services, Test, Value};

const OPEN_PERIOD: f64 = 1.0 / 3.0;
const CLOSED_PERIOD: f64 = 0.005;
const ONE_SERVICE: f64 = 0.005;
const LIST_LENGTH: f64 = 10.0;

/// Where the values of a search come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Query,
    /// PostgreSQL does not take two comparisons in a join for a short period.
    Join,
}

impl Search<Value> {
    /// Among the IDs that are not NULL.
    pub fn selectivity(&self, histogram: Option<&Histogram>, source: Source) -> f64 {
        self.period_selectivity(histogram, source) * self.services_selectivity(histogram)
    }

    /// How many services a scan has to look into.
    pub fn service_count(&self, histogram: Option<&Histogram>) -> f64 {
        match self.services() {
            Some(services) => services.len() as f64,
            None if self.tests.iter().any(Test::is_list) => LIST_LENGTH,
            None => histogram.map_or(LIST_LENGTH, Histogram::service_count),
        }
    }

    fn services_selectivity(&self, histogram: Option<&Histogram>) -> f64 {
        if let Some(services) = self.services() {
            let guess = (ONE_SERVICE * services.len() as f64).min(1.0);
            return histogram.map_or(guess, |it| it.services_selectivity(&services));
        }
        let one = histogram.map_or(ONE_SERVICE, Histogram::unknown_service_selectivity);
        let of_test = |test: &Test<Value>| match test.services {
            Services::All => 1.0,
            Services::One(_) => one,
            Services::List(_) => one * LIST_LENGTH,
        };
        self.tests.iter().map(of_test).fold(1.0, f64::min)
    }

    fn period_selectivity(&self, histogram: Option<&Histogram>, source: Source) -> f64 {
        let (first, last) = self.ulids();
        if first > last {
            return 0.0;
        }
        let has_first = self.tests.iter().any(|test| test.first.is_some());
        let has_last = self.tests.iter().any(|test| test.last.is_some());
        let known = match histogram {
            Some(histogram) if has_first || has_last => {
                histogram.period_selectivity(first.time(), last.time())
            }
            _ => 1.0,
        };
        let is_unknown = |end: &Option<Value>| {
            end.as_ref().is_some_and(|it| histogram.is_none() || matches!(it, Value::Unknown))
        };
        let guess = |test: &Test<Value>| match (is_unknown(&test.first), is_unknown(&test.last)) {
            (false, false) => 1.0,
            _ if test.is_instant => 0.0,
            (true, true) => CLOSED_PERIOD,
            _ => OPEN_PERIOD,
        };
        let guessed: f64 = self.tests.iter().map(guess).product();
        if guessed < 1.0 && has_first && has_last && source == Source::Query {
            return known.min(guessed).min(CLOSED_PERIOD);
        }
        known * guessed
    }
}
