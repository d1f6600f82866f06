//! Collations that put the alphabet in another order.

use crate::support::*;

/// One ID for each pair of digits at the end of the time.
fn fill(db: &mut Db, column: &str) {
    db.run(&format!(
        "DROP TABLE IF EXISTS t; CREATE TABLE t (id {column} PRIMARY KEY);
         INSERT INTO t SELECT gen_bet_uid('{SERVICE}', to_timestamp(n / 1000.0)) FROM generate_series(0, 1023) n"
    ));
}

fn search() -> String {
    format!(
        "SELECT count(*) FROM t WHERE bet_uid_within(id, '{SERVICE}', tstzrange('epoch', to_timestamp(0.4)))"
    )
}

#[test]
fn a_search_gives_the_right_rows_or_names_the_collation() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    if !has_icu(db) {
        return;
    }
    // In the second, `<` puts digits first and a sort puts letters first.
    db.run(
        "CREATE COLLATION \"numeric-x-icu\" (provider = icu, locale = '@colNumeric=yes');
         CREATE COLLATION \"reordered-x-icu\" (provider = icu, locale = 'und-u-kr-latn-digit')",
    );
    for column in ["bet_uid", "char(43)"] {
        for language in ["en", "de", "fr", "ja"] {
            fill(db, &format!("{column} COLLATE \"{language}-x-icu\""));
            db.expect(&search(), "400");
        }
        for language in ["da", "nb", "cs", "hu", "et", "lt", "numeric", "reordered"] {
            fill(db, &format!("{column} COLLATE \"{language}-x-icu\""));
            let error = db.fails(&search(), "42P21");
            assert!(error.message().contains(&format!("\"{language}-x-icu\"")), "{error}");
            db.expect(&search().replace("(id,", "(id COLLATE \"C\","), "400");
        }
    }
}

#[test]
fn create_extension_warns_of_the_databases_collation() {
    let Some(cluster) = Cluster::with_locales("") else { return };
    let mut cases = vec![("en_US.UTF-8", ""), ("da_DK.UTF-8", ""), ("cs_CZ.UTF-8", "")];
    if has_icu(&mut cluster.connect()) && cluster.connect().major() >= 15 {
        cases.push(("cs-CZ", "LOCALE_PROVIDER icu ICU_"));
    }
    for (index, (locale, provider)) in cases.into_iter().enumerate() {
        let db = &mut cluster
            .create_database(&format!("d{index}"), &format!("{provider}LOCALE '{locale}'"));
        db.run("CREATE EXTENSION bet_uid");
        let warnings = db.warnings();
        fill(db, "bet_uid");
        if locale.starts_with("en") {
            assert!(warnings.is_empty());
        } else {
            assert!(warnings.len() == 1 && warnings[0].message().contains(locale), "{warnings:?}");
            assert!(warnings[0].hint().unwrap().contains("COLLATE \"C\""));
            assert!(db.fails(&search(), "42P21").message().contains(locale));
            fill(db, "bet_uid COLLATE \"C\"");
        }
        db.expect(&search(), "400");
    }
}

#[test]
fn a_parallel_statement_names_the_databases_collation() {
    let Some(cluster) = Cluster::with_locales("") else { return };
    let db = &mut cluster.create_database("danish", "LOCALE 'da_DK.UTF-8'");
    db.run("CREATE EXTENSION bet_uid");
    fill(db, "bet_uid");
    for leader in ["on", "off"] {
        let copy = format!(
            "{PARALLEL}; SET parallel_leader_participation = {leader};
             CREATE TABLE copy AS SELECT * FROM t WHERE bet_uid_within(id, left(id, 16), '(,)')"
        );
        assert!(db.fails(&copy, "42P21").message().contains("da_DK"));
    }
}

#[test]
fn a_live_key_and_its_foreign_key_change_collation_with_no_rewrite() {
    let Some(cluster) = Cluster::with_locales("") else { return };
    let page = Page::read("docs/collations.md");
    cluster.create_database("english", "LOCALE 'en_US.UTF-8'").run("CREATE EXTENSION bet_uid");
    let db = &mut cluster.try_connect("dbname=english").unwrap();
    page.section("Declare the key with `COLLATE \"C\"`").run_in(&cluster, db);
    let (tables, change) = page.section("Change a live key").split();
    tables.run_in(&cluster, db);
    db.run("CREATE INDEX ON legs (bet_id)");

    let files = "SELECT pg_relation_filenode('bets'), pg_relation_filenode('legs')";
    let before = db.run(files);
    let book = format!(
        "BEGIN; INSERT INTO bets VALUES (gen_bet_uid('{SERVICE}')); INSERT INTO legs SELECT max(id) FROM bets; COMMIT"
    );
    let writers = writers::during_in(&cluster, "dbname=english", &[&book, &book], || {
        change.replace("'5s'", "'100s'").run_in(&cluster, db)
    });
    db.expect(files, &before);
    db.expect(
        "SELECT count(*), min(pg_collation_for(id)), min(pg_collation_for(bet_id)) FROM bets JOIN legs ON bet_id = id",
        &format!("{} | \"C\" | \"C\"", writers::total(&writers)),
    );
    db.fails(&format!("INSERT INTO legs VALUES ('{BET}')"), "23503");
}
