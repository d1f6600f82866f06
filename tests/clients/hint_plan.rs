//! What `docs/time-queries.md` says of pg_hint_plan.

#[test]
fn a_scan_hint_discards_our_plans_for_its_table_only() {
    let Some(cluster) = crate::server_with_extensions("") else { return };
    cluster.connect().run(
        "CREATE TABLE bets (id bet_uid COLLATE \"C\" PRIMARY KEY, stake int);
         INSERT INTO bets SELECT gen_bet_uid(lpad((n % 3)::text, 16, '0'), to_timestamp(1e9 + n)), n
         FROM generate_series(1, 20000) n;
         CREATE TABLE orders (id uuid PRIMARY KEY, stake int);
         INSERT INTO orders SELECT bet_uid_ulid(id), stake FROM bets; ANALYZE",
    );
    let query = "SELECT count(*) FROM bets JOIN orders USING (stake)
        WHERE bet_uid_time(bets.id) > to_timestamp(1e9 + 19990) AND ulid_time(orders.id) > to_timestamp(1e9 + 19990)";
    for loads in ["LOAD 'pg_hint_plan'; LOAD 'bet_uid'", "LOAD 'bet_uid'; LOAD 'pg_hint_plan'"] {
        let db = &mut cluster.connect();
        db.run(loads);
        assert!(!db.expect_plan(query, "bets_pkey").contains("Seq Scan"));
        for hint in ["SeqScan", "IndexScan", "BitmapScan", "NoSeqScan"] {
            for (hinted, other) in [("bets", "orders"), ("orders", "bets")] {
                let query = format!("/*+ {hint}({hinted}) */ {query}");
                let plan = db.expect_plan(&query, &format!("Seq Scan on {hinted}"));
                assert!(plan.contains(&format!("{other}_pkey")), "{query}\n{plan}");
                db.expect(&query, "10");
            }
        }
    }
}
