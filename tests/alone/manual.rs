use crate::support::*;

#[test]
fn every_sql_block_of_the_manual_ran() {
    let Ok(log) = std::env::var("BET_UID_RAN") else {
        return skip("only make test records which blocks ran");
    };
    let ran = read(&log);
    if std::env::var("ONLY").is_ok_and(|only| !only.is_empty()) || ran.contains("a tool is missing")
    {
        return skip("only some tests ran");
    }
    let docs =
        std::fs::read_dir("docs").unwrap().map(|file| file.unwrap().path().display().to_string());
    let pages = docs
        .chain(["README.md".into(), "CHANGELOG.md".into()])
        .filter(|path| path.ends_with(".md"));
    let pages: Vec<_> = pages.map(|path| Page::read(&path)).collect();
    let places: Vec<_> = pages.iter().flat_map(Page::places).collect();
    assert!(places.len() > 50);
    let idle: Vec<_> =
        places.iter().filter(|place| !ran.lines().any(|line| line == **place)).collect();
    assert!(idle.is_empty(), "no test ran {idle:?}");
}
