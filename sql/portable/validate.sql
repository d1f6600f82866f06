-- These give NULL for NULL without being STRICT, which would keep them from being inlined. A pattern
-- with counts would be four times as slow as one without, beside separate tests of the lengths.

CREATE OR REPLACE FUNCTION is_bet_uid(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND id COLLATE "C" LIKE '________________-%'::text
       AND id COLLATE "C" ~ '^[0-9a-hjkmnp-tv-z]+-[0-7][0-9a-hjkmnp-tv-z]+$'::text;

CREATE OR REPLACE FUNCTION is_service_uid(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 16 AND id COLLATE "C" !~ '[^0-9a-hjkmnp-tv-z]'::text;

CREATE OR REPLACE FUNCTION is_ulid(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 26 AND id COLLATE "C" ~ '^[0-7][0-9a-hjkmnp-tv-zA-HJKMNP-TV-Z]+$'::text;

-- Each check of a domain first does the least work that can rule its problem out.
CREATE OR REPLACE FUNCTION _bet_uid_length_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'length';

CREATE OR REPLACE FUNCTION _bet_uid_case_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND lower(id COLLATE "C") = id
        OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'uppercase';

CREATE OR REPLACE FUNCTION _bet_uid_separator_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND id COLLATE "C" LIKE '________________-%'::text
        OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'separator';

CREATE OR REPLACE FUNCTION _bet_uid_characters_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN is_bet_uid(id) OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'character';

CREATE OR REPLACE FUNCTION _bet_uid_range_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 43 AND id COLLATE "C" LIKE '_________________0%'::text
        OR (_bet_uid_scan(id, 'bet UID', false, false)).problem <> 'overflow';

CREATE OR REPLACE FUNCTION _bet_uid_service_length_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN octet_length(id) = 16 OR (_bet_uid_scan(id, 'service UID', false, false)).problem <> 'length';

CREATE OR REPLACE FUNCTION _bet_uid_service_case_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN is_service_uid(id) OR (_bet_uid_scan(id, 'service UID', false, false)).problem <> 'uppercase';

CREATE OR REPLACE FUNCTION _bet_uid_service_characters_ok(id text) RETURNS boolean IMMUTABLE PARALLEL SAFE
    RETURN is_service_uid(id) OR (_bet_uid_scan(id, 'service UID', false, false)).problem <> 'character';

CREATE OR REPLACE FUNCTION bet_uid_normalize(id text) RETURNS char(43) IMMUTABLE STRICT PARALLEL SAFE
    RETURN CASE WHEN is_bet_uid(id) THEN id ELSE (SELECT stored FROM _bet_uid_scan(id, 'bet UID', true, true)) END;
