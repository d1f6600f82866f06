//! A range of keys stands for a filter only where every value that the query can see is valid.

use super::plans::{HOUR_AGO, fill, reads_it_all, uses_the_key};
use crate::support::*;

#[test]
fn a_column_that_cannot_be_trusted_keeps_its_plan() {
    let Some(cluster) = Cluster::with_locales("max_parallel_workers_per_gather = 0") else {
        return;
    };
    let db = &mut cluster.connect();
    db.run("CREATE EXTENSION bet_uid; CREATE COLLATION danish (locale = 'da_DK.UTF-8')");
    let query = format!(
        "SELECT * FROM t WHERE bet_uid_service(id) = '{SERVICE}' AND bet_uid_time(id) > {HOUR_AGO}"
    );
    let mut columns = vec![
        "text",
        "bet_uid COLLATE danish",
        "text CHECK (is_bet_uid(id) OR n < 0)",
        "text CHECK (is_bet_uid(lower(id)))",
        "text CHECK (is_bet_uid(id::bpchar))",
    ];
    if has_icu(db) && db.major() >= 16 {
        db.run("CREATE COLLATION ruled (provider = icu, locale = 'und', rules = '&z < wp9')");
        columns.push("bet_uid COLLATE ruled");
    }
    for column in columns {
        fill(db, column, "; CREATE INDEX ON t (id)");
        reads_it_all(db, &query);
    }

    fill(db, "bet_uid", "; CREATE INDEX ON t (id)");
    db.run(&format!("PREPARE q AS {query}"));
    uses_the_key(db, "EXECUTE q");
    cluster.connect().run("ALTER DOMAIN bet_uid DROP CONSTRAINT bet_uid_has_no_uppercase");
    reads_it_all(db, "EXECUTE q");
    db.run("ALTER DOMAIN bet_uid ADD CONSTRAINT bet_uid_has_no_uppercase CHECK (_bet_uid_case_ok(VALUE)) NOT VALID");
    reads_it_all(db, &query);
}

#[test]
fn a_snapshot_from_before_validation_keeps_its_bad_rows() {
    let cluster = Cluster::with("max_parallel_workers_per_gather = 0");
    let db = &mut cluster.connect();
    let (old, own, importer) =
        (&mut cluster.connect(), &mut cluster.connect(), &mut cluster.connect());
    fill(db, "text PRIMARY KEY", "");
    db.run(&format!("INSERT INTO t VALUES (upper('{BET}')); ALTER TABLE t ADD CONSTRAINT valid CHECK (is_bet_uid(id)) NOT VALID"));
    let query = format!(
        "SELECT count(*) FROM t WHERE bet_uid_service(id) = '{SERVICE}' AND bet_uid_time(id) = '{TIME}'"
    );
    let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ";
    let snapshot = old.run(&format!("{begin}; SELECT pg_export_snapshot()"));
    own.run(&format!("{begin}; SELECT 1"));
    db.run("UPDATE t SET id = bet_uid_normalize(id) WHERE NOT is_bet_uid(id)");

    let validate = "ALTER TABLE t VALIDATE CONSTRAINT valid";
    own.expect(&format!("{validate}; {query}; COMMIT"), "1");
    old.expect(&query, "1");
    importer.run(&format!("PREPARE q AS {query}"));
    uses_the_key(importer, "EXECUTE q");
    importer
        .expect(&format!("{begin}; SET TRANSACTION SNAPSHOT '{snapshot}'; EXECUTE q; COMMIT"), "1");
    old.run("COMMIT");
    uses_the_key(old, &query);
}

#[test]
fn an_exists_is_not_taken_for_the_barrier_around_it() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    fill(
        db,
        "text CHECK (is_bet_uid(id))",
        "; CREATE VIEW barred WITH (security_barrier) AS TABLE t",
    );
    db.run("CREATE TABLE dirty AS SELECT 'junk' AS id, 1 AS engine; ANALYZE dirty");
    let exists =
        "EXISTS (SELECT FROM dirty d WHERE d.engine = b.engine AND bet_uid_time(d.id) IS NULL)";
    let query = format!("SELECT count(*) FROM barred b WHERE n = 0 OR {exists}");
    db.expect_plan(&query, "hashed SubPlan");
    db.fails(&query, "22P02");
}

#[test]
fn entries_of_deleted_rows_that_are_no_ids_are_passed_over() {
    let cluster = Cluster::with("autovacuum = off");
    let db = &mut cluster.connect();
    fill(db, "text PRIMARY KEY", "");
    db.run(
        "INSERT INTO t SELECT junk FROM t, unnest(ARRAY[upper(id), left(id, 42), id || repeat('x', 9000)]) junk WHERE n % 100 = 0;
         INSERT INTO t VALUES (''), ('~'); DELETE FROM t WHERE n IS NULL; ALTER TABLE t ADD CHECK (is_bet_uid(id))",
    );
    for (order, rows) in [("DESC", "0\n1\n2"), ("", "40000\n39999\n39998")] {
        let query = format!("SELECT n FROM t ORDER BY bet_uid_time(id) {order} LIMIT 3");
        db.expect_plan(&query, "BetUidScan");
        db.expect(&query, rows);
    }
}
