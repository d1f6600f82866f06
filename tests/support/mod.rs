pub mod backend;
pub mod cluster;
mod db;
pub mod ledger;
pub mod page;
mod tools;
pub mod writers;

pub use cluster::{Cluster, run, wait_until};
pub use db::Db;
pub use page::Page;
pub use tools::{find_tool, scratch, shell, skip, unpacked_tool};

pub const SERVICE: &str = "wp9dvdgp4wfqmxq4";
pub const BET: &str = "wp9dvdgp4wfqmxq4-01krrh7xn3qq5e69gn58wkjt38";
pub const UUID: &str = "019e3113-f6a3-bdca-e326-152a39396868";
pub const TIME: &str = "2026-05-16 13:57:32.451+00";

/// The most memory that the connection's backend has held.
pub fn peak_kilobytes(db: &mut Db) -> i64 {
    db.number("SELECT substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\\s*(\\d+)')")
}
