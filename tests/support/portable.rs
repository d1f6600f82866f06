//! The files of the SQL edition.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use super::{Cluster, Db, VERSION, run};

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
    std::fs::read_to_string(folder(VERSION).join(name)).unwrap()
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
