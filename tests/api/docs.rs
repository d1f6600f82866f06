//! The manual's SQL runs and shows true results. Pages that need more set-up run with their topic.

use crate::support::*;

#[test]
fn readme() {
    let (cluster, page) = (Cluster::bare(""), Page::read("README.md"));
    page.run(&cluster);
    if is_native() {
        let newest = page.statements().into_iter().find(|it| it.sql.contains("ORDER BY")).unwrap();
        let db = &mut cluster.connect();
        db.run("INSERT INTO bets SELECT gen_bet_uid(lpad((n % 5)::text, 16, '0')) FROM generate_series(1, 20000) n; ANALYZE");
        assert!(!db.expect_plan(&newest.sql, "BetUidScan").contains("Sort"));
    }
    assert!(read("README.md").contains(&format!("(sql/released/{VERSION}/bet_uid.sql)")));
}

#[test]
fn reference() {
    Page::read("docs/reference.md").run(&Cluster::new());
}

#[test]
fn clients() {
    let cluster = Cluster::new();
    Page::read("docs/clients.md").run(&cluster);
    let db = &mut cluster.connect();
    db.run("CREATE TABLE orders (id uuid PRIMARY KEY)");
    db.run("INSERT INTO orders SELECT gen_ulid() FROM generate_series(1, 1000); ANALYZE");
    db.expect("SELECT max(id) = (TABLE orders ORDER BY id DESC LIMIT 1) FROM orders", "t");
    db.expect_plan("SELECT max(id) FROM orders", "orders_pkey");
}

#[test]
fn install() {
    Page::read("docs/install.md").run(&Cluster::bare(""));
}

#[test]
fn every_test_that_the_guarantees_name_exists() {
    let guarantees = read("docs/guarantees.md");
    let named: Vec<_> =
        guarantees.split('`').skip(1).step_by(2).filter_map(|code| code.split_once("::")).collect();
    assert!(named.len() > 20);
    for (topic, name) in named {
        let paths = ["", "api/", "alone/", "planner/", "portable/"]
            .map(|folder| format!("tests/{folder}{topic}.rs"));
        let source: String =
            paths.iter().filter_map(|path| std::fs::read_to_string(path).ok()).collect();
        assert!(source.contains(&format!("fn {name}")), "{topic}::{name}");
    }
}
