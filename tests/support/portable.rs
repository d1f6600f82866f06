//! The files of the SQL edition.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Once, OnceLock};

use super::releases::{self, Release};
use super::{Cluster, Db, VERSION, cluster, run};

pub const LATER: &str = "99.0.0";

/// What `make portable` writes, for this version or for [`LATER`].
pub fn folder(version: &str) -> PathBuf {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    let built = BUILT.get_or_init(|| {
        let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("portable");
        for version in [VERSION, LATER] {
            run(Command::new("scripts/portable").arg(folder.join(version)).arg(version));
        }
        folder
    });
    built.join(version)
}

pub fn script(name: &str) -> String {
    fs::read_to_string(folder(VERSION).join(name)).unwrap()
}

/// Each earlier release of this edition, and its `bet_uid.sql`.
pub fn released() -> Vec<(String, String)> {
    let file_of = |release: Release| {
        let script = release.scripts.iter().find(|script| script.name.ends_with("/bet_uid.sql"))?;
        Some((release.version, script.read()))
    };
    releases::earlier().into_iter().filter_map(file_of).collect()
}

/// Leaves the files of every release beside the native control file, as installing both editions does.
pub fn offer() {
    static OFFERED: Once = Once::new();
    OFFERED.call_once(|| {
        let extensions = cluster::folder("--sharedir").join("extension");
        for file in fs::read_dir(folder(VERSION).join("extension")).unwrap().map(Result::unwrap) {
            if file.file_name() != "bet_uid.control" {
                fs::copy(file.path(), extensions.join(file.file_name())).unwrap();
            }
        }
        for (release, file) in released() {
            let script = file.split("$script$").nth(1).unwrap();
            let script = script.replace(
                "as_extension CONSTANT boolean := false",
                "as_extension CONSTANT boolean := true",
            );
            fs::write(extensions.join(format!("bet_uid--{release}+sql.sql")), script).unwrap();
            fs::write(
                extensions.join(format!("bet_uid--{release}+sql.control")),
                "superuser = false",
            )
            .unwrap();
        }
    });
}

/// A new database and its schema `ids`, which belong to `owner`, who is no superuser.
pub fn owned_database(cluster: &Cluster, name: &str, options: &str) -> Db {
    let mut db = cluster.connect();
    for role in ["owner", "app"] {
        if db.run(&format!("SELECT to_regrole('{role}')")) == "NULL" {
            db.run(&format!("CREATE ROLE {role} LOGIN"));
        }
    }
    cluster.create_database(name, &format!("OWNER owner {options}"));
    let mut owner = cluster.try_connect(&format!("dbname={name} user=owner")).unwrap();
    owner.run("CREATE SCHEMA ids; GRANT USAGE ON SCHEMA ids TO PUBLIC; SET search_path = ids");
    owner
}
