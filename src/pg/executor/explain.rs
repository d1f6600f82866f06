//! What EXPLAIN shows of the scan.

use std::ptr::null;

use pgrx::pg_sys::{self, CustomScanState, ExplainState, List};

use super::{Plan, USED};
use crate::pg::sys::list::items;
use crate::search::Sequence;

/// # Safety
///
/// `node` is one of ours with this plan, and the pointers are those of `ExplainCustomScan`.
pub unsafe fn show(
    node: &CustomScanState,
    Plan { target, leading, spelling, search }: &Plan,
    is_index_only: bool,
    ancestors: *mut List,
    output: *mut ExplainState,
) {
    // SAFETY: the conditions are shown as PostgreSQL shows a scan's.
    unsafe {
        let index = pg_sys::get_rel_name(target.index.into());
        if !index.is_null() {
            pg_sys::ExplainPropertyText(c"Index".as_ptr(), index, output);
        }
        if !leading.is_empty() || !search.0.is_empty() {
            let plan = node.ss.ps.plan;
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
        if is_index_only {
            pg_sys::ExplainPropertyBool(c"Index Only".as_ptr(), true, output);
            if let Some(counts) = node.ss.ps.instrument.as_ref().filter(|_| (*output).analyze) {
                let fetches = counts.ntuples2;
                pg_sys::ExplainPropertyFloat(c"Heap Fetches".as_ptr(), null(), fetches, 0, output);
            }
        }
    }
}
