//! Seeing what a generator does, at any depth, through the hooks that PostgreSQL has for auditing.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::{c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Once, OnceLock};

use pgrx::pg_sys::{self, NodeTag, Oid};

#[derive(Default)]
pub struct Seen {
    /// Every function that an expression was about to call. None is inlined meanwhile.
    pub functions: BTreeSet<u32>,
    /// A query named a table or a view, or a statement such as SHOW ran.
    pub reads: bool,
    /// A statement set out to write or to notify, whether or not it was allowed to.
    pub writes: bool,
    pub caught_error: bool,
}

thread_local! {
    static WATCH: RefCell<Option<(Oid, Seen)>> = const { RefCell::new(None) };
}

/// Adds to `seen` what `work` does, and keeps it in `role` even within a SECURITY DEFINER function.
pub(super) fn watch<T>(role: Oid, seen: &mut Seen, work: impl FnOnce() -> T) -> T {
    // The hooks stay, because a library that is loaded later may chain to them.
    static INSTALL: Once = Once::new();
    INSTALL.call_once(install);
    let outer = WATCH.replace(Some((role, std::mem::take(seen))));
    let result = catch_unwind(AssertUnwindSafe(work));
    *seen = WATCH.replace(outer).expect("the watch has lasted").1;
    result.unwrap_or_else(|panic| resume_unwind(panic))
}

/// Returns whether anyone is watching.
fn note(event: impl FnOnce(&mut (Oid, Seen))) -> bool {
    WATCH.with_borrow_mut(|watch| watch.as_mut().map(event).is_some())
}

/// Sets a hook that runs `$ours`, and then the hook that was there before or else `$standard`.
macro_rules! chain {
    ($hook:ident($($name:ident: $type:ty),+) -> $result:ty, $standard:expr, $ours:block) => {{
        static NEXT: OnceLock<Option<unsafe extern "C-unwind" fn($($type),+) -> $result>> = OnceLock::new();
        unsafe extern "C-unwind" fn call($($name: $type),+) -> $result {
            // SAFETY: PostgreSQL passes live pointers. The guards carry an error past our frames.
            unsafe {
                pg_sys::panic::pgrx_extern_c_guard(|| {
                    $ours;
                    match NEXT.get() {
                        Some(Some(next)) => pg_sys::ffi::pg_guard_ffi_boundary(|| next($($name),+)),
                        _ => $standard,
                    }
                })
            }
        }
        // SAFETY: only this thread uses the hooks.
        NEXT.get_or_init(|| unsafe { (&raw mut pg_sys::$hook).replace(Some(call)) });
    }};
}

fn install() {
    chain!(object_access_hook(access: u32, class: Oid, oid: Oid, part: c_int, data: *mut c_void) -> (), (), {
        if access == pg_sys::ObjectAccessType::OAT_FUNCTION_EXECUTE {
            note(|(_, seen)| seen.functions.extend([oid.to_u32()]));
        }
    });
    chain!(needs_fmgr_hook(function: Oid) -> bool, false, {
        if note(|_| ()) {
            return true;
        }
    });
    // This comes after a SECURITY DEFINER function has switched to its owner, and before its code.
    chain!(fmgr_hook(event: u32, function: *mut pg_sys::FmgrInfo, data: *mut pg_sys::Datum) -> (), (), {
        note(|(role, _)| pg_sys::SetUserIdAndSecContext(*role, pg_sys::SECURITY_RESTRICTED_OPERATION as _));
    });
    chain!(ExecutorStart_hook(query: *mut pg_sys::QueryDesc, flags: c_int) -> (),
        pg_sys::standard_ExecutorStart(query, flags), {
        note(|(_, seen)| {
            let plan = &mut *(*query).plannedstmt;
            // A worker would not be watched. Any parallel plan can also run without workers.
            plan.parallelModeNeeded = false;
            seen.reads |= !plan.relationOids.is_null();
            seen.writes |= plan.commandType != pg_sys::CmdType::CMD_SELECT || plan.hasModifyingCTE;
        });
    });
    chain!(ProcessUtility_hook(plan: *mut pg_sys::PlannedStmt, sql: *const c_char, shared: bool, context: u32,
        values: pg_sys::ParamListInfo, tables: *mut pg_sys::QueryEnvironment, rows: *mut pg_sys::DestReceiver,
        done: *mut pg_sys::QueryCompletion) -> (),
        pg_sys::standard_ProcessUtility(plan, sql, shared, context, values, tables, rows, done), {
        note(|(_, seen)| match (*(*plan).utilityStmt).type_ {
            NodeTag::T_VariableSetStmt | NodeTag::T_CallStmt | NodeTag::T_LockStmt => {}
            NodeTag::T_VariableShowStmt | NodeTag::T_DoStmt => seen.reads = true,
            _ => seen.writes = true,
        });
    });

    extern "C-unwind" fn subtransaction(event: u32, _: u32, _: u32, _: *mut c_void) {
        note(|(_, seen)| {
            seen.caught_error |= event == pg_sys::SubXactEvent::SUBXACT_EVENT_ABORT_SUB
        });
    }
    // SAFETY: the callback raises no error, and the library is never unloaded.
    unsafe { pg_sys::RegisterSubXactCallback(Some(subtransaction), std::ptr::null_mut()) };
}
