//! What we ship, built for the server that `PG_CONFIG` names and unpacked outside the checkout.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

use crate::support::*;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A folder that a server can read.
fn scratch() -> TempDir {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir_in("/tmp").unwrap()
}

/// Runs a script in the checkout, with the folder as `$DIR`.
fn shell(dir: &TempDir, script: &str) -> String {
    run(Command::new("bash").args(["-euc", script]).env("DIR", dir.path()).env_remove("MAKEFLAGS"))
}

#[test]
fn each_way_of_installing_runs_the_readme_on_a_clean_server() {
    let dir = scratch();
    let bin = shell(&dir, "$PG_CONFIG --bindir");
    if !bin.starts_with("/usr/lib/postgresql/") {
        return skip("PG_CONFIG names no server in Debian's layout");
    }
    shell(
        &dir,
        "scripts/package $DIR/out; cd $DIR/out; sha256sum --check --strict *.sha256
         mkdir $DIR/root $DIR/unpacked; tar xf *.tar.gz -C $DIR/unpacked --strip-components 1
         cp -R --parents $($PG_CONFIG --bindir --pkglibdir --sharedir) $DIR/root",
    );
    let major = bin.split('/').nth(4).unwrap();
    let fields = shell(&dir, "dpkg-deb -f $DIR/out/*.deb Package Version Depends");
    let start = format!(
        "Package: postgresql-{major}-bet-uid\nVersion: {VERSION}\nDepends: postgresql-{major}, libc6 (>= 2."
    );
    assert!(fields.starts_with(&start), "{fields}");

    for install in [
        "dpkg-deb -x $DIR/out/*.deb $DIR/root",
        &format!("cd / && PG_CONFIG=$DIR/root{bin}/pg_config $DIR/unpacked/install"),
        "make install DESTDIR=$DIR/root",
    ] {
        shell(&dir, "make uninstall DESTDIR=$DIR/root");
        assert_eq!(shell(&dir, "find $DIR/root -name 'bet_uid*'"), "");
        let cluster = Cluster::empty(dir.path().join(format!("root{bin}"))).initdb().start(&[]);
        assert!(cluster.connect().try_run("CREATE EXTENSION bet_uid").is_err());
        shell(&dir, install);
        Page::read("README.md").run(&cluster);
    }
    let mismatch = "echo 13 > $DIR/unpacked/major; ! DESTDIR=$DIR/root $DIR/unpacked/install 2>&1";
    assert!(shell(&dir, mismatch).contains("this build is for PostgreSQL 13"));
}

#[test]
fn the_source_archive_describes_itself() {
    if find_tool(&[".git"]).is_none() {
        return;
    }
    let dir = scratch();
    let meta = shell(&dir, "scripts/dist $DIR >&2 && cd $DIR && unzip -q *.zip && cat */META.json");
    let meta: serde_json::Value = serde_json::from_str(&meta).unwrap();
    let extension = &meta["provides"]["bet_uid"];
    let root = dir.path().join(format!("bet_uid-{}", meta["version"].as_str().unwrap()));
    let manifest = fs::read_to_string(root.join("Cargo.toml")).unwrap();
    assert!(manifest.contains(&format!("\nversion = {}\n", extension["version"])));
    for file in [&extension["file"], &extension["docfile"]] {
        assert!(root.join(file.as_str().unwrap()).exists(), "{file}");
    }
}
