//! A query that needs only what the index holds skips the table where the visibility map allows it.

use super::{RECENT, bets};
use crate::support::*;

/// The 10,080 rows with the least `n`.
const WEEK: &str = "bet_uid_time(id) BETWEEN (SELECT since + interval '1 hour 1 s' - interval '7 days' FROM w) AND 'infinity'";

fn vacuumed(settings: &str) -> (Cluster, Db) {
    let (cluster, mut db) =
        bets(&format!("enable_seqscan = off\nenable_bitmapscan = off\n{settings}"));
    db.run("VACUUM (INDEX_CLEANUP on) t");
    (cluster, db)
}

/// How many rows the query looks for in the table, or `None` if its scan is not index-only.
#[track_caller]
fn heap_fetches(db: &mut Db, query: &str) -> Option<i64> {
    db.expect_plan(query, "BetUidScan");
    let plan = db.run(&format!("EXPLAIN ANALYZE {query}"));
    let (_, rest) = plan.split_once("Heap Fetches: ")?;
    Some(rest.lines().next().unwrap().parse().unwrap())
}

#[track_caller]
fn expect_rows_of_table(db: &mut Db, query: &str) {
    let right = db.run(&format!(
        "SET bet_uid.planner_support = off; SET enable_seqscan = on; SET enable_indexscan = off; {query}; RESET ALL"
    ));
    db.expect(query, &right);
}

#[test]
fn it_visits_only_the_pages_that_have_changed() {
    let (cluster, mut db) = vacuumed("");
    let queries = [
        format!("SELECT count(*) FROM t WHERE {WEEK}"),
        format!("SELECT count(*), sum(hashtext(id)) FROM t WHERE {WEEK} AND id LIKE '%7'"),
        format!(
            "SELECT bet_uid_time(id)::date, count(*) FROM t WHERE {WEEK} GROUP BY 1 ORDER BY 1"
        ),
    ];
    for query in &queries {
        db.expect_plan(query, "Index Only: true");
        assert_eq!(heap_fetches(&mut db, query), Some(0));
        expect_rows_of_table(&mut db, query);
    }

    db.run("DELETE FROM t WHERE n % 1000 = 7; UPDATE t SET engine = 9 WHERE n = 100");
    db.run(&format!("BEGIN; INSERT INTO t VALUES (gen_bet_uid('{SERVICE}')); ROLLBACK"));
    for query in &queries {
        assert!((10..2000).contains(&heap_fetches(&mut db, query).unwrap()));
        expect_rows_of_table(&mut db, query);
    }

    // More rows need a visit than fit into one batch.
    db.run(
        "DELETE FROM t WHERE n % 50 = 0 AND n < 9000; ALTER ROLE CURRENT_USER SET work_mem = 64",
    );
    for query in &queries {
        expect_rows_of_table(&mut cluster.connect(), query);
    }
}

#[test]
fn it_gives_every_column_of_the_index_and_no_other() {
    let (_cluster, mut db) = vacuumed("");
    db.run(
        "CREATE TABLE keys AS SELECT id FROM t; CREATE INDEX ON keys (id);
         CREATE TABLE u AS SELECT n::name AS label, engine, id::char(600), nullif(n % 4, 0) AS some_n, n FROM t;
         ALTER TABLE u ADD CHECK (is_bet_uid(id)); CREATE INDEX ON u (engine, id DESC, label) INCLUDE (some_n)",
    );
    db.run("VACUUM ANALYZE keys, u");
    let of_u = |output: &str| format!("SELECT {output} FROM u WHERE engine = 1 AND {WEEK}");
    for (query, fetches) in [
        (format!("SELECT md5(string_agg(id, '' ORDER BY id)) FROM keys WHERE {WEEK}"), Some(0)),
        (
            format!("SELECT min(id || service) FROM keys LEFT JOIN w ON id > service WHERE {WEEK}"),
            Some(0),
        ),
        (
            of_u(
                "sum(engine), count(some_n), sum(some_n), max(length(id::bytea)), sum(hashtext(id))",
            ),
            Some(0),
        ),
        (of_u("sum(n)"), None),
        (of_u("sum(hashtext(label))"), None),
        (of_u("count(DISTINCT ctid)"), None),
        (of_u("count(u)"), None),
        (of_u("count(*)") + " AND n % 2 = 0", None),
    ] {
        assert_eq!(heap_fetches(&mut db, &query), fetches, "{query}");
        expect_rows_of_table(&mut db, &query);
    }

    db.run("SET enable_indexonlyscan = off");
    assert_eq!(heap_fetches(&mut db, &of_u("count(*)")), None);
}

#[test]
fn a_row_that_is_locked_or_changed_through_a_cursor_comes_from_the_table() {
    let (_cluster, mut db) = vacuumed("cursor_tuple_fraction = 1");
    let locking = format!("SELECT count(*) FROM (SELECT id FROM t WHERE {RECENT} FOR UPDATE) s");
    assert_eq!(heap_fetches(&mut db, &locking), None);

    // The last page has room, so the entry will point to where the row no longer is.
    db.run("UPDATE t SET engine = 9 WHERE n = 0");
    db.run("VACUUM t");
    let newest =
        "SELECT id FROM t WHERE bet_uid_time(id) > (SELECT since + interval '59.5 min' FROM w)";
    db.expect_plan(&format!("DECLARE c NO SCROLL CURSOR FOR {newest}"), "BetUidScan");
    db.run(&format!("BEGIN; DECLARE c NO SCROLL CURSOR FOR {newest}; FETCH c"));
    db.expect("DELETE FROM t WHERE CURRENT OF c RETURNING n, engine", "0 | 9");
}

#[test]
fn vacuum_beside_a_scan_brings_no_deleted_row_back() {
    let (cluster, mut db) =
        vacuumed("cursor_tuple_fraction = 1\nenable_hashjoin = off\nenable_mergejoin = off");
    let writer = &mut cluster.connect();
    writer.run("DELETE FROM t WHERE n % 3 = 1 AND n < 5000");
    let right = writer.run("SELECT id FROM t WHERE n < 10080 ORDER BY id");
    // The join gives each row as soon as the scan has it.
    let cursor = format!(
        "DECLARE c NO SCROLL CURSOR FOR SELECT id FROM t LEFT JOIN generate_series(1, 1) g ON g = length(id) WHERE {WEEK}"
    );
    db.expect_plan(&cursor, "Index Only: true");
    let mut rows = db.run(&format!("BEGIN; {cursor}; FETCH 1500 c"));

    std::thread::scope(|scope| {
        let vacuum = scope.spawn(|| cluster.connect().run("VACUUM (INDEX_CLEANUP on) t"));
        // It cannot pass the page of the index that the scan is in.
        writer.wait_for("SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event_type IN ('BufferPin', 'Buffer')");
        writer.run(&format!(
            "INSERT INTO t SELECT gen_bet_uid('{SERVICE}') FROM generate_series(1, 500)"
        ));
        // That reads the rest of the index, whose dead entries now wait in a batch.
        rows += "\n";
        rows += &db.run("FETCH 4000 c");
        vacuum.join().unwrap();
    });
    rows += "\n";
    rows += &db.run("FETCH ALL c; COMMIT");
    let mut rows: Vec<&str> = rows.lines().collect();
    rows.sort();
    assert!(rows.into_iter().eq(right.lines()));
}

#[test]
fn serializable_sees_a_deleted_row_that_the_scan_did_not_visit() {
    let (cluster, mut db) = vacuumed("");
    let other = &mut cluster.connect();
    let count = format!("SELECT count(*) FROM t WHERE {RECENT}");
    let places = db.run("SELECT ctid FROM t WHERE n IN (1, 2)");
    for db in [&mut db, &mut *other] {
        db.run("BEGIN ISOLATION LEVEL SERIALIZABLE");
        assert_eq!(heap_fetches(db, &count), Some(0));
    }
    // A delete does not touch the index, so only a lock on the table's page can notice it.
    for (db, place) in [&mut db, &mut *other].into_iter().zip(places.lines()) {
        db.run(&format!("DELETE FROM t WHERE ctid = '{place}'"));
    }
    db.run("COMMIT");
    other.fails("COMMIT", "40001");
}

#[test]
fn a_standby_follows_the_primarys_visibility_map() {
    let (primary, mut db) = vacuumed("");
    let standby = Cluster::replica_of(&primary);
    let reader = &mut standby.connect();
    reader.run("SET enable_seqscan = off; SET max_parallel_workers_per_gather = 0");
    let count = format!("SELECT count(*) FROM t WHERE {RECENT}");
    for (change, rows, skips_all) in [
        ("SELECT", "60", true),
        ("DELETE FROM t WHERE n < 10", "50", false),
        ("VACUUM (INDEX_CLEANUP on) t", "50", true),
    ] {
        db.run(change);
        let written = db.run("SELECT pg_switch_wal()");
        reader.wait_for(&format!("SELECT pg_last_wal_replay_lsn() >= '{written}'"));
        reader.expect(&count, rows);
        assert_eq!(heap_fetches(reader, &count).unwrap() == 0, skips_all, "{change}");
    }
}
