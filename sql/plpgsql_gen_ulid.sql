-- The PL/pgSQL gen_ulid() that the extension replaces. It needs pgcrypto, and is not part of the
-- install script: it serves the way back and the benchmark.
--
-- Every name has its schema, because a restore has no search path, and a database's owner can choose any.
DO $outer$ BEGIN EXECUTE pg_catalog.format('CREATE OR REPLACE FUNCTION gen_ulid() RETURNS pg_catalog.uuid VOLATILE LANGUAGE plpgsql AS %L', pg_catalog.format($$
DECLARE
    unix_ms bigint := pg_catalog.floor(extract(epoch FROM pg_catalog.now()) OPERATOR(pg_catalog.*) 1000);
    head pg_catalog.bytea := '\x000000000000';
BEGIN
    head := pg_catalog.set_byte(head, 0, (unix_ms OPERATOR(pg_catalog.>>) 40 OPERATOR(pg_catalog.&) 255)::int);
    head := pg_catalog.set_byte(head, 1, (unix_ms OPERATOR(pg_catalog.>>) 32 OPERATOR(pg_catalog.&) 255)::int);
    head := pg_catalog.set_byte(head, 2, (unix_ms OPERATOR(pg_catalog.>>) 24 OPERATOR(pg_catalog.&) 255)::int);
    head := pg_catalog.set_byte(head, 3, (unix_ms OPERATOR(pg_catalog.>>) 16 OPERATOR(pg_catalog.&) 255)::int);
    head := pg_catalog.set_byte(head, 4, (unix_ms OPERATOR(pg_catalog.>>) 8 OPERATOR(pg_catalog.&) 255)::int);
    head := pg_catalog.set_byte(head, 5, (unix_ms OPERATOR(pg_catalog.&) 255)::int);
    RETURN pg_catalog.encode(head OPERATOR(pg_catalog.||) %s.gen_random_bytes(10), 'hex')::pg_catalog.uuid;
END
$$, coalesce((SELECT extnamespace::pg_catalog.regnamespace::pg_catalog.text FROM pg_catalog.pg_extension
              WHERE extname OPERATOR(pg_catalog.=) 'pgcrypto'), 'public')));
END $outer$;
