-- Offers the SQL edition of bet_uid @VERSION@ through pg_tle. Run it as a member of pgtle_admin, and
-- then CREATE EXTENSION bet_uid, or ALTER EXTENSION bet_uid UPDATE if you have an earlier version.
DO $install$
DECLARE
    this CONSTANT text := '@VERSION@+sql';
    offered CONSTANT text[] := ARRAY(SELECT version FROM pgtle.available_extension_versions() WHERE name = 'bet_uid');
    earlier text;
    script CONSTANT text := $script$
@SCRIPT@
$script$;
BEGIN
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
END
$install$;
