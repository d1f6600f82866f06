//! `docs/replacing-gen-ulid.md`: replacing the PL/pgSQL function in place, and the way back.

use std::io::Write;

use crate::support::*;

const FUNCTION: &str = "SELECT p.oid, lanname, proowner::regrole, proacl FROM pg_proc p
    JOIN pg_language l ON l.oid = prolang WHERE proname LIKE 'gen_ulid%' AND pronargs = 0 ORDER BY 1";
const SOMEONE_WAITS: &str = "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)";

fn section(heading: &str) -> Page {
    Page::read("docs/replacing-gen-ulid.md").section(heading)
}

/// With a `lock_timeout` that a slow machine cannot reach.
fn migrate(cluster: &Cluster) {
    section("The migration").replace("'5s'", "'100s'").run(cluster);
}

fn legacy(objects: &str) -> (Cluster, Db) {
    let cluster = Cluster::bare("");
    let mut db = cluster.connect();
    db.run("CREATE EXTENSION pgcrypto");
    db.run(include_str!("../sql/plpgsql_gen_ulid.sql"));
    db.run("CREATE TABLE plain (id uuid PRIMARY KEY DEFAULT gen_ulid(), n int)");
    db.run(objects);
    (cluster, db)
}

/// The PL/pgSQL function's IDs are in random order within a transaction.
fn is_native(db: &mut Db, one_id: &str) -> bool {
    let ids = db.run(&format!("{one_id};").repeat(30));
    ids.lines().count() == 30 && ids.lines().is_sorted()
}

#[test]
fn everything_that_used_the_function_is_native_afterwards_and_can_go_back() {
    let (cluster, mut db) = legacy(
        "CREATE DOMAIN key AS uuid DEFAULT gen_ulid(); CREATE TABLE keyed (id key);
         CREATE VIEW fresh AS SELECT gen_ulid(); PREPARE mint AS SELECT gen_ulid();
         ALTER FUNCTION gen_ulid() SECURITY DEFINER SET search_path = public COST 500",
    );
    let db = &mut db;
    let uses = [
        "INSERT INTO plain DEFAULT VALUES RETURNING id",
        "INSERT INTO keyed DEFAULT VALUES RETURNING id",
        "TABLE fresh",
        "EXECUTE mint",
    ];
    let identity = "SELECT 'gen_ulid()'::regprocedure::oid, pg_relation_filenode('plain')";
    let before = db.run(identity);
    assert!(uses.iter().all(|sql| !is_native(db, sql)));

    migrate(&cluster);
    db.run("DROP EXTENSION pgcrypto");
    db.expect(identity, &before);
    assert!(uses.iter().all(|sql| is_native(db, sql)));
    let fresh = &mut cluster.create_database("fresh", "");
    fresh.run("CREATE EXTENSION bet_uid");
    assert_eq!(db.run(ledger::CATALOG), fresh.run(ledger::CATALOG));

    db.run(&format!("CREATE TABLE bets (id bet_uid); INSERT INTO bets VALUES ('{BET}')"));
    Page(
        "```sql\n-- bets: ACCESS EXCLUSIVE, no rewrite\nALTER TABLE bets ALTER id TYPE text;\n```"
            .into(),
    )
    .run(&cluster);
    writers::during(&cluster, &["INSERT INTO keyed DEFAULT VALUES"], || {
        section("The way back").run(&cluster)
    });
    db.expect(identity, &before);
    assert!(uses.iter().all(|sql| !is_native(db, sql)));
    db.expect("SELECT count(*), (TABLE bets) FROM plain", &format!("90 | {BET}"));
}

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
        assert!(writers.iter_mut().all(|(db, _)| is_native(db, "SELECT gen_ulid()")));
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
    assert!(is_native(&mut db, "SELECT gen_ulid()"));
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
    assert!(is_native(&mut db, "SELECT gen_ulid()"));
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
fn grants_survive_also_through_dump_and_restore() {
    let (cluster, mut db) = legacy(
        "CREATE ROLE owner; CREATE ROLE lead; CREATE ROLE app; CREATE ROLE stranger;
         ALTER FUNCTION gen_ulid() OWNER TO owner; REVOKE ALL ON FUNCTION gen_ulid() FROM PUBLIC;
         GRANT EXECUTE ON FUNCTION gen_ulid() TO lead WITH GRANT OPTION;
         SET ROLE lead; GRANT EXECUTE ON FUNCTION gen_ulid() TO app; RESET ROLE",
    );
    migrate(&cluster);
    let mut restored = cluster.create_database("restored", "");
    run(cluster.command("pg_dump").args(["-Fc", "-f", "dump"]));
    run(cluster.command("pg_restore").args(["-e", "-d", "restored", "dump"]));
    for db in [&mut db, &mut restored] {
        db.expect(
            "SELECT proowner::regrole, unnest(proacl)::text FROM pg_proc WHERE oid = 'gen_ulid()'::regprocedure ORDER BY 2",
            "postgres | app=X/lead\npostgres | lead=X*/postgres\npostgres | owner=X/postgres\npostgres | postgres=X/postgres",
        );
        db.run("SET ROLE owner; SELECT gen_ulid()");
        db.fails("SET ROLE stranger; SELECT gen_ulid()", "42501");
    }
}

#[test]
fn a_bare_create_extension_fails_with_steps_that_work() {
    let (_cluster, mut db) = legacy("");
    let error = db.fails("CREATE EXTENSION bet_uid", "42723");
    db.run(error.hint().unwrap().split_once(": ").unwrap().1);
    assert!(is_native(&mut db, "INSERT INTO plain DEFAULT VALUES RETURNING id"));
}

#[test]
fn a_wrong_call_changes_nothing() {
    let (_cluster, mut db) = legacy(
        "ALTER FUNCTION gen_ulid() RENAME TO gen_ulid_old; CREATE EXTENSION bet_uid; CREATE ROLE app;
         CREATE FUNCTION gen_ulid_text() RETURNS text RETURN '';
         CREATE FUNCTION gen_ulid_arg(n int DEFAULT 1) RETURNS uuid RETURN gen_random_uuid();
         CREATE FUNCTION gen_ulid_set() RETURNS SETOF uuid RETURN gen_random_uuid();
         CREATE FUNCTION gen_ulid_stable() RETURNS uuid STABLE RETURN gen_random_uuid();
         CREATE SCHEMA other; CREATE FUNCTION other.gen_ulid() RETURNS uuid RETURN gen_random_uuid()",
    );
    let before = db.run(FUNCTION);
    for wrong in [
        "NULL",
        "0",
        "'gen_ulid()'",
        "'gen_ulid_text()'",
        "'gen_ulid_arg(int)'",
        "'gen_ulid_set()'",
        "'gen_ulid_stable()'",
        "'other.gen_ulid()'",
        "'gen_monotonic_ulid()'",
        "'pg_catalog.gen_random_uuid()'",
    ] {
        db.fails(&format!("CALL adopt_gen_ulid({wrong})"), "22023");
    }
    let call = "CALL adopt_gen_ulid('gen_ulid_old()')";
    db.fails(&format!("SET ROLE app; {call}"), "42501");
    let error = db.fails(&format!("CREATE VIEW early AS SELECT gen_ulid(); {call}"), "2BP01");
    assert!(error.detail().unwrap().contains("early"));
    db.expect(FUNCTION, &before);

    db.run(call);
    db.fails(call, "42883");
}
