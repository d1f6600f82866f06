//! Searches on an index in memory, against a filter and a sort.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use bet_uid_id::{Millis, ServiceUid, Ulid};

const HOUR: i64 = 3_600_000;
const BET: &Spelling = &Spelling::Bet;

/// A service's number and a ULID.
type Id = (u128, Ulid);

fn id(service: u128, ms: i64, tail: u128) -> Id {
    (service, Ulid::new(Millis::clamped(ms), tail))
}

fn value(numbers: impl IntoIterator<Item = u128>) -> Value {
    Value::Known(Set::new(numbers.into_iter().map(|number| (number, number))))
}

fn period(first: Ulid, last: Ulid) -> Test<Value> {
    Test::Period { first: Some(value([first.0])), last: Some(value([last.0])), millis: None }
}

fn milliseconds(first: i64, last: i64) -> Search<Value> {
    let (first, last) = (Millis::clamped(first), Millis::clamped(last));
    Search(vec![period(Ulid::first_of(first), Ulid::last_of(last))])
}

/// Row `n` has key `n`, which is empty for NULL. It counts what is asked of it.
#[derive(Default)]
struct Memory {
    keys: Vec<Vec<u8>>,
    descending: bool,
    /// The rows with a key, in the direction of the scan.
    sorted: Vec<usize>,
    nulls: Vec<usize>,
    dead: Vec<usize>,
    forgotten: Vec<usize>,
    /// Whether it is among the NULLs, and at which of them. `None` after the end.
    cursor: Option<(bool, usize)>,
    seeks: usize,
    steps: usize,
}

impl Memory {
    fn new(ids: &[Option<Id>], spelling: &Spelling, descending: bool) -> Self {
        let write =
            |id: &Option<Id>| id.map_or(vec![], |(service, ulid)| spelling.write(service, ulid));
        let keys: Vec<_> = ids.iter().map(write).collect();
        let (mut sorted, nulls): (Vec<_>, _) = (0..ids.len()).partition(|&row| ids[row].is_some());
        sorted.sort_by_key(|&row| &keys[row]);
        if descending {
            sorted.reverse();
        }
        Self { keys, descending, sorted, nulls, ..Self::default() }
    }

    fn scan(
        &mut self,
        search: &Search<Value>,
        spelling: &Spelling,
        demand: Demand,
        limit: usize,
    ) -> Vec<usize> {
        let (mut scan, mut rows) = (Scan::new(search, spelling, demand, 1024), Vec::new());
        while rows.len() < limit
            && let Some(Row(row)) = scan.next(self)
        {
            if self.dead.contains(&(row as usize)) {
                scan.found_dead()
            } else {
                rows.push(row as usize)
            }
        }
        rows
    }
}

impl Index for Memory {
    fn seek(&mut self, key: &[u8]) {
        let is_before = |&row: &usize| {
            let order = self.keys[row][..].cmp(key);
            if self.descending { order.is_gt() } else { order.is_lt() }
        };
        self.sorted.retain(|row| !self.forgotten.contains(row));
        self.cursor = Some((false, self.sorted.partition_point(is_before)));
        self.seeks += 1;
    }

    fn seek_nulls(&mut self) {
        self.cursor = Some((true, 0));
    }

    fn next(&mut self) -> Option<(&[u8], Row)> {
        let (among_nulls, at) = self.cursor.take().expect("a seek comes first");
        let row = *(if among_nulls { &self.nulls } else { &self.sorted }).get(at)?;
        self.cursor = Some((among_nulls, at + 1));
        self.steps += 1;
        Some((&self.keys[row], Row(row as u64)))
    }

    fn release(&mut self) {
        self.cursor = None;
    }

    fn is_visible(&mut self) -> bool {
        let row = self.sorted[self.cursor.expect("it is at an entry").1 - 1];
        self.forgotten.extend(self.dead.iter().find(|&&dead| dead == row));
        !self.dead.contains(&row)
    }
}

#[test]
fn a_scan_gives_each_wanted_row_once_and_in_order() {
    let text = |prefix: &[u8], lowercase| Spelling::text(prefix, lowercase).unwrap();
    for seed in 0..1000 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let spelling = &[BET, BET, &Spelling::Uuid, &text(b"", false), &text(b"inv_", true)]
            [seed as usize % 5]
            .clone();
        let services = [0, 1, 2, 77, 1 << 50, ServiceUid::LAST - 1, ServiceUid::LAST];
        let services = &services[..if spelling.has_service() { 7 } else { 1 }];
        let any_id = |rng: &mut ChaCha8Rng| {
            let ms = [0, i64::MAX, rng.random_range(0..9), rng.random_range(0..9)];
            let tail = [0, u128::MAX, Ulid(5).to_version_7().0, rng.random()];
            let service = services[rng.random_range(0..services.len())];
            id(service, ms[rng.random_range(0..4)], tail[rng.random_range(0..4)])
        };
        let count = [0, 5, 60, 700][rng.random_range(0..4)];
        let ids: Vec<_> = (0..count).map(|_| rng.random_bool(0.95).then(|| any_id(rng))).collect();

        let (mut search, mut wanted) = (Search(Vec::new()), Vec::from_iter(0..count));
        let mut add = |test, passes: &dyn Fn(Id) -> bool| {
            search.0.push(test);
            wanted.retain(|&row| ids[row].is_some_and(passes));
        };
        while rng.random_bool(0.5) {
            let periods: Vec<_> =
                (0..rng.random_range(1..5)).map(|_| any_id(rng).1..=any_id(rng).1).collect();
            let arms = periods.iter().map(|it| Search(vec![period(*it.start(), *it.end())]));
            add(Test::AnyOf(Part::Time, arms.collect()), &|id| {
                periods.iter().any(|it| it.contains(&id.1))
            });
        }
        while rng.random_bool(0.3) {
            let list: Vec<_> = (0..5).map(|_| any_id(rng).0).collect();
            add(Test::Services(value(list.clone())), &|id| list.contains(&id.0));
        }
        if rng.random_bool(0.2) {
            add(Test::Version7, &|id| id.1.is_version_7());
        }
        let (descending, nulls_first) = (rng.random(), rng.random());
        let sorted = |sequence| Demand::Sorted(Order { sequence, descending, nulls_first });
        let demands =
            [Demand::SomeRows, Demand::AllRows, sorted(Sequence::ByKey), sorted(Sequence::ByTime)];
        let demand = demands[rng.random_range(0..4)];

        let mut index = Memory::new(&ids, spelling, descending && demand.order().is_some());
        index.dead = (0..count).filter(|_| rng.random_bool(0.1)).collect();
        wanted.retain(|row| !index.dead.contains(row));
        let mut found = index.scan(&search, spelling, demand, usize::MAX);
        if let Some(Order { sequence, .. }) = demand.order() {
            let time = |id: Id| (sequence == Sequence::ByTime).then(|| id.1.time().unix_ms());
            let rank = |&row: &usize| {
                let is_last = ids[row].is_none() == (nulls_first == descending);
                (is_last, ids[row].map(|id| (time(id), id.0, id.1.0)))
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

fn evenly(services: u128, descending: bool) -> Memory {
    let ids: Vec<_> =
        (0..20_000).map(|row| Some(id(row as u128 % services * 1000, row, 0))).collect();
    Memory::new(&ids, BET, descending)
}

#[test]
fn a_large_service_costs_two_descents_and_a_small_one_none() {
    let mut index = evenly(20, false);
    assert_eq!(index.scan(&milliseconds(9000, 9099), BET, Demand::AllRows, usize::MAX).len(), 100);
    assert!(index.seeks <= 41 && index.steps < 300, "{} {}", index.seeks, index.steps);

    let mut index = evenly(20, true);
    let newest = Order { sequence: Sequence::ByTime, descending: true, nulls_first: false };
    assert_eq!(index.scan(&Search(Vec::new()), BET, Demand::Sorted(newest), 2), [19_999, 19_998]);
    assert!(index.seeks <= 21 && index.steps < 200, "{} {}", index.seeks, index.steps);

    let mut index = evenly(2000, false);
    assert_eq!(index.scan(&milliseconds(9000, 9099), BET, Demand::AllRows, usize::MAX).len(), 100);
    assert!(index.seeks < 50, "{}", index.seeks);
}

#[test]
fn the_first_row_does_not_wait_for_a_second() {
    let mut index = evenly(2000, false);
    assert_eq!(index.scan(&milliseconds(0, 0), BET, Demand::SomeRows, 1), [0]);
    assert_eq!((index.seeks, index.steps), (1, 2));
}

#[test]
fn only_an_or_of_one_part_is_exact() {
    let (time, service) =
        (Test::Period { first: Some(0), last: None, millis: None }, Test::Service(0));
    let any_of = |a: &[&Test<i32>], b: &[&Test<i32>]| {
        let (search, is_exact) =
            Search::any_of(&[a, b].map(|it| Search(it.iter().copied().cloned().collect())));
        (search.0.len(), is_exact)
    };
    assert_eq!(any_of(&[&time], &[&time, &time]), (1, true));
    assert_eq!(any_of(&[&time, &Test::Version7], &[&time, &Test::Version7]), (2, true));
    assert_eq!(any_of(&[&time, &Test::Version7], &[&time]), (1, false));
    assert_eq!(any_of(&[&time, &service], &[&time, &service]), (2, false));
    assert_eq!(any_of(&[&time], &[&service]), (0, false));
}

#[test]
fn a_service_gets_only_the_ends_that_no_time_gives() {
    let since = Test::Period { first: Some("t"), last: None, millis: None };
    let bound = |side, service, ulid| Bound { side, service: Some(service), ulid };
    assert_eq!(
        Search(vec![since, Test::Service("a"), Test::Services("l"), Test::Service("b")]).bounds(),
        [
            bound(Side::Lower, "a", Some("t")),
            bound(Side::Lower, "b", None),
            bound(Side::Upper, "a", None),
            bound(Side::Upper, "b", None),
        ]
    );
}

/// As ANALYZE makes it of rows that are evenly spread over a thousand hours.
fn statistics(services: u128, seed: u64, age: Age) -> Statistics {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let mut row = || (rng.random_range(0..services), rng.random_range(1000 * HOUR..2000 * HOUR));
    let mut sample: Vec<_> = (0..10_001).map(|_| row()).collect();
    sample.sort();
    let bound = |&(service, ms)| BET.write(service, id(0, ms, 0).1);
    Statistics::new(
        BET,
        false,
        &Sample { bounds: sample.iter().step_by(100).map(bound).collect(), ..Sample::default() },
        age,
    )
}

#[test]
fn an_hour_is_estimated_within_three_times_for_any_number_of_services() {
    let age = Age { now: Millis::clamped(9000 * HOUR), growth: 0.0 };
    for (seed, services) in [1, 2, 7, 20, 33, 50, 100, 200, 2000].repeat(3).into_iter().enumerate()
    {
        let statistics = statistics(services, seed as u64, age);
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
        let statistics = statistics(20, 0, Age { now: Millis::clamped(now * HOUR), growth });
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
