//! The path and the plan of our own scan. `executor` runs the plan.

use std::sync::OnceLock;

use pgrx::PgBox;
use pgrx::pg_sys::{self, CustomPath, List, NodeTag, RelOptInfo};

use super::path::{Partial, may_run_in_parallel};
use super::{Expr, Index, IndexClause, IndexColumn, Outer, Path, PlannerInfo, Restriction, Table};
use crate::pg::executor::{self, Equality, Plan, Target};
use crate::pg::sys::compat;
use crate::pg::sys::list::list;
use crate::search::{Cost, Demand, Prices, Search, Spelling};

static mut METHODS: pg_sys::CustomPathMethods = pg_sys::CustomPathMethods {
    CustomName: executor::NAME.as_ptr(),
    PlanCustomPath: Some(plan),
    ReparameterizeCustomPathByChild: None,
};

/// What a path of our own scan promises, and what it may do to keep that.
pub struct OurScan {
    pub demand: Demand,
    /// How many of the wanted sort keys it gives.
    pub sort_keys: usize,
    pub cost: Cost,
    /// Whether it may give rows from the index alone.
    pub may_skip_table: bool,
    /// Whether parallel workers may share it.
    pub may_share: bool,
}

/// What steers one scan.
pub struct Steering<'p> {
    /// An equality for each column before the key.
    pub leading: Vec<IndexClause<'p>>,
    pub spelling: Spelling,
    pub search: Search<Expr<'p>>,
    /// The restrictions that all this comes from, and those of them that it answers exactly.
    pub used: Vec<Restriction<'p>>,
    pub answered: Vec<Restriction<'p>>,
}

/// Reads the restrictions again for the path that has won, because a join of partitions rewrites them
/// after the path is made.
pub type Steer = for<'p> fn(IndexColumn<'p>, &[Restriction<'p>]) -> Option<Steering<'p>>;
pub(super) static STEER: OnceLock<Steer> = OnceLock::new();

impl<'p> Index<'p> {
    /// PostgreSQL's settings, for a scan of this index with these filters.
    pub fn prices(self, filters: &[Restriction<'p>]) -> Prices<'p> {
        let root = self.table.root.raw;
        let index_pages = self.pages();
        let mut random_page = 0.0;
        let mut next_page = 0.0;
        let mut filtering = pg_sys::QualCost::default();
        // SAFETY: these only read settings, walk the filters and compute. The root lasts for `'p`.
        unsafe {
            let tablespace = (*self.table.rel).reltablespace;
            pg_sys::get_tablespace_page_costs(tablespace, &mut random_page, &mut next_page);
            pg_sys::cost_qual_eval(&mut filtering, Restriction::list(filters), root);
            Prices {
                random_page,
                next_page,
                operator: pg_sys::cpu_operator_cost,
                index_tuple: pg_sys::cpu_index_tuple_cost,
                row: pg_sys::cpu_tuple_cost + filtering.per_tuple,
                startup: filtering.startup,
                pages_read: Box::new(move |visits, pages| {
                    pg_sys::index_pages_fetched(visits, pages as u32, index_pages, root)
                }),
            }
        }
    }
}

impl<'p> Path<'p> {
    /// Panics unless the column can hold IDs.
    pub fn custom(key: IndexColumn<'p>, outer: Outer<'p>, scan: OurScan) -> Self {
        let OurScan { demand, sort_keys, cost, may_skip_table, may_share } = scan;
        let table = outer.table;
        let rel = table.rel;
        assert!(key.index.allows_our_scan() && key.index.table.rel == rel);
        assert!(key.held().is_some());
        assert!(demand == Demand::AllRows && sort_keys == 0 || !may_skip_table && !may_share);
        let target = Target {
            index: key.index.oid().to_u32(),
            position: key.position,
            demand,
            may_skip_table,
        };
        // SAFETY: the path is filled in as the planner fills in one for an index.
        unsafe {
            let mut custom = PgBox::<CustomPath>::alloc_node(NodeTag::T_CustomPath);
            custom.flags = pg_sys::CUSTOMPATH_SUPPORT_BACKWARD_SCAN | compat::SUPPORTS_PROJECTION;
            custom.custom_private = executor::pack(&target);
            custom.methods = &raw const METHODS;
            let path = &mut custom.path;
            let output = (*(*rel).reltarget).cost;
            path.pathtype = NodeTag::T_CustomScan;
            path.parent = rel;
            path.pathtarget = (*rel).reltarget;
            path.param_info = outer.parameters();
            path.parallel_safe = (*rel).consider_parallel;
            path.rows = path.param_info.as_ref().map_or((*rel).rows, |info| info.ppi_rows);
            path.startup_cost = cost.startup + output.startup;
            path.total_cost = cost.total + output.startup + output.per_tuple * path.rows;
            path.pathkeys = list(table.pathkeys().take(sort_keys));

            let is_shared = may_share && may_run_in_parallel(outer);
            let partial = if is_shared { partial(&custom, key.index) } else { Partial::None };
            let whole = key.index.allowed_scans().nonpartial.then(|| custom.into_pg().cast());
            Self { table, whole, partial }
        }
    }
}

/// The same scan in parallel workers, if it is large enough for any. As in `cost_index`, they share only
/// the work on each row.
fn partial(whole: &CustomPath, index: Index) -> Partial {
    let table = index.table;
    let fraction = (whole.path.rows / table.tuples().max(1.0)).min(1.0);
    // SAFETY: these compute from settings, and the copy shares only what no one changes.
    unsafe {
        let workers = pg_sys::compute_parallel_worker(
            table.rel,
            whole.path.rows.min(table.pages()),
            fraction * index.pages(),
            pg_sys::max_parallel_workers_per_gather,
        );
        if workers <= 0 {
            return Partial::None;
        }
        let mut custom = PgBox::<CustomPath>::alloc_node(NodeTag::T_CustomPath);
        *custom = *whole;
        let path = &mut custom.path;
        path.parallel_aware = true;
        path.parallel_workers = workers;
        path.rows = pg_sys::clamp_row_est(whole.path.rows / parallel_divisor(workers));
        let per_row = pg_sys::cpu_tuple_cost + (*path.pathtarget).cost.per_tuple;
        let saving = per_row * (whole.path.rows - path.rows);
        path.total_cost = (path.total_cost - saving).max(path.startup_cost);
        Partial::Custom(custom.into_pg().cast())
    }
}

/// How many processes' work a parallel scan gets. This is `get_parallel_divisor`.
fn parallel_divisor(workers: i32) -> f64 {
    let workers = f64::from(workers);
    // SAFETY: it is a setting.
    let leader =
        if unsafe { pg_sys::parallel_leader_participation } { 1.0 - 0.3 * workers } else { 0.0 };
    workers + leader.max(0.0)
}

#[pgrx::pg_guard]
unsafe extern "C-unwind" fn plan(
    root: *mut pg_sys::PlannerInfo,
    rel: *mut RelOptInfo,
    path: *mut CustomPath,
    targets: *mut List,
    restrictions: *mut List,
    _children: *mut List,
) -> *mut pg_sys::Plan {
    // SAFETY: PostgreSQL passes a path that `Path::custom` made, and the restrictions in the order in which
    // they must run.
    unsafe {
        let root = PlannerInfo::if_ours(root).expect("the query has a path of ours");
        let table = Table::new(&root, rel);
        let mut filters = Restriction::all(restrictions);
        let target: Target = executor::unpack((*path).custom_private);
        let is_target = |index: &Index| index.oid().to_u32() == target.index;
        let index =
            Index::all(table).into_iter().find(is_target).expect("the path's index is there");
        let key = index.columns()[target.position];
        let steer = STEER.get().expect("the rules are installed");
        let steering = steer(key, &filters).expect("the path's search is there");
        filters.retain(|filter| !steering.answered.contains(filter));
        let (plan, expressions) = checked_plan(target, key, steering);

        let mut scan = PgBox::<pg_sys::CustomScan>::alloc_node(NodeTag::T_CustomScan);
        scan.scan.scanrelid = table.number();
        scan.scan.plan.targetlist = targets;
        scan.scan.plan.qual = pg_sys::extract_actual_clauses(Restriction::list(&filters), false);
        scan.flags = (*path).flags;
        scan.custom_exprs = list(expressions.iter().map(|expr| expr.raw::<pg_sys::Expr>()));
        scan.custom_private = executor::pack(&plan);
        scan.methods = executor::methods();
        scan.into_pg().cast()
    }
}

/// The executor's plan, and the expressions that it refers to by their places. Panics unless the spelling fits
/// the column's type, each value is fixed, and each column before the key has an equality of its own.
///
/// The executor reads a search's value by that value's own type, and refuses a type that it does not know.
fn checked_plan<'p>(
    target: Target,
    key: IndexColumn<'p>,
    Steering { leading, spelling, search, used, answered }: Steering<'p>,
) -> (Plan, Vec<Expr<'p>>) {
    let is_uuid = key.held().is_some_and(|column| column.kind == pg_sys::UUIDOID);
    assert_eq!(spelling == Spelling::Uuid, is_uuid);
    assert_eq!(leading.len(), key.position);
    let mut expressions = vec![all_of(&answered), all_of(&used)];
    let mut place_of = |value| {
        assert!(key.index.table.is_fixed(value));
        expressions.push(value);
        expressions.len() - 1
    };
    let mut equalities = Vec::new();
    for (position, clause) in leading.iter().enumerate() {
        assert!(clause.fixes(position) && std::ptr::eq(clause.column.index.info, key.index.info));
        let equality = clause.equality.expect("it fixes its column");
        let operator = equality.operator().to_u32();
        equalities.push(Equality { operator, value: place_of(equality.right()) });
    }
    let search = search.map(&mut place_of);
    (Plan { target, leading: equalities, spelling, search }, expressions)
}

fn all_of<'p>(restrictions: &[Restriction<'p>]) -> Expr<'p> {
    let clauses = restrictions.iter().map(|restriction| restriction.expr().raw::<pg_sys::Expr>());
    // SAFETY: all are conditions, and the result is in the planner's memory as they are.
    unsafe { Expr::new(pg_sys::make_ands_explicit(list(clauses))) }
}
