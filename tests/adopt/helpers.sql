-- Generators as applications write them, in plain SQL. Each takes its time from now().
CREATE FUNCTION hex_id(unix_ms numeric DEFAULT extract(epoch FROM now()) * 1000) RETURNS text
    RETURN lpad(to_hex(floor(unix_ms)::bigint), 12, '0') || left(md5(random()::text), 20);

CREATE FUNCTION base32(hex text) RETURNS text RETURN (
    SELECT string_agg(substr('0123456789ABCDEFGHJKMNPQRSTVWXYZ',
                             substring(B'00' || ('x' || hex)::bit(128) FROM 5 * n + 1 FOR 5)::bit(5)::int + 1, 1), '' ORDER BY n)
    FROM generate_series(0, 25) n);

CREATE DOMAIN ulid AS char(26) CHECK (VALUE ~ '^[0-9A-Z]+$');
CREATE DOMAIN key AS uuid NOT NULL;
