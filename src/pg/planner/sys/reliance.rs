//! Keeps a plan from running once a constraint that it relies on has been dropped.
//!
//! PostgreSQL tells a transaction of others' changes only when it takes a new lock, and dropping a domain's
//! constraint locks no table. So a transaction that runs a plan again may not have heard of the drop, although
//! its new snapshot sees rows that break the constraint.

use std::ffi::c_int;
use std::sync::OnceLock;

use pgrx::PgBox;
use pgrx::PgSqlErrorCode::ERRCODE_T_R_SERIALIZATION_FAILURE;
use pgrx::pg_sys::SysCacheIdentifier::CONSTROID;
use pgrx::pg_sys::panic::pgrx_extern_c_guard;
use pgrx::pg_sys::{self, Datum, List, NodeTag, Oid, PlanInvalItem, QueryDesc};

use super::{PlannerInfo, catalog};
use crate::pg::sys::list::items;
use crate::pg::sys::report::Report;

/// The `cacheId` of a plan's dependency whose `hashValue` is a constraint's OID. No cache has this number, so
/// `PlanCacheObjectCallback` passes over it.
const CONSTRAINT: c_int = -0xbe7;

static NEXT_START_HOOK: OnceLock<pg_sys::ExecutorStart_hook_type> = OnceLock::new();

/// To be called once.
pub(super) fn watch() {
    let hook = &raw mut pg_sys::ExecutorStart_hook;
    // SAFETY: libraries are never unloaded, so the function lasts. Only this thread uses the hooks.
    NEXT_START_HOOK.get_or_init(|| unsafe { hook.replace(Some(on_start)) });
}

impl PlannerInfo<'_> {
    pub fn rely_on(&self, constraint: Oid) {
        // SAFETY: the root has a `glob`, whose list holds such items, as in `record_plan_type_dependency`.
        unsafe {
            let dependencies = &mut (*(*self.raw).glob).invalItems;
            if !constraints_among(*dependencies).any(|known| known == constraint) {
                let mut item = PgBox::<PlanInvalItem>::alloc_node(NodeTag::T_PlanInvalItem);
                item.cacheId = CONSTRAINT;
                item.hashValue = constraint.to_u32();
                // It goes first, so that a query with thousands of calls finds it again at once.
                *dependencies = pg_sys::lcons(item.into_pg().cast(), *dependencies);
            }
        }
    }
}

/// # Safety
///
/// `dependencies` is a list of `PlanInvalItem`s, which outlasts the result.
unsafe fn constraints_among(dependencies: *mut List) -> impl Iterator<Item = Oid> {
    // SAFETY: the caller's promise.
    let all = unsafe { items::<PlanInvalItem>(dependencies).map(|item| *item) };
    all.filter(|item| item.cacheId == CONSTRAINT).map(|item| item.hashValue.into())
}

/// The query has its snapshot by now. So if that sees a row from after a drop, we hear of the drop here.
unsafe extern "C-unwind" fn on_start(query: *mut QueryDesc, flags: c_int) {
    // This goes without pgrx's guard, so that the query's errors pass unchanged.
    unsafe extern "C-unwind" {
        fn standard_ExecutorStart(query: *mut QueryDesc, flags: c_int);
    }
    // SAFETY: PostgreSQL passes a live query, which has a plan. This frame holds nothing for an error to skip.
    unsafe {
        for constraint in constraints_among((*(*query).plannedstmt).invalItems) {
            pgrx_extern_c_guard(|| require(constraint));
        }
        NEXT_START_HOOK.get().copied().flatten().unwrap_or(standard_ExecutorStart)(query, flags);
    }
}

fn require(constraint: Oid) {
    catalog::catch_up();
    let none = Datum::null();
    // SAFETY: a catalog lookup with a key of the cache's type.
    if !unsafe { pg_sys::SearchSysCacheExists(CONSTROID as _, constraint.into(), none, none, none) }
    {
        Report::new(
            ERRCODE_T_R_SERIALIZATION_FAILURE,
            "a domain's constraint on which this time query relies has just been dropped",
        )
        .hint("Run the transaction again. The query then gets a new plan.")
        .raise();
    }
}
