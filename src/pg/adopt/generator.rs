//! `adopt_generator`: the function gets a native body if that loses nothing that we can observe.

use pgrx::PgLogLevel;
use pgrx::PgSqlErrorCode::*;

use super::body::{self, Body, Frame, literal, probe};
use super::function::{Base, FIRST_USER_OID, Function};
use super::locks;
use super::sample::{self, Objection, Survey};
use super::server::{self, Regprocedure, Report, Running};
use super::shape::{Loss, PAIRS, Shape, Spelling};
use crate::id::{BetUid, ServiceUid, Text};

pub fn adopt_generator(old: Option<Regprocedure>, running: Running) {
    let procedure = Function::read(running.0).expect("the running procedure exists");
    let (old, home) = (Function::of_a_user(old.map(|old| old.0)), &procedure.schema);
    if old.extension.is_some() {
        old.refusal("It belongs to an extension.").raise();
    }
    if !old.is_callers {
        Report::new(
            ERRCODE_INSUFFICIENT_PRIVILEGE,
            format!("must be owner of function {}", old.signature),
        )
        .raise();
    }
    let (survey, body) =
        sample::with_access(&old, || examine(&old, home)).unwrap_or_else(|refusal| {
            match inner_generator(&old, home) {
                Some(inner) => refusal
                    .hint(format!(
                        "Adopt the generator that it calls instead: {};",
                        inner.adoption(home)
                    ))
                    .raise(),
                None => refusal.raise(),
            }
        });

    locks::lock_writers(old.oid);
    procedure.pin();
    old.pin();
    check_grants(&old, &body);
    server::change(&format!("{} {}", old.head, body.sql));
    if old.returns_domain
        && let Some(new) = Function::read(old.oid)
        && let Some(error) = sample::with_access(&new, || {
            (0..PAIRS).find_map(|_| server::call(&new, &sample::arguments(&new), true).err())
        })
    {
        let detail = format!("The new body failed: {}.", error.message);
        refuse(&old, Objection { cause: "its domain refuses the native IDs", detail }).raise();
    }
    let message = format!(
        "{} makes {} values, and now calls {}",
        old.signature,
        kind(&survey.shape),
        body.sql
    );
    Report::new(ERRCODE_SUCCESSFUL_COMPLETION, message)
        .detail(survey.example)
        .send(PgLogLevel::NOTICE);
}

fn kind(shape: &Shape) -> &'static str {
    match (shape.version, shape.spelling, shape.uppercase) {
        _ if body::service(shape).is_some() => "bet UID",
        (Some(_), ..) => "UUIDv7",
        (None, Spelling::Base32, true) => "uppercase ULID",
        (None, Spelling::Base32, false) => "lowercase ULID",
        (None, ..) => "ULID",
    }
}

fn refuse(old: &Function, Objection { cause, detail }: Objection) -> Report {
    Report {
        message: format!("cannot adopt {}, because {cause}", old.signature),
        ..old.refusal(detail)
    }
}

/// What the function makes and the body that makes the same, or the refusal.
fn examine(old: &Function, home: &str) -> Result<(Survey, Body), Report> {
    let by_hand = format!(
        "To keep what it does, replace only the code that makes the ID, with {home}.gen_ulid(), \
         {home}.gen_ulid_text(), {home}.gen_ulid_v7() or {home}.gen_bet_uid(service_uid)."
    );
    if !old.returns_one || !matches!(old.result, Base::Uuid | Base::Text | Base::Bytea) {
        return Err(
            old.refusal("Only a function that returns one uuid or one text can be adopted.")
        );
    }
    if !old.can_be_sampled() {
        return Err(old
            .refusal("It takes arguments, and only you know what they mean.")
            .hint(by_hand));
    }
    let survey = Survey::of(old).map_err(|objection| {
        let hint =
            format!("{by_hand} If its IDs do not start with the time, give ULIDs a new column.");
        let hint = if objection.cause == sample::NO_TIME { hint } else { by_hand.clone() };
        refuse(old, objection).hint(hint)
    })?;
    let frame = Frame {
        schema: home,
        parameters: old.parameters.len(),
        time_parameter: survey.time_parameter,
        returns_bytea: old.result == Base::Bytea,
    };
    let body = Body::new(&survey.shape, &frame);

    if let Some(objection) = survey.objection().or_else(|| beyond_the_id(old, &survey)) {
        if !can_write_body(old, &survey.shape) {
            return Err(refuse(old, objection).hint(by_hand));
        }
        let mut statement = format!("{} {};", old.head, body.sql);
        if server::is_superuser() {
            // The body's names must not lead to anyone else's functions or operators.
            statement =
                format!("BEGIN; SET LOCAL search_path = pg_catalog, pg_temp; {statement} COMMIT;");
        }
        let advice = match survey.shape.loss {
            Some(Loss::Untimely(_)) => {
                "New keys could sort among or before the old ones, so give ULIDs a new column. Or, to mix them anyway, run"
            }
            Some(Loss::FixedBits(_)) => {
                "If nothing relies on fixed bits other than a UUID version, run"
            }
            _ => "If this body does all that you need, run",
        };
        return Err(refuse(old, objection).hint(format!("{advice}: {statement}")));
    }
    if !old.is_volatile {
        return Err(old
            .refusal("It is not VOLATILE, so queries may count on one result for many calls.")
            .hint(format!(
                "If that is a mistake, first run: ALTER FUNCTION {} VOLATILE;",
                old.signature
            )));
    }
    Ok((survey, body))
}

/// Objects to all that may depend on more than the clock, and that samples therefore cannot vouch for.
fn beyond_the_id(old: &Function, Survey { shape, example, .. }: &Survey) -> Option<Objection> {
    let objection = |cause| Some(Objection { cause, detail: example.clone() });
    match (body::service(shape), old.parameters.len()) {
        (Some(service), 1) if service == probe(1) => {
            if old.has_computed_default {
                return objection("its argument has a default that is computed");
            }
            let loose = [None, Some(service.to_uppercase()), Some(format!(" {service} "))];
            let mends = |argument| {
                let sample = server::call(old, &[argument], true);
                sample
                    .is_ok_and(|sample| BetUid::exact(Text::new(sample.text.as_bytes())).is_some())
            };
            if loose.into_iter().any(mends) {
                return objection(
                    "it makes bet UIDs of a NULL, uppercase or padded service, which gen_bet_uid refuses",
                );
            }
            None
        }
        (_, 1..) => objection("it takes arguments other than the service of a bet UID"),
        (Some(service), 0) if !has_only_service(old, service) => {
            objection("it chooses or looks its service up, so other calls may give another")
        }
        (Some(_), 0) => None,
        (None, 0) if old.result == Base::Bytea => objection("it returns bytea"),
        (None, 0) if !shape.prefix.is_empty() => {
            objection("its IDs have a prefix, which may differ in other calls")
        }
        (None, 0) => None,
    }
}

/// Whether the source has this service as a string, and no other, and reads no setting.
fn has_only_service(old: &Function, service: &str) -> bool {
    let mut services = (old.source.split('\'').filter_map(|string| string.split('-').next()))
        .filter(|word| ServiceUid::exact(Text::new(word.as_bytes())).is_some())
        .peekable();
    services.peek().is_some()
        && services.all(|it| it == service)
        && !old.source.to_lowercase().contains("current_setting")
}

/// Whether a hint may offer the body of this shape: other arguments must give what that body would.
fn can_write_body(old: &Function, shape: &Shape) -> bool {
    // A default can run as it is parsed. Bits that look fixed can be the top of a clock's fraction.
    if old.has_computed_default
        || matches!((shape.version, shape.loss), (None, Some(Loss::FixedBits(_))))
    {
        return false;
    }
    let count = old.parameters.len();
    let prefix_for = |argument: fn(usize) -> String| {
        (1..=count).fold(shape.prefix.clone(), |prefix, n| {
            let prefix = prefix.replace(&probe(n), &argument(n));
            prefix.replace(&probe(n).to_uppercase(), &argument(n).to_uppercase())
        })
    };
    let constant = prefix_for(|_| " ".to_owned());
    let is_in_source = match body::service(shape) {
        Some(service) if constant == shape.prefix => has_only_service(old, service),
        _ if old.result == Base::Bytea => old.source.contains(constant.trim_start_matches("\\x")),
        _ => constant.split(|c: char| !c.is_alphanumeric()).all(|word| old.source.contains(word)),
    };

    let mixed: fn(usize) -> String = |n| format!(" Another {n}, in mixed Case and longer ");
    let mut arguments = sample::arguments(old);
    let takes_null = (0..count).any(|index| {
        let mut arguments = arguments.clone();
        arguments[index] = None;
        server::call(old, &arguments, true).is_ok()
    });
    for index in (0..count).filter(|index| old.parameters[*index].base == Base::Text) {
        arguments[index] = Some(mixed(index + 1));
    }
    let other = server::call(old, &arguments, true).ok();
    is_in_source && !takes_null && other.is_none_or(|it| it.text.starts_with(&prefix_for(mixed)))
}

/// A generator that this one calls by name, and that the caller could adopt. It has the same owner,
/// who could otherwise have us run anyone's function by naming it.
fn inner_generator(outer: &Function, home: &str) -> Option<Function> {
    let candidates: Vec<u32> = server::query(&format!(
        "ARRAY(SELECT DISTINCT callee.oid::bigint
               FROM pg_proc caller, regexp_matches({source}, '(?:([[:alnum:]_]+)\"?[.]\"?)?([[:alnum:]_]+)\"? *[(] *[)]', 'g') name,
                   pg_proc callee JOIN pg_namespace n ON n.oid = callee.pronamespace
               WHERE caller.oid = '{oid}' AND callee.oid >= {FIRST_USER_OID} AND callee.oid <> caller.oid
                   AND callee.pronargs = 0 AND callee.proname IN (name[2], lower(name[2]))
                   AND coalesce(nspname IN (name[1], lower(name[1])), n.oid = caller.pronamespace))",
        source = literal(&outer.source),
        oid = outer.oid
    ));
    let mut functions = candidates.into_iter().filter_map(Function::read);
    functions.find(|inner| {
        inner.extension.is_none()
            && inner.owner_oid == outer.owner_oid
            && sample::with_access(inner, || examine(inner, home)).is_ok()
    })
}

/// A call of the new body is checked against the grants of the native functions too.
fn check_grants(old: &Function, body: &Body) {
    for native in &body.calls {
        let shut_out: Option<String> = server::query(&format!(
            "SELECT string_agg(coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), ', ')
             FROM pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner)))
             WHERE oid = '{}'
                 AND NOT has_function_privilege(coalesce(pg_get_userbyid(nullif(grantee, 0)), 'public'), {}, 'EXECUTE')",
            old.oid,
            literal(native)
        ));
        if let Some(roles) = shut_out {
            let refusal = old.refusal(format!("Some who may call it may not call {native}."));
            Report { code: ERRCODE_INSUFFICIENT_PRIVILEGE, ..refusal }
                .hint(format!(
                    "First run: GRANT EXECUTE ON FUNCTION {} TO {roles};",
                    body.calls.join(", ")
                ))
                .raise();
        }
    }
}
