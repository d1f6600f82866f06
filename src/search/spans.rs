//! Works back from the results of a function that stays near its argument to the arguments that may give them.
//!
//! ```text
//! (T AT TIME ZONE 'Europe/Malta')::date = '2026-03-08'
//!                                         03-08 00:00                 the value
//!                                 '-----> 03-08 00:00 .. 03-08 23:59  before it was rounded down to a day
//!  '------------------------------------> 03-07 23:00 .. 03-08 22:59  before it was shifted by the zone's offset
//! ```
//!
//! Each step may keep too much, but never too little.

use std::ops::Bound::Included;
use std::ops::RangeInclusive;

use bet_uid_id::{Period, Timestamp};

use super::{Comparison, Set};

pub const SECOND: i64 = 1_000_000;
pub const HOUR: i64 = 3600 * SECOND;
pub const DAY: i64 = 24 * HOUR;
/// No zone differs more from UTC, even one that is given by a POSIX rule.
pub const MOST_OFFSET: i64 = 8 * DAY;

/// Inclusive spans of microseconds since 2000, of instants or of local times.
#[derive(Clone, Debug, PartialEq)]
pub struct Spans(pub Vec<(i64, i64)>);

/// A function rounds down to the start of one of these.
#[derive(Clone, Copy)]
pub struct Bins {
    /// Of the longest one. It is positive.
    pub length: i64,
    /// Where one starts, if they all have that length.
    pub origin: Option<i64>,
}

impl Spans {
    pub fn all() -> Self {
        Self(vec![(i64::MIN, i64::MAX)])
    }

    /// The times that compare so with any of these.
    pub fn compared(self, how: Comparison) -> Self {
        let passing = |(first, last): (i64, i64)| match how {
            Comparison::Less => (i64::MIN, last.saturating_sub(1)),
            Comparison::AtMost => (i64::MIN, last),
            Comparison::Equal => (first, last),
            Comparison::AtLeast => (first, i64::MAX),
            Comparison::Greater => (first.saturating_add(1), i64::MAX),
        };
        Self(self.0.into_iter().map(passing).collect())
    }

    /// For a function that adds one of these amounts to its argument, where its result is near that time.
    pub fn before_shift(self, amounts: impl Fn(i64) -> RangeInclusive<i64>) -> Self {
        let undo = |(first, last): (i64, i64)| {
            (
                first.saturating_sub(*amounts(first).end()),
                last.saturating_sub(*amounts(last).start()),
            )
        };
        Self(self.0.into_iter().map(undo).collect())
    }

    /// For a function that turns an instant into a zone's local time, or else a local time into an instant.
    /// `offsets` gives the least and the greatest that the zone has in a span of instants.
    pub fn before_zone(
        self,
        to_local: bool,
        offsets: impl Fn(RangeInclusive<i64>) -> RangeInclusive<i64>,
    ) -> Self {
        // The offset that PostgreSQL uses is one that the zone has this near to the result. It searches from a
        // day before a local time, and `date_trunc` keeps the offset of an instant up to an hour later.
        let near = |time: i64, largest_offset: i64| {
            let reach = 4 * largest_offset + DAY + HOUR;
            offsets(time.saturating_sub(reach)..=time.saturating_add(reach)).into_inner()
        };
        self.before_shift(|time| {
            let (least, greatest) = near(time, MOST_OFFSET);
            let (least, greatest) = near(time, least.abs().max(greatest.abs()));
            if to_local { least..=greatest } else { -greatest..=-least }
        })
    }

    pub fn before_rounding_down(self, Bins { length, origin }: Bins) -> Self {
        let undo = |(first, last): (i64, i64)| {
            let into_bin = |time: i64| {
                let since_origin = origin.map_or(0, |origin| i128::from(time) - i128::from(origin));
                since_origin.rem_euclid(length.into()) as i64
            };
            let first_result = first.saturating_add((length - into_bin(first)) % length);
            (first_result, last.saturating_add(length - 1 - into_bin(last)))
        };
        Self(self.0.into_iter().map(undo).collect())
    }

    /// The ULIDs of these instants.
    pub fn ids(&self) -> Set {
        Set::new(self.0.iter().map(|&(first, last)| {
            let ids = Period(Some((Included(Timestamp(first)), Included(Timestamp(last))))).ids();
            (ids.start().0, ids.end().0)
        }))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|&(first, last)| [first, last]).flat_map(i64::to_be_bytes).collect()
    }

    /// It takes any bytes.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let pairs = bytes.as_chunks::<8>().0.as_chunks::<2>().0.iter();
        Self(
            pairs
                .map(|&[first, last]| (i64::from_be_bytes(first), i64::from_be_bytes(last)))
                .collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAYS: Bins = Bins { length: DAY, origin: Some(0) };

    fn span(first: i64, last: i64) -> Spans {
        Spans(vec![(first, last)])
    }

    #[test]
    fn rounding_down_is_undone_exactly_where_the_bins_are_even() {
        for (first, last) in (-9..9).flat_map(|first| (first..9).map(move |last| (first, last))) {
            let (from, to) =
                span(first, last).before_rounding_down(Bins { length: 4, origin: Some(1) }).0[0];
            for time in -20_i64..20 {
                let rounded = time - (time - 1).rem_euclid(4);
                assert_eq!((first..=last).contains(&rounded), (from..=to).contains(&time));
            }
        }
    }

    #[test]
    fn uneven_bins_reach_as_far_as_the_longest() {
        let months = Bins { length: 31 * DAY, origin: None };
        assert_eq!(span(5, 7).before_rounding_down(months), span(5, 7 + 31 * DAY - 1));
    }

    #[test]
    fn a_day_is_wider_only_near_a_change_of_the_clocks() {
        let offset = |instant| if instant < 100 * DAY { HOUR } else { 2 * HOUR };
        let offsets = |span: RangeInclusive<i64>| offset(*span.start())..=offset(*span.end());
        let instants =
            |day| span(day * DAY, day * DAY).before_rounding_down(DAYS).before_zone(true, offsets);
        assert_eq!(instants(97), span(97 * DAY - HOUR, 98 * DAY - HOUR - 1));
        assert_eq!(instants(100), span(100 * DAY - 2 * HOUR, 101 * DAY - HOUR - 1));
        assert_eq!(instants(102), span(102 * DAY - 2 * HOUR, 103 * DAY - 2 * HOUR - 1));
    }

    #[test]
    fn all_times_stay_all_ids_whatever_the_steps() {
        for length in [1, DAY, i64::MAX / 4] {
            let bins = Bins { length, origin: Some(i64::MIN / 2) };
            let spans = Spans::all().before_rounding_down(bins).before_zone(false, |_| -DAY..=DAY);
            assert_eq!(Spans::from_bytes(&spans.to_bytes()).ids(), Set::all());
        }
    }
}
