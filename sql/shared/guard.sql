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
