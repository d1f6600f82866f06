CREATE FUNCTION ulid_min(created_at timestamptz) RETURNS uuid
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_min(timestamptz) IS 'first ULID of the millisecond; clamps a time out of range';

CREATE FUNCTION ulid_max(created_at timestamptz) RETURNS uuid
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_max(timestamptz) IS 'last ULID of the millisecond; clamps a time out of range';

CREATE FUNCTION bet_uid_min(service_uid text, created_at timestamptz) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_min(text, timestamptz) IS
    'first bet UID of the service in the millisecond; clamps a time out of range';

CREATE FUNCTION bet_uid_max(service_uid text, created_at timestamptz) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_max(text, timestamptz) IS
    'last bet UID of the service in the millisecond; clamps a time out of range';

CREATE FUNCTION _bet_uid_first(period tstzrange) RETURNS uuid
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_first(tstzrange) IS
    'internal: first ULID of the period, or the greatest ULID if it has none';

CREATE FUNCTION _bet_uid_last(period tstzrange) RETURNS uuid
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_last(tstzrange) IS 'internal: last ULID of the period, or the least ULID if it has none';

CREATE FUNCTION _bet_uid_bound(service_uid text, ulid uuid) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_bound(text, uuid) IS
    'internal: make_bet_uid(), but an error in a collation that breaks time order';

CREATE FUNCTION ulid_within(id uuid, period tstzrange) RETURNS boolean
    IMMUTABLE STRICT LEAKPROOF PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ulid_within(uuid, tstzrange) IS 'whether the ULID is of the period; uses an index on the ID';

CREATE FUNCTION bet_uid_within(id text, service_uid text, period tstzrange) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT _bet_uid_support LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION bet_uid_within(text, text, tstzrange) IS
    'whether the bet UID is of the service and the period; uses an index on the ID';

CREATE FUNCTION bet_uid_within(id bpchar, service_uid text, period tstzrange) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE SUPPORT _bet_uid_support
    LANGUAGE c AS 'MODULE_PATHNAME', 'bet_uid_within_padded';
COMMENT ON FUNCTION bet_uid_within(bpchar, text, tstzrange) IS
    'whether the bet UID is of the service and the period; uses an index on the ID';
