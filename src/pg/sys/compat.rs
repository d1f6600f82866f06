//! Every difference between majors. Each branch names the older ones, so a new major takes the last.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::OnceLock;

use pgrx::pg_sys::{
    self, EquivalenceClass, EquivalenceMember, List, Oid, PlannerInfo, RelOptInfo, RestrictInfo,
};

pub fn may_execute(role: Oid, function: Oid) -> bool {
    let right = pg_sys::ACL_EXECUTE as pg_sys::AclMode;
    // SAFETY: a catalog lookup.
    let answer = unsafe {
        cfg_select! {
            any(feature = "pg14", feature = "pg15") => pg_sys::pg_proc_aclcheck(function, role, right),
            _ => pg_sys::object_aclcheck(pg_sys::ProcedureRelationId, function, role, right),
        }
    };
    answer == pg_sys::AclResult::ACLCHECK_OK
}

/// An overflow raises an error.
pub fn timestamp_to_timestamptz(micros: i64) -> i64 {
    // SAFETY: it only computes.
    unsafe {
        cfg_select! {
            any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17", feature = "pg18") => {
                pg_sys::timestamp2timestamptz_opt_overflow(micros, null_mut())
            }
            _ => pg_sys::timestamp2timestamptz_safe(micros, null_mut()),
        }
    }
}

/// Memory that starts as zeroes, is the same in all processes, and lasts until the server stops. It
/// needs no preloading, and none of the spare memory that a full lock table can use up.
pub fn named_segment<T>(name: &CStr) -> *mut T {
    cfg_select! {
        any(feature = "pg14", feature = "pg15", feature = "pg16") => super::segment::named(name),
        _ => {
            use std::ffi::c_void;
            unsafe extern "C-unwind" fn zero<T>(
                memory: *mut c_void,
                #[cfg(not(any(feature = "pg17", feature = "pg18")))] _: *mut c_void,
            ) {
                // SAFETY: the server has just made room for a `T` there.
                unsafe { memory.cast::<T>().write_bytes(0, 1) }
            }
            // SAFETY: the server copies the name, and calls `zero` once, before anyone sees the memory.
            let memory = unsafe {
                pg_sys::GetNamedDSMSegment(
                    name.as_ptr(),
                    size_of::<T>(),
                    Some(zero::<T>),
                    &mut false,
                    #[cfg(not(any(feature = "pg17", feature = "pg18")))]
                    null_mut(),
                )
            };
            memory.cast()
        }
    }
}

type RelationHook = unsafe fn(*mut PlannerInfo, *mut RelOptInfo, &dyn Fn());

/// Has the planner call `hook` with each relation that it makes, before that gets its conditions.
/// Only from 19 does that include relations that are no tables. Its last argument calls the hook that was there before.
///
/// # Safety
///
/// `hook` lets no panic out.
pub unsafe fn hook_new_relations(hook: RelationHook) {
    macro_rules! chain {
        ($variable:ident: $type:ident, ($($name:ident: $kind:ty),+), $root:ident, $rel:ident) => {{
            static HOOKS: OnceLock<(pg_sys::$type, RelationHook)> = OnceLock::new();
            unsafe extern "C-unwind" fn call($($name: $kind),+) {
                let Some((next, ours)) = HOOKS.get() else { return };
                // SAFETY: PostgreSQL passes live pointers. This frame holds nothing for an error to skip.
                unsafe { ours($root, $rel, &|| next.map_or((), |next| next($($name),+))) }
            }
            // SAFETY: only this thread uses the hooks.
            HOOKS.get_or_init(|| (unsafe { (&raw mut pg_sys::$variable).replace(Some(call)) }, hook));
        }};
    }
    cfg_select! {
        any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17", feature = "pg18") => chain!(
            get_relation_info_hook: get_relation_info_hook_type,
            (root: *mut PlannerInfo, table: Oid, has_members: bool, rel: *mut RelOptInfo), root, rel
        ),
        _ => chain!(
            build_simple_rel_hook: build_simple_rel_hook_type,
            (root: *mut PlannerInfo, rel: *mut RelOptInfo, entry: *mut pg_sys::RangeTblEntry), root, rel
        ),
    }
}

/// For an ordinary condition, which needs the relations that it names.
///
/// # Safety
///
/// Both pointers are live.
pub unsafe fn make_restrictinfo(
    root: *mut PlannerInfo,
    condition: *mut pg_sys::Expr,
) -> *mut RestrictInfo {
    let none = null_mut();
    // SAFETY: the caller's promise.
    unsafe {
        cfg_select! {
            any(feature = "pg14", feature = "pg15") => {
                pg_sys::make_restrictinfo(root, condition, true, false, false, 0, none, none, none)
            }
            _ => pg_sys::make_restrictinfo(root, condition, true, false, false, false, 0, none, none, none),
        }
    }
}

/// Has estimates take the clause for one of this relation alone.
pub fn confine_to(clause: &mut RestrictInfo, rel: &RelOptInfo) {
    clause.clause_relids = rel.relids;
    #[cfg(not(any(feature = "pg14", feature = "pg15")))]
    (clause.num_base_rels = 1);
}

pub fn is_descending(key: &pg_sys::PathKey) -> bool {
    cfg_select! {
        any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17") => {
            key.pk_strategy == pg_sys::BTGreaterStrategyNumber as i32
        }
        _ => key.pk_cmptype == pg_sys::CompareType::COMPARE_GT,
    }
}

/// Which scans of an index the settings allow or, from 19, an extension such as pg_plan_advice.
pub struct AllowedScans {
    pub index: bool,
    pub index_only: bool,
    /// Whether a scan may run in one process alone.
    pub nonpartial: bool,
}

pub fn allowed_scans(_rel: &RelOptInfo, _index: &pg_sys::IndexOptInfo) -> AllowedScans {
    cfg_select! {
        any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17", feature = "pg18") => {
            // SAFETY: they are settings.
            let (index, index_only) = unsafe { (pg_sys::enable_indexscan, pg_sys::enable_indexonlyscan) };
            AllowedScans { index, index_only, nonpartial: true }
        }
        _ => {
            let allows = |strategy: u32| _rel.pgs_mask & u64::from(strategy) != 0;
            AllowedScans {
                index: allows(pg_sys::PGS_INDEXSCAN) && !_index.disabled,
                index_only: allows(pg_sys::PGS_CONSIDER_INDEXONLY),
                nonpartial: allows(pg_sys::PGS_CONSIDER_NONPARTIAL),
            }
        }
    }
}

/// Whether the planner takes the path only if it has no other.
pub fn is_disabled(path: &pg_sys::Path) -> bool {
    cfg_select! {
        any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17") => {
            // SAFETY: the server never changes it.
            path.startup_cost >= unsafe { pg_sys::disable_cost }
        }
        _ => path.disabled_nodes > 0,
    }
}

/// On 14, every custom scan must compute its own output.
pub const SUPPORTS_PROJECTION: u32 = cfg_select! {
    feature = "pg14" => 0,
    _ => pg_sys::CUSTOMPATH_SUPPORT_PROJECTION,
};

/// Gives a scan a slot of its table's own kind.
///
/// # Safety
///
/// The scan is being started, and its table is open.
pub unsafe fn init_scan_slot(scan: *mut pg_sys::ScanState) {
    // SAFETY: the caller's promise.
    unsafe {
        let estate = (*scan).ps.state;
        let table = (*scan).ss_currentRelation;
        let columns = (*table).rd_att;
        let kind = pg_sys::table_slot_callbacks(table);
        cfg_select! {
            any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17", feature = "pg18") => {
                pg_sys::ExecInitScanTupleSlot(estate, scan, columns, kind)
            }
            _ => pg_sys::ExecInitScanTupleSlot(estate, scan, columns, kind, 0),
        }
    }
}

/// # Safety
///
/// Both relations are open, and the snapshot outlasts the scan.
pub unsafe fn index_beginscan(
    table: pg_sys::Relation,
    index: pg_sys::Relation,
    snapshot: pg_sys::Snapshot,
    keys: i32,
) -> pg_sys::IndexScanDesc {
    // SAFETY: the caller's promise.
    unsafe {
        cfg_select! {
            any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17") => {
                pg_sys::index_beginscan(table, index, snapshot, keys, 0)
            }
            feature = "pg18" => pg_sys::index_beginscan(table, index, snapshot, null_mut(), keys, 0),
            _ => pg_sys::index_beginscan(table, index, snapshot, null_mut(), keys, 0, 0),
        }
    }
}

/// This is `pgstat_count_heap_fetch`, for an index that has counted one already.
///
/// # Safety
///
/// The index is open.
pub unsafe fn count_heap_fetches(index: pg_sys::Relation, count: i64) {
    // SAFETY: the pointer is null if nothing is counted.
    let Some(status) = (unsafe { (*index).pgstat_info.as_mut() }) else { return };
    let fetched = cfg_select! {
        any(feature = "pg14", feature = "pg15") => &mut status.t_counts.t_tuples_fetched,
        _ => &mut status.counts.tuples_fetched,
    };
    *fetched += count;
}

/// Runs `read` while no other process can change the page. After an error, PostgreSQL unlocks it.
///
/// # Safety
///
/// The buffer is pinned, and this process has no lock on it.
pub unsafe fn with_share_lock(buffer: pg_sys::Buffer, read: impl FnOnce()) {
    // SAFETY: the caller's promise.
    unsafe {
        cfg_select! {
            any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17", feature = "pg18") => {
                pg_sys::LockBuffer(buffer, pg_sys::BUFFER_LOCK_SHARE as i32);
                read();
                pg_sys::LockBuffer(buffer, pg_sys::BUFFER_LOCK_UNLOCK as i32);
            }
            _ => {
                pg_sys::LockBufferInternal(buffer, pg_sys::BufferLockMode::BUFFER_LOCK_SHARE);
                read();
                pg_sys::UnlockBuffer(buffer);
            }
        }
    }
}

/// An Append of these paths that claims the order that the query wants.
///
/// # Safety
///
/// The paths are of members of `rel`, and take no parameters.
pub unsafe fn create_ordered_append_path(
    root: *mut PlannerInfo,
    rel: *mut RelOptInfo,
    paths: *mut List,
) -> *mut pg_sys::Path {
    // SAFETY: the caller's promise.
    let append = unsafe {
        let order = (*root).query_pathkeys;
        let no_outer = null_mut();
        cfg_select! {
            any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17", feature = "pg18") => {
                pg_sys::create_append_path(root, rel, paths, null_mut(), order, no_outer, 0, false, -1.0)
            }
            _ => {
                let input = pg_sys::AppendPathInput { subpaths: paths, ..Default::default() };
                pg_sys::create_append_path(root, rel, input, order, no_outer, 0, false, -1.0)
            }
        }
    };
    append.cast()
}

/// The members of a class, with at least those that are of this relation.
///
/// # Safety
///
/// Both are live.
pub unsafe fn class_members(
    class: *mut EquivalenceClass,
    _rel: *mut RelOptInfo,
) -> Vec<*mut EquivalenceMember> {
    // SAFETY: the caller's promise.
    unsafe {
        cfg_select! {
            any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17") => {
                super::list::items((*class).ec_members).collect()
            }
            _ => {
                let mut members = pg_sys::EquivalenceMemberIterator::default();
                pg_sys::setup_eclass_member_iterator(&mut members, class, (*_rel).relids);
                let next = || Some(pg_sys::eclass_member_iterator_next(&mut members));
                std::iter::from_fn(next).take_while(|member| !member.is_null()).collect()
            }
        }
    }
}

/// The kind of the abbreviation, or of an unknown word. `None` if its zone is missing.
///
/// # Safety
///
/// `lowercase` is a C string.
pub unsafe fn decode_timezone_abbreviation(
    lowercase: *mut std::ffi::c_char,
    seconds: &mut i32,
    zone: &mut *mut pg_sys::pg_tz,
) -> Option<u32> {
    // SAFETY: the caller's promise.
    unsafe {
        cfg_select! {
            any(feature = "pg14", feature = "pg15") => {
                Some(pg_sys::DecodeTimezoneAbbrev(0, lowercase, seconds, zone) as u32)
            }
            _ => {
                let mut kind = 0;
                let mut details = pg_sys::DateTimeErrorExtra::default();
                let error = pg_sys::DecodeTimezoneAbbrev(0, lowercase, &mut kind, seconds, zone, &mut details);
                (error == 0).then_some(kind as u32)
            }
        }
    }
}

/// One that is NOT ENFORCED requires nothing, and cannot be validated.
pub fn is_enforced(_constraint: &pg_sys::FormData_pg_constraint) -> bool {
    cfg_select! {
        any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17") => true,
        _ => _constraint.conenforced,
    }
}

/// How many calls are using a compiled PL/pgSQL function.
///
/// # Safety
///
/// `function` is live.
pub unsafe fn use_count(function: *mut pg_sys::PLpgSQL_function) -> *mut u64 {
    // SAFETY: the caller vouches for the pointer.
    unsafe {
        cfg_select! {
            any(feature = "pg14", feature = "pg15", feature = "pg16", feature = "pg17") => &raw mut (*function).use_count,
            _ => &raw mut (*function).cfunc.use_count,
        }
    }
}
