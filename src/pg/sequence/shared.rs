//! The last ID of each sequence, in memory that all processes of a server share.

use pgrx::PgSqlErrorCode::ERRCODE_FEATURE_NOT_SUPPORTED;
use portable_atomic::{AtomicU128, Ordering};

use crate::id::Ulid;
use crate::pg::sys::compat;
use crate::pg::sys::report::Report;

#[derive(Clone, Copy)]
pub enum Sequence {
    Ulids,
    Version7,
}

/// Two releases may run side by side during an update, and keep one order only by sharing this memory.
/// So its size stays the same, though the third place is not in use.
pub struct Sequences([AtomicU128; 3]);

impl Sequences {
    /// Only this first step of a process takes a lock.
    #[cold]
    pub fn attach() -> &'static Self {
        // The crate's substitute for the instruction does not reach across processes.
        if !AtomicU128::is_lock_free() {
            let message = "bet_uid needs a processor with a 128-bit compare-and-swap";
            Report::new(ERRCODE_FEATURE_NOT_SUPPORTED, message).raise();
        }
        // SAFETY: zeroes are a valid value of this type, which is all that anyone keeps under this name.
        unsafe { &*compat::named_segment::<Self>(c"bet_uid") }
    }

    /// Stores `new` if the last ID is `old`; otherwise returns the last ID. It is one instruction, so
    /// a process that stops or dies holds nothing.
    #[inline(always)]
    pub fn replace(&self, sequence: Sequence, old: Ulid, new: Ulid) -> Result<(), Ulid> {
        let last = &self.0[sequence as usize];
        last.compare_exchange(old.0, new.0, Ordering::AcqRel, Ordering::Acquire)
            .map(drop)
            .map_err(Ulid)
    }
}
