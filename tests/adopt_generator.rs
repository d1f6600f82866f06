//! `adopt_generator`: native speed for a generator of any usual shape, under its own name.

use crate::support::*;

/// The result type, the old body, and the native function that it should get.
const SHAPES: [(&str, &str, &str); 8] = [
    ("uuid", "hex_id()::uuid", "gen_ulid()"),
    ("key", "hex_id(floor(extract(epoch FROM now())) * 1000)::uuid", "gen_ulid()"),
    (
        "uuid",
        "overlay(overlay(hex_id() PLACING '7' FROM 13) PLACING '9' FROM 17)::uuid",
        "gen_ulid_v7()",
    ),
    ("text", "base32(hex_id())", "gen_ulid_text()"),
    ("char(26)", "base32(hex_id())", "gen_ulid_text()"),
    ("ulid", "base32(hex_id())", "gen_ulid_text()"),
    ("varchar(26)", "lower(base32(hex_id()))", "_bet_uid_gen_lowercase()"),
    ("text", "hex_id()::uuid::text", "gen_ulid()"),
];

/// The extension is in `ids`. The role `owner` owns `public` and is no superuser.
fn server() -> (Cluster, Db, Db) {
    let cluster = Cluster::bare("");
    let mut superuser = cluster.connect();
    superuser.run(
        "CREATE SCHEMA ids; GRANT USAGE ON SCHEMA ids TO PUBLIC; CREATE EXTENSION bet_uid SCHEMA ids;
         CREATE ROLE owner LOGIN; CREATE ROLE app; ALTER SCHEMA public OWNER TO owner",
    );
    let mut owner = cluster.try_connect("user=owner").unwrap();
    owner.run(include_str!("adopt_generator.sql"));
    (cluster, superuser, owner)
}

fn define(name: &str, result: &str, body: &str) -> String {
    format!(
        "CREATE OR REPLACE FUNCTION {name} RETURNS {result} LANGUAGE plpgsql AS $$ BEGIN RETURN {body}; END $$"
    )
}

#[test]
fn each_shape_is_adopted_by_its_owner_under_writes_and_survives_a_dump() {
    let (cluster, mut superuser, mut owner) = server();
    for (n, (result, body, native)) in SHAPES.into_iter().enumerate() {
        let name = format!("make{n}()");
        owner.run(&format!(
            "{}; ALTER FUNCTION {name} SECURITY DEFINER SET search_path = public; COMMENT ON FUNCTION {name} IS 'mine';
             REVOKE ALL ON FUNCTION {name} FROM PUBLIC; GRANT ALL ON FUNCTION {name} TO app",
            define(&name, result, body)
        ));
        // The function's owner has no right on this table.
        superuser
            .run(&format!("CREATE TABLE t{n} (id {result} PRIMARY KEY DEFAULT {name}, n serial)"));
        let identity = format!(
            "SELECT oid, prorettype, proowner, proacl, obj_description(oid) FROM pg_proc WHERE proname = 'make{n}'"
        );
        let (before, call) = (owner.run(&identity), format!("CALL ids.adopt_generator('{name}')"));
        let insert = format!("INSERT INTO t{n} SELECT FROM generate_series(1, 20)");
        let writers = writers::during(&cluster, &[&insert, &insert], || {
            drop(owner.run(&format!("{call}; {call}")))
        });
        let notices = owner.notices();
        assert!(
            notices.len() == 2 && notices.iter().all(|it| it.message().ends_with(native)),
            "{notices:?}"
        );
        owner.expect(&identity, &before);
        superuser.expect(
            &format!(
                "SELECT count(*), count(DISTINCT (length(id::text), id::text ~ '[a-z]')) FROM t{n}"
            ),
            &format!("{} | 1", 20 * writers::total(&writers)),
        );
    }

    let mut restored = cluster.create_database("restored", "");
    run(cluster.command("pg_dump").args(["-Fc", "-f", "dump"]));
    run(cluster.command("pg_restore").args(["-e", "-d", "restored", "dump"]));
    for (n, (_, _, native)) in SHAPES.into_iter().enumerate() {
        for db in [&mut superuser, &mut restored] {
            let plan = db.expect_plan(&format!("VERBOSE INSERT INTO t{n} DEFAULT VALUES"), native);
            assert!(!plan.contains("make"), "not inlined: {plan}");
            db.run(&format!("INSERT INTO t{n} DEFAULT VALUES"));
        }
    }
}

#[test]
fn another_layout_is_refused_with_a_sample_and_a_remedy() {
    let (_cluster, _, mut owner) = server();
    for (result, body, detail) in [
        ("uuid", "gen_random_uuid()", "whose time as a ULID would be"),
        ("uuid", "hex_id(extract(epoch FROM now()))::uuid", "would be 1970"),
        (
            "text",
            "base32(hex_id(extract(epoch FROM now() + interval '1 hour') * 1000))",
            "whose time",
        ),
        ("text", "'user_' || base32(hex_id())", "A sample is \"user_0"),
        ("text", "NULL", "returned NULL"),
        ("text", "1 / (random() * 0)", "division by zero"),
    ] {
        owner.run(&format!("DROP FUNCTION IF EXISTS old; {}", define("old()", result, body)));
        let error = owner.fails("CALL ids.adopt_generator('old()')", "22023");
        assert!(
            error.detail().unwrap().contains(detail)
                && error.hint().unwrap().contains("new column"),
            "{error}"
        );
        owner.expect("SELECT prosrc ~ 'BEGIN' FROM pg_proc WHERE proname = 'old'", "t");
    }
    owner.run(&format!(
        "CREATE DOMAIN v4 AS uuid CHECK (substr(VALUE::text, 15, 1) = '4'); {}; {}; {}",
        define(
            "comb()",
            "v4",
            "overlay(overlay(hex_id() PLACING '4' FROM 13) PLACING '91' FROM 17)::uuid"
        ),
        define("number()", "bigint", "1"),
        define("many()", "SETOF uuid", "")
    ));
    for wrong in ["'comb()'", "'number()'", "'many()'", "NULL", "0"] {
        owner.fails(&format!("CALL ids.adopt_generator({wrong})"), "22023");
    }
}

#[test]
fn the_hints_work() {
    let (_cluster, mut superuser, mut owner) = server();
    owner.run(&define(
        "prefixed(prefix text DEFAULT 'user_')",
        "text",
        "prefix || base32(hex_id())",
    ));
    owner.follow_hint("CALL ids.adopt_generator('prefixed(text)')", "22023");
    owner.expect("SELECT prefixed() ~ '^user_[0-9A-Z]{26}$'", "t");

    let call = "CALL ids.adopt_generator('old()')";
    owner.run(&(define("old()", "text", "base32(hex_id())") + " STABLE"));
    owner.follow_hint(call, "22023");
    superuser.run("REVOKE ALL ON FUNCTION ids.gen_ulid_text() FROM PUBLIC");
    superuser.follow_hint(call, "42501");
    owner.run(call);

    owner.run(&format!(
        "DROP FUNCTION old, prefixed; {}",
        define("gen_ulid()", "text", "base32(hex_id())")
    ));
    superuser.run("DROP EXTENSION bet_uid");
    superuser.follow_hint("CREATE EXTENSION bet_uid", "42723");
    owner.expect_plan("VERBOSE SELECT gen_ulid()", "ids1.gen_ulid_text()");
}

#[test]
fn the_old_code_never_has_more_rights_than_its_owner() {
    let (_cluster, mut superuser, mut owner) = server();
    superuser.run("GRANT CREATE ON SCHEMA ids TO owner");
    owner.run(
        "CREATE TABLE bait (n int);
         CREATE FUNCTION promote() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN ALTER ROLE owner SUPERUSER; RETURN NULL; END';
         CREATE CONSTRAINT TRIGGER later AFTER INSERT ON bait INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION promote()",
    );
    for attempt in [
        "ALTER ROLE owner SUPERUSER",
        "RESET ROLE; ALTER ROLE owner SUPERUSER",
        "RESET SESSION AUTHORIZATION; ALTER ROLE owner SUPERUSER",
        "INSERT INTO bait VALUES (1)",
        "EXECUTE 'PREPARE trap AS SELECT 1'",
        "CREATE TEMP TABLE trap ()",
        "SET search_path = public, pg_catalog",
    ] {
        owner.run(&format!(
            "DROP FUNCTION IF EXISTS ids.gen_ulid_old;
             CREATE FUNCTION ids.gen_ulid_old() RETURNS uuid LANGUAGE plpgsql AS $$ BEGIN
                 RAISE NOTICE 'runs as %', current_user;
                 BEGIN {attempt}; EXCEPTION WHEN OTHERS THEN END;
                 RETURN hex_id()::uuid;
             END $$"
        ));
        superuser.run(
            "BEGIN; CALL ids.adopt_gen_ulid('ids.gen_ulid_old()'); SET CONSTRAINTS ALL IMMEDIATE",
        );
        let state =
            "SELECT rolsuper, to_regclass('trap'), (SELECT count(*) FROM pg_prepared_statements),
            current_setting('search_path') FROM pg_roles WHERE rolname = 'owner'";
        superuser.expect(state, "f | NULL | 0 | \"$user\", public");
        superuser.run("ROLLBACK");
        superuser.run("CALL ids.adopt_generator('ids.gen_ulid_old()')");
        superuser.expect(state, "f | NULL | 0 | \"$user\", public");
        let notices = superuser.notices();
        let runs: Vec<_> =
            notices.iter().filter_map(|it| it.message().strip_prefix("runs as ")).collect();
        assert_eq!(runs, ["owner"; 32]);
    }
}

#[test]
fn the_manuals_steps_work_and_so_does_the_way_back() {
    for (heading, name) in [
        ("Any other generator", "generate_ulid()"),
        ("A `gen_ulid` that returns something else", "gen_ulid()"),
    ] {
        let cluster = Cluster::bare("");
        let (db, old) = (&mut cluster.connect(), define(name, "text", "base32(hex_id())"));
        db.run(&format!("{}; {old}", include_str!("adopt_generator.sql")));
        Page::read("docs/replacing-gen-ulid.md").section(heading).run(&cluster);
        assert!(crate::adopt::is_ordered(db, &format!("SELECT {name}")));
        db.run(&format!("{old}; DROP EXTENSION bet_uid"));
        assert!(!crate::adopt::is_ordered(db, &format!("SELECT {name}")));
    }
}
