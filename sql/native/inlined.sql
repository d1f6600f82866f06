-- The SQL edition's functions are inlined into calls of these helpers, and a connection keeps an
-- index's expression in that form. So they live on after to_native.sql, for the connections that are open.

CREATE FUNCTION _bet_uid_stored(id text) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'bet_uid_normalize';
COMMENT ON FUNCTION _bet_uid_stored(text) IS 'internal: the stored spelling of a bet UID';

CREATE FUNCTION _bet_uid_repair(id text) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'bet_uid_normalize';
COMMENT ON FUNCTION _bet_uid_repair(text) IS 'internal: the stored spelling of a loosely spelt bet UID';

CREATE FUNCTION _bet_uid_digits(id text) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_digits(text) IS 'internal: the 26 digits of a ULID';

CREATE FUNCTION _bet_uid_repair_ulid(id text) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', '_bet_uid_digits';
COMMENT ON FUNCTION _bet_uid_repair_ulid(text) IS 'internal: the 26 digits of a loosely spelt ULID';

CREATE FUNCTION _bet_uid_decode(digits text) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'ulid_from_text';
COMMENT ON FUNCTION _bet_uid_decode(text) IS 'internal: the ULID that checked digits stand for';

CREATE FUNCTION _bet_uid_time(digits text) RETURNS timestamptz
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'ulid_time_of_text';
COMMENT ON FUNCTION _bet_uid_time(text) IS 'internal: the time that checked digits stand for';

CREATE FUNCTION _bet_uid_make(service_uid text, ulid uuid) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'make_bet_uid';
COMMENT ON FUNCTION _bet_uid_make(text, uuid) IS 'internal: make_bet_uid()';
