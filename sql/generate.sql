CREATE FUNCTION @extschema@.gen_ulid() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.gen_ulid() IS
    'new ULID, increasing within the connection';

CREATE FUNCTION @extschema@.gen_monotonic_ulid() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.gen_monotonic_ulid() IS
    'new ULID, increasing across the whole server; guessable from its neighbour';

CREATE FUNCTION @extschema@.gen_ulid(created_at timestamptz) RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'gen_ulid_at';
COMMENT ON FUNCTION @extschema@.gen_ulid(timestamptz) IS
    'new ULID of the given time, for backfills';

-- These two are not STRICT, so that a NULL service UID is an error.
CREATE FUNCTION @extschema@.gen_bet_uid(service_uid text) RETURNS char(43)
    VOLATILE CALLED ON NULL INPUT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.gen_bet_uid(text) IS
    'new bet UID of the service, increasing within the connection';

CREATE FUNCTION @extschema@.gen_bet_uid(service_uid text, created_at timestamptz) RETURNS char(43)
    VOLATILE CALLED ON NULL INPUT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'gen_bet_uid_at';
COMMENT ON FUNCTION @extschema@.gen_bet_uid(text, timestamptz) IS
    'new bet UID of the service and the given time, for backfills';
