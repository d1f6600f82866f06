//! `adopt_generator`: the function keeps its name, and gets a native body.

use pgrx::PgLogLevel;
use pgrx::PgSqlErrorCode::*;

use super::function::Function;
use super::sys::sql::{change, query};
use super::{judge, locks};
use crate::id::shape::{Shape, Spelling};
use crate::pg::datum::{Regprocedure, Running};
use crate::pg::report::Report;

pub fn adopt_generator(old: Option<Regprocedure>, running: Running) {
    let procedure = Function::read(running.0).expect("the running procedure exists");
    let old = Function::of_a_user(old, None);
    if !old.is_callers {
        let message = format!("must be owner of function {}", old.signature);
        Report::new(ERRCODE_INSUFFICIENT_PRIVILEGE, message).raise();
    }
    let shape = judge::shape_of(&old).unwrap_or_else(|refusal| refusal.raise());
    let body = body(&shape, &old, &procedure.schema);

    locks::lock_writers(old.oid);
    procedure.pin();
    old.pin();
    change(&format!("{} {body}", old.head));
    check_grants(&old);
    if old.returns_domain
        && let Some(Err(refusal)) = Function::read(old.oid).as_ref().map(judge::shape_of)
    {
        old.refusal("its domain refuses the native IDs").detail(refusal.detail).raise();
    }
    let message = format!("{} now returns {body}", old.signature);
    Report::new(ERRCODE_SUCCESSFUL_COMPLETION, message).send(PgLogLevel::NOTICE);
}

/// The expression that makes IDs of this shape. `home` is the extension's schema.
fn body(shape: &Shape, old: &Function, home: &str) -> String {
    let uuid = format!("{home}.gen_ulid{}()", if shape.is_version_7 { "_v7" } else { "" });
    let service = shape.service.as_ref().map(|service| {
        if old.has_parameters { "$1::text".to_owned() } else { format!("'{service}'::text") }
    });
    match (service, shape.spelling, shape.uppercase, shape.is_version_7) {
        (Some(service), .., false) => format!("{home}.gen_bet_uid({service})"),
        (Some(service), .., true) => format!("{home}.make_bet_uid({service}, {uuid})"),
        (_, Spelling::Base32, true, false) => format!("{home}.gen_ulid_text()"),
        (_, Spelling::Base32, false, false) => format!("{home}._bet_uid_gen_lowercase()"),
        (_, Spelling::Base32, true, true) => format!("{home}.ulid_to_text({uuid})"),
        (_, Spelling::Base32, false, true) => format!("lower({home}.ulid_to_text({uuid}))"),
        (_, Spelling::Hex, true, _) => format!("upper(encode(uuid_send({uuid}), 'hex'::text))"),
        (_, Spelling::Hex, false, _) => format!("encode(uuid_send({uuid}), 'hex'::text)"),
        (_, Spelling::Uuid, true, _) => format!("upper({uuid}::text)"),
        (_, Spelling::Uuid, false, _) => uuid,
    }
}

/// A call of the new body is checked against the grants of the native functions too.
fn check_grants(old: &Function) {
    let grant: Option<String> = query(&format!(
        "SELECT 'GRANT EXECUTE ON FUNCTION ' || string_agg(DISTINCT (pg_identify_object(refclassid, refobjid, 0)).identity, ', ')
             || ' TO ' || string_agg(DISTINCT coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), ', ')
         FROM pg_proc p JOIN pg_depend ON (classid, objid, refclassid) = (p.tableoid, p.oid, p.tableoid),
             aclexplode(coalesce(proacl, acldefault('f', proowner)))
         WHERE p.oid = '{}'
             AND NOT has_function_privilege(coalesce(pg_get_userbyid(nullif(grantee, 0)), 'public'), refobjid, 'EXECUTE')",
        old.oid
    ));
    if let Some(grant) = grant {
        let refusal = old.refusal("some who may call it may not call the native generator");
        let refusal = Report { code: ERRCODE_INSUFFICIENT_PRIVILEGE, ..refusal };
        refusal.hint(format!("First run: {grant};")).raise();
    }
}
