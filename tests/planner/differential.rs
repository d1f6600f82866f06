//! Random queries give the rows that an oracle gives, which calls nothing of ours. No error is allowed.

use std::ops::Range;

use super::queries::{Query, settings};
use super::world::{HELPERS, World, for_oracle};
use crate::support::*;

const QUERIES_A_TABLE: u64 = 100;
/// What the plans of a run must show, or it has tested too little.
const MUST_SEE: [&str; 22] = [
    "_bet_uid_text_key",
    "Index Cond: (ulid_v7_time(",
    "Index Cond: (ulid_time(",
    "_bet_uid_after(",
    "_bet_uid_undo_zone",
    "_bet_uid_undo_offset",
    "_bet_uid_undo_trunc",
    "_bet_uid_undo_bin",
    "_bet_uid_undo_precision",
    "Index Cond: (bet_uid_time_or_null(",
    "_bet_uid_key",
    "_bet_uid_quiet_time",
    "_bet_uid_quiet_within",
    "_bet_uid_midnight",
    "Order: newest first",
    "Order: oldest first",
    "Order: by service",
    "BitmapOr",
    "Index Only Scan",
    "Subplans Removed",
    "Scan Backward",
    "Foreign Scan",
];

struct Trial {
    cluster: Cluster,
    db: Db,
    has_icu: bool,
    unseen: Vec<&'static str>,
    with_rows: u64,
    /// The SQL that made the current tables.
    world: String,
}

/// The rows, or the error.
type Outcome = Result<Vec<String>, String>;

fn outcome(db: &mut Db, search_path: &str, sql: &str, is_ordered: bool) -> Outcome {
    let result = db.try_run(&format!(
        "BEGIN; SET LOCAL search_path = {search_path}, helpers; {sql}; ROLLBACK"
    ));
    let rows = result.map_err(|error| {
        db.run("ROLLBACK");
        format!("{:?}", error.as_db_error())
    })?;
    let mut rows: Vec<_> = rows.lines().map(String::from).collect();
    if !is_ordered {
        rows.sort();
    }
    Ok(rows)
}

fn on_subject(db: &mut Db, sql: &str, is_ordered: bool) -> Outcome {
    outcome(db, "subject, public", sql, is_ordered)
}

/// PostgreSQL's merge join of `timestamp` with `timestamptz` fails, or misses a match, in the hour that
/// daylight saving skips. The two types sort differently there.
fn on_oracle(db: &mut Db, sql: &str, is_ordered: bool) -> Outcome {
    let sql = format!("SET LOCAL enable_mergejoin = off; {}", for_oracle(sql));
    outcome(db, "oracle", &sql, is_ordered)
}

fn agree(sql: &str, found: Outcome, right: Outcome) -> Result<(), String> {
    if found.is_ok() && found == right {
        Ok(())
    } else {
        Err(format!("{sql}\nfound: {found:?}\nright: {right:?}"))
    }
}

impl Trial {
    fn new() -> Option<Self> {
        let cluster = Cluster::with_locales("jit = off\nautovacuum = off")?;
        let mut db = cluster.connect();
        db.run(&format!(
            "CREATE EXTENSION bet_uid; CREATE EXTENSION postgres_fdw; CREATE ROLE reader;
             CREATE SERVER loopback FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{}', dbname 'postgres', extensions 'bet_uid');
             CREATE USER MAPPING FOR PUBLIC SERVER loopback OPTIONS (user 'postgres', password_required 'false');
             CREATE DOMAIN ulid_domain AS uuid; CREATE DOMAIN bet_domain AS bet_uid; {HELPERS}
             CREATE COLLATION english (locale = 'en_US.UTF-8'); CREATE COLLATION danish (locale = 'da_DK.UTF-8');
             CREATE TABLE w (n int, a timestamptz, b timestamptz, s text, v text) WITH (parallel_workers = 0); GRANT ALL ON w TO reader",
            cluster.dir().display()
        ));
        let has_icu = has_icu(&mut db);
        if has_icu {
            db.run("CREATE COLLATION caseless (provider = icu, locale = '@colStrength=secondary', deterministic = false)");
        }
        Some(Self {
            cluster,
            db,
            has_icu,
            unseen: MUST_SEE.into(),
            with_rows: 0,
            world: String::new(),
        })
    }

    /// Everything about one table follows from its seed.
    fn table(&mut self, seed: u64, queries: u64) -> Result<(), String> {
        let dice = &mut Dice::new(seed);
        let world = World::new(dice, self.has_icu);
        self.db.run("DROP SCHEMA IF EXISTS subject, oracle CASCADE");
        self.db.run(&world.sql);
        self.world.clone_from(&world.sql);
        self.db.notices();
        for _ in 0..queries {
            let ([context, steering], Query { sql, is_ordered }) =
                (settings(dice), world.query(dice));
            let steered = format!("{context} {steering} DEALLOCATE ALL; {sql}");
            let found = on_subject(&mut self.db, &steered, is_ordered);
            self.with_rows += u64::from(found.as_ref().is_ok_and(|rows| !rows.is_empty()));
            agree(
                &steered,
                found,
                on_oracle(&mut self.db, &format!("{context} DEALLOCATE ALL; {sql}"), is_ordered),
            )?;
            if !self.unseen.is_empty() && sql.starts_with("SELECT") {
                let plan =
                    on_subject(&mut self.db, &format!("{context} {steering} EXPLAIN {sql}"), true)?;
                self.unseen.retain(|words| !plan.iter().any(|line| line.contains(words)));
            }
        }
        if world.is_plain && world.check != "NOT VALID" {
            (0..3).try_for_each(|_| self.lock_rows_that_change(&world, dice))?;
        }
        if world.is_plain && world.check == "valid" {
            self.drop_the_check_under_a_cached_plan(&world, dice)?;
        }
        Ok(())
    }

    /// `FOR UPDATE` tests a row again if another transaction changed it meanwhile, so it gives the rows
    /// that pass both before and after the change.
    fn lock_rows_that_change(&mut self, world: &World, dice: &mut Dice) -> Result<(), String> {
        let [context, steering] = settings(dice);
        let query = format!("SELECT n FROM t WHERE {}", world.condition(dice, None));
        let plain = format!("{context} {query}");
        let locking = format!("{context} {steering} {query} FOR UPDATE");
        let before = on_oracle(&mut self.db, &plain, false)?;
        let swap = |table, columns| {
            format!(
                "UPDATE {table} t SET ({columns}) = (SELECT {columns} FROM {table} other WHERE other.n = t.n # 1) WHERE n # 1 IN (SELECT n FROM {table});"
            )
        };
        let writer = &mut self.cluster.connect();
        writer.run(&format!(
            "BEGIN; {} {}",
            swap("subject.t", "clean, id"),
            swap("oracle.t", "clean, id, at, service, ulid")
        ));
        let found = std::thread::scope(|scope| {
            let reader = scope.spawn(|| on_subject(&mut self.db, &locking, false));
            wait_until("it waits", || {
                reader.is_finished() || writer.run("SELECT bool_and(granted) FROM pg_locks") == "f"
            });
            writer.run("COMMIT");
            reader.join().unwrap()
        });
        let mut right = on_oracle(&mut self.db, &plain, false)?;
        right.retain(|row| before.contains(row));
        agree(&locking, found, Ok(right))
    }

    fn drop_the_check_under_a_cached_plan(
        &mut self,
        world: &World,
        dice: &mut Dice,
    ) -> Result<(), String> {
        let query = format!("SELECT n FROM t WHERE {}", world.condition(dice, None));
        let cached =
            "SET LOCAL enable_seqscan = off; SET LOCAL seq_page_cost = 1000; EXECUTE cached";
        on_subject(
            &mut self.db,
            &format!("DEALLOCATE ALL; PREPARE cached AS {query}; {cached}"),
            false,
        )?;
        let dirt = world.insert(dice, "t", 400..500, 8, true);
        self.cluster.connect().run(&format!("ALTER TABLE subject.t DROP CONSTRAINT valid; {dirt}"));
        agree(
            &query,
            on_subject(&mut self.db, cached, false),
            on_oracle(&mut self.db, &query, false),
        )
    }
}

fn the_rows_are_right(seeds: Range<u64>, queries: u64) {
    let Some(mut trial) = Trial::new() else { return };
    for seed in seeds.clone() {
        if let Err(difference) = trial.table(seed, queries) {
            let file = format!("{}/seed-{seed}.sql", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&file, &trial.world).unwrap();
            panic!("on the tables of {file}: {difference}");
        }
        if seed % 100 == 99 {
            trial.db.run("VACUUM");
        }
        // PostgreSQL's cache of operators grows with each new schema, which slows a server with assertions.
        if seed % 20 == 19 {
            trial.db = trial.cluster.connect();
        }
    }
    assert!(trial.unseen.is_empty(), "no plan had {:?}", trial.unseen);
    assert!(
        trial.with_rows > (seeds.end - seeds.start) * queries / 2,
        "too few queries found rows"
    );
}

#[test]
fn six_thousand_queries_give_the_right_rows() {
    the_rows_are_right(0..60, QUERIES_A_TABLE);
}

#[test]
#[ignore = "make soak runs it"]
fn a_million_queries_give_the_right_rows() {
    std::thread::scope(|scope| {
        scope.spawn(|| the_rows_are_right(1000..3000, 250));
        the_rows_are_right(3000..5000, 250);
    });
}

#[test]
fn a_wrong_bound_is_caught() {
    for (bound, wrong) in [("before", "after"), ("earliest", "latest")] {
        let Some(mut trial) = Trial::new() else { return };
        trial.db.run(&format!(
            "UPDATE pg_proc SET prosrc = '_bet_uid_{wrong}' WHERE proname = '_bet_uid_{bound}'"
        ));
        let difference = (0..10)
            .find_map(|seed| trial.table(seed, QUERIES_A_TABLE).err())
            .expect("it went unnoticed");
        assert!(
            difference.contains("found: Ok(") && difference.contains("right: Ok("),
            "{difference}"
        );
    }
}
