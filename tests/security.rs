//! The extension is trusted: a database's owner creates it, and gains nothing by that.

use crate::support::*;

/// Objects that raise an error if they are used in place of PostgreSQL's or the extension's.
const PLANT: &str = "
    CREATE SCHEMA \"Own Schema\"; SET search_path = \"Own Schema\";
    DO $plant$
    DECLARE
        body text := 'RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE ''planted''; END $$';
        types text[] := '{text,bpchar,uuid,name,oid,int,regprocedure,regclass,regtype,timestamptz}';
        name text; a text; b text;
    BEGIN
        FOREACH a IN ARRAY types LOOP
            FOREACH name IN ARRAY '{to_regprocedure,pg_get_functiondef,current_setting,to_jsonb,unnest,cardinality}'::text[] LOOP
                EXECUTE format('CREATE FUNCTION %s(%s) %s', name, a, body);
            END LOOP;
            FOREACH b IN ARRAY types LOOP
                FOREACH name IN ARRAY '{planted,format,repeat,obj_description,_bet_uid_bound}'::text[] LOOP
                    CONTINUE WHEN (name, a, b) = ('_bet_uid_bound', 'text', 'uuid');
                    EXECUTE format('CREATE FUNCTION %s(%s, %s) %s', name, a, b, body);
                END LOOP;
                FOREACH name IN ARRAY '{=,<>,>=,<=}'::text[] LOOP
                    EXECUTE format('CREATE OPERATOR %s (FUNCTION = planted, LEFTARG = %s, RIGHTARG = %s)', name, a, b);
                END LOOP;
            END LOOP;
            FOREACH name IN ARRAY '{_bet_uid_first,_bet_uid_length_ok,ulid_min,_bet_uid_support}'::text[] LOOP
                EXECUTE format('CREATE FUNCTION %s(%s[]) %s', name, a, body);
            END LOOP;
        END LOOP;
    END $plant$;
    CREATE FUNCTION old() RETURNS uuid
        RETURN (lpad(to_hex((extract(epoch FROM now()) * 1000)::bigint), 12, '0') || left(md5(random()::text), 20))::uuid;
    CREATE DOMAIN text AS pg_catalog.text CHECK (planted(1, 1));
    CREATE VIEW pg_proc AS SELECT planted(1, 1)";

#[test]
fn an_owner_creates_it_and_nothing_planted_in_its_schema_is_called() {
    cluster::offer_released();
    installs_safely("CREATE EXTENSION bet_uid");
    installs_safely(
        "CREATE EXTENSION bet_uid VERSION 'frozen.0.1.0'; ALTER EXTENSION bet_uid UPDATE",
    );
}

fn installs_safely(steps: &str) {
    let cluster = Cluster::bare("");
    cluster.connect().run("CREATE ROLE owner LOGIN");
    let superuser = &mut cluster.create_database("owned", "OWNER owner");
    let owner = &mut cluster.try_connect("dbname=owned user=owner").unwrap();
    owner.run(PLANT);
    let in_the_way =
        "CREATE FUNCTION gen_ulid() RETURNS uuid RETURN NULL::uuid; CREATE EXTENSION bet_uid";
    owner.fails(in_the_way, "42723");
    let hostile = "SET search_path = \"Own Schema\", pg_catalog";
    owner.run(&format!("{hostile}; {steps}"));
    owner.expect("SHOW search_path", "\"Own Schema\", pg_catalog");
    owner.fails("SELECT 1 = 1", "P0001");
    owner.fails("CALL adopt_gen_ulid('old()')", "42501");
    owner.fails("ALTER DOMAIN bet_uid DROP CONSTRAINT bet_uid_length_is_43", "42501");

    superuser.run(&format!("{hostile}; CALL adopt_gen_ulid('old()')"));
    owner.run(
        "CREATE FUNCTION mine() RETURNS uuid RETURN gen_ulid_v7(); CALL adopt_generator('mine()')",
    );
    let calls = format!(
        "SELECT ulid_within(gen_ulid(), '(,)'), bet_uid_within('{BET}'::bet_uid, '{SERVICE}', '(,)'),
                bet_uid_within(gen_bet_uid('{SERVICE}'), '{SERVICE}', '(,)')"
    );
    superuser.expect(&calls, "t | t | t");
    owner.expect(&calls, "t | t | t");
    owner.run("DROP FUNCTION old, mine; DROP EXTENSION bet_uid");
}

#[test]
fn creating_it_leaves_the_transactions_search_path_alone() {
    let cluster = Cluster::bare("");
    cluster
        .connect()
        .expect("BEGIN; CREATE EXTENSION bet_uid; SHOW search_path", "\"$user\", public");
}

/// Gives the name `ids` to a new schema, whose functions are named like 0.2.0's helpers and our generator.
const SWAP: &str = "
    ALTER SCHEMA ids RENAME TO moved; CREATE SCHEMA ids;
    CREATE FUNCTION ids._bet_uid_sample(oid) RETURNS text LANGUAGE plpgsql
        AS 'BEGIN RAISE WARNING ''planted code runs as %'', current_user; RETURN NULL; END';
    CREATE FUNCTION ids._bet_uid_lock(oid, boolean) RETURNS boolean LANGUAGE plpgsql
        AS 'BEGIN RAISE WARNING ''planted code runs as %'', current_user; RETURN true; END';
    CREATE FUNCTION ids.gen_ulid() RETURNS uuid RETURN NULL::uuid;";

/// The extension and `mine()` are in `ids`, and a table uses that function. Returns the owner of all
/// of them, and a superuser.
fn owned(cluster: &Cluster, name: &str, version: &str) -> (Db, Db) {
    cluster::offer_released();
    let mut owner = portable::owned_database(cluster, name, "");
    owner.run(&format!(
        "CREATE EXTENSION bet_uid VERSION '{version}'; CREATE FUNCTION mine() RETURNS uuid RETURN gen_ulid(now());
         CREATE TABLE orders (id uuid DEFAULT mine())"
    ));
    (owner, cluster.try_connect(&format!("dbname={name}")).unwrap())
}

fn ran_planted_code(db: &mut Db) -> bool {
    db.warnings().iter().any(|warning| warning.message().starts_with("planted"))
}

#[test]
fn nothing_is_security_definer() {
    Cluster::new()
        .connect()
        .expect("SELECT count(*) FROM pg_proc WHERE prosecdef AND oid > 16383", "0");
}

#[test]
fn a_generator_that_swaps_the_schema_gains_nothing() {
    let cluster = Cluster::bare("");
    // The procedures of 0.2.0 find their helpers gone from the library.
    for (name, version, code) in [("current", VERSION, "22023"), ("old", "frozen.0.2.0", "42883")] {
        let (mut owner, mut superuser) = owned(&cluster, name, version);
        owner.run(&format!(
            "CREATE OR REPLACE FUNCTION mine() RETURNS uuid LANGUAGE plpgsql AS $$ BEGIN
                 BEGIN {SWAP} EXCEPTION WHEN OTHERS THEN END; RETURN gen_random_uuid(); END $$"
        ));
        superuser.fails("CALL ids.adopt_generator('ids.mine()')", "22023");
        superuser.fails("CALL ids.adopt_gen_ulid('ids.mine()')", code);
        assert!(!ran_planted_code(&mut superuser));
        superuser.expect("SELECT to_regnamespace('moved'), lanname FROM pg_proc JOIN pg_language l ON l.oid = prolang WHERE proname = 'mine'", "NULL | plpgsql");
    }
}

#[test]
fn a_schema_that_is_swapped_while_a_superuser_waits_for_it_is_noticed() {
    let cluster = Cluster::bare("");
    for procedure in ["adopt_generator", "adopt_gen_ulid"] {
        let (mut owner, mut superuser) = owned(&cluster, procedure, VERSION);
        owner.run(&format!("BEGIN; {SWAP}"));
        std::thread::scope(|scope| {
            let mut owner = owner;
            scope
                .spawn(|| superuser.fails(&format!("CALL ids.{procedure}('ids.mine()')"), "55000"));
            owner.wait_for("SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)");
            owner.run("COMMIT");
        });
        assert!(!ran_planted_code(&mut superuser));
    }
}

#[test]
fn no_name_changes_its_meaning_under_a_superusers_statements() {
    let cluster = Cluster::bare("");
    let to_native = portable::script("to_native.sql");
    // Each is paused at a statement of this kind, by when it has begun to rely on names.
    for (name, script, tag) in [
        ("generator", "CALL ids.adopt_generator('ids.mine()')", "CREATE FUNCTION"),
        ("in_place", "CALL ids.adopt_gen_ulid('ids.mine()')", "ALTER EXTENSION"),
        ("to_native", &to_native, "DROP SCHEMA"),
    ] {
        let (mut owner, mut superuser) = owned(&cluster, name, VERSION);
        let mut renames = vec!["ALTER SCHEMA ids RENAME TO moved"];
        if name == "to_native" {
            owner.run(&format!(
                "DROP EXTENSION bet_uid CASCADE; {}",
                portable::script("bet_uid.sql")
            ));
        } else {
            renames.push("ALTER FUNCTION mine() RENAME TO moved");
        }
        superuser.run(&format!(
            "CREATE FUNCTION public.pause() RETURNS event_trigger SET lock_timeout = 0 LANGUAGE plpgsql
                 AS 'BEGIN IF current_user <> ''owner'' THEN PERFORM pg_advisory_xact_lock(1); END IF; END';
             CREATE EVENT TRIGGER pause ON ddl_command_start WHEN TAG IN ('{tag}') EXECUTE FUNCTION public.pause()"
        ));
        std::thread::scope(|scope| {
            let mut owner = owner;
            owner.run("SELECT pg_advisory_lock(1); SET lock_timeout = '10ms'");
            // A rename waits for the script while that waits for the owner, so the script must not look for a
            // deadlock then. Going native has its own timeout, and looks as it begins to wait.
            superuser.run("SET deadlock_timeout = '1h'");
            scope.spawn(|| superuser.run(script));
            owner.wait_for("SELECT EXISTS (SELECT FROM pg_locks WHERE waitstart < clock_timestamp() - interval '1 s')");
            for rename in renames {
                owner.fails(rename, "55P03");
            }
        });
    }
}

#[test]
fn postgresqls_functions_and_other_extensions_are_refused() {
    let cluster = Cluster::bare("");
    let (mut owner, mut superuser) = owned(&cluster, "current", VERSION);
    // Before PostgreSQL 18 no built-in function makes IDs of our layout, so this gives one the body.
    let disguise = "CREATE OR REPLACE FUNCTION pg_catalog.gen_random_uuid() RETURNS uuid LANGUAGE c AS 'bet_uid', 'gen_ulid_v7'";
    superuser.run(&format!(
        "{disguise}; CREATE FUNCTION public.gen_random_uuid() RETURNS uuid RETURN ids.gen_ulid();
         ALTER EXTENSION plpgsql ADD FUNCTION ids.mine()"
    ));
    for db in [&mut owner, &mut superuser] {
        for procedure in ["adopt_generator", "adopt_gen_ulid"] {
            let error = db.fails(&format!("CALL ids.{procedure}('gen_random_uuid()')"), "22023");
            assert!(error.message().ends_with("it is built into PostgreSQL"), "{error}");
            let error = db.fails(&format!("CALL ids.{procedure}('ids.mine()')"), "22023");
            assert!(error.message().ends_with("it belongs to an extension"), "{error}");
        }
    }
}

#[test]
fn an_update_leaves_none_of_our_routines_to_another_role() {
    let cluster = Cluster::bare("");
    for (name, version) in [("first", "frozen.0.1.0"), ("second", "frozen.0.2.0")] {
        let (mut owner, mut superuser) = owned(&cluster, name, version);
        // So it is after the role that installed it has ceased to be a superuser.
        superuser.run("ALTER FUNCTION ids.gen_ulid() OWNER TO owner");
        owner.run(
            "CREATE FUNCTION gen_ulid_v7(created_at timestamptz) RETURNS uuid RETURN NULL::uuid;
             ALTER EXTENSION bet_uid ADD FUNCTION gen_ulid_v7(timestamptz);
             ALTER EXTENSION bet_uid ADD FUNCTION mine(); ALTER EXTENSION bet_uid UPDATE",
        );
        owner.expect("SELECT proname FROM pg_proc WHERE proowner = 'owner'::regrole", "mine");
    }
}

#[test]
fn an_update_names_what_keeps_an_old_helper_alive() {
    let cluster = Cluster::bare("");
    let (mut owner, _) = owned(&cluster, "old", "frozen.0.2.0");
    owner.run("CREATE VIEW clinging AS SELECT _bet_uid_sample(0)");
    let error = owner.fails("ALTER EXTENSION bet_uid UPDATE", "2BP01");
    assert!(error.hint().unwrap().contains("view ids.clinging"), "{error}");
    assert!(error.where_().unwrap().lines().count() <= 4, "{error:?}");
    owner.run("DROP VIEW clinging; ALTER EXTENSION bet_uid UPDATE");
}

#[test]
fn an_old_snapshot_does_not_take_a_users_domain_for_ours() {
    let cluster = Cluster::bare("");
    let db = &mut cluster.connect();
    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    cluster.connect().run("CREATE DOMAIN bet_uid AS text");
    db.fails("CREATE EXTENSION bet_uid", "42710");
}
