//! `adopt_generator`: native speed for a generator of any usual shape, under its own name.

use crate::support::*;

/// The result type, the old body, and the native function that it should get.
const SHAPES: [(&str, &str, &str); 9] = [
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
    for (result, body, words) in [
        ("uuid", "gen_random_uuid()", "whose time as a ULID would be"),
        ("uuid", "hex_id(extract(epoch FROM now()))::uuid", "would be 1970"),
        (
            "text",
            "base32(hex_id(extract(epoch FROM now() + interval '1 hour') * 1000))",
            "whose time",
        ),
        ("text", "'user_' || base32(hex_id()) || '!'", "A sample is \"user_0"),
        ("text", "NULL", "returned NULL"),
        ("text", "1 / (random() * 0)", "division by zero"),
    ] {
        owner.run(&format!("DROP FUNCTION IF EXISTS old; {}", define("old()", result, body)));
        assert!(refused(&mut owner, "old()", words).contains("new column"));
    }
    for (name, result, body, words) in [
        ("strict_key()", "not_now", "hex_id()::uuid", "its domain refuses"),
        ("number()", "bigint", "1", "one uuid or one text"),
        ("many()", "SETOF uuid", "", "one uuid or one text"),
        ("sharded(int)", "uuid", "hex_id()::uuid", "only you know"),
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
const LOSSES: [(&str, &str); 11] = [
    ("INSERT INTO issued VALUES (1); RETURN hex_id()", "it writes"),
    (
        "BEGIN INSERT INTO issued VALUES (1); EXCEPTION WHEN OTHERS THEN END; RETURN hex_id()",
        "it writes",
    ),
    (
        "RETURN left(hex_id(), 28) || lpad(to_hex(nextval('counter')), 4, '0')",
        "draws from a sequence",
    ),
    (
        "BEGIN PERFORM nextval('counter'); EXCEPTION WHEN OTHERS THEN END; RETURN hex_id()",
        "draws from a sequence",
    ),
    ("RETURN left(hex_id(), 12) || substr(gen_random_uuid()::text, 15)", "version 4"),
    ("RETURN overlay(ids.gen_ulid_v7()::text PLACING '8' FROM 15)", "version 8"),
    ("RETURN overlay(hex_id() PLACING '02a' FROM 13)", "12 of those bits never changed"),
    ("RETURN left(ids.gen_ulid_v7()::text, 34) || '2a'", "8 of those bits never changed"),
    (
        "RETURN left(hex_id(), 24) || lpad(to_hex(pg_backend_pid()), 8, '0')",
        "32 of those bits never changed",
    ),
    ("RETURN ids.gen_monotonic_ulid()", "count up"),
    (
        "RETURN lpad(to_hex(floor(extract(epoch FROM clock_timestamp()) * 65536000)::bigint), 16, '0') || left(md5(random()::text), 16)",
        "in order across connections",
    ),
];

#[test]
fn what_would_be_lost_is_named_by_a_refusal_or_a_warning() {
    let (_cluster, mut superuser, mut owner) = server();
    superuser.run("GRANT CREATE ON SCHEMA ids TO owner");
    owner.run("CREATE TABLE issued (n int); CREATE SEQUENCE counter");
    for (body, words) in LOSSES {
        owner.run(&format!(
            "CREATE OR REPLACE FUNCTION ids.old() RETURNS uuid LANGUAGE plpgsql AS $$ BEGIN {body}; END $$"
        ));
        refused(&mut owner, "ids.old()", words);
        superuser.run("BEGIN; CALL ids.adopt_gen_ulid('ids.old()'); ROLLBACK");
        let warnings = superuser.warnings();
        assert!(warnings.len() == 1 && warnings[0].to_string().contains(words), "{warnings:?}");
    }
    owner.expect("SELECT count(*), nextval('counter') FROM issued", "0 | 1");

    // Neither a transaction's ID nor a setting is a write.
    let harmless = "left(hex_id(), 12) || left(md5(set_config('my.last', txid_current() || random()::text, false)), 20)";
    owner.run(&format!(
        "{}; CALL ids.adopt_generator('mine()')",
        define("mine()", "uuid", harmless)
    ));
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

    owner.run(&format!(
        "SET app.service = {fixed}; CREATE TABLE platform AS SELECT {fixed} AS service"
    ));
    for (signature, service, words) in [
        ("a()", "(TABLE platform)", "looks its service up"),
        (
            "b()",
            &format!("coalesce(current_setting('app.service', true), {fixed})"),
            "looks its service up",
        ),
        (
            "chosen()",
            &format!("CASE current_database() WHEN 'prod' THEN {fixed} ELSE '{other}' END"),
            "looks its service up",
        ),
        ("noted()", &format!("/* as in {BET} */ (TABLE platform)"), "looks its service up"),
        ("c(text)", "lower($1)", "uppercase"),
        ("d(text)", &format!("coalesce($1, {fixed})"), "NULL"),
        ("e(text)", &fixed, "arguments other than the service"),
        ("f()", "left(md5(random()::text), 16)", "no IDs with the current time"),
    ] {
        owner.run(&define(signature, "text", &format!("{service} || '-' || {ulid}")));
        refused(&mut owner, signature, words);
    }
    owner.run(&define(
        "g(s text DEFAULT current_setting('app.service'))",
        "text",
        &format!("s || '-' || {ulid}"),
    ));
    refused(&mut owner, "g(text)", "default");
}

#[test]
fn a_hints_body_keeps_the_prefix_the_case_and_the_version() {
    let (_cluster, _, mut owner) = server();
    let (upper, lower, hex) = ("[0-9A-Z]{26}", "[0-9a-z]{26}", "[0-9a-f]");
    let uuid =
        |version| format!("{hex}{{8}}-{hex}{{4}}-{version}{hex}{{3}}-[89ab]{hex}{{3}}-{hex}{{12}}");
    let comb = "left(hex_id(), 12) || substr(gen_random_uuid()::text, 15)";
    let at = "hex_id(extract(epoch FROM $1) * 1000)";
    // The parameters, the result type, the old body, a value made of a call, and its pattern.
    for (parameters, result, body, value, pattern) in [
        ("", "text", "'it''s_é\\' || base32(hex_id())", "old()", format!("it''s_é\\\\{upper}")),
        ("", "text", "'user_' || lower(base32(hex_id()))", "old()", format!("user_{lower}")),
        ("", "text", "'ord-' || ids.gen_ulid_v7()", "old()", format!("ord-{}", uuid(7))),
        ("", "text", "'X' || upper(hex_id())", "old()", "X[0-9A-F]{32}".into()),
        (
            "",
            "text",
            "'t_' || ids.ulid_to_text(ids.gen_ulid_v7())",
            "ids.ulid_from_text(substr(old(), 3))",
            uuid(7),
        ),
        ("", "uuid", comb, "old()", uuid(4)),
        ("", "uuid", "gen_random_uuid()", "old()", uuid(4)),
        ("", "bytea", "uuid_send(ids.gen_ulid_v7())", "encode(old(), 'hex')::uuid", uuid(7)),
        (
            "p text DEFAULT 'a'",
            "text",
            "p || '_' || lower(base32(hex_id()))",
            "old() || old('b')",
            format!("a_{lower}b_{lower}"),
        ),
        (
            "text, text",
            "text",
            "upper($2) || $1 || base32(hex_id())",
            "old('a', 'b')",
            format!("Ba{upper}"),
        ),
        (
            "timestamptz",
            "text",
            &format!("base32({at})"),
            &format!("old('{TIME}')"),
            "01KRRH7XN3[0-9A-Z]{16}".into(),
        ),
        (
            "timestamptz",
            "uuid",
            &format!("overlay({at} PLACING '7' FROM 13)"),
            &format!("old('{TIME}')"),
            "019e3113-f6a3-7.*".into(),
        ),
        (
            "text, timestamptz",
            "text",
            &format!("$1 || '-' || lower(base32({}))", at.replace("$1", "$2")),
            &format!("old('{SERVICE}', '{TIME}')"),
            format!("{}.{{16}}", &BET[..27]),
        ),
        (
            "",
            "text",
            &format!("'{SERVICE}-' || lower(ids.ulid_to_text(ids.gen_monotonic_ulid()))"),
            "old()",
            format!("{SERVICE}-{lower}"),
        ),
    ] {
        owner.run(&format!(
            "DROP FUNCTION IF EXISTS old; {}",
            define(&format!("old({parameters})"), result, body)
        ));
        let matches =
            format!("SELECT bool_and(({value})::text ~ '^{pattern}$') FROM generate_series(1, 20)");
        owner.expect(&matches, "t");
        owner.follow_hint("CALL ids.adopt_generator('old'::regproc::oid::regprocedure)", "22023");
        owner.expect("SELECT prosqlbody IS NOT NULL FROM pg_proc WHERE proname = 'old'", "t");
        owner.expect(&matches, "t");
    }
}

#[test]
fn a_body_that_could_give_other_ids_is_not_offered() {
    let (_cluster, _, mut owner) = server();
    owner.run(&format!("CREATE TABLE platform AS SELECT '{SERVICE}' AS service"));
    let micros = "(SELECT lpad(to_hex(us / 1000), 12, '0') || lpad(to_hex(us % 1000), 4, '0') || left(md5(random()::text), 16)
                   FROM (SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint) t (us))";
    for (parameters, body) in [
        ("p text", "left(p, 3) || '_' || hex_id()"),
        ("p text", "initcap(p) || '_' || hex_id()"),
        ("p text", "lower(p) || '_' || hex_id()"),
        ("p text", "coalesce(p || '_', '') || hex_id()"),
        ("t timestamptz", "hex_id(extract(epoch FROM coalesce(t, now())) * 1000)"),
        ("t timestamp", "hex_id(extract(epoch FROM t) * 1000)"),
        ("p text DEFAULT ('{01KRRH7XN3QQ5E69GN58WKJT38}'::ulid[])[1]", "p || hex_id()"),
        ("", "to_char(now(), 'YYYY-') || hex_id()"),
        ("", "(TABLE platform) || '-' || lower(base32(hex_id()))"),
        ("", micros),
    ] {
        owner.run(&format!(
            "DROP FUNCTION IF EXISTS old; {}",
            define(&format!("old({parameters})"), "text", body)
        ));
        let error =
            owner.fails("CALL ids.adopt_generator('old'::regproc::oid::regprocedure)", "22023");
        assert!(error.hint().unwrap().starts_with("To keep what it does"), "{body}: {error}");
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
fn a_wrapper_is_refused_in_favour_of_the_generator_inside() {
    let (_cluster, _, mut owner) = server();
    owner.run(&define("uuid_generate_v7()", "uuid", "overlay(hex_id() PLACING '7' FROM 13)"));
    owner.run(&define(
        "typeid(prefix text)",
        "text",
        "prefix || '_' || lower(ids.ulid_to_text(uuid_generate_v7()))",
    ));
    owner.follow_hint("CALL ids.adopt_generator('typeid(text)')", "22023");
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
    db.follow_hint("CALL adopt_generator('\"café\"()')", "22023");
    db.expect("SELECT left(\"café\"(), 2)", "é_");
    db.run(&format!(
        "CREATE FUNCTION bet(s text DEFAULT '{SERVICE}') RETURNS text RETURN gen_bet_uid(s); CALL adopt_generator('bet(text)')"
    ));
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
        // Some of these write, and are refused.
        let _ = superuser.try_run("CALL ids.adopt_generator('ids.gen_ulid_old()')");
        superuser.expect(state, "f | NULL | 0 | \"$user\", public");
        let notices = superuser.notices();
        let runs: Vec<_> =
            notices.iter().filter_map(|it| it.message().strip_prefix("runs as ")).collect();
        assert!(runs.len() >= 2 && runs.iter().all(|user| *user == "owner"), "{runs:?}");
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
