//! Random tables. Rows and bounds crowd around a few instants, so that they often meet.
//!
//! The schema `subject` has the table under test. The schema `oracle` has the same rows with no index,
//! and with their parts in plain columns that this file computes. Nothing there calls the extension.

use std::ops::Range;

use crate::support::Dice;

pub const SERVICES: [&str; 8] = [
    "wp9dvdgp4wfqmxq4",
    "wp9dvdgp4wfqmxq5",
    "aa00000000000000",
    "ab00000000000000",
    "ch00000000000000",
    "0000000000000000",
    "zzzzzzzzzzzzzzzz",
    "czzzzzzzzzzzzzzz",
];
const ODD_SERVICES: [&str; 5] =
    ["'WP9DVDGP4WFQMXQ4'", "'wp9dvdgp4wfqmxq'", "''", "NULL", "'1111111111111111'"];
const LAST_MS: i64 = (1 << 48) - 1;
/// In Unix milliseconds: midnights and clock changes of the zones that the queries run in, and then
/// the ends of a ULID's range.
const ANCHORS: [i64; 14] = [
    1_162_089_000_000, // 2006-10-29 02:30 UTC, when St John's had its first midnight of that date
    1_162_089_060_000,
    1_325_239_200_000, // Apia left out a day
    1_767_571_200_000,
    1_772_946_000_000,
    1_772_953_200_000,
    1_777_572_900_000,
    1_780_272_000_000,
    1_784_001_600_000,
    1_793_505_600_000,
    1_793_509_200_000,
    1_793_512_800_000,
    0,
    LAST_MS,
];
const CUT: i64 = ANCHORS[7];

/// What every world needs.
pub const HELPERS: &str = "
    CREATE SCHEMA helpers; GRANT USAGE ON SCHEMA helpers TO PUBLIC; SET search_path = helpers;
    CREATE FUNCTION stable(anyelement) RETURNS anyelement STABLE PARALLEL SAFE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
    CREATE FUNCTION probe(visible boolean) RETURNS boolean STABLE PARALLEL SAFE COST 0.001 LANGUAGE plpgsql
        AS 'BEGIN ASSERT visible, ''a condition ran on a hidden row''; RETURN true; END';
    CREATE FUNCTION plain_within(service text, at timestamptz, wanted text, period tstzrange) RETURNS boolean
        IMMUTABLE RETURN CASE WHEN num_nulls(service, wanted, period) = 0 THEN service = wanted AND at <@ period END;";

/// The same SQL for the oracle.
pub fn for_oracle(sql: &str) -> String {
    let spellings = [
        ("bet_uid_time(t.id)", "t.at"),
        ("bet_uid_time_or_null(t.id)", "(CASE WHEN t.clean THEN t.at END)"),
        ("ulid_time(t.id)", "t.at"),
        ("ulid_v7_time(t.id)", "t.at"),
        ("bet_uid_service(t.id)", "t.service"),
        ("bet_uid_ulid(t.id)", "t.ulid"),
        ("bet_uid_within(t.id,", "plain_within(t.service, t.at,"),
        ("ulid_within(t.id,", "plain_within(t.service, t.at, '',"),
    ];
    spellings.iter().fold(sql.into(), |sql, (ours, plain)| sql.replace(ours, plain))
}

/// From Unix microseconds. A Julian day spares us the calendar.
fn timestamptz(micros: i64) -> String {
    let day = micros.div_euclid(86_400_000_000) + 2_440_588;
    let time = micros.rem_euclid(86_400_000_000);
    let seconds = time / 1_000_000;
    let fraction = time % 1_000_000;
    format!(
        "timestamptz 'J{day} {}:{:02}:{:02}.{fraction:06} UTC'",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60
    )
}

pub fn uuid(ms: i64, tail: u128) -> String {
    format!("{:032x}", (ms as u128) << 80 | tail)
}

fn digits(ms: i64, tail: u128) -> String {
    let digit = |place: u32| {
        let value = ((ms as u128) << 80 | tail) >> (5 * place) & 31;
        char::from(b"0123456789abcdefghjkmnpqrstvwxyz"[value as usize])
    };
    (0..26).rev().map(digit).collect()
}

/// The version and the variant of a UUID, and what version 7 has there.
const VERSION_BITS: u128 = 0xf << 76 | 3 << 62;
const VERSION_7: u128 = 7 << 76 | 2 << 62;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Uuid,
    /// Among UUIDs of other versions.
    Version7,
    Text {
        prefix: &'static str,
        lowercase: bool,
    },
    Bets,
}

impl Kind {
    fn spell(self, service: &str, ms: i64, tail: u128) -> String {
        match self {
            Self::Uuid | Self::Version7 => uuid(ms, tail),
            Self::Text { prefix, lowercase: true } => format!("{prefix}{}", digits(ms, tail)),
            Self::Text { prefix, .. } => format!("{prefix}{}", digits(ms, tail).to_uppercase()),
            Self::Bets => format!("{service}-{}", digits(ms, tail)),
        }
    }

    fn check(self, value: &str) -> String {
        match self {
            Self::Text { prefix: "", lowercase: false } => format!("CHECK (is_ulid_key({value}))"),
            Self::Text { prefix, lowercase } => {
                format!(
                    "CHECK (is_ulid_key({value}, lowercase => {lowercase}, prefix => '{prefix}'))"
                )
            }
            _ => format!("CHECK (is_bet_uid({value}))"),
        }
    }
}

/// The table `t (n, lead, clean, id)`, views of it, and the small table `w` to join it with.
pub struct World {
    pub kind: Kind,
    pub bets: bool,
    /// The state of the CHECK named `valid`, if there is one.
    pub check: &'static str,
    pub is_plain: bool,
    /// Whether its queries use `bet_uid_time_or_null`.
    or_null: bool,
    /// Whether PostgreSQL may lose a partition by the user's own comparison of the key.
    pub has_ranges: bool,
    /// Whether `bet_uid_within` raises an error on this column.
    pub is_misordered: bool,
    pub is_caseless: bool,
    /// What the reader sees of `t`.
    pub policy: String,
    anchors: usize,
    pub sql: String,
}

impl World {
    pub fn new(dice: &mut Dice, has_icu: bool) -> Self {
        let text = Kind::Text {
            prefix: dice.pick(&["", "", "inv_", "Ch-é_"]),
            lowercase: dice.chance(50),
        };
        let kind = dice.pick(&[
            Kind::Uuid,
            Kind::Version7,
            text,
            text,
            Kind::Bets,
            Kind::Bets,
            Kind::Bets,
        ]);
        let bets = kind == Kind::Bets;
        let is_text = kind == Kind::Bets || kind == text;
        let or_null = bets && dice.chance(35);
        let (column, check) = match is_text {
            false => (dice.pick(&["uuid", "uuid", "ulid_domain"]), ""),
            true if or_null && dice.chance(80) => (dice.pick(&["text", "varchar", "char(50)"]), ""),
            true if bets && dice.chance(55) => {
                (dice.pick(&["bet_uid", "bet_uid", "bet_domain"]), "")
            }
            true if dice.chance(20) => ("own_domain", ""),
            true => (
                dice.pick(&["text", "varchar", "char(50)", "char(300)"]),
                dice.pick(&["valid", "valid", "valid", "valid", "", "NOT VALID", "NO INHERIT"]),
            ),
        };
        let collations =
            ["\"default\"", "\"C\"", "\"C\"", "english", "english", "danish", "caseless"];
        let collation =
            if is_text { dice.pick(&collations[..6 + usize::from(has_icu)]) } else { "" };
        let collate = if is_text { format!("COLLATE {collation}") } else { String::new() };
        let layouts = [
            "plain",
            "plain",
            "plain",
            "plain",
            "range",
            "nested",
            "pair",
            "hash",
            "foreign",
            "inherited",
        ];
        let layout = if check == "NO INHERIT" { "inherited" } else { dice.pick(&layouts) };
        let mut world = Self {
            kind,
            bets,
            check,
            is_plain: layout == "plain",
            or_null,
            has_ranges: ["range", "nested", "pair"].contains(&layout),
            is_misordered: collation == "danish",
            is_caseless: collation == "caseless",
            policy: String::new(),
            anchors: dice.pick(&[12, 12, 14]),
            sql: String::new(),
        };

        let columns = format!("n int, lead int, clean boolean, id {column} {collate}");
        let is_domain = column.contains('_');
        let plain_column = if !is_text {
            "uuid"
        } else if is_domain {
            "text"
        } else {
            column
        };
        // The far side of a foreign table sees only what is committed.
        let mut sql = format!(
            "BEGIN; CREATE SCHEMA subject; CREATE SCHEMA oracle; SET search_path = subject, public, helpers;
             CREATE TABLE oracle.t (n int, lead int, clean boolean, id {plain_column} {collate}, at timestamptz, service text {collate}, ulid uuid);
             CREATE DOMAIN own_domain AS text {}; CREATE TABLE t ({columns}) {}; COMMIT;",
            kind.check("VALUE"),
            world.layout(dice, layout, &columns)
        );
        if matches!(check, "valid" | "NO INHERIT") {
            sql += &format!(
                "ALTER TABLE t ADD CONSTRAINT valid {} {};",
                kind.check("id"),
                check.replace("valid", "")
            );
        }
        let is_dirty = is_text && !is_domain && check != "valid";
        sql += &world.insert(dice, "t", 0..200, 6, is_dirty && check != "NO INHERIT");
        if layout == "inherited" {
            sql += &world.insert(dice, "t1", 200..260, 6, is_dirty);
        }
        for _ in 0..=dice.below(3) {
            sql += &format!("CREATE INDEX ON t {};", world.index(dice));
        }
        if dice.chance(85) {
            sql += "BEGIN; COMMIT; ANALYZE t;";
        }
        // The statistics know neither these rows nor two of their services, and the indexes keep dead entries.
        sql += &world.insert(dice, "t", 300..330, 8, is_dirty && check != "NO INHERIT");
        sql += "DELETE FROM t WHERE n % 17 = 0; DELETE FROM oracle.t WHERE n % 17 = 0;";
        if check == "NOT VALID" {
            sql += &format!("ALTER TABLE t ADD CONSTRAINT valid {} NOT VALID;", kind.check("id"));
        }

        world.policy = match dice.below(if bets { 4 } else { 2 }) {
            0 => "t.n % 3 > 0".into(),
            1 => format!("{} >= {}", world.time(), timestamptz(CUT * 1000)),
            2 => format!("bet_uid_service(t.id) = stable('{}'::text)", SERVICES[0]),
            _ => format!(
                "bet_uid_service(t.id) = ANY (stable('{{{},NULL,{},x}}'::text[]))",
                SERVICES[0], SERVICES[3]
            ),
        };
        let rest = format!(
            "CREATE VIEW viewed AS SELECT * FROM t WHERE n <> 7;
             CREATE VIEW barred WITH (security_barrier) AS SELECT * FROM t WHERE n % 5 > 0;
             CREATE VIEW united AS TABLE t UNION ALL TABLE barred;
             ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING ({});",
            world.policy
        );
        let window = |n| {
            let a = world.instant(dice);
            let b = world.instant(dice);
            let mut service = service(dice);
            // For an EXISTS, PostgreSQL drops repeats in w's own collation. If two spellings of a service
            // were left, it would return a row twice, with or without the extension.
            if world.is_caseless {
                service.make_ascii_lowercase();
            }
            format!("({n}, {a}, {b}, {service}, {})", valid_service(dice))
        };
        let windows: Vec<_> = (0..4).map(window).collect();
        sql += &format!(
            "{rest} SET search_path = oracle, helpers; {} TRUNCATE w; INSERT INTO w VALUES {}; ANALYZE w;
             GRANT USAGE ON SCHEMA subject, oracle TO reader; GRANT ALL ON ALL TABLES IN SCHEMA subject, oracle TO reader",
            for_oracle(&rest),
            windows.join(", ")
        );
        world.sql = sql;
        world
    }

    fn layout(&self, dice: &mut Dice, layout: &str, columns: &str) -> String {
        let cut = self.kind.spell(SERVICES[0], CUT, 0);
        let has_default = dice.chance(60);
        let ranges = |of| {
            let rest = if has_default {
                "DEFAULT".into()
            } else {
                format!(
                    "FOR VALUES FROM ('{cut}') TO (MAXVALUE); CREATE TABLE t4 PARTITION OF {of} DEFAULT"
                )
            };
            format!(
                "CREATE TABLE t1 PARTITION OF {of} FOR VALUES FROM (MINVALUE) TO ('{cut}'); CREATE TABLE t2 PARTITION OF {of} {rest}"
            )
        };
        let pairs = |of| {
            format!(
                "CREATE TABLE t1 PARTITION OF {of} FOR VALUES FROM (1, MINVALUE) TO (1, '{cut}');
                 CREATE TABLE t2 PARTITION OF {of} FOR VALUES FROM (1, '{cut}') TO (1, MAXVALUE); CREATE TABLE t4 PARTITION OF {of} DEFAULT"
            )
        };
        match layout {
            "range" => format!("PARTITION BY RANGE (id); {}", ranges("t")),
            "pair" if has_default => format!("PARTITION BY RANGE (lead, id); {}", pairs("t")),
            // NULLs need a DEFAULT partition, so here they have a level of their own.
            "pair" => format!(
                "PARTITION BY LIST ((id IS NULL)); CREATE TABLE t0 PARTITION OF t FOR VALUES IN (true);
                 CREATE TABLE t3 PARTITION OF t FOR VALUES IN (false) PARTITION BY RANGE (lead, id);
                 CREATE TABLE t1 PARTITION OF t3 FOR VALUES FROM (0, MINVALUE) TO (1, '{cut}');
                 CREATE TABLE t2 PARTITION OF t3 FOR VALUES FROM (1, '{cut}') TO (MAXVALUE, MAXVALUE)"
            ),
            "nested" => format!(
                "PARTITION BY {}; CREATE TABLE t3 PARTITION OF t DEFAULT PARTITION BY {}",
                match dice.chance(50) {
                    true => "LIST (lead); CREATE TABLE t0 PARTITION OF t FOR VALUES IN (0)".into(),
                    false => format!("RANGE (id); CREATE TABLE t0 PARTITION OF t FOR VALUES FROM ('{cut}') TO (MAXVALUE)"),
                },
                if dice.chance(60) { format!("RANGE (id); {}", ranges("t3")) } else { format!("RANGE (lead, id); {}", pairs("t3")) }
            ),
            "hash" => "PARTITION BY HASH (id); CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
                       CREATE TABLE t2 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1)".into(),
            "foreign" => format!(
                "PARTITION BY LIST (lead); CREATE TABLE far ({columns});
                 CREATE FOREIGN TABLE t0 PARTITION OF t FOR VALUES IN (0) SERVER loopback OPTIONS (table_name 'far');
                 CREATE TABLE t1 PARTITION OF t DEFAULT"
            ),
            "inherited" => "; CREATE TABLE t1 () INHERITS (t); CREATE INDEX ON t1 (id)".into(),
            _ => String::new(),
        }
    }

    fn index(&self, dice: &mut Dice) -> String {
        let time = self.time().replace("t.id", "id");
        let indexes = [
            "(id)",
            "(id)",
            "(id)",
            "(id DESC)",
            "(id NULLS FIRST) INCLUDE (n)",
            "(lead, id)",
            "(lead DESC, clean, id DESC NULLS LAST)",
            "(id, lead)",
            "(id) WHERE lead = 1",
            "(lead)",
            "USING brin (id)",
            "(@)",
            "(id) WHERE @ >= '2026-06-01 00:00+00'",
            if matches!(self.kind, Kind::Bets | Kind::Text { .. }) {
                "(id COLLATE \"C\")"
            } else {
                "(@, id)"
            },
        ];
        dice.pick(&indexes).replace('@', &time)
    }

    /// Adds rows to a table and to the oracle. If `is_dirty`, some IDs are in spellings that only the decoders take.
    pub fn insert(
        &self,
        dice: &mut Dice,
        table: &str,
        numbers: Range<usize>,
        services: usize,
        is_dirty: bool,
    ) -> String {
        let mut rows = Vec::new();
        let mut plain_rows = Vec::new();
        for n in numbers {
            let (ms, tail) = self.ulid(dice);
            let service = if self.bets { dice.pick(&SERVICES[..services]) } else { "" };
            let clean = self.kind.spell(service, ms, tail);
            let id = match dice.below(if is_dirty { 12 } else { 1 }) {
                1 => clean.to_uppercase(),
                5 => clean.to_lowercase(),
                2 => format!(" {clean}"),
                3 => clean.replace('-', "_"),
                4 => clean.replace('0', "o"),
                _ => clean.clone(),
            };
            let has_time = self.kind != Kind::Version7 || tail & VERSION_BITS == VERSION_7;
            let start = format!("{n}, {}, {}", dice.below(3), id == clean);
            if dice.chance(4) {
                rows.push(format!("({start}, NULL)"));
                plain_rows.push(format!("({start}, NULL, NULL, NULL, NULL)"));
            } else {
                rows.push(format!("({start}, '{id}')"));
                plain_rows.push(format!(
                    "({start}, '{id}', {}, '{service}', '{}')",
                    if has_time { timestamptz(ms * 1000) } else { "NULL".into() },
                    uuid(ms, tail)
                ));
            }
        }
        format!(
            "INSERT INTO subject.{table} VALUES {}; INSERT INTO oracle.t VALUES {};",
            rows.join(", "),
            plain_rows.join(", ")
        )
    }

    /// The time and the tail of an ID. Many are equal.
    pub fn ulid(&self, dice: &mut Dice) -> (i64, u128) {
        let ms =
            (dice.pick(&ANCHORS[..self.anchors]) + dice.pick(&[-1, 0, 0, 1, 2])).clamp(0, LAST_MS);
        let random = (dice.below(1 << 40) as u128) << 40;
        let tail = dice.pick(&[0, (1 << 80) - 1, random]);
        let is_version_7 = self.kind == Kind::Version7 && dice.chance(60);
        (ms, if is_version_7 { tail & !VERSION_BITS | VERSION_7 } else { tail })
    }

    /// The same, as a value for the column.
    pub fn id(&self, dice: &mut Dice) -> String {
        let (ms, tail) = self.ulid(dice);
        format!("'{}'", self.kind.spell(dice.pick(&SERVICES), ms, tail))
    }

    pub fn time(&self) -> &'static str {
        match self.kind {
            Kind::Bets if self.or_null => "bet_uid_time_or_null(t.id)",
            Kind::Bets => "bet_uid_time(t.id)",
            Kind::Version7 => "ulid_v7_time(t.id)",
            Kind::Uuid | Kind::Text { .. } => "ulid_time(t.id)",
        }
    }

    pub fn instant(&self, dice: &mut Dice) -> String {
        if dice.chance(8) {
            let far = ["NULL", "'infinity'", "'-infinity'", "'1000-01-01 BC'", "'200000-01-01'"];
            return format!("{}::timestamptz", dice.pick(&far));
        }
        let offset = dice.pick(&[0, 0, 0, -1000, -1, 1, 500, 999, 1000, 2000]);
        timestamptz(dice.pick(&ANCHORS[..self.anchors]) * 1000 + offset)
    }
}

pub fn service(dice: &mut Dice) -> String {
    if dice.chance(10) { dice.pick(&ODD_SERVICES).into() } else { valid_service(dice) }
}

/// One for which `bet_uid_within` raises no error.
pub fn valid_service(dice: &mut Dice) -> String {
    if dice.chance(3) { "NULL".into() } else { format!("'{}'", dice.pick(&SERVICES)) }
}
