//! What ANALYZE has found in a column.
//!
//! A table's owner can write any number into its statistics. So each is checked here, and sizes no
//! allocation and no loop before that.

use bet_uid_id::ServiceUid;

use super::Spelling;
use super::histogram::{Age, Histogram};

/// The nearest number from 0 to 1, and 0 for NaN.
pub fn checked_share(number: f64) -> f64 {
    if number > 0.0 { number.min(1.0) } else { 0.0 }
}

/// The nearest count of rows or pages that a table can have, and 1 for none or NaN.
pub fn checked_count(number: f64) -> f64 {
    const MOST: f64 = 1e15;
    if number > 1.0 { number.min(MOST) } else { 1.0 }
}

/// A row of `pg_statistic` for a key, unchecked. The numbers are shares of the rows.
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
        /// The common keys fill a thousand buckets at most.
        const LEAST_BUCKET: f64 = 0.001;
        let all_common: f64 = self.common.iter().map(|&(_, share)| checked_share(share)).sum();
        let in_histogram = 1.0 - checked_share(self.nulls) - all_common;
        let bucket = (in_histogram / self.bounds.len().max(1) as f64).max(LEAST_BUCKET);

        let mut keys = Vec::from_iter(self.bounds.iter().map(Vec::as_slice));
        let mut common_so_far = 0.0;
        for (key, share) in &self.common {
            common_so_far = checked_share(common_so_far + checked_share(*share));
            keys.resize(self.bounds.len() + (common_so_far / bucket) as usize, key);
        }
        keys
    }
}

/// What a [`Sample`] says of a key.
pub struct Statistics {
    /// Of the keys that have a time.
    pub(super) histogram: Option<Histogram>,
    pub(super) has_services: bool,
    /// The share of the rows that have a key.
    pub(super) not_null: f64,
    /// The share of the keys that have no time: random UUIDs, or text that is no bet UID.
    pub(super) timeless: f64,
}

impl Statistics {
    /// With `skips_timeless`, they are for a search that wants only version 7 UUIDs, or only valid bet UIDs.
    pub fn new(spelling: &Spelling, skips_timeless: bool, sample: &Sample, age: Age) -> Self {
        let bounds = sample.keys();
        let needs_version_7 = skips_timeless && *spelling == Spelling::Uuid;
        let mut wanted: Vec<_> = bounds
            .iter()
            .filter_map(|key| spelling.read(key))
            .filter(|(_, ulid)| !needs_version_7 || ulid.is_version_7())
            .map(|(service, ulid)| (service.map_or(0, ServiceUid::number), ulid.time()))
            .collect();
        wanted.sort_by_key(|(service, time)| (*service, time.unix_ms()));
        // The wanted keys may all hide within one bucket.
        let wanted_share = (wanted.len() as f64).max(0.5) / (bounds.len() as f64).max(0.5);
        Self {
            histogram: Histogram::new(&wanted, age),
            has_services: spelling.has_service(),
            not_null: 1.0 - checked_share(sample.nulls),
            timeless: if skips_timeless { 1.0 - wanted_share } else { 0.0 },
        }
    }
}

/// A row of `pg_statistic` for any column, unchecked.
#[derive(Default)]
pub struct Frequencies {
    /// The shares of the rows that have each common value, with the greatest first.
    pub common: Vec<f64>,
    pub nulls: f64,
    /// `stadistinct`: how many values there are or, if it is negative, how many for each row.
    pub distinct: f64,
}

impl Frequencies {
    /// The rows of the rarest value, as a share of those of an average one.
    pub fn rarest_over_average(&self, tuples: f64) -> f64 {
        let tuples = checked_count(tuples);
        let values = checked_count(self.distinct.max(-self.distinct * tuples));
        let not_null = 1.0 - checked_share(self.nulls);
        let other_values = values - self.common.len() as f64;
        let other_rows = not_null - self.common.iter().copied().map(checked_share).sum::<f64>();
        let rarest = match self.common.last() {
            Some(&last) if other_values < 1.0 => last,
            _ => other_rows / other_values,
        };
        checked_share(rarest.max(1.0 / tuples) * values / not_null)
    }
}
