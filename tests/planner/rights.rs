//! Row security, security barriers and grants neither cost the key nor leak through it.

use super::fixture::{fill, reads_it_all, uses_the_key};
use crate::support::*;

const RECENT: &str = "bet_uid_time(id) > now() - interval '1 hour'";

fn guarded(column: &str, policy: &str) -> (Cluster, Db) {
    let cluster = Cluster::with("max_parallel_workers_per_gather = 0\njit = off");
    let mut db = cluster.connect();
    fill(&mut db, column, "; CREATE INDEX ON t (id)");
    db.run(&format!(
        "CREATE VIEW barred WITH (security_barrier) AS SELECT * FROM t WHERE {policy};
         ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING ({policy});
         CREATE ROLE app; GRANT SELECT ON t, w, barred TO app;
         CREATE FUNCTION leak(text) RETURNS boolean COST 0.0001 LANGUAGE plpgsql AS 'BEGIN RAISE NOTICE ''%'', $1; RETURN true; END';
         SET ROLE app"
    ));
    (cluster, db)
}

#[test]
fn a_policy_or_a_barrier_does_not_cost_the_key() {
    let period = "(SELECT tstzrange(since, NULL) FROM w)";
    let (_cluster, mut db) = guarded("uuid", "engine > 0");
    for from in ["t", "barred"] {
        uses_the_key(
            &mut db,
            &format!("SELECT * FROM {from} WHERE ulid_time(id) > now() - interval '1 hour'"),
        );
        uses_the_key(&mut db, &format!("SELECT * FROM {from} WHERE ulid_within(id, {period})"));
    }
    uses_the_key(&mut db, "SELECT max(ulid_time(id)) FROM t");

    // The decoders refuse text of this length, but get it without its padding.
    for column in
        ["text CHECK (is_ulid_key(id))", "char(300) CHECK (is_ulid_key(id, 'inv_', true))"]
    {
        let (_cluster, mut db) = guarded(column, "engine > 0");
        for from in ["t", "barred"] {
            let query = format!(
                "SELECT count(*) FROM {from} WHERE ulid_time(id) BETWEEN (SELECT since FROM w) AND now()"
            );
            uses_the_key(&mut db, &query);
            db.expect(&query, "40");
        }
    }

    for column in ["bet_uid", "char(43) CHECK (is_bet_uid(id))"] {
        let (_cluster, mut db) = guarded(column, "engine > 0");
        for from in ["t", "barred"] {
            uses_the_key(
                &mut db,
                &format!(
                    "SELECT * FROM {from} WHERE bet_uid_service(id) = '{SERVICE}' AND {RECENT}"
                ),
            );
            uses_the_key(
                &mut db,
                &format!("SELECT * FROM {from} WHERE bet_uid_within(id, '{SERVICE}', {period})"),
            );
            let lateral = format!(
                "LATERAL (SELECT * FROM {from} WHERE bet_uid_service(id) = service AND {RECENT} OFFSET 0) s"
            );
            uses_the_key(&mut db, &format!("SELECT * FROM w, {lateral}"));
        }
        uses_the_key(
            &mut db,
            "SELECT * FROM w JOIN t ON bet_uid_within(id, service, (SELECT tstzrange(now() - interval '1 hour', NULL)))",
        );
        uses_the_key(
            &mut db,
            "SELECT * FROM w, LATERAL (SELECT * FROM t WHERE bet_uid_within(id, service, tstzrange(now() - interval '1 hour', NULL))) s",
        );
    }
}

#[test]
fn a_policy_on_the_service_uses_the_key_and_still_runs_first() {
    let (_cluster, mut db) =
        guarded("bet_uid", "bet_uid_service(id) = current_setting('app.service')");
    db.run(&format!("SET app.service = '{SERVICE}'"));
    db.notices();
    for from in ["t", "barred"] {
        uses_the_key(&mut db, &format!("SELECT * FROM {from} WHERE {RECENT}"));
        uses_the_key(
            &mut db,
            &format!("SELECT count(*) FROM {from} WHERE {RECENT} GROUP BY ROLLUP (engine)"),
        );
        for plans in ["", "SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off;"] {
            db.run(&format!("{plans} SELECT count(*) FROM {from} WHERE leak(id) AND {RECENT}"));
            let seen = db.notices();
            assert!(
                !seen.is_empty() && seen.iter().all(|notice| notice.message().starts_with(SERVICE))
            );
        }
    }
}

#[test]
fn a_policy_on_the_time_runs_before_the_users_conditions() {
    let (_cluster, mut db) = guarded("bet_uid", "bet_uid_time(id) >= now() - interval '9 days'");
    // The first row of the table has this `n`, and the policy hides it.
    let fails_on_hidden = "1 / (n - 40000) <= 0";
    let one = format!("bet_uid_service(id) = slow('{SERVICE}'::text)");
    let by_place = "(VALUES ('(0,1)'::tid), ('(0,2)')) v (place) JOIN t ON t.ctid = place";
    db.expect(&format!("SELECT count(*) FROM {by_place} WHERE {one} AND {fails_on_hidden}"), "0");
    for off in ["seqscan", "indexscan", "bitmapscan"] {
        for test in [
            &one,
            "bet_uid_time(id) < now() - interval '27 days'",
            "bet_uid_time(id)::date < current_date",
        ] {
            db.run(&format!("SET LOCAL enable_{off} = off; SELECT count(*) FROM t WHERE {fails_on_hidden} AND {test}"));
        }
    }
}

#[test]
fn a_function_in_a_row_comparison_sees_no_hidden_row() {
    let (cluster, mut db) = guarded("uuid", "n = 0");
    // A bitmap of so many pages is lossy, and tests its conditions on every row of a page.
    cluster.connect().run("ALTER TABLE t SET (fillfactor = 10); CLUSTER t USING t_id_idx");
    db.notices();
    let tie = cluster.connect().run("SELECT quote_literal(ulid_time(id)) FROM t WHERE n = 39999");
    let page = format!("(ulid_time(id), leak(n::text)) >= ({tie}, true)");
    db.run("SET work_mem = 64; SET enable_seqscan = off; SET enable_indexscan = off");
    db.expect(&format!("SELECT count(*) FROM t WHERE {page} OR ulid_time(id) < '2020-01-01'"), "1");
    assert!(db.notices().iter().all(|seen| seen.message() == "0"));
}

#[test]
fn a_row_that_becomes_hidden_while_we_wait_for_it_is_shown_to_no_function() {
    let (cluster, mut db) = guarded("bet_uid", "engine >= 0");
    let writer = &mut cluster.connect();
    let time = writer
        .run("GRANT UPDATE ON t TO app; SELECT quote_literal(bet_uid_time(id)) FROM t WHERE n = 5");
    let query = format!(
        "SELECT n FROM t WHERE (bet_uid_time(id), leak(engine::text)) >= ({time}, true) AND bet_uid_time(id) <= {time} FOR UPDATE"
    );
    db.expect_plan(&query, "BetUidScan");
    db.notices();
    writer.run("BEGIN; UPDATE t SET engine = -1 WHERE n = 5");
    std::thread::scope(|scope| {
        scope.spawn(|| db.expect(&query, ""));
        writer.wait_for("SELECT NOT bool_and(granted) FROM pg_locks");
        writer.run("COMMIT");
    });
    let seen = db.notices();
    assert!(!seen.is_empty() && seen.iter().all(|notice| notice.message() == "2"));
}

#[test]
fn every_service_is_searched_under_a_policy_or_through_a_view_and_no_plan_names_one() {
    let list = "bet_uid_service(id) = ANY (string_to_array(current_setting('app.services'), ','))";
    for policy in ["engine > 0", list] {
        let (_cluster, mut db) = guarded("bet_uid", policy);
        db.run(&format!(
            "RESET ROLE; CREATE VIEW open AS SELECT * FROM t WHERE {policy}; CREATE ROLE stranger; GRANT SELECT ON open TO stranger;
             SET app.services = '{SERVICE},junk,2222222222222222'"
        ));
        for (role, from) in [("app", "t"), ("stranger", "open"), ("app", "barred")] {
            let sorted = ["ORDER BY bet_uid_time(id) DESC LIMIT 20"]
                .into_iter()
                .filter(|_| from != "barred");
            for rest in sorted.chain([&format!("WHERE {RECENT}")[..]]) {
                let query = format!("SELECT * FROM {from} {rest}");
                db.run(&format!("SET ROLE {role}"));
                uses_the_key(&mut db, &query);
                assert!(!db.expect_plan(&query, "BetUidScan").contains("2222"));
            }
        }
    }
}

#[test]
fn a_missing_right_on_a_helper_costs_only_speed_and_one_on_the_decoder_still_counts() {
    let (cluster, mut db) = guarded("uuid", "true");
    let query = "SELECT * FROM t WHERE ulid_time(id) > now() - interval '1 hour'";
    db.run(&format!("PREPARE q AS {query}"));
    uses_the_key(&mut db, "EXECUTE q");
    cluster.connect().run("REVOKE ALL ON FUNCTION _bet_uid_key FROM PUBLIC");
    uses_the_key(&mut db, "EXECUTE q");
    cluster.connect().run("REVOKE ALL ON FUNCTION _bet_uid_after FROM PUBLIC");
    reads_it_all(&mut db, "EXECUTE q");
    cluster.connect().run("GRANT ALL ON FUNCTION _bet_uid_after TO PUBLIC; REVOKE ALL ON FUNCTION ulid_time(uuid) FROM PUBLIC");
    db.fails(query, "42501");
}

#[test]
fn a_bet_query_without_the_right_on_its_helper_reads_the_table() {
    let (cluster, mut db) = guarded("bet_uid", "true");
    let query = format!("SELECT * FROM t WHERE bet_uid_service(id) = '{SERVICE}' AND {RECENT}");
    uses_the_key(&mut db, &query);
    cluster.connect().run("REVOKE ALL ON FUNCTION _bet_uid_key FROM PUBLIC");
    reads_it_all(&mut db, &query);
}

#[test]
fn a_barrier_does_not_hide_the_error_for_a_child_that_escapes_the_check() {
    let (cluster, mut db) = guarded("text CHECK (is_bet_uid(id)) NO INHERIT", "true");
    cluster.connect().run("CREATE TABLE child () INHERITS (t); INSERT INTO child VALUES ('junk')");
    db.fails("SELECT max(bet_uid_time(id)) FROM barred", "22P02");
    uses_the_key(
        &mut db,
        &format!("SELECT * FROM ONLY t WHERE bet_uid_service(id) = '{SERVICE}' AND {RECENT}"),
    );
}

#[test]
fn whether_a_leakproof_helper_fails_tells_nothing_of_its_values() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    for kind in ["text", "bpchar"] {
        for (id, service) in [(BET, SERVICE), (BET, "hello"), ("x", SERVICE)] {
            // The two collations conflict, so nothing can be compared.
            let call = format!(
                "_bet_uid_quiet_within((SELECT '{id}'::{kind} COLLATE \"POSIX\"), (SELECT '{service}' COLLATE \"C\"), '(,)')"
            );
            db.fails(&format!("SELECT {call}"), "42P22");
        }
    }
}
