-- Refuses, with a remedy, any object that would collide with one of ours. The usual one is a user's
-- own gen_ulid(), so this also prepares for its replacement.
DECLARE
    obstacle pg_catalog.record;
    spare pg_catalog.text;
    steps pg_catalog.text;
    replacement pg_catalog.text;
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
           oid, proowner AS owner, prorettype,
           is_generator AND name ~ '^gen_ulid' AND NOT EXISTS (
               SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_proc'::regclass, oid, 'e')) AS replaceable
    INTO obstacle FROM named
    WHERE (name, types) NOT IN (SELECT name, types FROM named WHERE oid = ANY (members))
    UNION ALL
    SELECT 'TYPE', oid::regtype::text, typname, '42710', oid, typowner, NULL, false FROM pg_type
    WHERE typnamespace = home AND typname IN ('bet_uid', 'service_uid') AND oid <> ALL (members)
    ORDER BY replaceable, identity LIMIT 1;

    IF FOUND THEN
        spare := (SELECT name FROM generate_series(0, 99) n, concat('ids', nullif(n, 0)) name
                  WHERE to_regnamespace(name) IS NULL LIMIT 1);
        steps := concat('CREATE SCHEMA ', spare, '; GRANT USAGE ON SCHEMA ', spare, ' TO PUBLIC; ') || CASE
            WHEN NOT as_extension THEN concat('SET search_path = ', spare, '; -- and run this file again')
            ELSE concat('CREATE EXTENSION bet_uid SCHEMA ', spare, ';') END;
        -- Five waits stay well within deadlock_timeout. The DROP refuses if that leaves a DEFAULT out.
        replacement := concat(
            'BEGIN SET LOCAL lock_timeout = 100; ALTER FUNCTION ', obstacle.identity, ' RENAME TO gen_ulid_old; ',
            'CREATE EXTENSION bet_uid SCHEMA ', home, '; ', array_to_string(ARRAY(
                SELECT concat('ALTER TABLE ONLY ', adrelid::regclass, ' ALTER ', quote_ident(attname), ' SET DEFAULT ', obstacle.identity, '; ')
                FROM pg_depend JOIN pg_attrdef d ON (classid, objid) = (d.tableoid, d.oid)
                JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
                WHERE refobjid = obstacle.oid AND CASE attgenerated WHEN '' THEN pg_get_expr(adbin, 0) END = refobjid::regprocedure::text
                ORDER BY adrelid, adnum LIMIT 5), ''),
            'DROP FUNCTION ', home, '.gen_ulid_old(); END');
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
                WHEN NOT obstacle.replaceable THEN 'Give bet_uid a schema of its own: ' || steps
                WHEN as_extension AND obstacle.name = 'gen_ulid' AND obstacle.prorettype = 'uuid'::regtype THEN concat(
                    'For UUIDv7 or more than five tables, see "Replacing your generator" in the manual. ',
                    'If it makes ULIDs, run this as its owner: DO ', quote_literal(replacement), ';')
                ELSE 'To replace it, see "Replacing your generator" in the manual. To keep it, give bet_uid a schema of its own: ' || steps
            END;
    END IF;

    -- Whoever could insert with gen_ulid_old() must be able to with ours, whatever the default privileges say.
    -- The database's owner could not grant that on a native function, and a dump keeps no script's grant to a role.
    IF to_regprocedure(concat(home, '.gen_ulid_old()')) IS NOT NULL AND to_regprocedure(concat(home, '.gen_ulid()')) IS NULL
        AND EXISTS (SELECT FROM pg_default_acl WHERE defaclobjtype = 'f' AND pg_get_userbyid(defaclrole) = current_user)
    THEN
        declarations := concat(declarations, 'GRANT EXECUTE ON FUNCTION gen_ulid()',
                               CASE WHEN '_bet_uid_ticks()' = ANY (signatures) THEN ', _bet_uid_ticks()' END, ' TO PUBLIC;');
    END IF;
EXCEPTION WHEN duplicate_object OR duplicate_function THEN
    -- Newer servers print the whole statement that failed. So a short one after this raises the error.
    GET STACKED DIAGNOSTICS remedy = PG_EXCEPTION_HINT;
    PERFORM set_config('bet_uid_script.refusal', ARRAY[SQLSTATE, SQLERRM, remedy]::text, true);
    RETURN;
END;
