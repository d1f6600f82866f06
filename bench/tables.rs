//! Filling tables.

use crate::baseline;
use crate::calls::exists;
use crate::measure::{Results, round, time};
use crate::support::{self, Cluster, Db, run};

pub fn copy(cluster: &Cluster, results: &mut Results) {
    let db = &mut cluster.connect();
    let file = cluster.dir().join("ids").display().to_string();
    db.run(&format!("COPY ids TO '{file}'"));
    let mut sample = |column: &&str| {
        db.run(&format!("DROP TABLE IF EXISTS t; CREATE TABLE t (id {column}); CHECKPOINT"));
        time(db, &format!("COPY t FROM '{file}'")) / 1e6
    };
    let bare = [("COPY into `bet_uid`", "bet_uid"), ("COPY into `text`", "text")];
    results.measure(("COPY of 1M IDs, no index", "ns a row"), 21, &bare, &mut sample);
    let keyed = [
        ("COPY into a `bet_uid` key", "bet_uid PRIMARY KEY"),
        ("COPY into a `text` key", "text PRIMARY KEY"),
    ];
    results.measure(("COPY of 1M IDs, primary key", "ns a row"), 9, &keyed, &mut sample);
}

fn create_keyed(db: &mut Db, default: &str) {
    db.run(&format!(
        "DROP TABLE IF EXISTS t;
         CREATE TABLE t (id uuid PRIMARY KEY DEFAULT {default}, n int); CHECKPOINT"
    ));
}

pub fn inserts(cluster: &Cluster, results: &mut Results) {
    let db = &mut cluster.connect();
    let mut contenders = Vec::new();
    let rows = 500_000;
    for (name, call) in [
        ("insert, `gen_ulid()`", "gen_ulid()"),
        ("insert, pgx_ulid", "peer.gen_ulid()::uuid"),
        ("insert, `uuidv7()`", "uuidv7()"),
        ("insert, `gen_random_uuid()`", "gen_random_uuid()"),
        ("insert, PL/pgSQL with `now()`", "plpgsql.gen_ulid()"),
        ("insert, PL/pgSQL with the clock", "plpgsql.clock_ulid()"),
    ] {
        if exists(db, call) {
            contenders.push((name, (name, call)));
        }
    }
    let mut sizes = std::collections::BTreeMap::new();
    let title = ("INSERT of 500,000 rows under a primary key", "ns a row");
    results.measure(title, 9, &contenders, |&(name, call)| {
        create_keyed(db, call);
        let spent = time(db, &format!("INSERT INTO t (n) SELECT generate_series(1, {rows})"));
        sizes.insert(name, db.number("SELECT pg_relation_size('t_pkey')") as f64 / 1e6);
        spent / f64::from(rows)
    });
    println!("| Its index | MB |\n|---|--:|");
    for (name, _) in contenders {
        println!("| {name} | {} |", round(sizes[name]));
        results.record(&format!("index of {name}"), sizes[name]);
    }
}

/// What the key saves, since the twin also fills and indexes a `created_at`.
pub fn loading_bets(cluster: &Cluster, results: &mut Results) {
    const ROWS: u32 = 500_000;
    let db = &mut cluster.connect();
    let twin = "ALTER TABLE t ADD created_at timestamptz NOT NULL DEFAULT clock_timestamp();
        CREATE INDEX ON t (created_at)";
    let contenders = [("loading bets", ""), ("loading bets, twin", twin)];
    let title = ("INSERT of 500,000 bets of 20 services", "ns a row");
    results.measure(title, 9, &contenders, |change| {
        db.run(&format!(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (id bet_uid COLLATE \"C\" PRIMARY KEY, stake numeric);
             {change}; CHECKPOINT"
        ));
        let insert = format!(
            "INSERT INTO t (id, stake) SELECT gen_bet_uid(services[1 + n % 20]), n
             FROM (SELECT array_agg(service(n)) AS services FROM generate_series(1, 20) n) s, generate_series(1, {ROWS}) n"
        );
        time(db, &insert) / f64::from(ROWS)
    });
}

pub fn single_rows(cluster: &Cluster, results: &mut Results) {
    let db = &mut cluster.connect();
    std::fs::write(cluster.dir().join("insert.sql"), "INSERT INTO t (n) VALUES (1)").unwrap();
    let ours = "gen_ulid()";
    let theirs = "plpgsql.gen_ulid()";
    // The generator, the clients, `synchronous_commit`, and whether to load the baseline.
    let mut contenders = vec![
        ("durable commits", (ours, 1, "on", false)),
        ("durable commits, PL/pgSQL", (theirs, 1, "on", false)),
        ("1 client, PL/pgSQL", (theirs, 1, "off", false)),
        ("1 client", (ours, 1, "off", false)),
        ("1 client, baseline", (ours, 1, "off", true)),
        ("16 clients", (ours, 16, "off", false)),
        ("16 clients, baseline", (ours, 16, "off", true)),
    ];
    contenders.retain(|(_, (.., is_baseline))| !is_baseline || baseline::is_given());
    let title = ("Single-row inserts through pgbench", "rows a second");
    results.measure(title, 15, &contenders, |&(call, clients, synchronous, is_baseline)| {
        create_keyed(db, call);
        let mut pgbench = cluster.command("pgbench");
        pgbench.env("PGOPTIONS", format!("-c synchronous_commit={synchronous}"));
        pgbench.args(format!("-n -M prepared -T 1 -c {clients} -f insert.sql").split(' '));
        let mut insert = || run(&mut pgbench);
        let report = if is_baseline { baseline::during(insert).unwrap() } else { insert() };
        let (_, tps) = report.split_once("tps = ").unwrap();
        tps.split(' ').next().unwrap().parse().unwrap()
    });
}

/// The README's table in an `en_US.UTF-8` database, with each way to declare its key.
pub fn collations(cluster: &Cluster, results: &mut Results) {
    const ROWS: u32 = 1_000_000;
    let db = &mut cluster.create_database("english", "LOCALE 'en_US.UTF-8'");
    db.run(&format!(
        "CREATE EXTENSION bet_uid; SET enable_hashjoin = off; SET enable_mergejoin = off;
         CREATE TABLE made AS SELECT gen_bet_uid(left(md5((n % 20)::text), 16))::text AS id FROM generate_series(1, {ROWS}) n;
         CREATE TABLE wanted AS SELECT id FROM made ORDER BY md5(id) LIMIT 50000; ANALYZE"
    ));
    let mut collations = vec![("glibc", "default"), ("\"C\"", "C")];
    collations.extend(support::has_icu(db).then_some(("ICU", "en-US-x-icu")));
    collations.extend((db.major() >= 17).then_some(("`pg_c_utf8`", "pg_c_utf8")));
    for (_, collation) in &collations {
        db.run(&format!(
            "CREATE TABLE \"{collation}\" (id bet_uid COLLATE \"{collation}\" PRIMARY KEY DEFAULT gen_bet_uid('{}'), stake numeric)",
            support::SERVICE
        ));
    }
    for (work, rows, before, statement) in [
        (
            "insert, one service",
            ROWS / 4,
            "TRUNCATE @; CHECKPOINT",
            "INSERT INTO @ (stake) SELECT 1 FROM generate_series(1, 250000)",
        ),
        ("insert", ROWS, "TRUNCATE @; CHECKPOINT", "INSERT INTO @ SELECT id, 1 FROM made"),
        (
            "lookup",
            50_000,
            "",
            "SELECT count((SELECT stake FROM @ t WHERE t.id = wanted.id)) FROM wanted",
        ),
        ("REINDEX", ROWS, "", "REINDEX TABLE @"),
    ] {
        let names: Vec<_> = collations.iter().map(|(name, _)| format!("{work}, {name}")).collect();
        let contenders: Vec<_> = names.iter().map(String::as_str).zip(&collations).collect();
        results.measure((work, "ns a row"), 9, &contenders, |(_, collation)| {
            let [before, statement] =
                [before, statement].map(|sql| sql.replace('@', &format!("\"{collation}\"")));
            db.run(&before);
            time(db, &statement) / f64::from(rows)
        });
    }
}
