-- The PL/pgSQL gen_ulid() that the extension replaces. It needs pgcrypto, and is not part of the
-- install script: it serves the way back and the benchmark.
--
-- The body names pgcrypto's schema, because a restore or a logical subscriber has no search path.
DO $outer$ BEGIN EXECUTE pg_catalog.format('CREATE OR REPLACE FUNCTION gen_ulid() RETURNS uuid VOLATILE LANGUAGE plpgsql AS %L', pg_catalog.format($$
DECLARE
    unix_ms bigint := floor(extract(epoch FROM now()) * 1000);
    head bytea := '\x000000000000';
BEGIN
    head := set_byte(head, 0, (unix_ms >> 40 & 255)::int);
    head := set_byte(head, 1, (unix_ms >> 32 & 255)::int);
    head := set_byte(head, 2, (unix_ms >> 24 & 255)::int);
    head := set_byte(head, 3, (unix_ms >> 16 & 255)::int);
    head := set_byte(head, 4, (unix_ms >> 8 & 255)::int);
    head := set_byte(head, 5, (unix_ms & 255)::int);
    RETURN encode(head || %s.gen_random_bytes(10), 'hex')::uuid;
END
$$, coalesce((SELECT extnamespace::pg_catalog.regnamespace::pg_catalog.text FROM pg_catalog.pg_extension
              WHERE extname OPERATOR(pg_catalog.=) 'pgcrypto'), 'public')));
END $outer$;
