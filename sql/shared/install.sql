-- This script installs bet_uid @VERSION@, or updates any earlier release to it. Every routine that
-- stays keeps its OID and its grants, and no table is locked.
--
-- It may run as a superuser, in a schema whose owner is hostile. That schema stays on the search
-- path, where event triggers expect it. So every call in the declarations has exactly the declared
-- argument types, and no overload is a better match. The schema's name never enters the text of a
-- script, because older servers do not escape it.
DO $update$
DECLARE
    as_extension CONSTANT boolean := @AS_EXTENSION@;
    home_name pg_catalog.name := pg_catalog.current_schema();
    home pg_catalog.regnamespace;
    extension pg_catalog.oid;
    -- The objects of an earlier install, which are all that we may replace.
    members pg_catalog.oid[];
    -- The version of the SQL edition, if the schema has it outside an extension.
    sql_edition pg_catalog.text;
    obsolete pg_catalog.oid[];
    declared pg_catalog.oid[];
    handover pg_catalog.text;
    dependents pg_catalog.text;
    signatures CONSTANT pg_catalog.text[] := ARRAY[
@SIGNATURES@
    ];
    -- The calls that leave out an argument with a default.
    shortened CONSTANT pg_catalog.text[] := ARRAY[
@SHORTENED@
    ];
    declarations pg_catalog.text := $declarations$
@DECLARATIONS@
$declarations$;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    SELECT oid, extnamespace INTO extension, home FROM pg_extension WHERE extname = 'bet_uid' AND as_extension;
    home := coalesce(home, (SELECT oid FROM pg_namespace WHERE nspname = home_name));

    -- A search path holds names. Locking the schema's row keeps its owner from giving the name to
    -- another schema. Only a superuser can do that, and the name "$user" never means itself.
    IF has_table_privilege('pg_namespace', 'UPDATE') THEN
        SELECT nspname INTO home_name FROM pg_namespace WHERE oid = home FOR SHARE;
    END IF;
    PERFORM set_config('search_path', quote_ident(home_name), true);
    home_name := pg_catalog.current_schema();
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    IF (to_regnamespace(quote_ident(home_name)) = home) IS NOT TRUE THEN
        RAISE invalid_schema_name USING
            MESSAGE = concat('schema ', home, ' cannot be reached through search_path'), HINT = 'Give it another name.';
    END IF;

    members := ARRAY(SELECT objid FROM pg_depend
                     WHERE (refclassid, refobjid, deptype) = ('pg_extension'::regclass, extension, 'e'));
    sql_edition := (SELECT substring(pg_get_function_sqlbody(oid) FROM '[0-9]+[.][0-9]+[.][0-9]+') FROM pg_proc
                    WHERE (pronamespace, proname, pronargs) = (home, '_bet_uid_sql_edition', 0) AND oid <> ALL (members));
    IF NOT as_extension THEN
        -- Nothing records the members then, and anyone can give an object one of our names.
        members := ARRAY(
            SELECT oid FROM (
                SELECT oid, proowner FROM pg_proc, unnest(CASE sql_edition
@RELEASED@
                    WHEN '@VERSION@' THEN signatures END) signature
                WHERE oid = to_regprocedure(concat(home, '.', signature))
                UNION ALL SELECT oid, typowner FROM pg_type
                WHERE typnamespace = home AND typname IN ('bet_uid', 'service_uid') AND sql_edition IS NOT NULL
            ) named (oid, owner) WHERE pg_get_userbyid(owner) = current_user);
    END IF;
@GUARD@
    obsolete := ARRAY(
        SELECT oid FROM pg_proc WHERE pronamespace = home AND proname ^@ '_bet_uid_' AND oid = ANY (members)
        EXCEPT SELECT to_regprocedure(concat(home, '.', signature)) FROM unnest(signatures) signature);
    dependents := (
        SELECT string_agg(concat(pg_describe_object(classid, objid, objsubid), ' uses ', refobjid::regprocedure), ', ')
        FROM pg_depend WHERE refclassid = 'pg_proc'::regclass AND refobjid = ANY (obsolete)
            AND objid NOT IN (SELECT oid FROM pg_proc WHERE oid = ANY (members)));
    IF dependents IS NOT NULL THEN
        PERFORM set_config('bet_uid_script.refusal', ARRAY[
            '2BP01', 'an internal function that this update removes is in use',
            concat('Drop or change what uses it, and update again: ', dependents, '.')]::text, true);
        RETURN;
    END IF;
    IF members = '{}' THEN
        declarations := declarations || $domains$
@DOMAINS@
$domains$;
    END IF;
    -- The old helpers go last, when nothing of ours calls them any more.
    declarations := concat(declarations, (
        SELECT 'DROP ROUTINE ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc WHERE oid = ANY (obsolete)));

    PERFORM set_config('search_path', quote_ident(home_name) || ', pg_temp', true);
    EXECUTE declarations;

    -- OR REPLACE may have taken in a function that the guard could not see yet, and left it its maker's.
    -- An old snapshot misses new rows, but not those that we wrote. So from here on we rely on no others.
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    declared := ARRAY(SELECT to_regprocedure(concat(home, '.', signature)) FROM unnest(signatures) signature);
    IF EXISTS (SELECT FROM pg_proc WHERE oid = ANY (declared) AND oid <> ALL (members)
                   AND pg_get_userbyid(proowner) <> current_user) THEN
        RAISE duplicate_function USING MESSAGE = 'another session has just created a function that is in the way';
    END IF;
    -- OR REPLACE keeps a routine's owner, who could replace it again. The extension's owner can have made
    -- a function of theirs a member. Only C code changes hands, so nothing that they wrote gains a right.
    handover := concat((
        SELECT string_agg(concat('ALTER ROUTINE ', oid::regprocedure, ' OWNER TO CURRENT_USER'), ';')
        FROM pg_proc WHERE oid = ANY (declared) AND probin IS NOT NULL
            AND proowner NOT IN (SELECT oid FROM pg_roles WHERE rolsuper)));
    PERFORM set_config('search_path', quote_ident(home_name) || ', pg_temp', true);
    EXECUTE handover;
END
$update$;

DO $$ DECLARE refusal pg_catalog.text[] := pg_catalog.current_setting('bet_uid_script.refusal'); BEGIN
    IF @AS_EXTENSION@ AND refusal[1] IS NOT NULL THEN RAISE USING ERRCODE = refusal[1], MESSAGE = refusal[2], HINT = refusal[3]; END IF; END $$;

