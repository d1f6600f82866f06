//! What the planner says.

use pgrx::{PgLogLevel, PgSqlErrorCode, pg_sys};

use crate::pg::report::Report;

/// Makes the message only if someone will read it.
pub fn debug(message: impl FnOnce() -> String) {
    // SAFETY: it only reads settings.
    if unsafe { pg_sys::message_level_is_interesting(pg_sys::DEBUG1 as i32) } {
        Report::new(PgSqlErrorCode::ERRCODE_SUCCESSFUL_COMPLETION, message())
            .send(PgLogLevel::DEBUG1);
    }
}
