-- What the extension is measured against. The PL/pgSQL gen_ulid() is in schema "plpgsql", and the
-- SQL edition in "portable".

-- That function with the clock's time in place of the transaction's.
DO $$ BEGIN
    EXECUTE replace(replace(pg_get_functiondef('plpgsql.gen_ulid'::regproc), 'now()', 'clock_timestamp()'),
                    'gen_ulid()', 'clock_ulid()');
    EXECUTE replace(pg_get_functiondef('plpgsql.gen_ulid'::regproc), 'gen_ulid()', 'adopted()');
END $$;
CALL adopt_generator('plpgsql.adopted()');

CREATE DOMAIN regex_bet_uid AS text CHECK (VALUE ~ '^[0-9a-hjkmnp-tv-z]{16}-[0-9a-hjkmnp-tv-z]{26}$');

-- One inlined expression that checks nothing: the quickest that plain SQL offers.
DO $$ BEGIN EXECUTE format(
    'CREATE FUNCTION sql_bet_uid_time(id text) RETURNS timestamptz IMMUTABLE
         RETURN to_timestamp((%s) / 1000::float8)',
    (SELECT string_agg(format(
         '((strpos(''0123456789abcdefghjkmnpqrstvwxyz'', substr(id, %s, 1)) - 1)::bigint << %s)',
         27 - place, 5 * place), ' + ')
     FROM generate_series(0, 9) place));
END $$;

CREATE FUNCTION regex_v7_time(id uuid) RETURNS timestamptz IMMUTABLE
    RETURN CASE WHEN id::text ~ '^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$'
        THEN to_timestamp(('x' || left(replace(id::text, '-', ''), 12))::bit(48)::bigint / 1000::float8) END;

CREATE FUNCTION service(n int) RETURNS text IMMUTABLE RETURN left(md5(n::text), 16);
CREATE FUNCTION costly(period tstzrange) RETURNS tstzrange STABLE LANGUAGE plpgsql AS 'BEGIN RETURN period; END';

CREATE TABLE ids AS SELECT gen_bet_uid(service(n % 20))::text AS id FROM generate_series(1, 1000000) n;
