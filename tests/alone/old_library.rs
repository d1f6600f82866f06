//! An update from each release while connections still have its library loaded.

use std::fs;
use std::process::Command;

use crate::library_path::SetAside;
use crate::support::releases::Release;
use crate::support::*;

/// Has that commit's library in place until the result is dropped.
fn install_old_library(commit: &str) -> Option<SetAside> {
    if cluster::major() > 18 {
        skip("no earlier release builds for this major");
        return None;
    }
    let old = find_tool(&run(Command::new("scripts/old-library").arg(commit)))?;
    cluster::offer_released();
    let current = SetAside::new();
    fs::copy(old, &current.home).unwrap();
    Some(current)
}

#[test]
fn an_update_fails_no_insert_and_rewrites_nothing() {
    let releases = releases::earlier();
    let settings = ["", "shared_preload_libraries = bet_uid"];
    for (Release { version, commit, .. }, settings) in
        releases.iter().flat_map(|release| settings.map(|setting| (release, setting)))
    {
        let Some(old_library) = install_old_library(commit) else { return };
        let cluster = Cluster::bare(settings);
        let db = &mut cluster.connect();
        db.run(&format!(
            "CREATE SCHEMA ids; CREATE ROLE app; CREATE ROLE stranger;
             GRANT USAGE ON SCHEMA ids TO PUBLIC;
             CREATE FUNCTION ids.old() RETURNS uuid RETURN gen_random_uuid();
             CREATE TABLE adopted (id uuid DEFAULT ids.old());
             CREATE EXTENSION bet_uid SCHEMA ids VERSION '{version}'; CALL ids.adopt_gen_ulid('ids.old()');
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
            new_writers = writers::during(&cluster, &[write; 2], || {
                drop(db.run("ALTER EXTENSION bet_uid UPDATE"))
            });
        });
        writers.append(&mut new_writers);
        assert_eq!([&grants, ledger::FILES].map(|sql| db.run(sql)), before);
        db.expect(
            "SELECT count(DISTINCT id) FROM public.adopted",
            &writers::total(&writers).to_string(),
        );
        db.fails("SET ROLE stranger; SELECT ids.gen_ulid()", "42501");

        let ids: Vec<_> = (0..400)
            .map(|turn| writers[turn % 4].0.run("SELECT ids.gen_monotonic_ulid()"))
            .collect();
        assert!(ids.is_sorted_by(|a, b| a < b));
        for (writer, _) in &mut writers {
            writer.expect("RESET ROLE; SELECT ids.is_ulid(ids.gen_ulid_text())", "t");
            writer.expect_plan(
                "SELECT * FROM public.events WHERE ids.ulid_time(id) = now()",
                "Index Cond",
            );
        }
        let pid = writers[0].0.run("SELECT pg_backend_pid()");
        let maps = db.run(&format!("SELECT pg_read_file('/proc/{pid}/maps')"));
        assert!(
            maps.contains("bet_uid.so (deleted)"),
            "the first writer never had the old library"
        );
    }
}

#[test]
fn the_reference_of_each_release_gives_its_results_after_an_update() {
    for Release { version, commit, .. } in &releases::earlier() {
        let Some(old_library) = install_old_library(commit) else { return };
        let cluster = Cluster::bare("");
        cluster.connect().run(&format!("CREATE EXTENSION bet_uid VERSION '{version}'"));
        drop(old_library);
        cluster.connect().run("ALTER EXTENSION bet_uid UPDATE");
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
