//! `docs/traps.md`: each trap that PostgreSQL can show, and the queries for support work.

use crate::support::*;

#[test]
fn the_traps_are_real() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    db.expect(
        "SELECT ulid_time('9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d') > now(),
                ulid_time('00c1e7a2-3b7d-4bad-9bdd-2b0d7b3dcb6d') < '2000-01-01'",
        "t | t",
    );
    db.expect(
        "SELECT '01krrh7xn3qq5e69gn58wkjt38' COLLATE \"C\"
             BETWEEN ulid_to_text(ulid_min('2026-05-16')) AND ulid_to_text(ulid_max('2026-05-17'))",
        "f",
    );
    db.expect(
        "SET timezone = 'Asia/Tokyo';
         SELECT ulid_time(gen_ulid(created_at)) = '2026-05-16 12:00Z',
                ulid_time(gen_ulid(created_at AT TIME ZONE 'UTC')) = '2026-05-16 12:00Z'
         FROM (VALUES (timestamp '2026-05-16 12:00')) bet (created_at)",
        "f | t",
    );
    let like_v1 = "'019e3113-f6a3-1dca-a326-152a39396868'";
    db.expect(&format!("SELECT ulid_from_uuid({like_v1}) = {like_v1}"), "f");
    if db.major() >= 19 {
        let base32hex = format!("rtrim(encode(uuid_send('{UUID}'), 'base32hex'), '=')");
        let compare = format!("SELECT length({base32hex}), {base32hex} = ulid_to_text('{UUID}')");
        db.expect(&compare, "26 | f");
    }
}

#[test]
fn logical_replication_filters_by_nothing_of_ours_and_sends_the_time() {
    let cluster = Cluster::with("wal_level = logical");
    let db = &mut cluster.connect();
    db.run("CREATE TABLE bets (id bet_uid PRIMARY KEY, ulid uuid)");
    db.run("SELECT pg_create_logical_replication_slot('consumer', 'test_decoding')");
    db.run(&format!("INSERT INTO bets VALUES ('{BET}')"));
    let changes = db.run("SELECT data FROM pg_logical_slot_get_changes('consumer', NULL, NULL)");
    let digits = changes.split_once(&format!("{SERVICE}-")).unwrap().1[..10].chars();
    let digit = |character| "0123456789abcdefghjkmnpqrstvwxyz".find(character).unwrap() as u64;
    let milliseconds = digits.fold(0, |sum, it| sum * 32 + digit(it));
    db.expect(&format!("SELECT 'epoch'::timestamptz + {milliseconds} * interval '1 ms'"), TIME);

    if db.major() < 15 {
        return skip("row filters, which came with PostgreSQL 15");
    }
    let publish = |filter| format!("CREATE PUBLICATION p FOR TABLE bets WHERE ({filter})");
    db.fails(&publish("ulid_time(ulid) > '2026-05-16Z'"), "0A000");
    db.fails(&publish("id IS NOT NULL"), "0A000");
    db.run(&publish("ulid IS NOT NULL"));
}

#[test]
fn support_finds_the_bet() {
    let cluster = Cluster::new();
    let checked = |base| format!("{base} CHECK (is_bet_uid(id))");
    for key in ["bet_uid COLLATE \"C\"".into(), checked("char(43)"), checked("varchar(43)")] {
        let db = &mut cluster.connect();
        db.run(&format!(
            "DROP TABLE IF EXISTS bets; CREATE TABLE bets (id {key} PRIMARY KEY);
             INSERT INTO bets VALUES ('{BET}');
             INSERT INTO bets SELECT gen_bet_uid(lpad((n % 5)::text, 16, '0'), to_timestamp(1e9 + n))
             FROM generate_series(1, 10000) n; ANALYZE"
        ));
        let future = db.run(&format!(
            "INSERT INTO bets SELECT gen_bet_uid('{SERVICE}', '9000-01-01') RETURNING id"
        ));
        Page::read("docs/traps.md").run_in(&cluster, db);
        for (query, found) in [
            (format!("pasted ('{BET}')"), BET),
            (format!("pasted (' {}\u{a0}')", BET.to_uppercase()), BET),
            (format!("pasted ('{BET}-refund')"), ""),
            ("pasted ('my last bet')".into(), ""),
            (format!("by_ulid ('{}')", BET[17..].to_uppercase()), BET),
            (format!("mistyped ('{}u?')", &BET[..35]), BET),
            ("future".into(), &future),
        ] {
            db.expect(&format!("EXECUTE {query}"), found);
            if is_native() || query.starts_with("pasted") {
                let plan = db.expect_plan(&format!("EXECUTE {query}"), "bets_pkey");
                assert!(plan.contains("Index Cond") || plan.contains("BetUidScan"), "{plan}");
            }
        }
    }
}

#[test]
fn support_passes_over_old_ids() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    db.run(&format!(
        "CREATE TABLE bets (id text PRIMARY KEY); INSERT INTO bets VALUES ('{BET}'), ('B-17')"
    ));
    Page::read("docs/traps.md").run_in(&cluster, db);
    db.expect("EXECUTE pasted ('B-17')", "B-17");
    for old in [BET.to_uppercase(), format!("{BET} ")] {
        db.run(&format!("INSERT INTO bets VALUES ('{old}')"));
        let found = db.run(&format!("EXECUTE pasted ('{old}')"));
        let mut found: Vec<_> = found.lines().collect();
        found.sort_by_key(|&id| id == BET);
        assert_eq!(found, [&old, BET]);
    }
    db.expect(&format!("EXECUTE mistyped ('{}')", &BET[..35]), BET);
    db.expect("EXECUTE future", "");
    db.fails(&format!("EXECUTE by_ulid ('{}')", &BET[17..]), "22P02");
}
