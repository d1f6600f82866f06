//! The CSV recipe of `docs/migrating.md`: every row is booked as written or listed with its cause,
//! or else the file is refused with its line.

use crate::support::*;

const OTHER: &str = "wp9dvdgp4wfqmxq4-01krrh9c2e5d8f1g4h7j0k3m6n";
const DIRTY: &str = "id,stake
wp9dvdgp4wfqmxq4-01krrh7xn3qq5e69gn58wkjt38,10
WP9DVDGP4WFQMXQ4-01KRRH9C2E5D8F1G4H7J0K3M6N,20.50
  wp9dvdgp4wfqmxq4-01krrhb0000000000000000001\u{a0} , 30
,40
wp9dvdgp4wfqmxq4-01krrh,50
wp9dvdgp4wfqmxq4-01KRRH7XN3QQ5E69GN58WKJT38,60
wp9dvdgp4wfqmxq4-01krrhb0000000000000000002,NaN
";

fn recipe() -> Page {
    Page::read("docs/migrating.md").section("Import a dirty CSV file")
}

fn server() -> Cluster {
    let cluster = Cluster::new();
    recipe().split().0.run(&cluster);
    cluster
}

/// Pastes the recipe into psql, which goes on after an error, and returns its errors.
fn import(cluster: &Cluster, file: &[u8], options: &str) -> String {
    cluster.connect().run("TRUNCATE bets, rejected");
    let script = recipe().blocks("sql")[1..].concat().replace("csv,", &format!("csv, {options}"));
    std::fs::write(cluster.dir().join("bets.csv"), file).unwrap();
    std::fs::write(cluster.dir().join("import.sql"), script).unwrap();
    let output = cluster.command("psql").args(["-Xqf", "import.sql"]).output().unwrap();
    String::from_utf8_lossy(&output.stderr).into()
}

#[test]
fn a_dirty_file_gives_the_same_rows_however_it_was_saved() {
    let cluster = server();
    let db = &mut cluster.connect();
    let mut check = || {
        db.expect("SELECT stake FROM bets ORDER BY id", "10\n20.50\n30");
        db.expect(
            "SELECT line, stake, cause FROM rejected ORDER BY line",
            "5 | 40 | Wrong length: expected 43 characters, found 0.\n\
             6 | 50 | Wrong length: expected 43 characters, found 23.\n\
             7 | 60 | This ID is booked already.\n\
             8 | NaN | The stake is not plain digits with at most two decimals.",
        );
    };
    std::fs::write(cluster.dir().join("bets.csv"), DIRTY).unwrap();
    recipe().split().1.run(&cluster);
    check();

    let quoted: String =
        DIRTY.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect();
    for (file, options) in [
        (format!("\u{feff}{quoted}").into_bytes(), ""),
        (DIRTY.trim_end().replace('\n', "\r\n").into(), ""),
        (DIRTY.replace("id,stake", "ID, Stake").replace(',', ";").into(), "DELIMITER ';',"),
        (DIRTY.chars().map(|char| char as u8).collect(), "ENCODING 'WIN1252',"),
        (format!("Bets of May\n{DIRTY}").into(), "HEADER,"),
    ] {
        assert_eq!(import(&cluster, &file, options), "");
        check();
    }
}

#[test]
fn a_file_that_could_be_misread_is_refused_with_its_line() {
    let cluster = server();
    let (start, end) = (format!("id,stake\n{BET},10\n"), format!("{OTHER},20\n"));
    for (file, line, cause) in [
        (format!("{start}{OTHER},1\u{0}000\n"), 3, "0xff"),
        (format!("{start}\0{end}"), 3, "0xff"),
        (format!("{start}\\.\n{end}"), 3, "0xff"),
        (format!("{start}{OTHER},1,5\n"), 3, "extra data"),
        (format!("{start}\n{end}"), 3, "missing data"),
        (format!("id;stake\n{OTHER};20\n"), 1, "missing data"),
        (format!("id,odds\n{end}"), 1, "header_is_id_stake"),
        (format!("id,\n{end}"), 1, "header_is_id_stake"),
        (format!("stake,id\n20,{OTHER}\n"), 1, "header_is_id_stake"),
        (format!("{BET},10\n{end}"), 1, "header_is_id_stake"),
    ] {
        let error = import(&cluster, file.as_bytes(), "");
        assert!(error.contains(&format!("import, line {line}")), "{file:?}: {error}");
        assert!(error.contains(cause), "{file:?}: {error}");
        cluster.connect().expect("SELECT count(*) FROM bets", "0");
    }
}

#[test]
fn a_doubtful_stake_is_listed_as_written() {
    let cluster = server();
    let db = &mut cluster.connect();
    if has_icu(db) {
        // Here a no-break space counts as white space, which a cast to numeric does not take.
        db.run("ALTER TABLE import ALTER stake TYPE text COLLATE \"en-x-icu\"");
    }
    let huge = "9".repeat(200_000);
    let stakes =
        ["Infinity", "-5", "1e3", "1.234", "1,5", "$5", "5\n0", "5\u{a0}", "1 000", "٥", "", &huge];
    let rows = stakes.map(|stake| format!("{BET},\"{stake}\"\n")).concat();
    assert_eq!(import(&cluster, format!("id,stake\n{rows}{OTHER},\n").as_bytes(), ""), "");
    db.expect("SELECT count(*) FROM bets", "0");
    db.expect("SELECT stake FROM rejected ORDER BY line", &(stakes.join("\n") + "\n"));
}
