//! Only the current version is trusted, however the files were installed.

use std::fs;

use crate::support::*;

#[test]
fn with_the_main_control_file_alone_an_owner_needs_the_manuals_step() {
    cluster::offer_released();
    let control = |version| {
        cluster::folder("--sharedir").join(format!("extension/bet_uid--{version}.control"))
    };
    let cluster = Cluster::bare("");
    let owner = &mut portable::owned_database(&cluster, "owned", "");
    let [current, earlier] =
        [VERSION, "0.3.0"].map(|version| format!("CREATE EXTENSION bet_uid VERSION '{version}'"));

    fs::remove_file(control(VERSION)).unwrap();
    fs::remove_file(cluster::folder("--pkglibdir").join(format!("bet_uid-{VERSION}.so"))).unwrap();
    for create in [&current, &earlier] {
        owner.fails(create, "42501");
    }
    fs::write(control("0.3.0"), "trusted = true").unwrap();
    let page = Page::read("docs/install.md").section("With cargo-pgrx");
    // The step would also remove the control files that the tests added.
    let step = page.blocks("sh")[1].replace("bet_uid--*", "bet_uid--0*");
    shell(&scratch(), &format!("PATH=$BET_UID_BIN:$PATH; {step}"));
    owner.fails(&earlier, "42501");
    owner.run(&current);
    owner.expect(ledger::LIBRARIES, &format!("$libdir/bet_uid-{VERSION}"));
}

#[test]
fn installing_ends_the_trust_in_other_native_versions() {
    let left = shell(
        &scratch(),
        &format!(
            "cp scripts/install $DIR; cd $DIR; export PG_CONFIG=$BET_UID_BIN/pg_config DESTDIR=$DIR/root
             mkdir lib extension; touch lib/bet_uid.so extension/bet_uid--{{1.0.0,1.0.0+sql}}.control; echo {} >major
             ./install >&2; rm extension/*; touch extension/bet_uid--2.0.0.control; ./install >&2
             ls $DESTDIR$($PG_CONFIG --sharedir)/extension",
            cluster::major()
        ),
    );
    assert_eq!(left, "bet_uid--1.0.0+sql.control\nbet_uid--2.0.0.control");
}
