-- The 16 bits after the milliseconds are their fraction, and 64 random bits follow. A random UUID
-- has those in its last nine bytes, around the byte that holds its variant.
CREATE OR REPLACE FUNCTION gen_ulid() RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN encode(int8send((extract(epoch FROM clock_timestamp()) * 65536000::numeric)::bigint)
                  || substr(overlay(uuid_send(gen_random_uuid()) PLACING ''::bytea FROM 9 FOR 1), 8), 'hex'::text)::uuid;

CREATE OR REPLACE FUNCTION gen_ulid_text() RETURNS text VOLATILE STRICT PARALLEL SAFE
    RETURN ulid_to_text(gen_ulid());

CREATE OR REPLACE FUNCTION _bet_uid_gen_lowercase() RETURNS text VOLATILE STRICT PARALLEL SAFE
    RETURN lower(gen_ulid_text() COLLATE "C");

-- After the version comes the fraction of the millisecond, in 4096ths. A microsecond spans four of
-- them, so one of the four is picked at random. After the variant come 62 random bits.
CREATE OR REPLACE FUNCTION gen_ulid_v7() RETURNS uuid
    VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    micros CONSTANT bigint := extract(epoch FROM clock_timestamp()) * 1000000;
    random CONSTANT bytea := uuid_send(gen_random_uuid());
BEGIN
    RETURN encode(int8send(micros / 1000 * 65536 + 7 * 4096 + micros % 1000 * 4096 / 1000 + get_byte(random, 0) % 4)
                  || substr(random, 9), 'hex');
END
$$;

CREATE OR REPLACE FUNCTION gen_monotonic_ulid() RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN _bet_uid_raise('0A000', 'gen_monotonic_ulid() needs the native bet_uid extension; gen_ulid() is ordered to the microsecond')::uuid;

-- A random UUID's first six bytes and last four have no fixed bits.
CREATE OR REPLACE FUNCTION gen_ulid(created_at timestamptz) RETURNS uuid VOLATILE STRICT PARALLEL SAFE
    RETURN _bet_uid_ulid(floor(_bet_uid_ms(created_at)),
                         encode(overlay(uuid_send(gen_random_uuid()) PLACING ''::bytea FROM 7 FOR 6), 'hex'::text));

CREATE OR REPLACE FUNCTION gen_bet_uid(service_uid text) RETURNS char(43) VOLATILE PARALLEL SAFE
    RETURN make_bet_uid(coalesce(service_uid, _bet_uid_raise('22004', 'service UID must not be null')), gen_ulid());

CREATE OR REPLACE FUNCTION gen_bet_uid(service_uid text, created_at timestamptz) RETURNS char(43) VOLATILE PARALLEL SAFE
    RETURN CASE WHEN is_service_uid(service_uid) THEN make_bet_uid(service_uid, gen_ulid(created_at))
                ELSE gen_bet_uid(service_uid) END;
