//! `adopt_gen_ulid`: the function becomes our `gen_ulid()`.
//!
//! Making it a function in C would fail the statements that are running its old code. So until the
//! extension's next update, it is a SQL function that the planner replaces with a call of our helper.

use pgrx::PgSqlErrorCode::*;

use super::judge;
use super::routine::Routine;
use super::sys::catalog::add_to_extension;
use super::sys::sql::{change, literal, query};
use super::sys::transaction::is_superuser;
use crate::pg::sys::datum::{Regprocedure, Running};
use crate::pg::sys::report::Report;

pub fn adopt_gen_ulid(old: Option<Regprocedure>, running: Running) {
    // The schema, the library and the owner are those of this procedure, which no one else can change.
    let procedure = Routine::read(running.0).expect("the running procedure exists");
    let old = Routine::of_a_user(old, procedure.extension);
    if !is_superuser() {
        Report::new(ERRCODE_INSUFFICIENT_PRIVILEGE, "must be superuser to call adopt_gen_ulid")
            .hint("The function's owner may use adopt_generator instead.")
            .raise();
    }
    let gen_ulid = format!("{}.gen_ulid()", procedure.schema);
    // `old` is itself our gen_ulid() if an old migration, run again, has replaced or renamed that.
    let native = Routine::find(&gen_ulid).filter(|native| native.oid != old.oid);
    let helper = native_helper(&procedure);
    check(&old, native.as_ref(), &helper).unwrap_or_else(|refusal| refusal.raise());

    helper.pin();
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
    let comment = |function: &Routine| function.comment.as_deref().map_or("NULL".into(), literal);
    old.replace_body(&format!(
        "CREATE OR REPLACE FUNCTION {gen_ulid} RETURNS uuid VOLATILE STRICT PARALLEL SAFE RETURN {}",
        helper.signature
    ));
    change(&format!(
        "COMMENT ON FUNCTION {gen_ulid} IS {}; ALTER FUNCTION {gen_ulid} OWNER TO {}",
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
        let Routine { signature: name, owner, .. } = &old;
        let comment = comment(&old);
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

/// The library may be newer than the extension, and then anyone could have taken the helper's name.
fn native_helper(procedure: &Routine) -> Routine {
    let helper = Routine::find(&format!("{}._bet_uid_native_ulid()", procedure.schema));
    helper.filter(|helper| helper.library == procedure.library).unwrap_or_else(|| {
        Report::new(
            ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
            "the bet_uid extension is older than its library",
        )
        .hint("First run: ALTER EXTENSION bet_uid UPDATE;")
        .raise()
    })
}

fn check(old: &Routine, native: Option<&Routine>, helper: &Routine) -> Result<(), Report> {
    let home = &helper.schema;
    let refuse = |cause| Err(old.refusal(cause).hint("Use adopt_generator instead."));
    if old.has_parameters || !old.returns_uuid {
        return refuse("it takes arguments or does not return uuid");
    }
    let returns = |call: &str| old.sql_body == Some(format!("RETURN {call}"));
    let is_ours = old.extension.is_some()
        && (native.is_some() || old.library.is_some() || returns(&helper.signature));
    if is_ours || returns(&format!("{home}.gen_ulid()")) {
        return Err(old.refusal("it is native already").hint(""));
    }
    if old.schema != *home {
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
