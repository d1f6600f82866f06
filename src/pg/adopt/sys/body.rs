//! All that a function's body could evaluate, as PostgreSQL's own parsers read it.

use pgrx::pg_sys;

use super::catalog::ProcTuple;
use super::node::{self, Node};
use super::plpgsql;
use super::sql::query;
use crate::pg::sys::report::to_server;

#[derive(Default)]
pub struct Body {
    /// Those of every block, loop and branch, in no order that matters.
    pub steps: Vec<Step>,
    /// The `paramid` of the first argument.
    pub argument: Option<i32>,
    pub variable_types: Vec<u32>,
}

pub enum Step {
    /// A query, and the `paramid` of each variable that takes its result.
    Query { tree: Node, targets: Vec<i32> },
    /// The condition of a WHILE loop.
    While(Node),
    /// The condition of an IF that does nothing but raise an error.
    RaiseIf(Node),
    /// What it is, in words that follow "it has".
    Other(String),
}

impl Body {
    /// Reads a function in SQL or PL/pgSQL, with names as the current user and search path find them.
    /// The defaults of its parameters count as steps too.
    ///
    /// To read a constant, the parser may run the constraints of a user's domain.
    pub fn read(function: u32) -> Self {
        // SAFETY: the three columns hold text, and PostgreSQL has written the two trees.
        unsafe {
            let row = ProcTuple::read(function);
            let stored =
                |column| row.text(column).map(|text| node::copy(pg_sys::stringToNode(text).cast()));
            let mut trees = stored(pg_sys::Anum_pg_proc_proargdefaults).unwrap_or_default();
            let mut body = if row.form().prolang.to_u32() == pg_sys::SQLlanguageId {
                trees.extend(
                    stored(pg_sys::Anum_pg_proc_prosqlbody).unwrap_or_else(|| parse_sql(&row)),
                );
                Self { argument: (row.form().pronargs > 0).then_some(1), ..Self::default() }
            } else {
                plpgsql::read(function)
            };
            body.add_queries(trees, &[]);
            body
        }
    }

    pub(super) fn add_queries(&mut self, trees: Vec<Node>, targets: &[i32]) {
        let steps = trees.into_iter().map(|tree| Step::Query { tree, targets: targets.to_vec() });
        self.steps.extend(steps);
    }
}

/// Each DEFAULT of a column or a domain that calls the function.
pub fn defaults_that_call(function: u32) -> Vec<Node> {
    stored_trees(&format!(
        "SELECT coalesce(adbin, typdefaultbin) FROM pg_depend
         LEFT JOIN pg_attrdef a ON (classid, objid) = (a.tableoid, a.oid)
         LEFT JOIN pg_type t ON (classid, objid) = (t.tableoid, t.oid)
         WHERE (refclassid, refobjid) = ('pg_proc'::regclass, '{function}')"
    ))
}

/// The defaults of the function's parameters.
pub fn parameter_defaults(function: u32) -> Vec<Node> {
    stored_trees(&format!("SELECT proargdefaults FROM pg_proc WHERE oid = '{function}'"))
}

/// Reads the `pg_node_tree` values that a query gives.
fn stored_trees(select: &str) -> Vec<Node> {
    let texts: Vec<Option<String>> =
        query(&format!("ARRAY(SELECT tree::text FROM ({select}) stored (tree))"));
    // SAFETY: only PostgreSQL can write a value of that type.
    let read = |text: &String| unsafe { node::copy(pg_sys::stringToNode(to_server(text)).cast()) };
    texts.iter().flatten().flat_map(read).collect()
}

/// Reads a body that was given as a string, as `fmgr_sql_validator` does.
fn parse_sql(row: &ProcTuple) -> Vec<Node> {
    // SAFETY: the source is text, and the hooks get the description of the function that they expect.
    unsafe {
        let source = row.text(pg_sys::Anum_pg_proc_prosrc).expect("prosrc is never NULL");
        let no_call = std::ptr::null_mut();
        let parameters = pg_sys::prepare_sql_fn_parse_info(row.0, no_call, pg_sys::Oid::INVALID);
        node::analyse(source, pg_sys::RawParseMode::RAW_PARSE_DEFAULT, |state| {
            pg_sys::sql_fn_parser_setup(state, parameters)
        })
    }
}
