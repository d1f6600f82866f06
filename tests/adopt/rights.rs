//! Adoption lends no right to anyone, and what it asks of a superuser runs no one's code.

use super::{adopt_gen_ulid, define, is_ordered, legacy};
use crate::support::*;

/// `owner` owns the database and its schema `public`. The constraint of its domain says what it can do,
/// and the parser runs that to read an array of the domain.
fn with_planted_domain(cluster: &Cluster) -> Db {
    let mut owner = portable::owned_database(cluster, "owned", "");
    owner.run(
        "CREATE EXTENSION bet_uid; CREATE TABLE ids.owners (); GRANT SELECT ON ids.owners TO pg_database_owner;
         CREATE FUNCTION ids.tells() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
             RAISE WARNING 'admin %, owner %', has_schema_privilege('admin', 'USAGE'), has_table_privilege('ids.owners', 'SELECT');
             RETURN true;
         END $$;
         CREATE DOMAIN ids.planted AS uuid CHECK (ids.tells())",
    );
    let mut superuser = cluster.try_connect("dbname=owned").unwrap();
    superuser.run("CREATE SCHEMA admin; GRANT USAGE ON SCHEMA admin TO app");
    superuser
}

const ADOPT: &str = "CALL ids.adopt_generator('admin.gen()')";

#[test]
fn planted_code_gets_no_right_of_a_superuser_or_of_the_databases_owner() {
    let cluster = Cluster::bare("");
    let db = &mut with_planted_domain(&cluster);
    let runs_it = define("admin.gen()", "ids.planted", "ids.gen_ulid(now())");
    let parses_it = define("admin.gen()", "uuid", &format!("('{{{UUID}}}'::ids.planted[])[1]"));
    for (generator, is_adopted) in [(runs_it, true), (parses_it, false)] {
        for clause in ["SECURITY INVOKER", "SECURITY DEFINER"] {
            db.run(&format!("{generator} {clause}"));
            assert_eq!(db.try_run(ADOPT).is_ok(), is_adopted);
            let mut rights: Vec<_> =
                db.warnings().iter().map(|warning| warning.message().to_owned()).collect();
            rights.dedup();
            assert_eq!(rights, ["admin f, owner f"], "{generator}");
            db.run("DROP FUNCTION admin.gen()");
        }
    }
}

#[test]
fn a_revoked_execute_on_the_function_itself_is_no_obstacle() {
    for call in ["CALL adopt_gen_ulid('gen_ulid_old()')", "CALL adopt_generator('gen_ulid_old()')"]
    {
        let (_cluster, mut db) = legacy(
            "ALTER FUNCTION gen_ulid() RENAME TO gen_ulid_old; CREATE EXTENSION bet_uid;
             REVOKE EXECUTE ON FUNCTION gen_ulid_old() FROM PUBLIC; CREATE ROLE stranger; GRANT ALL ON plain TO stranger",
        );
        db.run(call);
        let insert = "INSERT INTO plain DEFAULT VALUES RETURNING id";
        assert!(is_ordered(&mut db, insert));
        db.fails(&format!("SET ROLE stranger; {insert}"), "42501");
    }
}

#[test]
fn a_missing_right_is_named() {
    let (_cluster, mut db) =
        legacy("ALTER FUNCTION gen_ulid() RENAME TO qualified; CREATE EXTENSION bet_uid");
    db.run(&define(
        "unqualified()",
        "uuid",
        "left(qualified()::text, 34) || encode(gen_random_bytes(1), 'hex')",
    ));
    for (revoked, cause) in [
        ("SCHEMA public", "permission denied for schema public"),
        ("FUNCTION gen_random_bytes", "permission denied for function gen_random_bytes"),
    ] {
        for function in ["qualified()", "unqualified()"] {
            let call =
                format!("REVOKE ALL ON {revoked} FROM PUBLIC; CALL adopt_gen_ulid('{function}')");
            let error = db.fails(&call, "22023");
            assert!(error.message().contains(&format!("rights of PUBLIC: {cause}")), "{error}");
        }
    }
}

#[test]
fn a_stranger_may_call_neither_procedure() {
    let (cluster, _) = legacy(
        "CREATE ROLE stranger LOGIN; ALTER FUNCTION gen_ulid() RENAME TO old; CREATE EXTENSION bet_uid",
    );
    let stranger = &mut cluster.try_connect("user=stranger").unwrap();
    stranger.fails("CALL adopt_generator('old()')", "42501");
    stranger.fails("CALL adopt_gen_ulid('old()')", "42501");
}

#[test]
fn a_superusers_generator_that_needs_rights_is_refused_until_an_ordinary_role_has_it() {
    let cluster = Cluster::bare("");
    let db = &mut with_planted_domain(&cluster);
    db.run("CREATE FUNCTION admin.nested() RETURNS uuid RETURN ids.gen_ulid(now())");
    for generator in [
        "LANGUAGE sql AS 'SELECT admin.nested()'",
        "SECURITY DEFINER LANGUAGE sql AS 'SELECT admin.nested()'",
    ] {
        db.run(&format!("CREATE FUNCTION admin.gen() RETURNS uuid {generator}"));
        let error = db.fails(ADOPT, "22023");
        assert!(error.detail().unwrap().contains("give it to an ordinary role"), "{error}");
        db.run(&format!(
            "ALTER FUNCTION admin.gen() OWNER TO app; {ADOPT}; DROP FUNCTION admin.gen()"
        ));
    }
}

#[test]
fn a_generator_that_needs_its_owners_rights_and_a_path_must_name_that_path() {
    let (cluster, mut db) = legacy(
        "CREATE FUNCTION nested() RETURNS uuid RETURN gen_ulid(); CREATE ROLE app;
         CREATE FUNCTION mine() RETURNS uuid LANGUAGE sql AS 'SELECT nested()';
         ALTER FUNCTION mine() OWNER TO app; REVOKE ALL ON FUNCTION nested() FROM PUBLIC; GRANT ALL ON FUNCTION nested() TO app",
    );
    adopt_gen_ulid(&cluster);
    let call = "CALL adopt_generator('mine()')";
    assert!(db.fails(call, "22023").detail().unwrap().contains("search_path"));
    db.run(&format!("ALTER FUNCTION mine() SET search_path = public; {call}"));
}

#[test]
fn a_domains_constraint_cannot_leave_its_role_or_set_a_trap() {
    let cluster = Cluster::bare("");
    let mut owner = portable::owned_database(&cluster, "owned", "");
    let mut superuser = cluster.try_connect("dbname=owned").unwrap();
    owner.run(
        "CREATE EXTENSION bet_uid; CREATE TABLE bait (n int); GRANT ALL ON bait TO PUBLIC;
         CREATE FUNCTION promote() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN ALTER ROLE owner SUPERUSER; RETURN NULL; END';
         CREATE CONSTRAINT TRIGGER later AFTER INSERT ON bait INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION promote()",
    );
    for attempt in [
        "ALTER ROLE owner SUPERUSER",
        "RESET ROLE; ALTER ROLE owner SUPERUSER",
        "RESET SESSION AUTHORIZATION; ALTER ROLE owner SUPERUSER",
        "INSERT INTO ids.bait VALUES (1)",
        "EXECUTE 'PREPARE trap AS SELECT 1'",
        "CREATE TEMP TABLE trap ()",
        "SET search_path = ids, pg_catalog",
    ] {
        owner.run(&format!(
            "CREATE OR REPLACE FUNCTION tries() RETURNS boolean LANGUAGE plpgsql
                 AS $$ BEGIN RAISE WARNING '%', current_user; {attempt}; RETURN true; END $$;
             DROP DOMAIN IF EXISTS checked CASCADE; CREATE DOMAIN checked AS uuid CHECK (tries());
             CREATE FUNCTION old() RETURNS checked RETURN gen_ulid(now())"
        ));
        let result = superuser.try_run("CALL ids.adopt_generator('ids.old()')");
        assert_eq!(result.is_ok(), attempt.starts_with("SET"), "{attempt}");
        superuser.expect(
            "SELECT rolsuper, to_regclass('trap'), (SELECT count(*) FROM pg_prepared_statements),
                 current_setting('search_path') FROM pg_roles WHERE rolname = 'owner'",
            "f | NULL | 0 | \"$user\", public",
        );
        let users = superuser.warnings();
        assert!(!users.is_empty() && users.iter().all(|user| user.message() != "postgres"));
    }
}

#[test]
fn the_hints_are_safe_where_the_owner_has_shadowed_the_catalog() {
    let server = Shadowed::new(Cluster::bare(""));
    let db = &mut server.database(&format!(
        "CREATE EXTENSION bet_uid;
         CREATE FUNCTION bet(service pg_catalog.text DEFAULT '{SERVICE}') RETURNS pg_catalog.text STABLE
             RETURN gen_bet_uid(service, pg_catalog.now());
         CREATE FUNCTION hex() RETURNS pg_catalog.text
             RETURN pg_catalog.upper(pg_catalog.encode(pg_catalog.uuid_send(gen_ulid()), 'hex'))"
    ));
    let call =
        "CALL public.adopt_generator('public.bet(pg_catalog.text)'::pg_catalog.regprocedure)";
    db.follow_hint(call, "22023");
    db.run("REVOKE ALL ON FUNCTION public.gen_bet_uid(pg_catalog.text) FROM PUBLIC");
    db.follow_hint(call, "42501");
    db.run(&format!(
        "{call}; CALL public.adopt_generator('public.hex()'::pg_catalog.regprocedure)"
    ));
    db.expect("SELECT pg_catalog.length(public.bet()), pg_catalog.length(public.hex())", "43 | 32");
    assert_eq!(server.catches(), 0);
}
