//! What the `adopt_` procedures cannot do in SQL.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Oid};

use super::call::export;
use super::report;

export!(_bet_uid_lock, _bet_uid_sample);

fn _bet_uid_lock(relation: Oid, wait: bool) -> bool {
    const SHARE: pg_sys::LOCKMODE = pg_sys::ShareLock as _;
    // SAFETY: any OID can be locked, and the transaction's end releases it.
    unsafe {
        if !pg_sys::superuser() {
            report::not_allowed("must be superuser to lock a relation by its OID");
        }
        if wait {
            pg_sys::LockRelationOid(relation, SHARE);
        }
        wait || pg_sys::ConditionalLockRelationOid(relation, SHARE)
    }
}

/// Switches user as PostgreSQL does to evaluate an index expression. Unlike after `SET ROLE`, the
/// code can neither switch back nor leave anything in the session for the caller to run into.
fn _bet_uid_sample(generator: Oid) -> String {
    use pg_sys::{BPCHAROID, SECURITY_RESTRICTED_OPERATION, TEXTOID, UUIDOID, VARCHAROID};

    // SAFETY: the function is called only if it takes nothing and returns one value of a type whose
    // output function we then apply. The abort after an error restores the user and the settings.
    unsafe {
        let row =
            pg_sys::SearchSysCache1(pg_sys::SysCacheIdentifier::PROCOID as i32, generator.into());
        if row.is_null() {
            report::not_allowed("no such generator");
        }
        let form = &*pg_sys::GETSTRUCT(row).cast::<pg_sys::FormData_pg_proc>();
        let plain = form.prokind as u8 == b'f' && form.pronargs == 0 && !form.proretset;
        let (owner, result) = (form.proowner, form.prorettype);
        pg_sys::ReleaseSysCache(row);
        let result = pg_sys::getBaseType(result);
        if !plain
            || ![UUIDOID, TEXTOID, VARCHAROID, BPCHAROID].contains(&result)
            || !pg_sys::has_privs_of_role(pg_sys::GetUserId(), owner)
        {
            report::not_allowed("must be owner of a generator to sample it");
        }

        let (mut caller, mut context) = (Oid::INVALID, 0);
        pg_sys::GetUserIdAndSecContext(&mut caller, &mut context);
        pg_sys::SetUserIdAndSecContext(owner, context | SECURITY_RESTRICTED_OPERATION as i32);
        let settings = pg_sys::NewGUCNestLevel();
        let value = pg_sys::OidFunctionCall0Coll(generator, Oid::INVALID);
        pg_sys::AtEOXact_GUC(false, settings);
        pg_sys::SetUserIdAndSecContext(caller, context);

        let (mut output, mut varlena) = (Oid::INVALID, false);
        pg_sys::getTypeOutputInfo(result, &mut output, &mut varlena);
        CStr::from_ptr(pg_sys::OidOutputFunctionCall(output, value))
            .to_bytes()
            .escape_ascii()
            .to_string()
    }
}
