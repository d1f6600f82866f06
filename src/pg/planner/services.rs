//! A period of bet UIDs, whatever their service.
//!
//! Bet UIDs sort by service first, so a period is a range in each service. The column's histogram
//! names the large services, and we leave out only their IDs outside the period. Any other service
//! lies in a gap, which is read whole, so the statistics never decide which rows are found.
//!
//! ```text
//! the index:  | gap | service a    [period]    | gap | service b    [period]    | gap |
//! read:       ^^^^^^^              ^^^^^^^^    ^^^^^^^              ^^^^^^^^    ^^^^^^^
//! ```

use std::ops::Range;

use super::node::Comparison::{Greater, Less};
use super::node::Expr;
use super::ranges::{Filter, Rules};
use super::recognise::{Condition, Key, Test};
use super::scan::{Clause, Scan};
use crate::id::{BetUid, ServiceUid, Text, Ulid};

/// PostgreSQL's guess for a range whose ends it does not know.
const UNKNOWN_SHARE: f64 = 0.005;
/// Above this share of the table, reading all of it is about as fast.
const MOST_TO_READ: f64 = 0.25;
/// What planning and starting one range costs, with a margin, in the planner's units.
const RANGE_COST: f64 = 10.0;

/// The bounds of a histogram: evenly spaced rows of the column, in order.
struct Spread(Vec<(ServiceUid, i64)>);

impl Spread {
    fn new(bounds: &[Vec<u8>]) -> Option<Self> {
        let ids = bounds.iter().filter_map(|bound| BetUid::exact(Text::new(bound)));
        let mut rows: Vec<_> = ids.map(|id| (id.service(), id.time().unix_ms())).collect();
        // The statistics may be from before a change of collation.
        rows.sort_by_key(|&(service, time)| (service.to_text(), time));
        (rows.len() > 1).then_some(Self(rows))
    }

    fn services(&self) -> impl Iterator<Item = &[(ServiceUid, i64)]> {
        self.0.chunk_by(|a, b| a.0 == b.0)
    }

    /// The share of rows in services that the histogram missed. It is about that of the services
    /// which it met only once (the Good-Turing estimate).
    fn unseen(&self) -> f64 {
        self.services().filter(|rows| rows.len() == 1).count() as f64 / self.0.len() as f64
    }

    /// The share of rows in a period of Unix milliseconds. A bucket that spans services holds the
    /// end of one and the start of another.
    fn share(&self, period: &Range<i64>) -> f64 {
        let times = || self.0.iter().map(|row| row.1);
        let (oldest, newest) = (times().min().unwrap_or(0), times().max().unwrap_or(0));
        let in_bucket = |[low, high]: &[(ServiceUid, i64); 2]| {
            let spans = if low.0 == high.0 {
                [low.1..high.1 + 1, 0..0]
            } else {
                [low.1..newest + 1, oldest..high.1 + 1]
            };
            let inside = |span: &Range<i64>| {
                (span.end.min(period.end) - span.start.max(period.start)).max(0)
            };
            spans.iter().map(inside).sum::<i64>() as f64
                / spans.iter().map(|it| it.end - it.start).sum::<i64>() as f64
        };
        // Rows that are newer than the statistics are not in the histogram, so the share is never 0.
        (self.0.array_windows().map(in_bucket).sum::<f64>() / (self.0.len() - 1) as f64).max(1e-4)
    }
}

pub struct AnyService<'a> {
    key: Key,
    tests: &'a [(Filter, Condition)],
    spread: Spread,
    nulls: f64,
    /// Of all rows, if the ends of the period are known by now.
    pub share: Option<f64>,
}

impl<'a> AnyService<'a> {
    /// The tests are all of one column.
    pub fn new(scan: &Scan, tests: &'a [(Filter, Condition)]) -> Option<Self> {
        let key = tests.first()?.1.key;
        let (bounds, nulls) = scan.histogram(key.column)?;
        let spread = Spread::new(&bounds)?;
        let time = |end| Some(scan.query.guess(end).as_ulid()?.time().unix_ms());
        let period = Self::ends(tests).try_fold(0..i64::MAX, |period, [first, last]| {
            let (start, end) =
                (first.map_or(Some(0), time)?, last.map_or(Some(i64::MAX - 1), time)? + 1);
            Some(period.start.max(start)..period.end.min(end))
        });
        let share = period.map(|period| spread.share(&period) * (1.0 - nulls));
        Some(Self { key, tests, spread, nulls, share })
    }

    fn ends(tests: &[(Filter, Condition)]) -> impl Iterator<Item = [Option<Expr>; 2]> {
        tests.iter().filter_map(|(_, condition)| match condition.test {
            Test::Between(first, last) => Some([first, last]),
            Test::Service(_) => None,
        })
    }

    /// The ranges to read, as one OR, if that promises a gain. A plan shows the services, so only a
    /// user who could read them all gets one.
    pub fn ranges(&self, scan: &Scan, rules: &Rules) -> Option<Clause> {
        let services: Vec<_> = self.spread.services().map(|rows| rows[0].0).collect();
        let (count, share, unseen) =
            (services.len() as f64, self.share.unwrap_or(UNKNOWN_SHARE), self.spread.unseen());
        if share + unseen > MOST_TO_READ
            || scan.full_cost() < 2.0 * count * RANGE_COST
            || !scan.may_read(self.key.column)
        {
            return None;
        }

        let (key, like) = (self.key, self.tests[0].0);
        let edge = |how, service, ulid| {
            key.compare(
                how,
                scan.query
                    .fold(Expr::text(&BetUid::new(service, ulid).to_text()).relabel(key.kind)),
            )
        };
        // The planner takes no estimate from us for a join's bounds, so those get constant ones beside them.
        let joined = self.tests.iter().any(|(filter, _)| filter.joined);
        let open =
            [0, 1].map(|side| joined || Self::ends(self.tests).all(|ends| ends[side].is_none()));
        let whole = [(0, Ulid(0)), (1, Ulid(u128::MAX))]
            .map(|(side, end)| open[side].then(|| Expr::ulid(end)));
        let (mut arms, mut gap) = (Vec::new(), Vec::new());
        for service in services {
            gap.push(edge(Less, service, Ulid(0)));
            let named = Some(Expr::text(&service.to_text()));
            let period = [whole]
                .into_iter()
                .chain(Self::ends(self.tests))
                .flat_map(|ends| rules.bounds(like, key, named, ends));
            arms.extend([
                Expr::and(&gap),
                Expr::and(&period.map(|it| it.expr).collect::<Vec<_>>()),
            ]);
            gap = vec![edge(Greater, service, Ulid(u128::MAX))];
        }
        arms.push(Expr::and(&gap));

        // The planner cannot interpolate within text this well. For two ends it adds up their
        // shares and that of NULLs, less 1; so one end carries the range's share.
        let level = self.tests.iter().map(|(filter, _)| filter.level).max()?;
        let clause = scan.clause(Expr::or(&arms), level);
        for (index, arm) in clause.arms().iter().enumerate() {
            arm.iter().for_each(|end| end.set_selectivity(1.0 - self.nulls));
            arm[0].set_selectivity(
                if index % 2 == 0 { unseen / (count + 1.0) } else { share / count }.max(1e-9),
            );
        }
        Some(clause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::id::Millis;

    /// 101 evenly spaced rows of a table in which each service has a bet in each of 1,000 seconds.
    fn spread(services: i64) -> Spread {
        let bound = |index| {
            let row = index * (services * 1000 - 1) / 100;
            let service = format!("{:016}", row / 1000);
            let service = ServiceUid::exact(Text::new(service.as_bytes())).unwrap();
            BetUid::new(service, Ulid::first_of(Millis::clamped(row % 1000 * 1000)))
                .to_text()
                .to_vec()
        };
        Spread::new(&(0..=100).map(bound).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn a_periods_share_is_close_even_where_no_bound_falls_into_it() {
        for services in [1, 7, 20, 33] {
            for start in [0, 110_000, 450_000, 980_000] {
                let share = spread(services).share(&(start..start + 20_000));
                assert!((0.015..0.025).contains(&share), "{services} from {start}: {share}");
            }
        }
    }

    #[test]
    fn many_small_services_count_as_unseen() {
        assert_eq!((spread(20).unseen(), spread(2000).unseen()), (0.0, 1.0));
    }
}
