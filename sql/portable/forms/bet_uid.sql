-- The SQL edition of bet_uid @VERSION@. It creates its objects in the current schema, or updates them.
-- It is one statement, so it does all of that or nothing.
DO $install$
DECLARE
    path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    home CONSTANT pg_catalog.name := pg_catalog.current_schema();
    refusal pg_catalog.text[];
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    IF home IS NULL THEN
        RAISE invalid_schema_name USING MESSAGE = 'no schema has been selected to create in';
    ELSIF home ^@ 'pg_' OR home = 'information_schema' THEN
        RAISE invalid_schema_name USING
            MESSAGE = concat('a dump would leave out what is created in schema ', home), HINT = 'Set search_path to a schema of your own.';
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
    -- An error from within the script would quote all of it.
    refusal := pg_catalog.current_setting('bet_uid_script.refusal');
    IF refusal[1] IS NOT NULL THEN
        RAISE USING ERRCODE = refusal[1], MESSAGE = refusal[2], HINT = refusal[3];
    END IF;
    PERFORM pg_catalog.set_config('search_path', path, true);
END
$install$;
