//! Which partitions a time query reads.

use super::fixture::{HOUR_AGO, fill, reads, uses_the_key};
use crate::support::*;

#[test]
fn partitions_are_pruned_while_planning_or_while_running() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    db.run("CREATE FUNCTION first_key(timestamptz) RETURNS text RETURN ulid_to_text(ulid_min($1))");
    for (column, bound, time) in [
        ("uuid", "ulid_min(".into(), "ulid_time(id)".into()),
        ("text CHECK (is_ulid_key(id))", "first_key(".into(), "ulid_time(id)".into()),
        (
            "bet_uid",
            format!("bet_uid_min('{SERVICE}', "),
            format!("bet_uid_service(id) = '{SERVICE}' AND bet_uid_time(id)"),
        ),
    ] as [(&str, String, String); 3]
    {
        let cut = db.run("SELECT quote_literal(date_trunc('day', now()) - interval '3 days')");
        fill(db, column, &format!(
            "PARTITION BY LIST (engine); CREATE TABLE all_engines PARTITION OF t DEFAULT PARTITION BY RANGE (id);
             CREATE TABLE t_old PARTITION OF all_engines FOR VALUES FROM (MINVALUE) TO ({bound}{cut}));
             CREATE TABLE t_new PARTITION OF all_engines FOR VALUES FROM ({bound}{cut})) TO (MAXVALUE); CREATE INDEX ON t (id)"
        ));
        let within = match column {
            "uuid" => "ulid_within(id,".into(),
            "bet_uid" => format!("bet_uid_within(id, '{SERVICE}',"),
            _ => "(ulid_time(id) <@".into(),
        };
        for old in [format!("{time} < {cut}"), format!("{within} tstzrange(NULL, {cut}))")] {
            db.run(&format!("BEGIN; SELECT count(*) FROM t WHERE {old}"));
            db.expect("SELECT DISTINCT relation::regclass FROM pg_locks WHERE relation IN ('t_old'::regclass, 't_new'::regclass) AND pid = pg_backend_pid(); COMMIT", "t_old");
        }
        assert!(
            !db.expect_plan(
                &format!("SELECT * FROM t WHERE {time} > {HOUR_AGO}"),
                "Subplans Removed: 1"
            )
            .contains("t_old")
        );
        for query in [
            format!("t WHERE {time} > (SELECT since FROM w)"),
            format!("w JOIN t ON {time} BETWEEN since AND since + interval '1 hour'"),
        ] {
            let plan =
                db.run(&format!("SET random_page_cost = 1; EXPLAIN ANALYZE SELECT * FROM {query}"));
            assert!(
                plan.lines()
                    .any(|line| line.contains("on t_old ") && line.contains("never executed")),
                "{plan}"
            );
        }
    }
    fill(db, "uuid", "PARTITION BY HASH (id); CREATE TABLE a PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE b PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1); CREATE INDEX ON t (id)");
    uses_the_key(db, "SELECT * FROM t ORDER BY ulid_time(id) DESC LIMIT 20");
}

#[test]
fn a_test_for_not_null_loses_no_default_partition() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    db.run(
        "CREATE TABLE t (id uuid, note text) PARTITION BY RANGE (id); CREATE INDEX ON t (id);
         CREATE TABLE t_old PARTITION OF t FOR VALUES FROM (MINVALUE) TO (ulid_min('2020-01-01'));
         CREATE TABLE t_rest PARTITION OF t DEFAULT; INSERT INTO t VALUES (gen_ulid(), 'new');
         CREATE TABLE w AS SELECT timestamptz '2021-01-01' AS since, gen_ulid() AS other; ANALYZE w;
         CREATE ROLE reader; GRANT SELECT ON t TO reader; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
         CREATE POLICY p ON t USING (id IS NOT NULL OR id = ulid_min('2019-01-01'));
         SET enable_seqscan = off; SET enable_material = off",
    );
    let mut lost = Vec::new();
    for since in ["'2021-01-01'", HOUR_AGO, "(SELECT since FROM w)"] {
        let recent = format!("ulid_time(id) > {since}");
        let either = "(id IS NOT NULL OR id = ulid_min('2019-01-01'))";
        for rest in [
            format!("WHERE {recent} AND {either}"),
            format!("WHERE ({recent} OR ulid_time(id) > '2022-01-01') AND id IS NOT NULL"),
            format!("WHERE {recent} AND (ulid_time(id) < '2019-01-01' OR id IS NOT NULL)"),
            format!("WHERE {recent} AND EXISTS (SELECT FROM w WHERE other <> id AND {either})"),
            format!("WHERE ulid_within(id, tstzrange({since}, NULL)) AND {either}"),
            format!(
                "WHERE NOT ulid_within(id, tstzrange('2020-06-01', {since})) AND id IS NOT NULL"
            ),
            format!("JOIN w ON ulid_time(id) > since WHERE {either}"),
            format!("JOIN w ON id = other OR id IS NOT NULL WHERE {recent}"),
        ] {
            lost.extend(db.run(&format!("SELECT note FROM t {rest}")).is_empty().then_some(rest));
        }
        // Any other test for NULL leaves the pruning as it is.
        let query = format!(
            "SELECT FROM t WHERE {recent} AND id IS NOT NULL AND (note IS NOT NULL OR note = '')"
        );
        let plan = db.expect_plan(&format!("ANALYZE {query}"), "t_rest");
        assert!(
            plan.lines().all(|line| !line.contains("t_old") || line.contains("never")),
            "{plan}"
        );
    }
    assert!(lost.is_empty(), "{lost:#?}");
    db.expect("SET ROLE reader; SELECT note FROM t WHERE ulid_time(id) > '2021-01-01'", "new");
}

#[test]
fn min_and_max_lose_no_default_partition_where_the_time_is_the_partition_key() {
    let cluster = Cluster::with("enable_seqscan = off");
    let db = &mut cluster.connect();
    let layout = "PARTITION BY RANGE (@); CREATE TABLE rest PARTITION OF t DEFAULT; CREATE INDEX ON t (id);
        CREATE TABLE recent PARTITION OF t FOR VALUES FROM (now() - interval '9 days') TO (now() - interval '1 day')";
    for (column, time) in [("uuid", "ulid_time(id)"), ("bet_uid", "bet_uid_time(id)")] {
        fill(db, column, &layout.replace('@', time));
        db.run(&format!("CREATE TEMP TABLE IF NOT EXISTS p (at timestamptz); TRUNCATE p; INSERT INTO p SELECT {time} FROM t WHERE n = 7"));
        let wanted = format!("{time} = at OR {time} > now() - interval '2 days' AND n = -1");
        db.expect(&format!("SET cpu_tuple_cost = 1; SELECT at = (SELECT max({time}) FROM t WHERE {wanted}) FROM p"), "t");
        let any = format!("SELECT max({time}) FROM t");
        assert!(!db.expect_plan(&any, "Aggregate").contains("Limit"));
    }
}

#[test]
fn a_key_of_several_columns_loses_no_default_partition() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let level = "PARTITION BY RANGE (k, id); CREATE TABLE one PARTITION OF @ FOR VALUES FROM (1, MINVALUE) TO (1, MAXVALUE);
        CREATE TABLE rest PARTITION OF @ DEFAULT";
    let below = format!(
        "PARTITION BY RANGE (id); CREATE TABLE middle PARTITION OF t DEFAULT {}",
        level.replace('@', "middle")
    );
    for layout in [level.replace('@', "t"), below] {
        db.run(&format!(
            "DROP TABLE IF EXISTS t, w CASCADE; CREATE TABLE t (k int, id uuid) {layout}; CREATE INDEX ON t (id);
             INSERT INTO t VALUES (0, '{UUID}'), (2, '{UUID}'); CREATE VIEW barred WITH (security_barrier) AS TABLE t;
             CREATE TABLE w AS SELECT timestamptz '2026-05-16' AS since; ANALYZE w; SET enable_seqscan = off"
        ));
        for since in
            ["'2026-05-16'", "now() - (now() - '2026-05-16')", "(SELECT since FROM w)", "since"]
        {
            for test in [
                format!("ulid_time(id) >= {since}"),
                format!("ulid_within(id, tstzrange({since}, '2027-01-01'))"),
            ] {
                for (k, from) in
                    [(0, "t"), (2, "t"), (2, "barred"), (2, "(TABLE t UNION ALL SELECT 1, NULL) u")]
                {
                    db.expect(
                        &format!("SELECT count(*) FROM w, {from} WHERE k = {k} AND {test}"),
                        "1",
                    );
                }
            }
        }
        db.expect("DELETE FROM t WHERE k = 2 AND ulid_time(id) < '2026-06-01' RETURNING k", "2");
    }
}

#[test]
fn a_join_of_partitions_passes_its_values_into_the_scan() {
    let cluster = Cluster::with(
        "enable_partitionwise_join = on\nenable_hashjoin = off\nenable_mergejoin = off\nrandom_page_cost = 1",
    );
    let db = &mut cluster.connect();
    let layout = "PARTITION BY LIST (engine); CREATE TABLE @0 PARTITION OF @ FOR VALUES IN (0); CREATE TABLE @1 PARTITION OF @ FOR VALUES IN (1, 2)";
    fill(db, "bet_uid", &format!("{}; CREATE INDEX ON t (id)", layout.replace('@', "t")));
    db.run(&format!(
        "CREATE TABLE u (engine int, at timestamptz) {}; INSERT INTO u SELECT engine, bet_uid_time(id) FROM t WHERE n < 6; ANALYZE u",
        layout.replace('@', "u")
    ));
    let query = "SELECT sum(n) FROM u JOIN t ON t.engine = u.engine AND bet_uid_time(id) = at";
    assert_eq!(db.expect_plan(query, "BetUidScan").matches("Nested Loop").count(), 2);
    db.expect(query, "15");
}

#[test]
fn a_filter_on_the_time_leaves_a_join_its_cache() {
    let cluster = Cluster::with("max_parallel_workers_per_gather = 0");
    let db = &mut cluster.connect();
    fill(
        db,
        "uuid PRIMARY KEY",
        "PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF t DEFAULT",
    );
    db.run("CREATE TABLE u AS SELECT id AS wanted FROM t, generate_series(1, 2000) WHERE n < 3; ANALYZE u");
    db.expect_plan(
        "SELECT sum(n) FROM u JOIN t ON id = wanted WHERE ulid_time(id) > '2020-01-01'",
        "Memoize",
    );
}

#[test]
fn the_newest_rows_come_from_the_last_partitions() {
    let cluster = Cluster::with("max_parallel_workers_per_gather = 0");
    let db = &mut cluster.connect();
    let days = |of: &str, first: i32, last: i32| {
        let bounds = |day| {
            format!(
                "FROM (ulid_min(now() + '{day} days')) TO (ulid_min(now() + '{} days'))",
                day + 1
            )
        };
        let create = |day: i32| {
            format!("CREATE TABLE t{} PARTITION OF {of} FOR VALUES {};", day + 99, bounds(day))
        };
        (first..=last).map(create).collect::<String>()
    };
    let layout = format!(
        "PARTITION BY RANGE (id); CREATE INDEX ON t (id); {}
         CREATE TABLE t_late PARTITION OF t FOR VALUES FROM (ulid_min(now() + '-9 days')) TO (MAXVALUE) PARTITION BY RANGE (id); {}",
        days("t", -28, -10),
        days("t_late", -9, 1)
    );
    fill(db, "uuid", &layout);
    for (query, rows, first_and_last) in [
        ("SELECT n FROM t ORDER BY ulid_time(id) DESC LIMIT 20", 20, "0..19"),
        ("SELECT n FROM t ORDER BY ulid_time(id), id LIMIT 2000", 2000, "40000..38001"),
        (
            "SELECT n FROM t WHERE ulid_time(id) < (SELECT since - '9 days'::interval FROM w) ORDER BY ulid_time(id) DESC LIMIT 9",
            9,
            "13020..13028",
        ),
        ("SELECT n FROM t, w ORDER BY ulid_time(id) DESC LIMIT 20", 20, "0..19"),
        ("SELECT n FROM t ORDER BY ulid_time(id) DESC LIMIT 20 FOR UPDATE", 20, "0..19"),
    ] {
        reads(db, query, rows);
        let numbers = db.run(query);
        let mut lines = numbers.lines();
        assert_eq!(format!("{}..{}", lines.next().unwrap(), lines.last().unwrap()), first_and_last);
    }
    reads(db, "SELECT min(ulid_time(id)), max(ulid_time(id)) FROM t", 2);

    // A DEFAULT partition may hold rows of any time.
    db.run("CREATE TABLE t_rest PARTITION OF t DEFAULT; INSERT INTO t VALUES (gen_ulid('2001-01-01'), 0, -1)");
    db.expect("SELECT n FROM t ORDER BY ulid_time(id) LIMIT 2", "-1\n40000");
}
