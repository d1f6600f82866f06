//! A database that uses the extension in every way that gets stored, from its own schema.

use super::Db;

/// Everything that the catalog says about the extension's objects, free of OIDs.
pub const CATALOG: &str = "
    WITH extension AS (SELECT * FROM pg_extension WHERE extname = 'bet_uid'),
    members AS (SELECT classid, objid FROM pg_depend, extension WHERE deptype = 'e' AND refobjid = oid),
    objects AS (TABLE members UNION SELECT c.tableoid, oid FROM pg_constraint c JOIN members ON contypid = objid)
    SELECT concat_ws(chr(10), pg_describe_object(classid, objid, 0),
        obj_description(objid, classid::regclass::text),
        (SELECT (pg_get_functiondef(oid), proowner::regrole, proacl)::text
         FROM pg_proc WHERE oid = objid),
        (SELECT (format_type(typbasetype, typtypmod), typtype, typnotnull, typdefault, typcollation,
                 typstorage, typowner::regrole, typacl)::text FROM pg_type WHERE oid = objid),
        (SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE oid = objid))
    FROM objects
    UNION ALL SELECT (extversion, extrelocatable, extconfig)::text FROM extension ORDER BY 1";

/// Each name under which a function of this database calls our library.
pub const LIBRARIES: &str =
    "SELECT DISTINCT probin FROM pg_proc WHERE probin ~ 'bet_uid' ORDER BY 1";

const CONTENTS: &str = "SELECT md5(string_agg(line, '' ORDER BY line)), count(*) FROM (
    SELECT b::text FROM public.bets b UNION ALL SELECT e::text FROM public.events e
    UNION ALL SELECT m::text FROM public.may m) s (line)";

/// Expects the extension in the schema `ids`. Returns a digest of the rows.
pub fn create(db: &mut Db) -> String {
    db.run(
        "SET search_path = '';
         CREATE TABLE public.bets (
             id ids.bet_uid PRIMARY KEY DEFAULT ids.gen_bet_uid('wp9dvdgp4wfqmxq4'),
             service ids.service_uid GENERATED ALWAYS AS (ids.bet_uid_service(id)) STORED,
             at timestamptz GENERATED ALWAYS AS (ids.bet_uid_time(id)) STORED,
             plain char(43) DEFAULT ids.gen_bet_uid('wp9dvdgp4wfqmxq4') CHECK (ids.is_bet_uid(plain)),
             others ids.bet_uid[] DEFAULT ARRAY[ids.gen_bet_uid('wp9dvdgp4wfqmxq4')]);
         CREATE INDEX ON public.bets (ids.bet_uid_time(id));
         CREATE INDEX ON public.bets (at) WHERE ids.bet_uid_within(id, 'wp9dvdgp4wfqmxq4', '[2026-05-20,)');
         CREATE TABLE public.events (id uuid PRIMARY KEY DEFAULT ids.gen_ulid(),
             serial uuid DEFAULT ids.gen_ulid()) PARTITION BY RANGE (id);
         CREATE TABLE public.early PARTITION OF public.events FOR VALUES FROM (MINVALUE) TO (ids.ulid_min('2026-06-01'));
         CREATE TABLE public.late PARTITION OF public.events DEFAULT;
         INSERT INTO public.bets (id)
             SELECT ids.gen_bet_uid('wp9dvdgp4wfqmxq4', '2026-05-01'::timestamptz + n * interval '1 hour')
             FROM generate_series(1, 2000) n;
         INSERT INTO public.events SELECT ids.bet_uid_ulid(id) FROM public.bets;
         CREATE MATERIALIZED VIEW public.may AS SELECT id, ids.ulid_to_text(id) FROM public.events
             WHERE ids.ulid_within(id, '[2026-05-01,2026-06-01)')",
    );
    if db.run("SELECT to_regproc('ids._bet_uid_sql_edition')") == "NULL" {
        db.run("CREATE TABLE public.counted (id uuid DEFAULT ids.gen_monotonic_ulid())");
    }
    db.run(CONTENTS)
}

pub fn check_readable(db: &mut Db, digest: &str) {
    db.run("SET search_path = ''");
    db.expect(CONTENTS, digest);
    db.expect(
        "SELECT count(*) FROM public.bets WHERE ids.bet_uid_within(id, service, '(,2026-06-01)')",
        "743",
    );
    db.expect("SELECT ids.ulid_time(ids.gen_ulid()) >= date_trunc('second', now())", "t");
}

/// The rows are whole, the indexes agree with them, and the DEFAULTs and constraints work.
pub fn check(db: &mut Db, digest: &str) {
    db.run("REFRESH MATERIALIZED VIEW public.may");
    check_readable(db, digest);
    db.run("CREATE EXTENSION amcheck SCHEMA public");
    db.expect(
        "SELECT count(public.bt_index_parent_check(oid, true)) FROM pg_class
         WHERE relkind = 'i' AND relnamespace = 'public'::regnamespace",
        "5",
    );
    db.expect("INSERT INTO public.bets DEFAULT VALUES RETURNING service", super::SERVICE);
    db.expect(
        "INSERT INTO public.events DEFAULT VALUES RETURNING tableoid::regclass",
        "public.late",
    );
    if db.run("SELECT to_regclass('public.counted') IS NOT NULL AND to_regproc('ids._bet_uid_sql_edition') IS NULL") == "t" {
        db.run("INSERT INTO public.counted DEFAULT VALUES");
    }
    db.fails("INSERT INTO public.bets (id) VALUES ('bad')", "23514");
}

#[track_caller]
pub fn assert_same_catalog(db: &mut Db, fresh: &mut Db) {
    let [found, expected] = [db, fresh].map(|db| db.run(CATALOG));
    let difference = found.lines().zip(expected.lines()).find(|(a, b)| a != b);
    assert!(found == expected, "unlike a fresh install: {difference:?}");
}

/// The files of all tables and indexes, which change when one is rewritten.
pub const FILES: &str =
    "SELECT oid, relfilenode FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY 1";
