//! Throwaway PostgreSQL servers, each on its own socket.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::releases::{self, Release};
use super::{Db, VERSION};

/// PostgreSQL refuses root, so root's servers run as this user and group.
const NOBODY: u32 = 65534;

/// The programs of a private PostgreSQL that has the extension; see `tests/lab/with-server`.
pub fn bin() -> PathBuf {
    std::env::var_os("BET_UID_BIN")
        .expect("BET_UID_BIN is unset; run this through cargo test or make")
        .into()
}

/// One of that server's folders, such as `--sharedir`.
pub fn folder(option: &str) -> PathBuf {
    run(Command::new(bin().join("pg_config")).arg(option)).into()
}

/// That server's major version.
pub fn major() -> u32 {
    let version = run(Command::new(bin().join("pg_config")).arg("--version"));
    version.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok()).unwrap()
}

/// Leaves the scripts of the earlier releases on the server, as their installs did, and returns their
/// versions. Only a superuser may run those. `CREATE EXTENSION bet_uid VERSION 'frozen.0.1.0'` and
/// its like are what an owner could do at the time.
pub fn offer_released() -> Vec<String> {
    static OFFERED: std::sync::OnceLock<Vec<String>> = std::sync::OnceLock::new();
    let offer = || {
        let extensions = folder("--sharedir").join("extension");
        let path = |name: &str| extensions.join(format!("bet_uid--{name}"));
        let mut versions = Vec::new();
        for Release { version, scripts, .. } in releases::earlier() {
            for script in scripts.iter().filter(|script| script.name.starts_with("bet_uid--")) {
                fs::write(extensions.join(&script.name), unvalidated(&script.read())).unwrap();
            }
            // From 0.3.0 on, a release's one script is also its update.
            if let Some(update) =
                versions.last().map(|previous| path(&format!("{previous}--{version}.sql")))
                && !scripts.iter().any(|script| update.ends_with(&script.name))
            {
                fs::copy(path(&format!("{version}.sql")), update).unwrap();
            }
            for script in [format!("{version}.sql"), format!("{version}--{VERSION}.sql")] {
                fs::copy(path(&script), path(&format!("frozen.{script}"))).unwrap();
            }
            fs::write(path(&format!("frozen.{version}.control")), "trusted = true").unwrap();
            versions.push(version);
        }
        versions
    };
    OFFERED.get_or_init(offer).clone()
}

/// The end of a `CREATE EXTENSION` that installs the first release, and updates to each later one in turn.
pub fn through_each_release() -> String {
    let versions: Vec<_> = offer_released().iter().map(|version| format!("'{version}'")).collect();
    format!("VERSION {}", versions.join("; ALTER EXTENSION bet_uid UPDATE TO "))
}

/// Lets a released script declare the C symbols which its own library had, and today's lacks.
fn unvalidated(script: &str) -> String {
    let [off, on] = ["0", "'pg_catalog.fmgr_c_validator'::pg_catalog.regproc"].map(|validator| {
        format!(
            "UPDATE pg_catalog.pg_language SET lanvalidator = {validator} WHERE lanname OPERATOR(pg_catalog.=) 'c';"
        )
    });
    format!("{off}\n{script}\n{on}\n")
}

/// Runs a command that must succeed, and returns what it printed.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|out| String::from_utf8_lossy(out));
    assert!(output.status.success(), "{command:?}\n{stdout}{stderr}");
    stdout.trim_end().to_owned()
}

/// Polls until `ready`. The limit only turns a hang into a failure.
#[track_caller]
pub fn wait_until(what: &str, mut ready: impl FnMut() -> bool) {
    let start = Instant::now();
    while !ready() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub struct Cluster {
    bin: PathBuf,
    dir: TempDir,
    port: u16,
    server: Option<Child>,
}

impl Cluster {
    /// A running server whose `postgres` database has the extension.
    pub fn new() -> Self {
        Self::with("")
    }

    /// Likewise, with more lines of `postgresql.conf`.
    pub fn with(settings: &str) -> Self {
        let cluster = Self::bare(settings);
        cluster.connect().run("CREATE EXTENSION bet_uid");
        cluster
    }

    /// A running server on which the extension is yet to be created.
    pub fn bare(settings: &str) -> Self {
        Self::empty(bin()).initdb().configure(settings).start(&[])
    }

    /// Like [`Self::bare`], and it knows glibc's English, Danish and Czech.
    pub fn with_locales(settings: &str) -> Option<Self> {
        super::find_tool("/usr/share/i18n/locales/da_DK")?;
        let cluster = Self::empty(bin()).initdb().configure(settings);
        let locales = cluster.dir().to_owned();
        for locale in ["en_US", "da_DK", "cs_CZ"] {
            let name = format!("{locale}.UTF-8");
            let mut localedef = Command::new("localedef");
            localedef.args(["-f", "UTF-8", "-i", locale]).arg(locales.join(&name));
            cluster.provide(&name, || drop(run(&mut localedef)));
        }
        Some(cluster.start(&[("LOCPATH", locales.as_os_str())]))
    }

    /// Like [`Self::bare`], and also on a free port of 127.0.0.1.
    pub fn on_loopback() -> Self {
        let mut cluster = Self::empty(bin()).initdb();
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        cluster.port = port;
        cluster.configure(&format!("listen_addresses = '127.0.0.1'\nport = {port}")).start(&[])
    }

    /// A running streaming replica.
    pub fn replica_of(primary: &Self) -> Self {
        let replica = Self::empty(bin());
        run(replica.command("pg_basebackup").args([
            "-RN",
            "-c",
            "fast",
            "-D",
            "data",
            "-d",
            &primary.conninfo(),
        ]));
        replica.start(&[])
    }

    pub fn empty(bin: PathBuf) -> Self {
        // Not TMPDIR, which may be closed to `NOBODY` or too long for a socket's path.
        let dir = tempfile::Builder::new().prefix("bet_uid.").tempdir_in("/tmp").unwrap();
        fs::set_permissions(&dir, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
        if dir.path().metadata().unwrap().uid() == 0 {
            chown(&dir, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        Self { bin, dir, port: 5432, server: None }
    }

    /// Has `make` create `name` in the cluster's folder, or copies what it made for an earlier one.
    fn provide(&self, name: &str, make: impl FnOnce()) {
        let wanted = self.dir().join(name);
        let kept = self.bin.with_file_name(format!("kept-{name}"));
        let copy = |from: &Path, to: &Path| run(Command::new("cp").arg("-aT").args([from, to]));
        if kept.exists() {
            copy(&kept, &wanted);
            let owner = self.dir().metadata().unwrap();
            run(Command::new("chown")
                .arg("-R")
                .arg(format!("{}:{}", owner.uid(), owner.gid()))
                .arg(wanted));
            return;
        }
        make();
        let draft = tempfile::tempdir_in(&self.bin).unwrap();
        copy(&wanted, draft.path());
        // This fails only if another test was quicker.
        let _ = fs::rename(&draft, kept);
    }

    pub fn initdb(self) -> Self {
        let arguments = "-U postgres -A trust -E UTF8 --locale C -Nk".split(' ');
        self.provide("data", || drop(run(self.command("initdb").args(arguments))));
        self.configure(include_str!("../../pgrx-config/postgresql.conf"))
    }

    pub fn configure(self, settings: &str) -> Self {
        let file = File::options().append(true).open(self.dir().join("data/postgresql.conf"));
        writeln!(file.unwrap(), "{settings}").unwrap();
        self
    }

    pub fn start(mut self, environment: &[(&str, &OsStr)]) -> Self {
        let mut postgres = self.command("postgres");
        postgres.arg("-k").arg(self.dir()).envs(environment.iter().copied());
        let log = File::create(self.dir().join("log")).unwrap();
        self.server = Some(postgres.stderr(log).spawn().unwrap());
        wait_until("the server is up", || {
            assert!(self.server.as_mut().unwrap().try_wait().unwrap().is_none(), "it exited");
            self.try_connect("").is_ok()
        });
        self
    }

    pub fn stop(&mut self, mode: &str) {
        if let Some(mut server) = self.server.take() {
            // This fails only if the server has gone already.
            self.command("pg_ctl").args(["stop", "-W", "-m", mode]).output().unwrap();
            server.wait().unwrap();
        }
    }

    /// Holds the socket, `data` and `log`.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.dir().join("log")).unwrap_or_default()).into()
    }

    /// One of PostgreSQL's programs, or any by its full path, pointed at this server and no other.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.bin.join(program));
        let owner = self.dir().metadata().unwrap();
        command.uid(owner.uid()).gid(owner.gid()).current_dir(self.dir()).env_clear();
        command.env("PATH", "/usr/bin:/bin").env("PGDATA", self.dir().join("data"));
        command
            .env("PGHOST", self.dir())
            .env("PGPORT", self.port.to_string())
            .env("PGUSER", "postgres");
        command
    }

    pub fn conninfo(&self) -> String {
        format!("host={} port={} user=postgres dbname=postgres", self.dir().display(), self.port)
    }

    pub fn connect(&self) -> Db {
        self.try_connect("").unwrap()
    }

    /// `options` override those of [`Self::conninfo`].
    pub fn try_connect(&self, options: &str) -> Result<Db, postgres::Error> {
        Db::connect(&format!("{} {options}", self.conninfo()))
    }

    /// Creates a database, without the extension, and connects to it.
    pub fn create_database(&self, name: &str, options: &str) -> Db {
        self.connect().run(&format!("CREATE DATABASE {name} TEMPLATE template0 {options}"));
        self.try_connect(&format!("dbname={name}")).unwrap()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.stop("immediate");
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("server log:\n{}", lines[lines.len().saturating_sub(15)..].join("\n"));
        }
    }
}
