//! `bet_uid.sql`, the form for any host.

use crate::support::*;

#[test]
fn nothing_planted_in_its_schema_or_on_the_search_path_is_called() {
    let cluster = Cluster::bare("");
    let owner = &mut portable::owned_database(&cluster, "owned", "");
    // An overload of each function and operator that PostgreSQL has for these types, for each other
    // mix of them that PostgreSQL lacks.
    owner.run(&format!(
        "DO $plant$
         DECLARE types text[] := '{{text,bpchar,int,bigint,numeric,uuid,bytea}}'; name text; a text; b text;
             body text := 'RETURNS text LANGUAGE plpgsql AS $$ BEGIN RAISE ''planted''; END $$';
         BEGIN
             FOREACH a IN ARRAY types LOOP
                 FOREACH name IN ARRAY '{{lower,octet_length,floor,to_hex,int8send,uuid_send,to_regtype}}'::text[] LOOP
                     EXECUTE format('CREATE FUNCTION %I(%s) %s', name, a, body);
                 END LOOP;
                 FOREACH b IN ARRAY types LOOP
                     FOREACH name IN ARRAY '{{planted,left,right,substr,encode,format}}'::text[] LOOP
                         EXECUTE format('CREATE FUNCTION %I(%s, %s) %s', name, a, b, body);
                     END LOOP;
                     EXECUTE format('CREATE FUNCTION lpad(%s, %s, text) %s', a, b, body);
                     FOREACH name IN ARRAY '{{=,<>,<,>,>=,<=,+,*,>>,||,~,!~,~~}}'::text[] LOOP
                         EXECUTE format('CREATE OPERATOR %s (FUNCTION = planted, LEFTARG = %s, RIGHTARG = %s)', name, a, b);
                     END LOOP;
                 END LOOP;
             END LOOP;
         END $plant$;
         SET search_path = ids, pg_catalog; {}",
        portable::script("bet_uid.sql")
    ));
    owner.expect("SHOW search_path", "ids, pg_catalog");
    owner.expect(
        &format!("SELECT bet_uid_time('{BET}'), bet_uid_within(gen_bet_uid('{SERVICE}')::bet_uid, '{SERVICE}', '(,)'), is_ulid(gen_ulid_text())"),
        &format!("{TIME} | t | t"),
    );
    owner.expect(
        "RESET search_path; SELECT count(*) FROM pg_depend JOIN pg_proc ours ON ours.oid = objid
         WHERE proname ~ 'ulid|_uid' AND refobjid IN (SELECT oid FROM pg_proc WHERE prosrc ~ 'planted' UNION SELECT oid FROM pg_operator)",
        "0",
    );
}

#[test]
fn it_works_in_parallel_plans_and_on_a_standby_with_no_search_path() {
    let primary = Cluster::bare("");
    let owner = &mut portable::owned_database(&primary, "owned", "");
    owner.run("CREATE SCHEMA \"Odd 'name'\"; SET search_path = \"Odd 'name'\"");
    owner.run(&portable::script("bet_uid.sql"));
    owner.run(&format!("CREATE TABLE ids.t AS SELECT gen_bet_uid('{SERVICE}', '{TIME}')::text AS id FROM generate_series(1, 300); ANALYZE ids.t"));
    let standby = Cluster::replica_of(&primary);
    let db = &mut standby.try_connect("dbname=owned user=owner").unwrap();
    let query = format!(
        "SELECT count(DISTINCT a), count(b), min(c), bool_and(d), min(e) FROM (
             SELECT (@.gen_ulid(), @.gen_ulid_v7(), @.gen_bet_uid('{SERVICE}')) AS a, @.bet_uid_inspect(upper(id)) AS b,
                    @.bet_uid_time(upper(id)) AS c, @.bet_uid_within(id, left(id, 16), '(,)') AS d,
                    @.ulid_time(right(id, 26)) AS e FROM ids.t OFFSET 0) s"
    );
    let query = query.replace('@', "\"Odd 'name'\"");
    db.run(&format!("SET search_path = ''; {PARALLEL}"));
    db.expect_plan(&query, "Gather");
    db.expect(&query, &format!("300 | 300 | {TIME} | t | {TIME}"));
}

#[test]
fn it_updates_itself_under_writes_and_replaces_nothing_else() {
    let cluster = Cluster::bare("");
    let owner = &mut portable::owned_database(&cluster, "owned", "");
    let [this, later] = [VERSION, portable::LATER].map(|version| {
        std::fs::read_to_string(portable::folder(version).join("bet_uid.sql")).unwrap()
    });
    owner.run("CREATE FUNCTION gen_ulid() RETURNS uuid RETURN NULL::uuid");
    owner.follow_hint(&this, "42723");
    owner.run(&this);
    owner.expect("SELECT ids.gen_ulid(), ids1.is_ulid(ids1.gen_ulid_text())", "NULL | t");

    let db = &mut cluster.connect();
    db.run(&format!("CREATE SCHEMA ids; SET search_path = ids; {this}"));
    let digest = ledger::create(db);
    db.run("CREATE TABLE ids.busy (LIKE public.bets INCLUDING ALL); SET search_path = ids");
    writers::during(&cluster, &["INSERT INTO ids.busy DEFAULT VALUES"], || {
        drop(db.run(&format!("{this} {later}")))
    });
    db.expect("SELECT _bet_uid_sql_edition()", portable::LATER);
    db.fails(&this, "55000");
    db.fails("CREATE EXTENSION bet_uid", "42710");
    db.fails(&format!("CREATE EXTENSION bet_uid SCHEMA public; {later}"), "42710");
    for path in ["''", "pg_catalog, ids", "pg_temp", "information_schema"] {
        db.fails(&format!("SET search_path = {path}; {later}"), "3F000");
    }
    ledger::check(db, &digest);
}

#[test]
fn it_takes_over_only_what_its_role_owns() {
    let cluster = Cluster::bare("");
    let owner = &mut portable::owned_database(&cluster, "owned", "");
    let superuser = &mut cluster.try_connect("dbname=owned").unwrap();
    superuser.run("SET search_path = ids");
    let script = portable::script("bet_uid.sql");
    let mut releases = portable::released();
    releases.push((VERSION.into(), script.clone()));
    for (release, file) in &releases {
        let marker =
            format!("CREATE FUNCTION _bet_uid_sql_edition() RETURNS text RETURN '{release}'");
        // What the superuser has installed, and what the schema's owner then does.
        for (installed, planted, sqlstate) in [
            ("", &format!("CREATE DOMAIN bet_uid AS text; {marker}")[..], "42723"),
            ("", file, "42723"),
            (file, "DROP DOMAIN service_uid; CREATE DOMAIN service_uid AS text", "42710"),
            (
                file,
                "DROP FUNCTION ulid_from_ksuid; CREATE FUNCTION ulid_from_ksuid(id text) RETURNS text RETURN ''",
                "42723",
            ),
        ] {
            owner.run("DROP SCHEMA ids CASCADE; CREATE SCHEMA ids");
            superuser.run(installed);
            owner.run(planted);
            let error = superuser.fails(&script, sqlstate);
            assert!(error.hint().unwrap().starts_with("It belongs to role owner."), "{error}");
        }
    }

    // The guard cannot see this function.
    owner.run("DROP SCHEMA ids CASCADE; CREATE SCHEMA ids");
    superuser.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    owner.run("CREATE FUNCTION gen_ulid() RETURNS uuid RETURN NULL::uuid");
    superuser.fails(&script, "42723");
}

#[test]
fn a_linters_search_path_clause_costs_the_within_functions_their_key() {
    let cluster = Cluster::bare("");
    let owner = &mut portable::owned_database(&cluster, "owned", "");
    owner.run(&portable::script("bet_uid.sql"));
    owner.run("CREATE TABLE bets (id text COLLATE \"C\" PRIMARY KEY, ulid uuid UNIQUE); SET enable_seqscan = off");
    for (function, call) in [
        ("ulid_within(uuid, tstzrange)", "ulid_within(ulid, '[2026-01-01,2026-01-02)')"),
        (
            "bet_uid_within(text, text, tstzrange)",
            &format!("bet_uid_within(id, '{SERVICE}', '[2026-01-01,2026-01-02)')"),
        ),
    ] {
        let query = format!("SELECT * FROM bets WHERE {call}");
        owner.expect_plan(&query, "Index Cond");
        owner.run(&format!("ALTER FUNCTION {function} SET search_path = ''"));
        assert!(!owner.expect_plan(&query, "Filter").contains("Index Cond"));
    }
}
