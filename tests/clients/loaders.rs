//! The SQL edition's files arrive unchanged through the tools that run migrations.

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
