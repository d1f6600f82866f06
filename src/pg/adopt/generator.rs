//! `adopt_generator`: the function keeps its name, and gets a native body.

use pgrx::PgLogLevel;
use pgrx::PgSqlErrorCode::*;

use super::judge;
use super::routine::Routine;
use crate::id::shape::{Shape, Spelling};
use crate::pg::sys::datum::{Regprocedure, Running};
use crate::pg::sys::report::Report;

pub fn adopt_generator(old: Option<Regprocedure>, running: Running) {
    let procedure = Routine::read(running.0).expect("the running procedure exists");
    let old = Routine::of_a_user(old, None);
    if !old.is_callers {
        let message = format!("must be owner of function {}", old.signature);
        Report::new(ERRCODE_INSUFFICIENT_PRIVILEGE, message).raise();
    }
    let shape = judge::shape_of(&old).unwrap_or_else(|refusal| refusal.raise());
    let body = body(&shape, &old, &procedure.schema);

    procedure.pin();
    old.pin();
    old.replace_body(&format!("{} {body}", old.head));
    if old.returns_domain
        && let Some(Err(refusal)) = Routine::read(old.oid).as_ref().map(judge::shape_of)
    {
        old.refusal("its domain refuses the native IDs").detail(refusal.message).raise();
    }
    let message = format!("{} now returns {body}", old.signature);
    Report::new(ERRCODE_SUCCESSFUL_COMPLETION, message).send(PgLogLevel::NOTICE);
}

/// The expression that makes IDs of this shape. `home` is the extension's schema.
fn body(shape: &Shape, old: &Routine, home: &str) -> String {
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
