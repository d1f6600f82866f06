-- An update may add helpers, which default privileges may keep from everyone. Whoever could run the
-- parser gets them too, so that no call that worked is refused.
DO $$
DECLARE
    parser CONSTANT pg_catalog.oid := '_bet_uid_scan(text, text, boolean, boolean)'::pg_catalog.regprocedure;
    path CONSTANT pg_catalog.text := pg_catalog.current_setting('search_path');
    missing pg_catalog.record;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    FOR missing IN
        SELECT helper.oid::regprocedure AS helper, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM pg_proc model, aclexplode(coalesce(model.proacl, acldefault('f', model.proowner))), pg_proc helper
        WHERE model.oid = parser AND helper.pronamespace = model.pronamespace AND helper.proname ^@ '_bet_uid_'
            AND pg_get_userbyid(helper.proowner) = current_user AND helper.proacl IS NOT NULL
            AND grantee NOT IN (SELECT had.grantee FROM aclexplode(helper.proacl) had)
    LOOP
        EXECUTE concat('GRANT EXECUTE ON FUNCTION ', missing.helper, ' TO ', missing.role);
    END LOOP;
    PERFORM set_config('search_path', path, true);
END
$$;
