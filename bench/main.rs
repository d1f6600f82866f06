//! `make bench`. The method is in `docs/performance.md`.

mod calls;
mod chart;
mod measure;
mod planning;
mod queries;
#[allow(unused, reason = "the tests use the rest")]
#[path = "../tests/support/mod.rs"]
mod support;
mod tables;

use measure::Target::{self, AtLeast, AtMost};
use measure::{Results, round};
use support::{Cluster, cluster, portable};

type Workload = fn(&Cluster, &mut Results);

const WORKLOADS: [(&str, Workload); 12] = [
    ("generators", calls::generators),
    ("readers", calls::readers),
    ("contention", calls::contention),
    ("first_call", calls::first_call),
    ("planning", planning::other_queries),
    ("row_by_row", planning::row_by_row),
    ("time_queries", queries::time_queries),
    ("copy", tables::copy),
    ("inserts", tables::inserts),
    ("created_at", tables::created_at),
    ("single_rows", tables::single_rows),
    ("collations", tables::collations),
];

/// The ratio of two figures, and the bounds that it should keep on PostgreSQL 18.
const TARGETS: &[(&str, &str, Target)] = &[
    ("PL/pgSQL with `now()`", "`gen_ulid()`", AtLeast(60.0)),
    ("`uuidv7()`", "`gen_ulid()`", AtLeast(15.0)),
    ("`uuidv7()`", "`gen_ulid_v7()`", AtLeast(15.0)),
    ("`gen_ulid_text()`", "`gen_ulid()`", AtMost(1.3)),
    ("an adopted generator", "`gen_ulid()`", AtMost(1.1)),
    ("pgx_ulid `gen_ulid()`", "`gen_ulid()`", AtLeast(1.5)),
    ("pgx_ulid `gen_monotonic_ulid()`", "`gen_monotonic_ulid()`", AtLeast(1.5)),
    ("2 connections", "1 connection", AtLeast(1.0)),
    ("16 connections", "1 connection", AtLeast(1.0)),
    ("`gen_bet_uid(s)`", "`gen_ulid()`", AtMost(1.6)),
    ("cast to a regex domain", "cast to `bet_uid`", AtLeast(30.0)),
    ("PL/pgSQL with `now()`", "SQL edition `gen_ulid()`", AtLeast(1.5)),
    ("cast to a regex domain", "cast to the SQL edition's", AtLeast(2.0)),
    ("SQL edition `gen_ulid_text()`", "PL/pgSQL with `now()`", AtMost(1.5)),
    ("SQL edition `gen_bet_uid(s)`", "PL/pgSQL with `now()`", AtMost(1.5)),
    ("SQL edition `bet_uid_time`", "cast to a regex domain", AtMost(1.0)),
    ("SQL edition `ulid_from_text`", "cast to a regex domain", AtMost(1.0)),
    ("SQL edition `ulid_to_text`", "cast to a regex domain", AtMost(1.0)),
    ("SQL edition `bet_uid_service`", "cast to a regex domain", AtMost(0.5)),
    ("insert, PL/pgSQL with `now()`", "insert, `gen_ulid()`", AtLeast(3.0)),
    ("insert, `uuidv7()`", "insert, `gen_ulid()`", AtLeast(1.25)),
    ("index of insert, `gen_ulid()`", "index of insert, `uuidv7()`", AtMost(1.0)),
    ("COPY into `bet_uid`", "COPY into `text`", AtMost(1.25)),
    ("COPY into a `bet_uid` key", "COPY into a `text` key", AtMost(1.25)),
    ("insert, glibc", "insert, \"C\"", AtLeast(1.8)),
    ("lookup, glibc", "lookup, \"C\"", AtLeast(4.0)),
    ("`_within` a sub-select", "`<@` a sub-select", AtMost(2.0)),
    ("`_within` a PL/pgSQL function", "`<@` a PL/pgSQL function", AtMost(2.0)),
    ("library loaded", "library not loaded", AtMost(1.02)),
];

fn main() {
    let cluster = start();
    let version = cluster.connect().run("SHOW server_version");
    let cores = std::thread::available_parallelism().unwrap();
    println!("PostgreSQL {version}, {cores} cores");

    let only = std::env::var("ONLY").unwrap_or_default();
    let mut results = Results::default();
    for (_, workload) in WORKLOADS.iter().filter(|(name, _)| name.contains(&only)) {
        workload(&cluster, &mut results);
    }
    print_targets(&results);
    draw(&results, &version);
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

fn print_targets(results: &Results) {
    println!("| Ratio | Measured | Target | |\n|---|--:|--:|---|");
    let listed =
        TARGETS.iter().map(|&(above, below, target)| (above.to_owned(), below.to_owned(), target));
    for (above, below, target) in listed.chain(results.targets.iter().cloned()) {
        let Some(ratio) = results.ratio(&above, &below) else {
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
    let mut bars: Vec<_> = calls::GENERATORS.iter().filter_map(measured).collect();
    if bars.is_empty() {
        return;
    }
    bars.sort_by(|a, b| a.1.total_cmp(&b.1));
    let ours: Vec<_> = calls::GENERATORS[..6].iter().map(|(name, _)| *name).collect();
    let title = format!("Nanoseconds per call on PostgreSQL {version} (bet_uid in green)");
    let path = "target/benchmark.svg";
    std::fs::write(path, chart::svg(&title, &bars, &ours)).unwrap();
    println!("\nThe chart is in {path}.");
}
