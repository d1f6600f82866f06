//! Time queries on ten million rows, beside the twin: the same table with an indexed `created_at`.
//!
//! If `BASELINE` names the library of an earlier release, that takes part too.

use std::fs;

use crate::measure::Target::{self, AtLeast, AtMost};
use crate::measure::{Results, round, time};
use crate::support::{Cluster, Db, cluster};

const ROUNDS: usize = 5;
/// A query that takes longer than this many milliseconds has only three rounds.
const SLOW: f64 = 300.0;
const HOUR: &str = "@ BETWEEN '2026-01-15 12:00' AND '2026-01-15 12:59:59.999'";
const DAY: &str = "@ BETWEEN '2026-01-15' AND '2026-01-16'";
const FIFTH: &str = "@ BETWEEN '2026-01-10' AND '2026-01-16'";
const NEWEST: &str = "ORDER BY @ DESC LIMIT";

/// What a query should achieve, beside taking at most twice the slower of the twin and the setting off.
#[derive(Clone, Copy)]
enum Goal {
    NearTwin,
    FarFromOff,
    AsBaseline,
    None,
}

struct Bench<'a> {
    results: &'a mut Results,
    /// A connection for each form of a query, with its own settings and library.
    forms: Vec<(&'static str, Db)>,
    /// What `@` stands for, but in the twin.
    time: &'static str,
}

impl<'a> Bench<'a> {
    fn new(cluster: &Cluster, results: &'a mut Results) -> Self {
        let mut forms = vec![
            ("on", cluster.connect()),
            ("twin", cluster.connect()),
            ("off", cluster.connect()),
        ];
        forms[0].1.run("CREATE SCHEMA twin");
        forms[1].1.run("SET search_path = twin, public; SET bet_uid.planner_support = off");
        forms[2].1.run("SET bet_uid.planner_support = off");
        if let Some(baseline) = std::env::var_os("BASELINE") {
            let home = cluster::folder("--pkglibdir").join("bet_uid.so");
            let (aside, mut db) = (home.with_extension("aside"), cluster.connect());
            fs::rename(&home, &aside).unwrap();
            fs::copy(baseline, &home).unwrap();
            db.run("SELECT gen_ulid()");
            fs::rename(&aside, &home).unwrap();
            forms.push(("baseline", db));
        }
        Self { results, forms, time: "" }
    }

    fn db(&mut self) -> &mut Db {
        &mut self.forms[0].1
    }

    /// Both tables also have an index on `status`, which is 1 for the oldest thousandth of the rows.
    fn load(&mut self, id: &str, time: &'static str) {
        eprintln!("Loading 10M rows over 30 days");
        self.time = time;
        self.db().run(&format!(
            "DROP TABLE IF EXISTS t, twin.t, u; SET maintenance_work_mem = '1GB';
             CREATE UNLOGGED TABLE twin.t AS SELECT {id} AS id, n, (n <= 10000)::int AS status, date_trunc('milliseconds', at) AS created_at
             FROM (SELECT n, '2026-01-01'::timestamptz + n * interval '259.2 ms' AS at FROM (SELECT generate_series(1, 10000000) AS n) s) s;
             SET synchronize_seqscans = off; CREATE UNLOGGED TABLE t AS SELECT id, n, status FROM twin.t;
             ALTER TABLE t ADD PRIMARY KEY (id); ALTER TABLE twin.t ADD PRIMARY KEY (id);
             CREATE INDEX ON twin.t (created_at); CREATE INDEX ON t (status); CREATE INDEX ON twin.t (status);
             CREATE TABLE u AS SELECT n AS k, service(n % 20) AS service, '2026-01-01'::timestamptz + n * interval '1 min' AS since,
                 n % 300 AS g1, n % 300 AS g2 FROM generate_series(1, 2500) n"
        ));
        self.db().run("VACUUM (FREEZE, ANALYZE) t, twin.t, u");
    }

    fn spelt(&self, form: &str, sql: &str) -> String {
        sql.replace('@', if form == "twin" { "created_at" } else { self.time })
    }

    /// Times a query in each form. All must give the same rows.
    fn compare(&mut self, name: &str, query: &str, goal: Goal) {
        let mut contenders = Vec::new();
        let (mut rows, mut slowest) = (None, 0.0_f64);
        for at in 0..self.forms.len() {
            let form = self.forms[at].0;
            if form != "baseline" || matches!(goal, Goal::AsBaseline) {
                let (sql, start) = (self.spelt(form, query), std::time::Instant::now());
                let found = self.forms[at].1.run(&sql);
                slowest = slowest
                    .max(start.elapsed().as_secs_f64() * 1e3 * f64::from(u8::from(form != "off")));
                assert_eq!(&found, rows.get_or_insert_with(|| found.clone()), "{sql}");
                contenders.push((format!("{name}, {form}"), (at, sql)));
            }
        }
        let contenders: Vec<_> = contenders.iter().map(|(name, it)| (&name[..], it)).collect();
        let rounds = if slowest > SLOW { 3 } else { ROUNDS };
        self.results.measure((name, "ms"), rounds, &contenders, |(at, sql)| {
            let db = &mut self.forms[*at].1;
            let once = time(db, sql) / 1e6;
            // A quick query is repeated for a twentieth of a second.
            match (50.0 / once) as usize {
                0 => once,
                repeats => (0..repeats).map(|_| time(db, sql)).sum::<f64>() / repeats as f64 / 1e6,
            }
        });

        let median = |form| self.results.median(&format!("{name}, {form}"));
        let slower = if median("twin") > median("off") { "twin" } else { "off" };
        let mut expect = |above, below, target: Target| {
            self.results.targets.push((
                format!("{name}, {above}"),
                format!("{name}, {below}"),
                target,
            ));
        };
        match goal {
            Goal::NearTwin => expect("on", "twin", AtMost(3.0)),
            Goal::FarFromOff => expect("off", "on", AtLeast(30.0)),
            Goal::AsBaseline => expect("on", "baseline", AtMost(1.3)),
            Goal::None => {}
        }
        expect("on", slower, AtMost(2.0));
    }

    fn sum(&mut self, name: &str, filter: &str, goal: Goal) {
        self.compare(name, &format!("SELECT sum(n) FROM t WHERE {filter}"), goal);
    }

    /// What a back office asks first.
    fn first_screen(&mut self, of: &str, filter: &str, goal: Goal) {
        self.sum(&format!("an hour of {of}"), &format!("{filter} AND {HOUR}"), goal);
        self.compare(
            &format!("newest 20 of {of}"),
            &format!("SELECT n FROM t WHERE {filter} {NEWEST} 20"),
            goal,
        );
        self.compare(
            &format!("`max` of {of}"),
            &format!("SELECT max(@) FROM t WHERE {filter}"),
            goal,
        );
        let id = self.db().run("SELECT quote_literal(id) FROM t WHERE n = 1");
        let page = format!(
            "SELECT n FROM t WHERE {filter} AND (@, id) < ('2026-01-15', {id}) ORDER BY @ DESC, id DESC LIMIT 50"
        );
        // No earlier release used the key for a page.
        self.compare(
            &format!("a page of {of}"),
            &page,
            if matches!(goal, Goal::AsBaseline) { Goal::None } else { goal },
        );
    }

    fn generic(&mut self, name: &str, query: &str, arguments: &str) {
        for at in 0..self.forms.len() {
            let sql = self.spelt(self.forms[at].0, query);
            self.forms[at].1.run(&format!(
                "DEALLOCATE ALL; SET plan_cache_mode = force_generic_plan; PREPARE q AS {sql}"
            ));
        }
        self.compare(name, &format!("EXECUTE q ({arguments})"), Goal::None);
    }

    /// Queries in which the key looks like a better way than it is.
    fn traps(&mut self, of: &str) {
        let years = "'2020-01-01', '2030-01-01'";
        self.compare(
            &format!("newest 10 old rows of {of}"),
            &format!("SELECT n FROM t WHERE status = 1 {NEWEST} 10"),
            Goal::None,
        );
        let join = "SELECT sum(n) FROM t JOIN u ON @ > since AND n = k WHERE g1 = 0 AND g2 = 0";
        self.compare(&format!("an open period from a join, of {of}"), join, Goal::None);
        let any = "SELECT count(*) FROM (SELECT n FROM t WHERE @ BETWEEN $1 AND $2 LIMIT 1000) s";
        self.generic(&format!("any 1,000 of {of}, in a generic plan"), any, years);
        let old = "SELECT sum(n) FROM t WHERE @ BETWEEN $1 AND $2 AND status = $3";
        self.generic(&format!("old rows of {of}, in a generic plan"), old, &format!("{years}, 1"));
    }

    /// The worst ratio, either way, between estimated and actual rows, for periods of 100 rows and more.
    fn estimate(&mut self, name: &str, filter: &str, shortest_days: f64) {
        let mut worst: f64 = 1.0;
        for days in [shortest_days, 1.0 / 24.0, 3.0].map(|days: f64| days.max(shortest_days)) {
            for start in [0.0, 0.13, 0.5, 0.77, 1.0].map(|at| at * (30.0 - days)) {
                let [from, to] = [start, start + days]
                    .map(|it| format!("'2026-01-01'::timestamptz + '{it} days'"));
                let rows = self
                    .spelt("on", &format!("FROM t WHERE {filter} AND @ BETWEEN {from} AND {to}"));
                let plan = self.db().run(&format!("EXPLAIN (FORMAT json) SELECT {rows}"));
                let estimate = serde_json::from_str::<serde_json::Value>(&plan).unwrap()[0]["Plan"]
                    ["Plan Rows"]
                    .as_f64();
                let ratio =
                    estimate.unwrap() / self.db().number(&format!("SELECT count(*) {rows}")) as f64;
                worst = worst.max(ratio).max(ratio.recip());
            }
        }
        println!("The estimate for {name} is off by {} times at worst.", round(worst));
        self.results.record(&format!("estimate for {name}"), worst);
        self.results.targets.push((
            format!("estimate for {name}"),
            "the truth".into(),
            AtMost(3.0),
        ));
    }

    fn planning_a_lookup(&mut self) {
        let id = self.db().run("SELECT quote_literal(id) FROM t LIMIT 1");
        let explain = self.spelt("on", &format!("EXPLAIN (SUMMARY, FORMAT json) SELECT * FROM t WHERE id = {id} AND @ > '2026-01-20'"));
        let [on, off] = ["planning a lookup, on", "planning a lookup, off"];
        self.results.measure(
            ("Planning a lookup by key and time", "µs"),
            501,
            &[(on, 0), (off, 2)],
            |&at| {
                let plan: serde_json::Value =
                    serde_json::from_str(&self.forms[at].1.run(&explain)).unwrap();
                plan[0]["Planning Time"].as_f64().unwrap() * 1e3
            },
        );
        self.results.targets.push((on.into(), off.into(), AtMost(1.5)));
    }
}

pub fn time_queries(cluster: &Cluster, results: &mut Results) {
    /// A period with 100 rows, in days.
    const SHORTEST: f64 = 0.0003;
    results.record("the truth", 1.0);
    let mut bench = Bench::new(cluster, results);
    let bets =
        |services| format!("gen_bet_uid(service(n % {services}), at)::bet_uid COLLATE \"C\"");

    bench.load(&bets(20), "bet_uid_time(id)");
    bench.first_screen("20 services", "true", Goal::NearTwin);
    bench.sum("a day of 20 services", DAY, Goal::AsBaseline);
    bench.sum("a fifth of 20 services", FIFTH, Goal::AsBaseline);
    bench.compare(
        "newest 100,000 of 20 services",
        &format!("SELECT sum(n) FROM (SELECT n FROM t {NEWEST} 100000) s"),
        Goal::None,
    );
    let one = "bet_uid_service(id) = service(7)";
    bench.first_screen("one service", one, Goal::AsBaseline);
    bench.sum("a day of one service", &format!("{one} AND {DAY}"), Goal::AsBaseline);
    let join = "SELECT sum(n) FROM t JOIN u ON bet_uid_service(id) = service AND n = k WHERE g1 = 0 AND g2 = 0";
    bench.compare("a service from a join", join, Goal::None);
    bench.traps("20 services");
    bench.estimate("20 services", "true", SHORTEST);
    bench.estimate("one service", one, 20.0 * SHORTEST);
    bench.planning_a_lookup();

    bench.load(&bets(2000), "bet_uid_time(id)");
    bench.first_screen("2,000 services", "true", Goal::FarFromOff);
    bench.sum("a fifth of 2,000 services", FIFTH, Goal::None);
    bench.estimate("2,000 services", "true", SHORTEST);

    bench.load("gen_ulid(at)", "ulid_time(id)");
    bench.first_screen("ULIDs", "true", Goal::AsBaseline);
    bench.sum("a fifth of ULIDs", FIFTH, Goal::AsBaseline);
    bench.traps("ULIDs");
    bench.estimate("ULIDs", "true", SHORTEST);
    bench.db().run("DROP TABLE t, u; DROP SCHEMA twin CASCADE");
}
