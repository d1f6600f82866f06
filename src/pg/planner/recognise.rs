//! Finds the conditions that speak of a decoded part of an ID, and the columns that we can trust.

use pgrx::pg_sys::{
    self, BPCHAROID, DATEOID, Oid, TEXTOID, TIMESTAMPOID, TIMESTAMPTZOID, TSTZRANGEOID, UUIDOID,
    VARCHAROID,
};

use super::checks::{self, Check};
use super::expr::{Comparison, Expr, Operation, Shape, btree_family};
use super::query::{Call, Function, Query};
use super::setting;
use crate::pg::collation::Collation;
use crate::search::{Services, Test};

const TEXT_EQUALS: Oid = Oid::from_u32(pg_sys::TextEqualOperator);
/// `anyelement <@ anyrange`.
const IN_RANGE: Oid = Oid::from_u32(pg_sys::OID_RANGE_ELEM_CONTAINED_OP);
/// The casts from `char(n)` to `text`, and from `timestamptz` to `date`.
const UNPAD: Oid = Oid::from_u32(pg_sys::F_TEXT_BPCHAR);
const DATE_OF: Oid = Oid::from_u32(pg_sys::F_DATE_TIMESTAMPTZ);

/// A column that may hold IDs.
#[derive(Clone, Copy)]
pub struct Key<'p> {
    pub column: Expr<'p>,
    pub table: u32,
    pub number: i16,
    /// How it compares: as `uuid`, `text` or `bpchar`.
    pub kind: Oid,
}

impl<'p> Key<'p> {
    /// Looks through casts that change nothing, or only cut the padding of a `char(n)` column.
    pub fn of(expr: Expr<'p>) -> Option<Self> {
        let column = expr.without_labels();
        match column.shape() {
            Shape::Call { function: UNPAD, arguments, .. } => {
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

    /// As a query passes it to a function of `text`.
    pub fn as_argument(self) -> Expr<'p> {
        match self.kind {
            BPCHAROID => self.column.pass_to(UNPAD, &[], self.column.collation()),
            _ => self.column,
        }
    }

    /// Whether every value that the query can see is valid. The decoders forgive case and blanks, so
    /// in any other column a range of keys would miss rows.
    pub fn is_checked(self, query: &Query<'p>) -> bool {
        use Function::*;
        if self.is_ulid() {
            return true;
        }
        let passed = checks::on(query, self.column, |condition| {
            let Call { function, arguments, .. } = query.ours(condition)?;
            Some(Check { function, column: Self::of(arguments[0])?.number })
        });
        let of_domain = [LengthOk, CaseOk, SeparatorOk, CharactersOk, RangeOk];
        passed.contains(&IsBetUid) || of_domain.iter().all(|check| passed.contains(check))
    }

    /// Whether valid values sort by service and time in this collation.
    pub fn keeps_order_in(self, collation: Collation) -> bool {
        self.is_ulid() || collation.sorts_as_bytes()
    }
}

#[derive(Clone, Copy)]
pub enum Decoded {
    Time,
    /// The time's date in the connection's time zone.
    Date,
    Service,
    Ulid,
}

/// A call that decodes a part of a column.
pub fn decoder<'p>(query: &Query<'p>, expr: Expr<'p>) -> Option<(Decoded, Key<'p>)> {
    let expr = expr.without_labels();
    if let Shape::Call { function: DATE_OF, arguments, .. } = expr.shape() {
        let (Decoded::Time, key) = decoder(query, arguments[0])? else { return None };
        return Some((Decoded::Date, key));
    }
    let Call { function, arguments, .. } = query.ours(expr)?;
    let decoded = match function {
        Function::UlidTime | Function::BetTime | Function::LeakproofTime => Decoded::Time,
        Function::BetService | Function::LeakproofService => Decoded::Service,
        Function::BetUlid => Decoded::Ulid,
        _ => return None,
    };
    // A plan that dropped the call would also drop the error for a missing right.
    Key::of(arguments[0]).filter(|_| query.may_call(function)).map(|key| (decoded, key))
}

#[derive(Clone, Copy)]
pub enum Form<'p> {
    /// A test of this decoding call, on a checked column.
    Decoder(Expr<'p>),
    /// A `_within` call, which is defined as two comparisons in its collation, whatever the column holds.
    Within { collation: Collation, is_checked: bool },
}

#[derive(Clone, Copy)]
pub struct Condition<'p> {
    pub key: Key<'p>,
    pub form: Form<'p>,
    pub test: Test<Expr<'p>>,
    /// Otherwise the test passes some IDs that the condition does not.
    pub is_exact: bool,
}

impl Condition<'_> {
    /// Whether a range of keys in this collation stands for the test.
    pub fn is_range_in(&self, collation: Collation) -> bool {
        match self.form {
            Form::Within { collation: own, .. } if own == collation => true,
            Form::Within { collation: own, is_checked } => {
                is_checked && self.key.keeps_order_in(own) && self.key.keeps_order_in(collation)
            }
            Form::Decoder(_) => self.key.keeps_order_in(collation),
        }
    }
}

/// Reads the conditions on one table.
pub struct Reader<'a, 'p> {
    pub query: &'a Query<'p>,
    pub table: u32,
    /// Which expressions may stand on the other side.
    pub is_fixed: &'a dyn Fn(Expr<'p>) -> bool,
}

impl<'p> Reader<'_, 'p> {
    pub fn condition(&self, expr: Expr<'p>) -> Option<Condition<'p>> {
        match expr.shape() {
            Shape::Call { .. } => self.within(self.query.ours(expr)?),
            _ if !setting::is_on() => None,
            Shape::Operator(test) => self.either_way(test, Self::comparison),
            Shape::Rows(test) => self.either_way(test, Self::row_comparison),
            Shape::Any(test) => self.list(test),
            Shape::NotNull(call) => self.of_decoder(call, |_| Some(Test::NOT_NULL)),
            _ => None,
        }
    }

    /// `read` takes the decoder to be on the left.
    fn either_way(
        &self,
        test: Operation<'p>,
        read: fn(&Self, Operation<'p>) -> Option<Condition<'p>>,
    ) -> Option<Condition<'p>> {
        read(self, test).or_else(|| {
            decoder(self.query, test.right)?;
            read(self, test.commuted()?)
        })
    }

    fn of_decoder(
        &self,
        call: Expr<'p>,
        test: impl FnOnce(Decoded) -> Option<Test<Expr<'p>>>,
    ) -> Option<Condition<'p>> {
        let (decoded, key) = decoder(self.query, call)?;
        if key.table != self.table || !key.is_checked(self.query) {
            return None;
        }
        let is_exact = !matches!(decoded, Decoded::Date);
        Some(Condition { key, form: Form::Decoder(call), test: test(decoded)?, is_exact })
    }

    fn comparison(&self, operation: Operation<'p>) -> Option<Condition<'p>> {
        let Operation { operator, left, right: value, .. } = operation;
        self.of_decoder(left, |decoded| match decoded {
            _ if !(self.is_fixed)(value) => None,
            Decoded::Time if operator == IN_RANGE => self.period(value),
            Decoded::Time => self.time(operation.comparison(btree_family(TIMESTAMPTZOID))?, value),
            Decoded::Date => self.date(operation.comparison(btree_family(DATEOID))?, value),
            Decoded::Service => is_text_equality(operation)
                .then_some(Test { services: Services::One(value), ..Test::NOT_NULL }),
            Decoded::Ulid => {
                let is_equality = operation.comparison(btree_family(UUIDOID))? == Comparison::Equal;
                let (first, last) = (Some(value), Some(value));
                is_equality.then_some(Test { first, last, is_instant: true, ..Test::NOT_NULL })
            }
        })
    }

    /// `(T, id) < (t, x)` passes no later time than `t`. The condition itself sorts out the ties.
    fn row_comparison(&self, operation: Operation<'p>) -> Option<Condition<'p>> {
        let condition = self.of_decoder(operation.left, |decoded| {
            if !matches!(decoded, Decoded::Time) || !(self.is_fixed)(operation.right) {
                return None;
            }
            let with_ties = match operation.comparison(btree_family(TIMESTAMPTZOID))? {
                Comparison::Less => Comparison::AtMost,
                Comparison::Greater => Comparison::AtLeast,
                other => other,
            };
            self.time(with_ties, operation.right)
        })?;
        Some(Condition { is_exact: false, ..condition })
    }

    fn list(&self, operation: Operation<'p>) -> Option<Condition<'p>> {
        self.of_decoder(operation.left, |decoded| {
            let is_list = matches!(decoded, Decoded::Service)
                && is_text_equality(operation)
                && (self.is_fixed)(operation.right);
            is_list.then_some(Test { services: Services::List(operation.right), ..Test::NOT_NULL })
        })
    }

    fn within(&self, Call { function, arguments, collation }: Call<'p>) -> Option<Condition<'p>> {
        use Function::{
            BetWithin, LeakproofPaddedWithin, LeakproofWithin, PaddedWithin, UlidWithin,
        };
        let key = Key::of(arguments[0]).filter(|key| key.table == self.table)?;
        let (services, period) = match (function, &arguments[1..]) {
            (UlidWithin, &[period]) => (Services::All, period),
            (BetWithin | LeakproofWithin, &[service, period]) => (Services::One(service), period),
            (PaddedWithin | LeakproofPaddedWithin, &[service, period]) if key.kind == BPCHAROID => {
                (Services::One(service), period)
            }
            _ => return None,
        };
        if !arguments[1..].iter().all(|&it| (self.is_fixed)(it)) || !self.query.may_call(function) {
            return None;
        }
        let form = Form::Within { collation, is_checked: key.is_checked(self.query) };
        Some(Condition {
            key,
            form,
            test: Test { services, ..self.period(period)? },
            is_exact: true,
        })
    }

    fn call(&self, function: Function, arguments: &[Expr<'p>]) -> Option<Expr<'p>> {
        Some(self.query.fold(self.query.call(function, arguments, Collation::NONE)?))
    }

    fn period(&self, range: Expr<'p>) -> Option<Test<Expr<'p>>> {
        if range.base_type() != TSTZRANGEOID {
            return None;
        }
        let (first, last) =
            (self.call(Function::First, &[range])?, self.call(Function::Last, &[range])?);
        Some(Test { first: Some(first), last: Some(last), ..Test::NOT_NULL })
    }

    fn time(&self, how: Comparison, value: Expr<'p>) -> Option<Test<Expr<'p>>> {
        let instant = match value.base_type() {
            DATEOID => self.call(Function::Midnight, &[value])?,
            TIMESTAMPOID => self.call(Function::Instant, &[value])?,
            _ => value,
        };
        let test = self.ends(how, instant, [Function::After, Function::Before])?;
        Some(Test { is_instant: how == Comparison::Equal, ..test })
    }

    fn date(&self, how: Comparison, value: Expr<'p>) -> Option<Test<Expr<'p>>> {
        if value.base_type() != DATEOID {
            return None;
        }
        self.ends(how, value, [Function::AfterDay, Function::BeforeDay])
    }

    fn ends(
        &self,
        how: Comparison,
        value: Expr<'p>,
        [after, before]: [Function; 2],
    ) -> Option<Test<Expr<'p>>> {
        use Comparison::*;
        let arguments = [value, self.query.boolean(!matches!(how, Less | Greater))];
        let mut test = Test::NOT_NULL;
        if !matches!(how, Less | AtMost) {
            test.first = Some(self.call(after, &arguments)?);
        }
        if !matches!(how, Greater | AtLeast) {
            test.last = Some(self.call(before, &arguments)?);
        }
        Some(test)
    }
}

fn is_text_equality(operation: Operation) -> bool {
    operation.operator == TEXT_EQUALS && operation.collation.is_deterministic()
}
