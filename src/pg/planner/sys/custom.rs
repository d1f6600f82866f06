//! The path and the plan of our own scan. `executor` runs the plan.

use std::sync::OnceLock;

use pgrx::PgBox;
use pgrx::pg_sys::{self, CustomPath, List, NodeTag, PlannerInfo, RelOptInfo};

use super::path::Partial;
use super::{Expr, Index, IndexClause, IndexColumn, Outer, Path, Query, Restriction, Table};
use crate::pg::compat;
use crate::pg::executor::{self, Equality, Plan, Target};
use crate::pg::list::list;
use crate::search::{Demand, Search, Spelling};

static mut METHODS: pg_sys::CustomPathMethods = pg_sys::CustomPathMethods {
    CustomName: executor::NAME.as_ptr(),
    PlanCustomPath: Some(plan),
    ReparameterizeCustomPathByChild: None,
};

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

/// PostgreSQL's settings, for a scan of one index.
pub struct Prices<'p> {
    pub random_page: f64,
    pub next_page: f64,
    pub operator: f64,
    pub index_tuple: f64,
    /// Of taking a row from the table and filtering it.
    pub row: f64,
    /// Of the filters' own start.
    pub startup: f64,
    index: Index<'p>,
}

impl<'p> Prices<'p> {
    pub fn new(index: Index<'p>, filters: &[Restriction<'p>]) -> Self {
        let (mut random_page, mut next_page, mut filtering) =
            (0.0, 0.0, pg_sys::QualCost::default());
        // SAFETY: these only read settings and walk the filters.
        unsafe {
            pg_sys::get_tablespace_page_costs(
                (*index.table.rel).reltablespace,
                &mut random_page,
                &mut next_page,
            );
            pg_sys::cost_qual_eval(
                &mut filtering,
                Restriction::list(filters),
                index.table.query.root,
            );
            Self {
                random_page,
                next_page,
                operator: pg_sys::cpu_operator_cost,
                index_tuple: pg_sys::cpu_index_tuple_cost,
                row: pg_sys::cpu_tuple_cost + filtering.per_tuple,
                startup: filtering.startup,
                index,
            }
        }
    }

    /// How many pages so many random visits read from a relation of so many pages, given the cache.
    pub fn pages_read(&self, visits: f64, pages: f64) -> f64 {
        let root = self.index.table.query.root;
        // SAFETY: it only computes.
        unsafe { pg_sys::index_pages_fetched(visits, pages as u32, self.index.pages(), root) }
    }
}

impl<'p> Path<'p> {
    /// Our scan of this column, which claims to give so many of the wanted sort keys.
    pub fn custom(
        key: IndexColumn<'p>,
        outer: Outer<'p>,
        (demand, sort_keys): (Demand, usize),
        (startup, total): (f64, f64),
    ) -> Self {
        let (table, rel) = (outer.table, outer.table.rel);
        assert!(key.index.allows_our_scan() && key.index.table.rel == rel);
        let target = Target { index: key.index.oid().to_u32(), position: key.position, demand };
        // SAFETY: the path is filled in as the planner fills in one for an index.
        unsafe {
            let mut custom = PgBox::<CustomPath>::alloc_node(NodeTag::T_CustomPath);
            custom.flags = pg_sys::CUSTOMPATH_SUPPORT_BACKWARD_SCAN | compat::SUPPORTS_PROJECTION;
            custom.custom_private = executor::pack(&target);
            custom.methods = &raw const METHODS;
            let (path, output) = (&mut custom.path, (*(*rel).reltarget).cost);
            path.pathtype = NodeTag::T_CustomScan;
            path.parent = rel;
            path.pathtarget = (*rel).reltarget;
            path.param_info = outer.parameters();
            path.parallel_safe = (*rel).consider_parallel;
            path.rows = path.param_info.as_ref().map_or((*rel).rows, |info| info.ppi_rows);
            path.startup_cost = startup + output.startup;
            path.total_cost = total + output.startup + output.per_tuple * path.rows;
            path.pathkeys = list(table.pathkeys().take(sort_keys));
            Self { table, whole: custom.into_pg().cast(), partial: Partial::None }
        }
    }
}

#[pgrx::pg_guard]
unsafe extern "C-unwind" fn plan(
    root: *mut PlannerInfo,
    rel: *mut RelOptInfo,
    path: *mut CustomPath,
    targets: *mut List,
    restrictions: *mut List,
    _children: *mut List,
) -> *mut pg_sys::Plan {
    // SAFETY: PostgreSQL passes a path that `Path::custom` made, and the restrictions in the order in which
    // they must run. The executor gets only fixed values, and operators of the index's own columns.
    unsafe {
        let query = Query::if_ours(root).expect("the query has a path of ours");
        let (table, mut filters) = (Table::new(&query, rel), Restriction::all(restrictions));
        let target: Target = executor::unpack((*path).custom_private);
        let index =
            Index::all(table).into_iter().find(|index| index.oid().to_u32() == target.index);
        let steering =
            index.and_then(|index| STEER.get()?(index.columns()[target.position], &filters));
        let Steering { leading, spelling, search, used, answered } =
            steering.expect("the path's search is there");

        let all_of = |all: &[Restriction]| {
            Expr::new(pg_sys::make_ands_explicit(list(
                all.iter().map(|it| it.expr().raw::<pg_sys::Expr>()),
            )))
        };
        let mut expressions = vec![all_of(&answered), all_of(&used)];
        let mut place_of = |value| {
            assert!(table.is_fixed(value));
            expressions.push(value);
            expressions.len() - 1
        };
        let fixing = |position: usize| {
            let clause = &leading[position];
            assert!(clause.fixes(position) && clause.column.index.oid().to_u32() == target.index);
            let equality = clause.equality?;
            Some(Equality {
                operator: equality.operator().to_u32(),
                value: place_of(equality.right()),
            })
        };
        let leading = (0..target.position).filter_map(fixing).collect();
        let plan = Plan { leading, spelling, search: search.map(&mut place_of), target };
        filters.retain(|filter| !answered.contains(filter));

        let mut scan = PgBox::<pg_sys::CustomScan>::alloc_node(NodeTag::T_CustomScan);
        scan.scan.scanrelid = table.number();
        scan.scan.plan.targetlist = targets;
        scan.scan.plan.qual = pg_sys::extract_actual_clauses(Restriction::list(&filters), false);
        scan.flags = (*path).flags;
        scan.custom_exprs = list(expressions.into_iter().map(|it| it.copy().raw::<pg_sys::Expr>()));
        scan.custom_private = executor::pack(&plan);
        scan.methods = executor::methods();
        scan.into_pg().cast()
    }
}
