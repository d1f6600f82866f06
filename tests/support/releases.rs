//! The releases, as `sql/released/list` names them.

use super::{VERSION, read};

pub struct Release {
    pub version: String,
    pub commit: String,
    pub scripts: Vec<Script>,
}

pub struct Script {
    /// Its path within `sql/released/`.
    pub name: String,
    pub sha256: String,
}

impl Script {
    pub fn read(&self) -> String {
        read(&format!("sql/released/{}", self.name))
    }
}

/// Every release, oldest first.
pub fn all() -> Vec<Release> {
    let mut releases: Vec<Release> = Vec::new();
    for line in read("sql/released/list").lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<_> = line.split_whitespace().collect();
        match words[..] {
            [] => {}
            [sha256, name] if line.starts_with(' ') => {
                let script = Script { name: name.into(), sha256: sha256.into() };
                releases.last_mut().expect(line).scripts.push(script);
            }
            [version, commit] => releases.push(Release {
                version: version.into(),
                commit: commit.into(),
                scripts: Vec::new(),
            }),
            _ => panic!("sql/released/list has a malformed line: {line}"),
        }
    }
    releases
}

/// The releases from which a database can update to this version, oldest first.
pub fn earlier() -> Vec<Release> {
    all().into_iter().filter(|release| release.version != VERSION).collect()
}
