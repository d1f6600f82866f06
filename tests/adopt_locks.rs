//! The locks that adoption takes, and the writers that it must not fail.

use std::io::Write;

use crate::adopt::{FUNCTION, is_ordered, legacy, migrate};
use crate::support::*;

const SOMEONE_WAITS: &str = "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)";
const PREPARE: &str = "ALTER FUNCTION gen_ulid() RENAME TO gen_ulid_old; CREATE EXTENSION bet_uid";
const ADOPT: &str = "CALL adopt_gen_ulid('gen_ulid_old()')";

#[test]
fn no_write_fails_not_even_a_long_copy_into_partitions() {
    // Once through the column's DEFAULT, once through a domain over a domain.
    for key in ["uuid DEFAULT gen_ulid()", "outer_key"] {
        let (cluster, mut db) = legacy(&format!(
            "CREATE DOMAIN key AS uuid DEFAULT gen_ulid(); CREATE DOMAIN outer_key AS key;
             CREATE TABLE parted (id {key}, n int) PARTITION BY LIST (n);
             CREATE TABLE part1 PARTITION OF parted FOR VALUES IN (1);
             CREATE TABLE part2 PARTITION OF parted FOR VALUES IN (2)"
        ));
        let inserts =
            ["INSERT INTO plain (n) VALUES (1)", "INSERT INTO parted (n) VALUES (1)"].repeat(2);
        let mut rows = 1000;
        let mut writers = writers::during(&cluster, &inserts, || {
            let mut copier = cluster.connect();
            let mut copy = copier.client.copy_in("COPY parted (n) FROM STDIN").unwrap();
            wait_until("the COPY has made IDs", || {
                copy.write_all("1\n".repeat(5000).as_bytes()).unwrap();
                rows += 5000;
                db.run("SELECT max(tuples_processed) > 0 FROM pg_stat_progress_copy") == "t"
            });
            std::thread::scope(|scope| {
                let migration = scope.spawn(|| migrate(&cluster));
                let awaited =
                    "SELECT count(*) FROM pg_locks WHERE NOT granted AND mode = 'ShareLock'
                    AND relation = 'parted'::regclass";
                wait_until("it waits", || migration.is_finished() || db.run(awaited) == "1");
                db.run("SET lock_timeout = '10s'; SELECT count(*) FROM parted, (TABLE plain LIMIT 1) p");
                copy.write_all("2\n".repeat(1000).as_bytes()).unwrap();
                copy.finish().unwrap();
            });
        });
        rows += writers::total(&writers);
        db.expect(
            "SELECT count(DISTINCT id) FROM (TABLE plain UNION ALL TABLE parted) s",
            &rows.to_string(),
        );
        assert!(writers.iter_mut().all(|(db, _)| is_ordered(db, "SELECT gen_ulid()")));
    }
}

#[test]
fn a_writer_that_takes_the_tables_in_another_order_is_not_deadlocked() {
    let (cluster, mut db) = legacy("CREATE TABLE second (LIKE plain INCLUDING DEFAULTS)");
    let [first, second] =
        ["plain", "second"].map(|table| format!("INSERT INTO {table} DEFAULT VALUES"));
    let (mut holder, mut crosser) = (cluster.connect(), cluster.connect());
    holder.run(&format!("BEGIN; {first}"));
    crosser.run(&format!("BEGIN; {second}"));
    std::thread::scope(|scope| {
        scope.spawn(|| migrate(&cluster));
        db.wait_for(SOMEONE_WAITS);
        scope.spawn(|| crosser.run(&format!("{first}; COMMIT")));
        db.wait_for("SELECT count(*) = 2 FROM pg_locks WHERE NOT granted");
        holder.run("COMMIT");
    });
    assert!(is_ordered(&mut db, "SELECT gen_ulid()"));
    db.expect("SELECT count(*) FROM plain", "2");
}

#[test]
fn it_gets_its_locks_between_long_and_short_transactions_that_never_pause() {
    let (cluster, mut db) = legacy(
        "CREATE TABLE second (LIKE plain INCLUDING DEFAULTS);
         ALTER DATABASE postgres SET deadlock_timeout = '200ms'",
    );
    let long = "INSERT INTO second DEFAULT VALUES; SELECT pg_sleep(0.3)";
    let short = "INSERT INTO plain DEFAULT VALUES; SELECT pg_sleep(0.01)";
    writers::during(&cluster, &[long, short, short, short], || migrate(&cluster));
    assert!(is_ordered(&mut db, "SELECT gen_ulid()"));
}

#[test]
fn it_takes_share_locks_and_gives_up_after_lock_timeout() {
    let (cluster, mut db) =
        legacy("CREATE TABLE child () INHERITS (plain); CREATE TABLE unrelated ()");
    let steps =
        "BEGIN; SET LOCAL lock_timeout = '77ms'; ALTER FUNCTION gen_ulid() RENAME TO gen_ulid_old;
        CREATE EXTENSION bet_uid; CALL adopt_gen_ulid('gen_ulid_old()')";
    let (before, mut writer) = (db.run(FUNCTION), cluster.connect());
    writer.run("BEGIN; INSERT INTO child DEFAULT VALUES");
    assert!(db.fails(steps, "55P03").message().contains("public.child"));
    db.expect(&format!("ROLLBACK; {FUNCTION}"), &before);

    writer.run("COMMIT");
    db.run(steps);
    db.expect(
        "SELECT current_setting('lock_timeout'), current_setting('search_path')",
        "77ms | \"$user\", public",
    );
    let locks = ["plain", "child", "unrelated"]
        .map(|table| page::strongest_lock(&mut db, "pg_backend_pid()", table));
    assert_eq!(locks, ["SHARE", "SHARE", "none"]);
}

#[test]
fn a_view_is_locked_only_for_its_own_default_and_never_the_tables_behind_it() {
    let (_cluster, mut db) = legacy(
        "CREATE DOMAIN key AS uuid DEFAULT gen_ulid(); CREATE TABLE orders (id key, n int);
         CREATE TABLE clicks (id uuid, n int); CREATE ROLE reader; GRANT SELECT ON orders, clicks TO reader;
         CREATE VIEW report AS SELECT orders.id FROM orders JOIN clicks USING (n); ALTER VIEW report OWNER TO reader;
         CREATE VIEW entry AS TABLE clicks; ALTER VIEW entry ALTER id SET DEFAULT gen_ulid()",
    );
    db.expect(
        &format!(
            "BEGIN; {PREPARE}; {ADOPT}; SELECT relation::regclass::text FROM pg_locks
             WHERE mode = 'ShareLock' AND locktype = 'relation' ORDER BY 1"
        ),
        "entry\norders\nplain",
    );
}

#[test]
fn it_gets_past_autovacuum() {
    let partitions = (0..40).map(|n| {
        format!(
            "CREATE TABLE part{n} PARTITION OF parted FOR VALUES IN ({n}) WITH (autovacuum_vacuum_cost_delay = 100,
                 autovacuum_vacuum_cost_limit = 1, autovacuum_enabled = {});",
            n % 13 == 5
        )
    });
    let (cluster, mut db) = legacy(&format!(
        "CREATE TABLE parted (id uuid DEFAULT gen_ulid(), n int) PARTITION BY LIST (n); {}
         INSERT INTO parted SELECT NULL, n % 3 * 13 + 5 FROM generate_series(1, 300000) n; {PREPARE}",
        partitions.collect::<String>()
    ));
    db.run("ALTER SYSTEM SET autovacuum_naptime = 1");
    db.run("SELECT pg_reload_conf()");
    db.wait_for("SELECT count(*) = 3 FROM pg_stat_activity WHERE query ~ '^autovacuum.*part'");
    // Autovacuum would yield to an ordinary wait only after `deadlock_timeout`.
    db.run(&format!("SET deadlock_timeout = '1h'; SET lock_timeout = '100s'; {ADOPT}"));
    db.expect("SHOW deadlock_timeout", "1h");
    wait_until("autovacuum says so", || cluster.log().contains("canceling autovacuum task"));
    assert!(is_ordered(&mut db, "SELECT gen_ulid()"));
}

#[test]
fn all_its_waits_together_end_within_lock_timeout_and_it_names_the_holder() {
    let (cluster, mut db) = legacy(&format!(
        "CREATE TABLE second (LIKE plain INCLUDING DEFAULTS); CREATE TABLE third (LIKE second INCLUDING DEFAULTS); {PREPARE}"
    ));
    let mut holders = ["plain", "second", "third"].map(|table| {
        let mut holder = cluster.connect();
        let pid = holder
            .run(&format!("BEGIN; INSERT INTO {table} DEFAULT VALUES; SELECT pg_backend_pid()"));
        (holder, pid)
    });
    // Each holder lets go within `lock_timeout` of the one before, but not of the start.
    let error = std::thread::scope(|scope| {
        let call = scope.spawn(|| db.fails(&format!("SET lock_timeout = '1s'; {ADOPT}"), "55P03"));
        wait_until("it waits", || {
            call.is_finished() || cluster.connect().run(SOMEONE_WAITS) == "t"
        });
        for (holder, _) in &mut holders {
            holder.run("SELECT pg_sleep(0.6)");
            if !call.is_finished() {
                holder.run("COMMIT");
            }
        }
        call.join().unwrap()
    });
    assert!(
        holders
            .iter()
            .any(|(_, pid)| error.detail() == Some(&format!("It is held by process {pid}."))),
        "{error}"
    );
}

#[test]
fn the_procedures_lock_and_run_nothing_for_a_stranger() {
    let (cluster, _) = legacy(&format!("CREATE ROLE stranger LOGIN; {PREPARE}"));
    let stranger = &mut cluster.try_connect("user=stranger").unwrap();
    stranger.fails("CALL adopt_generator('gen_ulid_old()')", "42501");
    stranger.fails(ADOPT, "42501");
}
