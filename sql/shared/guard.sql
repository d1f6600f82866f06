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
