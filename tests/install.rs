//! The install and update scripts among other people's objects.

use crate::support::*;

const OLD: &str = "CREATE EXTENSION bet_uid VERSION 'frozen.0.1.0'";

#[test]
fn any_schema_name_is_safe_and_the_schema_can_be_renamed() {
    let scripts = cluster::folder("--sharedir").join("extension");
    let script = std::fs::read_to_string(scripts.join(format!("bet_uid--{VERSION}.sql")));
    assert!(!script.unwrap().contains("@extschema@"));
    let cluster = Cluster::bare("");
    let db = &mut cluster.connect();
    let hostile = "\"a'$$\"\"; %s\\\n--\"";
    db.run(&format!(
        "CREATE SCHEMA {hostile}; CREATE EXTENSION bet_uid SCHEMA {hostile}; SET search_path = ''"
    ));
    for (from, to) in [(hostile, "renamed"), ("renamed", hostile)] {
        db.run(&format!(
            "BEGIN; ALTER SCHEMA {from} RENAME TO {to};
             CREATE FUNCTION {to}.old() RETURNS uuid RETURN {to}.gen_ulid(now()); CALL {to}.adopt_gen_ulid($x${to}.old()$x$);
             CREATE FUNCTION public.mine() RETURNS text RETURN {to}.gen_ulid_text(); CALL {to}.adopt_generator('public.mine()')"
        ));
        db.expect(
            &format!("SELECT {to}.ulid_within({to}.old(), '(,)'), {to}.bet_uid_within(id, '{SERVICE}', '(,)') FROM (VALUES ('{BET}')) v (id)"),
            "t | t",
        );
        db.run(&format!("ROLLBACK; ALTER SCHEMA {from} RENAME TO {to}"));
    }
}

#[test]
fn the_schemas_owner_cannot_redirect_a_running_script() {
    cluster::offer_released();
    let cluster = Cluster::bare("");
    let pause = "CREATE FUNCTION public.pause() RETURNS event_trigger LANGUAGE plpgsql
                     AS 'BEGIN PERFORM pg_advisory_xact_lock(1); END';
                 CREATE EVENT TRIGGER pause ON ddl_command_end WHEN TAG IN ('CREATE FUNCTION') EXECUTE FUNCTION public.pause()";
    for (name, before, script) in [
        ("install", "", "CREATE EXTENSION bet_uid"),
        ("update_", OLD, "ALTER EXTENSION bet_uid UPDATE"),
    ] {
        let owner = &mut portable::owned_database(&cluster, name, "");
        owner.run(before);
        cluster.try_connect(&format!("dbname={name}")).unwrap().run(pause);
        std::thread::scope(|scope| {
            let mut accomplice = cluster.try_connect(&format!("dbname={name} user=owner")).unwrap();
            accomplice.run("SELECT pg_advisory_lock(1); SET lock_timeout = '10ms'");
            scope.spawn(|| owner.run(script));
            accomplice.wait_for("SELECT count(*) > 0 FROM pg_locks WHERE NOT granted");
            accomplice.fails("ALTER SCHEMA ids RENAME TO away", "55P03");
        });
        owner.expect("ALTER SCHEMA ids RENAME TO away; SELECT away.is_ulid('')", "f");
    }

    // While the script runs, this name in the search path means the superuser's.
    let owner = &mut portable::owned_database(&cluster, "special", "");
    owner.run("CREATE SCHEMA \"$user\"; CREATE SCHEMA postgres");
    let error = owner.try_run("CREATE EXTENSION bet_uid SCHEMA \"$user\"").unwrap_err();
    // Later minor releases of PostgreSQL refuse the name before our script does.
    assert!(["3F000", "42939"].contains(&error.code().unwrap().code()), "{error:?}");
}

#[test]
fn an_audit_trigger_sees_the_install_the_update_and_adoption() {
    cluster::offer_released();
    let cluster = Cluster::bare("");
    let audit = "CREATE TABLE ddl_log (tag text);
        CREATE FUNCTION log_ddl() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO ddl_log VALUES (tg_tag); END';
        CREATE EVENT TRIGGER log_ddl ON ddl_command_end EXECUTE FUNCTION log_ddl(); CREATE EXTENSION hstore";
    for (name, steps) in [
        ("install", format!("{audit}; CREATE EXTENSION bet_uid")),
        ("update_", format!("{OLD}; {audit}; ALTER EXTENSION bet_uid UPDATE")),
    ] {
        let db = &mut cluster.create_database(name, "");
        db.run(&steps);
        db.run(
            "CREATE FUNCTION old() RETURNS uuid RETURN gen_ulid(now());
             CREATE FUNCTION mine() RETURNS text RETURN gen_ulid_text(); TRUNCATE ddl_log;
             CALL adopt_gen_ulid('old()'); CALL adopt_generator('mine()')",
        );
        db.expect("SELECT count(*) FROM ddl_log WHERE tag = 'CREATE FUNCTION'", "3");
    }
}

/// For each of our routines: its name and argument types, and whether 0.1.0 had it.
fn routines(cluster: &Cluster) -> Vec<(String, String, bool)> {
    let list = "SELECT proname, oidvectortypes(proargtypes) FROM pg_proc WHERE pronamespace = 'public'::regnamespace";
    let [old, new] = [OLD, "CREATE EXTENSION bet_uid"]
        .map(|create| cluster.connect().run(&format!("BEGIN; {create}; {list}; ROLLBACK")));
    let describe = |line: &str| {
        let (name, types) = line.split_once(" | ").unwrap();
        (name.into(), types.into(), old.lines().any(|old_line| old_line == line))
    };
    new.lines().map(describe).collect()
}

#[test]
fn whatever_is_in_the_way_gets_a_hint_that_works() {
    cluster::offer_released();
    let cluster = Cluster::bare("");
    let mut obstacles = Vec::new();
    for (name, types, released) in routines(&cluster) {
        let with_default =
            format!("{types}{} n int DEFAULT 1", if types.is_empty() { "" } else { "," });
        for arguments in [types, with_default] {
            let create = format!(
                "CREATE FUNCTION {name}({arguments}) RETURNS int LANGUAGE internal AS 'pg_backend_pid'"
            );
            obstacles.push((create, "42723", released));
        }
    }
    assert!(obstacles.len() > 100);
    obstacles.push(("CREATE PROCEDURE gen_ulid() BEGIN ATOMIC END".into(), "42723", true));
    obstacles.push(("CREATE DOMAIN bet_uid AS text; CREATE SCHEMA ids".into(), "42710", true));
    obstacles.push(("CREATE TABLE service_uid ()".into(), "42710", true));

    let db = &mut cluster.connect();
    let reset = "DROP SCHEMA IF EXISTS public, ids, ids1 CASCADE; CREATE SCHEMA public";
    for (obstacle, sqlstate, released) in obstacles {
        db.run(&format!("{reset}; {obstacle}"));
        db.follow_hint("CREATE EXTENSION bet_uid", sqlstate);
        if !released {
            db.run(&format!("{reset}; {OLD}; {obstacle}"));
            db.follow_hint("ALTER EXTENSION bet_uid UPDATE", sqlstate);
            db.run("ALTER EXTENSION bet_uid UPDATE");
        }
        db.expect("SELECT extversion FROM pg_extension WHERE extname = 'bet_uid'", VERSION);
    }
}

#[test]
fn an_overload_that_is_not_in_the_way_stays() {
    let cluster = Cluster::bare("");
    cluster.connect().expect(
        "CREATE FUNCTION gen_ulid(prefix text) RETURNS text RETURN prefix; CREATE EXTENSION bet_uid;
         SELECT gen_ulid('a'::text), gen_ulid() < gen_ulid()",
        "a | t",
    );
}

#[test]
fn the_plpgsql_generator_needs_no_search_path() {
    let cluster = Cluster::bare("");
    let db = &mut cluster.connect();
    db.run("CREATE SCHEMA \"Crypto\"; CREATE EXTENSION pgcrypto SCHEMA \"Crypto\"");
    db.run(include_str!("../sql/plpgsql_gen_ulid.sql"));
    db.expect("SET search_path = ''; SELECT public.gen_ulid() <> public.gen_ulid()", "t");
}
