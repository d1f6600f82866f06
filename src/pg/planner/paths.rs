//! Corrects a table's estimate and adds our paths, after PostgreSQL has made its own.

use super::bounds::search_of;
use super::expr::{Expr, Shape};
use super::index::{Bitmap, Index, IndexClause};
use super::joins::Outer;
use super::matching::{Match, Plain, is_same_column};
use super::recognise::{self, Key};
use super::restrictions::{Estimator, Restriction, Restrictions, by_key};
use super::table::{Clause, Table};
use super::{cost, custom, prune};
use crate::search::{Order, Source};

/// How many sets of other tables we try to take values from.
const MOST_OUTERS: usize = 16;
/// A service with this part of the rows has some on most pages of the table.
const LARGE_SERVICE: f64 = 0.02;

pub fn offer(table: Table) {
    if table.is_known_empty() {
        return;
    }
    if table.has_members() {
        let members = table.members().into_iter().filter(|member| !member.is_known_empty());
        table.set_rows(table.least_outer(), members.map(Table::rows).sum());
        return prune::while_running(table);
    }
    let filters = table.filters();
    let is_current_of = filters.iter().any(|it| matches!(it.expr().shape(), Shape::CurrentOf));
    if !table.is_plain() || is_current_of || is_looked_up(table, &filters) {
        return;
    }

    let estimator = Estimator::new(table);
    let filters = Restrictions::read(table, &filters, Source::Query);
    let leading = Leading::of(table);
    for outer in outers(table, &leading) {
        let joins = Restrictions::read(table, &table.joins_with(outer), Source::Join);
        if outer != table.least_outer() && is_better_hashed(&joins, &leading, &estimator) {
            continue;
        }
        let all = filters.and(&joins);
        if all.has_ours() {
            table.set_rows(outer, table.tuples() * estimator.selectivity(&all));
        }
        let planner = Planner { table, estimator: &estimator, outer };
        for found in table.btrees().into_iter().flat_map(|index| Match::all(index, &all)) {
            match found.order() {
                None if found.limits_nothing() => {}
                order if found.is_one_range() => planner.one_range(&found, order),
                order => planner.across_services(&found, order),
            }
        }
        for arms in &all.ors {
            planner.any_of(arms, &all);
        }
    }
}

/// Whether the filters name one entry of a unique index. We could not do better, and plan nothing.
fn is_looked_up<'p>(table: Table<'p>, filters: &[Clause<'p>]) -> bool {
    table.btrees().into_iter().filter(|index| index.is_unique()).any(|index| {
        let plain = Plain::all(index, filters);
        (0..index.columns().len()).all(|position| plain.iter().any(|it| it.fixes(position)))
    })
}

/// The columns that stand before a key in some index.
struct Leading<'p>(Vec<Expr<'p>>);

impl<'p> Leading<'p> {
    fn of(table: Table<'p>) -> Self {
        let mut leading = Vec::new();
        for columns in table.btrees().into_iter().map(|index| index.columns()) {
            let last_key = columns.iter().rposition(|(column, _)| Key::of(*column).is_some());
            leading.extend(columns[..last_key.unwrap_or(0)].iter().map(|(column, _)| *column));
        }
        Self(leading)
    }

    fn has(&self, expr: Expr<'p>) -> bool {
        self.0.iter().any(|&column| is_same_column(expr, column))
    }

    fn is_tested_by(&self, clause: Clause<'p>) -> bool {
        matches!(clause.expr().shape(), Shape::Operator(it) if self.has(it.left) || self.has(it.right))
    }
}

/// An open period or a large service from another table may cover most of this one, and would be read
/// once for each row there. That is too great a risk where an equality that no such scan uses lets a
/// hash join read the table once.
fn is_better_hashed<'p>(
    joins: &Restrictions<'p>,
    leading: &Leading<'p>,
    estimator: &Estimator<'p>,
) -> bool {
    let is_wide = |on_key: &Vec<Restriction<'p>>| {
        let search = search_of(on_key.iter().map(|it| &it.condition));
        search.is_open_period()
            || search.is_whole_service() && estimator.key_selectivity(on_key) > LARGE_SERVICE
    };
    let keys = by_key(&joins.ours, |it| it.condition.key);
    joins.others.iter().any(|&join| join.is_equijoin() && !leading.is_tested_by(join))
        && !keys.is_empty()
        && keys.iter().all(is_wide)
}

/// The sets of other tables whose values could steer one of our scans, starting with the least.
fn outers<'p>(table: Table<'p>, leading: &Leading<'p>) -> Vec<Outer<'p>> {
    let joins =
        table.joins(&|side| leading.has(side) || recognise::decoder(table.query, side).is_some());
    let mut outers = vec![table.least_outer()];
    for join in joins {
        let is_useful = leading.is_tested_by(join)
            || Restrictions::read(table, &[join], Source::Join).has_ours();
        for known in outers.clone().into_iter().filter(|_| is_useful) {
            let both = known.union(table.outer_for(join));
            if !outers.contains(&both) && outers.len() < MOST_OUTERS {
                outers.push(both);
            }
        }
    }
    outers
}

struct Planner<'a, 'p> {
    table: Table<'p>,
    estimator: &'a Estimator<'p>,
    outer: Outer<'p>,
}

impl<'p> Planner<'_, 'p> {
    fn one_range(&self, found: &Match<'p>, order: Option<(Order, usize)>) {
        let Match { index, sorting, .. } = *found;
        let Some(clauses) = found.index_clauses(self.estimator) else { return };
        if let Some((order, sort_keys)) = order {
            let backward = order.descending != sorting.descending;
            let has_no_nulls = !found.ours.is_empty();
            if has_no_nulls || order.nulls_first == (sorting.nulls_first != backward) {
                let in_order: Vec<_> =
                    clauses.iter().filter(|it| it.keeps_order).cloned().collect();
                index.add_path(&in_order, self.outer, sort_keys, backward);
            }
        }
        if !found.limits_nothing() {
            index.add_path(&clauses, self.outer, 0, false);
            if let Some(bitmap) = self.bitmap(index, &clauses) {
                self.table.add_bitmap_path(&[bitmap], self.outer);
            }
        }
    }

    /// A bitmap scan may test its clauses again before any policy, and one that is not exact may hold the
    /// user's code. It also drops an implied equality from its filter, however lossy the index is.
    fn bitmap(&self, index: Index<'p>, clauses: &[IndexClause<'p>]) -> Option<Bitmap<'p>> {
        let is_safe = |it: &IndexClause<'p>| {
            it.is_exact || self.table.may_run_first(it.clause) && !it.clause.is_implied_equality()
        };
        clauses.iter().all(is_safe).then(|| index.bitmap(clauses, self.outer))
    }

    fn across_services(&self, found: &Match<'p>, order: Option<(Order, usize)>) {
        let Some(prefix) = found.prefix().filter(|_| custom::is_allowed(found.index)) else {
            return;
        };
        let prefix: Vec<_> = prefix.iter().map(|it| it.clause).collect();
        let work = cost::Work {
            slice: self.table.selectivity(&prefix),
            selectivity: self.estimator.key_selectivity(&found.ours),
            services: self.estimator.service_count(found.key, &found.ours),
            loops: self.table.loops(self.outer),
        };
        if order.is_some() {
            custom::add_path(found, self.outer, order, &work);
        }
        if !found.limits_nothing() {
            custom::add_path(found, self.outer, None, &work);
        }
    }

    /// Offers a bitmap if each arm of an OR, with the conditions outside it, is one range of some index.
    fn any_of(&self, arms: &[Restrictions<'p>], outside: &Restrictions<'p>) {
        let scans: Option<Vec<_>> =
            arms.iter().map(|arm| self.cheapest_bitmap(arm, outside)).collect();
        if let Some(scans) = scans {
            self.table.add_bitmap_path(&scans, self.outer);
        }
    }

    fn cheapest_bitmap(
        &self,
        arm: &Restrictions<'p>,
        outside: &Restrictions<'p>,
    ) -> Option<Bitmap<'p>> {
        let both = arm.and(outside);
        let mut scans = Vec::new();
        for index in self.table.btrees() {
            let plain: Vec<_> =
                Plain::all(index, &arm.others).iter().map(|it| it.index_clause(index)).collect();
            if !plain.is_empty() {
                scans.push(index.bitmap(&plain, self.outer));
            }
            for found in Match::all(index, &both).iter().filter(|found| !found.limits_nothing()) {
                let clauses = found.index_clauses(self.estimator);
                scans.extend(clauses.and_then(|clauses| self.bitmap(index, &clauses)));
            }
        }
        scans.into_iter().min_by(|one, other| one.cost().total_cmp(&other.cost()))
    }
}
