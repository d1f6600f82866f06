//! The generator's rule applied to the real clock, real randomness and a remembered last ID.

use std::cell::{Cell, RefCell};

use pgrx::PgLogLevel;
use pgrx::PgSqlErrorCode::{ERRCODE_SYSTEM_ERROR, ERRCODE_WARNING};
use rand::rngs::{ChaCha12Rng, SysRng};
use rand::{Rng, SeedableRng};

use super::clock;
use super::process::ProcessLocal;
use super::report::Report;
use super::shared::SharedUlid;
use crate::id::generator::{self, Next, Stride};
use crate::id::{Error, Millis, Moment, Ulid};

/// Seeded on first use. Only SQL functions use it and the postmaster runs none, so no two
/// processes inherit one state, even where the library is preloaded.
static RANDOM: ProcessLocal<RefCell<Option<ChaCha12Rng>>> = ProcessLocal(RefCell::new(None));
static LAST_IN_CONNECTION: ProcessLocal<Cell<Ulid>> = ProcessLocal(Cell::new(Ulid(0)));
/// As it was before its version bits went in.
static LAST_VERSION_7: ProcessLocal<Cell<Ulid>> = ProcessLocal(Cell::new(Ulid(0)));
/// Our guess at the shared value, which spares reading it before replacing it.
static LAST_SEEN_IN_SERVER: ProcessLocal<Cell<Ulid>> = ProcessLocal(Cell::new(Ulid(0)));

#[inline(always)]
fn random() -> u64 {
    match &mut *RANDOM.0.borrow_mut() {
        Some(random) => random.next_u64(),
        unseeded => seed(unseeded).next_u64(),
    }
}

#[cold]
#[inline(never)]
fn seed(random: &mut Option<ChaCha12Rng>) -> &mut ChaCha12Rng {
    let seeded = ChaCha12Rng::try_from_rng(&mut SysRng);
    random.insert(seeded.unwrap_or_else(|cause| {
        Report::new(ERRCODE_SYSTEM_ERROR, "could not get random bytes from the operating system")
            .detail(format!("{cause}."))
            .raise()
    }))
}

/// An ID of that moment, which leaves the last ID alone.
#[inline]
pub fn at(moment: Moment, stride: Stride) -> Ulid {
    generator::fresh(moment, stride, random)
}

#[inline(always)]
pub fn next_in_connection() -> Result<Ulid, Error> {
    advance_own(&LAST_IN_CONNECTION.0, Stride::Random)
}

#[inline(always)]
pub fn next_version_7() -> Result<Ulid, Error> {
    Ok(advance_own(&LAST_VERSION_7.0, Stride::Version7)?.to_version_7())
}

#[inline(always)]
fn advance_own(last: &Cell<Ulid>, stride: Stride) -> Result<Ulid, Error> {
    advance(last.get(), stride, |_, id| {
        last.set(id);
        Ok(())
    })
}

#[inline(always)]
pub fn next_in_server() -> Result<Ulid, Error> {
    let shared = SharedUlid::get();
    advance(LAST_SEEN_IN_SERVER.0.get(), Stride::One, |last, id| {
        shared.replace(last, id).inspect(|()| LAST_SEEN_IN_SERVER.0.set(id))
    })
}

/// `claim(last, id)` records `id`, or returns the true last ID if that is no longer `last`.
#[inline(always)]
fn advance(
    mut last: Ulid,
    stride: Stride,
    claim: impl Fn(Ulid, Ulid) -> Result<(), Ulid>,
) -> Result<Ulid, Error> {
    let mut now = clock::now()?;
    loop {
        let next = generator::next(last, now, stride, random);
        let (Next::InOrder(id) | Next::Restarted(id)) = next else {
            clock::wait_out(now.time)?;
            now = clock::now()?;
            continue;
        };
        match claim(last, id) {
            Ok(()) => {
                if let Next::Restarted(_) = next {
                    warn_of_step_back(last.time(), now.time);
                }
                return Ok(id);
            }
            Err(newer) => last = newer,
        }
        // We may have stalled since we read the clock. That reading would pass for a step back, or
        // undo one that the others have followed.
        if now.time != last.time() {
            now = clock::now()?;
        }
    }
}

#[cold]
#[inline(never)]
fn warn_of_step_back(last: Millis, now: Millis) {
    let seconds = (last.unix_ms() - now.unix_ms()) / 1000;
    let tolerance = generator::TOLERANCE / 1000;
    Report::new(ERRCODE_WARNING, format!("system clock stepped back by {seconds} seconds"))
        .detail(format!("The clock fell behind by more than {tolerance} seconds, so new IDs sort before the latest ones."))
        .hint("Check the server's time synchronisation.")
        .send(PgLogLevel::WARNING);
}
