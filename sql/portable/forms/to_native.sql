-- Turns the SQL edition of bet_uid @VERSION@, in any form, into the native extension.
-- Install the native files first, and run this as a superuser. Every function and domain keeps its
-- OID, so no table or index changes. It is one statement, so it does all of that or nothing.
--
-- The schema's owner may be hostile. So this calls nothing of that schema, and makes sure that no one
-- can change what a name in it means.
--
-- Of a deadlock, PostgreSQL fails the session that notices it, and a session looks for one only once:
-- when it has waited for deadlock_timeout. So each attempt stops waiting before any writer that it
-- could be holding up will look. It then gives back all its locks, and the next attempt begins.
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
    item pg_catalog.record;
    -- When the caller's lock_timeout runs out, if there is one.
    give_up_at pg_catalog.timestamptz;
    -- How long a writer waits before it looks for a deadlock.
    patience pg_catalog.interval;
    give_way_at pg_catalog.timestamptz;
    -- The table that we last set out to lock. The next attempt takes it first.
    awaited pg_catalog.regclass;
    domains pg_catalog.oid[];
    constraints pg_catalog.oid[];
    is_pending pg_catalog.bool;
    grants pg_catalog.aclitem[];
    replacements pg_catalog.text;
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

    -- A copy of our own says which objects there are, and what each must look like.
    model := 'bet_uid_' || md5(gen_random_uuid()::text);
    aside := model || '_aside';
    EXECUTE concat('CREATE SCHEMA ', model, '; CREATE SCHEMA ', aside);
    PERFORM set_config('search_path', model || ', pg_temp', true);
    EXECUTE $script$
@SCRIPT@
$script$;
    PERFORM set_config('search_path', 'pg_catalog, pg_temp', true);

    give_up_at := clock_timestamp() + nullif(current_setting('lock_timeout')::interval, '0');
    patience := current_setting('deadlock_timeout')::interval;
    callers := callers || jsonb_build_object('lock_timeout', current_setting('lock_timeout'),
                                             'deadlock_timeout', current_setting('deadlock_timeout'));
    -- PostgreSQL cancels an autovacuum that is in our way only when we look for a deadlock.
    SET LOCAL deadlock_timeout = '10ms';
    LOOP BEGIN
        -- A session that waits already, even for someone else, looks for a deadlock that much sooner.
        SELECT least(clock_timestamp(), min(waitstart)) + patience / 2 INTO give_way_at
        FROM pg_locks WHERE waitstart > clock_timestamp() - patience * 2;
        SET LOCAL lock_timeout = '1ms';

        -- Whoever renames the schema must update the row that this locks.
        SELECT nspname INTO home_name FROM pg_namespace WHERE oid = home FOR SHARE;
        IF (home::text, home) IS DISTINCT FROM (quote_ident(home_name), to_regnamespace(quote_ident(home_name))) THEN
            RAISE object_not_in_prerequisite_state USING MESSAGE = 'another session has just renamed the schema';
        END IF;

        SELECT jsonb_agg(o ORDER BY o.kind) INTO objects FROM (
            SELECT 'FUNCTION' AS kind, oid AS pattern, name, to_regprocedure(home || name)::oid AS theirs
            FROM pg_proc, substr(oid::regprocedure::text, length(model) + 1) name WHERE pronamespace = model::regnamespace
            UNION ALL SELECT 'DOMAIN', oid, '.' || typname, to_regtype(home || '.' || typname)
            FROM pg_type WHERE typnamespace = model::regnamespace AND typtype = 'd'
        ) listed, LATERAL (SELECT listed.*, concat(kind, ' ', home, name) AS target) o;

        -- A running statement would fail on seeing a function change its language, so we lock the tables that use ours.
        FOR item IN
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
            SELECT oid, relkind, concat(relnamespace::regnamespace, '.', quote_ident(relname)) AS name
            FROM pg_class c JOIN users ON (class, id) = (c.tableoid, oid) WHERE relkind IN ('r', 'p', 'f')
            ORDER BY oid IS DISTINCT FROM awaited::oid, relispartition, oid
        LOOP
            awaited := item.oid;
            PERFORM set_config('lock_timeout', greatest(1, extract(epoch FROM give_way_at - clock_timestamp()) * 1000)::int::text, true);
            BEGIN
                -- LOCK refuses a foreign table. This ALTER locks one, and changes nothing.
                EXECUTE CASE item.relkind WHEN 'f' THEN concat('ALTER FOREIGN TABLE ONLY ', item.name, ' SET WITHOUT OIDS')
                                          ELSE concat('LOCK ONLY ', item.name, ' IN SHARE MODE') END;
            EXCEPTION WHEN undefined_table OR invalid_schema_name THEN
                RAISE lock_not_available USING MESSAGE = 'it has just been dropped or renamed';
            END;
        END LOOP;
        awaited := NULL;

        -- This makes ALTER DOMAIN wait before it checks the domain's owner.
        PERFORM set_config('lock_timeout', greatest(1, extract(epoch FROM give_way_at - clock_timestamp()) * 1000)::int::text, true);
        LOCK pg_type IN SHARE MODE;
        SET LOCAL lock_timeout = '1ms';
        domains := ARRAY(SELECT theirs FROM jsonb_to_recordset(objects) AS o (kind text, theirs oid) WHERE kind = 'DOMAIN');
        constraints := ARRAY(SELECT oid FROM pg_constraint WHERE contypid = ANY (domains) ORDER BY oid);

        -- Every object becomes ours before we look at any, so that no one can change or rename it in between.
        FOR item IN SELECT * FROM jsonb_to_recordset(objects) AS o (kind text, target text, theirs oid) WHERE theirs IS NOT NULL LOOP
            -- The former owner's right goes to the new owner. Its inserts may have had no other.
            EXECUTE concat('ALTER ', item.target, ' OWNER TO CURRENT_USER;', (
                SELECT concat('GRANT ALL ON ', item.target, ' TO ', owner::regrole)
                FROM (SELECT proowner, proacl FROM pg_proc WHERE oid = item.theirs AND item.kind = 'FUNCTION'
                      UNION ALL SELECT typowner, typacl FROM pg_type WHERE oid = item.theirs AND item.kind = 'DOMAIN') o (owner, acl)
                WHERE owner IN (SELECT grantee FROM aclexplode(acl))));
        END LOOP;
        FOR item IN SELECT * FROM jsonb_to_recordset(objects) AS o (kind text, pattern oid, name text, target text, theirs oid) LOOP
            IF item.theirs IS NULL OR (
                -- Either file may have been saved with CRLF line ends.
                SELECT count(definition) < 2 OR count(DISTINCT replace(replace(definition, model, home::text), chr(13), '')) > 1
                FROM unnest(ARRAY[item.pattern, item.theirs]) id, LATERAL (
                    SELECT concat(proowner, pg_get_functiondef(id)) FROM pg_proc WHERE oid = id AND item.kind = 'FUNCTION'
                    UNION ALL SELECT concat(id::regtype, (typowner, typtype, typbasetype, typtypmod, typnotnull, typdefault, typcollation), (
                        -- The text of a call does not tell a function from an overload with defaults.
                        SELECT string_agg(concat(conname, pg_get_constraintdef(c.oid), refobjid::regprocedure), '' ORDER BY conname)
                        FROM pg_constraint c
                        LEFT JOIN pg_depend ON (classid, objid, refclassid) = (c.tableoid, c.oid, 'pg_proc'::regclass)
                        WHERE contypid = id))
                    FROM pg_type WHERE oid = id AND item.kind = 'DOMAIN'
                ) d (definition)
            ) THEN
                RAISE object_not_in_prerequisite_state USING
                    MESSAGE = concat(lower(item.kind), ' ', home, item.name, ' is missing, or is not as bet_uid made it'),
                    HINT = 'Nothing has changed. Update the SQL edition to @VERSION@ first, or undo any change to that object.';
            END IF;
            IF EXISTS (SELECT FROM pg_depend WHERE (objid, deptype) = (item.theirs, 'e')) THEN
                EXECUTE 'ALTER EXTENSION bet_uid DROP ' || item.target;
            END IF;
        END LOOP;

        -- The old objects step aside while the native extension is created. Then each takes the place
        -- of its native namesake. The helpers that have none stay aside, and are dropped.
        EXECUTE (SELECT string_agg(concat('ALTER ', o ->> 'target', ' SET SCHEMA ', aside), ';') FROM jsonb_array_elements(objects) o);
        EXECUTE concat('DROP SCHEMA ', model, ' CASCADE; DROP EXTENSION IF EXISTS bet_uid; CREATE EXTENSION bet_uid SCHEMA ', home);

        -- A constraint that the former owner has added to a domain locks no object. Until it is committed,
        -- only the library can see it. The next attempt refuses it if it stays.
        EXECUTE (SELECT concat('CREATE FUNCTION ', aside, '._bet_uid_has_pending_constraint(oid) RETURNS boolean STRICT LANGUAGE c AS ',
                               quote_literal(probin))
                 FROM pg_proc WHERE (pronamespace, proname) = (home, 'adopt_generator') AND probin IS NOT NULL);
        EXECUTE concat('SELECT bool_or(', aside, '._bet_uid_has_pending_constraint(id)) FROM unnest($1) id')
        INTO is_pending USING domains;
        IF is_pending OR constraints <> ARRAY(SELECT oid FROM pg_constraint WHERE contypid = ANY (domains) ORDER BY oid) THEN
            RAISE lock_not_available USING MESSAGE = 'another session is changing a domain';
        END IF;

        replacements := '';
        FOR item IN SELECT * FROM jsonb_to_recordset(objects) AS o (kind text, name text, target text, theirs oid) LOOP
            IF item.kind = 'FUNCTION' THEN
                CONTINUE WHEN to_regprocedure(home || item.name) IS NULL;
                replacements := concat(replacements, pg_get_functiondef(to_regprocedure(home || item.name)), '; COMMENT ON ', item.target,
                                       ' IS ', quote_nullable(obj_description(to_regprocedure(home || item.name), 'pg_proc')), ';');
            END IF;
            EXECUTE concat('ALTER EXTENSION bet_uid DROP ', item.target, '; DROP ', item.target,
                           '; ALTER ', item.kind, ' ', aside, item.name, ' SET SCHEMA ', home);
            -- ADD records the grants that it sees as the extension's own, and pg_dump leaves those out. No
            -- statement can hide them, for after REVOKE each grant would have to be made again as the role
            -- that made it, which may no longer be able to. So this edits the catalog.
            IF item.kind = 'FUNCTION' THEN
                SELECT proacl INTO grants FROM pg_proc WHERE oid = item.theirs;
                UPDATE pg_proc SET proacl = NULL WHERE oid = item.theirs;
                EXECUTE 'ALTER EXTENSION bet_uid ADD ' || item.target;
                UPDATE pg_proc SET proacl = grants WHERE oid = item.theirs;
            ELSE
                SELECT typacl INTO grants FROM pg_type WHERE oid = item.theirs;
                UPDATE pg_type SET typacl = NULL WHERE oid = item.theirs;
                EXECUTE 'ALTER EXTENSION bet_uid ADD ' || item.target;
                UPDATE pg_type SET typacl = grants WHERE oid = item.theirs;
            END IF;
        END LOOP;
        EXECUTE replacements;
        EXECUTE (SELECT concat('DROP ROUTINE ', string_agg(oid::regprocedure::text, ', '), '; DROP SCHEMA ', aside)
                 FROM pg_proc WHERE pronamespace = aside::regnamespace);
        EXIT;
    EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
        IF clock_timestamp() > give_up_at THEN
            RAISE lock_not_available USING
                MESSAGE = coalesce('could not lock table ' || awaited::text, 'another session is changing the schema'),
                HINT = 'Nothing has changed. Retry when fewer or shorter transactions are under way.';
        END IF;
        -- The writers that we held up go first.
        PERFORM pg_sleep(0.05 + random() / 10);
    END; END LOOP;
    PERFORM set_config(key, value, true) FROM jsonb_each_text(callers);
    PERFORM set_config('search_path', path, true);
END
$convert$;
