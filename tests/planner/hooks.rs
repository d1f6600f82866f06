//! Our hooks and our setting, beside other libraries and other people's functions.

use super::fixture::{HOUR_AGO, fill, reads_it_all, uses_the_key};
use crate::support::*;

#[test]
fn on_conflict_finds_an_index_whose_predicate_is_within() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let recent = "WHERE ulid_within(id, '[2026-01-01 00:00+00,)')";
    for layout in ["", "PARTITION BY LIST (k); CREATE TABLE rest PARTITION OF t DEFAULT"] {
        db.run(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (id uuid, k int) {layout}; CREATE UNIQUE INDEX ON t (k) {recent}"));
        let insert = format!(
            "INSERT INTO t VALUES ('{UUID}', 1) ON CONFLICT (k) {recent} DO NOTHING RETURNING k"
        );
        db.expect(&format!("{insert}; {insert}"), "1");
    }
}

#[test]
fn the_setting_survives_a_first_load_in_a_parallel_query() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    fill(db, "uuid PRIMARY KEY", "");
    db.run("CREATE FUNCTION mint(int) RETURNS uuid PARALLEL SAFE LANGUAGE plpgsql AS 'BEGIN RETURN gen_ulid(); END'");
    let db = &mut cluster.connect();
    db.run(&format!(
        "SET bet_uid.planner_support = off; {PARALLEL}; RESET parallel_leader_participation"
    ));
    db.expect_plan("ANALYZE SELECT count(mint(n)) FROM t", "Gather");
    assert!(db.warnings().is_empty());
    db.run("SET max_parallel_workers_per_gather = 0");
    reads_it_all(db, &format!("SELECT * FROM t WHERE ulid_time(id) > {HOUR_AGO}"));
    db.expect("SELECT setting FROM pg_settings WHERE name = 'bet_uid.planner_support'", "off");
}

#[test]
fn a_function_that_the_schemas_owner_makes_before_an_update_is_not_taken_for_ours() {
    cluster::offer_released();
    let cluster = Cluster::bare("max_parallel_workers_per_gather = 0");
    let db = &mut cluster.connect();
    db.run(
        "CREATE EXTENSION bet_uid VERSION 'frozen.0.3.0';
         CREATE FUNCTION is_ulid_key(text, text DEFAULT '', boolean DEFAULT false) RETURNS boolean RETURN true",
    );
    fill(db, "bet_uid PRIMARY KEY", "");
    uses_the_key(db, &format!("SELECT * FROM t WHERE bet_uid_time(id) > {HOUR_AGO}"));
    fill(db, "text PRIMARY KEY CHECK (is_ulid_key(id))", "");
    reads_it_all(db, "SELECT max(ulid_time(id)), max(bet_uid_time(NULL || id)) FROM t");
}

#[test]
fn other_extensions_hooks_still_run() {
    let cluster = Cluster::with(
        "shared_preload_libraries = 'pg_stat_statements, auto_explain'\nauto_explain.log_min_duration = 0",
    );
    let db = &mut cluster.connect();
    fill(db, "uuid PRIMARY KEY", "; CREATE EXTENSION pg_stat_statements");
    let query = format!("SELECT n FROM t WHERE ulid_time(id) > {HOUR_AGO}");
    for _ in 0..2 {
        cluster.connect().run(&query);
    }
    db.expect(
        "SELECT calls FROM pg_stat_statements WHERE query ^@ 'SELECT n FROM t WHERE ulid_time'",
        "2",
    );
    assert!(cluster.log().contains("Index Cond: (id >= _bet_uid_after("));

    // Neither of those uses our two hooks, but a second copy of our library does.
    let copy = cluster.dir().join("copy.so");
    std::fs::copy(cluster::folder("--pkglibdir").join("bet_uid.so"), &copy).unwrap();
    db.run(&format!("LOAD '{}'", copy.display()));
    uses_the_key(db, &query);
    db.run("SET bet_uid.planner_support = off");
    reads_it_all(db, &query);
}

#[test]
fn our_paths_follow_pg_plan_advice() {
    if cluster::major() < 19 {
        return skip("pg_plan_advice needs PostgreSQL 19");
    }
    let cluster = Cluster::with("shared_preload_libraries = 'pg_plan_advice'");
    let db = &mut cluster.connect();
    fill(db, "bet_uid PRIMARY KEY", "; CREATE INDEX by_n ON t (n)");
    let recent = format!("SELECT sum(n) FROM t WHERE bet_uid_time(id) > {HOUR_AGO}");
    for (advice, filter, plan) in [
        ("", "n > 0", "BetUidScan"),
        ("SEQ_SCAN(t)", "n > 0", "Seq Scan on t"),
        ("INDEX_SCAN(t by_n)", "n > 0", "Index Scan using by_n"),
        ("", "n = 1", "Index Scan using by_n"),
        ("INDEX_SCAN(t t_pkey)", "n = 1", "BetUidScan"),
        ("GATHER(t)", "n > 0", "Gather"),
    ] {
        db.run(&format!(
            "SET min_parallel_table_scan_size = 0; SET pg_plan_advice.advice = '{advice}'"
        ));
        db.expect_plan(&format!("{recent} AND {filter}"), plan);
    }
}
