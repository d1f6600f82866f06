//! A running scan: the values of one pass, and its rows one by one.

use std::ptr::null_mut;

use pgrx::PgMemoryContexts;
use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, Datum, ExprContext, ExprState, Oid, ScanState, TupleTableSlot};

use super::btree::{Btree, Fetched};
use super::history::History;
use super::index_only::IndexOnly;
use super::page::Page;
use super::parallel::Shares;
use super::{ANSWERED, Plan, USED, unpack};
use crate::pg::sys::list::{items, numbered};
use crate::pg::sys::values;
use crate::search::{Demand, Found, Row, Scan, Search, Span, Value};

/// Beside more rows than this, finding the ranges again takes little time.
const MOST_ROWS_REPLAYED: f64 = 5000.0;

pub struct State {
    node: *mut ScanState,
    plan: Plan,
    /// The plan's `custom_exprs`, ready to run. That at [`USED`] is null, since only EXPLAIN shows it. So is
    /// that at [`ANSWERED`], except in the copy of the node that `EvalPlanQualStart` makes to test a changed row.
    expressions: Vec<*mut ExprState>,
    /// Holds the values of one pass.
    context: *mut ExprContext,
    index: pg_sys::Relation,
    index_only: Option<IndexOnly>,
    /// `None` unless the query takes all rows.
    page: Option<Page>,
    /// Null unless other processes take part.
    shares: *const Shares,
    /// `None` until the first row is asked for.
    btree: Option<Btree>,
    /// `None` until a pass asks for its first row.
    search: Option<Search<Value>>,
    /// Of the whole search, or of this process's current share.
    scan: Option<Scan>,
    history: Option<History>,
}

impl State {
    /// # Safety
    ///
    /// `node` is one of ours that is being started with these flags, and outlasts the result.
    pub unsafe fn begin(node: *mut ScanState, flags: u32) -> Self {
        // SAFETY: the node has a plan of ours, and PostgreSQL has opened its table.
        unsafe {
            let estate = (*node).ps.state;
            let custom = &*(*node).ps.plan.cast::<pg_sys::CustomScan>();
            let plan: Plan = unpack(custom.custom_private);
            let entry: &pg_sys::RangeTblEntry =
                numbered((*estate).es_range_table, custom.scan.scanrelid)
                    .expect("the scan has a table");
            let index = pg_sys::index_open(plan.target.index.into(), entry.rellockmode);

            let prepare = |(place, expression): (usize, *mut pg_sys::Expr)| {
                if place == USED || place == ANSWERED && (*estate).es_epq_active.is_null() {
                    return null_mut();
                }
                // A value is computed with no row at hand. Another table's columns are parameters by now.
                assert!(place == ANSWERED || !pg_sys::contain_var_clause(expression.cast()));
                pg_sys::ExecInitExpr(expression, &raw mut (*node).ps)
            };
            let plan_node = &custom.scan.plan;
            let is_worth_replay = flags & pg_sys::EXEC_FLAG_REWIND != 0
                && plan_node.plan_rows <= MOST_ROWS_REPLAYED
                && !plan_node.parallel_aware;
            let repeats_rows = is_worth_replay || flags & pg_sys::EXEC_FLAG_BACKWARD != 0;
            let takes_all = plan.target.demand == Demand::AllRows && !repeats_rows;
            let may_skip_table = takes_all && plan.target.may_skip_table;
            Self {
                node,
                plan,
                expressions: items(custom.custom_exprs).enumerate().map(prepare).collect(),
                context: pg_sys::CreateExprContext(estate),
                index,
                index_only: may_skip_table.then(|| IndexOnly::new(&*node, index)).flatten(),
                page: takes_all.then(|| Page::new(&*node, index)).flatten(),
                shares: std::ptr::null(),
                btree: None,
                search: None,
                scan: None,
                history: repeats_rows.then(|| History::begin(estate)),
            }
        }
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn is_index_only(&self) -> bool {
        self.index_only.is_some()
    }

    /// # Safety
    ///
    /// `shares` lasts for as long as the node is asked for rows, or until the next call.
    pub unsafe fn take_part_in(&mut self, shares: *const Shares) {
        self.shares = shares;
    }

    /// Puts the next row that the query sees into the node's slot. At the end, it clears the slot.
    #[inline(always)]
    pub fn advance(&mut self, forward: bool) -> Option<()> {
        if self.page.as_mut().is_some_and(Page::store_next) {
            return Some(());
        }
        loop {
            let is_stored = match self.find(forward) {
                Some(Found::Entry) => {
                    // SAFETY: both are of this node.
                    unsafe { self.btree.as_mut()?.store_entry(self.index_only.as_mut()?) };
                    true
                }
                Some(Found::Row(row)) => self.fetch(row),
                None => {
                    self.let_go();
                    self.scan = Some(self.next_scan()?);
                    false
                }
            };
            if is_stored {
                return Some(());
            }
            pgrx::check_for_interrupts!();
        }
    }

    #[inline(always)]
    fn find(&mut self, forward: bool) -> Option<Found> {
        let scan = self.scan.as_mut()?;
        let btree = self.btree.as_mut()?;
        match &mut self.history {
            Some(history) => history.step(forward, || scan.next_row(btree)).map(Found::Row),
            None => scan.next(btree),
        }
    }

    /// Whether the query sees a version of the row, which is then in the node's slot.
    #[inline(never)]
    fn fetch(&mut self, row: Row) -> bool {
        let (Some(scan), Some(btree)) = (&mut self.scan, &mut self.btree) else { return false };
        if let Some(index_only) = &mut self.index_only {
            index_only.forget_slot();
        }
        let fetched = btree.fetch(row);
        let mut fetches = 1.0;
        match (fetched, &mut self.page) {
            (Fetched::Visible, Some(page)) => {
                let rows = scan.rest_of_page(row.page());
                fetches += rows.len() as f64;
                // SAFETY: the row was just fetched.
                unsafe { page.read(rows) }
            }
            (Fetched::Dead, _) => scan.found_dead(),
            _ => {}
        }
        // SAFETY: the node is live. This is `InstrCountTuples2`.
        if let Some(counts) = unsafe { (*self.node).ps.instrument.as_mut() } {
            counts.ntuples2 += fetches;
        }
        fetched == Fetched::Visible
    }

    /// Drops the row in the node's slot, and what keeps it.
    #[inline(never)]
    fn let_go(&mut self) {
        // SAFETY: the node is live, and every kind of slot has this function. This is `ExecClearTuple`.
        unsafe {
            let slot = (*self.node).ss_ScanTupleSlot;
            let clear = (*(*slot).tts_ops).clear.expect("a slot can be cleared");
            pg_guard_ffi_boundary(|| clear(slot));
        }
        if let Some(index_only) = &mut self.index_only {
            index_only.forget_slot();
        }
        if let Some(page) = &mut self.page {
            page.release();
        }
    }

    /// A pass has one scan, or one for each share that this process takes.
    #[inline(never)]
    fn next_scan(&mut self) -> Option<Scan> {
        // SAFETY: the promise of `take_part_in`.
        let shares = unsafe { self.shares.as_ref() };
        match self.search {
            None => self.search = Some(self.compute_values()),
            Some(_) if shares.is_none() => return None,
            Some(_) => {}
        }
        let search = self.search.as_ref()?;
        let btree = self.btree.as_mut()?;
        let Plan { spelling, target, .. } = &self.plan;
        // SAFETY: it is a setting.
        let memory = unsafe { pg_sys::work_mem } as usize * 1024;
        let mut scan = Scan::new(search, spelling, target.demand, memory);
        if let Some(shares) = shares {
            scan.keep_to(shares.take(|| Span::sample(search, spelling, btree))?);
        }
        if self.index_only.is_some() {
            scan.skip_table();
        }
        Some(scan)
    }

    /// Fixes the columns before the key for one pass, and gives its search.
    fn compute_values(&mut self) -> Search<Value> {
        let is_index_only = self.is_index_only();
        let Self { node, plan, expressions, context, index, .. } = self;
        // SAFETY: the expressions read no row, and each equality's value has the type that its operator takes.
        unsafe {
            pg_sys::ReScanExprContext(*context);
            let btree = self
                .btree
                .get_or_insert_with(|| Btree::begin(&**node, *index, plan, is_index_only));
            let compute = |place: usize| {
                let kind = pg_sys::getBaseType(pg_sys::exprType((*expressions[place]).expr.cast()));
                (evaluate(expressions[place], *context), kind)
            };
            PgMemoryContexts::For((**context).ecxt_per_tuple_memory).switch_to(|_| {
                for (position, equality) in plan.leading.iter().enumerate() {
                    let (value, kind) = compute(equality.value);
                    btree.fix_column(position, value.map(|value| detoasted(value, kind)));
                }
                plan.search.map(&mut |place| {
                    let (value, kind) = compute(place);
                    values::of_search(value, kind)
                })
            })
        }
    }

    /// Whether a row passes the restrictions that the scan applies in the filter's stead.
    ///
    /// # Safety
    ///
    /// The slot has a row of the node's table.
    pub unsafe fn passes(&self, slot: *mut TupleTableSlot) -> bool {
        // SAFETY: the caller's promise, and the node is live.
        let answer = unsafe {
            let context = (*self.node).ps.ps_ExprContext;
            (*context).ecxt_scantuple = slot;
            evaluate(self.expressions[ANSWERED], context)
        };
        answer.is_some_and(|answer| answer.value() != 0)
    }

    /// With the same parameters it gives the rows again from its history, and so finds its ranges only once.
    pub fn rescan(&mut self) {
        self.let_go();
        // SAFETY: the node is live.
        let has_same_parameters = unsafe { (*self.node).ps.chgParam.is_null() };
        if let Some(history) = self.history.as_mut().filter(|_| has_same_parameters) {
            return history.rewind();
        }
        self.search = None;
        self.scan = None;
        if let Some(history) = &mut self.history {
            history.clear();
        }
    }

    /// The index stays locked, as the table does.
    ///
    /// # Safety
    ///
    /// The state is not used again.
    pub unsafe fn end(&mut self) {
        self.let_go();
        if let Some(history) = self.history.take() {
            history.end();
        }
        if let Some(btree) = self.btree.take() {
            btree.end();
        }
        // SAFETY: the caller's promise.
        unsafe { pg_sys::index_close(self.index, pg_sys::NoLock as _) };
    }
}

/// This is `ExecEvalExprSwitchContext`.
///
/// # Safety
///
/// Both are live, and the context has whatever row the expression reads.
unsafe fn evaluate(expression: *mut ExprState, context: *mut ExprContext) -> Option<Datum> {
    let mut is_null = false;
    // SAFETY: the caller's promise.
    let datum = unsafe {
        let function = (*expression).evalfunc.expect("the expression is ready");
        let mut memory = PgMemoryContexts::For((*context).ecxt_per_tuple_memory);
        memory.switch_to(|_| pg_guard_ffi_boundary(|| function(expression, context, &mut is_null)))
    };
    (!is_null).then_some(datum)
}

/// Otherwise each comparison would fetch a toasted value again.
///
/// # Safety
///
/// `value` has the type `kind`.
unsafe fn detoasted(value: Datum, kind: Oid) -> Datum {
    // SAFETY: only a varlena has this length.
    unsafe {
        match pg_sys::get_typlen(kind) {
            -1 => pg_sys::pg_detoast_datum_packed(value.cast_mut_ptr()).into(),
            _ => value,
        }
    }
}
