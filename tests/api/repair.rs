//! The repair of `docs/migrating.md`: bets get new IDs, and every row that names one follows.

use crate::existing_column::ledger;
use crate::realistic::{self, recipe};
use crate::support::*;

/// By their stakes: a valid ID and another spelling of it, one that can be repaired, one that
/// cannot, and two bad spellings of one ID.
const DIRTY_BETS: &str = "INSERT INTO bets VALUES
    ('wp9dvdgp4wfqmxq4-01krrh7xn3qq5e69gn58wkjt38', 1), ('wp9dvdgp4wfqmxq4-01KRRH7XN3QQ5E69GN58WKJT38', 2),
    ('wp9dvdgp4wfqmxq4_01krrh9c2e5d8f1g4h7j0k3m6n', 3), ('01krrh9c2e5d8f1g4h7j0k3m6n', 4),
    ('wp9dvdgp4wfqmxq4_01krrhb0000000000000000001', 5), ('WP9DVDGP4WFQMXQ4-01krrhb0000000000000000001', 6)";

/// Gives each bet that has a stake a leg, a payout and a row in the wallet, of the same amount.
const NAME_THE_BETS: &str = "INSERT INTO legs SELECT id, stake FROM bets WHERE stake > 0;
    INSERT INTO payouts SELECT id, stake FROM bets WHERE stake > 0;
    INSERT INTO wallet SELECT 'bet', id, stake FROM bets WHERE stake > 0";

/// How many bets still have all three.
const WHOLE_BETS: &str = "SELECT count(*) FROM bets
    JOIN legs ON legs.bet_id = id AND legs.stake = bets.stake
    JOIN payouts ON payouts.bet_id = id AND payouts.amount = bets.stake
    JOIN wallet ON trx_id = id AND wallet.amount = bets.stake";

/// A realistic ledger, as its owner sees it, and the recipe's two steps.
struct Repair {
    cluster: Cluster,
    db: Db,
    list: Page,
    rename: Page,
}

impl Repair {
    fn of(recipe: &Page, key_type: &str, bets: &str) -> Self {
        let (cluster, mut db) = ledger(key_type, "timestamp");
        let (tables, steps) = recipe.replace("bet_id text", &format!("bet_id {key_type}")).split();
        tables.run_in(&cluster, &mut db);
        db.run(&format!(
            "ALTER TABLE payouts ENABLE ROW LEVEL SECURITY; ALTER TABLE wallet ENABLE ROW LEVEL SECURITY;
             {bets}; {NAME_THE_BETS}"
        ));
        let (list, rename) = steps.split();
        Self { cluster, db, list, rename }
    }

    fn of_dirty_bets(key_type: &str) -> Self {
        Self::of(&recipe("Repair the old IDs"), key_type, DIRTY_BETS)
    }
}

/// The query for the IDs that the reader must decide on.
fn undecided(list: &Page) -> String {
    format!("SELECT bad FROM ({}) listed", list.statements().pop().unwrap().sql.replace(';', ""))
}

fn decide(db: &mut Db) {
    db.run(&format!("UPDATE repairs SET good = gen_bet_uid('{SERVICE}') WHERE good IS NULL"));
}

/// The second step: the constraint, the statements between BEGIN and COMMIT, and the validation.
fn statements(rename: &Page) -> [String; 3] {
    let all: Vec<_> = rename.statements().into_iter().map(|statement| statement.sql).collect();
    let [constrain, _begin, updates @ .., _commit, validate] = &all[..] else { panic!("{all:?}") };
    [constrain.clone(), updates.concat(), validate.clone()]
}

#[test]
fn bets_are_repaired_under_writes_and_no_row_loses_its_bet() {
    for key_type in ["text", "varchar(50)", "char(43)"] {
        let Repair { cluster, mut db, list, rename } = Repair::of_dirty_bets(key_type);
        let db = &mut db;
        db.run("INSERT INTO wallet SELECT 'deposit', id, 99 FROM bets WHERE stake = 4");
        let insert = format!("INSERT INTO bets VALUES (gen_bet_uid('{SERVICE}'), 0)");
        // This fails in any snapshot that has a bet's new ID and the wallet's old one.
        let audit = format!("SELECT 1 / (count = 6)::int FROM ({WHOLE_BETS}) whole");
        let writers = writers::during(&cluster, &[&insert, &insert, &audit], || {
            list.run_in(&cluster, db);
            db.expect(
                &format!("SELECT stake FROM bets WHERE id IN ({}) ORDER BY 1", undecided(&list)),
                "2\n4\n5\n6",
            );
            let may_be_booked_twice = format!("{} WHERE taken IS NOT NULL", undecided(&list));
            db.expect(
                &format!("SELECT stake FROM bets WHERE id IN ({may_be_booked_twice}) ORDER BY 1"),
                "2\n5\n6",
            );
            // Bad rows can be updated for as long as the decisions take.
            db.run("UPDATE bets SET stake = stake WHERE stake > 0");
            decide(db);
            rename.run_in(&cluster, db);
        });
        db.expect("SELECT count(*) FROM bets", &(6 + writers::total(&writers[..2])).to_string());
        db.expect(
            "SELECT id FROM bets WHERE stake IN (1, 3) ORDER BY stake",
            &format!("{BET}\n{SERVICE}-01krrh9c2e5d8f1g4h7j0k3m6n"),
        );
        db.expect(WHOLE_BETS, "6");
        db.expect("SELECT trx_id FROM wallet WHERE kind = 'deposit'", "01krrh9c2e5d8f1g4h7j0k3m6n");
        db.fails("INSERT INTO bets VALUES ('bad')", "23514");
        realistic::assert_whole_and_hidden(db);
    }
}

#[test]
fn the_repair_reads_only_the_bad_rows_while_their_updates_fail() {
    for key_type in ["text", "varchar(50)", "char(43)"] {
        let Repair { cluster, mut db, list, rename } = Repair::of_dirty_bets(key_type);
        db.run(&format!(
            "INSERT INTO bets SELECT gen_bet_uid('{SERVICE}'), 0 FROM generate_series(1, 10000);
             INSERT INTO legs SELECT id, 0 FROM bets; ANALYZE"
        ));
        list.run_in(&cluster, &mut db);
        let [constrain, updates, _] = statements(&rename);
        db.run(&constrain);
        db.fails("UPDATE bets SET stake = 3 WHERE stake = 3", "23514");
        let read = realistic::rows_read(&mut db, |db| drop(db.run(&updates)));
        assert!((1..100).contains(&read), "{key_type}: {read}");
        db.run("UPDATE bets SET stake = 3 WHERE stake = 3");
    }
}

#[test]
fn a_repair_that_stopped_ends_on_the_second_round() {
    let Repair { cluster, mut db, list, rename } = Repair::of_dirty_bets("text");
    let [constrain, updates, validate] = statements(&rename);
    list.run_in(&cluster, &mut db);
    db.run(&format!("INSERT INTO bets VALUES ('{SERVICE}_01krrhb0000000000000000002', 7)"));
    db.run(&constrain);
    db.run(&updates);
    db.fails(&validate, "23514");

    db.run("ALTER TABLE repairs RENAME TO first_repairs");
    list.run_in(&cluster, &mut db);
    decide(&mut db);
    db.run(&updates);
    db.run(&validate);
    db.expect(
        "SELECT id FROM bets WHERE stake = 7",
        &format!("{SERVICE}-01krrhb0000000000000000002"),
    );
    db.expect(WHOLE_BETS, "6");

    // A program that read an old ID before the repair.
    db.run("INSERT INTO wallet SELECT 'bet', bad, 0 FROM repairs");
    db.run(&updates);
    db.expect("SELECT count(*) FROM wallet WHERE trx_id NOT IN (SELECT id FROM bets)", "0");
}

#[test]
fn a_foreign_key_with_no_action_follows_or_fails_the_whole_repair() {
    for rule in ["", "ON UPDATE RESTRICT", "DEFERRABLE INITIALLY DEFERRED"] {
        let Repair { cluster, mut db, list, rename } = Repair::of_dirty_bets("text");
        db.run(&format!(
            "CREATE TABLE voids (bet_id text UNIQUE REFERENCES bets {rule}); INSERT INTO voids SELECT id FROM bets"
        ));
        list.run_in(&cluster, &mut db);
        decide(&mut db);
        let [constrain, updates, validate] = statements(&rename);
        db.run(&constrain);
        let is_restrict_violation = rule.contains("RESTRICT") && cluster::major() >= 18;
        db.fails(&updates, if is_restrict_violation { "23001" } else { "23503" });
        db.expect(&format!("{WHOLE_BETS} WHERE NOT is_bet_uid(id)"), "5");

        let paid = updates.lines().next().unwrap();
        let voided = paid.replace("WITH paid", ", voided").replace("payouts", "voids");
        db.run(&updates.replace(paid, &format!("{paid}{voided}")));
        db.run(&validate);
        db.expect(&format!("{WHOLE_BETS} JOIN voids ON voids.bet_id = id"), "6");
    }
}

#[test]
fn nothing_is_asked_of_foreign_keys_when_there_is_nothing_to_repair() {
    let clean = format!("INSERT INTO bets VALUES ('{BET}', 1)");
    let Repair { cluster, mut db, list, rename } =
        Repair::of(&recipe("Repair the old IDs"), "text", &clean);
    db.run("CREATE TABLE notes (plain text REFERENCES bets, nulled text REFERENCES bets ON UPDATE SET NULL)");
    list.run_in(&cluster, &mut db);
    rename.run_in(&cluster, &mut db);
    db.expect(WHOLE_BETS, "1");
    db.fails("INSERT INTO bets VALUES ('bad')", "23514");
}

#[test]
fn a_foreign_key_that_would_lose_or_slow_a_repair_stops_it() {
    let Repair { cluster, mut db, list, .. } = Repair::of_dirty_bets("text");
    let list = &list.statements()[0].sql;
    for (action, index) in
        [("SET NULL", "UNIQUE"), ("SET DEFAULT", "UNIQUE"), ("NO ACTION", ""), ("CASCADE", "")]
    {
        db.run(&format!(
            "CREATE TABLE notes (bet text {index} REFERENCES bets ON UPDATE {action})"
        ));
        assert!(db.fails(list, "55000").message().ends_with(": notes_bet_fkey"));
        db.run("DROP TABLE notes");
    }
    let cascade = "ON UPDATE CASCADE ON DELETE CASCADE";
    let child = format!("CREATE TABLE child (id text PRIMARY KEY REFERENCES bets {cascade})");
    let parted = format!(
        "{child} PARTITION BY HASH (id); CREATE TABLE part PARTITION OF child FOR VALUES WITH (MODULUS 1, REMAINDER 0)"
    );
    let heir = "CREATE TABLE child (PRIMARY KEY (id)) INHERITS (bets)".to_owned();
    for (setup, reference, is_unfit) in [
        (&child, "child ON UPDATE SET NULL".to_owned(), true),
        (&child, "child".to_owned(), false),
        (&child, format!("child {cascade} NOT VALID"), true),
        (&child, format!("child {cascade}"), false),
        (&heir, "child ON UPDATE SET NULL".to_owned(), true),
        (&parted, format!("part {cascade}"), true),
        (&parted, format!("child {cascade}"), cluster::major() == 14),
    ] {
        db.run(&format!(
            "BEGIN; {setup}; CREATE TABLE notes (bet text UNIQUE);
             ALTER TABLE notes ADD FOREIGN KEY (bet) REFERENCES {reference}"
        ));
        if is_unfit {
            assert!(db.fails(list, "55000").message().ends_with(": notes_bet_fkey"));
        } else {
            db.run(list);
        }
        db.run("ROLLBACK");
    }
    // This one does not refer to the ID.
    db.run("ALTER TABLE bets ADD UNIQUE (stake); CREATE TABLE odd (stake numeric REFERENCES bets (stake))");
    cluster.connect().run("CREATE PUBLICATION everything FOR ALL TABLES");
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
        let mut recipe =
            recipe("Repair the old IDs").replace("bet_uid_inspect(bad) ->> 'normalized'", repair);
        for column in ["id", "good"] {
            recipe = recipe.replace(&format!("is_bet_uid({column})"), &check.replace('…', column));
        }
        // One ULID in both cases, one as it may be pasted, and one after another prefix.
        let key = |last: char| format!("{prefix}{time}{last:0>20}");
        let bets = format!(
            "INSERT INTO bets VALUES ('{}', 1), ('{prefix}01kRRH{:0>20}', 2), (E' {prefix}OlkRRH{:0>20}\\r', 3),
                                     ('usr_{time}{:0>20}', 4)",
            key('1'), 1, 3, 4
        );
        let Repair { cluster, mut db, list, rename } = Repair::of(&recipe, "text", &bets);
        list.run_in(&cluster, &mut db);
        db.run("DELETE FROM payouts WHERE amount IN (2, 4)");
        let undecided = undecided(&list);
        db.expect(
            &format!("DELETE FROM bets WHERE id IN ({undecided}) AND stake IN (2, 4) RETURNING 1"),
            "1\n1",
        );
        rename.run_in(&cluster, &mut db);
        db.expect("SELECT id FROM bets ORDER BY stake", &format!("{}\n{}", key('1'), key('3')));
        db.expect(WHOLE_BETS, "2");
        realistic::assert_whole_and_hidden(&mut db);
    }
}
