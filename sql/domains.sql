-- A bad value breaks exactly one constraint, whose name tells the cause. A check that raised its
-- own error could say more, but would break pg_input_is_valid() and COPY's ON_ERROR.
--
-- The base is text: a cast to a domain over char(43) cuts a longer value before any check sees it,
-- and a char(43) key compared with a text parameter loses its index.

CREATE FUNCTION @extschema@._bet_uid_length_ok(id text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@._bet_uid_length_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "length"';

CREATE FUNCTION @extschema@._bet_uid_case_ok(id text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@._bet_uid_case_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "uppercase"';

CREATE FUNCTION @extschema@._bet_uid_separator_ok(id text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@._bet_uid_separator_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "separator"';

CREATE FUNCTION @extschema@._bet_uid_characters_ok(id text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@._bet_uid_characters_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "character"';

CREATE FUNCTION @extschema@._bet_uid_range_ok(id text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@._bet_uid_range_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "overflow"';

CREATE FUNCTION @extschema@._bet_uid_service_length_ok(id text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@._bet_uid_service_length_ok(text) IS
    'internal: false if the text is no service UID and the problem is "length"';

CREATE FUNCTION @extschema@._bet_uid_service_case_ok(id text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@._bet_uid_service_case_ok(text) IS
    'internal: false if the text is no service UID and the problem is "uppercase"';

CREATE FUNCTION @extschema@._bet_uid_service_characters_ok(id text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@._bet_uid_service_characters_ok(text) IS
    'internal: false if the text is no service UID and the problem is "character"';

CREATE DOMAIN @extschema@.bet_uid AS text
    CONSTRAINT bet_uid_length_is_43
        CHECK (@extschema@._bet_uid_length_ok(VALUE))
    CONSTRAINT bet_uid_has_no_uppercase
        CHECK (@extschema@._bet_uid_case_ok(VALUE))
    CONSTRAINT bet_uid_separator_is_hyphen
        CHECK (@extschema@._bet_uid_separator_ok(VALUE))
    CONSTRAINT bet_uid_characters_are_crockford_base32
        CHECK (@extschema@._bet_uid_characters_ok(VALUE))
    CONSTRAINT bet_uid_ulid_has_no_overflow
        CHECK (@extschema@._bet_uid_range_ok(VALUE));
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
        CHECK (@extschema@._bet_uid_service_length_ok(VALUE))
    CONSTRAINT service_uid_has_no_uppercase
        CHECK (@extschema@._bet_uid_service_case_ok(VALUE))
    CONSTRAINT service_uid_characters_are_crockford_base32
        CHECK (@extschema@._bet_uid_service_characters_ok(VALUE));
COMMENT ON DOMAIN @extschema@.service_uid IS
    'the 16 lowercase characters that name a betting service';
COMMENT ON CONSTRAINT service_uid_length_is_16 ON DOMAIN @extschema@.service_uid IS
    'a service UID has 16 characters';
COMMENT ON CONSTRAINT service_uid_has_no_uppercase ON DOMAIN @extschema@.service_uid IS
    'letters are lowercase';
COMMENT ON CONSTRAINT service_uid_characters_are_crockford_base32 ON DOMAIN @extschema@.service_uid IS
    'digits are 0-9 and a-z without i, l, o and u';
