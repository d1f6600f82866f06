//! What the histogram of a key's column says of its services and times.
//!
//! Between two neighbouring bounds lies an equal share of the rows, a bucket. If both bounds are of
//! one service, its rows lie between their times. Otherwise it holds the end of one service, the start
//! of another, and perhaps some small services in whole.

use std::cell::OnceCell;

use bet_uid_id::Millis;

use super::ramps::{Ramp, Ramps};
use super::{Set, checked_share};

/// How many services we take a bucket to hold where every bound has another service.
const CROWD: f64 = 10.0;
/// How far the rows may reach before and after ANALYZE's sample, as a share of the time that it spans.
/// A tenth of the rows can be new before autovacuum analyses a table, even if it has not grown.
const EARLIER: f64 = 0.02;
const LATER: f64 = 0.2;
/// Between two large services, the share of a bucket that we leave for small ones of any time.
const HIDDEN: f64 = 0.05;

/// What has happened since ANALYZE.
#[derive(Clone, Copy)]
pub struct Age {
    pub now: Millis,
    /// By what share the table has grown.
    pub growth: f64,
}

struct Service {
    number: u128,
    /// The times of its bounds, in order.
    times: Vec<f64>,
}

/// Each question takes a binary search, so that a long list costs no more than its length.
pub struct Histogram {
    services: Vec<Service>,
    service_count: f64,
    bounds: f64,
    /// The least time, the three quartiles, and the end of the greatest time.
    quartiles: [f64; 5],
    age: Age,
    unknown_service_selectivity: OnceCell<f64>,
    buckets: OnceCell<Buckets>,
}

/// How many buckets lie before a time.
struct Buckets {
    /// By the time itself.
    within_services: Ramps,
    /// By the time's rank.
    between_services: Ramps,
}

/// The share of `from..to` that is before `time`.
fn share_before(time: f64, from: f64, to: f64) -> f64 {
    ((time - from) / (to - from).max(1.0)).clamp(0.0, 1.0)
}

impl Service {
    fn is_small(&self) -> bool {
        self.times.len() == 1
    }
}

impl Histogram {
    /// Each bound is the number of its service, and its time. They are in that order.
    pub fn new(bounds: &[(u128, Millis)], age: Age) -> Option<Self> {
        let time = |bound: &(_, Millis)| bound.1.unix_ms() as f64;
        let mut times: Vec<_> = bounds.iter().map(time).collect();
        times.sort_by(f64::total_cmp);
        let last = times.len().checked_sub(1).filter(|&last| last > 0)?;
        times[last] += 1.0;

        let service = |bounds: &[(u128, Millis)]| Service {
            number: bounds[0].0,
            times: bounds.iter().map(time).collect(),
        };
        let services: Vec<_> = bounds.chunk_by(|a, b| a.0 == b.0).map(service).collect();
        let crowded = services.windows(3).filter(|three| three.iter().all(Service::is_small));
        Some(Self {
            service_count: services.len() as f64 + crowded.count() as f64 * (CROWD - 1.0),
            services,
            bounds: bounds.len() as f64,
            quartiles: std::array::from_fn(|quarter| times[last * quarter / 4]),
            age: Age { growth: if age.growth > 0.0 { age.growth } else { 0.0 }, ..age },
            unknown_service_selectivity: OnceCell::new(),
            buckets: OnceCell::new(),
        })
    }

    /// The share of the rows that lie between two bounds.
    pub fn bucket(&self) -> f64 {
        1.0 / self.bounds
    }

    /// A guess, and a low one if there are more than a thousand.
    pub fn service_count(&self) -> f64 {
        self.service_count
    }

    /// Each service with just one bound may stand for a bucket of tiny ones, and half a bucket of them can
    /// go unseen.
    pub fn in_small_services(&self) -> f64 {
        let small = self.services.iter().filter(|service| service.is_small()).count();
        ((small as f64 + 0.5) / self.bounds).min(1.0)
    }

    fn selectivity_by_bounds(&self, bounds: usize) -> f64 {
        if bounds > 1 {
            bounds as f64 / self.bounds
        } else {
            1.0 / self.service_count.max(self.bounds)
        }
    }

    pub fn services_selectivity(&self, wanted: &Set) -> f64 {
        let mut selectivity = 0.0;
        let mut unseen = wanted.size();
        for &(first, last) in &wanted.0 {
            let start = self.services.partition_point(|service| service.number < first);
            for service in
                self.services[start..].iter().take_while(|service| service.number <= last)
            {
                selectivity += self.selectivity_by_bounds(service.times.len());
                unseen -= 1.0;
            }
        }
        selectivity + unseen * self.selectivity_by_bounds(0)
    }

    /// For the service of a random row, since a large service is asked for more often than a small one.
    pub fn unknown_service_selectivity(&self) -> f64 {
        *self.unknown_service_selectivity.get_or_init(|| {
            let sizes = self.services.iter().map(|service| service.times.len());
            sizes.map(|size| size as f64 / self.bounds * self.selectivity_by_bounds(size)).sum()
        })
    }

    /// For a period of this length around the time of a random row.
    pub fn lasting_selectivity(&self, millis: u32) -> f64 {
        let half = f64::from(millis) / 2.0;
        let around = |time: &f64| self.between(time - half, time + half);
        self.quartiles[1..4].iter().map(around).sum::<f64>() / 3.0
    }

    /// The period includes both milliseconds.
    pub fn period_selectivity(&self, first: Millis, last: Millis) -> f64 {
        let from = first.unix_ms() as f64;
        let to = last.unix_ms() as f64 + 1.0;
        let [start, .., end] = self.quartiles;
        let span = end - start;
        // Rows go on at the pace of the nearest tenth of the span,
        // but a period that reaches far out is just an open one.
        let beyond = |length: f64, margin: f64, growth: f64, nearest: f64| {
            if length <= 0.0 {
                return 0.0;
            }
            let spans = if length / span <= margin + growth { length / span } else { growth };
            spans * 10.0 * self.between(nearest, nearest + span / 10.0)
        };
        let now = self.age.now.unix_ms() as f64;
        let until = if from < now && end < now { to.min(now) } else { to };
        let earlier = beyond(to.min(start) - from, EARLIER, 0.0, start);
        let later = beyond(until - from.max(end), LATER, self.age.growth, end - span / 10.0);
        checked_share(earlier + self.between(from, to) + later)
    }

    fn between(&self, from: f64, to: f64) -> f64 {
        let buckets = self.buckets.get_or_init(|| self.buckets());
        let within = buckets.within_services.rise(from, to);
        let between = buckets.between_services.rise(self.rank(from), self.rank(to));
        checked_share((within + between) / (self.bounds - 1.0))
    }

    fn buckets(&self) -> Buckets {
        let within_service = |&[from, to]: &[f64; 2]| {
            let to = to.max(from + 1.0);
            Ramp { from, to, slope: 1.0 / (to - from) }
        };
        // The end of one service, the start of the next, and small services of any time between them.
        let between_services = |[one, next]: &[Service; 2]| {
            let tail = self.rank(one.times[one.times.len() - 1]);
            let head = self.rank(next.times[0]);
            let hidden = if one.is_small() || next.is_small() { 1.0 } else { HIDDEN };
            let slope = 1.0 / (1.0 - tail + head + hidden);
            [
                Ramp { from: tail, to: 1.0, slope },
                Ramp { from: 0.0, to: head, slope },
                Ramp { from: 0.0, to: 1.0, slope: hidden * slope },
            ]
        };
        let neighbours = self.services.iter().flat_map(|service| service.times.array_windows());
        Buckets {
            within_services: Ramps::new(neighbours.map(within_service)),
            between_services: Ramps::new(self.services.array_windows().flat_map(between_services)),
        }
    }

    /// Roughly what share of all rows is older. The bounds are few, and services of one size make their
    /// times cluster, so this goes only half by the quartiles, and half by an even pace.
    fn rank(&self, time: f64) -> f64 {
        let [start, .., end] = self.quartiles;
        let quarters =
            self.quartiles.array_windows().map(|&[from, to]| share_before(time, from, to));
        (quarters.sum::<f64>() / 4.0 + share_before(time, start, end)) / 2.0
    }
}
