//! `adopt_generator`: native speed for a generator of any usual shape, under its own name.

use super::{HELPERS, define, installed, is_ordered, refused, section};
use crate::support::*;

const PLAIN_WAY: &str = "plain SQL";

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

#[test]
fn each_shape_is_adopted_by_its_owner_under_writes_and_survives_a_dump() {
    let (cluster, mut superuser, mut owner) = installed();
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
        let before = owner.run(&identity);
        let call = format!("CALL ids.adopt_generator('{name}')");
        let insert = format!("INSERT INTO t{n} SELECT FROM generate_series(1, 20)");
        let writers = writers::during(&cluster, &[&insert, &insert], || {
            drop(owner.run(&format!("{call}; {call}")))
        });
        let notices = owner.notices();
        assert!(
            notices.len() == 2 && notices.iter().all(|notice| notice.message().contains(native)),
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
    let (_cluster, _, mut owner) = installed();
    for (result, body, words, remedy) in [
        ("uuid", "gen_random_uuid()", "current time", "new column"),
        ("uuid", "hex_id(extract(epoch FROM now()))::uuid", "current time", "new column"),
        (
            "text",
            "hex_id(extract(epoch FROM now()) * 1000 + 3600000)",
            "current time",
            "new column",
        ),
        ("text", "'user_' || base32(hex_id())", "A sample is \"user_0", PLAIN_WAY),
        ("text", "NULL", "returned NULL", PLAIN_WAY),
        ("text", "1 / (random() * 0)", "division by zero", PLAIN_WAY),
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

#[test]
fn fixed_bits_are_refused() {
    let (_cluster, _, mut owner) = installed();
    for (expression, words) in [
        ("left(hex_id(), 12) || substr(gen_random_uuid()::text, 15)", "6 bits"),
        ("overlay(ids.gen_ulid_v7()::text PLACING '8' FROM 15)", "6 bits"),
        ("overlay(hex_id() PLACING '02a' FROM 13)", "12 bits"),
        ("left(ids.gen_ulid_v7()::text, 34) || '2a'", "8 bits"),
    ] {
        owner.run(&define("old()", "uuid", expression));
        refused(&mut owner, "old()", words);
    }
}

#[test]
fn a_generator_that_was_in_order_across_connections_stays_so() {
    let (cluster, _, mut owner) = installed();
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
    let (_cluster, _, mut owner) = installed();
    let ulid = "lower(base32(hex_id()))";
    let version_7 = "lower(ids.ulid_to_text(ids.gen_ulid_v7()))";
    let fixed = format!("'{SERVICE}'");
    let other = "0123456789abcdef";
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
fn a_cancel_while_sampling_is_no_refusal_and_gives_the_caller_back() {
    let (cluster, mut superuser, mut owner) = installed();
    owner.run("CREATE FUNCTION slow() RETURNS text LANGUAGE plpgsql AS 'BEGIN WHILE true LOOP END LOOP; END'");
    std::thread::scope(|scope| {
        scope.spawn(|| superuser.fails("CALL ids.adopt_generator('slow()')", "57014"));
        cluster.connect().wait_for(
            "SELECT bool_or(pg_cancel_backend(pid)) FROM pg_stat_activity
             WHERE query ^@ 'CALL' AND query_start < clock_timestamp() - interval '0.5 s'",
        );
    });
    superuser
        .expect("SELECT current_user, current_setting('transaction_read_only')", "postgres | off");
}

#[test]
fn a_wrapper_is_refused_but_the_generator_inside_is_adopted() {
    let (_cluster, _, mut owner) = installed();
    owner.run(&define("uuid_generate_v7()", "uuid", "overlay(hex_id() PLACING '7' FROM 13)"));
    owner.run(&define(
        "typeid(prefix text)",
        "text",
        "prefix || '_' || lower(ids.ulid_to_text(uuid_generate_v7()))",
    ));
    assert!(refused(&mut owner, "typeid(text)", "a prefix").contains(PLAIN_WAY));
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
    let (_cluster, mut superuser, mut owner) = installed();
    let call = "CALL ids.adopt_generator('old()')";
    owner.run(&(define("old()", "text", "base32(hex_id())") + " STABLE"));
    owner.follow_hint(call, "22023");
    superuser.run("REVOKE ALL ON FUNCTION ids.gen_ulid_text() FROM PUBLIC");
    superuser.follow_hint(call, "42501");
    owner.run(call);

    owner.run(&format!("DROP FUNCTION old; {}", define("gen_ulid()", "text", "base32(hex_id())")));
    superuser.run("DROP EXTENSION bet_uid");
    superuser.follow_hint("CREATE EXTENSION bet_uid", "42723");
    owner.run("CALL ids1.adopt_generator('gen_ulid()')");
    owner.expect_plan("VERBOSE SELECT gen_ulid()", "ids1.gen_ulid_text()");
}

#[test]
fn the_manuals_steps_work_and_so_does_the_way_back() {
    let cluster = Cluster::bare("");
    let owner = &mut portable::owned_database(&cluster, "owned", "");
    let old = define("generate_ulid()", "text", "base32(hex_id())");
    owner.run(&format!("{HELPERS}; {old}"));
    section("Adopt a function").run_in(&cluster, owner);
    assert!(is_ordered(owner, "SELECT generate_ulid()"));
    owner.run(&format!("{old}; DROP EXTENSION bet_uid"));
    assert!(!is_ordered(owner, "SELECT generate_ulid()"));
}
