//! The recipes of `docs/migrating.md` for new IDs, columns and indexes, the live ones under
//! concurrent writes. [`Page`] checks each lock and rewrite that the page claims.

use crate::realistic::{self, TIME_TYPES, given, recipe, session};
use crate::support::*;

#[test]
fn the_service_comes_from_a_setting() {
    let cluster = Cluster::new();
    recipe("Choose the service at run time").run(&cluster);
    let db = &mut cluster.connect();
    db.expect("SELECT bet_uid_service(id) FROM bets", "a7h2k9m4p1r6t3v8");
    db.fails("INSERT INTO bets DEFAULT VALUES", "42704");
    db.fails("SET app.service_uid = ''; INSERT INTO bets DEFAULT VALUES", "22P02");
}

#[test]
fn racing_retries_book_a_bet_once() {
    let cluster = Cluster::new();
    let recipe = recipe("Book a bet exactly once");
    recipe.run(&cluster);
    let db = &mut cluster.connect();
    let bets = db.run(&format!("SELECT gen_bet_uid('{SERVICE}') FROM generate_series(1, 500)"));
    let attempt_all = || {
        let db = &mut cluster.connect();
        db.run(&recipe.statements()[1].sql);
        let booked = |bet: &&str| db.run(&format!("EXECUTE book ('{bet}', 1)")) == "booked";
        bets.lines().filter(booked).count()
    };
    let booked: usize = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(attempt_all)).map(|thread| thread.join().unwrap()).iter().sum()
    });
    assert_eq!(booked, 500);
    db.expect("SELECT sum(amount) FROM ledger", "500");
}

#[test]
fn an_id_from_the_future_is_refused_and_the_servers_own_is_not() {
    let (cluster, mut db) = realistic::owner();
    let (table, constrain) = recipe("Refuse IDs from the future").split();
    table.run_in(&cluster, &mut db);
    db.run(&realistic::furnish("bet_uid"));
    let own = format!("INSERT INTO bets VALUES (gen_bet_uid('{SERVICE}'))");
    writers::during(&cluster, &[&own], || constrain.run_in(&cluster, &mut db));

    let ahead = |by: &str| {
        format!("INSERT INTO bets VALUES (gen_bet_uid('{SERVICE}', clock_timestamp() + '{by}'))")
    };
    db.run(&ahead("-10 years"));
    db.run(&ahead("59 seconds"));
    for by in ["1 hour", "200 years"] {
        assert_eq!(db.fails(&ahead(by), "23514").constraint(), Some("id_not_ahead"));
    }
    realistic::assert_whole_and_hidden(&mut db);

    cluster.create_database("restored", "").run("CREATE EXTENSION bet_uid");
    let dump = format!(
        "PATH={}; pg_dump --table bets | psql -Xq -v ON_ERROR_STOP=1 restored",
        cluster::bin().display()
    );
    run(cluster.command("/bin/bash").args(["-o", "pipefail", "-c", &dump]));
    let count = "SELECT count(*) FROM bets";
    cluster.try_connect("dbname=restored").unwrap().expect(count, &db.run(count));

    // What the page warns of.
    let late_in_a_transaction = format!("SELECT pg_sleep(0.01); {own}");
    db.run(&late_in_a_transaction);
    db.run("ALTER TABLE bets ADD CONSTRAINT by_now CHECK (bet_uid_time(id) <= now()) NOT VALID");
    assert_eq!(db.fails(&late_in_a_transaction, "23514").constraint(), Some("by_now"));
}

#[test]
fn an_index_on_the_service_column_and_the_id_serves_one_services_bets() {
    let (cluster, mut db) = realistic::owner();
    let bets = format!(
        "INSERT INTO bets SELECT gen_bet_uid(service, '{TIME}'::timestamptz + n * interval '1 min'), service, n
         FROM generate_series(-5000, 5000) n,
              coalesce(CASE WHEN n % 10 = 0 THEN '{SERVICE}' END, lpad(abs(n % 10)::text, 16, '0')) service"
    );
    let recipe = recipe("Find one service's bets");
    recipe.filled("bets", &bets).run_in(&cluster, &mut db);

    let newest = recipe.statements().pop().unwrap().sql;
    let stakes: Vec<_> = (0..20).map(|bet| (600 - 10 * bet).to_string()).collect();
    let fetched = realistic::rows_read(&mut db, |db| db.expect(&newest, &stakes.join("\n")));
    // The SQL edition reads all 1,001 bets of the service.
    let limit = if is_native() { 30 } else { 1010 };
    assert!(fetched <= limit, "{fetched}");
}

#[test]
fn a_validated_column_is_added_under_writes() {
    for (time_type, zone) in TIME_TYPES {
        let recipe = recipe("Add a validated column to a big table");
        let (cluster, rest) = given(&recipe.replace("timestamptz", time_type));
        let db = &mut session(&cluster);
        db.run(&format!(
            "{}; INSERT INTO bets (created_at)
             SELECT '2024-03-01 12:00{zone}'::{time_type} + n * interval '1 s' FROM generate_series(1, 12000) n",
            realistic::furnish("bigint")
        ));
        // The backfill would never end if it walked through this gap in the keys.
        db.run("SELECT setval('bets_id_seq', 1000000000000000)");
        let insert = "INSERT INTO bets (stake) VALUES (1)";
        let update = "UPDATE bets SET stake = 2 WHERE id = (SELECT (random() * 12000)::int)";
        let writers =
            writers::during(&cluster, &[insert, insert, update], || rest.run_in(&cluster, db));
        db.expect(
            "SELECT count(DISTINCT uid), count(*) FILTER (WHERE CASE WHEN id <= 12000
                 THEN bet_uid_time(uid) = timestamptz '2024-03-01 12:00Z' + id * interval '1 s' END) FROM bets",
            &format!("{} | 12000", 12_000 + writers::total(&writers[..2])),
        );
        db.expect("SHOW timezone", "Asia/Tokyo");
        db.fails("INSERT INTO bets (uid) VALUES ('bad')", "23514");
        db.fails("INSERT INTO bets (uid) SELECT min(uid) FROM bets", "23505");
        realistic::assert_whole_and_hidden(db);

        // The two shortcuts that the recipe warns of.
        for column in ["a bet_uid", "b uuid DEFAULT gen_ulid()"] {
            let claim = "-- bets: ACCESS EXCLUSIVE, rewrite";
            Page::of(&format!("{claim}\nALTER TABLE bets ADD {column};")).run(&cluster);
        }
    }
}

#[test]
fn a_backfill_passes_over_a_time_that_no_id_holds() {
    let (cluster, rest) = given(&recipe("Add a validated column to a big table"));
    let db = &mut session(&cluster);
    db.run("INSERT INTO bets (created_at) VALUES ('0001-01-01'), (now()), ('infinity')");
    rest.split().0.run_in(&cluster, db);
    db.expect("SELECT id FROM bets WHERE uid IS NULL ORDER BY id", "1\n3");
}

#[test]
fn a_policy_that_binds_the_owner_stops_a_backfill() {
    let (cluster, rest) = given(&recipe("From other keys"));
    let db = &mut session(&cluster);
    db.run(
        "INSERT INTO orders VALUES (1, now()); CREATE ROLE keeper;
         GRANT CREATE ON SCHEMA public TO keeper; ALTER TABLE orders OWNER TO keeper;
         ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; SET ROLE keeper",
    );
    db.fails(rest.blocks("sql")[0], "42501");
}

#[test]
fn ulids_kept_as_text_become_uuids() {
    let (cluster, rest) = given(&recipe("ULIDs kept as text"));
    let db = &mut cluster.connect();
    db.run(&format!("INSERT INTO users VALUES (upper('{}'))", &BET[17..]));
    db.fails(&format!("INSERT INTO users VALUES ('{}')", &BET[17..]), "23514");
    rest.run(&cluster);
    db.expect("TABLE users", UUID);
    db.expect(
        "INSERT INTO users DEFAULT VALUES RETURNING ulid_time(id) > now() - interval '1 min'",
        "t",
    );
}

#[test]
fn foreign_keys_and_joins_keep_their_indexes() {
    let (cluster, rest) = given(&recipe("Foreign keys and joins to old columns"));
    let db = &mut cluster.connect();
    db.run(&format!(
        "INSERT INTO bets SELECT gen_bet_uid('{SERVICE}') FROM generate_series(1, 10000);
         CREATE TABLE notes (bet_id varchar(43)); CREATE INDEX ON notes (bet_id); CREATE INDEX ON legs (bet_id);
         INSERT INTO legs TABLE bets; INSERT INTO notes TABLE bets; ANALYZE"
    ));
    let join = |on: &str| format!("SELECT * FROM (TABLE bets LIMIT 1) bets JOIN {on}");
    db.expect_plan(&join("legs ON bet_id = id"), "Seq Scan on legs");
    db.expect_plan(&join("notes ON bet_id = id"), "notes_bet_id_idx");
    let find = format!("SELECT * FROM notes WHERE bet_id = bet_uid_normalize('{BET}')");
    db.expect_plan(&find, "Seq Scan on notes");
    db.expect_plan(&format!("{find}::text"), "notes_bet_id_idx");
    db.expect_plan("SELECT * FROM (TABLE legs LIMIT 1) legs JOIN bets ON bet_id = id", "bets_pkey");

    let leg = "INSERT INTO legs TABLE bets LIMIT 1";
    writers::during(
        &cluster,
        &[leg, &format!("INSERT INTO bets VALUES (gen_bet_uid('{SERVICE}'))")],
        || {
            rest.run(&cluster);
        },
    );
    db.run("ANALYZE");
    db.expect_plan(&join("legs ON bet_id = id"), "legs_as_text");
    db.fails(&format!("INSERT INTO legs VALUES ('{BET}')"), "23503");

    db.run("ALTER TABLE notes ADD FOREIGN KEY (bet_id) REFERENCES bets");
    db.fails(&format!("INSERT INTO notes VALUES ('{BET}')"), "23503");
    for old in ["char(43)", "varchar(43)"] {
        db.run(&format!(
            "DROP TABLE IF EXISTS old, new; CREATE TABLE old (id {old} PRIMARY KEY);
             CREATE TABLE new (id bet_uid REFERENCES old);
             INSERT INTO old VALUES ('{BET}'); INSERT INTO new VALUES ('{BET}')"
        ));
        db.fails("DELETE FROM old", "23503");
    }
}

#[test]
fn other_keys_keep_their_time_and_stay_distinct() {
    let cluster = Cluster::new();
    let db = &mut session(&cluster);
    let serial = "gen_ulid(created_at)";
    let second = "2026-05-16 13:57:32+00";
    for (key_type, keys, conversion, time) in [
        ("bigint", "1, 2", serial, TIME),
        (
            "uuid",
            "2f538402-512f-11f1-9abc-0123456789ab, 1f1512f2-f538-6402-9abc-0123456789ab",
            "ulid_from_uuid(id)",
            TIME,
        ),
        (
            "text",
            "3DoE7A90j7kzcYr9GL2E5HbtGKl, 3DoE7A90j8kzcYr9GL2E5HbtGKl",
            "ulid_from_ksuid(id)",
            second,
        ),
        (
            "bigint",
            "1505207579893043201, 1505207579893043202",
            "ulid_from_snowflake(id, '2015-01-01 00:00+00')",
            TIME,
        ),
    ] {
        for (time_type, _) in TIME_TYPES {
            let recipe = recipe("From other keys").replace("bigserial", key_type);
            let (table, rest) =
                recipe.replace("timestamptz", time_type).replace(serial, conversion).split();
            table.run_in(&cluster, db);
            // A `timestamp` ignores the zone of this literal, so it gets the time in UTC.
            db.run(&format!(
                "INSERT INTO orders SELECT unnest('{{{keys}}}'::{key_type}[]), '{TIME}'"
            ));
            rest.run_in(&cluster, db);
            db.expect(&format!("SELECT count(*) FROM orders WHERE ulid_time(uid) = '{time}'"), "2");
            if key_type == "text" {
                db.run("INSERT INTO orders VALUES ('3DoE7A90j7kzcYr9GL2E5HbtGKm', now(), NULL)");
                db.fails(&rest.statements()[3].sql, "23505");
            }
            db.run("DROP TABLE orders");
        }
    }
}
