//! What share of a table a search finds. Where a value is unknown, the guess is the one that
//! PostgreSQL makes for a plain column.

use bet_uid_id::Ulid;

use super::histogram::Histogram;
use super::statistics::{Statistics, checked_share};
use super::{Part, Search, Test, Value};

/// `DEFAULT_INEQ_SEL`, `DEFAULT_RANGE_INEQ_SEL` and `DEFAULT_EQ_SEL`.
const OPEN_PERIOD: f64 = 1.0 / 3.0;
const CLOSED_PERIOD: f64 = 0.005;
const ONE_SERVICE: f64 = 0.005;
/// As in `estimate_array_length`.
const LIST_LENGTH: f64 = 10.0;

/// The first six are shares of the table's rows.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub not_null: f64,
    /// The rows of its periods, in any service.
    pub in_periods: f64,
    pub found: f64,
    /// What it finds if each period that is unknown reaches as far as it can, and no unknown service is tiny.
    pub found_at_most: f64,
    /// The entries on its way that have no time.
    pub passed_over: f64,
    /// The entries that may belong to services too small to jump over. No statistic counts those services.
    pub in_small_services: f64,
    pub services: f64,
    pub periods: f64,
}

impl Estimate {
    pub(super) fn ranges(&self) -> f64 {
        self.services * self.periods
    }

    /// One finds each service, and one each range.
    pub(super) fn descents(&self) -> f64 {
        self.services + self.ranges()
    }
}

/// A share of the keys.
#[derive(Clone, Copy)]
struct Share {
    likely: f64,
    most: f64,
}

impl Share {
    fn sure(share: f64) -> Self {
        Self { likely: share, most: share }
    }

    fn min(self, other: Self) -> Self {
        Self { likely: self.likely.min(other.likely), most: self.most.min(other.most) }
    }

    fn plus(self, other: Self) -> Self {
        Self { likely: self.likely + other.likely, most: self.most + other.most }
    }
}

impl Search<Value> {
    pub fn estimate(&self, statistics: &Statistics) -> Estimate {
        let histogram = statistics.histogram.as_ref();
        let in_services = self.share(Part::Service, histogram);
        let in_periods = self.share(Part::Time, histogram);
        let keys = if self.0.is_empty() { 1.0 } else { statistics.not_null };
        let wanted = keys * (1.0 - statistics.timeless);

        let listed_services = self.of(Part::Service).map(Test::count).reduce(f64::min);
        let (services, in_small_services) = match (listed_services, histogram) {
            _ if !statistics.has_services => (1.0, 0.0),
            (Some(listed), _) => (listed, 0.0),
            (None, Some(histogram)) => (histogram.service_count(), histogram.in_small_services()),
            (None, None) => (LIST_LENGTH, 1.0),
        };
        // Text that is no bet UID may lie anywhere between the services.
        let timeless_met = if statistics.has_services { 1.0 } else { self.share_of_random_uuids() };
        Estimate {
            not_null: statistics.not_null,
            in_periods: in_periods.likely,
            found: wanted * in_services.likely * in_periods.likely,
            found_at_most: wanted * in_services.most * in_periods.most,
            passed_over: keys * statistics.timeless * timeless_met,
            in_small_services,
            services,
            periods: self.range_count(Part::Time),
        }
    }

    /// Random UUIDs are spread over all the times that a ULID holds, so nearly all are in the future.
    fn share_of_random_uuids(&self) -> f64 {
        let reach = checked_share(self.set(Part::Time).size() / u128::MAX as f64);
        let has_unknown_end = reach > 0.5 && self.of(Part::Time).any(Test::has_end);
        if has_unknown_end { 0.0 } else { reach }
    }

    fn range_count(&self, part: Part) -> f64 {
        self.of(part).map(Test::count).fold(1.0, f64::max)
    }

    fn share(&self, part: Part, histogram: Option<&Histogram>) -> Share {
        let set = self.set(part);
        let by_known_values = checked_share(match (part, histogram) {
            _ if set.0 == [(0, u128::MAX)] => 1.0,
            (Part::Service, Some(histogram)) => histogram.services_selectivity(&set),
            (Part::Service, None) => ONE_SERVICE * set.size(),
            (_, Some(histogram)) => {
                let of_period = |&(first, last): &(u128, u128)| {
                    histogram.period_selectivity(Ulid(first).time(), Ulid(last).time())
                };
                set.0.iter().map(of_period).sum()
            }
            (_, None) => set.size(),
        });
        let likely = self.with_open_ends(by_known_values, part, histogram);
        let guesses = self.of(part).map(|test| test.guess(histogram));
        guesses.fold(Share { likely, most: by_known_values }, Share::min)
    }

    /// Adds a guess for each period with one end that tells us nothing. `clauselist_selectivity` takes a lower
    /// and an upper end for a short period, unless they come from a join.
    fn with_open_ends(&self, known: f64, part: Part, histogram: Option<&Histogram>) -> f64 {
        let is_own = |end: &Value| !matches!(end, Value::Unknown { is_from_join: true });
        let mut guess = 1.0;
        let mut has_first = false;
        let mut has_last = false;
        for test in self.of(part) {
            if let Test::Period { first, last, millis: None } = test {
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
    end.as_ref().is_some_and(|end| histogram.is_none() || end.is_unknown())
}

impl Test<Value> {
    /// What it leaves at most, from what we know of it beside its values.
    fn guess(&self, histogram: Option<&Histogram>) -> Share {
        let lasting = |millis| match histogram {
            Some(histogram) => histogram.lasting_selectivity(millis),
            None => CLOSED_PERIOD,
        };
        match self {
            Self::Period { first, last, millis }
                if is_unknown(first, histogram) && is_unknown(last, histogram) =>
            {
                match *millis {
                    Some(millis) => Share::sure(lasting(millis)),
                    None => Share { likely: CLOSED_PERIOD, most: 1.0 },
                }
            }
            Self::Periods { list, millis } if histogram.is_none() || list.is_unknown() => {
                Share::sure(self.count() * lasting(*millis))
            }
            Self::Service(value) | Self::Services(value) if value.is_unknown() => {
                let one = histogram.map_or(ONE_SERVICE, Histogram::unknown_service_selectivity);
                // The histogram cannot tell how far below one bucket a service is.
                let bucket = histogram.map_or(1.0, Histogram::bucket);
                Share { likely: self.count() * one, most: self.count() * one.max(bucket) }
            }
            Self::AnyOf(part, arms) => arms
                .iter()
                .map(|arm| arm.share(*part, histogram))
                .fold(Share::sure(0.0), Share::plus),
            _ => Share::sure(1.0),
        }
    }

    /// How many services or periods it names.
    fn count(&self) -> f64 {
        match self {
            Self::Services(Value::Known(services)) => services.size(),
            Self::Periods { list: Value::Known(periods), .. } => periods.0.len() as f64,
            Self::Services(_) | Self::Periods { .. } => LIST_LENGTH,
            Self::AnyOf(part, arms) => arms.iter().map(|arm| arm.range_count(*part)).sum(),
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

#[cfg(test)]
pub(super) mod tests;
