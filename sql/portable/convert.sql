-- A ULID from its time and the 20 hexadecimal digits of its tail.
CREATE OR REPLACE FUNCTION _bet_uid_ulid(unix_ms numeric, tail text) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE
        WHEN unix_ms < 0::numeric THEN _bet_uid_raise('22008', 'time is too early for a ULID')
        WHEN unix_ms > 281474976710655::numeric THEN _bet_uid_raise('22008', 'time is too late for a ULID')
        ELSE lpad(to_hex(unix_ms::bigint), 12, '0'::text) || tail END::uuid;
COMMENT ON FUNCTION _bet_uid_ulid(numeric, text) IS 'internal: a ULID from its two parts';

CREATE OR REPLACE FUNCTION _bet_uid_ms(instant timestamptz) RETURNS numeric STABLE STRICT PARALLEL SAFE
    RETURN extract(epoch FROM instant) * 1000::numeric;
COMMENT ON FUNCTION _bet_uid_ms(timestamptz) IS 'internal: exact Unix milliseconds, with their fraction';

-- Valid text passes straight through _bet_uid_stored and _bet_uid_digits, and only the rest is
-- repaired or refused. They and their callers are not STRICT, which would keep them from being inlined.
CREATE OR REPLACE FUNCTION _bet_uid_repair(id text) RETURNS text IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT stored FROM _bet_uid_scan(id, 'bet UID', true, true));

CREATE OR REPLACE FUNCTION _bet_uid_stored(id text) RETURNS text IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN _bet_uid_is_bet(id) THEN id ELSE _bet_uid_repair(id) END;

CREATE OR REPLACE FUNCTION _bet_uid_repair_ulid(id text) RETURNS text IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT CASE length(stored) WHEN 32 THEN _bet_uid_encode(stored::uuid) ELSE stored END
            FROM _bet_uid_scan(id, 'ULID', true, true));

CREATE OR REPLACE FUNCTION _bet_uid_digits(id text) RETURNS text IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN octet_length(id) = 26 AND id COLLATE "C" ~ '^[0-7][0-9a-hjkmnp-tv-zA-HJKMNP-TV-Z]+$'::text THEN id
                ELSE _bet_uid_repair_ulid(id) END;

CREATE OR REPLACE FUNCTION bet_uid_normalize(id text) RETURNS char(43) IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_stored(id);

CREATE OR REPLACE FUNCTION ulid_from_text(id text) RETURNS uuid IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_decode(_bet_uid_digits(id));

CREATE OR REPLACE FUNCTION ulid_from_ksuid(id text) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_decode(stored) FROM _bet_uid_scan(id, 'KSUID', true, true));

CREATE OR REPLACE FUNCTION ulid_time(id uuid) RETURNS timestamptz
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    unix_ms CONSTANT bigint := ('x' || encode(uuid_send(id), 'hex'))::bit(48)::bigint;
BEGIN
    RETURN to_timestamp(unix_ms / 1000) + mod(unix_ms, 1000) * interval '1 ms';
END
$$;

CREATE OR REPLACE FUNCTION ulid_time(id text) RETURNS timestamptz IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_time(CASE
        WHEN octet_length(id) NOT BETWEEN 27 AND 256 THEN _bet_uid_digits(id)
        WHEN right(id, 27) COLLATE "C" ~ '^[_-][0-7][0-9a-hjkmnp-tv-zA-HJKMNP-TV-Z]+$'::text THEN right(id, 26)
        ELSE _bet_uid_repair_ulid(coalesce(substring(id COLLATE "C", '[_-]([0-9A-Za-z]{26}[^!-~]*)$'::text), id)) END);

CREATE OR REPLACE FUNCTION ulid_v7_time(id uuid) RETURNS timestamptz
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    bytes CONSTANT bytea := uuid_send(id);
    unix_ms CONSTANT bigint := ('x' || encode(bytes, 'hex'))::bit(48)::bigint;
BEGIN
    RETURN CASE WHEN get_byte(bytes, 6) >> 4 = 7 AND get_byte(bytes, 8) >> 6 = 2
                THEN to_timestamp(unix_ms / 1000) + mod(unix_ms, 1000) * interval '1 ms' END;
END
$$;

CREATE OR REPLACE FUNCTION bet_uid_service(id text) RETURNS text IMMUTABLE PARALLEL SAFE
    RETURN left(_bet_uid_stored(id), 16);

CREATE OR REPLACE FUNCTION bet_uid_ulid(id text) RETURNS uuid IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_decode(substr(_bet_uid_stored(id), 18));

CREATE OR REPLACE FUNCTION bet_uid_time(id text) RETURNS timestamptz IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_time(substr(_bet_uid_stored(id), 18));

CREATE OR REPLACE FUNCTION bet_uid_time_or_null(id text) RETURNS timestamptz IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN _bet_uid_is_bet(id) THEN _bet_uid_time(substr(id, 18)) END;

-- A STRICT function with a CASE is never inlined either.
CREATE OR REPLACE FUNCTION _bet_uid_make(service_uid text, ulid uuid) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN _bet_uid_is_service(service_uid) THEN service_uid || '-'::text || lower(_bet_uid_encode(ulid) COLLATE "C")
                ELSE (_bet_uid_scan(service_uid, 'service UID', false, true)).stored END;

CREATE OR REPLACE FUNCTION make_bet_uid(service_uid text, ulid uuid) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN _bet_uid_make(service_uid, ulid);

CREATE OR REPLACE FUNCTION bet_uid_inspect(id text) RETURNS jsonb IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN _bet_uid_is_bet(id)
        THEN pg_catalog.jsonb_build_object('valid', true, 'service_uid', left(id, 16), 'ulid', right(id, 26),
            'uuid', _bet_uid_decode(right(id, 26)), 'unix_ms', _bet_uid_ms(_bet_uid_time(right(id, 26)))::bigint)
        ELSE (SELECT pg_catalog.jsonb_build_object('valid', false, 'problem', problem, 'position', at, 'message', detail,
                  'normalized', (_bet_uid_scan(id, 'bet UID', true, false)).stored)
              FROM _bet_uid_scan(id, 'bet UID', false, false)) END;

CREATE OR REPLACE FUNCTION ulid_from_uuid(id uuid) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    hex CONSTANT text := replace(id::text, '-', '');
    version CONSTANT text := substr(hex, 13, 1);
    low CONSTANT bigint := ('x' || right(hex, 16))::bit(64)::bigint;
    ticks CONSTANT bigint := ('x' || CASE version WHEN '1' THEN substr(hex, 14, 3) || substr(hex, 9, 4) || left(hex, 8)
                                                  ELSE left(hex, 12) || substr(hex, 14, 3) END)::bit(60)::bigint;
    unix_ms CONSTANT bigint := ticks / 10000 - 12219292800000;
BEGIN
    IF low >> 62 <> -2 OR version NOT IN ('1', '6', '7') THEN
        RAISE invalid_parameter_value USING MESSAGE = concat('UUID has no time in it: "', id, '"'),
            HINT = 'A ULID needs no conversion. For a random UUID, give the row a new ID with gen_ulid(created_at).';
    ELSIF version = '7' THEN
        RETURN id;
    ELSIF unix_ms < 0 THEN
        RAISE datetime_field_overflow USING MESSAGE = 'time is too early for a ULID';
    END IF;
    RETURN encode(int8send(unix_ms << 16 | mod(ticks, 10000))
                  || int8send(((version = '6')::int::bigint << 62) + (low & (1::bigint << 62) - 1)), 'hex');
END
$$;

CREATE OR REPLACE FUNCTION ulid_from_snowflake(id bigint, epoch timestamptz, shift int DEFAULT 22) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE
        WHEN id < 0 THEN _bet_uid_raise('22023', 'negative Snowflake ID: '::text || id::text)::uuid
        WHEN shift NOT BETWEEN 0 AND 63 THEN _bet_uid_raise('22023', 'Snowflake shift is out of range: '::text || shift::text)::uuid
        ELSE _bet_uid_ulid(floor(_bet_uid_ms(epoch)) + (id >> shift)::numeric, lpad(to_hex(id), 20, '0'::text)) END;
