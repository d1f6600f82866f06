-- The extension is trusted, so this script runs as a superuser in a schema where anyone may have
-- created objects. That schema stays off the search path, and every call into it has exactly the
-- declared argument types, so that no overload can be a better match.
SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
DECLARE
    existing regprocedure := to_regprocedure('@extschema@.gen_ulid()');
BEGIN
    IF existing IS NOT NULL THEN
        RAISE duplicate_function USING
            MESSAGE = format('function %s already exists', existing),
            HINT = CASE
                WHEN EXISTS (SELECT FROM pg_depend
                             WHERE (classid, objid, deptype) = ('pg_proc'::regclass, existing, 'e'))
                THEN 'It belongs to another extension. Use CREATE EXTENSION bet_uid SCHEMA with another schema.'
                ELSE 'To replace it in place, run as a superuser: BEGIN; '
                     'ALTER FUNCTION @extschema@.gen_ulid() RENAME TO gen_ulid_old; '
                     'CREATE EXTENSION bet_uid SCHEMA @extschema@; '
                     'CALL @extschema@.adopt_gen_ulid(''@extschema@.gen_ulid_old()''); COMMIT;'
            END;
    END IF;
END
$$;
