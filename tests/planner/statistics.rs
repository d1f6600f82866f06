//! A table's statistics are its owner's input.

use super::plans::fill;
use crate::support::*;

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
