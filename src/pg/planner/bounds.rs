//! Spells a search of one range as comparisons of the key.
//!
//! ```text
//! bet_uid_service(id) = s       id >= _bet_uid_key(s, the least ULID)
//! bet_uid_time(id) < t          id <= _bet_uid_key(s, _bet_uid_before(t, false))
//! ```

use super::expr::{Comparison, Expr};
use super::query::{Function, Query};
use super::recognise::{Condition, Form, Key};
use crate::id::Ulid;
use crate::pg::collation::Collation;
use crate::search::{Bound, Search, Side};

pub fn search_of<'a, 'p: 'a>(
    conditions: impl IntoIterator<Item = &'a Condition<'p>>,
) -> Search<Expr<'p>> {
    Search { tests: conditions.into_iter().map(|condition| condition.test).collect() }
}

pub fn is_one_range<'p>(key: Key<'p>, search: &Search<Expr<'p>>) -> bool {
    key.is_ulid() || search.has_one_service()
}

/// The comparisons for each of the conditions on a key. There is no answer if the conditions make no
/// single range, or if a function may not be called.
pub fn comparisons<'p>(
    query: &Query<'p>,
    key: Key<'p>,
    conditions: &[Condition<'p>],
    collation: Collation,
) -> Option<Vec<Vec<Expr<'p>>>> {
    let search = search_of(conditions);
    if !is_one_range(key, &search) {
        return None;
    }
    let spell = |(condition, bounds): (_, Vec<_>)| {
        bounds.into_iter().map(|bound| comparison(query, condition, bound, collation)).collect()
    };
    conditions.iter().zip(search.bounds()).map(spell).collect()
}

fn comparison<'p>(
    query: &Query<'p>,
    condition: &Condition<'p>,
    bound: Bound<Expr<'p>>,
    collation: Collation,
) -> Option<Expr<'p>> {
    let (how, extreme) = match bound.side {
        Side::Lower => (Comparison::AtLeast, Ulid(0)),
        Side::Upper => (Comparison::AtMost, Ulid(u128::MAX)),
    };
    let mut value = bound.ulid.unwrap_or_else(|| query.ulid(extreme));
    if let Some(service) = bound.service {
        // No ID has a malformed service, but `_within` promises an error for one.
        let function = match condition.form {
            Form::Within { .. } => Function::Bound,
            Form::Decoder(_) => Function::Key,
        };
        value = query.call(function, &[service, value], collation)?;
    }
    let key = condition.key;
    Some(
        key.column.compare(how, query.fold(value.relabel(key.kind)), key.kind, collation).to_expr(),
    )
}
