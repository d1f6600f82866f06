//! Reads one restriction that speaks of a decoded part of an ID.

use pgrx::pg_sys::{
    self, BPCHAROID, DATEARRAYOID, DATEOID, Oid, TIMESTAMPARRAYOID, TIMESTAMPOID,
    TIMESTAMPTZARRAYOID, TIMESTAMPTZOID, TSTZRANGEOID, UUIDARRAYOID, UUIDOID,
};

use super::key::{Decoded, Key};
use super::near::{self, Step};
use super::sys::{Call, Expr, Function, Operation, PlannerInfo, Shape, Table, btree_family};
use crate::id::Ulid;
use crate::pg::sys::collation::Collation;
use crate::search::{Comparison, Search, Spelling, Test};

const TEXT_EQUALS: Oid = Oid::from_u32(pg_sys::TextEqualOperator);
/// `anyelement <@ anyrange`.
const IN_RANGE: Oid = Oid::from_u32(pg_sys::OID_RANGE_ELEM_CONTAINED_OP);
/// We undo no more functions around a time, because each copies the expression of those outside it.
const DEEPEST_CALL: usize = 16;

/// What a restriction asks of a key.
#[derive(Clone)]
pub struct Meaning<'p> {
    pub key: Key<'p>,
    pub search: Search<Expr<'p>>,
    /// Otherwise the search passes some IDs that the restriction does not.
    pub is_exact: bool,
    /// Whether it tests the time itself, and not a function of it or another part.
    pub is_of_time: bool,
    /// The expression whose value it tests.
    pub decoder: Option<Expr<'p>>,
    /// `_within` is defined as two comparisons in its own collation, whatever the column holds. So it
    /// is a range in that collation even where it is none in any other.
    pub own_collation: Option<Collation>,
}

impl Meaning<'_> {
    /// Whether a range of keys in this collation stands for the search.
    pub fn is_range_in(&self, collation: Collation) -> bool {
        match self.own_collation {
            Some(own) => own == collation,
            None => self.key.is_in_order(&self.search, collation),
        }
    }
}

/// An expression that decodes a part of a key, and cannot fail on any of its values.
pub struct Decoder<'p> {
    pub key: Key<'p>,
    pub decoded: Decoded,
    expr: Expr<'p>,
    /// What other functions then do to the time, from the outermost in.
    steps: Vec<Step<'p>>,
}

impl<'p> Decoder<'p> {
    pub fn of(reader: Reader<'p>, expr: Expr<'p>) -> Option<Self> {
        let root = reader.table.root();
        let mut inner = expr.without_labels();
        let mut steps = Vec::new();
        for _ in 0..DEEPEST_CALL {
            let Shape::Call { function, arguments, .. } = inner.shape() else { return None };
            let Some((time, more_steps)) = near::steps_of(root, function, &arguments) else {
                break;
            };
            if !arguments.iter().all(|&argument| argument == time || reader.is_fixed(argument)) {
                return None;
            }
            steps.extend(more_steps);
            inner = time.without_labels();
        }
        let Call { function, arguments, .. } = root.ours(inner)?;
        let mut key = reader.key(arguments[0])?;
        if reader.assumes_checks && key.decoded_by(function).is_none() {
            key = key.checked_for(function);
        }
        let decoded = key.decoded_by(function)?;
        // A plan that dropped the call would also drop the error for a missing right.
        root.may_call(function).then_some(Self { key, decoded, expr, steps })
    }

    /// Whether it gives the time itself.
    pub fn is_time(&self) -> bool {
        self.is_near_time() && self.steps.is_empty()
    }

    fn is_near_time(&self) -> bool {
        matches!(self.decoded, Decoded::Time | Decoded::TimeOrNull)
    }

    /// What the operator does with the decoded value.
    fn comparison(&self, operation: Operation<'p>) -> Option<Comparison> {
        match self.decoded {
            Decoded::Service => {
                let is_equality =
                    operation.operator() == TEXT_EQUALS && operation.collation().is_deterministic();
                is_equality.then_some(Comparison::Equal)
            }
            Decoded::Ulid => {
                operation.comparison(btree_family(UUIDOID)).filter(|&how| how == Comparison::Equal)
            }
            // Dates and timestamps of both kinds are one family.
            Decoded::Time | Decoded::TimeOrNull => {
                operation.comparison(btree_family(TIMESTAMPTZOID))
            }
        }
    }

    fn meaning(self, test: Test<Expr<'p>>) -> Meaning<'p> {
        let mut search = Search(vec![test]);
        if self.decoded == Decoded::TimeOrNull {
            search.0.push(self.key.has_time());
        }
        Meaning {
            is_exact: self.steps.is_empty(),
            is_of_time: self.is_time(),
            decoder: Some(self.expr),
            own_collation: None,
            key: self.key,
            search,
        }
    }
}

/// The service of a `_within` call, as an expression that raises the errors of that call but sees no row.
pub fn checked_service<'p>(
    root: &PlannerInfo<'p>,
    service: Expr<'p>,
    collation: Collation,
) -> Option<Expr<'p>> {
    let bound = root.call(Function::Bound, &[service, root.ulid(Ulid(0))], collation)?;
    root.call(Function::QuietService, &[bound], collation)
}

/// Reads the restrictions of one table.
#[derive(Clone, Copy)]
pub struct Reader<'p> {
    pub table: Table<'p>,
    /// Pruning cannot run a sub-select again for each row of another table.
    pub allows_subplans: bool,
    /// To find out what the query would gain, it takes every text column for a checked one.
    pub assumes_checks: bool,
}

impl<'p> Reader<'p> {
    pub fn new(table: Table<'p>) -> Self {
        Self { table, allows_subplans: true, assumes_checks: false }
    }

    pub fn meaning(self, expr: Expr<'p>) -> Option<Meaning<'p>> {
        match expr.shape() {
            Shape::Call { .. } => self.within(self.root().ours(expr)?),
            Shape::Operator(operation) => {
                let (decoder, operation) = self.decoder_on_either_side(operation)?;
                let test = self.comparison(&decoder, operation)?;
                Some(decoder.meaning(test))
            }
            // `(T, id) < (t, x)` passes no later time than `t`. The restriction itself sorts out the ties.
            Shape::Rows(operation) => {
                let (decoder, operation) = self.decoder_on_either_side(operation)?;
                let with_ties =
                    match decoder.comparison(operation).filter(|_| decoder.is_near_time())? {
                        Comparison::Less => Comparison::AtMost,
                        Comparison::Greater => Comparison::AtLeast,
                        other => other,
                    };
                let test = self.time(&decoder, with_ties, operation.right())?;
                Some(Meaning { is_exact: false, ..decoder.meaning(test) })
            }
            Shape::Any(operation) => {
                let decoder = Decoder::of(self, operation.left())?;
                let test = self.list(&decoder, operation)?;
                Some(decoder.meaning(test))
            }
            Shape::NotNull(value) => Some(Decoder::of(self, value)?.meaning(Test::NOT_NULL)),
            _ => None,
        }
    }

    fn root(self) -> &'p PlannerInfo<'p> {
        self.table.root()
    }

    fn key(self, expr: Expr<'p>) -> Option<Key<'p>> {
        let column = expr.column().filter(|column| column.table == self.table.number())?;
        Some(Key::of(self.root(), column))
    }

    fn is_fixed(self, expr: Expr<'p>) -> bool {
        self.table.is_fixed(expr) && (self.allows_subplans || expr.last_subplan() == 0)
    }

    /// The operation, turned so that the decoder is on its left and a fixed value on its right.
    fn decoder_on_either_side(
        self,
        operation: Operation<'p>,
    ) -> Option<(Decoder<'p>, Operation<'p>)> {
        let (decoder, operation) = match Decoder::of(self, operation.left()) {
            Some(decoder) => (decoder, operation),
            None => (Decoder::of(self, operation.right())?, operation.commuted()?),
        };
        self.is_fixed(operation.right()).then_some((decoder, operation))
    }

    fn comparison(self, decoder: &Decoder<'p>, operation: Operation<'p>) -> Option<Test<Expr<'p>>> {
        let value = operation.right();
        if operation.operator() == IN_RANGE {
            return match decoder.is_time() {
                true => self.period(value),
                false => self.near(decoder, Comparison::Equal, value, None),
            };
        }
        let how = decoder.comparison(operation)?;
        match decoder.decoded {
            Decoded::Service => Some(Test::Service(value)),
            Decoded::Ulid => {
                Some(Test::Period { first: Some(value), last: Some(value), millis: Some(1) })
            }
            Decoded::Time | Decoded::TimeOrNull => self.time(decoder, how, value),
        }
    }

    fn list(self, decoder: &Decoder<'p>, operation: Operation<'p>) -> Option<Test<Expr<'p>>> {
        let list = operation.right();
        if decoder.comparison(operation)? != Comparison::Equal || !self.is_fixed(list) {
            return None;
        }
        if decoder.decoded == Decoded::Service {
            return Some(Test::Services(list));
        }
        if decoder.steps.is_empty() {
            let types = [TIMESTAMPTZARRAYOID, TIMESTAMPARRAYOID, DATEARRAYOID, UUIDARRAYOID];
            return types.contains(&list.base_type()).then_some(Test::Periods { list, millis: 1 });
        }
        let spans =
            near::spans(self.root(), (decoder.expr, &decoder.steps), Comparison::Equal, list)?;
        let millis = near::millis_of_one_result(self.root(), &decoder.steps).unwrap_or(u32::MAX);
        Some(Test::Periods { list: self.root().fold(spans), millis })
    }

    fn within(self, Call { function, arguments, collation }: Call<'p>) -> Option<Meaning<'p>> {
        use Function::{BetWithin, PaddedWithin, QuietPaddedWithin, QuietWithin, UuidWithin};
        let root = self.root();
        let key = self.key(arguments[0])?;
        let (service, period) = match (function, &arguments[1..], &key.spelling) {
            (UuidWithin, &[period], _) => (None, period),
            (PaddedWithin | QuietPaddedWithin, ..) if key.column.kind != BPCHAROID => return None,
            (BetWithin | PaddedWithin, &[service, period], Spelling::Bet) => {
                (Some(checked_service(root, service, collation)?), period)
            }
            (QuietWithin | QuietPaddedWithin, &[service, period], Spelling::Bet) => {
                (Some(service), period)
            }
            _ => return None,
        };
        if !arguments[1..].iter().all(|&value| self.is_fixed(value)) || !root.may_call(function) {
            return None;
        }
        let mut search = Search(vec![self.period(period)?]);
        search.0.extend(service.map(|service| Test::Service(root.fold(service))));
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
        Some(self.root().fold(self.root().call(function, arguments, Collation::NONE)?))
    }

    fn period(self, range: Expr<'p>) -> Option<Test<Expr<'p>>> {
        if range.base_type() != TSTZRANGEOID {
            return None;
        }
        let first = self.call(Function::First, &[range])?;
        let last = self.call(Function::Last, &[range])?;
        Some(Test::Period { first: Some(first), last: Some(last), millis: None })
    }

    fn time(
        self,
        decoder: &Decoder<'p>,
        how: Comparison,
        value: Expr<'p>,
    ) -> Option<Test<Expr<'p>>> {
        if !decoder.is_time() {
            return self.near(
                decoder,
                how,
                value,
                near::millis_of_one_result(self.root(), &decoder.steps),
            );
        }
        let instant = match value.base_type() {
            DATEOID => self.call(Function::Midnight, &[value])?,
            TIMESTAMPOID => self.call(Function::Instant, &[value])?,
            _ => value,
        };
        let is_inclusive =
            self.root().boolean(!matches!(how, Comparison::Less | Comparison::Greater));
        self.ends(how, [Function::After, Function::Before], &[instant, is_inclusive], Some(1))
    }

    fn near(
        self,
        decoder: &Decoder<'p>,
        how: Comparison,
        value: Expr<'p>,
        millis: Option<u32>,
    ) -> Option<Test<Expr<'p>>> {
        let spans = near::spans(self.root(), (decoder.expr, &decoder.steps), how, value)?;
        self.ends(how, [Function::Earliest, Function::Latest], &[spans], millis)
    }

    /// The ends that the comparison has, as calls of these functions. An equality lasts so many `millis`.
    fn ends(
        self,
        how: Comparison,
        [first, last]: [Function; 2],
        arguments: &[Expr<'p>],
        millis: Option<u32>,
    ) -> Option<Test<Expr<'p>>> {
        use Comparison::*;
        let first =
            if matches!(how, Less | AtMost) { None } else { Some(self.call(first, arguments)?) };
        let last =
            if matches!(how, Greater | AtLeast) { None } else { Some(self.call(last, arguments)?) };
        Some(Test::Period { first, last, millis: millis.filter(|_| how == Equal) })
    }
}
