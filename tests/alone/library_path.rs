//! The library outside the server's own folder, where PostgreSQL 18 can find it.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::support::*;

/// Takes the library out of the server's own folder until it is dropped.
pub struct SetAside {
    pub home: PathBuf,
    aside: PathBuf,
}

impl SetAside {
    pub fn new() -> Self {
        let home = cluster::folder("--pkglibdir").join("bet_uid.so");
        let aside = home.with_extension("current");
        fs::rename(&home, &aside).unwrap();
        Self { home, aside }
    }
}

impl Drop for SetAside {
    fn drop(&mut self) {
        fs::rename(&self.aside, &self.home).unwrap();
    }
}

/// A folder with what the Dockerfile's stage `extension` copies from the build.
fn volume() -> TempDir {
    let dir = scratch();
    let stage = shell(&dir, "PG_CONFIG=$(scripts/find-postgres ${MAJOR:-}) scripts/build");
    let dockerfile = read("Dockerfile");
    let stage_lines = dockerfile.lines().skip_while(|line| !line.ends_with("AS extension")).skip(1);
    for copy in stage_lines.map_while(|line| line.strip_prefix("COPY --from=build ")) {
        let (from, to) = copy.split_once(' ').unwrap();
        let from = from.replace("/src/", "./").replace("/stage/", &format!("{stage}/"));
        shell(&dir, &format!("mkdir -p $(dirname $DIR{to}); cp -RT {from} $DIR{to}"));
    }
    shell(&dir, "chmod -R a+rX $DIR");
    dir
}

#[test]
fn an_extension_volume_serves_new_databases_and_those_that_had_the_library_elsewhere() {
    if cluster::major() < 18 {
        return skip("extension_control_path, which came with PostgreSQL 18");
    }
    let mut cluster = Cluster::bare("");
    let create = "CREATE SCHEMA ids; CREATE EXTENSION bet_uid SCHEMA ids";
    let earlier = format!("{create} {}", cluster::through_each_release());
    let updated = format!("{earlier}; ALTER EXTENSION bet_uid UPDATE");
    let mut digests = Vec::new();
    for (name, history) in [("installed", create), ("updated", &updated), ("earlier", &earlier)] {
        let db = &mut cluster.create_database(name, "");
        db.run(history);
        digests.push((name, ledger::create(db)));
    }
    cluster.stop("fast");

    let volume = volume();
    let _library = SetAside::new();
    let settings = Page::read("docs/install.md").section("As an extension volume").blocks("ini")[0]
        .replace("/extensions/bet-uid", volume.path().to_str().unwrap());
    // The server's own folder has our scripts too, and must not stand in for the volume's.
    let only_the_volume = settings.replace("$system:", "");
    let cluster = cluster.configure(&only_the_volume).start(&[]);

    let owner = &mut portable::owned_database(&cluster, "fresh", "");
    owner.run("CREATE EXTENSION bet_uid SCHEMA ids");
    let connect = |name| cluster.try_connect(&format!("dbname={name}")).unwrap();
    digests.push(("fresh", ledger::create(&mut connect("fresh"))));
    // An update to 0.4.0 tied the library to the server's own folder. The next one frees it.
    connect("earlier").fails("SELECT ids.gen_ulid()", "58P01");
    connect("earlier").run("ALTER EXTENSION bet_uid UPDATE");

    for (name, digest) in digests {
        let db = &mut connect(name);
        // The check needs amcheck.
        db.run("SET extension_control_path = '$system'");
        ledger::check(db, &digest);
        db.expect_plan("SELECT * FROM public.events WHERE ids.ulid_time(id) = now()", "Index Cond");
    }
}
