//! Corrects a table's estimate and adds our paths, after PostgreSQL has made its own.

use super::conditions::Conditions;
use super::estimate::Estimator;
use super::matching::Match;
use super::offers::Offers;
use super::recognise::{Decoder, Reader};
use super::rivals::Rivals;
use super::sys::{Expr, Index, IndexColumn, Outer, Restriction, Shape, SortedPath, Table, setting};
use super::{explain, order, prune};

/// How many sets of other tables we try to take values from.
const MOST_OUTERS: usize = 16;

pub fn add(table: Table) {
    if table.is_known_empty() {
        return;
    }
    if table.has_members() && setting::is_on() {
        let members = table.members().into_iter().filter(|member| !member.is_known_empty());
        Outer::least(table).set_rows(members.map(Table::rows).sum());
        prune::while_running(table);
        order::of_partitions(table).into_iter().for_each(SortedPath::offer);
    } else if can_help(table) {
        if setting::is_on() {
            add_to_plain(table);
        }
        explain::why_no_key(table);
    }
}

/// We could do no better than a lookup of one row.
fn can_help(table: Table) -> bool {
    let is_current_of = |filter: &Restriction| matches!(filter.expr().shape(), Shape::CurrentOf);
    table.is_plain() && !table.filters().iter().any(is_current_of) && !table.is_looked_up()
}

fn add_to_plain(table: Table) {
    let reader = Reader::new(table);
    let indexes = Index::all(table);
    let filters = Conditions::read(reader, &table.filters());
    bound_own_scans(reader, &filters);

    // Our paths must not count as PostgreSQL's, so all the rivals come first.
    let mut candidates = Vec::new();
    for outer in outers(reader, &indexes) {
        let conditions = filters.and(&Conditions::read(reader, &outer.joins()));
        candidates.push((Rivals::new(outer, &indexes, &conditions.others), conditions));
    }
    let estimator = Estimator::new(table);
    for (rivals, conditions) in candidates {
        if conditions.has_ours() {
            correct_rows(rivals.outer, &estimator, &conditions);
        }
        Offers { table, estimator: &estimator, rivals }.make(&indexes, &conditions);
    }
}

/// Under a LIMIT and another filter, we only lower the estimate. A higher one would tempt PostgreSQL to walk an
/// index in the wanted order and hope for early rows, and the two filters may have none in common.
fn correct_rows<'p>(outer: Outer<'p>, estimator: &Estimator<'p>, conditions: &Conditions<'p>) {
    let rows = outer.table().tuples() * estimator.selectivity(conditions);
    let may_tempt = !outer.table().root().wants_all_rows() && !conditions.others.is_empty();
    outer.set_rows(if may_tempt { rows.min(outer.rows()) } else { rows });
}

/// A scan of the key that PostgreSQL makes anyway gets our bounds. It keeps its cost, so that it is chosen no
/// more often than before.
fn bound_own_scans<'p>(reader: Reader<'p>, filters: &Conditions<'p>) {
    for scan in reader.table.own_scans() {
        let conditions = filters.and(&Conditions::read(reader, &scan.outer().joins()));
        for found in Match::all(scan.index(), &conditions).filter(|found| found.search.is_bounded())
        {
            scan.add_clauses(&found.bounds(None).unwrap_or_default());
        }
    }
}

/// The sets of other tables whose values could steer one of our scans, starting with the least.
fn outers<'p>(reader: Reader<'p>, indexes: &[Index<'p>]) -> Vec<Outer<'p>> {
    let mut outers = vec![Outer::least(reader.table)];
    for join in useful_joins(reader, indexes) {
        for known in outers.clone() {
            let both = known.with(join);
            if !outers.contains(&both) && outers.len() < MOST_OUTERS {
                outers.push(both);
            }
        }
    }
    outers
}

/// Those that are conditions, or that compare a column which comes before a key in some index.
pub fn useful_joins<'p>(reader: Reader<'p>, indexes: &[Index<'p>]) -> Vec<Restriction<'p>> {
    let mut leading: Vec<IndexColumn> = Vec::new();
    for index in indexes {
        let columns = index.columns();
        let last_key = columns.iter().rposition(|column| column.expr().column().is_some());
        leading.extend(&columns[..last_key.unwrap_or(0)]);
    }
    let leads = |side: Expr<'p>| leading.iter().any(|column| column.is(side));
    let is_wanted = |side| leads(side) || Decoder::of(reader, side).is_some();

    let mut joins = Outer::candidates(reader.table, &is_wanted);
    joins.retain(|&join| match join.expr().shape() {
        Shape::Operator(test) if leads(test.left()) || leads(test.right()) => true,
        _ => Conditions::read(reader, &[join]).has_ours(),
    });
    joins
}
