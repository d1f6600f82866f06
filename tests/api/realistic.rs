//! What a table in production has and the manual's tables lack, for trying recipes on.

use crate::support::*;

/// Each type that a `created_at` may have, and how to say UTC in it.
pub const TIME_TYPES: [(&str, &str); 2] = [("timestamptz", "Z"), ("timestamp", "")];

pub fn recipe(heading: &str) -> Page {
    Page::read("docs/migrating.md").section(heading)
}

/// A server with the recipe's starting tables, and the rest of the recipe.
pub fn given(recipe: &Page) -> (Cluster, Page) {
    let (cluster, (tables, rest)) = (Cluster::new(), recipe.split());
    tables.run(&cluster);
    (cluster, rest)
}

/// A connection in a zone far from UTC, set up as `docs/migrating.md` says.
pub fn session(cluster: &Cluster) -> Db {
    let mut db = cluster.connect();
    db.run("SET timezone = 'Asia/Tokyo'");
    // A busy machine must not fail a test.
    Page::read("docs/migrating.md").section("").replace("'5s'", "'100s'").run_in(cluster, &mut db);
    db
}

/// A server, and a [`session`] of an ordinary role that may create tables.
pub fn owner() -> (Cluster, Db) {
    let cluster = Cluster::new();
    let mut db = session(&cluster);
    db.run(
        "CREATE ROLE keeper CREATEROLE; GRANT CREATE ON SCHEMA public TO keeper; SET ROLE keeper",
    );
    (cluster, db)
}

/// How many rows of `bets` and `legs` the work reads. It runs within a transaction.
pub fn rows_read(db: &mut Db, work: impl FnOnce(&mut Db)) -> i64 {
    let read = "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables
                WHERE relname IN ('bets', 'legs')";
    db.run("BEGIN");
    let before = db.number(read);
    work(db);
    let after = db.number(read);
    db.run("COMMIT");
    after - before
}

/// Statements that give `bets` an index, a constraint, a child table `legs`, and a policy that hides
/// every row from the role `reader`. As on many hosts, that role may read each new table and view.
pub fn furnish(key_type: &str) -> String {
    format!(
        "CREATE INDEX by_stake ON bets (stake);
         ALTER TABLE bets ADD CONSTRAINT stake_is_sane CHECK (stake >= 0), ENABLE ROW LEVEL SECURITY;
         CREATE POLICY large ON bets USING (stake > 1e9);
         CREATE TABLE legs (bet_id {key_type} REFERENCES bets ON UPDATE CASCADE ON DELETE CASCADE, stake numeric);
         CREATE INDEX ON legs (bet_id);
         CREATE ROLE reader;
         GRANT SELECT ON bets TO reader;
         ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader"
    )
}

/// Checks that a recipe has kept all that, and has made nothing that shows `reader` a row.
#[track_caller]
pub fn assert_whole_and_hidden(db: &mut Db) {
    db.expect(
        "SELECT to_regclass('by_stake'), count(*) FROM pg_constraint
         WHERE conname IN ('stake_is_sane', 'legs_bet_id_fkey') AND convalidated",
        "by_stake | 2",
    );
    db.run("BEGIN; SET LOCAL ROLE reader; SET LOCAL row_security = on");
    let readable =
        db.run("SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'");
    assert!(readable.contains("bets"));
    for table in readable.lines() {
        db.expect(&format!("SELECT count(*) FROM {table}"), "0");
    }
    db.run("COMMIT");
}
