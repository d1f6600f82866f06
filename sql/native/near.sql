-- What the planner puts into plans for a function of the time, such as date_trunc. Each `bytea` holds spans of
-- time. No value makes one of these raise an error. What a zone's name means can change with the session's
-- settings, so those functions are STABLE.

CREATE FUNCTION _bet_uid_spans(value anyelement, strategy int) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_spans(anyelement, int) IS
    'internal: the times that pass a comparison with a time, or that are in an array or a range';

CREATE FUNCTION _bet_uid_undo_zone(results bytea, to_local boolean) RETURNS bytea
    STABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_undo_zone(bytea, boolean) IS
    'internal: the times that a cast in the session''s zone may turn into these';

CREATE FUNCTION _bet_uid_undo_zone(results bytea, to_local boolean, zone text) RETURNS bytea
    STABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', '_bet_uid_undo_named_zone';
COMMENT ON FUNCTION _bet_uid_undo_zone(bytea, boolean, text) IS
    'internal: the times that AT TIME ZONE may turn into these';

CREATE FUNCTION _bet_uid_undo_offset(results bytea, to_local boolean, zone interval) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_undo_offset(bytea, boolean, interval) IS
    'internal: the times that AT TIME ZONE with an interval may turn into these';

CREATE FUNCTION _bet_uid_undo_trunc(results bytea, unit text) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_undo_trunc(bytea, text) IS
    'internal: the local times that date_trunc() may turn into these';

CREATE FUNCTION _bet_uid_undo_bin(results bytea, stride interval, origin bytea) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_undo_bin(bytea, interval, bytea) IS
    'internal: the times that date_bin() may turn into these';

CREATE FUNCTION _bet_uid_undo_precision(results bytea) RETURNS bytea
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_undo_precision(bytea) IS
    'internal: the times that a cast to fewer digits of a second may turn into these';

CREATE FUNCTION _bet_uid_earliest(instants bytea) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_earliest(bytea) IS 'internal: first ULID of these times, or NULL';

CREATE FUNCTION _bet_uid_latest(instants bytea) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION _bet_uid_latest(bytea) IS 'internal: last ULID of these times, or NULL';
