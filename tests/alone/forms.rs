//! `docs/sql-edition.md`: each form of the SQL edition, its update, its dumps, and its way to native.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::support::*;

#[derive(Clone, Copy, PartialEq, Debug)]
enum Form {
    Native,
    Files,
    Tle,
    Plain,
}

/// Has the server offer one form as `bet_uid`, until it is dropped.
struct Host {
    control: PathBuf,
    native: String,
}

impl Host {
    fn new() -> Self {
        let control = cluster::folder("--sharedir").join("extension/bet_uid.control");
        Self { native: fs::read_to_string(&control).unwrap(), control }
    }

    fn offer(&self, form: Form, version: &str) {
        fs::write(&self.control, &self.native).unwrap();
        match form {
            Form::Native => {}
            Form::Files => {
                let files = portable::folder(version).join("extension/.");
                run(Command::new("cp").arg("-R").arg(files).arg(self.control.parent().unwrap()));
            }
            Form::Tle | Form::Plain => fs::remove_file(&self.control).unwrap(),
        }
    }

    /// What a user does before `CREATE EXTENSION` or `ALTER EXTENSION UPDATE`, or in their place.
    fn prepare(&self, cluster: &Cluster, database: &str, form: Form, version: &str) {
        self.offer(form, version);
        let owner = &mut cluster.try_connect(&format!("dbname={database} user=owner")).unwrap();
        let script = |name| fs::read_to_string(portable::folder(version).join(name)).unwrap();
        if form == Form::Tle {
            let superuser = &mut cluster.try_connect(&format!("dbname={database}")).unwrap();
            superuser.run("CREATE EXTENSION IF NOT EXISTS pg_tle; GRANT pgtle_admin TO owner");
            owner.run(&script("bet_uid_tle.sql").repeat(2));
        } else if form == Form::Plain {
            owner.run(&format!("SET search_path = ids; {}", script("bet_uid.sql")));
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.offer(Form::Native, VERSION);
    }
}

fn server() -> (Cluster, Vec<Form>) {
    let mut forms = vec![Form::Native, Form::Files, Form::Plain];
    if !cluster::folder("--pkglibdir").join("pg_tle.so").exists() {
        skip("the pg_tle form, as this server lacks pg_tle");
        return (Cluster::bare(""), forms);
    }
    forms.push(Form::Tle);
    (Cluster::bare("shared_preload_libraries = pg_tle"), forms)
}

fn database(cluster: &Cluster, name: &str) -> Db {
    let owner = portable::owned_database(cluster, name, "");
    cluster
        .try_connect(&format!("dbname={name}"))
        .unwrap()
        .run("GRANT ALL ON SCHEMA public TO owner");
    owner
}

fn install(host: &Host, cluster: &Cluster, name: &str, form: Form) -> Db {
    let mut owner = database(cluster, name);
    host.prepare(cluster, name, form, VERSION);
    if form != Form::Plain {
        owner.run("CREATE EXTENSION bet_uid SCHEMA ids");
    }
    owner
}

fn page(heading: &str) -> Page {
    Page::read("docs/sql-edition.md").section(heading)
}

const GRANT: &str = "REVOKE ALL ON FUNCTION ids.gen_ulid_v7() FROM PUBLIC; GRANT ALL ON FUNCTION ids.gen_ulid_v7() TO app;
    GRANT SELECT ON public.bets TO app";

fn check(cluster: &Cluster, name: &str, digest: &str) {
    let db = &mut cluster.try_connect(&format!("dbname={name}")).unwrap();
    db.expect(
        "SELECT has_function_privilege(role, 'ids.gen_ulid_v7()', 'EXECUTE'), has_table_privilege(role, 'public.bets', 'SELECT')
         FROM unnest('{app,public}'::name[]) role",
        "t | t\nf | f",
    );
    ledger::check(db, digest);
}

/// Runs a shell block of the page on these two databases.
fn restore(cluster: &Cluster, block: &str, from: &str, to: &str) {
    let mut bash = cluster.command("/bin/bash");
    bash.env("PATH", format!("{}:/usr/bin:/bin", cluster::bin().display()))
        .env("SOURCE", from)
        .env("TARGET", to);
    run(bash.args(["-euo", "pipefail", "-c", block]));
}

#[test]
fn one_migration_runs_on_each_form_and_each_takes_an_update() {
    let (host, (cluster, forms)) = (Host::new(), server());
    for form in forms {
        let name = format!("{form:?}").to_lowercase();
        let owner = &mut install(&host, &cluster, &name, form);
        page("One migration for every host").run_in(&cluster, owner);
        if form != Form::Native {
            host.prepare(&cluster, &name, form, portable::LATER);
            if form != Form::Plain {
                owner.run("ALTER EXTENSION bet_uid UPDATE");
            }
            owner.expect(
                "INSERT INTO bets (stake) VALUES (1) RETURNING _bet_uid_sql_edition()",
                portable::LATER,
            );
        }
    }
}

#[test]
fn a_native_dump_restores_on_each_form() {
    let (host, (cluster, forms)) = (Host::new(), server());
    let digest = ledger::create(&mut install(&host, &cluster, "source", Form::Native));
    cluster.try_connect("dbname=source").unwrap().run(GRANT);
    for form in forms {
        let name = format!("{form:?}").to_lowercase();
        let owner = &mut database(&cluster, &name);
        host.prepare(&cluster, &name, form, VERSION);
        if form != Form::Plain {
            owner.run("DROP SCHEMA ids");
        }
        // Only a superuser can change the grants on native functions.
        let user = if form == Form::Native { "postgres" } else { "owner" };
        let block = page("Dumps").blocks("sh")[usize::from(form == Form::Plain)]
            .replace("-d ", &format!("-U {user} -d "));
        restore(&cluster, &block, "source", &name);
        check(&cluster, &name, &digest);
    }
}

#[test]
fn each_form_becomes_native_in_place_and_through_a_dump() {
    let (host, (cluster, forms)) = (Host::new(), server());
    let fresh = &mut cluster.create_database("fresh", "");
    fresh.run("CREATE SCHEMA ids; CREATE EXTENSION bet_uid SCHEMA ids");
    for form in forms.into_iter().skip(1) {
        let [name, copy, again] =
            ["", "_copy", "_again"].map(|suffix| format!("{form:?}{suffix}").to_lowercase());
        let owner = &mut install(&host, &cluster, &name, form);
        let digest = ledger::create(owner);
        owner.run(GRANT);
        let files = owner.run(ledger::FILES);
        let superuser = &mut cluster.try_connect(&format!("dbname={name}")).unwrap();
        superuser.fails(&portable::script("to_native.sql"), "55000");

        host.offer(Form::Native, VERSION);
        let page = page("Dumps");
        let restored = &mut cluster.create_database(&copy, "");
        restore(&cluster, page.blocks("sh")[0], &name, &copy);
        if form == Form::Plain {
            restored.run(&portable::script("to_native.sql"));
        }
        superuser.run(&portable::script("to_native.sql"));
        owner.expect(ledger::FILES, &files);
        cluster.create_database(&again, "");
        restore(&cluster, page.blocks("sh")[0], &name, &again);

        for database in [&name, &copy, &again] {
            check(&cluster, database, &digest);
            let db = &mut cluster.try_connect(&format!("dbname={database}")).unwrap();
            db.run("UPDATE pg_proc SET proacl = NULL WHERE proname = 'gen_ulid_v7'");
            ledger::assert_same_catalog(db, fresh);
        }
    }
}

#[test]
fn the_form_for_pg_tle_calls_no_code_of_a_hostile_owner() {
    let (host, (cluster, forms)) = (Host::new(), server());
    if !forms.contains(&Form::Tle) {
        return;
    }
    host.offer(Form::Tle, VERSION);
    let server = Shadowed::new(cluster);
    let [this, later] = [VERSION, portable::LATER].map(|version| {
        fs::read_to_string(portable::folder(version).join("bet_uid_tle.sql")).unwrap()
    });
    let superuser = &mut server.database("");
    for step in [
        "CREATE EXTENSION pg_tle",
        &this,
        "CREATE EXTENSION bet_uid",
        &later,
        "SET search_path = pg_catalog",
        "ALTER EXTENSION bet_uid UPDATE",
    ] {
        superuser.run(step);
        assert_eq!(server.catches(), 0, "{step:.200}");
    }
}
