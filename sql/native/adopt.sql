CREATE PROCEDURE adopt_generator(old regprocedure) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON PROCEDURE adopt_generator(regprocedure) IS
    'gives an existing generator of ULIDs, UUIDv7 or bet UIDs a native body, unless that would change its IDs';

CREATE PROCEDURE adopt_gen_ulid(old regprocedure) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON PROCEDURE adopt_gen_ulid(regprocedure) IS
    'makes an existing function the native gen_ulid(), keeping its OID and so all that uses it';
