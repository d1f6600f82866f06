//! Running a generator to see what it makes, with no right that anyone's code could borrow.
//!
//! Others may control what the function's names mean on the caller's search path. So a superuser
//! runs it as its owner only on a path of `pg_catalog`, where it reaches what its owner chose to name, as
//! PostgreSQL's maintenance does. If that fails, or the owner is a superuser, a role with no rights runs it.
//! Any other caller has the owner's rights, and risks no more than by calling the function.

use std::time::{Duration, Instant};

use super::function::Function;
use super::sys::call::Generator;
use super::sys::sql::{CATALOG_PATH, callers_path, change, query, with_settings};
use super::sys::transaction::{attempt, is_superuser};
use super::sys::watch::Seen;
use crate::id::shape::SAMPLES;
use crate::id::{BetUid, Text};

/// The service UID that a generator gets if it takes an argument.
pub const PROBE: &str = "zyxwvtsrqpnmzzab";

pub struct Observation {
    /// The IDs, or the sentences that say how the calls failed.
    pub ids: Result<[String; SAMPLES], String>,
    pub seen: Seen,
    /// It made a bet UID of a NULL, uppercase or padded service.
    pub mends_service: bool,
}

pub fn observe(function: &Function, generator: Generator) -> Observation {
    let mut failures = String::new();
    if !function.is_superusers {
        let path = if is_superuser() { CATALOG_PATH.to_owned() } else { callers_path() };
        let observation = observe_as(generator, function.owner_oid, &path);
        let Err(failure) = &observation.ids else { return observation };
        failures = format!("As its owner, with the search path {path}, {failure}. ");
        if !is_superuser() || observation.seen.writes {
            return Observation { ids: Err(failures), ..observation };
        }
    }
    // The role is rolled back, so no other session ever sees it.
    let as_nobody = || {
        let name: String = query("quote_ident('bet_uid_' || gen_random_uuid())");
        change(&format!("CREATE ROLE {name}"));
        observe_as(generator, query(&format!("'{name}'::regrole::oid::bigint")), &callers_path())
    };
    let observation = attempt(as_nobody, |_| false).unwrap_or_else(|error| error.raise());
    let ids = observation.ids.map_err(|it| format!("{failures}As a role with no rights, {it}."));
    Observation { ids, ..observation }
}

fn observe_as(generator: Generator, role: u32, search_path: &str) -> Observation {
    // A cached plan would hide the functions that it has inlined or already evaluated.
    change("DISCARD PLANS");
    let observation = with_settings(&[(c"search_path", search_path)], || {
        let mut seen = Seen::default();
        let ids = take_ids(generator, role, &mut seen);
        let mends = |service: Option<String>| {
            let id = generator.call(role, service.as_deref(), true, &mut Seen::default());
            id.is_ok_and(|id| BetUid::exact(Text::new(id.as_bytes())).is_some())
        };
        let loose = [None, Some(PROBE.to_uppercase()), Some(format!(" {PROBE} "))];
        Observation { mends_service: ids.is_ok() && loose.into_iter().any(mends), ids, seen }
    });
    change("DISCARD PLANS");
    observation
}

/// A rollback does not give a sequence its number back, so the calls are read-only. Only the last may
/// write, in case the function has been asking whether it may.
fn take_ids(generator: Generator, role: u32, seen: &mut Seen) -> Result<[String; SAMPLES], String> {
    let mut ids = [const { String::new() }; SAMPLES];
    for (number, id) in (1..).zip(&mut ids) {
        // A sleep may always end at one point of the millisecond, where a fraction would look fixed.
        std::thread::sleep(Duration::from_millis(1));
        let woke = Instant::now();
        while woke.elapsed() < Duration::from_micros((number * 1000 / SAMPLES) as u64) {}
        pgrx::check_for_interrupts!();

        let result = generator.call(role, Some(PROBE), number < SAMPLES, seen);
        *id = result.map_err(|error| format!("it failed: {}", error.message))?;
        if seen.caught_error {
            return Err("it caught an error, which may hide what it does for others".to_owned());
        }
    }
    Ok(ids)
}
