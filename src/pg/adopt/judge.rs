//! Whether native code would do all that a function does.

use std::time::{Duration, Instant};

use super::review::{Reviewed, review};
use super::routine::Routine;
use super::sandbox::{Objection, Sandbox};
use super::service;
use super::sys::call::{has_generators_signature, run_body};
use super::sys::sql::query;
use super::sys::transaction::is_superuser;
use crate::id::shape::{Misfit, SAMPLES, Shape};
use crate::pg::sys::report::Report;

/// The service UID that a generator gets if it takes an argument.
const PROBE: &str = "zyxwvtsrqpnmzzab";

/// What the function makes, or the refusal.
pub fn shape_of(old: &Routine) -> Result<Shape, Report> {
    if !has_generators_signature(old.oid) {
        return Err(old.refusal("it does not return one uuid or text, or takes more than one text"));
    }
    if !old.is_volatile {
        let hint =
            format!("If that is a mistake, first run: ALTER FUNCTION {} VOLATILE;", old.signature);
        return Err(old
            .refusal("it is not VOLATILE, so queries may count on one result")
            .hint(hint));
    }

    let examined = Sandbox::try_each(old, |sandbox| {
        let code = review(old, sandbox)?;
        if !service::raises_only_for_invalid(&code) {
            let cause = "it may raise an error where native code would make an ID";
            return Err(Objection::Unknown(cause.to_owned()));
        }
        Ok((code, take_samples(old, sandbox)?))
    });
    let (code, ids) = examined.map_err(|objection| refusal_for(old, objection))?;

    let refusal = |cause: &str| old.refusal(cause).detail(format!("A sample is {:?}.", ids[0]));
    // Some generators take the transaction's start, and some round to a second.
    let period = unix_ms("now()") - 2000..=unix_ms("clock_timestamp()") + 2000;
    let shape = Shape::of(&ids, period).map_err(|misfit| match misfit {
        Misfit::Layout => refusal("its IDs are not ULIDs of the current time")
            .hint("New keys could sort among or before the old ones, so give ULIDs a new column."),
        Misfit::Prefix => refusal("its IDs have a prefix"),
        Misfit::FixedBits(count) => refusal(&format!("{count} bits after the time never change")),
    })?;
    match doubt_about_service(old, &code, shape.service.as_deref()) {
        Some(cause) => Err(refusal(cause)),
        None => Ok(shape),
    }
}

fn refusal_for(old: &Routine, objection: Objection) -> Report {
    match objection {
        Objection::Unknown(cause) => old.refusal(&cause).detail(
            "Only a function that is known to do nothing but make an ID can be adopted.",
        ),
        Objection::Failed(cause) if old.is_superusers => old.refusal(&cause).detail(
            "Adoption lends no right. If the function needs any, give it to an ordinary role that has them.",
        ),
        Objection::Failed(cause) if is_superuser() => old.refusal(&cause).detail(
            "It fails for its owner too. If it needs its owner's rights, give it a search_path of schemas that you trust.",
        ),
        Objection::Failed(cause) => old.refusal(&cause),
    }
}

fn doubt_about_service(
    old: &Routine,
    code: &Reviewed,
    sampled: Option<&str>,
) -> Option<&'static str> {
    if !old.has_parameters {
        let may_change = sampled.is_some_and(|service| !service::quotes_only(code, service));
        may_change.then_some("it does not quote just one service, so its service may change")
    } else if sampled != Some(PROBE) {
        Some("its argument is not the service of a bet UID")
    } else if old.has_computed_default {
        Some("its argument has a default that is computed")
    } else if !service::only_joins_argument(code) {
        Some("it does more with its service than put it before the ULID")
    } else if service::gets_invalid_default(old.oid) {
        Some("a DEFAULT gives it an argument that is not a valid service")
    } else {
        None
    }
}

fn take_samples(old: &Routine, sandbox: &Sandbox) -> Result<[String; SAMPLES], Objection> {
    let mut ids = [const { String::new() }; SAMPLES];
    for (number, id) in (1..).zip(&mut ids) {
        // A sleep may always end at one point of the millisecond, where a fraction would look fixed.
        std::thread::sleep(Duration::from_millis(1));
        let woke = Instant::now();
        while woke.elapsed() < Duration::from_micros((number * 1000 / SAMPLES) as u64) {}
        pgrx::check_for_interrupts!();

        *id = sandbox.run(|| run_body(old.oid, PROBE))?;
    }
    Ok(ids)
}

fn unix_ms(time: &str) -> i64 {
    query(&format!("(extract(epoch FROM {time}) * 1000)::bigint"))
}
