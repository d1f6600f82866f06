//! What we ship, built for the major under test and unpacked outside the checkout.

use std::fs;

use crate::support::*;

/// A folder with the packages in `out`, the tarball's files in `unpacked`, and a copy of the server in
/// `root`; and where that server's programs are within it.
fn packaged() -> Option<(tempfile::TempDir, String)> {
    let private = cluster::bin().display().to_string();
    let Some((prefix, bin)) = private.find("/usr/lib/postgresql/").map(|at| private.split_at(at))
    else {
        server_lacks("Debian's layout");
        return None;
    };
    let dir = scratch();
    shell(
        &dir,
        &format!(
            "scripts/package $DIR/out; cd $DIR/out; sha256sum --check --strict *.sha256
             mkdir $DIR/root $DIR/unpacked; tar xf *.tar.gz -C $DIR/unpacked --strip-components 1
             cd {prefix}; cp -R --parents usr/lib usr/share $DIR/root; find $DIR/root -name 'bet_uid*' -delete"
        ),
    );
    Some((dir, bin.into()))
}

#[test]
fn each_way_of_installing_runs_the_readme_on_a_clean_server() {
    let Some((dir, bin)) = packaged() else { return };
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
        "make install PROFILE=$BET_UID_PROFILE DESTDIR=$DIR/staged PG_CONFIG=$(scripts/find-postgres ${MAJOR:-}); cp -R $(find $DIR/staged -name usr) $DIR/root",
    ] {
        shell(&dir, &format!("make uninstall {target}; rm -rf $DIR/root/usr/share/doc"));
        assert_eq!(shell(&dir, "find $DIR/root -name 'bet_uid*'"), "");
        let cluster = Cluster::empty(dir.path().join(format!("root{bin}"))).initdb().start(&[]);
        assert!(cluster.connect().try_run("CREATE EXTENSION bet_uid").is_err());
        shell(&dir, install);
        Page::read("README.md").section("Give a table a key").run(&cluster);
        let server = format!("PGHOST={} PGPORT=5432 PGUSER=postgres", cluster.dir().display());
        assert!(
            shell(&dir, &format!("{server} make installcheck {target}")).contains("bet_uid works")
        );
    }
    let listed = shell(
        &dir,
        "dpkg-deb -c $DIR/out/*.deb | grep -o '[^ ]*$' | sed 's/.gz$//'; tar tf $DIR/out/*.tar.gz",
    );
    for file in
        ["sql/plpgsql_gen_ulid.sql", "portable/to_native.sql", "docs/reference.md", "NOTICES"]
    {
        assert_eq!(listed.lines().filter(|line| line.ends_with(file)).count(), 2, "{file}");
    }
    let notices = shell(&dir, "cat $DIR/unpacked/doc/NOTICES");
    assert!(
        ["== pgrx v", "== chacha20 v", "Permission is hereby granted"]
            .iter()
            .all(|name| notices.contains(name))
    );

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

#[test]
#[ignore = "make test-packages runs it"]
fn lintian_finds_no_error_but_the_missing_address() {
    let Some((dir, _)) = packaged() else { return };
    let report =
        shell(&dir, "lintian --allow-root --fail-on none --tag-display-limit 0 $DIR/out/*.deb");
    let errors: Vec<_> = report.lines().filter(|line| line.starts_with("E:")).collect();
    assert!(
        errors
            .iter()
            .all(|error| error.contains("bet_uid developers") || error.contains("contact")),
        "{report}"
    );
}

#[test]
#[ignore = "make test-packages runs it"]
fn the_pgxn_client_installs_checks_and_loads_the_archive() {
    let Some((dir, bin)) = packaged() else { return };
    let cluster = Cluster::empty(dir.path().join(format!("root{bin}"))).initdb().start(&[]);
    let server = format!("-h {} -p 5432 -U postgres -d postgres", cluster.dir().display());
    let output = shell(
        &dir,
        &format!(
            "archive=$(scripts/dist $DIR/out); unset MAJOR; cd $DIR; mkdir -p $(root{bin}/pg_config --libdir)
             pgxn() {{ command pgxn $1 --pg_config $DIR/root{bin}/pg_config \"${{@:2}}\" $archive; }}
             pgxn install --nosudo; pgxn check {server}; pgxn load {server}"
        ),
    );
    assert!(output.contains("bet_uid works"), "{output}");
    cluster.connect().expect("SELECT gen_ulid() < gen_ulid()", "t");
}
