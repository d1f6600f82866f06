//! The domains, the `is_` functions and the audit agree on one format.

use crate::support::*;

const PATTERN: &str = "^[0-9a-hjkmnp-tv-z]{16}-[0-9a-hjkmnp-tv-z]{26}$";

#[test]
fn every_single_byte_change_is_judged_as_the_published_pattern_does() {
    let cluster = Cluster::bare("");
    // Here any byte but zero is a character.
    let db = &mut cluster.create_database("bytes", "ENCODING LATIN1");
    db.run(&format!(
        "CREATE EXTENSION bet_uid;
         CREATE FUNCTION refusal(id text, domain text) RETURNS text LANGUAGE plpgsql AS $$
         DECLARE broken text;
         BEGIN
             EXECUTE format('SELECT $1::%s', domain) USING id;
             RETURN NULL;
         EXCEPTION WHEN check_violation THEN
             GET STACKED DIAGNOSTICS broken = CONSTRAINT_NAME;
             RETURN broken;
         END $$;
         CREATE TABLE changed AS
         SELECT DISTINCT overlay('{BET}' PLACING repeat(chr(byte), added) FROM at FOR removed) AS id
         FROM generate_series(1, 44) at, generate_series(1, 255) byte,
              (VALUES (1, 1), (1, 0), (0, 1)) edit (added, removed)"
    ));
    db.expect(
        &format!(
            "SELECT is_bet_uid(id), id ~ '{PATTERN}', found ->> 'problem', refusal(id, 'bet_uid')
             FROM changed, bet_uid_inspect(id) found GROUP BY 1, 2, 3, 4 ORDER BY 3"
        ),
        "f | f | character | bet_uid_characters_are_crockford_base32
f | f | length | bet_uid_length_is_43
f | t | overflow | bet_uid_ulid_has_no_overflow
f | f | separator | bet_uid_separator_is_hyphen
f | f | uppercase | bet_uid_has_no_uppercase
t | t | NULL | NULL",
    );
    db.expect(
        &format!("SELECT count(*) FROM changed WHERE is_bet_uid(id) <> (id ~ '{PATTERN}' AND id ~ '-[0-7]')"),
        "0",
    );
    db.expect(
        "SELECT DISTINCT is_service_uid(id), id ~ '^[0-9a-hjkmnp-tv-z]{16}$', refusal(id, 'service_uid')
         FROM (SELECT DISTINCT left(id, -27) AS id FROM changed) s ORDER BY 3",
        "f | f | service_uid_characters_are_crockford_base32
f | f | service_uid_has_no_uppercase
f | f | service_uid_length_is_16
t | t | NULL",
    );
    db.expect(
        "SELECT DISTINCT is_ulid(id), id ~ '^[0-7][0-9a-hjkmnp-tv-zA-HJKMNP-TV-Z]{25}$'
         FROM (SELECT substr(id, 18) AS id FROM changed) s ORDER BY 1",
        "f | f\nt | t",
    );
}

#[test]
fn no_cast_shortens_a_value() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    db.expect("SELECT NULL::bet_uid, NULL::service_uid", "NULL | NULL");
    for longer in [format!("{BET}-refund"), format!("{BET} "), format!("{BET}\n")] {
        db.run(&format!(
            "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT '{longer}'::varchar AS id"
        ));
        db.fails("SELECT id::bet_uid FROM t", "23514");
        db.fails("SELECT ARRAY[id]::bet_uid[] FROM t", "23514");
        db.fails("ALTER TABLE t ALTER id TYPE bet_uid USING id::bet_uid", "23514");
    }
    db.fails(&format!("SELECT '{BET}'::service_uid"), "23514");
}

#[test]
fn copy_refuses_a_bad_row_with_a_soft_error() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    db.run("CREATE TABLE t (id bet_uid)");
    let rows = format!("{BET}\n{}\nbad\n", BET.to_uppercase());
    let refusal = db.copy_in("COPY t FROM STDIN", &rows).unwrap_err();
    assert_eq!(refusal.code().unwrap().code(), "23514");
    db.expect("TABLE t", "");

    if db.major() < 16 {
        return skip("the soft errors, which came with PostgreSQL 16");
    }
    db.expect(
        "SELECT pg_input_is_valid('bad', 'bet_uid'), pg_input_is_valid('', 'service_uid')",
        "f | f",
    );
    if db.major() < 17 {
        return skip("ON_ERROR, which came with PostgreSQL 17");
    }
    db.copy_in("COPY t FROM STDIN (ON_ERROR ignore)", &rows).unwrap();
    db.expect("TABLE t", BET);
}

#[test]
fn the_key_is_used_for_every_kind_of_text_parameter() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    db.run(&format!(
        "CREATE TABLE t (id bet_uid PRIMARY KEY, n int);
         INSERT INTO t SELECT gen_bet_uid('{SERVICE}') FROM generate_series(1, 10000);
         INSERT INTO t VALUES ('{BET}', 7); ANALYZE t; SET plan_cache_mode = force_generic_plan"
    ));
    for parameter in ["text", "varchar", "char(43)", "bet_uid"] {
        db.run(&format!(
            "DEALLOCATE ALL; PREPARE q ({parameter}) AS SELECT n FROM t WHERE id = $1"
        ));
        db.expect(&format!("EXECUTE q ('{BET}')"), "7");
        db.expect_plan(&format!("EXECUTE q ('{BET}')"), "Index Cond");
    }
}
