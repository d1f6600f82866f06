//! Lets conditions into a `security_barrier` view.
//!
//! PostgreSQL admits only leakproof functions, and the decoders of text quote a bad value in their error.
//! On a checked column they raise none, so a quiet form that never raises one gives the same results.

use super::key::Key;
use super::recognise::checked_service;
use super::sys::{Call, Expr, Function, PlannerInfo, setting};

/// The same call in a leakproof form, if it needs and has one.
pub fn leakproof_form<'p>(root: &PlannerInfo<'p>, call: Expr<'p>) -> Option<Expr<'p>> {
    let Call { function, arguments, collation } = root.ours(call)?;
    let column = arguments[0].column().filter(|column| root.is_security_barrier(column.table))?;
    if !setting::is_on()
        || arguments[0].has_placeholder()
        || !root.is_simplifying_itself()
        || root.has_grouping_sets_and_sub_selects()
        || !root.may_call(function)
    {
        return None;
    }
    let decoder = |quiet| {
        let is_safe = Key::of(root, column).decoded_by(function).is_some();
        let is_alike = is_safe && collation == column.expr.collation();
        if is_alike { root.call(quiet, &[column.expr], collation) } else { None }
    };
    let within = |quiet| {
        let service = checked_service(root, arguments[1], collation)?;
        root.call(quiet, &[arguments[0], service, arguments[2]], collation)
    };
    match function {
        Function::BetTime | Function::TextTime => decoder(Function::QuietTime),
        Function::BetService => decoder(Function::QuietService),
        Function::BetWithin => within(Function::QuietWithin),
        Function::PaddedWithin => within(Function::QuietPaddedWithin),
        _ => None,
    }
}
