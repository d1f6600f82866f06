//! The Citus recipe of `docs/scaling.md`, on a coordinator and two workers. It runs only if the
//! server under test has Citus.

use crate::support::*;

/// The page's blocks, in their order.
const DISTRIBUTE: usize = 0;
const LOCAL_DAY: usize = 1;
const MEND: usize = 2;

fn block(index: usize) -> Page {
    Page::of(Page::read("docs/scaling.md").blocks("sql citus.sql")[index])
}

/// A server that reaches itself, and the others, only through their own sockets.
fn node() -> Cluster {
    let node = Cluster::empty(cluster::bin()).initdb();
    let settings = format!(
        "shared_preload_libraries = citus
         citus.enable_statistics_collection = off
         citus.local_hostname = '{}'
         citus.node_conninfo = 'sslmode=disable'
         citus.shard_count = 4",
        node.dir().display()
    );
    let node = node.configure(&settings).start(&[]);
    node.connect().run("CREATE EXTENSION citus");
    node
}

/// The coordinator and its workers, and an ordinary role's connection to the coordinator, outside UTC.
fn citus() -> Option<([Cluster; 3], Db)> {
    if !cluster::folder("--pkglibdir").join("citus.so").exists() {
        skip("this server lacks Citus");
        return None;
    }
    let nodes = [node(), node(), node()];
    let [coordinator, workers @ ..] = &nodes;
    let address = |node: &Cluster| format!("'{}', {}", node.dir().display(), node.port());
    let superuser = &mut coordinator.connect();
    superuser.run(&format!("SELECT citus_set_coordinator_host({})", address(coordinator)));
    for worker in workers {
        superuser.run(&format!("SELECT citus_add_node({})", address(worker)));
    }
    superuser.run(
        "CREATE ROLE keeper LOGIN; GRANT CREATE ON DATABASE postgres TO keeper;
         GRANT CREATE ON SCHEMA public TO keeper",
    );
    let mut db = coordinator.try_connect("user=keeper").unwrap();
    db.run("SET timezone = 'Europe/Malta'");
    Some((nodes, db))
}

/// Adds a bet for each of the 12,000 minutes before 01:00 on the 16th of May 2026 in Malta, in three services.
fn add_bets(db: &mut Db) {
    db.run(
        "INSERT INTO bets
         SELECT gen_bet_uid(lpad((n % 3)::text, 16, '0'), '2026-05-15 23:00Z'::timestamptz - n * interval '1 min'), 1
         FROM generate_series(1, 12000) n",
    );
    db.run("ANALYZE bets");
}

#[test]
fn a_text_key_is_spread_and_unique_and_each_shard_uses_it() {
    let Some(([coordinator, _worker, _other_worker], mut db)) = citus() else { return };
    block(DISTRIBUTE).run_in(&coordinator, &mut db);
    add_bets(&mut db);
    db.expect(
        "SELECT count(*), bool_and(result::int BETWEEN 2500 AND 3500)
         FROM run_command_on_shards('bets', 'SELECT count(*) FROM %s')",
        "4 | t",
    );

    let day = block(LOCAL_DAY).statements().pop().unwrap().sql;
    db.expect(&day, "60");
    // The shards take this for a day in their own zone.
    db.expect("SELECT count(*) FROM bets WHERE bet_uid_time(id)::date = '2026-05-16'", "0");
    if is_native() {
        for query in [
            &day,
            "SELECT count(*) FROM bets WHERE bet_uid_time(id) >= now() - interval '1 hour'",
            "SELECT * FROM bets ORDER BY bet_uid_time(id) DESC LIMIT 3",
        ] {
            db.expect_plan(query, "BetUidScan");
        }
    }

    let book =
        format!("INSERT INTO bets VALUES ('{BET}', 7) ON CONFLICT (id) DO NOTHING RETURNING 1");
    db.expect(&book, "1");
    db.expect(&book, "");
    db.fails(&format!("INSERT INTO bets VALUES (upper('{BET}'), 7)"), "23514");
    db.expect("INSERT INTO bets (stake) VALUES (1) RETURNING bet_uid_service(id)", SERVICE);
    db.run(&format!("INSERT INTO legs VALUES ('{BET}', 2)"));
    db.fails(&format!("INSERT INTO legs VALUES (gen_bet_uid('{SERVICE}'), 2)"), "23503");
    let lookup =
        format!("SELECT stake, odds FROM bets JOIN legs ON bet_id = id WHERE id = '{BET}'");
    db.expect(&lookup, "7 | 2");
    db.expect_plan(&lookup, "Task Count: 1");
}

#[test]
fn a_domain_loses_lookups_only_as_the_distribution_column() {
    let Some((_nodes, mut db)) = citus() else { return };
    db.run("CREATE EXTENSION bet_uid");
    db.run("CREATE DOMAIN own AS text CHECK (VALUE <> '')");
    for (table, key_type, id, column, found) in [
        ("bets", "bet_uid", BET, "id", "0"),
        ("notes", "own", BET, "id", "0"),
        ("events", "uuid", UUID, "id", "1"),
        ("by_player", "bet_uid", BET, "player", "1"),
    ] {
        db.run(&format!("CREATE TABLE {table} (id {key_type}, player int)"));
        db.run(&format!("INSERT INTO {table} VALUES ('{id}', 7)"));
        db.run(&format!("SELECT create_distributed_table('{table}', '{column}')"));
        db.expect(&format!("SELECT count(*) FROM {table}"), "1");
        db.expect(&format!("SELECT count(*) FROM {table} WHERE id = '{id}'"), found);
    }
}

#[test]
fn the_mend_keeps_children_and_the_rows_that_a_policy_hides() {
    let Some(([coordinator, _worker, _other_worker], mut db)) = citus() else { return };
    let by_domain = block(DISTRIBUTE).replace(" text ", " bet_uid ");
    by_domain.replace(" CHECK (is_bet_uid(id))", "").run_in(&coordinator, &mut db);
    db.run(&format!("INSERT INTO bets SELECT id, 7 FROM unnest(ARRAY['{BET}']) id"));
    db.run("INSERT INTO legs SELECT id, 2 FROM bets");
    db.run("CREATE POLICY large ON bets USING (stake > 1e9)");
    db.run("ALTER TABLE bets ENABLE ROW LEVEL SECURITY");
    let force = "ALTER TABLE bets FORCE ROW LEVEL SECURITY";
    db.run(force);
    let statements: Vec<_> = block(MEND).statements().into_iter().map(|one| one.sql).collect();
    db.fails(&statements.join(";"), "42501");
    db.run("ROLLBACK");

    db.run("ALTER TABLE bets NO FORCE ROW LEVEL SECURITY");
    block(MEND).run_in(&coordinator, &mut db);
    db.expect(&format!("SELECT stake FROM bets WHERE id = '{BET}'"), "7");
    db.expect(&format!("SELECT odds FROM legs WHERE bet_id = '{BET}'"), "2");
    db.expect("SELECT pg_relation_size('bets') + pg_relation_size('legs')", "0");
    db.fails("INSERT INTO bets VALUES ('bad', 1)", "23514");
    db.fails(&format!("INSERT INTO legs VALUES (gen_bet_uid('{SERVICE}'), 2)"), "23503");
    db.run(force);
    db.expect("SELECT count(*) FROM bets", "0");
}
