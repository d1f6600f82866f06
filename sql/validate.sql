CREATE FUNCTION @extschema@.is_bet_uid(id text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.is_bet_uid(text) IS
    'whether the bet_uid domain accepts the text';

CREATE FUNCTION @extschema@.is_service_uid(id text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.is_service_uid(text) IS
    'whether the service_uid domain accepts the text';

CREATE FUNCTION @extschema@.is_ulid(id text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.is_ulid(text) IS
    'whether the text is a 26-character ULID, in either case';

CREATE FUNCTION @extschema@.bet_uid_normalize(id text) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.bet_uid_normalize(text) IS
    'the stored spelling of a pasted bet UID';

CREATE FUNCTION @extschema@.bet_uid_inspect(id text) RETURNS jsonb
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.bet_uid_inspect(text) IS
    'the parts of a bet UID, or what is wrong with it; never raises an error';
