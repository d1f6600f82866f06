//! What is measured.

use std::sync::Barrier;
use std::time::Instant;

use crate::measure::{Results, round, time};
use crate::support::{Cluster, Db, run};

type Workload = fn(&Cluster, &mut Results);

pub const ALL: [(&str, Workload); 8] = [
    ("generators", generators),
    ("readers", readers),
    ("contention", contention),
    ("copy", copy),
    ("inserts", inserts),
    ("search", search),
    ("single_rows", single_rows),
    ("first_call", first_call),
];

/// Ours come first.
pub const GENERATORS: [(&str, &str); 9] = [
    ("`gen_ulid()`", "gen_ulid()"),
    ("`gen_monotonic_ulid()`", "gen_monotonic_ulid()"),
    ("`gen_bet_uid(s)`", "gen_bet_uid('wp9dvdgp4wfqmxq4')"),
    ("the floor: `clock_timestamp()`", "clock_timestamp()"),
    ("pgx_ulid `gen_ulid()`", "peer.gen_ulid()"),
    ("pgx_ulid `gen_monotonic_ulid()`", "peer.gen_monotonic_ulid()"),
    ("`uuidv7()`", "uuidv7()"),
    ("`gen_random_uuid()`", "gen_random_uuid()"),
    ("PL/pgSQL `gen_ulid()`", "plpgsql.gen_ulid()"),
];

fn calls(expression: &str, rows: u32) -> String {
    format!("SELECT count({expression}) FROM (SELECT generate_series(1, {rows}) AS n) AS s")
}

fn exists(db: &mut Db, call: &str) -> bool {
    let exists = db.try_run(&format!("SELECT {call}")).is_ok();
    if !exists {
        println!("Skipped {call}, which this server lacks.");
    }
    exists
}

fn generators(cluster: &Cluster, results: &mut Results) {
    let db = &mut cluster.connect();
    let mut contenders = Vec::new();
    for (name, call) in GENERATORS {
        if exists(db, call) {
            // About a tenth of a second for each sample.
            let rows = 1e8 * 20_000.0 / time(db, &calls(call, 20_000));
            contenders.push((name, (call, rows as u32)));
        }
    }
    results.measure(("One call", "ns"), 21, &contenders, |&(call, rows)| {
        (time(db, &calls(call, rows)) - time(db, &calls("n", rows))) / f64::from(rows)
    });
}

fn readers(cluster: &Cluster, results: &mut Results) {
    let db = &mut cluster.connect();
    let contenders = [
        ("`is_bet_uid`", ("is_bet_uid(id)", 10_000)),
        ("regular expression", ("regex_is_bet_uid(id)", 250)),
        ("cast to `bet_uid`", ("id::bet_uid", 10_000)),
        ("cast to a regex domain", ("id::regex_bet_uid", 250)),
        ("`bet_uid_time`", ("bet_uid_time(id)", 10_000)),
        ("time decoder in SQL", ("sql_bet_uid_time(id)", 1000)),
    ];
    db.expect("SELECT bet_uid_time(id) = sql_bet_uid_time(id) FROM ids LIMIT 1", "t");
    results.measure(("One stored ID", "ns"), 21, &contenders, |(expression, pages)| {
        let scan = |of| format!("SELECT count({of}) FROM ids WHERE ctid < '({pages},0)'");
        let rows = db.number(&scan("id")) as f64;
        (time(db, &scan(expression)) - time(db, &scan("id"))) / rows
    });
}

fn contention(cluster: &Cluster, results: &mut Results) {
    const IDS: u32 = 8_000_000;
    let mut connections: Vec<Db> = (0..16).map(|_| cluster.connect()).collect();
    let contenders = [("1 connection", 1), ("2 connections", 2), ("16 connections", 16)];
    let title = ("`gen_monotonic_ulid()` in total", "million a second");
    results.measure(title, 9, &contenders, |&count| {
        let (sql, gate) = (calls("gen_monotonic_ulid()", IDS / count as u32), Barrier::new(count));
        let start = Instant::now();
        std::thread::scope(|scope| {
            for db in &mut connections[..count] {
                scope.spawn(|| (gate.wait(), db.run(&sql)));
            }
        });
        f64::from(IDS) / start.elapsed().as_micros() as f64
    });
}

fn copy(cluster: &Cluster, results: &mut Results) {
    let db = &mut cluster.connect();
    let file = cluster.dir().join("ids").display().to_string();
    db.run(&format!("COPY ids TO '{file}'"));
    let mut sample = |column: &&str| {
        db.run(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (id {column}); CHECKPOINT"));
        time(db, &format!("COPY t FROM '{file}'")) / 1e6
    };
    let bare = [("COPY into `bet_uid`", "bet_uid"), ("COPY into `text`", "text")];
    results.measure(("COPY of 1M IDs, no index", "ns a row"), 21, &bare, &mut sample);
    let keyed = [
        ("COPY into a `bet_uid` key", "bet_uid PRIMARY KEY"),
        ("COPY into a `text` key", "text PRIMARY KEY"),
    ];
    results.measure(("COPY of 1M IDs, primary key", "ns a row"), 7, &keyed, &mut sample);
}

fn create_keyed(db: &mut Db, default: &str) {
    db.run(&format!(
        "DROP TABLE IF EXISTS t;
         CREATE TABLE t (id uuid PRIMARY KEY DEFAULT {default}, n int); CHECKPOINT"
    ));
}

fn inserts(cluster: &Cluster, results: &mut Results) {
    let db = &mut cluster.connect();
    let mut contenders = Vec::new();
    for (name, call, rows) in [
        ("1M rows, `gen_ulid()`", "gen_ulid()", 1_000_000),
        ("10M rows, `gen_ulid()`", "gen_ulid()", 10_000_000),
        ("1M rows, pgx_ulid", "peer.gen_ulid()::uuid", 1_000_000),
        ("1M rows, `uuidv7()`", "uuidv7()", 1_000_000),
        ("1M rows, `gen_random_uuid()`", "gen_random_uuid()", 1_000_000),
        ("1M rows, PL/pgSQL", "plpgsql.gen_ulid()", 1_000_000),
    ] {
        if exists(db, call) {
            contenders.push((name, (name, call, rows)));
        }
    }
    let mut sizes = std::collections::BTreeMap::new();
    let title = ("INSERT under a primary key", "ns a row");
    results.measure(title, 3, &contenders, |&(name, call, rows)| {
        create_keyed(db, call);
        let spent = time(db, &format!("INSERT INTO t (n) SELECT generate_series(1, {rows})"));
        sizes.insert(name, db.number("SELECT pg_relation_size('t_pkey')") as f64 / 1e6);
        spent / f64::from(rows)
    });
    println!("| Its index | MB |\n|---|--:|");
    for (name, _) in contenders {
        println!("| {name} | {} |", round(sizes[name]));
        results.record(&format!("index of {name}"), sizes[name]);
    }
}

fn search(cluster: &Cluster, results: &mut Results) {
    let db = &mut cluster.connect();
    eprintln!("Loading 10M bet UIDs, four a second over 29 days");
    db.run(
        "DROP TABLE IF EXISTS t;
         CREATE UNLOGGED TABLE t AS
         SELECT gen_bet_uid('wp9dvdgp4wfqmxq4', '2026-01-01'::timestamptz + n * interval '250 ms')::bet_uid
             AS id, n
         FROM (SELECT generate_series(1, 10000000) AS n) AS s;
         ALTER TABLE t ADD PRIMARY KEY (id)",
    );
    db.run("VACUUM ANALYZE t");
    let hour = "tstzrange('2026-01-15 12:00', '2026-01-15 13:00')";
    let contenders = [
        ("`bet_uid_within`", format!("bet_uid_within(id, 'wp9dvdgp4wfqmxq4', {hour})")),
        ("filter on `bet_uid_time`", format!("bet_uid_time(id) <@ {hour}")),
    ];
    results.measure(("One hour out of 10M rows", "ms"), 9, &contenders, |condition| {
        let sql = format!("SELECT count(n) FROM t WHERE {condition}");
        db.expect(&sql, "14400");
        time(db, &sql) / 1e6
    });
    db.run("DROP TABLE t");
}

fn single_rows(cluster: &Cluster, results: &mut Results) {
    let db = &mut cluster.connect();
    std::fs::write(cluster.dir().join("insert.sql"), "INSERT INTO t (n) VALUES (1)").unwrap();
    let contenders = [
        ("`gen_ulid()`, durable commits", ("gen_ulid()", "on")),
        ("PL/pgSQL, durable commits", ("plpgsql.gen_ulid()", "on")),
        ("`gen_ulid()`, `synchronous_commit = off`", ("gen_ulid()", "off")),
        ("PL/pgSQL, `synchronous_commit = off`", ("plpgsql.gen_ulid()", "off")),
    ];
    let title = ("Single-row inserts through pgbench", "rows a second");
    results.measure(title, 5, &contenders, |(call, synchronous)| {
        create_keyed(db, call);
        let mut pgbench = cluster.command("pgbench");
        pgbench.env("PGOPTIONS", format!("-c synchronous_commit={synchronous}"));
        let report = run(pgbench.args("-n -M prepared -T 1 -f insert.sql".split(' ')));
        let (_, tps) = report.split_once("tps = ").unwrap();
        tps.split(' ').next().unwrap().parse().unwrap()
    });
}

fn first_call(cluster: &Cluster, results: &mut Results) {
    let contenders = [
        ("first `gen_ulid()`", "SELECT gen_ulid()"),
        ("first PL/pgSQL `gen_ulid()`", "SELECT plpgsql.gen_ulid()"),
        ("first `clock_timestamp()`", "SELECT clock_timestamp()"),
    ];
    let title = ("A new connection's first query", "µs");
    results.measure(title, 101, &contenders, |sql| time(&mut cluster.connect(), sql) / 1e3);
}
