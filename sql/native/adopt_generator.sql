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
