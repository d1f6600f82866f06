//! The one value that all processes of a server share.

use std::cell::OnceCell;

use pgrx::pg_sys;
use portable_atomic::{AtomicU128, Ordering};

use super::process::ProcessLocal;
use crate::id::Ulid;

/// The last ID that any process of this server took from `gen_monotonic_ulid()`.
#[derive(Clone, Copy)]
pub struct SharedUlid(&'static AtomicU128);

impl SharedUlid {
    #[inline]
    pub fn get() -> Self {
        static ATTACHED: ProcessLocal<OnceCell<SharedUlid>> = ProcessLocal(OnceCell::new());
        *ATTACHED.0.get_or_init(Self::attach)
    }

    /// Takes 16 bytes of the spare shared memory that every server has, so nothing is preloaded.
    #[cold]
    fn attach() -> Self {
        // SAFETY: the memory is aligned to a cache line and lasts as long as this process. The
        // lock keeps others out until it is initialised.
        with_addin_lock(|| unsafe {
            let (name, mut found) = (c"bet_uid last ULID", false);
            let last = pg_sys::ShmemInitStruct(name.as_ptr(), size_of::<u128>(), &mut found).cast();
            if !found {
                std::ptr::write(last, AtomicU128::new(0));
            }
            Self(&*last)
        })
    }

    /// Stores `new` if the value is `old`; otherwise returns the value. It is one instruction, so
    /// a process that stops or dies holds nothing.
    #[inline]
    pub fn replace(self, old: Ulid, new: Ulid) -> Result<(), Ulid> {
        let swap = || self.0.compare_exchange(old.0, new.0, Ordering::AcqRel, Ordering::Acquire);
        // The first x86-64 processors lack the instruction, and the crate's substitute does not
        // reach across processes.
        let outcome = if AtomicU128::is_lock_free() { swap() } else { with_addin_lock(swap) };
        outcome.map(drop).map_err(Ulid)
    }
}

/// Cancels are held off while the lock is, and the abort after an error releases it.
#[cold]
#[inline(never)]
fn with_addin_lock<T>(work: impl FnOnce() -> T) -> T {
    /// `AddinShmemInitLock` is a C macro for this entry, in every supported version.
    const INDEX: usize = 21;
    // SAFETY: the array is set up before any backend runs, and the lock is released once.
    unsafe {
        let lock = &raw mut (*pg_sys::MainLWLockArray.add(INDEX)).lock;
        pg_sys::LWLockAcquire(lock, pg_sys::LWLockMode::LW_EXCLUSIVE);
        let result = work();
        pg_sys::LWLockRelease(lock);
        result
    }
}
