//! PostgreSQL's analysed query trees, copied into plain values.

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;

use pgrx::pg_sys::{self, BoolExprType, NodeTag, RTEKind};

use super::sql::output;
use crate::pg::sys::report::from_server;

pub struct Node {
    pub kind: Kind,
    /// The type of an expression.
    pub data_type: Option<u32>,
    pub children: Vec<Node>,
}

#[derive(PartialEq)]
pub enum Kind {
    Select,
    /// An entry of a target list.
    Target,
    /// Any other part of a SELECT that only holds expressions or refers to them.
    Clause,
    /// Its text, unless it is NULL or of a user's type.
    Constant(Option<String>),
    /// A parameter or a PL/pgSQL variable, by its `paramid`.
    Variable(i32),
    /// A call of this function, also as an operator or an aggregate.
    Call(u32),
    /// A change of type or collation that names no function.
    Cast,
    /// A column, an array, a subscript, a sub-select, or a keyword for the current time.
    Value,
    Or,
    Not,
    IsNull,
    /// What it is, in words that follow "it has".
    Other(String),
}

impl Node {
    /// This node and all below it.
    pub fn descendants(&self) -> Vec<&Self> {
        let mut found = vec![self];
        let mut next = 0;
        while let Some(&node) = found.get(next) {
            found.extend(&node.children);
            next += 1;
        }
        found
    }

    fn leaf(kind: Kind) -> Self {
        Self { kind, data_type: None, children: Vec::new() }
    }
}

/// Parses and analyses each query of the source, as `parse_analyze_withcb` does. Nothing is planned.
///
/// # Safety
///
/// `source` is a C string, and `set_hooks` leaves the parser's state valid.
pub(super) unsafe fn analyse(
    source: *const c_char,
    mode: pg_sys::RawParseMode::Type,
    set_hooks: impl Fn(*mut pg_sys::ParseState),
) -> Vec<Node> {
    let mut nodes = Vec::new();
    // SAFETY: the parser returns a list of `RawStmt`.
    unsafe {
        for raw in crate::pg::sys::list::items::<pg_sys::RawStmt>(pg_sys::raw_parser(source, mode))
        {
            let statement = (*raw).stmt;
            if matches!((*statement).type_, NodeTag::T_SelectStmt | NodeTag::T_PLAssignStmt) {
                let state = pg_sys::make_parsestate(null_mut());
                (*state).p_sourcetext = source;
                set_hooks(state);
                nodes.extend(copy(pg_sys::transformTopLevelStmt(state, raw).cast()));
            } else {
                // Analysing it would lock its table.
                nodes.push(Node::leaf(other_statement(statement)));
            }
        }
    }
    nodes
}

/// A list gives one node for each item.
///
/// # Safety
///
/// `tree` is null, or an analysed query or expression, or a list of them.
pub(super) unsafe fn copy(tree: *mut pg_sys::Node) -> Vec<Node> {
    let mut nodes = Vec::new();
    // SAFETY: the caller vouches for the tree.
    unsafe { append(tree, &mut nodes) };
    nodes
}

/// A tree walker whose context is a `Vec<Node>`.
///
/// Only PostgreSQL may call it. The guard turns an error into a jump, which would skip a Rust caller's cleanup.
#[pgrx::pg_guard]
unsafe extern "C-unwind" fn walker(tree: *mut pg_sys::Node, siblings: *mut c_void) -> bool {
    // SAFETY: PostgreSQL's walkers pass nodes of the tree, and hand the context on unchanged.
    unsafe { append(tree, &mut *siblings.cast()) };
    false
}

/// # Safety
///
/// As for [`copy`].
unsafe fn append(tree: *mut pg_sys::Node, siblings: &mut Vec<Node>) {
    // SAFETY: the caller vouches for the tree, and each context is a `Vec<Node>`.
    unsafe {
        let Some(tag) = tree.as_ref().map(|node| node.type_) else { return };
        if tag == NodeTag::T_List {
            pg_sys::expression_tree_walker(tree, Some(walker), std::ptr::from_mut(siblings).cast());
            return;
        }
        let mut node = Node::leaf(kind_of(tree));
        let children = (&raw mut node.children).cast();
        match node.kind {
            Kind::Other(_) => {}
            Kind::Select => {
                let flags = pg_sys::QTW_EXAMINE_RTES_BEFORE as _;
                pg_sys::query_tree_walker(tree.cast(), Some(walker), children, flags);
            }
            // The query's walker goes on into the entry by itself.
            _ if tag == NodeTag::T_RangeTblEntry => {}
            _ => _ = pg_sys::expression_tree_walker(tree, Some(walker), children),
        }
        if !matches!(node.kind, Kind::Select | Kind::Target | Kind::Clause | Kind::Other(_)) {
            node.data_type = Some(pg_sys::exprType(tree).to_u32());
        }
        siblings.push(node);
    }
}

/// # Safety
///
/// `node` is a node of an analysed tree.
unsafe fn kind_of(node: *mut pg_sys::Node) -> Kind {
    use NodeTag::*;
    let other = |words: &str| Kind::Other(words.to_owned());
    // SAFETY: each cast follows its tag.
    unsafe {
        match (*node).type_ {
            T_Query => match (*node.cast::<pg_sys::Query>()).commandType {
                pg_sys::CmdType::CMD_SELECT => Kind::Select,
                _ => other_statement(node),
            },
            T_RangeTblEntry => match (*node.cast::<pg_sys::RangeTblEntry>()).rtekind {
                RTEKind::RTE_SUBQUERY
                | RTEKind::RTE_FUNCTION
                | RTEKind::RTE_VALUES
                | RTEKind::RTE_CTE
                | RTEKind::RTE_JOIN => Kind::Clause,
                _ => other("a query of a table or a view"),
            },
            T_TargetEntry => Kind::Target,
            T_FromExpr | T_JoinExpr | T_RangeTblRef | T_RangeTblFunction | T_CommonTableExpr
            | T_SortGroupClause => Kind::Clause,
            T_Const => {
                let constant = &*node.cast::<pg_sys::Const>();
                let is_built_in = constant.consttype.to_u32() < pg_sys::FirstNormalObjectId;
                let has_text = is_built_in && !constant.constisnull;
                Kind::Constant(has_text.then(|| output(constant.consttype, constant.constvalue)))
            }
            T_Param => Kind::Variable((*node.cast::<pg_sys::Param>()).paramid),
            T_FuncExpr => Kind::Call((*node.cast::<pg_sys::FuncExpr>()).funcid.to_u32()),
            T_OpExpr => Kind::Call((*node.cast::<pg_sys::OpExpr>()).opfuncid.to_u32()),
            T_Aggref => Kind::Call((*node.cast::<pg_sys::Aggref>()).aggfnoid.to_u32()),
            T_RelabelType | T_CoerceViaIO | T_CoerceToDomain | T_ArrayCoerceExpr
            | T_CollateExpr | T_NamedArgExpr => Kind::Cast,
            T_SQLValueFunction if pg_sys::exprType(node) == pg_sys::NAMEOID => {
                other("a keyword for the current user, schema or database")
            }
            T_Var | T_ArrayExpr | T_SubscriptingRef | T_SubLink | T_CaseTestExpr
            | T_SQLValueFunction => Kind::Value,
            T_BoolExpr => match (*node.cast::<pg_sys::BoolExpr>()).boolop {
                BoolExprType::OR_EXPR => Kind::Or,
                BoolExprType::NOT_EXPR => Kind::Not,
                _ => other("a condition"),
            },
            T_NullTest => match (*node.cast::<pg_sys::NullTest>()).nulltesttype {
                pg_sys::NullTestType::IS_NULL => Kind::IsNull,
                _ => other("a condition"),
            },
            T_CaseExpr | T_CoalesceExpr | T_NullIfExpr | T_MinMaxExpr => {
                other("a choice between values, such as CASE or COALESCE")
            }
            tag => Kind::Other(format!("an expression that we do not know ({tag:?})")),
        }
    }
}

/// # Safety
///
/// `statement` is a raw or an analysed statement.
unsafe fn other_statement(statement: *mut pg_sys::Node) -> Kind {
    // SAFETY: every tag has a name.
    let name =
        unsafe { from_server(pg_sys::GetCommandTagName(pg_sys::CreateCommandTag(statement))) };
    Kind::Other(format!("the statement {name}"))
}
