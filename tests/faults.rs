//! Kills, cancels and exhaustion.

use crate::support::backend::{await_generation, endless, signal};
use crate::support::*;

#[test]
fn after_sigkill_no_committed_row_is_lost_and_every_generator_works() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let victim = &mut cluster.connect();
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
    let db = &mut cluster.connect();
    let other = &mut cluster.connect();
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

/// A library that takes all spare shared memory when it is opened. Before PostgreSQL 19, an overflow
/// of the lock table can do the same.
const HOG: &str = "extern void *ShmemAllocNoError(unsigned long);
    __attribute__((constructor)) static void hog(void) { while (ShmemAllocNoError(1)); }";

#[test]
fn the_first_id_comes_after_all_spare_memory_is_taken() {
    let dir = scratch();
    let mut cluster = Cluster::new();
    shell(&dir, &format!("cc -shared -fPIC -o $DIR/hog.so -x c - <<< '{HOG}'"));
    // The second start finds the first's stale segment handle.
    for _ in 0..2 {
        cluster.stop("fast");
        cluster = cluster.start(&[]);
        // The server then refuses it, because it is no extension.
        cluster.connect().fails(&format!("LOAD '{}/hog.so'", dir.path().display()), "XX000");
        let mut both = [cluster.connect(), cluster.connect()];
        both[1].run("BEGIN");
        let ids = (0..1000).map(|turn| both[1 - turn % 2].run("SELECT gen_ulid()"));
        assert!(ids.is_sorted_by(|a, b| a < b));
        both[0].fails("SET statement_timeout = '10ms'; SELECT pg_sleep(60)", "57014");
    }
}

#[test]
fn an_unusable_file_is_an_error_and_never_a_second_sequence() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    if db.major() >= 17 {
        return skip("the file, which only PostgreSQL 14 to 16 need");
    }
    let file = cluster.dir().join("data/pg_dynshmem/bet_uid");
    std::fs::create_dir(&file).unwrap();
    db.fails("SELECT gen_ulid()", "58030");
    std::fs::remove_dir(&file).unwrap();
    let first = db.run("SELECT gen_ulid()");
    cluster.connect().expect(&format!("SELECT gen_ulid() > '{first}'"), "t");
}
