//! `adopt_gen_ulid`: the function becomes our `gen_ulid()`, with a warning if its IDs change.

use pgrx::PgLogLevel;
use pgrx::PgSqlErrorCode::*;

use super::body::literal;
use super::function::{Base, Function};
use super::locks;
use super::sample::{self, Objection, Survey};
use super::server::{self, Regprocedure, Report, Running};

pub fn adopt_gen_ulid(old: Option<Regprocedure>, running: Running) {
    let old = Function::of_a_user(old.map(|old| old.0));
    if !server::is_superuser() {
        Report::new(
            ERRCODE_INSUFFICIENT_PRIVILEGE,
            "must be superuser to adopt a function as gen_ulid()",
        )
        .hint("The function's owner may use adopt_generator instead.")
        .raise();
    }
    // The schema, the library and the owner are those of this procedure, which no one else can change.
    let procedure = Function::read(running.0).expect("the running procedure exists");
    let gen_ulid = format!("{}.gen_ulid()", procedure.schema);
    let native: Option<u32> = server::query(&format!(
        "SELECT native.oid::bigint FROM pg_proc native JOIN pg_proc running USING (pronamespace)
         WHERE running.oid = '{}' AND (native.proname, native.pronargs) = ('gen_ulid', 0)",
        procedure.oid
    ));
    check(&old, native, &procedure.schema);
    warn_of_changes(&old);

    locks::lock_writers(old.oid);
    procedure.pin();
    old.pin();
    let mut changes = Vec::new();
    if native.is_some_and(|native| native != old.oid) {
        changes.push(format!(
            "ALTER EXTENSION bet_uid DROP FUNCTION {gen_ulid}; DROP FUNCTION {gen_ulid}"
        ));
    }
    if old.bare_name != "gen_ulid" {
        changes.push(format!("ALTER FUNCTION {} RENAME TO gen_ulid", old.signature));
    }
    changes.push(format!(
        "CREATE OR REPLACE FUNCTION {gen_ulid} RETURNS uuid VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS {};
         COMMENT ON FUNCTION {gen_ulid} IS 'new ULID, increasing within the connection';
         ALTER FUNCTION {gen_ulid} OWNER TO {}",
        literal(procedure.library.as_deref().unwrap_or_default()),
        procedure.owner
    ));
    // The former owner's right goes to the new owner. Its inserts may have had no other.
    let owner_has_grant = format!(
        "EXISTS (SELECT FROM pg_proc, aclexplode(proacl) WHERE oid = '{}' AND grantee = proowner)",
        old.oid
    );
    if old.owner_oid != procedure.owner_oid && server::query(&owner_has_grant) {
        changes.push(format!("GRANT EXECUTE ON FUNCTION {gen_ulid} TO {}", old.owner));
    }
    // Triggers and applications may call the old name. The grants on gen_ulid() govern these calls too.
    if !old.bare_name.starts_with("gen_ulid") {
        changes.push(format!(
            "CREATE FUNCTION {name} RETURNS uuid VOLATILE PARALLEL SAFE RETURN {gen_ulid};
             GRANT EXECUTE ON FUNCTION {name} TO PUBLIC; ALTER FUNCTION {name} OWNER TO {};
             COMMENT ON FUNCTION {name} IS {}",
            old.owner,
            old.comment.as_deref().map_or("NULL".to_owned(), literal),
            name = old.signature
        ));
    }
    server::change(&changes.join("; "));
    if old.extension.is_none() {
        server::join_extension_of(procedure.oid, old.oid);
    }
}

fn check(old: &Function, native: Option<u32>, home: &str) {
    let instead = format!("Use {}", old.adoption(home));
    let dependents: Option<String> = server::query(&format!(
        "SELECT string_agg(pg_describe_object(classid, objid, objsubid), ', ') FROM pg_depend
         WHERE (refclassid, refobjid) = ('pg_proc'::regclass, '{}') AND refobjid <> '{}'",
        native.unwrap_or(0),
        old.oid
    ));
    let is_ours = old.extension.is_some();
    if !(old.returns_one
        && old.is_volatile
        && old.parameters.is_empty()
        && old.result == Base::Uuid)
        || old.returns_domain
    {
        old.refusal("Only a VOLATILE function that takes no arguments and returns one uuid can become gen_ulid().")
            .hint("adopt_generator also takes a function that returns text.")
            .raise();
    }
    if old.library.is_some() && old.source == "gen_ulid"
        || old.source == format!("RETURN {home}.gen_ulid()")
    {
        Report::new(
            ERRCODE_INVALID_PARAMETER_VALUE,
            format!("{} is already native", old.signature),
        )
        .raise();
    }
    // Our own gen_ulid() passes: an old migration, run again, has replaced or renamed it.
    if is_ours && (native.is_some_and(|native| native != old.oid) || old.library.is_some()) {
        old.refusal("It belongs to an extension.").raise();
    }
    if old.schema != home {
        old.refusal(
            "It is not in the extension's schema, and moving it would break queries that name it.",
        )
        .hint(format!("{instead}, which leaves it where it is."))
        .raise();
    }
    if let Some(dependents) = dependents {
        let message = format!(
            "cannot adopt {} because the native gen_ulid() is already in use",
            old.signature
        );
        Report::new(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST, message)
            .detail(format!("It is used by: {dependents}."))
            .hint(format!("{instead}, or make these use that function first."))
            .raise();
    }
}

fn warn_of_changes(old: &Function) {
    let (objection, is_version_7) = match sample::with_access(old, || Survey::of(old)) {
        Ok(survey) => match survey.objection() {
            Some(objection) => (objection, false),
            None if survey.shape.version.is_some() => {
                (Objection { cause: "it made UUIDv7", detail: survey.example }, true)
            }
            None => return,
        },
        Err(objection) => (objection, false),
    };
    let hint = if is_version_7 {
        "To keep making UUIDv7, roll back and use adopt_generator, with the extension in another schema if the \
         function is named gen_ulid."
    } else if objection.cause == sample::NO_TIME {
        "New keys may sort among or before the old ones. If that matters, roll back, and give the rows a new \
         column with DEFAULT gen_ulid()."
    } else {
        "From now on it makes plain ULIDs and does nothing else. If that matters, roll back."
    };
    let message = format!("{} will not be as it was, because {}", old.signature, objection.cause);
    Report::new(ERRCODE_WARNING, message)
        .detail(objection.detail)
        .hint(hint)
        .send(PgLogLevel::WARNING);
}
