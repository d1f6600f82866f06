//! Reads the order that a query wants as an order of a key, and gives it from partitions that have it.

use pgrx::pg_sys::{TEXTOID, TIMESTAMPTZOID};

use super::conditions::{Conditions, search_of};
use super::key::{Decoded, Key};
use super::recognise::{Decoder, Reader};
use super::sys::{Expr, Partitioned, SortedPath, Sorting, Table, btree_family, setting};
use super::trust;
use crate::search::{Order, Part, Search, Sequence, SortKey};

/// The order to read a key in.
#[derive(Clone, Copy)]
pub struct Sorted {
    pub order: Order,
    /// How many of the query's sort keys that gives, and what the first one is.
    pub sort_keys: usize,
    pub first: Part,
    /// Whether the query sorts by any part of the key, and not just by the key itself.
    pub is_decoded: bool,
}

impl Sorted {
    /// For the keys that this search passes.
    pub fn wanted<'p>(table: Table<'p>, key: &Key<'p>, search: &Search<Expr<'p>>) -> Option<Self> {
        let sort_key = |(place, sorting): (usize, Sorting)| {
            let mut expressions = table.sort_expressions(place).into_iter();
            let part = expressions.find_map(|expr| part_of(table, key, search, expr, sorting))?;
            Some(SortKey { part, descending: sorting.descending, nulls_first: sorting.nulls_first })
        };
        let keys: Vec<_> =
            table.wanted_order().into_iter().enumerate().map_while(sort_key).collect();
        let (order, sort_keys) = Order::giving(&keys, search.has_one_prefix(&key.spelling))?;
        let is_decoded = keys.iter().any(|key| key.part != Part::Id);
        Some(Self { order, sort_keys, first: keys[0].part, is_decoded })
    }
}

/// What a sort by this expression is a sort by.
fn part_of<'p>(
    table: Table<'p>,
    key: &Key<'p>,
    search: &Search<Expr<'p>>,
    expr: Expr<'p>,
    Sorting { family, collation, .. }: Sorting,
) -> Option<Part> {
    if let Some(column) = expr.column() {
        let is_key = column.number == key.column.number && family == btree_family(column.kind);
        return (is_key && key.keeps_order_in(collation)).then_some(Part::Id);
    }
    let decoder = Decoder::of(Reader::new(table), expr)
        .filter(|decoder| decoder.key.column.number == key.column.number)?;
    let (part, kind) = match decoder.decoded {
        Decoded::Service if key.keeps_order_in(collation) => (Part::Service, TEXTOID),
        Decoded::Time if decoder.is_time() => (Part::Time, TIMESTAMPTZOID),
        // The keys that have no time lie between the others, so the search must leave them out.
        Decoded::TimeOrNull if decoder.is_time() && search.skips_timeless() => {
            (Part::Time, TIMESTAMPTZOID)
        }
        _ => return None,
    };
    (family == btree_family(kind)).then_some(part)
}

/// Reads one partition after the other, if they are ranges of the key and the query wants the order of its
/// time. PostgreSQL would merge them, and so open them all for the first row.
pub fn of_partitions(table: Table) -> Option<SortedPath> {
    let partitioned = Partitioned::of(table).filter(|_| setting::is_on())?;
    let (column, sorting) = partitioned.range_column()?;
    let wanted_keys = table.wanted_order().len();
    if wanted_keys == 0 || sorting.family != btree_family(column.kind) {
        return None;
    }
    let conditions = Conditions::read(Reader::new(table), &table.filters());
    let by_key = conditions.by_key(|condition| condition.meaning.is_range_in(sorting.collation));
    let search = search_of(by_key.get(&column.number).map_or(&[], Vec::as_slice));
    let key = Key::of(table.root(), column);
    let sorted = Sorted::wanted(table, &key, &search)?;
    let is_given = sorted.sort_keys == wanted_keys && sorted.order.sequence == Sequence::ByKey;
    if !is_given || !sorted.is_decoded || !key.is_in_order(&search, sorting.collation) {
        return None;
    }

    let mut partitions = partitioned.live_ranges().filter(|_| trust::bounds_hold(partitioned))?;
    if sorted.order.descending {
        partitions.reverse();
    }
    let path = |partition| of_partitions(partition).or_else(|| SortedPath::cheapest(partition));
    SortedPath::append(partitioned, partitions.into_iter().map(path).collect::<Option<_>>()?)
}
