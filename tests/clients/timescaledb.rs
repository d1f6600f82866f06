//! The TimescaleDB recipe of `docs/retention.md`, on a server of its own.

use crate::support::*;

#[test]
fn a_hypertable_has_the_id_alone_as_its_key() {
    let Some(bin) = std::env::var_os("BET_UID_TIMESCALE_BIN") else {
        return skip("TimescaleDB is missing");
    };
    let settings = "shared_preload_libraries = timescaledb\ntimescaledb.max_background_workers = 0";
    let cluster = Cluster::empty(bin.into()).initdb().configure(settings).start(&[]);
    let db = &mut cluster.connect();
    db.run("CREATE EXTENSION timescaledb");
    db.run("CREATE EXTENSION bet_uid");
    let page = Page::read("docs/retention.md");
    let recipe = page.blocks("sql timescaledb.sql")[0];
    db.run(recipe);

    db.run(&format!(
        "INSERT INTO wagers VALUES ('{BET}');
         INSERT INTO wagers SELECT gen_bet_uid(lpad((n % 3)::text, 16, '0'), '2026-05-10Z'::timestamptz + n * interval '1 min')
         FROM generate_series(0, 14399) n; ANALYZE wagers"
    ));
    db.fails(&format!("INSERT INTO wagers VALUES ('{BET}')"), "23505");
    db.fails(&format!("INSERT INTO wagers VALUES (upper('{BET}'))"), "23514");
    db.expect("SELECT count(*) FROM show_chunks('wagers')", "10");
    let hour = "SELECT count(*) FROM wagers
                WHERE bet_uid_time(id) >= '2026-05-16 13:00Z' AND bet_uid_time(id) < '2026-05-16 14:00Z'";
    db.expect(hour, "61");
    let plan = db.expect_plan(hour, " on _hyper_");
    assert!(!plan.contains("Append"), "{plan}");
    db.run("SELECT drop_chunks('wagers', older_than => '2026-05-16Z'::timestamptz)");
    db.expect(
        "SELECT count(*), min(bet_uid_time(id)) FROM wagers",
        "5761 | 2026-05-16 00:00:00+00",
    );

    // What the page says that TimescaleDB refuses.
    let domain = recipe.replace("wagers", "others").replace("id text", "id bet_uid");
    db.fails(&domain, "42P13");
    db.run("CREATE TABLE clicks (id uuid PRIMARY KEY)");
    db.fails("SELECT create_hypertable('clicks', by_range('id', interval '1 day', partition_func => 'ulid_time'))", "42725");
    db.run("SELECT create_hypertable('clicks', by_range('id', interval '1 day'))");
    db.run("INSERT INTO clicks VALUES (gen_ulid_v7())");
    db.fails(&format!("INSERT INTO clicks VALUES ('{UUID}')"), "0A000");
}
