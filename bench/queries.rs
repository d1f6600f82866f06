//! Time queries, with a workload for each kind of key.

use crate::measure::Results;
use crate::measure::Target::AtMost;
use crate::support::Cluster;
use crate::twin::{Bench, Goal};

const HOUR: &str = "@ BETWEEN '2026-01-15 12:00' AND '2026-01-15 12:59:59.999'";
const DAY: &str = "@ BETWEEN '2026-01-15' AND '2026-01-16'";
const WEEK: &str = "@ >= '2026-01-10' AND @ < '2026-01-17'";
const FIFTH: &str = "@ BETWEEN '2026-01-10' AND '2026-01-16'";
const NEWEST: &str = "ORDER BY @ DESC LIMIT";
/// A period with 100 rows, in days.
const SHORTEST: f64 = 0.0003;
const AS_BASELINE: &[Goal] = &[Goal("baseline", 1.15)];
const NEAR_TWIN: &[Goal] = &[Goal("twin", 1.5)];

fn bets<'a>(cluster: &Cluster, results: &'a mut Results, service: &str) -> Bench<'a> {
    let id = format!("gen_bet_uid(service({service}), at)::bet_uid COLLATE \"C\"");
    Bench::new(cluster, results, &id, "bet_uid_time(id)")
}

pub fn few_services(cluster: &Cluster, results: &mut Results) {
    let bench = &mut bets(cluster, results, "n % 20");
    let of = "20 services";
    bench.first_screen(of, "true", AS_BASELINE);
    bench.sum("a day of 20 services", DAY, AS_BASELINE);
    bench.sum("a fifth of 20 services", FIFTH, AS_BASELINE);
    let many = format!("SELECT sum(n) FROM (SELECT n FROM t {NEWEST} 100000) s");
    bench.compare("newest 100,000 of 20 services", &many, AS_BASELINE);
    let one = "bet_uid_service(id) = service(7)";
    bench.first_screen("one service", one, AS_BASELINE);
    bench.sum("a fifth of one service", &format!("{one} AND {FIFTH}"), AS_BASELINE);
    bench.estimate(of, "true", SHORTEST);
    bench.estimate("one service", one, 20.0 * SHORTEST);
    bench.planning_a_lookup();

    let report = "SELECT sum(s) FROM (SELECT sum(n) AS s FROM t GROUP BY bet_uid_service(id)) s";
    bench.compare("a report for each service", report, &[Goal("off", 1.2)]);
    let join = "SELECT sum(n) FROM t JOIN u ON bet_uid_service(id) = service AND n = k WHERE g1 = 0 AND g2 = 0";
    bench.compare("a service from a join", join, &[]);
    let arms = "SELECT string_agg(format('bet_uid_service(id) = %L', service(i)), ' OR ') FROM generate_series(1, 3000) i";
    let long = format!("SELECT FROM t WHERE n < 0 AND ({}) LIMIT 0", bench.db().run(arms));
    bench.compare("planning an OR of 3,000 services", &long, &[]);
    bench.traps(of);

    bench.on_both("CREATE INDEX ON t (player, id)");
    for (known, since) in [("known", "'2026-01-02'"), ("unknown", "since")] {
        let newest =
            format!("SELECT n FROM t WHERE player = k AND @ > {since} ORDER BY id DESC LIMIT 1");
        let name = format!("each player's last bet since a time that is {known}");
        bench.compare(&name, &format!("SELECT sum(({newest})) FROM u"), &[]);
    }
    bench.on_both("DELETE FROM t WHERE n < 200000");
    let next = "SELECT n FROM t WHERE @ < '2026-01-02' ORDER BY id LIMIT 10 FOR UPDATE SKIP LOCKED";
    bench.compare("a queue behind 200,000 dead rows", next, &[]);
}

/// What a back office asks of bets of 20 services, with parallel query at its default.
pub fn near_twin(cluster: &Cluster, results: &mut Results) {
    let bench = &mut bets(cluster, results, "n % 20");
    bench.allow_parallel_query();
    bench.sum("the sum of an hour", HOUR, NEAR_TWIN);
    bench.sum("the sum of a week", WEEK, NEAR_TWIN);
    let count = format!("SELECT count(*) FROM t WHERE {WEEK}");
    bench.compare("the count of a week", &count, NEAR_TWIN);
    let by_hour = "SELECT date_trunc('hour', @), count(*) FROM t
        WHERE @ >= '2026-01-10' AND @ < '2026-01-12' GROUP BY 1 ORDER BY 1";
    bench.compare("counts by the hour, over two days", by_hour, NEAR_TWIN);
    bench.compare("the newest 20", &format!("SELECT n FROM t {NEWEST} 20"), &[Goal("twin", 2.0)]);
}

/// One day of the 30, as reports write it. The twin's index serves none of these.
pub fn report_days(cluster: &Cluster, results: &mut Results) {
    const UTC_DAY: &str = "@ >= '2026-01-15 00:00Z' AND @ < '2026-01-16 00:00Z'";
    const NEW_YORK_DAY: &str = "@ >= '2026-01-15 05:00Z' AND @ < '2026-01-16 05:00Z'";
    let bench = &mut bets(cluster, results, "n % 20");
    bench.allow_parallel_query();
    for (name, filter, with_two_ends) in [
        (
            "a day in a named zone",
            "(@ AT TIME ZONE 'America/New_York')::date = '2026-01-15'",
            NEW_YORK_DAY,
        ),
        (
            "a day of UTC timestamps",
            "@ AT TIME ZONE 'UTC' >= '2026-01-15' AND @ AT TIME ZONE 'UTC' < '2026-01-16'",
            UTC_DAY,
        ),
        ("a day by `date_trunc`", "date_trunc('day', @) = '2026-01-15'", UTC_DAY),
        (
            "a day by `date_bin`",
            "date_bin('1 day', @, '2026-01-01 00:00Z') = '2026-01-15'",
            UTC_DAY,
        ),
    ] {
        bench.sum(name, filter, &[Goal("twin", 0.1)]);
        bench.compare_pages(name, &sum_of(filter), &sum_of(with_two_ends), 2.0);
    }
}

pub fn many_services(cluster: &Cluster, results: &mut Results) {
    let bench = &mut bets(cluster, results, "n % 2000");
    bench.first_screen("2,000 services", "true", AS_BASELINE);
    bench.sum("a fifth of 2,000 services", FIFTH, AS_BASELINE);
    bench.estimate("2,000 services", "true", SHORTEST);
}

/// Three services have nearly all the bets, and 200,000 have one each.
pub fn uneven_services(cluster: &Cluster, results: &mut Results) {
    let bench = &mut bets(cluster, results, "CASE WHEN n % 50 = 0 THEN n ELSE n % 3 END");
    bench.first_screen("uneven services", "true", &[]);
    let pairs = format!(
        "SELECT count(*) FROM (SELECT id, @ AS at FROM t) x JOIN (SELECT id, @ AS at FROM t WHERE {HOUR}) y
         ON x.at = y.at AND x.id <> y.id"
    );
    bench.compare("bets of one instant, of uneven services", &pairs, &[]);
}

pub fn uuids(cluster: &Cluster, results: &mut Results) {
    let bench = &mut Bench::new(cluster, results, "gen_ulid(at)", "ulid_time(id)");
    bench.first_screen("ULIDs", "true", AS_BASELINE);
    bench.sum("a fifth of ULIDs", FIFTH, AS_BASELINE);
    bench.estimate("ULIDs", "true", SHORTEST);
    bench.traps("ULIDs");
    bench.on_both("CREATE INDEX ON t (player)");
    let day = "SELECT count(*) FROM t WHERE player = k AND @::date = date '2026-01-02' + k % 28";
    bench.compare("a player's day", &format!("SELECT sum(({day})) FROM u WHERE k <= 50"), &[]);
}

/// The oldest tenth of the keys are random UUIDs.
pub fn version_7(cluster: &Cluster, results: &mut Results) {
    let id = "CASE WHEN n <= 1000000 THEN gen_random_uuid() ELSE gen_ulid_v7(at) END";
    let bench = &mut Bench::new(cluster, results, id, "ulid_v7_time(id)");
    bench.first_screen("version 7", "@ < '2026-02-01'", &[]);
}

pub fn text_keys(cluster: &Cluster, results: &mut Results) {
    for (of, prefix) in [("text keys", ""), ("prefixed keys", "inv_")] {
        let id = format!("'{prefix}' || ulid_to_text(gen_ulid(at)) COLLATE \"C\"");
        let bench = &mut Bench::new(cluster, results, &id, "ulid_time(id)");
        bench.on_both(&format!("ALTER TABLE t ADD CHECK (is_ulid_key(id, '{prefix}'))"));
        bench.first_screen(of, "true", NEAR_TWIN);
        bench.sum(&format!("a fifth of {of}"), FIFTH, &[]);
        bench.estimate(of, "true", SHORTEST);
    }
}

fn sum_of(filter: &str) -> String {
    format!("SELECT sum(n) FROM t WHERE {filter}")
}

impl Bench<'_> {
    fn sum(&mut self, name: &str, filter: &str, goals: &[Goal]) {
        self.compare(name, &sum_of(filter), goals);
    }

    /// What a back office asks first.
    fn first_screen(&mut self, of: &str, filter: &str, goals: &[Goal]) {
        let rows = format!("FROM t WHERE {filter}");
        self.sum(&format!("an hour of {of}"), &format!("{filter} AND {HOUR}"), goals);
        let two = format!("{filter} AND ({HOUR} OR {})", HOUR.replace("-15", "-22"));
        self.sum(&format!("two separate hours of {of}"), &two, &[]);
        self.compare(&format!("newest 20 of {of}"), &format!("SELECT n {rows} {NEWEST} 20"), goals);
        self.compare(&format!("`max` of {of}"), &format!("SELECT max(@) {rows}"), goals);

        let at = "'2026-01-15'";
        let id = self.db().run("SELECT quote_literal(id) FROM t LIMIT 1");
        let page =
            |after| format!("SELECT n {rows} AND ({after}) ORDER BY @ DESC, id DESC LIMIT 50");
        let by_row = format!("a page of {of}");
        let by_or = format!("a page with OR of {of}");
        self.compare(&by_row, &page(format!("(@, id) < ({at}, {id})")), goals);
        self.compare(&by_or, &page(format!("@ < {at} OR (@ = {at} AND id < {id})")), &[]);
        self.results.targets.push((by_or + ", on", by_row + ", on", AtMost(2.0)));
    }

    /// Queries in which the key looks like a better way than it is.
    fn traps(&mut self, of: &str) {
        self.on_both("CREATE INDEX ON t (status)");
        let years = "'2020-01-01', '2030-01-01'";
        let newest = format!("SELECT n FROM t WHERE status = 1 {NEWEST} 10");
        self.compare(&format!("newest 10 old rows of {of}"), &newest, &[]);
        let join = "SELECT sum(n) FROM t JOIN u ON @ > since AND n = k WHERE g1 = 0 AND g2 = 0";
        self.compare(&format!("an open period from a join, of {of}"), join, &[]);
        let any = "SELECT count(*) FROM (SELECT n FROM t WHERE @ BETWEEN $1 AND $2 LIMIT 1000) s";
        self.generic(&format!("any 1,000 of {of}, in a generic plan"), any, years);
        let old = "SELECT sum(n) FROM t WHERE @ BETWEEN $1 AND $2 AND status = $3";
        self.generic(&format!("old rows of {of}, in a generic plan"), old, &format!("{years}, 1"));
    }
}
