//! The plain way, as the owner of a database in which PUBLIC has no rights.
//! `tests/clients/loaders.rs` runs it through a migration tool.

use super::{PLPGSQL_GEN_ULID, define, is_ordered, legacy, section};
use crate::support::*;

const HEADING: &str = "Replace `gen_ulid()`";
const CREATE: &str = "CREATE EXTENSION bet_uid SCHEMA public;";
const ONE_TABLE: &str = "ALTER TABLE ONLY orders ALTER id SET DEFAULT public.gen_ulid();";
const INSERT: &str = "INSERT INTO orders DEFAULT VALUES RETURNING id";

/// The section's script for one table, its query for many, and its way back.
fn recipes() -> [Page; 3] {
    let (up, rest) = section(HEADING).split();
    let (query, down) = rest.split();
    [up, query, down]
}

fn sql(page: &Page) -> &str {
    page.blocks("sql")[0]
}

/// The script as the page has it for the SQL edition.
fn with_sql_edition(script: &str) -> String {
    script.replace("$$", "$replace$").replace(CREATE, &portable::script("bet_uid.sql"))
}

/// Runs a script again after each timeout, as the page says to.
fn persist(db: &mut Db, script: &str) {
    wait_until("the script gets its locks", || match db.try_run(script) {
        Ok(_) => true,
        Err(error) => {
            assert_eq!(error.code().unwrap().code(), "55P03", "{error:?}");
            db.run("ROLLBACK");
            false
        }
    });
}

/// The owner's connection. `app` may insert into `orders`, and no one gets EXECUTE by default.
fn hardened(cluster: &Cluster, name: &str) -> Db {
    let revoke = "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC";
    let mut owner = portable::owned_database(cluster, name, "");
    cluster.try_connect(&format!("dbname={name}")).unwrap().run(&format!(
        "ALTER SCHEMA public OWNER TO owner; REVOKE ALL ON SCHEMA public FROM PUBLIC; {revoke};
         REVOKE ALL ON DATABASE {name} FROM PUBLIC; GRANT CONNECT ON DATABASE {name} TO app;
         CREATE EXTENSION pgcrypto; GRANT EXECUTE ON FUNCTION gen_random_bytes TO owner, app"
    ));
    owner.run(&format!(
        "RESET search_path; SET timezone = 'Europe/Malta'; {revoke}; {PLPGSQL_GEN_ULID};
         CREATE TABLE orders (id uuid PRIMARY KEY DEFAULT gen_ulid(), created_at timestamp DEFAULT now());
         GRANT USAGE ON SCHEMA public TO app; GRANT EXECUTE ON FUNCTION gen_ulid() TO app;
         GRANT SELECT, INSERT ON orders TO app"
    ));
    owner
}

#[test]
fn no_write_fails_on_either_edition_inside_or_outside_a_transaction() {
    let cluster = Cluster::bare("");
    let [up, query, _] = recipes();
    let sql_edition = with_sql_edition(sql(&up));
    for (name, script, begin, commit) in [
        ("native_outside", sql(&up), "", ""),
        ("native_inside", sql(&up), "BEGIN;", "COMMIT"),
        ("sql_outside", &sql_edition, "", ""),
        ("sql_inside", &sql_edition, "BEGIN;", "COMMIT"),
    ] {
        let owner = &mut hardened(&cluster, name);
        owner.run(
            "CREATE TABLE child (note text) INHERITS (orders); ALTER TABLE child ALTER id SET DEFAULT '00000000000000000000000000000000';
             ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY anyone ON orders USING (true);
             CREATE TABLE parted (id uuid DEFAULT gen_ulid(), \"Label\" text DEFAULT 'a_' || gen_ulid()) PARTITION BY HASH (id);
             CREATE TABLE part0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
             CREATE TABLE part1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
             CREATE VIEW entry AS TABLE child; ALTER VIEW entry ALTER id SET DEFAULT gen_ulid();
             CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := gen_ulid(); RETURN NEW; END';
             CREATE TRIGGER stamp BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION stamp();
             GRANT INSERT ON parted, entry TO app",
        );
        let files = owner.run(ledger::FILES);
        let script = script.replace(ONE_TABLE, &owner.run(sql(&query)));
        let inserts =
            [INSERT, "INSERT INTO parted DEFAULT VALUES", "INSERT INTO entry DEFAULT VALUES"];
        let mut writers =
            writers::during_in(&cluster, &format!("dbname={name} user=app"), &inserts, || {
                persist(owner, &format!("{begin} {script} {commit}"))
            });
        owner.expect(
            "SELECT count(DISTINCT id) FROM (SELECT id FROM orders UNION ALL SELECT id FROM parted) written",
            &writers::total(&writers).to_string(),
        );
        owner.expect(ledger::FILES, &files);
        owner.expect("SHOW lock_timeout", "0");
        owner.expect(
            "INSERT INTO child DEFAULT VALUES RETURNING id",
            "00000000-0000-0000-0000-000000000000",
        );
        let app = &mut writers[0].0;
        assert!(is_ordered(app, INSERT));
        app.fails("SELECT gen_ulid_v7()", "42501");
    }
}

#[test]
fn the_page_runs_as_printed_up_down_and_up_again() {
    let cluster = Cluster::bare("");
    let owner = &mut hardened(&cluster, "app");
    let [up, query, down] = recipes();
    section("See what yours makes").run_in(&cluster, owner);
    query.run_in(&cluster, owner);
    for (page, is_native) in [(&up, true), (&down, false), (&up, true)] {
        page.run_in(&cluster, owner);
        assert_eq!(is_ordered(owner, INSERT), is_native);
    }
    cluster.try_connect("dbname=app").unwrap().expect(
        "SELECT count(*) FROM orders WHERE ulid_time(id) > now() - interval '30 minutes'",
        "90",
    );
}

#[test]
fn a_trigger_keeps_working_and_a_child_keeps_its_default_whatever_schema_comes_first() {
    let cluster = Cluster::bare("");
    let owner = &mut hardened(&cluster, "app");
    owner.run(
        "CREATE TABLE child () INHERITS (orders); ALTER TABLE child ALTER id SET DEFAULT '00000000000000000000000000000000';
         CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := gen_ulid(); RETURN NEW; END';
         CREATE TRIGGER stamp BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION stamp();
         CREATE SCHEMA owner",
    );
    let [up, _, down] = recipes();
    owner.fails(&with_sql_edition(sql(&up)), "42883");
    owner.run(sql(&up));
    assert!(is_ordered(&mut cluster.try_connect("dbname=app user=app").unwrap(), INSERT));
    owner.run(sql(&down));
    owner.expect("SELECT to_regprocedure('public.gen_ulid()')", "gen_ulid()");
    owner.expect(
        "INSERT INTO child DEFAULT VALUES RETURNING id",
        "00000000-0000-0000-0000-000000000000",
    );
}

#[test]
fn the_sql_edition_goes_down_and_up_again() {
    let cluster = Cluster::bare("");
    let owner = &mut hardened(&cluster, "app");
    let [up, _, down] = recipes();
    let up = with_sql_edition(sql(&up));
    let down = sql(&down).replace("DROP EXTENSION bet_uid", "DROP FUNCTION public.gen_ulid()");
    owner.run(&format!("{up} {down}"));
    assert!(!is_ordered(owner, INSERT));
    owner.run(&up);
    assert!(is_ordered(&mut cluster.try_connect("dbname=app user=app").unwrap(), INSERT));
}

#[test]
fn a_forgotten_table_is_named_and_nothing_changes() {
    let cluster = Cluster::bare("");
    let owner = &mut hardened(&cluster, "app");
    owner.run("CREATE TABLE forgotten (LIKE orders INCLUDING DEFAULTS)");
    let error = owner.fails(sql(&recipes()[0]), "2BP01");
    assert!(error.detail().unwrap().contains("forgotten"), "{error}");
    owner.expect("SELECT to_regproc('gen_ulid_old'), to_regproc('ulid_min')", "NULL | NULL");
}

#[test]
fn it_gives_way_to_a_writer_that_takes_the_tables_in_another_order() {
    // On a loaded machine, even a short wait can outlast the usual second.
    let cluster = Cluster::bare("deadlock_timeout = '20s'");
    let mut owner = hardened(&cluster, "app");
    owner.run("CREATE TABLE second (LIKE orders INCLUDING DEFAULTS)");
    let [up, query, _] = recipes();
    let script = sql(&up).replace(ONE_TABLE, &owner.run(sql(&query)));
    let writer = &mut cluster.try_connect("dbname=app user=owner").unwrap();
    writer.run("BEGIN; INSERT INTO second DEFAULT VALUES");
    std::thread::scope(|scope| {
        let migration = scope.spawn(|| owner.fails(&script, "55P03"));
        while !migration.is_finished()
            && writer.run("SELECT count(*) FROM pg_locks WHERE NOT granted") == "0"
        {}
        writer.run(INSERT);
    });
    writer.run("COMMIT");
    owner.run(&script);
    assert!(is_ordered(writer, INSERT));
}

#[test]
fn the_hint_of_create_extension_works_for_the_owner() {
    let cluster = Cluster::bare("");
    let owner = &mut hardened(&cluster, "app");
    owner.run("CREATE TABLE \"it's $$ odd\" (\"An ID\" text DEFAULT gen_ulid())");
    owner.follow_hint(CREATE, "42723");
    assert!(is_ordered(&mut cluster.try_connect("dbname=app user=app").unwrap(), INSERT));
    assert!(is_ordered(owner, "INSERT INTO \"it's $$ odd\" DEFAULT VALUES RETURNING *"));
}

#[test]
fn a_refusal_at_install_does_not_quote_the_script() {
    let (_cluster, mut db) = legacy("");
    for install in [CREATE, &portable::script("bet_uid.sql")] {
        let error = db.fails(install, "42723");
        assert_eq!(error.message(), "function public.gen_ulid() already exists");
        assert!(error.hint().unwrap().contains("Replacing your generator"), "{error:?}");
        assert!(error.where_().unwrap().lines().count() <= 4, "{error:?}");
    }
}

#[test]
fn each_generator_of_the_table_makes_ids_like_its_example() {
    let cluster = Cluster::bare("");
    let owner = &mut portable::owned_database(&cluster, "app", "");
    owner.run(&define("generate_ulid()", "text", "gen_random_uuid()"));
    owner.run("CREATE TABLE orders (id text DEFAULT generate_ulid())");
    let page = read("docs/replacing-gen-ulid.md");
    let rows = page.lines().filter(|line| line.starts_with("| `"));
    let rows: Vec<Vec<_>> = rows.map(|row| row.split('`').skip(1).step_by(2).collect()).collect();
    let patterns = [
        "[0-9a-f-]{36}",
        "[0-9a-f-]{14}7...-[89ab][0-9a-f-]{16}",
        "[0-9A-Z]{26}",
        "user_[0-9a-z]{26}",
        "wp9dvdgp4wfqmxq4-[0-9a-z]{26}",
    ];
    assert_eq!(rows.len(), patterns.len());
    for (row, pattern) in rows.iter().zip(patterns) {
        let script =
            section("Give a function a new body").replace("gen_ulid_text()", row.last().unwrap());
        script.run_in(&cluster, owner);
        owner.expect(
            &format!("SELECT '{}' ~ '^{pattern}$', generate_ulid() ~ '^{pattern}$'", row[0]),
            "t | t",
        );
        assert!(is_ordered(owner, INSERT));
    }
}

#[test]
fn a_new_body_fails_no_write() {
    let (cluster, mut db) = legacy(&define("generate_ulid()", "text", "gen_random_uuid()"));
    db.run("DROP FUNCTION gen_ulid CASCADE; CREATE TABLE orders (id text DEFAULT generate_ulid())");
    let insert = "INSERT INTO orders SELECT FROM generate_series(1, 20)";
    writers::during(&cluster, &[insert; 2], || {
        persist(&mut db, sql(&section("Give a function a new body")))
    });
    assert!(is_ordered(&mut db, INSERT));
}

#[test]
fn a_new_body_that_its_owner_could_not_call_changes_nothing() {
    let cluster = Cluster::bare("");
    let owner = &mut hardened(&cluster, "app");
    owner.run(&define("generate_ulid()", "text", "'old'"));
    let script = section("Give a function a new body");
    owner.run("ALTER FUNCTION gen_ulid RENAME TO aside");
    owner.fails(sql(&script), "42501");
    owner.expect("SELECT generate_ulid()", "old");

    owner.run(CREATE);
    let superuser = &mut cluster.try_connect("dbname=app").unwrap();
    superuser.run("GRANT EXECUTE ON FUNCTION gen_ulid_text() TO owner");
    owner.run(sql(&script));
    assert!(is_ordered(owner, "SELECT generate_ulid()"));
}
