//! Time queries on ten million rows, and what planning costs other queries.

use crate::measure::{Results, round, time};
use crate::support::{Cluster, Db};

const HOUR: &str = "'2026-01-15 12:00' AND '2026-01-15 12:59:59.999'";
const ROUNDS: usize = 9;

fn load(db: &mut Db, id: &str) {
    eprintln!("Loading 10M rows over 30 days");
    db.run(&format!(
        "DROP TABLE IF EXISTS t;
         CREATE UNLOGGED TABLE t AS SELECT {id} AS id, n
         FROM (SELECT n, '2026-01-01'::timestamptz + n * interval '259.2 ms' AS at FROM (SELECT generate_series(1, 10000000) AS n) s) s;
         SET maintenance_work_mem = '1GB'; ALTER TABLE t ADD PRIMARY KEY (id)"
    ));
    db.run("VACUUM ANALYZE t");
}

/// Times the query with the setting on and off, beside any other forms, which must give the same rows.
fn compare(db: &mut Db, results: &mut Results, name: &str, query: &str, others: &[(&str, &str)]) {
    let forms = [("on", query), ("off", query)].into_iter().chain(others.iter().copied());
    let names: Vec<_> = forms.clone().map(|(form, _)| format!("{name}, {form}")).collect();
    let contenders: Vec<_> = names.iter().map(|it| &it[..]).zip(forms).collect();
    let rows = db.run(query);
    results.measure((name, "ms"), ROUNDS, &contenders, |&(form, sql)| {
        db.run(&format!("SET bet_uid.planner_support = {}", form != "off"));
        let start = std::time::Instant::now();
        db.expect(sql, &rows);
        let once = start.elapsed().as_secs_f64() * 1e3;
        // A quick query is repeated for a twentieth of a second.
        let repeats = (50.0 / once) as usize;
        if repeats == 0 {
            once
        } else {
            (0..repeats).map(|_| time(db, sql)).sum::<f64>() / repeats as f64 / 1e6
        }
    });
    db.run("RESET bet_uid.planner_support");
}

/// The worst ratio, either way, between estimated and actual rows.
fn estimate(db: &mut Db, results: &mut Results, name: &str, time: &str, lengths: &[f64]) {
    let mut worst: f64 = 1.0;
    for (days, start) in lengths
        .iter()
        .flat_map(|days| [0.0, 0.13, 0.5, 0.77, 1.0].map(|at| (days, at * (30.0 - days))))
    {
        let [from, to] =
            [start, start + days].map(|it| format!("'2026-01-01'::timestamptz + '{it} days'"));
        let rows = format!("FROM t WHERE {time} BETWEEN {from} AND {to}");
        let plan: serde_json::Value =
            serde_json::from_str(&db.run(&format!("EXPLAIN (FORMAT json) SELECT {rows}"))).unwrap();
        let ratio = plan[0]["Plan"]["Plan Rows"].as_f64().unwrap()
            / db.number(&format!("SELECT count(*) {rows}")) as f64;
        worst = worst.max(ratio).max(ratio.recip());
    }
    println!("The {name} is off by {} times at worst.", round(worst));
    results.record(name, worst);
}

fn newest(
    db: &mut Db,
    results: &mut Results,
    name: &str,
    time: &str,
    [filter, by_hand]: [&str; 2],
) {
    let top =
        |filter, order| format!("SELECT n FROM t WHERE {filter} ORDER BY {order} DESC LIMIT 20");
    compare(
        db,
        results,
        &format!("newest 20 {name}"),
        &top(filter, time),
        &[("by hand", &top(by_hand, "id"))],
    );
    let last = format!("SELECT {time} FROM t WHERE {by_hand} ORDER BY id DESC LIMIT 1");
    compare(
        db,
        results,
        &format!("`max` {name}"),
        &format!("SELECT max({time}) FROM t WHERE {filter}"),
        &[("by hand", &last)],
    );
}

pub fn time_queries(cluster: &Cluster, results: &mut Results) {
    let db = &mut cluster.connect();
    let count = |filter: &str| format!("SELECT count(n) FROM t WHERE {filter}");
    let (from, to) = HOUR.split_once(" AND ").unwrap();
    let all = "'2025-01-01' AND '2027-01-01'";
    results.record("the truth", 1.0);

    load(db, "gen_ulid(at)");
    let by_hand = count(&format!("id BETWEEN ulid_min({from}) AND ulid_max({to})"));
    compare(
        db,
        results,
        "an hour of ULIDs",
        &count(&format!("ulid_time(id) BETWEEN {HOUR}")),
        &[("by hand", &by_hand)],
    );
    newest(db, results, "of ULIDs", "ulid_time(id)", ["true"; 2]);
    compare(db, results, "all ULIDs", &count(&format!("ulid_time(id) BETWEEN {all}")), &[]);
    estimate(db, results, "estimate for ULIDs", "ulid_time(id)", &[0.6, 3.0, 15.0]);

    let bets =
        |services| format!("gen_bet_uid(service(n % {services}), at)::bet_uid COLLATE \"C\"");
    load(db, &bets(20));
    let service = db.run("SELECT quote_literal(service(7))");
    let one = format!("bet_uid_service(id) = {service}");
    let bounds = |from, to| {
        format!("id BETWEEN bet_uid_min({service}, {from}) AND bet_uid_max({service}, {to})")
    };
    let hour = format!("bet_uid_time(id) BETWEEN {HOUR}");
    compare(
        db,
        results,
        "an hour of one service",
        &count(&format!("{one} AND {hour}")),
        &[("by hand", &count(&bounds(from, to)))],
    );
    newest(
        db,
        results,
        "of one service",
        "bet_uid_time(id)",
        [&one, &bounds("'-infinity'", "'infinity'")],
    );
    compare(db, results, "an hour of 20 services", &count(&hour), &[]);
    compare(db, results, "all bets", &count(&format!("bet_uid_time(id) BETWEEN {all}")), &[]);
    estimate(db, results, "estimate across services", "bet_uid_time(id)", &[0.6, 3.0, 15.0]);
    estimate(
        db,
        results,
        "estimate for one service",
        &format!("{one} AND bet_uid_time(id)"),
        &[12.0, 20.0],
    );

    for method in ["brin", "btree"] {
        db.run(&format!("CREATE INDEX by_time ON t USING {method} (bet_uid_time(id)); ANALYZE t; SET bet_uid.planner_support = off"));
        db.expect_plan(&count(&hour), "by_time");
        let name =
            format!("{method}, {}", db.run("SELECT pg_size_pretty(pg_relation_size('by_time'))"));
        results.measure(
            ("an hour of 20 services, from an index on the time", "ms"),
            51,
            &[(&name[..], ())],
            |()| time(db, &count(&hour)) / 1e6,
        );
        db.run("DROP INDEX by_time; RESET bet_uid.planner_support");
    }

    load(db, &bets(2000));
    compare(db, results, "an hour of 2,000 services", &count(&hour), &[]);
    db.run("DROP TABLE t");
}

/// With no index to use.
pub fn row_by_row(cluster: &Cluster, results: &mut Results) {
    let db = &mut cluster.connect();
    let service = db.run("SELECT quote_literal(service(7))");
    let mut filters = Vec::new();
    for (name, period) in [
        ("a sub-select", "(SELECT tstzrange(now(), NULL))"),
        ("a PL/pgSQL function", "costly('[2090-01-01,)')"),
    ] {
        filters.push((
            format!("`_within` {name}"),
            format!("bet_uid_within(id, {service}, {period})"),
        ));
        filters.push((format!("`<@` {name}"), format!("bet_uid_time(id) <@ {period}")));
    }
    let contenders: Vec<_> = filters.iter().map(|(name, filter)| (&name[..], filter)).collect();
    results.measure(("Filtering 1M rows", "ms"), ROUNDS, &contenders, |filter| {
        time(db, &format!("SELECT count(*) FROM ids WHERE {filter}")) / 1e6
    });
}

pub fn planning(cluster: &Cluster, results: &mut Results) {
    cluster
        .connect()
        .run("CREATE TABLE a (id int PRIMARY KEY, n int); CREATE TABLE b (LIKE a INCLUDING ALL)");
    let plan = "DO $$ BEGIN FOR n IN 1..500 LOOP EXECUTE 'SELECT * FROM a JOIN b USING (id) WHERE a.n = 1'; END LOOP; END $$";
    let contenders = [("library loaded", "LOAD 'bet_uid'"), ("library not loaded", "")];
    results.measure(("Planning and running another query", "µs"), 201, &contenders, |load| {
        let db = &mut cluster.connect();
        db.run(&format!("{load}; {plan}"));
        time(db, plan) / 500e3
    });
}
