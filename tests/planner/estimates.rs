//! How many rows the planner expects of a period, and what it makes of odd statistics.

use super::fixture::{analyze, fill};
use crate::support::*;

fn estimated_over_actual(db: &mut Db, sql: &str) -> f64 {
    let plan = analyze(db, sql);
    plan["Plan Rows"].as_f64().unwrap() / plan["Actual Rows"].as_f64().unwrap()
}

#[test]
fn a_period_of_a_hundred_rows_or_more_is_estimated_within_three_times() {
    let cluster = Cluster::with("max_parallel_workers_per_gather = 0");
    let db = &mut cluster.connect();
    let one = format!("bet_uid_service(id) = '{SERVICE}' AND bet_uid_time(id)");
    for (column, time) in
        [("uuid", "ulid_time(id)"), ("bet_uid", "bet_uid_time(id)"), ("bet_uid", &one)]
    {
        fill(db, column, "; CREATE INDEX ON t (id)");
        for (start, hours) in [(2, 2), (150, 2), (666, 3), (200, 24), (480, 200), (999, 999)] {
            // One service has a tenth of the rows.
            let hours = if time == one { hours * 10 } else { hours };
            let since = format!("now() - interval '{} hours'", hours.max(start));
            let period = format!("BETWEEN {since} AND {since} + interval '{hours} hours'");
            let ratio =
                estimated_over_actual(db, &format!("SELECT * FROM t WHERE {time} {period}"));
            assert!((0.33..3.0).contains(&ratio), "{time} {period}: {ratio}");
        }
    }
}

#[test]
fn rows_since_the_last_analyze_and_common_keys_are_estimated() {
    let cluster = Cluster::with("max_parallel_workers_per_gather = 0\nautovacuum = off");
    let db = &mut cluster.connect();
    let repeated =
        "INSERT INTO t SELECT t.* FROM t, generate_series(1, 1000) WHERE n < 50; ANALYZE t";
    let recent = "CREATE TEMP TABLE aside AS SELECT * FROM t WHERE n < 3000; DELETE FROM t WHERE n < 3000; ANALYZE t;
                  INSERT INTO t TABLE aside; DROP TABLE aside";
    for (column, time) in [("uuid", "ulid_time(id)"), ("bet_uid", "bet_uid_time(id)")] {
        for (change, period) in [(repeated, "1 hour"), (recent, "2 days")] {
            fill(db, column, "; CREATE INDEX ON t (id)");
            db.run(change);
            db.run("VACUUM t");
            let query = format!("SELECT * FROM t WHERE {time} > now() - interval '{period}'");
            let ratio = estimated_over_actual(db, &query);
            assert!((0.33..3.0).contains(&ratio), "{column}, {period}: {ratio}");
        }
    }
}

const ODD_NUMBERS: [&str; 6] = ["1e12", "-1e12", "3e38", "Infinity", "NaN", "0"];

/// From PostgreSQL 18, an owner can write the same with `pg_restore_attribute_stats`.
#[test]
fn odd_numbers_in_the_statistics_change_no_row() {
    let cluster = Cluster::with("autovacuum = off");
    let db = &mut cluster.connect();
    for (column, time) in [("uuid", "ulid_time(id)"), ("bet_uid", "bet_uid_time(id)")] {
        fill(db, column, "; CREATE INDEX ON t (id); CREATE INDEX ON t (engine)");
        db.run(
            "INSERT INTO t SELECT t.* FROM t, generate_series(1, 1000) WHERE n = 500; ANALYZE t",
        );
        let recent = format!("{time} > (SELECT since + '1 s' FROM w) AND {time} > '2020-01-01'");
        for number in ODD_NUMBERS {
            for change in [
                format!(
                    "pg_statistic SET stanumbers1[1] = '{number}' WHERE stakind1 = 1 AND starelid"
                ),
                format!("pg_statistic SET stanullfrac = '{number}' WHERE starelid"),
                format!("pg_statistic SET stadistinct = '{number}' WHERE starelid"),
                format!("pg_class SET reltuples = '{number}', relpages = -7 WHERE oid"),
            ] {
                db.run(&format!("BEGIN; UPDATE {change} = 't'::regclass"));
                db.expect(&format!("SELECT count(*) FROM t WHERE {recent}"), "60");
                db.expect(&format!("SELECT n FROM t ORDER BY {time} DESC LIMIT 2"), "0\n1");
                db.run("ROLLBACK");
            }
        }
    }
}
