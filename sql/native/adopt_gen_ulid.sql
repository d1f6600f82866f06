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

CREATE PROCEDURE adopt_gen_ulid(old regprocedure) LANGUAGE sql
BEGIN ATOMIC
    SELECT _bet_uid_adopt_gen_ulid(old, pg_catalog.current_setting('search_path'::text));
END;
COMMENT ON PROCEDURE adopt_gen_ulid(regprocedure) IS
    'makes an existing function the native gen_ulid(), keeping its OID and so all that uses it';
