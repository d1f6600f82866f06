//! A table's place among partitions, and the conditions that prune them.

use pgrx::is_a;
use pgrx::pg_sys::{self, JoinType, NodeTag, ParamPathInfo};

use super::expr::{Expr, Shape};
use super::table::{Clause, Table};
use crate::pg::list::items;

impl<'p> Table<'p> {
    pub fn is_partitioned(self) -> bool {
        self.get(|rel| !rel.part_scheme.is_null())
    }

    pub fn has_default_partition(self) -> bool {
        // SAFETY: the bounds are null or those of the table's partitions.
        self.get(|rel| unsafe { rel.boundinfo.as_ref().is_some_and(|it| it.default_index >= 0) })
    }

    pub fn partition_columns(self) -> i16 {
        // SAFETY: the scheme is null or the table's.
        self.get(|rel| unsafe { rel.part_scheme.as_ref().map_or(0, |it| it.partnatts) })
    }

    pub fn is_partitioned_by_expression(self) -> bool {
        // SAFETY: the array has a list of spellings for each column of the partition key.
        let column = |at| unsafe { Expr::all(*(*self.rel).partexprs.add(at)) };
        let mut spellings = (0..self.partition_columns() as usize).flat_map(column);
        spellings.any(|key| !matches!(key.without_labels().shape(), Shape::Column { .. }))
    }

    /// The partitioned table, inheritance parent or UNION ALL that this is a member of.
    pub fn parent(self) -> Option<Self> {
        // SAFETY: the array is null or has a slot for each entry of the range table.
        let link = unsafe {
            let links = (*self.query.root).append_rel_array;
            if links.is_null() { None } else { (*links.add(self.number() as usize)).as_ref() }
        };
        self.other(link?.parent_relid)
    }

    pub fn members(self) -> Vec<Self> {
        // SAFETY: the list holds such links.
        let links = unsafe {
            items::<pg_sys::AppendRelInfo>((*self.query.root).append_rel_list)
                .into_iter()
                .map(|it| &*it)
        };
        let own = links.filter(|link| link.parent_relid == self.number());
        own.filter_map(|link| self.other(link.child_relid)).collect()
    }

    /// Puts these in the place of the bounds that we gave a partitioned table before. Such a table
    /// filters no row itself: its conditions prune its partitions, and are copied to them.
    pub fn set_pruning_bounds(self, bounds: &[Expr<'p>]) {
        let mut filters = self.filters();
        filters.retain(|filter| !filter.expr().is_ours());
        filters.extend(bounds.iter().map(|bound| self.clause(bound.mark_as_ours())));
        // SAFETY: the list holds `RestrictInfo`s.
        unsafe { (*self.rel).baserestrictinfo = Clause::list(&filters) }
    }

    /// Gives a partitioned table more bounds for each way in which a nested loop may scan it.
    pub fn add_pruning_bounds_to_joins(self, bounds: impl Fn(&[Clause<'p>]) -> Vec<Expr<'p>>) {
        // SAFETY: the list holds such structs. An Append only prunes by their clauses.
        unsafe {
            for info in items::<ParamPathInfo>((*self.rel).ppilist) {
                let mut joins = Clause::all((*info).ppi_clauses);
                joins.extend(bounds(&joins).into_iter().map(|bound| self.clause(bound)));
                (*info).ppi_clauses = Clause::list(&joins);
            }
        }
    }

    /// Before the planner has sorted out the conditions: those that every row of this table must
    /// pass to take part in the result.
    pub fn early_filters(self) -> Vec<Expr<'p>> {
        /// The conditions so far, and whether those further up apply too.
        struct Found<'p> {
            conditions: Vec<Expr<'p>>,
            goes_on: bool,
        }
        unsafe fn under<'p>(node: *mut pg_sys::Node, table: u32) -> Option<Found<'p>> {
            use JoinType::{JOIN_ANTI, JOIN_INNER, JOIN_LEFT, JOIN_SEMI};
            // SAFETY: a join tree has these three kinds of node, and by now its conditions are lists.
            unsafe {
                let (mut found, conditions, applies, goes_on);
                if is_a(node, NodeTag::T_FromExpr) {
                    let from = &*node.cast::<pg_sys::FromExpr>();
                    found = items(from.fromlist).into_iter().find_map(|item| under(item, table))?;
                    (conditions, applies, goes_on) = (from.quals, true, true);
                } else if is_a(node, NodeTag::T_JoinExpr) {
                    let join = &*node.cast::<pg_sys::JoinExpr>();
                    let inner = join.jointype == JOIN_INNER;
                    let keeps_left =
                        [JOIN_INNER, JOIN_LEFT, JOIN_SEMI, JOIN_ANTI].contains(&join.jointype);
                    conditions = join.quals;
                    (found, applies, goes_on) = match under(join.larg, table) {
                        Some(left) => (left, inner, keeps_left),
                        None => (under(join.rarg, table)?, keeps_left, inner),
                    };
                } else {
                    let is_table = (*node.cast::<pg_sys::RangeTblRef>()).rtindex as u32 == table;
                    return is_table.then_some(Found { conditions: Vec::new(), goes_on: true });
                }
                if found.goes_on && applies && is_a(conditions, NodeTag::T_List) {
                    found.conditions.extend(Expr::all(conditions.cast()));
                }
                found.goes_on &= goes_on;
                Some(found)
            }
        }
        // SAFETY: a query has a join tree.
        let found = unsafe { under((*(*self.query.root).parse).jointree.cast(), self.number()) };
        found.map_or(Vec::new(), |found| found.conditions)
    }

    /// Every condition that may come to be applied to this table, and some that will not.
    pub fn all_conditions(self) -> Vec<Expr<'p>> {
        // SAFETY: the tags tell the kinds of node, and in these trees any other kind is a condition.
        unsafe {
            let sorted_out = [self.filters(), Clause::all((*self.rel).joininfo)].concat();
            let mut found: Vec<_> = sorted_out.into_iter().map(Clause::expr).collect();
            let mut nodes: Vec<*mut pg_sys::Node> = vec![
                (*(*self.query.root).parse).jointree.cast(),
                self.entry().securityQuals.cast(),
            ];
            while let Some(node) = nodes.pop() {
                match node.as_ref().map(|it| it.type_) {
                    None | Some(NodeTag::T_RangeTblRef) => {}
                    Some(NodeTag::T_List) => nodes.extend(items(node.cast())),
                    Some(NodeTag::T_FromExpr) => {
                        let from = &*node.cast::<pg_sys::FromExpr>();
                        nodes.extend([from.fromlist.cast(), from.quals]);
                    }
                    Some(NodeTag::T_JoinExpr) => {
                        let join = &*node.cast::<pg_sys::JoinExpr>();
                        nodes.extend([join.larg, join.rarg, join.quals]);
                    }
                    Some(_) => found.push(Expr::new(node)),
                }
            }
            found
        }
    }
}
