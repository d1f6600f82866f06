pub mod backend;
pub mod cluster;
mod db;
mod dice;
pub mod ledger;
pub mod page;
pub mod portable;
pub mod releases;
mod shadowed;
mod tools;
pub mod writers;

pub use cluster::{Cluster, run, wait_until};
pub use db::Db;
pub use dice::Dice;
pub use page::Page;
pub use shadowed::Shadowed;
pub use tools::{find_tool, missing, scratch, server_lacks, shell, skip, unpacked_tool};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const SERVICE: &str = "wp9dvdgp4wfqmxq4";
pub const BET: &str = "wp9dvdgp4wfqmxq4-01krrh7xn3qq5e69gn58wkjt38";
pub const UUID: &str = "019e3113-f6a3-bdca-e326-152a39396868";
pub const TIME: &str = "2026-05-16 13:57:32.451+00";
/// Makes parallel workers do all the work of even a small scan.
pub const PARALLEL: &str = "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
    SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off;
    SET max_parallel_workers_per_gather = 4";

/// The most memory that the connection's backend has held.
pub fn peak_kilobytes(db: &mut Db) -> i64 {
    db.number("SELECT substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\\s*(\\d+)')")
}

/// Whether `CREATE EXTENSION` gives the native edition in this run.
pub fn is_native() -> bool {
    std::env::var_os("BET_UID_SQL_EDITION").is_none()
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}"))
}

pub fn has_icu(db: &mut Db) -> bool {
    let has_icu = db
        .number("SELECT count(*) FROM pg_collation WHERE collprovider = 'i' AND collname ~ '^da'")
        > 0;
    if !has_icu {
        server_lacks("ICU");
    }
    has_icu
}
