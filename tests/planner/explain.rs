//! EXPLAIN says why a key is not used, and its hint cures the cause.

use postgres::error::DbError;

use super::fixture::{fill, reads_it_all, uses_the_key};
use crate::support::*;

const BETS: &str = "SELECT * FROM t WHERE bet_uid_time(id) > now() - interval '1 hour'";
const ULIDS: &str = "SELECT * FROM t ORDER BY ulid_time(id) DESC LIMIT 20";
const SETTINGS: &str = "max_parallel_workers_per_gather = 0\nautovacuum = off";

/// The one notice that EXPLAIN gives, while the query itself gives none.
#[track_caller]
fn notice(db: &mut Db, query: &str, cause: &str) -> DbError {
    db.notices();
    db.run(query);
    assert!(db.notices().is_empty());
    db.run(&format!("EXPLAIN {query}"));
    let [notice] = &db.notices()[..] else { panic!("not one notice for {query}") };
    assert!(notice.severity() == "NOTICE" && notice.message().contains(cause), "{notice}");
    notice.clone()
}

fn statement_in(notice: &DbError) -> &str {
    notice.hint().unwrap().split_once(": ").unwrap().1
}

#[track_caller]
fn is_cured(db: &mut Db, query: &str) {
    db.notices();
    uses_the_key(db, query);
    assert_eq!(db.notices(), []);
}

#[test]
fn each_cause_gets_a_hint_that_cures_it() {
    let Some(cluster) = Cluster::with_locales(SETTINGS) else { return };
    cluster.connect().run(
        "CREATE EXTENSION bet_uid; CREATE COLLATION danish (locale = 'da_DK.UTF-8');
         CREATE DOMAIN late AS text; ALTER DOMAIN late ADD CONSTRAINT \"Is Bet\" CHECK (is_bet_uid(VALUE)) NOT VALID",
    );
    let not_valid = "; ALTER TABLE t ADD CONSTRAINT valid CHECK (is_bet_uid(id)) NOT VALID";
    let partitions = "PARTITION BY LIST (engine); CREATE TABLE t0 PARTITION OF t FOR VALUES IN (0); CREATE TABLE t1 PARTITION OF t DEFAULT";
    let checked_partitions = format!(
        "{partitions} PARTITION BY LIST (engine); CREATE TABLE t2 PARTITION OF t1 FOR VALUES IN (1);
         CREATE TABLE t3 PARTITION OF t1 DEFAULT; CREATE INDEX ON t (id);
         ALTER TABLE t0 ADD CONSTRAINT own CHECK (is_bet_uid(id)) NOT VALID;
         ALTER TABLE t1 ADD CONSTRAINT valid CHECK (is_bet_uid(id)) NOT VALID"
    );
    for (column, rest, query, causes) in [
        ("text PRIMARY KEY", not_valid, BETS, &["its constraint valid is not validated"][..]),
        ("late PRIMARY KEY", "", BETS, &["its constraint \"Is Bet\" is not validated"]),
        (
            "text PRIMARY KEY CHECK (id ~ '^[0-9a-z-]{43}$')",
            "",
            BETS,
            &["no CHECK (public.is_bet_uid(id))", "not validated"],
        ),
        (
            "text PRIMARY KEY CHECK (is_ulid_key(id) OR true)",
            "",
            ULIDS,
            &["no CHECK (public.is_ulid_key(id))", "not validated"],
        ),
        ("bet_uid COLLATE danish PRIMARY KEY", "", BETS, &["its collation danish"]),
        ("uuid", "", ULIDS, &["no suitable B-tree index starts with it"]),
        (
            "bet_uid",
            "; CREATE INDEX ON t (n, id)",
            BETS,
            &["no suitable B-tree index starts with it"],
        ),
        (
            "text",
            partitions,
            BETS,
            &[
                "id of public.t, because it has no CHECK",
                "not validated",
                "no suitable B-tree index",
            ],
        ),
        ("text", &checked_partitions, BETS, &["constraint own is not", "constraint valid is not"]),
    ] {
        fill(&mut cluster.connect(), column, rest);
        // The first EXPLAIN is the one that loads the library.
        let db = &mut cluster.connect();
        db.run(&format!("EXPLAIN {query}"));
        assert_eq!(db.notices().len(), 1);
        for cause in causes {
            let notice = notice(db, query, cause);
            db.run(statement_in(&notice));
        }
        is_cured(db, query);
    }
}

#[test]
fn a_check_that_is_not_enforced_counts_as_none() {
    if cluster::major() < 18 {
        return skip("NOT ENFORCED needs PostgreSQL 18");
    }
    let cluster = Cluster::with(SETTINGS);
    let db = &mut cluster.connect();
    fill(db, "text PRIMARY KEY CHECK (is_bet_uid(id)) NOT ENFORCED", "");
    for cause in ["no CHECK", "not validated"] {
        let notice = notice(db, BETS, cause);
        db.run(statement_in(&notice));
    }
    is_cured(db, BETS);
}

#[test]
fn an_older_transaction_the_setting_and_a_missing_right_are_named() {
    let cluster = Cluster::with(SETTINGS);
    let db = &mut cluster.connect();
    let older = &mut cluster.connect();
    fill(db, "text PRIMARY KEY", "; CREATE ROLE app; GRANT SELECT ON t TO app");
    let pid = older.run("BEGIN; SELECT pg_backend_pid() FROM pg_current_xact_id()");
    db.run("ALTER TABLE t ADD CHECK (is_bet_uid(id))");
    let waiting = notice(db, BETS, "is still open");
    assert!(db.run(statement_in(&waiting)).starts_with(&format!("{pid} |")));
    reads_it_all(db, BETS);
    older.run("COMMIT");
    is_cured(db, BETS);

    db.run("SET bet_uid.planner_support = off");
    let off = notice(db, BETS, "planner support is off");
    db.run(statement_in(&off));
    is_cured(db, BETS);

    db.run("REVOKE ALL ON FUNCTION _bet_uid_after FROM PUBLIC; SET ROLE app");
    let denied = notice(db, BETS, "app may not call public._bet_uid_after(");
    older.run(statement_in(&denied));
    is_cured(db, BETS);
}

#[test]
fn a_query_that_no_cure_would_help_gets_no_notice() {
    let cluster = Cluster::with(SETTINGS);
    let db = &mut cluster.connect();
    fill(db, "text PRIMARY KEY", "");
    db.run(
        "CREATE MATERIALIZED VIEW report AS TABLE t; CREATE TABLE mixed (id uuid);
         CREATE TABLE invoices (id text PRIMARY KEY CHECK (is_ulid_key(id, 'inv:')))",
    );
    db.notices();
    for query in [
        "SELECT * FROM report WHERE bet_uid_time(id) > now()",
        "SELECT * FROM mixed ORDER BY ulid_v7_time(id) LIMIT 1",
        "SELECT * FROM invoices WHERE ulid_time(id) > now()",
        "SELECT bet_uid_time(id) FROM t",
        "SELECT * FROM t WHERE bet_uid_time(id) <> now()",
        "SELECT * FROM t WHERE bet_uid_time(id) > clock_timestamp()",
        "SELECT * FROM t WHERE bet_uid_time_or_null(id) > now()",
        &format!(
            "SELECT * FROM t WHERE bet_uid_time_or_null(id) > now() AND bet_uid_service(id) = '{SERVICE}'"
        ),
        &format!("SELECT * FROM t WHERE id = '{BET}' AND bet_uid_time(id) > now()"),
        &format!("SELECT * FROM t WHERE bet_uid_within(id, '{SERVICE}', tstzrange(now(), NULL))"),
    ] {
        db.run(&format!("EXPLAIN {query}"));
        assert_eq!(db.notices(), [], "{query}");
    }
    db.run("CREATE INDEX ON t (bet_uid_time(id)); ANALYZE t");
    is_cured(db, BETS);
}

#[test]
fn a_path_that_would_read_more_than_another_index_is_logged_for_debugging() {
    let cluster = Cluster::with(SETTINGS);
    let db = &mut cluster.connect();
    fill(db, "bet_uid PRIMARY KEY", "; CREATE INDEX ON t (n)");
    db.notices();
    db.run(&format!("SET client_min_messages = debug1; {BETS} AND n = 7"));
    let [message] = &db.notices()[..] else { panic!("not one message") };
    assert!(
        message.severity() == "DEBUG" && message.message().contains("no path on public.t_pkey")
    );
}
