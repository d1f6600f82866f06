//! Adoption lends no right to anyone, and what it asks of a superuser runs no one's code.

use crate::adopt::{legacy, migrate, section};
use crate::support::*;

/// `owner` owns the database and its schema `public`, and has put an overload of `set_byte` there. That
/// says what it can do, and is a better match for the call in `admin.gen()` than PostgreSQL's own.
fn with_planted_overload(cluster: &Cluster) -> Db {
    let mut owner = portable::owned_database(cluster, "owned", "");
    owner.run(
        "CREATE EXTENSION bet_uid; CREATE TABLE public.owners (); GRANT SELECT ON public.owners TO pg_database_owner;
         CREATE FUNCTION public.set_byte(bytes bytea, place int, value bigint) RETURNS bytea LANGUAGE plpgsql AS $$ BEGIN
             RAISE WARNING 'admin %, owner %', has_schema_privilege('admin', 'USAGE'), has_table_privilege('public.owners', 'SELECT');
             RETURN pg_catalog.set_byte(bytes, place, value::int);
         END $$",
    );
    let mut superuser = cluster.try_connect("dbname=owned").unwrap();
    superuser.run("CREATE SCHEMA admin; GRANT USAGE ON SCHEMA admin TO app");
    superuser
}

const GENERATOR: &str = "RETURNS uuid LANGUAGE plpgsql AS $$ BEGIN
    RETURN encode(set_byte(uuid_send(ids.gen_ulid(now())), 15, (random() * 255)::bigint), 'hex'); END $$";
const ADOPT: &str = "CALL ids.adopt_generator('admin.gen()')";

#[test]
fn planted_code_gets_no_right_of_a_superuser_or_of_any_owner() {
    let cluster = Cluster::bare("");
    let db = &mut with_planted_overload(&cluster);
    let in_a_worker = if db.major() < 16 { "force_parallel_mode" } else { "debug_parallel_query" };
    for generator in [
        format!("CREATE FUNCTION admin.gen() {GENERATOR}"),
        format!("CREATE FUNCTION admin.gen() {GENERATOR} SECURITY DEFINER"),
        format!("CREATE FUNCTION admin.gen() {GENERATOR}; ALTER FUNCTION admin.gen() OWNER TO app"),
        format!(
            "CREATE FUNCTION admin.gen() {GENERATOR} SECURITY DEFINER; ALTER FUNCTION admin.gen() OWNER TO app"
        ),
        format!(
            "CREATE FUNCTION admin.nested() {GENERATOR} SECURITY DEFINER;
             CREATE FUNCTION admin.gen() RETURNS uuid RETURN admin.nested()"
        ),
        format!(
            "ALTER FUNCTION admin.nested() PARALLEL SAFE; SET {in_a_worker} = on;
             CREATE FUNCTION public.in_a_worker() RETURNS SETOF uuid BEGIN ATOMIC SELECT admin.nested(); END;
             CREATE FUNCTION admin.gen() RETURNS uuid RETURN (SELECT * FROM public.in_a_worker())"
        ),
    ] {
        db.run(&format!("{generator}; {ADOPT}; DROP FUNCTION admin.gen()"));
        let mut rights: Vec<_> = db.warnings().iter().map(|it| it.message().to_owned()).collect();
        rights.dedup();
        assert_eq!(rights, ["admin f, owner f"], "{generator}");
    }
}

#[test]
fn a_superusers_generator_that_needs_rights_is_refused_until_an_ordinary_role_has_it() {
    let cluster = Cluster::bare("");
    let db = &mut with_planted_overload(&cluster);
    db.run("CREATE FUNCTION admin.nested() RETURNS uuid RETURN ids.gen_ulid(now())");
    for generator in [
        "LANGUAGE sql AS 'SELECT admin.nested()'",
        "SECURITY DEFINER LANGUAGE sql AS 'SELECT admin.nested()'",
        "RETURN ids.gen_ulid(now()); REVOKE ALL ON FUNCTION admin.gen() FROM PUBLIC",
    ] {
        db.run(&format!("CREATE FUNCTION admin.gen() RETURNS uuid {generator}"));
        let error = db.fails(ADOPT, "22023");
        assert!(error.hint().unwrap().contains("give it to an ordinary role"), "{error}");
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
         ALTER FUNCTION mine() OWNER TO app; REVOKE ALL ON FUNCTION mine() FROM PUBLIC",
    );
    migrate(&cluster);
    let call = "CALL adopt_generator('mine()')";
    assert!(db.fails(call, "22023").hint().unwrap().contains("search_path"));
    db.run(&format!("ALTER FUNCTION mine() SET search_path = public; {call}"));
}

#[test]
fn the_old_code_cannot_leave_its_role_or_set_a_trap() {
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
            "CREATE OR REPLACE FUNCTION old() RETURNS uuid LANGUAGE plpgsql AS $$ BEGIN
                 RAISE WARNING '%', current_user;
                 IF current_setting('transaction_read_only') = 'off' THEN {attempt}; END IF;
                 RETURN ids.gen_ulid(now());
             END $$"
        ));
        let result = superuser.try_run("CALL ids.adopt_generator('ids.old()')");
        assert_eq!(result.is_ok(), attempt.starts_with("SET"), "{attempt}");
        superuser.expect(
            "SELECT rolsuper, to_regclass('trap'), (SELECT count(*) FROM pg_prepared_statements),
                 current_setting('search_path') FROM pg_roles WHERE rolname = 'owner'",
            "f | NULL | 0 | \"$user\", public",
        );
        let users = superuser.warnings();
        assert!(users.len() >= 64 && users.iter().all(|user| user.message() != "postgres"));
    }
}

#[test]
fn the_hints_and_the_manuals_body_are_safe_where_the_owner_has_shadowed_the_catalog() {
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
    section("Write the body yourself").run_in(&server.cluster, db);
    db.expect(
        "SELECT pg_catalog.length(public.bet()), pg_catalog.length(public.hex()), pg_catalog.length(public.new_id())",
        "43 | 32 | 31",
    );
    assert_eq!(server.catches(), 0);
}
