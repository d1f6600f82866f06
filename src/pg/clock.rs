//! The system's clock, and the connection's time zone.

use std::ops::RangeInclusive;

use pgrx::pg_sys;

use super::compat;
use crate::id::{Error, Millis, Moment, Timestamp};

/// The wall clock that `clock_timestamp()` reads. Linux serves it without a system call.
#[inline(always)]
pub fn now() -> Result<Moment, Error> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable. With this clock and a valid pointer the call cannot fail.
    unsafe { libc::clock_gettime(libc::CLOCK_REALTIME, &mut time) };
    let (millis, nanos) = (time.tv_nsec as u32 / 1_000_000, time.tv_nsec as u32 % 1_000_000);
    Ok(Moment { time: Millis::new(time.tv_sec * 1000 + i64::from(millis))?, nanos })
}

/// Spins for at most a millisecond, unless the clock stands still; a cancel ends that too.
#[cold]
#[inline(never)]
pub fn wait_out(millisecond: Millis) -> Result<(), Error> {
    while now()?.time == millisecond {
        pgrx::check_for_interrupts!();
    }
    Ok(())
}

/// A local time far outside those of ULIDs moves closer, to where it compares the same with all of
/// them and cannot overflow.
fn near_ulids(local_micros: i64) -> i64 {
    const YEAR: i64 = 365 * 86_400_000_000;
    local_micros.clamp(-100 * YEAR, 10_000 * YEAR)
}

/// When the connection's time zone shows this time.
pub fn instant_of(local_micros: i64) -> Timestamp {
    Timestamp(compat::timestamp_to_timestamptz(near_ulids(local_micros)))
}

/// Before this span the connection's time zone shows only earlier times, and after it none. It is
/// longer than an instant near a change of the clocks, which may pass a time twice or not at all.
pub fn instants_around(local_micros: i64) -> RangeInclusive<Timestamp> {
    /// In seconds, more than any zone differs from UTC.
    const REACH: i64 = 8 * 86_400;
    let local = near_ulids(local_micros);
    let middle = Timestamp(local).unix_ms() / 1000;
    let (mut from, mut least, mut greatest) = (middle - REACH, REACH, -REACH);
    while from <= middle + REACH {
        let (mut offset, mut change) = (0, 0);
        // SAFETY: it only computes, and writes the offset at `from` and when that changes next.
        let found = unsafe {
            pg_sys::pg_next_dst_boundary(
                &from,
                &mut offset,
                &mut 0,
                &mut change,
                &mut 0,
                &mut 0,
                pg_sys::session_timezone,
            )
        };
        (least, greatest) =
            if found < 0 { (-REACH, REACH) } else { (least.min(offset), greatest.max(offset)) };
        from = if found > 0 { change } else { i64::MAX };
    }
    Timestamp(local - greatest * 1_000_000)..=Timestamp(local - least * 1_000_000)
}
