//! What the histogram of a key's column says of its services and times.
//!
//! Between two neighbouring bounds lies an equal part of the rows, a bucket. If both bounds are of
//! one service, its rows lie between their times. Otherwise it holds the end of one service, the start
//! of another, and perhaps some small services in whole.

use bet_uid_id::Millis;

use super::{Set, checked_share};

/// How many services we take a bucket to hold where every bound has another service.
const CROWD: f64 = 10.0;
/// How far the rows may reach before and after ANALYZE's sample, as a part of the time that it spans.
/// A tenth of the rows can be new before autovacuum analyses a table, even if it has not grown.
const EARLIER: f64 = 0.02;
const LATER: f64 = 0.2;
/// Between two large services, the part of a bucket that we leave for small ones of any time.
const HIDDEN: f64 = 0.05;

/// What has happened since ANALYZE.
#[derive(Clone, Copy)]
pub struct Age {
    pub now: Millis,
    /// By what part the table has grown.
    pub growth: f64,
}

struct Service {
    number: u128,
    /// The times of its bounds, in order.
    times: Vec<f64>,
}

pub struct Histogram {
    services: Vec<Service>,
    bounds: f64,
    /// The least time, the three quartiles, and the end of the greatest time.
    quartiles: [f64; 5],
    age: Age,
}

/// The part of `from..to` that is before `time`.
fn part_before(time: f64, from: f64, to: f64) -> f64 {
    ((time - from) / (to - from).max(1.0)).clamp(0.0, 1.0)
}

impl Histogram {
    /// Each bound is the number of its service, and its time.
    pub fn new(bounds: &[(u128, Millis)], age: Age) -> Option<Self> {
        let time = |bound: &(_, Millis)| bound.1.unix_ms() as f64;
        let mut times: Vec<_> = bounds.iter().map(time).collect();
        times.sort_by(f64::total_cmp);
        let last = times.len().checked_sub(1).filter(|&last| last > 0)?;
        times[last] += 1.0;
        let services = bounds.chunk_by(|a, b| a.0 == b.0).map(|bounds| Service {
            number: bounds[0].0,
            times: bounds.iter().map(time).collect(),
        });
        Some(Self {
            services: services.collect(),
            bounds: bounds.len() as f64,
            quartiles: std::array::from_fn(|quarter| times[last * quarter / 4]),
            age: Age { growth: if age.growth > 0.0 { age.growth } else { 0.0 }, ..age },
        })
    }

    /// A guess, and a low one if there are more than a thousand.
    pub fn service_count(&self) -> f64 {
        let is_crowded = |three: &&[Service]| three.iter().all(|it| it.times.len() == 1);
        let crowded = self.services.windows(3).filter(is_crowded).count();
        self.services.len() as f64 + crowded as f64 * (CROWD - 1.0)
    }

    /// Each service with just one bound may stand for a bucket of tiny ones, and half a bucket of them can
    /// go unseen.
    pub fn in_small_services(&self) -> f64 {
        let small = self.services.iter().filter(|service| service.times.len() == 1).count();
        ((small as f64 + 0.5) / self.bounds).min(1.0)
    }

    fn selectivity_by_bounds(&self, bounds: usize, service_count: f64) -> f64 {
        if bounds > 1 { bounds as f64 / self.bounds } else { 1.0 / service_count.max(self.bounds) }
    }

    pub fn services_selectivity(&self, wanted: &Set) -> f64 {
        let count = self.service_count();
        let seen = self
            .services
            .iter()
            .filter(|it| wanted.first_from(it.number).is_some_and(|(first, _)| first == it.number));
        let seen: Vec<_> =
            seen.map(|it| self.selectivity_by_bounds(it.times.len(), count)).collect();
        let unseen = (wanted.size() - seen.len() as f64).max(0.0);
        (seen.iter().sum::<f64>() + unseen * self.selectivity_by_bounds(0, count)).min(1.0)
    }

    /// For the service of a random row, since a large service is asked for more often than a small one.
    pub fn unknown_service_selectivity(&self) -> f64 {
        let count = self.service_count();
        let sizes = self.services.iter().map(|service| service.times.len());
        sizes.map(|size| size as f64 / self.bounds * self.selectivity_by_bounds(size, count)).sum()
    }

    /// For a period of this length around the time of a random row.
    pub fn lasting_selectivity(&self, millis: u32) -> f64 {
        let half = f64::from(millis) / 2.0;
        self.quartiles[1..4].iter().map(|time| self.between(time - half, time + half)).sum::<f64>()
            / 3.0
    }

    /// The period includes both milliseconds.
    pub fn period_selectivity(&self, first: Millis, last: Millis) -> f64 {
        let (from, to) = (first.unix_ms() as f64, last.unix_ms() as f64 + 1.0);
        let [start, .., end] = self.quartiles;
        let span = end - start;
        // Rows go on at the pace of the nearest tenth of the span,
        // but a period that reaches far out is just an open one.
        let beyond = |length: f64, margin: f64, growth: f64, nearest: f64| {
            let part = length.max(0.0) / span;
            let part = if part <= margin + growth { part } else { growth };
            part * 10.0 * self.between(nearest, nearest + span / 10.0)
        };
        let now = self.age.now.unix_ms() as f64;
        let until = if from < now && end < now { to.min(now) } else { to };
        let earlier = beyond(to.min(start) - from, EARLIER, 0.0, start);
        let later = beyond(until - from.max(end), LATER, self.age.growth, end - span / 10.0);
        checked_share(earlier + self.between(from, to) + later)
    }

    fn between(&self, from: f64, to: f64) -> f64 {
        let mut buckets = 0.0;
        for [earlier, later] in self.services.iter().flat_map(|it| it.times.array_windows()) {
            buckets += part_before(to, *earlier, *later) - part_before(from, *earlier, *later);
        }
        let (low, high) = (self.rank(from), self.rank(to));
        for [one, next] in self.services.array_windows() {
            let (tail, head) =
                (self.rank(one.times[one.times.len() - 1]), self.rank(next.times[0]));
            let hidden = if one.times.len() == 1 || next.times.len() == 1 { 1.0 } else { HIDDEN };
            let inside = (high - low.max(tail)).max(0.0) + (high.min(head) - low).max(0.0);
            buckets += (inside + hidden * (high - low)) / (1.0 - tail + head + hidden);
        }
        buckets / (self.bounds - 1.0)
    }

    /// Roughly what part of all rows is older. The bounds are few, and services of one size make their
    /// times cluster, so this goes only half by the quartiles, and half by an even pace.
    fn rank(&self, time: f64) -> f64 {
        let quarters =
            self.quartiles.array_windows().map(|&[from, to]| part_before(time, from, to));
        (quarters.sum::<f64>() / 4.0 + part_before(time, self.quartiles[0], self.quartiles[4]))
            / 2.0
    }
}
