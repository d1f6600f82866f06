//! Parallel workers share one scan by time.

use super::bets;
use crate::support::*;

/// The 14,400 rows with the least `n`.
const TEN_DAYS: &str =
    "bet_uid_time(id) > (SELECT since + interval '1 hour 1 s' - interval '10 days' FROM w)";

fn with_workers() -> (Cluster, Db) {
    let (cluster, mut db) = bets("enable_seqscan = off\nenable_bitmapscan = off");
    db.run(&format!("{PARALLEL}; SET min_parallel_index_scan_size = 0"));
    (cluster, db)
}

#[test]
fn each_row_is_given_once_however_many_workers_start() {
    let (_cluster, mut db) = with_workers();
    db.run("VACUUM t");
    db.run("UPDATE t SET engine = 9 WHERE n % 500 = 0");
    let sum = format!("SELECT count(*), sum(n) FROM t WHERE {TEN_DAYS}");
    let count = format!("SELECT count(*) FROM t WHERE {TEN_DAYS}");
    db.expect_plan(&sum, "Parallel Custom Scan (BetUidScan)");
    assert!(db.expect_plan(&count, "Parallel Custom Scan (BetUidScan)").contains("Index Only"));
    for change in [
        "SELECT",
        "SET parallel_leader_participation = on",
        "SET work_mem = 64; SET max_parallel_workers_per_gather = 1",
        "SET max_parallel_workers_per_gather = 4; SET max_parallel_workers = 0",
    ] {
        db.run(change);
        db.expect(&sum, &format!("14400 | {}", (0..14_400).sum::<i32>()));
        db.expect(&count, "14400");
    }
}

#[test]
fn live_rows_with_other_keys_are_in_no_share() {
    let (_cluster, mut db) = with_workers();
    db.run(
        "CREATE TABLE u AS SELECT id::text COLLATE \"C\", n FROM t;
         INSERT INTO u SELECT other, -1 FROM t, LATERAL (VALUES
             (upper(id) || 'U'), (left(id, 42) || 'u'), ('dep-' || n), (''), (left(id, 30) || repeat('x', 3000))) v (other)
         WHERE n % 20 = 0;
         CREATE INDEX ON u (id)",
    );
    db.run("VACUUM ANALYZE u");
    let rows = format!("FROM u WHERE {}", TEN_DAYS.replace("bet_uid_time", "bet_uid_time_or_null"));
    for (output, right) in [("count(*)", 14_400), ("sum(n)", (0..14_400).sum())] {
        let query = format!("SELECT {output} {rows}");
        db.expect_plan(&query, "Parallel Custom Scan (BetUidScan)");
        assert_eq!(db.number(&query), right);
    }
}

#[test]
fn a_rescan_is_shared_anew() {
    let (_cluster, mut db) = with_workers();
    db.run("SET enable_material = off");
    // A sub-select would need a disabled scan, whose cost would drown the difference between the plans.
    let since = db.run("SELECT since + interval '1 hour 1 s' - interval '10 days' FROM w");
    let query = format!(
        "SELECT sum FROM (SELECT sum(n) FROM t WHERE bet_uid_time(id) > '{since}') s RIGHT JOIN (VALUES (1), (2), (3)) v ON true"
    );
    db.expect_plan(&query, "Parallel Custom Scan (BetUidScan)");
    assert!(db.run(&format!("EXPLAIN ANALYZE {query}")).contains("loops=3)"));
    let sum = (0..14_400).sum::<i32>();
    db.expect(&query, &format!("{sum}\n{sum}\n{sum}"));
}

#[test]
fn a_small_partition_is_left_whole_to_one_worker() {
    // From 18, a Parallel Append takes a disabled sequential scan if that is cheaper, so `u` gets many pages.
    let (_cluster, mut db) = with_workers();
    db.run(
        "CREATE TABLE u (LIKE t INCLUDING ALL) WITH (fillfactor = 10); INSERT INTO u SELECT * FROM t WHERE n % 40 = 0; ANALYZE u;
         SET parallel_setup_cost = 20",
    );
    let query = "SELECT count(n) FROM (TABLE t UNION ALL TABLE u) s WHERE bet_uid_time(id) > now() - interval '10 days'";
    let plan = db.expect_plan(query, "Parallel Custom Scan (BetUidScan) on t");
    assert!(plan.contains("->  Custom Scan (BetUidScan) on u"), "{plan}");
}

#[test]
fn each_partition_is_shared_and_an_empty_search_gives_nothing() {
    let (_cluster, mut db) = with_workers();
    db.run(
        "CREATE TABLE parts (LIKE t) PARTITION BY LIST (engine); CREATE INDEX ON parts (id);
         CREATE TABLE part_0 PARTITION OF parts FOR VALUES IN (0); CREATE TABLE rest PARTITION OF parts DEFAULT;
         INSERT INTO parts TABLE t; ANALYZE parts; SET enable_parallel_append = off",
    );
    for (filter, rows) in
        [(TEN_DAYS, "14400"), ("bet_uid_time(id) > (SELECT NULL::timestamptz)", "0")]
    {
        let query = format!("SELECT count(n) FROM parts WHERE {filter}");
        let scan = "Parallel Custom Scan (BetUidScan)";
        assert_eq!(db.expect_plan(&query, scan).matches(scan).count(), 2);
        db.expect(&query, rows);
    }
}
