//! Runs the SQL of a Markdown page, and checks what the page says about it.
//!
//! - `--> text` after a statement is a line of its result or its error. A statement with no such
//!   line only has to succeed.
//! - `-- table: MODE, rewrite` or `…, no rewrite` before a statement is the strongest lock that it
//!   takes on that table, and whether the table gets a new file.
//! - `-- uses name` before a query is the index that the planner picks for it, under default settings.
//!   [`Page::filled`] gives the table enough rows for that to mean something.
//! - `-- native only` before a statement skips it on the SQL edition, whose errors also lack hints.
//!
//! Each block that has run is noted in the file that `BET_UID_RAN` names.

use super::{Cluster, Db};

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

/// The code blocks of a page, or of a part of one.
#[derive(Clone)]
pub struct Page(Vec<Block>);

#[derive(Clone, Default)]
struct Block {
    /// The file and the line.
    place: String,
    heading: String,
    language: String,
    code: String,
}

#[derive(Default)]
pub struct Statement {
    pub sql: String,
    shown: Vec<String>,
    claims: Vec<Claim>,
    index: Option<String>,
    native_only: bool,
}

#[derive(Debug, PartialEq)]
struct Claim {
    table: String,
    lock: String,
    rewrite: bool,
}

impl Page {
    pub fn read(path: &str) -> Self {
        Self::parse(path, &std::fs::read_to_string(path).unwrap())
    }

    pub fn parse(path: &str, text: &str) -> Self {
        let mut blocks = Vec::<Block>::new();
        let mut heading = "";
        let mut open = false;
        for (index, line) in text.lines().enumerate() {
            if let Some(language) = line.trim().strip_prefix("```") {
                open = !open;
                let place = format!("{path}:{}", index + 1);
                let heading = heading.into();
                blocks.extend(open.then(|| Block {
                    place,
                    heading,
                    language: language.into(),
                    code: "".into(),
                }));
            } else if open {
                blocks.last_mut().unwrap().code += &format!("{line}\n");
            } else {
                heading = line.strip_prefix("## ").unwrap_or(heading);
            }
        }
        Self(blocks)
    }

    /// A test's own SQL, checked like a page's.
    pub fn of(sql: &str) -> Self {
        Self::parse("", &format!("```sql\n{sql}\n```"))
    }

    pub fn section(&self, heading: &str) -> Self {
        let blocks: Vec<_> =
            self.0.iter().filter(|block| block.heading == heading).cloned().collect();
        assert!(!blocks.is_empty(), "no code under {heading}");
        Self(blocks)
    }

    pub fn replace(&self, from: &str, to: &str) -> Self {
        assert!(self.0.iter().any(|block| block.code.contains(from)), "the page lacks {from}");
        Self(
            self.0
                .iter()
                .map(|block| Block { code: block.code.replace(from, to), ..block.clone() })
                .collect(),
        )
    }

    /// Runs these statements of a test's own, and ANALYZE, as soon as the page has created the table.
    pub fn filled(&self, table: &str, statements: &str) -> Self {
        let start = format!("CREATE TABLE {table} ");
        let code = self.blocks("sql").concat();
        let rest = &code[code.find(&start).expect(&start)..];
        let create = rest.split_inclusive(";\n").next().unwrap();
        self.replace(create, &format!("{create}{statements};\nANALYZE {table};\n"))
    }

    /// The first code block, and the rest.
    pub fn split(&self) -> (Self, Self) {
        (Self(self.0[..1].into()), Self(self.0[1..].into()))
    }

    pub fn blocks(&self, language: &str) -> Vec<&str> {
        self.0
            .iter()
            .filter(|block| block.language == language)
            .map(|block| &block.code[..])
            .collect()
    }

    /// Where the SQL blocks are.
    pub fn places(&self) -> Vec<&str> {
        self.0
            .iter()
            .filter(|block| block.language == "sql")
            .map(|block| &block.place[..])
            .collect()
    }

    pub fn statements(&self) -> Vec<Statement> {
        let mut statements = Vec::<Statement>::new();
        let mut next = Statement::default();
        for line in self.blocks("sql").into_iter().flat_map(str::lines).map(str::trim) {
            if let Some(shown) = line.strip_prefix("--> ") {
                let applies = super::is_native() || !shown.starts_with("HINT");
                statements.last_mut().unwrap().shown.extend(applies.then(|| shown.into()));
            } else if line == "-- native only" {
                next.native_only = true;
            } else if let Some(index) = line.strip_prefix("-- uses ") {
                next.index = Some(index.into());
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
        self.run_in(cluster, &mut cluster.connect());
    }

    pub fn run_in(&self, cluster: &Cluster, db: &mut Db) {
        for statement in self.statements() {
            statement.check(cluster, db);
        }
        super::tools::note_in_run(&self.places().join("\n"));
    }
}

impl Statement {
    fn check(&self, cluster: &Cluster, db: &mut Db) {
        let sql = self.sql.trim();
        if self.native_only && !super::is_native() {
            return;
        }
        if let Some(index) =
            self.index.as_ref().filter(|_| super::is_native() || sql.contains("_within("))
        {
            let plan = db.expect_plan(sql, index);
            assert!(
                plan.contains("Index Cond") || !plan.contains("Filter") && !plan.contains("Sort "),
                "{plan}"
            );
        }
        if let Some(file) = sql.strip_prefix("\\i ") {
            db.run(&std::fs::read_to_string(file).unwrap());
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
            let blocker = &mut cluster.connect();
            let table = &self.claims[0].table;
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
