//! The manual's SQL runs and shows true results. Pages that need more set-up run with their topic.

use crate::support::*;

#[test]
fn readme() {
    let cluster = Cluster::bare("");
    let page = Page::read("README.md");
    let db = &mut cluster.connect();
    db.run(&format!("CREATE TABLE ledger AS SELECT '{BET}' AS id"));
    for heading in ["Give a table a key", "Store only valid bet UIDs", "Find rows by time"] {
        page.section(heading).run(&cluster);
    }
    db.fails("INSERT INTO ledger VALUES ('bad')", "23514");
    if is_native() {
        let queries = page.section("Find rows by time").statements();
        db.run(
            "INSERT INTO events SELECT gen_ulid(now() - n * interval '1 hour') FROM generate_series(2, 20000) n;
             INSERT INTO bets SELECT gen_bet_uid(lpad((n % 5)::text, 16, '0')) FROM generate_series(1, 20000) n; ANALYZE",
        );
        db.expect_plan(&queries[0].sql, "events_pkey");
        assert!(!db.expect_plan(&queries[1].sql, "BetUidScan").contains("Sort"));
    }
}

#[test]
fn readme_replaces_the_plpgsql_function() {
    let cluster = Cluster::bare("");
    let owner = &mut portable::owned_database(&cluster, "app", "");
    owner.run("SET search_path = public");
    owner.run(&format!("CREATE EXTENSION pgcrypto; {}", read("sql/plpgsql_gen_ulid.sql")));
    owner.run("CREATE TABLE orders (id uuid PRIMARY KEY DEFAULT gen_ulid())");
    Page::read("README.md").section("Replace your PL/pgSQL `gen_ulid()`").run_in(&cluster, owner);
    owner.expect(
        "DROP EXTENSION pgcrypto; INSERT INTO orders DEFAULT VALUES RETURNING id < gen_ulid()",
        "t",
    );
}

#[test]
fn the_links_to_the_sql_edition_are_to_this_version() {
    for page in ["README.md", "docs/sql-edition.md"] {
        assert!(read(page).contains(&format!("sql/released/{VERSION}/bet_uid.sql)")), "{page}");
    }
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
        let paths = ["", "adopt/", "api/", "alone/", "planner/", "portable/"]
            .map(|folder| format!("tests/{folder}{topic}.rs"));
        let source: String =
            paths.iter().filter_map(|path| std::fs::read_to_string(path).ok()).collect();
        assert!(source.contains(&format!("fn {name}")), "{topic}::{name}");
    }
}
