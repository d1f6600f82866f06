//! `docs/retention.md`: partitions by time, by hand and through pg_partman.

use crate::support::*;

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
fn bets_partitioned_by_time_stay_unique_and_lookups_prune() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    section("Bets").run_in(&cluster, db);
    db.run("CREATE TABLE bets_june PARTITION OF bets FOR VALUES FROM ('2026-06-01Z') TO ('2026-07-01Z')");
    db.expect(
        &format!("EXECUTE book ('{BET}', 25); EXECUTE book ('{BET}', 99); EXECUTE find ('{BET}')"),
        "25",
    );
    db.fails(&format!("INSERT INTO bets VALUES ('{BET}', bet_uid_time('{BET}'), 1)"), "23505");
    db.fails(&format!("INSERT INTO bets VALUES ('{BET}', '2026-06-15', 1)"), "23514");
    db.run("SET plan_cache_mode = force_generic_plan");
    let plan = db.expect_plan(&format!("EXECUTE find ('{BET}')"), "Subplans Removed: 1");
    assert!(plan.contains("bets_may") && !plan.contains("bets_june"), "{plan}");
    db.run("DROP TABLE bets_may");
    db.fails(&format!("EXECUTE book ('{BET}', 25)"), "23514");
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
    db.run(
        "CREATE SCHEMA partman; CREATE EXTENSION pg_partman SCHEMA partman; DROP TABLE bets_may;
         SELECT partman.create_parent('public.bets', 'created_at', '1 day', p_default_table := false)",
    );
    section("With pg_partman").run(&cluster);
    db.expect(
        "SELECT parent_table, retention FROM partman.part_config ORDER BY 1",
        "public.bets | NULL\npublic.clicks | 90 days",
    );
    for (table, id) in [
        ("bets", format!("gen_bet_uid('{SERVICE}', at), date_trunc('milliseconds', at), 1")),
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
            "UPDATE partman.part_config SET retention = '1 day', retention_keep_table = false WHERE parent_table ~ '{table}'"
        ));
        db.run("CALL partman.run_maintenance_proc()");
        db.expect(&insert(7), "t");
        db.expect(&format!("SELECT count(*), to_regclass('{table}_p' || to_char(now() - interval '3 days', 'YYYYMMDD')) FROM {table}"), "3 | NULL");
    }
}
