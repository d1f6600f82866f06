//! Runs the SQL of a Markdown page, and checks what the page says about it.
//!
//! - `--> text` after a statement is a line of its result or its error. A statement with no such
//!   line only has to succeed.
//! - `-- table: MODE, rewrite` or `…, no rewrite` before a statement is the strongest lock that it
//!   takes on that table, and whether the table gets a new file.

use super::{Cluster, Db, run};

/// Weakest first.
const LOCKS: [&str; 8] = [
    "ACCESS SHARE",
    "ROW SHARE",
    "ROW EXCLUSIVE",
    "SHARE UPDATE EXCLUSIVE",
    "SHARE",
    "SHARE ROW EXCLUSIVE",
    "EXCLUSIVE",
    "ACCESS EXCLUSIVE",
];

pub struct Page(pub String);

#[derive(Default)]
pub struct Statement {
    pub sql: String,
    shown: Vec<String>,
    claims: Vec<Claim>,
}

#[derive(Debug, PartialEq)]
struct Claim {
    table: String,
    lock: String,
    rewrite: bool,
}

impl Page {
    pub fn read(path: &str) -> Self {
        Self(std::fs::read_to_string(path).unwrap())
    }

    pub fn section(&self, heading: &str) -> Self {
        let (_, rest) = self.0.split_once(&format!("\n## {heading}\n")).expect(heading);
        Self(rest.split("\n## ").next().unwrap().into())
    }

    pub fn replace(&self, from: &str, to: &str) -> Self {
        assert!(self.0.contains(from), "the page lacks {from}");
        Self(self.0.replace(from, to))
    }

    /// The first code block, and the rest.
    pub fn split(&self) -> (Self, Self) {
        let (first, rest) = self.0.split_at(self.0.find("\n```\n").unwrap() + 5);
        (Self(first.into()), Self(rest.into()))
    }

    pub fn blocks(&self, language: &str) -> Vec<&str> {
        let fenced = self.0.split("```").skip(1).step_by(2);
        fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
    }

    pub fn statements(&self) -> Vec<Statement> {
        let (mut statements, mut next) = (Vec::<Statement>::new(), Statement::default());
        for line in self.blocks("sql").into_iter().flat_map(str::lines).map(str::trim) {
            if let Some(shown) = line.strip_prefix("--> ") {
                statements.last_mut().unwrap().shown.push(shown.into());
            } else if line.starts_with("--") && line.ends_with("rewrite") {
                let (table, claim) = line[3..].split_once(": ").unwrap();
                let (lock, rewrite) = claim.split_once(", ").unwrap();
                let rewrite = rewrite == "rewrite";
                next.claims.push(Claim { table: table.into(), lock: lock.into(), rewrite });
            } else if !line.is_empty() {
                next.sql += &format!("{line}\n");
                let quoted = next.sql.matches("$$").count() % 2 == 1;
                if !quoted && (line.ends_with(';') || line.starts_with('\\')) {
                    statements.push(std::mem::take(&mut next));
                }
            }
        }
        assert!(next.sql.is_empty() && !statements.is_empty(), "unfinished or missing SQL");
        statements
    }

    /// Runs in the `postgres` database, on one new connection.
    pub fn run(&self, cluster: &Cluster) {
        let db = &mut cluster.connect();
        for statement in self.statements() {
            statement.check(cluster, db);
        }
    }
}

impl Statement {
    fn check(&self, cluster: &Cluster, db: &mut Db) {
        let sql = self.sql.trim();
        if let Some(file) = sql.strip_prefix("\\i ") {
            db.run(&std::fs::read_to_string(file).unwrap());
        } else if sql.starts_with('\\') {
            run(cluster.command("psql").args(["-Xc", sql]));
        } else if self.claims.is_empty() {
            self.execute(db);
        } else {
            assert_eq!(self.observe(cluster, db), self.claims, "{sql}");
        }
    }

    fn execute(&self, db: &mut Db) {
        match db.try_run(&self.sql) {
            Ok(_) if self.shown.is_empty() => {}
            Ok(rows) => assert_eq!(rows, self.shown.join("\n"), "{}", self.sql),
            Err(error) => {
                let error = error.as_db_error().unwrap().to_string();
                let lines: Vec<_> = error.lines().take(self.shown.len().max(1)).collect();
                assert_eq!(lines, self.shown, "{}", self.sql);
            }
        }
    }

    fn observe(&self, cluster: &Cluster, db: &mut Db) -> Vec<Claim> {
        let tables = || self.claims.iter().map(|claim| &claim.table);
        let file = |db: &mut Db, table| {
            db.run(&format!("SELECT pg_relation_filenode(to_regclass('{table}'))"))
        };
        let before: Vec<_> = tables().map(|table| file(db, table)).collect();
        let pid = db.run("SELECT pg_backend_pid()");

        let locks: Vec<_> = if self.sql.contains("CONCURRENTLY") || self.sql.contains("COMMIT") {
            // It manages its own transactions, so see which lock it asks for while we are in the way.
            let (blocker, table) = (&mut cluster.connect(), &self.claims[0].table);
            blocker.run(&format!("BEGIN; LOCK {table} IN EXCLUSIVE MODE"));
            std::thread::scope(|scope| {
                scope.spawn(|| self.execute(db));
                blocker.wait_for(&format!("SELECT pg_blocking_pids({pid}) <> '{{}}'"));
                let lock = strongest_lock(blocker, &pid, table);
                blocker.run("COMMIT");
                vec![lock]
            })
        } else {
            db.run("BEGIN");
            self.execute(db);
            let locks = tables().map(|table| strongest_lock(db, &pid, table)).collect();
            db.run("COMMIT");
            locks
        };

        let observed = tables().zip(locks).zip(before).map(|((table, lock), before)| {
            let rewrite = before != "NULL" && before != file(db, table);
            Claim { table: table.clone(), lock, rewrite }
        });
        observed.collect()
    }
}

pub fn strongest_lock(db: &mut Db, pid: &str, table: &str) -> String {
    let modes = db.run(&format!(
        "SELECT upper(mode) FROM pg_locks WHERE pid = {pid} AND relation = '{table}'::regclass"
    ));
    let held = |lock: &&&str| modes.lines().any(|mode| mode == lock.replace(' ', "") + "LOCK");
    LOCKS.iter().rfind(held).unwrap_or(&"none").to_string()
}
