//! Where PostgreSQL calls the rules.
//!
//! The decoders name a support function. Simplifying a query calls it, which loads this library in
//! time for the hooks, even in a connection's first query.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::OnceLock;

use pgrx::pg_sys::panic::pgrx_extern_c_guard;
use pgrx::pg_sys::{self, Datum, RangeTblEntry, RelOptInfo};

use super::{
    Change, Expr, PlannerInfo, SortedPath, Table, changes, custom, partitions, reliance, setting,
};
use crate::pg::sys::call::export;
use crate::pg::sys::compat;
use crate::pg::sys::datum::{Argument, Call, Outcome, Running};

/// They are called only for a query that calls one of our decoders, whatever the setting says.
pub struct Rules {
    /// May give another form of such a call.
    pub simplify: for<'p> fn(&PlannerInfo<'p>, Expr<'p>) -> Option<Expr<'p>>,
    /// For each table, before it has its restrictions.
    pub new_table: fn(Table),
    /// For each table, once PostgreSQL has made its own paths.
    pub add_paths: fn(Table),
    /// For a partitioned table whose rows are the query's result, once those have been sorted.
    pub sort_partitions: fn(Table) -> Option<SortedPath>,
    /// Drops what is known of the catalog. It must not call the server.
    pub forget: fn(Change),
    pub steer_scan: custom::Steer,
}

static RULES: OnceLock<Rules> = OnceLock::new();
static NEXT_PATHS_HOOK: OnceLock<pg_sys::set_rel_pathlist_hook_type> = OnceLock::new();
static NEXT_UPPER_HOOK: OnceLock<pg_sys::create_upper_paths_hook_type> = OnceLock::new();

pub fn install(rules: Rules) {
    setting::define();
    NEXT_PATHS_HOOK.get_or_init(|| {
        custom::STEER.get_or_init(|| rules.steer_scan);
        RULES.get_or_init(|| rules);
        changes::watch();
        reliance::watch();
        // SAFETY: this runs once, and `apply` lets no panic out.
        unsafe {
            compat::hook_new_relations(|root, rel, next| {
                without_earlier_copies(root, next);
                partitions::forget();
                apply(root, rel, |rules| rules.new_table)
            });
            let upper_hook = &raw mut pg_sys::create_upper_paths_hook;
            NEXT_UPPER_HOOK.get_or_init(|| upper_hook.replace(Some(on_upper_paths)));
            (&raw mut pg_sys::set_rel_pathlist_hook).replace(Some(on_paths))
        }
    });
}

pub(super) fn forget(change: Change) {
    super::statistics::forget(change);
    RULES.get().inspect(|rules| (rules.forget)(change));
}

/// # Safety
///
/// `rel` is a base or member relation of the live `root`.
#[inline]
unsafe fn apply(
    root: *mut pg_sys::PlannerInfo,
    rel: *mut RelOptInfo,
    rule: fn(&Rules) -> fn(Table),
) {
    // SAFETY: the caller's promise. The guard turns a panic into an error once it has unwound.
    unsafe {
        if let (Some(root), Some(rules)) = (PlannerInfo::if_ours(root), RULES.get()) {
            pgrx_extern_c_guard(|| rule(rules)(Table::new(&root, rel)));
        }
    }
}

/// Calls the hooks that were installed before ours. In a connection that stayed open across an update,
/// those include an earlier release's, which remember helpers that the update has dropped. They know
/// their queries by the plan's dependencies, so those are hidden meanwhile.
///
/// # Safety
///
/// `root` is live.
unsafe fn without_earlier_copies(root: *mut pg_sys::PlannerInfo, next: &dyn Fn()) {
    // SAFETY: a query of ours has a `glob`. After an error, no one reads its list again.
    unsafe {
        if !setting::is_an_earlier_copys() || PlannerInfo::if_ours(root).is_none() {
            return next();
        }
        let dependencies = &raw mut (*(*root).glob).invalItems;
        let hidden = dependencies.replace(null_mut());
        next();
        pgrx_extern_c_guard(|| *dependencies = pg_sys::list_concat(hidden, *dependencies));
    }
}

/// Ours runs first, so that an extension which replaces a table's paths also sees those that we add.
unsafe extern "C-unwind" fn on_paths(
    root: *mut pg_sys::PlannerInfo,
    rel: *mut RelOptInfo,
    number: u32,
    entry: *mut RangeTblEntry,
) {
    // SAFETY: PostgreSQL passes live pointers. This frame holds nothing for an error to skip.
    unsafe {
        apply(root, rel, |rules| rules.add_paths);
        if let Some(Some(next)) = NEXT_PATHS_HOOK.get() {
            without_earlier_copies(root, &|| next(root, rel, number, entry));
        }
    }
}

/// `apply_scanjoin_target_to_paths` throws away all paths of a partitioned table that is the whole query, and
/// makes PostgreSQL's own again. So ours is offered again here.
unsafe extern "C-unwind" fn on_upper_paths(
    root: *mut pg_sys::PlannerInfo,
    stage: pg_sys::UpperRelationKind::Type,
    input: *mut RelOptInfo,
    output: *mut RelOptInfo,
    extra: *mut c_void,
) {
    // SAFETY: PostgreSQL passes live pointers, and this stage has an input. This frame holds nothing for an
    // error to skip.
    unsafe {
        if stage == pg_sys::UpperRelationKind::UPPERREL_ORDERED
            && (*input).reloptkind == pg_sys::RelOptKind::RELOPT_BASEREL
            && !(*(*root).parse).hasTargetSRFs
            && let (Some(root), Some(rules)) = (PlannerInfo::if_ours(root), RULES.get())
        {
            pgrx_extern_c_guard(|| {
                if let Some(path) = (rules.sort_partitions)(Table::new(&root, input)) {
                    path.offer_as_result(output);
                }
            });
        }
        if let Some(Some(next)) = NEXT_UPPER_HOOK.get() {
            next(root, stage, input, output, extra);
        }
    }
}

export!(_bet_uid_support);

fn _bet_uid_support(request: Request) -> Answer {
    Answer(request.0.and_then(|(root, call)| (RULES.get()?.simplify)(&root, call)))
}

/// A request to simplify a call in a query, or `None` for any other.
struct Request<'call>(Option<(PlannerInfo<'call>, Expr<'call>)>);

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
            let root = PlannerInfo::calling(request.root, Running::read(call, index)?.0.into());
            Some(Self(root.map(|root| (root, Expr::new(request.fcall)))))
        }
    }
}

struct Answer<'call>(Option<Expr<'call>>);

// SAFETY: the planner takes an expression, or a null pointer for no answer, but no SQL NULL.
unsafe impl Outcome for Answer<'_> {
    const SQL: &'static str = "internal";

    fn write(self) -> Option<Datum> {
        Some(self.0.map_or(null_mut(), Expr::raw::<pg_sys::Node>).into())
    }
}
