//! What the transaction can do beyond SQL.

use std::panic::AssertUnwindSafe;

use pgrx::PgSqlErrorCode::ERRCODE_QUERY_CANCELED;
use pgrx::pg_sys::panic::CaughtError;
use pgrx::{PgTryBuilder, pg_sys};

use crate::pg::report::Report;

pub fn is_superuser() -> bool {
    // SAFETY: it only reads the current user's row.
    unsafe { pg_sys::superuser() }
}

/// Runs `work` in a subtransaction, which stays only if `keep` likes the result. Returns any error
/// but a cancel.
pub fn attempt<T>(work: impl FnOnce() -> T, keep: impl FnOnce(&T) -> bool) -> Result<T, Report> {
    // SAFETY: these are the steps of a PL/pgSQL block with an EXCEPTION clause.
    let result = unsafe {
        let (memory, resources) = (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner);
        pg_sys::BeginInternalSubTransaction(std::ptr::null());
        pg_sys::CurrentMemoryContext = memory;
        let result = PgTryBuilder::new(AssertUnwindSafe(|| Ok(work())))
            .catch_others(|caught| {
                let (CaughtError::PostgresError(error)
                | CaughtError::ErrorReport(error)
                | CaughtError::RustPanic { ereport: error, .. }) = caught;
                // pgrx has read the message as UTF-8, and other encodings lack its mark for a bad byte.
                let message = error.message().replace(char::REPLACEMENT_CHARACTER, "?");
                Err(Report::new(error.sql_error_code(), message))
            })
            .execute();
        if result.as_ref().is_ok_and(keep) {
            pg_sys::ReleaseCurrentSubTransaction();
        } else {
            pg_sys::RollbackAndReleaseCurrentSubTransaction();
        }
        (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner) = (memory, resources);
        result
    };
    result.map_err(|error| if error.code == ERRCODE_QUERY_CANCELED { error.raise() } else { error })
}

/// Takes a SHARE lock on one relation and, unlike LOCK, on nothing behind a view.
pub fn lock(relation: u32, wait: bool) -> bool {
    const SHARE: pg_sys::LOCKMODE = pg_sys::ShareLock as _;
    // SAFETY: any OID can be locked, and the transaction's end releases it.
    unsafe {
        if wait {
            pg_sys::LockRelationOid(relation.into(), SHARE);
        }
        wait || pg_sys::ConditionalLockRelationOid(relation.into(), SHARE)
    }
}

/// ALTER EXTENSION ADD would also record the grants as the extension's own, and pg_dump leaves those out.
pub fn add_to_extension(function: u32, extension: u32) {
    let address = |class, oid: u32| pg_sys::ObjectAddress {
        classId: class,
        objectId: oid.into(),
        objectSubId: 0,
    };
    // SAFETY: the server only reads the two addresses.
    unsafe {
        pg_sys::recordDependencyOn(
            &address(pg_sys::ProcedureRelationId, function),
            &address(pg_sys::ExtensionRelationId, extension),
            pg_sys::DependencyType::DEPENDENCY_EXTENSION,
        );
    }
}
