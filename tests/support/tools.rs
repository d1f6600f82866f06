//! Other programs: finding them, and running scripts in a scratch folder.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

use super::run;

/// Says, past the test harness's capture, that a test or a part of one could not run.
pub fn skip(reason: &str) {
    let line = format!("SKIPPED in {}: {reason}\n", std::thread::current().name().unwrap_or("?"));
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Adds to the file in which `make test` collects what the tests did.
pub fn note_in_run(lines: &str) {
    if let Some(log) = std::env::var_os("BET_UID_RAN") {
        let mut log = std::fs::File::options().append(true).open(log).unwrap();
        log.write_all(format!("{lines}\n").as_bytes()).unwrap();
    }
}

/// Skips a test, or a part of one, for want of something that CI must have. There it fails.
pub fn missing(what: &str) {
    assert!(std::env::var_os("CI").is_none(), "{what} is missing");
    skip(&format!("{what} is missing"));
    note_in_run("a tool is missing");
}

/// Like [`missing`], for what the system's server has. One that `MAJOR` picks may lack it, even in CI.
pub fn server_lacks(what: &str) {
    let is_the_systems = std::env::var("MAJOR").unwrap_or_default().is_empty();
    assert!(!is_the_systems || std::env::var_os("CI").is_none(), "this server lacks {what}");
    skip(&format!("this server lacks {what}"));
}

/// The path, unless it is [`missing`].
pub fn find_tool(path: &str) -> Option<String> {
    if std::path::Path::new(path).exists() {
        return Some(path.into());
    }
    missing(path);
    None
}

/// A file of the Debian packages that `make test` unpacks, or else the system's.
pub fn unpacked_tool(path: &str) -> Option<String> {
    find_tool(&format!("{}/{path}", std::env::var("BET_UID_TOOLS").unwrap_or_default()))
}

/// A folder that a server can read.
pub fn scratch() -> TempDir {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir_in("/tmp").unwrap()
}

/// Runs a script in the checkout, with the folder as `$DIR`.
pub fn shell(dir: &TempDir, script: &str) -> String {
    run(Command::new("bash").args(["-euc", script]).env("DIR", dir.path()).env_remove("MAKEFLAGS"))
}
