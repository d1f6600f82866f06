-- This script installs bet_uid 0.3.0, or updates any earlier release to it. Every routine that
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
    members pg_catalog.oid[];
    -- The version of the SQL edition, if the schema has it outside an extension, and its signatures.
    sql_edition pg_catalog.text;
    installed pg_catalog.text[];
    obsolete pg_catalog.oid[];
    signatures CONSTANT pg_catalog.text[] := ARRAY[
        '_bet_uid_support(internal)',
        '_bet_uid_after(timestamptz, boolean)',
        '_bet_uid_before(timestamptz, boolean)',
        '_bet_uid_instant(timestamp)',
        '_bet_uid_midnight(date)',
        '_bet_uid_key(text, uuid)',
        '_bet_uid_quiet_time(text)',
        '_bet_uid_quiet_service(text)',
        'gen_ulid()',
        'gen_monotonic_ulid()',
        'gen_ulid(timestamptz)',
        'gen_bet_uid(text)',
        'gen_bet_uid(text, timestamptz)',
        'gen_ulid_text()',
        '_bet_uid_gen_lowercase()',
        'gen_ulid_v7()',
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
        'ulid_from_snowflake(bigint, timestamptz)',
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
        '_bet_uid_lock(oid, boolean)',
        '_bet_uid_lock_tables(regclass[])',
        '_bet_uid_lock_writers(regprocedure)',
        '_bet_uid_sample(oid)',
        '_bet_uid_shape(regprocedure, text)',
        '_bet_uid_run(text, text)',
        '_bet_uid_adopt_gen_ulid(regprocedure, text)',
        '_bet_uid_add_member(regprocedure, text)',
        'adopt_gen_ulid(regprocedure)',
        '_bet_uid_adopt_generator(regprocedure, text)',
        'adopt_generator(regprocedure)'
    ];
    declarations pg_catalog.text := $declarations$
-- What the planner puts into plans. None of these raises an error, so a plan that uses them fails no query.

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

CREATE OR REPLACE FUNCTION _bet_uid_quiet_time(id text) RETURNS timestamptz
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_quiet_time(text) IS 'internal: bet_uid_time(), but NULL for a malformed ID';

CREATE OR REPLACE FUNCTION _bet_uid_quiet_service(id text) RETURNS text
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_quiet_service(text) IS 'internal: bet_uid_service(), but NULL for a malformed ID';
CREATE OR REPLACE FUNCTION gen_ulid() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION gen_ulid() IS 'new ULID, increasing within the connection';

CREATE OR REPLACE FUNCTION gen_monotonic_ulid() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION gen_monotonic_ulid() IS
    'new ULID, increasing across the whole server; guessable from its neighbour';

CREATE OR REPLACE FUNCTION gen_ulid(created_at timestamptz) RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'gen_ulid_at';
COMMENT ON FUNCTION gen_ulid(timestamptz) IS 'new ULID of the given time, for backfills';

-- These two are not STRICT, so that a NULL service UID is an error.
CREATE OR REPLACE FUNCTION gen_bet_uid(service_uid text) RETURNS char(43)
    VOLATILE CALLED ON NULL INPUT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION gen_bet_uid(text) IS 'new bet UID of the service, increasing within the connection';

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
COMMENT ON FUNCTION gen_ulid_v7() IS 'new ULID that is also a version 7 UUID, increasing within the connection';
CREATE OR REPLACE FUNCTION is_bet_uid(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION is_bet_uid(text) IS 'whether the bet_uid domain accepts the text';

CREATE OR REPLACE FUNCTION is_service_uid(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION is_service_uid(text) IS 'whether the service_uid domain accepts the text';

CREATE OR REPLACE FUNCTION is_ulid(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION is_ulid(text) IS 'whether the text is a 26-character ULID, in either case';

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

CREATE OR REPLACE FUNCTION bet_uid_service(id text) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_service(text) IS 'service UID of a bet UID';

CREATE OR REPLACE FUNCTION bet_uid_ulid(id text) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_ulid(text) IS 'ULID of a bet UID';

CREATE OR REPLACE FUNCTION make_bet_uid(service_uid text, ulid uuid) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION make_bet_uid(text, uuid) IS 'the bet UID with these two parts';

CREATE OR REPLACE FUNCTION ulid_time(id uuid) RETURNS timestamptz
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_time(uuid) IS 'creation time of a ULID';

CREATE OR REPLACE FUNCTION ulid_time(id text) RETURNS timestamptz
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'ulid_time_of_text';
COMMENT ON FUNCTION ulid_time(text) IS 'creation time of a ULID in Base32 or UUID spelling';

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
-- A running statement keeps the old function's language handler, which fails once it sees a new
-- definition. So before a function is replaced, these wait for its writers and hold off new ones.

CREATE OR REPLACE FUNCTION _bet_uid_lock(relation oid, wait boolean) RETURNS boolean
    VOLATILE STRICT LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_lock(oid, boolean) IS
    'internal: takes a SHARE lock on one relation and, unlike LOCK, on nothing behind a view';

CREATE OR REPLACE PROCEDURE _bet_uid_lock_tables(tables regclass[])
    SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    take CONSTANT text := (SELECT format('SELECT %s._bet_uid_lock($1::oid, $2)', extnamespace::regnamespace)
                           FROM pg_extension WHERE extname = 'bet_uid');
    lock_timeout CONSTANT text := current_setting('lock_timeout');
    deadlock_timeout CONSTANT text := current_setting('deadlock_timeout');
    began CONSTANT timestamptz := clock_timestamp();
    -- Writers queue behind all our waits together, and then behind the change itself.
    deadline CONSTANT timestamptz := began + nullif(lock_timeout, '0')::interval * 0.9;
    attempts int := 0;
    wanted regclass;
    taken boolean;
    patience interval;
BEGIN
    -- PostgreSQL cancels an autovacuum that blocks us only when it looks for a deadlock.
    PERFORM set_config('deadlock_timeout', '10ms', true);

    -- A writer that takes these tables in another order could deadlock with us, and be the one to
    -- fail. So while we hold a lock we never wait for a session that is waiting itself, nor for as
    -- long as one takes to look for a deadlock. Instead we let go, and begin with the table we missed.
    LOOP
        attempts := attempts + 1;
        BEGIN
            FOREACH wanted IN ARRAY tables LOOP
                EXECUTE take INTO taken USING wanted, false;
                CONTINUE WHEN taken;
                patience := deadline - clock_timestamp();
                IF wanted <> tables[1] THEN
                    IF EXISTS (SELECT FROM pg_locks held JOIN pg_locks awaited USING (pid)
                               WHERE held.relation = wanted AND held.granted AND NOT awaited.granted) THEN
                        RAISE lock_not_available;
                    END IF;
                    patience := least(patience, deadlock_timeout::interval / 2);
                END IF;
                PERFORM set_config('lock_timeout', CASE WHEN patience IS NULL THEN 0
                    ELSE greatest(ceil(extract(epoch FROM patience) * 1000), 1) END::text, true);
                EXECUTE take USING wanted, true;
            END LOOP;
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            IF clock_timestamp() >= deadline OR attempts >= 20 AND clock_timestamp() > began + interval '10 s' THEN
                PERFORM pg_stat_clear_snapshot();
                RAISE lock_not_available USING
                    MESSAGE = format('could not lock table %s against writes', wanted),
                    DETAIL = format('It is held by %s.', coalesce((
                        SELECT string_agg(DISTINCT CASE
                            WHEN pid IS NULL THEN 'a prepared transaction'
                            WHEN backend_type = 'autovacuum worker' THEN format('process %s (%s)', pid, query)
                            ELSE format('process %s', pid) END, ', ')
                        FROM pg_locks l LEFT JOIN pg_stat_activity USING (pid)
                        WHERE relation = wanted AND granted AND mode !~ '^(AccessShare|RowShare|Share|SIRead)Lock'
                            AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
                    ), 'short transactions that follow each other')),
                    HINT = 'Nothing has changed. Retry when fewer or shorter writes are under way.';
            END IF;
            tables := wanted || array_remove(tables, wanted);
        END;
    END LOOP;
    PERFORM set_config('lock_timeout', lock_timeout, true), set_config('deadlock_timeout', deadlock_timeout, true);
END
$$;
COMMENT ON PROCEDURE _bet_uid_lock_tables(regclass[]) IS
    'internal: takes SHARE locks within lock_timeout, without deadlocking a writer';

-- A function's owner may have no right on the tables that use it. Holding up their writers is no new
-- power, because the owner decides what those writers run.
CREATE OR REPLACE PROCEDURE _bet_uid_lock_writers(callee regprocedure)
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    tables regclass[];
BEGIN
    IF NOT EXISTS (SELECT FROM pg_proc WHERE oid = callee AND pg_has_role(session_user, proowner, 'MEMBER')) THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of function %s', callee);
    END IF;

    WITH RECURSIVE dependents (classid, objid) AS (
        VALUES ('pg_proc'::regclass::oid, callee::oid)
        UNION SELECT d.classid, d.objid FROM pg_depend d
        JOIN dependents used ON (refclassid, refobjid) = (used.classid, used.objid)
        WHERE used.classid = 'pg_proc'::regclass
    ), domains (type) AS (
        SELECT objid FROM dependents WHERE classid = 'pg_type'::regclass
        UNION SELECT oid FROM pg_type JOIN domains ON typbasetype = type
    ), writable (id) AS (
        SELECT adrelid FROM pg_attrdef JOIN dependents ON classid = 'pg_attrdef'::regclass AND objid = oid
        -- A write to a plain view reaches the table, whose column has the domain too.
        UNION SELECT oid FROM pg_class JOIN pg_attribute ON attrelid = oid JOIN domains ON atttypid = type
        WHERE relkind <> 'v' OR relhastriggers OR EXISTS (SELECT FROM pg_rewrite WHERE (ev_class, ev_type) = (attrelid, '3'))
        UNION SELECT inhrelid FROM pg_inherits JOIN writable ON inhparent = id
    )
    SELECT coalesce(array_agg(oid ORDER BY relkind <> 'v', relispartition, oid), '{}') INTO tables
    FROM pg_class JOIN writable ON id = oid WHERE relkind IN ('r', 'p', 'v', 'f');

    EXECUTE (SELECT format('CALL %s._bet_uid_lock_tables($1)', extnamespace::regnamespace)
             FROM pg_extension WHERE extname = 'bet_uid') USING tables;
END
$$;
COMMENT ON PROCEDURE _bet_uid_lock_writers(regprocedure) IS
    'internal: takes a SHARE lock on every table whose DEFAULT calls the function';
-- What both adopt_ procedures need: finding out what a generator makes, and changing it.

CREATE OR REPLACE FUNCTION _bet_uid_sample(generator oid) RETURNS text
    VOLATILE STRICT LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_sample(oid) IS 'internal: calls a generator with its owner''s rights and no others';

-- `shape` is NULL unless every sample holds the current time in ULID layout.
CREATE OR REPLACE FUNCTION _bet_uid_shape(generator regprocedure, path text, OUT shape text, OUT detail text)
    SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    home CONSTANT regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'bet_uid');
    take CONSTANT text := format('SELECT %s._bet_uid_sample(%s::pg_catalog.oid)', home, generator::oid);
    samples text[] COLLATE "C";
    sample text;
    finished boolean := false;
    untimely record;
BEGIN
    -- The block is rolled back, and with it whatever the generator did. The pause gives a generator
    -- that counts within a millisecond new random bits, which could otherwise pass for a version.
    BEGIN
        FOR n IN 1..16 LOOP
            PERFORM pg_sleep(0.002), set_config('search_path', path, true);
            EXECUTE take INTO sample;
            PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
            samples := samples || sample;
        END LOOP;
        finished := true;
        RAISE EXCEPTION 'roll back';
    EXCEPTION WHEN OTHERS THEN
        IF NOT finished THEN
            detail := format('Called with its owner''s rights, it failed: %s.', SQLERRM);
            RETURN;
        END IF;
    END;

    shape := (SELECT CASE
        WHEN bool_and(id ~ '^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$') THEN 'UUIDv7'
        WHEN bool_and(id ~ '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$') THEN 'ULID'
        WHEN bool_and(id ~ '^[0-7][0-9A-HJKMNP-TV-Z]{25}$') THEN 'uppercase ULID'
        WHEN bool_and(id ~ '^[0-7][0-9a-hjkmnp-tv-z]{25}$') THEN 'lowercase ULID' END FROM unnest(samples) id);
    detail := format('A sample is %s.', to_json(left(samples[1], 64)));
    IF shape IS NOT NULL THEN
        -- Some generators take the transaction's start, and some round to a second.
        EXECUTE format('SELECT id, time FROM unnest($1) id, %s.ulid_time(id) time WHERE time NOT BETWEEN
                        now() - interval ''2 s'' AND clock_timestamp() + interval ''2 s''', home)
        INTO untimely USING samples;
        IF untimely.id IS NOT NULL THEN
            shape := NULL;
            detail := format('A sample is "%s", whose time as a ULID would be %s.', untimely.id, untimely.time);
        END IF;
    END IF;
END
$$;
COMMENT ON FUNCTION _bet_uid_shape(regprocedure, text) IS 'internal: what kind of ID a generator makes';

CREATE OR REPLACE FUNCTION _bet_uid_run(statements text, path text) RETURNS void
    SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('search_path', concat_ws(', ', 'pg_catalog', nullif(btrim(path), '')), true);
    EXECUTE statements;
END
$$;
COMMENT ON FUNCTION _bet_uid_run(text, text) IS
    'internal: runs statements that name every schema, on the search path that event triggers expect';
-- `path` is the caller's search path, which the old function and event triggers expect.
CREATE OR REPLACE FUNCTION _bet_uid_adopt_gen_ulid(old regprocedure, path text) RETURNS void
    SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    home CONSTANT regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'bet_uid');
    gen_ulid CONSTANT text := format('%s.gen_ulid()', home);
    native CONSTANT oid := to_regprocedure(gen_ulid);
    sibling pg_proc;
    adopted pg_proc;
    extension name;
    dependents text;
    found_out record;
    changes text;
BEGIN
    IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'must be superuser to adopt a function as gen_ulid()',
            HINT = 'The function''s owner may use adopt_generator instead.';
    END IF;

    SELECT * INTO sibling FROM pg_proc WHERE oid = to_regprocedure(format('%s.gen_monotonic_ulid()', home));
    SELECT * INTO adopted FROM pg_proc WHERE oid = old;
    SELECT extname INTO extension FROM pg_depend JOIN pg_extension ON oid = refobjid
    WHERE (classid, objid, deptype) = ('pg_proc'::regclass, old, 'e');
    SELECT string_agg(pg_describe_object(classid, objid, objsubid), ', ') INTO dependents
    FROM pg_depend WHERE (refclassid, refobjid) = ('pg_proc'::regclass, native) AND native <> old;

    IF (adopted.prokind, adopted.pronargs, adopted.prorettype, adopted.proretset, adopted.provolatile)
        IS DISTINCT FROM ('f', 0, 'uuid'::regtype, false, 'v') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot adopt %s', coalesce(old::text, 'NULL')),
            DETAIL = 'Only a VOLATILE function that takes no arguments and returns one uuid can become gen_ulid().',
            HINT = 'adopt_generator also takes a function that returns text.';
    ELSIF (adopted.prolang, adopted.prosrc) = (sibling.prolang, 'gen_ulid')
        OR pg_get_function_sqlbody(old) = 'RETURN ' || native::regprocedure THEN
        RAISE invalid_parameter_value USING MESSAGE = format('%s is already native', old);
    -- Our own gen_ulid() passes: an old migration, run again, has replaced or renamed it.
    ELSIF extension <> 'bet_uid' OR extension = 'bet_uid' AND (native <> old OR adopted.prolang = sibling.prolang) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot adopt %s', old), DETAIL = 'It belongs to an extension.';
    ELSIF adopted.pronamespace <> home THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot adopt %s', old),
            DETAIL = 'It is not in the extension''s schema, and moving it would break queries that name it.',
            HINT = format('Use CALL %s.adopt_generator(%L), which leaves it where it is.', home, old);
    ELSIF dependents IS NOT NULL THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = format('cannot adopt %s because the native gen_ulid() is already in use', old),
            DETAIL = format('It is used by: %s.', dependents),
            HINT = format('Use CALL %s.adopt_generator(%L), or make these use that function first.', home, old);
    END IF;

    EXECUTE format('SELECT * FROM %s._bet_uid_shape($1, $2)', home) INTO found_out USING old, path;
    IF found_out.shape IS DISTINCT FROM 'ULID' THEN
        RAISE WARNING USING
            MESSAGE = format('%s did not make ULIDs in a uuid, but will from now on', old),
            DETAIL = found_out.detail,
            HINT = CASE found_out.shape
                WHEN 'UUIDv7' THEN 'To keep making UUIDv7, roll back and use adopt_generator, with the extension in '
                                   'another schema if the function is named gen_ulid.'
                ELSE 'New keys may sort among or before the old ones. If that matters, roll back, and give the rows '
                     'a new column with DEFAULT gen_ulid().' END;
    END IF;

    changes := concat(
        CASE WHEN native <> old THEN format('ALTER EXTENSION bet_uid DROP FUNCTION %1$s; DROP FUNCTION %1$s;', gen_ulid) END,
        CASE WHEN adopted.proname <> 'gen_ulid' THEN format('ALTER FUNCTION %s RENAME TO gen_ulid;', old) END,
        format('CREATE OR REPLACE FUNCTION %1$s RETURNS uuid VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS %2$L;
                COMMENT ON FUNCTION %1$s IS ''new ULID, increasing within the connection'';
                ALTER FUNCTION %1$s OWNER TO %3$s;', gen_ulid, sibling.probin, sibling.proowner::regrole),
        -- The former owner's right goes to the new owner. Its inserts may have had no other.
        CASE WHEN adopted.proowner <> sibling.proowner
                  AND adopted.proowner IN (SELECT grantee FROM aclexplode(adopted.proacl))
             THEN format('GRANT EXECUTE ON FUNCTION %s TO %s;', gen_ulid, adopted.proowner::regrole) END,
        -- Triggers and applications may call the old name. The grants on gen_ulid() govern these calls too.
        CASE WHEN adopted.proname !~ '^gen_ulid' THEN format(
            'CREATE FUNCTION %1$s RETURNS uuid VOLATILE PARALLEL SAFE RETURN %2$s;
             GRANT EXECUTE ON FUNCTION %1$s TO PUBLIC; ALTER FUNCTION %1$s OWNER TO %3$s;
             COMMENT ON FUNCTION %1$s IS %4$L;',
            old, gen_ulid, adopted.proowner::regrole, obj_description(old, 'pg_proc')) END);

    EXECUTE format('CALL %s._bet_uid_lock_writers($1)', home) USING old;
    EXECUTE format('SELECT %s._bet_uid_run($1, $2)', home) USING changes, path;
    IF extension IS NULL THEN
        EXECUTE format('SELECT %s._bet_uid_add_member($1, $2)', home) USING old, path;
    END IF;
END
$$;
COMMENT ON FUNCTION _bet_uid_adopt_gen_ulid(regprocedure, text) IS 'internal: the work of adopt_gen_ulid';

-- ALTER EXTENSION ADD records the grants that it sees as the extension's own, and pg_dump leaves
-- those out. No statement can hide them from it: after REVOKE and GRANT, each grant would have to be
-- made again as the role that made it, which may no longer be able to. So this edits the catalog.
CREATE OR REPLACE FUNCTION _bet_uid_add_member(member regprocedure, path text) RETURNS void
    SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    grants CONSTANT aclitem[] := (SELECT proacl FROM pg_proc WHERE oid = member);
BEGIN
    UPDATE pg_proc SET proacl = NULL WHERE oid = member;
    EXECUTE (SELECT format('SELECT %s._bet_uid_run($1, $2)', extnamespace::regnamespace)
             FROM pg_extension WHERE extname = 'bet_uid')
    USING format('ALTER EXTENSION bet_uid ADD FUNCTION %s', member), path;
    UPDATE pg_proc SET proacl = grants WHERE oid = member;
END
$$;
COMMENT ON FUNCTION _bet_uid_add_member(regprocedure, text) IS
    'internal: adds a function to the extension, so that dumps keep its grants';

CREATE OR REPLACE PROCEDURE adopt_gen_ulid(old regprocedure) LANGUAGE sql
BEGIN ATOMIC
    SELECT _bet_uid_adopt_gen_ulid(old, pg_catalog.current_setting('search_path'::text));
END;
COMMENT ON PROCEDURE adopt_gen_ulid(regprocedure) IS
    'makes an existing function the native gen_ulid(), keeping its OID and so all that uses it';
-- `path` is the caller's search path, which the old function and event triggers expect.
CREATE OR REPLACE FUNCTION _bet_uid_adopt_generator(old regprocedure, path text) RETURNS void
    SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    home CONSTANT regnamespace := (SELECT extnamespace FROM pg_extension WHERE extname = 'bet_uid');
    find_shape CONSTANT text := format('SELECT * FROM %s._bet_uid_shape($1, $2)', home);
    refusal CONSTANT text := format('cannot adopt %s', coalesce(old::text, 'NULL'));
    adopted pg_proc;
    base regtype;
    head text;
    before record;
    after record;
    native regprocedure;
    shut_out text;
BEGIN
    SELECT * INTO adopted FROM pg_proc WHERE oid = old;
    IF NOT pg_has_role(adopted.proowner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of function %s', old);
    END IF;
    WITH RECURSIVE types (type) AS (
        VALUES (adopted.prorettype) UNION SELECT typbasetype FROM pg_type JOIN types ON oid = type
    )
    SELECT type INTO base FROM types WHERE type = ANY ('{uuid,text,varchar,bpchar}'::regtype[]);
    head := format('CREATE OR REPLACE FUNCTION %s.%I(%s) RETURNS %s VOLATILE PARALLEL SAFE RETURN',
                   adopted.pronamespace::regnamespace, coalesce(adopted.proname, ''),
                   pg_get_function_arguments(old), pg_get_function_result(old));

    IF base IS NULL OR adopted.prokind <> 'f' OR adopted.proretset THEN
        RAISE invalid_parameter_value USING
            MESSAGE = refusal, DETAIL = 'Only a function that returns one uuid or one text can be adopted.',
            HINT = format('For a ULID in a bytea, make its body RETURN uuid_send(%s.gen_ulid()).', home);
    ELSIF EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_proc'::regclass, old, 'e')) THEN
        RAISE invalid_parameter_value USING MESSAGE = refusal, DETAIL = 'It belongs to an extension.';
    ELSIF adopted.pronargs > 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = refusal, DETAIL = 'It takes arguments, and only you know what they mean.',
            HINT = format('Write its body by hand, along these lines: %s %s;', head, format(CASE
                WHEN adopted.proargtypes[0] = ANY ('{timestamptz,timestamp}'::regtype[])
                THEN CASE base WHEN 'uuid'::regtype THEN '%1$s.gen_ulid($1)' ELSE '%1$s.ulid_to_text(%1$s.gen_ulid($1))' END
                WHEN base = 'uuid'::regtype THEN '%s.gen_ulid()'
                ELSE '$1 || %s.gen_ulid_text()' END, home));
    ELSIF adopted.provolatile <> 'v' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = refusal, DETAIL = 'It is not VOLATILE, so queries may count on one result for many calls.',
            HINT = format('If that is a mistake, first run: ALTER FUNCTION %s VOLATILE;', old);
    END IF;

    EXECUTE find_shape INTO before USING old, path;
    IF before.shape IS NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = refusal || ', because it gave no IDs with the current time in ULID layout',
            DETAIL = before.detail,
            HINT = format('New keys could sort among or before the old ones, so give ULIDs a new column. Or, to keep '
                          'a prefix or to mix them anyway, write its body by hand: %s %s.%s;',
                          head, home, CASE base WHEN 'uuid'::regtype THEN 'gen_ulid()' ELSE 'gen_ulid_text()' END);
    END IF;
    native := format('%s.%s()', home, CASE before.shape
        WHEN 'ULID' THEN 'gen_ulid' WHEN 'UUIDv7' THEN 'gen_ulid_v7'
        WHEN 'uppercase ULID' THEN 'gen_ulid_text' ELSE '_bet_uid_gen_lowercase' END);

    -- An inlined call is checked against the grants of the native function too.
    SELECT string_agg(role, ', ') INTO shut_out
    FROM aclexplode(coalesce(adopted.proacl, acldefault('f', adopted.proowner))),
         coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC') role
    WHERE NOT has_function_privilege(coalesce(pg_get_userbyid(nullif(grantee, 0)), 'public'), native, 'EXECUTE');
    IF shut_out IS NOT NULL THEN
        RAISE insufficient_privilege USING
            MESSAGE = refusal, DETAIL = format('Some who may call it may not call %s.', native),
            HINT = format('First run: GRANT EXECUTE ON FUNCTION %s TO %s;', native, shut_out);
    END IF;

    EXECUTE format('CALL %s._bet_uid_lock_writers($1)', home) USING old;
    EXECUTE format('SELECT %s._bet_uid_run($1, $2)', home) USING format('%s %s', head, native), path;
    IF adopted.prorettype <> base THEN
        EXECUTE find_shape INTO after USING old, path;
        IF after.shape IS DISTINCT FROM before.shape THEN
            RAISE invalid_parameter_value USING
                MESSAGE = refusal || ', because its domain refuses the native IDs', DETAIL = after.detail;
        END IF;
    END IF;
    RAISE NOTICE '% makes % values, and now calls %', old, before.shape, native USING DETAIL = before.detail;
END
$$;
COMMENT ON FUNCTION _bet_uid_adopt_generator(regprocedure, text) IS 'internal: the work of adopt_generator';

CREATE OR REPLACE PROCEDURE adopt_generator(old regprocedure) LANGUAGE sql
BEGIN ATOMIC
    SELECT _bet_uid_adopt_generator(old, pg_catalog.current_setting('search_path'::text));
END;
COMMENT ON PROCEDURE adopt_generator(regprocedure) IS
    'gives an existing ULID or UUIDv7 generator a native body, and keeps all else about it';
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
            MESSAGE = format('schema %s cannot be reached through search_path', home), HINT = 'Give it another name.';
    END IF;

    members := ARRAY(SELECT objid FROM pg_depend
                     WHERE (refclassid, refobjid, deptype) = ('pg_extension'::regclass, extension, 'e'));
    sql_edition := (SELECT substring(pg_get_function_sqlbody(oid) FROM '[0-9]+[.][0-9]+[.][0-9]+') FROM pg_proc
                    WHERE (pronamespace, proname, pronargs) = (home, '_bet_uid_sql_edition', 0) AND oid <> ALL (members));
    installed := CASE sql_edition
        WHEN '0.3.0' THEN signatures ELSE '{}' END;
    -- Refuses, with a remedy, any object that would collide with one of ours.
    DECLARE
        obstacle record;
        spare text;
        steps text;
    BEGIN
        IF sql_edition IS NOT NULL AND as_extension THEN
            RAISE duplicate_object USING
                MESSAGE = format('the SQL edition of bet_uid is already in schema %s', home),
                HINT = 'Keep it, or have a superuser run to_native.sql to turn it into the native extension.';
        END IF;

        WITH wanted AS (
            SELECT part[1] AS name, string_to_array(part[2], ',')::regtype[]::oid[] AS types
            FROM unnest(signatures) signature, regexp_match(signature, '(.*)[(](.*)[)]') AS part
            WHERE signature <> ALL (installed)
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
                WHEN NOT as_extension THEN format('SET search_path = %s; -- and run this file again', spare)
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
                        SELECT FROM pg_extension WHERE oid = extension AND extversion ~ 'sql') OR NOT as_extension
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
    END;
    obsolete := ARRAY(
        SELECT oid FROM pg_proc WHERE pronamespace = home AND proname ^@ '_bet_uid_' AND oid = ANY (members)
        UNION SELECT to_regprocedure(format('%s.%s', home, signature)) FROM unnest(installed) signature
        WHERE signature ^@ '_bet_uid_'
        EXCEPT SELECT to_regprocedure(format('%s.%s', home, signature)) FROM unnest(signatures) signature);
    IF to_regtype(format('%s.bet_uid', home)) IS NULL THEN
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
    -- A connection keeps the library that it has loaded, and finds it again by its path. So each
    -- update spells that path as no earlier release did, and open connections load the new file too.
    -- A library that is found through dynamic_library_path has no second spelling.
    IF members <> '{}' THEN
        BEGIN
            LOAD '$libdir/././bet_uid';
            declarations := replace(declarations, 'MODULE_PATHNAME', '$libdir/././bet_uid');
        EXCEPTION WHEN undefined_file THEN
            NULL;
        END;
    END IF;
    -- The old helpers go last, when nothing of ours calls them any more.
    declarations := concat(declarations, (
        SELECT 'DROP ROUTINE ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc WHERE oid = ANY (obsolete)));

    PERFORM set_config('search_path', format('%I, pg_temp', home_name), true);
    EXECUTE declarations;

    -- Before 14.5, OR REPLACE takes in a function that the guard could not see yet, and leaves it its maker's.
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    IF EXISTS (SELECT FROM pg_depend JOIN pg_proc ON (classid, objid) = (pg_proc.tableoid, oid)
               WHERE (refobjid, deptype) = (extension, 'e') AND oid <> ALL (members)
                   AND pg_get_userbyid(proowner) <> current_user) THEN
        RAISE duplicate_function USING MESSAGE = 'another session has just created a function that is in the way';
    END IF;
    PERFORM set_config('search_path', format('%I, pg_temp', home_name), true);
END
$update$;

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
