//! Random queries on a [`World`], and the settings to run them with.

use super::world::{Kind, World, service, uuid, valid_service};
use crate::support::Dice;

pub const ZONES: [&str; 7] = [
    "UTC",
    "America/New_York",
    "Asia/Kathmandu",
    "America/Havana",
    "America/St_Johns",
    "Pacific/Apia",
    "<-15>15",
];

/// The names of values from outside the table: two instants, any service, and a valid one.
pub type Outer = Option<[&'static str; 4]>;
const JOINED: Outer = Some(["w.a", "w.b", "w.s", "w.v"]);

/// Statements to run in a transaction.
pub struct Query {
    pub sql: String,
    /// Whether the order of the rows is fixed.
    pub is_ordered: bool,
}

impl World {
    /// What stands on the other side.
    pub fn moment(&self, dice: &mut Dice, outer: Outer, any_type: bool) -> String {
        let instant = match outer {
            Some([a, b, ..]) if dice.chance(60) => dice.pick(&[a, b]).into(),
            _ => self.instant(dice),
        };
        let forms = [
            "@",
            "@",
            "@",
            "(SELECT @)",
            "stable(@)",
            "(@)::date",
            "(@)::timestamp",
            "'5000000-01-01'::date",
        ];
        dice.pick(&forms[..if any_type { forms.len() } else { 5 }]).replace('@', &instant)
    }

    fn test_of_time(&self, dice: &mut Dice, outer: Outer) -> String {
        let time = self.time();
        let [a, b] = [(); 2].map(|()| self.moment(dice, outer, false));
        let ends = dice
            .pick(&["least(@, #), greatest(@, #)", "@, NULL", "NULL, #"])
            .replace('@', &a)
            .replace('#', &b);
        let period = format!("tstzrange({ends}, '{}')", dice.pick(&["[]", "[)", "(]", "()"]));
        let operator = dice.pick(&["<", "<=", ">=", ">", "=", "<>"]);
        let inequality = dice.pick(&["<", "<=", ">=", ">"]);
        match dice.below(23) {
            0..3 => format!("{time} {operator} {}", self.moment(dice, outer, true)),
            3 => format!("{} {operator} {time}", self.moment(dice, outer, true)),
            4 => format!("{time} BETWEEN {a} AND {b}"),
            5 => format!("{time} BETWEEN {a} AND {a} + interval '1 ms'"),
            6 if dice.chance(50) => format!("{time} <@ {period}"),
            6 => format!("{period} @> {time}"),
            7 | 8 | 13 | 18.. => self.test_near_time(dice, outer),
            9 => format!("({time}, t.id) {inequality} ({a}, {})", self.id(dice)),
            10 => format!("({a}, 1) {inequality} ({time}, t.lead)"),
            11 => format!("{time} IN ({a}, {b}, {})", self.instant(dice)),
            12 => {
                let list = dice.pick(&[
                    "ARRAY[@]",
                    "stable(ARRAY[@, NULL])",
                    "ARRAY[@]::timestamp[]",
                    "ARRAY[@]::date[]",
                ]);
                format!("{time} = ANY ({})", list.replace('@', &format!("{a}, {b}")))
            }
            14 => format!("({time} {inequality} {a} OR ({time} = {a} AND t.lead {inequality} 1))"),
            15 => format!(
                "({} OR {})",
                self.test_of_time(dice, outer),
                self.test_of_time(dice, outer)
            ),
            _ if self.kind == Kind::Uuid => format!("ulid_within(t.id, {period})"),
            _ if !self.bets || self.is_misordered => format!("{time} <@ {period}"),
            // It is exact only for valid IDs.
            _ => {
                let service = outer
                    .filter(|_| dice.chance(50))
                    .map_or_else(|| valid_service(dice), |row| row[3].into());
                format!("(t.clean AND bet_uid_within(t.id, {service}, {period}))")
            }
        }
    }

    fn test_of_bet(&self, dice: &mut Dice, outer: Outer) -> String {
        let one = |dice: &mut Dice| match outer {
            Some([_, _, service, _]) if dice.chance(50) => service.into(),
            _ => dice
                .pick(&["@", "@", "(SELECT @::text)", "stable(@::text)"])
                .replace('@', &service(dice)),
        };
        let list = (0..2 + dice.below(4)).map(|_| one(dice)).collect::<Vec<_>>().join(", ");
        let (ms, tail) = self.ulid(dice);
        match dice.below(9) {
            0 => format!("{} = bet_uid_service(t.id)", one(dice)),
            1 | 2 => format!("bet_uid_service(t.id) IN ({list})"),
            3 => format!(
                "bet_uid_service(t.id) = ANY (stable(ARRAY[{list}]::{}[]))",
                dice.pick(&["text", "varchar"])
            ),
            4 => format!(
                "bet_uid_service(t.id) {}",
                dice.pick(&["= ANY ('{}')", "= ANY (NULL)", "<> ALL ('{x}')", "IS NOT NULL"])
            ),
            5 if dice.chance(50) => format!("bet_uid_ulid(t.id) = '{}'", uuid(ms, tail)),
            5 => format!("bet_uid_ulid(t.id) IN ('{}', '{}')", uuid(ms, tail), uuid(ms, 0)),
            6 if dice.chance(50) => {
                format!("({} OR {})", self.test_of_bet(dice, outer), self.test_of_bet(dice, outer))
            }
            _ => format!("bet_uid_service(t.id) = {}", one(dice)),
        }
    }

    fn test(&self, dice: &mut Dice, outer: Outer) -> String {
        match dice.below(if self.bets { 20 } else { 15 }) {
            0..10 => self.test_of_time(dice, outer),
            10 if outer == JOINED => "t.lead = w.n".into(),
            10..13 => dice
                .pick(&[
                    "t.lead = 1",
                    "t.lead = 1 AND t.clean",
                    "2::bigint = t.lead",
                    "t.lead IN (0, 2)",
                    "t.lead > 0",
                ])
                .into(),
            13 => format!(
                "{} IS {} NULL",
                dice.pick(&["t.id", self.time()]),
                dice.pick(&["", "NOT", "NOT"])
            ),
            14 if self.has_ranges => self.test_of_time(dice, outer),
            14 => format!("t.id {} {}", dice.pick(&["<", ">="]), self.id(dice)),
            _ => self.test_of_bet(dice, outer),
        }
    }

    pub fn condition(&self, dice: &mut Dice, outer: Outer) -> String {
        let part = |dice: &mut Dice| match dice.below(14) {
            0 => format!("NOT ({})", self.test(dice, outer)),
            1 | 2 => format!("({} OR {})", self.condition(dice, outer), self.test(dice, outer)),
            _ => self.test(dice, outer),
        };
        (0..dice.pick(&[1, 1, 2, 2, 3])).map(|_| part(dice)).collect::<Vec<_>>().join(" AND ")
    }

    /// A query that shows only its sort keys, so that ties cannot change its result.
    fn sorted(&self, dice: &mut Dice, from: &str, condition: &str) -> String {
        let keys = [
            ["T"].as_slice(),
            &["T"],
            &["T", "t.id"],
            &["T", "t.id", "t.n"],
            &["t.id"],
            &["S", "T"],
            &["S", "T", "t.id"],
            &["T", "S"],
        ];
        let keys = dice.pick(&keys[..if self.bets { 8 } else { 5 }]);
        let directions = ["", "", "DESC", "DESC", "NULLS FIRST", "DESC NULLS LAST"];
        let usual = dice.pick(&directions);
        let mut order = |place| {
            format!(
                "{} {}",
                place + 1,
                if dice.chance(90) { usual } else { dice.pick(&directions) }
            )
        };
        let order: Vec<_> = (0..keys.len()).map(&mut order).collect();
        let name = |(place, key): (usize, &&str)| {
            let key = match *key {
                "T" => self.time(),
                "S" => "bet_uid_service(t.id)",
                // A collation may take two spellings of an ID for equal.
                "t.id" if self.check != "valid" && self.is_caseless => "t.n",
                column => column,
            };
            format!("{key} AS key{place}")
        };
        let keys: Vec<_> = keys.iter().enumerate().map(name).collect();
        format!(
            "SELECT {} FROM {from} WHERE {condition} ORDER BY {}",
            keys.join(", "),
            order.join(", ")
        )
    }

    pub fn query(&self, dice: &mut Dice) -> Query {
        let t =
            format!("{} t", dice.pick(&["t", "t", "t", "t", "t", "viewed", "barred", "united"]));
        let time = self.time();
        let plain = self.condition(dice, None);
        let joined = self.condition(dice, JOINED);
        let any = dice.pick(&["true", &plain, &plain]);
        let not = dice.pick(&["", "NOT"]);
        let limit = dice.pick(&[1, 7, 40, 500]);
        let shape = dice.below(22);
        let sql = match shape {
            0..4 => format!("{} LIMIT {limit}", self.sorted(dice, &t, any)),
            4 => {
                let moves = [
                    "9",
                    "BACKWARD 4",
                    "LAST",
                    "PRIOR",
                    "FIRST",
                    "ALL",
                    "BACKWARD ALL",
                    "RELATIVE 0",
                    "NEXT",
                ];
                let moves: String =
                    (0..6).map(|_| format!("; FETCH {} FROM c", dice.pick(&moves))).collect();
                format!("DECLARE c SCROLL CURSOR FOR {}{moves}", self.sorted(dice, &t, any))
            }
            5..9 => {
                format!("SELECT {} FROM {t} WHERE {plain}", dice.pick(&["n", "t.id", "count(*)"]))
            }
            9 => format!("SELECT min({time}), max({time}) FROM {t} WHERE {any}"),
            10..13 => format!(
                "SELECT w.n, t.n FROM w {} JOIN {t} ON {joined} WHERE {}",
                dice.pick(&["", "", "LEFT", "LEFT", "RIGHT"]),
                dice.pick(&["true", "true", &plain, "t.n IS NULL"])
            ),
            13 => format!(
                "SELECT w.n, t.n FROM w FULL JOIN {t} ON w.n = t.lead AND {joined} WHERE {any}"
            ),
            14 => format!("SELECT w.n FROM w WHERE {not} EXISTS (SELECT FROM {t} WHERE {joined})"),
            15 => format!("SELECT t.n FROM {t} WHERE {not} EXISTS (SELECT FROM w WHERE {joined})"),
            16 => format!("SELECT w.n, (SELECT max({time}) FROM {t} WHERE {joined}) FROM w"),
            17 => format!(
                "SELECT w.n, s.* FROM w, LATERAL ({} LIMIT {limit}) s",
                self.sorted(dice, &t, &joined)
            ),
            18 if dice.chance(50) => {
                format!("SELECT n FROM t WHERE {plain} FOR UPDATE SKIP LOCKED")
            }
            // An update would meet the rows that break a CHECK which is NOT VALID.
            18 if dice.chance(50) && self.check != "NOT VALID" => {
                format!("UPDATE t SET n = n WHERE {plain} RETURNING n")
            }
            18 => format!("DELETE FROM t WHERE {plain} RETURNING n"),
            19 => {
                let (from, visible) = dice.pick(&[
                    ("t", &self.policy[..]),
                    ("t", &self.policy),
                    ("barred t", "t.n % 5 > 0"),
                ]);
                let rest =
                    dice.pick(&["WHERE", "JOIN w ON t.lead = w.n WHERE", "JOIN w ON true WHERE"]);
                format!(
                    "SET LOCAL ROLE reader; SELECT t.n FROM {from} {rest} probe({visible}) AND {plain}"
                )
            }
            _ => format!(
                "PREPARE q (timestamptz, timestamptz, text, text) AS SELECT n FROM {t} WHERE {}; EXECUTE q ({}, {}, {}, {})",
                self.condition(dice, Some(["$1", "$2", "$3", "$4"])),
                self.instant(dice),
                self.instant(dice),
                service(dice),
                valid_service(dice)
            ),
        };
        Query { sql, is_ordered: shape < 5 }
    }
}

/// Settings for one transaction: those that change the rows, and those that only steer the planner.
pub fn settings(dice: &mut Dice) -> [String; 2] {
    let role = if dice.chance(15) { "SET LOCAL ROLE reader;" } else { "" };
    let mut context = role.to_owned();
    let mut steering = String::new();
    for (percent, setting) in [
        (70, "enable_seqscan = off; SET LOCAL seq_page_cost = 1000"),
        (25, "enable_bitmapscan = off"),
        (12, "enable_indexscan = off"),
        (50, "random_page_cost = 0.1; SET LOCAL cpu_tuple_cost = 1"),
        (50, "enable_sort = off"),
        (50, "enable_hashjoin = off; SET LOCAL enable_material = off"),
        (70, "plan_cache_mode = force_generic_plan"),
        (3, "bet_uid.planner_support = off"),
        (
            1,
            "parallel_setup_cost = 0; SET LOCAL parallel_tuple_cost = 0; SET LOCAL min_parallel_table_scan_size = 0; SET LOCAL min_parallel_index_scan_size = 0",
        ),
    ] {
        if dice.chance(percent) {
            // From 17, a custom plan folds `<@` an empty or endless range to a constant, even for a NULL.
            let part = if setting.starts_with("plan_cache") { &mut context } else { &mut steering };
            *part += &format!("SET LOCAL {setting};");
        }
    }
    [format!("SET LOCAL timezone = '{}'; {context}", dice.pick(&ZONES)), steering]
}
