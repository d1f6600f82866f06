//! The import recipe of `docs/migrating.md`: every staged row is booked, or stays with its cause.

use crate::realistic::{self, session};
use crate::support::*;

const DIRTY: &str = "\u{feff}wp9dvdgp4wfqmxq4-01krrh7xn3qq5e69gn58wkjt38,1
WP9DVDGP4WFQMXQ4-01KRRH9C2E5D8F1G4H7J0K3M6N,2.50
  wp9dvdgp4wfqmxq4-01krrhb0000000000000000001\u{a0} , 3
,4
\"\",5
wp9dvdgp4wfqmxq4-01krrh,6
wp9dvdgp4wfqmxq4-01krrhb0000000000000000002,7
wp9dvdgp4wfqmxq4_01krrhb0000000000000000002,8
wp9dvdgp4wfqmxq4-01KRRHB0000000000000000003,9
";

/// A realistic table with one bet, the dirty rows in `staging`, and the rest of the recipe.
fn staged() -> (Cluster, Db, Page) {
    let cluster = Cluster::new();
    let mut db = session(&cluster);
    let (tables, rest) = Page::read("docs/migrating.md").section("Import a dirty CSV file").split();
    tables.run_in(&cluster, &mut db);
    db.run(&realistic::furnish("bet_uid COLLATE \"C\""));
    db.run(&format!("INSERT INTO bets VALUES ('{SERVICE}-01krrhb0000000000000000003', 100)"));
    db.copy_in("COPY staging FROM STDIN (FORMAT csv)", DIRTY).unwrap();
    (cluster, db, rest)
}

#[test]
fn each_row_is_booked_or_listed_with_its_cause() {
    let (cluster, mut db, import) = staged();
    let listing = import.statements().pop().unwrap().sql.replace(';', "");
    // A second run changes nothing.
    for _ in 0..2 {
        import.run_in(&cluster, &mut db);
        db.expect(
            "SELECT right(id, 26), stake FROM bets ORDER BY id",
            "01krrh7xn3qq5e69gn58wkjt38 | 1\n\
             01krrh9c2e5d8f1g4h7j0k3m6n | 2.50\n\
             01krrhb0000000000000000001 | 3\n\
             01krrhb0000000000000000003 | 100",
        );
        db.expect(
            &format!("SELECT stake, cause FROM ({listing}) listed ORDER BY stake"),
            "4 | The ID is missing.\n\
             5 | Wrong length: expected 43 characters, found 0.\n\
             6 | Wrong length: expected 43 characters, found 23.\n\
             7 | Several rows have this ID.\n\
             8 | Several rows have this ID.\n\
             9 | This ID is booked already.",
        );
    }
    db.run("DELETE FROM staging WHERE stake = 8");
    import.run_in(&cluster, &mut db);
    db.expect("SELECT stake FROM bets WHERE id LIKE '%02'", "7");
    realistic::assert_whole_and_hidden(&mut db);
}

#[test]
fn a_row_that_the_table_refuses_loses_no_other() {
    let (_cluster, mut db, import) = staged();
    db.run("UPDATE staging SET stake = -3 WHERE stake = 3");
    // As psql does, this goes on after the error.
    let failed =
        import.statements().iter().filter(|statement| db.try_run(&statement.sql).is_err()).count();
    assert_eq!(failed, 1);
    db.expect("SELECT count(*), (SELECT count(*) FROM bets) FROM staging", "9 | 1");
    let listing = import.statements().pop().unwrap().sql.replace(';', "");
    db.expect(&format!("SELECT stake FROM ({listing}) listed WHERE cause ~ 'booked'"), "9");
}
