-- This script installs bet_uid 0.5.0, or updates any earlier release to it. Every routine that
-- stays keeps its OID and its grants, and no table is locked.
--
-- It may run as a superuser, in a schema whose owner is hostile. That schema stays on the search
-- path, where event triggers expect it. So every call in the declarations has exactly the declared
-- argument types, and no overload is a better match. The schema's name never enters the text of a
-- script, because older servers do not escape it.
DO $update$
DECLARE
    as_extension CONSTANT boolean := true;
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
        '_bet_uid_support(internal)',
        '_bet_uid_after(timestamptz, boolean)',
        '_bet_uid_before(timestamptz, boolean)',
        '_bet_uid_after_day(date, boolean)',
        '_bet_uid_before_day(date, boolean)',
        '_bet_uid_instant(timestamp)',
        '_bet_uid_midnight(date)',
        '_bet_uid_key(text, uuid)',
        '_bet_uid_text_key(text, uuid, boolean)',
        '_bet_uid_quiet_time(text)',
        '_bet_uid_quiet_service(text)',
        '_bet_uid_quiet_within(text, text, tstzrange)',
        '_bet_uid_quiet_within(bpchar, text, tstzrange)',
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
        '_bet_uid_make(text, uuid)',
        'adopt_generator(regprocedure)',
        'adopt_gen_ulid(regprocedure)'
    ];
    -- The calls that leave out an argument with a default.
    shortened CONSTANT pg_catalog.text[] := ARRAY[
        'is_ulid_key(text, text)',
        'is_ulid_key(text)',
        'ulid_from_snowflake(bigint, timestamptz)'
    ];
    declarations pg_catalog.text := $declarations$
-- What the planner puts into plans. No value makes one of these raise an error, so a plan that uses them fails no query.

CREATE OR REPLACE FUNCTION _bet_uid_support(request internal) RETURNS internal
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_support(internal) IS 'internal: planner support';

CREATE OR REPLACE FUNCTION _bet_uid_after(instant timestamptz, inclusive boolean) RETURNS uuid
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_after(timestamptz, boolean) IS
    'internal: first ULID whose time is after the instant, or NULL';

CREATE OR REPLACE FUNCTION _bet_uid_before(instant timestamptz, inclusive boolean) RETURNS uuid
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_before(timestamptz, boolean) IS
    'internal: last ULID whose time is before the instant, or NULL';

CREATE OR REPLACE FUNCTION _bet_uid_after_day(day date, inclusive boolean) RETURNS uuid
    STABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_after_day(date, boolean) IS
    'internal: a lower bound of the ULIDs whose local date is after the day, or NULL';

CREATE OR REPLACE FUNCTION _bet_uid_before_day(day date, inclusive boolean) RETURNS uuid
    STABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_before_day(date, boolean) IS
    'internal: an upper bound of the ULIDs whose local date is before the day, or NULL';

CREATE OR REPLACE FUNCTION _bet_uid_instant(local_time timestamp) RETURNS timestamptz
    STABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_instant(timestamp) IS
    'internal: a cast that, like a comparison, does not fail far outside the times of ULIDs';

CREATE OR REPLACE FUNCTION _bet_uid_midnight(day date) RETURNS timestamptz
    STABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_midnight(date) IS 'internal: _bet_uid_instant() of a date';

CREATE OR REPLACE FUNCTION _bet_uid_key(service_uid text, ulid uuid) RETURNS text
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_key(text, uuid) IS 'internal: make_bet_uid(), but NULL for a malformed service';

CREATE OR REPLACE FUNCTION _bet_uid_text_key(prefix text, ulid uuid, lowercase boolean) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_text_key(text, uuid, boolean) IS 'internal: a ULID as is_ulid_key() wants it';

CREATE OR REPLACE FUNCTION _bet_uid_quiet_time(id text) RETURNS timestamptz
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_quiet_time(text) IS 'internal: ulid_time() or bet_uid_time(), but NULL for a malformed ID';

CREATE OR REPLACE FUNCTION _bet_uid_quiet_service(id text) RETURNS text
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_quiet_service(text) IS 'internal: bet_uid_service(), but NULL for a malformed ID';

CREATE OR REPLACE FUNCTION _bet_uid_quiet_within(id text, service_uid text, period tstzrange) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_quiet_within(text, text, tstzrange) IS
    'internal: bet_uid_within(), but NULL for a malformed service';

CREATE OR REPLACE FUNCTION _bet_uid_quiet_within(id bpchar, service_uid text, period tstzrange) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support
    LANGUAGE c AS 'MODULE_PATHNAME', '_bet_uid_quiet_within_padded';
COMMENT ON FUNCTION _bet_uid_quiet_within(bpchar, text, tstzrange) IS
    'internal: bet_uid_within(), but NULL for a malformed service';
CREATE OR REPLACE FUNCTION gen_ulid() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION gen_ulid() IS 'new ULID, in time order across the server';

CREATE OR REPLACE FUNCTION gen_monotonic_ulid() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION gen_monotonic_ulid() IS
    'new ULID that counts up by one from the connection''s last, and so can be guessed from that';

CREATE OR REPLACE FUNCTION gen_ulid(created_at timestamptz) RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'gen_ulid_at';
COMMENT ON FUNCTION gen_ulid(timestamptz) IS 'new ULID of the given time, for backfills';

-- These two are not STRICT, so that a NULL service UID is an error.
CREATE OR REPLACE FUNCTION gen_bet_uid(service_uid text) RETURNS char(43)
    VOLATILE CALLED ON NULL INPUT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION gen_bet_uid(text) IS 'new bet UID of the service, in time order across the server';

CREATE OR REPLACE FUNCTION gen_bet_uid(service_uid text, created_at timestamptz) RETURNS char(43)
    VOLATILE CALLED ON NULL INPUT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'gen_bet_uid_at';
COMMENT ON FUNCTION gen_bet_uid(text, timestamptz) IS 'new bet UID of the service and the given time, for backfills';

CREATE OR REPLACE FUNCTION gen_ulid_text() RETURNS text
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION gen_ulid_text() IS 'gen_ulid() as 26 uppercase characters';

CREATE OR REPLACE FUNCTION _bet_uid_gen_lowercase() RETURNS text
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_gen_lowercase() IS 'internal: gen_ulid() as 26 lowercase characters';

CREATE OR REPLACE FUNCTION gen_ulid_v7() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION gen_ulid_v7() IS 'new ULID that is also a version 7 UUID, in time order across the server';

CREATE OR REPLACE FUNCTION gen_ulid_v7(created_at timestamptz) RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'gen_ulid_v7_at';
COMMENT ON FUNCTION gen_ulid_v7(timestamptz) IS 'new version 7 UUID of the given time, for backfills';
CREATE OR REPLACE FUNCTION is_bet_uid(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION is_bet_uid(text) IS 'whether the bet_uid domain accepts the text';

CREATE OR REPLACE FUNCTION is_service_uid(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION is_service_uid(text) IS 'whether the service_uid domain accepts the text';

CREATE OR REPLACE FUNCTION is_ulid(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION is_ulid(text) IS 'whether the text is a 26-character ULID, in either case';

CREATE OR REPLACE FUNCTION is_ulid_key(id text, prefix text DEFAULT '', lowercase boolean DEFAULT false) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION is_ulid_key(text, text, boolean) IS 'whether the text is exactly the prefix and a ULID in that one case';

CREATE OR REPLACE FUNCTION bet_uid_normalize(id text) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_normalize(text) IS 'the stored spelling of a pasted bet UID';

CREATE OR REPLACE FUNCTION bet_uid_inspect(id text) RETURNS jsonb
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_inspect(text) IS 'the parts of a bet UID, or what is wrong with it; never raises an error';

-- The checks of the domains.
CREATE OR REPLACE FUNCTION _bet_uid_length_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_length_ok(text) IS 'internal: false if the text is no bet UID and the problem is "length"';

CREATE OR REPLACE FUNCTION _bet_uid_case_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_case_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "uppercase"';

CREATE OR REPLACE FUNCTION _bet_uid_separator_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_separator_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "separator"';

CREATE OR REPLACE FUNCTION _bet_uid_characters_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_characters_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "character"';

CREATE OR REPLACE FUNCTION _bet_uid_range_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_range_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "overflow"';

CREATE OR REPLACE FUNCTION _bet_uid_service_length_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_service_length_ok(text) IS
    'internal: false if the text is no service UID and the problem is "length"';

CREATE OR REPLACE FUNCTION _bet_uid_service_case_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_service_case_ok(text) IS
    'internal: false if the text is no service UID and the problem is "uppercase"';

CREATE OR REPLACE FUNCTION _bet_uid_service_characters_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_service_characters_ok(text) IS
    'internal: false if the text is no service UID and the problem is "character"';
CREATE OR REPLACE FUNCTION bet_uid_time(id text) RETURNS timestamptz
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_time(text) IS 'creation time of a bet UID';

CREATE OR REPLACE FUNCTION bet_uid_time_or_null(id text) RETURNS timestamptz
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_time_or_null(text) IS 'creation time of a valid bet UID, or NULL for any other text';

CREATE OR REPLACE FUNCTION bet_uid_service(id text) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_service(text) IS 'service UID of a bet UID';

CREATE OR REPLACE FUNCTION bet_uid_ulid(id text) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_ulid(text) IS 'ULID of a bet UID';

CREATE OR REPLACE FUNCTION make_bet_uid(service_uid text, ulid uuid) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION make_bet_uid(text, uuid) IS 'the bet UID with these two parts';

CREATE OR REPLACE FUNCTION ulid_time(id uuid) RETURNS timestamptz
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_time(uuid) IS 'creation time of a ULID';

CREATE OR REPLACE FUNCTION ulid_time(id text) RETURNS timestamptz
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME', 'ulid_time_of_text';
COMMENT ON FUNCTION ulid_time(text) IS 'creation time of a ULID in Base32, perhaps after a prefix, or in UUID spelling';

CREATE OR REPLACE FUNCTION ulid_v7_time(id uuid) RETURNS timestamptz
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_v7_time(uuid) IS 'creation time of a version 7 UUID, or NULL for any other UUID';

CREATE OR REPLACE FUNCTION ulid_to_text(id uuid) RETURNS text
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_to_text(uuid) IS 'a ULID as 26 uppercase characters';

CREATE OR REPLACE FUNCTION ulid_from_text(id text) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_from_text(text) IS 'a ULID from its Base32 or UUID spelling';

CREATE OR REPLACE FUNCTION ulid_from_uuid(id uuid) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_from_uuid(uuid) IS
    'ULID with the time of a version 1, 6 or 7 UUID; distinct IDs stay distinct';

CREATE OR REPLACE FUNCTION ulid_from_ksuid(id text) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_from_ksuid(text) IS 'ULID with the time and the first 80 payload bits of a KSUID; lossy';

CREATE OR REPLACE FUNCTION ulid_from_snowflake(id bigint, epoch timestamptz, shift int DEFAULT 22)
    RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_from_snowflake(bigint, timestamptz, int) IS
    'ULID with the time of a Snowflake ID; distinct and ordered as before';
CREATE OR REPLACE FUNCTION ulid_min(created_at timestamptz) RETURNS uuid
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_min(timestamptz) IS 'first ULID of the millisecond; clamps a time out of range';

CREATE OR REPLACE FUNCTION ulid_max(created_at timestamptz) RETURNS uuid
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_max(timestamptz) IS 'last ULID of the millisecond; clamps a time out of range';

CREATE OR REPLACE FUNCTION bet_uid_min(service_uid text, created_at timestamptz) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_min(text, timestamptz) IS
    'first bet UID of the service in the millisecond; clamps a time out of range';

CREATE OR REPLACE FUNCTION bet_uid_max(service_uid text, created_at timestamptz) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_max(text, timestamptz) IS
    'last bet UID of the service in the millisecond; clamps a time out of range';

CREATE OR REPLACE FUNCTION _bet_uid_first(period tstzrange) RETURNS uuid
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_first(tstzrange) IS
    'internal: first ULID of the period, or the greatest ULID if it has none';

CREATE OR REPLACE FUNCTION _bet_uid_last(period tstzrange) RETURNS uuid
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_last(tstzrange) IS 'internal: last ULID of the period, or the least ULID if it has none';

CREATE OR REPLACE FUNCTION _bet_uid_bound(service_uid text, ulid uuid) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_bound(text, uuid) IS
    'internal: make_bet_uid(), but an error in a collation that breaks time order';

CREATE OR REPLACE FUNCTION ulid_within(id uuid, period tstzrange) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_within(uuid, tstzrange) IS 'whether the ULID is of the period; uses an index on the ID';

CREATE OR REPLACE FUNCTION bet_uid_within(id text, service_uid text, period tstzrange) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_within(text, text, tstzrange) IS
    'whether the bet UID is of the service and the period; uses an index on the ID';

CREATE OR REPLACE FUNCTION bet_uid_within(id bpchar, service_uid text, period tstzrange) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT _bet_uid_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'bet_uid_within_padded';
COMMENT ON FUNCTION bet_uid_within(bpchar, text, tstzrange) IS
    'whether the bet UID is of the service and the period; uses an index on the ID';
-- The SQL edition's functions are inlined into calls of these helpers, and a connection keeps an
-- index's expression in that form. So they live on after to_native.sql, for the connections that are open.

CREATE OR REPLACE FUNCTION _bet_uid_stored(id text) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'bet_uid_normalize';
COMMENT ON FUNCTION _bet_uid_stored(text) IS 'internal: the stored spelling of a bet UID';

CREATE OR REPLACE FUNCTION _bet_uid_repair(id text) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'bet_uid_normalize';
COMMENT ON FUNCTION _bet_uid_repair(text) IS 'internal: the stored spelling of a loosely spelt bet UID';

CREATE OR REPLACE FUNCTION _bet_uid_digits(id text) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_digits(text) IS 'internal: the 26 digits of a ULID';

CREATE OR REPLACE FUNCTION _bet_uid_repair_ulid(id text) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', '_bet_uid_digits';
COMMENT ON FUNCTION _bet_uid_repair_ulid(text) IS 'internal: the 26 digits of a loosely spelt ULID';

CREATE OR REPLACE FUNCTION _bet_uid_decode(digits text) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'ulid_from_text';
COMMENT ON FUNCTION _bet_uid_decode(text) IS 'internal: the ULID that checked digits stand for';

CREATE OR REPLACE FUNCTION _bet_uid_time(digits text) RETURNS timestamptz
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'ulid_time_of_text';
COMMENT ON FUNCTION _bet_uid_time(text) IS 'internal: the time that checked digits stand for';

CREATE OR REPLACE FUNCTION _bet_uid_make(service_uid text, ulid uuid) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'make_bet_uid';
COMMENT ON FUNCTION _bet_uid_make(text, uuid) IS 'internal: make_bet_uid()';
CREATE OR REPLACE PROCEDURE adopt_generator(old regprocedure) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON PROCEDURE adopt_generator(regprocedure) IS
    'gives an existing generator of ULIDs, UUIDv7 or bet UIDs a native body, unless that would change its IDs';

CREATE OR REPLACE PROCEDURE adopt_gen_ulid(old regprocedure) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON PROCEDURE adopt_gen_ulid(regprocedure) IS
    'makes an existing function the native gen_ulid(), keeping its OID and so all that uses it';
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
    IF true AND refusal[1] IS NOT NULL THEN RAISE USING ERRCODE = refusal[1], MESSAGE = refusal[2], HINT = refusal[3]; END IF; END $$;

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
