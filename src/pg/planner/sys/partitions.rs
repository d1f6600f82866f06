//! A partitioned table, and the bounds that prune its partitions.

use std::cell::Cell;

use pgrx::is_a;
use pgrx::pg_sys::{self, JoinType, NodeTag, ParamPathInfo};

use super::{Column, Expr, Operation, Restriction, Shape, Sorting, Table};
use crate::pg::sys::collation::Collation;
use crate::pg::sys::list::items;

/// The security level of our bounds, which never run on a row. PostgreSQL copies it with a restriction, so it
/// also tells them from the user's.
const NEVER_RUN: u32 = u32::MAX;

thread_local! {
    /// The last answer of [`Partitioned::any_has_default_by_expression`], for which each partition asks.
    static ANSWER: Cell<Option<(*mut pg_sys::PlannerInfo, bool)>> = const { Cell::new(None) };
}

/// To be called whenever the planner makes a relation.
pub fn forget() {
    ANSWER.set(None);
}

/// Such a table filters no row itself: its restrictions prune its partitions, and are copied to them.
#[derive(Clone, Copy)]
pub struct Partitioned<'p>(Table<'p>);

impl<'p> Partitioned<'p> {
    pub fn of(table: Table<'p>) -> Option<Self> {
        table.get(|rel| !rel.part_scheme.is_null()).then_some(Self(table))
    }

    pub fn table(self) -> Table<'p> {
        self.0
    }

    pub fn has_default(self) -> bool {
        // SAFETY: the bounds are null or those of the table's partitions.
        self.0.get(|rel| unsafe {
            rel.boundinfo.as_ref().is_some_and(|bounds| bounds.default_index >= 0)
        })
    }

    pub fn columns(self) -> usize {
        // SAFETY: it has a scheme.
        self.0.get(|rel| unsafe { (*rel.part_scheme).partnatts as usize })
    }

    /// The column whose ranges the partitions are, or start with, and how that is compared.
    pub fn range_column(self) -> Option<(Column<'p>, Sorting)> {
        // SAFETY: it has a scheme, whose arrays have an element for each column of the partition key.
        self.0.get(|rel| unsafe {
            let scheme = rel.part_scheme.as_ref().filter(|scheme| scheme.strategy as u8 == b'r')?;
            let first = *Expr::all(*rel.partexprs).first()?;
            let family = *scheme.partopfamily;
            let collation = Collation(*scheme.partcollation);
            let column = first.column().filter(|column| column.expr == first)?;
            Some((column, Sorting { family, collation, descending: false, nulls_first: false }))
        })
    }

    /// The partitions that are not pruned, in the order of their bounds, unless the DEFAULT one is among them.
    /// This is `partitions_are_ordered`.
    pub fn live_ranges(self) -> Option<Vec<Table<'p>>> {
        // SAFETY: the array is null, or has a relation or null for each partition.
        self.0.get(|rel| unsafe {
            let default = rel.boundinfo.as_ref()?.default_index;
            let all = std::slice::from_raw_parts(
                rel.part_rels.as_ref().map(|_| rel.part_rels)?,
                rel.nparts as usize,
            );
            let planned = (0..).zip(all).filter(|(_, rel)| !rel.is_null());
            let tables = planned.map(|(place, &rel)| (place, Table::new(self.0.root, rel)));
            let live = tables.filter(|(_, table)| !table.is_known_empty());
            live.map(|(place, table)| (place != default).then_some(table)).collect()
        })
    }

    /// Whether any table at this one's level of the query has a DEFAULT partition and an expression in its key.
    pub fn any_has_default_by_expression(table: Table<'p>) -> bool {
        let is_such = |other: Self| {
            // SAFETY: the array has a list of spellings for each column of the partition key.
            let column = |at| unsafe { Expr::all(*(*other.0.rel).partexprs.add(at)) };
            let mut spellings = (0..other.columns()).flat_map(column);
            other.has_default()
                && spellings
                    .any(|key| !matches!(key.without_labels().shape(), Shape::Column { .. }))
        };
        let answer =
            ANSWER.get().filter(|answer| answer.0 == table.root.raw).unwrap_or_else(|| {
                let numbers = 1..table.root.get(|root, _| root.simple_rel_array_size as u32);
                (
                    table.root.raw,
                    numbers.filter_map(|number| Self::of(table.other(number)?)).any(is_such),
                )
            });
        ANSWER.set(Some(answer));
        answer.1
    }

    fn restrictions(self, bounds: Vec<Operation<'p>>) -> impl Iterator<Item = Restriction<'p>> {
        bounds.into_iter().filter_map(move |bound| {
            let restriction = self.0.restriction(bound.to_expr()?);
            // SAFETY: it is new.
            unsafe { (*restriction.0).security_level = NEVER_RUN };
            Some(restriction)
        })
    }

    /// Puts these in the place of the bounds that we gave it before.
    pub fn set_bounds(self, bounds: Vec<Operation<'p>>) {
        let mut filters = self.0.filters();
        filters.retain(|filter| filter.get(|info| info.security_level != NEVER_RUN));
        filters.extend(self.restrictions(bounds));
        // SAFETY: the list holds `RestrictInfo`s.
        unsafe { (*self.0.rel).baserestrictinfo = Restriction::list(&filters) }
    }

    /// Gives it more bounds for each way in which a nested loop may scan it.
    pub fn add_bounds_to_joins(self, bounds: impl Fn(&[Restriction<'p>]) -> Vec<Operation<'p>>) {
        // SAFETY: the list holds such structs. An Append only prunes by their restrictions.
        unsafe {
            for info in items::<ParamPathInfo>((*self.0.rel).ppilist) {
                let mut joins = Restriction::all((*info).ppi_clauses);
                joins.extend(self.restrictions(bounds(&joins)));
                (*info).ppi_clauses = Restriction::list(&joins);
            }
        }
    }

    /// Before the planner has sorted out the restrictions: those that every row of this table must
    /// pass to take part in the result.
    pub fn early_filters(self) -> Vec<Restriction<'p>> {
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
                    found = items(from.fromlist).find_map(|item| under(item, table))?;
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
        let found = unsafe { under((*(*self.0.root.raw).parse).jointree.cast(), self.0.number()) };
        found
            .into_iter()
            .flat_map(|found| found.conditions)
            .map(|condition| self.0.restriction(condition))
            .collect()
    }

    /// Every expression that may come to be applied to this table, and some that will not.
    pub fn possible_filters(self) -> Vec<Expr<'p>> {
        // SAFETY: the tags tell the kinds of node, and in these trees any other kind is a condition.
        unsafe {
            let sorted_out = [self.0.filters(), Restriction::all((*self.0.rel).joininfo)].concat();
            let mut found: Vec<_> = sorted_out.into_iter().map(Restriction::expr).collect();
            let mut nodes: Vec<*mut pg_sys::Node> = vec![
                (*(*self.0.root.raw).parse).jointree.cast(),
                self.0.entry().securityQuals.cast(),
            ];
            while let Some(node) = nodes.pop() {
                match node.as_ref().map(|node| node.type_) {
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
