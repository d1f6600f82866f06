//! `bet_uid.planner_support`.
//!
//! The prefix `bet_uid.` is not reserved, since applications may keep settings of their own under it.

use std::cell::Cell;
use std::ffi::CStr;
use std::ptr::null;

use pgrx::pg_sys;

use crate::pg::process::ProcessLocal;

const NAME: &CStr = c"bet_uid.planner_support";

static OWN: ProcessLocal<Cell<bool>> = ProcessLocal(Cell::new(true));
/// A process may hold two copies of the library after an install. Both follow the first's setting.
static DEFINED: ProcessLocal<Cell<Option<&Cell<bool>>>> = ProcessLocal(Cell::new(None));

pub fn is_on() -> bool {
    if let Some(setting) = define() {
        return setting.get();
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

/// Defining a setting sets it again to what the user chose, which a parallel query forbids. The
/// choice would be lost, so the definition then waits for a later call.
pub fn define() -> Option<&'static Cell<bool>> {
    // SAFETY: libraries are never unloaded, so the variable lasts.
    unsafe {
        if DEFINED.0.get().is_none() && !pg_sys::IsInParallelMode() {
            let first = pg_sys::find_rendezvous_variable(NAME.as_ptr());
            if (*first).is_null() {
                pg_sys::DefineCustomBoolVariable(
                    NAME.as_ptr(),
                    c"Answers filters and sorts on the time in an ID from an index on the ID."
                        .as_ptr(),
                    null(),
                    OWN.0.as_ptr(),
                    true,
                    pg_sys::GucContext::PGC_USERSET,
                    pg_sys::GUC_EXPLAIN as i32,
                    None,
                    None,
                    None,
                );
                *first = OWN.0.as_ptr().cast();
            }
            DEFINED.0.set(Some(&*(*first).cast()));
        }
    }
    DEFINED.0.get()
}
