//! Notices what makes our knowledge of the catalog out of date.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;

use pgrx::pg_sys::SysCacheIdentifier::{CONSTROID, PROCOID};
use pgrx::pg_sys::{
    self, Datum, DestReceiver, NodeTag, Oid, ParamListInfo, PlannedStmt, QueryCompletion,
    QueryEnvironment,
};

use super::Change;
use super::functions::Installed;
use super::hooks::forget;

static NEXT_UTILITY_HOOK: OnceLock<pg_sys::ProcessUtility_hook_type> = OnceLock::new();

/// To be called once.
pub(super) fn watch() {
    extern "C-unwind" fn on_function(_: Datum, _: i32, _: u32) {
        Installed::forget();
    }
    extern "C-unwind" fn on_constraint(_: Datum, _: i32, _: u32) {
        forget(Change::AnyConstraint);
    }
    extern "C-unwind" fn on_table(_: Datum, table: Oid) {
        forget(if table == Oid::INVALID {
            Change::Everything
        } else {
            Change::Table(table.into())
        });
    }
    // SAFETY: libraries are never unloaded, so the callbacks last. Only this thread uses the hooks.
    unsafe {
        pg_sys::CacheRegisterSyscacheCallback(PROCOID as _, Some(on_function), Datum::null());
        pg_sys::CacheRegisterSyscacheCallback(CONSTROID as _, Some(on_constraint), Datum::null());
        pg_sys::CacheRegisterRelcacheCallback(Some(on_table), Datum::null());
        let hook = &raw mut pg_sys::ProcessUtility_hook;
        NEXT_UTILITY_HOOK.get_or_init(|| hook.replace(Some(on_utility)));
    }
}

/// `SET TRANSACTION SNAPSHOT` is the one way for a connection to get an older snapshot than it has had.
///
/// # Safety
///
/// `statement` is a node.
unsafe fn imports_snapshot(statement: *mut pg_sys::Node) -> bool {
    // SAFETY: the tag is checked first, and this kind of SET has a name.
    unsafe {
        let set = statement.cast::<pg_sys::VariableSetStmt>();
        pgrx::is_a(statement, NodeTag::T_VariableSetStmt)
            && (*set).kind == pg_sys::VariableSetKind::VAR_SET_MULTI
            && CStr::from_ptr((*set).name) == c"TRANSACTION SNAPSHOT"
    }
}

/// Declares the hook and PostgreSQL's own function with one list of parameters.
macro_rules! utility_hook {
    ($plan:ident $(, $name:ident: $type:ty)+) => {
        // This goes without pgrx's guard, so that the statement's errors pass unchanged.
        unsafe extern "C-unwind" {
            fn standard_ProcessUtility($plan: *mut PlannedStmt $(, $name: $type)+);
        }

        unsafe extern "C-unwind" fn on_utility($plan: *mut PlannedStmt $(, $name: $type)+) {
            // SAFETY: PostgreSQL passes live pointers. This frame holds nothing for an error to skip.
            unsafe {
                if imports_snapshot((*$plan).utilityStmt) {
                    forget(Change::Everything);
                    pg_sys::panic::pgrx_extern_c_guard(|| pg_sys::ResetPlanCache());
                }
                let next = NEXT_UTILITY_HOOK.get().copied().flatten();
                next.unwrap_or(standard_ProcessUtility)($plan $(, $name)+);
            }
        }
    };
}

utility_hook!(
    plan,
    sql: *const c_char,
    is_read_only: bool,
    context: pg_sys::ProcessUtilityContext::Type,
    parameters: ParamListInfo,
    environment: *mut QueryEnvironment,
    receiver: *mut DestReceiver,
    completion: *mut QueryCompletion
);
