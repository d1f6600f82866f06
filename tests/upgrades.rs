//! Every released install script works with today's library, and updates to today's catalog.

use crate::support::*;

#[test]
fn each_release_updates_to_a_fresh_install_with_its_data_whole() {
    let versions = cluster::offer_released();
    assert!(!versions.is_empty());
    for version in versions {
        let cluster = Cluster::bare("");
        let (old, fresh) = (&mut cluster.connect(), &mut cluster.create_database("fresh", ""));
        let create = "SET search_path = ''; CREATE SCHEMA ids; CREATE EXTENSION bet_uid SCHEMA ids";
        fresh.run(create);
        old.run(&format!("{create} VERSION 'frozen.{version}'"));
        let digest = ledger::create(old);
        old.run("ALTER EXTENSION bet_uid UPDATE");
        ledger::assert_same_catalog(old, fresh);
        ledger::check(old, &digest);
    }
}
