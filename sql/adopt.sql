CREATE PROCEDURE @extschema@._bet_uid_lock_writers(callee regprocedure)
    SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    patience CONSTANT text := current_setting('lock_timeout');
    briefly CONSTANT text := ceil(extract(epoch FROM current_setting('deadlock_timeout')::interval) * 500);
    began CONSTANT timestamptz := clock_timestamp();
    tables regclass[];
    wanted regclass;
    attempts int := 0;
BEGIN
    WITH RECURSIVE dependents AS (
        SELECT classid, objid FROM pg_depend
        WHERE refclassid = 'pg_proc'::regclass AND refobjid = callee
    ), domains (type) AS (
        SELECT objid FROM dependents WHERE classid = 'pg_type'::regclass
        UNION SELECT oid FROM pg_type JOIN domains ON typbasetype = type
    ), writable (id) AS (
        SELECT adrelid FROM pg_attrdef
        JOIN dependents ON classid = 'pg_attrdef'::regclass AND objid = oid
        UNION SELECT attrelid FROM pg_attribute JOIN domains ON atttypid = type
        UNION SELECT inhrelid FROM pg_inherits JOIN writable ON inhparent = id
    )
    SELECT coalesce(array_agg(oid ORDER BY relispartition, oid), '{}') INTO tables
    FROM pg_class JOIN writable ON id = oid
    WHERE relkind IN ('r', 'p', 'v') AND NOT pg_is_other_temp_schema(relnamespace);

    -- A writer that takes these tables in another order could deadlock with us, and be the one to
    -- fail. So while we hold a lock we never wait for a session that is waiting itself, nor for as
    -- long as one takes to look for a deadlock. Instead we let go, and begin with the table we missed.
    LOOP
        attempts := attempts + 1;
        BEGIN
            FOREACH wanted IN ARRAY tables LOOP
                BEGIN
                    EXECUTE format('LOCK TABLE ONLY %s IN SHARE MODE NOWAIT', wanted);
                EXCEPTION WHEN lock_not_available THEN
                    IF wanted <> tables[1] THEN
                        IF EXISTS (SELECT FROM pg_locks held JOIN pg_locks awaited USING (pid)
                                   WHERE held.relation = wanted AND held.granted AND NOT awaited.granted) THEN
                            RAISE;
                        END IF;
                        PERFORM set_config('lock_timeout', briefly, true);
                    END IF;
                    EXECUTE format('LOCK TABLE ONLY %s IN SHARE MODE', wanted);
                END;
            END LOOP;
            PERFORM set_config('lock_timeout', patience, true);
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            IF wanted = tables[1] OR attempts >= 20 AND clock_timestamp() > began + interval '10 s' THEN
                RAISE lock_not_available USING
                    MESSAGE = format('could not lock table %s against writes', wanted),
                    HINT = 'Nothing has changed. Retry when fewer or shorter writes are under way.';
            END IF;
            tables := wanted || array_remove(tables, wanted);
        END;
    END LOOP;
END
$$;
COMMENT ON PROCEDURE @extschema@._bet_uid_lock_writers(regprocedure) IS
    'internal: takes a SHARE lock on every table whose DEFAULT calls the function';

CREATE PROCEDURE @extschema@.adopt_gen_ulid(old regprocedure)
    SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    native pg_proc;
    adopted pg_proc;
    dependents text;
    definition text;
    description text;
    grants aclitem[];
BEGIN
    IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        RAISE insufficient_privilege USING MESSAGE = 'must be superuser to adopt a function';
    END IF;

    SELECT * INTO native FROM pg_proc WHERE oid = '@extschema@.gen_ulid()'::regprocedure;
    SELECT * INTO adopted FROM pg_proc WHERE oid = old;
    IF (adopted.prokind, adopted.pronargs, adopted.prorettype, adopted.proretset, adopted.provolatile)
        IS DISTINCT FROM ('f', 0, 'uuid'::regtype, false, 'v') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot adopt %s', coalesce(old::text, 'NULL')),
            DETAIL = 'Only a VOLATILE function that takes no arguments and returns one uuid can be adopted.';
    ELSIF adopted.oid = native.oid THEN
        RAISE invalid_parameter_value USING MESSAGE = format('%s is already the native function', old);
    ELSIF EXISTS (SELECT FROM pg_depend
                  WHERE (classid, objid, deptype) = ('pg_proc'::regclass, old, 'e')) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot adopt %s', old),
            DETAIL = 'It belongs to an extension.';
    ELSIF adopted.pronamespace <> native.pronamespace THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('cannot adopt %s', old),
            DETAIL = 'It is not in the extension''s schema, and moving it would break queries that name it.',
            HINT = format('Use CREATE EXTENSION bet_uid SCHEMA %s, or move the function first.',
                          adopted.pronamespace::regnamespace);
    END IF;

    SELECT string_agg(pg_describe_object(classid, objid, objsubid), ', ') INTO dependents
    FROM pg_depend WHERE refclassid = 'pg_proc'::regclass AND refobjid = native.oid;
    IF dependents IS NOT NULL THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = format('cannot adopt %s because the native gen_ulid() is already in use', old),
            DETAIL = format('It is used by: %s.', dependents),
            HINT = format('Make these use %s, then adopt it.', old);
    END IF;

    -- A running statement keeps the PL/pgSQL handler, which fails once it sees the new definition.
    CALL @extschema@._bet_uid_lock_writers(old);

    definition := pg_get_functiondef(native.oid);
    description := obj_description(native.oid, 'pg_proc');
    ALTER EXTENSION bet_uid DROP FUNCTION @extschema@.gen_ulid();
    DROP FUNCTION @extschema@.gen_ulid();
    EXECUTE format('ALTER FUNCTION %s RENAME TO gen_ulid', old);
    EXECUTE definition;
    EXECUTE format('COMMENT ON FUNCTION %s IS %L', old, description);
    EXECUTE format('ALTER FUNCTION %s OWNER TO %s', old, native.proowner::regrole);

    -- The former owner's right went to the new owner. Its inserts may have had no other.
    IF adopted.proowner <> native.proowner
        AND adopted.proowner IN (SELECT grantee FROM aclexplode(adopted.proacl)) THEN
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', old, adopted.proowner::regrole);
    END IF;

    -- ADD records the grants that it sees as the extension's own, and pg_dump leaves those out.
    -- Hiding them for a moment keeps who granted what, which REVOKE and GRANT would not.
    SELECT proacl INTO grants FROM pg_proc WHERE oid = old;
    UPDATE pg_proc SET proacl = NULL WHERE oid = old;
    ALTER EXTENSION bet_uid ADD FUNCTION @extschema@.gen_ulid();
    UPDATE pg_proc SET proacl = grants WHERE oid = old;
END
$$;
COMMENT ON PROCEDURE @extschema@.adopt_gen_ulid(regprocedure) IS
    'makes an existing function the native gen_ulid(), keeping its OID and so all that uses it';
