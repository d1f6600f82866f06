-- Crockford's Base32, for checked input. Loops, `translate` and `substr` on text are slow, so each
-- function is straight arithmetic on bytes. The tables are constants, worked out once a connection.

-- `pairs` is '000102...ZYZZ', the two digits of each number of ten bits. The number n starts at
-- position 2n + 1, which `& 2046 | 1` makes of the ten bits that a shift has left above the lowest.
CREATE OR REPLACE FUNCTION ulid_to_text(id uuid) RETURNS text
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    pairs CONSTANT bytea := decode(regexp_replace('0123456789ABCDEFGHJKMNPQRSTVWXYZ', '.',
        regexp_replace('0123456789ABCDEFGHJKMNPQRSTVWXYZ', '.', E'\\\\&\\&', 'g'), 'g'), 'escape');
    bytes CONSTANT bytea := uuid_send(id);
BEGIN
    RETURN encode(substr(pairs, get_byte(bytes, 0) << 1 | 1, 2)
        || substr(pairs, get_byte(bytes, 1) * 256 + get_byte(bytes, 2) >> 5 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 2) * 256 + get_byte(bytes, 3) >> 3 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 3) * 256 + get_byte(bytes, 4) >> 1 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 4) * 256 + get_byte(bytes, 5) << 1 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 6) * 256 + get_byte(bytes, 7) >> 5 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 7) * 256 + get_byte(bytes, 8) >> 3 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 8) * 256 + get_byte(bytes, 9) >> 1 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 9) * 256 + get_byte(bytes, 10) << 1 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 11) * 256 + get_byte(bytes, 12) >> 5 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 12) * 256 + get_byte(bytes, 13) >> 3 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 13) * 256 + get_byte(bytes, 14) >> 1 & 2046 | 1, 2)
        || substr(pairs, get_byte(bytes, 14) * 256 + get_byte(bytes, 15) << 1 & 2046 | 1, 2), 'escape');
END
$$;

-- The same function again, under a name that our others may call.
DO $$ BEGIN
    EXECUTE 'CREATE OR REPLACE FUNCTION _bet_uid_encode(id uuid) RETURNS text
                 IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS '::text
        || quote_literal((SELECT prosrc FROM pg_catalog.pg_proc WHERE oid = 'ulid_to_text(uuid)'::regprocedure::oid));
END $$;
COMMENT ON FUNCTION _bet_uid_encode(uuid) IS 'internal: ulid_to_text()';

-- Takes a ULID's 26 digits in either case, a UUID's 32 or a KSUID's 27. `worth` has each digit's
-- value at the place of its ASCII code.
CREATE OR REPLACE FUNCTION _bet_uid_decode(digits text) RETURNS uuid
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    worth CONSTANT bytea := decode(repeat('00', 48) || '00010203040506070809 00000000000000'
        || repeat('0a0b0c0d0e0f1011 00 1213 00 1415 00 161718191a 00 1b1c1d1e1f 000000000000', 2), 'hex');
    ascii CONSTANT bytea := decode(digits, 'escape');
    number numeric;
BEGIN
    IF length(ascii) = 26 THEN
        -- 48 bits of time, and two halves of the tail.
        RETURN encode(substr(int8send(
              get_byte(worth, get_byte(ascii, 0)) * (1::bigint << 45) + get_byte(worth, get_byte(ascii, 1)) * (1::bigint << 40)
            + get_byte(worth, get_byte(ascii, 2)) * (1::bigint << 35) + get_byte(worth, get_byte(ascii, 3)) * (1::bigint << 30)
            + get_byte(worth, get_byte(ascii, 4)) * (1::bigint << 25) + get_byte(worth, get_byte(ascii, 5)) * (1::bigint << 20)
            + get_byte(worth, get_byte(ascii, 6)) * (1::bigint << 15) + get_byte(worth, get_byte(ascii, 7)) * (1::bigint << 10)
            + get_byte(worth, get_byte(ascii, 8)) * (1::bigint << 5) + get_byte(worth, get_byte(ascii, 9))
        ), 3) || substr(int8send(
              get_byte(worth, get_byte(ascii, 10)) * (1::bigint << 35) + get_byte(worth, get_byte(ascii, 11)) * (1::bigint << 30)
            + get_byte(worth, get_byte(ascii, 12)) * (1::bigint << 25) + get_byte(worth, get_byte(ascii, 13)) * (1::bigint << 20)
            + get_byte(worth, get_byte(ascii, 14)) * (1::bigint << 15) + get_byte(worth, get_byte(ascii, 15)) * (1::bigint << 10)
            + get_byte(worth, get_byte(ascii, 16)) * (1::bigint << 5) + get_byte(worth, get_byte(ascii, 17))
        ), 4) || substr(int8send(
              get_byte(worth, get_byte(ascii, 18)) * (1::bigint << 35) + get_byte(worth, get_byte(ascii, 19)) * (1::bigint << 30)
            + get_byte(worth, get_byte(ascii, 20)) * (1::bigint << 25) + get_byte(worth, get_byte(ascii, 21)) * (1::bigint << 20)
            + get_byte(worth, get_byte(ascii, 22)) * (1::bigint << 15) + get_byte(worth, get_byte(ascii, 23)) * (1::bigint << 10)
            + get_byte(worth, get_byte(ascii, 24)) * (1::bigint << 5) + get_byte(worth, get_byte(ascii, 25))
        ), 4), 'hex')::uuid;
    ELSIF length(ascii) = 32 THEN
        RETURN digits;
    END IF;
    number := 0;
    FOR n IN 1..27 LOOP
        number := number * 62 + strpos('123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz', substr(digits, n, 1));
    END LOOP;
    number := div(number, 1::bigint << 48);
    RETURN lpad(to_hex((div(div(number, 1::bigint << 40), 1::bigint << 40)::bigint + 1400000000) * 1000), 12, '0')
        || lpad(to_hex(mod(div(number, 1::bigint << 40), 1::bigint << 40)::bigint), 10, '0')
        || lpad(to_hex(mod(number, 1::bigint << 40)::bigint), 10, '0');
END
$$;

-- Whole seconds are exact in floating point; with their fraction they would not be.
CREATE OR REPLACE FUNCTION _bet_uid_time(digits text) RETURNS timestamptz
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    worth CONSTANT bytea := decode(repeat('00', 48) || '00010203040506070809 00000000000000'
        || repeat('0a0b0c0d0e0f1011 00 1213 00 1415 00 161718191a 00 1b1c1d1e1f 000000000000', 2), 'hex');
    ascii CONSTANT bytea := decode(digits, 'escape');
    unix_ms CONSTANT bigint :=
          get_byte(worth, get_byte(ascii, 0)) * (1::bigint << 45) + get_byte(worth, get_byte(ascii, 1)) * (1::bigint << 40)
        + get_byte(worth, get_byte(ascii, 2)) * (1::bigint << 35) + get_byte(worth, get_byte(ascii, 3)) * (1::bigint << 30)
        + get_byte(worth, get_byte(ascii, 4)) * (1::bigint << 25) + get_byte(worth, get_byte(ascii, 5)) * (1::bigint << 20)
        + get_byte(worth, get_byte(ascii, 6)) * (1::bigint << 15) + get_byte(worth, get_byte(ascii, 7)) * (1::bigint << 10)
        + get_byte(worth, get_byte(ascii, 8)) * (1::bigint << 5) + get_byte(worth, get_byte(ascii, 9));
BEGIN
    RETURN to_timestamp(unix_ms / 1000) + mod(unix_ms, 1000) * interval '1 ms';
END
$$;
