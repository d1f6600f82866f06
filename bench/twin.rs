//! Times a query on ten million rows beside the twin, which is the same table with an indexed `created_at`.

use std::time::Instant;

use crate::baseline;
use crate::measure::Target::AtMost;
use crate::measure::{Results, round, time};
use crate::support::{Cluster, Db};

const ROUNDS: usize = 7;
/// A form that takes longer than this many milliseconds, and five times as long as ours, is timed only once.
const SLOW: f64 = 300.0;

/// A query takes at most so many times as long as another form of it. Every query also takes at most
/// twice as long as the slower of the twin and the setting off.
#[derive(Clone, Copy)]
pub struct Goal(pub &'static str, pub f64);

/// One way to run a query: a connection with its own settings and library.
struct Form {
    name: &'static str,
    db: Db,
}

/// Places among the forms. The baseline comes after them, if there is one.
const ON: usize = 0;
const TWIN: usize = 1;
const OFF: usize = 2;

/// A query in one form, and how long its first run took.
struct Trial {
    name: String,
    form: usize,
    sql: String,
    first_ms: f64,
}

pub struct Bench<'a> {
    pub results: &'a mut Results,
    forms: Vec<Form>,
    /// What `@` stands for, but in the twin.
    time: &'static str,
}

impl<'a> Bench<'a> {
    /// Loads 30 days of rows into `t`. `status` is 1 for the oldest thousandth of them, and 5,000 players take turns.
    pub fn new(cluster: &Cluster, results: &'a mut Results, id: &str, time: &'static str) -> Self {
        let mut forms =
            Vec::from(["on", "twin", "off"].map(|name| Form { name, db: cluster.connect() }));
        forms[TWIN].db.run("SET search_path = twin, public; SET bet_uid.planner_support = off");
        forms[OFF].db.run("SET bet_uid.planner_support = off");
        forms.extend(baseline::connect(cluster).map(|db| Form { name: "baseline", db }));
        eprintln!("Loading 10M rows");
        forms[ON].db.run(&format!(
            "DROP TABLE IF EXISTS t, u; CREATE SCHEMA twin; SET maintenance_work_mem = '1GB';
             CREATE UNLOGGED TABLE twin.t AS SELECT {id} AS id, n, (n <= 10000)::int AS status,
                 (n * 7919::bigint % 5000)::int AS player, date_trunc('milliseconds', at) AS created_at
             FROM (SELECT n, '2026-01-01'::timestamptz + n * interval '259.2 ms' AS at FROM (SELECT generate_series(1, 10000000) AS n) s) s;
             SET synchronize_seqscans = off; CREATE UNLOGGED TABLE t AS SELECT id, n, status, player FROM twin.t;
             CREATE INDEX ON twin.t (created_at);
             CREATE TABLE u AS SELECT n AS k, service(n % 20) AS service, '2026-01-01'::timestamptz + n * interval '1 min' AS since,
                 n % 300 AS g1, n % 300 AS g2 FROM generate_series(1, 2500) n"
        ));
        let mut bench = Self { results, forms, time };
        bench.on_both("ALTER TABLE t ADD PRIMARY KEY (id)");
        bench.db().run("VACUUM (FREEZE, ANALYZE) t, twin.t, u");
        bench
    }

    pub fn db(&mut self) -> &mut Db {
        &mut self.forms[ON].db
    }

    pub fn on_both(&mut self, statement: &str) {
        self.db().run(statement);
        self.db().run(&format!("BEGIN; SET LOCAL search_path = twin, public; {statement}; COMMIT"));
    }

    /// Gives the setting PostgreSQL's default.
    pub fn allow_parallel_query(&mut self) {
        for Form { db, .. } in &mut self.forms {
            db.run("SET max_parallel_workers_per_gather = 2");
        }
    }

    fn spelt(&self, form: &str, sql: &str) -> String {
        sql.replace('@', if form == "twin" { "created_at" } else { self.time })
    }

    /// Times a query in each form. All must give the same rows.
    pub fn compare(&mut self, name: &str, query: &str, goals: &[Goal]) {
        let mut trials = Vec::new();
        let mut right_rows = None;
        for at in 0..self.forms.len() {
            let form = self.forms[at].name;
            if form == "baseline" && goals.iter().all(|&Goal(other, _)| other != form) {
                continue;
            }
            let sql = self.spelt(form, query);
            let start = Instant::now();
            let rows = self.forms[at].db.run(&sql);
            let first_ms = start.elapsed().as_secs_f64() * 1e3;
            assert_eq!(&rows, right_rows.get_or_insert_with(|| rows.clone()), "{sql}");
            trials.push(Trial { name: format!("{name}, {form}"), form: at, sql, first_ms });
        }
        let slow_ms = SLOW.max(5.0 * trials[0].first_ms);
        let contenders: Vec<_> = trials.iter().map(|trial| (&trial.name[..], trial)).collect();
        self.results.measure((name, "ms"), ROUNDS, &contenders, |trial| {
            if trial.first_ms > slow_ms {
                return trial.first_ms;
            }
            milliseconds(&mut self.forms[trial.form].db, &trial.sql)
        });

        let median = |form| self.results.median(&format!("{name}, {form}"));
        let slower = if median("twin") > median("off") { "twin" } else { "off" };
        for &Goal(form, times) in goals.iter().chain([&Goal(slower, 2.0)]) {
            self.results.targets.push((
                format!("{name}, on"),
                format!("{name}, {form}"),
                AtMost(times),
            ));
        }
    }

    /// A query should read at most so many times the pages of a plainer one with the same rows.
    pub fn compare_pages(&mut self, name: &str, query: &str, plainer: &str, times: f64) {
        let [query, plainer] = [query, plainer].map(|sql| self.spelt("on", sql));
        assert_eq!(self.db().run(&query), self.db().run(&plainer), "{query}");
        let [pages, plainer_pages] = [query, plainer].map(|sql| {
            let plan = &explain(self.db(), "ANALYZE, BUFFERS, TIMING off", &sql)["Plan"];
            let blocks = ["Shared Hit Blocks", "Shared Read Blocks"];
            blocks.iter().map(|kind| plan[kind].as_f64().unwrap()).sum()
        });
        println!(
            "The query for {name} reads {pages} pages, and {plainer_pages} if written plainly."
        );
        let above = format!("pages of {name}");
        let below = format!("pages of {name}, written plainly");
        self.results.record(&above, pages);
        self.results.record(&below, plainer_pages);
        self.results.targets.push((above, below, AtMost(times)));
    }

    pub fn generic(&mut self, name: &str, query: &str, arguments: &str) {
        for at in 0..self.forms.len() {
            let sql = self.spelt(self.forms[at].name, query);
            self.forms[at].db.run(&format!(
                "DEALLOCATE ALL; SET plan_cache_mode = force_generic_plan; PREPARE q AS {sql}"
            ));
        }
        self.compare(name, &format!("EXECUTE q ({arguments})"), &[]);
    }

    /// The worst ratio, either way, between estimated and actual rows, for periods of 100 rows and more.
    pub fn estimate(&mut self, name: &str, filter: &str, shortest_days: f64) {
        let mut worst: f64 = 1.0;
        for days in [shortest_days, 1.0 / 24.0, 3.0].map(|days: f64| days.max(shortest_days)) {
            for start in [0.0, 0.13, 0.5, 0.77, 1.0].map(|at| at * (30.0 - days)) {
                let [from, to] = [start, start + days]
                    .map(|day| format!("'2026-01-01'::timestamptz + '{day} days'"));
                let rows = self
                    .spelt("on", &format!("FROM t WHERE {filter} AND @ BETWEEN {from} AND {to}"));
                let plan = explain(self.db(), "COSTS", &format!("SELECT {rows}"));
                let estimate = plan["Plan"]["Plan Rows"].as_f64().unwrap();
                let ratio = estimate / self.db().number(&format!("SELECT count(*) {rows}")) as f64;
                worst = worst.max(ratio).max(ratio.recip());
            }
        }
        println!("The estimate for {name} is off by {} times at worst.", round(worst));
        self.results.record("the truth", 1.0);
        self.results.record(&format!("estimate for {name}"), worst);
        self.results.targets.push((
            format!("estimate for {name}"),
            "the truth".into(),
            AtMost(3.0),
        ));
    }

    pub fn planning_a_lookup(&mut self) {
        let id = self.db().run("SELECT quote_literal(id) FROM t LIMIT 1");
        let lookup =
            self.spelt("on", &format!("SELECT * FROM t WHERE id = {id} AND @ > '2026-01-20'"));
        let [on, off] = ["planning a lookup, on", "planning a lookup, off"];
        let title = ("Planning a lookup by key and time", "µs");
        self.results.measure(title, 501, &[(on, ON), (off, OFF)], |&form| {
            explain(&mut self.forms[form].db, "SUMMARY", &lookup)["Planning Time"].as_f64().unwrap()
                * 1e3
        });
        self.results.targets.push((on.into(), off.into(), AtMost(1.5)));
    }
}

/// A quick query is repeated for a twentieth of a second.
fn milliseconds(db: &mut Db, sql: &str) -> f64 {
    let once = time(db, sql) / 1e6;
    match (50.0 / once) as usize {
        0 => once,
        repeats => (0..repeats).map(|_| time(db, sql)).sum::<f64>() / repeats as f64 / 1e6,
    }
}

fn explain(db: &mut Db, options: &str, query: &str) -> serde_json::Value {
    let json = db.run(&format!("EXPLAIN ({options}, FORMAT json) {query}"));
    serde_json::from_str::<serde_json::Value>(&json).unwrap()[0].take()
}

impl Drop for Bench<'_> {
    fn drop(&mut self) {
        self.db().run("DROP TABLE t, u; DROP SCHEMA twin CASCADE");
    }
}
