//! The scan as a node of PostgreSQL's executor: the functions that PostgreSQL calls.

use std::ffi::c_void;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, CustomScanState, List, ParallelContext, ScanState, TupleTableSlot};
use pgrx::{PgMemoryContexts, pg_guard};

use super::NAME;
use super::parallel::Shares;
use super::state::State;
use crate::pg::sys::compat;

#[repr(C)]
struct Node {
    base: CustomScanState,
    /// The query's memory context drops it, also after an error.
    state: *mut State,
    /// The result slot, if the node gives that for each row in place of a projection, as for `count(*)`.
    no_columns: *mut TupleTableSlot,
}

static mut METHODS: pg_sys::CustomExecMethods = pg_sys::CustomExecMethods {
    CustomName: NAME.as_ptr(),
    BeginCustomScan: Some(begin),
    ExecCustomScan: Some(execute),
    EndCustomScan: Some(end),
    ReScanCustomScan: Some(rescan),
    ExplainCustomScan: Some(explain),
    MarkPosCustomScan: None,
    RestrPosCustomScan: None,
    EstimateDSMCustomScan: Some(estimate_dsm),
    InitializeDSMCustomScan: Some(initialize_dsm),
    ReInitializeDSMCustomScan: Some(reinitialize_dsm),
    InitializeWorkerCustomScan: Some(initialize_worker),
    ShutdownCustomScan: None,
};

/// # Safety
///
/// `node` is one of ours that has begun, and no other reference to its state is in use.
unsafe fn state<'a, T>(node: *mut T) -> &'a mut State {
    // SAFETY: the caller's promise.
    unsafe { &mut *(*node.cast::<Node>()).state }
}

#[pg_guard]
pub unsafe extern "C-unwind" fn create(_plan: *mut pg_sys::CustomScan) -> *mut pg_sys::Node {
    // SAFETY: PostgreSQL fills in the rest of a zeroed node.
    unsafe {
        let node = pg_sys::palloc0(size_of::<Node>()).cast::<CustomScanState>();
        (*node).ss.ps.type_ = pg_sys::NodeTag::T_CustomScanState;
        (*node).methods = &raw const METHODS;
        node.cast()
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn begin(
    node: *mut CustomScanState,
    estate: *mut pg_sys::EState,
    flags: i32,
) {
    // SAFETY: the node is ours, and PostgreSQL has opened its table.
    unsafe {
        let scan = &raw mut (*node).ss;
        let plan_state = &raw mut (*scan).ps;
        // The output and the filter were prepared for a slot that cannot hold a table's row.
        compat::init_scan_slot(scan);
        (*plan_state).subPlan = null_mut();
        pg_sys::ExecAssignScanProjectionInfo(scan);
        (*plan_state).qual = pg_sys::ExecInitQual((*(*plan_state).plan).qual, plan_state);

        let state = State::begin(scan, flags as u32);
        let plan = &*(*plan_state).plan;
        if state.is_index_only() && plan.targetlist.is_null() && plan.qual.is_null() {
            (*plan_state).ps_ProjInfo = null_mut();
            (*node.cast::<Node>()).no_columns = (*plan_state).ps_ResultTupleSlot;
        }
        (*node.cast::<Node>()).state =
            PgMemoryContexts::For((*estate).es_query_cxt).leak_and_drop_on_delete(state);
    }
}

unsafe extern "C-unwind" fn execute(node: *mut CustomScanState) -> *mut TupleTableSlot {
    // This runs for each row, so it goes without pgrx's guard.
    unsafe extern "C-unwind" {
        fn ExecScan(
            node: *mut ScanState,
            next: pg_sys::ExecScanAccessMtd,
            recheck: pg_sys::ExecScanRecheckMtd,
        ) -> *mut TupleTableSlot;
    }
    // SAFETY: the node is a scan that has begun. This frame holds nothing for an error to skip.
    unsafe { ExecScan(node.cast(), Some(next_row), Some(recheck)) }
}

#[pg_guard]
unsafe extern "C-unwind" fn next_row(node: *mut ScanState) -> *mut TupleTableSlot {
    // SAFETY: the node is ours and is running.
    unsafe {
        let forward =
            (*(*node).ps.state).es_direction != pg_sys::ScanDirection::BackwardScanDirection;
        let has_row = state(node).advance(forward).is_some();
        let no_columns = (*node.cast::<Node>()).no_columns;
        if !has_row || no_columns.is_null() {
            return (*node).ss_ScanTupleSlot;
        }
        if u32::from((*no_columns).tts_flags) & pg_sys::TTS_FLAG_EMPTY != 0 {
            pg_sys::ExecStoreVirtualTuple(no_columns);
        }
        no_columns
    }
}

/// Under READ COMMITTED, tests the newer version of a row that another transaction has changed.
#[pg_guard]
unsafe extern "C-unwind" fn recheck(node: *mut ScanState, slot: *mut TupleTableSlot) -> bool {
    // SAFETY: the node is ours, and the slot has a row of its table.
    unsafe { state(node).passes(slot) }
}

#[pg_guard]
unsafe extern "C-unwind" fn rescan(node: *mut CustomScanState) {
    // SAFETY: the node is ours.
    unsafe {
        state(node).rescan();
        pg_sys::ExecScanReScan(node.cast());
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn end(node: *mut CustomScanState) {
    // SAFETY: the node is ours, and is not used again.
    unsafe { state(node).end() }
}

#[pg_guard]
unsafe extern "C-unwind" fn explain(
    node: *mut CustomScanState,
    ancestors: *mut List,
    output: *mut pg_sys::ExplainState,
) {
    // SAFETY: the node is ours.
    unsafe {
        let state = state(node);
        super::explain::show(&*node, state.plan(), state.is_index_only(), ancestors, output);
    }
}

unsafe extern "C-unwind" fn estimate_dsm(
    _node: *mut CustomScanState,
    _context: *mut ParallelContext,
) -> pg_sys::Size {
    size_of::<Shares>()
}

#[pg_guard]
unsafe extern "C-unwind" fn initialize_dsm(
    node: *mut CustomScanState,
    context: *mut ParallelContext,
    memory: *mut c_void,
) {
    // SAFETY: the memory has the size that we asked for, and lasts until the Gather node is done with us.
    unsafe {
        let processes =
            (*context).nworkers as u32 + u32::from(pg_sys::parallel_leader_participation);
        let rows = (*(*node).ss.ps.plan).plan_rows;
        memory.cast::<Shares>().write(Shares::new(processes, rows));
        state(node).take_part_in(memory.cast());
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn reinitialize_dsm(
    _node: *mut CustomScanState,
    _context: *mut ParallelContext,
    memory: *mut c_void,
) {
    // SAFETY: `initialize_dsm` has filled the memory.
    unsafe { (*memory.cast::<Shares>()).reset() }
}

#[pg_guard]
unsafe extern "C-unwind" fn initialize_worker(
    node: *mut CustomScanState,
    _contents: *mut pg_sys::shm_toc,
    memory: *mut c_void,
) {
    // SAFETY: the leader has filled the memory, which outlasts the worker's node.
    unsafe { state(node).take_part_in(memory.cast()) }
}
