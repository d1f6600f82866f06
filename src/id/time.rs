//! Time in integers: PostgreSQL's microseconds and a ULID's milliseconds.

use std::ops::{Bound, RangeInclusive};

use super::{Error, Ulid};

/// 2000-01-01 in Unix milliseconds.
const POSTGRES_EPOCH: i64 = 946_684_800_000;

/// Microseconds since 2000-01-01 UTC. The two extremes are the infinities, which need no case of
/// their own: they lie outside every ULID's time as well.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timestamp(pub i64);

impl Timestamp {
    /// Floored, and possibly outside what a ULID holds.
    #[inline]
    pub fn unix_ms(self) -> i64 {
        self.0.div_euclid(1000) + POSTGRES_EPOCH
    }

    #[inline]
    pub fn moment(self) -> Result<Moment, Error> {
        Ok(Moment {
            time: Millis::new(self.unix_ms())?,
            nanos: self.0.rem_euclid(1000) as u32 * 1000,
        })
    }
}

/// Unix milliseconds that fit in a ULID's 48 bits.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Millis(pub(super) i64);

impl Millis {
    const MAX: i64 = (1 << 48) - 1;

    #[inline]
    pub fn new(unix_ms: i64) -> Result<Self, Error> {
        match unix_ms {
            ..0 => Err(Error::TooEarly),
            0..=Self::MAX => Ok(Self(unix_ms)),
            _ => Err(Error::TooLate),
        }
    }

    pub fn clamped(unix_ms: i64) -> Self {
        Self(unix_ms.clamp(0, Self::MAX))
    }

    pub fn unix_ms(self) -> i64 {
        self.0
    }

    #[inline]
    pub fn timestamp(self) -> Timestamp {
        Timestamp((self.0 - POSTGRES_EPOCH) * 1000)
    }
}

/// A time to the nanosecond, in a millisecond that a ULID holds.
#[derive(Clone, Copy)]
pub struct Moment {
    pub time: Millis,
    /// Since the start of that millisecond.
    pub nanos: u32,
}

impl Moment {
    /// How much of the millisecond has passed, in 12 bits (RFC 9562, section 6.2, method 3).
    #[inline]
    pub fn fraction(self) -> u32 {
        self.nanos * 4096 / 1_000_000
    }
}

/// A range of time; `None` is the empty one.
pub struct Period(pub Option<(Bound<Timestamp>, Bound<Timestamp>)>);

impl Period {
    /// Exactly the IDs whose time lies in the period. If there are none, the ends are crossed.
    pub fn ids(&self) -> RangeInclusive<Ulid> {
        let (first, last) = self.0.map_or((Millis::MAX, 0), |(lower, upper)| {
            let just_before = |time: Timestamp| Timestamp(time.0.saturating_sub(1));
            let first = match lower {
                Bound::Included(time) => just_before(time).unix_ms() + 1,
                Bound::Excluded(time) => time.unix_ms() + 1,
                Bound::Unbounded => 0,
            };
            let last = match upper {
                Bound::Included(time) => time.unix_ms(),
                Bound::Excluded(time) => just_before(time).unix_ms(),
                Bound::Unbounded => Millis::MAX,
            };
            (first.max(0), last.min(Millis::MAX))
        });
        if first > last {
            return Ulid(u128::MAX)..=Ulid(0);
        }
        Ulid::first_of(Millis(first))..=Ulid::last_of(Millis(last))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_floored_on_both_sides_of_2000() {
        assert_eq!(Timestamp(999).unix_ms(), POSTGRES_EPOCH);
        assert_eq!(Timestamp(-1).unix_ms(), POSTGRES_EPOCH - 1);
    }

    #[test]
    fn a_time_outside_48_bits_is_refused() {
        let millis = |micros| Millis::new(Timestamp(micros).unix_ms());
        let first = Millis(0).timestamp().0;
        let last = Millis(Millis::MAX).timestamp().0;
        assert_eq!(millis(first), Ok(Millis(0)));
        assert_eq!(millis(last + 999), Ok(Millis(Millis::MAX)));
        for (early, late) in [(first - 1, last + 1000), (i64::MIN, i64::MAX)] {
            assert_eq!(millis(early), Err(Error::TooEarly));
            assert_eq!(millis(late), Err(Error::TooLate));
        }
    }
}
