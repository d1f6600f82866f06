CREATE OR REPLACE FUNCTION ulid_min(created_at timestamptz) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_ulid(least(greatest(floor(_bet_uid_ms(created_at)), 0), 281474976710655), '00000000000000000000'));

CREATE OR REPLACE FUNCTION ulid_max(created_at timestamptz) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (left(ulid_min(created_at)::text, 13) || 'ffffffffffffffffffff'::text)::uuid;

CREATE OR REPLACE FUNCTION bet_uid_min(service_uid text, created_at timestamptz) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE RETURN make_bet_uid(service_uid, ulid_min(created_at));

CREATE OR REPLACE FUNCTION bet_uid_max(service_uid text, created_at timestamptz) RETURNS char(43)
    IMMUTABLE STRICT PARALLEL SAFE RETURN make_bet_uid(service_uid, ulid_max(created_at));

CREATE OR REPLACE FUNCTION _bet_uid_ends(period tstzrange, OUT first uuid, OUT last uuid)
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    low numeric := extract(epoch FROM lower(period)) * 1000;
    high numeric := extract(epoch FROM upper(period)) * 1000;
BEGIN
    -- An unbounded end is NULL, which `greatest` and `least` pass over.
    low := greatest(CASE WHEN lower_inc(period) THEN ceil(low) ELSE floor(low) + 1 END, 0);
    high := least(CASE WHEN upper_inc(period) THEN floor(high) ELSE ceil(high) - 1 END, 281474976710655);
    IF isempty(period) OR low > high THEN
        first := repeat('f', 32);
        last := repeat('0', 32);
    ELSE
        first := lpad(to_hex(low::bigint), 12, '0') || repeat('0', 20);
        last := lpad(to_hex(high::bigint), 12, '0') || repeat('f', 20);
    END IF;
END
$$;
COMMENT ON FUNCTION _bet_uid_ends(tstzrange) IS 'internal: the ULIDs at both ends of a period';

CREATE OR REPLACE FUNCTION _bet_uid_first(period tstzrange) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT first FROM _bet_uid_ends(period));

CREATE OR REPLACE FUNCTION _bet_uid_last(period tstzrange) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT last FROM _bet_uid_ends(period));

-- Compares pairs of digits in the argument's collation, which its variables take on.
CREATE OR REPLACE FUNCTION _bet_uid_ordered(sample text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    digits CONSTANT text[] := string_to_array('0123456789abcdefghjkmnpqrstvwxyz', NULL);
    name text := pg_collation_for(sample);
    earlier text := '';
    later text;
BEGIN
    FOR n IN 0..CASE WHEN name IN ('"C"', '"POSIX"') THEN 0 ELSE 1023 END LOOP
        later := digits[n / 32 + 1] || digits[n % 32 + 1];
        IF earlier >= later THEN
            IF name = '"default"' THEN
                SELECT quote_ident(coalesce(it ->> 'datlocale', it ->> 'daticulocale', it ->> 'datcollate')) INTO name
                FROM pg_database d, to_jsonb(d) it WHERE datname = current_database() COLLATE "C";
            END IF;
            RAISE collation_mismatch USING
                MESSAGE = format('collation %s does not sort bet UIDs in time order', name),
                DETAIL = format('It does not put "%s" before "%s".', earlier, later),
                HINT = 'Declare bet UID columns with COLLATE "C".';
        END IF;
        earlier := later;
    END LOOP;
    RETURN true;
END
$$;
COMMENT ON FUNCTION _bet_uid_ordered(text) IS 'internal: true, or an error in a collation that breaks time order';

CREATE OR REPLACE FUNCTION _bet_uid_bound(service_uid text, ulid uuid) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT make_bet_uid(service_uid, ulid) WHERE _bet_uid_ordered(service_uid));

-- The planner inlines these into two comparisons, which use an index. STRICT would prevent that.
CREATE OR REPLACE FUNCTION ulid_within(id uuid, period tstzrange) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN id >= _bet_uid_first(period) AND id <= _bet_uid_last(period);

-- A RETURN body would fix the collation, where a string takes the column's. So these name their
-- schema. The CASE is a constant of that collation, so it is checked once for each plan.
DO $$
DECLARE
    type pg_catalog.text;
BEGIN
    FOREACH type IN ARRAY '{text,bpchar}'::pg_catalog.text[] LOOP
        EXECUTE pg_catalog.format(
            'CREATE OR REPLACE FUNCTION bet_uid_within(id %s, service_uid text, period tstzrange) RETURNS boolean
                 IMMUTABLE PARALLEL SAFE LANGUAGE sql AS %L', type, pg_catalog.format('
    SELECT %1$I._bet_uid_ordered(CASE WHEN false THEN service_uid ELSE '''' END)
       AND id OPERATOR(pg_catalog.>=) %1$I.make_bet_uid(service_uid, %1$I._bet_uid_first(period))::pg_catalog.%2$s
       AND id OPERATOR(pg_catalog.<=) %1$I.make_bet_uid(service_uid, %1$I._bet_uid_last(period))::pg_catalog.%2$s
', pg_catalog.current_schema(), type));
    END LOOP;
END
$$;
