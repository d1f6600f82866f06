//! Gives a partitioned table bounds on its key, by which PostgreSQL prunes the partitions.
//!
//! The bounds follow from the user's restrictions, and no partition's scan gets them. PostgreSQL can lose
//! a DEFAULT partition by them in two cases, and we give none there:
//!
//! - The partition key has several columns.
//! - The query tests the key's `IS NOT NULL` inside an OR. It would be the same with our bounds inside
//!   an OR, so we derive none from one.

use super::conditions::{Condition, Conditions, search_of};
use super::recognise::Reader;
use super::sys::{Column, Expr, Operation, Partitioned, Restriction, Shape, Table, setting};
use super::trust;

/// Called for each table as the planner comes to it. A partitioned table is then pruned by its own
/// restrictions, which a partition copies from its parent just after this call.
pub fn while_planning(table: Table) {
    let parent = table.parent();
    let Some(holder) = Partitioned::of(parent.unwrap_or(table)).filter(|_| setting::is_on()) else {
        return;
    };
    let mut bounds = Vec::new();
    if let Some(level) = Partitioned::of(table) {
        let restrictions = parent.map_or_else(|| level.early_filters(), Table::filters);
        bounds = safe_bounds(holder, &read(holder, &restrictions), &[level]);
        bounds.retain(|bound| bound.right().is_constant());
    }
    holder.set_bounds(bounds);
}

/// Called once the partitions have their paths. These bounds prune at every level below.
pub fn while_running(table: Table) {
    let Some(top) = Partitioned::of(table) else { return };
    let filters = read(top, &table.filters());
    let levels = levels(top);
    top.set_bounds(safe_bounds(top, &filters, &levels));
    top.add_bounds_to_joins(|joins| {
        // A bound keeps PostgreSQL from caching the scan's rows, so a join gets none that it does not need.
        let joins = read(top, joins);
        if joins.has_ours() { safe_bounds(top, &filters.and(&joins), &levels) } else { Vec::new() }
    });
}

/// For `min` and `max`, PostgreSQL adds an `IS NOT NULL` of its own, if it has a sorted path. Where the
/// time itself is a partition key, that meets the second bug, so no member may offer such a path.
pub fn allows_min_and_max(table: Table) -> bool {
    table.parent().is_none() || !Partitioned::any_has_default_by_expression(table)
}

fn read<'p>(holder: Partitioned<'p>, restrictions: &[Restriction<'p>]) -> Conditions<'p> {
    Conditions::read(Reader { allows_subplans: false, ..Reader::new(holder.table()) }, restrictions)
}

fn levels(top: Partitioned) -> Vec<Partitioned> {
    let below = top.table().members().into_iter().filter_map(Partitioned::of);
    std::iter::once(top).chain(below.flat_map(levels)).collect()
}

/// The bounds that these conditions on a table give, if they may prune all these levels of it.
fn safe_bounds<'p>(
    holder: Partitioned<'p>,
    conditions: &Conditions<'p>,
    levels: &[Partitioned<'p>],
) -> Vec<Operation<'p>> {
    if levels.iter().any(|level| level.has_default() && level.columns() > 1) {
        return Vec::new();
    }
    let has_default = levels.iter().any(|level| level.has_default());
    let is_bound = |Condition { meaning, is_summary, .. }: &Condition| {
        !is_summary
            && meaning.search.is_bounded()
            && meaning.is_range_in(meaning.key.column.expr.collation())
    };
    let bounds_of = |on_key: Vec<&Condition<'p>>| {
        let key = &on_key[0].meaning.key;
        let tests_null = |filter| tests_for_null_in_an_or(filter, key.column, false);
        if has_default && holder.possible_filters().into_iter().any(tests_null) {
            return None;
        }
        key.bounds(holder.table().root(), &search_of(&on_key), key.column.expr.collation())
    };
    let bounds: Vec<_> =
        conditions.by_key(is_bound).into_values().filter_map(bounds_of).flatten().collect();
    if bounds.is_empty() || trust::bounds_hold(holder) { bounds } else { Vec::new() }
}

fn tests_for_null_in_an_or(expr: Expr, key: Column, is_in_or: bool) -> bool {
    match expr.shape() {
        Shape::NotNull(value) => {
            is_in_or
                && value
                    .column()
                    .is_some_and(|column| (column.table, column.number) == (key.table, key.number))
        }
        Shape::And(parts) => {
            parts.into_iter().any(|part| tests_for_null_in_an_or(part, key, is_in_or))
        }
        Shape::Or(arms) => arms.into_iter().any(|arm| tests_for_null_in_an_or(arm, key, true)),
        _ => false,
    }
}
