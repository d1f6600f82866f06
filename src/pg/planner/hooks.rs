//! Where PostgreSQL calls the planner code.
//!
//! The decoders name a support function. Simplifying a query calls it, which loads this library in
//! time for the two hooks, even in a connection's first query.

use std::cell::Cell;
use std::ptr::null_mut;

use pgrx::pg_sys::panic::pgrx_extern_c_guard;
use pgrx::pg_sys::{self, Datum, PlannerInfo, RangeTblEntry, RelOptInfo};

use super::expr::Expr;
use super::query::Query;
use super::table::Table;
use super::{barrier, paths, prune, setting};
use crate::pg::call::export;
use crate::pg::compat;
use crate::pg::datum::{Argument, Call, Outcome};
use crate::pg::process::ProcessLocal;

static NEXT_PATHS_HOOK: ProcessLocal<Cell<pg_sys::set_rel_pathlist_hook_type>> =
    ProcessLocal(Cell::new(None));

pub fn install() {
    setting::define();
    // SAFETY: only this thread uses the hooks.
    unsafe {
        compat::hook_new_relations(|root, rel| apply(root, rel, prune::while_planning));
        NEXT_PATHS_HOOK.0.set((&raw mut pg_sys::set_rel_pathlist_hook).replace(Some(on_paths)));
    }
}

/// # Safety
///
/// `rel` is a base or member relation of the live `root`.
#[inline]
unsafe fn apply(root: *mut PlannerInfo, rel: *mut RelOptInfo, rule: fn(Table)) {
    // SAFETY: the caller's promise. The guard turns a panic into an error once it has unwound.
    unsafe {
        if let Some(query) = Query::if_ours(root) {
            pgrx_extern_c_guard(|| rule(Table::new(&query, rel)));
        }
    }
}

/// Ours runs first, so that an extension which replaces a table's paths also sees those that we add.
unsafe extern "C-unwind" fn on_paths(
    root: *mut PlannerInfo,
    rel: *mut RelOptInfo,
    number: u32,
    entry: *mut RangeTblEntry,
) {
    // SAFETY: PostgreSQL passes live pointers. This frame holds nothing for an error to skip.
    unsafe {
        apply(root, rel, paths::offer);
        if let Some(next) = NEXT_PATHS_HOOK.0.get() {
            next(root, rel, number, entry);
        }
    }
}

export!(_bet_uid_support);

fn _bet_uid_support(request: Request) -> Answer {
    Answer(request.0.and_then(|(query, call)| barrier::leakproof_form(&query, call)))
}

/// A request to simplify a call in a query, or `None` for any other.
struct Request<'call>(Option<(Query<'call>, Expr<'call>)>);

impl<'call> Argument<'call> for Request<'call> {
    const SQL: Option<&'static str> = Some("internal");

    unsafe fn read(call: &'call Call, index: usize) -> Option<Self> {
        // SAFETY: SQL cannot make an `internal` value, so this is a node from the planner.
        unsafe {
            let node = i64::read(call, index)? as *mut pg_sys::Node;
            if !pgrx::is_a(node, pg_sys::NodeTag::T_SupportRequestSimplify) {
                return Some(Self(None));
            }
            let request = &*node.cast::<pg_sys::SupportRequestSimplify>();
            let query = Query::calling(request.root, (*(*call.0).flinfo).fn_oid);
            Some(Self(query.map(|query| (query, Expr::new(request.fcall)))))
        }
    }
}

/// No answer is a null pointer, not an SQL NULL.
struct Answer<'call>(Option<Expr<'call>>);

impl Outcome for Answer<'_> {
    const SQL: &'static str = "internal";

    fn write(self) -> Option<Datum> {
        Some(self.0.map_or(null_mut(), Expr::raw::<pg_sys::Node>).into())
    }
}
