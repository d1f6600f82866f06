//! What adoption knows to be harmless, and what it therefore refuses.

use super::{define, installed, is_ordered, refused};
use crate::support::*;

/// The ways in which applications make IDs: the result type, what follows it, and the native generator.
const USUAL: [(&str, &str, &str); 9] = [
    (
        "uuid",
        "LANGUAGE sql AS $$ SELECT (lpad(to_hex((extract(epoch FROM CURRENT_TIMESTAMP) * 1000)::bigint), 12, '0')
             || encode(gen_random_bytes(10), 'hex'))::uuid $$",
        "gen_ulid()",
    ),
    (
        "uuid",
        "LANGUAGE plpgsql AS $$ DECLARE ms bigint; tail text; BEGIN
             SELECT date_part('epoch', now()) * 1000, right(encode(digest(convert_to(uuid_generate_v4()::text, 'UTF8'), 'sha256'), 'hex'), 20) INTO ms, tail;
             RETURN format('%s%s', lpad(to_hex(ms), 12, '0'), tail);
         END $$",
        "gen_ulid()",
    ),
    (
        "text",
        "LANGUAGE plpgsql AS $$ DECLARE
             digits CONSTANT bytea := '0123456789ABCDEFGHJKMNPQRSTVWXYZ'; id text := '';
             ms bigint := extract(epoch FROM clock_timestamp()) * 1000; noise bytea := gen_random_bytes(16);
         BEGIN
             FOR place IN REVERSE 9..0 LOOP id := id || chr(get_byte(digits, (ms >> place * 5 & 31)::int)); END LOOP;
             FOR place IN 0..15 LOOP id := id || chr(get_byte(digits, get_byte(noise, place) % 32)); END LOOP;
             RETURN id;
         END $$",
        "gen_ulid_text()",
    ),
    (
        "varchar(26)",
        "LANGUAGE plpgsql AS $$ DECLARE
             digits char[] := string_to_array('0123456789abcdefghjkmnpqrstvwxyz', NULL); id text[];
             ms bigint := extract(epoch FROM statement_timestamp() AT TIME ZONE 'UTC') * 1000; place int := 26;
         BEGIN
             WHILE place > 10 LOOP id[place] := digits[1 + floor(random() * 32)]; place := place - 1; END LOOP;
             WHILE place > 0 LOOP id[place] := digits[1 + ms % 32]; ms := ms / 32; place := place - 1; END LOOP;
             RETURN array_to_string(id, '');
         END $$",
        "_bet_uid_gen_lowercase()",
    ),
    (
        "uuid",
        "LANGUAGE plpgsql AS $$ DECLARE bytes bytea := uuid_send(gen_random_uuid()); BEGIN
             bytes := substring(int8send((extract(epoch FROM now()) * 1000)::bigint) FROM 3) || substring(bytes FROM 7);
             RETURN encode(set_byte(bytes, 6, (B'0111' || get_byte(bytes, 6)::bit(4))::bit(8)::int), 'hex');
         END $$",
        "gen_ulid_v7()",
    ),
    (
        "uuid",
        "LANGUAGE sql AS $$ WITH clock AS (SELECT extract(epoch FROM clock_timestamp()) * 1000 AS ms)
             SELECT (lpad(to_hex(floor(ms)::bigint), 12, '0') || '7' || lpad(to_hex(floor(ms % 1 * 4096)::int), 3, '0') || tail)::uuid
             FROM clock, (SELECT right(replace(gen_random_uuid()::text, '-', ''), 16)) noise (tail) $$",
        "gen_ulid_v7()",
    ),
    ("text", "BEGIN ATOMIC SELECT base32(hex => hex_id()); END", "gen_ulid_text()"),
    ("uuid", "SET search_path = ids LANGUAGE sql AS 'SELECT gen_ulid(now())'", "gen_ulid()"),
    (
        "char(43)",
        "LANGUAGE plpgsql AS $$ DECLARE service CONSTANT text := 'wp9dvdgp4wfqmxq4'; BEGIN
             RETURN service || '-' || lower(base32(hex_id()));
         END $$",
        "gen_bet_uid",
    ),
];

#[test]
fn the_usual_generators_pass() {
    let (_cluster, mut superuser, mut owner) = installed();
    superuser.run("CREATE EXTENSION pgcrypto");
    if superuser.try_run("CREATE EXTENSION \"uuid-ossp\"").is_err() {
        skip("uuid_generate_v4(), as this server lacks uuid-ossp");
        superuser.run("CREATE FUNCTION uuid_generate_v4() RETURNS uuid RETURN gen_random_uuid()");
    }
    for (result, definition, native) in USUAL {
        owner.run(&format!("CREATE FUNCTION old() RETURNS {result} {definition}"));
        owner.run("CALL ids.adopt_generator('old()')");
        owner.expect_plan("VERBOSE SELECT old()", native);
        assert!(is_ordered(&mut owner, "SELECT old()"));
        owner.run("DROP FUNCTION old");
    }
}

/// Statements that do more than make an ID, and the cause that the refusal names.
const EFFECTS: [(&str, &str); 27] = [
    ("INSERT INTO public.issued VALUES (1)", "the statement INSERT"),
    (
        "WITH gone AS (DELETE FROM public.issued RETURNING 1) SELECT count(*) INTO n FROM gone",
        "the statement DELETE",
    ),
    ("TRUNCATE public.issued", "the statement TRUNCATE"),
    ("NOTIFY issued", "the statement NOTIFY"),
    ("SET LOCAL app.last_id = 'one'", "the statement SET"),
    ("RAISE NOTICE 'made one'", "the statement RAISE"),
    ("EXECUTE 'SELECT 1'", "the statement EXECUTE"),
    ("CALL public.noted()", "the statement CALL"),
    ("ASSERT n > 0", "the statement ASSERT"),
    ("BEGIN n := 1; EXCEPTION WHEN OTHERS THEN END", "an EXCEPTION clause"),
    ("PERFORM FROM public.issued", "a table or a view"),
    ("PERFORM pg_notify('issued', '')", "pg_notify"),
    ("n := nextval('public.counter')", "nextval"),
    ("DECLARE taken int := nextval('public.counter'); BEGIN END", "nextval"),
    ("PERFORM set_config('app.last_id', 'one', true)", "set_config"),
    ("PERFORM current_setting('app.debug', true)", "current_setting"),
    ("PERFORM lo_from_bytea(0, 'x')", "lo_from_bytea"),
    ("PERFORM pg_advisory_lock(1)", "pg_advisory_lock"),
    ("PERFORM length(session_user)", "the current user"),
    ("PERFORM public.lies()", "it calls public.lies(), which calls pg_catalog.nextval"),
    (
        "PERFORM public.defaulted()",
        "it calls public.defaulted(bigint), which calls pg_catalog.nextval",
    ),
    ("PERFORM 1 OPERATOR(public.###) 1", "which calls pg_catalog.nextval"),
    ("PERFORM public.definer()", "which is SECURITY DEFINER"),
    ("PERFORM public.opaque()", "which is not written in SQL or PL/pgSQL"),
    ("PERFORM 1::public.counted", "the type public.counted"),
    ("DECLARE checked public.counted; BEGIN END", "the type public.counted"),
    ("DECLARE whole public.issued; BEGIN n := whole.n; END", "a record variable"),
];

#[test]
fn every_effect_is_refused_even_where_no_call_reaches_it() {
    let (_cluster, mut superuser, mut owner) = installed();
    superuser.run(
        "GRANT CREATE ON SCHEMA ids TO owner;
         CREATE FUNCTION opaque() RETURNS int IMMUTABLE LANGUAGE internal AS 'pg_backend_pid'",
    );
    owner.run(
        "CREATE TABLE issued (n int); CREATE SEQUENCE counter; CREATE PROCEDURE noted() BEGIN ATOMIC END;
         CREATE FUNCTION lies() RETURNS bigint IMMUTABLE LANGUAGE sql AS $$ SELECT nextval('public.counter') $$;
         CREATE FUNCTION defaulted(n bigint DEFAULT nextval('counter')) RETURNS bigint RETURN n;
         CREATE FUNCTION added(int, int) RETURNS bigint RETURN nextval('counter');
         CREATE OPERATOR ### (FUNCTION = added, LEFTARG = int, RIGHTARG = int);
         CREATE FUNCTION definer() RETURNS int SECURITY DEFINER RETURN 1;
         CREATE DOMAIN counted AS int CHECK (nextval('counter') > 0)",
    );
    for (statement, words) in EFFECTS {
        for body in [
            format!("{statement}; RETURN public.hex_id()"),
            format!(
                "WHILE now() < '2000-01-01' LOOP {statement}; END LOOP; RETURN public.hex_id()"
            ),
        ] {
            owner.run(&format!(
                "CREATE OR REPLACE FUNCTION ids.old() RETURNS uuid LANGUAGE plpgsql AS $$ DECLARE n int; BEGIN {body}; END $$"
            ));
            assert!(refused(&mut owner, "ids.old()", words).contains("plain SQL"));
            let error = superuser.fails("CALL ids.adopt_gen_ulid('ids.old()')", "22023");
            assert!(error.message().contains(words), "{error}");
        }
    }
    owner.expect("SELECT count(*), nextval('counter') FROM issued", "0 | 1");
}

#[test]
fn a_branch_that_could_return_something_else_is_refused() {
    let (_cluster, _, mut owner) = installed();
    let later = "now() > '2100-01-01'";
    for (body, words) in [
        (format!("IF {later} THEN RETURN 'other'; END IF; RETURN hex_id()"), "the statement IF"),
        (format!("IF {later} THEN RAISE 'expired'; END IF; RETURN hex_id()"), "may raise an error"),
        (format!("RETURN CASE WHEN {later} THEN 'other' ELSE hex_id() END"), "a choice"),
        (format!("RETURN (SELECT hex_id() WHERE NOT {later})"), "a condition"),
        (format!("RETURN repeat('x', ({later})::int) || hex_id()"), "a condition"),
    ] {
        owner.run(&format!("CREATE OR REPLACE FUNCTION old() RETURNS text LANGUAGE plpgsql AS $$ BEGIN {body}; END $$"));
        refused(&mut owner, "old()", words);
    }
    owner.run(&format!("{} SET work_mem = '1MB'", define("old()", "text", "hex_id()")));
    refused(&mut owner, "old()", "a SET clause");
}

#[test]
fn a_helper_is_read_on_its_own_search_path() {
    let (_cluster, mut superuser, mut owner) = installed();
    superuser.run("CREATE SCHEMA other AUTHORIZATION owner");
    owner.run(
        "CREATE FUNCTION noise() RETURNS text RETURN ''; CREATE FUNCTION other.noise() RETURNS text RETURN pg_notify('a', '');
         CREATE FUNCTION helper() RETURNS text SET search_path = other LANGUAGE sql AS 'SELECT noise()'",
    );
    owner.run(&define("old()", "text", "hex_id() || noise() || helper()"));
    refused(&mut owner, "old()", "it calls other.noise(), which calls pg_catalog.pg_notify");
}

#[test]
fn code_that_is_too_deep_to_read_is_refused_and_rolled_back() {
    let (_cluster, _, mut owner) = installed();
    let mut call = |depth: usize| {
        let deep = format!("hex_id(){}", " || ''".repeat(depth));
        owner.run(&format!(
            "DO $outer$ BEGIN
                 {}; CALL ids.adopt_generator('old()'); RAISE SQLSTATE '22023';
             EXCEPTION WHEN invalid_parameter_value THEN END $outer$",
            define("old()", "text", &deep)
        ));
        owner.expect("SELECT to_regproc('old')", "NULL");
    };
    // At some depth between these, PostgreSQL's parser still has enough stack and our reader has not.
    (1000..=10_000).step_by(1000).for_each(&mut call);
}

/// A generator of bet UIDs, which runs these statements first.
fn bet(parameter: &str, statements: &str, service: &str) -> String {
    format!(
        "DROP FUNCTION IF EXISTS bet; CREATE FUNCTION bet({parameter}) RETURNS text LANGUAGE plpgsql AS $body$
         DECLARE copy text; BEGIN {statements} RETURN concat({service}, '-', lower(base32(hex_id()))); END $body$"
    )
}

#[test]
fn a_generator_may_refuse_only_an_invalid_service() {
    let (_cluster, _, mut owner) = installed();
    let guarded = |parameter, condition| {
        let check = format!(
            "IF {condition} THEN RAISE 'bad service %', s USING ERRCODE = '22023'; END IF; copy := s;"
        );
        bet(parameter, &check, "copy")
    };
    for parameter in ["s text", "s char(16)", "s varchar"] {
        for condition in [
            "s IS NULL OR s !~ '^[0-9a-z]{16}$'",
            "length(s) <> 16",
            "NOT (s ~ '^[0-9a-hjkmnp-tv-z]{16}$')",
            "NOT ids.is_service_uid(s)",
        ] {
            owner.run(&guarded(parameter, condition));
            owner.run("CALL ids.adopt_generator('bet'::regproc::oid::regprocedure)");
            owner.fails("SELECT bet('bad')", "22P02");
        }
    }
    for condition in [
        &format!("s = '{SERVICE}'")[..],
        "s IS NULL OR s !~ '^[a-z]{16}$'",
        "s !~ '^z[0-9a-z]{15}$'",
        "length(s) <> 16 OR now() > '2100-01-01'",
        "length(replace(s, '0', '')) <> 16",
    ] {
        owner.run(&guarded("s text", condition));
        refused(&mut owner, "bet(text)", "may raise an error");
    }
}

#[test]
fn a_service_that_could_change_is_refused() {
    let (_cluster, _, mut owner) = installed();
    owner.run(&format!(
        "CREATE TABLE config AS SELECT '{SERVICE}' AS service; SET app.service = '{SERVICE}';
         CREATE FUNCTION folded() RETURNS text IMMUTABLE RETURN (TABLE config);
         CREATE FUNCTION inlined() RETURNS text IMMUTABLE RETURN '{SERVICE}';
         CREATE FUNCTION same(text) RETURNS text RETURN $1"
    ));
    let fixed = &format!("'{SERVICE}'")[..];
    let alters = "does more with its service";
    for (parameter, statements, service, words) in [
        ("", "", "(TABLE config)", "a table or a view"),
        ("", "", "folded()", "a table or a view"),
        ("", "", "current_setting('app.service')", "current_setting"),
        ("", "", "inlined()", "its service may change"),
        ("", "", "left(md5(current_date::text), 16)", "its service may change"),
        (
            "",
            "",
            &format!(
                "(ARRAY[{fixed}, '0123456789abcdef'])[extract(year FROM now())::int / 2100 + 1]"
            ),
            "may change",
        ),
        ("", "", "left(md5(random()::text), 16)", "a prefix"),
        ("s text", "", fixed, "not the service"),
        ("s text", "", &format!("coalesce(s, {fixed})"), "a choice"),
        ("s text", "", "lower(s)", alters),
        ("s text", "", "same(s)", alters),
        ("s text", "copy := s;", "replace(copy, '0', '1')", alters),
        ("s text", "", "(SELECT translate(v, '0', '1') FROM (SELECT s) given (v))", alters),
        (&format!("s text DEFAULT lower({fixed})"), "", "s", "default"),
    ] {
        owner.run(&bet(parameter, statements, service));
        refused(&mut owner, if parameter.is_empty() { "bet()" } else { "bet(text)" }, words);
    }
}

#[test]
fn a_generator_whose_defaults_pass_another_prefix_is_refused() {
    let (_cluster, _, mut owner) = installed();
    let words = "not a valid service";
    owner.run(&bet("s text DEFAULT 'user'", "", "s"));
    refused(&mut owner, "bet(text)", words);

    owner.run(&bet("s text", "", "s"));
    owner.run(&format!("CREATE TABLE bets (id text DEFAULT bet('{SERVICE}'))"));
    for (create, drop) in [
        ("CREATE TABLE users (id text DEFAULT bet('user'))", "DROP TABLE users"),
        (
            "CREATE TABLE users (id char(31) DEFAULT upper(bet(s => 'user'::varchar)))",
            "DROP TABLE users",
        ),
        ("CREATE TABLE users (id text DEFAULT bet(NULL))", "DROP TABLE users"),
        ("CREATE DOMAIN user_id AS text DEFAULT bet('user')", "DROP DOMAIN user_id"),
    ] {
        owner.run(create);
        refused(&mut owner, "bet(text)", words);
        owner.run(drop);
    }
    owner.run("CALL ids.adopt_generator('bet(text)')");
    assert!(is_ordered(&mut owner, "INSERT INTO bets DEFAULT VALUES RETURNING id"));
}
