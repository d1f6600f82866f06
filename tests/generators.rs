//! What the generators promise while the clock behaves.

use std::collections::HashSet;

use crate::support::*;

/// A step of 64 random bits is smaller than these once in 10^14 times.
const RANDOM_STEP: std::ops::Range<u128> = 1 << 16..1 << 64;

pub fn ids(db: &mut Db, sql: &str) -> Vec<u128> {
    db.run(sql).lines().map(|id| u128::from_str_radix(&id.replace('-', ""), 16).unwrap()).collect()
}

/// Each neighbouring pair of one millisecond gives its difference.
fn steps(ids: &[u128]) -> Vec<u128> {
    let pairs = ids.windows(2).filter(|pair| pair[0] >> 80 == pair[1] >> 80);
    pairs.map(|pair| pair[1].checked_sub(pair[0]).unwrap()).collect()
}

/// Seven standard deviations: a fair bit fails once in 10^11 runs.
pub fn assert_unbiased(values: &[u128], bits: u32) {
    assert!(values.len() >= 2000);
    let count = values.len() as f64;
    for bit in 0..bits {
        let ones = values.iter().filter(|&value| value >> bit & 1 == 1).count() as f64;
        assert!((ones - count / 2.0).abs() < 3.5 * count.sqrt(), "bit {bit}: {ones} of {count}");
    }
}

#[test]
fn defaults_fill_inserts_and_copies_in_order() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    db.run(&format!(
        "CREATE TABLE t (n int, a uuid PRIMARY KEY DEFAULT gen_ulid(),
             b bet_uid UNIQUE DEFAULT gen_bet_uid('{SERVICE}'),
             c char(43) UNIQUE DEFAULT gen_bet_uid('{SERVICE}'), d uuid DEFAULT gen_monotonic_ulid());
         INSERT INTO t SELECT generate_series(1, 10000)"
    ));
    let lines: String = (10_001..=20_000).map(|n| format!("{n}\n")).collect();
    db.copy_in("COPY t (n) FROM STDIN", &lines).unwrap();
    db.expect(
        "SELECT count(*) FROM t JOIN t next ON next.n = t.n + 1
         WHERE t.a < bet_uid_ulid(t.b) AND t.b < t.c AND bet_uid_ulid(t.c) < next.a AND t.d < next.d",
        "19999",
    );
}

#[test]
fn the_time_is_the_clock_at_the_call() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    for time in [
        "ulid_time(gen_ulid())",
        "ulid_time(gen_ulid_text())",
        "ulid_time(gen_ulid_v7())",
        "ulid_time(gen_monotonic_ulid())",
        &format!("bet_uid_time(gen_bet_uid('{SERVICE}'))"),
    ] {
        db.expect(
            &format!(
                "SELECT bool_and(time BETWEEN date_trunc('milliseconds', before) AND after) FROM (
                     SELECT clock_timestamp() AS before, {time} AS time, clock_timestamp() AS after
                     FROM generate_series(1, 500000)) s"
            ),
            "t",
        );
    }
}

#[test]
fn steps_within_a_millisecond_are_64_random_bits_or_one() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let random = steps(&ids(db, "SELECT gen_ulid() FROM generate_series(1, 20000)"));
    assert!(random.iter().all(|step| (1..1 << 64).contains(step)));
    assert_unbiased(&random, 64);
    let ones = steps(&ids(db, "SELECT gen_monotonic_ulid() FROM generate_series(1, 20000)"));
    assert_eq!(HashSet::from_iter(ones), HashSet::from([1]));
}

#[test]
fn first_and_backfilled_tails_are_unbiased() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    for call in ["gen_ulid()", "gen_monotonic_ulid()"] {
        let sql = format!(
            "SELECT {call} FROM generate_series(1, 2500) WHERE pg_sleep(0.001) IS NOT NULL"
        );
        let mut firsts = ids(db, &sql);
        firsts.dedup_by_key(|id| *id >> 80);
        assert_unbiased(&firsts, 80);
    }
    for call in ["gen_ulid(now())", &format!("bet_uid_ulid(gen_bet_uid('{SERVICE}', now()))")] {
        assert_unbiased(&ids(db, &format!("SELECT {call} FROM generate_series(1, 50000)")), 80);
    }
}

#[test]
fn backfills_leave_the_running_order_alone() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let sql = format!(
        "SELECT gen_ulid() FROM generate_series(1, 5000) WHERE gen_ulid('3000-01-01') IS NOT NULL
             AND gen_bet_uid('{SERVICE}', '1980-01-01') IS NOT NULL"
    );
    let running = ids(db, &sql);
    assert!(running.is_sorted_by(|a, b| a < b));
    assert!(steps(&running).iter().all(|&step| step < 1 << 64));
    assert!(db.warnings().is_empty());
}

#[test]
fn connections_of_a_preloaded_server_share_no_random_bits() {
    let cluster = Cluster::with("shared_preload_libraries = 'bet_uid'");
    let mut words = HashSet::new();
    for _ in 0..400 {
        for id in ids(&mut cluster.connect(), "SELECT gen_ulid(now()) FROM generate_series(1, 20)")
        {
            assert!(words.insert(id as u64));
        }
        assert!(words.insert(ids(&mut cluster.connect(), "SELECT gen_ulid_v7()")[0] as u64));
    }
}

#[test]
fn ids_increase_across_connections_and_databases_that_take_turns() {
    let bet = format!("bet_uid_ulid(gen_bet_uid('{SERVICE}'))");
    let calls = ["gen_ulid()", "ulid_from_text(gen_ulid_text())", &bet, "gen_monotonic_ulid()"];
    // Without dynamic segments of their own, the server takes them from memory that it has used before.
    for settings in ["", "shared_preload_libraries = 'bet_uid'\nmin_dynamic_shared_memory = 8"] {
        let cluster = Cluster::with(settings);
        let mut other = cluster.create_database("other", "");
        other.run("CREATE EXTENSION bet_uid");
        let mut connections = [cluster.connect(), other, cluster.connect()];
        let mut all = Vec::new();
        for turn in 0..6000 {
            all.extend(ids(&mut connections[turn % 3], &format!("SELECT {}", calls[turn % 4])));
        }
        assert!(all.is_sorted_by(|a, b| a < b));
        assert!(steps(&all).iter().all(|step| RANDOM_STEP.contains(step)));
    }
}

#[test]
fn a_monotonic_id_gives_away_none_of_another_connection_or_generator() {
    let cluster = Cluster::new();
    let mut connections = [cluster.connect(), cluster.connect()];
    let mut all = Vec::new();
    for turn in 0..3000 {
        all.extend(ids(&mut connections[turn % 2], "SELECT gen_monotonic_ulid()"));
    }
    let in_turn =
        "SELECT unnest(ARRAY[gen_ulid(), gen_monotonic_ulid()]) FROM generate_series(1, 1000)";
    all.extend(ids(&mut connections[0], in_turn));
    assert!(steps(&all).len() > 1000 && steps(&all).iter().all(|step| RANDOM_STEP.contains(step)));
}

#[test]
fn parallel_workers_draw_from_the_same_sequence() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    db.run(&format!(
        "CREATE TABLE t AS SELECT FROM generate_series(1, 50000); ANALYZE t; {PARALLEL}"
    ));
    let query = "SELECT gen_ulid() FROM t";
    db.expect_plan(query, "Gather");
    let mut all = ids(db, query);
    all.sort();
    // The IDs of separate sequences would be about 2^78 apart where they meet in a millisecond.
    assert!(steps(&all).iter().all(|step| (1..1 << 64).contains(step)));
}

#[test]
fn a_second_copy_of_the_library_shares_the_sequences() {
    let cluster = Cluster::new();
    let copy = cluster.dir().join("copy.so");
    std::fs::copy(cluster::folder("--pkglibdir").join("bet_uid.so"), &copy).unwrap();
    let db = &mut cluster.connect();
    db.run(&format!(
        "CREATE FUNCTION copied() RETURNS uuid LANGUAGE c AS '{}', 'gen_ulid'",
        copy.display()
    ));
    let all = ids(db, "SELECT unnest(ARRAY[gen_ulid(), copied()]) FROM generate_series(1, 1000)");
    assert!(all.is_sorted_by(|a, b| a < b));
}

#[test]
fn text_ulids_continue_the_order() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    db.expect(
        "CREATE TABLE t (a uuid DEFAULT gen_ulid(), b char(26) DEFAULT gen_ulid_text(), c uuid DEFAULT gen_ulid());
         INSERT INTO t SELECT FROM generate_series(1, 10000);
         SELECT bool_and(b ~ '^[0-7][0-9A-HJKMNP-TV-Z]{25}$' AND a < ulid_from_text(b) AND ulid_from_text(b) < c) FROM t",
        "t",
    );
}

/// The clock in the units of a version 7 UUID's first 60 bits, and those bits of `id`.
pub const CLOCK_TICKS: &str = "floor(extract(epoch FROM clock_timestamp()) * 4096000)";
pub const ID_TICKS: &str =
    "('x' || overlay(replace(id::text, '-', '') PLACING '' FROM 13 FOR 1))::bit(60)::bigint";

#[test]
fn version_7_is_in_clock_order_across_connections() {
    let cluster = Cluster::new();
    let mut connections = [cluster.connect(), cluster.connect(), cluster.connect()];
    let call = if connections[0].major() < 18 { "gen_ulid_v7()" } else { "uuidv7()" };
    let mut all = Vec::new();
    for turn in 0..3000 {
        let call = if turn % 3 == 0 { call } else { "gen_ulid_v7()" };
        all.extend(ids(&mut connections[turn % 3], &format!("SELECT {call}")));
    }
    assert!(all.is_sorted_by(|a, b| a < b));
    // Even the last ID of a burst is not ahead of the clock, which SQL reads to the microsecond.
    connections[0].expect(
        &format!(
            "SELECT bool_and({ID_TICKS} BETWEEN before AND after + 6) FROM (
                 SELECT {CLOCK_TICKS} AS before, greatest({}) AS id, {CLOCK_TICKS} AS after
                 FROM generate_series(1, 5000)) s",
            ["gen_ulid_v7()"; 200].join(", ")
        ),
        "t",
    );
}

#[test]
fn version_7_has_62_random_bits() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let running = ids(db, "SELECT gen_ulid_v7() FROM generate_series(1, 20000)");
    assert!(running.is_sorted_by(|a, b| a < b));
    assert!(running.iter().all(|id| (id >> 76 & 15, id >> 62 & 3) == (7, 2)));
    // `clock.rs` measures the steps, with a clock that stands still.
    let spaced =
        "SELECT gen_ulid_v7() FROM generate_series(1, 2500) WHERE pg_sleep(0.001) IS NOT NULL";
    assert_unbiased(&ids(db, spaced), 62);

    if db.major() < 18 {
        return skip("the extractors of version 7, which came with PostgreSQL 18");
    }
    db.expect(
        "SELECT DISTINCT uuid_extract_version(id), uuid_extract_timestamp(id) = ulid_time(id), ulid_from_uuid(id) = id
         FROM (SELECT gen_ulid_v7() AS id FROM generate_series(1, 10000)) s",
        "7 | t | t",
    );
}
