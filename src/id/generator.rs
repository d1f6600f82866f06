//! The next ID as a function of the previous one, the clock and random bits.

use super::{Millis, Moment, Ulid};

/// How far the clock may fall behind the previous ID, in milliseconds, with order kept.
pub const TOLERANCE: i64 = 10_000;

/// What separates two IDs of one millisecond.
#[derive(Clone, Copy)]
pub enum Stride {
    /// 64 random bits, so that an ID does not give its neighbours away.
    Random,
    /// The fraction of the millisecond, in the tail's first 12 bits, as `uuidv7()` has it.
    /// Within one fraction it is 56 random bits, above the six low bits that
    /// [`Ulid::to_version_7`] drops. It takes 64 such steps or more to cross a fraction's 244 ns,
    /// so they never carry an ID a microsecond ahead of the clock.
    Version7,
    /// The ULID specification's step of 1 if the previous ID is this one, which the caller got last.
    /// After any other ID the step is random, so that no one can work out someone else's.
    OneAfter(Ulid),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    /// Greater than the previous ID.
    InOrder(Ulid),
    /// The clock stepped back beyond [`TOLERANCE`], and this ID follows it.
    Restarted(Ulid),
    /// The tail is full: ask again once the clock has moved. Asking sooner would favour ever
    /// smaller steps, which can be guessed.
    Wait,
}

/// An ID of that moment, which owes nothing to an earlier one. All of its tail is random, but for
/// the fraction in version 7.
#[inline(always)]
pub fn fresh(moment: Moment, stride: Stride, mut random: impl FnMut() -> u64) -> Ulid {
    let tail = match stride {
        Stride::Version7 => u128::from(moment.fraction()) << 68 | u128::from(random()) << 4,
        Stride::Random | Stride::OneAfter(_) => u128::from(random()) << 64 | u128::from(random()),
    };
    Ulid::new(moment.time, tail)
}

/// `now` must have been read after `last` was, or a stalled caller looks like a clock step.
#[inline(always)]
pub fn next(last: Ulid, now: Moment, stride: Stride, mut random: impl FnMut() -> u64) -> Next {
    let ahead = last.time().0 - now.time.0;
    if ahead < 0 {
        std::hint::cold_path();
        return Next::InOrder(fresh(now, stride, random));
    }
    if ahead > TOLERANCE {
        std::hint::cold_path();
        return Next::Restarted(fresh(now, stride, random));
    }
    if matches!(stride, Stride::Version7) && last < fresh(now, stride, || 0) {
        return Next::InOrder(fresh(now, stride, random));
    }
    let step = match stride {
        Stride::OneAfter(own) if own == last => 1,
        Stride::Random | Stride::OneAfter(_) => u128::from(random().max(1)),
        Stride::Version7 => u128::from((random() >> 8).max(1) << 6),
    };
    if last.tail() + step <= Ulid::TAIL_MAX {
        return Next::InOrder(Ulid(last.0 + step));
    }
    // While a step is absorbed, waiting for the clock could take seconds, so move on. At the
    // very edge of the tolerance that would make our own lead look like a large step.
    match Millis::new(last.time().0 + 1) {
        Ok(time) if (1..TOLERANCE).contains(&ahead) => {
            Next::InOrder(fresh(Moment { time, nanos: 0 }, stride, random))
        }
        _ => Next::Wait,
    }
}

#[cfg(test)]
mod tests {
    use super::Next::{InOrder, Restarted, Wait};
    use super::*;

    const T: i64 = 1_778_939_852_451;
    const FULL: u128 = Ulid::TAIL_MAX;

    fn id(time: i64, tail: u128) -> Ulid {
        Ulid::new(Millis(time), tail)
    }

    /// Runs the rule, which must draw exactly the scripted words.
    fn run(last: Ulid, now: i64, stride: Stride, words: &[u64]) -> Next {
        run_at(last, Moment { time: Millis(now), nanos: 0 }, stride, words)
    }

    fn run_at(last: Ulid, now: Moment, stride: Stride, words: &[u64]) -> Next {
        let mut words = words.iter();
        let next = next(last, now, stride, || *words.next().unwrap());
        assert_eq!(words.len(), 0);
        next
    }

    #[test]
    fn a_new_millisecond_has_80_fresh_bits() {
        for stride in [Stride::Random, Stride::OneAfter(id(T, 5))] {
            assert_eq!(run(id(T, 5), T + 1, stride, &[!0, !0]), InOrder(id(T + 1, FULL)));
            assert_eq!(run(id(T, 5), T + 1, stride, &[0, 0]), InOrder(id(T + 1, 0)));
        }
    }

    #[test]
    fn the_same_millisecond_steps_up_and_never_by_zero() {
        assert_eq!(run(id(T, 1), T, Stride::Random, &[!0]), InOrder(id(T, 1 << 64)));
        assert_eq!(run(id(T, 5), T, Stride::Random, &[0]), InOrder(id(T, 6)));
    }

    #[test]
    fn one_is_added_only_to_the_callers_own_id() {
        let stride = Stride::OneAfter(id(T, 5));
        assert_eq!(run(id(T, 5), T, stride, &[]), InOrder(id(T, 6)));
        assert_eq!(run(id(T, 70), T, stride, &[900]), InOrder(id(T, 970)));
    }

    #[test]
    fn a_version_7_step_survives_the_dropped_bits() {
        let step = |tail, word| match run(id(T, tail), T, Stride::Version7, &[word]) {
            InOrder(next) => next.to_version_7().0 - id(T, tail).to_version_7().0,
            other => panic!("{other:?}"),
        };
        assert_eq!((step(63, 0), step(0, !0)), (1, (1 << 56) - 1));
        assert_eq!(id(T, 0).to_version_7().to_uuid(), "019e3113-f6a3-7000-8000-000000000000");
        assert_eq!(id(T, FULL).to_version_7().to_uuid(), "019e3113-f6a3-7fff-bfff-ffffffffffff");
        assert_eq!(run(id(T, FULL - 63), T, Stride::Version7, &[0]), Wait);
    }

    #[test]
    fn version_7_starts_afresh_in_each_fraction_and_keeps_order_when_the_clock_steps_back() {
        let after = |last, time, nanos, word| match run_at(
            last,
            Moment { time: Millis(time), nanos },
            Stride::Version7,
            &[word],
        ) {
            InOrder(next) => next.to_version_7().to_uuid(),
            other => panic!("{other:?}"),
        };
        let half = id(T, 1 << 79);
        assert_eq!(after(half, T, 500_245, 0), "019e3113-f6a3-7801-8000-000000000000");
        assert_eq!(after(half, T, 999_999, !0), "019e3113-f6a3-7fff-bfff-ffffffffffff");
        assert_eq!(after(half, T + 1, 250_000, !0), "019e3113-f6a4-7400-bfff-ffffffffffff");
        for (time, nanos) in [(T, 500_244), (T, 0), (T - 1, 999_999), (T - TOLERANCE, 999_999)] {
            assert_eq!(after(half, time, nanos, !0), "019e3113-f6a3-7800-80ff-ffffffffffff");
        }
        assert_eq!(run(id(T, FULL), T - 1, Stride::Version7, &[0, 4]), InOrder(id(T + 1, 64)));
    }

    #[test]
    fn a_full_tail_waits_for_the_clock() {
        assert_eq!(run(id(T, FULL - 2), T, Stride::Random, &[2]), InOrder(id(T, FULL)));
        assert_eq!(run(id(T, FULL - 2), T, Stride::Random, &[3]), Wait);
        assert_eq!(run(id(T, FULL), T, Stride::OneAfter(id(T, FULL)), &[]), Wait);
    }

    #[test]
    fn a_small_step_back_keeps_order() {
        for back in [1, 9000, TOLERANCE] {
            assert_eq!(run(id(T, 5), T - back, Stride::Random, &[2]), InOrder(id(T, 7)));
        }
    }

    #[test]
    fn a_full_tail_moves_on_during_a_step_but_never_past_the_tolerance_or_the_last_time() {
        assert_eq!(run(id(T, FULL), T - 1, Stride::Random, &[1, 0, 9]), InOrder(id(T + 1, 9)));
        assert_eq!(run(id(T, FULL), T - TOLERANCE, Stride::Random, &[1]), Wait);
        assert_eq!(run(Ulid(u128::MAX), (1 << 48) - 2, Stride::Random, &[1]), Wait);
    }

    #[test]
    fn a_large_step_back_is_followed_once() {
        let now = T - TOLERANCE - 1;
        assert_eq!(run(id(T, 5), now, Stride::Random, &[0, 9]), Restarted(id(now, 9)));
        assert_eq!(run(id(now, 9), now, Stride::Random, &[1]), InOrder(id(now, 10)));
    }
}
