//! What the transaction can do beyond SQL.

use std::panic::AssertUnwindSafe;

use pgrx::PgSqlErrorCode::ERRCODE_QUERY_CANCELED;
use pgrx::pg_sys::panic::CaughtError;
use pgrx::{PgTryBuilder, pg_sys};

use crate::pg::sys::report::Report;

pub fn is_superuser() -> bool {
    // SAFETY: it only reads the current user's row.
    unsafe { pg_sys::superuser() }
}

/// Runs `work` in a subtransaction, and rolls that back. Returns any error but a cancel.
pub fn rolled_back<T>(work: impl FnOnce() -> T) -> Result<T, Report> {
    // SAFETY: these are the steps of a PL/pgSQL block with an EXCEPTION clause. No safe function
    // returns anything that the rollback frees.
    let result = unsafe {
        let memory = pg_sys::CurrentMemoryContext;
        let resources = pg_sys::CurrentResourceOwner;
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
        pg_sys::RollbackAndReleaseCurrentSubTransaction();
        pg_sys::CurrentMemoryContext = memory;
        pg_sys::CurrentResourceOwner = resources;
        result
    };
    result.map_err(|error| if error.code == ERRCODE_QUERY_CANCELED { error.raise() } else { error })
}

/// Runs `work` read-only as an ordinary role, and rolls it back.
///
/// It switches roles as PostgreSQL does to evaluate an index expression. Unlike after `SET ROLE`,
/// the code can neither switch back nor leave anything for the caller to run into.
pub fn as_role<T>(role: u32, work: impl FnOnce() -> T) -> Result<T, Report> {
    rolled_back(|| {
        // SAFETY: the rollback restores the user and the right to write.
        unsafe {
            assert!(!pg_sys::superuser_arg(role.into()), "a user's code never runs as a superuser");
            pg_sys::SetUserIdAndSecContext(role.into(), pg_sys::SECURITY_RESTRICTED_OPERATION as _);
            pg_sys::XactReadOnly = true;
        }
        work()
    })
}
