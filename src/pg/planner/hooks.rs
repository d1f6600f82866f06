//! Where PostgreSQL calls the planner code.
//!
//! The decoders name a support function. Simplifying a query calls it, which loads this library in
//! time for the two hooks, even in a connection's first query.

use std::cell::Cell;
use std::ptr::null_mut;

use pgrx::pg_sys::panic::pgrx_extern_c_guard;
use pgrx::pg_sys::{self, Datum, Oid, PlannerInfo, RangeTblEntry, RelOptInfo};

use super::catalog::Query;
use super::node::Expr;
use super::scan::Scan;
use super::{offer, simplify};
use crate::pg::call::export;
use crate::pg::datum::{Argument, Call, Outcome};
use crate::pg::process::ProcessLocal;

static SETTING: ProcessLocal<Cell<bool>> = ProcessLocal(Cell::new(true));
/// A process may hold two copies of the library after an install. Both follow the first's setting.
static ENABLED: ProcessLocal<Cell<&Cell<bool>>> = ProcessLocal(Cell::new(&SETTING.0));
static NEXT_INFO_HOOK: ProcessLocal<Cell<pg_sys::get_relation_info_hook_type>> =
    ProcessLocal(Cell::new(None));
static NEXT_PATHS_HOOK: ProcessLocal<Cell<pg_sys::set_rel_pathlist_hook_type>> =
    ProcessLocal(Cell::new(None));

fn enabled() -> bool {
    ENABLED.0.get().get()
}

// The prefix `bet_uid.` is not reserved, since applications may keep settings of their own under it.
#[pgrx::pg_guard]
pub extern "C-unwind" fn _PG_init() {
    // SAFETY: libraries are never unloaded, so the setting lasts. Only this thread uses the hooks.
    unsafe {
        let first = pg_sys::find_rendezvous_variable(c"bet_uid.planner_support".as_ptr());
        if (*first).is_null() {
            pg_sys::DefineCustomBoolVariable(
                c"bet_uid.planner_support".as_ptr(),
                c"Answers filters and sorts on the time in an ID from an index on the ID.".as_ptr(),
                null_mut(),
                SETTING.0.as_ptr(),
                true,
                pg_sys::GucContext::PGC_USERSET,
                pg_sys::GUC_EXPLAIN as i32,
                None,
                None,
                None,
            );
            *first = SETTING.0.as_ptr().cast();
        }
        ENABLED.0.set(&*(*first).cast());
        NEXT_INFO_HOOK
            .0
            .set((&raw mut pg_sys::get_relation_info_hook).replace(Some(on_relation_info)));
        NEXT_PATHS_HOOK.0.set((&raw mut pg_sys::set_rel_pathlist_hook).replace(Some(on_paths)));
    }
}

/// # Safety
///
/// `rel` is a base or member relation of the live `root`.
#[inline]
unsafe fn apply(root: *mut PlannerInfo, rel: *mut RelOptInfo, rule: fn(&Scan)) {
    // SAFETY: the caller's promise. The guard turns a panic into an error once it has unwound.
    unsafe {
        if enabled()
            && let Some(query) = Query::if_ours(root)
        {
            pgrx_extern_c_guard(|| rule(&Scan::new(&query, rel)));
        }
    }
}

unsafe extern "C-unwind" fn on_relation_info(
    root: *mut PlannerInfo,
    table: Oid,
    parent: bool,
    rel: *mut RelOptInfo,
) {
    // SAFETY: PostgreSQL passes live pointers. This frame holds nothing for an error to skip.
    unsafe {
        if let Some(next) = NEXT_INFO_HOOK.0.get() {
            next(root, table, parent, rel);
        }
        apply(root, rel, offer::early_bounds);
    }
}

/// Ours runs first, so that an extension which replaces a table's paths also sees those that we add.
unsafe extern "C-unwind" fn on_paths(
    root: *mut PlannerInfo,
    rel: *mut RelOptInfo,
    table: u32,
    entry: *mut RangeTblEntry,
) {
    // SAFETY: as above.
    unsafe {
        apply(root, rel, offer::paths);
        if let Some(next) = NEXT_PATHS_HOOK.0.get() {
            next(root, rel, table, entry);
        }
    }
}

export!(_bet_uid_support);

fn _bet_uid_support(request: Request) -> Answer {
    Answer(request.0.and_then(|(query, call)| simplify::call(&query, call, enabled())))
}

/// A request to simplify a call, or `None` for one of the other kinds.
struct Request(Option<(Query, Expr)>);

impl Argument<'_> for Request {
    const SQL: Option<&'static str> = Some("internal");

    unsafe fn read(call: &Call, index: usize) -> Option<Self> {
        // SAFETY: SQL cannot make an `internal` value, so this is a node from the planner.
        unsafe {
            let node = i64::read(call, index)? as *mut pg_sys::Node;
            let request = pgrx::is_a(node, pg_sys::NodeTag::T_SupportRequestSimplify)
                .then(|| &*node.cast::<pg_sys::SupportRequestSimplify>());
            let support = (*(*call.0).flinfo).fn_oid;
            Some(Self(
                request
                    .and_then(|it| Some((Query::calling(it.root, support)?, Expr::new(it.fcall)))),
            ))
        }
    }
}

/// No answer is a null pointer, not an SQL NULL.
struct Answer(Option<Expr>);

impl Outcome for Answer {
    const SQL: &'static str = "internal";

    fn write(self) -> Option<Datum> {
        Some(self.0.map_or(null_mut(), Expr::raw::<pg_sys::Node>).into())
    }
}
