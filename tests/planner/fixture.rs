//! The table that most of the planner's tests query, and how much of it a query reads.

use serde_json::Value;

use crate::support::*;

pub const HOUR_AGO: &str = "now() - interval '1 hour'";

/// `t` has a row a minute for the last four weeks, of ten services if its key is a bet UID. `n` is a row's age
/// in minutes. `w` has one row, with the time an hour ago and one of the services.
pub fn fill(db: &mut Db, column: &str, rest: &str) {
    let id = match column {
        _ if column.starts_with("uuid") => "gen_ulid_v7(at)",
        _ if column.contains("'inv_', true") => "'inv_' || lower(ulid_to_text(gen_ulid(at)))",
        _ if column.contains("ulid_key") => "ulid_to_text(gen_ulid(at))",
        _ => {
            "gen_bet_uid(CASE WHEN n % 10 = 0 THEN 'wp9dvdgp4wfqmxq4' ELSE repeat((n % 10)::text, 16) END, at)"
        }
    };
    db.run(&format!(
        "DROP TABLE IF EXISTS t, w CASCADE; CREATE TABLE t (id {column}, engine int, n int) {rest};
         INSERT INTO t SELECT {id}, n % 3, n FROM generate_series(40000, 0, -1) n, LATERAL (SELECT now() - n * interval '1 min') s (at);
         CREATE TABLE w AS SELECT {HOUR_AGO} AS since, '{SERVICE}'::text AS service; ANALYZE t, w;
         CREATE OR REPLACE FUNCTION slow(anyelement) RETURNS anyelement STABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END'"
    ));
}

/// The top node of `EXPLAIN ANALYZE`. Whatever the statement changes is rolled back.
pub fn analyze(db: &mut Db, sql: &str) -> Value {
    let plans = db.run(&format!("BEGIN; EXPLAIN (ANALYZE, BUFFERS, FORMAT json) {sql}; ROLLBACK"));
    serde_json::from_str::<Value>(&plans).unwrap()[0]["Plan"].take()
}

/// How many rows the plan's scans of `t` and its partitions read, whether or not they passed.
pub fn rows_read(db: &mut Db, sql: &str) -> i64 {
    fn read_under(node: &Value) -> f64 {
        let number = |name: &str| node[name].as_f64().unwrap_or(0.0);
        let in_one_loop = number("Actual Rows")
            + number("Rows Removed by Filter")
            + number("Rows Removed by Index Recheck");
        let is_of_t = node["Relation Name"].as_str().is_some_and(|name| name.starts_with('t'));
        let own = if is_of_t { in_one_loop * number("Actual Loops") } else { 0.0 };
        own + node["Plans"].as_array().into_iter().flatten().map(read_under).sum::<f64>()
    }
    read_under(&analyze(db, sql)).round() as i64
}

pub fn pages_read(db: &mut Db, sql: &str) -> i64 {
    let plan = analyze(db, sql);
    ["Shared Hit Blocks", "Shared Read Blocks"]
        .map(|name| plan[name].as_i64().unwrap())
        .iter()
        .sum()
}

#[track_caller]
pub fn reads(db: &mut Db, sql: &str, rows: i64) {
    assert_eq!(rows_read(db, sql), rows, "{sql}\n{}", db.run(&format!("EXPLAIN {sql}")));
}

/// For a query that wants a few hours of [`fill`]'s rows at most.
#[track_caller]
pub fn uses_the_key(db: &mut Db, sql: &str) {
    let read = rows_read(db, sql);
    assert!(read <= 300, "{sql} read {read} rows\n{}", db.run(&format!("EXPLAIN {sql}")));
}

#[track_caller]
pub fn reads_it_all(db: &mut Db, sql: &str) {
    assert!(rows_read(db, sql) >= 40_000, "{sql}");
}
