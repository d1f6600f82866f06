-- What the extension is measured against, beside the PL/pgSQL gen_ulid() in schema "plpgsql".

CREATE FUNCTION regex_is_bet_uid(id text) RETURNS boolean IMMUTABLE
    RETURN id ~ '^[0-9a-hjkmnp-tv-z]{16}-[0-9a-hjkmnp-tv-z]{26}$';

CREATE DOMAIN regex_bet_uid AS text CHECK (regex_is_bet_uid(VALUE));

-- One inlined expression that checks nothing: the quickest that plain SQL offers.
DO $$ BEGIN EXECUTE format(
    'CREATE FUNCTION sql_bet_uid_time(id text) RETURNS timestamptz IMMUTABLE
         RETURN to_timestamp((%s) / 1000::float8)',
    (SELECT string_agg(format(
         '((strpos(''0123456789abcdefghjkmnpqrstvwxyz'', substr(id, %s, 1)) - 1)::bigint << %s)',
         27 - place, 5 * place), ' + ')
     FROM generate_series(0, 9) place));
END $$;

CREATE TABLE ids AS
    SELECT gen_bet_uid('wp9dvdgp4wfqmxq4')::text AS id FROM generate_series(1, 1000000);
