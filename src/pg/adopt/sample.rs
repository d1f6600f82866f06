//! Running a generator to see what it makes, and what else it does.

use std::time::{Duration, Instant};

use pgrx::PgSqlErrorCode::ERRCODE_READ_ONLY_SQL_TRANSACTION;

use super::body::{literal, probe};
use super::function::{Base, Function};
use super::server::{self, Report};
use super::shape::{Loss, PAIRS, Pair, Shape};

/// What a survey passes for a parameter that is a time, and the Unix milliseconds of that day.
const PROBE_TIME: (&str, i64) = ("2021-03-04 00:00+00", 1_614_816_000_000);

pub struct Survey {
    pub shape: Shape,
    /// The number of the parameter whose time the IDs hold.
    pub time_parameter: Option<usize>,
    /// A sentence that shows one ID.
    pub example: String,
}

/// Why a native body would not do all that the function does.
pub struct Objection {
    /// Follows "because".
    pub cause: &'static str,
    pub detail: String,
}

pub const NO_TIME: &str = "it gave no IDs with the current time in ULID layout";
const WRITES: &str = "it writes to the database";
const DRAWS: &str = "it draws from a sequence";

pub fn arguments(generator: &Function) -> Vec<Option<String>> {
    let numbered = generator.parameters.iter().zip(1..);
    numbered
        .map(|(parameter, number)| {
            Some(if parameter.base == Base::Time { PROBE_TIME.0.to_owned() } else { probe(number) })
        })
        .collect()
}

/// Lets the role that stands in for a superuser call their generator while `work` runs, and reach its
/// schema, pgcrypto's and those that it names. All of that is rolled back, so no other session sees it.
pub fn with_access<T>(generator: &Function, work: impl FnOnce() -> T) -> T {
    if !generator.is_superusers {
        return work();
    }
    let Function { oid, signature, source, .. } = generator;
    let grants: Vec<String> = server::query(&format!(
        "ARRAY(SELECT format('GRANT USAGE ON SCHEMA %I TO pg_database_owner', nspname) FROM pg_namespace n
               WHERE NOT has_schema_privilege('pg_database_owner', oid, 'USAGE')
                   AND (strpos({}, quote_ident(nspname) || '.') > 0
                       OR oid IN (SELECT extnamespace FROM pg_extension WHERE extname = 'pgcrypto'))
               UNION ALL SELECT format('GRANT EXECUTE ON ROUTINE %s TO pg_database_owner', {})
               WHERE NOT has_function_privilege('pg_database_owner', '{oid}'::oid, 'EXECUTE'))",
        literal(&format!("{signature} {source}")),
        literal(signature)
    ));
    let lend = || {
        if generator.is_security_definer {
            generator.pin();
            server::change(&format!("ALTER ROUTINE {signature} SECURITY INVOKER"));
        }
        grants.iter().for_each(|grant| server::change(grant));
        work()
    };
    server::attempt(lend, |_| false).unwrap_or_else(|error| error.raise())
}

impl Survey {
    pub fn of(generator: &Function) -> Result<Self, Objection> {
        let pairs = sample(generator)?;
        let example = format!("A sample is {}.", serde_json::Value::from(&pairs[0][0].text[..]));
        let (day, hour) = (PROBE_TIME.1, 3_600_000);
        let time_parameter =
            generator.parameters.iter().position(|parameter| parameter.base == Base::Time);
        if let Some(index) = time_parameter
            && let Some(shape) = Shape::of(&pairs, day - 24 * hour..=day + 24 * hour)
            && !matches!(shape.loss, Some(Loss::Untimely(_)))
        {
            return Ok(Self { shape, time_parameter: Some(index + 1), example });
        }
        // Some generators take the transaction's start, and some round to a second.
        let now = pairs[PAIRS - 1][1].ended.unix_ms();
        match Shape::of(&pairs, server::transaction_start().unix_ms() - 2000..=now + 2000) {
            Some(shape) => Ok(Self { shape, time_parameter: None, example }),
            None => Err(Objection { cause: NO_TIME, detail: example }),
        }
    }

    pub fn objection(&self) -> Option<Objection> {
        let (cause, detail) = match (self.shape.loss?, self.shape.version) {
            (Loss::Untimely(id), _) => {
                let time: String =
                    server::query(&format!("to_timestamp({} / 1000.0)::text", id.time().unix_ms()));
                (NO_TIME, format!("It made an ID whose time as a ULID would be {time}."))
            }
            (Loss::FixedBits(_), Some(version)) if version != 7 => (
                "its IDs have fixed bits after the time",
                format!("All are UUIDs of version {version}."),
            ),
            (Loss::FixedBits(count), _) => (
                "its IDs have fixed bits after the time",
                format!(
                    "{count} of those bits never changed, as in a shard, a node or the top of a counter."
                ),
            ),
            (Loss::Counting, _) => (
                "its IDs count up, which can order them across connections",
                "Ours take random steps within a millisecond.".to_owned(),
            ),
            (Loss::ClockOrder, _) => (
                "its IDs are in order across connections",
                "They hold the fraction of the millisecond, where a ULID has random bits."
                    .to_owned(),
            ),
        };
        Some(Objection { cause, detail: format!("{detail} {}", self.example) })
    }
}

/// A rollback does not give a sequence its number back, so the calls are read-only. Only a generator
/// that has passed those gets one call that may write, which shows a write whose error it had caught.
fn sample(generator: &Function) -> Result<Vec<Pair>, Objection> {
    let (arguments, sequences, writes) =
        (arguments(generator), sequences_in_use(), server::writes());
    let role = if generator.is_superusers { "pg_database_owner" } else { "its owner" };
    let call = |read_only| {
        let sample = server::call(generator, &arguments, read_only);
        sample.map_err(|Report { code, message, .. }| Objection {
            cause: match code {
                ERRCODE_READ_ONLY_SQL_TRANSACTION if message.contains("val()") => DRAWS,
                ERRCODE_READ_ONLY_SQL_TRANSACTION => WRITES,
                _ => NO_TIME,
            },
            detail: format!("Called as {role}, it failed: {message}."),
        })
    };
    let pair = |number: usize| {
        // A sleep may always end at one point of the millisecond, where a fraction would look fixed.
        std::thread::sleep(Duration::from_millis(1));
        let woke = Instant::now();
        while woke.elapsed() < Duration::from_micros((number * 1000 / PAIRS) as u64) {
            std::hint::spin_loop();
        }
        pgrx::check_for_interrupts!();
        Ok([call(true)?, call(true)?])
    };
    let pairs = (0..PAIRS).map(pair).collect::<Result<_, _>>()?;
    if let Some(sequence) = sequences_in_use().into_iter().find(|name| !sequences.contains(name)) {
        return Err(Objection { cause: DRAWS, detail: format!("It uses {sequence}.") });
    }
    call(false)?;
    if server::writes() != writes {
        return Err(Objection {
            cause: WRITES,
            detail: "What it wrote has been rolled back.".to_owned(),
        });
    }
    Ok(pairs)
}

/// The lock on a sequence outlasts the subtransaction that took it, even if the draw then failed.
fn sequences_in_use() -> Vec<String> {
    server::query(
        "ARRAY(SELECT relation::regclass FROM pg_locks JOIN pg_sequence ON seqrelid = relation
               WHERE pid = pg_backend_pid() AND mode = 'RowExclusiveLock')",
    )
}
