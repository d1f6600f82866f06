//! Random conditions on a function of the time, such as its date in some zone.

use super::queries::{Outer, ZONES};
use super::world::World;
use crate::support::Dice;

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
const STRIDES: [&str; 6] = ["15 min", "1 day", "1 ms", "7 us", "25 hours", "1000000 days"];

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
    let (unit, stride) = (hidden(dice, unit, "text"), hidden(dice, stride, "interval"));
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
        let (mut function, mut result) = ("@".to_owned(), Type::Instant);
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
