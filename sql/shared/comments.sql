-- The comments on the functions that both editions have.

COMMENT ON FUNCTION gen_ulid() IS 'new ULID, increasing within the connection';
COMMENT ON FUNCTION gen_ulid_text() IS 'gen_ulid() as 26 uppercase characters';
COMMENT ON FUNCTION _bet_uid_gen_lowercase() IS 'internal: gen_ulid() as 26 lowercase characters';
COMMENT ON FUNCTION gen_ulid_v7() IS 'new ULID that is also a version 7 UUID, increasing within the connection';
COMMENT ON FUNCTION gen_monotonic_ulid() IS
    'new ULID, increasing across the whole server; guessable from its neighbour';
COMMENT ON FUNCTION gen_ulid(timestamptz) IS 'new ULID of the given time, for backfills';
COMMENT ON FUNCTION gen_bet_uid(text) IS 'new bet UID of the service, increasing within the connection';
COMMENT ON FUNCTION gen_bet_uid(text, timestamptz) IS 'new bet UID of the service and the given time, for backfills';

COMMENT ON FUNCTION is_bet_uid(text) IS 'whether the bet_uid domain accepts the text';
COMMENT ON FUNCTION is_service_uid(text) IS 'whether the service_uid domain accepts the text';
COMMENT ON FUNCTION is_ulid(text) IS 'whether the text is a 26-character ULID, in either case';
COMMENT ON FUNCTION bet_uid_normalize(text) IS 'the stored spelling of a pasted bet UID';
COMMENT ON FUNCTION bet_uid_inspect(text) IS 'the parts of a bet UID, or what is wrong with it; never raises an error';
COMMENT ON FUNCTION _bet_uid_length_ok(text) IS 'internal: false if the text is no bet UID and the problem is "length"';
COMMENT ON FUNCTION _bet_uid_case_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "uppercase"';
COMMENT ON FUNCTION _bet_uid_separator_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "separator"';
COMMENT ON FUNCTION _bet_uid_characters_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "character"';
COMMENT ON FUNCTION _bet_uid_range_ok(text) IS
    'internal: false if the text is no bet UID and the problem is "overflow"';
COMMENT ON FUNCTION _bet_uid_service_length_ok(text) IS
    'internal: false if the text is no service UID and the problem is "length"';
COMMENT ON FUNCTION _bet_uid_service_case_ok(text) IS
    'internal: false if the text is no service UID and the problem is "uppercase"';
COMMENT ON FUNCTION _bet_uid_service_characters_ok(text) IS
    'internal: false if the text is no service UID and the problem is "character"';

COMMENT ON FUNCTION bet_uid_time(text) IS 'creation time of a bet UID';
COMMENT ON FUNCTION bet_uid_service(text) IS 'service UID of a bet UID';
COMMENT ON FUNCTION bet_uid_ulid(text) IS 'ULID of a bet UID';
COMMENT ON FUNCTION make_bet_uid(text, uuid) IS 'the bet UID with these two parts';
COMMENT ON FUNCTION ulid_time(uuid) IS 'creation time of a ULID';
COMMENT ON FUNCTION ulid_time(text) IS 'creation time of a ULID in Base32 or UUID spelling';
COMMENT ON FUNCTION ulid_to_text(uuid) IS 'a ULID as 26 uppercase characters';
COMMENT ON FUNCTION ulid_from_text(text) IS 'a ULID from its Base32 or UUID spelling';
COMMENT ON FUNCTION ulid_from_uuid(uuid) IS
    'ULID with the time of a version 1, 6 or 7 UUID; distinct IDs stay distinct';
COMMENT ON FUNCTION ulid_from_ksuid(text) IS 'ULID with the time and the first 80 payload bits of a KSUID; lossy';
COMMENT ON FUNCTION ulid_from_snowflake(bigint, timestamptz, int) IS
    'ULID with the time of a Snowflake ID; distinct and ordered as before';

COMMENT ON FUNCTION ulid_min(timestamptz) IS 'first ULID of the millisecond; clamps a time out of range';
COMMENT ON FUNCTION ulid_max(timestamptz) IS 'last ULID of the millisecond; clamps a time out of range';
COMMENT ON FUNCTION bet_uid_min(text, timestamptz) IS
    'first bet UID of the service in the millisecond; clamps a time out of range';
COMMENT ON FUNCTION bet_uid_max(text, timestamptz) IS
    'last bet UID of the service in the millisecond; clamps a time out of range';
COMMENT ON FUNCTION _bet_uid_first(tstzrange) IS
    'internal: first ULID of the period, or the greatest ULID if it has none';
COMMENT ON FUNCTION _bet_uid_last(tstzrange) IS 'internal: last ULID of the period, or the least ULID if it has none';
COMMENT ON FUNCTION _bet_uid_bound(text, uuid) IS
    'internal: make_bet_uid(), but an error in a collation that breaks time order';
COMMENT ON FUNCTION ulid_within(uuid, tstzrange) IS 'whether the ULID is of the period; uses an index on the ID';
COMMENT ON FUNCTION bet_uid_within(text, text, tstzrange) IS
    'whether the bet UID is of the service and the period; uses an index on the ID';
COMMENT ON FUNCTION bet_uid_within(bpchar, text, tstzrange) IS
    'whether the bet UID is of the service and the period; uses an index on the ID';
