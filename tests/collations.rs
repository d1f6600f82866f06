//! Collations that put the alphabet in another order.

use std::process::Command;

use crate::support::*;

/// One ID for each pair of digits at the end of the time.
fn fill(db: &mut Db, column: &str) {
    db.run(&format!(
        "DROP TABLE IF EXISTS t; CREATE TABLE t (id {column} PRIMARY KEY);
         INSERT INTO t SELECT gen_bet_uid('{SERVICE}', to_timestamp(n / 1000.0)) FROM generate_series(0, 1023) n"
    ));
}

fn has_icu(db: &mut Db) -> bool {
    let has_icu = db
        .number("SELECT count(*) FROM pg_collation WHERE collprovider = 'i' AND collname ~ '^da'")
        > 0;
    if !has_icu {
        skip("the ICU cases, as this server was built without ICU");
    }
    has_icu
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
    db.run("CREATE COLLATION \"numeric-x-icu\" (provider = icu, locale = '@colNumeric=yes')");
    for column in ["bet_uid", "char(43)"] {
        for language in ["en", "de", "fr", "ja"] {
            fill(db, &format!("{column} COLLATE \"{language}-x-icu\""));
            db.expect(&search(), "400");
        }
        for language in ["da", "nb", "cs", "hu", "et", "lt", "numeric"] {
            fill(db, &format!("{column} COLLATE \"{language}-x-icu\""));
            let error = db.fails(&search(), "42P21");
            assert!(error.message().contains(&format!("\"{language}-x-icu\"")), "{error}");
            db.expect(&search().replace("(id,", "(id COLLATE \"C\","), "400");
        }
    }
}

#[test]
fn create_extension_warns_of_the_databases_collation() {
    if find_tool("/usr/share/i18n/locales/da_DK").is_none() {
        return;
    }
    let cluster = Cluster::empty(cluster::bin()).initdb();
    let locales = cluster.dir().to_owned();
    for locale in ["en_US", "da_DK", "cs_CZ"] {
        let output = locales.join(format!("{locale}.UTF-8"));
        run(Command::new("localedef").args(["-f", "UTF-8", "-i", locale]).arg(output));
    }
    let cluster = cluster.start(&[("LOCPATH", locales.as_os_str())]);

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
