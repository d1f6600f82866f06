//! What the extension declares.

use crate::support::*;

const MEMBERS: &str = "(SELECT classid, objid FROM pg_depend WHERE deptype = 'e'
    AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'bet_uid'))";

#[test]
fn the_public_functions_are_those_of_the_reference() {
    let cluster = Cluster::new();
    let declared = cluster.connect().run(&format!(
        "SELECT format('%s(%s) → %s', proname, pg_get_function_arguments(oid), pg_get_function_result(oid))
         FROM pg_proc JOIN {MEMBERS} m ON objid = oid WHERE proname !~ '^_bet_uid_' AND prokind = 'f'"
    ));
    let mut declared: Vec<_> = declared.lines().collect();

    let reference = read("docs/reference.md");
    let headings = reference.lines().filter(|line| line.starts_with("### ") && line.contains('→'));
    let mut documented: Vec<_> = headings
        .flat_map(|heading| heading.split('`').skip(1).step_by(2))
        .chain(["bet_uid_within(id character, service_uid text, period tstzrange) → boolean"])
        .map(|signature| {
            let signature = signature.replace("timestamptz", "timestamp with time zone");
            signature
                .replace("char(43)", "character")
                .replace(" int ", " integer ")
                .replace("''", "''::text")
        })
        .collect();
    declared.sort();
    documented.sort();
    assert_eq!(declared, documented);
}

#[test]
fn volatility_strictness_and_parallel_safety() {
    let cluster = Cluster::new();
    cluster.connect().expect(
        &format!(
            "SELECT proname ~ '^gen_', proname = 'gen_bet_uid', provolatile, proisstrict,
                    proparallel, prosecdef
             FROM pg_proc JOIN {MEMBERS} m ON objid = oid WHERE prokind = 'f' AND proname !~ '^_bet_uid_'
             GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1, 2"
        ),
        "f | f | i | t | s | f\nt | f | v | t | s | f\nt | t | v | f | s | f",
    );
}

#[test]
fn every_object_has_a_comment_and_none_is_a_cast_or_an_operator() {
    let cluster = Cluster::new();
    cluster.connect().expect(
        &format!(
            "SELECT classid::regclass::text, bool_and(description IS NOT NULL)
             FROM ({MEMBERS} UNION SELECT tableoid, oid FROM pg_constraint WHERE conname ~ '_uid_'
                   EXCEPT SELECT tableoid, typarray FROM pg_type) m
             LEFT JOIN pg_description ON (classoid, objoid) = (classid, objid) GROUP BY 1 ORDER BY 1"
        ),
        "pg_constraint | t\npg_proc | t\npg_type | t",
    );
}

#[test]
fn null_in_gives_null_out() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let calls = db.run(&format!(
        "SELECT format('%s(%s)', proname, string_agg(format('%L::%s', CASE
                    WHEN n = absent THEN NULL WHEN type = 'uuid'::regtype THEN '{UUID}'
                    WHEN type = 'timestamptz'::regtype THEN '{TIME}'
                    WHEN type = 'tstzrange'::regtype THEN 'empty'
                    WHEN type IN ('int'::regtype, 'bigint'::regtype, 'bool'::regtype) THEN '1' ELSE '{SERVICE}' END,
                type::regtype), ', ' ORDER BY n))
         FROM pg_proc JOIN {MEMBERS} m ON objid = oid, generate_series(1, pronargs) absent,
              unnest(proargtypes) WITH ORDINALITY a (type, n)
         WHERE prokind = 'f' AND (proname !~ '^_bet_uid_' OR proname ~ '_ok$') AND (proname, absent) <> ('gen_bet_uid', 1) GROUP BY oid, proname, absent"
    ));
    assert!(calls.lines().count() > 35);
    for call in calls.lines() {
        db.expect(&format!("SELECT {call}"), "NULL");
    }
}

#[test]
fn each_function_is_declared_with_the_types_of_its_rust_code() {
    if std::env::var("BET_UID_PROFILE").is_ok_and(|profile| profile == "release") {
        let library = std::fs::read(cluster::folder("--pkglibdir").join("bet_uid.so")).unwrap();
        assert!(!library.windows(9).any(|bytes| bytes == b"types_of_"));
        return skip("the Rust types, which the shipped library does not tell");
    }
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    let functions = db.run(&format!(
        "SELECT DISTINCT prosrc, replace(array_to_string(proargtypes::regtype[] || prorettype::regtype, ','), 'character', 'text')
         FROM pg_proc JOIN {MEMBERS} m ON objid = oid WHERE probin IS NOT NULL"
    ));
    assert!(functions.lines().count() > 50);
    for (symbol, declared) in functions.lines().filter_map(|line| line.split_once(" | ")) {
        db.expect(
            &format!(
                "CREATE FUNCTION pg_temp.{symbol}() RETURNS text LANGUAGE c AS 'bet_uid', 'types_of_{symbol}';
                 SELECT array_to_string(string_to_array(pg_temp.{symbol}(), ',')::regtype[], ',')"
            ),
            declared,
        );
    }
}

/// Every other function that takes a value can put it into an error.
#[test]
fn the_functions_that_never_raise_are_leakproof() {
    let cluster = Cluster::new();
    cluster.connect().expect(
        &format!(
            "SELECT string_agg(oid::regprocedure::text, ' ' ORDER BY proname) FROM pg_proc JOIN {MEMBERS} m ON objid = oid
             WHERE proleakproof AND proname !~ '^_bet_uid_(.*_ok|after.*|before.*|first|last|instant|midnight|key|quiet_.*)$'"
        ),
        "bet_uid_inspect(text) bet_uid_time_or_null(text) is_bet_uid(text) is_service_uid(text) is_ulid(text) is_ulid_key(text,text,boolean) \
         ulid_max(timestamp with time zone) ulid_min(timestamp with time zone) ulid_time(uuid) \
         ulid_to_text(uuid) ulid_v7_time(uuid) ulid_within(uuid,tstzrange)",
    );
}

#[test]
fn the_library_tells_its_name_and_version() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    if db.major() < 18 {
        return skip("pg_get_loaded_modules(), which came with PostgreSQL 18");
    }
    db.expect(
        "LOAD 'bet_uid'; SELECT module_name, version FROM pg_get_loaded_modules()",
        &format!("bet_uid | {VERSION}"),
    );
}
