//! Whether native code would do all that a function is seen to do.

use super::function::{FIRST_USER_OID, Function};
use super::sample::{self, PROBE};
use super::sys::call::Generator;
use super::sys::sql::query;
use super::sys::transaction::is_superuser;
use super::sys::watch::Seen;
use crate::id::shape::{Misfit, Shape};
use crate::id::{ServiceUid, Text};
use crate::pg::report::Report;

const BY_HAND: &str = "To keep what it does, replace only the code that makes the ID. \
    See \"Write the body yourself\" in the manual's page \"Replacing your generator\".";

/// What the function makes, or the refusal.
pub fn shape_of(old: &Function) -> Result<Shape, Report> {
    let refusal = |cause: &str| old.refusal(cause).hint(BY_HAND);
    let generator = Generator::new(old.oid).ok_or_else(|| {
        refusal("it does not return one uuid or text, or takes more than one text")
    })?;
    if !old.is_volatile {
        let hint =
            format!("If that is a mistake, first run: ALTER FUNCTION {} VOLATILE;", old.signature);
        return Err(old
            .refusal("it is not VOLATILE, so queries may count on one result")
            .hint(hint));
    }

    let sample::Observation { ids, seen, mends_service } = sample::observe(old, generator);
    // Some generators keep their last ID in a setting, to stay in order. Native code needs none for that.
    let keeps_state = first_call(&seen, "proname = 'current_setting'").is_some();
    let has_effect = format!(
        "proname IN ('nextval', 'setval', 'pg_notify', 'pg_logical_emit_message', 'dblink_exec')
         OR proname = 'set_config' AND NOT {keeps_state}"
    );
    if let Some(callee) = first_call(&seen, &has_effect) {
        return Err(refusal(&format!("it calls {callee}")));
    }
    if seen.writes {
        return Err(refusal("it writes to the database or sends a notification"));
    }
    let ids = ids.map_err(|failure| {
        let hint = if old.is_superusers {
            "If it needs any rights, give it to an ordinary role that has them."
        } else if is_superuser() {
            "If it needs its owner's rights, give it a search_path of schemas that you trust."
        } else {
            BY_HAND
        };
        old.refusal("it could not be sampled").detail(failure.trim_end()).hint(hint)
    })?;

    let sampled = |cause: &str| refusal(cause).detail(format!("A sample is {:?}.", ids[0]));
    // Some generators take the transaction's start, and some round to a second.
    let [start, now] = ["now()", "clock_timestamp()"]
        .map(|time| query::<i64>(&format!("(extract(epoch FROM {time}) * 1000)::bigint")));
    let shape = Shape::of(&ids, start - 2000..=now + 2000).map_err(|misfit| match misfit {
        Misfit::Layout => sampled("its IDs are not ULIDs of the current time")
            .hint("New keys could sort among or before the old ones, so give ULIDs a new column."),
        Misfit::Prefix => sampled("its IDs have a prefix"),
        Misfit::FixedBits(count) => sampled(&format!("{count} bits after the time never change")),
    })?;

    let cause = match (shape.service.as_deref(), old.has_parameters) {
        (None, false) => return Ok(shape),
        (service, true) if service != Some(PROBE) => "its argument is not the service of a bet UID",
        (_, true) if old.has_computed_default => "its argument has a default that is computed",
        (_, true) if mends_service => "it takes a NULL, uppercase or padded service",
        _ if seen.reads => "it reads a table or a setting, so its service may change",
        (Some(service), false) if !is_constant(service, old, &seen) => {
            "it does not quote just one service, so its service may change"
        }
        _ => match first_call(&seen, &may_look_up()) {
            Some(callee) => &format!("it calls {callee}, so its service may change"),
            None => return Ok(shape),
        },
    };
    Err(sampled(cause))
}

/// One of the functions that were called, if any meets this condition on `pg_proc`.
fn first_call(seen: &Seen, condition: &str) -> Option<String> {
    let oids = &seen.functions;
    query(&format!(
        "SELECT min(oid::regprocedure::text)
         FROM pg_proc p, coalesce(pg_get_function_sqlbody(oid), prosrc) source
         WHERE oid = ANY ('{oids:?}') AND ({condition})"
    ))
}

/// The condition that a function's result may depend on more than its arguments, the clock and chance.
/// We see into SQL and PL/pgSQL, but for keywords such as `current_schema`, which no hook reports.
fn may_look_up() -> String {
    format!(
        "CASE WHEN oid < {FIRST_USER_OID} THEN provolatile <> 'i'
             AND proname !~ '^(now|.*timestamp(tz)?(_.*)?|extract|date_.*|timezone|random|gen_random_uuid|uuidv.|pg_sleep)$'
             AND proname !~ '^(concat(_ws)?|format|textanycat|anytextcat|array_to_string|to_char|convert_.*)$'
         WHEN prolang IN (SELECT oid FROM pg_language WHERE lanname IN ('sql', 'plpgsql'))
             THEN source ~* '(current|session|system)_(user|role|schema|catalog)|\\muser\\M'
         ELSE NOT EXISTS (
             SELECT FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
             WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e') AND extname IN ('bet_uid', 'pgcrypto', 'uuid-ossp'))
         END"
    )
}

/// Samples cannot show a branch that was not taken. So the service must be the only one that the
/// function quotes, and no function that it calls may quote it.
fn is_constant(service: &str, old: &Function, seen: &Seen) -> bool {
    let words = old.source.split('\'').filter_map(|string| string.split('-').next());
    let mut quoted = words.filter(|it| ServiceUid::exact(Text::new(it.as_bytes())).is_some());
    quoted.next() == Some(service)
        && quoted.all(|it| it == service)
        && first_call(seen, &format!("oid <> '{}' AND source ~* '{service}'", old.oid)).is_none()
}
