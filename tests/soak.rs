//! Uniqueness, order and memory at volume.

use std::sync::Mutex;

use crate::support::*;

const CONNECTIONS: usize = 32;
const BATCH: usize = 25_000;
/// IDs in one statement: few enough that many turns fall into one millisecond.
const TURN: usize = 250;

/// Each row of `sql` holds the IDs of one process, in the order made.
fn runs(db: &mut Db, sql: &str) -> Vec<Vec<u128>> {
    let decode =
        |bytes: &[u8]| bytes.as_chunks().0.iter().map(|id| u128::from_be_bytes(*id)).collect();
    db.client.query(sql, &[]).unwrap().iter().map(|row| decode(row.get(0))).collect()
}

/// Makes `batches * 1,000,000` IDs at once: four fifths in connections, the rest in parallel workers.
/// Before each statement a connection takes the greatest ID that any other has got, and must exceed it.
fn generate(cluster: &Cluster, calls: [&str; 2], batches: usize) -> Vec<u128> {
    let handed_over = Mutex::new(0);
    let after_the_others = |db: &mut Db, sql: &str| {
        let earlier = *handed_over.lock().unwrap();
        let runs = runs(db, sql);
        for run in &runs {
            assert!(run[0] > earlier, "an ID is less than one that another connection got before");
            let greatest = &mut *handed_over.lock().unwrap();
            *greatest = run[run.len() - 1].max(*greatest);
        }
        runs
    };
    let in_connection = |call: &str| {
        let db = &mut cluster.connect();
        let sql =
            format!("SELECT string_agg(uuid_send({call}), '') FROM generate_series(1, {TURN})");
        let turns = 0..batches * BATCH / TURN;
        vec![turns.flat_map(|_| after_the_others(db, &sql).concat()).collect()]
    };
    let in_workers = || {
        let db = &mut cluster.connect();
        db.run(&format!("{PARALLEL}; SET enable_sort = off; SET work_mem = '1GB'"));
        let sql = format!(
            "SELECT string_agg(id, '') FROM (SELECT worker(), uuid_send({}) AS id FROM rows OFFSET 0) s
             GROUP BY worker HAVING worker <> pg_backend_pid()",
            calls[0]
        );
        (0..batches).flat_map(|_| after_the_others(db, &sql)).collect::<Vec<_>>()
    };
    let mut all = Vec::new();
    std::thread::scope(|scope| {
        let mut threads = vec![scope.spawn(in_workers)];
        threads.extend(
            (0..CONNECTIONS).map(|index| scope.spawn(move || in_connection(calls[index % 2]))),
        );
        for run in threads.into_iter().flat_map(|thread| thread.join().unwrap()) {
            assert!(run.is_sorted_by(|a, b| a < b), "a process's IDs are out of order");
            all.extend(run);
        }
    });
    all.sort();
    assert_eq!(all.len(), batches * 1_000_000);
    assert!(all.is_sorted_by(|a, b| a < b), "duplicate");
    all
}

fn unique_and_ordered(millions: usize) {
    let cluster = Cluster::new();
    cluster.connect().run(&format!(
        "CREATE FUNCTION worker() RETURNS int PARALLEL SAFE LANGUAGE internal AS 'pg_backend_pid';
         CREATE TABLE rows AS SELECT FROM generate_series(1, {}); ANALYZE rows",
        1_000_000 - CONNECTIONS * BATCH
    ));
    let bet = format!("bet_uid_ulid(gen_bet_uid('{SERVICE}'))");
    for calls in [["gen_ulid()", &bet], ["gen_monotonic_ulid()", "gen_ulid()"]] {
        let ids = generate(&cluster, calls, millions);
        // The IDs of separate sequences would be further apart where they meet in a millisecond.
        assert!(ids.is_sorted_by(|a, b| a >> 80 < b >> 80 || b - a < 1 << 64));
    }
    generate(&cluster, ["gen_ulid_v7()"; 2], millions);
}

#[test]
fn two_million_ids_are_unique_and_ordered() {
    unique_and_ordered(2);
}

#[test]
#[ignore = "make soak runs it"]
fn a_hundred_million_ids_are_unique_and_ordered() {
    unique_and_ordered(100);
}

#[test]
fn memory_stays_flat_from_one_to_ten_million_calls() {
    // Only the larger query would load the JIT compiler, which takes 50 MB.
    let cluster = Cluster::with("jit = off");
    let db = &mut cluster.connect();
    let [small, large] = [1_000_000, 10_000_000].map(|calls| {
        db.run(&format!(
            "SELECT count(gen_ulid()), count(gen_monotonic_ulid()), count(gen_ulid(now())),
                    count(gen_ulid_text()), count(gen_ulid_v7()),
                    count(bet_uid_time(gen_bet_uid('{SERVICE}')::bet_uid))
             FROM (SELECT generate_series(1, {calls})) s"
        ));
        peak_kilobytes(db)
    });
    assert!(large - small < 1000, "{small} kB, then {large} kB");
}
