//! Random conditions on a function of the time, such as its date in some zone, and the zones that chance would miss.

use super::queries::{Outer, ZONES};
use super::world::World;
use crate::support::{Cluster, Db, Dice, skip};

/// Abbreviations, of which `MSK` has changed its meaning, and POSIX rules, the last with two hours of summer.
const ODD_ZONES: [&str; 7] =
    ["EST", "msk", "CST", "Australia/Lord_Howe", "UTC+150", "+05:30", "AAA3BBB,J67/4,J67/7"];
const UNITS: [&str; 13] = [
    "day",
    "day",
    "DAYS",
    "hour",
    "hour",
    "week",
    "month",
    "minute",
    "ms",
    "us",
    "quarter",
    "year",
    "millennium",
];
const STRIDES: [&str; 6] = ["15 min", "1 day", "1 ms", "7 us", "25 hours", "100000 days"];

#[derive(Clone, Copy)]
enum Type {
    Instant,
    Local,
    Date,
}

/// A value in one of the forms that hide it from the planner more or less.
fn hidden(dice: &mut Dice, text: &str, kind: &str) -> String {
    match dice.below(30) {
        0 => format!("NULL::{kind}"),
        1..4 => format!("stable('{text}'::{kind})"),
        4..7 => format!("(SELECT '{text}'::{kind})"),
        _ => format!("'{text}'::{kind}"),
    }
}

/// One more function around `@`, which has that type, and the type of its result.
fn around(dice: &mut Dice, of: Type) -> (String, Type) {
    let name = if dice.chance(75) { dice.pick(&ZONES) } else { dice.pick(&ODD_ZONES) };
    let zone = hidden(dice, name, "text");
    let [unit, stride] = [dice.pick(&UNITS), dice.pick(&STRIDES)];
    let unit = hidden(dice, unit, "text");
    let stride = hidden(dice, stride, "interval");
    let offset = dice.pick(&["interval '-3:30'", "interval '14:00:00.5'"]);
    let origin = dice.pick(&["'2001-01-01 00:00'", "'2040-06-01 00:00:00.0005'"]);
    let (is_instant, other) = match of {
        Type::Instant => (true, Type::Local),
        Type::Local => (false, Type::Instant),
        Type::Date if dice.chance(50) => return ("(@)::timestamp".into(), Type::Local),
        Type::Date => return (format!("date_trunc({unit}, @)"), Type::Instant),
    };
    let [own_name, other_name] =
        if is_instant { ["timestamptz", "timestamp"] } else { ["timestamp", "timestamptz"] };
    match dice.below(12) {
        0..3 => ("(@)::date".into(), Type::Date),
        3..5 => (format!("(@ AT TIME ZONE {zone})"), other),
        5 => (format!("(@ AT TIME ZONE {offset})"), other),
        6 => (format!("(@)::{other_name}"), other),
        7 => (format!("(@)::{own_name}(0)"), of),
        8 => (format!("date_bin({stride}, @, {own_name} {origin})"), of),
        9 if is_instant => (format!("date_trunc({unit}, @, {zone})"), of),
        _ => (format!("date_trunc({unit}, @)"), of),
    }
}

impl World {
    pub fn test_near_time(&self, dice: &mut Dice, outer: Outer) -> String {
        let mut function = "@".to_owned();
        let mut result = Type::Instant;
        for _ in 0..dice.pick(&[1, 1, 1, 2, 2, 3]) {
            let (outermost, its_result) = around(dice, result);
            (function, result) = (outermost.replace('@', &function), its_result);
        }
        let near = function.replace('@', self.time());
        // The same function of an instant near the rows gives a value that some of them have.
        let [a, b] = [(); 2].map(|()| function.replace('@', &self.moment(dice, outer, false)));
        let cast = dice.pick(&["", "", "", "::date", "::timestamp", "::timestamptz"]);
        let operator = dice.pick(&["<", "<=", ">=", ">", "=", "=", "="]);
        let range = match result {
            Type::Instant => "tstzrange",
            Type::Local => "tsrange",
            Type::Date => "daterange",
        };
        match dice.below(10) {
            0 => format!("{near} {operator} {}", self.moment(dice, outer, true)),
            1 => format!("({a}){cast} {operator} {near}"),
            2 => format!("{near} = ANY (ARRAY[({a}){cast}, NULL, ({b}){cast}])"),
            3 => format!("{near} BETWEEN {a} AND {b}"),
            4 => format!(
                "{near} <@ {range}(least({a}, {b}), greatest({a}, {b}), '{}')",
                dice.pick(&["[]", "(]", "[)"])
            ),
            5 => format!("({near}, t.lead) {} ({a}, 1)", dice.pick(&["<", ">="])),
            _ => format!("{near} {operator} ({a}){cast}"),
        }
    }
}

/// `t` has a row for each ten seconds of the eight hours on either side of the start of 2026.
fn around_new_year(cluster: &Cluster) -> Db {
    let mut db = cluster.connect();
    db.run(
        "CREATE TABLE t (id uuid PRIMARY KEY, at timestamptz);
         INSERT INTO t SELECT gen_ulid(at), at
         FROM generate_series(timestamptz '2025-12-31 16:00Z', '2026-01-01 08:00Z', '10 s') at;
         ANALYZE t; SET enable_seqscan = off",
    );
    db
}

#[track_caller]
fn assert_key_agrees_with_column(db: &mut Db, condition: &str) {
    let count = |time| format!("SELECT count(*) FROM t WHERE {}", condition.replace('@', time));
    let right = db.number(&count("at"));
    assert!(right > 0, "{condition}");
    db.expect_plan(&count("ulid_time(id)"), "Index Cond");
    assert_eq!(db.number(&count("ulid_time(id)")), right, "{condition}");
}

#[test]
fn a_zone_with_summer_time_all_year_keeps_its_first_day() {
    let cluster = Cluster::new();
    let db = &mut around_new_year(&cluster);
    for zone in ["EST5EDT,0/0,J365/25", "<+00>0<+01>,0/0,J365/25"] {
        let day = format!("date_trunc('day', @, '{zone}')");
        let first_day = day.replace('@', "timestamptz '2026-01-01 08:00Z'");
        assert_key_agrees_with_column(db, &format!("{day} = {first_day}"));
    }
}

#[test]
fn a_zone_that_counts_leap_seconds_keeps_the_end_of_its_day() {
    let cluster = Cluster::new();
    let db = &mut around_new_year(&cluster);
    if db.try_run("SELECT now() AT TIME ZONE 'right/UTC'").is_err() {
        return skip("this server lacks the zones that count leap seconds");
    }
    assert_key_agrees_with_column(db, "(@ AT TIME ZONE 'right/UTC')::date = '2025-12-31'");
}
