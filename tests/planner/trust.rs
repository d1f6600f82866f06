//! A range of keys stands for a filter only where every value that the query can see is valid.

use super::fixture::{HOUR_AGO, fill, reads_it_all, rows_read, uses_the_key};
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
    for column in [
        "text CHECK (is_ulid_key(id) OR is_ulid(id))",
        "text COLLATE danish CHECK (is_ulid_key(id))",
        "text CHECK (is_ulid_key(id, left(id, 0)))",
        "text CHECK (is_ulid_key(id, NULL))",
    ] {
        fill(db, column, "; CREATE INDEX ON t (id)");
        reads_it_all(db, "SELECT max(ulid_time(id)) FROM t");
    }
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
    [false, true].into_iter().for_each(validate_after_a_snapshot);
}

/// An open writer gives every snapshot the same oldest transaction.
fn validate_after_a_snapshot(has_writer: bool) {
    let cluster = Cluster::with("max_parallel_workers_per_gather = 0\nautovacuum = off");
    let db = &mut cluster.connect();
    let writer = &mut cluster.connect();
    writer.run(if has_writer { "BEGIN; SELECT pg_current_xact_id()" } else { "" });
    let old = &mut cluster.connect();
    let own = &mut cluster.connect();
    let importer = &mut cluster.connect();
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
    assert_eq!(rows_read(importer, "EXECUTE q") == 1, !has_writer);
    importer
        .expect(&format!("{begin}; SET TRANSACTION SNAPSHOT '{snapshot}'; EXECUTE q; COMMIT"), "1");
    old.run("COMMIT");
    writer.run("COMMIT");
    uses_the_key(importer, "EXECUTE q");
}

#[test]
fn a_snapshot_from_before_a_partition_was_attached_keeps_its_bad_rows() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let old = &mut cluster.connect();
    db.run(
        "CREATE TABLE t (id text COLLATE \"C\" CONSTRAINT valid CHECK (is_ulid_key(id))) PARTITION BY RANGE (id);
         CREATE TABLE early PARTITION OF t FOR VALUES FROM (MINVALUE) TO ('01K');
         CREATE TABLE later PARTITION OF t FOR VALUES FROM ('01K') TO (MAXVALUE) PARTITION BY RANGE (id);
         CREATE TABLE late AS SELECT '01hrrh7xn3qq5e69gn58wkjt38' COLLATE \"C\" AS id",
    );
    let query = "SELECT count(*) FROM t WHERE ulid_time(id) < '2025-01-01'";
    old.expect(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ; {query}"), "0");
    db.run(
        "DELETE FROM late; ALTER TABLE late ADD CONSTRAINT valid CHECK (is_ulid_key(id));
         ALTER TABLE later ATTACH PARTITION late FOR VALUES FROM ('01K') TO (MAXVALUE)",
    );
    old.expect(&format!("LOCK late IN ACCESS SHARE MODE; {query}"), "1");
    assert!(!db.expect_plan(query, "early").contains("late"));
}

/// Ten of the 24 rows that `total()` counts are in uppercase, and the cursor `early` sees them so.
const EARLY_CURSOR: &str = "
    INSERT INTO t SELECT gen_bet_uid('wp9dvdgp4wfqmxq4', timestamptz '2026-01-01' + n * interval '1 h') FROM generate_series(0, 9999) n;
    UPDATE t SET id = upper(id) WHERE bet_uid_time(id) < '2026-01-01 10:00'; ANALYZE t; #
    DECLARE early CURSOR FOR SELECT total()";

#[test]
fn a_cursor_from_before_validation_keeps_its_bad_rows() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let other = &mut cluster.connect();
    db.run(
        "CREATE FUNCTION total() RETURNS bigint STABLE LANGUAGE plpgsql
             AS 'BEGIN RETURN (SELECT count(*) FROM t WHERE bet_uid_time(id) < ''2026-01-02''); END'",
    );
    for check in [
        "ALTER TABLE t ADD CHECK (is_bet_uid(id))",
        "ALTER TABLE t ADD CHECK (is_bet_uid(id)); ALTER TABLE t RENAME TO u; ALTER TABLE u RENAME TO t",
        "CREATE DOMAIN key AS text; ALTER TABLE t ALTER id TYPE key; ALTER DOMAIN key ADD CHECK (is_bet_uid(VALUE))",
    ] {
        // The table is new in the cursor's transaction, or else that transaction or another checks it.
        for (commit, by_other) in [("", false), ("COMMIT; BEGIN;", false), ("COMMIT; BEGIN;", true)]
        {
            db.run("DROP TABLE IF EXISTS t; DROP DOMAIN IF EXISTS key");
            db.run(&format!(
                "BEGIN; CREATE TABLE t (id text PRIMARY KEY); {}",
                EARLY_CURSOR.replace('#', commit)
            ));
            let checker = if by_other { &mut *other } else { &mut *db };
            checker.run(&format!("UPDATE t SET id = lower(id) WHERE NOT is_bet_uid(id); {check}"));
            db.expect("SELECT total(); FETCH early; COMMIT", "24\n24");
        }
    }
}

/// A standby keeps no command numbers, so it cannot tell in what order one transaction did these things.
#[test]
fn a_snapshot_on_a_standby_keeps_its_bad_rows() {
    let primary =
        Cluster::with("hot_standby_feedback = on\nautovacuum = off\nenable_seqscan = off");
    let db = &mut primary.connect();
    fill(db, "text COLLATE \"C\" PRIMARY KEY CHECK (is_ulid_key(id) OR true)", "");
    db.run("UPDATE t SET id = lower(id) WHERE n % 2 = 0");
    let standby = Cluster::replica_of(&primary);
    let old = &mut standby.connect();
    let new = &mut standby.connect();
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    db.run(
        "BEGIN; CREATE DOMAIN key AS text COLLATE \"C\"; ALTER TABLE t ALTER id TYPE key; UPDATE t SET id = upper(id);
         ALTER DOMAIN key ADD CHECK (is_ulid_key(VALUE)); COMMIT",
    );
    new.wait_for("SELECT to_regtype('key') IS NOT NULL");
    let query = "SELECT count(*) FROM t WHERE ulid_time(id) BETWEEN (SELECT since + '1 s' FROM w) AND now()";
    old.expect(query, "60");
    new.expect(query, "60");
}

#[test]
fn our_domain_and_a_table_that_was_created_with_its_check_wait_for_no_older_transaction() {
    let cluster = Cluster::bare("max_parallel_workers_per_gather = 0");
    let db = &mut cluster.connect();
    let writer = &mut cluster.connect();
    writer.run("BEGIN; SELECT pg_current_xact_id()");
    let query = format!("SELECT * FROM t WHERE bet_uid_time(id) > {HOUR_AGO}");

    db.run("BEGIN; CREATE EXTENSION bet_uid");
    fill(db, "bet_uid PRIMARY KEY", "");
    db.expect_plan(&query, "BetUidScan");
    db.run("COMMIT");
    db.expect_plan(&query, "BetUidScan");

    fill(db, "text PRIMARY KEY CHECK (is_bet_uid(id))", "");
    db.expect_plan(&query, "BetUidScan");
}

/// Two partitions of text keys, of which `t_new` has the last day.
fn partitioned(db: &mut Db) {
    let cut = "ulid_to_text(ulid_min(now() - interval '1 day'))";
    let end = "ulid_to_text(ulid_min(now() + interval '1 day'))";
    fill(
        db,
        "text COLLATE \"C\" PRIMARY KEY CHECK (is_ulid_key(id))",
        &format!(
            "PARTITION BY RANGE (id); CREATE TABLE t_old PARTITION OF t FOR VALUES FROM (MINVALUE) TO ({cut});
             CREATE TABLE t_new PARTITION OF t FOR VALUES FROM ({cut}) TO ({end})"
        ),
    );
}

const ATTACH: &str = "ALTER TABLE t ATTACH PARTITION late FOR VALUES FROM ('7') TO (MAXVALUE)";

#[test]
fn a_new_partition_does_not_cost_the_others_their_key() {
    let cluster = Cluster::with("max_parallel_workers_per_gather = 0");
    let db = &mut cluster.connect();
    let writer = &mut cluster.connect();
    partitioned(db);
    writer.run("BEGIN; SELECT pg_current_xact_id()");
    let query = format!("SELECT * FROM t WHERE ulid_time(id) > {HOUR_AGO}");
    db.run("CREATE TABLE next PARTITION OF t FOR VALUES FROM ('6') TO ('7')");
    db.expect_plan(&query, "Subplans Removed: 1");
    db.run("CREATE TABLE late (LIKE t INCLUDING ALL)");
    db.run(ATTACH);
    uses_the_key(db, &query);
}

#[test]
fn a_plan_outlasts_writes_while_a_dump_runs_and_a_partition_has_been_attached() {
    let cluster = Cluster::with("plan_cache_mode = force_generic_plan\nautovacuum = off");
    let db = &mut cluster.connect();
    let dump = &mut cluster.connect();
    let other = &mut cluster.connect();
    partitioned(db);
    db.run(
        "CREATE TABLE late (LIKE t INCLUDING ALL);
         CREATE FUNCTION planned() RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RAISE WARNING ''planned''; RETURN true; END'",
    );
    dump.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    other.run(ATTACH);
    db.run(&format!(
        "PREPARE q AS SELECT count(*) FROM t WHERE ulid_time(id) > {HOUR_AGO} AND planned()"
    ));
    for _ in 0..3 {
        db.expect_plan("EXECUTE q", "Subplans Removed: 1");
        other.run("UPDATE w SET service = service");
    }
    assert_eq!(db.warnings().len(), 1);
}

#[test]
fn planning_reads_no_constraint_after_another_sessions_unrelated_change() {
    let cluster = Cluster::with("autovacuum = off");
    let db = &mut cluster.connect();
    let other = &mut cluster.connect();
    partitioned(db);
    let query = "SELECT * FROM t WHERE ulid_time(id) < '2020-01-01Z'";
    assert!(!db.expect_plan(query, "t_old").contains("t_new"));
    let scans = "SELECT sum(pg_stat_get_xact_numscans(indexrelid)) FROM pg_index
                 WHERE indrelid IN ('pg_constraint'::regclass, 'pg_inherits'::regclass)";
    db.run(scans);
    other.run("CREATE TEMP TABLE mine (n int PRIMARY KEY); CREATE FUNCTION pg_temp.mine() RETURNS int RETURN 1");
    let before = db.number(&format!("BEGIN; {scans}"));
    db.run(query);
    assert_eq!(db.number(scans), before);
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

#[test]
fn an_open_transaction_notices_that_a_domain_has_lost_its_check() {
    let cluster = Cluster::with("autovacuum = off");
    let reader = &mut cluster.connect();
    let owner = &mut cluster.connect();
    owner.run("CREATE DOMAIN k AS text COLLATE \"C\" CONSTRAINT valid CHECK (is_ulid_key(VALUE))");
    owner.run("CREATE TABLE t (id k PRIMARY KEY); INSERT INTO t VALUES (gen_ulid_text())");
    let recent = "SELECT count(*) FROM t WHERE ulid_time(id) BETWEEN now() - interval '1 h' AND now() + interval '1 h'";
    reader.run("SET enable_seqscan = off; BEGIN");
    reader.expect_plan(recent, "Index Cond");
    reader.expect(recent, "1");
    owner.run("ALTER DOMAIN k DROP CONSTRAINT valid");
    owner.run("INSERT INTO t VALUES ('inv_' || gen_ulid_text())");
    reader.expect(recent, "2");
}

#[test]
fn a_plan_from_before_a_domain_lost_its_check_misses_no_row() {
    let cluster = Cluster::with("autovacuum = off\nenable_seqscan = off");
    let reader = &mut cluster.connect();
    let owner = &mut cluster.connect();
    owner.run(
        "CREATE DOMAIN k AS text COLLATE \"C\" CONSTRAINT valid CHECK (is_ulid_key(VALUE)) CONSTRAINT other CHECK (VALUE <> '');
         CREATE TABLE t (id k PRIMARY KEY); INSERT INTO t VALUES (gen_ulid_text())",
    );
    reader.run("PREPARE recent AS SELECT count(*) FROM t WHERE ulid_time(id) BETWEEN now() - interval '1 h' AND now() + interval '1 h'");
    reader.expect_plan("EXECUTE recent", "Index Cond");
    reader.expect("BEGIN; EXECUTE recent; SAVEPOINT before", "1");
    owner.run("ALTER DOMAIN k DROP CONSTRAINT other");
    reader.expect("EXECUTE recent; EXECUTE recent", "1\n1");

    owner.run("ALTER DOMAIN k DROP CONSTRAINT valid");
    owner.run("INSERT INTO t VALUES ('inv_' || gen_ulid_text())");
    reader.fails("EXECUTE recent", "40001");
    reader.expect("ROLLBACK TO before; EXECUTE recent", "2");
}

/// `days` is partitioned by its `uuid` key. Each change leaves the row of 2 May where the bounds no longer put it.
#[test]
fn a_snapshot_from_before_a_partition_got_its_bounds_keeps_its_rows() {
    let cluster = Cluster::with("autovacuum = off\nenable_sort = off");
    let db = &mut cluster.connect();
    let old = &mut cluster.connect();
    let may = "FOR VALUES FROM (ulid_min('2026-05-01Z')) TO (ulid_min('2026-06-01Z'))";
    let june = "FOR VALUES FROM (ulid_min('2026-06-01Z')) TO (ulid_min('2026-07-01Z'))";
    let july = "FOR VALUES FROM (ulid_min('2026-07-01Z')) TO (ulid_min('2026-08-01Z'))";
    for (before, change, queried) in [
        (
            "CREATE TABLE holder (LIKE days INCLUDING ALL)",
            format!("ALTER TABLE days ATTACH PARTITION holder {july}"),
            "days",
        ),
        (
            "CREATE TABLE holder PARTITION OF days DEFAULT",
            format!("CREATE TABLE may PARTITION OF days {may}"),
            "days",
        ),
        (
            "CREATE TABLE holder (LIKE days INCLUDING ALL) PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF holder DEFAULT",
            format!("ALTER TABLE days ATTACH PARTITION holder {july}"),
            "holder",
        ),
    ] {
        db.run(&format!(
            "DROP TABLE IF EXISTS days; CREATE TABLE days (id uuid PRIMARY KEY) PARTITION BY RANGE (id);
             CREATE TABLE june PARTITION OF days {june}; INSERT INTO june VALUES (gen_ulid('2026-06-02Z'));
             {before}; INSERT INTO holder VALUES (gen_ulid('2026-05-02Z'))"
        ));
        old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
        db.run("DELETE FROM holder");
        db.run(&change);

        let of_may = format!(
            "SELECT count(*) FROM {queried} WHERE ulid_time(id) BETWEEN '2026-05-01Z' AND '2026-05-31Z'"
        );
        old.run(&format!("PREPARE of_may AS {of_may}"));
        old.expect("EXECUTE of_may", "1");
        let first = format!("SELECT ulid_time(id) FROM {queried} ORDER BY 1 LIMIT 1");
        old.expect(&format!("SELECT ({first}) = '2026-05-02Z'"), "t");
        old.run("COMMIT");
        let plan = old.run("EXPLAIN EXECUTE of_may; DEALLOCATE of_may");
        assert!(!plan.contains("june") && !plan.contains("rest"), "{plan}");
    }
}
