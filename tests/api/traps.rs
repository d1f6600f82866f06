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
    let like_v1 = "'019e3113-f6a3-1dca-a326-152a39396868'";
    db.expect(&format!("SELECT ulid_from_uuid({like_v1}) = {like_v1}"), "f");
    if db.major() >= 19 {
        let base32hex = format!("rtrim(encode(uuid_send('{UUID}'), 'base32hex'), '=')");
        let compare = format!("SELECT length({base32hex}), {base32hex} = ulid_to_text('{UUID}')");
        db.expect(&compare, "26 | f");
    }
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
