-- From 0.1.0 to 0.2.0. It locks no table, and every function keeps its OID and its grants.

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

-- A connection keeps the library that it loaded first, and finds it again by its path. So what
-- 0.1.0's library lacks spells the path differently, and such a connection loads the new file too.
-- A library that is found through dynamic_library_path has no second spelling.
DO $$
DECLARE
    library pg_catalog.text := '$libdir/./bet_uid';
BEGIN
    BEGIN
        EXECUTE pg_catalog.format('LOAD %L', library);
    EXCEPTION WHEN undefined_file THEN
        library := 'MODULE_PATHNAME';
    END;
    EXECUTE pg_catalog.format($functions$

CREATE FUNCTION gen_ulid_text() RETURNS text
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS %1$L;

CREATE FUNCTION _bet_uid_gen_lowercase() RETURNS text
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS %1$L;

CREATE FUNCTION gen_ulid_v7() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS %1$L;

-- What the planner puts into plans. None of these raises an error, so a plan that uses them fails no query.

CREATE FUNCTION _bet_uid_support(request internal) RETURNS internal
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS %1$L;
COMMENT ON FUNCTION _bet_uid_support(internal) IS 'internal: planner support';

CREATE FUNCTION _bet_uid_after(instant timestamptz, inclusive boolean) RETURNS uuid
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS %1$L;
COMMENT ON FUNCTION _bet_uid_after(timestamptz, boolean) IS
    'internal: first ULID whose time is after the instant, or NULL';

CREATE FUNCTION _bet_uid_before(instant timestamptz, inclusive boolean) RETURNS uuid
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS %1$L;
COMMENT ON FUNCTION _bet_uid_before(timestamptz, boolean) IS
    'internal: last ULID whose time is before the instant, or NULL';

CREATE FUNCTION _bet_uid_instant(local_time timestamp) RETURNS timestamptz
    STABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS %1$L;
COMMENT ON FUNCTION _bet_uid_instant(timestamp) IS
    'internal: a cast that, like a comparison, does not fail far outside the times of ULIDs';

CREATE FUNCTION _bet_uid_midnight(day date) RETURNS timestamptz
    STABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS %1$L;
COMMENT ON FUNCTION _bet_uid_midnight(date) IS 'internal: _bet_uid_instant() of a date';

CREATE FUNCTION _bet_uid_key(service_uid text, ulid uuid) RETURNS text
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS %1$L;
COMMENT ON FUNCTION _bet_uid_key(text, uuid) IS 'internal: make_bet_uid(), but NULL for a malformed service';

CREATE FUNCTION _bet_uid_quiet_time(id text) RETURNS timestamptz
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS %1$L;
COMMENT ON FUNCTION _bet_uid_quiet_time(text) IS 'internal: bet_uid_time(), but NULL for a malformed ID';

CREATE FUNCTION _bet_uid_quiet_service(id text) RETURNS text
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS %1$L;
COMMENT ON FUNCTION _bet_uid_quiet_service(text) IS 'internal: bet_uid_service(), but NULL for a malformed ID';

CREATE OR REPLACE FUNCTION ulid_within(id uuid, period tstzrange) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS %1$L;

CREATE OR REPLACE FUNCTION bet_uid_within(id text, service_uid text, period tstzrange) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS %1$L;

CREATE OR REPLACE FUNCTION bet_uid_within(id bpchar, service_uid text, period tstzrange) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT _bet_uid_support
    LANGUAGE c AS %1$L, 'bet_uid_within_padded';

CREATE FUNCTION _bet_uid_lock(relation oid, wait boolean) RETURNS boolean
    VOLATILE STRICT LANGUAGE c AS %1$L;
COMMENT ON FUNCTION _bet_uid_lock(oid, boolean) IS
    'internal: takes a SHARE lock on one relation and, unlike LOCK, on nothing behind a view';

CREATE FUNCTION _bet_uid_sample(generator oid) RETURNS text
    VOLATILE STRICT LANGUAGE c AS %1$L;
COMMENT ON FUNCTION _bet_uid_sample(oid) IS 'internal: calls a generator with its owner''s rights and no others';

$functions$, library);
END
$$;

-- A running statement keeps the old function's language handler, which fails once it sees a new
-- definition. So before a function is replaced, these wait for its writers and hold off new ones.

CREATE PROCEDURE _bet_uid_lock_tables(tables regclass[])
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

-- `shape` is NULL unless every sample holds the current time in ULID layout.
CREATE FUNCTION _bet_uid_shape(generator regprocedure, path text, OUT shape text, OUT detail text)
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

CREATE FUNCTION _bet_uid_run(statements text, path text) RETURNS void
    SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('search_path', concat_ws(', ', 'pg_catalog', nullif(btrim(path), '')), true);
    EXECUTE statements;
END
$$;
COMMENT ON FUNCTION _bet_uid_run(text, text) IS
    'internal: runs statements that name every schema, on the search path that event triggers expect';

-- `path` is the caller's search path, which the old function and event triggers expect.
CREATE FUNCTION _bet_uid_adopt_gen_ulid(old regprocedure, path text) RETURNS void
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
CREATE FUNCTION _bet_uid_add_member(member regprocedure, path text) RETURNS void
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
CREATE FUNCTION _bet_uid_adopt_generator(old regprocedure, path text) RETURNS void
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

CREATE PROCEDURE adopt_generator(old regprocedure) LANGUAGE sql
BEGIN ATOMIC
    SELECT _bet_uid_adopt_generator(old, pg_catalog.current_setting('search_path'::text));
END;
COMMENT ON PROCEDURE adopt_generator(regprocedure) IS
    'gives an existing ULID or UUIDv7 generator a native body, and keeps all else about it';

ALTER FUNCTION is_bet_uid(text) LEAKPROOF;
ALTER FUNCTION is_service_uid(text) LEAKPROOF;
ALTER FUNCTION is_ulid(text) LEAKPROOF;
ALTER FUNCTION bet_uid_inspect(text) LEAKPROOF;
ALTER FUNCTION _bet_uid_length_ok(text) LEAKPROOF;
ALTER FUNCTION _bet_uid_case_ok(text) LEAKPROOF;
ALTER FUNCTION _bet_uid_separator_ok(text) LEAKPROOF;
ALTER FUNCTION _bet_uid_characters_ok(text) LEAKPROOF;
ALTER FUNCTION _bet_uid_range_ok(text) LEAKPROOF;
ALTER FUNCTION _bet_uid_service_length_ok(text) LEAKPROOF;
ALTER FUNCTION _bet_uid_service_case_ok(text) LEAKPROOF;
ALTER FUNCTION _bet_uid_service_characters_ok(text) LEAKPROOF;
ALTER FUNCTION bet_uid_time(text) SUPPORT _bet_uid_support;
ALTER FUNCTION bet_uid_service(text) SUPPORT _bet_uid_support;
ALTER FUNCTION ulid_time(uuid) LEAKPROOF SUPPORT _bet_uid_support;
ALTER FUNCTION ulid_to_text(uuid) LEAKPROOF;
ALTER FUNCTION ulid_min(timestamptz) LEAKPROOF;
ALTER FUNCTION ulid_max(timestamptz) LEAKPROOF;
ALTER FUNCTION _bet_uid_first(tstzrange) LEAKPROOF;
ALTER FUNCTION _bet_uid_last(tstzrange) LEAKPROOF;

COMMENT ON FUNCTION gen_ulid_text() IS 'gen_ulid() as 26 uppercase characters';
COMMENT ON FUNCTION _bet_uid_gen_lowercase() IS 'internal: gen_ulid() as 26 lowercase characters';
COMMENT ON FUNCTION gen_ulid_v7() IS 'new ULID that is also a version 7 UUID, increasing within the connection';
