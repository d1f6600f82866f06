//! The system's clock.

use crate::id::{Error, Millis, Moment};

/// The wall clock that `clock_timestamp()` reads. Linux serves it without a system call.
#[inline(always)]
pub fn now() -> Result<Moment, Error> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable. With this clock and a valid pointer the call cannot fail.
    unsafe { libc::clock_gettime(libc::CLOCK_REALTIME, &mut time) };
    let millis = time.tv_nsec as u32 / 1_000_000;
    let nanos = time.tv_nsec as u32 % 1_000_000;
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
