//! Every released install script works with today's library, and updates to today's catalog.

use std::fs;

use crate::support::*;

#[test]
fn each_release_updates_to_a_fresh_install_with_its_data_whole() {
    let shared = cluster::folder("--sharedir");
    let scripts: Vec<_> =
        fs::read_dir("sql/released").unwrap().map(|file| file.unwrap().path()).collect();
    assert!(!scripts.is_empty());
    for script in scripts {
        let version =
            script.file_stem().unwrap().to_str().unwrap().strip_prefix("bet_uid--").unwrap();
        // Today's script may bear the same version, so the frozen one gets an alias and an empty step.
        let install = |name: String, sql: &[u8]| {
            fs::write(shared.join(format!("extension/bet_uid--{name}.sql")), sql).unwrap();
        };
        install(format!("frozen.{version}"), &fs::read(&script).unwrap());
        install(format!("frozen.{version}--{version}"), b"");

        let cluster = Cluster::bare("");
        let (old, fresh) = (&mut cluster.connect(), &mut cluster.create_database("fresh", ""));
        let create = "SET search_path = ''; CREATE SCHEMA ids; CREATE EXTENSION bet_uid SCHEMA ids";
        fresh.run(create);
        old.run(&format!("{create} VERSION 'frozen.{version}'"));
        let digest = ledger::create(old);
        old.run("ALTER EXTENSION bet_uid UPDATE");

        let [updated, expected] = [&mut *old, fresh].map(|db| db.run(ledger::CATALOG));
        let difference = updated.lines().zip(expected.lines()).find(|(a, b)| a != b);
        assert!(
            updated == expected,
            "{version} needs a new version and an upgrade step: {difference:?}"
        );
        ledger::check(old, &digest);
    }
}
