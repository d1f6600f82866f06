//! Expressions: taking them apart, and making new ones.

use std::ffi::c_void;
use std::marker::PhantomData;

use pgrx::pg_sys::{self, CoercionForm, List, NodeTag, Oid};

use crate::pg::collation::Collation;
use crate::pg::list::{items, list};
use crate::pg::values;
use crate::search::Value;

/// Stands in the place of a position in the query's text, which is -1 where there is none. It
/// survives the planner's copying, and so tells the bounds that we add from the user's.
const OURS: i32 = -7;

/// A valid expression tree in the planner's memory.
#[derive(Clone, Copy, PartialEq)]
pub struct Expr<'p>(*mut pg_sys::Node, PhantomData<&'p ()>);

pub enum Shape<'p> {
    /// Of the range table entry, or of a domain's `VALUE` if that is 0.
    Column {
        table: u32,
        number: i16,
    },
    Constant,
    /// The same bits under another type or collation.
    Relabel(Expr<'p>),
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

#[derive(Clone, Copy)]
pub struct Operation<'p> {
    pub operator: Oid,
    pub left: Expr<'p>,
    pub right: Expr<'p>,
    pub collation: Collation,
}

impl<'p> Operation<'p> {
    /// The same test with its sides swapped, if there is an operator for that.
    pub fn commuted(self) -> Option<Self> {
        // SAFETY: a catalog lookup.
        let operator = unsafe { pg_sys::get_commutator(self.operator) };
        let Self { left: right, right: left, collation, .. } = self;
        (operator != Oid::INVALID).then_some(Self { operator, left, right, collation })
    }

    /// What the operator does in a family of B-tree operators.
    pub fn comparison(self, family: Oid) -> Option<Comparison> {
        use Comparison::*;
        // SAFETY: a catalog lookup, which gives 0 for an operator outside the family.
        let strategy = unsafe { pg_sys::get_op_opfamily_strategy(self.operator, family) };
        [Less, AtMost, Equal, AtLeast, Greater].into_iter().find(|&it| it as i32 == strategy)
    }

    pub fn to_expr(self) -> Expr<'p> {
        let (left, right) = (self.left.copy().raw(), self.right.copy().raw());
        let (result, none, collation) = (pg_sys::BOOLOID, Oid::INVALID, self.collation.0);
        // SAFETY: the sides have the operator's types.
        unsafe {
            let test =
                pg_sys::make_opclause(self.operator, result, false, left, right, none, collation);
            pg_sys::set_opfuncid(test.cast());
            Expr::new(test)
        }
    }
}

/// B-tree strategy numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Less = 1,
    AtMost,
    Equal,
    AtLeast,
    Greater,
}

/// The family of a type's default B-tree operators.
pub fn btree_family(of: Oid) -> Oid {
    // SAFETY: the type cache's entries are never freed.
    unsafe { (*pg_sys::lookup_type_cache(of, pg_sys::TYPECACHE_BTREE_OPFAMILY as i32)).btree_opf }
}

impl<'p> Expr<'p> {
    /// # Safety
    ///
    /// `node` is an expression that lasts for `'p`.
    pub unsafe fn new<T>(node: *mut T) -> Self {
        Self(node.cast(), PhantomData)
    }

    /// # Safety
    ///
    /// `list` holds such expressions.
    pub unsafe fn all(list: *mut List) -> Vec<Self> {
        // SAFETY: the caller's promise.
        unsafe { items::<pg_sys::Node>(list).into_iter().map(|node| Self::new(node)).collect() }
    }

    pub fn raw<T>(self) -> *mut T {
        self.0.cast()
    }

    pub fn shape(self) -> Shape<'p> {
        let operation = |operator, sides: Vec<Self>, collation| match sides[..] {
            [left, right] => {
                Some(Operation { operator, left, right, collation: Collation(collation) })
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
                NodeTag::T_Const => Shape::Constant,
                NodeTag::T_RelabelType => {
                    Shape::Relabel(Self::new((*self.raw::<pg_sys::RelabelType>()).arg))
                }
                NodeTag::T_FuncExpr => {
                    let call = &*self.raw::<pg_sys::FuncExpr>();
                    let (arguments, collation) =
                        (Self::all(call.args), Collation(call.inputcollid));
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
        if let Shape::Relabel(inner) = self.shape() { inner.without_labels() } else { self }
    }

    pub fn conjuncts(self) -> Vec<Self> {
        match self.shape() {
            Shape::And(parts) => parts.into_iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }

    pub fn is_constant(self) -> bool {
        matches!(self.shape(), Shape::Constant)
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

    /// It does not look into planned sub-selects.
    pub fn is_volatile(self) -> bool {
        // SAFETY: this only walks the tree.
        unsafe { pg_sys::contain_volatile_functions(self.0) }
    }

    /// The greatest number among its sub-selects that run again for each row, or 0 if it has none.
    pub fn last_subplan(self) -> usize {
        #[pgrx::pg_guard]
        unsafe extern "C-unwind" fn visit(node: *mut pg_sys::Node, last: *mut c_void) -> bool {
            // SAFETY: the tag is checked first, and `last` is the number below.
            unsafe {
                if pgrx::is_a(node, NodeTag::T_SubPlan) {
                    let last = &mut *last.cast::<i32>();
                    *last = (*node.cast::<pg_sys::SubPlan>()).plan_id.max(*last);
                }
                pg_sys::expression_tree_walker(node, Some(visit), last)
            }
        }
        let mut last = 0_i32;
        // SAFETY: this only walks the tree.
        unsafe { visit(self.0, (&raw mut last).cast()) };
        last as usize
    }

    /// Of an expression in a search.
    pub fn value(self) -> Value {
        if !self.is_constant() {
            return Value::Unknown;
        }
        // SAFETY: a constant's datum has the constant's type.
        unsafe {
            let constant = &*self.raw::<pg_sys::Const>();
            values::of_search(
                (!constant.constisnull).then_some(constant.constvalue),
                self.base_type(),
            )
        }
    }

    pub fn copy(self) -> Self {
        // SAFETY: any expression can be copied.
        unsafe { Self::new(pg_sys::copyObjectImpl(self.0.cast())) }
    }

    /// Under a type with the same bits: a domain's base, or one kind of text for another.
    pub fn relabel(self, to: Oid) -> Self {
        if self.declared_type() == to {
            return self;
        }
        let is_text =
            |kind| [pg_sys::TEXTOID, pg_sys::VARCHAROID, pg_sys::BPCHAROID].contains(&kind);
        assert!(self.base_type() == to || is_text(self.base_type()) && is_text(to));
        let (collation, form) = (self.collation().0, CoercionForm::COERCE_IMPLICIT_CAST);
        // SAFETY: the types were just checked.
        unsafe { Self::new(pg_sys::makeRelabelType(self.raw(), to, -1, collation, form)) }
    }

    /// Calls a function whose first argument this is. The arguments must have the function's types.
    pub fn pass_to(self, function: Oid, rest: &[Self], collation: Collation) -> Self {
        // SAFETY: the signature comes from the catalog, and the arguments are checked against it.
        unsafe {
            let (mut types, mut count) = (std::ptr::null_mut(), 0);
            let result = pg_sys::get_func_signature(function, &mut types, &mut count);
            let types = std::slice::from_raw_parts(types, count as usize);
            assert_eq!(types.len(), 1 + rest.len());
            let arguments = std::iter::once(&self).chain(rest).zip(types);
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
        Operation { operator, left: self.relabel(kind), right: other.relabel(kind), collation }
    }

    pub fn is_not_null(self) -> Self {
        let test = pg_sys::NullTest {
            xpr: pg_sys::Expr { type_: NodeTag::T_NullTest },
            arg: self.raw(),
            nulltesttype: pg_sys::NullTestType::IS_NOT_NULL,
            argisrow: false,
            location: -1,
        };
        // SAFETY: the copy is a whole node in the planner's memory.
        unsafe { Self::new(pg_sys::copyObjectImpl((&raw const test).cast())) }
    }

    /// Marks a comparison; anything else stays unmarked.
    pub fn mark_as_ours(self) -> Self {
        if let Shape::Operator(_) = self.shape() {
            // SAFETY: the tag was checked.
            unsafe { (*self.raw::<pg_sys::OpExpr>()).location = OURS };
        }
        self
    }

    pub fn is_ours(self) -> bool {
        // SAFETY: the tag is checked first.
        matches!(self.shape(), Shape::Operator(_))
            && unsafe { (*self.raw::<pg_sys::OpExpr>()).location == OURS }
    }
}
