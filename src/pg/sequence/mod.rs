//! The generator's rule applied to the real clock, real randomness and the server's last ID.

#[allow(unsafe_code)]
mod clock;
#[allow(unsafe_code)]
mod shared;

use std::cell::{Cell, OnceCell, RefCell};

use pgrx::PgLogLevel;
use pgrx::PgSqlErrorCode::{ERRCODE_SYSTEM_ERROR, ERRCODE_WARNING};
use rand::rngs::{ChaCha12Rng, SysRng};
use rand::{Rng, SeedableRng};

use self::shared::{Sequence, Sequences};
use crate::id::generator::{self, Next, Stride};
use crate::id::{Error, Millis, Moment, Ulid};
use crate::pg::sys::report::Report;

/// What one process keeps between calls.
struct Mint {
    sequences: OnceCell<&'static Sequences>,
    /// Our guess at the last ID of each sequence, which spares reading it before replacing it.
    last_seen: [Cell<Ulid>; 2],
    /// What [`next_by_one`] gave last.
    last_counted: Cell<Ulid>,
    /// The millisecond in which the system seeded it, and the only one in which it is used. So two
    /// servers that are resumed from one memory snapshot part ways when that millisecond ends.
    random: RefCell<Option<(Millis, ChaCha12Rng)>>,
}

thread_local! {
    /// It is a reference so that the work can happen outside `with`. The compiler does not inline that,
    /// and code within it would test the stride on every call.
    static MINT: &'static Mint = Box::leak(Box::new(Mint {
        sequences: OnceCell::new(),
        last_seen: [const { Cell::new(Ulid(0)) }; 2],
        last_counted: Cell::new(Ulid(0)),
        random: RefCell::new(None),
    }));
}

/// An ID of that moment, which takes no part in any sequence.
#[inline]
pub fn at(moment: Moment, stride: Stride) -> Result<Ulid, Error> {
    let now = clock::now()?.time;
    Ok(MINT.with(|mint| generator::fresh(moment, stride, || mint.random(now))))
}

/// The next ID of the server's sequence for this stride.
#[inline(always)]
pub fn next(stride: Stride) -> Result<Ulid, Error> {
    MINT.with(|mint| *mint).next(stride)
}

/// The next ID of the sequence of ULIDs, which is 1 greater if this process got the last one from here too.
#[inline(always)]
pub fn next_by_one() -> Result<Ulid, Error> {
    let mint = MINT.with(|mint| *mint);
    let id = mint.next(Stride::OneAfter(mint.last_counted.get()))?;
    mint.last_counted.set(id);
    Ok(id)
}

impl Mint {
    #[inline(always)]
    fn next(&self, stride: Stride) -> Result<Ulid, Error> {
        let sequences = self.sequences.get_or_init(Sequences::attach);
        let sequence = match stride {
            Stride::Random | Stride::OneAfter(_) => Sequence::Ulids,
            Stride::Version7 => Sequence::Version7,
        };
        let mut last = self.last_seen[sequence as usize].get();
        let mut now = clock::now()?;
        loop {
            let next = generator::next(last, now, stride, || self.random(now.time));
            let (Next::InOrder(id) | Next::Restarted(id)) = next else {
                clock::wait_out(now.time)?;
                now = clock::now()?;
                continue;
            };
            match sequences.replace(sequence, last, id) {
                Ok(()) => {
                    self.last_seen[sequence as usize].set(id);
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

    #[inline(always)]
    fn random(&self, now: Millis) -> u64 {
        match &mut *self.random.borrow_mut() {
            Some((seeded_at, random)) if *seeded_at == now => random.next_u64(),
            stale => seed(stale, now).next_u64(),
        }
    }
}

#[cold]
#[inline(never)]
fn seed(random: &mut Option<(Millis, ChaCha12Rng)>, now: Millis) -> &mut ChaCha12Rng {
    let seeded = ChaCha12Rng::try_from_rng(&mut SysRng).unwrap_or_else(|cause| {
        Report::new(ERRCODE_SYSTEM_ERROR, "could not get random bytes from the operating system")
            .detail(format!("{cause}."))
            .raise()
    });
    &mut random.insert((now, seeded)).1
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
