//! The path and the plan of the scan across services. `executor` runs the plan.

use std::ptr::null_mut;

use pgrx::PgBox;
use pgrx::pg_sys::{self, CustomPath, List, NodeTag, PlannerInfo, RelOptInfo};

use super::cost::{self, Prices, Sizes, Work};
use super::expr::Expr;
use super::index::Index;
use super::joins::Outer;
use super::matching::Match;
use super::query::Query;
use super::restrictions::Restrictions;
use super::table::{Clause, Table};
use crate::pg::compat;
use crate::pg::executor::{self, Equality, Plan, Target};
use crate::pg::list::list;
use crate::pg::process::ProcessLocal;
use crate::search::{Order, Source};

static METHODS: ProcessLocal<pg_sys::CustomPathMethods> = ProcessLocal(pg_sys::CustomPathMethods {
    CustomName: executor::NAME.as_ptr(),
    PlanCustomPath: Some(plan),
    ReparameterizeCustomPathByChild: None,
});

/// The scan is a kind of index scan, so it goes when those are turned off.
pub fn is_allowed(index: Index) -> bool {
    !index.is_hypothetical() && index.table.get(compat::allows_index_scans)
}

/// The clauses that the scan applies itself.
fn answered<'p>(found: &Match<'p>) -> Vec<Clause<'p>> {
    let exact = found.ours.iter().filter(|it| it.condition.is_exact).map(|it| it.clause);
    exact.chain(found.prefix().into_iter().flatten().map(|it| it.clause)).collect()
}

/// `order` comes with the number of sort keys that it gives.
pub fn add_path<'p>(
    found: &Match<'p>,
    outer: Outer<'p>,
    order: Option<(Order, usize)>,
    work: &Work,
) {
    let (index, table) = (found.index, found.index.table);
    let (root, rel) = (table.query.root, table.rel);
    let answered = answered(found);
    let mut filters = [table.filters(), table.joins_with(outer)].concat();
    filters.retain(|filter| !answered.contains(filter));
    let sizes = Sizes {
        tuples: table.tuples(),
        table_pages: table.pages(),
        index_pages: index.pages(),
        index_height: index.height(),
    };
    let parameters = table.parameters(outer);
    let target = Target {
        index: index.oid().to_u32(),
        position: found.position,
        order: order.map(|(order, _)| order),
        is_for_all_rows: order.is_none() && parameters.is_none() && table.query.wants_all_rows(),
    };

    // SAFETY: the path is filled in as the planner fills in one for an index.
    unsafe {
        let (mut random_page, mut next_page, mut filtering) =
            (0.0, 0.0, pg_sys::QualCost::default());
        pg_sys::get_tablespace_page_costs((*rel).reltablespace, &mut random_page, &mut next_page);
        pg_sys::cost_qual_eval(&mut filtering, Clause::list(&filters), root);
        let prices = Prices {
            random_page,
            next_page,
            operator: pg_sys::cpu_operator_cost,
            index_tuple: pg_sys::cpu_index_tuple_cost,
            row: pg_sys::cpu_tuple_cost + filtering.per_tuple,
            pages_read: &|visits, pages| {
                pg_sys::index_pages_fetched(visits, pages as u32, sizes.index_pages, root)
            },
        };
        let cost =
            cost::across_services(work, target.order.map(|order| order.sequence), &sizes, &prices);
        let output = (*(*rel).reltarget).cost;

        let mut custom = PgBox::<CustomPath>::alloc_node(NodeTag::T_CustomPath);
        custom.flags = pg_sys::CUSTOMPATH_SUPPORT_BACKWARD_SCAN | compat::SUPPORTS_PROJECTION;
        custom.custom_private = executor::pack(&target);
        custom.methods = &METHODS.0;
        let path = &mut custom.path;
        path.pathtype = NodeTag::T_CustomScan;
        path.parent = rel;
        path.pathtarget = (*rel).reltarget;
        path.param_info = parameters.unwrap_or(null_mut());
        path.parallel_safe = (*rel).consider_parallel;
        path.rows = path.param_info.as_ref().map_or((*rel).rows, |info| info.ppi_rows);
        path.startup_cost = cost.startup + filtering.startup + output.startup;
        path.total_cost =
            cost.total + filtering.startup + output.startup + output.per_tuple * path.rows;
        path.pathkeys = table.first_pathkeys(order.map_or(0, |(_, sort_keys)| sort_keys));
        pg_sys::add_path(rel, custom.into_pg().cast());
    }
}

/// Reads the clauses again, because a join of partitions rewrites them after the path is made.
#[pgrx::pg_guard]
unsafe extern "C-unwind" fn plan(
    root: *mut PlannerInfo,
    rel: *mut RelOptInfo,
    path: *mut CustomPath,
    targets: *mut List,
    clauses: *mut List,
    _children: *mut List,
) -> *mut pg_sys::Plan {
    // SAFETY: PostgreSQL passes a path that `add_path` made, and the clauses in the order in which
    // they must run.
    unsafe {
        let query = Query::if_ours(root).expect("the query has a path of ours");
        let table = Table::new(&query, rel);
        let target: Target = executor::unpack((*path).custom_private);
        let mut filters = Clause::all(clauses);
        let restrictions = Restrictions::read(table, &filters, Source::Query);
        let indexes =
            table.btrees().into_iter().filter(|index| index.oid().to_u32() == target.index);
        let mut matches = indexes.flat_map(|index| Match::all(index, &restrictions));
        let found =
            matches.find(|it| it.position == target.position).expect("the path's index is there");
        let prefix = found.prefix().expect("the path's leading columns are fixed");

        let answered = answered(&found);
        let used = prefix.iter().map(|it| it.clause).chain(found.ours.iter().map(|it| it.clause));
        let all_of = |clauses: Vec<Clause>| {
            Expr::new(pg_sys::make_ands_explicit(list(
                clauses.iter().map(|it| it.expr().raw::<pg_sys::Expr>()),
            )))
        };
        let mut expressions = vec![all_of(answered.clone()), all_of(used.collect())];
        let mut place_of = |value| {
            expressions.push(value);
            expressions.len() - 1
        };
        let prefix = prefix.iter().map(|it| Equality {
            operator: it.operation.operator.to_u32(),
            value: place_of(it.operation.right),
        });
        let plan = Plan { target, prefix: prefix.collect(), search: found.search().map(place_of) };
        filters.retain(|filter| !answered.contains(filter));

        let mut scan = PgBox::<pg_sys::CustomScan>::alloc_node(NodeTag::T_CustomScan);
        scan.scan.scanrelid = table.number();
        scan.scan.plan.targetlist = targets;
        scan.scan.plan.qual = pg_sys::extract_actual_clauses(Clause::list(&filters), false);
        scan.flags = (*path).flags;
        scan.custom_exprs = list(expressions.into_iter().map(|it| it.copy().raw::<pg_sys::Expr>()));
        scan.custom_private = executor::pack(&plan);
        scan.methods = executor::methods();
        scan.into_pg().cast()
    }
}
