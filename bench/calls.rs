//! Single calls.

use std::sync::Barrier;
use std::time::Instant;

use crate::baseline;
use crate::measure::{Results, time};
use crate::support::{Cluster, Db};

/// The native generators come first.
pub const GENERATORS: [(&str, &str); 16] = [
    ("`gen_ulid()`", "gen_ulid()"),
    ("`gen_ulid_text()`", "gen_ulid_text()"),
    ("`gen_ulid_v7()`", "gen_ulid_v7()"),
    ("`gen_monotonic_ulid()`", "gen_monotonic_ulid()"),
    ("`gen_bet_uid(s)`", "gen_bet_uid('wp9dvdgp4wfqmxq4')"),
    ("an adopted generator", "plpgsql.adopted()"),
    ("`clock_timestamp()` alone", "clock_timestamp()"),
    ("pgx_ulid `gen_ulid()`", "peer.gen_ulid()"),
    ("pgx_ulid `gen_monotonic_ulid()`", "peer.gen_monotonic_ulid()"),
    ("`uuidv7()`", "uuidv7()"),
    ("`gen_random_uuid()`", "gen_random_uuid()"),
    ("SQL edition `gen_ulid()`", "portable.gen_ulid()"),
    ("SQL edition `gen_ulid_text()`", "portable.gen_ulid_text()"),
    ("SQL edition `gen_bet_uid(s)`", "portable.gen_bet_uid('wp9dvdgp4wfqmxq4')"),
    ("PL/pgSQL with `now()`", "plpgsql.gen_ulid()"),
    ("PL/pgSQL with the clock", "plpgsql.clock_ulid()"),
];

fn calls(expression: &str, rows: u32) -> String {
    format!("SELECT count({expression}) FROM (SELECT generate_series(1, {rows}) AS n) AS s")
}

pub fn exists(db: &mut Db, call: &str) -> bool {
    let exists = db.try_run(&format!("SELECT {call}")).is_ok();
    if !exists {
        println!("Skipped {call}, which this server lacks.");
    }
    exists
}

pub fn generators(cluster: &Cluster, results: &mut Results) {
    let mut connections = vec![cluster.connect()];
    let mut all = Vec::from(GENERATORS.map(|(name, call)| (name, call, 0)));
    if let Some(db) = baseline::connect(cluster) {
        connections.push(db);
        all.insert(1, ("baseline `gen_ulid()`", GENERATORS[0].1, 1));
        all.insert(6, ("baseline `gen_bet_uid(s)`", GENERATORS[4].1, 1));
    }
    let mut contenders = Vec::new();
    for (name, call, at) in all {
        let db = &mut connections[at];
        if exists(db, call) {
            // About a twentieth of a second for each sample.
            db.run(&calls(call, 20_000));
            let rows = 5e7 * 20_000.0 / time(db, &calls(call, 20_000));
            contenders.push((name, (call, rows as u32, at)));
        }
    }
    results.measure(("One call", "ns"), 51, &contenders, |&(call, rows, at)| {
        let db = &mut connections[at];
        (time(db, &calls(call, rows)) - time(db, &calls("n", rows))) / f64::from(rows)
    });
}

pub fn readers(cluster: &Cluster, results: &mut Results) {
    let db = &mut cluster.connect();
    let contenders = [
        ("cast to `bet_uid`", ("id::bet_uid", 3000)),
        ("cast to the SQL edition's", ("id::portable.bet_uid", 100)),
        ("cast to a regex domain", ("id::regex_bet_uid", 50)),
        ("`bet_uid_time`", ("bet_uid_time(id)", 5000)),
        ("unchecked time decoder in SQL", ("sql_bet_uid_time(id)", 50)),
        ("SQL edition `bet_uid_time`", ("portable.bet_uid_time(id)", 50)),
        ("SQL edition `bet_uid_service`", ("portable.bet_uid_service(id)", 100)),
        ("SQL edition `ulid_from_text`", ("portable.ulid_from_text(spelled)", 50)),
        ("SQL edition `ulid_to_text`", ("portable.ulid_to_text(ulid)", 50)),
        ("`is_ulid_key`", ("is_ulid_key(spelled)", 5000)),
        ("SQL edition `is_ulid_key`", ("portable.is_ulid_key(spelled)", 100)),
        ("a ULID's regex", ("spelled ~ '^[0-7][0-9A-HJKMNP-TV-Z]{25}$'", 50)),
        ("`ulid_v7_time`", ("ulid_v7_time(v7)", 5000)),
        ("SQL edition `ulid_v7_time`", ("portable.ulid_v7_time(v7)", 50)),
        ("version 7 decoder with a regex", ("regex_v7_time(v7)", 50)),
    ];
    db.run(
        "CREATE TABLE spellings AS
         SELECT id, ulid, ulid_to_text(ulid) AS spelled, gen_ulid_v7() AS v7 FROM ids, bet_uid_ulid(id) ulid LIMIT 400000",
    );
    db.run("VACUUM FREEZE spellings");
    db.expect("SELECT bet_uid_time(id) = sql_bet_uid_time(id) FROM ids LIMIT 1", "t");
    db.expect("SELECT ulid_v7_time(v7) = regex_v7_time(v7) FROM spellings LIMIT 1", "t");
    // Eight calls for each row keep the scan's own noise small beside them.
    results.measure(("One stored ID", "ns"), 21, &contenders, |&(expression, pages)| {
        let scan = |of| {
            format!(
                "SELECT count(num_nulls({})) FROM spellings WHERE ctid < '({pages},0)'",
                [of; 8].join(", ")
            )
        };
        let rows = db.number(&scan("id")) as f64;
        (time(db, &scan(expression)) - time(db, &scan("id"))) / rows / 8.0
    });
}

pub fn contention(cluster: &Cluster, results: &mut Results) {
    const IDS: u32 = 4_000_000;
    let mut connections: Vec<Db> = (0..16).map(|_| cluster.connect()).collect();
    let contenders = [("1 connection", 1), ("2 connections", 2), ("16 connections", 16)];
    let title = ("`gen_ulid()` in total", "million a second");
    results.measure(title, 9, &contenders, |&count| {
        let sql = calls("gen_ulid()", IDS / count as u32);
        let gate = Barrier::new(count);
        let start = Instant::now();
        std::thread::scope(|scope| {
            for db in &mut connections[..count] {
                scope.spawn(|| (gate.wait(), db.run(&sql)));
            }
        });
        f64::from(IDS) / start.elapsed().as_micros() as f64
    });
}

pub fn first_call(cluster: &Cluster, results: &mut Results) {
    let contenders = [
        ("first `gen_ulid()`", "SELECT gen_ulid()"),
        ("first PL/pgSQL `gen_ulid()`", "SELECT plpgsql.gen_ulid()"),
        ("first `clock_timestamp()`", "SELECT clock_timestamp()"),
    ];
    let title = ("A new connection's first query", "µs");
    results.measure(title, 101, &contenders, |sql| time(&mut cluster.connect(), sql) / 1e3);
}
