-- The SQL edition must work under any search path. A RETURN body is bound when it is created, so
-- those call each other, and give every call its exact argument types so that no one's overload is
-- a better match. A PL/pgSQL body sets its own path, and so can call only PostgreSQL.
--
-- A function calls only helpers, never a public function, so a grant on it and on the helpers is enough.
--
-- A RETURN body is quick only where the planner inlines it. But a connection keeps an index's
-- expression with calls inlined, also across to_native.sql. So an IMMUTABLE function either inlines
-- to helpers that the native edition has too (sql/native/inlined.sql), or has a sub-select, which is never inlined.
--
-- A released function keeps its language, or an update would fail the statements that are running.
--
-- Migration tools take a question mark, a percent sign, a colon before a name and a dollar before a
-- brace for placeholders, even inside quotes and comments. So no file of this edition has them.

CREATE OR REPLACE FUNCTION _bet_uid_sql_edition() RETURNS text IMMUTABLE PARALLEL SAFE RETURN '@VERSION@';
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
