//! Time zones and the units of `date_trunc`, read as PostgreSQL reads them, but with no error for an unknown one.

use std::ffi::{CString, c_char, c_int};
use std::ops::RangeInclusive;
use std::ptr::null_mut;

use pgrx::pg_sys;

use super::compat;
use crate::id::Timestamp;
use crate::search::spans::{Bins, DAY, HOUR, MOST_OFFSET, SECOND};

/// PostgreSQL can convert all these times, and they reach far beyond those of ULIDs.
const NEAR_ULIDS: RangeInclusive<i64> = -100 * 365 * DAY..=10_000 * 365 * DAY;
/// 2000-01-01 in Unix seconds.
const POSTGRES_EPOCH: i64 = 946_684_800;

/// When the connection's time zone shows this time. One far outside the times of ULIDs moves closer, to where
/// it compares the same with all of them and cannot overflow.
pub fn instant_of(local_micros: i64) -> Timestamp {
    let near = local_micros.clamp(*NEAR_ULIDS.start(), *NEAR_ULIDS.end());
    Timestamp(compat::timestamp_to_timestamptz(near))
}

pub struct Zone(Rules);

enum Rules {
    /// In microseconds east of UTC.
    Fixed(i64),
    /// The server keeps a zone for good once it has loaded it.
    Named(*mut pg_sys::pg_tz),
    /// An abbreviation whose meaning in that zone has changed over the years.
    Abbreviation(*mut pg_sys::pg_tz, CString),
}

impl Zone {
    pub fn of_session() -> Self {
        // SAFETY: it is a setting.
        Self(Rules::Named(unsafe { pg_sys::session_timezone }))
    }

    /// This follows `DecodeTimezoneName`. It gives no zone that counts leap seconds, such as `right/UTC`, because
    /// those shift its local times by more than its offsets. A session cannot have such a zone.
    pub fn named(name: &[u8]) -> Option<Self> {
        let name =
            CString::new(name).ok().filter(|_| name.len() <= pg_sys::TZ_STRLEN_MAX as usize)?;
        let mut seconds = 0;
        let mut zone = null_mut();
        // SAFETY: both look-ups take a C string, and the first writes one of the two results.
        let rules = unsafe {
            match compat::decode_timezone_abbreviation(
                lowercase(name.as_bytes()),
                &mut seconds,
                &mut zone,
            )? {
                pg_sys::TZ | pg_sys::DTZ => Rules::Fixed(i64::from(seconds) * SECOND),
                pg_sys::DYNTZ => Rules::Abbreviation(zone, name),
                _ => Rules::Named(pg_sys::pg_tzset(name.as_ptr()).as_mut()?),
            }
        };
        let counts_leap_seconds = match rules {
            Rules::Fixed(_) => false,
            // SAFETY: it only computes.
            Rules::Named(zone) | Rules::Abbreviation(zone, _) => unsafe {
                !pg_sys::pg_tz_acceptable(zone)
            },
        };
        (!counts_leap_seconds).then_some(Self(rules))
    }

    /// The least and the greatest offset that it has in this span of instants.
    pub fn offsets(&self, instants: RangeInclusive<i64>) -> RangeInclusive<i64> {
        pgrx::check_for_interrupts!();
        let unknown = -MOST_OFFSET..=MOST_OFFSET;
        let zone = match self.0 {
            Rules::Fixed(offset) => return offset..=offset,
            _ if !NEAR_ULIDS.contains(instants.start()) || !NEAR_ULIDS.contains(instants.end()) => {
                return unknown;
            }
            Rules::Named(zone) | Rules::Abbreviation(zone, _) => zone,
        };
        let unix_seconds = |micros: &i64| micros.div_euclid(SECOND) + POSTGRES_EPOCH;
        let mut from = unix_seconds(instants.start());
        let until = unix_seconds(instants.end());
        let mut least = i64::MAX;
        let mut greatest = i64::MIN;
        while from <= until {
            let mut offset = 0;
            let mut change = 0;
            let mut next_offset = 0;
            // SAFETY: it only computes, and writes the offset at `from`, when that changes next, and to what.
            let found = unsafe {
                pg_sys::pg_next_dst_boundary(
                    &from,
                    &mut offset,
                    &mut 0,
                    &mut change,
                    &mut next_offset,
                    &mut 0,
                    zone,
                )
            };
            if found < 0 {
                return unknown;
            }
            // A rule for summer time all year has a winter that lasts no time, and PostgreSQL still reads some
            // local times by it.
            let next_offset = (found > 0 && change <= until).then_some(next_offset);
            // `AT TIME ZONE` goes by the abbreviation's meaning, and `date_trunc` by its zone.
            for seconds in [Some(offset), next_offset, self.meaning_at(from)].into_iter().flatten()
            {
                (least, greatest) = (least.min(seconds), greatest.max(seconds));
            }
            from = if found > 0 { change.max(from + 1) } else { i64::MAX };
        }
        least * SECOND..=greatest * SECOND
    }

    /// What an abbreviation means at a time near those of ULIDs, in seconds east of UTC.
    fn meaning_at(&self, unix_seconds: i64) -> Option<i64> {
        let Rules::Abbreviation(zone, name) = &self.0 else { return None };
        let instant = (unix_seconds - POSTGRES_EPOCH) * SECOND;
        // SAFETY: it only computes.
        let west = unsafe {
            pg_sys::DetermineTimeZoneAbbrevOffsetTS(instant, name.as_ptr(), *zone, &mut 0)
        };
        Some(-i64::from(west))
    }
}

/// What `date_trunc` rounds down to with this unit.
pub fn bins_of_unit(unit: &[u8]) -> Option<Bins> {
    let mut code: c_int = 0;
    // SAFETY: it takes a C string, and writes the code.
    if unsafe { pg_sys::DecodeUnits(0, lowercase(unit), &mut code) } != pg_sys::UNITS as c_int {
        return None;
    }
    let even = |length| Bins { length, origin: Some(0) };
    let at_most = |days: i64| Bins { length: days * DAY, origin: None };
    Some(match code as u32 {
        pg_sys::DTK_MICROSEC => even(1),
        pg_sys::DTK_MILLISEC => even(1000),
        pg_sys::DTK_SECOND => even(SECOND),
        pg_sys::DTK_MINUTE => even(60 * SECOND),
        pg_sys::DTK_HOUR => even(HOUR),
        pg_sys::DTK_DAY => even(DAY),
        // 2000-01-03 was a Monday.
        pg_sys::DTK_WEEK => Bins { length: 7 * DAY, origin: Some(2 * DAY) },
        pg_sys::DTK_MONTH => at_most(31),
        pg_sys::DTK_QUARTER => at_most(92),
        pg_sys::DTK_YEAR => at_most(366),
        pg_sys::DTK_DECADE => at_most(3660),
        pg_sys::DTK_CENTURY => at_most(36_600),
        pg_sys::DTK_MILLENNIUM => at_most(366_000),
        _ => return None,
    })
}

/// A C string in the current memory context.
fn lowercase(word: &[u8]) -> *mut c_char {
    // SAFETY: it reads so many bytes, and no text is longer than a C `int` can count.
    unsafe {
        pg_sys::downcase_truncate_identifier(word.as_ptr().cast(), word.len() as c_int, false)
    }
}
