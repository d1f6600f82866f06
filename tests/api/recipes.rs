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
fn a_new_table() {
    let cluster = Cluster::new();
    recipe("A new table").run(&cluster);
    let db = &mut cluster.connect();
    db.expect("INSERT INTO plain_bets DEFAULT VALUES RETURNING bet_uid_service(id)", SERVICE);
    db.fails("INSERT INTO plain_bets VALUES ('bad')", "23514");
    db.fails("INSERT INTO bets DEFAULT VALUES", "42704");
    db.fails("SET app.service_uid = ''; INSERT INTO bets DEFAULT VALUES", "22P02");
    db.fails("INSERT INTO shared_bets (service) VALUES (NULL)", "22004");
}

#[test]
fn racing_retries_book_a_bet_once() {
    let (cluster, rest) = given(&recipe("Book a bet exactly once"));
    rest.run(&cluster);
    let db = &mut cluster.connect();
    let bets = db.run(&format!("SELECT gen_bet_uid('{SERVICE}') FROM generate_series(1, 500)"));
    let attempt_all = || {
        let db = &mut cluster.connect();
        db.run(&rest.statements()[0].sql);
        let booked =
            |bet: &&str| db.run(&format!("EXECUTE book ('casino', '{bet}', 1)")) == "booked";
        bets.lines().filter(booked).count()
    };
    let booked: usize = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(attempt_all)).map(|thread| thread.join().unwrap()).iter().sum()
    });
    assert_eq!(booked, 500);
    db.expect("SELECT sum(amount) FROM ledger WHERE engine_type = 'casino'", "500");
}

#[test]
fn a_validated_column_is_added_under_writes() {
    let (cluster, rest) = given(&recipe("Add a validated column to a big table"));
    let db = &mut cluster.connect();
    db.run("INSERT INTO bets (created_at) SELECT to_timestamp(1e9 + n) FROM generate_series(1, 50000) n");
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

#[test]
fn an_existing_column_is_repaired_under_writes() {
    for column in ["id text", "id char(43)"] {
        let (cluster, rest) = given(&recipe("Check an existing column").replace("id text", column));
        let insert = format!("INSERT INTO bets VALUES (gen_bet_uid('{SERVICE}'), 0)");
        let writers = writers::during(&cluster, &[&insert, &insert], || rest.run(&cluster));
        let db = &mut cluster.connect();
        db.expect(
            "SELECT count(*), sum(stake) FROM bets",
            &format!("{} | 30", 2 + writers::total(&writers)),
        );
        db.expect("SELECT stake FROM bets_to_review ORDER BY 1", "10\n30");
        db.fails("INSERT INTO bets VALUES ('bad')", "23514");
    }
}

#[test]
fn foreign_keys_and_joins_keep_their_indexes() {
    let (cluster, rest) = given(&recipe("Foreign keys and joins to old columns"));
    let db = &mut cluster.connect();
    db.run(&format!(
        "INSERT INTO bets SELECT gen_bet_uid('{SERVICE}') FROM generate_series(1, 10000);
         INSERT INTO legs TABLE bets; INSERT INTO notes TABLE bets; ANALYZE"
    ));
    let join = |on: &str| format!("SELECT * FROM (TABLE bets LIMIT 1) bets JOIN {on}");
    db.expect_plan(&join("legs ON bet_id = id"), "Seq Scan on legs");
    db.expect_plan(&join("legs ON bet_id = id::bpchar"), "legs_bet_id_idx");
    db.expect_plan(&join("notes ON bet_id = id"), "notes_bet_id_idx");
    db.expect_plan(
        &format!("SELECT * FROM notes WHERE bet_id = bet_uid_normalize('{BET}')"),
        "Seq Scan on notes",
    );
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
fn a_dirty_csv_loses_no_row() {
    let recipe = recipe("Import a dirty CSV file");
    let file = recipe.blocks("csv bets.csv")[0];
    let quoted = file.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect();
    let (_, headless) = file.split_once('\n').unwrap();
    let cluster = Cluster::new();
    let start = |file: &str| {
        std::fs::write(cluster.dir().join("bets.csv"), file).unwrap();
        let mut db = cluster.connect();
        db.run("DROP TABLE IF EXISTS bets, import CASCADE");
        db
    };
    for spelling in [
        file.into(),
        quoted,
        file.replace('\n', "\r\n"),
        file.replace(',', ";") + ";\n\n",
        file.replace(',', "\t").replace("id\tstake", "ID\tStake"),
        format!("\u{feff}{}", file.trim_end()),
        format!("\u{feff}\n{headless}"),
    ] {
        let db = &mut start(&spelling);
        recipe.run(&cluster);
        db.expect("SELECT stake FROM bets ORDER BY id", "10\n20\n30");
    }

    let steps = recipe.statements();
    let (book, earlier) = steps[..steps.len() - 1].split_last().unwrap();
    let load = |file: &str| {
        let db = start(file);
        earlier.iter().for_each(|step| Page::of(&step.sql).run(&cluster));
        db
    };
    for header in ["id,odds", "stake,id", "id,stake,odds", "Bets of May"] {
        let db = &mut load(&format!("{header}\n{headless}"));
        assert!(db.fails(&book.sql, "22P04").message().contains(header));
    }
    load(headless).expect(&format!("{} SELECT sum(stake) FROM bets", book.sql), "60");
    for stake in
        ["Infinity", "-5", "1e3", "1.234", "1,5", "\"1,234\"", "$5", "\"5\n0\"", "5,2.1", ""]
    {
        let db = &mut load(&format!("{BET},{stake}\n"));
        let _refused_or_left = db.try_run(&book.sql);
        db.expect(
            "SELECT count(*), (SELECT bool_and(problem IS NOT NULL) FROM import_rows) FROM bets",
            "0 | t",
        );
    }
}

#[test]
fn other_keys_keep_their_time_and_order() {
    let (cluster, rest) = given(&recipe("From other keys"));
    let db = &mut cluster.connect();
    db.run(&format!(
        "INSERT INTO serials (created_at) VALUES ('{TIME}');
         INSERT INTO v4s VALUES (gen_random_uuid(), '{TIME}');
         INSERT INTO v1s VALUES ('2f538402-512f-11f1-9abc-0123456789ab'), ('1f1512f2-f538-6402-9abc-0123456789ab');
         INSERT INTO ksuids VALUES ('3DoE7A90j7kzcYr9GL2E5HbtGKl');
         INSERT INTO snowflakes VALUES (1505207579893043201), (1505207579893043202)"
    ));
    rest.run(&cluster);
    db.expect(
        &format!(
            "SELECT count(*) FROM (SELECT uid FROM serials UNION SELECT uid FROM v4s UNION TABLE v1s
                 UNION TABLE snowflakes) s WHERE ulid_time(uid) = '{TIME}'"
        ),
        "6",
    );
    db.expect("SELECT ulid_time(id) FROM ksuids", "2026-05-16 13:57:32+00");
}
