//! What we ship, built for the server that `PG_CONFIG` names and unpacked outside the checkout.

use std::fs;

use crate::support::*;

#[test]
fn each_way_of_installing_runs_the_readme_on_a_clean_server() {
    let private = cluster::bin().display().to_string();
    let Some((prefix, bin)) = private.find("/usr/lib/postgresql/").map(|at| private.split_at(at))
    else {
        return skip("this server is not in Debian's layout");
    };
    let dir = scratch();
    shell(
        &dir,
        &format!(
            "scripts/package $DIR/out; cd $DIR/out; sha256sum --check --strict *.sha256
             mkdir $DIR/root $DIR/unpacked; tar xf *.tar.gz -C $DIR/unpacked --strip-components 1
             cd {prefix}; cp -R --parents usr/lib usr/share $DIR/root"
        ),
    );
    let target = format!("PG_CONFIG=$DIR/root{bin}/pg_config");
    let major = bin.split('/').nth(4).unwrap();
    let fields = shell(&dir, "dpkg-deb -f $DIR/out/*.deb Package Version Depends");
    let start = format!(
        "Package: postgresql-{major}-bet-uid\nVersion: {VERSION}\nDepends: postgresql-{major}, libc6 (>= 2."
    );
    assert!(fields.starts_with(&start), "{fields}");

    for install in [
        "dpkg-deb -x $DIR/out/*.deb $DIR/root",
        &format!("cd / && {target} $DIR/unpacked/install"),
        &format!(
            "make install DESTDIR=$DIR/staged PG_CONFIG=$(scripts/find-postgres); cp -R $(find $DIR/staged -name usr) $DIR/root"
        ),
    ] {
        shell(&dir, &format!("make uninstall {target}"));
        assert_eq!(shell(&dir, "find $DIR/root -name 'bet_uid*'"), "");
        let cluster = Cluster::empty(dir.path().join(format!("root{bin}"))).initdb().start(&[]);
        assert!(cluster.connect().try_run("CREATE EXTENSION bet_uid").is_err());
        shell(&dir, install);
        Page::read("README.md").run(&cluster);
    }
    let mismatch = format!("echo 13 > $DIR/unpacked/major; ! {target} $DIR/unpacked/install 2>&1");
    assert!(shell(&dir, &mismatch).contains("this build is for PostgreSQL 13"));
}

#[test]
fn the_source_archive_describes_itself() {
    if find_tool(".git").is_none() {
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
