//! Which queries use the key. Each case is a query, and exactly how many rows it reads of the table's 40,320.

use super::fixture::{pages_read, reads};
use crate::support::*;

const SETTINGS: &str = "max_parallel_workers_per_gather = 0\njit = off\nrandom_page_cost = 1.1";

/// A kind of key, and how a row of the time `at` and the service `service` gets one.
struct Key {
    column: &'static str,
    id: &'static str,
    /// The cases say `ulid_time`, and this stands in for it.
    decoder: &'static str,
}

const fn key(column: &'static str, id: &'static str, decoder: &'static str) -> Key {
    Key { column, id, decoder }
}

const BET: &str = "gen_bet_uid(service, at)";
const BETS: [Key; 4] = [
    key("bet_uid COLLATE \"C\"", BET, "bet_uid_time"),
    key("text CHECK (is_bet_uid(id))", BET, "ulid_time"),
    key("varchar(43) CHECK (is_bet_uid(id))", BET, "bet_uid_time_or_null"),
    key("char(43) CHECK (is_bet_uid(id))", BET, "bet_uid_time"),
];
const ULIDS: [Key; 4] = [
    key("uuid", "gen_ulid(at)", "ulid_time"),
    key("text CHECK (is_ulid_key(id))", "ulid_to_text(gen_ulid(at))", "ulid_time"),
    key(
        "char(30) CHECK (is_ulid_key(id, 'inv_', true))",
        "'inv_' || lower(ulid_to_text(gen_ulid(at)))",
        "ulid_time",
    ),
    key("padded_ulid", "ulid_to_text(gen_ulid(at))", "ulid_time"),
];

/// `t` has a row a minute from 1 to 28 March 2026, of ten services in turn. `w` has one row to join it with.
fn load(db: &mut Db, key: &Key, indexed: &str) {
    let Key { column, id, .. } = key;
    db.run(&format!(
        "DROP SCHEMA IF EXISTS s CASCADE; CREATE SCHEMA s; ALTER DATABASE postgres SET search_path = s, public; SET search_path = s, public;
         CREATE DOMAIN padded_ulid AS char(26) CHECK (is_ulid_key(VALUE));
         CREATE FUNCTION slow(anyelement) RETURNS anyelement STABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
         CREATE TABLE t (id {column}, engine int DEFAULT 1, n int);
         INSERT INTO t (id, n) SELECT {id}, n FROM generate_series(0, 40319) n,
             LATERAL (SELECT timestamptz '2026-03-01Z' + n * interval '1 min', repeat((n % 10)::text, 16)) row (at, service);
         CREATE UNIQUE INDEX ON t ({indexed});
         CREATE TABLE w AS SELECT timestamptz '2026-03-28 23:00Z' AS since, '3333333333333333'::text AS service, 'Asia/Tokyo'::text AS zone;
         ANALYZE t, w"
    ));
}

#[track_caller]
fn check(db: &mut Db, key: &Key, cases: &[(&str, i64)]) {
    for (query, rows) in cases {
        reads(db, &query.replace("ulid_time(", &format!("{}(", key.decoder)), *rows);
    }
}

const PERIODS: &[(&str, i64)] = &[
    ("SELECT * FROM t WHERE ulid_time(id) > '2026-03-28 23:00Z'", 59),
    ("SELECT * FROM t WHERE ulid_time(id) >= '2026-03-28 23:00Z'", 60),
    ("SELECT * FROM t WHERE '2026-03-01 01:00Z' > ulid_time(id)", 60),
    ("SELECT * FROM t WHERE ulid_time(id) = '2026-03-08 10:00Z'", 1),
    ("SELECT * FROM t WHERE ulid_time(id) BETWEEN '2026-03-08 10:00Z' AND '2026-03-08 11:00Z'", 61),
    (
        "SELECT * FROM t WHERE ulid_time(id) <@ tstzrange('2026-03-08 10:00Z', '2026-03-08 11:00Z')",
        60,
    ),
    ("SELECT * FROM t WHERE slow(tstzrange('2026-03-28 23:00Z', NULL)) @> ulid_time(id)", 60),
    ("SELECT * FROM t WHERE ulid_time(id) >= date '2026-03-28'", 1440),
    ("SELECT * FROM t WHERE ulid_time(id) >= timestamp '2026-03-28 23:00'", 60),
    ("SELECT * FROM t WHERE ulid_time(id) BETWEEN (SELECT since FROM w) AND (SELECT now())", 60),
    ("SELECT * FROM t WHERE ulid_time(id) IN ('2026-03-08 10:00Z', '2026-03-09 10:00Z')", 2),
    ("SELECT * FROM t WHERE ulid_time(id) = ANY (slow(ARRAY[date '2026-03-08', '2026-03-09']))", 2),
    (
        "SELECT * FROM t WHERE ulid_time(id) < '2026-03-01 01:00Z' OR ulid_time(id) >= '2026-03-28 23:00Z'",
        120,
    ),
    ("SELECT * FROM w JOIN t ON ulid_time(id) = since", 1),
    ("SELECT * FROM w LEFT JOIN t ON ulid_time(id) BETWEEN since AND since + interval '9 min'", 10),
    ("UPDATE t SET n = 0 WHERE ulid_time(id) >= '2026-03-28 23:00Z'", 60),
    ("DELETE FROM t WHERE ulid_time(id) >= '2026-03-28 23:00Z'", 60),
];

/// New York's clocks go forward on 8 March, and near such a change a day's range has 25 hours.
const REPORTS: &[(&str, i64)] = &[
    ("SELECT * FROM t WHERE ulid_time(id)::date = '2026-03-20'", 1440),
    ("SELECT * FROM t WHERE date(ulid_time(id)) > '2026-03-27'", 1440),
    ("SELECT * FROM t WHERE ulid_time(id)::date IN ('2026-03-02', '2026-03-20')", 2880),
    (
        "SELECT * FROM t WHERE (ulid_time(id) AT TIME ZONE 'America/New_York')::date = '2026-03-20'",
        1440,
    ),
    (
        "SELECT * FROM t WHERE (ulid_time(id) AT TIME ZONE 'America/New_York')::date = '2026-03-08'",
        1500,
    ),
    (
        "SELECT * FROM t WHERE (ulid_time(id) AT TIME ZONE (SELECT zone FROM w))::date = '2026-03-20'",
        1440,
    ),
    (
        "SELECT * FROM t WHERE ulid_time(id) AT TIME ZONE 'UTC' >= '2026-03-20' AND ulid_time(id) AT TIME ZONE 'UTC' < '2026-03-21'",
        1440,
    ),
    (
        "SELECT * FROM t WHERE ulid_time(id)::timestamp <@ tsrange('2026-03-20 10:00', '2026-03-20 11:00')",
        60,
    ),
    ("SELECT * FROM t WHERE date_trunc('hour', ulid_time(id)) = '2026-03-20 10:00Z'", 60),
    (
        "SELECT * FROM t WHERE date_trunc('day', ulid_time(id), 'Asia/Tokyo') < '2026-03-02 00:00+09'",
        900,
    ),
    ("SELECT * FROM t WHERE date_trunc('week', ulid_time(id)::date) = '2026-02-23'", 1440),
    (
        "SELECT * FROM t WHERE date_bin('15 min', ulid_time(id), '2026-01-01Z') = '2026-03-20 10:15Z'",
        16,
    ),
];

const SORTS: &[(&str, i64)] = &[
    ("SELECT * FROM t ORDER BY ulid_time(id) LIMIT 20", 20),
    ("SELECT * FROM t ORDER BY ulid_time(id) DESC, id DESC LIMIT 20", 20),
    ("SELECT * FROM t ORDER BY ulid_time(id) LIMIT 5 FOR UPDATE SKIP LOCKED", 5),
    ("SELECT min(ulid_time(id)), max(ulid_time(id)) FROM t", 2),
    (
        "SELECT * FROM t WHERE (ulid_time(id), id) < ('2026-03-08 10:00:30Z', (SELECT id FROM t ORDER BY id LIMIT 1))
         ORDER BY ulid_time(id) DESC, id DESC LIMIT 20",
        20,
    ),
    (
        "SELECT * FROM t WHERE ulid_time(id) > '2026-03-08 10:00Z' OR ulid_time(id) = '2026-03-08 10:00Z' AND n < 0
         ORDER BY ulid_time(id), id LIMIT 20",
        21,
    ),
];

const SERVICES: &[(&str, i64)] = &[
    ("SELECT * FROM t WHERE bet_uid_service(id) = '3333333333333333'", 4032),
    ("SELECT * FROM t WHERE bet_uid_service(id) = 'malformed'", 0),
    ("SELECT * FROM t WHERE bet_uid_service(id) = '3333333333333333' AND ulid_time(id) >= '2026-03-28 23:00Z'", 6),
    ("SELECT * FROM t WHERE bet_uid_service(id) = '3333333333333333' AND ulid_time(id)::date = '2026-03-20'", 144),
    ("SELECT * FROM t WHERE bet_uid_service(id) = '3333333333333333' ORDER BY ulid_time(id) DESC LIMIT 20", 20),
    ("SELECT max(ulid_time(id)) FROM t WHERE bet_uid_service(id) = '3333333333333333'", 1),
    (
        "SELECT * FROM t WHERE bet_uid_service(id) IN ('3333333333333333', NULL, 'malformed', '4444444444444444')
         AND ulid_time(id) >= '2026-03-28 23:00Z'",
        12,
    ),
    (
        "SELECT * FROM t WHERE (bet_uid_service(id) = '3333333333333333' OR bet_uid_service(id) = '4444444444444444')
         ORDER BY ulid_time(id) DESC LIMIT 20",
        20,
    ),
    ("SELECT * FROM t ORDER BY bet_uid_service(id), ulid_time(id) LIMIT 20", 20),
    ("SELECT * FROM t WHERE bet_uid_ulid(id) = ulid_min('2026-03-08Z')", 0),
    ("SELECT * FROM w JOIN t ON bet_uid_service(id) = service AND ulid_time(id) >= since", 6),
    ("SELECT * FROM t WHERE bet_uid_within(id, slow('3333333333333333'::text), '[2026-03-28 23:00Z,)')", 6),
    ("SELECT * FROM w JOIN t ON bet_uid_within(id, service, (SELECT tstzrange(w.since, NULL)))", 6),
    ("SELECT * FROM t WHERE bet_uid_within(id, '3333333333333333', '(,)') ORDER BY ulid_time(id) DESC LIMIT 20", 20),
];

#[test]
fn each_kind_of_ulid_key_serves_periods_reports_and_sorts() {
    let cluster = Cluster::with(SETTINGS);
    let db = &mut cluster.connect();
    for key in &ULIDS {
        load(db, key, "id");
        check(db, key, &[PERIODS, REPORTS, SORTS].concat());
    }
}

#[test]
fn each_kind_of_bet_key_serves_those_and_its_services() {
    let cluster = Cluster::with(SETTINGS);
    let db = &mut cluster.connect();
    for key in &BETS {
        load(db, key, "id");
        check(db, key, &[PERIODS, REPORTS, SORTS, SERVICES].concat());
    }
}

#[test]
fn the_key_may_follow_another_column_and_lie_behind_a_view() {
    let cluster = Cluster::with(SETTINGS);
    let db = &mut cluster.connect();
    for (key, more) in [(&ULIDS[0], &[][..]), (&BETS[0], SERVICES), (&BETS[3], SERVICES)] {
        load(db, key, "engine, id");
        db.run(
            "INSERT INTO t SELECT id, 2, n FROM t; ANALYZE t;
             ALTER TABLE t RENAME TO t_all; CREATE VIEW t AS SELECT * FROM t_all WHERE engine = 1",
        );
        check(db, key, &[PERIODS, REPORTS, SORTS, more].concat());
        let rollup = "SELECT n, count(*) FROM t WHERE ulid_time(id) >= '2026-03-28 23:00Z' GROUP BY ROLLUP (n, id)";
        check(db, key, &[(rollup, 60)]);
    }
}

#[test]
fn a_connections_first_query_and_a_generic_plan_use_the_key_unless_the_setting_is_off() {
    let cluster = Cluster::with(&format!("{SETTINGS}\nplan_cache_mode = force_generic_plan"));
    let db = &mut cluster.connect();
    let ulid_within = "SELECT * FROM t WHERE ulid_within(id, '[2026-03-28 23:00Z,)')";
    let bet_uid_within =
        "SELECT * FROM t WHERE bet_uid_within(id, '3333333333333333', '[2026-03-28 14:00Z,)')";
    for (key, within) in [(&ULIDS[0], ulid_within), (&BETS[0], bet_uid_within)] {
        load(db, key, "id");
        for case in [PERIODS[0], REPORTS[0], SORTS[0], (within, 60)] {
            check(&mut cluster.connect(), key, &[case]);
            let off = &mut cluster.connect();
            off.run("SET bet_uid.planner_support = off");
            check(off, key, &[(case.0, 40_320)]);
        }
        db.run(
            "DEALLOCATE ALL; PREPARE since AS SELECT * FROM t WHERE ulid_time(id) >= $1;
             PREPARE report AS SELECT * FROM t WHERE date_trunc($1, ulid_time(id) AT TIME ZONE $2) = $3",
        );
        reads(db, "EXECUTE since ('2026-03-28 23:00Z')", 60);
        reads(db, "EXECUTE report ('hour', 'Asia/Tokyo', '2026-03-20 10:00')", 60);
    }
}

#[test]
fn a_report_follows_the_zone_in_which_it_runs_and_raises_its_own_errors() {
    let cluster = Cluster::with(&format!("{SETTINGS}\nplan_cache_mode = force_generic_plan"));
    let db = &mut cluster.connect();
    for key in [&ULIDS[0], &BETS[0]] {
        load(db, key, "id");
        db.run("DEALLOCATE ALL; PREPARE day AS SELECT min(n), count(*) FROM t WHERE ulid_time(id)::date = '2026-03-08'");
        for (zone, result, rows) in [
            ("UTC", "10080 | 1440", 1440),
            ("America/New_York", "10380 | 1380", 1500),
            ("<+14>-14", "9240 | 1440", 1440),
        ] {
            db.expect(&format!("SET timezone = '{zone}'; EXECUTE day"), result);
            reads(db, "EXECUTE day", rows);
        }
        db.run("RESET timezone");

        for condition in [
            "ulid_time(id) AT TIME ZONE 'Mars/Olympus' < '1999-01-01'",
            "(ulid_time(id) AT TIME ZONE interval '1 day')::date = '1999-01-01'",
            "date_trunc('fortnight', ulid_time(id)) = '1999-01-01'",
            "date_trunc('timezone', ulid_time(id)) = ANY ('{1999-01-01}')",
            "date_bin('1 month', ulid_time(id), '2000-01-01') = '1999-01-01'",
            "date_bin('0', ulid_time(id), '2000-01-01') = '1999-01-01'",
            "date_bin('1 day', ulid_time(id), 'infinity') = '1999-01-01'",
        ] {
            let query = format!("SELECT * FROM t WHERE {condition}");
            db.run(&format!("EXPLAIN {query}; {query} AND (SELECT false)"));
            let [on, off] = ["enable_seqscan", "bet_uid.planner_support"].map(|setting| {
                let outcome = db.try_run(&format!("SET LOCAL {setting} = off; {query}"));
                outcome.map_err(|error| error.as_db_error().unwrap().to_string())
            });
            assert_eq!(on, off, "{condition}");
        }
    }
}

/// A third of the rows have no time, and the sorts have periods, which leave those out.
#[test]
fn keys_without_a_time_are_passed_over_in_the_index() {
    let cluster = Cluster::with(SETTINGS);
    let db = &mut cluster.connect();
    let random_uuid = "overlay(md5(n::text) PLACING '4' FROM 13)::uuid";
    let other_id = "(ARRAY['dep-' || n, upper(id), rpad(id, 42) || 'u', 'x' || id])[n / 2 % 4 + 1]";
    for (key, timeless) in [
        (key("uuid", "gen_ulid_v7(at)", "ulid_v7_time"), random_uuid),
        (key("text", BET, "bet_uid_time_or_null"), other_id),
        (key("char(50) COLLATE \"C\"", BET, "bet_uid_time_or_null"), other_id),
    ] {
        load(db, &key, "id");
        db.run(&format!("INSERT INTO t SELECT {timeless}, 0, -1 FROM t WHERE n % 2 = 0 ON CONFLICT DO NOTHING; ANALYZE t"));
        let sorts = [
            (
                "SELECT * FROM t WHERE ulid_time(id) < '2026-03-20Z' ORDER BY ulid_time(id) DESC LIMIT 20",
                20,
            ),
            (
                "SELECT * FROM t WHERE ulid_time(id) IS NOT NULL ORDER BY ulid_time(id) DESC LIMIT 20",
                20,
            ),
            ("SELECT min(ulid_time(id)), max(ulid_time(id)) FROM t", 2),
            SORTS[4],
            SORTS[5],
        ];
        check(db, &key, &[&PERIODS[..13], REPORTS, &sorts].concat());
        if key.id == BET {
            db.run("CREATE INDEX only_bets ON t (id) WHERE is_bet_uid(id); ANALYZE t");
            let query = "SELECT * FROM t WHERE is_bet_uid(id) AND bet_uid_time_or_null(id) >= '2026-03-28 23:00Z'";
            db.expect_plan(query, "only_bets");
        }
        let last_with_a_time =
            format!("SELECT n FROM t ORDER BY {}(id) LIMIT 2 OFFSET 40319", key.decoder);
        db.expect(&last_with_a_time, "40319\n-1");
    }
}

#[test]
fn one_range_uses_any_index_that_compares_the_key() {
    let cluster = Cluster::with(SETTINGS);
    let db = &mut cluster.connect();
    db.run("CREATE EXTENSION btree_gist");
    for (key, index, most_pages) in [
        (&ULIDS[0], "brin (id) WITH (pages_per_range = 4)", 16),
        (&ULIDS[0], "gist (id)", 8),
        (&ULIDS[1], "brin (id) WITH (pages_per_range = 4)", 16),
    ] {
        load(db, key, "n");
        db.run(&format!("CREATE INDEX ON t USING {index}"));
        let query = "SELECT count(*) FROM t WHERE ulid_time(id) BETWEEN '2026-03-08 10:00Z' AND '2026-03-08 11:00Z'";
        db.expect(query, "61");
        assert!(pages_read(db, query) <= most_pages, "{index}");
    }
}
