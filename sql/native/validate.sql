CREATE FUNCTION is_bet_uid(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION is_bet_uid(text) IS 'whether the bet_uid domain accepts the text';

CREATE FUNCTION is_service_uid(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION is_service_uid(text) IS 'whether the service_uid domain accepts the text';

CREATE FUNCTION is_ulid(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION is_ulid(text) IS 'whether the text is a 26-character ULID, in either case';

CREATE FUNCTION is_ulid_key(id text, prefix text DEFAULT '', lowercase boolean DEFAULT false) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION is_ulid_key(text, text, boolean) IS 'whether the text is exactly the prefix and a ULID in that one case';

CREATE FUNCTION bet_uid_normalize(id text) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_normalize(text) IS 'the stored spelling of a pasted bet UID';

CREATE FUNCTION bet_uid_inspect(id text) RETURNS jsonb
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_inspect(text) IS 'the parts of a bet UID, or what is wrong with it; never raises an error';

-- The checks of the domains.
CREATE FUNCTION _bet_uid_length_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_length_ok(text) IS 'internal: false if the text is no bet UID and the problem is "length"';

CREATE FUNCTION _bet_uid_case_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_case_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "uppercase"';

CREATE FUNCTION _bet_uid_separator_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_separator_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "separator"';

CREATE FUNCTION _bet_uid_characters_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_characters_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "character"';

CREATE FUNCTION _bet_uid_range_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_range_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "overflow"';

CREATE FUNCTION _bet_uid_service_length_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_service_length_ok(text) IS
    'internal: false if the text is no service UID and the problem is "length"';

CREATE FUNCTION _bet_uid_service_case_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_service_case_ok(text) IS
    'internal: false if the text is no service UID and the problem is "uppercase"';

CREATE FUNCTION _bet_uid_service_characters_ok(id text) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_service_characters_ok(text) IS
    'internal: false if the text is no service UID and the problem is "character"';
