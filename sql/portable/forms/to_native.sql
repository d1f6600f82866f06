-- Turns the SQL edition of bet_uid @VERSION@, however it was installed, into the native extension.
-- Install the native files first, and run this as a superuser. Every function and domain keeps its
-- OID, so no table or index changes. It is one statement, so it does all of that or nothing.
DO $convert$
DECLARE
    path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    first_schema CONSTANT pg_catalog.name := pg_catalog.current_schema();
    messages CONSTANT pg_catalog.text := pg_catalog.current_setting('client_min_messages');
    home pg_catalog.regnamespace;
    model pg_catalog.text;
    aside pg_catalog.text;
    objects pg_catalog.jsonb;
    it record;
    grants pg_catalog.aclitem[];
    replacements pg_catalog.text := '';
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        RAISE insufficient_privilege USING MESSAGE = 'must be superuser to make bet_uid native';
    ELSIF NOT EXISTS (SELECT FROM pg_available_extensions WHERE (name, default_version) = ('bet_uid', '@VERSION@')) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'the native files of bet_uid @VERSION@ are not installed';
    END IF;
    SELECT n.oid INTO home FROM (
        SELECT pronamespace, count(*) OVER () AS editions FROM pg_proc WHERE (proname, pronargs) = ('_bet_uid_sql_edition', 0)
    ) found JOIN pg_namespace n ON n.oid = pronamespace WHERE editions = 1 OR nspname = first_schema;
    IF home IS NULL OR EXISTS (SELECT FROM pg_extension WHERE extname = 'bet_uid' AND extnamespace <> home) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'found no SQL edition of bet_uid to convert',
            HINT = 'If several schemas have one, put the right one first in search_path.';
    END IF;

    -- Our own copy of the SQL edition says which objects there are, and what each must look like.
    model := 'bet_uid_' || md5(gen_random_uuid()::text);
    aside := model || '_aside';
    EXECUTE format('CREATE SCHEMA %I; CREATE SCHEMA %I; SET LOCAL search_path = %1$I, pg_temp', model, aside);
    EXECUTE $script$
@SCRIPT@
$script$;
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    SELECT jsonb_agg(o ORDER BY kind) INTO objects FROM (
        SELECT 'FUNCTION' AS kind, oid AS ours, name, to_regprocedure(home || name)::oid AS theirs
        FROM pg_proc, substr(oid::regprocedure::text, length(model) + 1) name WHERE pronamespace = model::regnamespace
        UNION ALL SELECT 'DOMAIN', oid, '.' || typname, to_regtype(home || '.' || typname)
        FROM pg_type WHERE typnamespace = model::regnamespace AND typtype = 'd'
    ) o;

    -- Each object becomes ours before we look at it, so that its owner cannot change it in between.
    FOR it IN SELECT * FROM jsonb_to_recordset(objects) AS o (kind text, ours oid, name text, theirs oid) LOOP
        IF it.theirs IS NOT NULL THEN
            -- The former owner's right goes to the new owner. Its inserts may have had no other.
            EXECUTE format('ALTER %1$s %2$s OWNER TO CURRENT_USER;', it.kind, home || it.name) || coalesce((
                SELECT format('GRANT ALL ON %s %s TO %s', it.kind, home || it.name, owner::regrole)
                FROM (SELECT proowner, proacl FROM pg_proc WHERE oid = it.theirs AND it.kind = 'FUNCTION'
                      UNION ALL SELECT typowner, typacl FROM pg_type WHERE oid = it.theirs AND it.kind = 'DOMAIN') o (owner, acl)
                WHERE owner IN (SELECT grantee FROM aclexplode(acl))), '');
        END IF;
        IF it.theirs IS NULL OR (
            SELECT count(DISTINCT replace(definition, model, home::text)) > 1
            FROM unnest(ARRAY[it.ours, it.theirs]) id, LATERAL (
                SELECT pg_get_functiondef(id) WHERE it.kind = 'FUNCTION'
                UNION ALL SELECT concat((typtype, typbasetype, typtypmod, typnotnull, typdefault, typcollation), (
                    SELECT string_agg(conname || pg_get_constraintdef(oid), '' ORDER BY conname) FROM pg_constraint WHERE contypid = id))
                FROM pg_type WHERE oid = id AND it.kind = 'DOMAIN'
            ) d (definition)
        ) THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s %s is missing, or is not that of bet_uid @VERSION@', lower(it.kind), home || it.name),
                HINT = 'Nothing has changed. Undo any change to it, or update the SQL edition to this version first.';
        END IF;
        IF EXISTS (SELECT FROM pg_depend WHERE (objid, deptype) = (it.theirs, 'e')) THEN
            EXECUTE format('ALTER EXTENSION bet_uid DROP %s %s', it.kind, home || it.name);
        END IF;
    END LOOP;

    -- The old objects step aside while the native extension is created. Then each takes the place
    -- of its native twin. The helpers that have none stay aside, and are dropped.
    EXECUTE (SELECT string_agg(format('ALTER %s %s SET SCHEMA %I;', o ->> 'kind', home || (o ->> 'name'), aside), '')
             FROM jsonb_array_elements(objects) o);
    EXECUTE format('SET LOCAL client_min_messages = error; DROP SCHEMA %I CASCADE; DROP EXTENSION IF EXISTS bet_uid;
                    SET LOCAL client_min_messages = %L; CREATE EXTENSION bet_uid SCHEMA %s', model, messages, home);

    -- A running statement would fail on seeing a function change its language.
    SELECT ARRAY(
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
        SELECT oid::regclass FROM pg_class c JOIN users ON (class, id) = (c.tableoid, oid)
        WHERE relkind IN ('r', 'p', 'f') ORDER BY relispartition, oid
    ) AS tables INTO it;
    EXECUTE format('CALL %s._bet_uid_lock_tables($1)', home) USING it.tables;

    FOR it IN SELECT * FROM jsonb_to_recordset(objects) AS o (kind text, name text, theirs oid) LOOP
        IF it.kind = 'FUNCTION' THEN
            CONTINUE WHEN to_regprocedure(home || it.name) IS NULL;
            replacements := replacements || pg_get_functiondef(to_regprocedure(home || it.name)) || ';';
        END IF;
        EXECUTE format('ALTER EXTENSION bet_uid DROP %1$s %2$s%3$s; DROP %1$s %2$s%3$s; ALTER %1$s %4$I%3$s SET SCHEMA %2$s',
                       it.kind, home, it.name, aside);
        IF it.kind = 'FUNCTION' THEN
            EXECUTE format('SELECT %s._bet_uid_add_member($1, $2)', home) USING it.theirs::regprocedure, ''::text;
        ELSE
            -- As in _bet_uid_add_member, the grants are hidden so that dumps keep them.
            SELECT typacl INTO grants FROM pg_type WHERE oid = it.theirs;
            UPDATE pg_type SET typacl = NULL WHERE oid = it.theirs;
            EXECUTE format('ALTER EXTENSION bet_uid ADD DOMAIN %s', home || it.name);
            UPDATE pg_type SET typacl = grants WHERE oid = it.theirs;
        END IF;
    END LOOP;
    EXECUTE replacements;
    EXECUTE (SELECT format('DROP FUNCTION %s; DROP SCHEMA %I', string_agg(oid::regprocedure::text, ', '), aside)
             FROM pg_proc WHERE pronamespace = aside::regnamespace);
    PERFORM set_config('search_path', path, true);
END
$convert$;
