-- Offers the SQL edition of bet_uid @VERSION@ through pg_tle. Run it as a member of pgtle_admin, and
-- then CREATE EXTENSION bet_uid, or ALTER EXTENSION bet_uid UPDATE if you have an earlier version.
DO $install$
DECLARE
    path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    this CONSTANT pg_catalog.text := '@VERSION@+sql';
    offered pg_catalog.text[];
    earlier pg_catalog.text;
    script CONSTANT pg_catalog.text := $script$
@SCRIPT@
$script$;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    -- Anyone who may create a schema can call it pgtle.
    IF NOT EXISTS (SELECT FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace JOIN pg_roles r ON r.oid = nspowner
                   WHERE (extname, nspname) = ('pg_tle', 'pgtle') AND (rolsuper OR rolname = current_user)) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'pg_tle is not installed, or its schema belongs to another ordinary role';
    END IF;
    offered := ARRAY(SELECT version FROM pgtle.available_extension_versions() WHERE name = 'bet_uid');
    IF EXISTS (SELECT FROM unnest(offered) other
               WHERE string_to_array(split_part(other, '+', 1), '.')::int[] >= string_to_array('@VERSION@', '.')::int[]) THEN
        RAISE NOTICE 'pg_tle already offers this version of bet_uid, or a later one';
    ELSIF offered = '{}' THEN
        PERFORM pgtle.install_extension('bet_uid', this, 'time-ordered IDs: ULIDs and bet UIDs (SQL edition)', script);
    ELSE
        PERFORM pgtle.install_extension_version_sql('bet_uid', this, script);
        FOREACH earlier IN ARRAY offered LOOP
            PERFORM pgtle.install_update_path('bet_uid', earlier, this, script);
        END LOOP;
        PERFORM pgtle.set_default_version('bet_uid', this);
    END IF;
    PERFORM set_config('search_path', path, true);
END
$install$;
