-- The SQL edition of bet_uid @VERSION@. It creates its objects in the current schema, or updates them.
-- It is one statement, so it does all of that or nothing.
DO $install$
DECLARE
    path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    home CONSTANT pg_catalog.name := pg_catalog.current_schema();
    remedy pg_catalog.text;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    IF home IS NULL THEN
        RAISE invalid_schema_name USING MESSAGE = 'no schema has been selected to create in';
    ELSIF EXISTS (SELECT FROM pg_extension WHERE extname = 'bet_uid') THEN
        RAISE duplicate_object USING
            MESSAGE = 'this database has the bet_uid extension', HINT = 'Use ALTER EXTENSION bet_uid UPDATE.';
    ELSIF EXISTS (SELECT FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
                  WHERE (nspname, proname) = (home, '_bet_uid_sql_edition')
                      AND string_to_array(substring(pg_get_function_sqlbody(p.oid) FROM '[0-9]+[.][0-9]+[.][0-9]+'), '.')::int[]
                          > string_to_array('@VERSION@', '.')::int[]) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'a later version of bet_uid is already installed';
    END IF;
    PERFORM set_config('search_path', quote_ident(home) || ', pg_temp', true);
    EXECUTE $script$
@SCRIPT@
$script$;
    PERFORM pg_catalog.set_config('search_path', path, true);
EXCEPTION WHEN duplicate_object OR duplicate_function THEN
    -- The first error has the whole script as its context, which would push the message off the screen.
    GET STACKED DIAGNOSTICS remedy = PG_EXCEPTION_HINT;
    RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM, HINT = remedy;
END
$install$;
