//! The scan as a node of PostgreSQL's executor.

use std::ptr::null_mut;

use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{
    self, CustomScanState, Datum, ExprContext, ExprState, List, ScanState, TupleTableSlot,
};
use pgrx::{PgMemoryContexts, pg_guard};

use super::btree::{Btree, Fetched};
use super::history::History;
use super::{ANSWERED, NAME, Plan, USED, unpack};
use crate::pg::list::{items, numbered};
use crate::pg::{compat, values};
use crate::search::{Scan, Sequence};

#[repr(C)]
struct Node {
    base: CustomScanState,
    /// The query's memory context drops it, also after an error.
    state: *mut State,
}

struct State {
    plan: Plan,
    /// The plan's `custom_exprs`, ready to run. That at [`USED`] is null, since only EXPLAIN shows it.
    expressions: Vec<*mut ExprState>,
    /// Holds the values of one pass.
    context: *mut ExprContext,
    /// Null under a plain EXPLAIN.
    index: pg_sys::Relation,
    btree: Option<Btree>,
    /// `None` until a pass asks for its first row.
    scan: Option<Scan>,
    history: Option<History>,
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
    EstimateDSMCustomScan: None,
    InitializeDSMCustomScan: None,
    ReInitializeDSMCustomScan: None,
    InitializeWorkerCustomScan: None,
    ShutdownCustomScan: None,
};

/// # Safety
///
/// `node` is one of ours that has begun, and no other reference to its state is in use.
unsafe fn state<'a, T>(node: *mut T) -> &'a mut State {
    // SAFETY: the caller's promise.
    unsafe { &mut *(*node.cast::<Node>()).state }
}

/// # Safety
///
/// Both are live, and the context has whatever row the expression reads.
unsafe fn evaluate(expression: *mut ExprState, context: *mut ExprContext) -> Option<Datum> {
    let mut is_null = false;
    // SAFETY: this is `ExecEvalExprSwitchContext`.
    let datum = unsafe {
        let function = (*expression).evalfunc.expect("the expression is ready");
        let mut memory = PgMemoryContexts::For((*context).ecxt_per_tuple_memory);
        memory.switch_to(|_| pg_guard_ffi_boundary(|| function(expression, context, &mut is_null)))
    };
    (!is_null).then_some(datum)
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
        let (scan, parent) = (&raw mut (*node).ss, &raw mut (*node).ss.ps);
        let custom = &*(*parent).plan.cast::<pg_sys::CustomScan>();
        // The output and the filter were prepared for a slot that cannot hold a table's row.
        compat::init_scan_slot(scan);
        (*parent).subPlan = null_mut();
        pg_sys::ExecAssignScanProjectionInfo(scan);
        (*parent).qual = pg_sys::ExecInitQual(custom.scan.plan.qual, parent);

        let plan: Plan = unpack(custom.custom_private);
        let entry: &pg_sys::RangeTblEntry =
            numbered((*estate).es_range_table, custom.scan.scanrelid)
                .expect("the scan has a table");
        let has_flag = |flag: u32| flags as u32 & flag != 0;
        let runs = !has_flag(pg_sys::EXEC_FLAG_EXPLAIN_ONLY);
        let prepare =
            |(at, it)| if at == USED { null_mut() } else { pg_sys::ExecInitExpr(it, parent) };
        let state = State {
            expressions: items(custom.custom_exprs).enumerate().map(prepare).collect(),
            context: pg_sys::CreateExprContext(estate),
            index: if runs {
                pg_sys::index_open(plan.target.index.into(), entry.rellockmode)
            } else {
                null_mut()
            },
            btree: None,
            scan: None,
            history: has_flag(pg_sys::EXEC_FLAG_BACKWARD).then(|| History::begin(estate)),
            plan,
        };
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

impl State {
    /// Computes the values for one pass.
    ///
    /// # Safety
    ///
    /// This is the state of `node`, which is running.
    unsafe fn start(&mut self, node: &ScanState) {
        // SAFETY: the expressions read no row of this scan, and each has the type that its use needs.
        unsafe {
            pg_sys::ReScanExprContext(self.context);
            let Self { plan, expressions, context, .. } = self;
            let btree = self.btree.get_or_insert_with(|| Btree::begin(node, self.index, plan));
            let compute = |place: usize| {
                let kind = pg_sys::getBaseType(pg_sys::exprType((*expressions[place]).expr.cast()));
                (evaluate(expressions[place], *context), kind)
            };
            let search = PgMemoryContexts::For((**context).ecxt_per_tuple_memory).switch_to(|_| {
                for (position, equality) in plan.leading.iter().enumerate() {
                    let (value, kind) = compute(equality.value);
                    // Otherwise each comparison would fetch a toasted value again.
                    let whole =
                        |it: Datum| pg_sys::pg_detoast_datum_packed(it.cast_mut_ptr()).into();
                    btree.fix_column(
                        position,
                        if pg_sys::get_typlen(kind) == -1 { value.map(whole) } else { value },
                    );
                }
                plan.search.map(&mut |place| {
                    let (value, kind) = compute(place);
                    values::of_search(value, kind)
                })
            });
            let memory = pg_sys::work_mem as usize * 1024;
            self.scan = Some(Scan::new(&search, &plan.spelling, plan.target.demand, memory));
        }
    }

    /// Puts the next row that the query sees into the node's slot.
    #[inline]
    fn advance(&mut self, forward: bool) -> Option<()> {
        let (scan, btree) = (self.scan.as_mut()?, self.btree.as_mut()?);
        loop {
            pgrx::check_for_interrupts!();
            let row = match &mut self.history {
                Some(history) => history.step(forward, || scan.next(btree))?,
                None => scan.next(btree)?,
            };
            match btree.fetch(row) {
                Fetched::Visible => return Some(()),
                Fetched::Hidden => {}
                Fetched::Dead => scan.found_dead(),
            }
        }
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn next_row(node: *mut ScanState) -> *mut TupleTableSlot {
    // SAFETY: the node is ours and is running. This is `ExecClearTuple` at the end.
    unsafe {
        let (state, slot) = (state(node), (*node).ss_ScanTupleSlot);
        if state.scan.is_none() {
            state.start(&*node);
        }
        let forward =
            (*(*node).ps.state).es_direction != pg_sys::ScanDirection::BackwardScanDirection;
        if state.advance(forward).is_none() {
            pg_guard_ffi_boundary(|| (*(*slot).tts_ops).clear.map(|clear| clear(slot)));
        }
        slot
    }
}

/// Under READ COMMITTED, tests the newer version of a row that another transaction has changed.
#[pg_guard]
unsafe extern "C-unwind" fn recheck(node: *mut ScanState, slot: *mut TupleTableSlot) -> bool {
    // SAFETY: the node is ours, and the slot has a row of its table.
    unsafe {
        let context = (*node).ps.ps_ExprContext;
        (*context).ecxt_scantuple = slot;
        evaluate(state(node).expressions[ANSWERED], context)
            .is_some_and(|passes| passes.value() != 0)
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn rescan(node: *mut CustomScanState) {
    // SAFETY: the node is ours.
    unsafe {
        let state = state(node);
        state.scan = None;
        if let Some(history) = &mut state.history {
            history.clear();
        }
        pg_sys::ExecScanReScan(node.cast());
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn end(node: *mut CustomScanState) {
    // SAFETY: the node is ours, and is not used again. The index stays locked, as the table does.
    unsafe {
        let state = state(node);
        state.history.take().into_iter().for_each(History::end);
        state.btree.take().into_iter().for_each(Btree::end);
        if !state.index.is_null() {
            pg_sys::index_close(state.index, pg_sys::NoLock as _);
        }
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn explain(
    node: *mut CustomScanState,
    ancestors: *mut List,
    output: *mut pg_sys::ExplainState,
) {
    // SAFETY: the node is ours, and its conditions are shown as PostgreSQL shows a scan's.
    unsafe {
        let State { plan: Plan { target, leading, spelling, search }, .. } = state(node);
        let plan = (*node).ss.ps.plan;
        let index = pg_sys::get_rel_name(target.index.into());
        if !index.is_null() {
            pg_sys::ExplainPropertyText(c"Index".as_ptr(), index, output);
        }
        if !leading.is_empty() || !search.0.is_empty() {
            let mut expressions = items((*plan.cast::<pg_sys::CustomScan>()).custom_exprs);
            let conditions = expressions.nth(USED).expect("every plan has it");
            let context = pg_sys::set_deparse_context_plan((*output).deparse_cxt, plan, ancestors);
            let text = pg_sys::deparse_expression(conditions, context, (*output).verbose, false);
            pg_sys::ExplainPropertyText(c"Index Cond".as_ptr(), text, output);
        }
        if let Some(order) = target.demand.order() {
            let sequence =
                if search.has_one_prefix(spelling) { Sequence::ByTime } else { order.sequence };
            let text = match (sequence, order.descending) {
                (Sequence::ByTime, false) => c"oldest first",
                (Sequence::ByTime, true) => c"newest first",
                (Sequence::ByKey, false) => c"by service, oldest first",
                (Sequence::ByKey, true) => c"by service descending, newest first",
            };
            pg_sys::ExplainPropertyText(c"Order".as_ptr(), text.as_ptr(), output);
        }
    }
}
