//! Reads one restriction that speaks of a decoded part of an ID.

use pgrx::pg_sys::{
    self, BPCHAROID, DATEOID, Oid, TIMESTAMPOID, TIMESTAMPTZOID, TSTZRANGEOID, UUIDOID,
};

use super::key::{Decoded, Key};
use super::sys::{Call, Comparison, Expr, Function, Operation, Query, Shape, Table, btree_family};
use crate::id::Ulid;
use crate::pg::collation::Collation;
use crate::search::{Search, Spelling, Test};

const TEXT_EQUALS: Oid = Oid::from_u32(pg_sys::TextEqualOperator);
/// `anyelement <@ anyrange`.
const IN_RANGE: Oid = Oid::from_u32(pg_sys::OID_RANGE_ELEM_CONTAINED_OP);
/// The cast from `timestamptz` to `date`.
const DATE_OF: Oid = Oid::from_u32(pg_sys::F_DATE_TIMESTAMPTZ);
/// In milliseconds.
const DAY: u32 = 86_400_000;

/// What a restriction asks of a key.
#[derive(Clone)]
pub struct Meaning<'p> {
    pub key: Key<'p>,
    pub search: Search<Expr<'p>>,
    /// Otherwise the search passes some IDs that the restriction does not.
    pub is_exact: bool,
    /// Whether it tests the time itself, and not its date or another part.
    pub is_of_time: bool,
    /// The call whose result it tests.
    pub decoder: Option<Expr<'p>>,
    /// `_within` is defined as two comparisons in its own collation, whatever the column holds. So it
    /// is a range in that collation even where it is none in any other.
    pub own_collation: Option<Collation>,
}

impl Meaning<'_> {
    /// Whether a range of keys in this collation stands for the search.
    pub fn is_range_in(&self, collation: Collation) -> bool {
        self.own_collation
            .map_or_else(|| self.key.is_in_order(&self.search, collation), |own| own == collation)
    }
}

/// A call that decodes a part of a checked column.
pub struct Decoder<'p> {
    pub key: Key<'p>,
    pub decoded: Decoded,
    /// Whether the time is then cast to a date in the connection's time zone.
    is_date: bool,
}

impl<'p> Decoder<'p> {
    pub fn of(reader: Reader<'p>, expr: Expr<'p>) -> Option<Self> {
        let query = reader.table.query();
        let expr = expr.without_labels();
        if let Shape::Call { function: DATE_OF, arguments, .. } = expr.shape() {
            return Some(Self { is_date: true, ..Self::of(reader, arguments[0])? });
        }
        let Call { function, arguments, .. } = query.ours(expr)?;
        let key = reader.key(arguments[0])?;
        let decoded = key.decoded_by(function)?;
        // A plan that dropped the call would also drop the error for a missing right.
        query.may_call(function).then_some(Self { key, decoded, is_date: false })
    }

    pub fn is_time(&self) -> bool {
        matches!(self.decoded, Decoded::Time | Decoded::TimeOrNull) && !self.is_date
    }

    /// What the operator does with the decoded value.
    fn comparison(&self, operation: Operation<'p>) -> Option<Comparison> {
        match self.decoded {
            Decoded::Service => (operation.operator() == TEXT_EQUALS
                && operation.collation().is_deterministic())
            .then_some(Comparison::Equal),
            Decoded::Ulid => {
                operation.comparison(btree_family(UUIDOID)).filter(|&it| it == Comparison::Equal)
            }
            // Dates and timestamps of both kinds are one family.
            Decoded::Time | Decoded::TimeOrNull => {
                operation.comparison(btree_family(TIMESTAMPTZOID))
            }
        }
    }
}

/// The service of a `_within` call, as an expression that raises the errors of that call but sees no row.
pub fn checked_service<'p>(
    query: &Query<'p>,
    service: Expr<'p>,
    collation: Collation,
) -> Option<Expr<'p>> {
    let bound = query.call(Function::Bound, &[service, query.ulid(Ulid(0))], collation)?;
    query.call(Function::QuietService, &[bound], collation)
}

/// Reads the restrictions of one table.
#[derive(Clone, Copy)]
pub struct Reader<'p> {
    pub table: Table<'p>,
    /// Pruning cannot run a sub-select again for each row of another table.
    pub allows_subplans: bool,
}

impl<'p> Reader<'p> {
    pub fn new(table: Table<'p>) -> Self {
        Self { table, allows_subplans: true }
    }

    fn key(self, expr: Expr<'p>) -> Option<Key<'p>> {
        let column = expr.column().filter(|column| column.table == self.table.number())?;
        Some(Key::of(self.table.query(), column))
    }

    pub fn meaning(self, expr: Expr<'p>) -> Option<Meaning<'p>> {
        match expr.shape() {
            Shape::Call { .. } => self.within(self.table.query().ours(expr)?),
            Shape::Operator(operation) => self.either_way(operation, Self::comparison),
            // `(T, id) < (t, x)` passes no later time than `t`. The restriction itself sorts out the ties.
            Shape::Rows(operation) => {
                Some(Meaning { is_exact: false, ..self.either_way(operation, Self::page)? })
            }
            Shape::Any(operation) => self.tested(operation, Self::list),
            Shape::NotNull(call) => self.decoding(call, |_| Some(Test::NOT_NULL)),
            _ => None,
        }
    }

    fn is_fixed(self, expr: Expr<'p>) -> bool {
        self.table.is_fixed(expr) && (self.allows_subplans || expr.last_subplan() == 0)
    }

    fn either_way(self, operation: Operation<'p>, read: Read<'p>) -> Option<Meaning<'p>> {
        self.tested(operation, read).or_else(|| {
            Decoder::of(self, operation.right())?;
            self.tested(operation.commuted()?, read)
        })
    }

    fn tested(self, operation: Operation<'p>, read: Read<'p>) -> Option<Meaning<'p>> {
        self.decoding(operation.left(), |decoder| {
            if self.is_fixed(operation.right()) { read(self, decoder, operation) } else { None }
        })
    }

    fn decoding(
        self,
        call: Expr<'p>,
        read: impl FnOnce(&Decoder<'p>) -> Option<Test<Expr<'p>>>,
    ) -> Option<Meaning<'p>> {
        let decoder = Decoder::of(self, call)?;
        let mut search = Search(vec![read(&decoder)?]);
        search.0.extend((decoder.decoded == Decoded::TimeOrNull).then(|| decoder.key.has_time()));
        // Near a change of the clocks, a date's range is wider than the date.
        let (is_exact, is_of_time) = (!decoder.is_date, decoder.is_time());
        Some(Meaning {
            key: decoder.key,
            search,
            is_exact,
            is_of_time,
            decoder: Some(call),
            own_collation: None,
        })
    }

    fn comparison(self, decoder: &Decoder<'p>, operation: Operation<'p>) -> Option<Test<Expr<'p>>> {
        let value = operation.right();
        if decoder.is_time() && operation.operator() == IN_RANGE {
            return self.period(value);
        }
        let how = decoder.comparison(operation)?;
        match decoder.decoded {
            Decoded::Service => Some(Test::Service(value)),
            Decoded::Ulid => {
                Some(Test::Period { first: Some(value), last: Some(value), millis: Some(1) })
            }
            _ if decoder.is_time() => self.time(how, value),
            _ if value.base_type() == DATEOID => {
                self.ends(how, value, [Function::AfterDay, Function::BeforeDay], DAY)
            }
            _ => None,
        }
    }

    fn page(self, decoder: &Decoder<'p>, operation: Operation<'p>) -> Option<Test<Expr<'p>>> {
        let with_ties = match decoder.comparison(operation).filter(|_| decoder.is_time())? {
            Comparison::Less => Comparison::AtMost,
            Comparison::Greater => Comparison::AtLeast,
            other => other,
        };
        self.time(with_ties, operation.right())
    }

    fn list(self, decoder: &Decoder<'p>, operation: Operation<'p>) -> Option<Test<Expr<'p>>> {
        decoder.comparison(operation).filter(|&how| how == Comparison::Equal)?;
        let list = operation.right();
        match (decoder.decoded, decoder.is_date, list.base_type()) {
            (Decoded::Service, ..) => Some(Test::Services(list)),
            (_, true, pg_sys::DATEARRAYOID) => Some(Test::Periods { list, millis: DAY }),
            (
                _,
                false,
                pg_sys::TIMESTAMPTZARRAYOID | pg_sys::TIMESTAMPARRAYOID | pg_sys::UUIDARRAYOID,
            ) => Some(Test::Periods { list, millis: 1 }),
            _ => None,
        }
    }

    fn within(self, Call { function, arguments, collation }: Call<'p>) -> Option<Meaning<'p>> {
        use Function::{BetWithin, PaddedWithin, QuietPaddedWithin, QuietWithin, UuidWithin};
        let query = self.table.query();
        let key = self.key(arguments[0])?;
        let (service, period) = match (function, &arguments[1..], &key.spelling) {
            (UuidWithin, &[period], _) => (None, period),
            (PaddedWithin | QuietPaddedWithin, ..) if key.column.kind != BPCHAROID => return None,
            (BetWithin | PaddedWithin, &[service, period], Spelling::Bet) => {
                (Some(checked_service(query, service, collation)?), period)
            }
            (QuietWithin | QuietPaddedWithin, &[service, period], Spelling::Bet) => {
                (Some(service), period)
            }
            _ => return None,
        };
        if !arguments[1..].iter().all(|&it| self.is_fixed(it)) || !query.may_call(function) {
            return None;
        }
        let mut search = Search(vec![self.period(period)?]);
        search.0.extend(service.map(|service| Test::Service(query.fold(service))));
        let own_collation = (!key.is_in_order(&search, collation)).then_some(collation);
        Some(Meaning {
            key,
            search,
            is_exact: true,
            is_of_time: true,
            decoder: None,
            own_collation,
        })
    }

    fn call(self, function: Function, arguments: &[Expr<'p>]) -> Option<Expr<'p>> {
        let query = self.table.query();
        Some(query.fold(query.call(function, arguments, Collation::NONE)?))
    }

    fn period(self, range: Expr<'p>) -> Option<Test<Expr<'p>>> {
        let end = |function| {
            if range.base_type() == TSTZRANGEOID { self.call(function, &[range]) } else { None }
        };
        Some(Test::Period {
            first: Some(end(Function::First)?),
            last: Some(end(Function::Last)?),
            millis: None,
        })
    }

    fn time(self, how: Comparison, value: Expr<'p>) -> Option<Test<Expr<'p>>> {
        let instant = match value.base_type() {
            DATEOID => self.call(Function::Midnight, &[value])?,
            TIMESTAMPOID => self.call(Function::Instant, &[value])?,
            _ => value,
        };
        self.ends(how, instant, [Function::After, Function::Before], 1)
    }

    /// A value stands for so many `millis`.
    fn ends(
        self,
        how: Comparison,
        value: Expr<'p>,
        [after, before]: [Function; 2],
        millis: u32,
    ) -> Option<Test<Expr<'p>>> {
        use Comparison::*;
        let end = |function| {
            self.call(
                function,
                &[value, self.table.query().boolean(!matches!(how, Less | Greater))],
            )
        };
        let first = if matches!(how, Less | AtMost) { None } else { Some(end(after)?) };
        let last = if matches!(how, Greater | AtLeast) { None } else { Some(end(before)?) };
        Some(Test::Period { first, last, millis: (how == Equal).then_some(millis) })
    }
}

/// Reads an operation whose left side is the decoder, and whose right side is fixed.
type Read<'p> = fn(Reader<'p>, &Decoder<'p>, Operation<'p>) -> Option<Test<Expr<'p>>>;
