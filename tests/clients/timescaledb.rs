//! The TimescaleDB recipe of `docs/retention.md`, on a server of its own.

use crate::support::*;

#[test]
fn a_hypertable_takes_version_7_but_no_bet_uids() {
    let Some(bin) = std::env::var_os("BET_UID_TIMESCALE_BIN") else {
        return skip("TimescaleDB is missing");
    };
    let settings = "shared_preload_libraries = timescaledb\ntimescaledb.max_background_workers = 0";
    let cluster = Cluster::empty(bin.into()).initdb().configure(settings).start(&[]);
    let db = &mut cluster.connect();
    db.run("CREATE EXTENSION timescaledb");
    db.run("CREATE EXTENSION bet_uid");
    db.run(Page::read("docs/retention.md").blocks("sql timescaledb.sql")[0]);
    db.run("INSERT INTO clicks SELECT gen_ulid_v7('2026-05-10Z'::timestamptz + n * interval '1 min') FROM generate_series(0, 14399) n; ANALYZE clicks");
    db.expect("SELECT count(*) FROM show_chunks('clicks')", "10");
    db.fails(&format!("INSERT INTO clicks VALUES ('{UUID}')"), "0A000");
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
        db.expect("SELECT max(ulid_time(id)) FROM clicks", "2026-05-19 23:59:00+00");
    }

    // What the page warns of.
    db.run(
        "CREATE TABLE bets AS SELECT gen_bet_uid(lpad((n % 3)::text, 16, '0'), ulid_time(id))::text AS id
             FROM (SELECT id, row_number() OVER () AS n FROM clicks) numbered;
         CREATE TABLE wagers (id text PRIMARY KEY CHECK (is_bet_uid(id)));
         SELECT create_hypertable('wagers', by_range('id', interval '1 day', partition_func => 'bet_uid_time'));
         INSERT INTO wagers TABLE bets",
    );
    let later = "WHERE id > bet_uid_min('0000000000000001', '2026-05-15Z')::text";
    let [right, found] =
        ["bets", "wagers"].map(|table| db.number(&format!("SELECT count(*) FROM {table} {later}")));
    assert_ne!(found, right, "TimescaleDB no longer needs the warning");
}
