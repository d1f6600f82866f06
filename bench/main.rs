//! `make bench`. The method is in `docs/performance.md`.

mod chart;
mod measure;
#[allow(unused, reason = "the tests use the rest")]
#[path = "../tests/support/mod.rs"]
mod support;
mod workloads;

use measure::{Results, round};
use support::{Cluster, cluster};

/// The ratio of two figures, and the bounds that it should keep on PostgreSQL 18.
const TARGETS: [(&str, &str, Target); 17] = [
    ("PL/pgSQL `gen_ulid()`", "`gen_ulid()`", AtLeast(60.0)),
    ("`uuidv7()`", "`gen_ulid()`", AtLeast(15.0)),
    ("pgx_ulid `gen_ulid()`", "`gen_ulid()`", AtLeast(1.25)),
    ("pgx_ulid `gen_monotonic_ulid()`", "`gen_monotonic_ulid()`", AtLeast(1.5)),
    ("2 connections", "1 connection", AtLeast(1.0)),
    ("16 connections", "1 connection", AtLeast(1.0)),
    ("`gen_bet_uid(s)`", "`gen_ulid()`", AtMost(1.6)),
    ("regular expression", "`is_bet_uid`", AtLeast(100.0)),
    ("cast to a regex domain", "cast to `bet_uid`", AtLeast(30.0)),
    ("`bet_uid_time`", "`gen_ulid()`", AtMost(1.0)),
    ("1M rows, PL/pgSQL", "1M rows, `gen_ulid()`", AtLeast(3.0)),
    ("1M rows, `uuidv7()`", "1M rows, `gen_ulid()`", AtLeast(1.25)),
    ("index of 1M rows, `gen_ulid()`", "index of 1M rows, `uuidv7()`", AtMost(1.0)),
    ("10M rows, `gen_ulid()`", "1M rows, `gen_ulid()`", AtMost(1.2)),
    ("COPY into `bet_uid`", "COPY into `text`", AtMost(1.25)),
    ("COPY into a `bet_uid` key", "COPY into a `text` key", AtMost(1.25)),
    ("filter on `bet_uid_time`", "`bet_uid_within`", AtLeast(100.0)),
];

enum Target {
    AtLeast(f64),
    AtMost(f64),
}
use Target::{AtLeast, AtMost};

fn main() {
    let cluster = start();
    let version = cluster.connect().run("SHOW server_version");
    let cores = std::thread::available_parallelism().unwrap();
    println!("PostgreSQL {version}, {cores} cores");

    let only = std::env::var("ONLY").unwrap_or_default();
    let mut results = Results::default();
    for (_, workload) in workloads::ALL.iter().filter(|(name, _)| name.contains(&only)) {
        workload(&cluster, &mut results);
    }
    print_targets(&results);
    draw(&results, &version);
}

fn start() -> Cluster {
    let peer = cluster::folder("--pkglibdir").join("pgx_ulid.so").exists();
    let cluster = Cluster::with(&format!(
        "fsync = on\nshared_buffers = 2GB\nmax_wal_size = 16GB\ncheckpoint_timeout = 1h
         autovacuum = off\njit = off\nmax_parallel_workers_per_gather = 0
         shared_preload_libraries = '{}'",
        if peer { "pgx_ulid" } else { "" }
    ));
    let mut db = cluster.connect();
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

fn print_targets(results: &Results) {
    println!("| Ratio | Measured | Target | |\n|---|--:|--:|---|");
    for (above, below, target) in TARGETS {
        let Some(ratio) = results.ratio(above, below) else {
            println!("| {above} ÷ {below} | | | skipped |");
            continue;
        };
        let (bound, met) = match target {
            AtLeast(bound) => (format!("≥ {bound}"), ratio >= bound),
            AtMost(bound) => (format!("≤ {bound}"), ratio <= bound),
        };
        let verdict = if met { "met" } else { "missed" };
        println!("| {above} ÷ {below} | {} | {bound} | {verdict} |", round(ratio));
    }
}

fn draw(results: &Results, version: &str) {
    let measured = |(name, _): &(&'static str, _)| Some((*name, results.median(name)?));
    let mut bars: Vec<_> = workloads::GENERATORS.iter().filter_map(measured).collect();
    if bars.is_empty() {
        return;
    }
    bars.sort_by(|a, b| a.1.total_cmp(&b.1));
    let ours: Vec<_> = workloads::GENERATORS[..3].iter().map(|(name, _)| *name).collect();
    let title = format!("Nanoseconds per call on PostgreSQL {version} (bet_uid in green)");
    let path = "target/benchmark.svg";
    std::fs::write(path, chart::svg(&title, &bars, &ours)).unwrap();
    println!("\nThe chart is in {path}.");
}
