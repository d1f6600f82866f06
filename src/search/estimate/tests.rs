//! Estimates from samples as ANALYZE takes them, and from any that a table's owner could write.

use bet_uid_id::{Millis, Ulid};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::*;

const HOUR: i64 = 3_600_000;

fn known(number: u128) -> Value {
    Value::Known(Set::new([(number, number)]))
}

fn milliseconds(first: i64, last: i64) -> Search<Value> {
    let first = known(Ulid::first_of(Millis::clamped(first)).0);
    let last = known(Ulid::last_of(Millis::clamped(last)).0);
    Search(vec![Test::Period { first: Some(first), last: Some(last), millis: None }])
}

fn bet(service: u128, unix_ms: i64) -> Vec<u8> {
    Spelling::Bet.write(service, Ulid::first_of(Millis::clamped(unix_ms)))
}

/// One period that has this share of the rows, in so many large services.
pub fn period_in(services: f64, share: f64) -> Estimate {
    Estimate {
        not_null: 1.0,
        in_periods: share,
        found: share,
        found_at_most: share,
        passed_over: 0.0,
        in_small_services: 0.0,
        services,
        periods: 1.0,
    }
}

/// Of rows that are evenly spread over a thousand hours.
fn analyze(services: u128, seed: u64, age: Age) -> Statistics {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let mut row = || (rng.random_range(0..services), rng.random_range(1000 * HOUR..2000 * HOUR));
    let mut rows: Vec<_> = (0..10_001).map(|_| row()).collect();
    rows.sort();
    let bounds = rows.iter().step_by(100).map(|&(service, time)| bet(service, time)).collect();
    Statistics::new(&Spelling::Bet, false, &Sample { bounds, ..Sample::default() }, age)
}

#[test]
fn an_hour_is_estimated_within_three_times_for_any_number_of_services() {
    let age = Age { now: Millis::clamped(9000 * HOUR), growth: 0.0 };
    for (seed, services) in (0..).zip([1, 2, 7, 20, 33, 50, 100, 200, 2000].repeat(3)) {
        let statistics = analyze(services, seed, age);
        for hour in (1000..2000).step_by(9) {
            let search = milliseconds(hour * HOUR, (hour + 1) * HOUR - 1);
            let ratio = search.estimate(&statistics).found * 1000.0;
            assert!((0.33..3.0).contains(&ratio), "{services} services, hour {hour}: {ratio}");
        }
    }
}

#[test]
fn rows_after_the_histogram_count_unless_the_table_has_long_been_idle() {
    let since = |hour, now, growth| {
        let statistics = analyze(20, 0, Age { now: Millis::clamped(now * HOUR), growth });
        milliseconds(hour * HOUR, i64::MAX).estimate(&statistics).found * 1000.0
    };
    for (hours, truth) in [
        (since(2079, 2080, 0.08), 1.0),
        (since(2010, 2080, 0.08), 70.0),
        (since(2010, 2080, 0.0), 70.0),
        (since(1990, 2500, 0.0), 10.0),
    ] {
        assert!((0.5..2.0).contains(&(hours / truth)), "{hours} for {truth}");
    }
}

#[test]
fn the_rarest_value_is_a_common_one_only_if_all_are_common() {
    let ratio = |common: &[f64], distinct| {
        Frequencies { common: common.into(), nulls: 0.0, distinct }.rarest_over_average(1000.0)
    };
    assert_eq!(ratio(&[0.875, 0.125], 2.0), 0.25);
    assert_eq!(ratio(&[0.875], 8.0), 1.0 / 7.0);
    assert_eq!(ratio(&[], -1.0), 1.0);
}

pub fn any_number(rng: &mut ChaCha8Rng) -> f64 {
    let odd =
        [0.0, 1.0, -1.0, 1e12, -1e12, 1e38, 1e-45, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    if rng.random() { rng.random() } else { odd[rng.random_range(0..odd.len())] }
}

fn any_time(rng: &mut ChaCha8Rng) -> i64 {
    [0, i64::MAX, rng.random_range(0..9), rng.random_range(0..1 << 48)][rng.random_range(0..4)]
}

fn any_search(rng: &mut ChaCha8Rng) -> Search<Value> {
    let value = |rng: &mut ChaCha8Rng| match rng.random_range(0..4) {
        0 => Value::Unknown { is_from_join: rng.random() },
        1 => Value::Known(Set::new([])),
        2 => known(rng.random_range(0..4)),
        _ => known(Ulid::first_of(Millis::clamped(any_time(rng))).0),
    };
    let test = |rng: &mut ChaCha8Rng| match rng.random_range(0..5) {
        0 => Test::Service(value(rng)),
        1 => Test::Services(value(rng)),
        2 => Test::Periods { list: value(rng), millis: rng.random() },
        _ => Test::Period {
            first: rng.random_bool(0.7).then(|| value(rng)),
            last: rng.random_bool(0.7).then(|| value(rng)),
            millis: rng.random_bool(0.2).then(|| rng.random()),
        },
    };
    Search((0..rng.random_range(0..4)).map(|_| test(rng)).collect())
}

/// From statistics whose keys are in any order, and whose numbers are anything.
pub fn any_estimate(rng: &mut ChaCha8Rng) -> Estimate {
    let spelling = [Spelling::Bet, Spelling::Uuid][rng.random_range(0..2)].clone();
    let key = |rng: &mut ChaCha8Rng| match rng.random_range(0..9) {
        0 => b"no key".to_vec(),
        _ => spelling
            .write(rng.random_range(0..4), Ulid::new(Millis::clamped(any_time(rng)), rng.random())),
    };
    let sample = Sample {
        bounds: (0..rng.random_range(0..9)).map(|_| key(rng)).collect(),
        common: (0..rng.random_range(0..4)).map(|_| (key(rng), any_number(rng))).collect(),
        nulls: any_number(rng),
    };
    let age = Age { now: Millis::clamped(any_time(rng)), growth: any_number(rng) };
    any_search(rng).estimate(&Statistics::new(&spelling, rng.random(), &sample, age))
}

#[test]
fn any_statistics_give_shares_from_0_to_1_and_finite_counts() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    for _ in 0..3000 {
        let estimate = any_estimate(rng);
        let common = (0..rng.random_range(0..4)).map(|_| any_number(rng)).collect();
        let frequencies = Frequencies { common, nulls: any_number(rng), distinct: any_number(rng) };
        let shares = [
            estimate.not_null,
            estimate.in_periods,
            estimate.found,
            estimate.found_at_most,
            estimate.passed_over,
            estimate.in_small_services,
            frequencies.rarest_over_average(any_number(rng)),
        ];
        assert!(shares.iter().all(|share| (0.0..=1.0).contains(share)), "{shares:?}");
        assert!((0.0..1e6).contains(&estimate.services), "{estimate:?}");
        assert!((1.0..1e6).contains(&estimate.periods), "{estimate:?}");
    }
}
