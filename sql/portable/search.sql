CREATE OR REPLACE FUNCTION _bet_uid_edge(created_at timestamptz, digit text) RETURNS uuid STABLE PARALLEL SAFE
    RETURN _bet_uid_ulid(least(greatest(floor(_bet_uid_ms(created_at)), 0), 281474976710655), repeat(digit, 20));
COMMENT ON FUNCTION _bet_uid_edge(timestamptz, text) IS 'internal: the nearest ULID of a time whose tail repeats a hexadecimal digit';

CREATE OR REPLACE FUNCTION ulid_min(created_at timestamptz) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_edge(created_at, '0'::text));

CREATE OR REPLACE FUNCTION ulid_max(created_at timestamptz) RETURNS uuid IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_edge(created_at, 'f'::text));

CREATE OR REPLACE FUNCTION bet_uid_min(service_uid text, created_at timestamptz) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_make(service_uid, _bet_uid_edge(created_at, '0'::text)));

CREATE OR REPLACE FUNCTION bet_uid_max(service_uid text, created_at timestamptz) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_make(service_uid, _bet_uid_edge(created_at, 'f'::text)));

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

-- Compares and sorts pairs of digits in the argument's collation, which its variables take on. In some ICU
-- collations, a sort disagrees with `<`.
CREATE OR REPLACE FUNCTION _bet_uid_ordered(sample text) RETURNS boolean
    IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    digits CONSTANT text[] := string_to_array('0123456789abcdefghjkmnpqrstvwxyz', NULL);
    name text := pg_collation_for(sample);
    earlier text;
    later text;
BEGIN
    IF name IN ('"C"', '"POSIX"') THEN
        RETURN true;
    END IF;
    SELECT least(previous COLLATE "C", pair), greatest(previous COLLATE "C", pair) INTO earlier, later
    FROM (SELECT high || low, lag(high || low) OVER (ORDER BY high || low) FROM unnest(digits) high, unnest(digits) low) sorted (pair, previous)
    WHERE previous >= pair OR previous COLLATE "C" > pair LIMIT 1;
    IF NOT FOUND THEN
        RETURN true;
    ELSIF name = '"default"' THEN
        SELECT quote_ident(coalesce(it ->> 'datlocale', it ->> 'daticulocale', it ->> 'datcollate')) INTO name
        FROM pg_database d, to_jsonb(d) it WHERE datname = current_database() COLLATE "C";
    END IF;
    RAISE collation_mismatch USING
        MESSAGE = concat('collation ', name, ' does not sort bet UIDs in time order'),
        DETAIL = concat('It does not put "', earlier, '" before "', later, '".'),
        HINT = 'Declare bet UID columns with COLLATE "C".';
END
$$;
COMMENT ON FUNCTION _bet_uid_ordered(text) IS 'internal: true, or an error in a collation that breaks time order';

CREATE OR REPLACE FUNCTION _bet_uid_bound(service_uid text, ulid uuid) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN (SELECT _bet_uid_make(service_uid, ulid) WHERE _bet_uid_ordered(service_uid));

-- The planner inlines these into two comparisons, which use an index. STRICT would prevent that.
CREATE OR REPLACE FUNCTION ulid_within(id uuid, period tstzrange) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN id >= _bet_uid_first(period) AND id <= _bet_uid_last(period);

-- A RETURN body would fix the collation, where a string takes the column's. So these name their
-- schema. The first CASE is a constant of that collation, so it is checked once for each plan.
--
-- As in a STRICT function, a malformed service is an error only beside an ID and a period. The bounds do
-- not see the ID, so they then span all services, and the second condition raises the error.
DO $$
DECLARE
    home CONSTANT pg_catalog.text := pg_catalog.quote_ident(pg_catalog.current_schema()::pg_catalog.text);
    is_service CONSTANT pg_catalog.text := pg_catalog.concat(home, '._bet_uid_is_service(service_uid)');
    make_or CONSTANT pg_catalog.text := pg_catalog.concat(
        home, '._bet_uid_make(CASE WHEN ', is_service, ' THEN service_uid WHEN service_uid IS NOT NULL THEN ');
    type pg_catalog.text;
BEGIN
    FOREACH type IN ARRAY '{text,bpchar}'::pg_catalog.text[] LOOP
        EXECUTE pg_catalog.concat(
            'CREATE OR REPLACE FUNCTION bet_uid_within(id ', type, ', service_uid text, period tstzrange) RETURNS boolean
                 IMMUTABLE PARALLEL SAFE LANGUAGE sql AS ', pg_catalog.quote_literal(pg_catalog.concat('
    SELECT ', home, '._bet_uid_ordered(CASE WHEN false THEN service_uid ELSE '''' END)
       AND (', is_service, ' OR ', home, '._bet_uid_make(service_uid, CASE WHEN id IS NOT NULL THEN ', home, '._bet_uid_first(period) END) IS NULL)
       AND id OPERATOR(pg_catalog.>=) ', make_or, '''0000000000000000'' END, ', home, '._bet_uid_first(period))::pg_catalog.', type, '
       AND id OPERATOR(pg_catalog.<=) ', make_or, '''zzzzzzzzzzzzzzzz'' END, ', home, '._bet_uid_last(period))::pg_catalog.', type)));
    END LOOP;
END
$$;
