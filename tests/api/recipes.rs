//! The recipes of `docs/migrating.md`, the live ones under concurrent writes. [`Page`] checks each
//! lock and rewrite that the page claims.

use crate::support::*;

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
    let (cluster, rest) = given(&recipe("Add a validated column to a big table"));
    let db = &mut cluster.connect();
    db.run("INSERT INTO bets (created_at) SELECT to_timestamp(1e9 + n) FROM generate_series(1, 50000) n");
    // The backfill would never end if it walked through this gap in the keys.
    db.run("SELECT setval('bets_id_seq', 1000000000000000)");
    let insert = "INSERT INTO bets (stake) VALUES (1)";
    let update = "UPDATE bets SET stake = 2 WHERE id = (SELECT (random() * 50000)::int)";
    let writers = writers::during(&cluster, &[insert, insert, update], || rest.run(&cluster));
    db.expect(
        "SELECT count(DISTINCT uid), count(*) FILTER (WHERE id <= 50000 AND bet_uid_time(uid) = created_at) FROM bets",
        &format!("{} | 50000", 50_000 + writers::total(&writers[..2])),
    );
    db.fails("INSERT INTO bets (uid) VALUES ('bad')", "23514");
    db.fails("INSERT INTO bets (uid) SELECT min(uid) FROM bets", "23505");

    // The two shortcuts that the recipe warns of.
    for column in ["a bet_uid", "b uuid DEFAULT gen_ulid()"] {
        let claim = "-- bets: ACCESS EXCLUSIVE, rewrite";
        Page::of(&format!("{claim}\nALTER TABLE bets ADD {column};")).run(&cluster);
    }
}

/// A valid ID, another spelling of it, one that can be repaired and one that cannot.
const DIRTY_BETS: &str = "INSERT INTO bets VALUES
    ('wp9dvdgp4wfqmxq4-01krrh7xn3qq5e69gn58wkjt38', 10), ('wp9dvdgp4wfqmxq4-01KRRH7XN3QQ5E69GN58WKJT38', 10),
    ('wp9dvdgp4wfqmxq4_01krrh9c2e5d8f1g4h7j0k3m6n', 20), ('01krrh9c2e5d8f1g4h7j0k3m6n', 30)";

#[test]
fn an_existing_column_is_repaired_under_writes() {
    for column in ["id text", "id char(43)"] {
        let (cluster, rest) = given(&recipe("Check an existing column").replace("id text", column));
        let db = &mut cluster.connect();
        db.run(DIRTY_BETS);
        db.expect(
            &rest.statements()[0].sql.replace(';', " ORDER BY 1"),
            "length | 1\nseparator | 1\nuppercase | 1",
        );
        let insert = format!("INSERT INTO bets VALUES (gen_bet_uid('{SERVICE}'), 0)");
        let writers = writers::during(&cluster, &[&insert, &insert], || rest.run(&cluster));
        db.expect(
            "SELECT count(*), sum(stake) FROM bets",
            &format!("{} | 30", 2 + writers::total(&writers)),
        );
        db.expect("SELECT stake FROM bets_to_review ORDER BY 1", "10\n30");
        db.fails("INSERT INTO bets VALUES ('bad')", "23514");
    }
}

#[test]
fn setting_bad_rows_aside_never_touches_the_rows_that_refer_to_them() {
    let (cluster, steps) = (Cluster::new(), recipe("Check an existing column").statements());
    let set_aside = steps.iter().position(|step| step.sql.contains("DELETE FROM")).unwrap();
    let db = &mut cluster.connect();
    for action in ["CASCADE", "SET NULL", "SET DEFAULT", "RESTRICT", "NO ACTION"] {
        db.run(&format!(
            "DROP TABLE IF EXISTS bets, bets_to_review, payouts; {} {DIRTY_BETS};
             CREATE TABLE payouts (bet text REFERENCES bets ON UPDATE CASCADE ON DELETE {action});
             INSERT INTO payouts SELECT id FROM bets",
            steps[0].sql
        ));
        for step in &steps[1..set_aside] {
            db.run(&step.sql);
        }
        let has_own_code = action == "RESTRICT" && db.major() >= 18;
        db.fails(&steps[set_aside].sql, if has_own_code { "23001" } else { "23503" });
        db.expect("SELECT count(*) FROM bets JOIN payouts ON bet = id", "4");
        db.expect("SELECT count(*) FROM bets_to_review", "0");
    }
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
    let db = &mut cluster.connect();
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
        let recipe = recipe("From other keys").replace("bigserial", key_type);
        let (table, rest) = recipe.replace(serial, conversion).split();
        table.run(&cluster);
        db.run(&format!("INSERT INTO orders SELECT unnest('{{{keys}}}'::{key_type}[]), '{TIME}'"));
        rest.run(&cluster);
        db.expect(&format!("SELECT count(*) FROM orders WHERE ulid_time(uid) = '{time}'"), "2");
        if key_type == "text" {
            db.run("INSERT INTO orders VALUES ('3DoE7A90j7kzcYr9GL2E5HbtGKm', NULL, NULL)");
            db.fails(&rest.statements()[1].sql, "23505");
        }
        db.run("DROP TABLE orders");
    }
}
