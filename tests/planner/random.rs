//! Random tables and queries. Rows and bounds crowd around a few instants, so that they often meet.

use crate::support::Dice;

const SERVICES: [&str; 6] = [
    "wp9dvdgp4wfqmxq4",
    "wp9dvdgp4wfqmxq5",
    "aa00000000000000",
    "ab00000000000000",
    "ch00000000000000",
    "zzzzzzzzzzzzzzzz",
];
const ODD_SERVICES: [&str; 5] =
    ["'WP9DVDGP4WFQMXQ4'", "'wp9dvdgp4wfqmxq'", "''", "NULL", "'0000000000000000'"];
const ZONES: [&str; 4] = ["UTC", "America/New_York", "Asia/Kathmandu", "America/Havana"];
/// Among them are midnights and clock changes of those zones, and the ends of a ULID's range.
const ANCHORS: [&str; 14] = [
    "2026-01-05 00:00",
    "2026-02-10 05:00",
    "2026-03-08 05:00",
    "2026-03-08 07:00",
    "2026-04-30 18:15",
    "2026-06-01 00:00",
    "2026-07-14 04:00",
    "2026-08-20 00:00",
    "2026-09-29 18:15",
    "2026-11-01 05:00",
    "2026-11-01 06:00",
    "2026-12-20 00:00",
    "1970-01-01 00:00",
    "10889-08-02 05:31:50.655",
];

/// The table `t (n, lead, id)`, views of it, and the small table `w` to join it with.
pub struct World {
    pub bets: bool,
    /// Whether the CHECK named `valid` vouches for the key.
    pub checked: bool,
    pub is_plain: bool,
    /// Whether `bet_uid_within` raises an error on this column.
    pub misordered: bool,
    anchors: usize,
    pub sql: String,
}

impl World {
    pub fn new(dice: &mut Dice, has_icu: bool) -> Self {
        let bets = dice.chance(70);
        let (column, check) = match bets {
            false => (dice.pick(&["uuid", "uuid", "ulid_domain"]), ""),
            true if dice.chance(50) => (dice.pick(&["bet_uid", "bet_uid", "bet_domain"]), ""),
            true => (
                dice.pick(&["text", "varchar", "char(50)"]),
                dice.pick(&["valid", "valid", "valid", "", "NOT VALID", "NO INHERIT"]),
            ),
        };
        let collations = ["\"default\"", "\"C\"", "english", "english", "danish", "caseless"];
        let collation = if bets { dice.pick(&collations[..5 + usize::from(has_icu)]) } else { "" };
        let collate = if bets { format!("COLLATE {collation}") } else { String::new() };
        let layout = dice.pick(&[
            "plain",
            "plain",
            "plain",
            "range",
            "nested",
            "hash",
            "foreign",
            "inherited",
        ]);
        let layout = if check == "NO INHERIT" { "inherited" } else { layout };
        let mut world = Self {
            bets,
            checked: check == "valid",
            is_plain: layout == "plain",
            misordered: collation == "danish",
            anchors: dice.pick(&[12, 12, 14]),
            sql: String::new(),
        };

        let cut = if bets {
            "('wp9dvdgp4wfqmxq4-01kt0000000000000000000000')"
        } else {
            "(ulid_min('2026-06-01 00:00+00'))"
        };
        let ranges = |of| {
            format!(
                "CREATE TABLE t1 PARTITION OF {of} FOR VALUES FROM (MINVALUE) TO {cut}; CREATE TABLE t2 PARTITION OF {of} DEFAULT"
            )
        };
        let layout = match layout {
            "range" => format!("PARTITION BY RANGE (id); {}", ranges("t")),
            "nested" => format!(
                "PARTITION BY LIST (lead); CREATE TABLE t0 PARTITION OF t FOR VALUES IN (0);
                 CREATE TABLE t3 PARTITION OF t DEFAULT PARTITION BY RANGE (id); {}",
                ranges("t3")
            ),
            "hash" => "PARTITION BY HASH (id); CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
                       CREATE TABLE t2 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1)".into(),
            "foreign" => format!(
                "PARTITION BY LIST (lead); CREATE TABLE far (n int, lead int, id {column} {collate});
                 CREATE FOREIGN TABLE t0 PARTITION OF t FOR VALUES IN (0) SERVER loopback OPTIONS (table_name 'far');
                 CREATE TABLE t1 PARTITION OF t DEFAULT"
            ),
            "inherited" => "; CREATE TABLE t1 () INHERITS (t); CREATE INDEX ON t1 (id)".into(),
            _ => String::new(),
        };
        let has_child = layout.contains("INHERITS");
        // The far side of a foreign table sees only what is committed.
        let mut sql = format!(
            "BEGIN; CREATE TABLE t (n int, lead int, id {column} {collate}) {layout}; COMMIT;"
        );
        if matches!(check, "valid" | "NO INHERIT") {
            sql += &format!(
                "ALTER TABLE t ADD CONSTRAINT valid CHECK (is_bet_uid(id)) {};",
                check.replace("valid", "")
            );
        }
        let dirty = bets && !column.starts_with("bet") && check != "valid";
        sql += &format!(
            "INSERT INTO t VALUES {};",
            world.rows(dice, 0..200, 4, dirty && check != "NO INHERIT")
        );
        if has_child {
            sql += &format!("INSERT INTO t1 VALUES {};", world.rows(dice, 200..260, 4, dirty));
        }
        let time = world.time("id");
        let indexes = [
            "(id)".into(),
            "(id)".into(),
            "(id DESC)".into(),
            "(id NULLS FIRST) INCLUDE (n)".into(),
            "(lead, id)".into(),
            "(id, lead)".into(),
            "(id) WHERE lead = 1".into(),
            "(lead)".into(),
            "USING brin (id)".into(),
            format!("({time})"),
            format!("(id) WHERE {time} >= '2026-06-01 00:00+00'"),
            format!("({time}, id)"),
        ];
        for _ in 0..=dice.below(3) {
            sql += &format!("CREATE INDEX ON t {};", indexes[dice.below(indexes.len())]);
        }
        if dice.chance(85) {
            sql += "BEGIN; COMMIT; ANALYZE t;";
        }
        // The statistics know neither these rows nor two of their services.
        sql += &format!(
            "INSERT INTO t VALUES {};",
            world.rows(dice, 300..330, 6, dirty && check != "NO INHERIT")
        );
        if check == "NOT VALID" {
            sql += "ALTER TABLE t ADD CONSTRAINT valid CHECK (is_bet_uid(id)) NOT VALID;";
        }
        let windows = (0..4).map(|n| {
            format!("({n}, {}, {}, {})", world.instant(dice), world.instant(dice), service(dice))
        });
        sql += &format!(
            "CREATE TABLE w (n int, a timestamptz, b timestamptz, s text); INSERT INTO w VALUES {}; ANALYZE w;
             CREATE VIEW viewed AS SELECT * FROM t WHERE n <> 7;
             CREATE VIEW barred WITH (security_barrier) AS SELECT * FROM t WHERE n % 5 > 0;
             CREATE VIEW united AS TABLE t UNION ALL TABLE barred;
             ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING ({});
             GRANT ALL ON ALL TABLES IN SCHEMA public TO reader",
            windows.collect::<Vec<_>>().join(", "),
            if bets && dice.chance(50) { "bet_uid_service(id) = 'wp9dvdgp4wfqmxq4'" } else { "n % 3 > 0" }
        );
        world.sql = sql;
        world
    }

    /// If `dirty`, some IDs are in spellings that only the decoders take.
    pub fn rows(
        &self,
        dice: &mut Dice,
        numbers: std::ops::Range<usize>,
        services: usize,
        dirty: bool,
    ) -> String {
        let row = |n| {
            let at = format!(
                "'{}+00'::timestamptz + '{} ms'",
                dice.pick(&ANCHORS[..self.anchors]),
                dice.pick(&[-1, 0, 0, 1, 2])
            );
            let mut id = match dice.below(3) {
                0 => format!("ulid_min({at})"),
                1 => format!("ulid_max({at})"),
                _ => format!("(left(ulid_min({at})::text, 13) || left(md5('{n}'), 20))::uuid"),
            };
            if self.bets {
                id = format!("make_bet_uid('{}', {id})::text", dice.pick(&SERVICES[..services]));
            }
            if dirty && dice.chance(30) {
                id = dice
                    .pick(&["upper(@)", "' ' || @", "replace(@, '-', '_')", "replace(@, '0', 'o')"])
                    .replace('@', &id);
            }
            format!("({n}, {}, {})", dice.below(3), if dice.chance(4) { "NULL" } else { &id })
        };
        numbers.map(row).collect::<Vec<_>>().join(", ")
    }

    fn time(&self, id: &str) -> String {
        format!("{}_time({id})", if self.bets { "bet_uid" } else { "ulid" })
    }

    fn instant(&self, dice: &mut Dice) -> String {
        if dice.chance(8) {
            return dice
                .pick(&["NULL", "'infinity'", "'-infinity'", "'1000-01-01 BC'", "'200000-01-01'"])
                .to_owned()
                + "::timestamptz";
        }
        let offset = dice.pick(&[0, 0, 0, -1000, -1, 1, 500, 999, 1000, 2000]);
        format!("fixed('{}+00', {offset})", dice.pick(&ANCHORS[..self.anchors]))
    }

    /// What stands on the other side. `outer` are the names of values from outside the table.
    fn moment(&self, dice: &mut Dice, outer: Option<[&str; 3]>, any_type: bool) -> String {
        let instant = match outer {
            Some([a, b, _]) if dice.chance(60) => dice.pick(&[a, b]).into(),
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
            "now()",
        ];
        dice.pick(&forms[..if any_type { 9 } else { 5 }]).replace('@', &instant)
    }

    fn test(&self, dice: &mut Dice, outer: Option<[&str; 3]>) -> String {
        let time = self.time("t.id");
        let service = match outer {
            Some([.., s]) if dice.chance(50) => s.into(),
            _ => dice
                .pick(&["@", "@", "(SELECT @::text)", "stable(@::text)"])
                .replace('@', &service(dice)),
        };
        let [a, b] = [(); 2].map(|()| self.moment(dice, outer, false));
        let ends = dice.pick(&["[]", "[)", "(]", "()"]);
        let period = dice
            .pick(&["least(@, #), greatest(@, #)", "@, NULL", "NULL, #"])
            .replace('@', &a)
            .replace('#', &b);
        let period = format!("tstzrange({period}, '{ends}')");
        let operator = dice.pick(&["<", "<=", "=", ">=", ">", "<>"]);
        match dice.below(if self.bets { 15 } else { 11 }) {
            0..3 => format!("{time} {operator} {}", self.moment(dice, outer, true)),
            3 => format!("{} {operator} {time}", self.moment(dice, outer, true)),
            4 => format!("{time} BETWEEN {a} AND {b}"),
            5 => format!("{time} BETWEEN {a} AND {a} + interval '1 ms'"),
            6 if dice.chance(50) => format!("{time} <@ {period}"),
            6 => format!("{period} @> {time}"),
            7 if self.bets => format!("bet_uid_within(t.id, {service}, {period})"),
            7 => format!("ulid_within(t.id, {period})"),
            8 | 9 => format!("t.lead {}", dice.pick(&["= 1", "= 1", "= 0", "IN (0, 2)", "> 0"])),
            10 => format!(
                "{} IS {} NULL",
                dice.pick(&["t.id", &time]),
                dice.pick(&["", "NOT", "NOT"])
            ),
            11 => format!("{service} = bet_uid_service(t.id)"),
            _ => format!("bet_uid_service(t.id) = {service}"),
        }
    }

    pub fn condition(&self, dice: &mut Dice, outer: Option<[&str; 3]>) -> String {
        let part = |dice: &mut Dice| match dice.below(12) {
            0 => format!("NOT ({})", self.test(dice, outer)),
            1 | 2 => format!("({} OR {})", self.condition(dice, outer), self.test(dice, outer)),
            _ => self.test(dice, outer),
        };
        (0..dice.pick(&[1, 1, 2, 2, 3])).map(|_| part(dice)).collect::<Vec<_>>().join(" AND ")
    }

    /// Statements to run in a transaction, and whether the order of their rows is fixed.
    pub fn query(&self, dice: &mut Dice) -> (String, bool) {
        let t = format!(
            "{} t",
            dice.pick(&["t", "t", "t", "t", "ONLY t", "viewed", "barred", "united"])
        );
        let (time, plain) = (self.time("t.id"), self.condition(dice, None));
        let joined = self.condition(dice, Some(["w.a", "w.b", "w.s"]));
        let direction =
            |dice: &mut Dice| dice.pick(&["", "DESC", "DESC", "NULLS FIRST", "DESC NULLS LAST"]);
        let first = direction(dice);
        let order = match dice.below(3) {
            0 => format!("{time} FROM {t} WHERE {plain} ORDER BY 1 {first}"),
            1 => format!("{time}, t.id FROM {t} WHERE {plain} ORDER BY 1 {first}, 2 {first}"),
            _ => format!(
                "{time}, t.id, n FROM {t} WHERE {plain} ORDER BY 1 {first}, 2 {}, 3",
                direction(dice)
            ),
        };
        let sql = match dice.below(16) {
            0..4 => format!("SELECT {} FROM {t} WHERE {plain}", dice.pick(&["n", "t.id"])),
            4 | 5 => return (format!("SELECT {order} LIMIT {}", dice.pick(&[1, 7, 500])), true),
            6 => {
                return (
                    format!(
                        "DECLARE c SCROLL CURSOR FOR SELECT {order}; FETCH 9 c; FETCH BACKWARD 4 c; FETCH LAST c; FETCH PRIOR c"
                    ),
                    true,
                );
            }
            7 => format!(
                "SELECT min({time}), max({time}) FROM {t} WHERE {}",
                dice.pick(&["true", &plain, &plain])
            ),
            8 | 9 => format!(
                "SELECT w.n, t.n FROM w {} JOIN {t} ON {joined} WHERE {}",
                dice.pick(&["", "LEFT", "LEFT", "RIGHT"]),
                dice.pick(&["true", "true", &plain, "t.n IS NULL"])
            ),
            10 => format!(
                "SELECT w.n, t.n FROM w FULL JOIN {t} ON w.n = t.lead AND {joined} WHERE {}",
                dice.pick(&["true", &plain])
            ),
            11 => format!(
                "SELECT w.n FROM w WHERE {} EXISTS (SELECT FROM {t} WHERE {joined})",
                dice.pick(&["", "NOT"])
            ),
            12 => format!(
                "SELECT t.n FROM {t} WHERE {} EXISTS (SELECT FROM w WHERE {joined})",
                dice.pick(&["", "NOT"])
            ),
            13 => format!("SELECT w.n, (SELECT max({time}) FROM {t} WHERE {joined}) FROM w"),
            14 if dice.chance(30) => format!(
                "{} WHERE {plain} RETURNING n",
                dice.pick(&["UPDATE t SET n = n", "DELETE FROM t"])
            ),
            _ => format!(
                "PREPARE q (timestamptz, timestamptz, text) AS SELECT n FROM {t} WHERE {}; EXECUTE q ({}, {}, {})",
                self.condition(dice, Some(["$1", "$2", "$3"])),
                self.instant(dice),
                self.instant(dice),
                service(dice)
            ),
        };
        (sql, false)
    }
}

fn service(dice: &mut Dice) -> String {
    if dice.chance(10) {
        dice.pick(&ODD_SERVICES).into()
    } else {
        format!("'{}'", dice.pick(&SERVICES))
    }
}

/// Settings that steer the planner, for one transaction.
pub fn settings(dice: &mut Dice) -> String {
    let mut sql = format!("SET LOCAL timezone = '{}';", dice.pick(&ZONES));
    for (percent, setting) in [
        (60, "enable_seqscan = off; SET LOCAL seq_page_cost = 1000"),
        (25, "enable_bitmapscan = off"),
        (15, "enable_indexscan = off"),
        (50, "enable_sort = off"),
        (50, "enable_hashjoin = off; SET LOCAL enable_material = off"),
        (70, "plan_cache_mode = force_generic_plan"),
        (15, "ROLE reader"),
        (
            1,
            "parallel_setup_cost = 0; SET LOCAL parallel_tuple_cost = 0; SET LOCAL min_parallel_table_scan_size = 0; SET LOCAL min_parallel_index_scan_size = 0",
        ),
    ] {
        if dice.chance(percent) {
            sql += &format!("SET LOCAL {setting};");
        }
    }
    sql
}
