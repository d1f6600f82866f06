//! Nothing that we ask a superuser to run calls the code of a database's owner, whatever that owner has
//! put on the search path. `tests/alone/forms.rs` tries the same with pg_tle.

use std::fs;

use crate::support::*;

const CREATE: &str = "CREATE EXTENSION bet_uid";
const UPDATE: &str = "ALTER EXTENSION bet_uid UPDATE";
const GENERATOR: &str = "sql/plpgsql_gen_ulid.sql";

fn server() -> Shadowed {
    cluster::offer_released();
    portable::offer();
    Shadowed::new(Cluster::bare(""))
}

/// Creates a generator of ULIDs in PL/pgSQL.
fn generator(name: &str, result: &str) -> String {
    read(GENERATOR).replacen(
        "gen_ulid() RETURNS pg_catalog.uuid",
        &format!("{name}() RETURNS {result}"),
        1,
    )
}

/// Runs a shell script as the superuser, and returns whether no statement of it failed.
fn succeeds(server: &Shadowed, script: &str) -> bool {
    let mut bash = server.cluster.command("/bin/bash");
    bash.env("PATH", format!("{}:/usr/bin:/bin", cluster::bin().display()));
    bash.env("PGDATABASE", server.newest()).args(["-euo", "pipefail", "-c", script]);
    let output = bash.output().unwrap();
    output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("ERROR")
}

#[test]
fn the_files_of_0_3_0_are_caught() {
    if find_tool(".git").is_none() {
        return;
    }
    let server = server();
    let dir = scratch();
    shell(
        &dir,
        "git archive 6d9d8f2 | tar x -C $DIR; $DIR/scripts/portable $DIR; chmod -R a+rX $DIR",
    );
    let dir = dir.path().display();
    for script in [
        Page::read(&format!("{dir}/CHANGELOG.md")).blocks("sh")[0],
        &format!("psql -Xf {dir}/to_native.sql"),
        &format!("psql -Xf {dir}/bet_uid_tle.sql"),
        &format!("psql -Xf {dir}/{GENERATOR} -c 'SELECT public.gen_ulid()'"),
    ] {
        let before = server.catches();
        server.database("");
        succeeds(&server, script);
        assert!(server.catches() > before, "{script}");
    }
}

#[test]
fn every_script_is_safe() {
    let server = server();
    let [plain, to_native, tle] =
        ["bet_uid.sql", "to_native.sql", "bet_uid_tle.sql"].map(portable::script);
    let files = format!("{CREATE} VERSION '{VERSION}+sql'");
    // What the owner runs, and then the superuser.
    let mut cases = vec![
        (String::new(), CREATE.to_owned()),
        (String::new(), files.clone()),
        (String::new(), format!("{plain} {plain} {to_native}")),
        (String::new(), read(GENERATOR) + "SELECT public.gen_ulid()"),
        (plain.clone(), to_native.clone()),
        (files, to_native),
    ];
    for release in cluster::offer_released() {
        cases.push((format!("{CREATE} VERSION 'frozen.{release}'"), UPDATE.into()));
    }
    for (release, file) in portable::released() {
        cases.push((
            format!("{CREATE} VERSION '{release}+sql'"),
            format!("{UPDATE} TO '{VERSION}+sql'"),
        ));
        cases.push((
            String::new(),
            format!("SET search_path = public; {file} RESET search_path; {plain}"),
        ));
    }
    for (setup, script) in cases {
        server.database(&setup).run(&script);
        assert_eq!(server.catches(), 0, "{script:.200}");
    }

    let impostor = "CREATE SCHEMA pgtle; CREATE FUNCTION pgtle.available_extension_versions(OUT name name, OUT version text)
        BEGIN ATOMIC SELECT current_user, '' WHERE caught(); END";
    server.database(impostor).fails(&tle, "55000");
    assert_eq!(server.catches(), 0);
}

#[test]
fn every_hint_of_a_script_is_safe_and_works() {
    let server = server();
    let plain = portable::script("bet_uid.sql");
    let namesake = "CREATE FUNCTION is_ulid_key(text) RETURNS boolean RETURN caught()";
    for (setup, script, sqlstate, afterwards) in [
        (
            generator("gen_ulid", "uuid")
                + "CREATE TABLE orders (id pg_catalog.uuid DEFAULT gen_ulid())",
            CREATE,
            "42723",
            "SELECT public.gen_ulid_v7()",
        ),
        (generator("gen_ulid", "text"), CREATE, "42723", "SELECT ids.gen_ulid_v7()"),
        (
            "CREATE DOMAIN bet_uid AS text CHECK (caught())".into(),
            CREATE,
            "42710",
            "SELECT ids.gen_ulid()",
        ),
        (format!("{CREATE} VERSION 'frozen.0.3.0'; {namesake}"), UPDATE, "42723", UPDATE),
        (namesake.into(), &plain, "42723", &plain),
        (plain.clone(), &plain, "42723", &plain),
    ] {
        let superuser = &mut server.database(&setup);
        superuser.follow_hint(script, sqlstate);
        superuser.run(afterwards);
        assert_eq!(server.catches(), 0, "{setup:.200}");
    }
}

/// The shell scripts for a page's commands that follow a mention of a superuser, or are written for one.
fn commands(page: &str) -> Vec<String> {
    let in_psql = |sql: &str| format!("psql -X <<'SQL'\n{sql}\nSQL");
    let mut commands = Vec::new();
    let parts: Vec<_> = page.split("```").collect();
    for pair in parts.chunks(2) {
        let paragraphs: Vec<_> = pair[0].trim().split("\n\n").collect();
        for paragraph in paragraphs
            .iter()
            .filter(|paragraph| paragraph.contains("superuser") || paragraph.contains("adopt_"))
        {
            let is_statement = |code: &&str| {
                ["SELECT ", "CALL ", "CREATE OR REPLACE FUNCTION "]
                    .iter()
                    .any(|start| code.starts_with(start))
                    && code.contains("()")
            };
            commands
                .extend(paragraph.split('`').skip(1).step_by(2).filter(is_statement).map(in_psql));
        }
        let Some((language, code)) = pair.get(1).and_then(|block| block.split_once('\n')) else {
            continue;
        };
        if paragraphs.last().unwrap().contains("superuser")
            || ["pg_catalog", "ALTER EXTENSION"].iter().any(|word| code.contains(word))
        {
            commands.push(if language == "sh" { code.into() } else { in_psql(code) });
        }
    }
    commands
}

#[test]
fn every_command_that_a_page_gives_to_a_superuser_is_safe() {
    let server = server();
    let dir = server.cluster.dir();
    fs::write(dir.join("to_native.sql"), portable::script("to_native.sql")).unwrap();

    let docs = fs::read_dir("docs").unwrap().map(|file| file.unwrap().path().display().to_string());
    let pages = docs
        .chain(["README.md".into(), "CHANGELOG.md".into()])
        .filter(|path| path.ends_with(".md"));
    let mut commands: Vec<_> = pages.flat_map(|path| commands(&read(&path))).collect();
    for expected in ["to_native.sql", "pg_database", ".adopt_gen_ulid"] {
        assert!(commands.iter().any(|command| command.contains(expected)), "{expected}");
    }
    // The page describes this form of its script in words.
    let adoption =
        commands.iter().find(|command| command.contains("RENAME TO gen_ulid_old")).unwrap();
    let lines: Vec<_> =
        adoption.lines().filter(|line| !line.starts_with("ALTER FUNCTION")).collect();
    commands.push(
        lines.join("\n").replace(
            "adopt_gen_ulid('public.gen_ulid_old",
            "adopt_generator('public.generate_ulid",
        ),
    );
    let repairs_uuidv7 = |command: &String| command.contains("'uuidv7'");
    if cluster::major() < 18 && commands.iter().any(repairs_uuidv7) {
        skip("the repair of uuidv7(), which came with PostgreSQL 18");
        commands.retain(|command| !repairs_uuidv7(command));
    }

    // A command must work after one of these, and be safe also where it fails.
    let [own, other] = ["gen_ulid", "generate_ulid"].map(|name| generator(name, "uuid"));
    let setups = [
        format!("{other} {CREATE}"),
        format!("{other} SELECT"),
        format!("{other} {own} SELECT"),
        portable::script("bet_uid.sql"),
    ];
    let impostors =
        ["public.adopt_generator", "public.adopt_gen_ulid", "ids.adopt_generator"].map(|name| {
            format!("CREATE PROCEDURE {name}(regprocedure) BEGIN ATOMIC SELECT caught(); END;")
        });
    for command in commands {
        // psql goes on after an error, so the rest must not count on the extension's being there.
        if command.contains(CREATE) || command.contains(".adopt_") {
            server.database(&format!("{other} {own} CREATE SCHEMA ids; {}", impostors.concat()));
            succeeds(&server, &command);
        }
        let works = setups.iter().any(|setup| {
            server.database(setup);
            succeeds(&server, &command)
        });
        assert_eq!((works, server.catches()), (true, 0), "{command}");
    }
}
