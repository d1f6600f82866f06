-- The SQL edition of bet_uid 0.5.0. It creates its objects in the current schema, or updates them.
-- It is one statement, so it does all of that or nothing.
DO $install$
DECLARE
    path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    home CONSTANT pg_catalog.name := pg_catalog.current_schema();
    refusal pg_catalog.text[];
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    IF home IS NULL THEN
        RAISE invalid_schema_name USING MESSAGE = 'no schema has been selected to create in';
    ELSIF home ^@ 'pg_' OR home = 'information_schema' THEN
        RAISE invalid_schema_name USING
            MESSAGE = concat('a dump would leave out what is created in schema ', home), HINT = 'Set search_path to a schema of your own.';
    ELSIF EXISTS (SELECT FROM pg_extension WHERE extname = 'bet_uid') THEN
        RAISE duplicate_object USING
            MESSAGE = 'this database has the bet_uid extension', HINT = 'Use ALTER EXTENSION bet_uid UPDATE.';
    ELSIF EXISTS (SELECT FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
                  WHERE (nspname, proname) = (home, '_bet_uid_sql_edition')
                      AND string_to_array(substring(pg_get_function_sqlbody(p.oid) FROM '[0-9]+[.][0-9]+[.][0-9]+'), '.')::int[]
                          > string_to_array('0.5.0', '.')::int[]) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'a later version of bet_uid is already installed';
    END IF;
    PERFORM set_config('search_path', quote_ident(home) || ', pg_temp', true);
    EXECUTE $script$
-- This script installs bet_uid 0.5.0, or updates any earlier release to it. Every routine that
-- stays keeps its OID and its grants, and no table is locked.
--
-- It may run as a superuser, in a schema whose owner is hostile. That schema stays on the search
-- path, where event triggers expect it. So every call in the declarations has exactly the declared
-- argument types, and no overload is a better match. The schema's name never enters the text of a
-- script, because older servers do not escape it.
DO $update$
DECLARE
    as_extension CONSTANT boolean := false;
    home_name pg_catalog.name := pg_catalog.current_schema();
    home pg_catalog.regnamespace;
    extension pg_catalog.oid;
    -- The objects of an earlier install, which are all that we may replace.
    members pg_catalog.oid[];
    -- The version of the SQL edition, if the schema has it outside an extension.
    sql_edition pg_catalog.text;
    obsolete pg_catalog.oid[];
    declared pg_catalog.oid[];
    handover pg_catalog.text;
    dependents pg_catalog.text;
    signatures CONSTANT pg_catalog.text[] := ARRAY[
        '_bet_uid_sql_edition()',
        '_bet_uid_raise(text, text)',
        '_bet_uid_scan(text, text, boolean, boolean)',
        '_bet_uid_encode(uuid)',
        '_bet_uid_is_bet(text)',
        '_bet_uid_is_service(text)',
        '_bet_uid_ulid(numeric, text)',
        '_bet_uid_ms(timestamptz)',
        '_bet_uid_ticks()',
        '_bet_uid_spell(bigint, bytea)',
        '_bet_uid_new_at(timestamptz)',
        '_bet_uid_edge(timestamptz, text)',
        '_bet_uid_ends(tstzrange)',
        '_bet_uid_ordered(text)',
        'gen_ulid()',
        'gen_monotonic_ulid()',
        'gen_ulid(timestamptz)',
        'gen_bet_uid(text)',
        'gen_bet_uid(text, timestamptz)',
        'gen_ulid_text()',
        '_bet_uid_gen_lowercase()',
        'gen_ulid_v7()',
        'gen_ulid_v7(timestamptz)',
        'is_bet_uid(text)',
        'is_service_uid(text)',
        'is_ulid(text)',
        'is_ulid_key(text, text, boolean)',
        'bet_uid_normalize(text)',
        'bet_uid_inspect(text)',
        '_bet_uid_length_ok(text)',
        '_bet_uid_case_ok(text)',
        '_bet_uid_separator_ok(text)',
        '_bet_uid_characters_ok(text)',
        '_bet_uid_range_ok(text)',
        '_bet_uid_service_length_ok(text)',
        '_bet_uid_service_case_ok(text)',
        '_bet_uid_service_characters_ok(text)',
        'bet_uid_time(text)',
        'bet_uid_time_or_null(text)',
        'bet_uid_service(text)',
        'bet_uid_ulid(text)',
        'make_bet_uid(text, uuid)',
        'ulid_time(uuid)',
        'ulid_time(text)',
        'ulid_v7_time(uuid)',
        'ulid_to_text(uuid)',
        'ulid_from_text(text)',
        'ulid_from_uuid(uuid)',
        'ulid_from_ksuid(text)',
        'ulid_from_snowflake(bigint, timestamptz, int)',
        'ulid_min(timestamptz)',
        'ulid_max(timestamptz)',
        'bet_uid_min(text, timestamptz)',
        'bet_uid_max(text, timestamptz)',
        '_bet_uid_first(tstzrange)',
        '_bet_uid_last(tstzrange)',
        '_bet_uid_bound(text, uuid)',
        'ulid_within(uuid, tstzrange)',
        'bet_uid_within(text, text, tstzrange)',
        'bet_uid_within(bpchar, text, tstzrange)',
        '_bet_uid_stored(text)',
        '_bet_uid_repair(text)',
        '_bet_uid_digits(text)',
        '_bet_uid_repair_ulid(text)',
        '_bet_uid_decode(text)',
        '_bet_uid_time(text)',
        '_bet_uid_make(text, uuid)'
    ];
    -- The calls that leave out an argument with a default.
    shortened CONSTANT pg_catalog.text[] := ARRAY[
        'is_ulid_key(text, text)',
        'is_ulid_key(text)',
        'ulid_from_snowflake(bigint, timestamptz)'
    ];
    declarations pg_catalog.text := $declarations$
-- The SQL edition must work under any search path. A RETURN body is bound when it is created, so
-- those call each other, and give every call its exact argument types so that no one's overload is
-- a better match. A PL/pgSQL body sets its own path, and so can call only PostgreSQL.
--
-- A function calls only helpers, never a public function, so a grant on it and on the helpers is enough.
--
-- A RETURN body is quick only where the planner inlines it. But a connection keeps an index's
-- expression with calls inlined, also across to_native.sql. So an IMMUTABLE function either inlines
-- to helpers that the native edition has too (sql/native/twins.sql), or has a sub-select, which is never inlined.
--
-- A released function keeps its language, or an update would fail the statements that are running.
--
-- Migration tools take a question mark, a percent sign, a colon before a name and a dollar before a
-- brace for placeholders, even inside quotes and comments. So no file of this edition has them.

CREATE OR REPLACE FUNCTION _bet_uid_sql_edition() RETURNS text IMMUTABLE PARALLEL SAFE RETURN '0.5.0';
COMMENT ON FUNCTION _bet_uid_sql_edition() IS 'internal: the version of the SQL edition';

-- VOLATILE, so that the planner does not call it ahead of the test that guards it.
CREATE OR REPLACE FUNCTION _bet_uid_raise(code text, message text) RETURNS text
    VOLATILE PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
    RAISE USING ERRCODE = code, MESSAGE = message;
END
$$;
COMMENT ON FUNCTION _bet_uid_raise(text, text) IS 'internal: raises an error';

-- The general parser, for text that is bad or loosely spelt. It follows src/id/text.rs.
-- `kind` is 'bet UID', 'service UID', 'ULID' or 'KSUID'.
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
    culprit text COLLATE "C";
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
        AND lower(rest) ~ '^((urn[:]uuid[:]){0,1}[0-9a-f]{4}(-{0,1}[0-9a-f]{4}){7}|[{][0-9a-f]{4}(-{0,1}[0-9a-f]{4}){7}[}])$' THEN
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
                WHEN substr(spelled, 17, 1) = '-' OR lenient AND substr(spelled, 17, 1) = '_' THEN '0' ELSE '*' END FROM 17);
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

    culprit := substr(rest, at, 1);
    IF culprit ~ E'[ -~\t\n\r]' THEN
        culprit := replace(to_json(culprit)::text, '''', E'\\''');
    ELSIF culprit ~ E'[\x01-\x7f]' THEN
        culprit := concat(E'"\\x', lpad(to_hex(ascii(culprit)), 2, '0'), '"');
    ELSIF encoding IN ('UTF8', 'LATIN1') OR is_latin AND convert_to(culprit, encoding) = decode('a0', 'hex') THEN
        culprit := upper(to_hex(ascii(culprit)) COLLATE "C");
        culprit := lpad(culprit, greatest(length(culprit), 4), '0');
        culprit := concat('U+', culprit, ' (' || ('{"00A0": "no-break space", "200B": "zero-width space",
            "2010": "Unicode hyphen", "2011": "no-break hyphen", "2013": "en dash", "2014": "em dash",
            "2212": "minus sign", "FEFF": "byte order mark"}'::jsonb ->> culprit) || ')');
    ELSE
        culprit := encode(convert_to(CASE WHEN is_latin THEN culprit ELSE substr(rest, at) END, encoding), 'hex');
        culprit := concat('"', regexp_replace(substring(culprit FROM '^(([89a-f].){1,4})'), '..', E'\\\\x\\&', 'g'), '"');
    END IF;
    at := at + skipped;
    detail := CASE problem
        WHEN 'length' THEN concat('Wrong length: expected ', expected, ' characters, found ',
            CASE WHEN octet_length(id) > 256 THEN octet_length(id) || ' bytes' ELSE length(rest)::text END, '.')
        WHEN 'uppercase' THEN concat('Found uppercase ', culprit, ' at position ', at, '.')
        WHEN 'separator' THEN concat('Wrong separator ', culprit, ' at position ', at, ': expected "-".')
        WHEN 'character' THEN concat('Invalid character ', culprit, ' at position ', at, '.')
        WHEN 'overflow' THEN CASE kind WHEN 'KSUID' THEN 'The value overflows a KSUID''s 160 bits.'
            ELSE concat(culprit, ' at position ', at, ' overflows: a ULID starts with 0 to 7.') END END;
    IF raising THEN
        RAISE invalid_text_representation USING DETAIL = detail, MESSAGE = CASE
            WHEN octet_length(id) > 256 THEN concat('invalid ', kind, ' of ', octet_length(id), ' bytes')
            ELSE concat('invalid ', kind, ': "', regexp_replace(left(id, 64) COLLATE "C", '[^ -~]', chr(63), 'g'), '"') END;
    END IF;
END
$$;
COMMENT ON FUNCTION _bet_uid_scan(text, text, boolean, boolean) IS 'internal: reads an ID, or says what is wrong with it';
-- Crockford's Base32, for checked input. Loops, `translate` and `substr` on text are slow, so each
-- function is straight arithmetic on bytes. The tables are constants, worked out once a connection.

-- `pairs` is '000102...ZYZZ', the two digits of each number of ten bits. The number n starts at
-- position 2n + 1, which `& 2046 | 1` makes of the ten bits that a shift has left above the lowest.
CREATE OR REPLACE FUNCTION ulid_to_text(id uuid) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    pairs CONSTANT bytea := decode(regexp_replace('0123456789ABCDEFGHJKMNPQRSTVWXYZ', '.',
        regexp_replace('0123456789ABCDEFGHJKMNPQRSTVWXYZ', '.', E'\\\\&\\&', 'g'), 'g'), 'escape');
    bytes CONSTANT bytea := uuid_send(id);
BEGIN
    RETURN encode(substr(pairs, get_byte(bytes, 0) << 1 | 1, 2)
        || substr(pairs, get_byte(bytes, 1) * 256 + get_byte(bytes, 2) >> 5 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 2) * 256 + get_byte(bytes, 3) >> 3 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 3) * 256 + get_byte(bytes, 4) >> 1 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 4) * 256 + get_byte(bytes, 5) << 1 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 6) * 256 + get_byte(bytes, 7) >> 5 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 7) * 256 + get_byte(bytes, 8) >> 3 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 8) * 256 + get_byte(bytes, 9) >> 1 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 9) * 256 + get_byte(bytes, 10) << 1 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 11) * 256 + get_byte(bytes, 12) >> 5 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 12) * 256 + get_byte(bytes, 13) >> 3 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 13) * 256 + get_byte(bytes, 14) >> 1 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 14) * 256 + get_byte(bytes, 15) << 1 & 2046 | 1, 2), 'escape');
END
$$;

-- The same function again, under a name that our others may call.
DO $$ BEGIN
    EXECUTE 'CREATE OR REPLACE FUNCTION _bet_uid_encode(id uuid) RETURNS text
                 IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS '::text
        || quote_literal((SELECT prosrc FROM pg_catalog.pg_proc WHERE oid = 'ulid_to_text(uuid)'::regprocedure::oid));
END $$;
COMMENT ON FUNCTION _bet_uid_encode(uuid) IS 'internal: ulid_to_text()';

-- Takes a ULID's 26 digits in either case, a UUID's 32 or a KSUID's 27. `worth` has each digit's
-- value at the place of its ASCII code.
CREATE OR REPLACE FUNCTION _bet_uid_decode(digits text) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    worth CONSTANT bytea := decode(repeat('00', 48) || '00010203040506070809 00000000000000'
        || repeat('0a0b0c0d0e0f1011 00 1213 00 1415 00 161718191a 00 1b1c1d1e1f 000000000000', 2), 'hex');
    ascii CONSTANT bytea := decode(digits, 'escape');
    number numeric;
BEGIN
    IF length(ascii) = 26 THEN
        -- 48 bits of time, and two halves of the tail.
        RETURN encode(substr(int8send(
              get_byte(worth, get_byte(ascii, 0)) * (1::bigint << 45) + get_byte(worth, get_byte(ascii, 1)) * (1::bigint << 40)
            + get_byte(worth, get_byte(ascii, 2)) * (1::bigint << 35) + get_byte(worth, get_byte(ascii, 3)) * (1::bigint << 30)
            + get_byte(worth, get_byte(ascii, 4)) * (1::bigint << 25) + get_byte(worth, get_byte(ascii, 5)) * (1::bigint << 20)
            + get_byte(worth, get_byte(ascii, 6)) * (1::bigint << 15) + get_byte(worth, get_byte(ascii, 7)) * (1::bigint << 10)
            + get_byte(worth, get_byte(ascii, 8)) * (1::bigint << 5) + get_byte(worth, get_byte(ascii, 9))
        ), 3) || substr(int8send(
              get_byte(worth, get_byte(ascii, 10)) * (1::bigint << 35) + get_byte(worth, get_byte(ascii, 11)) * (1::bigint << 30)
            + get_byte(worth, get_byte(ascii, 12)) * (1::bigint << 25) + get_byte(worth, get_byte(ascii, 13)) * (1::bigint << 20)
            + get_byte(worth, get_byte(ascii, 14)) * (1::bigint << 15) + get_byte(worth, get_byte(ascii, 15)) * (1::bigint << 10)
            + get_byte(worth, get_byte(ascii, 16)) * (1::bigint << 5) + get_byte(worth, get_byte(ascii, 17))
        ), 4) || substr(int8send(
              get_byte(worth, get_byte(ascii, 18)) * (1::bigint << 35) + get_byte(worth, get_byte(ascii, 19)) * (1::bigint << 30)
            + get_byte(worth, get_byte(ascii, 20)) * (1::bigint << 25) + get_byte(worth, get_byte(ascii, 21)) * (1::bigint << 20)
            + get_byte(worth, get_byte(ascii, 22)) * (1::bigint << 15) + get_byte(worth, get_byte(ascii, 23)) * (1::bigint << 10)
            + get_byte(worth, get_byte(ascii, 24)) * (1::bigint << 5) + get_byte(worth, get_byte(ascii, 25))
        ), 4), 'hex')::uuid;
    ELSIF length(ascii) = 32 THEN
        RETURN digits;
    END IF;
    number := 0;
    FOR n IN 1..27 LOOP
        number := number * 62 + strpos('123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz', substr(digits, n, 1));
    END LOOP;
    number := div(number, 1::bigint << 48);
    RETURN lpad(to_hex((div(div(number, 1::bigint << 40), 1::bigint << 40)::bigint + 1400000000) * 1000), 12, '0')
        || lpad(to_hex(mod(div(number, 1::bigint << 40), 1::bigint << 40)::bigint), 10, '0')
        || lpad(to_hex(mod(number, 1::bigint << 40)::bigint), 10, '0');
END
$$;

-- Whole seconds are exact in floating point; with their fraction they would not be.
CREATE OR REPLACE FUNCTION _bet_uid_time(digits text) RETURNS timestamptz
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    worth CONSTANT bytea := decode(repeat('00', 48) || '00010203040506070809 00000000000000'
        || repeat('0a0b0c0d0e0f1011 00 1213 00 1415 00 161718191a 00 1b1c1d1e1f 000000000000', 2), 'hex');
    ascii CONSTANT bytea := decode(digits, 'escape');
    unix_ms CONSTANT bigint :=
          get_byte(worth, get_byte(ascii, 0)) * (1::bigint << 45) + get_byte(worth, get_byte(ascii, 1)) * (1::bigint << 40)
        + get_byte(worth, get_byte(ascii, 2)) * (1::bigint << 35) + get_byte(worth, get_byte(ascii, 3)) * (1::bigint << 30)
        + get_byte(worth, get_byte(ascii, 4)) * (1::bigint << 25) + get_byte(worth, get_byte(ascii, 5)) * (1::bigint << 20)
        + get_byte(worth, get_byte(ascii, 6)) * (1::bigint << 15) + get_byte(worth, get_byte(ascii, 7)) * (1::bigint << 10)
        + get_byte(worth, get_byte(ascii, 8)) * (1::bigint << 5) + get_byte(worth, get_byte(ascii, 9));
BEGIN
    RETURN to_timestamp(unix_ms / 1000) + mod(unix_ms, 1000) * interval '1 ms';
END
$$;
-- These give NULL for NULL without being STRICT, which would keep them from being inlined. A pattern
-- with counts would be four times as slow as one without, beside separate tests of the lengths.
-- In LIKE, \x25 is the percent sign.

CREATE OR REPLACE FUNCTION is_bet_uid(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND id COLLATE "C" LIKE E'________________-\x25'::text
       AND id COLLATE "C" ~ '^[0-9a-hjkmnp-tv-z]+-[0-7][0-9a-hjkmnp-tv-z]+$'::text;

CREATE OR REPLACE FUNCTION is_service_uid(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 16 AND id COLLATE "C" !~ '[^0-9a-hjkmnp-tv-z]'::text;

CREATE OR REPLACE FUNCTION is_ulid(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 26 AND id COLLATE "C" ~ '^[0-7][0-9a-hjkmnp-tv-zA-HJKMNP-TV-Z]+$'::text;

CREATE OR REPLACE FUNCTION is_ulid_key(id text, prefix text DEFAULT '', lowercase boolean DEFAULT false) RETURNS boolean
    IMMUTABLE PARALLEL SAFE
    RETURN CASE
        WHEN octet_length(id) = octet_length(prefix) + 26 AND (octet_length(prefix) = 0 OR starts_with(id COLLATE "C", prefix))
        THEN CASE octet_length(prefix) WHEN 0 THEN id ELSE right(id, 26) END COLLATE "C" ~ CASE
            WHEN lowercase THEN '^[0-7][0-9a-hjkmnp-tv-z]+$'::text WHEN NOT lowercase THEN '^[0-7][0-9A-HJKMNP-TV-Z]+$'::text END
        WHEN id IS NOT NULL AND prefix IS NOT NULL AND lowercase IS NOT NULL THEN false END;

-- The first two again, under names that our other functions may call.
CREATE OR REPLACE FUNCTION _bet_uid_is_bet(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND id COLLATE "C" LIKE E'________________-\x25'::text
       AND id COLLATE "C" ~ '^[0-9a-hjkmnp-tv-z]+-[0-7][0-9a-hjkmnp-tv-z]+$'::text;
COMMENT ON FUNCTION _bet_uid_is_bet(text) IS 'internal: is_bet_uid()';

CREATE OR REPLACE FUNCTION _bet_uid_is_service(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 16 AND id COLLATE "C" !~ '[^0-9a-hjkmnp-tv-z]'::text;
COMMENT ON FUNCTION _bet_uid_is_service(text) IS 'internal: is_service_uid()';

-- Each check of a domain first does the least work that can rule its problem out.
CREATE OR REPLACE FUNCTION _bet_uid_length_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'length';

CREATE OR REPLACE FUNCTION _bet_uid_case_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND lower(id COLLATE "C") = id
        OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'uppercase';

CREATE OR REPLACE FUNCTION _bet_uid_separator_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND id COLLATE "C" LIKE E'________________-\x25'::text
        OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'separator';

CREATE OR REPLACE FUNCTION _bet_uid_characters_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_is_bet(id) OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'character';

CREATE OR REPLACE FUNCTION _bet_uid_range_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND id COLLATE "C" LIKE E'_________________0\x25'::text
        OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'overflow';

CREATE OR REPLACE FUNCTION _bet_uid_service_length_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 16 OR (_bet_uid_scan(id, 'service UID', false, false)).problem <> 'length';

CREATE OR REPLACE FUNCTION _bet_uid_service_case_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_is_service(id) OR (_bet_uid_scan(id, 'service UID', false, false)).problem <> 'uppercase';

CREATE OR REPLACE FUNCTION _bet_uid_service_characters_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_is_service(id) OR (_bet_uid_scan(id, 'service UID', false, false)).problem <> 'character';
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

-- Valid text passes straight through _bet_uid_stored and _bet_uid_digits, and only the rest is
-- repaired or refused. They and their callers are not STRICT, which would keep them from being inlined.
CREATE OR REPLACE FUNCTION _bet_uid_repair(id text) RETURNS text IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT stored FROM _bet_uid_scan(id, 'bet UID', true, true));

CREATE OR REPLACE FUNCTION _bet_uid_stored(id text) RETURNS text IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN _bet_uid_is_bet(id) THEN id ELSE _bet_uid_repair(id) END;

CREATE OR REPLACE FUNCTION _bet_uid_repair_ulid(id text) RETURNS text IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT CASE length(stored) WHEN 32 THEN _bet_uid_encode(stored::uuid) ELSE stored END
            FROM _bet_uid_scan(id, 'ULID', true, true));

CREATE OR REPLACE FUNCTION _bet_uid_digits(id text) RETURNS text IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN octet_length(id) = 26 AND id COLLATE "C" ~ '^[0-7][0-9a-hjkmnp-tv-zA-HJKMNP-TV-Z]+$'::text THEN id
                ELSE _bet_uid_repair_ulid(id) END;

CREATE OR REPLACE FUNCTION bet_uid_normalize(id text) RETURNS char(43) IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_stored(id);

CREATE OR REPLACE FUNCTION ulid_from_text(id text) RETURNS uuid IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_decode(_bet_uid_digits(id));

CREATE OR REPLACE FUNCTION ulid_from_ksuid(id text) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_decode(stored) FROM _bet_uid_scan(id, 'KSUID', true, true));

CREATE OR REPLACE FUNCTION ulid_time(id uuid) RETURNS timestamptz
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    unix_ms CONSTANT bigint := ('x' || encode(uuid_send(id), 'hex'))::bit(48)::bigint;
BEGIN
    RETURN to_timestamp(unix_ms / 1000) + mod(unix_ms, 1000) * interval '1 ms';
END
$$;

CREATE OR REPLACE FUNCTION ulid_time(id text) RETURNS timestamptz IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_time(CASE
        WHEN octet_length(id) NOT BETWEEN 27 AND 256 THEN _bet_uid_digits(id)
        WHEN right(id, 27) COLLATE "C" ~ '^[_-][0-7][0-9a-hjkmnp-tv-zA-HJKMNP-TV-Z]+$'::text THEN right(id, 26)
        ELSE _bet_uid_repair_ulid(coalesce(substring(id COLLATE "C", '[_-]([0-9A-Za-z]{26}[^!-~]*)$'::text), id)) END);

CREATE OR REPLACE FUNCTION ulid_v7_time(id uuid) RETURNS timestamptz
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    bytes CONSTANT bytea := uuid_send(id);
    unix_ms CONSTANT bigint := ('x' || encode(bytes, 'hex'))::bit(48)::bigint;
BEGIN
    RETURN CASE WHEN get_byte(bytes, 6) >> 4 = 7 AND get_byte(bytes, 8) >> 6 = 2
                THEN to_timestamp(unix_ms / 1000) + mod(unix_ms, 1000) * interval '1 ms' END;
END
$$;

CREATE OR REPLACE FUNCTION bet_uid_service(id text) RETURNS text IMMUTABLE PARALLEL SAFE
    RETURN left(_bet_uid_stored(id), 16);

CREATE OR REPLACE FUNCTION bet_uid_ulid(id text) RETURNS uuid IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_decode(substr(_bet_uid_stored(id), 18));

CREATE OR REPLACE FUNCTION bet_uid_time(id text) RETURNS timestamptz IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_time(substr(_bet_uid_stored(id), 18));

CREATE OR REPLACE FUNCTION bet_uid_time_or_null(id text) RETURNS timestamptz IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN _bet_uid_is_bet(id) THEN _bet_uid_time(substr(id, 18)) END;

-- A STRICT function with a CASE is never inlined either.
CREATE OR REPLACE FUNCTION _bet_uid_make(service_uid text, ulid uuid) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN _bet_uid_is_service(service_uid) THEN service_uid || '-'::text || lower(_bet_uid_encode(ulid) COLLATE "C")
                ELSE (_bet_uid_scan(service_uid, 'service UID', false, true)).stored END;

CREATE OR REPLACE FUNCTION make_bet_uid(service_uid text, ulid uuid) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN _bet_uid_make(service_uid, ulid);

CREATE OR REPLACE FUNCTION bet_uid_inspect(id text) RETURNS jsonb IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN _bet_uid_is_bet(id)
        THEN pg_catalog.jsonb_build_object('valid', true, 'service_uid', left(id, 16), 'ulid', right(id, 26),
            'uuid', _bet_uid_decode(right(id, 26)), 'unix_ms', _bet_uid_ms(_bet_uid_time(right(id, 26)))::bigint)
        ELSE (SELECT pg_catalog.jsonb_build_object('valid', false, 'problem', problem, 'position', at, 'message', detail,
                  'normalized', (_bet_uid_scan(id, 'bet UID', true, false)).stored)
              FROM _bet_uid_scan(id, 'bet UID', false, false)) END;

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
        RAISE invalid_parameter_value USING MESSAGE = concat('UUID has no time in it: "', id, '"'),
            HINT = 'A ULID needs no conversion. For a random UUID, give the row a new ID with gen_ulid(created_at).';
    ELSIF version = '7' THEN
        RETURN id;
    ELSIF unix_ms < 0 THEN
        RAISE datetime_field_overflow USING MESSAGE = 'time is too early for a ULID';
    END IF;
    RETURN encode(int8send(unix_ms << 16 | mod(ticks, 10000))
                  || int8send(((version = '6')::int::bigint << 62) + (low & (1::bigint << 62) - 1)), 'hex');
END
$$;

CREATE OR REPLACE FUNCTION ulid_from_snowflake(id bigint, epoch timestamptz, shift int DEFAULT 22) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE
        WHEN id < 0 THEN _bet_uid_raise('22023', 'negative Snowflake ID: '::text || id::text)::uuid
        WHEN shift NOT BETWEEN 0 AND 63 THEN _bet_uid_raise('22023', 'Snowflake shift is out of range: '::text || shift::text)::uuid
        ELSE _bet_uid_ulid(floor(_bet_uid_ms(epoch)) + (id >> shift)::numeric, lpad(to_hex(id), 20, '0'::text)) END;
-- A new ID starts with 48 bits of milliseconds and 16 of their fraction, and 64 random bits follow.
-- Those come from a random UUID, in which only bytes 6 and 8 (counting from 0) have fixed bits.
CREATE OR REPLACE FUNCTION _bet_uid_ticks() RETURNS bigint VOLATILE STRICT PARALLEL SAFE
    RETURN (extract(epoch FROM clock_timestamp()) * 65536000::numeric)::bigint;
COMMENT ON FUNCTION _bet_uid_ticks() IS 'internal: the first 64 bits of a new ULID';

CREATE OR REPLACE FUNCTION gen_ulid() RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN encode(int8send(_bet_uid_ticks())
                  || substr(overlay(uuid_send(gen_random_uuid()) PLACING ''::bytea FROM 9 FOR 1), 8), 'hex'::text)::uuid;

-- The same layout as text, with no UUID in between. `pairs` is that of ulid_to_text.
CREATE OR REPLACE FUNCTION _bet_uid_spell(ticks bigint, random bytea) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    pairs CONSTANT bytea := decode(regexp_replace('0123456789ABCDEFGHJKMNPQRSTVWXYZ', '.',
        regexp_replace('0123456789ABCDEFGHJKMNPQRSTVWXYZ', '.', E'\\\\&\\&', 'g'), 'g'), 'escape');
BEGIN
    RETURN encode(substr(pairs, (ticks >> 56 & 1023)::int * 2 + 1, 2)
        || substr(pairs, (ticks >> 46 & 1023)::int * 2 + 1, 2)
        || substr(pairs, (ticks >> 36 & 1023)::int * 2 + 1, 2)
        || substr(pairs, (ticks >> 26 & 1023)::int * 2 + 1, 2)
        || substr(pairs, (ticks >> 16 & 1023)::int * 2 + 1, 2)
        || substr(pairs, (ticks >> 6 & 1023)::int * 2 + 1, 2)
        || substr(pairs, ((ticks & 63)::int * 16 + get_byte(random, 7) / 16) * 2 + 1, 2)
        || substr(pairs, get_byte(random, 0) * 256 + get_byte(random, 1) & 2046 | 1, 2)
        || substr(pairs, get_byte(random, 2) * 256 + get_byte(random, 3) & 2046 | 1, 2)
        || substr(pairs, get_byte(random, 4) * 256 + get_byte(random, 5) & 2046 | 1, 2)
        || substr(pairs, get_byte(random, 10) * 256 + get_byte(random, 11) & 2046 | 1, 2)
        || substr(pairs, get_byte(random, 12) * 256 + get_byte(random, 13) & 2046 | 1, 2)
        || substr(pairs, get_byte(random, 14) * 256 + get_byte(random, 15) & 2046 | 1, 2), 'escape');
END
$$;
COMMENT ON FUNCTION _bet_uid_spell(bigint, bytea) IS 'internal: a new ULID as text, from the clock and a random UUID';

CREATE OR REPLACE FUNCTION gen_ulid_text() RETURNS text VOLATILE STRICT PARALLEL SAFE
    RETURN _bet_uid_spell(_bet_uid_ticks(), uuid_send(gen_random_uuid()));

CREATE OR REPLACE FUNCTION _bet_uid_gen_lowercase() RETURNS text VOLATILE STRICT PARALLEL SAFE
    RETURN lower(_bet_uid_spell(_bet_uid_ticks(), uuid_send(gen_random_uuid())) COLLATE "C");

-- After the version comes the fraction of the millisecond, in 4096ths. A microsecond spans four of
-- them, so one of the four is picked at random. After the variant come 62 random bits.
CREATE OR REPLACE FUNCTION gen_ulid_v7() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    micros CONSTANT bigint := extract(epoch FROM clock_timestamp()) * 1000000;
    random CONSTANT bytea := uuid_send(gen_random_uuid());
BEGIN
    RETURN encode(int8send(micros / 1000 * 65536 + 7 * 4096 + mod(micros, 1000) * 4096 / 1000 + get_byte(random, 0) / 64)
                  || substr(random, 9), 'hex');
END
$$;

CREATE OR REPLACE FUNCTION gen_monotonic_ulid() RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN _bet_uid_raise('0A000', 'gen_monotonic_ulid() needs the native bet_uid extension; gen_ulid() is ordered to the microsecond')::uuid;

-- A random UUID's first six bytes and last four have no fixed bits.
CREATE OR REPLACE FUNCTION _bet_uid_new_at(created_at timestamptz) RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN _bet_uid_ulid(floor(_bet_uid_ms(created_at)),
                         encode(overlay(uuid_send(gen_random_uuid()) PLACING ''::bytea FROM 7 FOR 6), 'hex'::text));
COMMENT ON FUNCTION _bet_uid_new_at(timestamptz) IS 'internal: gen_ulid(created_at)';

CREATE OR REPLACE FUNCTION gen_ulid(created_at timestamptz) RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN _bet_uid_new_at(created_at);

-- An infinite time has no microseconds, and _bet_uid_ulid refuses it.
CREATE OR REPLACE FUNCTION gen_ulid_v7(created_at timestamptz) RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN _bet_uid_ulid(floor(_bet_uid_ms(created_at)),
        to_hex(7 * 4096 + mod(coalesce(extract(microseconds FROM created_at)::int, 0), 1000) * 4096 / 1000)
        || right(gen_random_uuid()::text, 18));

-- In both, _bet_uid_make refuses a bad service. The random UUID keeps the planner from calling it ahead of time.
CREATE OR REPLACE FUNCTION gen_bet_uid(service_uid text) RETURNS char(43) VOLATILE PARALLEL SAFE
    RETURN CASE WHEN _bet_uid_is_service(service_uid) THEN service_uid || '-'::text || _bet_uid_gen_lowercase()
        ELSE _bet_uid_make(coalesce(service_uid, _bet_uid_raise('22004', 'service UID must not be null')), gen_random_uuid())::text END;

CREATE OR REPLACE FUNCTION gen_bet_uid(service_uid text, created_at timestamptz) RETURNS char(43) VOLATILE PARALLEL SAFE
    RETURN _bet_uid_make(coalesce(service_uid, _bet_uid_raise('22004', 'service UID must not be null')),
        CASE WHEN _bet_uid_is_service(service_uid) THEN _bet_uid_new_at(created_at) ELSE gen_random_uuid() END);
CREATE OR REPLACE FUNCTION _bet_uid_edge(created_at timestamptz, digit text) RETURNS uuid STABLE PARALLEL SAFE
    RETURN _bet_uid_ulid(least(greatest(floor(_bet_uid_ms(created_at)), 0), 281474976710655), repeat(digit, 20));
COMMENT ON FUNCTION _bet_uid_edge(timestamptz, text) IS 'internal: the nearest ULID of a time whose tail repeats a hexadecimal digit';

CREATE OR REPLACE FUNCTION ulid_min(created_at timestamptz) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_edge(created_at, '0'::text));

CREATE OR REPLACE FUNCTION ulid_max(created_at timestamptz) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_edge(created_at, 'f'::text));

CREATE OR REPLACE FUNCTION bet_uid_min(service_uid text, created_at timestamptz) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_make(service_uid, _bet_uid_edge(created_at, '0'::text)));

CREATE OR REPLACE FUNCTION bet_uid_max(service_uid text, created_at timestamptz) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_make(service_uid, _bet_uid_edge(created_at, 'f'::text)));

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

-- Compares and sorts pairs of digits in the argument's collation, which its variables take on. In some ICU
-- collations, a sort disagrees with `<`.
CREATE OR REPLACE FUNCTION _bet_uid_ordered(sample text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    digits CONSTANT text[] := string_to_array('0123456789abcdefghjkmnpqrstvwxyz', NULL);
    name text := pg_collation_for(sample);
    earlier text;
    later text;
BEGIN
    IF name IN ('"C"', '"POSIX"') THEN
        RETURN true;
    END IF;
    SELECT least(previous COLLATE "C", pair), greatest(previous COLLATE "C", pair) INTO earlier, later
    FROM (SELECT high || low, lag(high || low) OVER (ORDER BY high || low) FROM unnest(digits) high, unnest(digits) low) sorted (pair, previous)
    WHERE previous >= pair OR previous COLLATE "C" > pair LIMIT 1;
    IF NOT FOUND THEN
        RETURN true;
    ELSIF name = '"default"' THEN
        SELECT quote_ident(coalesce(it ->> 'datlocale', it ->> 'daticulocale', it ->> 'datcollate')) INTO name
        FROM pg_database d, to_jsonb(d) it WHERE datname = current_database() COLLATE "C";
    END IF;
    RAISE collation_mismatch USING
        MESSAGE = concat('collation ', name, ' does not sort bet UIDs in time order'),
        DETAIL = concat('It does not put "', earlier, '" before "', later, '".'),
        HINT = 'Declare bet UID columns with COLLATE "C".';
END
$$;
COMMENT ON FUNCTION _bet_uid_ordered(text) IS 'internal: true, or an error in a collation that breaks time order';

CREATE OR REPLACE FUNCTION _bet_uid_bound(service_uid text, ulid uuid) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_make(service_uid, ulid) WHERE _bet_uid_ordered(service_uid));

-- The planner inlines these into two comparisons, which use an index. STRICT would prevent that.
CREATE OR REPLACE FUNCTION ulid_within(id uuid, period tstzrange) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN id >= _bet_uid_first(period) AND id <= _bet_uid_last(period);

-- A RETURN body would fix the collation, where a string takes the column's. So these name their
-- schema. The first CASE is a constant of that collation, so it is checked once for each plan.
--
-- As in a STRICT function, a malformed service is an error only beside an ID and a period. The bounds do
-- not see the ID, so they then span all services, and the second condition raises the error.
DO $$
DECLARE
    home CONSTANT pg_catalog.text := pg_catalog.quote_ident(pg_catalog.current_schema()::pg_catalog.text);
    is_service CONSTANT pg_catalog.text := pg_catalog.concat(home, '._bet_uid_is_service(service_uid)');
    make_or CONSTANT pg_catalog.text := pg_catalog.concat(
        home, '._bet_uid_make(CASE WHEN ', is_service, ' THEN service_uid WHEN service_uid IS NOT NULL THEN ');
    type pg_catalog.text;
BEGIN
    FOREACH type IN ARRAY '{text,bpchar}'::pg_catalog.text[] LOOP
        EXECUTE pg_catalog.concat(
            'CREATE OR REPLACE FUNCTION bet_uid_within(id ', type, ', service_uid text, period tstzrange) RETURNS boolean
                 IMMUTABLE PARALLEL SAFE LANGUAGE sql AS ', pg_catalog.quote_literal(pg_catalog.concat('
    SELECT ', home, '._bet_uid_ordered(CASE WHEN false THEN service_uid ELSE '''' END)
       AND (', is_service, ' OR ', home, '._bet_uid_make(service_uid, CASE WHEN id IS NOT NULL THEN ', home, '._bet_uid_first(period) END) IS NULL)
       AND id OPERATOR(pg_catalog.>=) ', make_or, '''0000000000000000'' END, ', home, '._bet_uid_first(period))::pg_catalog.', type, '
       AND id OPERATOR(pg_catalog.<=) ', make_or, '''zzzzzzzzzzzzzzzz'' END, ', home, '._bet_uid_last(period))::pg_catalog.', type)));
    END LOOP;
END
$$;
-- An update may add helpers, which default privileges may keep from everyone. Whoever could run the
-- parser gets them too, so that no call that worked is refused.
DO $$
DECLARE
    parser CONSTANT pg_catalog.oid := '_bet_uid_scan(text, text, boolean, boolean)'::pg_catalog.regprocedure;
    path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    missing pg_catalog.record;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    FOR missing IN
        SELECT helper.oid::regprocedure AS helper, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM pg_proc model, aclexplode(coalesce(model.proacl, acldefault('f', model.proowner))), pg_proc helper
        WHERE model.oid = parser AND helper.pronamespace = model.pronamespace AND helper.proname ^@ '_bet_uid_'
            AND pg_get_userbyid(helper.proowner) = current_user AND helper.proacl IS NOT NULL
            AND grantee NOT IN (SELECT had.grantee FROM aclexplode(helper.proacl) had)
    LOOP
        EXECUTE concat('GRANT EXECUTE ON FUNCTION ', missing.helper, ' TO ', missing.role);
    END LOOP;
    PERFORM set_config('search_path', path, true);
END
$$;
COMMENT ON FUNCTION gen_ulid() IS 'new ULID, in time order across the server';
COMMENT ON FUNCTION gen_monotonic_ulid() IS
    'new ULID that counts up by one from the connection''s last, and so can be guessed from that';
COMMENT ON FUNCTION gen_ulid(timestamptz) IS 'new ULID of the given time, for backfills';
COMMENT ON FUNCTION gen_bet_uid(text) IS 'new bet UID of the service, in time order across the server';
COMMENT ON FUNCTION gen_bet_uid(text, timestamptz) IS 'new bet UID of the service and the given time, for backfills';
COMMENT ON FUNCTION gen_ulid_text() IS 'gen_ulid() as 26 uppercase characters';
COMMENT ON FUNCTION _bet_uid_gen_lowercase() IS 'internal: gen_ulid() as 26 lowercase characters';
COMMENT ON FUNCTION gen_ulid_v7() IS 'new ULID that is also a version 7 UUID, in time order across the server';
COMMENT ON FUNCTION gen_ulid_v7(timestamptz) IS 'new version 7 UUID of the given time, for backfills';
COMMENT ON FUNCTION is_bet_uid(text) IS 'whether the bet_uid domain accepts the text';
COMMENT ON FUNCTION is_service_uid(text) IS 'whether the service_uid domain accepts the text';
COMMENT ON FUNCTION is_ulid(text) IS 'whether the text is a 26-character ULID, in either case';
COMMENT ON FUNCTION is_ulid_key(text, text, boolean) IS 'whether the text is exactly the prefix and a ULID in that one case';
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
COMMENT ON FUNCTION bet_uid_time_or_null(text) IS 'creation time of a valid bet UID, or NULL for any other text';
COMMENT ON FUNCTION bet_uid_service(text) IS 'service UID of a bet UID';
COMMENT ON FUNCTION bet_uid_ulid(text) IS 'ULID of a bet UID';
COMMENT ON FUNCTION make_bet_uid(text, uuid) IS 'the bet UID with these two parts';
COMMENT ON FUNCTION ulid_time(uuid) IS 'creation time of a ULID';
COMMENT ON FUNCTION ulid_time(text) IS 'creation time of a ULID in Base32, perhaps after a prefix, or in UUID spelling';
COMMENT ON FUNCTION ulid_v7_time(uuid) IS 'creation time of a version 7 UUID, or NULL for any other UUID';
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
COMMENT ON FUNCTION _bet_uid_stored(text) IS 'internal: the stored spelling of a bet UID';
COMMENT ON FUNCTION _bet_uid_repair(text) IS 'internal: the stored spelling of a loosely spelt bet UID';
COMMENT ON FUNCTION _bet_uid_digits(text) IS 'internal: the 26 digits of a ULID';
COMMENT ON FUNCTION _bet_uid_repair_ulid(text) IS 'internal: the 26 digits of a loosely spelt ULID';
COMMENT ON FUNCTION _bet_uid_decode(text) IS 'internal: the ULID that checked digits stand for';
COMMENT ON FUNCTION _bet_uid_time(text) IS 'internal: the time that checked digits stand for';
COMMENT ON FUNCTION _bet_uid_make(text, uuid) IS 'internal: make_bet_uid()';
$declarations$;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    SELECT oid, extnamespace INTO extension, home FROM pg_extension WHERE extname = 'bet_uid' AND as_extension;
    home := coalesce(home, (SELECT oid FROM pg_namespace WHERE nspname = home_name));

    -- A search path holds names. Locking the schema's row keeps its owner from giving the name to
    -- another schema. Only a superuser can do that, and the name "$user" never means itself.
    IF has_table_privilege('pg_namespace', 'UPDATE') THEN
        SELECT nspname INTO home_name FROM pg_namespace WHERE oid = home FOR SHARE;
    END IF;
    PERFORM set_config('search_path', quote_ident(home_name), true);
    home_name := pg_catalog.current_schema();
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    IF (to_regnamespace(quote_ident(home_name)) = home) IS NOT TRUE THEN
        RAISE invalid_schema_name USING
            MESSAGE = concat('schema ', home, ' cannot be reached through search_path'), HINT = 'Give it another name.';
    END IF;

    members := ARRAY(SELECT objid FROM pg_depend
                     WHERE (refclassid, refobjid, deptype) = ('pg_extension'::regclass, extension, 'e'));
    sql_edition := (SELECT substring(pg_get_function_sqlbody(oid) FROM '[0-9]+[.][0-9]+[.][0-9]+') FROM pg_proc
                    WHERE (pronamespace, proname, pronargs) = (home, '_bet_uid_sql_edition', 0) AND oid <> ALL (members));
    IF NOT as_extension THEN
        -- Nothing records the members then, and anyone can give an object one of our names.
        members := ARRAY(
            SELECT oid FROM (
                SELECT oid, proowner FROM pg_proc, unnest(CASE sql_edition
        WHEN '0.2.0' THEN ARRAY[
        '_bet_uid_sql_edition()',
        '_bet_uid_raise(text, text)',
        '_bet_uid_scan(text, text, boolean, boolean)',
        '_bet_uid_ulid(numeric, text)',
        '_bet_uid_ms(timestamptz)',
        '_bet_uid_decode(text)',
        '_bet_uid_ends(tstzrange)',
        '_bet_uid_ordered(text)',
        'gen_ulid()',
        'gen_ulid_text()',
        '_bet_uid_gen_lowercase()',
        'gen_ulid_v7()',
        'gen_monotonic_ulid()',
        'gen_ulid(timestamptz)',
        'gen_bet_uid(text)',
        'gen_bet_uid(text, timestamptz)',
        'is_bet_uid(text)',
        'is_service_uid(text)',
        'is_ulid(text)',
        'bet_uid_normalize(text)',
        'bet_uid_inspect(text)',
        '_bet_uid_length_ok(text)',
        '_bet_uid_case_ok(text)',
        '_bet_uid_separator_ok(text)',
        '_bet_uid_characters_ok(text)',
        '_bet_uid_range_ok(text)',
        '_bet_uid_service_length_ok(text)',
        '_bet_uid_service_case_ok(text)',
        '_bet_uid_service_characters_ok(text)',
        'bet_uid_time(text)',
        'bet_uid_service(text)',
        'bet_uid_ulid(text)',
        'make_bet_uid(text, uuid)',
        'ulid_time(uuid)',
        'ulid_time(text)',
        'ulid_to_text(uuid)',
        'ulid_from_text(text)',
        'ulid_from_uuid(uuid)',
        'ulid_from_ksuid(text)',
        'ulid_from_snowflake(bigint, timestamptz, int)',
        'ulid_min(timestamptz)',
        'ulid_max(timestamptz)',
        'bet_uid_min(text, timestamptz)',
        'bet_uid_max(text, timestamptz)',
        '_bet_uid_first(tstzrange)',
        '_bet_uid_last(tstzrange)',
        '_bet_uid_bound(text, uuid)',
        'ulid_within(uuid, tstzrange)',
        'bet_uid_within(text, text, tstzrange)',
        'bet_uid_within(bpchar, text, tstzrange)']
        WHEN '0.3.0' THEN ARRAY[
        '_bet_uid_sql_edition()',
        '_bet_uid_raise(text, text)',
        '_bet_uid_scan(text, text, boolean, boolean)',
        '_bet_uid_encode(uuid)',
        '_bet_uid_is_bet(text)',
        '_bet_uid_is_service(text)',
        '_bet_uid_ulid(numeric, text)',
        '_bet_uid_ms(timestamptz)',
        '_bet_uid_ticks()',
        '_bet_uid_spell(bigint, bytea)',
        '_bet_uid_new_at(timestamptz)',
        '_bet_uid_edge(timestamptz, text)',
        '_bet_uid_ends(tstzrange)',
        '_bet_uid_ordered(text)',
        'gen_ulid()',
        'gen_monotonic_ulid()',
        'gen_ulid(timestamptz)',
        'gen_bet_uid(text)',
        'gen_bet_uid(text, timestamptz)',
        'gen_ulid_text()',
        '_bet_uid_gen_lowercase()',
        'gen_ulid_v7()',
        'gen_ulid_v7(timestamptz)',
        'is_bet_uid(text)',
        'is_service_uid(text)',
        'is_ulid(text)',
        'bet_uid_normalize(text)',
        'bet_uid_inspect(text)',
        '_bet_uid_length_ok(text)',
        '_bet_uid_case_ok(text)',
        '_bet_uid_separator_ok(text)',
        '_bet_uid_characters_ok(text)',
        '_bet_uid_range_ok(text)',
        '_bet_uid_service_length_ok(text)',
        '_bet_uid_service_case_ok(text)',
        '_bet_uid_service_characters_ok(text)',
        'bet_uid_time(text)',
        'bet_uid_service(text)',
        'bet_uid_ulid(text)',
        'make_bet_uid(text, uuid)',
        'ulid_time(uuid)',
        'ulid_time(text)',
        'ulid_to_text(uuid)',
        'ulid_from_text(text)',
        'ulid_from_uuid(uuid)',
        'ulid_from_ksuid(text)',
        'ulid_from_snowflake(bigint, timestamptz, int)',
        'ulid_min(timestamptz)',
        'ulid_max(timestamptz)',
        'bet_uid_min(text, timestamptz)',
        'bet_uid_max(text, timestamptz)',
        '_bet_uid_first(tstzrange)',
        '_bet_uid_last(tstzrange)',
        '_bet_uid_bound(text, uuid)',
        'ulid_within(uuid, tstzrange)',
        'bet_uid_within(text, text, tstzrange)',
        'bet_uid_within(bpchar, text, tstzrange)',
        '_bet_uid_stored(text)',
        '_bet_uid_repair(text)',
        '_bet_uid_digits(text)',
        '_bet_uid_repair_ulid(text)',
        '_bet_uid_decode(text)',
        '_bet_uid_time(text)',
        '_bet_uid_make(text, uuid)']
        WHEN '0.4.0' THEN ARRAY[
        '_bet_uid_sql_edition()',
        '_bet_uid_raise(text, text)',
        '_bet_uid_scan(text, text, boolean, boolean)',
        '_bet_uid_encode(uuid)',
        '_bet_uid_is_bet(text)',
        '_bet_uid_is_service(text)',
        '_bet_uid_ulid(numeric, text)',
        '_bet_uid_ms(timestamptz)',
        '_bet_uid_ticks()',
        '_bet_uid_spell(bigint, bytea)',
        '_bet_uid_new_at(timestamptz)',
        '_bet_uid_edge(timestamptz, text)',
        '_bet_uid_ends(tstzrange)',
        '_bet_uid_ordered(text)',
        'gen_ulid()',
        'gen_monotonic_ulid()',
        'gen_ulid(timestamptz)',
        'gen_bet_uid(text)',
        'gen_bet_uid(text, timestamptz)',
        'gen_ulid_text()',
        '_bet_uid_gen_lowercase()',
        'gen_ulid_v7()',
        'gen_ulid_v7(timestamptz)',
        'is_bet_uid(text)',
        'is_service_uid(text)',
        'is_ulid(text)',
        'is_ulid_key(text, text, boolean)',
        'bet_uid_normalize(text)',
        'bet_uid_inspect(text)',
        '_bet_uid_length_ok(text)',
        '_bet_uid_case_ok(text)',
        '_bet_uid_separator_ok(text)',
        '_bet_uid_characters_ok(text)',
        '_bet_uid_range_ok(text)',
        '_bet_uid_service_length_ok(text)',
        '_bet_uid_service_case_ok(text)',
        '_bet_uid_service_characters_ok(text)',
        'bet_uid_time(text)',
        'bet_uid_service(text)',
        'bet_uid_ulid(text)',
        'make_bet_uid(text, uuid)',
        'ulid_time(uuid)',
        'ulid_time(text)',
        'ulid_v7_time(uuid)',
        'ulid_to_text(uuid)',
        'ulid_from_text(text)',
        'ulid_from_uuid(uuid)',
        'ulid_from_ksuid(text)',
        'ulid_from_snowflake(bigint, timestamptz, int)',
        'ulid_min(timestamptz)',
        'ulid_max(timestamptz)',
        'bet_uid_min(text, timestamptz)',
        'bet_uid_max(text, timestamptz)',
        '_bet_uid_first(tstzrange)',
        '_bet_uid_last(tstzrange)',
        '_bet_uid_bound(text, uuid)',
        'ulid_within(uuid, tstzrange)',
        'bet_uid_within(text, text, tstzrange)',
        'bet_uid_within(bpchar, text, tstzrange)',
        '_bet_uid_stored(text)',
        '_bet_uid_repair(text)',
        '_bet_uid_digits(text)',
        '_bet_uid_repair_ulid(text)',
        '_bet_uid_decode(text)',
        '_bet_uid_time(text)',
        '_bet_uid_make(text, uuid)']
                    WHEN '0.5.0' THEN signatures END) signature
                WHERE oid = to_regprocedure(concat(home, '.', signature))
                UNION ALL SELECT oid, typowner FROM pg_type
                WHERE typnamespace = home AND typname IN ('bet_uid', 'service_uid') AND sql_edition IS NOT NULL
            ) named (oid, owner) WHERE pg_get_userbyid(owner) = current_user);
    END IF;
    -- Refuses, with a remedy, any object that would collide with one of ours.
    DECLARE
        obstacle pg_catalog.record;
        spare pg_catalog.text;
        steps pg_catalog.text;
        remedy pg_catalog.text;
    BEGIN
        PERFORM set_config('bet_uid_script.refusal', '{}', true);
        IF sql_edition IS NOT NULL AND as_extension THEN
            RAISE duplicate_object USING
                MESSAGE = concat('the SQL edition of bet_uid is already in schema ', home),
                HINT = 'Keep it, or have a superuser run to_native.sql to turn it into the native extension.';
        END IF;

        WITH wanted AS (
            SELECT part[1] AS name, string_to_array(part[2], ',')::regtype[]::oid[] AS types
            FROM unnest(signatures || shortened) signature, regexp_match(signature, '(.*)[(](.*)[)]') AS part
        ), named AS (
            SELECT wanted.*, p.oid, proowner, prorettype,
                   pronargs = 0 AND (prokind, proretset, provolatile) = ('f', false, 'v') AND EXISTS (
                       SELECT FROM pg_type t WHERE t.oid = prorettype AND (typcategory = 'S' OR typoutput = 'uuid_out'::regproc)
                   ) AS is_generator
            FROM wanted JOIN pg_proc p ON (proname, pronamespace) = (name, home)
            WHERE ARRAY(SELECT unnest(proargtypes) LIMIT cardinality(types)) = types
                AND pronargs - pronargdefaults <= cardinality(types)
        )
        -- An overload with defaults is in the way too, because it makes calls ambiguous.
        SELECT 'ROUTINE' AS kind, (pg_identify_object('pg_proc'::regclass, oid, 0)).identity, name, '42723' AS code,
               proowner AS owner, prorettype,
               is_generator AND name ~ '^gen_ulid' AND NOT EXISTS (
                   SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_proc'::regclass, oid, 'e')) AS adoptable
        INTO obstacle FROM named
        WHERE (name, types) NOT IN (SELECT name, types FROM named WHERE oid = ANY (members))
        UNION ALL
        SELECT 'TYPE', oid::regtype::text, typname, '42710', typowner, NULL, false FROM pg_type
        WHERE typnamespace = home AND typname IN ('bet_uid', 'service_uid') AND oid <> ALL (members)
        ORDER BY adoptable, identity LIMIT 1;

        IF FOUND THEN
            spare := (SELECT name FROM generate_series(0, 99) n, concat('ids', nullif(n, 0)) name
                      WHERE to_regnamespace(name) IS NULL LIMIT 1);
            steps := concat('CREATE SCHEMA ', spare, '; GRANT USAGE ON SCHEMA ', spare, ' TO PUBLIC; ') || CASE
                WHEN NOT as_extension THEN concat('SET search_path = ', spare, '; -- and run this file again')
                ELSE concat('CREATE EXTENSION bet_uid SCHEMA ', spare, ';') END;
            RAISE USING
                ERRCODE = obstacle.code,
                MESSAGE = concat(CASE obstacle.kind WHEN 'TYPE' THEN 'type ' ELSE 'function ' END, obstacle.identity, ' already exists'),
                HINT = CASE
                    WHEN sql_edition IS NOT NULL AND pg_get_userbyid(obstacle.owner) <> current_user THEN concat(
                        'It belongs to role ', obstacle.owner::regrole, '. Only the owner of the SQL edition can update it. ',
                        'To install a second one, give that a schema of its own: ', steps)
                    WHEN members <> '{}' THEN concat(
                        'Rename it, change the code that calls it by name, and update again: ',
                        'ALTER ', obstacle.kind, ' ', obstacle.identity, ' RENAME TO ', obstacle.name, '_old;')
                    WHEN NOT obstacle.adoptable OR EXISTS (
                        SELECT FROM pg_extension WHERE oid = extension AND extversion ~ 'sql') OR NOT as_extension
                    THEN 'Give bet_uid a schema of its own: ' || steps
                    WHEN obstacle.name = 'gen_ulid' AND obstacle.prorettype = 'uuid'::regtype THEN concat(
                        'If it makes UUIDv7, give bet_uid another schema and use adopt_generator. If it makes ULIDs, '
                        'replace it in place as a superuser: BEGIN; ALTER FUNCTION ', obstacle.identity, ' RENAME TO gen_ulid_old; ',
                        'CREATE EXTENSION bet_uid SCHEMA ', home, '; ',
                        'CALL ', home, '.adopt_gen_ulid(', quote_literal(concat(home, '.gen_ulid_old()')),
                        '::pg_catalog.regprocedure); COMMIT;')
                    ELSE concat('Give bet_uid a schema of its own, and make your function native: BEGIN; ', steps, ' CALL ', spare,
                                '.adopt_generator(', quote_literal(obstacle.identity), '::pg_catalog.regprocedure); COMMIT;')
                END;
        END IF;
    EXCEPTION WHEN duplicate_object OR duplicate_function THEN
        -- Newer servers print the whole statement that failed. So a short one after this raises the error.
        GET STACKED DIAGNOSTICS remedy = PG_EXCEPTION_HINT;
        PERFORM set_config('bet_uid_script.refusal', ARRAY[SQLSTATE, SQLERRM, remedy]::text, true);
        RETURN;
    END;
    obsolete := ARRAY(
        SELECT oid FROM pg_proc WHERE pronamespace = home AND proname ^@ '_bet_uid_' AND oid = ANY (members)
        EXCEPT SELECT to_regprocedure(concat(home, '.', signature)) FROM unnest(signatures) signature);
    dependents := (
        SELECT string_agg(concat(pg_describe_object(classid, objid, objsubid), ' uses ', refobjid::regprocedure), ', ')
        FROM pg_depend WHERE refclassid = 'pg_proc'::regclass AND refobjid = ANY (obsolete)
            AND objid NOT IN (SELECT oid FROM pg_proc WHERE oid = ANY (members)));
    IF dependents IS NOT NULL THEN
        PERFORM set_config('bet_uid_script.refusal', ARRAY[
            '2BP01', 'an internal function that this update removes is in use',
            concat('Drop or change what uses it, and update again: ', dependents, '.')]::text, true);
        RETURN;
    END IF;
    IF members = '{}' THEN
        declarations := declarations || $domains$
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
$domains$;
    END IF;
    -- The old helpers go last, when nothing of ours calls them any more.
    declarations := concat(declarations, (
        SELECT 'DROP ROUTINE ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc WHERE oid = ANY (obsolete)));

    PERFORM set_config('search_path', quote_ident(home_name) || ', pg_temp', true);
    EXECUTE declarations;

    -- OR REPLACE may have taken in a function that the guard could not see yet, and left it its maker's.
    -- An old snapshot misses new rows, but not those that we wrote. So from here on we rely on no others.
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    declared := ARRAY(SELECT to_regprocedure(concat(home, '.', signature)) FROM unnest(signatures) signature);
    IF EXISTS (SELECT FROM pg_proc WHERE oid = ANY (declared) AND oid <> ALL (members)
                   AND pg_get_userbyid(proowner) <> current_user) THEN
        RAISE duplicate_function USING MESSAGE = 'another session has just created a function that is in the way';
    END IF;
    -- OR REPLACE keeps a routine's owner, who could replace it again. The extension's owner can have made
    -- a function of theirs a member. Only C code changes hands, so nothing that they wrote gains a right.
    handover := concat((
        SELECT string_agg(concat('ALTER ROUTINE ', oid::regprocedure, ' OWNER TO CURRENT_USER'), ';')
        FROM pg_proc WHERE oid = ANY (declared) AND probin IS NOT NULL
            AND proowner NOT IN (SELECT oid FROM pg_roles WHERE rolsuper)));
    PERFORM set_config('search_path', quote_ident(home_name) || ', pg_temp', true);
    EXECUTE handover;
END
$update$;

DO $$ DECLARE refusal pg_catalog.text[] := pg_catalog.current_setting('bet_uid_script.refusal'); BEGIN
    IF false AND refusal[1] IS NOT NULL THEN RAISE USING ERRCODE = refusal[1], MESSAGE = refusal[2], HINT = refusal[3]; END IF; END $$;

-- Warns if the database's collation does not sort bet UIDs by time.
DO $$
DECLARE
    detail text;
    hint text;
BEGIN
    IF pg_catalog.current_setting('bet_uid_script.refusal') OPERATOR(pg_catalog.=) '{}' THEN
        PERFORM _bet_uid_bound('0000000000000000'::text, '00000000000000000000000000000000'::uuid);
    END IF;
EXCEPTION WHEN collation_mismatch THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RAISE WARNING USING MESSAGE = pg_catalog.concat('the database''s ', SQLERRM), DETAIL = detail, HINT = hint;
END
$$;
$script$;
    -- An error from within the script would quote all of it.
    refusal := pg_catalog.current_setting('bet_uid_script.refusal');
    IF refusal[1] IS NOT NULL THEN
        RAISE USING ERRCODE = refusal[1], MESSAGE = refusal[2], HINT = refusal[3];
    END IF;
    PERFORM pg_catalog.set_config('search_path', path, true);
END
$install$;
