//! `docs/replacing-gen-ulid.md`: replacing the PL/pgSQL function in place, and the way back.

use crate::support::*;

pub const FUNCTION: &str = "SELECT p.oid, lanname, proowner::regrole, proacl FROM pg_proc p
    JOIN pg_language l ON l.oid = prolang WHERE proname LIKE 'gen_ulid%' AND pronargs = 0 ORDER BY 1";

pub fn section(heading: &str) -> Page {
    Page::read("docs/replacing-gen-ulid.md").section(heading)
}

/// With a `lock_timeout` that a slow machine cannot reach.
pub fn migrate(cluster: &Cluster) {
    section("A `gen_ulid` that returns `uuid`").replace("'5s'", "'100s'").run(cluster);
}

pub fn legacy(objects: &str) -> (Cluster, Db) {
    let cluster = Cluster::bare("");
    let mut db = cluster.connect();
    db.run("CREATE EXTENSION pgcrypto");
    db.run(include_str!("../sql/plpgsql_gen_ulid.sql"));
    db.run("CREATE TABLE plain (id uuid PRIMARY KEY DEFAULT gen_ulid(), n int)");
    db.run(objects);
    (cluster, db)
}

/// The PL/pgSQL function's IDs are in random order within a transaction.
pub fn is_ordered(db: &mut Db, one_id: &str) -> bool {
    let ids = db.run(&format!("{one_id};").repeat(30));
    ids.lines().count() == 30 && ids.lines().is_sorted()
}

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

    migrate(&cluster);
    db.run("DROP EXTENSION pgcrypto");
    db.expect(identity, &before);
    assert!(uses.iter().all(|sql| is_ordered(db, sql)));
    let fresh = &mut cluster.create_database("fresh", "");
    fresh.run("CREATE EXTENSION bet_uid");
    ledger::assert_same_catalog(db, fresh);

    db.run(&format!("CREATE TABLE bets (id bet_uid); INSERT INTO bets VALUES ('{BET}')"));
    Page::of("-- bets: ACCESS EXCLUSIVE, no rewrite\nALTER TABLE bets ALTER id TYPE text;")
        .run(&cluster);
    writers::during(&cluster, &["INSERT INTO keyed DEFAULT VALUES"], || {
        section("The way back from `adopt_gen_ulid`").run(&cluster)
    });
    db.expect(identity, &before);
    assert!(uses.iter().all(|sql| !is_ordered(db, sql)));
    db.expect("SELECT count(*), (TABLE bets) FROM plain", &format!("90 | {BET}"));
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
    db.follow_hint("CREATE EXTENSION bet_uid", "42723");
    assert!(is_ordered(&mut db, "INSERT INTO plain DEFAULT VALUES RETURNING id"));
}

#[test]
fn a_refusal_at_install_does_not_quote_the_script() {
    let cluster = Cluster::bare("");
    let db = &mut cluster.connect();
    db.run("CREATE FUNCTION gen_ulid() RETURNS uuid RETURN gen_random_uuid()");
    for install in ["CREATE EXTENSION bet_uid", &portable::script("bet_uid.sql")] {
        let error = db.fails(install, "42723");
        assert_eq!(error.message(), "function public.gen_ulid() already exists");
        assert!(
            error.hint().is_some() && error.where_().unwrap().lines().count() <= 4,
            "{error:?}"
        );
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
    let (_cluster, mut db) = legacy(
        "ALTER FUNCTION gen_ulid() RENAME TO generate_ulid; CREATE EXTENSION bet_uid; CREATE TABLE logged (id uuid);
         CREATE ROLE app; CREATE ROLE stranger; GRANT ALL ON logged TO PUBLIC;
         REVOKE ALL ON FUNCTION generate_ulid() FROM PUBLIC; ALTER FUNCTION generate_ulid() OWNER TO app;
         CREATE FUNCTION mint() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := generate_ulid(); RETURN NEW; END';
         CREATE TRIGGER mint BEFORE INSERT ON logged FOR EACH ROW EXECUTE FUNCTION mint()",
    );
    let (insert, call) = (
        "INSERT INTO logged DEFAULT VALUES RETURNING id",
        "CALL adopt_gen_ulid('generate_ulid()')",
    );
    db.run(&format!("{insert}; {call}"));
    assert!(db.warnings().is_empty());
    db.fails(call, "22023");
    db.run("SET ROLE app");
    assert!(is_ordered(&mut db, insert));
    db.fails(&format!("SET ROLE stranger; {insert}"), "42501");
}

#[test]
fn a_side_effect_or_another_layout_is_refused_until_the_migration_drops_it_on_purpose() {
    for (body, cause) in [
        ("INSERT INTO issued VALUES (hex_id()::uuid) RETURNING id", "it writes"),
        ("SELECT overlay(hex_id() PLACING '7' FROM 13)::uuid", "it makes UUIDv7"),
        ("SELECT gen_random_uuid()", "not ULIDs of the current time"),
    ] {
        let (cluster, mut db) = legacy(&format!(
            "{}; CREATE TABLE issued (id uuid);
             CREATE OR REPLACE FUNCTION gen_ulid() RETURNS uuid LANGUAGE sql AS $$ {body} $$",
            include_str!("adopt_generator.sql")
        ));
        let before = db.run(FUNCTION);
        let error = db.fails(section("A `gen_ulid` that returns `uuid`").blocks("sql")[0], "22023");
        assert!(error.message().contains(cause), "{error}");
        db.expect(&format!("ROLLBACK; {FUNCTION}"), &before);

        writers::during(&cluster, &["INSERT INTO plain DEFAULT VALUES"], || {
            section("Drop a side effect or UUIDv7 on purpose")
                .replace("'5s'", "'100s'")
                .run(&cluster)
        });
        db.run("TRUNCATE issued");
        assert!(is_ordered(&mut db, "INSERT INTO plain DEFAULT VALUES RETURNING id"));
        db.expect("SELECT count(*) FROM issued", "0");
    }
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
        migrate(&cluster);
        assert!(is_ordered(&mut db, "SELECT gen_ulid()"));
        db.expect("TABLE pg_roles", &roles);
    }
}

#[test]
fn it_mends_what_an_old_migration_did_when_run_again() {
    let (cluster, mut db) = legacy("");
    migrate(&cluster);
    let fresh = &mut cluster.create_database("fresh", "");
    fresh.run("CREATE EXTENSION bet_uid");
    for steps in [
        "CALL adopt_gen_ulid('gen_ulid()')",
        "ALTER FUNCTION gen_ulid() RENAME TO gen_ulid_old; CALL adopt_gen_ulid('gen_ulid_old()')",
    ] {
        db.run(include_str!("../sql/plpgsql_gen_ulid.sql"));
        assert!(!is_ordered(&mut db, "SELECT gen_ulid()"));
        writers::during(&cluster, &["INSERT INTO plain DEFAULT VALUES"], || drop(db.run(steps)));
        ledger::assert_same_catalog(&mut db, fresh);
    }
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
fn a_superuser_adopts_with_the_extension_installed() {
    let (cluster, mut db) =
        legacy("ALTER FUNCTION gen_ulid() RENAME TO generate_ulid; CREATE EXTENSION bet_uid");
    section("If the extension is installed already").run(&cluster);
    assert!(is_ordered(&mut db, "SELECT generate_ulid()"));
}
