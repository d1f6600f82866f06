//! A table's indexes, and the clauses by which one answers a restriction.

use std::ptr::null_mut;

use pgrx::PgBox;
use pgrx::pg_sys::{self, BOOLOID, IndexOptInfo, NodeTag, Oid};

use super::{Column, Expr, Operation, Restriction, Shape, Table, btree_family};
use crate::pg::sys::collation::Collation;
use crate::pg::sys::compat;
use crate::pg::sys::list::items;
use crate::search::{Comparison, checked_share};

#[derive(Clone, Copy)]
pub struct Index<'p> {
    pub(super) table: Table<'p>,
    pub(super) info: &'p IndexOptInfo,
}

/// How a column of an index compares, or one of the sort keys that the query wants.
#[derive(Clone, Copy)]
pub struct Sorting {
    pub family: Oid,
    pub collation: Collation,
    pub descending: bool,
    pub nulls_first: bool,
}

/// One of the columns that an index can search by.
#[derive(Clone, Copy)]
pub struct IndexColumn<'p> {
    pub(super) index: Index<'p>,
    pub(super) position: usize,
    expr: Expr<'p>,
}

/// Comparisons of one column of an index, each with an operator that the index knows and a fixed value.
#[derive(Clone)]
pub struct IndexClause<'p> {
    pub(super) column: IndexColumn<'p>,
    /// PostgreSQL takes this one for answered.
    restriction: Restriction<'p>,
    comparisons: Vec<Restriction<'p>>,
    /// The one comparison, if it fixes the column of a B-tree.
    pub(super) equality: Option<Operation<'p>>,
}

impl<'p> Index<'p> {
    /// Those that hold all the rows that the query wants, and can be searched by any column.
    pub fn all(table: Table<'p>) -> Vec<Self> {
        // SAFETY: the list holds such structs.
        let all = unsafe { items::<IndexOptInfo>((*table.rel).indexlist).map(|info| &*info) };
        let is_usable = |info: &&IndexOptInfo| {
            info.amhasgetbitmap && info.amoptionalkey && (info.indpred.is_null() || info.predOK)
        };
        all.filter(is_usable).map(|info| Self { table, info }).collect()
    }

    pub fn table(self) -> Table<'p> {
        self.table
    }

    pub fn oid(self) -> Oid {
        self.info.indexoid
    }

    /// Any other kind can only give a bitmap.
    pub fn is_btree(self) -> bool {
        self.info.relam == pg_sys::BTREE_AM_OID && !self.info.sortopfamily.is_null()
    }

    /// Whether these restrictions name one entry of a unique index.
    pub(super) fn has_one_entry_for(self, restrictions: &[Restriction<'p>]) -> bool {
        let clauses = if self.info.unique { self.clauses(restrictions) } else { return false };
        let is_fixed = |position| clauses.iter().any(|clause| clause.fixes(position));
        (0..self.info.nkeycolumns as usize).all(is_fixed)
    }

    /// Our own scan is a kind of index scan, so it goes when those are turned off. It cannot read an index
    /// that exists only in the planner, for an extension that tries out indexes.
    pub fn allows_our_scan(self) -> bool {
        self.is_btree() && !self.info.hypothetical && self.allowed_scans().index
    }

    pub(super) fn allowed_scans(self) -> compat::AllowedScans {
        self.table.get(|rel| compat::allowed_scans(rel, self.info))
    }

    pub fn pages(self) -> f64 {
        self.info.pages.into()
    }

    pub fn height(self) -> f64 {
        self.info.tree_height.max(0).into()
    }

    pub fn columns(self) -> Vec<IndexColumn<'p>> {
        // SAFETY: the list has a target entry for each column.
        let all = unsafe {
            items::<pg_sys::TargetEntry>(self.info.indextlist).map(|entry| Expr::new((*entry).expr))
        };
        let searched = all.take(self.info.nkeycolumns as usize).enumerate();
        searched.map(|(position, expr)| IndexColumn { index: self, position, expr }).collect()
    }

    /// The restrictions that compare a column itself, such as `engine = 1`.
    pub fn clauses(self, restrictions: &[Restriction<'p>]) -> Vec<IndexClause<'p>> {
        let allowed =
            restrictions.iter().filter(|&&restriction| self.table.may_run_first(restriction));
        let answering = |column: IndexColumn<'p>| {
            allowed.clone().filter_map(move |&restriction| column.clause(restriction))
        };
        self.columns().into_iter().flat_map(answering).collect()
    }

    /// Whether it holds every column that the query needs from the table.
    pub fn covers_query(self) -> bool {
        let info = self.info;
        let number = self.table.number();
        let mut needed = null_mut();
        // SAFETY: the arrays have an element for each of the index's columns.
        unsafe {
            pg_sys::pull_varattnos(
                (*(*self.table.rel).reltarget).exprs.cast(),
                number,
                &mut needed,
            );
            for filter in Restriction::all(info.indrestrictinfo) {
                pg_sys::pull_varattnos(filter.expr().raw(), number, &mut needed);
            }
            for position in 0..info.ncolumns as usize {
                let column = *info.indexkeys.add(position);
                if column != 0 && *info.canreturn.add(position) {
                    let member = column - pg_sys::FirstLowInvalidHeapAttributeNumber;
                    needed = pg_sys::bms_del_member(needed, member);
                }
            }
            self.allowed_scans().index_only && pg_sys::bms_num_members(needed) == 0
        }
    }
}

impl<'p> IndexColumn<'p> {
    pub fn index(self) -> Index<'p> {
        self.index
    }

    pub fn position(self) -> usize {
        self.position
    }

    pub fn expr(self) -> Expr<'p> {
        self.expr
    }

    pub fn sorting(self) -> Sorting {
        let info = self.index.info;
        let at = self.position;
        let is_btree = self.index.is_btree();
        // SAFETY: the arrays have an element for each such column, and a B-tree has the last two.
        unsafe {
            Sorting {
                family: *info.opfamily.add(at),
                collation: Collation(*info.indexcollations.add(at)),
                descending: is_btree && *info.reverse_sort.add(at),
                nulls_first: is_btree && *info.nulls_first.add(at),
            }
        }
    }

    /// The table's column, if this holds one of a type for IDs, and a B-tree sorts it in the usual way.
    pub fn held(self) -> Option<Column<'p>> {
        let held = self.expr.column().filter(|held| held.expr == self.expr)?;
        (!self.index.is_btree() || self.sorting().family == btree_family(held.kind)).then_some(held)
    }

    pub fn is(self, expr: Expr<'p>) -> bool {
        let index = (&raw const *self.index.info).cast_mut();
        // SAFETY: it only compares the expression with this column of the index.
        unsafe { pg_sys::match_index_to_operand(expr.raw(), self.position as i32, index) }
    }

    fn can_test(self, operation: Operation<'p>) -> bool {
        let Sorting { family, collation, .. } = self.sorting();
        self.is(operation.left())
            && (collation == Collation::NONE || collation == operation.collation())
            // SAFETY: a catalog lookup.
            && unsafe { pg_sys::op_in_opfamily(operation.operator(), family) }
            && self.index.table.is_fixed(operation.right())
    }

    fn clause(self, restriction: Restriction<'p>) -> Option<IndexClause<'p>> {
        let flag_is = |flag: Expr<'p>, value| {
            let is_flag = self.is(flag) && flag.base_type() == BOOLOID;
            is_flag.then(|| {
                flag.compare(
                    Comparison::Equal,
                    self.index.table.root.boolean(value),
                    BOOLOID,
                    Collation::NONE,
                )
            })
        };
        let operation = match restriction.expr().shape() {
            Shape::Any(list) => {
                let clause = IndexClause {
                    column: self,
                    restriction,
                    comparisons: vec![restriction],
                    equality: None,
                };
                return (self.index.is_btree() && self.can_test(list)).then_some(clause);
            }
            Shape::Operator(operation) if self.is(operation.right()) => operation.commuted(),
            Shape::Operator(operation) => Some(operation),
            Shape::Not(flag) => flag_is(flag, false),
            _ => flag_is(restriction.expr(), true),
        };
        let operation = operation.filter(|&operation| self.can_test(operation))?;
        let comparisons = vec![self.index.table.restriction(operation.to_expr()?)];
        let fixes = operation.comparison(self.sorting().family) == Some(Comparison::Equal);
        let equality = (fixes && self.index.is_btree()).then_some(operation);
        Some(IndexClause { column: self, restriction, comparisons, equality })
    }

    /// Clauses for bounds that the query does not have, and that together answer some of its restrictions
    /// exactly. Each bound comes with a selectivity that PostgreSQL could not work out.
    pub fn bounded(
        self,
        bounds: &[(Operation<'p>, f64)],
        answered: &[Restriction<'p>],
    ) -> Option<Vec<IndexClause<'p>>> {
        let table = self.index.table;
        let mut comparisons = Vec::new();
        for &(bound, selectivity) in bounds {
            let comparison = table.restriction(bound.to_expr().filter(|_| self.can_test(bound))?);
            // SAFETY: it is new. The planner uses this cache for a restriction of one table, and for one
            // scan a value from another table is a parameter.
            unsafe {
                (*comparison.0).norm_selec = checked_share(selectivity);
                compat::confine_to(&mut *comparison.0, &*table.rel);
            }
            comparisons.push(comparison);
        }
        // A bitmap scan may test a clause's restriction again, before any policy. So one that is not answered
        // stays out, as it may hold the user's code.
        let restrictions = if answered.is_empty() {
            Vec::from_iter(comparisons.first().copied())
        } else {
            answered.into()
        };
        let clause = |restriction| IndexClause {
            column: self,
            restriction,
            comparisons: std::mem::take(&mut comparisons),
            equality: None,
        };
        Some(restrictions.into_iter().map(clause).collect())
    }
}

impl<'p> IndexClause<'p> {
    pub fn column(&self) -> IndexColumn<'p> {
        self.column
    }

    pub fn restriction(&self) -> Restriction<'p> {
        self.restriction
    }

    fn first_comparison(&self) -> Option<Operation<'p>> {
        match self.comparisons.first()?.expr().shape() {
            Shape::Operator(operation) | Shape::Any(operation) => Some(operation),
            _ => None,
        }
    }

    /// What its first comparison has on the right.
    pub fn value(&self) -> Option<Expr<'p>> {
        self.first_comparison().map(Operation::right)
    }

    /// Whether it compares a B-tree's column with `=` or `= ANY`.
    pub fn is_equality(&self) -> bool {
        let family = self.column.sorting().family;
        let how = self.first_comparison().and_then(|operation| operation.comparison(family));
        self.column.index.is_btree() && how == Some(Comparison::Equal)
    }

    pub fn fixes(&self, position: usize) -> bool {
        self.column.position == position && self.equality.is_some()
    }

    /// Before PostgreSQL 17, a list of values for a later column breaks the order of a scan.
    pub(super) fn keeps_order(&self) -> bool {
        self.column.position == 0
            || self
                .comparisons
                .iter()
                .all(|comparison| !matches!(comparison.expr().shape(), Shape::Any(_)))
    }

    pub(super) fn to_node(&self) -> *mut pg_sys::IndexClause {
        // SAFETY: all its other fields may be zero.
        let mut node = unsafe { PgBox::<pg_sys::IndexClause>::alloc_node(NodeTag::T_IndexClause) };
        node.rinfo = self.restriction.0;
        node.indexquals = Restriction::list(&self.comparisons);
        node.indexcol = self.column.position as i16;
        node.into_pg()
    }
}
