//! What the planner says.

use std::cell::Cell;
use std::ptr::null_mut;

use pgrx::PgSqlErrorCode::ERRCODE_SUCCESSFUL_COMPLETION;
use pgrx::{PgLogLevel, PgMemoryContexts, pg_sys};

use crate::pg::sys::report::Report;

/// Makes the message only if someone will read it.
pub fn debug(message: impl FnOnce() -> String) {
    // SAFETY: it only reads settings.
    if unsafe { pg_sys::message_level_is_interesting(pg_sys::DEBUG1 as i32) } {
        Report::new(ERRCODE_SUCCESSFUL_COMPLETION, message()).send(PgLogLevel::DEBUG1);
    }
}

thread_local! {
    /// The portal of the EXPLAIN that has had its notice.
    static NOTIFIED: Cell<pg_sys::Portal> = const { Cell::new(null_mut()) };
}

/// An EXPLAIN that has had no notice yet. The portal tells of it, because a hook would miss the EXPLAIN that
/// loads this library.
pub struct Explain(());

impl Explain {
    pub fn running() -> Option<Self> {
        // SAFETY: the active portal is null or live.
        let portal = unsafe { pg_sys::ActivePortal.as_mut()? };
        let is_new = portal.commandTag == pg_sys::CommandTag::CMDTAG_EXPLAIN
            && NOTIFIED.get() != &raw mut *portal;
        is_new.then_some(Self(()))
    }

    pub fn notice(self, message: String, hint: String) {
        /// The next portal may get the same address.
        struct UntilPortalEnds;
        impl Drop for UntilPortalEnds {
            fn drop(&mut self) {
                NOTIFIED.set(null_mut());
            }
        }
        // SAFETY: the active portal is null or live, and its memory goes when it does.
        if let Some(portal) = unsafe { pg_sys::ActivePortal.as_mut() } {
            NOTIFIED.set(portal);
            PgMemoryContexts::For(portal.portalContext).leak_and_drop_on_delete(UntilPortalEnds);
        }
        Report::new(ERRCODE_SUCCESSFUL_COMPLETION, message).hint(hint).send(PgLogLevel::NOTICE);
    }
}
