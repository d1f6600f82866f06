//! Random queries on skewed tables do at most twice the work of the twin or of the setting off,
//! whichever does more. Work is counted in pages and entries, never in time.

use crate::support::*;

const ROWS: usize = 60_000;
/// For each table.
const QUERIES: usize = 40;
/// A few descents, which no one would notice in a query or in each turn of a sub-select.
const SLACK: f64 = 60.0;

/// The service of row `n`: even ones, one that has most rows, a long tail of tiny ones, and many.
const SERVICES: [&str; 4] = [
    "n % 12",
    "CASE WHEN n % 10 = 0 THEN n % 7 ELSE 1 END",
    "CASE WHEN n % 50 = 0 THEN n ELSE n % 3 END",
    "n % 500",
];
/// Its minute: at an even pace, or mostly in a late burst.
const MINUTES: [&str; 2] = ["n", "CASE WHEN n < 6000 THEN n * 9 ELSE 54000 + n / 10.0 END"];
/// The column, an ID of the time `at`, and the time in it.
const KEYS: [(&str, &str, &str); 4] = [
    ("bet_uid COLLATE \"C\"", "gen_bet_uid(service(#), at)", "bet_uid_time(id)"),
    ("uuid", "gen_ulid(at)", "ulid_time(id)"),
    (
        "text CHECK (is_ulid_key(id, 'inv_'))",
        "'inv_' || ulid_to_text(gen_ulid(at))",
        "ulid_time(id)",
    ),
    (
        "uuid",
        "CASE WHEN n < 20000 THEN overlay(md5(n::text) PLACING '4' FROM 13)::uuid ELSE gen_ulid_v7(at) END",
        "ulid_v7_time(id)",
    ),
];

/// Makes `t`, and `twin.t` with an indexed `created_at`. Returns what decodes the time.
fn load(db: &mut Db, dice: &mut Dice, seed: u64) -> &'static str {
    let (column, id, time) =
        KEYS[if seed.is_multiple_of(2) { 0 } else { 1 + seed as usize / 2 % 3 }];
    let id = id.replace('#', SERVICES[seed as usize / 2 % 4]);
    let (minute, by_player) = (dice.pick(&MINUTES), dice.pick(&["player", "player, id"]));
    db.run(&format!(
        "DROP TABLE IF EXISTS t, twin.t; CREATE TABLE t (id {column}, n int, player int, status int);
         INSERT INTO t SELECT {id}, n, n * 7919 % 1000, CASE WHEN n < 300 THEN 1 WHEN n % 20 = 0 THEN 2 ELSE 0 END
         FROM generate_series(1, {ROWS}) n, moment({minute}) at;
         CREATE TABLE twin.t AS SELECT *, {time} AS created_at FROM t; CREATE INDEX ON twin.t (created_at)"
    ));
    for table in ["t", "twin.t"] {
        db.run(&format!(
            "ALTER TABLE {table} ADD PRIMARY KEY (id); CREATE INDEX ON {table} ({by_player}); CREATE INDEX ON {table} (status);
             ALTER TABLE {table} ALTER id SET STATISTICS 100, ALTER n SET STATISTICS 200"
        ));
    }
    db.run("VACUUM ANALYZE t, twin.t");
    time
}

/// `@` is the time, `$1` and `$2` are instants, and `$3` is a small number.
fn filter(dice: &mut Dice, is_bets: bool) -> String {
    let of_time = [
        "@ BETWEEN $1 AND $2",
        "@ > $2",
        "@ < $1",
        "@ = $1",
        "@ IN ($1, $2)",
        "@::date = ($1)::date",
        "@ <& tstzrange($1, $2)",
        "(@ < $1 OR @ > $2)",
        "(@ < $2 OR @ = $2 AND n < 0)",
        "true",
    ];
    let others = [
        "true",
        "true",
        "player = $3",
        "status = $3 % 3",
        "n % 1000 = $3",
        "bet_uid_service(id) = service($3)",
    ];
    let other = dice.pick(&others[..if is_bets { 6 } else { 5 }]);
    format!("{} AND {other}", dice.pick(&of_time))
}

/// Statements, and how often they run the query.
fn query(dice: &mut Dice, is_bets: bool) -> (String, f64) {
    let shapes = [
        "SELECT sum(n) FROM t WHERE #",
        "SELECT sum(n) FROM t WHERE #",
        "SELECT n FROM t WHERE # ORDER BY @ DESC LIMIT 1",
        "SELECT n FROM t WHERE # ORDER BY id DESC LIMIT 1",
        "SELECT max(@) FROM t WHERE #",
        "SELECT sum(sum(n)) OVER () FROM t WHERE # GROUP BY bet_uid_service(id) LIMIT 1",
    ];
    let query =
        dice.pick(&shapes[..if is_bets { 6 } else { 5 }]).replace('#', &filter(dice, is_bets));
    let (first, minutes, number) =
        (dice.below(ROWS), dice.pick(&[0, 60, 1440, 20_000, ROWS]), dice.below(12));
    let values = [
        format!("moment({first} - {minutes} / 2)"),
        format!("moment({first} + {minutes} / 2)"),
        number.to_string(),
    ];
    let with = |values: &[String]| {
        (0..3).fold(query.clone(), |sql, at| sql.replace(&format!("${}", at + 1), &values[at]))
    };
    match dice.below(3) {
        0 => (with(&values), 1.0),
        1 => (
            format!(
                "PREPARE q (timestamptz, timestamptz, int) AS {query}; EXECUTE q ({}); DEALLOCATE q",
                values.join(", ")
            ),
            1.0,
        ),
        _ => {
            let correlated = with(&["w.a", "w.b", "w.k"].map(String::from));
            let rows = format!(
                "SELECT {}, {}, {} FROM generate_series(1, 3) OFFSET 0",
                values[0], values[1], values[2]
            );
            (format!("SELECT ({correlated}) FROM ({rows}) w (a, b, k)"), 3.0)
        }
    }
}

/// The pages that it touches, and the rows and index entries that it passes.
fn work(db: &mut Db, settings: &str, sql: &str) -> f64 {
    let counters = "SELECT sum(pg_stat_get_xact_blocks_fetched(oid) + pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE oid > 16383";
    let before = db.number(&format!("BEGIN; {settings}; {counters}"));
    db.run(sql);
    (db.number(&format!("{counters}; COMMIT")) - before) as f64
}

/// Lists the queries that do more than twice the work.
fn doubled(seeds: &[u64]) -> Vec<String> {
    let cluster = Cluster::with(
        "max_parallel_workers_per_gather = 0\njit = off\nautovacuum = off\nplan_cache_mode = force_generic_plan",
    );
    let db = &mut cluster.connect();
    db.run(
        "CREATE SCHEMA twin; CREATE FUNCTION service(n int) RETURNS text IMMUTABLE RETURN left(md5(n::text), 16);
         CREATE FUNCTION moment(n numeric) RETURNS timestamptz STABLE RETURN timestamptz '2026-01-01' + n * interval '1 min'",
    );
    let (mut too_much, mut helped) = (Vec::new(), 0);
    for &seed in seeds {
        let dice = &mut Dice::new(seed);
        let time = load(db, dice, seed);
        for _ in 0..QUERIES {
            let (sql, turns) = query(dice, time.starts_with("bet"));
            let spelt = |time| sql.replace('@', time).replace("<&", "<@");
            let on = work(db, "", &spelt(time));
            let off = work(db, "SET LOCAL bet_uid.planner_support = off", &spelt(time));
            helped += usize::from(on * 10.0 < off);
            if on > 2.0 * off + SLACK * turns {
                let twin = work(
                    db,
                    "SET LOCAL search_path = twin, public; SET LOCAL bet_uid.planner_support = off",
                    &spelt("created_at"),
                );
                if on > 2.0 * twin + SLACK * turns {
                    too_much.push(format!(
                        "seed {seed}: {on} against {off} off and {twin} in the twin: {}",
                        spelt(time)
                    ));
                }
            }
        }
    }
    assert!(helped > 5 * seeds.len(), "only {helped} queries gained");
    too_much
}

/// The last two seeds set hundreds of services, and random UUIDs, against an index whose value is unknown.
#[test]
fn our_help_does_not_double_the_work() {
    assert_eq!(doubled(&[0, 1, 2, 3, 4, 5, 6, 7, 38, 59]), [""; 0]);
}

/// `docs/guarantees.md` names the causes of those that remain.
#[test]
#[ignore = "make soak runs it"]
fn our_help_seldom_doubles_the_work_on_millions_of_rows_in_all() {
    let seeds = Vec::from_iter(0..250);
    let doubled = doubled(&seeds);
    println!("{}", doubled.join("\n"));
    assert!(doubled.len() <= seeds.len() * QUERIES / 600, "{} queries", doubled.len());
}
