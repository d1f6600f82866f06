//! What our functions cost a query that uses no index, and what planning costs other queries.

use crate::measure::{Results, time};
use crate::support::Cluster;

const ROUNDS: usize = 9;

/// With no index to use.
pub fn row_by_row(cluster: &Cluster, results: &mut Results) {
    let db = &mut cluster.connect();
    let service = db.run("SELECT quote_literal(service(7))");
    let mut filters = Vec::new();
    for (name, period) in [
        ("a sub-select", "(SELECT tstzrange(now(), NULL))"),
        ("a PL/pgSQL function", "costly('[2090-01-01,)')"),
    ] {
        filters.push((
            format!("`_within` {name}"),
            format!("bet_uid_within(id, {service}, {period})"),
        ));
        filters.push((format!("`<@` {name}"), format!("bet_uid_time(id) <@ {period}")));
    }
    let contenders: Vec<_> = filters.iter().map(|(name, filter)| (&name[..], filter)).collect();
    results.measure(("Filtering 1M rows", "ms"), ROUNDS, &contenders, |filter| {
        time(db, &format!("SELECT count(*) FROM ids WHERE {filter}")) / 1e6
    });
}

pub fn other_queries(cluster: &Cluster, results: &mut Results) {
    cluster
        .connect()
        .run("CREATE TABLE a (id int PRIMARY KEY, n int); CREATE TABLE b (LIKE a INCLUDING ALL)");
    let plan = "DO $$ BEGIN FOR n IN 1..500 LOOP EXECUTE 'SELECT * FROM a JOIN b USING (id) WHERE a.n = 1'; END LOOP; END $$";
    let contenders = [("library loaded", "LOAD 'bet_uid'"), ("library not loaded", "")];
    results.measure(("Planning and running another query", "µs"), 201, &contenders, |load| {
        let db = &mut cluster.connect();
        db.run(&format!("{load}; {plan}"));
        time(db, plan) / 500e3
    });
}
