-- Turns the SQL edition of bet_uid @VERSION@, in any form, into the native extension.
-- Install the native files first, and run this as a superuser. Every function and domain keeps its
-- OID, so no table or index changes. It is one statement, so it does all of that or nothing.
--
-- The schema's owner may be hostile. So this calls nothing of that schema, and makes sure that no one
-- can change what a name in it means.
DO $convert$
DECLARE
    path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    first_schema CONSTANT pg_catalog.name := pg_catalog.current_schema();
    settings CONSTANT pg_catalog.jsonb := '{"quote_all_identifiers": "off", "standard_conforming_strings": "on",
                                            "plpgsql.extra_errors": "none", "client_min_messages": "warning"}';
    callers pg_catalog.jsonb;
    home pg_catalog.regnamespace;
    home_name pg_catalog.name;
    model pg_catalog.text;
    aside pg_catalog.text;
    objects pg_catalog.jsonb;
    it pg_catalog.record;
    tables pg_catalog.text;
    domains pg_catalog.oid[];
    constraints pg_catalog.oid[];
    grants pg_catalog.aclitem[];
    replacements pg_catalog.text := '';
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    callers := (SELECT jsonb_object_agg(name, current_setting(name)) FROM jsonb_object_keys(settings) name);
    PERFORM set_config(key, value, true) FROM jsonb_each_text(settings);
    IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        RAISE insufficient_privilege USING MESSAGE = 'must be superuser to make bet_uid native';
    ELSIF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        -- An old snapshot would hide changes from the checks below.
        RAISE invalid_transaction_state USING
            MESSAGE = 'bet_uid can only be made native under READ COMMITTED',
            HINT = 'Run this file after BEGIN ISOLATION LEVEL READ COMMITTED, and then commit.';
    ELSIF NOT EXISTS (SELECT FROM pg_available_extensions WHERE (name, default_version) = ('bet_uid', '@VERSION@')) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'the native files of bet_uid @VERSION@ are not installed';
    END IF;
    SELECT n.oid INTO home FROM (
        SELECT pronamespace, count(*) OVER () AS editions
        FROM pg_proc WHERE (proname, pronargs) = ('_bet_uid_sql_edition', 0)
    ) found JOIN pg_namespace n ON n.oid = pronamespace WHERE editions = 1 OR nspname = first_schema;
    IF home IS NULL OR EXISTS (SELECT FROM pg_extension WHERE extname = 'bet_uid' AND extnamespace <> home) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'found no SQL edition of bet_uid to convert',
            HINT = 'If several schemas have one, put the right one first in search_path.';
    END IF;
    -- Whoever renames the schema must update the row that this locks.
    SELECT nspname INTO home_name FROM pg_namespace WHERE oid = home FOR SHARE;
    IF (home::text, home) IS DISTINCT FROM (quote_ident(home_name), to_regnamespace(quote_ident(home_name))) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'another session has just renamed the schema';
    END IF;

    -- A copy of our own says which objects there are, and what each must look like.
    model := 'bet_uid_' || md5(gen_random_uuid()::text);
    aside := model || '_aside';
    EXECUTE concat('CREATE SCHEMA ', model, '; CREATE SCHEMA ', aside);
    PERFORM set_config('search_path', model || ', pg_temp', true);
    EXECUTE $script$
@SCRIPT@
$script$;
    PERFORM set_config('search_path', 'pg_catalog, pg_temp', true);
    SELECT jsonb_agg(o ORDER BY o.kind) INTO objects FROM (
        SELECT 'FUNCTION' AS kind, oid AS pattern, name, to_regprocedure(home || name)::oid AS theirs
        FROM pg_proc, substr(oid::regprocedure::text, length(model) + 1) name WHERE pronamespace = model::regnamespace
        UNION ALL SELECT 'DOMAIN', oid, '.' || typname, to_regtype(home || '.' || typname)
        FROM pg_type WHERE typnamespace = model::regnamespace AND typtype = 'd'
    ) listed, LATERAL (SELECT listed.*, concat(kind, ' ', home, name) AS target) o;

    -- Every object becomes ours before we look at any, so that no one can change or rename it in between.
    FOR it IN SELECT * FROM jsonb_to_recordset(objects) AS o (kind text, target text, theirs oid) WHERE theirs IS NOT NULL LOOP
        -- The former owner's right goes to the new owner. Its inserts may have had no other.
        EXECUTE concat('ALTER ', it.target, ' OWNER TO CURRENT_USER;', (
            SELECT concat('GRANT ALL ON ', it.target, ' TO ', owner::regrole)
            FROM (SELECT proowner, proacl FROM pg_proc WHERE oid = it.theirs AND it.kind = 'FUNCTION'
                  UNION ALL SELECT typowner, typacl FROM pg_type WHERE oid = it.theirs AND it.kind = 'DOMAIN') o (owner, acl)
            WHERE owner IN (SELECT grantee FROM aclexplode(acl))));
    END LOOP;
    domains := ARRAY(SELECT theirs FROM jsonb_to_recordset(objects) AS o (kind text, theirs oid) WHERE kind = 'DOMAIN');
    constraints := ARRAY(SELECT oid FROM pg_constraint WHERE contypid = ANY (domains));
    FOR it IN SELECT * FROM jsonb_to_recordset(objects) AS o (kind text, pattern oid, name text, target text, theirs oid) LOOP
        IF it.theirs IS NULL OR (
            -- Either file may have been saved with CRLF line ends.
            SELECT count(definition) < 2 OR count(DISTINCT replace(replace(definition, model, home::text), chr(13), '')) > 1
            FROM unnest(ARRAY[it.pattern, it.theirs]) id, LATERAL (
                SELECT concat(proowner, pg_get_functiondef(id)) FROM pg_proc WHERE oid = id AND it.kind = 'FUNCTION'
                UNION ALL SELECT concat(id::regtype, (typowner, typtype, typbasetype, typtypmod, typnotnull, typdefault, typcollation), (
                    -- The text of a call does not tell a function from an overload with defaults.
                    SELECT string_agg(concat(conname, pg_get_constraintdef(c.oid), refobjid::regprocedure), '' ORDER BY conname)
                    FROM pg_constraint c
                    LEFT JOIN pg_depend ON (classid, objid, refclassid) = (c.tableoid, c.oid, 'pg_proc'::regclass)
                    WHERE contypid = id))
                FROM pg_type WHERE oid = id AND it.kind = 'DOMAIN'
            ) d (definition)
        ) THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = concat(lower(it.kind), ' ', home, it.name, ' is missing, or is not as bet_uid made it'),
                HINT = 'Nothing has changed. Update the SQL edition to @VERSION@ first, or undo any change to that object.';
        END IF;
        IF EXISTS (SELECT FROM pg_depend WHERE (objid, deptype) = (it.theirs, 'e')) THEN
            EXECUTE 'ALTER EXTENSION bet_uid DROP ' || it.target;
        END IF;
    END LOOP;

    -- The old objects step aside while the native extension is created. Then each takes the place
    -- of its native twin. The helpers that have none stay aside, and are dropped.
    EXECUTE (SELECT string_agg(concat('ALTER ', o ->> 'target', ' SET SCHEMA ', aside), ';') FROM jsonb_array_elements(objects) o);
    EXECUTE concat('DROP SCHEMA ', model, ' CASCADE; DROP EXTENSION IF EXISTS bet_uid; CREATE EXTENSION bet_uid SCHEMA ', home);

    -- A running statement would fail on seeing a function change its language.
    WITH RECURSIVE users (class, id) AS (
        SELECT CASE o ->> 'kind' WHEN 'DOMAIN' THEN 'pg_type' ELSE 'pg_proc' END::regclass::oid, (o ->> 'theirs')::oid
        FROM jsonb_array_elements(objects) o
        UNION SELECT next.* FROM users, LATERAL (
            SELECT classid, objid FROM pg_depend
            WHERE (refclassid, refobjid) = (class, id) AND class IN ('pg_proc'::regclass, 'pg_type'::regclass)
            UNION ALL SELECT refclassid, refobjid FROM pg_depend WHERE (classid, objid) = (class, id) AND deptype = 'a'
            UNION ALL SELECT class, inhrelid FROM pg_inherits WHERE (class, inhparent) = ('pg_class'::regclass, id)
        ) next
    )
    SELECT string_agg(oid::text, ',' ORDER BY relispartition, oid) INTO tables
    FROM pg_class c JOIN users ON (class, id) = (c.tableoid, oid) WHERE relkind IN ('r', 'p', 'f');
    EXECUTE (SELECT concat('CREATE PROCEDURE ', aside, '._bet_uid_lock_tables(text) LANGUAGE c AS ', quote_literal(probin))
             FROM pg_proc WHERE (pronamespace, proname) = (home, 'adopt_generator') AND probin IS NOT NULL);
    EXECUTE concat('CALL ', aside, '._bet_uid_lock_tables(', quote_nullable(tables), ')');

    -- Until we commit, the former owner can add a constraint to a domain, for that locks no object.
    -- This lock makes ALTER DOMAIN wait before it checks the owner. Building a unique index waits for
    -- every row that is not yet committed, and the rollback gives that index back at once. If a writer
    -- deadlocks with us here, we notice first, and so are the one to fail.
    callers := callers || jsonb_build_object('deadlock_timeout', current_setting('deadlock_timeout'));
    SET LOCAL deadlock_timeout = '10ms';
    LOCK pg_type IN SHARE MODE;
    BEGIN
        REINDEX INDEX pg_constraint_oid_index;
        RAISE 'roll back';
    EXCEPTION WHEN raise_exception THEN
        NULL;
    END;
    IF EXISTS (SELECT FROM pg_constraint WHERE contypid = ANY (domains) AND oid <> ALL (constraints)) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'another session has just added a constraint to a domain of bet_uid', HINT = 'Nothing has changed.';
    END IF;

    FOR it IN SELECT * FROM jsonb_to_recordset(objects) AS o (kind text, name text, target text, theirs oid) LOOP
        IF it.kind = 'FUNCTION' THEN
            CONTINUE WHEN to_regprocedure(home || it.name) IS NULL;
            replacements := concat(replacements, pg_get_functiondef(to_regprocedure(home || it.name)), '; COMMENT ON ', it.target,
                                   ' IS ', quote_nullable(obj_description(to_regprocedure(home || it.name), 'pg_proc')), ';');
        END IF;
        EXECUTE concat('ALTER EXTENSION bet_uid DROP ', it.target, '; DROP ', it.target,
                       '; ALTER ', it.kind, ' ', aside, it.name, ' SET SCHEMA ', home);
        -- ADD records the grants that it sees as the extension's own, and pg_dump leaves those out. No
        -- statement can hide them, for after REVOKE each grant would have to be made again as the role
        -- that made it, which may no longer be able to. So this edits the catalog.
        IF it.kind = 'FUNCTION' THEN
            SELECT proacl INTO grants FROM pg_proc WHERE oid = it.theirs;
            UPDATE pg_proc SET proacl = NULL WHERE oid = it.theirs;
            EXECUTE 'ALTER EXTENSION bet_uid ADD ' || it.target;
            UPDATE pg_proc SET proacl = grants WHERE oid = it.theirs;
        ELSE
            SELECT typacl INTO grants FROM pg_type WHERE oid = it.theirs;
            UPDATE pg_type SET typacl = NULL WHERE oid = it.theirs;
            EXECUTE 'ALTER EXTENSION bet_uid ADD ' || it.target;
            UPDATE pg_type SET typacl = grants WHERE oid = it.theirs;
        END IF;
    END LOOP;
    EXECUTE replacements;
    EXECUTE (SELECT concat('DROP ROUTINE ', string_agg(oid::regprocedure::text, ', '), '; DROP SCHEMA ', aside)
             FROM pg_proc WHERE pronamespace = aside::regnamespace);
    PERFORM set_config(key, value, true) FROM jsonb_each_text(callers);
    PERFORM set_config('search_path', path, true);
END
$convert$;
