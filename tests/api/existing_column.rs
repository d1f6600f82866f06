//! The first recipes of `docs/migrating.md`: a CHECK for a column in use, with or without old IDs.

use crate::realistic::{self, TIME_TYPES, recipe};
use crate::support::*;

const KEY_TYPES: [&str; 3] = ["text", "varchar(50)", "char(43)"];

/// The page's table with these types, as its owner sees it.
pub fn ledger(key_type: &str, time_type: &str) -> (Cluster, Db) {
    let (cluster, mut db) = realistic::owner();
    let table = recipe("Check an existing column").split().0;
    let table = table.replace("id text", &format!("id {key_type}"));
    table.replace("timestamptz", time_type).run_in(&cluster, &mut db);
    db.run(&realistic::furnish(key_type));
    (cluster, db)
}

fn two_statements() -> Page {
    recipe("Check an existing column").split().1
}

/// A bet of stake 1 for each minute of the 100 hours before the 17th of May 2026, in UTC.
fn add_good_bets(db: &mut Db) {
    db.run(&format!(
        "INSERT INTO bets SELECT gen_bet_uid('{SERVICE}', '2026-05-17Z'::timestamptz - n * interval '1 min'), 1
         FROM generate_series(1, 6000) n"
    ));
}

fn new_bet() -> String {
    format!("INSERT INTO bets VALUES (gen_bet_uid('{SERVICE}'), 0)")
}

#[test]
fn a_clean_column_needs_two_statements_whatever_its_foreign_keys() {
    for key_type in KEY_TYPES {
        let (cluster, mut db) = ledger(key_type, "timestamp");
        db.run("CREATE TABLE notes (bet_id text REFERENCES bets ON UPDATE SET NULL)");
        add_good_bets(&mut db);
        writers::during(&cluster, &[&new_bet()], || two_statements().run_in(&cluster, &mut db));
        db.fails("INSERT INTO bets VALUES ('bad')", "23514");
        realistic::assert_whole_and_hidden(&mut db);

        recipe("Change the type").run_in(&cluster, &mut db);
        let refusal = db.fails("INSERT INTO bets VALUES ('bad')", "23514");
        assert_eq!(refusal.constraint(), Some("bet_uid_length_is_43"));
        realistic::assert_whole_and_hidden(&mut db);
    }
}

#[test]
fn after_a_failed_validation_the_bad_rows_are_listed_and_can_be_updated_again() {
    let (cluster, mut db) = ledger("char(43)", "timestamp");
    db.run(&format!("INSERT INTO bets VALUES ('{BET}', 1), ('B-17', 2)"));
    let [constrain, validate] = &two_statements().statements()[..] else { panic!("two") };
    db.run(&constrain.sql);
    db.fails(&validate.sql, "23514");
    db.fails("UPDATE bets SET stake = 3", "23514");

    let way_out = recipe("If the validation fails");
    way_out.run_in(&cluster, &mut db);
    db.run("UPDATE bets SET stake = 3");
    db.expect(
        &way_out.statements()[1].sql,
        &format!("{:43} | Wrong length: expected 43 characters, found 4.", "B-17"),
    );
}

#[test]
fn old_ids_stay_and_can_be_updated_and_a_period_uses_the_key() {
    for (key_type, (time_type, _)) in KEY_TYPES.into_iter().zip(TIME_TYPES.into_iter().cycle()) {
        let (cluster, mut db) = ledger(key_type, time_type);
        add_good_bets(&mut db);
        // The second is another spelling of an ID in the period, and the third sorts among those IDs.
        db.run(&format!(
            "INSERT INTO bets VALUES ('B-17', 1000, '2019-01-01'), (upper('{BET}'), 1000, '2026-04-30 23:59Z'),
                                     (left('{BET}', 30), 1000, '2019-01-01');
             INSERT INTO legs SELECT id, stake FROM bets WHERE stake = 1000; ANALYZE bets"
        ));
        let keep = recipe("Keep the old IDs");
        let settle = "UPDATE bets SET stake = 1000 WHERE stake = 1000";
        let (constrain, report) = keep.split();
        writers::during(&cluster, &[&new_bet(), settle], || constrain.run_in(&cluster, &mut db));
        report.run_in(&cluster, &mut db);
        for of_one_day in report.statements() {
            db.expect(&of_one_day.sql, "1440");
        }
        db.expect("SELECT count(*) FROM bets JOIN legs ON bet_id = id", "3");

        db.run("ALTER TABLE bets ALTER created_at DROP NOT NULL");
        for created_at in ["DEFAULT", "'2026-05-01 00:00Z'", "NULL"] {
            db.fails(&format!("INSERT INTO bets VALUES ('B-18', 1, {created_at})"), "23514");
        }
        db.fails("SELECT max(bet_uid_time(id)) FROM bets", "22P02");
        realistic::assert_whole_and_hidden(&mut db);
    }
}

#[test]
fn a_list_of_the_old_ids_lets_in_no_other() {
    let manual = read("docs/migrating.md");
    let listed = manual.split('`').find(|code| code.contains("OR id IN (")).unwrap();
    let (cluster, mut db) = ledger("char(43)", "timestamp");
    db.run("INSERT INTO bets VALUES ('B-17', 1), ('B-409', 1)");
    two_statements().replace("is_bet_uid(id)", listed).run_in(&cluster, &mut db);
    db.expect("UPDATE bets SET stake = 2 RETURNING stake", "2\n2");
    db.fails("INSERT INTO bets VALUES ('B-18', 1, '2019-01-01')", "23514");
}
