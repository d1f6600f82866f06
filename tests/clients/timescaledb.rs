//! The TimescaleDB recipe of `docs/retention.md`, on a server of its own.

use crate::support::*;

#[test]
fn a_hypertable_takes_version_7_but_no_partition_function() {
    let settings = "shared_preload_libraries = timescaledb
        timescaledb.max_background_workers = 0
        timescaledb.telemetry_level = off
        timezone = 'Asia/Tokyo'";
    let Some(cluster) = crate::server_with_extensions(settings) else { return };
    let db = &mut cluster.connect();
    db.run("CREATE EXTENSION timescaledb");
    let page = Page::read("docs/retention.md");
    let recipe = page.blocks("sql timescaledb.sql")[0];
    db.run(recipe);
    db.run("INSERT INTO clicks SELECT gen_ulid_v7('2026-05-10Z'::timestamptz + n * interval '1 min') FROM generate_series(0, 14399) n; ANALYZE clicks");
    db.expect("SELECT count(*) FROM show_chunks('clicks')", "10");
    db.fails(&format!("INSERT INTO clicks VALUES ('{UUID}')"), "0A000");
    db.fails("SELECT FROM clicks WHERE id >= ulid_min('2026-05-16Z')", "0A000");

    let search = recipe.lines().last().unwrap();
    db.expect(search, "60");
    assert_eq!(db.expect_plan(search, "Index Cond").matches("_chunk ").count(), 1);

    // A new connection loads TimescaleDB first.
    for db in [&mut *db, &mut cluster.connect()] {
        for hour in [
            "ulid_time(id) >= '2026-05-16 13:00Z' AND ulid_time(id) < '2026-05-16 14:00Z'",
            "ulid_within(id, '[2026-05-16 13:00Z, 2026-05-16 14:00Z)')",
        ] {
            let query = format!("SELECT count(*) FROM clicks WHERE {hour}");
            db.expect_plan(&query, "Index Cond");
            db.expect(&query, "60");
        }
        db.expect("SELECT max(ulid_time(id)) = '2026-05-19 23:59Z' FROM clicks", "t");
    }

    // What the page warns of.
    db.run(
        "CREATE TABLE bets AS SELECT gen_bet_uid(lpad((n % 3)::text, 16, '0'), ulid_time(id))::text AS id
             FROM (SELECT id, row_number() OVER () AS n FROM clicks) numbered;
         CREATE TABLE ulids AS TABLE clicks",
    );
    for (table, function, condition) in [
        ("bets", "bet_uid_time(text)", "id > bet_uid_min('0000000000000001', '2026-05-15Z')::text"),
        ("ulids", "ulid_time(uuid)", "id < ulid_max('2026-05-16Z')"),
    ] {
        let count = format!("SELECT count(*) FROM {table} WHERE {condition}");
        let right = db.number(&count);
        db.run(&format!(
            "SELECT create_hypertable('{table}', migrate_data => true,
                 dimension => by_range('id', interval '1 day', partition_func => '{function}'::regprocedure))"
        ));
        assert_ne!(db.number(&count), right, "TimescaleDB no longer needs the warning");
    }
}
