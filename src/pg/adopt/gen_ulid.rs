//! `adopt_gen_ulid`: the function becomes our `gen_ulid()`.

use pgrx::PgSqlErrorCode::*;

use super::function::Function;
use super::sys::sql::{change, literal, query};
use super::sys::transaction::{add_to_extension, is_superuser};
use super::{judge, locks};
use crate::pg::datum::{Regprocedure, Running};
use crate::pg::report::Report;

pub fn adopt_gen_ulid(old: Option<Regprocedure>, running: Running) {
    // The schema, the library and the owner are those of this procedure, which no one else can change.
    let procedure = Function::read(running.0).expect("the running procedure exists");
    let old = Function::of_a_user(old, procedure.extension);
    if !is_superuser() {
        Report::new(ERRCODE_INSUFFICIENT_PRIVILEGE, "must be superuser to call adopt_gen_ulid")
            .hint("The function's owner may use adopt_generator instead.")
            .raise();
    }
    let gen_ulid = format!("{}.gen_ulid()", procedure.schema);
    // `old` is itself our gen_ulid() if an old migration, run again, has replaced or renamed that.
    let native =
        query::<Option<u32>>(&format!("to_regprocedure({})::oid::bigint", literal(&gen_ulid)))
            .filter(|native| *native != old.oid)
            .and_then(Function::read);
    check(&old, native.as_ref(), &procedure.schema).unwrap_or_else(|refusal| refusal.raise());

    locks::lock_writers(old.oid);
    procedure.pin();
    old.pin();
    if native.is_some() {
        change(&format!(
            "ALTER EXTENSION bet_uid DROP FUNCTION {gen_ulid}; DROP FUNCTION {gen_ulid}"
        ));
    }
    if old.bare_name != "gen_ulid" {
        change(&format!("ALTER FUNCTION {} RENAME TO gen_ulid", old.signature));
    }
    let comment = |function: &Function| function.comment.as_deref().map_or("NULL".into(), literal);
    change(&format!(
        "CREATE OR REPLACE FUNCTION {gen_ulid} RETURNS uuid VOLATILE STRICT PARALLEL SAFE LANGUAGE c AS {};
         COMMENT ON FUNCTION {gen_ulid} IS {}; ALTER FUNCTION {gen_ulid} OWNER TO {}",
        literal(procedure.library.as_deref().unwrap_or_default()),
        comment(native.as_ref().unwrap_or(&old)),
        procedure.owner
    ));
    // The former owner's right goes to the new owner. Its inserts may have had no other.
    let owner_has_grant = format!(
        "EXISTS (SELECT FROM pg_proc, aclexplode(proacl) WHERE oid = '{}' AND grantee = proowner)",
        old.oid
    );
    if old.owner_oid != procedure.owner_oid && query(&owner_has_grant) {
        change(&format!("GRANT EXECUTE ON FUNCTION {gen_ulid} TO {}", old.owner));
    }
    // Triggers and applications may call the old name. The grants on gen_ulid() govern these calls too.
    if !["gen_ulid", "gen_ulid_old"].contains(&&old.bare_name[..]) {
        let (name, owner, comment) = (&old.signature, &old.owner, comment(&old));
        change(&format!(
            "CREATE FUNCTION {name} RETURNS uuid VOLATILE PARALLEL SAFE RETURN {gen_ulid};
             GRANT EXECUTE ON FUNCTION {name} TO PUBLIC; ALTER FUNCTION {name} OWNER TO {owner};
             COMMENT ON FUNCTION {name} IS {comment}"
        ));
    }
    if let (None, Some(extension)) = (old.extension, procedure.extension) {
        add_to_extension(old.oid, extension);
    }
}

fn check(old: &Function, native: Option<&Function>, home: &str) -> Result<(), Report> {
    let refuse = |cause| Err(old.refusal(cause).hint("Use adopt_generator instead."));
    if old.has_parameters || !old.returns_uuid {
        return refuse("it takes arguments or does not return uuid");
    }
    if old.extension.is_some() && (native.is_some() || old.library.is_some())
        || old.source == format!("RETURN {home}.gen_ulid()")
    {
        return Err(old.refusal("it is native already"));
    }
    if old.schema != home {
        return refuse("it is not in the extension's schema");
    }
    let dependents: Option<String> = query(&format!(
        "SELECT string_agg(pg_describe_object(classid, objid, objsubid), ', ') FROM pg_depend
         WHERE (refclassid, refobjid) = ('pg_proc'::regclass, '{}')",
        native.map_or(0, |native| native.oid)
    ));
    if let Some(dependents) = dependents {
        let refusal = old.refusal("the native gen_ulid() is already in use");
        return Err(Report { code: ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST, ..refusal }
            .detail(format!("It is used by: {dependents}."))
            .hint("Use adopt_generator instead, or first make these use your function."));
    }
    if judge::shape_of(old)?.is_version_7 {
        return refuse("it makes UUIDv7, and gen_ulid() does not");
    }
    Ok(())
}
