//! `adopt_gen_ulid`: the function becomes the extension's own.

use super::{HELPERS, PLPGSQL_GEN_ULID, adopt_gen_ulid, is_ordered, legacy, section};
use crate::support::*;

const FUNCTION: &str = "SELECT p.oid, lanname, proowner::regrole, proacl FROM pg_proc p
    JOIN pg_language l ON l.oid = prolang WHERE proname LIKE 'gen_ulid%' AND pronargs = 0 ORDER BY 1";

#[test]
fn everything_that_used_the_function_is_ordered_afterwards_and_can_go_back() {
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
    assert!(uses.iter().all(|sql| !is_ordered(db, sql)));

    adopt_gen_ulid(&cluster);
    db.run("DROP EXTENSION pgcrypto");
    db.expect(identity, &before);
    assert!(uses.iter().all(|sql| is_ordered(db, sql)));
    db.expect_plan("VERBOSE SELECT gen_ulid()", "_bet_uid_native_ulid()");

    db.run(&format!(
        "CREATE EXTENSION pgcrypto; ALTER EXTENSION bet_uid DROP FUNCTION public.gen_ulid(); {PLPGSQL_GEN_ULID};
         DROP EXTENSION bet_uid"
    ));
    db.expect(identity, &before);
    assert!(uses.iter().all(|sql| !is_ordered(db, sql)));
    db.expect("SELECT count(*) FROM plain", "90");
}

#[test]
fn grants_survive_also_through_dump_and_restore() {
    let (cluster, mut db) = legacy(
        "CREATE ROLE owner; CREATE ROLE lead; CREATE ROLE app; CREATE ROLE stranger;
         ALTER FUNCTION gen_ulid() OWNER TO owner; REVOKE ALL ON FUNCTION gen_ulid() FROM PUBLIC;
         GRANT EXECUTE ON FUNCTION gen_ulid() TO lead WITH GRANT OPTION;
         SET ROLE lead; GRANT EXECUTE ON FUNCTION gen_ulid() TO app; RESET ROLE",
    );
    adopt_gen_ulid(&cluster);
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
fn a_wrong_call_changes_nothing() {
    let (_cluster, mut db) = legacy(
        "ALTER FUNCTION gen_ulid() RENAME TO gen_ulid_old; CREATE EXTENSION bet_uid; CREATE ROLE app;
         CREATE FUNCTION gen_ulid_chars() RETURNS text RETURN '';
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
        "'gen_ulid_chars()'",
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

#[test]
fn a_name_of_the_functions_own_keeps_working() {
    let (cluster, mut db) = legacy(
        "ALTER FUNCTION gen_ulid() RENAME TO generate_ulid; CREATE EXTENSION bet_uid; CREATE TABLE logged (id uuid);
         CREATE ROLE app; CREATE ROLE stranger; GRANT ALL ON logged TO PUBLIC;
         REVOKE ALL ON FUNCTION generate_ulid() FROM PUBLIC; ALTER FUNCTION generate_ulid() OWNER TO app;
         CREATE FUNCTION mint() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := generate_ulid(); RETURN NEW; END';
         CREATE TRIGGER mint BEFORE INSERT ON logged FOR EACH ROW EXECUTE FUNCTION mint()",
    );
    let insert = "INSERT INTO logged DEFAULT VALUES RETURNING id";
    let call = "CALL adopt_gen_ulid('generate_ulid()')";
    db.run(&format!("{insert}; {call}"));
    assert!(db.warnings().is_empty());
    db.fails(call, "22023");
    db.run("SET ROLE app");
    assert!(is_ordered(&mut db, insert));
    cluster.connect().fails(&format!("SET ROLE stranger; {insert}"), "42501");
}

#[test]
fn the_usual_function_is_adopted_whoever_owns_it() {
    for owner in ["postgres", "app"] {
        let (cluster, mut db) = legacy(&format!(
            "CREATE OR REPLACE FUNCTION gen_ulid() RETURNS uuid LANGUAGE plpgsql AS $$ BEGIN
                 RETURN encode(substr(int8send((extract(epoch FROM now()) * 1000)::bigint), 3) || gen_random_bytes(10), 'hex');
             END $$; CREATE ROLE app; ALTER FUNCTION gen_ulid() OWNER TO {owner}"
        ));
        let roles = db.run("TABLE pg_roles");
        adopt_gen_ulid(&cluster);
        assert!(is_ordered(&mut db, "SELECT gen_ulid()"));
        db.expect("TABLE pg_roles", &roles);
    }
}

#[test]
fn it_mends_what_an_old_migration_did_when_run_again() {
    let (cluster, mut db) = legacy("");
    adopt_gen_ulid(&cluster);
    let adopted = db.run(ledger::CATALOG);
    for steps in ["CALL adopt_gen_ulid('gen_ulid()')", section("For a superuser").blocks("sql")[0]]
    {
        db.run(PLPGSQL_GEN_ULID);
        assert!(!is_ordered(&mut db, "SELECT gen_ulid()"));
        writers::during(&cluster, &["INSERT INTO plain DEFAULT VALUES"], || drop(db.run(steps)));
        db.expect(ledger::CATALOG, &adopted);
    }
    let error = db.fails("CALL adopt_gen_ulid('gen_ulid()')", "22023");
    assert!(error.message().ends_with("it is native already"), "{error}");
}

#[test]
fn the_next_update_makes_it_as_in_a_fresh_install() {
    let (cluster, mut db) = legacy("");
    adopt_gen_ulid(&cluster);
    // The script for an update is the same from every release.
    db.run("UPDATE pg_extension SET extversion = '0.3.0' WHERE extname = 'bet_uid'");
    writers::during(&cluster, &["INSERT INTO plain DEFAULT VALUES"], || {
        drop(db.run("ALTER EXTENSION bet_uid UPDATE"))
    });
    let fresh = &mut cluster.create_database("fresh", "");
    fresh.run("CREATE EXTENSION bet_uid");
    ledger::assert_same_catalog(&mut db, fresh);
}

#[test]
fn another_layout_is_refused() {
    for (body, cause) in [
        ("SELECT overlay(hex_id() PLACING '7' FROM 13)::uuid", "it makes UUIDv7"),
        ("SELECT gen_random_uuid()", "not ULIDs of the current time"),
    ] {
        let (_cluster, mut db) = legacy(&format!(
            "{HELPERS}; CREATE OR REPLACE FUNCTION gen_ulid() RETURNS uuid LANGUAGE sql AS $$ {body} $$"
        ));
        let before = db.run(FUNCTION);
        let error = db.fails(section("For a superuser").blocks("sql")[0], "22023");
        assert!(error.message().contains(cause), "{error}");
        db.expect(&format!("ROLLBACK; {FUNCTION}"), &before);
    }
}

#[test]
fn it_needs_our_own_helper_and_the_right_to_call_it() {
    let (_cluster, mut db) =
        legacy("ALTER FUNCTION gen_ulid() RENAME TO gen_ulid_old; CREATE EXTENSION bet_uid");
    let call = "CALL adopt_gen_ulid('gen_ulid_old()')";
    let replace_helper = "ALTER FUNCTION _bet_uid_native_ulid RENAME TO aside;
        CREATE FUNCTION _bet_uid_native_ulid() RETURNS uuid RETURN NULL::uuid";
    db.fails(&format!("{replace_helper}; {call}"), "55000");
    db.run("REVOKE ALL ON FUNCTION _bet_uid_native_ulid() FROM PUBLIC");
    db.follow_hint(call, "42501");
    db.run(call);
}

#[test]
fn the_grant_of_a_hint_works_within_the_script() {
    let (_cluster, mut db) = legacy(
        "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC; CREATE ROLE app; GRANT ALL ON plain TO app",
    );
    let page = super::section("For a superuser");
    let script = page.blocks("sql")[0];
    let error = db.fails(script, "42501");
    let (_, grant) = error.hint().unwrap().split_once(": ").unwrap();
    db.run("ROLLBACK");
    db.run(&script.replace("CALL ", &format!("{grant} CALL ")));
    db.run("SET ROLE app");
    assert!(is_ordered(&mut db, "INSERT INTO plain DEFAULT VALUES RETURNING id"));
}

#[test]
fn an_old_name_goes_on_working() {
    for name in ["new_id", "gen_ulid_uuid"] {
        let (_cluster, mut db) = legacy(&format!(
            "ALTER FUNCTION gen_ulid() RENAME TO {name}; CREATE EXTENSION bet_uid"
        ));
        db.run(&format!("CALL adopt_gen_ulid('{name}()')"));
        assert!(is_ordered(&mut db, &format!("SELECT {name}()")));
    }
}

#[test]
fn it_stays_native_through_pg_upgrade() {
    let (mut old, _) = legacy("");
    adopt_gen_ulid(&old);
    old.stop("fast");
    let new = Cluster::empty(cluster::bin()).initdb();
    let mut upgrade = new.command("pg_upgrade");
    upgrade.arg("-b").arg(cluster::bin()).arg("-d").arg(old.dir().join("data"));
    run(upgrade.arg("-B").arg(cluster::bin()).arg("-D").arg(new.dir().join("data")));
    let new = new.start(&[]);
    assert!(is_ordered(&mut new.connect(), "INSERT INTO plain DEFAULT VALUES RETURNING id"));
}
