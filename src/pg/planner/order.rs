//! `ORDER BY ulid_time(id)` is the order of an index on `id`, and so is `ORDER BY ulid_time(id), id`.
//! The same holds for `bet_uid_time(id)` within one service. PostgreSQL answers `min` and `max`
//! through such a sort.

use pgrx::pg_sys::{self, BPCHAROID};

use super::catalog::Function;
use super::node::{Comparison, Expr, Shape, time_family};
use super::ranges::Rules;
use super::recognise::Key;
use super::scan::Scan;
use crate::id::{BetUid, Text};

/// `one_service` has the columns that a decoded condition holds to one service.
pub fn offer(scan: &Scan, rules: &Rules, one_service: &[i16]) {
    let wanted = scan.sort_keys();
    let Some(&by_time) = wanted.first().filter(|it| it.family == time_family()) else { return };
    for index in scan.btree_columns() {
        let Some(key) = Key::of(index.column) else { continue };
        let backward = by_time.descending != index.descending;
        if by_time.nulls_first != (index.nulls_first != backward)
            || (index.family, index.collation) != (key.family(), key.column.collation())
            || !time_of(scan, key).any(|time| scan.sorts_by(by_time, time))
            || !(key.is_ulid()
                || one_service.contains(&key.number)
                || is_bounded_to_one_service(scan, key))
            || !rules.trusts(key)
        {
            continue;
        }
        let then_by_id = wanted.get(1).is_some_and(|&next| {
            (next.family, next.collation) == (index.family, index.collation)
                && (next.descending, next.nulls_first) == (by_time.descending, by_time.nulls_first)
                && scan.sorts_by(next, key.column)
        });
        scan.add_sorted_path(&index, backward, &wanted[..1 + usize::from(then_by_id)]);
    }
}

/// The ways in which a query spells the key's time.
fn time_of(scan: &Scan, key: Key) -> impl Iterator<Item = Expr> {
    let collation = key.column.collation();
    let id = match key.kind {
        BPCHAROID => Expr::call(pg_sys::F_TEXT_BPCHAR.into(), &[key.column], collation),
        _ => key.column,
    };
    let spellings = match key.is_ulid() {
        true => vec![(Function::UlidTime, id)],
        false => vec![(Function::BetTime, id), (Function::QuietTime, key.column)],
    };
    spellings
        .into_iter()
        .filter_map(move |(function, id)| scan.query.call(function, &[id], collation))
}

/// Whether constants of one service bound the key on both sides, as `bet_uid_within` leaves it.
fn is_bounded_to_one_service(scan: &Scan, key: Key) -> bool {
    let bound = |filter: Expr| {
        let Shape::Operator { operator, sides: [left, right], collation } = filter.shape() else {
            return None;
        };
        Key::of(left)
            .filter(|it| it.number == key.number && collation == key.column.collation())?;
        let service = BetUid::exact(Text::new(&right.as_text()?))?.service();
        Some((Comparison::of(operator, key.family())? as i32, service))
    };
    let bounds: Vec<_> = scan.filters().into_iter().filter_map(|it| bound(it.expr())).collect();
    let equal = Comparison::Equal as i32;
    bounds.iter().any(|lower| {
        lower.0 >= equal && bounds.iter().any(|upper| upper.0 <= equal && upper.1 == lower.1)
    })
}
