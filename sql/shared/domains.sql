-- A bad value breaks exactly one constraint, whose name tells the cause. A check that raised its
-- own error could say more, but would break pg_input_is_valid() and COPY's ON_ERROR.
--
-- The base is text: a cast to a domain over char(43) cuts a longer value before any check sees it,
-- and a char(43) key compared with a text parameter loses its index.

CREATE DOMAIN bet_uid AS text
    CONSTRAINT bet_uid_length_is_43 CHECK (_bet_uid_length_ok(VALUE))
    CONSTRAINT bet_uid_has_no_uppercase CHECK (_bet_uid_case_ok(VALUE))
    CONSTRAINT bet_uid_separator_is_hyphen CHECK (_bet_uid_separator_ok(VALUE))
    CONSTRAINT bet_uid_characters_are_crockford_base32 CHECK (_bet_uid_characters_ok(VALUE))
    CONSTRAINT bet_uid_ulid_has_no_overflow CHECK (_bet_uid_range_ok(VALUE));
COMMENT ON DOMAIN bet_uid IS '{service_uid}-{ulid}: 43 lowercase characters, sorted by time within a service';
COMMENT ON CONSTRAINT bet_uid_length_is_43 ON DOMAIN bet_uid IS 'a bet UID has 43 characters';
COMMENT ON CONSTRAINT bet_uid_has_no_uppercase ON DOMAIN bet_uid IS 'letters are lowercase';
COMMENT ON CONSTRAINT bet_uid_separator_is_hyphen ON DOMAIN bet_uid IS 'character 17 is a hyphen';
COMMENT ON CONSTRAINT bet_uid_characters_are_crockford_base32 ON DOMAIN bet_uid IS 'digits are 0-9 and a-z without i, l, o and u';
COMMENT ON CONSTRAINT bet_uid_ulid_has_no_overflow ON DOMAIN bet_uid IS 'the ULID starts with 0 to 7';

CREATE DOMAIN service_uid AS text
    CONSTRAINT service_uid_length_is_16 CHECK (_bet_uid_service_length_ok(VALUE))
    CONSTRAINT service_uid_has_no_uppercase CHECK (_bet_uid_service_case_ok(VALUE))
    CONSTRAINT service_uid_characters_are_crockford_base32 CHECK (_bet_uid_service_characters_ok(VALUE));
COMMENT ON DOMAIN service_uid IS 'the 16 lowercase characters that name a betting service';
COMMENT ON CONSTRAINT service_uid_length_is_16 ON DOMAIN service_uid IS 'a service UID has 16 characters';
COMMENT ON CONSTRAINT service_uid_has_no_uppercase ON DOMAIN service_uid IS 'letters are lowercase';
COMMENT ON CONSTRAINT service_uid_characters_are_crockford_base32 ON DOMAIN service_uid IS 'digits are 0-9 and a-z without i, l, o and u';
