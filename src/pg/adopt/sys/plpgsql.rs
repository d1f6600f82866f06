//! Reading a PL/pgSQL function with that language's compiler, through the symbols that it exports
//! for debuggers and checkers.

use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute_copy;
use std::ptr::null_mut;

use pgrx::pg_sys::PLpgSQL_datum_type::{PLPGSQL_DTYPE_ROW, PLPGSQL_DTYPE_VAR};
use pgrx::pg_sys::PLpgSQL_stmt_type::*;
use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, FunctionCallInfo, List, PLpgSQL_expr, PLpgSQL_function, PLpgSQL_stmt};

use super::body::{Body, Step};
use super::node::{self, Node};
use crate::pg::sys::compat::use_count;
use crate::pg::sys::list::items;
use crate::pg::sys::report::from_server;

type CallHandler = unsafe extern "C-unwind" fn(FunctionCallInfo) -> pg_sys::Datum;
type Compile = unsafe extern "C-unwind" fn(FunctionCallInfo, bool) -> *mut PLpgSQL_function;
type ParserSetup = unsafe extern "C-unwind" fn(*mut pg_sys::ParseState, *mut PLpgSQL_expr);
type StatementName = unsafe extern "C-unwind" fn(*mut PLpgSQL_stmt) -> *const c_char;

/// # Safety
///
/// `F` is the type that `plpgsql.h` gives the function.
unsafe fn symbol<F>(name: &CStr) -> F {
    let library = c"$libdir/plpgsql".as_ptr();
    // SAFETY: a missing symbol raises an error, and a library is never unloaded.
    unsafe {
        let address: *mut c_void =
            pg_sys::load_external_function(library, name.as_ptr(), true, null_mut());
        transmute_copy(&address)
    }
}

pub fn call_handler() -> CallHandler {
    // SAFETY: every handler has this type.
    unsafe { symbol(c"plpgsql_call_handler") }
}

pub fn read(function: u32) -> Body {
    let mut info = pg_sys::FmgrInfo { fn_oid: function.into(), ..Default::default() };
    let mut call = pg_sys::FunctionCallInfoBaseData { flinfo: &raw mut info, ..Default::default() };
    let mut state = pg_sys::PLpgSQL_execstate::default();
    // SAFETY: the compiler needs only the function's OID, as in `plpgsql_validator`. The parser's hooks
    // need only the variables of `state`, which outlives the reader.
    unsafe {
        let compile: Compile = symbol(c"plpgsql_compile");
        let compiled = pg_guard_ffi_boundary(|| compile(&raw mut call, false));
        state.ndatums = (*compiled).ndatums;
        state.datums = (*compiled).datums;
        let mut reader = Reader::new(compiled, &raw mut state);
        // To look into a record, the hooks would need a function that is really running.
        if reader.read_variables() {
            reader.read_statement((*compiled).action.cast());
        }
        std::mem::take(&mut reader.body)
    }
}

/// Marks a compiled function as in use, as `plpgsql_call_handler` does, so that it is not freed.
struct Reader {
    function: *mut PLpgSQL_function,
    outer_state: *mut pg_sys::PLpgSQL_execstate,
    body: Body,
}

impl Drop for Reader {
    fn drop(&mut self) {
        // SAFETY: the function is still in use.
        unsafe {
            (*self.function).cur_estate = self.outer_state;
            *use_count(self.function) -= 1;
        }
    }
}

/// Every pointer that these methods take must belong to the reader's function.
impl Reader {
    /// # Safety
    ///
    /// `function` has just been compiled, and `state` has its variables and outlives the reader.
    unsafe fn new(function: *mut PLpgSQL_function, state: *mut pg_sys::PLpgSQL_execstate) -> Self {
        // SAFETY: the caller vouches for both.
        unsafe {
            *use_count(function) += 1;
            let outer_state = (&raw mut (*function).cur_estate).replace(state);
            let argument = ((*function).fn_nargs > 0).then(|| (*function).fn_argvarnos[0] + 1);
            Self { function, outer_state, body: Body { argument, ..Body::default() } }
        }
    }

    /// Returns false if the function has a record.
    fn read_variables(&mut self) -> bool {
        // SAFETY: the function has so many datums, and each cast follows its tag.
        unsafe {
            let datums = std::slice::from_raw_parts(
                (*self.function).datums,
                (*self.function).ndatums as usize,
            );
            // A row is the list of variables after INTO.
            if datums
                .iter()
                .any(|&datum| ![PLPGSQL_DTYPE_VAR, PLPGSQL_DTYPE_ROW].contains(&(*datum).dtype))
            {
                self.add_other("a record variable");
                return false;
            }
            for &datum in datums.iter().filter(|&&datum| (*datum).dtype == PLPGSQL_DTYPE_VAR) {
                let variable = datum.cast::<pg_sys::PLpgSQL_var>();
                // FOUND is PL/pgSQL's own.
                if (*variable).dno != (*self.function).found_varno {
                    self.body.variable_types.push((*(*variable).datatype).typoid.to_u32());
                    self.read_query((*variable).default_val, &[(*variable).dno + 1]);
                }
            }
        }
        true
    }

    unsafe fn read_statements(&mut self, statements: *mut List) {
        // SAFETY: it is a list of statements.
        unsafe { items(statements).for_each(|statement| self.read_statement(statement)) }
    }

    unsafe fn read_statement(&mut self, statement: *mut PLpgSQL_stmt) {
        // SAFETY: each cast follows its tag.
        unsafe {
            pg_sys::check_stack_depth();
            match (*statement).cmd_type {
                PLPGSQL_STMT_BLOCK => {
                    let block = *statement.cast::<pg_sys::PLpgSQL_stmt_block>();
                    if !block.exceptions.is_null() {
                        self.add_other("an EXCEPTION clause");
                    }
                    self.read_statements(block.body);
                }
                PLPGSQL_STMT_ASSIGN => {
                    let assignment = *statement.cast::<pg_sys::PLpgSQL_stmt_assign>();
                    self.read_query(assignment.expr, &[assignment.varno + 1]);
                }
                PLPGSQL_STMT_EXECSQL => {
                    let query = *statement.cast::<pg_sys::PLpgSQL_stmt_execsql>();
                    // The function has no record, so the target is a row or is missing.
                    let row = query.target.cast::<pg_sys::PLpgSQL_row>().as_ref();
                    let numbers = row.map_or(&[][..], |row| {
                        std::slice::from_raw_parts(row.varnos, row.nfields as usize)
                    });
                    let targets: Vec<_> = numbers.iter().map(|number| number + 1).collect();
                    self.read_query(query.sqlstmt, &targets);
                }
                PLPGSQL_STMT_PERFORM => {
                    self.read_query((*statement.cast::<pg_sys::PLpgSQL_stmt_perform>()).expr, &[]);
                }
                PLPGSQL_STMT_RETURN => {
                    self.read_query((*statement.cast::<pg_sys::PLpgSQL_stmt_return>()).expr, &[]);
                }
                PLPGSQL_STMT_FORI => {
                    let counted = *statement.cast::<pg_sys::PLpgSQL_stmt_fori>();
                    for bound in [counted.lower, counted.upper, counted.step] {
                        self.read_query(bound, &[(*counted.var).dno + 1]);
                    }
                    self.read_statements(counted.body);
                }
                PLPGSQL_STMT_WHILE => {
                    let repeated = *statement.cast::<pg_sys::PLpgSQL_stmt_while>();
                    let conditions = self.analyse(repeated.cond);
                    self.body.steps.extend(conditions.into_iter().map(Step::While));
                    self.read_statements(repeated.body);
                }
                PLPGSQL_STMT_IF => self.read_if(*statement.cast()),
                _ => {
                    let name_of: StatementName = symbol(c"plpgsql_stmt_typename");
                    self.add_other(&format!("the statement {}", from_server(name_of(statement))));
                }
            }
        }
    }

    unsafe fn read_if(&mut self, branch: pg_sys::PLpgSQL_stmt_if) {
        // SAFETY: the cast follows its tag, and the lists hold what `plpgsql.h` says.
        unsafe {
            let first = items::<PLpgSQL_stmt>(branch.then_body).next();
            let raise = first
                .filter(|&first| (*first).cmd_type == PLPGSQL_STMT_RAISE)
                .map(|first| *first.cast::<pg_sys::PLpgSQL_stmt_raise>())
                .filter(|raise| raise.elog_level == pgrx::PgLogLevel::ERROR as i32)
                .filter(|_| branch.elsif_list.is_null() && branch.else_body.is_null());
            let Some(raise) = raise else { return self.add_other("the statement IF") };

            let conditions = self.analyse(branch.cond);
            self.body.steps.extend(conditions.into_iter().map(Step::RaiseIf));
            let options =
                items::<pg_sys::PLpgSQL_raise_option>(raise.options).map(|option| (*option).expr);
            for expression in items(raise.params).chain(options) {
                self.read_query(expression, &[]);
            }
        }
    }

    unsafe fn read_query(&mut self, expression: *mut PLpgSQL_expr, targets: &[i32]) {
        if !expression.is_null() {
            // SAFETY: the expression is the function's.
            let trees = unsafe { self.analyse(expression) };
            self.body.add_queries(trees, targets);
        }
    }

    /// Follows `exec_prepare_plan`.
    unsafe fn analyse(&self, expression: *mut PLpgSQL_expr) -> Vec<Node> {
        // SAFETY: the hooks find the variables through the expression's function.
        unsafe {
            let set_hooks: ParserSetup = symbol(c"plpgsql_parser_setup");
            (*expression).func = self.function;
            node::analyse((*expression).query, (*expression).parseMode, |state| {
                set_hooks(state, expression)
            })
        }
    }

    fn add_other(&mut self, words: &str) {
        self.body.steps.push(Step::Other(words.to_owned()));
    }
}
