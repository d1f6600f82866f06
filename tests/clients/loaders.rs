//! The SQL edition's files arrive unchanged through the tools that run migrations, and the plain way to
//! replace a generator works in one.

use super::Project;
use super::support::*;

const DEFINITIONS: &str = "SELECT pg_get_functiondef(oid), obj_description(oid) FROM pg_proc
    WHERE pronamespace = 'public'::regnamespace ORDER BY oid::regprocedure::text";

/// `command` runs the file that is named after it.
fn loads_unchanged(command: &str) {
    let project = Project::new();
    let db = &mut project.cluster.connect();
    let native = db.run(DEFINITIONS);
    db.run("DROP EXTENSION bet_uid");
    db.run(&format!("BEGIN; {}", portable::script("bet_uid.sql")));
    let plain = db.run(DEFINITIONS);
    db.run("ROLLBACK");
    for (file, expected) in [("bet_uid.sql", plain), ("to_native.sql", native)] {
        project.run(&format!("{command} {}", portable::folder(VERSION).join(file).display()));
        assert!(db.run(DEFINITIONS) == expected, "{file} gave other definitions");
        db.expect(&format!("SELECT ulid_from_text('urn:uuid:{UUID}')"), UUID);
    }
}

#[test]
fn knex() {
    loads_unchanged("tsx load_with_knex.ts");
}

#[test]
fn jdbc() {
    let jar = unpacked_tool("usr/share/java/postgresql.jar").expect("the JDBC driver");
    loads_unchanged(&format!(
        "javac -Xlint:all,-path -Werror -cp {jar} LoadWithJdbc.java; java -cp .:{jar} LoadWithJdbc"
    ));
}

#[test]
fn sqlalchemy_text_as_in_alembic() {
    loads_unchanged(
        "python -c \"import sys, sqlalchemy as sa
with sa.create_engine('postgresql+psycopg://').begin() as db: db.execute(sa.text(open(sys.argv[1]).read()))\"",
    );
}

#[test]
fn psycopg_with_an_empty_list_of_parameters() {
    loads_unchanged(
        "python -c \"import sys, psycopg
with psycopg.connect() as db: psycopg.ClientCursor(db).execute(open(sys.argv[1]).read(), ())\"",
    );
}

/// The plain way of `docs/replacing-gen-ulid.md`, as an ordinary owner.
#[test]
fn dbmate_replaces_the_generator_goes_back_and_rebuilds() {
    let project = Project::new();
    project.cluster.connect().run("CREATE ROLE deploy LOGIN CREATEDB");
    let page = Page::read("docs/replacing-gen-ulid.md").section("Replace `gen_ulid()`");
    let [up, _, down] = page.blocks("sql")[..] else { panic!("the section has three blocks") };
    let first = format!(
        "CREATE EXTENSION pgcrypto; {} CREATE TABLE orders (id uuid PRIMARY KEY DEFAULT gen_ulid());",
        read("sql/plpgsql_gen_ulid.sql")
    );
    let folder = project.dir.path().join("db/migrations");
    std::fs::create_dir_all(&folder).unwrap();
    let write = |file: &str, options: &str, up: &str, down: &str| {
        let migration = format!("-- migrate:up {options}\n{up}\n-- migrate:down {options}\n{down}");
        std::fs::write(folder.join(file), migration).unwrap();
    };
    write("1_orders.sql", "", &first, "");

    let dbmate = |database: &str, command: &str| {
        let url = format!(
            "postgres://deploy@127.0.0.1:{}/{database}?sslmode=disable",
            project.cluster.port()
        );
        project.run(&format!(
            "PATH={}:$PATH dbmate --url '{url}' {command}",
            cluster::bin().display()
        ));
    };
    // The PL/pgSQL function's IDs are in random order within a transaction.
    let is_native = |database: &str| {
        let mut db =
            project.cluster.try_connect(&format!("dbname={database} user=deploy")).unwrap();
        db.run("INSERT INTO orders SELECT FROM generate_series(1, 30) RETURNING id")
            .lines()
            .is_sorted()
    };
    dbmate("app", "up");
    assert!(!is_native("app"));
    for options in ["", "transaction:false"] {
        write("2_bet_uid.sql", options, up, down);
        dbmate("app", "up");
        assert!(is_native("app"));
        dbmate("app", "down");
        assert!(!is_native("app"));
    }
    dbmate("app", "up");
    assert!(is_native("app"));

    dbmate("rebuilt", "--no-dump-schema up");
    assert!(is_native("rebuilt"));
    dbmate("app", "dump");
    dbmate("loaded", "create");
    dbmate("loaded", "load");
    dbmate("loaded", "status --exit-code");
    assert!(is_native("loaded"));
}
