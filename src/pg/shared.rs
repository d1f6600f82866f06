//! The last ID of each sequence, in memory that all processes of a server share.

use pgrx::PgSqlErrorCode::ERRCODE_FEATURE_NOT_SUPPORTED;
use portable_atomic::{AtomicU128, Ordering};

use super::compat;
use super::report::Report;
use crate::id::Ulid;
use crate::id::generator::Stride;

/// Each stride has a sequence of its own. On a shared one, a step of 1 would give away the ID that
/// someone else has just got.
pub struct Sequences([AtomicU128; Stride::COUNT]);

impl Sequences {
    /// Only this first step of a process takes a lock.
    #[cold]
    pub fn attach() -> &'static Self {
        // The crate's substitute for the instruction does not reach across processes.
        if !AtomicU128::is_lock_free() {
            let message = "bet_uid needs a processor with a 128-bit compare-and-swap";
            Report::new(ERRCODE_FEATURE_NOT_SUPPORTED, message).raise();
        }
        // Two releases may run side by side during an update, so another layout needs another name.
        // SAFETY: zeroes are a valid value of this type, which is all that anyone keeps under this name.
        unsafe { &*compat::named_segment::<Self>(c"bet_uid") }
    }

    /// Stores `new` if the last ID is `old`; otherwise returns the last ID. It is one instruction, so
    /// a process that stops or dies holds nothing.
    #[inline(always)]
    pub fn replace(&self, stride: Stride, old: Ulid, new: Ulid) -> Result<(), Ulid> {
        let last = &self.0[stride as usize];
        last.compare_exchange(old.0, new.0, Ordering::AcqRel, Ordering::Acquire)
            .map(drop)
            .map_err(Ulid)
    }
}
