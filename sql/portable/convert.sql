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

-- Takes what _bet_uid_scan stores for a ULID or a KSUID.
CREATE OR REPLACE FUNCTION _bet_uid_decode(digits text) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    -- 48 bits of time, and two halves of the tail.
    parts bigint[] := '{0,0,0}';
    number numeric := 0;
BEGIN
    IF length(digits) = 32 THEN
        RETURN digits;
    ELSIF length(digits) = 26 THEN
        FOR n IN 1..26 LOOP
            parts[(n - 3) / 8 + 1] := parts[(n - 3) / 8 + 1] * 32 + strpos('123456789abcdefghjkmnpqrstvwxyz', substr(digits, n, 1));
        END LOOP;
    ELSE
        FOR n IN 1..27 LOOP
            number := number * 62 + strpos('123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz', substr(digits, n, 1));
        END LOOP;
        number := div(number, 1::bigint << 48);
        FOR part IN REVERSE 3..2 LOOP
            parts[part] := mod(number, 1::bigint << 40);
            number := div(number, 1::bigint << 40);
        END LOOP;
        parts[1] := (number + 1400000000) * 1000;
    END IF;
    RETURN lpad(to_hex(parts[1]), 12, '0') || lpad(to_hex(parts[2]), 10, '0') || lpad(to_hex(parts[3]), 10, '0');
END
$$;
COMMENT ON FUNCTION _bet_uid_decode(text) IS 'internal: the ULID that checked digits stand for';

CREATE OR REPLACE FUNCTION ulid_to_text(id uuid) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    bits CONSTANT bit(130) := B'00' || ('x' || replace(id::text, '-', ''))::bit(128);
    digits text := '';
BEGIN
    FOR n IN 0..25 LOOP
        digits := digits || substr('0123456789ABCDEFGHJKMNPQRSTVWXYZ', (bits << 5 * n)::bit(5)::int + 1, 1);
    END LOOP;
    RETURN digits;
END
$$;

CREATE OR REPLACE FUNCTION ulid_from_text(id text) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_decode(CASE WHEN is_ulid(id) THEN lower(id COLLATE "C")
                                        ELSE (_bet_uid_scan(id, 'ULID', true, true)).stored END));

CREATE OR REPLACE FUNCTION ulid_from_ksuid(id text) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_decode(stored) FROM _bet_uid_scan(id, 'KSUID', true, true));

-- Whole seconds are exact in floating point; with their fraction they would not be.
CREATE OR REPLACE FUNCTION ulid_time(id uuid) RETURNS timestamptz
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    unix_ms CONSTANT bigint := ('x' || encode(uuid_send(id), 'hex'))::bit(48)::bigint;
BEGIN
    RETURN to_timestamp(unix_ms / 1000) + unix_ms % 1000 * interval '1 ms';
END
$$;

CREATE OR REPLACE FUNCTION ulid_time(id text) RETURNS timestamptz IMMUTABLE STRICT PARALLEL SAFE
    RETURN ulid_time(ulid_from_text(id));

CREATE OR REPLACE FUNCTION bet_uid_service(id text) RETURNS text IMMUTABLE STRICT PARALLEL SAFE
    RETURN left(bet_uid_normalize(id)::text, 16);

CREATE OR REPLACE FUNCTION bet_uid_ulid(id text) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_decode(right(bet_uid_normalize(id)::text, 26)));

CREATE OR REPLACE FUNCTION bet_uid_time(id text) RETURNS timestamptz IMMUTABLE STRICT PARALLEL SAFE
    RETURN ulid_time(bet_uid_ulid(id));

CREATE OR REPLACE FUNCTION make_bet_uid(service_uid text, ulid uuid) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN is_service_uid(service_uid) THEN service_uid || '-'::text || lower(ulid_to_text(ulid) COLLATE "C")
                ELSE (SELECT stored FROM _bet_uid_scan(service_uid, 'service UID', false, true)) END;

CREATE OR REPLACE FUNCTION bet_uid_inspect(id text) RETURNS jsonb IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT CASE problem
        WHEN '' THEN pg_catalog.jsonb_build_object('valid', true, 'service_uid', left(stored, 16), 'ulid', right(stored, 26),
            'uuid', bet_uid_ulid(stored), 'unix_ms', _bet_uid_ms(bet_uid_time(stored))::bigint)
        ELSE pg_catalog.jsonb_build_object('valid', false, 'problem', problem, 'position', at, 'message', detail,
            'normalized', (_bet_uid_scan(id, 'bet UID', true, false)).stored) END
        FROM _bet_uid_scan(id, 'bet UID', false, false));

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
        RAISE invalid_parameter_value USING MESSAGE = format('UUID has no time in it: "%s"', id),
            HINT = 'A ULID needs no conversion. For a random UUID, give the row a new ID with gen_ulid(created_at).';
    ELSIF version = '7' THEN
        RETURN id;
    ELSIF unix_ms < 0 THEN
        RAISE datetime_field_overflow USING MESSAGE = 'time is too early for a ULID';
    END IF;
    RETURN encode(int8send(unix_ms << 16 | ticks % 10000)
                  || int8send(((version = '6')::int::bigint << 62) + (low & (1::bigint << 62) - 1)), 'hex');
END
$$;

CREATE OR REPLACE FUNCTION ulid_from_snowflake(id bigint, epoch timestamptz, shift int DEFAULT 22) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE
        WHEN id < 0 THEN _bet_uid_raise('22023', 'negative Snowflake ID: '::text || id::text)::uuid
        WHEN shift NOT BETWEEN 0 AND 63 THEN _bet_uid_raise('22023', 'Snowflake shift is out of range: '::text || shift::text)::uuid
        ELSE _bet_uid_ulid(floor(_bet_uid_ms(epoch)) + (id >> shift)::numeric, lpad(to_hex(id), 20, '0'::text)) END;
