//! The manual's SQL runs and shows true results. Pages that need more set-up run with their topic.

use crate::support::*;

#[test]
fn readme() {
    Page::read("README.md").run(&Cluster::bare(""));
}

#[test]
fn reference() {
    Page::read("docs/reference.md").run(&Cluster::new());
}

#[test]
fn install() {
    Page::read("docs/install.md").run(&Cluster::bare(""));
}

#[test]
fn every_page_with_sql_is_run_and_every_named_test_exists() {
    let read_all = |folder| {
        let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        files.filter_map(|path| {
            Some((path.display().to_string(), std::fs::read_to_string(path).ok()?))
        })
    };
    let tests: Vec<_> = read_all("tests").collect();
    for (path, _) in read_all("docs").filter(|(_, text)| text.contains("```sql")) {
        assert!(tests.iter().any(|(_, test)| test.contains(&path)), "no test runs {path}");
    }
    let guarantees = Page::read("docs/guarantees.md").0;
    let named: Vec<_> =
        guarantees.split('`').skip(1).step_by(2).filter_map(|code| code.split_once("::")).collect();
    assert!(named.len() > 20);
    for (topic, name) in named {
        let source = Page::read(&format!("tests/{topic}.rs")).0;
        assert!(source.contains(&format!("fn {name}")), "{topic}::{name}");
    }
}
