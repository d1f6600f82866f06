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

CREATE FUNCTION @extschema@._bet_uid_avoids(id text, problem text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@._bet_uid_avoids(text, text) IS
    'internal: false if this is the problem that makes the text no bet UID';

CREATE FUNCTION @extschema@._bet_uid_service_avoids(id text, problem text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@._bet_uid_service_avoids(text, text) IS
    'internal: false if this is the problem that makes the text no service UID';

-- A bad value breaks exactly one constraint, whose name tells the cause. A check that raised its
-- own error could say more, but would break pg_input_is_valid() and COPY's ON_ERROR.
--
-- The base is text: a cast to a domain over char(43) cuts a longer value before any check sees it,
-- and a char(43) key compared with a text parameter loses its index.
CREATE DOMAIN @extschema@.bet_uid AS text
    CONSTRAINT bet_uid_length_is_43
        CHECK (@extschema@._bet_uid_avoids(VALUE, 'length'::text))
    CONSTRAINT bet_uid_has_no_uppercase
        CHECK (@extschema@._bet_uid_avoids(VALUE, 'uppercase'::text))
    CONSTRAINT bet_uid_separator_is_hyphen
        CHECK (@extschema@._bet_uid_avoids(VALUE, 'separator'::text))
    CONSTRAINT bet_uid_characters_are_crockford_base32
        CHECK (@extschema@._bet_uid_avoids(VALUE, 'character'::text))
    CONSTRAINT bet_uid_ulid_has_no_overflow
        CHECK (@extschema@._bet_uid_avoids(VALUE, 'overflow'::text));
COMMENT ON DOMAIN @extschema@.bet_uid IS
    '{service_uid}-{ulid}: 43 lowercase characters, sorted by time within a service';
COMMENT ON CONSTRAINT bet_uid_length_is_43 ON DOMAIN @extschema@.bet_uid IS
    'a bet UID has 43 characters';
COMMENT ON CONSTRAINT bet_uid_has_no_uppercase ON DOMAIN @extschema@.bet_uid IS
    'letters are lowercase';
COMMENT ON CONSTRAINT bet_uid_separator_is_hyphen ON DOMAIN @extschema@.bet_uid IS
    'character 17 is a hyphen';
COMMENT ON CONSTRAINT bet_uid_characters_are_crockford_base32 ON DOMAIN @extschema@.bet_uid IS
    'digits are 0-9 and a-z without i, l, o and u';
COMMENT ON CONSTRAINT bet_uid_ulid_has_no_overflow ON DOMAIN @extschema@.bet_uid IS
    'the ULID starts with 0 to 7';

CREATE DOMAIN @extschema@.service_uid AS text
    CONSTRAINT service_uid_length_is_16
        CHECK (@extschema@._bet_uid_service_avoids(VALUE, 'length'::text))
    CONSTRAINT service_uid_has_no_uppercase
        CHECK (@extschema@._bet_uid_service_avoids(VALUE, 'uppercase'::text))
    CONSTRAINT service_uid_characters_are_crockford_base32
        CHECK (@extschema@._bet_uid_service_avoids(VALUE, 'character'::text));
COMMENT ON DOMAIN @extschema@.service_uid IS
    'the 16 lowercase characters that name a betting service';
COMMENT ON CONSTRAINT service_uid_length_is_16 ON DOMAIN @extschema@.service_uid IS
    'a service UID has 16 characters';
COMMENT ON CONSTRAINT service_uid_has_no_uppercase ON DOMAIN @extschema@.service_uid IS
    'letters are lowercase';
COMMENT ON CONSTRAINT service_uid_characters_are_crockford_base32 ON DOMAIN @extschema@.service_uid IS
    'digits are 0-9 and a-z without i, l, o and u';
