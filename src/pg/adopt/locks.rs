//! Waiting for a function's writers, and holding off new ones.
//!
//! A running statement keeps the old function's language handler, which fails once it sees a new
//! definition.

use std::time::{Duration, Instant};

use pgrx::PgSqlErrorCode::{ERRCODE_LOCK_NOT_AVAILABLE, ERRCODE_T_R_DEADLOCK_DETECTED};

use super::sys::sql::{query, with_settings};
use super::sys::transaction::{attempt, lock};
use crate::pg::report::Report;

/// Takes a SHARE lock on every table whose DEFAULT calls the function.
///
/// The function's owner may have no right on those tables. Holding up their writers is no new power,
/// because the owner decides what those writers run.
pub fn lock_writers(function: u32) {
    lock_tables(query(&format!(
        "WITH RECURSIVE dependents (classid, objid) AS (
             VALUES ('pg_proc'::regclass::oid, '{function}'::oid)
             UNION SELECT d.classid, d.objid FROM pg_depend d
             JOIN dependents used ON (refclassid, refobjid) = (used.classid, used.objid)
             WHERE used.classid = 'pg_proc'::regclass
         ), domains (type) AS (
             SELECT objid FROM dependents WHERE classid = 'pg_type'::regclass
             UNION SELECT oid FROM pg_type JOIN domains ON typbasetype = type
         ), writable (id) AS (
             SELECT adrelid FROM pg_attrdef JOIN dependents ON classid = 'pg_attrdef'::regclass AND objid = oid
             -- A write to a plain view reaches the table, whose column has the domain too.
             UNION SELECT oid FROM pg_class JOIN pg_attribute ON attrelid = oid JOIN domains ON atttypid = type
             WHERE relkind <> 'v' OR relhastriggers
                 OR EXISTS (SELECT FROM pg_rewrite WHERE (ev_class, ev_type) = (attrelid, '3'))
             UNION SELECT inhrelid FROM pg_inherits JOIN writable ON inhparent = id
         )
         SELECT coalesce(array_agg(oid::bigint ORDER BY relkind <> 'v', relispartition, oid), '{{}}')
         FROM pg_class JOIN writable ON id = oid WHERE relkind IN ('r', 'p', 'v', 'f')"
    )));
}

/// Takes SHARE locks within `lock_timeout`, without deadlocking a writer.
///
/// A writer that takes these tables in another order could deadlock with us, and be the one to fail.
/// So while we hold a lock we never wait for a session that is waiting itself, nor for as long as one
/// takes to look for a deadlock. Instead we let go, and begin with the table that we missed.
pub fn lock_tables(mut tables: Vec<u32>) {
    let setting = |name| {
        Duration::from_millis(query(&format!(
            "SELECT setting::int FROM pg_settings WHERE name = '{name}'"
        )))
    };
    let (lock_timeout, briefly) = (setting("lock_timeout"), setting("deadlock_timeout") / 2);
    let began = Instant::now();
    // Writers queue behind all our waits together, and then behind the change itself.
    let deadline = (!lock_timeout.is_zero()).then(|| began + lock_timeout * 9 / 10);
    let time_left = || deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));

    for attempts in 1.. {
        let mut wanted = 0;
        let take_all = || {
            tables.iter().enumerate().all(|(index, &table)| {
                wanted = index;
                if lock(table, false) {
                    true
                } else if index == 0 {
                    wait_for(table, time_left())
                } else {
                    !holder_waits(table)
                        && wait_for(table, Some(time_left().unwrap_or(briefly).min(briefly)))
                }
            })
        };
        match attempt(take_all, |has_all| *has_all) {
            Ok(true) => return,
            Ok(false)
            | Err(Report {
                code: ERRCODE_LOCK_NOT_AVAILABLE | ERRCODE_T_R_DEADLOCK_DETECTED,
                ..
            }) => {}
            Err(error) => error.raise(),
        }
        if time_left() == Some(Duration::ZERO) || attempts >= 20 && began.elapsed().as_secs() >= 10
        {
            give_up(tables[wanted]);
        }
        tables[..=wanted].rotate_right(1);
    }
}

fn wait_for(table: u32, patience: Option<Duration>) -> bool {
    let timeout = patience.map_or(0, |patience| patience.as_millis() + 1).to_string();
    // PostgreSQL cancels an autovacuum that blocks us only when it looks for a deadlock.
    let settings = [(c"lock_timeout", &timeout[..]), (c"deadlock_timeout", "10ms")];
    with_settings(&settings, || lock(table, true))
}

fn holder_waits(table: u32) -> bool {
    query(&format!(
        "EXISTS (SELECT FROM pg_locks held JOIN pg_locks awaited USING (pid)
                 WHERE held.relation = '{table}' AND held.granted AND NOT awaited.granted)"
    ))
}

fn give_up(table: u32) -> ! {
    let name: String = query(&format!("SELECT '{table}'::regclass FROM pg_stat_clear_snapshot()"));
    let holders: Option<String> = query(&format!(
        "SELECT string_agg(DISTINCT CASE
             WHEN pid IS NULL THEN 'a prepared transaction'
             WHEN backend_type = 'autovacuum worker' THEN format('process %s (%s)', pid, query)
             ELSE format('process %s', pid) END, ', ')
         FROM pg_locks l LEFT JOIN pg_stat_activity USING (pid)
         WHERE relation = '{table}' AND granted AND mode !~ '^(AccessShare|RowShare|Share|SIRead)Lock'
             AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    ));
    let holders = holders.as_deref().unwrap_or("short transactions that follow each other");
    Report::new(ERRCODE_LOCK_NOT_AVAILABLE, format!("could not lock table {name} against writes"))
        .detail(format!("It is held by {holders}."))
        .hint("Nothing has changed. Retry when fewer or shorter writes are under way.")
        .raise()
}
