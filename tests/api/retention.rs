//! `docs/retention.md`: partitions by time, by hand and through pg_partman.

use crate::support::*;

fn section(heading: &str) -> Page {
    Page::read("docs/retention.md").section(heading)
}

#[test]
fn a_uuid_key_is_its_own_partition_key() {
    let cluster = Cluster::new();
    section("Tables with a `uuid` key").run(&cluster);
}

#[test]
fn bets_partitioned_by_time_stay_unique_and_lookups_prune() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    section("Bets").run_in(&cluster, db);
    db.fails(&format!("INSERT INTO bets VALUES ('{BET}', bet_uid_time('{BET}'), 1)"), "23505");
    db.fails(&format!("INSERT INTO bets VALUES ('{BET}', '2026-06-15', 1)"), "23514");
    db.run("SET plan_cache_mode = force_generic_plan");
    let plan = db.expect_plan(&format!("EXECUTE find ('{BET}')"), "Subplans Removed: 1");
    assert!(plan.contains("bets_2026_05") && !plan.contains("bets_2026_06"), "{plan}");
}

#[test]
fn pg_partman_creates_and_drops_partitions() {
    let control = cluster::folder("--sharedir").join("extension/pg_partman.control");
    if find_tool(control.to_str().unwrap()).is_none() {
        return;
    }
    let cluster = Cluster::new();
    section("With pg_partman").run(&cluster);
    let db = &mut cluster.connect();
    for (table, id) in [
        ("wagers", format!("gen_bet_uid('{SERVICE}', at), date_trunc('milliseconds', at)")),
        ("clicks", "gen_ulid(at)".into()),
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
            "UPDATE partman.part_config SET retention = '1 day' WHERE parent_table ~ '{table}'"
        ));
        db.run("CALL partman.run_maintenance_proc()");
        db.expect(&insert(7), "t");
        db.expect(&format!("SELECT count(*), to_regclass('{table}_p' || to_char(now() - interval '3 days', 'YYYYMMDD')) FROM {table}"), "3 | NULL");
    }
}
