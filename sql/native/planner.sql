-- What the planner puts into plans. No value makes one of these raise an error, so a plan that uses them fails no query.

CREATE FUNCTION _bet_uid_support(request internal) RETURNS internal
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_support(internal) IS 'internal: planner support';

CREATE FUNCTION _bet_uid_after(instant timestamptz, inclusive boolean) RETURNS uuid
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_after(timestamptz, boolean) IS
    'internal: first ULID whose time is after the instant, or NULL';

CREATE FUNCTION _bet_uid_before(instant timestamptz, inclusive boolean) RETURNS uuid
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_before(timestamptz, boolean) IS
    'internal: last ULID whose time is before the instant, or NULL';

CREATE FUNCTION _bet_uid_instant(local_time timestamp) RETURNS timestamptz
    STABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_instant(timestamp) IS
    'internal: a cast that, like a comparison, does not fail far outside the times of ULIDs';

CREATE FUNCTION _bet_uid_midnight(day date) RETURNS timestamptz
    STABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_midnight(date) IS 'internal: _bet_uid_instant() of a date';

CREATE FUNCTION _bet_uid_key(service_uid text, ulid uuid) RETURNS text
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_key(text, uuid) IS 'internal: make_bet_uid(), but NULL for a malformed service';

CREATE FUNCTION _bet_uid_text_key(prefix text, ulid uuid, lowercase boolean) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_text_key(text, uuid, boolean) IS 'internal: a ULID as is_ulid_key() wants it';

CREATE FUNCTION _bet_uid_quiet_time(id text) RETURNS timestamptz
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_quiet_time(text) IS 'internal: ulid_time() or bet_uid_time(), but NULL for a malformed ID';

CREATE FUNCTION _bet_uid_quiet_service(id text) RETURNS text
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_quiet_service(text) IS 'internal: bet_uid_service(), but NULL for a malformed ID';

CREATE FUNCTION _bet_uid_quiet_within(id text, service_uid text, period tstzrange) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_quiet_within(text, text, tstzrange) IS
    'internal: bet_uid_within(), but NULL for a malformed service';

CREATE FUNCTION _bet_uid_quiet_within(id bpchar, service_uid text, period tstzrange) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support
    LANGUAGE c AS 'MODULE_PATHNAME', '_bet_uid_quiet_within_padded';
COMMENT ON FUNCTION _bet_uid_quiet_within(bpchar, text, tstzrange) IS
    'internal: bet_uid_within(), but NULL for a malformed service';
