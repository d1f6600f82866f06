CREATE FUNCTION @extschema@.ulid_min(created_at timestamptz) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.ulid_min(timestamptz) IS
    'first ULID of the millisecond; clamps a time out of range';

CREATE FUNCTION @extschema@.ulid_max(created_at timestamptz) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.ulid_max(timestamptz) IS
    'last ULID of the millisecond; clamps a time out of range';

CREATE FUNCTION @extschema@.bet_uid_min(service_uid text, created_at timestamptz) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.bet_uid_min(text, timestamptz) IS
    'first bet UID of the service in the millisecond; clamps a time out of range';

CREATE FUNCTION @extschema@.bet_uid_max(service_uid text, created_at timestamptz) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.bet_uid_max(text, timestamptz) IS
    'last bet UID of the service in the millisecond; clamps a time out of range';

CREATE FUNCTION @extschema@._bet_uid_first(period tstzrange) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@._bet_uid_first(tstzrange) IS
    'internal: first ULID of the period, or the greatest ULID if it has none';

CREATE FUNCTION @extschema@._bet_uid_last(period tstzrange) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@._bet_uid_last(tstzrange) IS
    'internal: last ULID of the period, or the least ULID if it has none';

CREATE FUNCTION @extschema@._bet_uid_bound(service_uid text, ulid uuid) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@._bet_uid_bound(text, uuid) IS
    'internal: make_bet_uid(), but an error in a collation that breaks time order';

-- The planner inlines the next three into two comparisons, which use an index and prune partitions.
-- STRICT or a SET clause would prevent that, so the bodies name every schema. They are strings
-- because a RETURN body would fix the collation, where this one takes the column's.
CREATE FUNCTION @extschema@.ulid_within(id uuid, period tstzrange)
    RETURNS boolean IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE LANGUAGE sql AS $$
    SELECT id OPERATOR(pg_catalog.>=) @extschema@._bet_uid_first(period)
       AND id OPERATOR(pg_catalog.<=) @extschema@._bet_uid_last(period)
$$;
COMMENT ON FUNCTION @extschema@.ulid_within(uuid, tstzrange) IS
    'whether the ULID is of the period; uses an index on the ID';

CREATE FUNCTION @extschema@.bet_uid_within(id text, service_uid text, period tstzrange)
    RETURNS boolean IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE LANGUAGE sql AS $$
    SELECT id OPERATOR(pg_catalog.>=)
           @extschema@._bet_uid_bound(service_uid, @extschema@._bet_uid_first(period))::pg_catalog.text
       AND id OPERATOR(pg_catalog.<=)
           @extschema@._bet_uid_bound(service_uid, @extschema@._bet_uid_last(period))::pg_catalog.text
$$;
COMMENT ON FUNCTION @extschema@.bet_uid_within(text, text, tstzrange) IS
    'whether the bet UID is of the service and the period; uses an index on the ID';

CREATE FUNCTION @extschema@.bet_uid_within(id bpchar, service_uid text, period tstzrange)
    RETURNS boolean IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE LANGUAGE sql AS $$
    SELECT id OPERATOR(pg_catalog.>=)
           @extschema@._bet_uid_bound(service_uid, @extschema@._bet_uid_first(period))
       AND id OPERATOR(pg_catalog.<=)
           @extschema@._bet_uid_bound(service_uid, @extschema@._bet_uid_last(period))
$$;
COMMENT ON FUNCTION @extschema@.bet_uid_within(bpchar, text, tstzrange) IS
    'whether the bet UID is of the service and the period; uses an index on the ID';

DO $$
DECLARE
    detail text;
    hint text;
BEGIN
    PERFORM @extschema@._bet_uid_bound(repeat('0', 16), @extschema@.ulid_min(now()));
EXCEPTION WHEN collation_mismatch THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RAISE WARNING 'the database''s %', SQLERRM USING DETAIL = detail, HINT = hint;
END
$$;
