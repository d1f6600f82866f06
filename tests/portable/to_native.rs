//! `to_native.sql`, from the plain form. `tests/alone/forms.rs` has the others.

use crate::support::*;

fn installed() -> (Cluster, Db, Db) {
    let cluster = Cluster::bare("");
    let mut owner = portable::owned_database(&cluster, "owned", "");
    owner.run(&portable::script("bet_uid.sql"));
    let superuser = cluster.try_connect("dbname=owned").unwrap();
    (cluster, owner, superuser)
}

#[test]
fn no_running_insert_fails_and_nothing_stays_the_users() {
    let (cluster, mut owner, mut superuser) = installed();
    owner.run(&format!(
        "CREATE TABLE busy (id bet_uid PRIMARY KEY DEFAULT gen_bet_uid('{SERVICE}'), ulid text DEFAULT gen_ulid_text(),
             v7 uuid DEFAULT gen_ulid_v7(), n int) PARTITION BY HASH (id);
         CREATE TABLE busy0 PARTITION OF busy FOR VALUES WITH (MODULUS 2, REMAINDER 0);
         CREATE TABLE busy1 PARTITION OF busy FOR VALUES WITH (MODULUS 2, REMAINDER 1);
         CREATE INDEX ON busy (bet_uid_time(id), bet_uid_service(id), bet_uid_ulid(id), bet_uid_normalize(id), bet_uid_inspect(id),
             ulid_time(ulid), ulid_from_text(ulid), ulid_to_text(v7), ulid_from_uuid(v7), ulid_min(ulid_time(v7)),
             bet_uid_max(bet_uid_service(id), ulid_time(v7)), ulid_from_snowflake(n, 'epoch'), ulid_from_ksuid(ulid || '0'))
             WHERE is_bet_uid(id) AND ulid_within(v7, tstzrange(bet_uid_time(id), NULL))
                 AND bet_uid_within(id, '{SERVICE}', '[2020-01-01,)')"
    ));
    let insert = "INSERT INTO ids.busy (n) SELECT generate_series(1, 20)";
    let writers = writers::during_in(&cluster, "dbname=owned user=owner", &[insert; 3], || {
        superuser.run(&portable::script("to_native.sql"));
    });
    superuser.expect("SELECT count(*) FROM ids.busy", &(20 * writers::total(&writers)).to_string());
    superuser.run("CREATE EXTENSION amcheck; SELECT bt_index_check(indexrelid, true) FROM pg_index WHERE indrelid::regclass::text ~ 'busy[01]'");
    let fresh = &mut cluster.create_database("fresh", "");
    fresh.run("CREATE SCHEMA ids; CREATE EXTENSION bet_uid SCHEMA ids");
    ledger::assert_same_catalog(&mut superuser, fresh);
    superuser.expect("SELECT count(*) FROM pg_namespace WHERE nspname ~ '^bet_uid_'", "0");
    owner.fails("ALTER FUNCTION gen_ulid() STABLE", "42501");
    owner.fails("ALTER DOMAIN bet_uid SET DEFAULT ''", "42501");
}

#[test]
fn a_definition_that_is_not_ours_is_refused_and_never_runs() {
    let (_cluster, mut owner, mut superuser) = installed();
    let convert = portable::script("to_native.sql");
    owner.fails(&convert, "42501");
    superuser.run("BEGIN ISOLATION LEVEL REPEATABLE READ");
    superuser.fails(&convert, "25000");
    superuser.run("ROLLBACK");
    let state = "SELECT string_agg(p::text, '' ORDER BY oid), (SELECT count(*) FROM pg_extension) FROM pg_proc p WHERE oid > 16383";
    let trap = "LANGUAGE plpgsql AS 'BEGIN RAISE ''trap''; END'";
    for (change, undo) in [
        (&format!("CREATE OR REPLACE FUNCTION is_bet_uid(id text) RETURNS boolean IMMUTABLE {trap}")[..], ""),
        (&format!("CREATE OR REPLACE FUNCTION _bet_uid_sql_edition() RETURNS text {trap}"), &format!("CREATE OR REPLACE FUNCTION _bet_uid_sql_edition() RETURNS text RETURN '{VERSION}'")[..]),
        ("ALTER FUNCTION gen_ulid() SECURITY DEFINER", ""),
        ("ALTER FUNCTION ulid_to_text(uuid) RESET ALL", ""),
        ("DROP FUNCTION ulid_from_ksuid(text)", ""),
        ("ALTER DOMAIN bet_uid ADD CONSTRAINT more CHECK (true)", "ALTER DOMAIN bet_uid DROP CONSTRAINT more"),
        ("ALTER DOMAIN service_uid SET DEFAULT ''", "ALTER DOMAIN service_uid DROP DEFAULT"),
        (
            "ALTER DOMAIN bet_uid DROP CONSTRAINT bet_uid_length_is_43;
             ALTER DOMAIN bet_uid ADD CONSTRAINT bet_uid_length_is_43 CHECK (_bet_uid_length_ok(VALUE)) NOT VALID",
            "ALTER DOMAIN bet_uid VALIDATE CONSTRAINT bet_uid_length_is_43",
        ),
    ] {
        owner.run(change);
        let before = superuser.run(state);
        superuser.fails(&convert, "55000");
        superuser.expect(state, &before);
        owner.run(&format!("{undo}; {}", portable::script("bet_uid.sql")));
    }
    owner.run(&format!(
        "CREATE FUNCTION format(text, regnamespace) RETURNS text {trap}; CREATE FUNCTION md5(text) RETURNS text {trap}"
    ));
    superuser.run(&format!("SET search_path = ids, pg_catalog; {convert}"));
    superuser.fails(&convert, "55000");
}

#[test]
fn it_works_with_any_line_ends_and_under_any_settings() {
    let cluster = Cluster::bare("");
    let fresh = &mut cluster.create_database("fresh", "");
    fresh.run("CREATE SCHEMA ids; CREATE EXTENSION bet_uid SCHEMA ids");
    let [current, convert] = ["bet_uid.sql", "to_native.sql"].map(portable::script);
    let crlf = |script: &str| script.replace('\n', "\r\n");
    // PostgreSQL 19 no longer lets it be off.
    let strings = if cluster::major() < 19 { "off" } else { "on" };
    for (name, install, convert, setting, value) in [
        ("strict", current.clone(), convert.clone(), "plpgsql.extra_errors", "all"),
        ("escapes", current.clone(), convert.clone(), "standard_conforming_strings", strings),
        ("crlf", crlf(&current), convert.clone(), "quote_all_identifiers", "on"),
        ("converter_crlf", current, crlf(&convert), "client_min_messages", "log"),
    ] {
        portable::owned_database(&cluster, name, "").run(&install);
        let superuser = &mut cluster.try_connect(&format!("dbname={name}")).unwrap();
        let digest = ledger::create(superuser);
        superuser.run(&format!("BEGIN; SET LOCAL {setting} = '{value}'"));
        superuser.expect(&format!("{convert} SHOW {setting}; COMMIT"), value);
        ledger::check(superuser, &digest);
        superuser.run("RESET search_path");
        ledger::assert_same_catalog(superuser, fresh);
    }
}

#[test]
fn a_constraint_that_only_reads_like_ours_is_refused() {
    let (_cluster, mut owner, mut superuser) = installed();
    owner.run(
        "ALTER FUNCTION _bet_uid_range_ok RENAME TO real_one;
         CREATE FUNCTION _bet_uid_range_ok(text, int DEFAULT 0) RETURNS boolean RETURN true;
         ALTER DOMAIN bet_uid DROP CONSTRAINT bet_uid_ulid_has_no_overflow;
         ALTER DOMAIN bet_uid ADD CONSTRAINT bet_uid_ulid_has_no_overflow CHECK (_bet_uid_range_ok(VALUE));
         ALTER FUNCTION real_one RENAME TO _bet_uid_range_ok",
    );
    let error = superuser.fails(&portable::script("to_native.sql"), "55000");
    assert!(error.message().starts_with("domain ids.bet_uid "), "{error}");
}

const CONSTRAIN: &str = "ALTER DOMAIN bet_uid ADD CONSTRAINT more CHECK (true) NOT VALID";
const WAITS: &str = "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)
    OR EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep')";

#[test]
fn a_constraint_that_is_not_yet_committed_is_waited_for_and_refused() {
    let (cluster, mut owner, mut superuser) = installed();
    let convert = portable::script("to_native.sql");
    owner.run(&format!("BEGIN; {CONSTRAIN}"));
    std::thread::scope(|scope| {
        let mut owner = owner;
        let watcher = &mut cluster.connect();
        let converting = scope.spawn(|| superuser.fails(&convert, "55000"));
        wait_until("it waits", || converting.is_finished() || watcher.run(WAITS) == "t");
        owner.run("COMMIT");
    });
}

#[test]
fn no_constraint_gets_in_before_it_commits() {
    let (cluster, mut owner, mut superuser) = installed();
    superuser.run(&format!("BEGIN; {}", portable::script("to_native.sql")));
    std::thread::scope(|scope| {
        let mut superuser = superuser;
        let watcher = &mut cluster.connect();
        let adding = scope.spawn(|| owner.fails(CONSTRAIN, "42501"));
        wait_until("it waits", || adding.is_finished() || watcher.run(WAITS) == "t");
        superuser.run("COMMIT");
    });
}

const TABLES: &str = "CREATE TABLE bets (id uuid PRIMARY KEY DEFAULT gen_ulid());
    CREATE TABLE wins (id uuid PRIMARY KEY DEFAULT gen_ulid())";
const BET_INSERT: &str = "INSERT INTO bets DEFAULT VALUES";
const WIN_INSERT: &str = "INSERT INTO wins DEFAULT VALUES";

#[test]
fn a_writer_that_arrives_during_the_conversion_commits() {
    let staging = "CREATE TEMP TABLE staging (id bet_uid PRIMARY KEY)";
    // What the writer has done before the conversion starts, and what it does once that waits.
    for (before, during) in [
        ("GRANT CREATE ON SCHEMA ids TO app", BET_INSERT),
        ("GRANT EXECUTE ON FUNCTION gen_ulid() TO app", BET_INSERT),
        (WIN_INSERT, BET_INSERT),
        (BET_INSERT, WIN_INSERT),
        (BET_INSERT, staging),
        (BET_INSERT, "GRANT CREATE ON SCHEMA ids TO app"),
    ] {
        let (cluster, mut writer, mut superuser) = installed();
        writer.run(TABLES);
        writer.run(&format!("BEGIN; {before}"));
        std::thread::scope(|scope| {
            let mut writer = writer;
            let mut watcher = cluster.connect();
            let converting = scope.spawn(|| superuser.run(&portable::script("to_native.sql")));
            wait_until("it waits", || converting.is_finished() || watcher.run(WAITS) == "t");
            // By now the conversion has looked for a deadlock, and found none.
            writer.run("SELECT pg_sleep(0.1)");
            writer.run(&format!("{during}; COMMIT"));
        });
        superuser.expect("SELECT extversion FROM pg_extension WHERE extname = 'bet_uid'", VERSION);
        superuser.expect("SELECT count(*) FROM ids.bets", "1");
    }
}

#[test]
fn a_writer_that_has_made_a_table_of_its_own_is_not_in_the_way() {
    let (cluster, mut writer, mut superuser) = installed();
    writer.run(TABLES);
    writer.run("BEGIN; CREATE TEMP TABLE staging (n int PRIMARY KEY) ON COMMIT DROP");
    superuser
        .run(&format!("BEGIN; SET lock_timeout = '10s'; {}", portable::script("to_native.sql")));
    std::thread::scope(|scope| {
        let mut superuser = superuser;
        scope.spawn(|| writer.run(&format!("{BET_INSERT}; COMMIT")));
        cluster.connect().wait_for(WAITS);
        superuser.run("COMMIT");
    });
    writer.expect("SELECT count(*) FROM bets", "1");
}

#[test]
fn it_gives_up_after_lock_timeout_and_names_the_table() {
    let (_cluster, mut writer, mut superuser) = installed();
    writer.run(TABLES);
    writer.run(&format!("BEGIN; {WIN_INSERT}"));
    let convert = format!("SET lock_timeout = '100ms'; {}", portable::script("to_native.sql"));
    let error = superuser.fails(&convert, "55P03");
    assert!(error.message().contains("ids.wins"), "{error}");
    writer.run("COMMIT");
    superuser.expect("SELECT count(*) FROM pg_extension WHERE extname = 'bet_uid'", "0");
}

#[test]
fn it_holds_off_the_writers_of_temporary_and_foreign_tables_too() {
    let (_cluster, mut owner, mut superuser) = installed();
    owner.run("CREATE TEMP TABLE staging (id bet_uid)");
    superuser.run(
        "CREATE FOREIGN DATA WRAPPER nowhere; CREATE SERVER nowhere FOREIGN DATA WRAPPER nowhere;
         CREATE FOREIGN TABLE remote (id uuid DEFAULT ids.gen_ulid()) SERVER nowhere",
    );
    superuser.run(&format!("BEGIN; {}", portable::script("to_native.sql")));
    superuser.expect(
        "SELECT DISTINCT relname FROM pg_locks JOIN pg_class ON oid = relation
         WHERE relname IN ('remote', 'staging') AND mode IN ('ShareLock', 'AccessExclusiveLock') ORDER BY 1",
        "remote\nstaging",
    );
}
