//! `docs/retention.md`: partitions by time, by hand and through pg_partman.

use crate::realistic::{self, TIME_TYPES};
use crate::support::*;

const ZONES: [&str; 3] = ["UTC", "Europe/Malta", "Asia/Tokyo"];

fn section(heading: &str) -> Page {
    Page::read("docs/retention.md").section(heading)
}

#[test]
fn a_uuid_key_is_its_own_partition_key() {
    let cluster = Cluster::new();
    section("Tables with a `uuid` key").run(&cluster);
    let db = &mut cluster.connect();
    let insert = |time| format!("INSERT INTO events VALUES (gen_ulid('{time}'))");
    db.run(&insert("2026-05-01 00:00+00"));
    db.run(&insert("2026-05-31 23:59:59.999+00"));
    db.fails(&insert("2026-06-01 00:00+00"), "23514");
}

#[test]
fn a_text_key_has_bounds_in_its_own_spelling() {
    let prefixed = section("ULIDs kept as text");
    let bare = prefixed.replace("'inv_' || ", "").replace(", 'inv_'", "");
    let lowercase = prefixed
        .replace("ulid_to_text(ulid_min(created_at))", "lower(ulid_to_text(ulid_min(created_at)))")
        .replace("'inv_'))", "'inv_', lowercase => true))");
    for (recipe, spelt) in
        [(prefixed, "'inv_' || upper"), (bare, "upper"), (lowercase, "'inv_' || lower")]
    {
        let (cluster, mut db) = realistic::owner();
        recipe.run_in(&cluster, &mut db);
        db.run("CREATE TABLE invoices_other PARTITION OF invoices DEFAULT");
        let insert = |time: &str| {
            format!(
                "INSERT INTO invoices VALUES ({spelt}(ulid_to_text(gen_ulid('{time}')))) RETURNING tableoid::regclass"
            )
        };
        db.expect(&insert("2026-04-30 23:59:59.999Z"), "invoices_other");
        db.expect(&insert("2026-05-01 00:00Z"), "invoices_may");
        db.expect(&insert("2026-05-31 23:59:59.999Z"), "invoices_may");
        db.expect(&insert("2026-06-01 00:00Z"), "invoices_other");
        let week = "SELECT count(*) FROM invoices WHERE ulid_time(id) BETWEEN '2026-05-01Z' AND '2026-05-08Z'";
        db.expect(week, "1");
        let plan = db.expect_plan(week, "invoices_may");
        assert_eq!(plan.contains("invoices_other"), !is_native(), "{plan}");

        // What the page warns of.
        db.run(
            "TRUNCATE invoices; CREATE TABLE invoices_july PARTITION OF invoices
             FOR VALUES FROM (ulid_min('2026-07-01Z')) TO (ulid_min('2026-08-01Z'))",
        );
        db.expect(&insert("2026-07-15Z"), "invoices_other");
    }
}

#[test]
fn bets_partitioned_by_time_stay_unique_in_every_zone_and_lookups_prune() {
    for (time_type, zone) in TIME_TYPES {
        let (cluster, mut db) = realistic::owner();
        section("Bets").replace("timestamptz", time_type).run_in(&cluster, &mut db);
        db.run("CREATE TABLE bets_june PARTITION OF bets FOR VALUES FROM ('2026-06-01Z') TO ('2026-07-01Z')");
        for (attempt, session_zone) in ZONES.iter().rev().enumerate() {
            db.run(&format!("SET timezone = '{session_zone}'; EXECUTE book ('{BET}', {attempt})"));
            db.expect(&format!("EXECUTE find ('{BET}')"), "0");
            // In a `timestamp`, the bare decoder gives the session's local time.
            let is_right = time_type == "timestamptz" || *session_zone == "UTC";
            db.fails(
                &format!("INSERT INTO bets VALUES ('{BET}', bet_uid_time('{BET}'), 1)"),
                if is_right { "23505" } else { "23514" },
            );
        }
        db.expect(&format!("SELECT created_at = '2026-05-16 13:57:32.451{zone}' FROM bets"), "t");
        db.fails(&format!("INSERT INTO bets VALUES ('{BET}', '2026-06-15', 1)"), "23514");

        db.run("SET plan_cache_mode = force_generic_plan");
        let plan = db.expect_plan(&format!("EXECUTE find ('{BET}')"), "Subplans Removed: 1");
        assert!(plan.contains("bets_may") && !plan.contains("bets_june"), "{plan}");
        db.run("DROP TABLE bets_may");
        db.fails(&format!("EXECUTE book ('{BET}', 25)"), "23514");
    }
}

#[test]
fn a_partition_shows_no_row_that_its_table_hides() {
    for (heading, table) in [("Bets", "bets"), ("An existing ledger", "ledger")] {
        let (cluster, mut db) = realistic::owner();
        db.run("CREATE ROLE reader; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader");
        section(heading).run_in(&cluster, &mut db);
        db.run(&format!(
            "EXECUTE book ('{BET}', 1); ALTER TABLE {table} ENABLE ROW LEVEL SECURITY;
             CREATE POLICY small ON {table} USING (stake < 2);
             SET ROLE reader; SET row_security = on"
        ));
        db.expect(&format!("SELECT count(*) FROM {table}"), "1");
        db.expect(&format!("SELECT count(*) FROM {table}_may"), "0");
        db.run(&format!("SET ROLE keeper; ALTER TABLE {table}_may FORCE ROW LEVEL SECURITY"));
        db.expect(&format!("SELECT count(*) FROM {table}_may"), "0");
        db.run(&format!("ALTER TABLE {table} FORCE ROW LEVEL SECURITY"));
        db.expect(&format!("SELECT count(*) FROM {table}"), "1");
    }
}

#[test]
fn a_partition_is_dropped_and_the_foreign_key_stays() {
    let (cluster, mut db) = realistic::owner();
    section("Bets").run_in(&cluster, &mut db);
    db.run(&format!(
        "CREATE TABLE legs (bet_id text, created_at timestamptz, FOREIGN KEY (bet_id, created_at) REFERENCES bets);
         EXECUTE book ('{BET}', 1); INSERT INTO legs SELECT id, created_at FROM bets"
    ));
    let orphan = format!("INSERT INTO legs VALUES ('{BET}', now())");
    // What the page warns of.
    db.run(&format!("BEGIN; DROP TABLE bets_may CASCADE; {orphan}; ROLLBACK"));

    let page = Page::read("docs/retention.md");
    let drop = page.blocks("sql drop.sql")[0];
    db.fails(drop, "23503");
    db.run("DELETE FROM legs");
    Page::of(drop).run_in(&cluster, &mut db);
    db.fails(&orphan, "23503");
}

/// Tries to book the ID once from each zone, each time with a greater stake.
fn book_from_each_zone(db: &mut Db, id: &str) {
    for (stake, zone) in ZONES.iter().enumerate() {
        db.run(&format!("SET timezone = '{zone}'; EXECUTE book ('{id}', {stake})"));
    }
}

#[test]
fn an_existing_ledger_keeps_its_created_at_and_books_a_retry_once() {
    let (cluster, mut db) = realistic::owner();
    section("An existing ledger").run_in(&cluster, &mut db);
    book_from_each_zone(&mut db, BET);
    db.expect(
        &format!("SELECT stake, id_time = '{TIME}', created_at > id_time FROM ledger"),
        "0 | t | t",
    );
    db.fails(&format!("EXECUTE book (upper('{BET}'), 1)"), "23514");
    db.fails(&format!("INSERT INTO ledger VALUES ('{BET}', 1, now(), '2026-05-17Z')"), "23514");
}

#[test]
fn an_existing_ledger_moves_whole_and_its_children_stay_bound_to_it() {
    let (cluster, mut db) = realistic::owner();
    let (tables, steps) = section("An existing ledger").split();
    db.run("CREATE ROLE reader; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader");
    tables.run_in(&cluster, &mut db);
    db.run(&format!(
        "ALTER TABLE ledger ADD note text DEFAULT 'kept', ENABLE ROW LEVEL SECURITY;
         INSERT INTO ledger VALUES ('{BET}', 1, '2026-05-16 13:58'); INSERT INTO payouts VALUES ('{BET}', 2);
         CREATE VIEW stakes AS SELECT stake FROM ledger"
    ));
    db.fails(steps.blocks("sql")[0], "2BP01");
    db.run("ROLLBACK");

    let with_view = "CREATE OR REPLACE VIEW stakes AS SELECT stake FROM ledger;\nSAVEPOINT";
    steps.replace("SAVEPOINT", with_view).run_in(&cluster, &mut db);
    db.run("DROP TABLE old_ledger");
    db.expect(
        "SELECT stake, created_at, note, amount FROM ledger JOIN payouts ON bet_id = id",
        "1 | 2026-05-16 13:58:00 | kept | 2",
    );
    db.run(&format!("INSERT INTO payouts VALUES ('{BET}', 3)"));
    db.fails(
        &format!("INSERT INTO payouts VALUES (gen_bet_uid('{SERVICE}', '{TIME}'), 4)"),
        "23503",
    );
    db.expect("SET ROLE reader; SET row_security = on; SELECT count(*) FROM ledger", "0");
}

#[test]
fn old_ids_lie_in_the_partition_of_the_last_one() {
    let (cluster, mut db) = realistic::owner();
    let time = |id: &str| format!("coalesce(bet_uid_time_or_null({id}), '2026-05-01Z')");
    assert!(read("docs/retention.md").contains(&time("…")));
    let mut recipe = section("An existing ledger")
        .replace("is_bet_uid(id)", "is_bet_uid(id) OR id IN ('B-17')")
        .filled(
            "payouts",
            "INSERT INTO ledger VALUES ('B-17', 7); INSERT INTO payouts VALUES ('B-17')",
        );
    for id in ["id", "bet_id", "$1"] {
        recipe = recipe.replace(&format!("bet_uid_time({id})"), &time(id));
    }
    recipe.run_in(&cluster, &mut db);
    book_from_each_zone(&mut db, BET);
    book_from_each_zone(&mut db, "B-17");
    db.expect(
        "SELECT tableoid::regclass, stake FROM ledger ORDER BY id_time",
        "ledger_may | 7\nledger_may | 0",
    );
    db.fails("INSERT INTO payouts VALUES ('B-18')", "23503");
}

#[test]
fn pg_partman_creates_and_drops_partitions() {
    let control = cluster::folder("--sharedir").join("extension/pg_partman.control");
    if find_tool(control.to_str().unwrap()).is_none() {
        return;
    }
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    section("Bets").run(&cluster);
    section("ULIDs kept as text").run(&cluster);
    db.run(
        "CREATE SCHEMA partman; CREATE EXTENSION pg_partman SCHEMA partman; DROP TABLE bets_may, invoices_may;
         SELECT partman.create_parent('public.bets', 'created_at', '1 day', p_default_table := false)",
    );
    section("With pg_partman").run(&cluster);
    db.expect(
        "SELECT parent_table, retention FROM partman.part_config ORDER BY 1",
        "public.bets | NULL\npublic.clicks | 90 days\npublic.invoices | NULL",
    );
    for (table, id) in [
        ("bets", format!("gen_bet_uid('{SERVICE}', at), date_trunc('milliseconds', at), 1")),
        ("clicks", "gen_ulid(at)".into()),
        ("invoices", "'inv_' || ulid_to_text(gen_ulid(at))".into()),
    ] {
        let insert = |days| {
            format!(
                "INSERT INTO {table} SELECT {id} FROM (VALUES (now() + '{days} days')) v (at) RETURNING tableoid::regclass::text ~ '_p2'"
            )
        };
        for days in [-3, 0, 4] {
            db.expect(&insert(days), "t");
        }
        db.run(&format!(
            "UPDATE partman.part_config SET retention = '1 day', retention_keep_table = false WHERE parent_table ~ '{table}'"
        ));
        db.run("CALL partman.run_maintenance_proc()");
        db.expect(&insert(7), "t");
        db.expect(&format!("SELECT count(*), to_regclass('{table}_p' || to_char(now() - interval '3 days', 'YYYYMMDD')) FROM {table}"), "3 | NULL");
    }
}
