-- A new ID starts with 48 bits of milliseconds and 16 of their fraction, and 64 random bits follow.
-- Those come from a random UUID, in which only bytes 6 and 8 (counting from 0) have fixed bits.
CREATE OR REPLACE FUNCTION _bet_uid_ticks() RETURNS bigint VOLATILE STRICT PARALLEL SAFE
    RETURN (extract(epoch FROM clock_timestamp()) * 65536000::numeric)::bigint;
COMMENT ON FUNCTION _bet_uid_ticks() IS 'internal: the first 64 bits of a new ULID';

CREATE OR REPLACE FUNCTION gen_ulid() RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN encode(int8send(_bet_uid_ticks())
                  || substr(overlay(uuid_send(gen_random_uuid()) PLACING ''::bytea FROM 9 FOR 1), 8), 'hex'::text)::uuid;

-- The same layout as text, with no UUID in between. `pairs` is that of ulid_to_text.
CREATE OR REPLACE FUNCTION _bet_uid_spell(ticks bigint, random bytea) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    pairs CONSTANT bytea := decode(regexp_replace('0123456789ABCDEFGHJKMNPQRSTVWXYZ', '.',
        regexp_replace('0123456789ABCDEFGHJKMNPQRSTVWXYZ', '.', E'\\\\&\\&', 'g'), 'g'), 'escape');
BEGIN
    RETURN encode(substr(pairs, (ticks >> 56 & 1023)::int * 2 + 1, 2)
        || substr(pairs, (ticks >> 46 & 1023)::int * 2 + 1, 2)
        || substr(pairs, (ticks >> 36 & 1023)::int * 2 + 1, 2)
        || substr(pairs, (ticks >> 26 & 1023)::int * 2 + 1, 2)
        || substr(pairs, (ticks >> 16 & 1023)::int * 2 + 1, 2)
        || substr(pairs, (ticks >> 6 & 1023)::int * 2 + 1, 2)
        || substr(pairs, ((ticks & 63)::int * 16 + get_byte(random, 7) / 16) * 2 + 1, 2)
        || substr(pairs, get_byte(random, 0) * 256 + get_byte(random, 1) & 2046 | 1, 2)
        || substr(pairs, get_byte(random, 2) * 256 + get_byte(random, 3) & 2046 | 1, 2)
        || substr(pairs, get_byte(random, 4) * 256 + get_byte(random, 5) & 2046 | 1, 2)
        || substr(pairs, get_byte(random, 10) * 256 + get_byte(random, 11) & 2046 | 1, 2)
        || substr(pairs, get_byte(random, 12) * 256 + get_byte(random, 13) & 2046 | 1, 2)
        || substr(pairs, get_byte(random, 14) * 256 + get_byte(random, 15) & 2046 | 1, 2), 'escape');
END
$$;
COMMENT ON FUNCTION _bet_uid_spell(bigint, bytea) IS 'internal: a new ULID as text, from the clock and a random UUID';

CREATE OR REPLACE FUNCTION gen_ulid_text() RETURNS text VOLATILE STRICT PARALLEL SAFE
    RETURN _bet_uid_spell(_bet_uid_ticks(), uuid_send(gen_random_uuid()));

CREATE OR REPLACE FUNCTION _bet_uid_gen_lowercase() RETURNS text VOLATILE STRICT PARALLEL SAFE
    RETURN lower(_bet_uid_spell(_bet_uid_ticks(), uuid_send(gen_random_uuid())) COLLATE "C");

-- After the version comes the fraction of the millisecond, in 4096ths. A microsecond spans four of
-- them, so one of the four is picked at random. After the variant come 62 random bits.
CREATE OR REPLACE FUNCTION gen_ulid_v7() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    micros CONSTANT bigint := extract(epoch FROM clock_timestamp()) * 1000000;
    random CONSTANT bytea := uuid_send(gen_random_uuid());
BEGIN
    RETURN encode(int8send(micros / 1000 * 65536 + 7 * 4096 + mod(micros, 1000) * 4096 / 1000 + get_byte(random, 0) / 64)
                  || substr(random, 9), 'hex');
END
$$;

CREATE OR REPLACE FUNCTION gen_monotonic_ulid() RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN _bet_uid_raise('0A000', 'gen_monotonic_ulid() needs the native bet_uid extension; gen_ulid() is ordered to the microsecond')::uuid;

-- A random UUID's first six bytes and last four have no fixed bits.
CREATE OR REPLACE FUNCTION _bet_uid_new_at(created_at timestamptz) RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN _bet_uid_ulid(floor(_bet_uid_ms(created_at)),
                         encode(overlay(uuid_send(gen_random_uuid()) PLACING ''::bytea FROM 7 FOR 6), 'hex'::text));
COMMENT ON FUNCTION _bet_uid_new_at(timestamptz) IS 'internal: gen_ulid(created_at)';

CREATE OR REPLACE FUNCTION gen_ulid(created_at timestamptz) RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN _bet_uid_new_at(created_at);

-- An infinite time has no microseconds, and _bet_uid_ulid refuses it.
CREATE OR REPLACE FUNCTION gen_ulid_v7(created_at timestamptz) RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN _bet_uid_ulid(floor(_bet_uid_ms(created_at)),
        to_hex(7 * 4096 + mod(coalesce(extract(microseconds FROM created_at)::int, 0), 1000) * 4096 / 1000)
        || right(gen_random_uuid()::text, 18));

-- In both, _bet_uid_make refuses a bad service. The random UUID keeps the planner from calling it ahead of time.
CREATE OR REPLACE FUNCTION gen_bet_uid(service_uid text) RETURNS char(43) VOLATILE PARALLEL SAFE
    RETURN CASE WHEN _bet_uid_is_service(service_uid) THEN service_uid || '-'::text || _bet_uid_gen_lowercase()
        ELSE _bet_uid_make(coalesce(service_uid, _bet_uid_raise('22004', 'service UID must not be null')), gen_random_uuid())::text END;

CREATE OR REPLACE FUNCTION gen_bet_uid(service_uid text, created_at timestamptz) RETURNS char(43) VOLATILE PARALLEL SAFE
    RETURN _bet_uid_make(coalesce(service_uid, _bet_uid_raise('22004', 'service UID must not be null')),
        CASE WHEN _bet_uid_is_service(service_uid) THEN _bet_uid_new_at(created_at) ELSE gen_random_uuid() END);
