//! Both editions declare the same things and give the same answers.

use crate::generators::{CLOCK_TICKS, ID_TICKS};
use crate::support::*;

/// The native edition in `native`, the SQL edition in `ids`, and its first release in `released`.
fn both(cluster: &Cluster, name: &str, options: &str) -> Db {
    let mut owner = portable::owned_database(cluster, name, options);
    owner.run(&portable::script("bet_uid.sql"));
    owner.run("CREATE SCHEMA released; SET search_path = released");
    owner.run(&read("sql/released/0.2.0/bet_uid.sql"));
    let mut db = cluster.try_connect(&format!("dbname={name}")).unwrap();
    db.run("CREATE SCHEMA native; CREATE EXTENSION bet_uid SCHEMA native; SET search_path = ''");
    db
}

#[test]
fn the_catalogs_match() {
    let cluster = Cluster::bare("");
    let db = &mut both(&cluster, "both_", "");
    let [native, portable] = ["native", "ids"].map(|schema| {
        db.run(&format!(
            "SET search_path = {schema};
             SELECT concat_ws(' ', proname, pg_get_function_arguments(oid), pg_get_function_result(oid), provolatile,
                              proparallel, prosecdef, obj_description(oid))
             FROM pg_proc WHERE pronamespace = '{schema}'::regnamespace AND proname !~ '^adopt_'
                 AND proname !~ '^_bet_uid_(?!.*_ok$|first|last|bound|gen_|stored|repair|digits|decode|time|make)'
             UNION ALL SELECT concat_ws(' ', typname, typbasetype, typcollation, obj_description(t.oid), conname,
                                        pg_get_constraintdef(c.oid), obj_description(c.oid))
             FROM pg_type t JOIN pg_constraint c ON contypid = t.oid WHERE typnamespace = '{schema}'::regnamespace ORDER BY 1"
        ))
    });
    assert!(native.lines().count() > 45);
    assert_eq!(native.lines().collect::<Vec<_>>(), portable.lines().collect::<Vec<_>>());
}

fn prefix(dice: &mut Dice, latin: bool) -> String {
    let wide = if latin { "\u{e9}" } else { "e\u{301}\u{1f600}" };
    let start =
        dice.pick(&["", "", "inv", "INV", "a_b-", " \n", "%_\\", "(.*", "0123ab", "\u{a0}", wide]);
    start.repeat(dice.pick(&[1, 1, 1, 1, 76, 77, 3000])) + dice.pick(&["_", "_", "-", "", ":"])
}

/// A key that is right, or else nearly right, for the arguments after it.
fn key_check(dice: &mut Dice, latin: bool, collation: &str) -> String {
    let (prefix, other) = (prefix(dice, latin), prefix(dice, latin));
    let digits = format!("native.ulid_to_text({})", uuid(dice));
    let digits = dice
        .pick(&[
            "#",
            "#",
            "#",
            "lower(# COLLATE \"C\")",
            "overlay(# PLACING 'L' FROM 26)",
            "left(#, 24) || '\u{e9}'",
            "'8' || right(#, 25)",
            "NULL",
        ])
        .replace('#', &digits);
    let asked = dice
        .pick(&["P", "P", "P", "P", "P", "upper(P)", "O", "NULL"])
        .replace('P', "p")
        .replace('O', &format!("$x${other}$x$"));
    format!(
        "@.is_ulid_key(id COLLATE {collation}, {asked}, {}) FROM (
             SELECT ((p || {digits}) COLLATE \"default\")::{}, p FROM (SELECT $x${prefix}$x$::text) s (p) {}) s (id, p)",
        dice.pick(&["false", "false", "false", "true", "true", "NULL"]),
        dice.pick(&["text", "text", "varchar", "char(40)"]),
        dice.pick(&["", "OFFSET 0"]),
    )
}

/// A valid ID of some kind, then perhaps damaged.
fn text(dice: &mut Dice, latin: bool) -> String {
    let mut draw = |alphabet: &str, length| -> String {
        (0..length).map(|_| char::from(dice.pick(alphabet.as_bytes()))).collect()
    };
    const DIGITS: &str = "0123456789abcdefghjkmnpqrstvwxyz";
    let service = draw(DIGITS, 16);
    let ulid = draw("00012378", 1) + &draw(DIGITS, 25);
    let hex = draw("0123456789abcdefF", 32);
    let uuid = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-");
    let ksuid = draw("039Aab", 1) + &draw("0123456789AWXYZaghiloz", 26);
    let arbitrary = draw("0a-_ U", 50);
    let bet = format!("{service}-{ulid}");
    let key = format!("{}{ulid}", prefix(dice, latin));
    let near_uuid = format!("{}-{}", &hex[..6], &hex[6..]);
    let forms = [
        &key,
        &key,
        &near_uuid,
        &bet,
        &bet,
        &bet,
        &service,
        &ulid,
        &hex,
        &uuid,
        &format!("{{{uuid}}}"),
        &format!("urn:uuid:{uuid}"),
        &ksuid,
        &arbitrary,
    ];
    let mut text: Vec<char> = dice.pick(&forms).chars().collect();

    let odd = "-_ \t\n\r\x0b\x01\x7f\"'\\{}8uUiIlLoOKZ%\u{a0}\u{e9}\u{ff}\u{feff}\u{200b}\u{2013}\u{202f}\u{131}\u{212a}\u{1f600}";
    let odd: Vec<_> =
        odd.chars().filter(|character| !latin || u32::from(*character) < 256).collect();
    for _ in 0..dice.pick(&[0, 0, 1, 1, 1, 2, 3]) {
        let anywhere = dice.below(text.len());
        let at = dice.pick(&[0, 16, 17, anywhere, anywhere]).min(text.len() - 1);
        match dice.below(8) {
            0 => text.insert(at, dice.pick(&odd)),
            1 => text.push(dice.pick(&odd)),
            2 => drop(text.remove(at)),
            3 => text.iter_mut().for_each(char::make_ascii_uppercase),
            4 => text.resize(dice.pick(&[255, 256, 257]), ' '),
            _ => text[at] = dice.pick(&odd),
        }
    }
    format!("$x${}$x$::text", String::from_iter(text))
}

fn time(dice: &mut Dice) -> String {
    let anchors = [
        "epoch",
        "2000-01-01",
        TIME,
        "2026-11-01 01:30",
        "10889-08-02 05:31:50.655+00",
        "9000-01-01",
        "290000-01-01",
        "0001-01-01",
        "infinity",
        "-infinity",
    ];
    format!(
        "('{}'::timestamptz + '{} us')",
        dice.pick(&anchors),
        dice.pick(&[0, 0, -1, 1, 999, 1000, -1000, 123_456_789])
    )
}

fn uuid(dice: &mut Dice) -> String {
    let mut hex: Vec<_> = (0..32).map(|_| dice.pick(b"00123456789abcdeff")).collect();
    (hex[12], hex[16]) = (dice.pick(b"1116674"), dice.pick(b"89ab89abc0"));
    match dice.below(4) {
        0 => format!("native.ulid_{}({})", dice.pick(&["min", "max"]), time(dice)),
        _ => format!("'{}'::uuid", String::from_utf8(hex).unwrap()),
    }
}

/// `@` stands for the schema.
fn call(dice: &mut Dice, latin: bool) -> String {
    let service = if dice.chance(80) { format!("'{SERVICE}'::text") } else { text(dice, latin) };
    let text = text(dice, latin);
    let uuid = uuid(dice);
    let a = time(dice);
    let b = time(dice);
    let period = dice
        .pick(&["least(A, B), greatest(A, B)", "A, NULL", "NULL, B", "A, A"])
        .replace('A', &a)
        .replace('B', &b);
    let period = format!("tstzrange({period}, '{}')", dice.pick(&["[]", "[)", "(]", "()"]));
    let collation =
        dice.pick(&["\"C\"", "\"default\"", if latin { "\"C\"" } else { "public.danish" }]);
    let any_collation = if !latin && dice.chance(30) { "public.loose" } else { collation };
    let readers = [
        "is_bet_uid",
        "is_service_uid",
        "is_ulid",
        "bet_uid_normalize",
        "bet_uid_time",
        "bet_uid_time_or_null",
        "bet_uid_service",
        "bet_uid_ulid",
        "ulid_time",
        "ulid_from_text",
        "ulid_from_ksuid",
    ];
    match dice.below(21) {
        16..19 => key_check(dice, latin, any_collation),
        19 => {
            format!("@.ulid_time(id) FROM (SELECT {text} COLLATE {any_collation} OFFSET 0) s (id)")
        }
        20 => format!("@.ulid_v7_time(id) FROM (SELECT {uuid} OFFSET 0) s (id)"),
        0..2 => format!("@.{}({text} COLLATE {collation})", dice.pick(&readers)),
        // A constant is worked out by a call, but a column goes through the inlined body.
        2..5 => format!(
            "@.{}(id) FROM (SELECT {text} COLLATE {collation} OFFSET 0) s (id)",
            dice.pick(&readers)
        ),
        5 | 6 => format!("@.bet_uid_inspect({text})"),
        7 => format!("({text})::@.{}", dice.pick(&["bet_uid", "bet_uid", "service_uid"])),
        8 | 9 => format!(
            "@.{}({uuid})",
            dice.pick(&["ulid_time", "ulid_to_text", "ulid_from_uuid", "ulid_from_uuid"])
        ),
        10 => format!("@.make_bet_uid({service}, {uuid})"),
        11 => dice
            .pick(&["@.ulid_min(T)", "@.ulid_max(T)", "@.ulid_time(@.gen_ulid(T))"])
            .replace('T', &a),
        12 => dice
            .pick(&["@.bet_uid_min(#)", "@.bet_uid_max(#)", "left(@.gen_bet_uid(#), 27)"])
            .replace('#', &format!("{service}, {a}")),
        13 => format!("@.ulid_within({uuid}, {period})"),
        14 => {
            let id = if dice.chance(80) {
                format!("native.make_bet_uid('{SERVICE}', {uuid})")
            } else {
                text
            };
            format!(
                "@.bet_uid_within({id}::{} COLLATE {collation}, {service}, {period})",
                dice.pick(&["text", "bpchar"])
            )
        }
        _ => format!(
            "@.ulid_from_snowflake({}, {a}, {})",
            dice.pick(&[0, -1, 1000, 1_505_207_579_893_043_201, i64::MAX]),
            dice.pick(&[0, 22, 22, 23, 63, 64, -1])
        ),
    }
}

#[test]
fn random_input_gets_the_same_results_and_sqlstates() {
    let Some(cluster) = Cluster::with_locales("") else { return };
    let dice = &mut Dice::new(1);
    for (encoding, locale) in [
        ("UTF8", "en_US.UTF-8"),
        ("UTF8", "cs_CZ.UTF-8"),
        ("LATIN1", "C"),
        ("WIN1252", "C"),
        ("SQL_ASCII", "C"),
    ] {
        let name = format!("d{}", dice.below(1_000_000));
        let db = &mut both(&cluster, &name, &format!("ENCODING {encoding} LOCALE '{locale}'"));
        if encoding == "UTF8" {
            db.run("CREATE COLLATION public.danish (locale = 'da_DK.UTF-8')");
            let loose =
                "(provider = icu, locale = 'und-u-ks-level1-ka-shifted', deterministic = false)";
            let loose = if has_icu(db) { loose } else { "FROM public.danish" };
            db.run(&format!("CREATE COLLATION public.loose {loose}"));
        }
        let mut refusals = 0;
        let mut keys = 0;
        for _ in 0..3000 {
            let zone =
                dice.pick(&["UTC", "America/St_Johns", "Pacific/Kiritimati", "America/Havana"]);
            let sql = format!("SET timezone = '{zone}'; SELECT {}", call(dice, encoding != "UTF8"));
            let [native, portable, released] = ["native", "ids", "released"].map(|schema| {
                let error = |error: postgres::Error| {
                    error
                        .as_db_error()
                        .map(|error| (error.code().clone(), error.constraint().map(String::from)))
                };
                db.try_run(&sql.replace('@', schema)).map_err(error)
            });
            assert_eq!(native, portable, "{encoding} {locale}: {sql:?}");
            // That release lacks three functions, and its `ulid_time` refuses a prefix.
            let is_new = ["@.is_ulid_key(", "_or_null(", "@.ulid_v7_time(", "@.ulid_time("]
                .iter()
                .any(|word| sql.contains(word));
            assert!(
                released == portable || is_new && released.is_err(),
                "{encoding} {locale}: {sql:?}"
            );
            keys += usize::from(sql.contains("is_ulid_key") && native.as_deref() == Ok("t"));
            assert!(
                !matches!(&native, Err(Some((code, _))) if code.code().starts_with("428")),
                "{sql}"
            );
            refusals += usize::from(native.is_err());
        }
        assert!((400..1500).contains(&refusals) && keys > 30, "{refusals} {keys}");
    }
}

#[test]
fn the_generators_are_ordered_to_the_microsecond_with_64_random_bits() {
    let cluster = Cluster::bare("");
    let db = &mut both(&cluster, "both_", "");
    let bet = format!("ids.bet_uid_ulid(ids.gen_bet_uid('{SERVICE}'))");
    let v7 = (3 << 64) | (u128::from(u64::MAX) >> 2);
    for (call, random) in [
        ("ids.gen_ulid()", u64::MAX.into()),
        ("ids.ulid_from_text(ids.gen_ulid_text())", u64::MAX.into()),
        (&bet, u64::MAX.into()),
        ("ids.gen_ulid_v7()", v7),
    ] {
        db.run(&format!(
            "DROP TABLE IF EXISTS public.t; CREATE TABLE public.t AS
             SELECT n, clock_timestamp() AS before, {call} AS id, clock_timestamp() AS after FROM generate_series(1, 3000) n"
        ));
        db.expect(
            "SELECT bool_and(native.ulid_time(a.id) BETWEEN date_trunc('milliseconds', a.before) AND a.after),
                    bool_and(a.id < b.id) FILTER (WHERE a.after < b.before) FROM public.t a JOIN public.t b ON b.n = a.n + 3",
            "t | t",
        );
        let ids = crate::generators::ids(db, "SELECT id FROM public.t");
        let gather = |id: &u128| {
            (0..128)
                .filter(|bit| random >> bit & 1 == 1)
                .fold(0, |all, bit| all << 1 | id >> bit & 1)
        };
        crate::generators::assert_unbiased(&ids.iter().map(gather).collect::<Vec<u128>>(), 64);
    }
    db.expect("SELECT bool_and(id::text ~ '^.{14}7.{4}[89ab]') FROM public.t", "t");
    db.expect(
        &format!(
            "SELECT bool_and({ID_TICKS} BETWEEN before AND after + 3) FROM (
                 SELECT {CLOCK_TICKS} AS before, ids.gen_ulid_v7() AS id, {CLOCK_TICKS} AS after FROM generate_series(1, 3000)) s"
        ),
        "t",
    );
    let backfilled =
        crate::generators::ids(db, "SELECT ids.gen_ulid(now()) FROM generate_series(1, 3000)");
    crate::generators::assert_unbiased(&backfilled, 80);
    for schema in ["native", "ids"] {
        let sql = format!("SELECT {schema}.gen_ulid_v7(now()) FROM generate_series(1, 3000)");
        crate::generators::assert_unbiased(&crate::generators::ids(db, &sql), 62);
    }
    db.fails("SELECT ids.gen_monotonic_ulid()", "0A000");
}
