//! Errors, each with its SQLSTATE.

use pgrx::PgSqlErrorCode;
use pgrx::PgSqlErrorCode::*;
use pgrx::pg_sys::panic::ErrorReport;

use crate::id::{Encoding, Error, quote};

fn report(code: PgSqlErrorCode, message: impl Into<String>) -> ErrorReport {
    ErrorReport::new(code, message.into(), "bet_uid")
}

/// Unwinds to [`super::call::enter`], which hands the report to PostgreSQL.
fn raise(report: ErrorReport) -> ! {
    std::panic::resume_unwind(Box::new(report))
}

#[cold]
#[inline(never)]
pub fn refuse(error: Error) -> ! {
    let code = match error {
        Error::Malformed(_) => ERRCODE_INVALID_TEXT_REPRESENTATION,
        Error::TooEarly | Error::TooLate => ERRCODE_DATETIME_FIELD_OVERFLOW,
        Error::UuidWithoutTime(_) | Error::NegativeSnowflake(_) | Error::SnowflakeShift(_) => {
            ERRCODE_INVALID_PARAMETER_VALUE
        }
    };
    let report = report(code, error.message()).set_detail(error.detail());
    raise(match error.hint() {
        Some(hint) => report.set_hint(hint),
        None => report,
    })
}

#[cold]
#[inline(never)]
pub fn null_service() -> ! {
    raise(
        report(ERRCODE_NULL_VALUE_NOT_ALLOWED, "service UID must not be null")
            .set_detail("Every bet belongs to a service.")
            .set_hint("If the service UID comes from a setting or a column, set that first."),
    )
}

#[cold]
#[inline(never)]
pub fn no_randomness(cause: impl std::fmt::Display) -> ! {
    raise(
        report(ERRCODE_SYSTEM_ERROR, "could not get random bytes from the operating system")
            .set_detail(format!("{cause}.")),
    )
}

#[cold]
#[inline(never)]
pub fn misordering_collation(name: &[u8], earlier: [u8; 2], later: [u8; 2]) -> ! {
    let quote = |bytes| quote(bytes, Encoding::Other);
    let message = format!("collation {} does not sort bet UIDs in time order", quote(name));
    raise(
        report(ERRCODE_COLLATION_MISMATCH, message)
            .set_detail(format!("It does not put {} before {}.", quote(&earlier), quote(&later)))
            .set_hint("Declare bet UID columns with COLLATE \"C\"."),
    )
}

#[cold]
pub fn no_shared_memory(file: &str, cause: std::io::Error) -> ! {
    raise(
        report(ERRCODE_OUT_OF_MEMORY, "out of shared memory for gen_monotonic_ulid()")
            .set_detail(format!("The spare memory is used up, and \"{file}\" gave: {cause}."))
            .set_hint("Restart the server, or make that file writable."),
    )
}

#[cold]
pub fn not_allowed(message: &str) -> ! {
    raise(report(ERRCODE_INSUFFICIENT_PRIVILEGE, message))
}
