//! The key against PostgreSQL's other ways to read a table.

use super::fixture::{HOUR_AGO, fill, pages_read, reads, uses_the_key};
use crate::support::*;

const SERIAL: &str = "max_parallel_workers_per_gather = 0\njit = off\nautovacuum = off";

#[test]
fn what_is_built_on_the_decoded_time_keeps_working() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let query = format!("SELECT * FROM t WHERE bet_uid_time(id) > {HOUR_AGO}");
    fill(db, "bet_uid", "; CREATE INDEX ON t (id); CREATE INDEX by_time ON t (bet_uid_time(id))");
    db.expect_plan(&query, "by_time");
    fill(db, "bet_uid", "PARTITION BY RANGE (bet_uid_time(id)); CREATE TABLE t_new PARTITION OF t DEFAULT;
        CREATE TABLE t_old PARTITION OF t FOR VALUES FROM (MINVALUE) TO (now() - interval '1 day'); CREATE INDEX ON t (id)");
    db.expect_plan(&query, "Subplans Removed: 1");

    // Only the statistics object is told that all IDs have one time.
    fill(db, "uuid", "; CREATE INDEX ON t (id); CREATE STATISTICS s ON (ulid_time(id)) FROM t");
    db.run("UPDATE t SET id = gen_ulid('2020-01-01'); ALTER TABLE t ALTER id SET STATISTICS 0; ANALYZE t");
    db.expect_plan("SELECT * FROM t WHERE ulid_time(id) = '2020-01-01'", "rows=40001 ");
}

#[test]
fn a_better_way_than_the_key_is_kept() {
    let cluster = Cluster::with(SERIAL);
    let db = &mut cluster.connect();
    fill(db, "bet_uid PRIMARY KEY", "; CREATE INDEX by_n ON t (n)");
    let lookup = format!("SELECT * FROM t WHERE id = '{BET}' AND bet_uid_time(id) > {HOUR_AGO}");
    db.expect_plan(&lookup, "Index Cond: ((id)::text = ");
    db.expect_plan(
        "SELECT * FROM t WHERE n < 9 AND bet_uid_time(id) > now() - interval '9 days'",
        "by_n",
    );
    db.expect_plan(
        "SELECT * FROM t WHERE bet_uid_time(id) > now() - interval '1 year'",
        "Seq Scan",
    );
}

#[test]
fn a_lookup_by_a_leading_expression_or_an_or_stays_a_lookup() {
    let cluster = Cluster::with(SERIAL);
    let db = &mut cluster.connect();
    fill(db, "uuid", "; CREATE INDEX ON t (abs(n), id); CREATE INDEX ON t (n, id)");
    for query in [
        "SELECT * FROM t WHERE abs(n) = 77 AND ulid_time(id) > now() - interval '1 min'",
        "SELECT * FROM t WHERE (n = 7 OR n = 9) AND ulid_time(id) > now() - interval '1 min'",
    ] {
        assert!(pages_read(db, query) <= 12, "{query}");
    }
}

#[test]
fn a_scan_of_the_key_that_postgresql_makes_anyway_gets_the_bounds() {
    let cluster = Cluster::with(SERIAL);
    let db = &mut cluster.connect();
    fill(db, "uuid PRIMARY KEY", "; CREATE INDEX ON t (engine)");
    db.run("UPDATE t SET engine = n % 40; CLUSTER t USING t_pkey; ANALYZE t");
    let older = "(SELECT ulid_time(id) FROM t ORDER BY id LIMIT 1) + interval '14000 min'";
    let older = db.run(&format!("SELECT quote_literal({older})"));
    // The twentieth of the tenant's rows is the 793rd of the period.
    reads(
        db,
        &format!(
            "SELECT * FROM t WHERE engine = 33 AND ulid_time(id) < {older} ORDER BY id DESC LIMIT 20"
        ),
        793,
    );
}

/// PostgreSQL takes the 200 rows of `many` that pass these filters for one.
#[test]
fn a_loop_that_the_twin_lacks_needs_another_side_that_is_known_to_be_short() {
    let cluster = Cluster::with(&format!("{SERIAL}\nrandom_page_cost = 1.1"));
    let db = &mut cluster.connect();
    fill(db, "bet_uid PRIMARY KEY", "");
    db.run(
        "UPDATE t SET id = make_bet_uid(lpad((n % 200)::text, 16, '0'), bet_uid_ulid(id)); CLUSTER t USING t_pkey;
         CREATE TABLE many AS SELECT n AS number, bet_uid_service(id) AS service, bet_uid_ulid(id) AS ulid,
             '{\"a\": 1, \"b\": 1}'::jsonb AS tags FROM t WHERE n < 200;
         ALTER TABLE many ADD PRIMARY KEY (number); ANALYZE",
    );
    let underestimated = "tags ->> 'a' = '1' AND tags ->> 'b' = '1'";
    for join in ["bet_uid_service(id) = service", "bet_uid_ulid(id) = ulid"] {
        let plan = db.run(&format!(
            "EXPLAIN SELECT sum(n) FROM many JOIN t ON {join} WHERE {underestimated}"
        ));
        assert!(plan.contains("Seq Scan on t") && plan.contains("Hash Join"), "{plan}");
    }
    for (query, rows) in [
        (
            "SELECT * FROM (VALUES ('0000000000000003'), ('0000000000000004')) v (service) JOIN t ON bet_uid_service(id) = service",
            400,
        ),
        (
            "SELECT * FROM unnest('{0000000000000003,0000000000000004}'::text[]) service JOIN t ON bet_uid_service(id) = service",
            400,
        ),
        (
            "SELECT * FROM (SELECT * FROM many WHERE number > 0 LIMIT 2) few JOIN t ON bet_uid_service(id) = service",
            400,
        ),
        ("SELECT * FROM many JOIN t ON bet_uid_ulid(id) = ulid WHERE number = 7", 1),
        (
            "SELECT * FROM many, LATERAL (SELECT * FROM t WHERE bet_uid_service(id) = service OFFSET 0) s WHERE number IN (1, 2)",
            400,
        ),
    ] {
        reads(db, query, rows);
    }
}

#[test]
fn an_exists_stops_at_its_first_row_among_random_uuids() {
    let cluster = Cluster::with(SERIAL);
    let db = &mut cluster.connect();
    fill(db, "uuid PRIMARY KEY", "");
    db.run(
        "INSERT INTO t SELECT overlay(md5(n::text) PLACING '4' FROM 13)::uuid FROM generate_series(1, 40000) n;
         CREATE TABLE marks AS SELECT now() - n * interval '1 year' AS at FROM generate_series(1, 50) n; ANALYZE",
    );
    let query =
        "SELECT count(*) FROM marks WHERE EXISTS (SELECT FROM t WHERE ulid_v7_time(id) > at)";
    assert!(pages_read(db, query) <= 50 * 6);
}

#[test]
fn a_limit_does_not_wait_for_the_one_service_that_passes_a_filter() {
    let cluster = Cluster::with("max_parallel_workers_per_gather = 0");
    let db = &mut cluster.connect();
    fill(db, "bet_uid PRIMARY KEY", "");
    db.run("UPDATE t SET engine = (n % 10 = 0)::int; ANALYZE t");
    let period = "BETWEEN (SELECT now() - interval '1 year') AND now()";
    uses_the_key(
        db,
        &format!("SELECT * FROM t WHERE bet_uid_time(id) {period} AND engine = 1 LIMIT 5"),
    );
}

#[test]
fn deeply_nested_ors_give_the_right_rows() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    fill(db, "bet_uid PRIMARY KEY", "");
    let time = "bet_uid_time(id)";
    let nested = (0..100).fold("n = 7".to_owned(), |inner, level| {
        format!("{time} = to_timestamp({level}) OR {time} > {HOUR_AGO} - interval '{level} s' AND ({inner})")
    });
    assert!(
        db.expect_plan(&format!("SELECT n FROM t WHERE {nested}"), "BetUidScan").contains("Filter")
    );
    db.expect(&format!("SELECT n FROM t WHERE {nested}"), "7");
}

#[test]
fn a_leading_column_may_be_new_to_the_statistics_or_come_from_a_join() {
    let cluster = Cluster::with("max_parallel_workers_per_gather = 0\nautovacuum = off");
    let db = &mut cluster.connect();
    fill(db, "bet_uid", "; ALTER TABLE t ADD PRIMARY KEY (engine, id)");
    db.run("INSERT INTO t SELECT id, 9, n FROM t WHERE engine = 0; CREATE TABLE u AS SELECT 1 AS wanted, since FROM w; ANALYZE u");
    let one = format!("bet_uid_service(id) = '{SERVICE}'");
    db.expect_plan(
        &format!("SELECT * FROM t WHERE engine = 9 AND {one} AND bet_uid_time(id) > {HOUR_AGO}"),
        "_bet_uid_key",
    );
    uses_the_key(db, "SELECT * FROM u JOIN t ON engine = wanted AND bet_uid_time(id) > since");
}

#[test]
fn a_long_or_is_one_scan_and_no_bitmap_whose_arms_postgresql_would_compare_in_pairs() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    fill(db, "bet_uid PRIMARY KEY", "");
    for arm in ["bet_uid_service(id) = '#' AND n > #", "bet_uid_time(id) = to_timestamp(#)"] {
        let arms: Vec<_> = (0..3000).map(|n| arm.replace('#', &format!("{n:016}"))).collect();
        let query = format!(
            "SELECT FROM t WHERE bet_uid_time(id) > {HOUR_AGO} AND ({})",
            arms.join(" OR ")
        );
        assert!(!db.expect_plan(&query, "BetUidScan").contains("BitmapOr"));
    }
}

#[test]
fn an_unknown_value_of_an_even_column_leaves_the_key_in_use() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let bets = "gen_bet_uid(left(md5((n % 50)::text), 16), at)";
    let mixed = "CASE WHEN n % 2 = 0 THEN overlay(md5(n::text) PLACING '4' FROM 13)::uuid ELSE gen_ulid_v7(at) END";
    for (column, id, rest) in [
        ("bet_uid", bets, "ORDER BY bet_uid_time(id) DESC LIMIT 5"),
        ("bet_uid", bets, "AND bet_uid_time(id) > now() - interval '1 hour'"),
        (
            "uuid",
            mixed,
            "AND ulid_v7_time(id) > now() - interval '9 days' ORDER BY ulid_v7_time(id) LIMIT 5",
        ),
    ] {
        db.run(&format!(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (id {column} PRIMARY KEY, sport int); CREATE INDEX ON t (sport);
             INSERT INTO t SELECT {id}, n % 7 FROM generate_series(40000, 0, -1) n, LATERAL (SELECT now() - n * interval '1 min') s (at);
             ANALYZE t"
        ));
        uses_the_key(db, &format!("SELECT * FROM t WHERE sport = (SELECT 3) {rest}"));
    }
}

#[test]
fn a_true_estimate_does_not_tempt_a_limit_into_another_index() {
    let cluster = Cluster::with(SERIAL);
    let db = &mut cluster.connect();
    fill(db, "bet_uid PRIMARY KEY", "; CREATE INDEX by_player ON t ((n % 500))");
    for period in [
        "bet_uid_time(id) <@ tstzrange(now() - interval '1 year', now())",
        "bet_uid_time(id)::date BETWEEN current_date - 365 AND current_date",
    ] {
        let query =
            format!("SELECT * FROM t WHERE {period} AND n % 500 = 7 ORDER BY id DESC LIMIT 1");
        db.expect_plan(&query, "by_player");
    }
}
