//! `bet_uid.planner_support`.
//!
//! The prefix `bet_uid.` is not reserved, since applications may keep settings of their own under it.

use std::ffi::CStr;
use std::ptr::null;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use pgrx::pg_sys;

const NAME: &CStr = c"bet_uid.planner_support";

static OWN: AtomicBool = AtomicBool::new(true);
/// A process may hold two copies of the library after an install. Both follow the first's setting.
static DEFINED: OnceLock<&AtomicBool> = OnceLock::new();

pub fn is_on() -> bool {
    if let Some(setting) = define() {
        return setting.load(Ordering::Relaxed);
    }
    let mut value = true;
    // SAFETY: the server keeps what was set for an undefined name as a C string.
    unsafe {
        if let Some(text) = pg_sys::GetConfigOption(NAME.as_ptr(), true, false).as_ref()
            && !pg_sys::parse_bool(text, &mut value)
        {
            value = true;
        }
    }
    value
}

/// Whether another copy of the library defined the setting, and so was loaded before this one.
pub(super) fn is_an_earlier_copys() -> bool {
    DEFINED.get().is_some_and(|defined| !std::ptr::eq(*defined, &OWN))
}

/// Defining a setting sets it again to what the user chose, which a parallel query forbids. The
/// choice would be lost, so the definition then waits for a later call.
pub(super) fn define() -> Option<&'static AtomicBool> {
    // SAFETY: libraries are never unloaded, so the variable lasts.
    unsafe {
        if DEFINED.get().is_none() && !pg_sys::IsInParallelMode() {
            let first = pg_sys::find_rendezvous_variable(NAME.as_ptr());
            if (*first).is_null() {
                pg_sys::DefineCustomBoolVariable(
                    NAME.as_ptr(),
                    c"Answers filters and sorts on the time in an ID from an index on the ID."
                        .as_ptr(),
                    null(),
                    OWN.as_ptr(),
                    true,
                    pg_sys::GucContext::PGC_USERSET,
                    pg_sys::GUC_EXPLAIN as i32,
                    None,
                    None,
                    None,
                );
                *first = OWN.as_ptr().cast();
            }
            DEFINED.get_or_init(|| &*(*first).cast());
        }
    }
    DEFINED.get().copied()
}
