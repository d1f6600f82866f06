//! The files get through the tools and the settings that they are loaded with.
//! `tests/clients` loads them with real tools.

use crate::support::*;

/// What some migration tool or driver rewrites in this line, even inside quotes or a comment.
fn placeholder(line: &str) -> Option<&'static str> {
    // Knex and Sequelize; psycopg; Flyway and Liquibase; JDBC.
    let marks = ["?", "%", "${", "{call ", "{fn ", "{d ", "{t ", "{ts ", "{oj ", "{escape "];
    // SQLAlchemy and Alembic.
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let has_name = format!(" {line}").as_bytes().array_windows().any(|&[before, colon, after]| {
        colon == b':' && in_word(after) && !in_word(before) && before != b':'
    });
    marks.into_iter().find(|mark| line.contains(mark)).or(has_name.then_some(":name"))
}

#[test]
fn no_file_has_what_a_tool_takes_for_a_placeholder() {
    assert_eq!(["a = :b", "a::b := c"].map(placeholder), [Some(":name"), None]);
    let extension = format!("extension/bet_uid--{VERSION}+sql.sql");
    for file in ["bet_uid.sql", "bet_uid_tle.sql", "to_native.sql", &extension] {
        let script = portable::script(file);
        let found: Vec<_> =
            script.lines().filter_map(|line| Some((placeholder(line)?, line))).collect();
        assert!(script.is_ascii() && found.is_empty(), "{file}: {found:#?}");
    }
}

#[test]
fn it_installs_updates_and_runs_under_strict_or_old_settings() {
    let cluster = Cluster::bare("");
    let mut settings = vec!["plpgsql.extra_errors = 'all'", "quote_all_identifiers = on"];
    // PostgreSQL 19 has only standard strings.
    if cluster.connect().major() < 19 {
        settings.push("standard_conforming_strings = off");
    }
    for (n, setting) in settings.iter().enumerate() {
        let owner = &mut portable::owned_database(&cluster, &format!("owned{n}"), "");
        owner.run(&format!("SET {setting}"));
        owner.run(&portable::script("bet_uid.sql"));
        owner.run(&portable::script("bet_uid.sql"));
        owner.expect(
            &format!(
                "SELECT bet_uid_time(upper('{BET}')), ulid_from_text(ulid_to_text('{UUID}')),
                        bet_uid_within(gen_bet_uid('{SERVICE}')::bet_uid, '{SERVICE}', '(,)')"
            ),
            &format!("{TIME} | {UUID} | t"),
        );
        owner.fails("SELECT bet_uid_time('bad')", "22P02");
        assert_eq!(owner.warnings().len(), 0, "{setting}");
    }
}
