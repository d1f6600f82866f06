//! Single calls.

use std::sync::Barrier;
use std::time::Instant;

use crate::baseline;
use crate::measure::{Results, Target, time};
use crate::support::{Cluster, Db};

/// So many of [`GENERATORS`] are native, and they come first.
pub const NATIVE_GENERATORS: usize = 6;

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

/// Each native check and decoder, as a call on a row of `spellings`.
const NATIVE_READERS: [(&str, &str); 15] = [
    ("cast to `bet_uid`", "id::bet_uid"),
    ("cast to `service_uid`", "service::service_uid"),
    ("`is_bet_uid`", "is_bet_uid(id)"),
    ("`is_service_uid`", "is_service_uid(service)"),
    ("`is_ulid`", "is_ulid(spelled)"),
    ("`is_ulid_key`", "is_ulid_key(spelled)"),
    ("`bet_uid_normalize`", "bet_uid_normalize(id)"),
    ("`bet_uid_time`", "bet_uid_time(id)"),
    ("`bet_uid_service`", "bet_uid_service(id)"),
    ("`bet_uid_ulid`", "bet_uid_ulid(id)"),
    ("`ulid_time` of a `uuid`", "ulid_time(ulid)"),
    ("`ulid_time` of text", "ulid_time(spelled)"),
    ("`ulid_v7_time`", "ulid_v7_time(v7)"),
    ("`ulid_from_text`", "ulid_from_text(spelled)"),
    ("`ulid_to_text`", "ulid_to_text(ulid)"),
];

const SQL_READERS: [(&str, &str); 11] = [
    ("cast to the SQL edition's", "id::portable.bet_uid"),
    ("cast to a regex domain", "id::regex_bet_uid"),
    ("unchecked time decoder in SQL", "sql_bet_uid_time(id)"),
    ("SQL edition `bet_uid_time`", "portable.bet_uid_time(id)"),
    ("SQL edition `bet_uid_service`", "portable.bet_uid_service(id)"),
    ("SQL edition `ulid_from_text`", "portable.ulid_from_text(spelled)"),
    ("SQL edition `ulid_to_text`", "portable.ulid_to_text(ulid)"),
    ("SQL edition `is_ulid_key`", "portable.is_ulid_key(spelled)"),
    ("a ULID's regex", "spelled ~ '^[0-7][0-9A-HJKMNP-TV-Z]{25}$'"),
    ("SQL edition `ulid_v7_time`", "portable.ulid_v7_time(v7)"),
    ("version 7 decoder with a regex", "regex_v7_time(v7)"),
];

/// How many times the baseline's time a native call may take.
const AS_BASELINE: Target = Target::AtMost(1.05);

/// One call to time, and the place of the connection that makes it.
struct Contender {
    name: String,
    call: &'static str,
    connection: usize,
}

/// The contenders and their connections. With a baseline, each native call is followed by the same call of that.
fn line_up(
    cluster: &Cluster,
    results: &mut Results,
    native: &[(&str, &'static str)],
    others: &[(&str, &'static str)],
) -> (Vec<Contender>, Vec<Db>) {
    let mut connections = vec![cluster.connect()];
    connections.extend(baseline::connect(cluster));
    let mut contenders = Vec::new();
    for &(name, call) in native {
        let baseline = format!("baseline {name}");
        results.targets.push((name.into(), baseline.clone(), AS_BASELINE));
        contenders.push(Contender { name: name.into(), call, connection: 0 });
        if baseline::is_given() {
            contenders.push(Contender { name: baseline, call, connection: 1 });
        }
    }
    contenders.extend(others.iter().map(|&(name, call)| Contender {
        name: name.into(),
        call,
        connection: 0,
    }));
    (contenders, connections)
}

pub fn generators(cluster: &Cluster, results: &mut Results) {
    let (native, others) = GENERATORS.split_at(NATIVE_GENERATORS);
    let (contenders, mut connections) = line_up(cluster, results, native, others);
    let mut sized = Vec::new();
    for Contender { name, call, connection } in &contenders {
        let db = &mut connections[*connection];
        if exists(db, call) {
            // About a twentieth of a second for each sample.
            db.run(&calls(call, 20_000));
            let rows = 5e7 * 20_000.0 / time(db, &calls(call, 20_000));
            sized.push((&name[..], (*call, rows as u32, *connection)));
        }
    }
    results.measure(("One call", "ns"), 51, &sized, |&(call, rows, connection)| {
        let db = &mut connections[connection];
        (time(db, &calls(call, rows)) - time(db, &calls("n", rows))) / f64::from(rows)
    });
}

pub fn readers(cluster: &Cluster, results: &mut Results) {
    let (contenders, mut connections) = line_up(cluster, results, &NATIVE_READERS, &SQL_READERS);
    let db = &mut connections[0];
    db.run(
        "CREATE TABLE spellings AS
         SELECT id, ulid, ulid_to_text(ulid) AS spelled, gen_ulid_v7() AS v7, bet_uid_service(id) AS service
         FROM ids, bet_uid_ulid(id) ulid LIMIT 400000",
    );
    db.run("VACUUM FREEZE spellings");
    db.expect("SELECT bet_uid_time(id) = sql_bet_uid_time(id) FROM ids LIMIT 1", "t");
    db.expect("SELECT ulid_v7_time(v7) = regex_v7_time(v7) FROM spellings LIMIT 1", "t");

    let named: Vec<_> =
        contenders.iter().map(|contender| (&contender.name[..], contender)).collect();
    results.measure(("One stored ID", "ns"), 31, &named, |contender| {
        let is_native = NATIVE_READERS.iter().any(|&(_, call)| call == contender.call);
        let pages = if is_native { 5000 } else { 60 };
        // Eight calls for each row keep the scan's own noise small beside them.
        let scan = |call| {
            let calls = [call; 8].join(", ");
            format!("SELECT count(num_nulls({calls})) FROM spellings WHERE ctid < '({pages},0)'")
        };
        let db = &mut connections[contender.connection];
        let rows = db.number(&scan("id")) as f64;
        (time(db, &scan(contender.call)) - time(db, &scan("id"))) / rows / 8.0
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
