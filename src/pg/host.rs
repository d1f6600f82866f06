//! Safe access to process state, the clock, shared memory and collations.

use std::cell::OnceCell;
use std::ffi::CStr;

use pgrx::pg_sys;
use portable_atomic::{AtomicU128, Ordering};

use crate::id::{Error, Millis, Ulid};

/// A `static` for one server process. A `thread_local!` costs a function call in a loaded library.
pub struct ProcessLocal<T>(pub T);

// SAFETY: PostgreSQL calls an extension from one thread only, and this crate starts none.
unsafe impl<T> Sync for ProcessLocal<T> {}

/// The wall clock that `clock_timestamp()` reads. Linux serves it without a system call.
#[inline(always)]
pub fn now() -> Result<Millis, Error> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable. With this clock and a valid pointer the call cannot fail.
    unsafe { libc::clock_gettime(libc::CLOCK_REALTIME, &mut time) };
    Millis::new(time.tv_sec * 1000 + i64::from(time.tv_nsec as u32 / 1_000_000))
}

/// Spins for at most a millisecond, unless the clock stands still; a cancel ends that too.
#[cold]
#[inline(never)]
pub fn wait_out(millisecond: Millis) -> Result<(), Error> {
    while now()? == millisecond {
        pgrx::check_for_interrupts!();
    }
    Ok(())
}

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

#[derive(Clone, Copy, PartialEq)]
pub struct Collation(pub pg_sys::Oid);

impl Collation {
    /// Whether `a` sorts before `b`.
    pub fn precedes(self, a: [u8; 2], b: [u8; 2]) -> bool {
        // SAFETY: both are two readable bytes. An undetermined collation raises an error.
        unsafe { pg_sys::varstr_cmp(a.as_ptr().cast(), 2, b.as_ptr().cast(), 2, self.0) < 0 }
    }

    /// In the server's encoding.
    pub fn name(self) -> Vec<u8> {
        // SAFETY: the result is null or a C string in the current memory context.
        unsafe {
            let name = pg_sys::get_collation_name(self.0);
            if name.is_null() { Vec::new() } else { CStr::from_ptr(name).to_bytes().to_vec() }
        }
    }
}
