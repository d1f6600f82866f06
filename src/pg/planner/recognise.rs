//! Finds the conditions that speak of a decoded part of an ID, and the columns that we can trust.

use pgrx::pg_sys::{
    self, BPCHAROID, DATEOID, Oid, TEXTOID, TIMESTAMPOID, TSTZRANGEOID, UUIDOID, VARCHAROID,
};

use super::catalog::{Function, Query};
use super::checks;
use super::node::{Comparison, Expr, Shape, btree_family, time_family};
use crate::pg::collation::Collation;

/// `text = text`, `anyelement <@ anyrange` and `anyrange @> anyelement`.
const TEXT_EQUALS: Oid = Oid::from_u32(pg_sys::TextEqualOperator);
const IN_RANGE: Oid = Oid::from_u32(pg_sys::OID_RANGE_ELEM_CONTAINED_OP);
const RANGE_HAS: Oid = Oid::from_u32(pg_sys::OID_RANGE_CONTAINS_ELEM_OP);

/// A column that may hold IDs.
#[derive(Clone, Copy)]
pub struct Key {
    pub column: Expr,
    pub table: u32,
    pub number: i16,
    /// How it compares: as `uuid`, `text` or `bpchar`.
    pub kind: Oid,
}

impl Key {
    /// Looks through casts that change nothing, or only cut the padding of a `char(n)` column.
    pub fn of(expr: Expr) -> Option<Self> {
        let column = expr.without_labels();
        match column.shape() {
            Shape::Call { function, arguments, .. } if function == pg_sys::F_TEXT_BPCHAR.into() => {
                Self::of(arguments[0]).filter(|key| key.kind == BPCHAROID)
            }
            Shape::Column { table, number } => {
                let kind = match column.base_type() {
                    VARCHAROID => TEXTOID,
                    kind @ (UUIDOID | TEXTOID | BPCHAROID) => kind,
                    _ => return None,
                };
                Some(Self { column, table, number, kind })
            }
            _ => None,
        }
    }

    pub fn is_ulid(self) -> bool {
        self.kind == UUIDOID
    }

    pub fn family(self) -> Oid {
        btree_family(self.kind)
    }

    pub fn compare(self, how: Comparison, bound: Expr) -> Expr {
        self.column.compare(how, bound, self.kind, self.column.collation())
    }

    /// Whether the column sorts by time, within each service. The decoders forgive case and blanks,
    /// so that takes valid values as well as a sound collation.
    pub fn sorts_by_time(self, query: &Query) -> bool {
        self.is_ulid() || self.column.collation().sorts_as_bytes() && self.is_checked(query)
    }

    pub fn is_checked(self, query: &Query) -> bool {
        use Function::*;
        let passed = checks::on(query, self.column, |check| {
            let (function, arguments, _) = query.ours(check)?;
            Some((function, Self::of(arguments[0])?.number))
        });
        passed.contains(&IsBetUid)
            || [LengthOk, CaseOk, SeparatorOk, CharactersOk, RangeOk]
                .iter()
                .all(|it| passed.contains(it))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Time,
    Service,
}

/// A call that decodes a part of a column.
pub fn decoder(query: &Query, expr: Expr) -> Option<(Part, Key)> {
    let (function, arguments, _) = query.ours(expr.without_labels())?;
    let part = match function {
        Function::UlidTime | Function::BetTime | Function::QuietTime => Part::Time,
        Function::BetService | Function::QuietService => Part::Service,
        _ => return None,
    };
    // A plan that dropped the call would also drop the error for a missing right.
    Key::of(arguments[0]).filter(|_| query.may_call(function)).map(|key| (part, key))
}

/// What a condition says of an ID.
#[derive(Clone, Copy)]
pub enum Test {
    /// Its ULID is at least the first and at most the second. A NULL end passes nothing.
    Between(Option<Expr>, Option<Expr>),
    Service(Expr),
}

#[derive(Clone, Copy)]
pub struct Condition {
    pub key: Key,
    /// The decoding call.
    pub decoded: Expr,
    pub test: Test,
}

/// `is_fixed` tells which expressions may stand on the other side.
pub fn condition(query: &Query, expr: Expr, is_fixed: &dyn Fn(Expr) -> bool) -> Option<Condition> {
    let Shape::Operator { operator, sides: [left, right], collation } = expr.shape() else {
        return None;
    };
    let from = |decoded, other, flipped| {
        let (part, key) = decoder(query, decoded).filter(|_| is_fixed(other))?;
        let test = match part {
            Part::Time => time_test(query, operator, other, flipped)?,
            Part::Service if operator == TEXT_EQUALS && collation.is_deterministic() => {
                Test::Service(other)
            }
            Part::Service => return None,
        };
        Some(Condition { key, decoded, test })
    };
    from(left, right, false).or_else(|| from(right, left, true))
}

fn time_test(query: &Query, operator: Oid, other: Expr, flipped: bool) -> Option<Test> {
    let call = |function, arguments: &[Expr]| query.call(function, arguments, Collation::NONE);
    if operator == if flipped { RANGE_HAS } else { IN_RANGE } {
        let end = |function| call(function, &[other]).map(|it| query.fold(it));
        (other.base_type() == TSTZRANGEOID).then_some(())?;
        return Some(Test::Between(Some(end(Function::First)?), Some(end(Function::Last)?)));
    }

    let comparison = Comparison::of(operator, time_family())?;
    let instant = match other.base_type() {
        DATEOID => call(Function::Midnight, &[other])?,
        TIMESTAMPOID => call(Function::Instant, &[other])?,
        _ => other,
    };
    let inclusive = !matches!(comparison, Comparison::Less | Comparison::Greater);
    let end =
        |function| call(function, &[instant, Expr::boolean(inclusive)]).map(|it| query.fold(it));
    Some(match comparison {
        Comparison::Equal => {
            Test::Between(Some(end(Function::After)?), Some(end(Function::Before)?))
        }
        _ if matches!(comparison, Comparison::AtLeast | Comparison::Greater) != flipped => {
            Test::Between(Some(end(Function::After)?), None)
        }
        _ => Test::Between(None, Some(end(Function::Before)?)),
    })
}

/// A call of a `_within` function, which is defined as two comparisons.
pub struct Within {
    pub id: Expr,
    pub service: Option<Expr>,
    pub period: Expr,
    pub kind: Oid,
    pub collation: Collation,
}

pub fn within(query: &Query, expr: Expr) -> Option<Within> {
    let (function, arguments, collation) = query.ours(expr)?;
    let (id, service, period, kind) = match (function, &arguments[..]) {
        (Function::UlidWithin, &[id, period]) => (id, None, period, UUIDOID),
        (Function::BetWithin, &[id, service, period]) => (id, Some(service), period, TEXTOID),
        (Function::PaddedWithin, &[id, service, period]) => (id, Some(service), period, BPCHAROID),
        _ => return None,
    };
    query.may_call(function).then_some(Within { id, service, period, kind, collation })
}

impl Within {
    pub fn arguments(&self) -> impl Iterator<Item = Expr> {
        self.service.into_iter().chain([self.period])
    }
}
