//! `make bench`. The method is in `docs/performance.md`.

mod baseline;
mod calls;
mod chart;
mod measure;
mod planning;
mod queries;
#[allow(unused, reason = "the tests use the rest")]
#[path = "../tests/support/mod.rs"]
mod support;
mod tables;
mod twin;

use std::process::ExitCode;

use measure::Target::{self, AtLeast, AtMost};
use measure::{Results, round};
use support::{Cluster, cluster, portable};

type Workload = fn(&Cluster, &mut Results);

const WORKLOADS: &[(&str, Workload)] = &[
    ("generators", calls::generators),
    ("readers", calls::readers),
    ("contention", calls::contention),
    ("first_call", calls::first_call),
    ("planning", planning::other_queries),
    ("row_by_row", planning::row_by_row),
    ("time_few_services", queries::few_services),
    ("near_twin", queries::near_twin),
    ("report_days", queries::report_days),
    ("time_many_services", queries::many_services),
    ("time_uneven_services", queries::uneven_services),
    ("time_uuids", queries::uuids),
    ("time_version_7", queries::version_7),
    ("time_text_keys", queries::text_keys),
    ("copy", tables::copy),
    ("inserts", tables::inserts),
    ("loading_bets", tables::loading_bets),
    ("single_rows", tables::single_rows),
    ("collations", tables::collations),
];

/// The ratio of two figures, and the bounds that it should keep on PostgreSQL 18.
const TARGETS: &[(&str, &str, Target)] = &[
    ("pgx_ulid `gen_ulid()`", "`gen_ulid()`", AtLeast(1.0)),
    ("pgx_ulid `gen_monotonic_ulid()`", "`gen_ulid()`", AtLeast(2.0)),
    ("an adopted generator", "`gen_ulid()`", AtMost(1.1)),
    ("16 connections", "1 connection", AtLeast(0.8)),
    ("1 client", "1 client, baseline", AtLeast(0.97)),
    ("16 clients", "16 clients, baseline", AtLeast(0.97)),
    ("cast to a regex domain", "cast to `bet_uid`", AtLeast(30.0)),
    ("PL/pgSQL with `now()`", "SQL edition `gen_ulid()`", AtLeast(1.5)),
    ("cast to a regex domain", "cast to the SQL edition's", AtLeast(2.0)),
    ("SQL edition `is_ulid_key`", "a ULID's regex", AtMost(1.0)),
    ("SQL edition `ulid_v7_time`", "version 7 decoder with a regex", AtMost(1.0)),
    ("insert, PL/pgSQL with `now()`", "insert, `gen_ulid()`", AtLeast(3.0)),
    ("insert, `uuidv7()`", "insert, `gen_ulid()`", AtLeast(1.25)),
    ("index of insert, `gen_ulid()`", "index of insert, `uuidv7()`", AtMost(1.0)),
    ("COPY into a `bet_uid` key", "COPY into a `text` key", AtMost(1.25)),
    ("loading bets", "loading bets, twin", AtMost(0.85)),
    ("`_within` a sub-select", "`<@` a sub-select", AtMost(2.0)),
    ("`_within` a PL/pgSQL function", "`<@` a PL/pgSQL function", AtMost(2.0)),
    ("library loaded", "library not loaded", AtMost(1.05)),
];

/// A ratio that misses its target by this factor fails the benchmark. A nearer miss may be noise.
const CLEAR_MISS: f64 = 1.2;

fn main() -> ExitCode {
    let cluster = start();
    let version = cluster.connect().run("SHOW server_version");
    let cores = std::thread::available_parallelism().unwrap();
    println!("PostgreSQL {version}, {cores} cores");

    let only = std::env::var("ONLY").unwrap_or_default();
    let is_wanted = |name: &str| only.split(' ').any(|part| name.contains(part));
    let mut results = Results::default();
    for (_, workload) in WORKLOADS.iter().filter(|(name, _)| is_wanted(name)) {
        workload(&cluster, &mut results);
    }
    draw(&results, &version);
    check_targets(&results)
}

fn start() -> Cluster {
    let peer = cluster::folder("--pkglibdir").join("pgx_ulid.so").exists();
    let cluster = Cluster::with_locales(&format!(
        "fsync = on\nshared_buffers = 2GB\nmax_wal_size = 16GB\ncheckpoint_timeout = 1h
         autovacuum = off\njit = off\nmax_parallel_workers_per_gather = 0
         shared_preload_libraries = '{}'",
        if peer { "pgx_ulid" } else { "" }
    ));
    let cluster = cluster.expect("glibc's locale sources");
    let mut db = cluster.connect();
    db.run(&format!(
        "CREATE SCHEMA portable; SET search_path = portable; {}",
        portable::script("bet_uid.sql")
    ));
    db.run("RESET search_path; CREATE EXTENSION bet_uid");
    if peer {
        db.run("CREATE SCHEMA peer; CREATE EXTENSION pgx_ulid SCHEMA peer");
    }
    db.run("CREATE EXTENSION pgcrypto; CREATE SCHEMA plpgsql; SET search_path = plpgsql, public");
    db.run(include_str!("../sql/plpgsql_gen_ulid.sql"));
    db.run("RESET search_path");
    db.run(include_str!("contenders.sql"));
    db.run("VACUUM FREEZE ANALYZE");
    cluster
}

fn check_targets(results: &Results) -> ExitCode {
    let mut outcome = ExitCode::SUCCESS;
    println!("| Ratio | Measured | Target | |\n|---|--:|--:|---|");
    let listed =
        TARGETS.iter().map(|&(above, below, target)| (above.to_owned(), below.to_owned(), target));
    for (above, below, target) in listed.chain(results.targets.iter().cloned()) {
        let Some(ratio) = results.ratio(&above, &below) else {
            println!("| {above} ÷ {below} | | | skipped |");
            continue;
        };
        let (bound, excess) = match target {
            AtLeast(bound) => (format!("≥ {bound}"), bound / ratio),
            AtMost(bound) => (format!("≤ {bound}"), ratio / bound),
        };
        let verdict = match excess {
            ..=1.0 => "met",
            ..CLEAR_MISS => "missed narrowly",
            _ => {
                outcome = ExitCode::FAILURE;
                "FAILED"
            }
        };
        println!("| {above} ÷ {below} | {} | {bound} | {verdict} |", round(ratio));
    }
    outcome
}

fn draw(results: &Results, version: &str) {
    let measured = |(name, _): &(&'static str, _)| Some((*name, results.median(name)?));
    let mut bars: Vec<_> = calls::GENERATORS.iter().filter_map(measured).collect();
    if bars.is_empty() {
        return;
    }
    bars.sort_by(|a, b| a.1.total_cmp(&b.1));
    let ours: Vec<_> =
        calls::GENERATORS[..calls::NATIVE_GENERATORS].iter().map(|(name, _)| *name).collect();
    let title = format!("Nanoseconds per call on PostgreSQL {version} (bet_uid in green)");
    let path = "target/benchmark.svg";
    std::fs::write(path, chart::svg(&title, &bars, &ours)).unwrap();
    println!("The chart is in {path}.\n");
}
