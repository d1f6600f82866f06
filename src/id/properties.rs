//! Seeded property tests across the formats.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::generator::{self, Next, Stride, TOLERANCE};
use super::*;

const SERVICE: ServiceUid = ServiceUid(*b"wp9dvdgp4wfqmxq4");

/// Text that matches `pattern`, with up to two bytes overwritten.
fn near(pattern: &str) -> impl Strategy<Value = Vec<u8>> {
    let damage = prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..3);
    (prop::string::bytes_regex(pattern).unwrap(), damage).prop_map(|(mut bytes, damage)| {
        for (index, byte) in damage {
            *index.get_mut(&mut bytes) = byte;
        }
        bytes
    })
}

/// A version 1 and a version 6 UUID of the same fields.
fn uuids(ticks: u128, low: u64) -> [Ulid; 2] {
    let low = 2 << 62 | u128::from(low >> 2);
    let v1 = (ticks & 0xffff_ffff) << 32 | (ticks >> 32 & 0xffff) << 16 | 0x1000 | ticks >> 48;
    let v6 = ticks >> 12 << 16 | 0x6000 | ticks & 0xfff;
    [v1, v6].map(|high| Ulid(high << 64 | low))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_spelling_round_trips(number: u128) {
        let id = Ulid(number);
        prop_assert_eq!(Ulid::parse_lenient(Text::new(&id.to_text())), Ok(id));
        prop_assert_eq!(Ulid::parse_lenient(Text::new(id.to_uuid().as_bytes())), Ok(id));
        let bet = BetUid::parse_strict(Text::new(&BetUid::new(SERVICE, id).to_text())).unwrap();
        prop_assert_eq!((bet.service(), bet.ulid(), bet.time()), (SERVICE, id, id.time()));
    }

    #[test]
    fn version_7_is_told_by_two_digits_of_the_uuid(number: u128) {
        let uuid = Ulid(number).to_uuid().into_bytes();
        prop_assert_eq!(Ulid(number).is_version_7(), uuid[14] == b'7' && b"89ab".contains(&uuid[19]));
    }

    #[test]
    fn text_bytes_and_time_sort_alike(a: u128, change: u128, shift in 0..128) {
        let (a, b) = (Ulid(a), Ulid(a ^ change >> shift));
        let order = a.0.to_be_bytes().cmp(&b.0.to_be_bytes());
        prop_assert_eq!(a.to_text().cmp(&b.to_text()), order);
        let [bet_a, bet_b] = [a, b].map(|id| BetUid::new(SERVICE, id).to_text());
        prop_assert_eq!(bet_a.cmp(&bet_b), order);
        prop_assert!(a.time() == b.time() || a.time().partial_cmp(&b.time()) == Some(order));
    }

    #[test]
    fn the_parsers_keep_their_invariants(bytes in prop_oneof![
        near("[0-9a-hjkmnp-tv-z]{16}-[0-8][0-9a-hjkmnp-tv-z]{25}"),
        near("[ \t]?[0-9a-tA-T]{16}[-_][0-7][0-9a-tA-T]{25}[ \r\n]?"),
        near("[0-9a-hjkmnp-tv-z]{16}"),
        near("[0-8][0-9a-hA-L]{25}"),
        near("(?s-u:.{0,240})[-_][0-8]([0-9a-h]{25}|[0-9A-H]{25})"),
        near("[0-9a-f]{4}(-?[0-9a-f]{4}){7}"),
        near("[0-9a-f]{6}-[0-7][0-9a-f]{25}"),
        near("[0-9a-fA-F]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
        near("[0-9a-b][0-9A-Za-z]{26}"),
        prop::collection::vec(any::<u8>(), 0..300),
    ]) {
        for invariant in [invariants::bet_uid, invariants::service_uid, invariants::ulid, invariants::ksuid] {
            invariant(&bytes);
        }
    }

    #[test]
    fn order_holds_while_the_clock_stays_within_the_tolerance(
        readings in prop::collection::vec((0..=TOLERANCE, any::<u64>()), 1..50),
        room in 0..1u128 << 68,
    ) {
        let mut last = Ulid::new(Millis(TOLERANCE), Ulid::TAIL_MAX - room);
        for (back, word) in readings {
            let now = Millis(last.time().0 - back);
            match generator::next(last, Moment { time: now, nanos: 0 }, Stride::Random, || word) {
                Next::InOrder(id) => {
                    prop_assert!(id > last && id.time().0 - now.0 <= TOLERANCE);
                    last = id;
                }
                other => prop_assert!(other == Next::Wait && back % TOLERANCE == 0),
            }
        }
    }

    #[test]
    fn uuids_keep_their_time_and_stay_distinct(ms in 0..1i64 << 46, tick in 0..9999u128, low: u64) {
        let ticks = (ms as u128 + 12_219_292_800_000) * 10_000 + tick;
        let convert = |ticks, low| uuids(ticks, low).map(|uuid| foreign::from_uuid(uuid).unwrap());
        let [v1, v6] = convert(ticks, low);
        prop_assert_eq!((v1.time().0, v6.time().0), (ms, ms));
        prop_assert!(v1 < v6 && v6 < convert(ticks + 1, 0)[0]);
        prop_assert_eq!(v1.0 as u64, low >> 2);
    }

    #[test]
    fn snowflakes_keep_their_time_and_order(id in 0..i64::MAX, shift in 16..64) {
        let convert = |id| foreign::from_snowflake(id, Millis(7).timestamp(), shift).unwrap();
        prop_assert_eq!(convert(id).time().0, 7 + (id >> shift));
        prop_assert!(convert(id) < convert(id + 1));
    }
}
