//! Gives a partitioned table bounds on its key, by which PostgreSQL prunes the partitions.
//!
//! The bounds follow from the user's conditions, and no partition's scan gets them. PostgreSQL can lose
//! a DEFAULT partition by them in two cases, and we give none there:
//!
//! - The partition key has several columns.
//! - The query tests the key's `IS NOT NULL` inside an OR. It would be the same with our bounds inside
//!   an OR, so we derive none from one.

use super::bounds;
use super::expr::{Expr, Shape};
use super::recognise::{Key, Reader};
use super::restrictions::{Restrictions, by_key};
use super::setting;
use super::table::{Clause, Table};
use crate::search::Source;

/// Called for each table as the planner comes to it. A partitioned table is then pruned by its own
/// conditions, which a partition copies from its parent just after this call.
pub fn while_planning(table: Table) {
    let holder = table.parent().unwrap_or(table);
    if !holder.is_partitioned() || !setting::is_on() {
        return;
    }
    let mut bounds = Vec::new();
    if table.is_partitioned() {
        let conditions = match table.parent() {
            Some(parent) => expressions(&parent.filters()),
            None => table.early_filters(),
        };
        bounds = safe_bounds(holder, &conditions, &[table]);
        bounds
            .retain(|bound| matches!(bound.shape(), Shape::Operator(it) if it.right.is_constant()));
    }
    holder.set_pruning_bounds(&bounds);
}

/// Called once the partitions have their paths. These bounds prune at every level below.
pub fn while_running(table: Table) {
    if !table.is_partitioned() || !setting::is_on() {
        return;
    }
    let (filters, levels) = (expressions(&table.filters()), levels(table));
    table.set_pruning_bounds(&safe_bounds(table, &filters, &levels));
    table.add_pruning_bounds_to_joins(|joins| {
        // A bound keeps PostgreSQL from caching the scan's rows, so a join gets none that it does not need.
        if !Restrictions::read(table, joins, Source::Join).has_ours() {
            return Vec::new();
        }
        safe_bounds(table, &[&filters[..], &expressions(joins)].concat(), &levels)
    });
}

/// For `min` and `max`, PostgreSQL adds an `IS NOT NULL` of its own, if it has a sorted path. Where the
/// time itself is a partition key, that meets the second bug, so no member may offer such a path.
pub fn allows_min_and_max(table: Table) -> bool {
    let has_the_bug =
        |other: Table| other.has_default_partition() && other.is_partitioned_by_expression();
    table.parent().is_none() || !table.all_in_query().any(has_the_bug)
}

fn expressions<'p>(clauses: &[Clause<'p>]) -> Vec<Expr<'p>> {
    clauses.iter().map(|clause| clause.expr()).collect()
}

fn levels(table: Table) -> Vec<Table> {
    let below = table.members().into_iter().filter(|member| member.has_members());
    std::iter::once(table).chain(below.flat_map(levels)).collect()
}

/// The bounds that these conditions on a table give, if they may prune all these levels of it.
fn safe_bounds<'p>(
    table: Table<'p>,
    conditions: &[Expr<'p>],
    levels: &[Table<'p>],
) -> Vec<Expr<'p>> {
    let with_default: Vec<_> =
        levels.iter().filter(|level| level.has_default_partition()).collect();
    if with_default.iter().any(|level| level.partition_columns() > 1) {
        return Vec::new();
    }
    let is_fixed = |expr| table.is_fixed(expr) && expr.last_subplan() == 0;
    let reader = Reader { query: table.query, table: table.number(), is_fixed: &is_fixed };
    let mut conditions: Vec<_> = conditions.iter().filter_map(|&it| reader.condition(it)).collect();
    conditions.retain(|it| it.is_range_in(it.key.column.collation()));

    let mut bounds = Vec::new();
    for on_key in by_key(&conditions, |it| it.key) {
        let key = on_key[0].key;
        if with_default.is_empty() || !is_tested_for_null_in_an_or(table, key) {
            let comparisons =
                bounds::comparisons(table.query, key, &on_key, key.column.collation());
            bounds.extend(comparisons.unwrap_or_default().concat());
        }
    }
    bounds
}

fn is_tested_for_null_in_an_or<'p>(table: Table<'p>, key: Key<'p>) -> bool {
    fn tests(expr: Expr, key: Key, is_in_or: bool) -> bool {
        match expr.shape() {
            Shape::NotNull(value) => {
                is_in_or
                    && Key::of(value)
                        .is_some_and(|it| (it.table, it.number) == (key.table, key.number))
            }
            Shape::And(parts) => parts.into_iter().any(|part| tests(part, key, is_in_or)),
            Shape::Or(arms) => arms.into_iter().any(|arm| tests(arm, key, true)),
            _ => false,
        }
    }
    table.all_conditions().into_iter().any(|condition| tests(condition, key, false))
}
