//! The recipes of `docs/migrating.md`, the live ones under concurrent writes. [`Page`] checks each
//! lock and rewrite that the page claims.

use crate::realistic::{self, session};
use crate::support::*;

/// Each type that a `created_at` may have, and how to say UTC in it.
const TIME_TYPES: [(&str, &str); 2] = [("timestamptz", "Z"), ("timestamp", "")];

fn recipe(heading: &str) -> Page {
    Page::read("docs/migrating.md").section(heading)
}

/// A server with the recipe's starting tables, and the rest of the recipe.
fn given(recipe: &Page) -> (Cluster, Page) {
    let (cluster, (tables, rest)) = (Cluster::new(), recipe.split());
    tables.run(&cluster);
    (cluster, rest)
}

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
    let (cluster, recipe) = (Cluster::new(), recipe("Book a bet exactly once"));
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

/// By their stakes: a valid ID and another spelling of it, one that can be repaired, one that
/// cannot, and two bad spellings of one ID. Each has a leg.
const DIRTY_BETS: &str = "INSERT INTO bets VALUES
    ('wp9dvdgp4wfqmxq4-01krrh7xn3qq5e69gn58wkjt38', 1), ('wp9dvdgp4wfqmxq4-01KRRH7XN3QQ5E69GN58WKJT38', 2),
    ('wp9dvdgp4wfqmxq4_01krrh9c2e5d8f1g4h7j0k3m6n', 3), ('01krrh9c2e5d8f1g4h7j0k3m6n', 4),
    ('wp9dvdgp4wfqmxq4_01krrhb0000000000000000001', 5), ('WP9DVDGP4WFQMXQ4-01krrhb0000000000000000001', 6);
    INSERT INTO legs SELECT id, stake FROM bets WHERE stake > 0";

/// A realistic table with the dirty bets, and the repair's steps: to list, to repair, and to change the type.
fn dirty_table(key_type: &str) -> (Cluster, Db, [Page; 3]) {
    let recipe = recipe("Check an existing column").replace("id text", &format!("id {key_type}"));
    let (cluster, rest) = given(&recipe);
    let mut db = session(&cluster);
    db.run(&format!("{}; {DIRTY_BETS}", realistic::furnish(key_type)));
    let (list, rest) = rest.split();
    let (repair, change_type) = rest.split();
    (cluster, db, [list, repair, change_type])
}

fn decide(db: &mut Db) {
    db.run(&format!("UPDATE repairs SET good = gen_bet_uid('{SERVICE}') WHERE good IS NULL"));
}

const LEGS_OF_BETS: &str =
    "SELECT count(*) FROM bets JOIN legs ON bet_id = id AND legs.stake = bets.stake";

#[test]
fn an_existing_column_is_repaired_under_writes() {
    for key_type in ["text", "varchar(50)", "char(43)"] {
        let (cluster, mut db, [list, repair, change_type]) = dirty_table(key_type);
        let db = &mut db;
        let insert = format!("INSERT INTO bets VALUES (gen_bet_uid('{SERVICE}'), 0)");
        let writers = writers::during(&cluster, &[&insert, &insert], || {
            list.run_in(&cluster, db);
            let undecided = list.statements().pop().unwrap().sql.replace(';', "");
            db.expect(
                &format!("SELECT stake FROM bets WHERE id IN ({undecided}) ORDER BY 1"),
                "2\n4\n5\n6",
            );
            // Bad rows can be updated for as long as the decisions take.
            db.run("UPDATE bets SET stake = stake WHERE stake > 0");
            decide(db);
            repair.run_in(&cluster, db);
            change_type.run_in(&cluster, db);
        });
        db.expect("SELECT count(*) FROM bets", &(6 + writers::total(&writers)).to_string());
        db.expect(
            "SELECT id FROM bets WHERE stake IN (1, 3) ORDER BY stake",
            &format!("{BET}\n{SERVICE}-01krrh9c2e5d8f1g4h7j0k3m6n"),
        );
        db.expect(LEGS_OF_BETS, "6");
        db.fails("INSERT INTO bets VALUES ('bad')", "23514");
        realistic::assert_whole_and_hidden(db);
    }
}

#[test]
fn the_repair_reads_only_the_bad_rows_while_their_updates_fail() {
    for key_type in ["text", "varchar(50)", "char(43)"] {
        let (cluster, mut db, [list, repair, _]) = dirty_table(key_type);
        db.run(&format!(
            "INSERT INTO bets SELECT gen_bet_uid('{SERVICE}'), 0 FROM generate_series(1, 10000);
             INSERT INTO legs SELECT id, 0 FROM bets; ANALYZE"
        ));
        list.run_in(&cluster, &mut db);
        let [constrain, update, _] = &repair.statements()[..] else { panic!("three statements") };
        db.run(&constrain.sql);
        db.fails("UPDATE bets SET stake = 3 WHERE stake = 3", "23514");
        db.run("BEGIN");
        let read = "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables WHERE relname IN ('bets', 'legs')";
        let before = db.number(read);
        db.run(&update.sql);
        assert!((1..100).contains(&(db.number(read) - before)), "{key_type}");
        db.run("COMMIT; UPDATE bets SET stake = 3 WHERE stake = 3");
    }
}

#[test]
fn a_repair_that_stopped_ends_on_the_second_round() {
    let (cluster, mut db, [list, repair, _]) = dirty_table("text");
    let steps = repair.statements();
    list.run_in(&cluster, &mut db);
    db.run(&format!("INSERT INTO bets VALUES ('{SERVICE}_01krrhb0000000000000000002', 7)"));
    db.run(&steps[0].sql);
    db.run(&steps[1].sql);
    db.fails(&steps[2].sql, "23514");

    db.run("ALTER TABLE repairs RENAME TO first_repairs");
    list.run_in(&cluster, &mut db);
    decide(&mut db);
    db.run(&steps[1].sql);
    db.run(&steps[2].sql);
    db.expect(
        "SELECT id FROM bets WHERE stake = 7",
        &format!("{SERVICE}-01krrhb0000000000000000002"),
    );
    db.expect(LEGS_OF_BETS, "6");
}

#[test]
fn a_foreign_key_that_would_lose_or_slow_a_repair_stops_it() {
    let (_cluster, mut db, [list, ..]) = dirty_table("text");
    let list = &list.statements()[0].sql;
    let indexed = ["SET NULL", "SET DEFAULT", "RESTRICT", "NO ACTION"].map(|it| (it, "UNIQUE"));
    for (action, index) in indexed.into_iter().chain([("CASCADE", "")]) {
        db.run(&format!(
            "CREATE TABLE payouts (bet text {index} REFERENCES bets ON UPDATE {action})"
        ));
        assert!(db.fails(list, "55000").message().ends_with(": payouts_bet_fkey"));
        db.run("DROP TABLE payouts");
    }
    let cascade = "ON UPDATE CASCADE ON DELETE CASCADE";
    let child = format!("CREATE TABLE child (id text PRIMARY KEY REFERENCES bets {cascade})");
    let parted = format!(
        "{child} PARTITION BY HASH (id); CREATE TABLE part PARTITION OF child FOR VALUES WITH (MODULUS 1, REMAINDER 0)"
    );
    let heir = "CREATE TABLE child (PRIMARY KEY (id)) INHERITS (bets)".to_owned();
    for (setup, reference, is_unfit) in [
        (&child, "child ON UPDATE SET NULL".to_owned(), true),
        (&child, "child".to_owned(), true),
        (&child, format!("child {cascade} NOT VALID"), true),
        (&child, format!("child {cascade}"), false),
        (&heir, "child ON UPDATE SET NULL".to_owned(), true),
        (&parted, format!("part {cascade}"), true),
        (&parted, format!("child {cascade}"), cluster::major() == 14),
    ] {
        db.run(&format!(
            "BEGIN; {setup}; CREATE TABLE payouts (bet text UNIQUE);
             ALTER TABLE payouts ADD FOREIGN KEY (bet) REFERENCES {reference}"
        ));
        if is_unfit {
            assert!(db.fails(list, "55000").message().ends_with(": payouts_bet_fkey"));
        } else {
            db.run(list);
        }
        db.run("ROLLBACK");
    }
    // This one does not refer to the ID.
    db.run("ALTER TABLE bets ADD UNIQUE (stake); CREATE TABLE odd (stake numeric REFERENCES bets (stake))");
    db.run("CREATE PUBLICATION everything FOR ALL TABLES");
    db.run(list);
}

#[test]
fn ulids_kept_as_text_are_repaired_by_the_same_steps() {
    let manual = read("docs/migrating.md").replace("\\|", "|");
    let rows: Vec<_> = manual.lines().filter(|line| line.contains("| `is_ulid_key(…")).collect();
    assert_eq!(rows.len(), 3);
    for row in rows {
        let cells: Vec<_> = row.split('`').skip(1).step_by(2).collect();
        let [example, check, repair] = cells[..] else { panic!("{row}") };
        let (prefix, time) = example.trim_end_matches('…').split_at(example.find('0').unwrap());
        let mut recipe = recipe("Check an existing column")
            .replace("bet_uid_inspect(bad) ->> 'normalized'", repair);
        for column in ["id", "good"] {
            recipe = recipe.replace(&format!("is_bet_uid({column})"), &check.replace('…', column));
        }
        let (cluster, rest) = given(&recipe);
        let (list, rest) = rest.split();
        let db = &mut session(&cluster);
        // One ULID in both cases, one as it may be pasted, and one after another prefix.
        let key = |last: char| format!("{prefix}{time}{last:0>20}");
        db.run(&format!(
            "{}; INSERT INTO bets VALUES ('{}', 1), ('{prefix}01kRRH{:0>20}', 2), (E' {prefix}OlkRRH{:0>20}\\r', 3),
                                         ('usr_{time}{:0>20}', 4);
             INSERT INTO legs SELECT id, stake FROM bets",
            realistic::furnish("text"), key('1'), 1, 3, 4
        ));
        list.run_in(&cluster, db);
        let undecided = list.statements().pop().unwrap().sql.replace(';', "");
        db.expect(
            &format!("DELETE FROM bets WHERE id IN ({undecided}) AND stake IN (2, 4) RETURNING 1"),
            "1\n1",
        );
        rest.split().0.run_in(&cluster, db);
        db.expect("SELECT id FROM bets ORDER BY stake", &format!("{}\n{}", key('1'), key('3')));
        db.expect(LEGS_OF_BETS, "2");
        realistic::assert_whole_and_hidden(db);
    }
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
    let (serial, second) = ("gen_ulid(created_at)", "2026-05-16 13:57:32+00");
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
