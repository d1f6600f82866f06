//! An earlier release's library, which takes part if `BASELINE` names its file.

use std::fs;

use crate::support::{Cluster, Db, cluster};

pub fn is_given() -> bool {
    std::env::var_os("BASELINE").is_some()
}

/// Connections that load the library during `work` get the earlier one, and keep it.
pub fn during<T>(work: impl FnOnce() -> T) -> Option<T> {
    let baseline = std::env::var_os("BASELINE")?;
    let home = cluster::folder("--pkglibdir").join("bet_uid.so");
    let aside = home.with_extension("aside");
    fs::rename(&home, &aside).unwrap();
    fs::copy(baseline, &home).unwrap();
    let result = work();
    fs::rename(&aside, &home).unwrap();
    Some(result)
}

pub fn connect(cluster: &Cluster) -> Option<Db> {
    during(|| {
        let mut db = cluster.connect();
        db.run("SELECT gen_ulid()");
        db
    })
}
