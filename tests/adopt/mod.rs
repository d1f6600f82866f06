//! `docs/replacing-gen-ulid.md`: replacing a user's generator with plain SQL, and adopting it.

mod gen_ulid;
mod generator;
mod plain;
mod review;
mod rights;
mod writers;

use crate::support::*;

/// Generators and domains as applications write them.
const HELPERS: &str = include_str!("helpers.sql");
const PLPGSQL_GEN_ULID: &str = include_str!("../../sql/plpgsql_gen_ulid.sql");

fn section(heading: &str) -> Page {
    Page::read("docs/replacing-gen-ulid.md").section(heading)
}

/// Runs the manual's script for `adopt_gen_ulid`.
fn adopt_gen_ulid(cluster: &Cluster) {
    section("For a superuser").replace("'5s'", "'100s'").run(cluster);
}

/// A superuser has the PL/pgSQL `gen_ulid()`, the table `plain` that uses it, and these objects.
fn legacy(objects: &str) -> (Cluster, Db) {
    let cluster = Cluster::bare("");
    let mut db = cluster.connect();
    db.run("CREATE EXTENSION pgcrypto");
    db.run(PLPGSQL_GEN_ULID);
    db.run("CREATE TABLE plain (id uuid PRIMARY KEY DEFAULT gen_ulid(), n int)");
    db.run(objects);
    (cluster, db)
}

/// The extension is in `ids`. The role `owner` owns `public` and is no superuser.
/// Returns the server, a superuser and that owner.
fn installed() -> (Cluster, Db, Db) {
    let cluster = Cluster::bare("");
    let mut superuser = cluster.connect();
    superuser.run(
        "CREATE SCHEMA ids; GRANT USAGE ON SCHEMA ids TO PUBLIC; CREATE EXTENSION bet_uid SCHEMA ids;
         CREATE ROLE owner LOGIN; CREATE ROLE app; ALTER SCHEMA public OWNER TO owner",
    );
    let mut owner = cluster.try_connect("user=owner").unwrap();
    owner.run(HELPERS);
    (cluster, superuser, owner)
}

/// Creates a PL/pgSQL function that returns this expression.
fn define(name: &str, result: &str, expression: &str) -> String {
    format!(
        "CREATE OR REPLACE FUNCTION {name} RETURNS {result} LANGUAGE plpgsql AS $$ BEGIN RETURN {expression}; END $$"
    )
}

/// The PL/pgSQL function's IDs are in random order within a transaction.
fn is_ordered(db: &mut Db, one_id: &str) -> bool {
    let ids = db.run(&format!("{one_id};").repeat(30));
    ids.lines().count() == 30 && ids.lines().is_sorted()
}

/// Expects a refusal that says `words` and changes nothing. Returns its hint.
#[track_caller]
fn refused(db: &mut Db, signature: &str, words: &str) -> String {
    let functions = "SELECT string_agg(p::text, '' ORDER BY oid) FROM pg_proc p WHERE oid > 16383";
    let before = db.run(functions);
    let error = db.fails(&format!("CALL ids.adopt_generator('{signature}')"), "22023");
    assert!(error.to_string().contains(words), "expected {words:?} in: {error}");
    db.expect(functions, &before);
    error.hint().unwrap_or_default().to_owned()
}
