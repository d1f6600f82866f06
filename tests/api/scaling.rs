//! `docs/scaling.md`: shards through postgres_fdw, and PgBouncer.

use crate::support::*;

/// The recipe for postgres_fdw: the table of a shard, that of the parent, the attaching of a shard, and a search.
fn steps() -> [Page; 4] {
    let (on_shard, rest) = Page::read("docs/scaling.md").section("With postgres_fdw").split();
    let (on_parent, rest) = rest.split();
    let (attach, search) = rest.split();
    [on_shard, on_parent, attach, search]
}

/// The parent and its shards, with 20,000 bets a minute apart. The shards log their plans.
fn sharded() -> (Cluster, [Cluster; 2]) {
    let logged = "session_preload_libraries = auto_explain\nauto_explain.log_min_duration = 0";
    let (parent, shards) = (Cluster::bare(""), [(); 2].map(|()| Cluster::bare(logged)));
    let [on_shard, on_parent, attach, _] = steps();
    on_parent.run(&parent);
    for (index, shard) in shards.iter().enumerate() {
        on_shard.run(shard);
        let host = format!("{}', port '5432', batch_size '1000", shard.dir().display());
        let mut attach = attach.replace("shard0.example", &host);
        for word in ["shard", "bets", "REMAINDER "] {
            attach = attach.replace(&format!("{word}0"), &format!("{word}{index}"));
        }
        attach.run(&parent);
    }
    parent.connect().run(&format!(
        "INSERT INTO bets SELECT gen_bet_uid('{SERVICE}', '{TIME}'::timestamptz - n * interval '1 min'), 1
         FROM generate_series(1, 20000) n"
    ));
    (parent, shards)
}

#[test]
fn the_parent_spreads_bets_and_keeps_them_unique_unless_it_is_bypassed() {
    let (parent, shards) = sharded();
    for shard in &shards {
        assert!((9000..11_000).contains(&shard.connect().number("SELECT count(*) FROM bets")));
    }
    let db = &mut parent.connect();
    db.expect("INSERT INTO bets (stake) VALUES (1) RETURNING bet_uid_service(id)", SERVICE);
    let insert = format!("INSERT INTO bets VALUES ('{BET}', 7)");
    let find = format!("FROM bets WHERE id = '{BET}'");
    db.run(&insert);
    db.fails(&insert, "23505");
    db.run(&format!("{insert} ON CONFLICT DO NOTHING"));
    let home = db.run(&format!("DELETE {find} RETURNING tableoid::regclass"));

    shards[usize::from(home == "bets0")].connect().run(&insert);
    db.expect(&format!("SELECT count(*) {find}"), "0");
    db.run(&insert);
    db.expect("SELECT count(*) FROM bets WHERE stake = 7", "2");
}

#[test]
fn time_searches_reach_each_shards_index_as_documented() {
    let (parent, shards) = sharded();
    for shard in &shards {
        shard.connect().run("ANALYZE");
    }
    let db = &mut parent.connect();
    let [.., search] = steps();
    search.run(&parent);
    if !is_native() {
        return;
    }
    let from_page = search.statements();
    let within = |period| {
        format!("SELECT count(*) FROM bets WHERE bet_uid_within(id, '{SERVICE}', {period})")
    };
    db.run(&format!("PREPARE q AS {}", within("$1")));
    let prepared = |plan| {
        format!("SET plan_cache_mode = force_{plan}_plan; EXECUTE q ('[2026-05-16 13:00+00,)')")
    };
    for (query, rows, scan) in [
        (&from_page[0].sql[..], "0", "bets_pkey"),
        (&within("'[2026-05-16 13:00+00,)'"), "57", "bets_pkey"),
        (&prepared("custom"), "57", "bets_pkey"),
        (&prepared("generic"), "57", "bets_pkey"),
        (
            "SELECT count(*) FROM bets WHERE bet_uid_time(id) >= '2026-05-16 13:00+00'",
            "57",
            "bets_pkey",
        ),
        (&within("tstzrange(now(), NULL)"), "0", "Seq Scan on bets"),
        ("SELECT count(*) FROM bets WHERE bet_uid_time(id) >= now()", "0", "Seq Scan on bets"),
    ] {
        let seen = shards.each_ref().map(|shard| shard.log().len());
        db.expect(query, rows);
        for (shard, seen) in shards.iter().zip(seen) {
            let plan = &shard.log()[seen..];
            assert!(plan.contains(scan), "{query}\n{plan}");
            assert_eq!(plan.contains("WHERE"), !scan.starts_with("Seq"), "{query}\n{plan}");
        }
    }
}

#[test]
fn behind_pgbouncer_the_order_holds_and_a_session_does_not() {
    struct Pooler(std::process::Child);
    impl Drop for Pooler {
        fn drop(&mut self) {
            self.0.kill().and_then(|()| self.0.wait()).unwrap();
        }
    }

    let Some(pgbouncer) = unpacked_tool("usr/sbin/pgbouncer") else { return };
    if !is_native() {
        return skip("the SQL edition has no order for a pooler to break");
    }
    let cluster = Cluster::new();
    let settings = format!(
        "[databases]\npostgres = {}\n[pgbouncer]\nunix_socket_dir = {}\nlisten_port = 6432
auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n",
        cluster.conninfo(),
        cluster.dir().display()
    );
    std::fs::write(cluster.dir().join("pool.ini"), settings).unwrap();
    let _pooler = Pooler(cluster.command(&pgbouncer).args(["-q", "pool.ini"]).spawn().unwrap());
    wait_until("PgBouncer is up", || cluster.dir().join(".s.PGSQL.6432").exists());
    let conninfo = cluster.conninfo().replace("port=5432", "port=6432");
    let [db, other] = &mut [(); 2].map(|()| Db::connect(&conninfo).unwrap());
    other.run("BEGIN");
    db.run(
        "CREATE TABLE t (n serial, pid int DEFAULT pg_backend_pid(),
                id uuid PRIMARY KEY DEFAULT gen_ulid(), shared uuid DEFAULT gen_monotonic_ulid())",
    );
    other.run("COMMIT");

    for _ in 0..300 {
        for sql in
            ["BEGIN", "INSERT INTO t DEFAULT VALUES", "INSERT INTO t DEFAULT VALUES", "COMMIT"]
        {
            db.run(sql);
        }
    }
    db.expect(
        "SELECT bool_or(a.pid <> b.pid), bool_and(a.id < b.id), bool_and(a.shared < b.shared)
         FROM t a JOIN t b ON b.n = a.n + 1",
        "t | t | t",
    );

    let home = db.run(
        "PREPARE book AS SELECT; SET lock_timeout = '5s'; CREATE TEMP TABLE staging (id text);
         SELECT pg_backend_pid()",
    );
    wait_until("the client gets another connection", || {
        let is_elsewhere = db.run("BEGIN; SELECT pg_backend_pid()") != home;
        if !is_elsewhere {
            db.run("COMMIT");
        }
        is_elsewhere
    });
    db.expect("SELECT current_setting('lock_timeout'), to_regclass('staging')", "0 | NULL");
    db.fails("EXECUTE book", "26000");
}
