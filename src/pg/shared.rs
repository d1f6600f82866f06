//! The one value that all processes of a server share.

use std::cell::OnceCell;
use std::io::ErrorKind;
use std::ptr::null_mut;

use pgrx::{PgSqlErrorCode, PgTryBuilder, pg_sys};
use portable_atomic::{AtomicU128, Ordering};

use super::process::ProcessLocal;
use super::report::Report;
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

    /// Spare shared memory is where 0.1.0's library looks, so it comes first. An overflowing lock
    /// table can use it all up, and none is ever given back. So either every process finds the
    /// value there, or none does and those that can will meet in a segment.
    #[cold]
    fn attach() -> Self {
        let last = in_spare_memory().unwrap_or_else(|| with_addin_lock(in_segment));
        // SAFETY: the memory is aligned, initialised, and mapped as long as this process lasts.
        Self(unsafe { &*last })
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

fn in_spare_memory() -> Option<*const AtomicU128> {
    // SAFETY: the memory is aligned to a cache line, and our lock keeps others out until it is
    // initialised. When memory runs out, PostgreSQL 19 leaves its own lock to the abort as well, so we
    // release all, as that would: no caller of an SQL function holds one. Any error also zeroes the
    // count of held-off interrupts.
    unsafe {
        let held_off = pg_sys::InterruptHoldoffCount;
        let find_or_make = || {
            let (name, mut found) = (c"bet_uid last ULID", false);
            let last = pg_sys::ShmemInitStruct(name.as_ptr(), size_of::<u128>(), &mut found);
            if !found {
                last.cast::<u128>().write(0);
            }
            Some(last.cast_const().cast())
        };
        PgTryBuilder::new(|| with_addin_lock(find_or_make))
            .catch_when(PgSqlErrorCode::ERRCODE_OUT_OF_MEMORY, |_| {
                pg_sys::LWLockReleaseAll();
                pg_sys::InterruptHoldoffCount = held_off;
                None
            })
            .execute()
    }
}

/// A dynamic segment that lasts until the server stops. PostgreSQL can name one only from 17, so
/// its handle is left in a file, in a folder that backups skip. After a restart the handle is stale.
fn in_segment() -> *const AtomicU128 {
    const FILE: &str = "pg_stat_tmp/bet_uid.segment";
    const MARK: [u8; 16] = *b"bet_uid segment1";
    #[repr(C)]
    struct Segment {
        mark: [u8; 16],
        last: AtomicU128,
    }
    fn no_memory(cause: std::io::Error) -> ! {
        Report::new(
            PgSqlErrorCode::ERRCODE_OUT_OF_MEMORY,
            "out of shared memory for gen_monotonic_ulid()",
        )
        .detail(format!("The spare memory is used up, and \"{FILE}\" gave: {cause}."))
        .hint("Restart the server, or make that file writable.")
        .raise()
    }
    // To take an unreadable file for a missing one would start a second sequence.
    let handle = match std::fs::read(FILE) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => no_memory(cause),
        read => read.ok().and_then(|bytes| bytes.try_into().ok()),
    };

    // SAFETY: a segment is aligned to a page, and is read only within its length. Until it is
    // pinned, the abort after an error frees it.
    unsafe {
        let address = |segment| pg_sys::dsm_segment_address(segment).cast::<Segment>();
        let mut segment =
            handle.map_or(null_mut(), |it| pg_sys::dsm_attach(u32::from_ne_bytes(it)));
        if !segment.is_null()
            && (pg_sys::dsm_segment_map_length(segment) < size_of::<Segment>()
                || (*address(segment)).mark != MARK)
        {
            pg_sys::dsm_detach(std::mem::take(&mut segment));
        }
        if segment.is_null() {
            segment = pg_sys::dsm_create(size_of::<Segment>(), 0);
            address(segment).write(Segment { mark: MARK, last: AtomicU128::new(0) });
            std::fs::write(FILE, pg_sys::dsm_segment_handle(segment).to_ne_bytes())
                .unwrap_or_else(|cause| no_memory(cause));
            pg_sys::dsm_pin_segment(segment);
        }
        pg_sys::dsm_pin_mapping(segment);
        &raw const (*address(segment)).last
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
