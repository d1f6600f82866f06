CREATE FUNCTION bet_uid_time(id text) RETURNS timestamptz
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_time(text) IS 'creation time of a bet UID';

CREATE FUNCTION bet_uid_time_or_null(id text) RETURNS timestamptz
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_time_or_null(text) IS 'creation time of a valid bet UID, or NULL for any other text';

CREATE FUNCTION bet_uid_service(id text) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_service(text) IS 'service UID of a bet UID';

CREATE FUNCTION bet_uid_ulid(id text) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_ulid(text) IS 'ULID of a bet UID';

CREATE FUNCTION make_bet_uid(service_uid text, ulid uuid) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION make_bet_uid(text, uuid) IS 'the bet UID with these two parts';

CREATE FUNCTION ulid_time(id uuid) RETURNS timestamptz
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_time(uuid) IS 'creation time of a ULID';

CREATE FUNCTION ulid_time(id text) RETURNS timestamptz
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME', 'ulid_time_of_text';
COMMENT ON FUNCTION ulid_time(text) IS 'creation time of a ULID in Base32, perhaps after a prefix, or in UUID spelling';

CREATE FUNCTION ulid_v7_time(id uuid) RETURNS timestamptz
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_v7_time(uuid) IS 'creation time of a version 7 UUID, or NULL for any other UUID';

CREATE FUNCTION ulid_to_text(id uuid) RETURNS text
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_to_text(uuid) IS 'a ULID as 26 uppercase characters';

CREATE FUNCTION ulid_from_text(id text) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_from_text(text) IS 'a ULID from its Base32 or UUID spelling';

CREATE FUNCTION ulid_from_uuid(id uuid) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_from_uuid(uuid) IS
    'ULID with the time of a version 1, 6 or 7 UUID; distinct IDs stay distinct';

CREATE FUNCTION ulid_from_ksuid(id text) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_from_ksuid(text) IS 'ULID with the time and the first 80 payload bits of a KSUID; lossy';

CREATE FUNCTION ulid_from_snowflake(id bigint, epoch timestamptz, shift int DEFAULT 22)
    RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_from_snowflake(bigint, timestamptz, int) IS
    'ULID with the time of a Snowflake ID; distinct and ordered as before';
