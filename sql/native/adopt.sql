CREATE PROCEDURE adopt_generator(old regprocedure) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON PROCEDURE adopt_generator(regprocedure) IS
    'gives an existing generator of ULIDs, UUIDv7 or bet UIDs a native body, unless that would change its IDs';

CREATE PROCEDURE adopt_gen_ulid(old regprocedure) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON PROCEDURE adopt_gen_ulid(regprocedure) IS
    'makes an existing function the native gen_ulid(), keeping its OID and so all that uses it';

-- After adopt_gen_ulid, and until the next update, gen_ulid() is a SQL function that returns this.
CREATE FUNCTION _bet_uid_native_ulid() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'gen_ulid';
COMMENT ON FUNCTION _bet_uid_native_ulid() IS 'internal: gen_ulid(), for a function that was adopted as it';
