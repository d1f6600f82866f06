//! Named shared memory for PostgreSQL 14 to 16, which lack `GetNamedDSMSegment`.
//!
//! The memory is a dynamic segment that is pinned until the server stops. Its handle is left in a
//! file, in the server's own folder for such segments, which backups skip.

#![cfg(any(feature = "pg14", feature = "pg15", feature = "pg16"))]

use std::ffi::CStr;
use std::{fs, io};

use pgrx::PgSqlErrorCode::ERRCODE_IO_ERROR;
use pgrx::pg_sys::{self, dsm_handle, dsm_segment};

use super::report::Report;

/// `AddinShmemInitLock` is a C macro for this entry of the server's locks.
const ADDIN_LOCK: usize = 21;
/// After a restart the file is stale, and its handle may be that of someone else's segment.
const MARK: [u8; 16] = *b"bet_uid segment2";

#[repr(C)]
struct Marked<T> {
    mark: [u8; 16],
    value: T,
}

pub fn named<T>(name: &CStr) -> *mut T {
    let file = format!("pg_dynshmem/{}", name.to_string_lossy());
    let fail = |cause: io::Error| -> ! {
        Report::new(ERRCODE_IO_ERROR, format!("could not use file \"{file}\": {cause}")).raise()
    };
    // SAFETY: a segment is aligned to a page. The abort after an error releases the lock, and any
    // segment that is not yet pinned.
    unsafe {
        let lock = &raw mut (*pg_sys::MainLWLockArray.add(ADDIN_LOCK)).lock;
        pg_sys::LWLockAcquire(lock, pg_sys::LWLockMode::LW_EXCLUSIVE);
        // To take an unreadable file for a missing one would start a second sequence.
        let handle = match fs::read(&file) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => fail(cause),
            read => read.ok().and_then(|bytes| bytes.try_into().ok()),
        };
        let segment =
            handle.map(dsm_handle::from_ne_bytes).and_then(find::<T>).unwrap_or_else(|| {
                let segment = pg_sys::dsm_create(size_of::<Marked<T>>(), 0);
                let memory = pg_sys::dsm_segment_address(segment).cast::<Marked<T>>();
                memory.write_bytes(0, 1);
                (*memory).mark = MARK;
                let handle = pg_sys::dsm_segment_handle(segment);
                fs::write(&file, handle.to_ne_bytes()).unwrap_or_else(|cause| fail(cause));
                pg_sys::dsm_pin_segment(segment);
                segment
            });
        pg_sys::dsm_pin_mapping(segment);
        pg_sys::LWLockRelease(lock);
        &raw mut (*pg_sys::dsm_segment_address(segment).cast::<Marked<T>>()).value
    }
}

fn find<T>(handle: dsm_handle) -> Option<*mut dsm_segment> {
    // SAFETY: any handle may be looked up, and a segment is read only within its length.
    unsafe {
        // Another copy of the library may have attached it, and a process can do that only once.
        let mapped = pg_sys::dsm_find_mapping(handle);
        let segment = if mapped.is_null() { pg_sys::dsm_attach(handle) } else { mapped };
        let is_ours = !segment.is_null()
            && pg_sys::dsm_segment_map_length(segment) >= size_of::<Marked<T>>()
            && *pg_sys::dsm_segment_address(segment).cast::<[u8; 16]>() == MARK;
        if !is_ours && segment != mapped {
            pg_sys::dsm_detach(segment);
        }
        is_ours.then_some(segment)
    }
}
