//! Bad input gets its SQLSTATE and a message that helps, whatever its size or encoding.

use crate::support::*;

const RAISING: [&str; 8] = [
    "gen_bet_uid",
    "bet_uid_time",
    "bet_uid_service",
    "bet_uid_ulid",
    "bet_uid_normalize",
    "ulid_time",
    "ulid_from_text",
    "ulid_from_ksuid",
];

/// A call, its SQLSTATE, and words from its message, detail or hint. `B`, `S` and `U` are a valid
/// bet UID, service UID and ULID.
const CASES: &str = "
gen_bet_uid(NULL) | 22004 | must not be null
gen_bet_uid(NULL, now()) | 22004 | must not be null
gen_bet_uid(NULL, NULL) | 22004 | must not be null
gen_bet_uid('') | 22P02 | HINT: Pass the service UID exactly
gen_bet_uid(upper(S)) | 22P02 | HINT: A service UID is lowercase
gen_bet_uid(B, now()) | 22P02 | HINT: This is a whole bet UID
gen_bet_uid(S || ' ') | 22P02 | expected 16 characters, found 17
make_bet_uid(replace(S, 'p', 'o'), U) | 22P02 | HINT: The alphabet is
bet_uid_min('x', now()) | 22P02 | invalid service UID
bet_uid_max('x', now()) | 22P02 | invalid service UID
bet_uid_within(B, 'x', '(,)') | 22P02 | invalid service UID
bet_uid_time(S || '-' || U) | 22P02 | HINT: A UUID stands in place
bet_uid_time(U::text) | 22P02 | HINT: The service UID is missing;
bet_uid_time(substr(B, 17)) | 22P02 | HINT: The service UID is missing or malformed
bet_uid_time('undefined' || substr(B, 17)) | 22P02 | HINT: The service UID is missing or malformed
bet_uid_time(replace(B, '-', ':')) | 22P02 | separator \":\" at position 17
bet_uid_time(replace(B, '-0', '-8')) | 22P02 | \"8\" at position 18 overflows
bet_uid_time(replace(B, 'k', 'u')) | 22P02 | character \"u\" at position 20
bet_uid_time('%s%n' || chr(27)) | 22P02 | \"%s%n\\x1b\"
bet_uid_time(replace(B, '-', '–')) | 22P02 | U+2013 (en dash) at position 17
bet_uid_time(chr(65279) || replace(B, 'x', 'х')) | 22P02 | U+0445 at position 15
bet_uid_time('bet_' || B) | 22P02 | HINT: A prefix stands before the bet UID
ulid_from_text('user_' || right(B, 26)) | 22P02 | HINT: A prefix stands before the ULID
ulid_time('user_' || replace(right(B, 26), 'k', 'u')) | 22P02 | character \"u\" at position 3
ulid_time('user_8' || right(B, 25)) | 22P02 | position 1 overflows
ulid_time('user' || right(B, 26)) | 22P02 | found 30
ulid_time(repeat('_', 231) || right(B, 26)) | 22P02 | of 257 bytes
ulid_time('user:' || right(B, 26)) | 22P02 | HINT: A prefix stands before the ULID
ulid_time(translate(U::text, 'f-', 'g')) | 22P02 | character \"g\" at position 9
ulid_from_text(B) | 22P02 | HINT: This is a bet UID
ulid_from_text(repeat('8', 26)) | 22P02 | position 1 overflows
ulid_from_text(replace(U::text, 'f', 'g')) | 22P02 | character \"g\" at position 10
ulid_from_ksuid(repeat('z', 27)) | 22P02 | overflows
ulid_from_ksuid(repeat('-', 27)) | 22P02 | character \"-\" at position 1
gen_ulid('1969-12-31 23:59:59.999999+00') | 22008 | too early
gen_ulid('10889-08-02 05:31:50.656+00') | 22008 | too late
gen_ulid('-infinity') | 22008 | too early
gen_bet_uid(S, 'infinity') | 22008 | too late
ulid_from_uuid('00000000-0000-1000-8000-000000000000') | 22008 | too early
ulid_from_uuid(gen_random_uuid()) | 22023 | HINT: A ULID needs no conversion. For a random UUID, give the row a new ID
ulid_from_uuid('2f538402-512f-11f1-cabc-0123456789ab') | 22023 | no time in it
ulid_from_snowflake(-1, 'epoch') | 22023 | negative
ulid_from_snowflake(1, 'epoch', 64) | 22023 | shift
ulid_from_snowflake(1, 'epoch', -1) | 22023 | shift
ulid_from_snowflake(9223372036854775807, now(), 0) | 22008 | too late
ulid_from_snowflake(9223372036854776, '-infinity', 0) | 22008 | too early
ulid_from_snowflake(0, 'infinity') | 22008 | too late";

#[test]
fn each_mistake_has_its_sqlstate_and_cause() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    for case in CASES.trim().lines() {
        let [call, sqlstate, words] = case.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let sql = format!(
            "SELECT {call} FROM (VALUES ('{BET}', '{SERVICE}', '{UUID}'::uuid)) v (B, S, U)"
        );
        let error = db.fails(&sql, sqlstate).to_string();
        // The SQL edition has no hints for malformed text, and explains a UUID only by its length.
        let explains = is_native()
            || sqlstate != "22P02"
            || !words.contains("HINT") && !call.contains("U::") && !call.contains('%');
        assert!(!explains || error.contains(words), "{call}: {error}");
    }
}

#[test]
fn other_encodings_get_the_same_errors() {
    let cluster = Cluster::bare("");
    for (encoding, letter, name) in [
        ("UTF8", "c3a9", "U+00E9"),
        ("LATIN1", "e9", "U+00E9"),
        ("WIN1252", "96", r#""\x96""#),
        ("SQL_ASCII", "ff", r#""\xff""#),
        ("EUC_JP", "a4a2", r#""\xa4\xa2""#),
    ] {
        let db =
            &mut cluster.create_database(&encoding.to_lowercase(), &format!("ENCODING {encoding}"));
        db.run("CREATE EXTENSION bet_uid");
        db.expect(
            &format!("SELECT bet_uid_time(gen_bet_uid('{SERVICE}', '{TIME}')::bet_uid)"),
            TIME,
        );
        for length in [3, 15, 16, 26, 27, 36, 42, 43, 200] {
            let id =
                format!("rpad('00' || convert_from('\\x{letter}', '{encoding}'), {length}, '0')");
            for function in RAISING {
                let error = db.fails(&format!("SELECT {function}({id})"), "22P02");
                let detail = format!("Invalid character {name} at position 3.");
                assert_eq!(error.detail(), Some(&detail[..]));
                assert!(error.message().is_ascii() && error.message().len() < 100);
            }
            db.fails(&format!("SELECT {id}::bet_uid"), "23514");
            db.expect(
                &format!("SELECT is_ulid({id}), bet_uid_inspect({id}) -> 'position'"),
                "f | 3",
            );
        }
    }
}

#[test]
fn toasted_arguments_are_read() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    // A filler that cannot shrink leaves the server no choice but to toast the ID.
    db.run(&format!(
        "CREATE TABLE t (compressed text, external bet_uid, filler text);
         ALTER TABLE t ALTER compressed SET STORAGE MAIN, ALTER filler SET STORAGE PLAIN;
         INSERT INTO t VALUES (rpad('{BET}', 256), '{BET}', repeat('x', 4000))"
    ));
    db.expect("SELECT pg_column_compression(compressed) IS NOT NULL FROM t", "t");
    db.expect("SELECT pg_relation_size(reltoastrelid) > 0 FROM pg_class WHERE relname = 't'", "t");
    db.expect(
        "SELECT bet_uid_time(compressed), is_bet_uid(compressed), external::text::bet_uid FROM t",
        &format!("{TIME} | f | {BET}"),
    );
}

#[test]
fn a_huge_argument_is_refused_unread() {
    let bytes = 100_000_000;
    let cluster = Cluster::new();
    cluster.connect().run(&format!(
        "CREATE TABLE t (compressed text, external text);
         ALTER TABLE t ALTER external SET STORAGE EXTERNAL;
         INSERT INTO t VALUES (repeat('x', {bytes}), repeat('x', {bytes}))"
    ));
    let db = &mut cluster.connect();
    db.run("SELECT bet_uid_inspect(''), count(*) FROM t");
    let before = peak_kilobytes(db);
    for column in ["compressed", "external"] {
        for function in RAISING {
            let error = db.fails(&format!("SELECT {function}({column}) FROM t"), "22P02");
            assert!(error.message().ends_with(&format!("ID of {bytes} bytes")), "{error}");
        }
        db.fails(&format!("SELECT {column}::bet_uid FROM t"), "23514");
        db.expect(
            &format!("SELECT is_bet_uid({column}), bet_uid_inspect({column}) ->> 'problem' FROM t"),
            "f | length",
        );
        db.expect(
            &format!("SELECT is_ulid_key({column}), is_ulid_key('{BET}', {column}), bet_uid_time_or_null({column}) FROM t"),
            "f | f | NULL",
        );
    }
    assert!(peak_kilobytes(db) - before < 10_000 || !is_native());
}
