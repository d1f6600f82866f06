-- Warns if the database's collation does not sort bet UIDs by time.
DO $$
DECLARE
    detail text;
    hint text;
BEGIN
    IF pg_catalog.current_setting('bet_uid_script.refusal') OPERATOR(pg_catalog.=) '{}' THEN
        PERFORM _bet_uid_bound('0000000000000000'::text, '00000000000000000000000000000000'::uuid);
    END IF;
EXCEPTION WHEN collation_mismatch THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RAISE WARNING USING MESSAGE = pg_catalog.concat('the database''s ', SQLERRM), DETAIL = detail, HINT = hint;
END
$$;
