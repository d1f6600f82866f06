//! Expressions: taking them apart, and making new ones.

use std::ffi::c_void;
use std::marker::PhantomData;

use pgrx::pg_sys::{
    self, BOOLOID, BPCHAROID, CoercionForm, Datum, List, NodeTag, Oid, TEXTOID, UUIDOID, VARCHAROID,
};

use super::PlannerInfo;
use crate::id::Ulid;
use crate::pg::sys::collation::Collation;
use crate::pg::sys::datum::{self, Interval, Outcome};
use crate::pg::sys::list::{items, list};
use crate::pg::sys::values;
use crate::search::{Comparison, Value};

/// The cast from `char(n)` to `text`.
const UNPAD: Oid = Oid::from_u32(pg_sys::F_TEXT_BPCHAR);

/// A valid expression tree in the planner's memory.
#[derive(Clone, Copy, PartialEq)]
pub struct Expr<'p>(*mut pg_sys::Node, PhantomData<&'p ()>);

pub enum Shape<'p> {
    /// Of the range table entry, or of a domain's `VALUE` if that is 0.
    Column {
        table: u32,
        number: i16,
    },
    /// The same bits under another type or collation.
    Relabel(Expr<'p>),
    /// An output of a view, which grouping sets or an outer join may later turn into NULL. A scan still sees
    /// the value itself.
    PlaceHolder(Expr<'p>),
    Call {
        function: Oid,
        arguments: Vec<Expr<'p>>,
        collation: Collation,
    },
    Operator(Operation<'p>),
    /// `left op ANY (right)`.
    Any(Operation<'p>),
    /// The first columns of `(a, …) < (b, …)`, or of another inequality of rows.
    Rows(Operation<'p>),
    And(Vec<Expr<'p>>),
    Or(Vec<Expr<'p>>),
    Not(Expr<'p>),
    NotNull(Expr<'p>),
    CurrentOf,
    Other,
}

/// A column of a type that can hold IDs.
#[derive(Clone, Copy)]
pub struct Column<'p> {
    pub expr: Expr<'p>,
    pub table: u32,
    pub number: i16,
    /// How it compares: as `uuid`, `text` or `bpchar`.
    pub kind: Oid,
}

#[derive(Clone, Copy)]
pub struct Operation<'p> {
    operator: Oid,
    left: Expr<'p>,
    right: Expr<'p>,
    collation: Collation,
    /// Otherwise the right side is an array.
    has_operator_types: bool,
}

impl<'p> Operation<'p> {
    pub fn operator(self) -> Oid {
        self.operator
    }

    pub fn left(self) -> Expr<'p> {
        self.left
    }

    pub fn right(self) -> Expr<'p> {
        self.right
    }

    pub fn collation(self) -> Collation {
        self.collation
    }

    /// The same test with its sides swapped, if there is an operator for that.
    pub fn commuted(self) -> Option<Self> {
        // SAFETY: a catalog lookup.
        let operator = unsafe { pg_sys::get_commutator(self.operator) };
        (operator != Oid::INVALID).then_some(Self {
            operator,
            left: self.right,
            right: self.left,
            ..self
        })
    }

    /// What the operator does in a family of B-tree operators.
    pub fn comparison(self, family: Oid) -> Option<Comparison> {
        // SAFETY: a catalog lookup, which gives 0 for an operator outside the family.
        Comparison::of_strategy(unsafe { pg_sys::get_op_opfamily_strategy(self.operator, family) })
    }

    pub(super) fn to_expr(self) -> Option<Expr<'p>> {
        let left = self.left.copy().raw();
        let right = self.right.copy().raw();
        let none = Oid::INVALID;
        // SAFETY: the sides have the operator's types.
        self.has_operator_types.then(|| unsafe {
            let test = pg_sys::make_opclause(
                self.operator,
                BOOLOID,
                false,
                left,
                right,
                none,
                self.collation.0,
            );
            pg_sys::set_opfuncid(test.cast());
            Expr::new(test)
        })
    }
}

/// The family of a type's default B-tree operators.
pub fn btree_family(of: Oid) -> Oid {
    // SAFETY: the type cache's entries are never freed.
    unsafe { (*pg_sys::lookup_type_cache(of, pg_sys::TYPECACHE_BTREE_OPFAMILY as i32)).btree_opf }
}

/// A constant lies in the planner's memory, so only a query can make one, and it lasts no longer.
impl<'p> PlannerInfo<'p> {
    fn constant(&self, kind: Oid, value: impl Outcome) -> Expr<'p> {
        // SAFETY: each caller below passes a value of that type, which is written to the planner's memory.
        unsafe {
            let length = pg_sys::get_typlen(kind).into();
            let by_value = pg_sys::get_typbyval(kind);
            let collation = pg_sys::get_typcollation(kind);
            let datum = value.write().expect("it is not NULL");
            Expr::new(pg_sys::makeConst(kind, -1, collation, length, datum, false, by_value))
        }
    }

    pub fn boolean(&self, value: bool) -> Expr<'p> {
        self.constant(BOOLOID, value)
    }

    pub fn integer(&self, value: i32) -> Expr<'p> {
        self.constant(pg_sys::INT4OID, value)
    }

    pub fn ulid(&self, id: Ulid) -> Expr<'p> {
        self.constant(UUIDOID, id)
    }

    pub fn text(&self, bytes: &[u8]) -> Expr<'p> {
        self.constant(TEXTOID, bytes.to_vec())
    }
}

impl<'p> Expr<'p> {
    /// # Safety
    ///
    /// `node` is an expression that lasts for `'p`.
    pub(super) unsafe fn new<T>(node: *mut T) -> Self {
        Self(node.cast(), PhantomData)
    }

    /// # Safety
    ///
    /// `list` holds such expressions.
    pub(super) unsafe fn all(list: *mut List) -> Vec<Self> {
        // SAFETY: the caller's promise.
        unsafe { items::<pg_sys::Node>(list).map(|node| Self::new(node)).collect() }
    }

    pub(super) fn raw<T>(self) -> *mut T {
        self.0.cast()
    }

    fn is(self, tag: NodeTag) -> bool {
        // SAFETY: every node starts with its tag.
        unsafe { pgrx::is_a(self.0, tag) }
    }

    pub fn shape(self) -> Shape<'p> {
        let operation = |operator, sides: Vec<Self>, collation| match sides[..] {
            [left, right] => {
                let has_operator_types = !self.is(NodeTag::T_ScalarArrayOpExpr);
                Some(Operation {
                    operator,
                    left,
                    right,
                    collation: Collation(collation),
                    has_operator_types,
                })
            }
            _ => None,
        };
        // SAFETY: the tag tells which struct a node is. The lists of a row comparison are not empty.
        unsafe {
            match (*self.0).type_ {
                NodeTag::T_Var => match &*self.raw::<pg_sys::Var>() {
                    var if var.varlevelsup > 0 || var.varattno <= 0 => Shape::Other,
                    var => Shape::Column { table: var.varno as _, number: var.varattno },
                },
                NodeTag::T_CoerceToDomainValue => Shape::Column { table: 0, number: 0 },
                NodeTag::T_RelabelType => {
                    Shape::Relabel(Self::new((*self.raw::<pg_sys::RelabelType>()).arg))
                }
                NodeTag::T_PlaceHolderVar => match &*self.raw::<pg_sys::PlaceHolderVar>() {
                    holder if holder.phlevelsup > 0 => Shape::Other,
                    holder => Shape::PlaceHolder(Self::new(holder.phexpr)),
                },
                NodeTag::T_FuncExpr => {
                    let call = &*self.raw::<pg_sys::FuncExpr>();
                    let arguments = Self::all(call.args);
                    let collation = Collation(call.inputcollid);
                    Shape::Call { function: call.funcid, arguments, collation }
                }
                NodeTag::T_OpExpr => {
                    let test = &*self.raw::<pg_sys::OpExpr>();
                    operation(test.opno, Self::all(test.args), test.inputcollid)
                        .map_or(Shape::Other, Shape::Operator)
                }
                NodeTag::T_ScalarArrayOpExpr => {
                    let test = &*self.raw::<pg_sys::ScalarArrayOpExpr>();
                    let found = operation(test.opno, Self::all(test.args), test.inputcollid);
                    found.filter(|_| test.useOr).map_or(Shape::Other, Shape::Any)
                }
                NodeTag::T_RowCompareExpr => {
                    let test = &*self.raw::<pg_sys::RowCompareExpr>();
                    let first = |oids: *mut List| (*(*oids).elements).oid_value;
                    let sides = vec![Self::all(test.largs)[0], Self::all(test.rargs)[0]];
                    operation(first(test.opnos), sides, first(test.inputcollids))
                        .map_or(Shape::Other, Shape::Rows)
                }
                NodeTag::T_BoolExpr => {
                    // The rules recurse into these, as deep as the query nests them.
                    pg_sys::check_stack_depth();
                    let test = &*self.raw::<pg_sys::BoolExpr>();
                    match test.boolop {
                        pg_sys::BoolExprType::AND_EXPR => Shape::And(Self::all(test.args)),
                        pg_sys::BoolExprType::OR_EXPR => Shape::Or(Self::all(test.args)),
                        _ => Shape::Not(Self::all(test.args)[0]),
                    }
                }
                NodeTag::T_NullTest => match &*self.raw::<pg_sys::NullTest>() {
                    test if test.nulltesttype == pg_sys::NullTestType::IS_NULL => Shape::Other,
                    test => Shape::NotNull(Self::new(test.arg)),
                },
                NodeTag::T_CurrentOfExpr => Shape::CurrentOf,
                _ => Shape::Other,
            }
        }
    }

    pub fn without_labels(self) -> Self {
        match self.shape() {
            Shape::Relabel(inner) | Shape::PlaceHolder(inner) => inner.without_labels(),
            _ => self,
        }
    }

    /// For an expression that is a [`Self::column`].
    pub fn has_placeholder(self) -> bool {
        match self.shape() {
            Shape::Relabel(inner) => inner.has_placeholder(),
            Shape::Call { arguments, .. } => arguments.into_iter().any(Self::has_placeholder),
            shape => matches!(shape, Shape::PlaceHolder(_)),
        }
    }

    /// Looks through casts that change nothing, or only cut the padding of a `char(n)` column.
    pub fn column(self) -> Option<Column<'p>> {
        let expr = self.without_labels();
        match expr.shape() {
            Shape::Call { function: UNPAD, arguments, .. } => {
                arguments[0].column().filter(|column| column.kind == BPCHAROID)
            }
            Shape::Column { table, number } => {
                let kind = Some(expr.base_type())
                    .map(|kind| if kind == VARCHAROID { TEXTOID } else { kind });
                let kind = kind.filter(|kind| [UUIDOID, TEXTOID, BPCHAROID].contains(kind))?;
                Some(Column { expr, table, number, kind })
            }
            _ => None,
        }
    }

    pub(super) fn conjuncts(self) -> Vec<Self> {
        match self.shape() {
            Shape::And(parts) => parts.into_iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }

    pub fn is_constant(self) -> bool {
        self.is(NodeTag::T_Const)
    }

    pub(super) fn unnests_listed_array(self) -> bool {
        const UNNEST: Oid = Oid::from_u32(pg_sys::F_UNNEST_ANYARRAY);
        let Shape::Call { function: UNNEST, arguments, .. } = self.shape() else { return false };
        arguments[0].is_constant() || arguments[0].is(NodeTag::T_ArrayExpr)
    }

    pub fn declared_type(self) -> Oid {
        // SAFETY: any expression has a type.
        unsafe { pg_sys::exprType(self.0) }
    }

    /// The type under any domains.
    pub fn base_type(self) -> Oid {
        // SAFETY: a catalog lookup.
        unsafe { pg_sys::getBaseType(self.declared_type()) }
    }

    pub fn collation(self) -> Collation {
        // SAFETY: any expression has a collation, if only the invalid one.
        Collation(unsafe { pg_sys::exprCollation(self.0) })
    }

    /// The greatest number among its sub-selects that run again for each row, or 0 if it has none.
    pub fn last_subplan(self) -> usize {
        // Only PostgreSQL may call this, because its guard hands an error to PostgreSQL.
        #[pgrx::pg_guard]
        unsafe extern "C-unwind" fn on_child(node: *mut pg_sys::Node, last: *mut c_void) -> bool {
            // SAFETY: the walker passes on what `visit` gave it.
            unsafe { visit(node, last) }
        }
        unsafe fn visit(node: *mut pg_sys::Node, last: *mut c_void) -> bool {
            // SAFETY: the tag is checked first, and `last` is the number below.
            unsafe {
                if pgrx::is_a(node, NodeTag::T_SubPlan) {
                    let last = &mut *last.cast::<i32>();
                    *last = (*node.cast::<pg_sys::SubPlan>()).plan_id.max(*last);
                }
                pg_sys::expression_tree_walker(node, Some(on_child), last)
            }
        }
        let mut last = 0_i32;
        // SAFETY: this only walks the tree.
        unsafe { visit(self.0, (&raw mut last).cast()) };
        last as usize
    }

    /// The datum of a constant, which is `None` for NULL.
    fn datum(self) -> Option<Option<Datum>> {
        // SAFETY: the tag is checked first.
        let constant = self.is_constant().then(|| unsafe { &*self.raw::<pg_sys::Const>() })?;
        Some((!constant.constisnull).then_some(constant.constvalue))
    }

    /// Of an expression in a search.
    pub fn value(self) -> Value {
        // SAFETY: a constant's datum has the constant's type, and the other call only walks the tree.
        unsafe {
            match self.datum() {
                Some(datum) => values::of_search(datum, self.base_type()),
                None => Value::Unknown { is_from_join: pg_sys::contain_var_clause(self.0) },
            }
        }
    }

    pub fn constant_text(self) -> Option<Vec<u8>> {
        let constant = Some(self.without_labels())
            .filter(|argument| [TEXTOID, VARCHAROID].contains(&argument.base_type()))?;
        // SAFETY: the type was just checked.
        Some(unsafe { datum::whole(constant.datum()??) }.to_vec())
    }

    pub fn constant_interval(self) -> Option<Interval> {
        let datum = self.datum().filter(|_| self.base_type() == pg_sys::INTERVALOID)??;
        // SAFETY: the type was just checked.
        Some(unsafe { *datum.cast_mut_ptr() })
    }

    pub(super) fn constant_boolean(self) -> Option<bool> {
        Some(self.datum().filter(|_| self.base_type() == BOOLOID)??.value() != 0)
    }

    pub(super) fn copy(self) -> Self {
        // SAFETY: any expression can be copied.
        unsafe { Self::new(pg_sys::copyObjectImpl(self.0.cast())) }
    }

    /// Under a type with the same bits: a domain's base, or one kind of text for another.
    fn relabel(self, to: Oid) -> Self {
        if self.declared_type() == to || to == pg_sys::ANYELEMENTOID {
            return self;
        }
        let is_text = |kind| [TEXTOID, VARCHAROID, BPCHAROID].contains(&kind);
        assert!(self.base_type() == to || is_text(self.base_type()) && is_text(to));
        let collation = self.collation().0;
        let form = CoercionForm::COERCE_IMPLICIT_CAST;
        // SAFETY: the types were just checked. A constant stays one, which pruning needs.
        unsafe { Self::new(pg_sys::applyRelabelType(self.0, to, -1, collation, form, -1, false)) }
    }

    /// Panics unless the arguments have the function's types.
    pub(super) fn call(function: Oid, arguments: &[Self], collation: Collation) -> Self {
        // SAFETY: the signature comes from the catalog, and the arguments are checked against it.
        unsafe {
            let mut types = std::ptr::null_mut();
            let mut count = 0;
            let result = pg_sys::get_func_signature(function, &mut types, &mut count);
            let types = std::slice::from_raw_parts(types, count as usize);
            assert_eq!(types.len(), arguments.len());
            let arguments = arguments.iter().zip(types);
            let arguments = list(arguments.map(|(argument, &to)| argument.copy().relabel(to).0));
            let output =
                if pg_sys::type_is_collatable(result) { collation.0 } else { Oid::INVALID };
            let form = CoercionForm::COERCE_EXPLICIT_CALL;
            Self::new(pg_sys::makeFuncExpr(function, result, arguments, output, collation.0, form))
        }
    }

    /// Compares as `kind`, by its default B-tree operators.
    pub fn compare(
        self,
        how: Comparison,
        other: Self,
        kind: Oid,
        collation: Collation,
    ) -> Operation<'p> {
        // SAFETY: a catalog lookup.
        let operator =
            unsafe { pg_sys::get_opfamily_member(btree_family(kind), kind, kind, how as i16) };
        assert!(operator != Oid::INVALID);
        let left = self.relabel(kind);
        let right = other.relabel(kind);
        Operation { operator, left, right, collation, has_operator_types: true }
    }
}
