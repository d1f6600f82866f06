//! An update from each release while connections still have its library loaded.

use std::fs;
use std::process::Command;

use crate::library_path::SetAside;
use crate::support::releases::Release;
use crate::support::*;

const UPDATE: &str = "ALTER EXTENSION bet_uid UPDATE";

/// The releases whose libraries this run builds: those that `OLD` names, or else all.
fn chosen_releases() -> Vec<Release> {
    if cluster::major() > 18 {
        skip("the earlier libraries, as not all of them build for this major");
        return Vec::new();
    }
    let mut releases = releases::earlier();
    let chosen = std::env::var("OLD").unwrap_or_default();
    if !chosen.is_empty() {
        releases.retain(|release| chosen.split(' ').any(|version| version == release.version));
        assert!(chosen == "none" || releases.len() == chosen.split(' ').count(), "OLD={chosen}");
        skip(&format!("the libraries that OLD={chosen} leaves out"));
    }
    releases
}

/// Has that release's library in place until the result is dropped.
fn install_old_library(release: &Release) -> Option<SetAside> {
    let old = find_tool(&run(Command::new("tests/lab/old-library").arg(&release.commit)))?;
    cluster::offer_released();
    let current = SetAside::new();
    fs::copy(old, &current.home).unwrap();
    Some(current)
}

#[test]
fn an_update_fails_no_insert_and_rewrites_nothing() {
    let versions = cluster::offer_released();
    for release in chosen_releases() {
        let version = &release.version;
        let installed = format!("VERSION '{version}'");
        update_under_writes(&release, &installed, "");
        update_under_writes(&release, &installed, "shared_preload_libraries = bet_uid");
        // The updates to 0.2.0, 0.3.0 and 0.4.0 each spelt the library's path in a way of their own.
        if let Some([previous, _]) = versions.array_windows().find(|[_, next]| next == version) {
            let updated = format!("VERSION '{previous}'; {UPDATE} TO '{version}'");
            update_under_writes(&release, &updated, "");
        }
    }
}

/// `history` is how the database came to be at that release, as the end of `CREATE EXTENSION`.
fn update_under_writes(release: &Release, history: &str, settings: &str) {
    let Some(old_library) = install_old_library(release) else { return };
    println!("{history} {settings}");
    let cluster = Cluster::bare(settings);
    let db = &mut cluster.connect();
    db.run(&format!(
        "CREATE SCHEMA ids; CREATE ROLE app; CREATE ROLE stranger;
         GRANT USAGE ON SCHEMA ids TO PUBLIC;
         CREATE EXTENSION bet_uid SCHEMA ids {history};
         CREATE FUNCTION ids.old() RETURNS uuid RETURN ids.gen_ulid(now());
         CREATE TABLE adopted (id uuid DEFAULT ids.old()); CALL ids.adopt_gen_ulid('ids.old()');
         REVOKE ALL ON ALL ROUTINES IN SCHEMA ids FROM PUBLIC; GRANT ALL ON ALL ROUTINES IN SCHEMA ids TO app",
    ));
    ledger::create(db);
    db.run("GRANT ALL ON ALL TABLES IN SCHEMA public TO app");
    let grants = format!(
        "SELECT oid, proacl FROM pg_proc WHERE oid = ANY ('{}') ORDER BY 1",
        db.run(
            "SELECT array_agg(oid) FROM pg_proc WHERE pronamespace = 'ids'::regnamespace
                AND (proname !~ '^_bet_uid_' OR proname ~ '_ok$')"
        )
    );
    let before = [&grants, ledger::FILES].map(|sql| db.run(sql));

    let write = "SET ROLE app; INSERT INTO public.bets DEFAULT VALUES; INSERT INTO public.adopted DEFAULT VALUES;
        INSERT INTO public.events SELECT ids.gen_ulid() WHERE NOT EXISTS (
            SELECT FROM public.events WHERE ids.ulid_time(id) > now() + interval '1 day')";
    let mut new_writers = Vec::new();
    let mut writers = writers::during(&cluster, &[write; 2], || {
        drop(old_library);
        // The update itself runs in a connection that has the old library.
        new_writers = writers::during(&cluster, &[write; 2], || drop(db.run(UPDATE)));
    });
    writers.append(&mut new_writers);
    assert_eq!([&grants, ledger::FILES].map(|sql| db.run(sql)), before);
    db.expect(ledger::LIBRARIES, &format!("$libdir/bet_uid-{VERSION}"));
    db.expect(
        "SELECT count(DISTINCT id) FROM public.adopted",
        &writers::total(&writers).to_string(),
    );
    db.fails("SET ROLE stranger; SELECT ids.gen_ulid()", "42501");

    let ids: Vec<_> =
        (0..400).map(|turn| writers[turn % 4].0.run("SELECT ids.gen_monotonic_ulid()")).collect();
    assert!(ids.is_sorted_by(|earlier, later| earlier < later));
    for (writer, _) in &mut writers {
        writer.run("RESET ROLE");
        check_new_functions_and_plans(writer);
    }
    let pid = writers[0].0.run("SELECT pg_backend_pid()");
    let maps = db.run(&format!("SELECT pg_read_file('/proc/{pid}/maps')"));
    assert!(maps.contains("bet_uid.so (deleted)"), "the first writer never had the old library");
}

/// The old library's planner hooks are still there, and remember helpers that the update has dropped.
fn check_new_functions_and_plans(db: &mut Db) {
    db.expect("SELECT ids.is_ulid(ids.gen_ulid_text())", "t");
    db.expect(&format!("SELECT ids.bet_uid_time_or_null('{BET}')"), TIME);
    db.expect_plan("SELECT * FROM public.events WHERE ids.ulid_time(id) = now()", "Index Cond");
    // The ledger has one row an hour in May 2026.
    for (table, time) in [("events", "ids.ulid_time(id)"), ("bets", "ids.bet_uid_time(id)")] {
        for condition in [
            format!("{time}::date = '2026-05-16'"),
            format!("{time} >= date '2026-05-16' AND {time} < timestamp '2026-05-17'"),
            format!("{time} <@ tstzrange '[2026-05-16,2026-05-17)'"),
        ] {
            db.expect(&format!("SELECT count(*) FROM public.{table} WHERE {condition}"), "24");
        }
    }
}

#[test]
fn the_reference_of_each_release_gives_its_results_after_an_update() {
    for release in chosen_releases() {
        let Some(old_library) = install_old_library(&release) else { return };
        let Release { version, commit, .. } = &release;
        let cluster = Cluster::bare("");
        cluster.connect().run(&format!("CREATE EXTENSION bet_uid VERSION '{version}'"));
        drop(old_library);
        cluster.connect().run(UPDATE);
        let reference =
            run(Command::new("git").args(["show", &format!("{commit}:docs/reference.md")]));
        // Adoption now refuses a function whose IDs would change.
        let reference = reference.replace(
            "RETURNS uuid RETURN gen_random_uuid()",
            "RETURNS uuid RETURN gen_ulid(now())",
        );
        Page::parse(version, &reference).run(&cluster);
    }
}
