pub mod backend;
pub mod cluster;
mod db;
pub mod ledger;
pub mod page;
pub mod writers;

pub use cluster::{Cluster, run, wait_until};
pub use db::Db;
pub use page::Page;

pub const SERVICE: &str = "wp9dvdgp4wfqmxq4";
pub const BET: &str = "wp9dvdgp4wfqmxq4-01krrh7xn3qq5e69gn58wkjt38";
pub const UUID: &str = "019e3113-f6a3-bdca-e326-152a39396868";
pub const TIME: &str = "2026-05-16 13:57:32.451+00";

/// Says, past the test harness's capture, that a test or a part of one could not run.
pub fn skip(reason: &str) {
    use std::io::Write;
    let line = format!("SKIPPED in {}: {reason}\n", std::thread::current().name().unwrap_or("?"));
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// The first of these files that exists.
pub fn find_tool(paths: &[&str]) -> Option<String> {
    let found = paths.iter().find(|path| std::path::Path::new(path).exists());
    if found.is_none() {
        skip(&format!("{} is not installed", paths[0]));
    }
    found.map(|path| path.to_string())
}

/// The most memory that the connection's backend has held.
pub fn peak_kilobytes(db: &mut Db) -> i64 {
    db.number("SELECT substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\\s*(\\d+)')")
}
