-- These give NULL for NULL without being STRICT, which would keep them from being inlined. A pattern
-- with counts would be four times as slow as one without, beside separate tests of the lengths.
-- In LIKE, \x25 is the percent sign.

CREATE OR REPLACE FUNCTION is_bet_uid(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND id COLLATE "C" LIKE E'________________-\x25'::text
       AND id COLLATE "C" ~ '^[0-9a-hjkmnp-tv-z]+-[0-7][0-9a-hjkmnp-tv-z]+$'::text;

CREATE OR REPLACE FUNCTION is_service_uid(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 16 AND id COLLATE "C" !~ '[^0-9a-hjkmnp-tv-z]'::text;

CREATE OR REPLACE FUNCTION is_ulid(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 26 AND id COLLATE "C" ~ '^[0-7][0-9a-hjkmnp-tv-zA-HJKMNP-TV-Z]+$'::text;

CREATE OR REPLACE FUNCTION is_ulid_key(id text, prefix text DEFAULT '', lowercase boolean DEFAULT false) RETURNS boolean
    IMMUTABLE PARALLEL SAFE
    RETURN CASE
        WHEN octet_length(id) = octet_length(prefix) + 26 AND (octet_length(prefix) = 0 OR starts_with(id COLLATE "C", prefix))
        THEN CASE octet_length(prefix) WHEN 0 THEN id ELSE right(id, 26) END COLLATE "C" ~ CASE
            WHEN lowercase THEN '^[0-7][0-9a-hjkmnp-tv-z]+$'::text WHEN NOT lowercase THEN '^[0-7][0-9A-HJKMNP-TV-Z]+$'::text END
        WHEN id IS NOT NULL AND prefix IS NOT NULL AND lowercase IS NOT NULL THEN false END;

-- The first two again, under names that our other functions may call.
CREATE OR REPLACE FUNCTION _bet_uid_is_bet(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND id COLLATE "C" LIKE E'________________-\x25'::text
       AND id COLLATE "C" ~ '^[0-9a-hjkmnp-tv-z]+-[0-7][0-9a-hjkmnp-tv-z]+$'::text;
COMMENT ON FUNCTION _bet_uid_is_bet(text) IS 'internal: is_bet_uid()';

CREATE OR REPLACE FUNCTION _bet_uid_is_service(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 16 AND id COLLATE "C" !~ '[^0-9a-hjkmnp-tv-z]'::text;
COMMENT ON FUNCTION _bet_uid_is_service(text) IS 'internal: is_service_uid()';

-- Each check of a domain first does the least work that can rule its problem out.
CREATE OR REPLACE FUNCTION _bet_uid_length_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'length';

CREATE OR REPLACE FUNCTION _bet_uid_case_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND lower(id COLLATE "C") = id
        OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'uppercase';

CREATE OR REPLACE FUNCTION _bet_uid_separator_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND id COLLATE "C" LIKE E'________________-\x25'::text
        OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'separator';

CREATE OR REPLACE FUNCTION _bet_uid_characters_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_is_bet(id) OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'character';

CREATE OR REPLACE FUNCTION _bet_uid_range_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND id COLLATE "C" LIKE E'_________________0\x25'::text
        OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'overflow';

CREATE OR REPLACE FUNCTION _bet_uid_service_length_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 16 OR (_bet_uid_scan(id, 'service UID', false, false)).problem <> 'length';

CREATE OR REPLACE FUNCTION _bet_uid_service_case_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_is_service(id) OR (_bet_uid_scan(id, 'service UID', false, false)).problem <> 'uppercase';

CREATE OR REPLACE FUNCTION _bet_uid_service_characters_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN _bet_uid_is_service(id) OR (_bet_uid_scan(id, 'service UID', false, false)).problem <> 'character';
