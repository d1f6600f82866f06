//! Every released script works with today's library, and updates to today's catalog.

mod released;

use crate::support::*;

const IN_IDS: &str = "SET search_path = ''; CREATE SCHEMA ids; CREATE EXTENSION bet_uid SCHEMA ids";
const UPDATE: &str = "ALTER EXTENSION bet_uid UPDATE";
const PUBLIC_ROUTINES: &str = "SELECT oid, proacl FROM pg_proc
    WHERE pronamespace = 'ids'::regnamespace AND proname !~ '^_bet_uid_' ORDER BY oid";

/// The ends of `CREATE EXTENSION` that give a database at an earlier release.
fn pasts() -> Vec<String> {
    let installs =
        cluster::offer_released().into_iter().map(|version| format!("VERSION '{version}'"));
    let updates =
        [format!("VERSION '0.1.0'; {UPDATE} TO '0.2.0'"), cluster::through_each_release()];
    installs.chain(updates).collect()
}

#[test]
fn each_release_updates_to_a_fresh_install_with_its_data_whole() {
    let pasts = pasts();
    let cluster = Cluster::bare("");
    let fresh = &mut cluster.create_database("fresh", "");
    fresh.run(IN_IDS);
    for (n, past) in pasts.iter().enumerate() {
        let old = &mut cluster.create_database(&format!("old{n}"), "");
        old.run(&format!("{IN_IDS} {past}"));
        let digest = ledger::create(old);
        let routines = old.run(PUBLIC_ROUTINES);
        old.expect(
            &format!(
                "BEGIN; {UPDATE}; SELECT count(*) FROM pg_locks JOIN pg_class ON oid = relation
                 WHERE pid = pg_backend_pid() AND relnamespace = 'public'::regnamespace; COMMIT"
            ),
            "0",
        );
        assert!(old.run(PUBLIC_ROUTINES).starts_with(&routines));
        ledger::assert_same_catalog(old, fresh);
        ledger::check(old, &digest);
    }
}

/// In 0.1.0 the `_within` functions were SQL. A statement that began then takes their new
/// definition for SQL too, unless the planner has inlined them or it has called them already.
#[test]
fn a_running_insert_survives_the_update_or_else_its_retry_does() {
    let cluster = Cluster::bare("");
    for (n, version) in cluster::offer_released().iter().enumerate() {
        let db = &mut cluster.create_database(&format!("old{n}"), "");
        db.run(&format!(
            "CREATE EXTENSION bet_uid VERSION '{version}'; CREATE TABLE t (id uuid); CREATE TABLE later ();
             CREATE FUNCTION slowly() RETURNS uuid LANGUAGE plpgsql AS
                 'BEGIN PERFORM pg_advisory_xact_lock(1); PERFORM FROM later; RETURN gen_ulid(); END'"
        ));
        let insert =
            "INSERT INTO t SELECT gen_ulid() WHERE ulid_within(slowly(), (SELECT tstzrange '(,)'))";
        let writer = &mut cluster.try_connect(&format!("dbname=old{n}")).unwrap();
        let outcome = std::thread::scope(|scope| {
            let mut updater = cluster.try_connect(&format!("dbname=old{n}")).unwrap();
            updater.run("SELECT pg_advisory_lock(1)");
            let running = scope.spawn(|| writer.try_run(insert));
            updater.wait_for("SELECT count(*) > 0 FROM pg_locks WHERE NOT granted");
            updater.run(UPDATE);
            drop(updater);
            running.join().unwrap()
        });
        assert_eq!(outcome.is_err(), version == "0.1.0");
        if let Err(error) = outcome {
            assert_eq!(error.code().unwrap().code(), "42601");
            writer.run(insert);
        }
        db.expect("SELECT count(*) FROM t", "1");
    }
}

#[test]
fn an_owner_can_leave_an_earlier_release_but_not_enter_one() {
    let cluster = Cluster::bare("");
    let owner = &mut portable::owned_database(&cluster, "owned", "");
    for version in cluster::offer_released() {
        owner.fails(&format!("CREATE EXTENSION bet_uid VERSION '{version}'"), "42501");
        owner.run(&format!("CREATE EXTENSION bet_uid VERSION 'frozen.{version}'; {UPDATE}"));
        owner.expect("SELECT extversion FROM pg_extension WHERE extname = 'bet_uid'", VERSION);
        owner.run("DROP EXTENSION bet_uid");
    }
    let superuser = &mut cluster.try_connect("dbname=owned").unwrap();
    superuser.run(
        "CREATE EXTENSION bet_uid SCHEMA ids VERSION '0.1.0';
         UPDATE pg_extension SET extowner = 'owner'::regrole WHERE extname = 'bet_uid'",
    );
    owner.fails(&format!("{UPDATE} TO '0.2.0'"), "42501");
    owner.run(UPDATE);
}

/// The owner can make a function of theirs a member, and give it to a role that the snapshot lacks.
#[test]
fn an_update_under_an_old_snapshot_leaves_no_native_function_to_an_ordinary_role() {
    cluster::offer_released();
    let cluster = Cluster::bare("");
    let owner = &mut portable::owned_database(&cluster, "owned", "");
    owner.run(
        "CREATE EXTENSION bet_uid VERSION 'frozen.0.3.0'; CREATE FUNCTION ulid_v7_time(id uuid) RETURNS timestamptz RETURN now();
         ALTER EXTENSION bet_uid ADD FUNCTION ulid_v7_time(uuid)",
    );
    owner.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    cluster
        .try_connect("dbname=owned")
        .unwrap()
        .run("CREATE ROLE late; ALTER FUNCTION ids.ulid_v7_time OWNER TO late");
    owner.run(&format!("{UPDATE}; COMMIT"));
    owner.expect(
        "SELECT DISTINCT proowner::regrole FROM pg_proc WHERE pronamespace = 'ids'::regnamespace",
        "postgres",
    );
}

#[test]
fn a_script_of_the_sql_edition_never_runs_as_a_superuser() {
    portable::offer();
    let cluster = Cluster::bare("");
    let owner = &mut portable::owned_database(&cluster, "owned", "");
    owner.expect(
        &format!(
            "CREATE EXTENSION bet_uid VERSION '0.2.0+sql'; {UPDATE} TO '{VERSION}+sql';
             SELECT DISTINCT proowner::regrole FROM pg_proc WHERE pronamespace = 'ids'::regnamespace"
        ),
        "owner",
    );
}

#[test]
fn each_release_of_the_sql_edition_updates_under_writes_and_then_becomes_native() {
    portable::offer();
    let cluster = Cluster::bare("");
    let [current, to_native] = ["bet_uid.sql", "to_native.sql"].map(portable::script);
    let definitions = "SELECT pg_get_functiondef(oid), obj_description(oid, 'pg_proc') FROM pg_proc
                       WHERE pronamespace = 'ids'::regnamespace ORDER BY 1";
    let model = &mut portable::owned_database(&cluster, "model", "");
    let expected = model.run(&format!("{current} {definitions}"));
    let native = &mut cluster.create_database("native", "");
    native.run(IN_IDS);

    let mut pasts = Vec::new();
    for (release, file) in portable::released() {
        let create = format!("CREATE EXTENSION bet_uid VERSION '{release}+sql'");
        pasts.extend([(file, current.clone()), (create, format!("{UPDATE} TO '{VERSION}+sql'"))]);
    }
    assert!(pasts.len() >= 4);
    for (n, (install, update)) in pasts.iter().enumerate() {
        let owner = &mut portable::owned_database(&cluster, &format!("old{n}"), "");
        let database = format!("dbname=old{n}");
        let superuser = &mut cluster.try_connect(&database).unwrap();
        owner.run(install);
        let digest = ledger::create(superuser);
        superuser.run(
            "CREATE TABLE ids.busy (LIKE public.bets INCLUDING ALL, ulid text DEFAULT ids.gen_ulid_text());
             CREATE INDEX ON ids.busy (ids.ulid_time(ulid))",
        );
        let routines = owner.run(PUBLIC_ROUTINES);
        superuser.fails(&to_native, "55000");
        let insert = ["INSERT INTO ids.busy DEFAULT VALUES"; 2];
        let writers = writers::during_in(&cluster, &database, &insert, || drop(owner.run(update)));
        superuser.expect("SELECT count(*) FROM ids.busy", &writers::total(&writers).to_string());
        assert!(owner.run(PUBLIC_ROUTINES).starts_with(&routines));
        owner.expect(definitions, &expected);
        ledger::check_readable(superuser, &digest);

        superuser.run(&to_native);
        ledger::assert_same_catalog(superuser, native);
        ledger::check(superuser, &digest);
    }
}

#[test]
fn an_earlier_release_is_dumped_as_it_is_but_must_be_updated_for_pg_upgrade() {
    let mut old = Cluster::bare("");
    let mut databases = Vec::new();
    for (n, past) in pasts().iter().enumerate() {
        let db = &mut old.create_database(&format!("old{n}"), "");
        db.run(&format!("{IN_IDS} {past}"));
        let digest = ledger::create(db);
        let restored = &mut old.create_database("restored", "");
        run(old.command("pg_dump").args(["-Fc", "-f", "dump", &format!("old{n}")]));
        run(old.command("pg_restore").args(["-e", "-d", "restored", "dump"]));
        ledger::check(restored, &digest);
        old.connect().run("DROP DATABASE restored WITH (FORCE)");
        databases.push((format!("dbname=old{n}"), digest));
    }
    let upgrade = |old: &mut Cluster| {
        old.stop("fast");
        let new = Cluster::empty(cluster::bin()).initdb();
        let mut upgrade = new.command("pg_upgrade");
        upgrade.arg("-b").arg(cluster::bin()).arg("-d").arg(old.dir().join("data"));
        let output =
            upgrade.arg("-B").arg(cluster::bin()).arg("-D").arg(new.dir().join("data")).output();
        let output = output.unwrap();
        output
            .status
            .success()
            .then_some(new)
            .ok_or_else(|| String::from_utf8_lossy(&output.stdout).into_owned())
    };
    assert!(upgrade(&mut old).is_err());

    let mut old = old.start(&[]);
    for (database, _) in &databases {
        old.try_connect(database).unwrap().run(UPDATE);
    }
    let new = upgrade(&mut old).unwrap().start(&[]);
    for (database, digest) in &databases {
        ledger::check(&mut new.try_connect(database).unwrap(), digest);
    }
}

#[test]
fn the_changelogs_statement_repairs_an_overwritten_uuidv7() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    if db.major() < 18 {
        return skip("the repair of uuidv7(), which came with PostgreSQL 18");
    }
    let definition = "SELECT pg_get_functiondef('pg_catalog.uuidv7()'::regprocedure)";
    let original = db.run(definition);
    db.run("CREATE OR REPLACE FUNCTION pg_catalog.uuidv7() RETURNS uuid PARALLEL SAFE RETURN gen_ulid_v7()");
    let changelog = read("CHANGELOG.md");
    db.run(
        changelog.split('`').find(|code| code.contains("FUNCTION pg_catalog.uuidv7()")).unwrap(),
    );
    db.expect(&format!("DROP EXTENSION bet_uid; {definition}"), &original);
}
