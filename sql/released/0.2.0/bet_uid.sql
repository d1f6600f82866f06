-- The SQL edition of bet_uid 0.2.0. It creates its objects in the current schema, or updates them.
-- It is one statement, so it does all of that or nothing.
DO $install$
DECLARE
    path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    home CONSTANT pg_catalog.name := pg_catalog.current_schema();
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    IF home IS NULL THEN
        RAISE invalid_schema_name USING MESSAGE = 'no schema has been selected to create in';
    ELSIF EXISTS (SELECT FROM pg_extension WHERE extname = 'bet_uid') THEN
        RAISE duplicate_object USING
            MESSAGE = 'this database has the bet_uid extension', HINT = 'Use ALTER EXTENSION bet_uid UPDATE.';
    ELSIF EXISTS (SELECT FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
                  WHERE (nspname, proname) = (home, '_bet_uid_sql_edition')
                      AND string_to_array(substring(pg_get_function_sqlbody(p.oid) FROM '[0-9]+[.][0-9]+[.][0-9]+'), '.')::int[]
                          > string_to_array('0.2.0', '.')::int[]) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'a later version of bet_uid is already installed';
    END IF;
    PERFORM set_config('search_path', format('%I, pg_temp', home), true);
    EXECUTE $script$
-- The extension is trusted, so its scripts run as a superuser in a schema where anyone may have
-- created objects. That schema stays on the search path, where event triggers expect it. So every
-- call outside a DO block has exactly the declared argument types, and no overload is a better match.
-- The schema's name never enters the text of a script: older servers do not escape it.
--
-- This block refuses, with a remedy, any object that would collide with one of ours.
DO $$
DECLARE
    path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    home_name CONSTANT pg_catalog.name := pg_catalog.current_schema();
    home regnamespace;
    extension oid;
    members oid[];
    sql_edition int[];
    obstacle record;
    spare text;
    steps text;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    home := (SELECT oid FROM pg_namespace WHERE nspname = home_name);
    extension := (SELECT oid FROM pg_extension WHERE extname = 'bet_uid');
    members := ARRAY(SELECT objid FROM pg_depend
                     WHERE (refclassid, refobjid, deptype) = ('pg_extension'::regclass, extension, 'e'));
    SELECT string_to_array(substring(pg_get_function_sqlbody(oid) FROM '[0-9]+[.][0-9]+[.][0-9]+'), '.') INTO sql_edition
    FROM pg_proc WHERE (pronamespace, proname) = (home, '_bet_uid_sql_edition') AND oid <> ALL (members);
    IF sql_edition IS NOT NULL AND extension IS NOT NULL THEN
        RAISE duplicate_object USING
            MESSAGE = format('the SQL edition of bet_uid is already in schema %s', home),
            HINT = 'Keep it, or have a superuser run to_native.sql to turn it into the native extension.';
    END IF;

    WITH released (version, signatures) AS (VALUES
        ('{0,1,0}'::int[], 'gen_ulid() gen_ulid(timestamptz) gen_monotonic_ulid() gen_bet_uid(text)
            gen_bet_uid(text,timestamptz) is_bet_uid(text) is_service_uid(text) is_ulid(text)
            bet_uid_normalize(text) bet_uid_inspect(text) bet_uid_time(text) bet_uid_service(text)
            bet_uid_ulid(text) make_bet_uid(text,uuid) ulid_time(uuid) ulid_time(text) ulid_to_text(uuid)
            ulid_from_text(text) ulid_from_uuid(uuid) ulid_from_ksuid(text)
            ulid_from_snowflake(int8,timestamptz) ulid_from_snowflake(int8,timestamptz,int4)
            ulid_min(timestamptz) ulid_max(timestamptz) bet_uid_min(text,timestamptz)
            bet_uid_max(text,timestamptz) ulid_within(uuid,tstzrange) bet_uid_within(text,text,tstzrange)
            bet_uid_within(bpchar,text,tstzrange) adopt_gen_ulid(regprocedure)
            _bet_uid_length_ok(text) _bet_uid_case_ok(text) _bet_uid_separator_ok(text)
            _bet_uid_characters_ok(text) _bet_uid_range_ok(text) _bet_uid_service_length_ok(text)
            _bet_uid_service_case_ok(text) _bet_uid_service_characters_ok(text) _bet_uid_first(tstzrange)
            _bet_uid_last(tstzrange) _bet_uid_bound(text,uuid) _bet_uid_lock_writers(regprocedure)'),
        ('{0,2,0}', 'gen_ulid_text() gen_ulid_v7() adopt_generator(regprocedure)
            bet_uid_within(%s,text,tstzrange) _bet_uid_gen_lowercase() _bet_uid_support(internal)
            _bet_uid_after(timestamptz,bool) _bet_uid_before(timestamptz,bool) _bet_uid_instant(timestamp)
            _bet_uid_midnight(date) _bet_uid_key(text,uuid) _bet_uid_quiet_time(text)
            _bet_uid_quiet_service(text) _bet_uid_lock(oid,bool) _bet_uid_lock_tables(_regclass)
            _bet_uid_sample(oid) _bet_uid_shape(regprocedure,text) _bet_uid_run(text,text)
            _bet_uid_adopt_gen_ulid(regprocedure,text) _bet_uid_add_member(regprocedure,text)
            _bet_uid_adopt_generator(regprocedure,text) _bet_uid_ulid(numeric,text) _bet_uid_ms(timestamptz)
            _bet_uid_decode(text) _bet_uid_sql_edition() _bet_uid_raise(text,text)
            _bet_uid_scan(text,text,bool,bool) _bet_uid_ends(tstzrange) _bet_uid_ordered(text)')
    ), wanted AS (
        SELECT part[1] AS name, string_to_array(part[2], ',')::regtype[]::oid[] AS types
        FROM released, regexp_matches(signatures, '([a-z0-9_]+)[(]([a-z0-9_,]*)[)]', 'g') AS part
        WHERE (version <= sql_edition) IS NOT TRUE
    ), named AS (
        SELECT wanted.*, p.oid, pronargs, pronargdefaults, prorettype,
               pronargs = 0 AND (prokind, proretset, provolatile) = ('f', false, 'v') AND EXISTS (
                   SELECT FROM pg_type t WHERE t.oid = prorettype AND (typcategory = 'S' OR typoutput = 'uuid_out'::regproc)
               ) AS is_generator
        FROM wanted JOIN pg_proc p ON (proname, pronamespace) = (name, home)
        WHERE ARRAY(SELECT unnest(proargtypes) LIMIT cardinality(types)) = types
            AND pronargs - pronargdefaults <= cardinality(types)
    )
    -- An overload with defaults is in the way too, because it makes calls ambiguous.
    SELECT 'ROUTINE' AS kind, oid::regprocedure::text AS identity, name, '42723' AS code, prorettype,
           is_generator AND name ~ '^gen_ulid' AND NOT EXISTS (
               SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_proc'::regclass, oid, 'e')) AS adoptable
    INTO obstacle FROM named
    WHERE (name, types) NOT IN (SELECT name, types FROM named WHERE oid = ANY (members))
    UNION ALL
    SELECT 'TYPE', oid::regtype::text, typname, '42710', NULL, false FROM pg_type
    WHERE typnamespace = home AND typname IN ('bet_uid', 'service_uid') AND oid <> ALL (members)
        AND sql_edition IS NULL
    ORDER BY adoptable, identity LIMIT 1;

    IF FOUND THEN
        spare := (SELECT name FROM generate_series(0, 99) n, concat('ids', nullif(n, 0)) name
                  WHERE to_regnamespace(name) IS NULL LIMIT 1);
        steps := format('CREATE SCHEMA %1$s; GRANT USAGE ON SCHEMA %1$s TO PUBLIC; ', spare) || CASE
            WHEN extension IS NULL THEN format('SET search_path = %s; -- and run this file again', spare)
            ELSE format('CREATE EXTENSION bet_uid SCHEMA %s;', spare) END;
        RAISE USING
            ERRCODE = obstacle.code,
            MESSAGE = format('%s %s already exists', CASE obstacle.kind WHEN 'TYPE' THEN 'type' ELSE 'function' END,
                             obstacle.identity),
            HINT = CASE
                WHEN members <> '{}' OR sql_edition IS NOT NULL THEN format(
                    'Rename it, change the code that calls it by name, and update again: ALTER %s %s RENAME TO %s_old;',
                    obstacle.kind, obstacle.identity, obstacle.name)
                WHEN NOT obstacle.adoptable OR EXISTS (
                    SELECT FROM pg_extension WHERE oid = extension AND extversion ~ 'sql') OR extension IS NULL
                THEN 'Give bet_uid a schema of its own: ' || steps
                WHEN obstacle.name = 'gen_ulid' AND obstacle.prorettype = 'uuid'::regtype THEN format(
                    'If it makes UUIDv7, give bet_uid another schema and use adopt_generator. If it makes ULIDs, '
                    'replace it in place as a superuser: BEGIN; ALTER FUNCTION %s RENAME TO gen_ulid_old; '
                    'CREATE EXTENSION bet_uid SCHEMA %s; CALL %2$s.adopt_gen_ulid(%L); COMMIT;',
                    obstacle.identity, home, format('%s.gen_ulid_old()', home))
                ELSE format('Give bet_uid a schema of its own, and make your function native: %s '
                            'CALL %s.adopt_generator(%L);', steps, spare, obstacle.identity)
            END;
    END IF;
    PERFORM set_config('search_path', path, true);
END
$$;
-- The SQL edition must work under any search path. A RETURN body is bound when it is created, so
-- those call each other, and give every call its exact argument types so that no one's overload is
-- a better match. A PL/pgSQL body sets its own path, and so can call only PostgreSQL.
--
-- An index keeps its expression with calls inlined. So a function that calls a helper which the
-- native edition lacks does so in a sub-select, which is never inlined.

CREATE OR REPLACE FUNCTION _bet_uid_sql_edition() RETURNS text IMMUTABLE PARALLEL SAFE RETURN '0.2.0';
COMMENT ON FUNCTION _bet_uid_sql_edition() IS 'internal: the version of the SQL edition';

-- VOLATILE, so that the planner does not call it ahead of the test that guards it.
CREATE OR REPLACE FUNCTION _bet_uid_raise(code text, message text) RETURNS text
    VOLATILE PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
    RAISE USING ERRCODE = code, MESSAGE = message;
END
$$;
COMMENT ON FUNCTION _bet_uid_raise(text, text) IS 'internal: raises an error';

-- The one parser, which follows src/id/text.rs. `kind` is 'bet UID', 'service UID', 'ULID' or 'KSUID'.
-- `stored` is the stored spelling, or a UUID's 32 digits. `problem` is empty if there is none.
CREATE OR REPLACE FUNCTION _bet_uid_scan(id text, kind text, lenient boolean, raising boolean,
                                         OUT stored text, OUT problem text, OUT at int, OUT detail text)
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    encoding CONSTANT text := getdatabaseencoding();
    is_latin CONSTANT boolean := encoding ^@ 'LATIN' OR encoding ^@ 'ISO_8859' OR encoding ^@ 'WIN' AND encoding <> 'WIN866';
    expected CONSTANT int := CASE kind WHEN 'bet UID' THEN 43 WHEN 'service UID' THEN 16 WHEN 'ULID' THEN 26 ELSE 27 END;
    rest text COLLATE "C" := CASE WHEN octet_length(id) <= 256 THEN id ELSE '' END;
    spelled text COLLATE "C";
    found text COLLATE "C";
    blanks text := E' \t\n\x0b\f\r';
    skipped int := 0;
BEGIN
    IF lenient THEN
        IF encoding = 'UTF8' THEN
            blanks := blanks || convert_from(decode('efbbbf c2a0 e28087 e280af e2808b e2808c e2808d e281a0', 'hex'), 'UTF8');
        ELSIF is_latin THEN
            blanks := blanks || chr(160);
        END IF;
        skipped := length(rest) - length(ltrim(rest, blanks));
        rest := btrim(rest, blanks);
    END IF;
    spelled := CASE WHEN lenient AND kind <> 'KSUID' THEN translate(lower(rest), 'ilo', '110') ELSE rest END;
    problem := '';

    IF kind = 'ULID' AND length(rest) <> 26
        AND lower(rest) ~ '^((urn:uuid:)?[0-9a-f]{4}(-?[0-9a-f]{4}){7}|[{][0-9a-f]{4}(-?[0-9a-f]{4}){7}[}])$' THEN
        stored := right(translate(rest, '{-}', ''), 32);
        RETURN;
    ELSIF rest ~ E'[^\x01-\x7f]' THEN
        problem := 'character';
        at := length(substring(rest FROM E'^[\x01-\x7f]*')) + 1;
    ELSIF length(rest) <> expected THEN
        problem := 'length';
    ELSE
        IF kind = 'bet UID' THEN
            spelled := overlay(spelled PLACING CASE
                WHEN substr(spelled, 17, 1) = '-' OR lenient AND substr(spelled, 17, 1) = '_' THEN '0' ELSE '?' END FROM 17);
        END IF;
        at := length(substring(spelled FROM CASE kind WHEN 'KSUID' THEN '^[0-9A-Za-z]*' ELSE '^[0-9a-hjkmnp-tv-z]*' END)) + 1;
        IF at <= expected THEN
            problem := CASE WHEN (kind, at) = ('bet UID', 17) THEN 'separator'
                            WHEN substr(spelled, at, 1) ~ '[A-HJKMNP-TV-Z]' THEN 'uppercase' ELSE 'character' END;
        ELSE
            at := CASE kind WHEN 'bet UID' THEN 18 ELSE 1 END;
            IF (CASE kind WHEN 'service UID' THEN false WHEN 'KSUID' THEN spelled > 'aWgEPTl1tmebfsQzFP4bxwgy80V'
                          ELSE substr(spelled, at, 1) > '7' END) THEN
                problem := 'overflow';
            ELSE
                stored := CASE kind WHEN 'bet UID' THEN overlay(spelled PLACING '-' FROM 17) ELSE spelled END;
                RETURN;
            END IF;
        END IF;
    END IF;

    found := substr(rest, at, 1);
    IF found ~ E'[ -~\t\n\r]' THEN
        found := replace(to_json(found)::text, '''', E'\\''');
    ELSIF found ~ E'[\x01-\x7f]' THEN
        found := format(E'"\\x%s"', lpad(to_hex(ascii(found)), 2, '0'));
    ELSIF encoding IN ('UTF8', 'LATIN1') OR is_latin AND convert_to(found, encoding) = decode('a0', 'hex') THEN
        found := upper(to_hex(ascii(found)) COLLATE "C");
        found := lpad(found, greatest(length(found), 4), '0');
        found := concat('U+', found, ' (' || ('{"00A0": "no-break space", "200B": "zero-width space",
            "2010": "Unicode hyphen", "2011": "no-break hyphen", "2013": "en dash", "2014": "em dash",
            "2212": "minus sign", "FEFF": "byte order mark"}'::jsonb ->> found) || ')');
    ELSE
        found := encode(convert_to(CASE WHEN is_latin THEN found ELSE substr(rest, at) END, encoding), 'hex');
        found := format('"%s"', regexp_replace(substring(found FROM '^(?:[89a-f].){1,4}'), '..', E'\\\\x\\&', 'g'));
    END IF;
    at := at + skipped;
    detail := CASE problem
        WHEN 'length' THEN format('Wrong length: expected %s characters, found %s.', expected,
            CASE WHEN octet_length(id) > 256 THEN octet_length(id) || ' bytes' ELSE length(rest)::text END)
        WHEN 'uppercase' THEN format('Found uppercase %s at position %s.', found, at)
        WHEN 'separator' THEN format('Wrong separator %s at position %s: expected "-".', found, at)
        WHEN 'character' THEN format('Invalid character %s at position %s.', found, at)
        WHEN 'overflow' THEN CASE kind WHEN 'KSUID' THEN 'The value overflows a KSUID''s 160 bits.'
            ELSE format('%s at position %s overflows: a ULID starts with 0 to 7.', found, at) END END;
    IF raising THEN
        RAISE invalid_text_representation USING DETAIL = detail, MESSAGE = CASE
            WHEN octet_length(id) > 256 THEN format('invalid %s of %s bytes', kind, octet_length(id))
            ELSE format('invalid %s: "%s"', kind, regexp_replace(left(id, 64) COLLATE "C", '[^ -~]', '?', 'g')) END;
    END IF;
END
$$;
COMMENT ON FUNCTION _bet_uid_scan(text, text, boolean, boolean) IS 'internal: reads an ID, or says what is wrong with it';
-- These give NULL for NULL without being STRICT, which would keep them from being inlined. A pattern
-- with counts would be four times as slow as one without, beside separate tests of the lengths.

CREATE OR REPLACE FUNCTION is_bet_uid(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND id COLLATE "C" LIKE '________________-%'::text
       AND id COLLATE "C" ~ '^[0-9a-hjkmnp-tv-z]+-[0-7][0-9a-hjkmnp-tv-z]+$'::text;

CREATE OR REPLACE FUNCTION is_service_uid(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 16 AND id COLLATE "C" !~ '[^0-9a-hjkmnp-tv-z]'::text;

CREATE OR REPLACE FUNCTION is_ulid(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 26 AND id COLLATE "C" ~ '^[0-7][0-9a-hjkmnp-tv-zA-HJKMNP-TV-Z]+$'::text;

-- Each check of a domain first does the least work that can rule its problem out.
CREATE OR REPLACE FUNCTION _bet_uid_length_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'length';

CREATE OR REPLACE FUNCTION _bet_uid_case_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND lower(id COLLATE "C") = id
        OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'uppercase';

CREATE OR REPLACE FUNCTION _bet_uid_separator_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND id COLLATE "C" LIKE '________________-%'::text
        OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'separator';

CREATE OR REPLACE FUNCTION _bet_uid_characters_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN is_bet_uid(id) OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'character';

CREATE OR REPLACE FUNCTION _bet_uid_range_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND id COLLATE "C" LIKE '_________________0%'::text
        OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'overflow';

CREATE OR REPLACE FUNCTION _bet_uid_service_length_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 16 OR (_bet_uid_scan(id, 'service UID', false, false)).problem <> 'length';

CREATE OR REPLACE FUNCTION _bet_uid_service_case_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN is_service_uid(id) OR (_bet_uid_scan(id, 'service UID', false, false)).problem <> 'uppercase';

CREATE OR REPLACE FUNCTION _bet_uid_service_characters_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN is_service_uid(id) OR (_bet_uid_scan(id, 'service UID', false, false)).problem <> 'character';

CREATE OR REPLACE FUNCTION bet_uid_normalize(id text) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN is_bet_uid(id) THEN id ELSE (SELECT stored FROM _bet_uid_scan(id, 'bet UID', true, true)) END;
-- A ULID from its time and the 20 hexadecimal digits of its tail.
CREATE OR REPLACE FUNCTION _bet_uid_ulid(unix_ms numeric, tail text) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE
        WHEN unix_ms < 0::numeric THEN _bet_uid_raise('22008', 'time is too early for a ULID')
        WHEN unix_ms > 281474976710655::numeric THEN _bet_uid_raise('22008', 'time is too late for a ULID')
        ELSE lpad(to_hex(unix_ms::bigint), 12, '0'::text) || tail END::uuid;
COMMENT ON FUNCTION _bet_uid_ulid(numeric, text) IS 'internal: a ULID from its two parts';

CREATE OR REPLACE FUNCTION _bet_uid_ms(instant timestamptz) RETURNS numeric STABLE STRICT PARALLEL SAFE
    RETURN extract(epoch FROM instant) * 1000::numeric;
COMMENT ON FUNCTION _bet_uid_ms(timestamptz) IS 'internal: exact Unix milliseconds, with their fraction';

-- Takes what _bet_uid_scan stores for a ULID or a KSUID.
CREATE OR REPLACE FUNCTION _bet_uid_decode(digits text) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    -- 48 bits of time, and two halves of the tail.
    parts bigint[] := '{0,0,0}';
    number numeric := 0;
BEGIN
    IF length(digits) = 32 THEN
        RETURN digits;
    ELSIF length(digits) = 26 THEN
        FOR n IN 1..26 LOOP
            parts[(n - 3) / 8 + 1] := parts[(n - 3) / 8 + 1] * 32 + strpos('123456789abcdefghjkmnpqrstvwxyz', substr(digits, n, 1));
        END LOOP;
    ELSE
        FOR n IN 1..27 LOOP
            number := number * 62 + strpos('123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz', substr(digits, n, 1));
        END LOOP;
        number := div(number, 1::bigint << 48);
        FOR part IN REVERSE 3..2 LOOP
            parts[part] := mod(number, 1::bigint << 40);
            number := div(number, 1::bigint << 40);
        END LOOP;
        parts[1] := (number + 1400000000) * 1000;
    END IF;
    RETURN lpad(to_hex(parts[1]), 12, '0') || lpad(to_hex(parts[2]), 10, '0') || lpad(to_hex(parts[3]), 10, '0');
END
$$;
COMMENT ON FUNCTION _bet_uid_decode(text) IS 'internal: the ULID that checked digits stand for';

CREATE OR REPLACE FUNCTION ulid_to_text(id uuid) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    bits CONSTANT bit(130) := B'00' || ('x' || replace(id::text, '-', ''))::bit(128);
    digits text := '';
BEGIN
    FOR n IN 0..25 LOOP
        digits := digits || substr('0123456789ABCDEFGHJKMNPQRSTVWXYZ', (bits << 5 * n)::bit(5)::int + 1, 1);
    END LOOP;
    RETURN digits;
END
$$;

CREATE OR REPLACE FUNCTION ulid_from_text(id text) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_decode(CASE WHEN is_ulid(id) THEN lower(id COLLATE "C")
                                        ELSE (_bet_uid_scan(id, 'ULID', true, true)).stored END));

CREATE OR REPLACE FUNCTION ulid_from_ksuid(id text) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_decode(stored) FROM _bet_uid_scan(id, 'KSUID', true, true));

-- Whole seconds are exact in floating point; with their fraction they would not be.
CREATE OR REPLACE FUNCTION ulid_time(id uuid) RETURNS timestamptz
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    unix_ms CONSTANT bigint := ('x' || encode(uuid_send(id), 'hex'))::bit(48)::bigint;
BEGIN
    RETURN to_timestamp(unix_ms / 1000) + unix_ms % 1000 * interval '1 ms';
END
$$;

CREATE OR REPLACE FUNCTION ulid_time(id text) RETURNS timestamptz IMMUTABLE STRICT PARALLEL SAFE
    RETURN ulid_time(ulid_from_text(id));

CREATE OR REPLACE FUNCTION bet_uid_service(id text) RETURNS text IMMUTABLE STRICT PARALLEL SAFE
    RETURN left(bet_uid_normalize(id)::text, 16);

CREATE OR REPLACE FUNCTION bet_uid_ulid(id text) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_decode(right(bet_uid_normalize(id)::text, 26)));

CREATE OR REPLACE FUNCTION bet_uid_time(id text) RETURNS timestamptz IMMUTABLE STRICT PARALLEL SAFE
    RETURN ulid_time(bet_uid_ulid(id));

CREATE OR REPLACE FUNCTION make_bet_uid(service_uid text, ulid uuid) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN is_service_uid(service_uid) THEN service_uid || '-'::text || lower(ulid_to_text(ulid) COLLATE "C")
                ELSE (SELECT stored FROM _bet_uid_scan(service_uid, 'service UID', false, true)) END;

CREATE OR REPLACE FUNCTION bet_uid_inspect(id text) RETURNS jsonb IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT CASE problem
        WHEN '' THEN pg_catalog.jsonb_build_object('valid', true, 'service_uid', left(stored, 16), 'ulid', right(stored, 26),
            'uuid', bet_uid_ulid(stored), 'unix_ms', _bet_uid_ms(bet_uid_time(stored))::bigint)
        ELSE pg_catalog.jsonb_build_object('valid', false, 'problem', problem, 'position', at, 'message', detail,
            'normalized', (_bet_uid_scan(id, 'bet UID', true, false)).stored) END
        FROM _bet_uid_scan(id, 'bet UID', false, false));

CREATE OR REPLACE FUNCTION ulid_from_uuid(id uuid) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    hex CONSTANT text := replace(id::text, '-', '');
    version CONSTANT text := substr(hex, 13, 1);
    low CONSTANT bigint := ('x' || right(hex, 16))::bit(64)::bigint;
    ticks CONSTANT bigint := ('x' || CASE version WHEN '1' THEN substr(hex, 14, 3) || substr(hex, 9, 4) || left(hex, 8)
                                                  ELSE left(hex, 12) || substr(hex, 14, 3) END)::bit(60)::bigint;
    unix_ms CONSTANT bigint := ticks / 10000 - 12219292800000;
BEGIN
    IF low >> 62 <> -2 OR version NOT IN ('1', '6', '7') THEN
        RAISE invalid_parameter_value USING MESSAGE = format('UUID has no time in it: "%s"', id),
            HINT = 'A ULID needs no conversion. For a random UUID, give the row a new ID with gen_ulid(created_at).';
    ELSIF version = '7' THEN
        RETURN id;
    ELSIF unix_ms < 0 THEN
        RAISE datetime_field_overflow USING MESSAGE = 'time is too early for a ULID';
    END IF;
    RETURN encode(int8send(unix_ms << 16 | ticks % 10000)
                  || int8send(((version = '6')::int::bigint << 62) + (low & (1::bigint << 62) - 1)), 'hex');
END
$$;

CREATE OR REPLACE FUNCTION ulid_from_snowflake(id bigint, epoch timestamptz, shift int DEFAULT 22) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE
        WHEN id < 0 THEN _bet_uid_raise('22023', 'negative Snowflake ID: '::text || id::text)::uuid
        WHEN shift NOT BETWEEN 0 AND 63 THEN _bet_uid_raise('22023', 'Snowflake shift is out of range: '::text || shift::text)::uuid
        ELSE _bet_uid_ulid(floor(_bet_uid_ms(epoch)) + (id >> shift)::numeric, lpad(to_hex(id), 20, '0'::text)) END;
-- The 16 bits after the milliseconds are their fraction, and 64 random bits follow. A random UUID
-- has those in its last nine bytes, around the byte that holds its variant.
CREATE OR REPLACE FUNCTION gen_ulid() RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN encode(int8send((extract(epoch FROM clock_timestamp()) * 65536000::numeric)::bigint)
                  || substr(overlay(uuid_send(gen_random_uuid()) PLACING ''::bytea FROM 9 FOR 1), 8), 'hex'::text)::uuid;

CREATE OR REPLACE FUNCTION gen_ulid_text() RETURNS text VOLATILE STRICT PARALLEL SAFE
    RETURN ulid_to_text(gen_ulid());

CREATE OR REPLACE FUNCTION _bet_uid_gen_lowercase() RETURNS text VOLATILE STRICT PARALLEL SAFE
    RETURN lower(gen_ulid_text() COLLATE "C");

-- After the version come 10 bits of microseconds and 2 random ones; after the variant, 62 more.
CREATE OR REPLACE FUNCTION gen_ulid_v7() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    micros CONSTANT bigint := extract(epoch FROM clock_timestamp()) * 1000000;
    random CONSTANT bytea := uuid_send(gen_random_uuid());
BEGIN
    RETURN encode(int8send(micros / 1000 * 65536 + 7 * 4096 + micros % 1000 * 4 + get_byte(random, 0) % 4)
                  || substr(random, 9), 'hex');
END
$$;

CREATE OR REPLACE FUNCTION gen_monotonic_ulid() RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN _bet_uid_raise('0A000', 'gen_monotonic_ulid() needs the native bet_uid extension; gen_ulid() is ordered to the microsecond')::uuid;

-- A random UUID's first six bytes and last four have no fixed bits.
CREATE OR REPLACE FUNCTION gen_ulid(created_at timestamptz) RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN _bet_uid_ulid(floor(_bet_uid_ms(created_at)),
                         encode(overlay(uuid_send(gen_random_uuid()) PLACING ''::bytea FROM 7 FOR 6), 'hex'::text));

CREATE OR REPLACE FUNCTION gen_bet_uid(service_uid text) RETURNS char(43) VOLATILE PARALLEL SAFE
    RETURN make_bet_uid(coalesce(service_uid, _bet_uid_raise('22004', 'service UID must not be null')), gen_ulid());

CREATE OR REPLACE FUNCTION gen_bet_uid(service_uid text, created_at timestamptz) RETURNS char(43) VOLATILE PARALLEL SAFE
    RETURN CASE WHEN is_service_uid(service_uid) THEN make_bet_uid(service_uid, gen_ulid(created_at))
                ELSE gen_bet_uid(service_uid) END;
CREATE OR REPLACE FUNCTION ulid_min(created_at timestamptz) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_ulid(least(greatest(floor(_bet_uid_ms(created_at)), 0), 281474976710655), '00000000000000000000'));

CREATE OR REPLACE FUNCTION ulid_max(created_at timestamptz) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (left(ulid_min(created_at)::text, 13) || 'ffffffffffffffffffff'::text)::uuid;

CREATE OR REPLACE FUNCTION bet_uid_min(service_uid text, created_at timestamptz) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE RETURN make_bet_uid(service_uid, ulid_min(created_at));

CREATE OR REPLACE FUNCTION bet_uid_max(service_uid text, created_at timestamptz) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE RETURN make_bet_uid(service_uid, ulid_max(created_at));

CREATE OR REPLACE FUNCTION _bet_uid_ends(period tstzrange, OUT first uuid, OUT last uuid)
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    low numeric := extract(epoch FROM lower(period)) * 1000;
    high numeric := extract(epoch FROM upper(period)) * 1000;
BEGIN
    -- An unbounded end is NULL, which `greatest` and `least` pass over.
    low := greatest(CASE WHEN lower_inc(period) THEN ceil(low) ELSE floor(low) + 1 END, 0);
    high := least(CASE WHEN upper_inc(period) THEN floor(high) ELSE ceil(high) - 1 END, 281474976710655);
    IF isempty(period) OR low > high THEN
        first := repeat('f', 32);
        last := repeat('0', 32);
    ELSE
        first := lpad(to_hex(low::bigint), 12, '0') || repeat('0', 20);
        last := lpad(to_hex(high::bigint), 12, '0') || repeat('f', 20);
    END IF;
END
$$;
COMMENT ON FUNCTION _bet_uid_ends(tstzrange) IS 'internal: the ULIDs at both ends of a period';

CREATE OR REPLACE FUNCTION _bet_uid_first(period tstzrange) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT first FROM _bet_uid_ends(period));

CREATE OR REPLACE FUNCTION _bet_uid_last(period tstzrange) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT last FROM _bet_uid_ends(period));

-- Compares pairs of digits in the argument's collation, which its variables take on.
CREATE OR REPLACE FUNCTION _bet_uid_ordered(sample text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    digits CONSTANT text[] := string_to_array('0123456789abcdefghjkmnpqrstvwxyz', NULL);
    name text := pg_collation_for(sample);
    earlier text := '';
    later text;
BEGIN
    FOR n IN 0..CASE WHEN name IN ('"C"', '"POSIX"') THEN 0 ELSE 1023 END LOOP
        later := digits[n / 32 + 1] || digits[n % 32 + 1];
        IF earlier >= later THEN
            IF name = '"default"' THEN
                SELECT quote_ident(coalesce(it ->> 'datlocale', it ->> 'daticulocale', it ->> 'datcollate')) INTO name
                FROM pg_database d, to_jsonb(d) it WHERE datname = current_database() COLLATE "C";
            END IF;
            RAISE collation_mismatch USING
                MESSAGE = format('collation %s does not sort bet UIDs in time order', name),
                DETAIL = format('It does not put "%s" before "%s".', earlier, later),
                HINT = 'Declare bet UID columns with COLLATE "C".';
        END IF;
        earlier := later;
    END LOOP;
    RETURN true;
END
$$;
COMMENT ON FUNCTION _bet_uid_ordered(text) IS 'internal: true, or an error in a collation that breaks time order';

CREATE OR REPLACE FUNCTION _bet_uid_bound(service_uid text, ulid uuid) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT make_bet_uid(service_uid, ulid) WHERE _bet_uid_ordered(service_uid));

-- The planner inlines these into two comparisons, which use an index. STRICT would prevent that.
CREATE OR REPLACE FUNCTION ulid_within(id uuid, period tstzrange) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN id >= _bet_uid_first(period) AND id <= _bet_uid_last(period);

-- A RETURN body would fix the collation, where a string takes the column's. So these name their
-- schema. The CASE is a constant of that collation, so it is checked once for each plan.
DO $$
DECLARE
    type pg_catalog.text;
BEGIN
    FOREACH type IN ARRAY '{text,bpchar}'::pg_catalog.text[] LOOP
        EXECUTE pg_catalog.format(
            'CREATE OR REPLACE FUNCTION bet_uid_within(id %s, service_uid text, period tstzrange) RETURNS boolean
                 IMMUTABLE PARALLEL SAFE LANGUAGE sql AS %L', type, pg_catalog.format('
    SELECT %1$I._bet_uid_ordered(CASE WHEN false THEN service_uid ELSE '''' END)
       AND id OPERATOR(pg_catalog.>=) %1$I.make_bet_uid(service_uid, %1$I._bet_uid_first(period))::pg_catalog.%2$s
       AND id OPERATOR(pg_catalog.<=) %1$I.make_bet_uid(service_uid, %1$I._bet_uid_last(period))::pg_catalog.%2$s
', pg_catalog.current_schema(), type));
    END LOOP;
END
$$;
-- The comments on the functions that both editions have.

COMMENT ON FUNCTION gen_ulid() IS 'new ULID, increasing within the connection';
COMMENT ON FUNCTION gen_ulid_text() IS 'gen_ulid() as 26 uppercase characters';
COMMENT ON FUNCTION _bet_uid_gen_lowercase() IS 'internal: gen_ulid() as 26 lowercase characters';
COMMENT ON FUNCTION gen_ulid_v7() IS 'new ULID that is also a version 7 UUID, increasing within the connection';
COMMENT ON FUNCTION gen_monotonic_ulid() IS
    'new ULID, increasing across the whole server; guessable from its neighbour';
COMMENT ON FUNCTION gen_ulid(timestamptz) IS 'new ULID of the given time, for backfills';
COMMENT ON FUNCTION gen_bet_uid(text) IS 'new bet UID of the service, increasing within the connection';
COMMENT ON FUNCTION gen_bet_uid(text, timestamptz) IS 'new bet UID of the service and the given time, for backfills';

COMMENT ON FUNCTION is_bet_uid(text) IS 'whether the bet_uid domain accepts the text';
COMMENT ON FUNCTION is_service_uid(text) IS 'whether the service_uid domain accepts the text';
COMMENT ON FUNCTION is_ulid(text) IS 'whether the text is a 26-character ULID, in either case';
COMMENT ON FUNCTION bet_uid_normalize(text) IS 'the stored spelling of a pasted bet UID';
COMMENT ON FUNCTION bet_uid_inspect(text) IS 'the parts of a bet UID, or what is wrong with it; never raises an error';
COMMENT ON FUNCTION _bet_uid_length_ok(text) IS 'internal: false if the text is no bet UID and the problem is "length"';
COMMENT ON FUNCTION _bet_uid_case_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "uppercase"';
COMMENT ON FUNCTION _bet_uid_separator_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "separator"';
COMMENT ON FUNCTION _bet_uid_characters_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "character"';
COMMENT ON FUNCTION _bet_uid_range_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "overflow"';
COMMENT ON FUNCTION _bet_uid_service_length_ok(text) IS
    'internal: false if the text is no service UID and the problem is "length"';
COMMENT ON FUNCTION _bet_uid_service_case_ok(text) IS
    'internal: false if the text is no service UID and the problem is "uppercase"';
COMMENT ON FUNCTION _bet_uid_service_characters_ok(text) IS
    'internal: false if the text is no service UID and the problem is "character"';

COMMENT ON FUNCTION bet_uid_time(text) IS 'creation time of a bet UID';
COMMENT ON FUNCTION bet_uid_service(text) IS 'service UID of a bet UID';
COMMENT ON FUNCTION bet_uid_ulid(text) IS 'ULID of a bet UID';
COMMENT ON FUNCTION make_bet_uid(text, uuid) IS 'the bet UID with these two parts';
COMMENT ON FUNCTION ulid_time(uuid) IS 'creation time of a ULID';
COMMENT ON FUNCTION ulid_time(text) IS 'creation time of a ULID in Base32 or UUID spelling';
COMMENT ON FUNCTION ulid_to_text(uuid) IS 'a ULID as 26 uppercase characters';
COMMENT ON FUNCTION ulid_from_text(text) IS 'a ULID from its Base32 or UUID spelling';
COMMENT ON FUNCTION ulid_from_uuid(uuid) IS
    'ULID with the time of a version 1, 6 or 7 UUID; distinct IDs stay distinct';
COMMENT ON FUNCTION ulid_from_ksuid(text) IS 'ULID with the time and the first 80 payload bits of a KSUID; lossy';
COMMENT ON FUNCTION ulid_from_snowflake(bigint, timestamptz, int) IS
    'ULID with the time of a Snowflake ID; distinct and ordered as before';

COMMENT ON FUNCTION ulid_min(timestamptz) IS 'first ULID of the millisecond; clamps a time out of range';
COMMENT ON FUNCTION ulid_max(timestamptz) IS 'last ULID of the millisecond; clamps a time out of range';
COMMENT ON FUNCTION bet_uid_min(text, timestamptz) IS
    'first bet UID of the service in the millisecond; clamps a time out of range';
COMMENT ON FUNCTION bet_uid_max(text, timestamptz) IS
    'last bet UID of the service in the millisecond; clamps a time out of range';
COMMENT ON FUNCTION _bet_uid_first(tstzrange) IS
    'internal: first ULID of the period, or the greatest ULID if it has none';
COMMENT ON FUNCTION _bet_uid_last(tstzrange) IS 'internal: last ULID of the period, or the least ULID if it has none';
COMMENT ON FUNCTION _bet_uid_bound(text, uuid) IS
    'internal: make_bet_uid(), but an error in a collation that breaks time order';
COMMENT ON FUNCTION ulid_within(uuid, tstzrange) IS 'whether the ULID is of the period; uses an index on the ID';
COMMENT ON FUNCTION bet_uid_within(text, text, tstzrange) IS
    'whether the bet UID is of the service and the period; uses an index on the ID';
COMMENT ON FUNCTION bet_uid_within(bpchar, text, tstzrange) IS
    'whether the bet UID is of the service and the period; uses an index on the ID';
DO $$ BEGIN IF pg_catalog.to_regtype('bet_uid'::text) IS NULL THEN
-- A bad value breaks exactly one constraint, whose name tells the cause. A check that raised its
-- own error could say more, but would break pg_input_is_valid() and COPY's ON_ERROR.
--
-- The base is text: a cast to a domain over char(43) cuts a longer value before any check sees it,
-- and a char(43) key compared with a text parameter loses its index.

CREATE DOMAIN bet_uid AS text
    CONSTRAINT bet_uid_length_is_43 CHECK (_bet_uid_length_ok(VALUE))
    CONSTRAINT bet_uid_has_no_uppercase CHECK (_bet_uid_case_ok(VALUE))
    CONSTRAINT bet_uid_separator_is_hyphen CHECK (_bet_uid_separator_ok(VALUE))
    CONSTRAINT bet_uid_characters_are_crockford_base32 CHECK (_bet_uid_characters_ok(VALUE))
    CONSTRAINT bet_uid_ulid_has_no_overflow CHECK (_bet_uid_range_ok(VALUE));
COMMENT ON DOMAIN bet_uid IS '{service_uid}-{ulid}: 43 lowercase characters, sorted by time within a service';
COMMENT ON CONSTRAINT bet_uid_length_is_43 ON DOMAIN bet_uid IS 'a bet UID has 43 characters';
COMMENT ON CONSTRAINT bet_uid_has_no_uppercase ON DOMAIN bet_uid IS 'letters are lowercase';
COMMENT ON CONSTRAINT bet_uid_separator_is_hyphen ON DOMAIN bet_uid IS 'character 17 is a hyphen';
COMMENT ON CONSTRAINT bet_uid_characters_are_crockford_base32 ON DOMAIN bet_uid IS 'digits are 0-9 and a-z without i, l, o and u';
COMMENT ON CONSTRAINT bet_uid_ulid_has_no_overflow ON DOMAIN bet_uid IS 'the ULID starts with 0 to 7';

CREATE DOMAIN service_uid AS text
    CONSTRAINT service_uid_length_is_16 CHECK (_bet_uid_service_length_ok(VALUE))
    CONSTRAINT service_uid_has_no_uppercase CHECK (_bet_uid_service_case_ok(VALUE))
    CONSTRAINT service_uid_characters_are_crockford_base32 CHECK (_bet_uid_service_characters_ok(VALUE));
COMMENT ON DOMAIN service_uid IS 'the 16 lowercase characters that name a betting service';
COMMENT ON CONSTRAINT service_uid_length_is_16 ON DOMAIN service_uid IS 'a service UID has 16 characters';
COMMENT ON CONSTRAINT service_uid_has_no_uppercase ON DOMAIN service_uid IS 'letters are lowercase';
COMMENT ON CONSTRAINT service_uid_characters_are_crockford_base32 ON DOMAIN service_uid IS 'digits are 0-9 and a-z without i, l, o and u';
END IF; END $$;
-- Warns if the database's collation does not sort bet UIDs by time.
DO $$
DECLARE
    detail text;
    hint text;
BEGIN
    PERFORM _bet_uid_bound('0000000000000000'::text, '00000000000000000000000000000000'::uuid);
EXCEPTION WHEN collation_mismatch THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RAISE WARNING 'the database''s %', SQLERRM USING DETAIL = detail, HINT = hint;
END
$$;
$script$;
    PERFORM pg_catalog.set_config('search_path', path, true);
END
$install$;
