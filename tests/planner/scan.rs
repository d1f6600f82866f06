//! The scan across services behaves like one of PostgreSQL's own.

mod index_only;
mod parallel;

use super::fixture::{HOUR_AGO, fill};
use crate::support::*;

const NEWEST: &str = "SELECT n FROM t ORDER BY bet_uid_time(id) DESC";

fn bets(settings: &str) -> (Cluster, Db) {
    let cluster = Cluster::with(&format!(
        "max_parallel_workers_per_gather = 0\njit = off\nautovacuum = off\n{settings}"
    ));
    let mut db = cluster.connect();
    fill(&mut db, "bet_uid PRIMARY KEY", "");
    (cluster, db)
}

/// The 60 rows with the least `n`.
const RECENT: &str =
    "bet_uid_time(id) BETWEEN (SELECT since + interval '1 s' FROM w) AND 'infinity'";

#[track_caller]
fn scanned(db: &mut Db, query: &str) -> String {
    db.expect_plan(query, "BetUidScan");
    db.run(query)
}

#[test]
fn explain_is_short_and_enable_indexscan_turns_it_off() {
    let (_cluster, mut db) = bets("");
    let query = "SELECT n FROM t WHERE bet_uid_time(id) > '2026-01-01' AND engine = 1 ORDER BY bet_uid_time(id) DESC LIMIT 5";
    db.expect(
        &format!("EXPLAIN (COSTS off) {query}"),
        "Limit
  ->  Custom Scan (BetUidScan) on t
        Filter: (engine = 1)
        Index: t_pkey
        Index Cond: (bet_uid_time((id)::text) > '2026-01-01 00:00:00+00'::timestamp with time zone)
        Order: newest first",
    );
    db.run("SET enable_indexscan = off");
    db.expect_plan(query, "Seq Scan");
}

#[test]
fn it_gives_system_columns_and_runs_subplans_and_compiled_filters() {
    let (_cluster, mut db) = bets("");
    db.run(
        "ALTER TABLE t DROP engine, ADD late int DEFAULT 7; SET jit = on; SET jit_above_cost = 0",
    );
    let query = format!(
        "SELECT t, ctid, xmin, tableoid, (SELECT count(*) + n FROM w) FROM t WHERE {RECENT} AND (SELECT n % 2 FROM w) = 0"
    );
    let query = format!("SELECT count(*), sum(hashtext(s::text)) FROM ({query}) s");
    let rows = scanned(&mut db, &query);
    assert!(rows.starts_with("30 |"));
    db.expect(&format!("SET enable_indexscan = off; {query}"), &rows);
}

#[test]
fn a_leading_column_may_come_from_a_sub_select_beside_a_volatile_one() {
    let (_cluster, mut db) = bets("");
    db.run("ALTER TABLE t DROP CONSTRAINT t_pkey; CREATE INDEX ON t (engine, id DESC)");
    let join = "SELECT n FROM w JOIN t ON engine = (SELECT length(service) - 16) AND bet_uid_time(id) = date_trunc('milliseconds', since)";
    assert_eq!(
        scanned(
            &mut db,
            &format!("SELECT n FROM ({join} OFFSET 0) a, (SELECT (SELECT random()) OFFSET 0) z")
        ),
        "60"
    );
}

#[test]
fn a_plain_cursor_moves_back_and_changes_its_current_row() {
    let (_cluster, mut db) = bets("work_mem = 64");
    db.expect_plan(&format!("DECLARE c CURSOR FOR {NEWEST}"), "BetUidScan");
    db.expect(&format!("BEGIN; DECLARE c CURSOR FOR {NEWEST}; MOVE 3 c; FETCH PRIOR c; FETCH LAST c; MOVE BACKWARD 39990 c; FETCH c"), "1\n40000\n11");
    db.expect("DELETE FROM t WHERE CURRENT OF c RETURNING n; FETCH c", "11\n12");
    db.expect(
        &format!("DECLARE h CURSOR WITH HOLD FOR {NEWEST}; FETCH h; COMMIT; FETCH h"),
        "0\n1",
    );
}

#[test]
fn a_changed_row_is_tested_again_under_read_committed() {
    let (cluster, mut db) = bets("");
    let writer = &mut cluster.connect();
    let update = format!(
        "WITH changed AS (UPDATE t SET engine = -1 WHERE {RECENT} RETURNING n) SELECT count(*), sum(n) FROM changed"
    );
    db.expect_plan(&update, "BetUidScan");
    writer.run(&format!(
        "BEGIN; UPDATE t SET id = '{BET}' WHERE n = 7; UPDATE t SET n = 1000 WHERE n = 9"
    ));
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| db.run(&update));
        writer.wait_for("SELECT NOT bool_and(granted) FROM pg_locks");
        writer.run("COMMIT");
        assert_eq!(
            waiting.join().unwrap(),
            format!("59 | {}", (0..60).sum::<i32>() - 7 - 9 + 1000)
        );
    });
}

#[test]
fn serializable_sees_a_row_that_was_added_to_a_new_service_or_to_an_old_one() {
    let (cluster, mut db) = bets("");
    let other = &mut cluster.connect();
    for service in ["0000000000000000", "5555555555555555", "5555555555555556", "zzzzzzzzzzzzzzzz"]
    {
        for read in [format!("SELECT count(*) FROM t WHERE {RECENT}"), format!("{NEWEST} LIMIT 1")]
        {
            for db in [&mut db, &mut *other] {
                db.run("BEGIN ISOLATION LEVEL SERIALIZABLE");
                scanned(db, &read);
            }
            let insert = format!("INSERT INTO t VALUES (gen_bet_uid('{service}'))");
            db.run(&insert);
            other.run(&insert);
            db.run("COMMIT");
            other.fails("COMMIT", "40001");
        }
    }
}

#[test]
fn vacuum_and_page_splits_during_a_scan_change_no_row() {
    let (cluster, mut db) = bets("enable_seqscan = off\nstatement_timeout = 60s");
    let writer = &mut cluster.connect();
    let wide = "SELECT n FROM t WHERE bet_uid_time(id) > '2020-01-01'";
    for query in [NEWEST, wide, "SELECT n FROM t ORDER BY bet_uid_service(id), bet_uid_time(id)"] {
        // VACUUM will give the places of these rows to new ones, after the scan has read their entries.
        writer.run("DELETE FROM t WHERE n % 3 = 1 OR n < 0");
        let mut right: Vec<i32> =
            writer.run("SELECT n FROM t").lines().map(|n| n.parse().unwrap()).collect();
        db.expect_plan(&format!("DECLARE c CURSOR FOR {query}"), "BetUidScan");
        let mut rows =
            db.run(&format!("BEGIN; DECLARE c NO SCROLL CURSOR FOR {query}; FETCH 300 c"));
        for round in 0..3 {
            writer.run("VACUUM t");
            writer.run(&format!(
                "INSERT INTO t SELECT gen_bet_uid(bet_uid_service(id), bet_uid_time(id)), 0, -1 FROM t WHERE n % 6 = {round};
                 UPDATE t SET engine = engine + 1 WHERE n % 50 = {round}"
            ));
            rows = format!(
                "{rows}\n{}",
                db.run(&format!("FETCH {} c", if round < 2 { "5000" } else { "ALL" }))
            );
        }
        db.run("COMMIT");
        let mut rows: Vec<i32> = rows.lines().map(|n| n.parse().unwrap()).collect();
        assert!(query != NEWEST || rows.is_sorted());
        rows.sort();
        right.sort();
        assert!(rows == right, "{query}");
    }
}

#[test]
fn each_row_of_a_page_comes_in_the_version_that_the_query_sees() {
    let (cluster, mut db) = bets("");
    fill(&mut db, "bet_uid PRIMARY KEY", "WITH (fillfactor = 50)");
    let writer = &mut cluster.connect();
    let sum = format!("SELECT count(*), sum(n) FROM t WHERE {RECENT}");
    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ");
    assert_eq!(scanned(&mut db, &sum), "60 | 1770");
    writer.run("UPDATE t SET n = n + 100 WHERE n < 10; DELETE FROM t WHERE n BETWEEN 58 AND 59");
    writer.run("BEGIN; UPDATE t SET n = -1 WHERE n < 30; DELETE FROM t WHERE n = 40");
    db.expect(&format!("{sum}; COMMIT"), "60 | 1770");
    db.expect(&sum, &format!("58 | {}", 1770 + 10 * 100 - 58 - 59));
    writer.expect(&sum, &format!("57 | {}", 1770 + 10 * 100 - 58 - 59 - 390 - 20 - 40));
}

/// The entries of deleted rows stay in the index, which is how a checked column gets other keys.
#[test]
fn keys_of_other_spellings_hide_no_row_in_any_collation() {
    let (_cluster, mut db) = bets("enable_seqscan = off");
    let mut columns = vec![("text COLLATE \"C\"", ""), ("char(43)", "DESC")];
    columns.extend(has_icu(&mut db).then_some(("text COLLATE \"en-x-icu\"", "")));
    for (column, direction) in columns {
        db.run(&format!(
            "DROP TABLE IF EXISTS u; CREATE TABLE u (id {column}, n int); CREATE INDEX ON u (id {direction});
             INSERT INTO u SELECT id, n FROM t WHERE n < 2000;
             INSERT INTO u SELECT other::{column}, -1 FROM t, LATERAL (VALUES
                 (upper(left(id, 42)) || 'U'), (left(id, 42) || 'u'), (left(id, 17) || 'old' || n), ('dep-' || n), (''),
                 (left(id, 30) || repeat('x', 3000))) v (other)
             WHERE n < 2000;
             DELETE FROM u WHERE n < 0"
        ));
        db.run("ALTER TABLE u ADD CHECK (is_bet_uid(id)); ANALYZE u");
        let rows =
            "FROM u WHERE bet_uid_time(id) > (SELECT since - interval '12 hours -1 s' FROM w)";
        for order in ["bet_uid_time(id)", "bet_uid_time(id) DESC"] {
            let found = scanned(&mut db, &format!("SELECT n {rows} ORDER BY {order} LIMIT 900"));
            let mut right: Vec<_> = (0..780).map(|n| n.to_string()).collect();
            if !order.ends_with("DESC") {
                right.reverse();
            }
            assert_eq!(found, right.join("\n"), "{column}");
        }
        assert_eq!(
            scanned(&mut db, &format!("SELECT count(*), sum(n) FROM u WHERE {RECENT}")),
            "60 | 1770"
        );
    }
}

fn pages(db: &mut Db, query: &str) -> i64 {
    db.expect_plan(query, "BetUidScan");
    let plan = db.run(&format!("EXPLAIN (ANALYZE, BUFFERS, FORMAT json) {query}"));
    serde_json::from_str::<serde_json::Value>(&plan).unwrap()[0]["Plan"]["Shared Hit Blocks"]
        .as_i64()
        .unwrap()
}

#[test]
fn a_table_used_as_a_queue_does_not_read_its_dead_rows_twice() {
    let (_cluster, mut db) = bets("enable_seqscan = off");
    let old = "WHERE bet_uid_time(id) < now() - interval '13 days'";
    for rest in
        ["ORDER BY bet_uid_time(id)", &format!("{old} ORDER BY bet_uid_service(id), id"), old]
    {
        fill(&mut db, "bet_uid PRIMARY KEY", "");
        db.run("DELETE FROM t WHERE n > 20000");
        let query = format!("SELECT n FROM t {rest} LIMIT 1 FOR UPDATE SKIP LOCKED");
        let [first, second] = [(); 2].map(|()| pages(&mut db, &query));
        assert!(second < first / 3, "{rest}: {first} pages, then {second}");
        assert!(db.number(&query) > 18_000);
    }
}

#[test]
fn it_counts_the_rows_that_it_fetches() {
    let (_cluster, mut db) = bets("");
    let fetched = "SELECT pg_stat_get_xact_tuples_fetched('t_pkey'::regclass)";
    let before = db.number(&format!("BEGIN; {fetched}"));
    scanned(&mut db, &format!("SELECT n FROM t WHERE {RECENT}"));
    assert_eq!(db.number(fetched) - before, 60);
}

#[test]
fn it_keeps_no_compressed_key_and_fetches_a_toasted_value_once() {
    let (_cluster, mut db) = bets("enable_seqscan = off");
    db.run(
        "CREATE TABLE wide (id char(512) COLLATE \"C\" PRIMARY KEY CHECK (is_bet_uid(id))); INSERT INTO wide SELECT id FROM t;
         CREATE TABLE tenants (name text, filler text); ALTER TABLE tenants ALTER name SET STORAGE EXTERNAL, ALTER filler SET STORAGE PLAIN;
         INSERT INTO tenants VALUES (repeat('x', 900), repeat('x', 4000));
         CREATE TABLE shared AS SELECT repeat('x', 900) AS tenant, id FROM t WHERE n < 3000; CREATE INDEX ON shared (tenant, id); ANALYZE",
    );
    let sorted = "DECLARE c NO SCROLL CURSOR FOR SELECT FROM wide ORDER BY bet_uid_time(id)";
    db.expect_plan(sorted, "BetUidScan");
    let memory = "SELECT sum(total_bytes) FROM pg_backend_memory_contexts";
    let before = db.number(memory);
    assert!(
        db.number(&format!("BEGIN; {sorted}; MOVE ALL c; {memory}; COMMIT")) - before < 2_000_000
    );

    // The first look at a toasted value also reads the catalog.
    db.run("SELECT md5(name) FROM tenants");
    let [plain, toasted] =
        ["(SELECT repeat('x', 900))", "(SELECT name FROM tenants)"].map(|name| {
            pages(&mut db, &format!("SELECT FROM shared WHERE tenant = {name} AND {RECENT}"))
        });
    assert!(toasted < plain + 20, "{plain} pages against {toasted}");
}

#[test]
fn it_runs_in_parallel_workers_and_on_a_standby() {
    let (primary, mut db) = bets("");
    db.run("CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u TABLE t; ANALYZE u");
    let standby = Cluster::replica_of(&primary);
    let query =
        format!("SELECT count(*), sum(n) FROM (TABLE t UNION ALL TABLE u) s WHERE {RECENT}");
    for db in [&mut db, &mut standby.connect()] {
        db.run(&format!("{PARALLEL}; SET cpu_tuple_cost = 1"));
        db.expect_plan(&query, "Parallel Append");
        assert_eq!(scanned(db, &query), "120 | 3540");
    }
}

#[test]
fn memory_grows_with_the_services_and_not_with_the_rows_and_a_cancel_ends_it() {
    let cluster = Cluster::with(
        "max_parallel_workers_per_gather = 0\njit = off\nenable_seqscan = off\nshared_buffers = 1MB",
    );
    let db = &mut cluster.connect();
    db.run("CREATE UNLOGGED TABLE t (id bet_uid COLLATE \"C\", n int)");
    let mut growth = |services: i32, rows: i32| {
        db.run(&format!(
            "DROP INDEX IF EXISTS key; TRUNCATE t; INSERT INTO t SELECT gen_bet_uid(lpad((n % {services})::text, 16, '0')), n FROM generate_series(1, {rows}) n;
             CREATE INDEX key ON t (id); ANALYZE t"
        ));
        let db = &mut cluster.connect();
        db.run(&format!("SELECT FROM t WHERE bet_uid_time(id) < {HOUR_AGO}"));
        let before = peak_kilobytes(db);
        assert_eq!(scanned(db, &format!("SELECT count(*) FROM ({NEWEST}) s")), rows.to_string());
        peak_kilobytes(db) - before
    };
    let few = growth(20, 400_000);
    let many = growth(100_000, 400_000);
    assert!(few < 3000 && many < 30_000, "{few} kB and {many} kB");

    // Each turn of the loop looks into every service, and finds no row.
    let endless = "SELECT FROM generate_series(1, 100000) s, LATERAL (SELECT FROM t WHERE bet_uid_time(id) < to_timestamp(s) OFFSET 0) l";
    db.expect_plan(endless, "BetUidScan");
    db.fails(&format!("SET LOCAL statement_timeout = 200; {endless}"), "57014");
}

#[test]
fn a_loop_with_the_same_values_finds_the_ranges_once() {
    let (_cluster, mut db) =
        bets("enable_material = off\nenable_hashjoin = off\nenable_mergejoin = off");
    let mut descents = |turns: u32, join: &str, rows: &str| {
        let query = format!(
            "SELECT count(n), sum(n) FROM generate_series(1, {turns}) turn
             LEFT JOIN LATERAL (SELECT n FROM t WHERE {RECENT} {join}) s ON n % 60 < turn * 20"
        );
        let counter = "SELECT pg_stat_get_xact_numscans('t_pkey'::regclass)";
        let before = db.number(&format!("BEGIN; {counter}"));
        assert_eq!(scanned(&mut db, &query), rows);
        db.number(&format!("{counter}; COMMIT")) - before
    };
    let once = descents(1, "", "20 | 190");
    assert_eq!(descents(4, "", "180 | 4510"), once);
    // A new value makes a new search.
    let later = "AND bet_uid_time(id) < now() + turn * interval '1 day' OFFSET 0";
    assert!(descents(4, later, "180 | 4510") > 3 * once);
}
