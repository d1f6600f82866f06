//! A connection that speaks in text, as psql does.

use std::io::Write;
use std::sync::{Arc, Mutex};

use postgres::error::DbError;
use postgres::{Client, NoTls, SimpleQueryMessage};

use super::wait_until;

pub struct Db {
    pub client: Client,
    notices: Arc<Mutex<Vec<DbError>>>,
}

impl Db {
    pub fn connect(conninfo: &str) -> Result<Self, postgres::Error> {
        let notices = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&notices);
        let mut config: postgres::Config = conninfo.parse()?;
        config.notice_callback(move |notice| sink.lock().unwrap().push(notice));
        Ok(Self { client: config.connect(NoTls)?, notices })
    }

    /// The result as text: a line for each row, and ` | ` between columns.
    pub fn try_run(&mut self, sql: &str) -> Result<String, postgres::Error> {
        let mut lines = Vec::new();
        for message in self.client.simple_query(sql)? {
            if let SimpleQueryMessage::Row(row) = message {
                let columns = (0..row.len()).map(|index| row.get(index).unwrap_or("NULL"));
                lines.push(columns.collect::<Vec<_>>().join(" | "));
            }
        }
        Ok(lines.join("\n"))
    }

    #[track_caller]
    pub fn run(&mut self, sql: &str) -> String {
        match self.try_run(sql) {
            Ok(rows) => rows,
            Err(error) => panic!("{sql}\n{error:?}"),
        }
    }

    #[track_caller]
    pub fn number(&mut self, sql: &str) -> i64 {
        self.run(sql).parse().unwrap()
    }

    #[track_caller]
    pub fn expect(&mut self, sql: &str, rows: &str) {
        assert_eq!(self.run(sql), rows, "{sql}");
    }

    #[track_caller]
    pub fn fails(&mut self, sql: &str, sqlstate: &str) -> DbError {
        let error = self.try_run(sql).expect_err(sql).as_db_error().expect(sql).clone();
        assert_eq!(error.code().code(), sqlstate, "{sql}\n{error:?}");
        error
    }

    /// Returns the plan, which must contain `words`.
    #[track_caller]
    pub fn expect_plan(&mut self, sql: &str, words: &str) -> String {
        let plan = self.run(&format!("EXPLAIN {sql}"));
        assert!(plan.contains(words), "{sql}\n{plan}");
        plan
    }

    pub fn copy_in(&mut self, sql: &str, rows: &str) -> Result<u64, postgres::Error> {
        let mut copy = self.client.copy_in(sql)?;
        copy.write_all(rows.as_bytes()).unwrap();
        copy.finish()
    }

    /// Polls a query until it is true.
    #[track_caller]
    pub fn wait_for(&mut self, sql: &str) {
        wait_until(sql, || self.run(sql) == "t");
    }

    /// The notices and warnings since the last call.
    pub fn notices(&mut self) -> Vec<DbError> {
        std::mem::take(&mut self.notices.lock().unwrap())
    }

    pub fn warnings(&mut self) -> Vec<DbError> {
        self.notices().into_iter().filter(|notice| notice.severity() == "WARNING").collect()
    }

    /// Runs the statements with which the hint of this error ends.
    #[track_caller]
    pub fn follow_hint(&mut self, sql: &str, sqlstate: &str) {
        let error = self.fails(sql, sqlstate);
        self.run(error.hint().expect("a hint").split_once(": ").expect("statements").1);
    }

    pub fn major(&mut self) -> i64 {
        self.number("SHOW server_version_num") / 10_000
    }
}
