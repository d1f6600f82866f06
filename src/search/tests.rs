//! Searches on an index in memory, against a filter and a sort.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ops::Range;

use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::*;
use bet_uid_id::{Millis, ServiceUid, Ulid};

/// Room for 128 rows, so that most searches take several batches.
const MEMORY: usize = 1024;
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
    let first = Ulid::first_of(Millis::clamped(first));
    let last = Ulid::last_of(Millis::clamped(last));
    Search(vec![period(first, last)])
}

const NEWEST: Demand = sorted(Sequence::ByTime, true, false);
const OLDEST: Demand = sorted(Sequence::ByTime, false, false);

const fn sorted(sequence: Sequence, descending: bool, nulls_first: bool) -> Demand {
    Demand::Sorted(Order { sequence, descending, nulls_first })
}

/// Row `n` has key `n`, which is empty for NULL. It counts what is asked of it.
#[derive(Clone, Default)]
struct Memory {
    keys: Vec<Vec<u8>>,
    /// What each key sorts as. A collation may put a stray anywhere, whatever its bytes are.
    places: Vec<Vec<u8>>,
    /// The rows that are not NULL, ascending.
    sorted: Vec<usize>,
    nulls: Vec<usize>,
    dead: Vec<usize>,
    forgotten: Vec<usize>,
    all_visible: Vec<usize>,
    /// `None` after the end.
    cursor: Option<Cursor>,
    current: Option<usize>,
    seeks: usize,
    steps: usize,
}

/// The places that are left to read.
#[derive(Clone)]
enum Cursor {
    Ascending(Range<usize>),
    Descending(Range<usize>),
    Nulls(Range<usize>),
}

impl Memory {
    fn new(ids: &[Option<Id>], spelling: &Spelling) -> Self {
        let write =
            |id: &Option<Id>| id.map_or(vec![], |(service, ulid)| spelling.write(service, ulid));
        let keys: Vec<_> = ids.iter().map(write).collect();
        let (mut sorted, nulls): (Vec<_>, _) = (0..ids.len()).partition(|&row| ids[row].is_some());
        sorted.sort_by_key(|&row| &keys[row]);
        Self { places: keys.clone(), keys, sorted, nulls, ..Self::default() }
    }

    /// Each stray sorts right after the key that comes with it.
    fn add_strays(&mut self, strays: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>) {
        for (stray, after) in strays {
            self.sorted.push(self.keys.len());
            self.keys.push(stray);
            self.places.push([&after[..], b"+"].concat());
        }
        self.sorted.sort_by_key(|&row| &self.places[row]);
    }

    /// The first live rows of a search of bet UIDs. The counts start again.
    fn search(&mut self, search: &Search<Value>, demand: Demand, limit: usize) -> Vec<usize> {
        self.seeks = 0;
        self.steps = 0;
        self.read(Scan::new(search, BET, demand, MEMORY), limit)
    }

    fn read(&mut self, mut scan: Scan, limit: usize) -> Vec<usize> {
        let mut rows = Vec::new();
        while rows.len() < limit {
            match scan.next(self) {
                None => break,
                Some(Found::Entry) => rows.push(self.current.expect("the index is at the entry")),
                Some(Found::Row(row)) if self.dead.contains(&number_of(row)) => scan.found_dead(),
                Some(Found::Row(row)) => rows.push(number_of(row)),
            }
        }
        rows
    }

    fn restart(&mut self, cursor: Option<Cursor>) {
        self.cursor = cursor;
        self.current = None;
    }
}

const ROWS_ON_A_PAGE: usize = 100;

fn number_of(row: Row) -> usize {
    row.page() as usize * ROWS_ON_A_PAGE + usize::from(row.item())
}

impl Index for Memory {
    fn seek(&mut self, key: &[u8], descending: bool) {
        if !self.forgotten.is_empty() {
            self.sorted.retain(|row| !self.forgotten.contains(row));
        }
        let below = self.sorted.partition_point(|&row| &self.places[row][..] < key);
        let up_to = self.sorted.partition_point(|&row| &self.places[row][..] <= key);
        self.restart(Some(match descending {
            true => Cursor::Descending(0..up_to),
            false => Cursor::Ascending(below..self.sorted.len()),
        }));
        self.seeks += 1;
    }

    fn seek_nulls(&mut self) {
        self.restart(Some(Cursor::Nulls(0..self.nulls.len())));
    }

    fn next(&mut self) -> Option<(&[u8], Row)> {
        self.current = match self.cursor.as_mut().expect("a seek comes first") {
            Cursor::Ascending(left) => left.next().map(|at| self.sorted[at]),
            Cursor::Descending(left) => left.next_back().map(|at| self.sorted[at]),
            Cursor::Nulls(left) => left.next().map(|at| self.nulls[at]),
        };
        let Some(row) = self.current else {
            self.release();
            return None;
        };
        self.steps += 1;
        let place = Row::new((row / ROWS_ON_A_PAGE) as u32, (row % ROWS_ON_A_PAGE) as u16);
        Some((&self.keys[row], place))
    }

    fn release(&mut self) {
        self.restart(None);
    }

    fn compare(&mut self, key: &[u8]) -> Ordering {
        self.places[self.current.expect("it is at an entry")][..].cmp(key)
    }

    fn is_visible(&mut self) -> bool {
        let row = self.current.expect("it is at an entry");
        let is_dead = self.dead.contains(&row);
        self.forgotten.extend(is_dead.then_some(row));
        !is_dead
    }

    fn is_all_visible(&mut self) -> bool {
        self.all_visible.binary_search(&self.current.expect("it is at an entry")).is_ok()
    }
}

/// Keys that are nearly this one, and keys that are nothing like it.
fn stray_like(key: &[u8], rng: &mut ChaCha8Rng) -> Vec<u8> {
    let mut stray = key.to_vec();
    let is_text = key.len() != 16;
    match rng.random_range(0..5) {
        0 => stray = b"dep-409".into(),
        1 => stray.clear(),
        2 => stray.push(b' '),
        3 if is_text => stray[rng.random_range(0..key.len())] = b'u',
        4 if is_text => stray[key.len() - 26] = b'8',
        _ => stray.truncate(key.len() - 1),
    }
    stray
}

/// A random table and search, with the rows that the search must find.
struct Case {
    spelling: Spelling,
    ids: Vec<Option<Id>>,
    index: Memory,
    search: Search<Value>,
    wanted: Vec<usize>,
}

impl Case {
    fn new(rng: &mut ChaCha8Rng) -> Self {
        let text = |prefix: &[u8], lowercase| Spelling::text(prefix, lowercase).unwrap();
        let spellings = [BET, BET, &Spelling::Uuid, &text(b"", false), &text(b"inv_", true)];
        let spelling = spellings[rng.random_range(0..5)].clone();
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

        let mut search = Search(Vec::new());
        let mut wanted = Vec::from_iter(0..count);
        let mut add = |test, passes: &dyn Fn(Id) -> bool| {
            search.0.push(test);
            wanted.retain(|&row| ids[row].is_some_and(passes));
        };
        while rng.random_bool(0.5) {
            let periods: Vec<_> =
                (0..rng.random_range(1..5)).map(|_| any_id(rng).1..=any_id(rng).1).collect();
            let arms = periods.iter().map(|ids| Search(vec![period(*ids.start(), *ids.end())]));
            let passes = |(_, ulid): Id| periods.iter().any(|ids| ids.contains(&ulid));
            add(Test::AnyOf(Part::Time, arms.collect()), &passes);
        }
        while rng.random_bool(0.3) {
            let list: Vec<_> = (0..5).map(|_| any_id(rng).0).collect();
            add(Test::Services(value(list.clone())), &|(service, _)| list.contains(&service));
        }
        if rng.random_bool(0.2) {
            add(Test::Version7, &|(_, ulid)| ulid.is_version_7());
        }

        let mut index = Memory::new(&ids, &spelling);
        let mut strays = Vec::new();
        while rng.random_bool(0.8) {
            let (service, ulid) = any_id(rng);
            let key = spelling.write(service, ulid);
            let run = [1, 3, 60, 150][rng.random_range(0..4)];
            strays.extend((0..run).map(|_| (stray_like(&key, rng), key.clone())));
        }
        index.add_strays(strays);
        index.dead = (0..count).filter(|_| rng.random_bool(0.1)).collect();
        wanted.retain(|row| !index.dead.contains(row));
        Self { spelling, ids, index, search, wanted }
    }

    fn scan(&self, demand: Demand) -> Scan {
        Scan::new(&self.search, &self.spelling, demand, MEMORY)
    }

    fn is_in_order(&self, rows: &[usize], order: Order) -> bool {
        let time = |ulid: Ulid| (order.sequence == Sequence::ByTime).then(|| ulid.time().unix_ms());
        let rank = |row: usize| {
            let is_last = self.ids[row].is_none() == (order.nulls_first == order.descending);
            (is_last, self.ids[row].map(|(service, ulid)| (time(ulid), service, ulid.0)))
        };
        rows.is_sorted_by(
            |&a, &b| if order.descending { rank(a) >= rank(b) } else { rank(a) <= rank(b) },
        )
    }
}

#[test]
fn a_scan_gives_each_wanted_row_once_and_in_order() {
    for seed in 0..1000 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut case = Case::new(rng);
        let demands = [
            Demand::SomeRows,
            Demand::AllRows,
            sorted(Sequence::ByKey, rng.random(), rng.random()),
            sorted(Sequence::ByTime, rng.random(), rng.random()),
        ];
        let demand = demands[rng.random_range(0..4)];
        let mut found = case.index.read(case.scan(demand), usize::MAX);
        assert!(demand.order().is_none_or(|order| case.is_in_order(&found, order)), "seed {seed}");
        found.sort();
        assert_eq!(found, case.wanted, "seed {seed}");
    }
}

#[test]
fn shares_give_each_wanted_row_once_whatever_the_span_and_the_visibility_map() {
    for seed in 0..600 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut case = Case::new(rng);
        let part = [0.0, 0.5, 1.0][rng.random_range(0..3)];
        case.index.all_visible =
            case.wanted.iter().copied().filter(|_| rng.random_bool(part)).collect();
        let mut any_time = || [0, i64::MAX, rng.random_range(0..9)][rng.random_range(0..3)];
        let span = match seed % 2 {
            0 => Span { first: any_time(), last: any_time() },
            _ => Span::sample(&case.search, &case.spelling, &mut case.index),
        };
        let count = rng.random_range(1..6);
        let mut found = Vec::new();
        for number in 0..count {
            let mut scan = case.scan(Demand::AllRows);
            scan.keep_to(Share { span, number, count });
            if rng.random() {
                scan.skip_table();
            }
            found.extend(case.index.read(scan, usize::MAX));
        }
        found.sort();
        assert_eq!(found, case.wanted, "seed {seed}");
    }
}

#[test]
fn a_batch_is_sorted_whether_its_pages_are_close_or_far_apart() {
    for seed in 0..200 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let pages = [1, 10, 100_000][rng.random_range(0..3)];
        let first_page = [0, 77, u32::MAX - pages][rng.random_range(0..3)];
        let items = [1, 63, 64, 291, u16::MAX][rng.random_range(0..5)];
        let count = [0, 1, 50, 2000][rng.random_range(0..4)];
        let any_row =
            |_| Row::new(first_page + rng.random_range(0..pages), rng.random_range(0..=items));
        let right: BTreeSet<Row> = (0..count).map(any_row).collect();
        let mut rows = Vec::from_iter(right.iter().copied());
        rows.shuffle(rng);
        row::sort(&mut rows);
        assert!(rows.iter().eq(&right), "seed {seed}");
    }
}

/// Row `n` is of millisecond `n`, and the services take turns. Their numbers are 1,000 apart.
fn evenly(services: u128) -> Memory {
    let ids: Vec<_> =
        (0..20_000).map(|row| Some(id(row as u128 % services * 1000, row, 0))).collect();
    Memory::new(&ids, BET)
}

#[test]
fn a_large_service_costs_two_descents_and_a_small_one_none() {
    let mut index = evenly(20);
    assert_eq!(index.search(&milliseconds(9000, 9099), Demand::AllRows, usize::MAX).len(), 100);
    assert!(index.seeks <= 41 && index.steps < 300, "{} {}", index.seeks, index.steps);

    let mut index = evenly(20);
    assert_eq!(index.search(&Search(Vec::new()), NEWEST, 2), [19_999, 19_998]);
    assert!(index.seeks <= 21 && index.steps < 200, "{} {}", index.seeks, index.steps);

    let mut index = evenly(2000);
    assert_eq!(index.search(&milliseconds(9000, 9099), Demand::AllRows, usize::MAX).len(), 100);
    assert!(index.seeks < 50, "{}", index.seeks);
}

#[test]
fn the_first_row_does_not_wait_for_a_second() {
    let mut index = evenly(2000);
    assert_eq!(index.search(&milliseconds(0, 0), Demand::SomeRows, 1), [0]);
    assert_eq!((index.seeks, index.steps), (1, 2));
}

#[test]
fn strays_are_passed_over_once_and_cost_no_descent() {
    const SERVICES: usize = 20;
    const RUN: usize = 1000;
    /// A merge reads up to 48 strays twice where it leaves a service, and again where that service ends.
    const SLACK: usize = SERVICES * 2 * 48;
    let runs_after: [(&str, u128, i64); 5] = [
        ("between the services", 500, 0),
        ("at their starts", 0, 200),
        ("in their middles", 0, 9050),
        ("near their ends", 0, 19_800),
        ("after their last rows", 0, 50_000),
    ];
    let mut clean = evenly(SERVICES as u128);
    for (place, service_offset, ms) in runs_after {
        let mut dirty = clean.clone();
        for service in (0..SERVICES as u128).map(|number| number * 1000 + service_offset) {
            let key = BET.write(service, id(0, ms, 0).1);
            dirty.add_strays(vec![([&key[..42], b"U"].concat(), key); RUN]);
        }
        let by_key = sorted(Sequence::ByKey, true, false);
        for demand in [Demand::AllRows, Demand::SomeRows, by_key, OLDEST, NEWEST] {
            for search in [milliseconds(0, i64::MAX), milliseconds(9000, 9099)] {
                let rows = clean.search(&search, demand, usize::MAX);
                assert_eq!(dirty.search(&search, demand, usize::MAX), rows);
                let work = format!(
                    "{place}, {demand:?}: {} seeks and {} steps, not {} and {}",
                    dirty.seeks, dirty.steps, clean.seeks, clean.steps
                );
                assert!(dirty.seeks <= clean.seeks, "{work}");
                assert!(dirty.steps <= clean.steps + SERVICES * RUN + SLACK, "{work}");
            }
        }
    }
}

#[test]
fn an_open_period_is_shared_evenly_for_a_few_descents() {
    let mut index = evenly(100);
    let search = milliseconds(5000, i64::MAX);
    let span = Span::sample(&search, BET, &mut index);
    assert!(index.seeks <= 64, "{}", index.seeks);
    for number in 0..3 {
        let mut scan = Scan::new(&search, BET, Demand::AllRows, MEMORY);
        scan.keep_to(Share { span, number, count: 3 });
        assert_eq!(index.read(scan, usize::MAX).len(), 5000);
    }
}

#[test]
fn only_rows_that_are_not_all_visible_are_given_for_a_visit() {
    let mut index = evenly(20);
    index.all_visible = (0..19_900).collect();
    let mut scan = Scan::new(&milliseconds(5000, i64::MAX), BET, Demand::AllRows, MEMORY);
    scan.skip_table();
    let found: Vec<_> = std::iter::from_fn(|| scan.next(&mut index)).collect();
    let (entries, rows) = found.split_at(14_900);
    assert!(entries.iter().all(|&found| found == Found::Entry));
    assert!(rows.iter().copied().eq((0..100).map(|item| Found::Row(Row::new(199, item)))));
}

#[test]
fn only_an_or_of_one_part_is_exact() {
    let time = Test::Period { first: Some(0), last: None, millis: None };
    let service = Test::Service(0);
    let any_of = |a: &[&Test<i32>], b: &[&Test<i32>]| {
        let (search, is_exact) =
            Search::any_of(&[a, b].map(|arm| Search(arm.iter().copied().cloned().collect())));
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
