//! Keeping a backend busy, and interrupting it.

use std::process::Command;

use super::{Db, run};

/// A query that makes this call until it is stopped.
pub fn endless(call: &str) -> String {
    format!("SELECT count({call}) FROM (SELECT generate_series(1, 1e12::bigint)) s")
}

pub fn await_generation(observer: &mut Db, pid: &str) {
    observer.wait_for(&format!(
        "SELECT state = 'active' AND query ~ 'gen_' FROM pg_stat_activity WHERE pid = {pid}"
    ));
}

pub fn signal(name: &str, pid: &str) {
    run(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]));
}
