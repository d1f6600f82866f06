//! Searches on an index in memory, against a filter and a sort.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use bet_uid_id::{BetUid, Millis, ServiceUid, Ulid};

const HOUR: i64 = 3_600_000;

fn id(service: u128, ms: i64, tail: u128) -> BetUid {
    BetUid::new(ServiceUid::from_number(service), Ulid::new(Millis::clamped(ms), tail))
}

fn period(first: Ulid, last: Ulid) -> Test<Value> {
    Test { first: Some(Value::Ulid(first)), last: Some(Value::Ulid(last)), ..Test::NOT_NULL }
}

fn milliseconds(first: i64, last: i64) -> Search<Value> {
    let (first, last) = (Millis::clamped(first), Millis::clamped(last));
    Search { tests: vec![period(Ulid::first_of(first), Ulid::last_of(last))] }
}

/// Row `n` has key `n`. It counts what is asked of it.
#[derive(Default)]
struct Memory {
    keys: Vec<Option<BetUid>>,
    descending: bool,
    /// The rows with a key, in the direction of the scan.
    sorted: Vec<usize>,
    nulls: Vec<usize>,
    /// Whether it is among the NULLs, and at which of them. `None` after the end.
    cursor: Option<(bool, usize)>,
    seeks: usize,
    steps: usize,
}

impl Memory {
    fn new(keys: Vec<Option<BetUid>>, descending: bool) -> Self {
        let (mut sorted, nulls): (Vec<_>, _) =
            (0..keys.len()).partition(|&row| keys[row].is_some());
        sorted.sort_by_key(|&row| keys[row].map(BetUid::to_text));
        if descending {
            sorted.reverse();
        }
        Self { keys, descending, sorted, nulls, ..Self::default() }
    }

    fn scan(&mut self, search: &Search<Value>, order: Option<Order>, limit: usize) -> Vec<usize> {
        let mut scan = Scan::new(search, order, 4096);
        if order.is_none() && limit == usize::MAX {
            scan = scan.for_all_rows();
        }
        std::iter::from_fn(|| scan.next(self)).take(limit).map(|row| row.0 as usize).collect()
    }
}

impl Index for Memory {
    fn seek(&mut self, key: BetUid) {
        let is_before = |&row: &usize| {
            let order = self.keys[row].unwrap().to_text().cmp(&key.to_text());
            if self.descending { order.is_gt() } else { order.is_lt() }
        };
        self.cursor = Some((false, self.sorted.partition_point(is_before)));
        self.seeks += 1;
    }

    fn seek_nulls(&mut self) {
        self.cursor = Some((true, 0));
    }

    fn next(&mut self) -> Option<(Option<BetUid>, Row)> {
        let (among_nulls, at) = self.cursor.take().expect("a seek comes first");
        let row = *(if among_nulls { &self.nulls } else { &self.sorted }).get(at)?;
        self.cursor = Some((among_nulls, at + 1));
        self.steps += 1;
        Some((self.keys[row], Row(row as u64)))
    }

    fn release(&mut self) {
        self.cursor = None;
    }

    fn check_row(&mut self) -> bool {
        true
    }
}

#[test]
fn a_scan_gives_each_wanted_row_once_and_in_order() {
    for seed in 0..500 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let services = [0, 1, 2, 77, 1 << 50, ServiceUid::LAST - 1, ServiceUid::LAST];
        let service = |rng: &mut ChaCha8Rng| services[rng.random_range(0..services.len())];
        let any_id = |rng: &mut ChaCha8Rng| {
            let ms = [0, i64::MAX, rng.random_range(0..9), rng.random_range(0..9)];
            let tail = [0, u128::MAX, 5, rng.random()];
            id(service(rng), ms[rng.random_range(0..4)], tail[rng.random_range(0..4)])
        };
        let count = [0, 5, 60, 700][rng.random_range(0..4)];
        let keys: Vec<_> = (0..count).map(|_| rng.random_bool(0.95).then(|| any_id(rng))).collect();

        let mut search = Search { tests: Vec::new() };
        let mut wanted: Vec<_> = (0..count).collect();
        if rng.random_bool(0.6) {
            let ulids = any_id(rng).ulid()..=any_id(rng).ulid();
            wanted.retain(|&row| keys[row].is_some_and(|key| ulids.contains(&key.ulid())));
            search.tests.push(period(*ulids.start(), *ulids.end()));
        }
        while rng.random_bool(0.3) {
            let list: Vec<_> = (0..5).map(|_| ServiceUid::from_number(service(rng))).collect();
            wanted.retain(|&row| keys[row].is_some_and(|key| list.contains(&key.service())));
            search
                .tests
                .push(Test { services: Services::List(Value::Services(list)), ..Test::NOT_NULL });
        }
        let sequence =
            [None, Some(Sequence::ByKey), Some(Sequence::ByTime)][rng.random_range(0..3)];
        let order = sequence.map(|sequence| Order {
            sequence,
            descending: rng.random(),
            nulls_first: rng.random(),
        });

        let descending = order.is_some_and(|it| it.descending);
        let limit = if rng.random() { count + 1 } else { usize::MAX };
        let mut found = Memory::new(keys.clone(), descending).scan(&search, order, limit);
        if let Some(Order { sequence, nulls_first, .. }) = order {
            let time = |key: BetUid| (sequence == Sequence::ByTime).then(|| key.time().unix_ms());
            let rank = |&row: &usize| {
                let is_last = keys[row].is_none() == (nulls_first == descending);
                (is_last, keys[row].map(|key| (time(key), key.to_text())))
            };
            let in_order = |a: &usize, b: &usize| {
                if descending { rank(a) >= rank(b) } else { rank(a) <= rank(b) }
            };
            assert!(found.is_sorted_by(in_order), "seed {seed}");
        }
        found.sort();
        assert_eq!(found, wanted, "seed {seed}");
    }
}

fn evenly(services: u128, rows: i64) -> Vec<Option<BetUid>> {
    (0..rows).map(|row| Some(id(row as u128 % services * 1000, row, 0))).collect()
}

#[test]
fn a_large_service_costs_two_descents_and_a_small_one_none() {
    let mut index = Memory::new(evenly(20, 20_000), false);
    assert_eq!(index.scan(&milliseconds(9000, 9099), None, usize::MAX).len(), 100);
    assert!(index.seeks <= 41 && index.steps < 300, "{} {}", index.seeks, index.steps);

    let mut index = Memory::new(evenly(20, 20_000), true);
    let newest = Order { sequence: Sequence::ByTime, descending: true, nulls_first: false };
    assert_eq!(index.scan(&Search { tests: Vec::new() }, Some(newest), 2), [19_999, 19_998]);
    assert!(index.seeks <= 21 && index.steps < 200, "{} {}", index.seeks, index.steps);

    let mut index = Memory::new(evenly(2000, 20_000), false);
    assert_eq!(index.scan(&milliseconds(9000, 9099), None, usize::MAX).len(), 100);
    assert!(index.seeks < 50, "{}", index.seeks);
}

#[test]
fn a_service_gets_only_the_ends_that_no_time_gives() {
    let service = |name| Test { services: Services::One(name), ..Test::NOT_NULL };
    let since = Test { first: Some("t"), ..Test::NOT_NULL };
    let list = Test { services: Services::List("l"), ..Test::NOT_NULL };
    let bound = |side, service, ulid| Bound { side, service: Some(service), ulid };
    assert_eq!(
        Search { tests: vec![since, service("a"), list, service("b")] }.bounds(),
        [
            vec![bound(Side::Lower, "a", Some("t"))],
            vec![bound(Side::Upper, "a", None)],
            vec![],
            vec![bound(Side::Lower, "b", None), bound(Side::Upper, "b", None)],
        ]
    );
}

/// As ANALYZE makes it of rows that are evenly spread over a thousand hours.
fn histogram(services: u128, seed: u64, age: Age) -> Histogram {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let mut row = || (rng.random_range(0..services), rng.random_range(1000 * HOUR..2000 * HOUR));
    let mut sample: Vec<_> = (0..10_001).map(|_| row()).collect();
    sample.sort();
    let bound = |&(service, ms)| (Some(ServiceUid::from_number(service)), Millis::clamped(ms));
    Histogram::new(&sample.iter().step_by(100).map(bound).collect::<Vec<_>>(), age).unwrap()
}

#[test]
fn an_hour_is_estimated_within_three_times_for_any_number_of_services() {
    let age = Age { now: Millis::clamped(9000 * HOUR), growth: 0.0 };
    for (seed, services) in [1, 2, 7, 20, 33, 50, 100, 200, 2000].repeat(3).into_iter().enumerate()
    {
        let histogram = histogram(services, seed as u64, age);
        for hour in (1000..2000).step_by(9) {
            let search = milliseconds(hour * HOUR, (hour + 1) * HOUR - 1);
            let ratio = search.selectivity(Some(&histogram), Source::Query) * 1000.0;
            assert!((0.33..3.0).contains(&ratio), "{services} services, hour {hour}: {ratio}");
        }
    }
}

#[test]
fn rows_after_the_histogram_count_only_if_the_table_has_grown() {
    let since = |hour, now, growth| {
        let histogram = histogram(20, 0, Age { now: Millis::clamped(now * HOUR), growth });
        milliseconds(hour * HOUR, i64::MAX).selectivity(Some(&histogram), Source::Query) * 1000.0
    };
    for (hours, truth) in [
        (since(2079, 2080, 0.08), 1.0),
        (since(2010, 2080, 0.08), 70.0),
        (since(1990, 2080, 0.0), 10.0),
    ] {
        assert!((0.5..2.0).contains(&(hours / truth)), "{hours} for {truth}");
    }
}
