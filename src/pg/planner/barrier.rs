//! Lets conditions into a `security_barrier` view.
//!
//! PostgreSQL admits only leakproof functions, and the decoders quote a bad value in their error. On a
//! checked column they raise none, so a twin that never raises one gives the same results.

use super::expr::Expr;
use super::query::{Call, Function, Query};
use super::recognise::Key;
use super::setting;
use crate::id::Ulid;

/// The same call in a leakproof form, if it needs and has one.
pub fn leakproof_form<'p>(query: &Query<'p>, call: Expr<'p>) -> Option<Expr<'p>> {
    let Call { function, arguments, collation } = query.ours(call)?;
    let key = Key::of(arguments[0]).filter(|key| query.is_security_barrier(key.table))?;
    if !setting::is_on()
        || !query.is_simplifying_itself()
        || query.has_grouping_sets_and_sub_selects()
        || !query.may_call(function)
    {
        return None;
    }
    let decoder = |twin| {
        let is_alike = collation == key.column.collation() && key.is_checked(query);
        if is_alike { query.call(twin, &[key.column], collation) } else { None }
    };
    // The errors of `_within` come from its service and its collation. A call that never sees a row
    // raises them instead.
    let within = |twin| {
        let bound = query.call(Function::Bound, &[arguments[1], query.ulid(Ulid(0))], collation)?;
        let service = query.call(Function::LeakproofService, &[bound], collation)?;
        query.call(twin, &[arguments[0], service, arguments[2]], collation)
    };
    match function {
        Function::BetTime => decoder(Function::LeakproofTime),
        Function::BetService => decoder(Function::LeakproofService),
        Function::BetWithin => within(Function::LeakproofWithin),
        Function::PaddedWithin => within(Function::LeakproofPaddedWithin),
        _ => None,
    }
}
