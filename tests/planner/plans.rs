//! Which queries use the key.

use crate::support::*;

pub const HOUR_AGO: &str = "now() - interval '1 hour'";

/// `t` has a row a minute for four weeks, of ten services if its key is a bet UID.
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

/// How many rows the plan's scans of tables read, whether or not they passed.
pub fn rows_read(db: &mut Db, sql: &str) -> (f64, String) {
    fn walk(node: &serde_json::Value) -> f64 {
        let number = |name: &str| node[name].as_f64().unwrap_or(0.0);
        let own = number("Actual Rows")
            + number("Rows Removed by Filter")
            + number("Rows Removed by Index Recheck");
        let below: f64 = node["Plans"].as_array().into_iter().flatten().map(walk).sum();
        below + if node["Relation Name"].is_string() { own * number("Actual Loops") } else { 0.0 }
    }
    let plan = db.run(&format!("BEGIN; EXPLAIN (ANALYZE, FORMAT json) {sql}; ROLLBACK"));
    (walk(&serde_json::from_str::<serde_json::Value>(&plan).unwrap()[0]["Plan"]), plan)
}

#[track_caller]
pub fn uses_the_key(db: &mut Db, sql: &str) {
    let (read, _) = rows_read(db, sql);
    assert!(read < 3000.0, "{sql} read {read} rows\n{}", db.run(&format!("EXPLAIN {sql}")));
}

#[track_caller]
pub fn reads_it_all(db: &mut Db, sql: &str) {
    assert!(rows_read(db, sql).0 >= 40_000.0, "{sql}");
}

fn time_filters(time: &str) -> Vec<String> {
    let filters = [
        "@ > #",
        "@ >= #",
        "# < @",
        "@ = date_trunc('second', #)",
        "@ < # - interval '27 days'",
        "# - interval '27 days' >= @",
        "@ BETWEEN # AND now()",
        "@ <& tstzrange(#, NULL)",
        "tstzrange(#, now()) &> @",
        "@ > slow(#)",
        "@ >= current_date",
        "@ > (#)::timestamp",
        "@ > (SELECT max(since) FROM w)",
        "@ BETWEEN (SELECT #) AND (SELECT now())",
        "@::date = current_date - 2",
        "date(@) >= current_date",
        "@ IN (#, now())",
        "@ = ANY (slow(ARRAY[#, now()]))",
        "@::date IN (current_date - 2, current_date + 1)",
        "(@ > # OR @ < # - interval '27 days')",
        "(@ BETWEEN # AND now() OR @ = slow(#) AND n > 0)",
    ];
    filters.map(|it| it.replace('@', time).replace('&', "@").replace('#', HOUR_AGO)).into()
}

#[test]
fn filters_sorts_and_changes_use_the_key_in_a_first_query() {
    let cluster =
        Cluster::with("max_parallel_workers_per_gather = 0\njit = off\nrandom_page_cost = 1.1");
    cluster.connect().run("CREATE DOMAIN ulid_key AS varchar CHECK (is_ulid_key(VALUE))");
    let checked = |it| format!("{it} CHECK (is_bet_uid(id))");
    let columns = [
        "uuid".into(),
        "bet_uid".into(),
        "bet_uid COLLATE \"C\"".into(),
        checked("text"),
        checked("varchar(43)"),
        checked("char(43)"),
        "text CHECK (is_ulid_key(id))".into(),
        "char(30) CHECK (is_ulid_key(id, 'inv_', true))".into(),
        "ulid_key".into(),
    ];
    for (column, index) in columns.iter().flat_map(|it| [(it, "id"), (it, "engine, id")]) {
        let db = &mut cluster.connect();
        fill(
            db,
            column,
            &format!("; CREATE UNIQUE INDEX ON t ({index}); CREATE VIEW v AS TABLE t"),
        );
        let engine = if index == "id" { "true" } else { "engine = 1" };
        let is_text = column.contains("ulid_key");
        let (time, one, within) = match &column[..] {
            "uuid" => ("ulid_time(id)", engine.to_owned(), "ulid_within(id,".to_owned()),
            _ if is_text => ("ulid_time(id)", engine.to_owned(), "(ulid_time(id) <@".to_owned()),
            _ => (
                "bet_uid_time(id)",
                format!("{engine} AND bet_uid_service(id) = '{SERVICE}'"),
                format!("bet_uid_within(id, slow('{SERVICE}'::text),"),
            ),
        };
        let mut queries = Vec::new();
        for filter in time_filters(time) {
            queries.extend(
                [&one, engine].map(|rest| format!("SELECT * FROM t WHERE {filter} AND {rest}")),
            );
        }
        for rest in [&one, engine] {
            let recent = format!("{rest} AND {time} > {HOUR_AGO}");
            queries.extend(
                ["SELECT * FROM v", "UPDATE t SET n = 0", "DELETE FROM t"]
                    .map(|it| format!("{it} WHERE {recent}")),
            );
            queries.push(format!("SELECT * FROM w LEFT JOIN t ON {rest} AND {time} BETWEEN since AND since + interval '1 hour'"));
            db.run(&format!("DEALLOCATE ALL; SET plan_cache_mode = force_generic_plan; PREPARE q AS SELECT * FROM t WHERE {rest} AND {time} > $1"));
            uses_the_key(db, &format!("EXECUTE q ({HOUR_AGO})"));
        }
        for period in [
            "(SELECT tstzrange(since, NULL) FROM w)",
            &format!("slow(tstzrange({HOUR_AGO}, NULL))"),
        ] {
            queries.push(format!("SELECT * FROM t WHERE {engine} AND {within} {period})"));
            queries.push(format!(
                "SELECT * FROM w JOIN t ON {engine} AND {within} (SELECT tstzrange(w.since, NULL)))"
            ));
            queries.push(format!("SELECT * FROM t WHERE {engine} AND ({within} {period}) OR {within} tstzrange(NULL, now() - '60 days'::interval)))"));
        }
        if column != "uuid" && !is_text {
            queries.push(format!("SELECT * FROM w JOIN t ON {engine} AND bet_uid_service(id) = service AND {time} > since"));
            queries.push(format!("SELECT * FROM t WHERE {engine} AND bet_uid_within(id, '{SERVICE}', '(,)') ORDER BY {time} DESC LIMIT 20"));
            queries.push(format!(
                "SELECT * FROM t WHERE {engine} AND bet_uid_service(id) = 'malformed'"
            ));
            let list = format!(
                "bet_uid_service(id) IN ('{SERVICE}', NULL, 'malformed', '{SERVICE}', repeat('3', 16))"
            );
            queries.extend([
                format!("{list} AND {time} > now() - interval '1 day'"),
                format!("{list} ORDER BY {time} DESC LIMIT 20"),
                format!("true ORDER BY bet_uid_service(id), {time} LIMIT 20"),
                "bet_uid_ulid(id) = ulid_min(now())".into(),
                format!("(bet_uid_service(id) = '{SERVICE}' OR bet_uid_service(id) = repeat('3', 16)) AND {time} > {HOUR_AGO}"),
            ].map(|rest| format!("SELECT * FROM t WHERE {engine} AND {rest}")));
            db.expect_plan(&format!("SELECT * FROM t WHERE {one}"), "Index Cond");
        }
        for rest in [&one, engine] {
            for order in ["@", "@ DESC", "@, id", "@ DESC, id DESC"] {
                queries.push(format!(
                    "SELECT * FROM v WHERE {rest} ORDER BY {} LIMIT 20",
                    order.replace('@', time)
                ));
                assert!(!db.expect_plan(queries.last().unwrap(), "Index").contains("Sort"));
            }
            let id = db.run("SELECT quote_literal(id) FROM t WHERE n = 20000");
            for (before, order) in [("<", "DESC"), (">", "")] {
                queries.push(format!(
                    "SELECT * FROM t WHERE {rest} AND ({time}, id) {before} (now() - interval '14 days', {id}) ORDER BY {time} {order}, id {order} LIMIT 20"
                ));
                let at = "date_trunc('second', now()) - interval '14 days'";
                queries.push(format!(
                    "SELECT * FROM t WHERE {rest} AND ({time} {before} {at} OR {time} = {at} AND id {before} {id}) ORDER BY {time} {order}, id {order} LIMIT 20"
                ));
            }
            queries.push(format!("SELECT min({time}), max({time}) FROM t WHERE {rest}"));
            queries.push(format!(
                "SELECT * FROM t WHERE {rest} ORDER BY {time} LIMIT 5 FOR UPDATE SKIP LOCKED"
            ));
            queries.push(format!("SELECT * FROM w JOIN t ON {rest} AND {time} = since"));
        }
        for query in &queries {
            uses_the_key(&mut cluster.connect(), query);
        }
        db.run("SET bet_uid.planner_support = off");
        reads_it_all(db, &format!("SELECT * FROM t WHERE {time} > {HOUR_AGO}"));
        reads_it_all(db, &format!("SELECT * FROM t WHERE {within} tstzrange({HOUR_AGO}, NULL))"));
    }
}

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

fn estimated_over_actual(db: &mut Db, sql: &str) -> f64 {
    let plan =
        &serde_json::from_str::<serde_json::Value>(&rows_read(db, sql).1).unwrap()[0]["Plan"];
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
fn a_better_way_than_the_key_is_kept() {
    let cluster = Cluster::with("max_parallel_workers_per_gather = 0");
    let db = &mut cluster.connect();
    fill(db, "bet_uid PRIMARY KEY", "; CREATE INDEX by_n ON t (n)");
    db.run("CREATE TABLE u AS SELECT n, n AS twice, now() - interval '1 year' AS since, repeat('1', 16) AS service FROM generate_series(1, 50) n; ANALYZE u");
    for (query, plan) in [
        (
            format!("t WHERE id = '{BET}' AND bet_uid_time(id) > {HOUR_AGO}"),
            "Index Cond: ((id)::text = ",
        ),
        ("t WHERE n < 9 AND bet_uid_time(id) > now() - interval '9 days'".into(), "by_n"),
        ("t WHERE bet_uid_time(id) > now() - interval '1 year'".into(), "Seq Scan"),
        (
            "u JOIN t ON bet_uid_time(id) > since AND engine = u.n WHERE twice = u.n".into(),
            "Seq Scan on t",
        ),
        (
            "u JOIN t ON bet_uid_service(id) = service AND engine = u.n WHERE twice = u.n".into(),
            "Seq Scan on t",
        ),
    ] {
        db.expect_plan(&format!("SELECT * FROM {query}"), plan);
    }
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
fn on_conflict_finds_an_index_whose_predicate_is_within() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let recent = "WHERE ulid_within(id, '[2026-01-01 00:00+00,)')";
    for layout in ["", "PARTITION BY LIST (k); CREATE TABLE rest PARTITION OF t DEFAULT"] {
        db.run(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (id uuid, k int) {layout}; CREATE UNIQUE INDEX ON t (k) {recent}"));
        let insert = format!(
            "INSERT INTO t VALUES ('{UUID}', 1) ON CONFLICT (k) {recent} DO NOTHING RETURNING k"
        );
        db.expect(&format!("{insert}; {insert}"), "1");
    }
}

#[test]
fn the_setting_survives_a_first_load_in_a_parallel_query() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    fill(db, "uuid PRIMARY KEY", "");
    db.run("CREATE FUNCTION mint(int) RETURNS uuid PARALLEL SAFE LANGUAGE plpgsql AS 'BEGIN RETURN gen_ulid(); END'");
    let db = &mut cluster.connect();
    db.run(&format!(
        "SET bet_uid.planner_support = off; {PARALLEL}; RESET parallel_leader_participation"
    ));
    db.expect_plan("ANALYZE SELECT count(mint(n)) FROM t", "Gather");
    assert!(db.warnings().is_empty());
    db.run("SET max_parallel_workers_per_gather = 0");
    reads_it_all(db, &format!("SELECT * FROM t WHERE ulid_time(id) > {HOUR_AGO}"));
    db.expect("SELECT setting FROM pg_settings WHERE name = 'bet_uid.planner_support'", "off");
}

#[test]
fn a_function_that_the_schemas_owner_makes_before_an_update_is_not_taken_for_ours() {
    cluster::offer_released();
    let cluster = Cluster::bare("max_parallel_workers_per_gather = 0");
    let db = &mut cluster.connect();
    db.run(
        "CREATE EXTENSION bet_uid VERSION 'frozen.0.3.0';
         CREATE FUNCTION is_ulid_key(text, text DEFAULT '', boolean DEFAULT false) RETURNS boolean RETURN true",
    );
    fill(db, "bet_uid PRIMARY KEY", "");
    uses_the_key(db, &format!("SELECT * FROM t WHERE bet_uid_time(id) > {HOUR_AGO}"));
    fill(db, "text PRIMARY KEY CHECK (is_ulid_key(id))", "");
    reads_it_all(db, "SELECT max(ulid_time(id)), max(bet_uid_time(NULL || id)) FROM t");
}

#[test]
fn version_7_among_random_uuids_is_exact_and_uses_the_key() {
    let cluster = Cluster::with("max_parallel_workers_per_gather = 0");
    let db = &mut cluster.connect();
    fill(db, "uuid PRIMARY KEY", "");
    db.run("INSERT INTO t SELECT overlay(md5(n::text) PLACING '4' FROM 13)::uuid, 0, -1 FROM generate_series(1, 20000) n; ANALYZE");
    for (query, rows) in [
        ("SELECT count(*) FROM t WHERE @ BETWEEN (SELECT since + '1 s' FROM w) AND now()", "60"),
        ("SELECT count(*) FROM t WHERE @ > (SELECT since + '1 s' FROM w)", "60"),
        ("SELECT count(*) FROM t WHERE @ < now() - interval '90 days'", "0"),
        ("SELECT n FROM t WHERE @ IS NOT NULL ORDER BY @ DESC LIMIT 2", "0\n1"),
        ("SELECT max(@) - min(@) FROM t", "27 days 18:40:00"),
    ] {
        let query = query.replace('@', "ulid_v7_time(id)");
        uses_the_key(db, &query);
        db.expect(&query, rows);
    }
    db.expect("SELECT n FROM t ORDER BY ulid_v7_time(id) LIMIT 1 OFFSET 40000", "0");
    db.expect("SELECT n FROM t ORDER BY ulid_v7_time(id) DESC LIMIT 1 OFFSET 20000", "0");
}

#[test]
fn one_range_uses_any_index_that_compares_the_key() {
    let cluster = Cluster::with("max_parallel_workers_per_gather = 0");
    let db = &mut cluster.connect();
    db.run("CREATE EXTENSION btree_gist");
    for (column, index) in [
        ("uuid", "brin (id) WITH (pages_per_range = 4)"),
        ("uuid", "gist (id)"),
        ("text CHECK (is_ulid_key(id))", "brin (id) WITH (pages_per_range = 4)"),
    ] {
        fill(db, column, "");
        db.run(&format!("CREATE INDEX ON t USING {index}"));
        let query = "SELECT count(*) FROM t WHERE ulid_time(id) > (SELECT since + '1 s' FROM w) AND ulid_time(id) < 'infinity'";
        uses_the_key(db, query);
        db.expect(query, "60");
    }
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
fn other_extensions_hooks_still_run() {
    let cluster = Cluster::with(
        "shared_preload_libraries = 'pg_stat_statements, auto_explain'\nauto_explain.log_min_duration = 0",
    );
    let db = &mut cluster.connect();
    fill(db, "uuid PRIMARY KEY", "; CREATE EXTENSION pg_stat_statements");
    let query = format!("SELECT n FROM t WHERE ulid_time(id) > {HOUR_AGO}");
    for _ in 0..2 {
        cluster.connect().run(&query);
    }
    db.expect(
        "SELECT calls FROM pg_stat_statements WHERE query ^@ 'SELECT n FROM t WHERE ulid_time'",
        "2",
    );
    assert!(cluster.log().contains("Index Cond: (id >= _bet_uid_after("));

    // Neither of those uses our two hooks, but a second copy of our library does.
    let copy = cluster.dir().join("copy.so");
    std::fs::copy(cluster::folder("--pkglibdir").join("bet_uid.so"), &copy).unwrap();
    db.run(&format!("LOAD '{}'", copy.display()));
    uses_the_key(db, &query);
    db.run("SET bet_uid.planner_support = off");
    reads_it_all(db, &query);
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
