//! `_within` is exact, and the planner sees through it.

use crate::support::*;

#[test]
fn within_equals_the_decoded_time_tested_against_the_range() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    db.run(&format!(
        "SELECT setseed(0.5);
         CREATE TABLE anchors (at) AS VALUES ('epoch'::timestamptz), ('2000-01-01'), ('{TIME}'),
             ('10889-08-02 05:31:50.655');
         CREATE TABLE ends AS
             SELECT at + micros * interval '1 us' AS at FROM anchors, LATERAL (
                 VALUES (-1000), (-1), (0), (1), (999), (1000), ((random() * 4000)::int - 2000)) m (micros)
             UNION VALUES (NULL::timestamptz), ('-infinity'), ('infinity'), ('4000-01-01 BC'), ('290000-01-01');
         CREATE TABLE periods AS SELECT DISTINCT tstzrange(a.at, b.at, kind) AS period
             FROM ends a, ends b, unnest('{{[],[),(],()}}'::text[]) kind WHERE a.at <= b.at IS NOT false;
         CREATE TABLE ids AS SELECT DISTINCT id, service, make_bet_uid(service, id) AS bet
             FROM ends, unnest(ARRAY[ulid_min(at), ulid_max(at)]) id,
                  unnest('{{{SERVICE},wp9dvdgp4wfqmxq3,wp9dvdgp4wfqmxq5}}'::text[]) service
             WHERE at IS NOT NULL"
    ));
    if !is_native() {
        db.run("DELETE FROM periods WHERE random() > 0.03");
    }
    db.expect(
        &format!(
            "SELECT DISTINCT ulid_time(id) <@ period, service = '{SERVICE}', ulid_within(id, period),
                 bet_uid_within(bet, '{SERVICE}', period), bet_uid_within(bet::bet_uid, '{SERVICE}', period)
             FROM ids, periods ORDER BY 1, 2"
        ),
        "f | f | f | f | f\nf | t | f | f | f\nt | f | t | f | f\nt | t | t | t | t",
    );
}

#[test]
fn within_uses_the_key_and_prunes_partitions() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    for column in ["uuid", "bet_uid", "text", "char(43)", "bet_uid COLLATE \"C\""] {
        let (kind, service) = if column == "uuid" {
            ("ulid", String::new())
        } else {
            ("bet_uid", format!("'{SERVICE}', "))
        };
        let bound = |days: i32| format!("{kind}_min({service}now() + interval '{days} days')");
        db.run(&format!(
            "DEALLOCATE ALL; DROP TABLE IF EXISTS t;
             CREATE TABLE t (id {column} PRIMARY KEY, n int) PARTITION BY RANGE (id);
             CREATE TABLE t_old PARTITION OF t FOR VALUES FROM (MINVALUE) TO ({0});
             CREATE TABLE t_now PARTITION OF t FOR VALUES FROM ({0}) TO ({1});
             CREATE TABLE t_later PARTITION OF t FOR VALUES FROM ({1}) TO (MAXVALUE);
             INSERT INTO t SELECT gen_{kind}({service}now() + n * interval '1 min'), n
             FROM generate_series(-20000, 20000) n;
             ANALYZE t; SET plan_cache_mode = force_generic_plan",
            bound(-10),
            bound(10)
        ));
        let hour = "tstzrange(now() - interval '1 hour', now())";
        let constant = db.run(&format!("SELECT quote_literal({hour})"));
        let query =
            |arguments: &str| format!("SELECT n FROM t WHERE {kind}_within(id, {arguments})");
        let parameters = if column == "uuid" { "$1" } else { "$2, $1" };
        db.run(&format!("PREPARE q (tstzrange, text) AS {}", query(parameters)));
        for query in [
            query(&format!("{service}{constant}")),
            query(&format!("{service}{hour}")),
            format!("EXECUTE q ({hour}, '{SERVICE}')"),
        ] {
            let plan = db.expect_plan(&query, "Index Cond: (");
            assert!(
                plan.contains("t_now") && !plan.contains("t_old") && !plan.contains("t_later"),
                "{plan}"
            );
            assert_eq!(db.run(&query).lines().count(), 60, "{query}");
        }
    }
}

#[test]
fn a_malformed_service_is_an_error_only_beside_an_id_and_a_period() {
    let cluster = Cluster::with("enable_seqscan = off");
    let db = &mut cluster.connect();
    for column in ["text", "char(43)"] {
        db.run(&format!(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (id {column} UNIQUE); INSERT INTO t VALUES (NULL)"
        ));
        db.expect(&format!("SELECT bet_uid_within(NULL::{column}, 'x', '(,)')"), "NULL");
        db.expect("SELECT bet_uid_within(id, 'x', '(,)') FROM t", "NULL");
        db.run(&format!("UPDATE t SET id = '{BET}'"));
        db.expect("SELECT bet_uid_within(id, 'x', NULL) FROM t", "NULL");
        db.fails("SELECT bet_uid_within(id, 'x', '(,)') FROM t", "22P02");
        db.fails("SELECT FROM t WHERE bet_uid_within(id, 'x', '(,)')", "22P02");
    }
}
