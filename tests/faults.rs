//! Kills, cancels and exhaustion.

use crate::support::backend::{await_generation, endless, signal};
use crate::support::*;

#[test]
fn after_sigkill_no_committed_row_is_lost_and_every_generator_works() {
    let cluster = Cluster::new();
    let (db, victim) = (&mut cluster.connect(), &mut cluster.connect());
    db.run(&format!(
        "CREATE TABLE t (a uuid PRIMARY KEY DEFAULT gen_ulid(), b uuid UNIQUE DEFAULT gen_monotonic_ulid(),
             c bet_uid UNIQUE DEFAULT gen_bet_uid('{SERVICE}'))"
    ));
    let insert = "INSERT INTO t SELECT FROM generate_series(1, 5000)";
    let pid = victim.run("SELECT pg_backend_pid()");
    let committed = std::thread::scope(|scope| {
        scope.spawn(|| victim.try_run(&endless("(gen_ulid(), gen_monotonic_ulid())")).unwrap_err());
        await_generation(db, &pid);
        let committed = db.run(&format!("{insert}; SELECT * FROM t ORDER BY a"));
        signal("KILL", &pid);
        committed
    });
    wait_until("it has recovered", || {
        cluster.log().contains("redo done") && cluster.try_connect("").is_ok()
    });
    let db = &mut cluster.connect();
    db.run(insert);
    for column in ["a", "b", "c"] {
        db.expect(&format!("SELECT * FROM t ORDER BY {column} LIMIT 5000"), &committed);
    }
}

#[test]
fn a_cancel_or_a_timeout_ends_a_generation_and_leaves_nothing_held() {
    let cluster = Cluster::new();
    let (db, other) = (&mut cluster.connect(), &mut cluster.connect());
    let pid = db.run("SELECT pg_backend_pid()");
    for call in ["gen_ulid()", "gen_monotonic_ulid()", &format!("gen_bet_uid('{SERVICE}')")] {
        let before = db.run(&format!("SELECT {call}"));
        std::thread::scope(|scope| {
            scope.spawn(|| db.fails(&endless(call), "57014"));
            await_generation(other, &pid);
            other.run(&format!("SELECT pg_cancel_backend({pid})"));
        });
        for _ in 0..20 {
            db.fails(&format!("SET statement_timeout = '10ms'; {}", endless(call)), "57014");
            other.expect(&format!("SELECT {call} > '{before}'"), "t");
        }
        db.expect(&format!("SELECT {call} > '{before}'"), "t");
    }
}

/// Whether an overflow of the lock table leaves room for us depends on the sizes of things.
fn without_spare_memory(mut cluster: Cluster, connections: &mut u32) -> Cluster {
    loop {
        assert!(*connections < 400, "every overflow left some memory");
        cluster.stop("fast");
        cluster = cluster.configure(&format!("max_connections = {connections}")).start(&[]);
        let db = &mut cluster.connect();
        db.fails("SELECT pg_advisory_xact_lock(generate_series(1, 10000000))", "53200");
        if db.number("SELECT size FROM pg_shmem_allocations WHERE name IS NULL") < 128 {
            return cluster;
        }
        *connections += 1;
    }
}

#[test]
fn the_first_monotonic_id_comes_after_the_lock_table_has_taken_all_spare_memory() {
    let (mut cluster, mut connections) = (Cluster::with("shared_buffers = 1MB"), 10);
    // The second start finds the first's stale segment handle.
    for _ in 0..2 {
        cluster = without_spare_memory(cluster, &mut connections);
        let first = cluster.connect().run("SELECT gen_monotonic_ulid()");
        let mut both = [cluster.connect(), cluster.connect()];
        let ids = (0..1000).map(|turn| both[turn % 2].run("SELECT gen_monotonic_ulid()"));
        assert!([first].into_iter().chain(ids).is_sorted_by(|a, b| a < b));
        both[0].expect("SELECT count(*) FROM pg_shmem_allocations WHERE name ~ 'bet_uid'", "0");
        both[0].fails("SET statement_timeout = '10ms'; SELECT pg_sleep(60)", "57014");
    }
}
