//! Calling a user's generator.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, BPCHAROID, Datum, Oid, TEXTOID, UUIDOID, VARCHAROID};

use super::catalog::ProcTuple;
use super::{plpgsql, sql};
use crate::pg::sys::report::to_server;

/// Whether it is a plain function that takes nothing or one text, and returns one `uuid` or text.
pub fn has_generators_signature(function: u32) -> bool {
    let function = Oid::from(function);
    let mut parameters = null_mut();
    let mut count = 0;
    // SAFETY: these look up the catalog, and the first gives an array of `count` types.
    unsafe {
        let result = pg_sys::get_func_signature(function, &mut parameters, &mut count);
        let is_text = |oid| [TEXTOID, VARCHAROID, BPCHAROID].contains(&pg_sys::getBaseType(oid));
        pg_sys::get_func_prokind(function) as u8 == pg_sys::PROKIND_FUNCTION
            && !pg_sys::get_func_retset(function)
            && (count == 0 || count == 1 && is_text(*parameters))
            && (is_text(result) || pg_sys::getBaseType(result) == UUIDOID)
    }
}

/// Runs a generator's body once as the current user, with `argument` if it takes one.
///
/// This goes straight to the language's handler. So the function's grants, `SECURITY DEFINER` and
/// `SET` clauses have no effect.
pub fn run_body(function: u32, argument: &str) -> String {
    unsafe extern "C-unwind" {
        fn fmgr_sql(call: pg_sys::FunctionCallInfo) -> Datum;
    }
    const COLLATION: Oid = pg_sys::DEFAULT_COLLATION_OID;

    assert!(has_generators_signature(function));
    // SAFETY: the types have just been checked, and all three kinds of text are stored alike. Either
    // handler raises an error for the source of another language.
    unsafe {
        let row = ProcTuple::read(function);
        let is_sql = row.form().prolang.to_u32() == pg_sys::SQLlanguageId;
        let mut info = pg_sys::FmgrInfo {
            fn_addr: Some(if is_sql { fmgr_sql } else { plpgsql::call_handler() }),
            fn_oid: function.into(),
            fn_nargs: row.form().pronargs,
            fn_mcxt: pg_sys::CurTransactionContext,
            ..Default::default()
        };
        let value = if info.fn_nargs == 0 {
            pg_sys::FunctionCall0Coll(&mut info, COLLATION)
        } else {
            let argument = pg_sys::cstring_to_text(to_server(argument));
            pg_sys::FunctionCall1Coll(&mut info, COLLATION, argument.into())
        };
        // This is longer than any ID, and short enough for a message.
        sql::output(row.form().prorettype, value).chars().take(128).collect()
    }
}
