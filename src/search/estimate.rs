//! What part of a table a search finds. Where a value is unknown, the guess is the one that
//! PostgreSQL makes for a plain column.

use bet_uid_id::{ServiceUid, Ulid};

use super::histogram::{Age, Histogram};
use super::{Part, Search, Spelling, Test, Value};

const OPEN_PERIOD: f64 = 1.0 / 3.0;
const CLOSED_PERIOD: f64 = 0.005;
const ONE_SERVICE: f64 = 0.005;
const LIST_LENGTH: f64 = 10.0;

/// What ANALYZE has found in a key's column. The numbers are parts of the rows.
#[derive(Default)]
pub struct Sample {
    /// Those of a histogram, which leaves out the common keys.
    pub bounds: Vec<Vec<u8>>,
    pub common: Vec<(Vec<u8>, f64)>,
    pub nulls: f64,
}

impl Sample {
    /// The bounds, with each common key among them once for each bucket that it would fill.
    fn keys(&self) -> Vec<&[u8]> {
        /// This limits the number of buckets.
        const LEAST_BUCKET: f64 = 0.001;
        let rest = 1.0 - self.nulls - self.common.iter().map(|it| it.1).sum::<f64>();
        let bucket = (rest / self.bounds.len().max(1) as f64).max(LEAST_BUCKET);
        let (mut keys, mut buckets) = (Vec::from_iter(self.bounds.iter().map(Vec::as_slice)), 0.0);
        for (key, part) in &self.common {
            buckets += part / bucket;
            keys.resize(self.bounds.len() + buckets as usize, key);
        }
        keys
    }
}

/// What a [`Sample`] says of a key.
pub struct Statistics {
    /// Of the keys that have the wanted version.
    histogram: Option<Histogram>,
    has_services: bool,
    /// The part of the rows that have a key.
    not_null: f64,
    /// The part of the keys that have another version, and that we take for random UUIDs.
    random: f64,
}

impl Statistics {
    pub fn new(spelling: &Spelling, wants_version_7: bool, sample: &Sample, age: Age) -> Self {
        let bounds = sample.keys();
        let keys = bounds.iter().filter_map(|key| spelling.read(key));
        let mut wanted: Vec<_> = keys
            .filter(|(_, ulid)| !wants_version_7 || ulid.is_version_7())
            .map(|(service, ulid)| (service.map_or(0, ServiceUid::number), ulid.time()))
            .collect();
        wanted.sort_by_key(|(service, time)| (*service, time.unix_ms()));
        // The wanted keys may all hide within one bucket.
        let share = (wanted.len() as f64).max(0.5) / (bounds.len() as f64).max(0.5);
        Self {
            histogram: Histogram::new(&wanted, age),
            has_services: spelling.has_service(),
            not_null: 1.0 - sample.nulls,
            random: if wants_version_7 { 1.0 - share } else { 0.0 },
        }
    }
}

/// The first six are parts of the table's rows.
pub struct Estimate {
    pub not_null: f64,
    /// The rows of its periods, in any service.
    pub in_periods: f64,
    pub found: f64,
    /// What it finds if each period that is unknown reaches as far as it can.
    pub found_at_most: f64,
    /// The entries in its ranges that have the wrong version.
    pub passed_over: f64,
    /// The entries that may belong to services too small to jump over. No statistic counts those services.
    pub in_small_services: f64,
    pub services: f64,
    pub periods: f64,
}

/// A part of the keys: the likely one, and the most that it can be.
#[derive(Clone, Copy)]
struct Share(f64, f64);

impl Share {
    fn sure(share: f64) -> Self {
        Self(share, share)
    }

    fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.min(other.1))
    }
}

impl Search<Value> {
    pub fn estimate(&self, statistics: &Statistics) -> Estimate {
        let histogram = statistics.histogram.as_ref();
        let Share(services, _) = self.share(Part::Service, histogram);
        let Share(time, most_time) = self.share(Part::Time, histogram);
        let keys = if self.0.is_empty() { 1.0 } else { statistics.not_null };
        let wanted = keys * (1.0 - statistics.random) * services;

        let listed = self.of(Part::Service).map(Test::count).reduce(f64::min);
        let (services, in_small_services) = match (listed, histogram) {
            _ if !statistics.has_services => (1.0, 0.0),
            (Some(listed), _) => (listed, 0.0),
            (None, Some(histogram)) => (histogram.service_count(), histogram.in_small_services()),
            (None, None) => (LIST_LENGTH, 1.0),
        };
        // Random UUIDs are spread over all the times that a ULID holds, so nearly all are in the future.
        let has_end = self.of(Part::Time).any(Test::has_end);
        let reach = self.set(Part::Time).size() / u128::MAX as f64;
        Estimate {
            not_null: statistics.not_null,
            in_periods: time,
            found: wanted * time,
            found_at_most: wanted * most_time,
            passed_over: keys
                * statistics.random
                * if has_end && reach > 0.5 { 0.0 } else { reach },
            in_small_services,
            services,
            periods: self.of(Part::Time).map(Test::count).fold(1.0, f64::max),
        }
    }

    fn share(&self, part: Part, histogram: Option<&Histogram>) -> Share {
        let set = self.set(part);
        let known = match (part, histogram) {
            _ if set.0 == [(0, u128::MAX)] => 1.0,
            (Part::Service, Some(histogram)) => histogram.services_selectivity(&set),
            (Part::Service, None) => ONE_SERVICE * set.size(),
            (_, Some(histogram)) => {
                let times =
                    set.0.iter().map(|&(first, last)| (Ulid(first).time(), Ulid(last).time()));
                times.map(|(first, last)| histogram.period_selectivity(first, last)).sum()
            }
            (_, None) => set.size(),
        };
        let known = Share(self.with_open_ends(known.min(1.0), part, histogram), known.min(1.0));
        self.of(part).map(|test| test.guess(histogram)).fold(known, Share::min)
    }

    /// Adds a guess for each period with one end that tells us nothing. PostgreSQL takes a lower and an
    /// upper end for a short period, unless they come from a join.
    fn with_open_ends(&self, known: f64, part: Part, histogram: Option<&Histogram>) -> f64 {
        let (mut guess, mut has_first, mut has_last) = (1.0, false, false);
        for test in self.of(part) {
            if let Test::Period { first, last, millis: None } = test {
                let is_own = |end: &Value| !matches!(end, Value::Unknown { is_from_join: true });
                has_first |= first.as_ref().is_some_and(is_own);
                has_last |= last.as_ref().is_some_and(is_own);
                if is_unknown(first, histogram) != is_unknown(last, histogram) {
                    guess *= OPEN_PERIOD;
                }
            }
        }
        if guess < 1.0 && has_first && has_last { known.min(CLOSED_PERIOD) } else { known * guess }
    }
}

/// Without a histogram, even a known time tells us nothing.
fn is_unknown(end: &Option<Value>, histogram: Option<&Histogram>) -> bool {
    end.as_ref().is_some_and(|it| histogram.is_none() || matches!(it, Value::Unknown { .. }))
}

impl Test<Value> {
    /// What it leaves at most, from what we know of it beside its values.
    fn guess(&self, histogram: Option<&Histogram>) -> Share {
        let lasting = |millis| histogram.map_or(CLOSED_PERIOD, |it| it.lasting_selectivity(millis));
        match self {
            Self::Period { first, last, millis }
                if is_unknown(first, histogram) && is_unknown(last, histogram) =>
            {
                millis.map_or(Share(CLOSED_PERIOD, 1.0), |millis| Share::sure(lasting(millis)))
            }
            Self::Periods { list, millis } if histogram.is_none() || list.is_unknown() => {
                Share::sure(self.count() * lasting(*millis))
            }
            Self::Service(value) | Self::Services(value) if value.is_unknown() => {
                let one = histogram.map_or(ONE_SERVICE, Histogram::unknown_service_selectivity);
                Share::sure(self.count() * one)
            }
            Self::AnyOf(part, arms) => {
                let shares = arms.iter().map(|arm| arm.share(*part, histogram));
                shares.fold(Share::sure(0.0), |sum, arm| Share(sum.0 + arm.0, sum.1 + arm.1))
            }
            _ => Share::sure(1.0),
        }
    }

    /// How many services or periods it names.
    fn count(&self) -> f64 {
        match self {
            Self::Services(Value::Known(services)) => services.size(),
            Self::Periods { list: Value::Known(periods), .. } => periods.0.len() as f64,
            Self::Services(_) | Self::Periods { .. } => LIST_LENGTH,
            Self::AnyOf(part, arms) => {
                arms.iter().map(|arm| arm.of(*part).map(Self::count).fold(1.0, f64::max)).sum()
            }
            _ => 1.0,
        }
    }

    fn has_end(&self) -> bool {
        match self {
            Self::Period { last, .. } => last.is_some(),
            Self::AnyOf(part, arms) => arms.iter().all(|arm| arm.of(*part).any(Self::has_end)),
            _ => true,
        }
    }
}

impl Value {
    fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown { .. })
    }
}
