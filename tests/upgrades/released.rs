//! What was released stays as it was.

use std::collections::BTreeMap;
use std::fs;

use tempfile::TempDir;

use crate::support::*;

#[test]
fn each_released_script_has_its_checksum_and_no_script_is_unlisted() {
    let dir = scratch();
    let mut expected = vec![
        "list".to_owned(),
        format!("bet_uid--{VERSION}.sql"),
        format!("{VERSION}/bet_uid.sql"),
    ];
    for script in releases::all().into_iter().flat_map(|release| release.scripts) {
        let name = script.name;
        let sha256 = shell(&dir, &format!("sha256sum <sql/released/{name} | cut -d' ' -f1"));
        assert_eq!(sha256, script.sha256, "sql/released/{name} is released, so undo the change");
        expected.push(name);
    }
    let files = shell(&dir, "find sql/released -type f -printf '%P\\n'");
    for file in files.lines() {
        assert!(expected.contains(&file.to_owned()), "sql/released/list does not name {file}");
    }
}

#[test]
fn each_listed_commit_has_its_version_and_its_script() {
    if find_tool(".git").is_none() {
        return;
    }
    let dir = scratch();
    for releases::Release { version, commit, .. } in releases::all() {
        let script = format!("sql/released/bet_uid--{version}.sql");
        shell(&dir, &format!("git show {commit}:{script} | cmp - {script}"));
        let manifest = shell(&dir, &format!("git show {commit}:Cargo.toml"));
        assert!(manifest.contains(&format!("\nversion = \"{version}\"\n")), "{commit}");
    }
}

#[test]
fn the_frozen_scripts_are_current() {
    let built = cluster::folder("--sharedir").join(format!("extension/bet_uid--{VERSION}.sql"));
    let script = read(built.to_str().unwrap());
    let native = format!("sql/released/bet_uid--{VERSION}.sql");
    let is_released = releases::all().iter().any(|release| release.version == VERSION);
    let remedy = if is_released { "raise the version in Cargo.toml" } else { "run make freeze" };

    let mut files = vec![
        (native.clone(), script.clone()),
        (format!("sql/released/{VERSION}/bet_uid.sql"), portable::script("bet_uid.sql")),
    ];
    for release in releases::earlier() {
        files.push((format!("sql/bet_uid--{}--{VERSION}.sql", release.version), script.clone()));
    }
    for (path, expected) in files {
        assert!(fs::read_to_string(&path).ok() == Some(expected), "{path} is stale, so {remedy}");
    }
    assert!(read("src/lib.rs").contains(&native), "{remedy}");
}

/// A git repository with all that `make freeze` needs, at this version, and with a change to the SQL.
fn changed_checkout(version: &str) -> TempDir {
    let dir = scratch();
    shell(
        &dir,
        &format!(
            "cp -R --parents .gitignore Cargo.toml Makefile pgrx-config scripts sql src/lib.rs $DIR; cd $DIR
             sed -i 's/^version = .*/version = \"{version}\"/' Cargo.toml
             echo '-- A change.' >>sql/shared/domains.sql
             git init -q; git config user.name test; git config user.email test@localhost
             git add .; git commit -qm test"
        ),
    );
    dir
}

#[test]
fn make_freeze_refuses_a_released_version() {
    for release in releases::all() {
        let dir = changed_checkout(&release.version);
        let said = shell(&dir, "cd $DIR; ! make freeze 2>&1");
        assert!(said.contains(&format!("{} is released", release.version)), "{said}");
        assert_eq!(shell(&dir, "git -C $DIR status --porcelain"), "");
    }
}

#[test]
fn make_release_lists_a_frozen_commit_once() {
    let dir = changed_checkout(portable::LATER);
    assert!(shell(&dir, "cd $DIR; ! make release 2>&1").contains("commit everything first"));
    shell(&dir, "cd $DIR; git add .; git commit -qm frozen; make release");

    let commit = shell(&dir, "git -C $DIR rev-parse HEAD");
    let entry = shell(&dir, "tail -n 3 $DIR/sql/released/list");
    assert!(entry.starts_with(&format!("{} {commit}\n", portable::LATER)), "{entry}");
    shell(&dir, "cd $DIR/sql/released; grep '^ ' list | sha256sum --check --strict");
    for target in ["freeze", "release"] {
        assert!(shell(&dir, &format!("cd $DIR; ! make {target} 2>&1")).contains("is released"));
    }
}

/// A database calls today's library with the types of its own release until it is updated. If those
/// differed, the library would take a number for a pointer.
#[test]
fn no_symbol_has_changed_its_types_since_a_release_declared_it() {
    // `char(n)` is passed as `text` is.
    const SYMBOLS: &str = "SELECT DISTINCT prosrc,
            replace(array_to_string(proargtypes::regtype[] || prorettype::regtype, ','), 'character', 'text')
        FROM pg_proc WHERE pronamespace = 'public'::regnamespace AND probin IS NOT NULL";
    let cluster = Cluster::bare("");
    let db = &mut cluster.connect();
    let mut first_declared = BTreeMap::new();
    for version in cluster::offer_released().into_iter().chain([VERSION.into()]) {
        let create = format!("CREATE EXTENSION bet_uid VERSION '{version}'");
        let symbols = db.run(&format!("BEGIN; {create}; {SYMBOLS}; ROLLBACK"));
        assert!(symbols.lines().count() > 20);
        for (symbol, types) in symbols.lines().map(|line| line.split_once(" | ").unwrap()) {
            let (release, released_types) = first_declared
                .entry(symbol.to_owned())
                .or_insert_with(|| (version.clone(), types.to_owned()));
            assert_eq!(types, released_types, "{symbol} in {version} and in {release}");
        }
    }

    // The library may export a symbol that only an earlier release declares. A build with assertions
    // tells its types.
    for (symbol, (release, released_types)) in first_declared {
        let declaration = format!(
            "CREATE FUNCTION pg_temp.{symbol}() RETURNS text LANGUAGE c AS 'bet_uid', 'types_of_{symbol}'"
        );
        if let Err(error) = db.try_run(&declaration) {
            assert_eq!(error.code().unwrap().code(), "42883", "{error:?}");
            continue;
        }
        let types = db.run(&format!(
            "SELECT array_to_string(string_to_array(pg_temp.{symbol}(), ',')::regtype[], ',')"
        ));
        assert_eq!(types, released_types, "{symbol} in the library and in {release}");
    }
}
