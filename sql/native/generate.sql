CREATE FUNCTION gen_ulid() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION gen_ulid() IS 'new ULID, in time order across the server';

CREATE FUNCTION gen_monotonic_ulid() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION gen_monotonic_ulid() IS
    'new ULID that counts up by one from the connection''s last, and so can be guessed from that';

CREATE FUNCTION gen_ulid(created_at timestamptz) RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'gen_ulid_at';
COMMENT ON FUNCTION gen_ulid(timestamptz) IS 'new ULID of the given time, for backfills';

-- These two are not STRICT, so that a NULL service UID is an error.
CREATE FUNCTION gen_bet_uid(service_uid text) RETURNS char(43)
    VOLATILE CALLED ON NULL INPUT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION gen_bet_uid(text) IS 'new bet UID of the service, in time order across the server';

CREATE FUNCTION gen_bet_uid(service_uid text, created_at timestamptz) RETURNS char(43)
    VOLATILE CALLED ON NULL INPUT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'gen_bet_uid_at';
COMMENT ON FUNCTION gen_bet_uid(text, timestamptz) IS 'new bet UID of the service and the given time, for backfills';

CREATE FUNCTION gen_ulid_text() RETURNS text
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION gen_ulid_text() IS 'gen_ulid() as 26 uppercase characters';

CREATE FUNCTION _bet_uid_gen_lowercase() RETURNS text
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_gen_lowercase() IS 'internal: gen_ulid() as 26 lowercase characters';

CREATE FUNCTION gen_ulid_v7() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION gen_ulid_v7() IS 'new ULID that is also a version 7 UUID, in time order across the server';

CREATE FUNCTION gen_ulid_v7(created_at timestamptz) RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'gen_ulid_v7_at';
COMMENT ON FUNCTION gen_ulid_v7(timestamptz) IS 'new version 7 UUID of the given time, for backfills';
