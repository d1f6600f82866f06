//! `docs/time-queries.md`. Its plans are those of filled tables under default settings.

use crate::realistic;
use crate::support::*;

fn page() -> Page {
    Page::read("docs/time-queries.md")
}

/// Bets of the page's two services, long before its own.
const OLD_BETS: &str = "INSERT INTO bets
    SELECT gen_bet_uid((ARRAY['wp9dvdgp4wfqmxq4', 'a7h2k9m4p1r6t3v8'])[n % 2 + 1], to_timestamp(1e9 + n)), 1, n % 199
    FROM generate_series(1, 20000) n";

#[test]
fn the_examples_use_the_key_and_show_no_hidden_row() {
    let cluster = Cluster::new();
    let db = &mut realistic::session(&cluster);
    let furnished = format!("{};\n{OLD_BETS}", realistic::furnish("bet_uid COLLATE \"C\""));
    let old = "to_timestamp(1e9 + n)";
    let invoices = format!(
        "INSERT INTO invoices SELECT 'inv_' || ulid_to_text(gen_ulid({old})) FROM generate_series(1, 10000) n"
    );
    let events = format!(
        "INSERT INTO events SELECT unnest(ARRAY[gen_ulid_v7({old}), md5(n::text)::uuid]) FROM generate_series(1, 5000) n"
    );
    let page = page().filled("bets", &furnished).filled("invoices", &invoices);
    let wallet = format!(
        "INSERT INTO wallet SELECT unnest(ARRAY[gen_bet_uid('{SERVICE}', {old}), 'dep-0' || n / 9]) FROM generate_series(1, 9000) n ON CONFLICT DO NOTHING"
    );
    page.filled("wallet", &wallet).filled("events", &events).run_in(&cluster, db);

    db.run("INSERT INTO invoices DEFAULT VALUES");
    db.fails("INSERT INTO invoices VALUES ('inv_01krrh7xn3qq5e69gn58wkjt38')", "23514");
    db.run("DROP TABLE invoices, wallet, events");
    realistic::assert_whole_and_hidden(db);
}

#[test]
fn an_index_on_the_time_serves_a_wallet_of_mostly_other_ids() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    db.run(&format!(
        "CREATE TABLE wallet (trx_id text PRIMARY KEY);
         INSERT INTO wallet SELECT md5(n::text) FROM generate_series(1, 18000) n;
         INSERT INTO wallet SELECT gen_bet_uid('{SERVICE}', to_timestamp(1e9 + n)) FROM generate_series(1, 2000) n;
         CREATE INDEX wallet_time ON wallet (bet_uid_time_or_null(trx_id)); ANALYZE wallet"
    ));
    let minute =
        "SELECT count(*) FROM wallet WHERE bet_uid_time_or_null(trx_id) <= to_timestamp(1e9 + 60)";
    db.expect(minute, "60");
    db.expect_plan(minute, "wallet_time");
}

#[test]
fn now_misses_the_transactions_own_row() {
    let cluster = Cluster::new();
    let db = &mut cluster.connect();
    db.run("BEGIN; DO 'BEGIN PERFORM pg_sleep(0.002); END'");
    db.expect("SELECT ulid_time(gen_ulid()) <= now()", "f");
}

#[test]
fn a_decoder_of_ones_own_uses_the_key() {
    let rows = "INSERT INTO orders SELECT gen_ulid(to_timestamp(1e9 + n)) FROM generate_series(1, 10000) n";
    let cluster = Cluster::new();
    Page::of(
        "CREATE TABLE orders (id uuid PRIMARY KEY);
         CREATE FUNCTION made_at(uuid) RETURNS timestamptz RETURN ulid_time($1);
         -- uses orders_pkey
         SELECT count(*) FROM orders WHERE made_at(id) <= to_timestamp(1e9 + 5);
         --> 5",
    )
    .filled("orders", rows)
    .run(&cluster);
}

#[test]
fn each_service_and_its_latest_bet_cost_one_lookup() {
    let cluster = Cluster::new();
    cluster.connect().run("CREATE ROLE reader");
    let recipes = page().section("List the services").statements();
    let oracles = [
        "SELECT DISTINCT left(id, 16) FROM bets ORDER BY 1",
        "SELECT DISTINCT ON (1) left(id, 16), stake FROM bets ORDER BY 1 DESC, stake DESC",
    ];
    for (key_type, cast) in
        [("bet_uid COLLATE \"C\"", "::text"), ("char(43)", ""), ("varchar", "::text")]
    {
        let db = &mut cluster.connect();
        // The policy hides one of the 20 services, and a third of the bets of each other one.
        db.run(&format!(
            "DROP TABLE IF EXISTS bets; CREATE TABLE bets (id {key_type} PRIMARY KEY CHECK (is_bet_uid(id)), stake int);
             INSERT INTO bets SELECT gen_bet_uid(left(md5((n % 20)::text), 16), to_timestamp(1e9 + n)), n
             FROM generate_series(1, 10000) n;
             ALTER TABLE bets ENABLE ROW LEVEL SECURITY; GRANT SELECT ON bets TO reader; ANALYZE bets;
             CREATE POLICY most ON bets USING (stake % 3 > 0 AND (stake % 20 > 0 OR stake < 0))"
        ));
        // Each index entry that is read belongs to a result, or is hidden.
        for (role, services, most_entries) in [("postgres", 20, 20), ("reader", 19, 540)] {
            for (recipe, oracle) in recipes.iter().zip(oracles) {
                db.run(&format!("BEGIN; SET LOCAL ROLE {role}"));
                let query = recipe.sql.replace("::text", cast);
                let expected = db.run(oracle);
                let before = index_work(db);
                db.expect(&query, &expected);
                let after = index_work(db);
                assert_eq!(after[0] - before[0], services + 1, "{key_type} as {role}");
                assert!(after[1] - before[1] <= most_entries, "{key_type} as {role}");
                db.run("COMMIT");
            }
        }
    }
}

/// The lookups in the key so far, and the entries that they have read.
fn index_work(db: &mut Db) -> [i64; 2] {
    ["numscans", "tuples_returned"]
        .map(|count| db.number(&format!("SELECT pg_stat_get_xact_{count}('bets_pkey'::regclass)")))
}
