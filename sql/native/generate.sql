CREATE FUNCTION gen_ulid() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';

CREATE FUNCTION gen_monotonic_ulid() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';

CREATE FUNCTION gen_ulid(created_at timestamptz) RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'gen_ulid_at';

-- These two are not STRICT, so that a NULL service UID is an error.
CREATE FUNCTION gen_bet_uid(service_uid text) RETURNS char(43)
    VOLATILE CALLED ON NULL INPUT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';

CREATE FUNCTION gen_bet_uid(service_uid text, created_at timestamptz) RETURNS char(43)
    VOLATILE CALLED ON NULL INPUT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'gen_bet_uid_at';

-- A connection keeps the library that it loaded first, and finds it again by its path. So what
-- 0.1.0's library lacks spells the path differently, and such a connection loads the new file too.
CREATE FUNCTION gen_ulid_text() RETURNS text
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS '$libdir/./bet_uid';

CREATE FUNCTION _bet_uid_gen_lowercase() RETURNS text
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS '$libdir/./bet_uid';

CREATE FUNCTION gen_ulid_v7() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS '$libdir/./bet_uid';
