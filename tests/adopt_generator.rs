//! `adopt_generator`: native speed for a generator of any usual shape, under its own name.

use crate::support::*;

const BY_HAND: &str = "Write the body yourself";

/// The result type, the old body, and the native function that it should get.
const SHAPES: [(&str, &str, &str); 11] = [
    ("uuid", "hex_id()::uuid", "gen_ulid()"),
    ("key", "hex_id(floor(extract(epoch FROM now())) * 1000)::uuid", "gen_ulid()"),
    (
        "uuid",
        "overlay(overlay(hex_id() PLACING '7' FROM 13) PLACING to_hex(8 + floor(random() * 4)::int) FROM 17)::uuid",
        "gen_ulid_v7()",
    ),
    ("text", "base32(hex_id())", "gen_ulid_text()"),
    ("char(26)", "base32(hex_id())", "gen_ulid_text()"),
    ("ulid", "base32(hex_id())", "gen_ulid_text()"),
    ("varchar(26)", "lower(base32(hex_id()))", "_bet_uid_gen_lowercase()"),
    ("text", "hex_id()::uuid::text", "gen_ulid()"),
    ("text", "upper(hex_id()::uuid::text)", "gen_ulid()"),
    ("text", "upper(hex_id())", "gen_ulid()"),
    ("text", "base32(overlay(hex_id() PLACING '7' FROM 13))", "ulid_to_text(ids.gen_ulid_v7())"),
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
            notices.len() == 2 && notices.iter().all(|it| it.message().contains(native)),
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

/// Expects a refusal that says `words` and changes nothing. Returns its hint.
#[track_caller]
fn refused(db: &mut Db, signature: &str, words: &str) -> String {
    let functions = "SELECT string_agg(p::text, '' ORDER BY oid) FROM pg_proc p WHERE oid > 16383";
    let before = db.run(functions);
    let error = db.fails(&format!("CALL ids.adopt_generator('{signature}')"), "22023");
    assert!(error.to_string().contains(words), "{error}");
    db.expect(functions, &before);
    error.hint().unwrap_or_default().to_owned()
}

#[test]
fn another_layout_is_refused_with_a_sample_and_a_remedy() {
    let (_cluster, _, mut owner) = server();
    for (result, body, words, remedy) in [
        ("uuid", "gen_random_uuid()", "current time", "new column"),
        ("uuid", "hex_id(extract(epoch FROM now()))::uuid", "current time", "new column"),
        (
            "text",
            "hex_id(extract(epoch FROM now()) * 1000 + 3600000)",
            "current time",
            "new column",
        ),
        ("text", "'user_' || base32(hex_id())", "A sample is \"user_0", BY_HAND),
        ("text", "NULL", "returned NULL", BY_HAND),
        ("text", "1 / (random() * 0)", "division by zero", BY_HAND),
    ] {
        owner.run(&format!("DROP FUNCTION IF EXISTS old; {}", define("old()", result, body)));
        assert!(refused(&mut owner, "old()", words).contains(remedy), "{body}");
    }
    for (name, result, body, words) in [
        ("strict_key()", "not_now", "hex_id()::uuid", "its domain refuses"),
        ("number()", "bigint", "1", "one uuid or text"),
        ("many()", "SETOF uuid", "", "one uuid or text"),
        ("sharded(int)", "uuid", "hex_id()::uuid", "more than one text"),
        ("bytes()", "bytea", "uuid_send(hex_id()::uuid)", "one uuid or text"),
        ("tagged(text)", "uuid", "hex_id()::uuid", "not the service"),
    ] {
        owner.run(&format!(
            "DROP DOMAIN IF EXISTS not_now CASCADE;
             CREATE DOMAIN not_now AS uuid CHECK (ids.ulid_time(VALUE) <= now()); {}",
            define(name, result, body)
        ));
        refused(&mut owner, name, words);
    }
    for wrong in ["NULL", "0"] {
        owner.fails(&format!("CALL ids.adopt_generator({wrong})"), "22023");
    }
}

/// The statements of a body, and the cause that `adopt_generator` and `adopt_gen_ulid` name.
const LOSSES: [(&str, &str); 15] = [
    ("INSERT INTO issued VALUES (1)", "it writes"),
    ("BEGIN INSERT INTO issued VALUES (1); EXCEPTION WHEN OTHERS THEN END", "it writes"),
    (
        "IF current_setting('transaction_read_only') = 'off' THEN TRUNCATE issued; END IF",
        "it writes",
    ),
    ("NOTIFY issued", "a notification"),
    ("PERFORM pg_notify('issued', '')", "it calls pg_notify"),
    ("PERFORM nextval('counter')", "it calls nextval"),
    ("PERFORM pg_logical_emit_message(true, 'ids', 'one')", "it calls pg_logical_emit_message"),
    ("PERFORM set_config('app.last_id', 'one', true)", "it calls set_config"),
    ("BEGIN PERFORM nextval('counter'); EXCEPTION WHEN OTHERS THEN END", "it calls nextval"),
    ("BEGIN INSERT INTO elsewhere VALUES (1); EXCEPTION WHEN OTHERS THEN END", "caught an error"),
    ("RETURN left(hex_id(), 12) || substr(gen_random_uuid()::text, 15)", "6 bits"),
    ("RETURN overlay(ids.gen_ulid_v7()::text PLACING '8' FROM 15)", "6 bits"),
    ("RETURN overlay(hex_id() PLACING '02a' FROM 13)", "12 bits"),
    ("RETURN left(ids.gen_ulid_v7()::text, 34) || '2a'", "8 bits"),
    ("RETURN left(hex_id(), 24) || lpad(to_hex(pg_backend_pid()), 8, '0')", "32 bits"),
];

#[test]
fn what_would_be_lost_is_named_by_both_procedures() {
    let (_cluster, mut superuser, mut owner) = server();
    superuser.run("GRANT CREATE ON SCHEMA ids TO owner");
    owner.run("CREATE TABLE issued (n int); CREATE SEQUENCE counter");
    for (body, words) in LOSSES {
        owner.run(&format!(
            "CREATE OR REPLACE FUNCTION ids.old() RETURNS uuid LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN hex_id(); END $$"
        ));
        refused(&mut owner, "ids.old()", words);
        let error = superuser.fails("CALL ids.adopt_gen_ulid('ids.old()')", "22023");
        assert!(error.to_string().contains(words), "{error}");
    }
    owner.expect("SELECT count(*), nextval('counter') FROM issued", "0 | 1");

    // Neither a transaction's ID nor a setting for its own use is a write.
    let harmless = "left(hex_id(), 12) || left(md5(set_config('my.last', concat(txid_current(), random(), left(current_setting('my.last', true), 1)), false)), 20)";
    owner.run(&format!(
        "{}; CALL ids.adopt_generator('mine()')",
        define("mine()", "uuid", harmless)
    ));
}

#[test]
fn a_generator_that_was_in_order_across_connections_stays_so() {
    let (cluster, _, mut owner) = server();
    let fraction =
        "lpad(to_hex(floor(extract(epoch FROM clock_timestamp()) * 65536000)::bigint), 16, '0')
        || left(md5(random()::text), 16)";
    let mut turns = [cluster.connect(), cluster.connect()];
    for body in [
        "ids.gen_monotonic_ulid()",
        fraction,
        "ids.gen_ulid_v7()",
        &format!("base32({fraction})"),
        &format!("lower(base32({fraction}))"),
        &format!("'{SERVICE}-' || lower(base32({fraction}))"),
    ] {
        owner.run(&format!("{}; CALL ids.adopt_generator('old()')", define("old()", "text", body)));
        let ids: Vec<_> = (0..300).map(|turn| turns[turn % 2].run("SELECT old()")).collect();
        assert!(ids.is_sorted_by(|earlier, later| earlier < later), "{body}");
    }
}

#[test]
fn a_generator_of_bet_uids_keeps_its_service() {
    let (_cluster, _, mut owner) = server();
    let (ulid, version_7) =
        ("lower(base32(hex_id()))", "lower(ids.ulid_to_text(ids.gen_ulid_v7()))");
    let (fixed, other) = (format!("'{SERVICE}'"), "0123456789abcdef");
    for (parameter, result, service, ulid, native) in [
        ("", "char(43)", &fixed[..], ulid, "gen_bet_uid"),
        ("", "ids.bet_uid", &fixed, version_7, "make_bet_uid"),
        ("service text", "text", "service", ulid, "gen_bet_uid"),
        ("service char(16)", "char(43)", "service", ulid, "gen_bet_uid"),
        ("service ids.service_uid", "ids.bet_uid", "service", version_7, "make_bet_uid"),
        (&format!("service varchar DEFAULT {fixed}"), "varchar", "service", ulid, "gen_bet_uid"),
    ] {
        let body = format!("{service} || '-' || {ulid}");
        owner.run(&format!(
            "DROP FUNCTION IF EXISTS bet; {} STRICT; CALL ids.adopt_generator('bet'::regproc::oid::regprocedure)",
            define(&format!("bet({parameter})"), result, &body)
        ));
        owner.expect(
            &format!("SELECT pg_get_functiondef('bet'::regproc) ~ 'RETURN.*{native}'"),
            "t",
        );
        if parameter.is_empty() || parameter.contains("DEFAULT") {
            owner.expect("SELECT ids.bet_uid_service(bet()::ids.bet_uid)", SERVICE);
        } else {
            owner.expect(
                &format!("SELECT ids.bet_uid_service(bet(service => '{other}')::ids.bet_uid)"),
                other,
            );
        }
        if parameter == "service text" {
            owner.expect("SELECT bet(NULL)", "NULL");
        }
    }
}

#[test]
fn a_service_that_could_change_is_refused_whatever_the_source_quotes() {
    let (_cluster, mut superuser, mut owner) = server();
    owner.run(&format!(
        "CREATE TABLE config AS SELECT '{SERVICE}' AS service; GRANT SELECT ON config TO PUBLIC;
         CREATE TABLE overrides (service text); CREATE VIEW constant AS SELECT '{SERVICE}' AS service;
         CREATE FUNCTION nested() RETURNS text RETURN (TABLE config);
         CREATE FUNCTION folded() RETURNS text IMMUTABLE RETURN (TABLE config);
         CREATE FUNCTION inlined() RETURNS text IMMUTABLE RETURN '{SERVICE}';
         CREATE FUNCTION setting() RETURNS text STABLE RETURN current_setting('app.service');
         CREATE FUNCTION shown() RETURNS text LANGUAGE plpgsql AS 'DECLARE s text; BEGIN SHOW app.service INTO s; RETURN s; END';
         SET app.service = '{SERVICE}'"
    ));
    superuser.run(&format!(
        "CREATE FUNCTION opaque(text) RETURNS text IMMUTABLE LANGUAGE internal AS 'show_config_by_name';
         CREATE SCHEMA {SERVICE} AUTHORIZATION owner"
    ));
    let bet = |signature, service: &str| {
        let body =
            format!("/* such as '{SERVICE}' */ concat({service}, '-', lower(base32(hex_id())))");
        define(signature, "text", &body)
    };
    let (fixed, reads) = (format!("'{SERVICE}'"), "it reads a table or a setting");
    for (service, words) in [
        ("(TABLE config)", reads),
        ("(TABLE constant)", reads),
        (&format!("coalesce((TABLE overrides), {fixed})"), reads),
        ("nested()", reads),
        ("folded()", reads),
        ("shown()", reads),
        ("setting()", "it calls current_setting"),
        (
            &format!("coalesce(current_setting('app.other', true), {fixed})"),
            "it calls current_setting",
        ),
        ("opaque('app.service')", "it calls public.opaque"),
        ("inlined()", "its service may change"),
        (&format!("CASE WHEN user LIKE 'of%' THEN substr(user, 3) ELSE {fixed} END"), "may change"),
        (
            &format!("CASE WHEN now() > '2000-01-01' THEN {fixed} ELSE '0123456789abcdef' END"),
            "its service may change",
        ),
        ("left(md5(random()::text), 16)", "a prefix"),
    ] {
        // The transaction has the table's lock and the function's plans already.
        owner.run(&format!(
            "{}; BEGIN; TABLE config; SELECT old(); SAVEPOINT warm",
            bet("old()", service)
        ));
        let error = owner.fails("CALL ids.adopt_generator('old()')", "22023");
        assert!(error.message().contains(words), "{service}: {error}");
        owner.run("ROLLBACK");
    }
    owner.run(&format!("{} SET search_path = {SERVICE}, public", bet("old()", "current_schema")));
    refused(&mut owner, "old()", "its service may change");
    superuser.run(&bet("admins()", "(TABLE config)"));
    refused(&mut superuser, "admins()", reads);

    for (signature, service, words) in [
        ("a(text)", "lower($1)", "uppercase"),
        ("b(text)", &format!("coalesce($1, {fixed})"), "NULL"),
        ("c(text)", &fixed, "not the service"),
        ("d(text)", "coalesce((TABLE overrides), $1)", reads),
    ] {
        owner.run(&bet(signature, service));
        refused(&mut owner, signature, words);
    }
    owner.run(&bet("e(s text DEFAULT current_setting('app.service'))", "s"));
    refused(&mut owner, "e(text)", "default");
}

#[test]
fn the_manuals_bodies_keep_what_they_say() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    db.run(&format!("CREATE TABLE config AS SELECT '{SERVICE}' AS service"));
    let page = read("docs/replacing-gen-ulid.md");
    let bodies: Vec<_> = page
        .lines()
        .filter(|it| it.starts_with("| a "))
        .filter_map(|it| it.split('`').nth(1))
        .collect();
    let time = format!("'{TIME}'");
    // The function's parameter, its argument, and the pattern of its result.
    let promises = [
        ("", "", "user_[0-9A-Z]{26}"),
        ("", "", "user_[0-9a-z]{26}"),
        ("", "", "user_[0-9a-f-]{14}7...-[89ab][0-9a-f-]{16}"),
        ("timestamptz", &time, "019e3113-f6a3-[0-9a-f-]{22}"),
        ("", "", &format!("{SERVICE}-[0-9a-z]{{26}}")),
    ];
    assert_eq!(bodies.len(), promises.len());
    for (body, (parameter, argument, pattern)) in bodies.iter().zip(promises) {
        let steps = crate::adopt::section(BY_HAND).replace(bodies[0], body);
        steps.replace("new_id()", &format!("new_id({parameter})")).run(&cluster);
        db.expect(
            &format!("SELECT count(DISTINCT id) FROM (SELECT new_id({argument}) FROM generate_series(1, 20)) ids (id) WHERE id ~ '^{pattern}$'"),
            "20",
        );
    }
}

#[test]
fn a_cancel_while_sampling_is_no_refusal_and_gives_the_caller_back() {
    let (cluster, mut superuser, mut owner) = server();
    owner.run(&define("slow()", "text", "pg_sleep(1000)::text"));
    std::thread::scope(|scope| {
        scope.spawn(|| superuser.fails("CALL ids.adopt_generator('slow()')", "57014"));
        cluster.connect().wait_for("SELECT bool_or(pg_cancel_backend(pid)) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    });
    superuser
        .expect("SELECT current_user, current_setting('transaction_read_only')", "postgres | off");
}

#[test]
fn the_connection_works_as_before_once_it_has_watched_a_generator() {
    let (_cluster, mut superuser, mut owner) = server();
    owner.run(&define("old()", "uuid", "hex_id()"));
    owner.run(
        "CREATE FUNCTION definer() RETURNS name SECURITY DEFINER RETURN current_user; CREATE TABLE once (n int UNIQUE);
         CREATE PROCEDURE twice() LANGUAGE plpgsql
             AS 'BEGIN INSERT INTO once VALUES (1); COMMIT; INSERT INTO once VALUES (1); END'",
    );
    superuser.run("CALL ids.adopt_generator('old()')");
    superuser.expect("SELECT definer()", "owner");
    assert_eq!(superuser.fails("CALL twice()", "23505").constraint(), Some("once_n_key"));
    superuser.fails("CREATE UNIQUE INDEX CONCURRENTLY ON once ((n / 0))", "22012");
    superuser.expect("TABLE once", "1");
}

#[test]
fn a_wrapper_is_refused_but_the_generator_inside_is_adopted() {
    let (_cluster, _, mut owner) = server();
    owner.run(&define("uuid_generate_v7()", "uuid", "overlay(hex_id() PLACING '7' FROM 13)"));
    owner.run(&define(
        "typeid(prefix text)",
        "text",
        "prefix || '_' || lower(ids.ulid_to_text(uuid_generate_v7()))",
    ));
    assert!(refused(&mut owner, "typeid(text)", "a prefix").contains(BY_HAND));
    owner.run("CALL ids.adopt_generator('uuid_generate_v7()')");
    owner.expect_plan("VERBOSE SELECT uuid_generate_v7()", "ids.gen_ulid_v7()");
    owner.expect("SELECT typeid('user') ~ '^user_[0-9a-z]{26}$'", "t");
}

#[test]
fn names_and_samples_pass_through_another_encoding() {
    let cluster = Cluster::bare("");
    let db = &mut cluster.create_database("latin", "ENCODING 'LATIN1' LOCALE 'C'");
    db.run(
        "CREATE SCHEMA \"Ü 'ids\"; CREATE EXTENSION bet_uid SCHEMA public; SET quote_all_identifiers = on;
         CREATE FUNCTION \"Ü 'ids\".\"clé\"() RETURNS uuid RETURN gen_ulid(now());
         CREATE FUNCTION \"café\"() RETURNS text RETURN 'é_' || gen_ulid_text();
         CALL adopt_generator('\"Ü ''ids\".\"clé\"()')",
    );
    assert!(db.notices().last().unwrap().message().contains("clé"));
    let error = db.fails("CALL adopt_generator('\"café\"()')", "22023");
    assert!(error.detail().unwrap().contains("é_"), "{error}");
    db.run(&format!(
        "CREATE FUNCTION bet(s text DEFAULT '{SERVICE}') RETURNS text RETURN gen_bet_uid(s); CALL adopt_generator('bet(text)')"
    ));
}

#[test]
fn the_hints_work() {
    let (_cluster, mut superuser, mut owner) = server();
    let call = "CALL ids.adopt_generator('old()')";
    owner.run(&(define("old()", "text", "base32(hex_id())") + " STABLE"));
    owner.follow_hint(call, "22023");
    superuser.run("REVOKE ALL ON FUNCTION ids.gen_ulid_text() FROM PUBLIC");
    superuser.follow_hint(call, "42501");
    owner.run(call);

    owner.run(&format!("DROP FUNCTION old; {}", define("gen_ulid()", "text", "base32(hex_id())")));
    superuser.run("DROP EXTENSION bet_uid");
    superuser.follow_hint("CREATE EXTENSION bet_uid", "42723");
    owner.expect_plan("VERBOSE SELECT gen_ulid()", "ids1.gen_ulid_text()");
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
