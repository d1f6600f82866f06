//! Random queries on skewed tables seldom do more than twice the work of the twin or of the setting off,
//! whichever does more. Work is counted in pages and entries, never in time.

use crate::support::*;

const ROWS: usize = 60_000;
/// For each table.
const QUERIES: usize = 40;
/// A few descents, which no one would notice in a query or in each turn of a sub-select.
const SLACK: f64 = 60.0;
/// The rows of `others`, which PostgreSQL takes for one.
const OTHERS: usize = 60;

/// The service of row `n`: even ones, one that has most rows, a long tail of tiny ones, and many.
const SERVICES: [&str; 4] = [
    "n % 12",
    "CASE WHEN n % 10 = 0 THEN n % 7 ELSE 1 END",
    "CASE WHEN n % 50 = 0 THEN n ELSE n % 3 END",
    "n % 500",
];
/// Its minute: at an even pace, or mostly in a late burst.
const MINUTES: [&str; 2] = ["n", "CASE WHEN n < 6000 THEN n * 9 ELSE 54000 + n / 10.0 END"];

#[derive(Clone, Copy)]
struct Key {
    column: &'static str,
    /// An ID of the time `at` and the service `service`.
    id: &'static str,
    time: &'static str,
}

const BETS: Key = Key {
    column: "bet_uid COLLATE \"C\"",
    id: "gen_bet_uid(service, at)",
    time: "bet_uid_time(id)",
};
const OTHER_KEYS: [Key; 4] = [
    Key { column: "uuid", id: "gen_ulid(at)", time: "ulid_time(id)" },
    Key {
        column: "text CHECK (is_ulid_key(id, 'inv_'))",
        id: "'inv_' || ulid_to_text(gen_ulid(at))",
        time: "ulid_time(id)",
    },
    Key {
        column: "uuid",
        id: "CASE WHEN n < 20000 THEN overlay(md5(n::text) PLACING '4' FROM 13)::uuid ELSE gen_ulid_v7(at) END",
        time: "ulid_v7_time(id)",
    },
    Key {
        column: "text COLLATE \"C\"",
        id: "CASE WHEN n % 9 = 0 THEN 'dep-' || n ELSE gen_bet_uid(service, at) END",
        time: "bet_uid_time_or_null(id)",
    },
];

/// Makes `t`, `twin.t` with an indexed `created_at`, and `others` to join them with.
fn load(db: &mut Db, dice: &mut Dice, seed: usize) -> Key {
    let key @ Key { column, id, time } =
        if seed.is_multiple_of(2) { BETS } else { OTHER_KEYS[seed / 2 % 4] };
    let service =
        if seed.is_multiple_of(2) { SERVICES[seed / 2 % 4] } else { dice.pick(&SERVICES) };
    let minute = dice.pick(&MINUTES);
    let by_player = dice.pick(&["player", "player, id"]);
    let by_name = dice.pick(&["lower(name)", "lower(name), id"]);
    db.run(&format!(
        "DROP TABLE IF EXISTS t, twin.t, others; CREATE TABLE t (id {column}, n int, player int, status int, name text);
         INSERT INTO t SELECT {id}, n, n * 7919 % 1000, CASE WHEN n < 300 THEN 1 WHEN n % 20 = 0 THEN 2 ELSE 0 END, 'N' || n / 3
         FROM generate_series(1, {ROWS}) n, moment({minute}) at, service({service}) service;
         CREATE TABLE twin.t AS SELECT *, {time} AS created_at FROM t; CREATE INDEX ON twin.t (created_at);
         CREATE TABLE others AS SELECT id AS its_id, created_at AS at, player AS its_player, '{{\"a\": 1, \"b\": 1}}'::jsonb AS tags
         FROM twin.t WHERE n % ({ROWS} / {OTHERS} + 1) = 0"
    ));
    for table in ["t", "twin.t"] {
        db.run(&format!(
            "ALTER TABLE {table} ADD PRIMARY KEY (id); CREATE INDEX ON {table} ({by_player});
             CREATE INDEX ON {table} (status); CREATE INDEX ON {table} ({by_name});
             ALTER TABLE {table} ALTER id SET STATISTICS 100, ALTER n SET STATISTICS 200"
        ));
    }
    db.run("VACUUM ANALYZE t, twin.t, others");
    key
}

/// In these, `{time}` is the time of the ID or `created_at`, `$1` and `$2` are instants, and `$3` is a small number.
const OF_TIME: &[&str] = &[
    "{time} BETWEEN $1 AND $2",
    "{time} > $2",
    "{time} < $1",
    "{time} = $1",
    "{time} IN ($1, $2)",
    "{time}::date = ($1)::date",
    "date_trunc('hour', {time} AT TIME ZONE 'Asia/Tokyo') >= $2 AT TIME ZONE 'Asia/Tokyo'",
    "{time} <@ tstzrange($1, $2)",
    "({time} < $1 OR {time} > $2)",
    "({time} < $2 OR {time} = $2 AND n < 0)",
    "true",
];
/// The last of each of these lists is only for bets.
const OF_OTHER_COLUMNS: &[&str] = &[
    "true",
    "true",
    "player = $3",
    "(player = $3 OR player = $3 + 2)",
    "status = $3 % 3",
    "lower(name) = 'n' || $3 * 1000",
    "n % 1000 = $3",
    "bet_uid_service(id) = service($3)",
];
const SHAPES: &[&str] = &[
    "SELECT sum(n) FROM t WHERE {filter}",
    "SELECT sum(n) FROM t WHERE {filter}",
    "SELECT n FROM t WHERE {filter} ORDER BY {time} DESC LIMIT 1",
    "SELECT n FROM t WHERE {filter} ORDER BY id DESC LIMIT 1",
    "SELECT sum(n) FROM (SELECT n FROM t WHERE {filter} ORDER BY id LIMIT 20) page",
    "SELECT max({time}) FROM t WHERE {filter}",
    "SELECT sum(sum(n)) OVER () FROM t WHERE {filter} GROUP BY bet_uid_service(id) LIMIT 1",
];
/// The last two are only for bets.
const JOINS: &[&str] = &[
    "{time} = at",
    "{time} BETWEEN at AND at + interval '1 hour'",
    "{time} > at AND player = its_player",
    "{time}::date = at::date AND n % 100 = its_player % 100",
    "bet_uid_ulid(id) = bet_uid_ulid(its_id)",
    "bet_uid_service(id) = bet_uid_service(its_id) AND n % 100 = its_player % 100",
];

fn pick(dice: &mut Dice, choices: &[&'static str], only_for_bets: usize, key: Key) -> &'static str {
    dice.pick(&choices[..choices.len() - if key.time == BETS.time { 0 } else { only_for_bets }])
}

/// Statements, and how often they search the table.
fn query(dice: &mut Dice, key: Key) -> (String, usize) {
    let filter = format!("{} AND {}", dice.pick(OF_TIME), pick(dice, OF_OTHER_COLUMNS, 1, key));
    let query = pick(dice, SHAPES, 1, key).replace("{filter}", &filter);
    let middle = dice.below(ROWS);
    let minutes = dice.pick(&[0, 60, 1440, 20_000, ROWS]);
    let first = format!("moment({middle} - {minutes} / 2)");
    let last = format!("moment({middle} + {minutes} / 2)");
    let number = dice.below(12).to_string();
    let with = |sql: &str, [first, last, number]: [&str; 3]| {
        sql.replace("$1", first).replace("$2", last).replace("$3", number)
    };
    let values = format!("{first}, {last}, {number}");
    match dice.below(7) {
        0 | 1 => (with(&query, [&first, &last, &number]), 1),
        2 | 3 => (
            format!(
                "PREPARE q (timestamptz, timestamptz, int) AS {query}; EXECUTE q ({values}); DEALLOCATE q"
            ),
            1,
        ),
        4 | 5 => {
            let rows = format!("SELECT {values} FROM generate_series(1, 3) OFFSET 0");
            (
                format!(
                    "SELECT ({}) FROM ({rows}) w (a, b, k)",
                    with(&query, ["w.a", "w.b", "w.k"])
                ),
                3,
            )
        }
        _ => {
            let join = pick(dice, JOINS, 2, key);
            let filter = with(dice.pick(&["true", &filter]), [&first, &last, &number]);
            let underestimated = "tags ->> 'a' = '1' AND tags ->> 'b' = '1'";
            let sql = match dice.chance(75) {
                true => format!(
                    "SELECT sum(n) FROM others JOIN t ON {join} WHERE {underestimated} AND {filter}"
                ),
                false => format!(
                    "SELECT count(*) FROM others WHERE {underestimated} AND EXISTS (SELECT FROM t WHERE {join} AND {filter})"
                ),
            };
            (sql, 1)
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
fn doubled(seeds: impl Iterator<Item = usize>) -> Vec<String> {
    const OFF: &str = "SET LOCAL bet_uid.planner_support = off";
    let cluster = Cluster::with(
        "max_parallel_workers_per_gather = 0\njit = off\nautovacuum = off\nplan_cache_mode = force_generic_plan",
    );
    let db = &mut cluster.connect();
    db.run(
        "CREATE SCHEMA twin; CREATE FUNCTION service(n int) RETURNS text IMMUTABLE RETURN left(md5(n::text), 16);
         CREATE FUNCTION moment(n numeric) RETURNS timestamptz STABLE RETURN timestamptz '2026-01-01' + n * interval '1 min'",
    );
    let mut too_much = Vec::new();
    let mut queries = 0;
    let mut helped = 0;
    for seed in seeds {
        let dice = &mut Dice::new(seed as u64);
        let key = load(db, dice, seed);
        for _ in 0..QUERIES {
            let (query, turns) = query(dice, key);
            let sql = query.replace("{time}", key.time);
            let on = work(db, "", &sql);
            let is_doubled = |other: f64| on > 2.0 * other + SLACK * turns as f64;
            // With the setting off, a join may take seconds.
            let in_twin = format!("SET LOCAL search_path = twin, public; {OFF}");
            let twin = work(db, &in_twin, &query.replace("{time}", "created_at"));
            if query.contains("others") && !is_doubled(twin) {
                continue;
            }
            let off = work(db, OFF, &sql);
            (queries, helped) = (queries + 1, helped + usize::from(on * 10.0 < off));
            if is_doubled(twin) && is_doubled(off) {
                too_much.push(format!(
                    "seed {seed}: {on} against {off} off and {twin} in the twin: {sql}"
                ));
            }
        }
    }
    assert!(helped > queries / 8, "only {helped} of {queries} queries gained");
    too_much
}

/// The twin or the setting off may win by luck, as when a scan under a LIMIT meets its row at once.
fn at_most_one_in_a_thousand_is_doubled(tables: usize) {
    let doubled = doubled(0..tables);
    let list = doubled.join("\n");
    println!(
        "{} of {} queries do more than twice the work\n{list}",
        doubled.len(),
        tables * QUERIES
    );
    assert!(doubled.len() <= (tables * QUERIES).div_ceil(1000));
}

#[test]
fn our_help_seldom_doubles_the_work() {
    at_most_one_in_a_thousand_is_doubled(8);
}

#[test]
#[ignore = "make soak runs it"]
fn our_help_seldom_doubles_the_work_on_millions_of_rows_in_all() {
    at_most_one_in_a_thousand_is_doubled(250);
}
