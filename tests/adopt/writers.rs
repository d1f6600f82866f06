//! Adoption fails no running statement, and neither waits for a writer nor holds one up.

use super::{is_ordered, legacy};
use crate::support::*;

const INSTALL: &str = "ALTER FUNCTION gen_ulid() RENAME TO new_id; CREATE EXTENSION bet_uid";
const CALLS: [&str; 2] = ["CALL adopt_generator('new_id()')", "CALL adopt_gen_ulid('new_id()')"];

/// Each table reaches `new_id()` in another way. A row for a new partition makes the running statement
/// read the catalog's changes.
const PATHS: &str = "
    CREATE DOMAIN key AS uuid DEFAULT new_id();
    CREATE FUNCTION wrapper() RETURNS text LANGUAGE sql AS $$ SELECT 'user_' || new_id() $$;
    CREATE FUNCTION definer() RETURNS uuid SECURITY DEFINER LANGUAGE plpgsql AS 'BEGIN RETURN new_id(); END';
    CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.stamped := new_id(); RETURN NEW; END';
    CREATE TABLE parted (direct uuid DEFAULT new_id(), keyed key, wrapped text DEFAULT wrapper(),
        defined uuid DEFAULT definer(), stamped uuid, n int) PARTITION BY LIST (n);
    CREATE TABLE part1 PARTITION OF parted FOR VALUES IN (1);
    CREATE TABLE part2 PARTITION OF parted DEFAULT;
    CREATE TRIGGER stamp BEFORE INSERT ON parted FOR EACH ROW EXECUTE FUNCTION stamp()";

#[test]
fn no_running_statement_fails_however_it_reaches_the_function() {
    let insert = "INSERT INTO parted (n) SELECT n FROM generate_series(1, 4) n
        WHERE n <> 2 OR pg_advisory_xact_lock(1) IS NOT NULL";
    for call in CALLS {
        for clauses in ["SECURITY INVOKER", "SECURITY DEFINER SET search_path = public"] {
            let (cluster, mut db) =
                legacy(&format!("{INSTALL}; ALTER FUNCTION new_id() {clauses}; {PATHS}"));
            let mut writer = cluster.connect();
            std::thread::scope(|scope| {
                let mut gate = cluster.connect();
                gate.run("SELECT pg_advisory_lock(1)");
                scope.spawn(|| writer.run(insert));
                gate.wait_for("SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)");
                db.run(&format!("SET lock_timeout = '10s'; {call}"));
            });
            db.expect(
                "SELECT count(DISTINCT id) FROM parted, unnest(ARRAY[direct, keyed, right(wrapped, 36)::uuid, defined, stamped]) id",
                "20",
            );
            assert!(is_ordered(&mut writer, "INSERT INTO parted DEFAULT VALUES RETURNING stamped"));
        }
    }
}

#[test]
fn no_table_is_locked_and_writers_go_on_until_it_commits() {
    for call in CALLS {
        let (cluster, mut db) = legacy(&format!("{INSTALL}; {PATHS}"));
        db.expect(
            &format!("BEGIN; {call}; SELECT count(*) FROM pg_locks WHERE relation > 16383"),
            "0",
        );
        let inserts = ["INSERT INTO plain DEFAULT VALUES", "INSERT INTO parted DEFAULT VALUES"];
        writers::during(&cluster, &inserts, || drop(db.run("COMMIT")));
        assert!(is_ordered(&mut db, "INSERT INTO plain DEFAULT VALUES RETURNING id"));
    }
}

#[test]
fn a_writer_that_has_changed_the_schemas_grants_commits() {
    for call in CALLS {
        let (cluster, mut db) = legacy(INSTALL);
        std::thread::scope(|scope| {
            let mut writer = cluster.connect();
            writer.run("BEGIN; GRANT CREATE ON SCHEMA public TO pg_monitor");
            scope.spawn(|| db.run(call));
            writer.wait_for("SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)");
            writer.run("SET lock_timeout = '10s'; INSERT INTO plain DEFAULT VALUES; COMMIT");
        });
        assert!(is_ordered(&mut db, "SELECT new_id()"));
    }
}
