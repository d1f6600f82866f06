//! A table's B-trees, the order that the query wants, and PostgreSQL's own kinds of path.

use std::ptr::null_mut;

use pgrx::PgBox;
use pgrx::pg_sys::ScanDirection::{BackwardScanDirection, ForwardScanDirection};
use pgrx::pg_sys::{self, IndexOptInfo, IndexPath, List, NodeTag, Oid, Path};

use super::expr::Expr;
use super::joins::Outer;
use super::table::{Clause, Table};
use crate::pg::collation::Collation;
use crate::pg::compat;
use crate::pg::list::{items, list};

/// In operator calls. Where an index's other columns seem to leave one row, as for a value that is
/// newer than the statistics, the planner's scan without our bounds would win by the cost of computing them.
const TIE_BREAK: f64 = 20.0;

#[derive(Clone, Copy)]
pub struct Index<'p> {
    pub table: Table<'p>,
    info: &'p IndexOptInfo,
}

/// A key column of an index, or one of the sort keys that the query wants.
#[derive(Clone, Copy)]
pub struct Sorting {
    pub family: Oid,
    pub collation: Collation,
    pub descending: bool,
    pub nulls_first: bool,
}

/// How an index answers one of the query's clauses.
#[derive(Clone)]
pub struct IndexClause<'p> {
    pub clause: Clause<'p>,
    pub position: usize,
    pub comparisons: Vec<Clause<'p>>,
    /// Otherwise the clause stays as a filter.
    pub is_exact: bool,
    /// Otherwise a sorted scan must do without it.
    pub keeps_order: bool,
}

/// A scan of an index that a bitmap could be made from.
#[derive(Clone, Copy)]
pub struct Bitmap<'p>(&'p IndexPath);

impl Bitmap<'_> {
    pub fn cost(self) -> f64 {
        self.0.indextotalcost
    }
}

impl<'p> Table<'p> {
    /// Those that hold all the rows that the query wants.
    pub fn btrees(self) -> Vec<Index<'p>> {
        // SAFETY: the list holds such structs.
        let all =
            unsafe { items::<IndexOptInfo>((*self.rel).indexlist).into_iter().map(|it| &*it) };
        let is_usable = |info: &&IndexOptInfo| {
            info.relam == pg_sys::BTREE_AM_OID
                && !info.sortopfamily.is_null()
                && (info.indpred.is_null() || info.predOK)
        };
        all.filter(is_usable).map(|info| Index { table: self, info }).collect()
    }

    fn pathkeys(self) -> Vec<*mut pg_sys::PathKey> {
        // SAFETY: the list holds pathkeys.
        unsafe { items((*self.query.root).query_pathkeys) }
    }

    pub(super) fn first_pathkeys(self, count: usize) -> *mut List {
        list(self.pathkeys().into_iter().take(count))
    }

    pub fn wanted_order(self) -> Vec<Sorting> {
        // SAFETY: each pathkey has a class.
        let describe = |key: *mut pg_sys::PathKey| unsafe {
            Sorting {
                family: (*key).pk_opfamily,
                collation: Collation((*(*key).pk_eclass).ec_collation),
                descending: compat::is_descending(&*key),
                nulls_first: (*key).pk_nulls_first,
            }
        };
        self.pathkeys().into_iter().map(describe).collect()
    }

    /// Whether this is the sort key at that place in [`Self::wanted_order`].
    pub fn is_sort_key(self, place: usize, expr: Expr<'p>) -> bool {
        // SAFETY: this only compares expressions.
        unsafe {
            let class = (*self.pathkeys()[place]).pk_eclass;
            !pg_sys::find_ec_member_matching_expr(class, expr.raw(), (*self.rel).relids).is_null()
        }
    }

    /// Offers to read the rows that any of the scans finds. They must include all that the query wants.
    pub fn add_bitmap_path(self, scans: &[Bitmap<'p>], outer: Outer<'p>) {
        let (root, rel) = (self.query.root, self.rel);
        let scans: Vec<_> =
            scans.iter().map(|scan| (&raw const *scan.0).cast::<Path>().cast_mut()).collect();
        // SAFETY: the steps that the planner takes for an index. These scans are in no list of paths,
        // so none is freed.
        unsafe {
            let bitmap = match scans[..] {
                [only] => only,
                _ => pg_sys::create_bitmap_or_path(root, rel, list(scans)).cast(),
            };
            let path =
                pg_sys::create_bitmap_heap_path(root, rel, bitmap, outer.0, self.loops(outer), 0);
            pg_sys::add_path(rel, path.cast());
            if self.may_run_in_parallel(outer) {
                pg_sys::create_partial_bitmap_paths(root, rel, bitmap);
            }
        }
    }

    fn may_run_in_parallel(self, outer: Outer<'p>) -> bool {
        self.get(|rel| rel.consider_parallel) && self.parameters(outer).is_none()
    }
}

impl<'p> Index<'p> {
    pub fn oid(self) -> Oid {
        self.info.indexoid
    }

    pub fn is_unique(self) -> bool {
        self.info.unique
    }

    pub fn pages(self) -> f64 {
        self.info.pages.into()
    }

    pub fn height(self) -> f64 {
        self.info.tree_height.max(0).into()
    }

    /// Whether it only exists in the planner, for an extension that tries out indexes.
    pub fn is_hypothetical(self) -> bool {
        self.info.hypothetical
    }

    /// What each key column holds, and how it sorts.
    pub fn columns(self) -> Vec<(Expr<'p>, Sorting)> {
        let info = self.info;
        // SAFETY: a usable B-tree has these arrays and a target entry for each key column.
        let column = |(position, entry): (usize, *mut pg_sys::TargetEntry)| unsafe {
            let sorting = Sorting {
                family: *info.sortopfamily.add(position),
                collation: Collation(*info.indexcollations.add(position)),
                descending: *info.reverse_sort.add(position),
                nulls_first: *info.nulls_first.add(position),
            };
            (Expr::new((*entry).expr), sorting)
        };
        // SAFETY: the list holds such entries.
        let entries = unsafe { items(info.indextlist) };
        entries.into_iter().take(info.nkeycolumns as usize).enumerate().map(column).collect()
    }

    /// Whether the index holds every column that the query needs from the table.
    fn covers_query(self) -> bool {
        let (info, number) = (self.info, self.table.number());
        // SAFETY: the arrays have an element for each of the index's columns.
        unsafe {
            let mut needed = null_mut();
            pg_sys::pull_varattnos(
                (*(*self.table.rel).reltarget).exprs.cast(),
                number,
                &mut needed,
            );
            for filter in Clause::all(info.indrestrictinfo) {
                pg_sys::pull_varattnos(filter.expr().raw(), number, &mut needed);
            }
            for position in 0..info.ncolumns as usize {
                let column = *info.indexkeys.add(position);
                if column != 0 && *info.canreturn.add(position) {
                    needed = pg_sys::bms_del_member(
                        needed,
                        column - pg_sys::FirstLowInvalidHeapAttributeNumber,
                    );
                }
            }
            pg_sys::enable_indexonlyscan && pg_sys::bms_num_members(needed) == 0
        }
    }

    /// The clauses must be in the order of their columns.
    fn path(self, clauses: &[IndexClause<'p>], outer: Outer<'p>, kind: Kind) -> *mut IndexPath {
        // SAFETY: each comparison has the column at that position on its left, and an operator of its family.
        unsafe {
            let node = |clause: &IndexClause| {
                let mut node = PgBox::<pg_sys::IndexClause>::alloc_node(NodeTag::T_IndexClause);
                node.rinfo = clause.clause.0;
                node.indexquals = Clause::list(&clause.comparisons);
                node.lossy = !clause.is_exact;
                node.indexcol = clause.position as i16;
                node.into_pg()
            };
            pg_sys::create_index_path(
                self.table.query.root,
                (&raw const *self.info).cast_mut(),
                list(clauses.iter().map(node)),
                null_mut(),
                null_mut(),
                self.table.first_pathkeys(kind.sort_keys),
                if kind.backward { BackwardScanDirection } else { ForwardScanDirection },
                kind.index_only,
                outer.0,
                self.table.loops(outer),
                kind.partial,
            )
        }
    }

    pub fn bitmap(self, clauses: &[IndexClause<'p>], outer: Outer<'p>) -> Bitmap<'p> {
        // SAFETY: the path is in the planner's memory.
        Bitmap(unsafe { &*self.path(clauses, outer, Kind::default()) })
    }

    /// Offers a scan of the index. The caller vouches that it gives so many of the wanted sort keys.
    pub fn add_path(
        self,
        clauses: &[IndexClause<'p>],
        outer: Outer<'p>,
        sort_keys: usize,
        backward: bool,
    ) {
        let kind = Kind { sort_keys, backward, index_only: self.covers_query(), partial: false };
        // SAFETY: the paths are of this table. One that is not worth a worker must not be added.
        unsafe {
            let path = &mut (*self.path(clauses, outer, kind)).path;
            let credit = (TIE_BREAK * pg_sys::cpu_operator_cost).min(path.startup_cost);
            (path.startup_cost, path.total_cost) =
                (path.startup_cost - credit, path.total_cost - credit);
            pg_sys::add_path(self.table.rel, path);
            if self.table.may_run_in_parallel(outer) {
                let partial = self.path(clauses, outer, Kind { partial: true, ..kind });
                if (*partial).path.parallel_workers > 0 {
                    pg_sys::add_partial_path(self.table.rel, partial.cast());
                }
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Kind {
    sort_keys: usize,
    backward: bool,
    index_only: bool,
    partial: bool,
}
