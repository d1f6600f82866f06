//! Calling a user's generator as another role.

use std::ptr::null_mut;

use pgrx::PgSqlErrorCode::ERRCODE_NULL_VALUE_NOT_ALLOWED;
use pgrx::pg_sys::{self, BPCHAROID, Datum, Oid, TEXTOID, UUIDOID, VARCHAROID};

use super::watch::{Seen, watch};
use super::{sql, transaction};
use crate::pg::report::{Report, to_server};

/// A plain function that takes nothing or one text, and returns one `uuid` or text. PostgreSQL lets no
/// one change that about a function.
#[derive(Clone, Copy)]
pub struct Generator {
    function: Oid,
    parameter: Option<Oid>,
    result: Oid,
}

impl Generator {
    pub fn new(function: u32) -> Option<Self> {
        let (function, mut parameters, mut count) = (function.into(), null_mut(), 0);
        // SAFETY: these look up the catalog, and the first gives an array of `count` types.
        unsafe {
            let result = pg_sys::get_func_signature(function, &mut parameters, &mut count);
            let parameter = (count > 0).then(|| *parameters);
            let is_text = |it| [TEXTOID, VARCHAROID, BPCHAROID].contains(&pg_sys::getBaseType(it));
            let fits = pg_sys::get_func_prokind(function) as u8 == pg_sys::PROKIND_FUNCTION
                && !pg_sys::get_func_retset(function)
                && count <= 1
                && parameter.is_none_or(is_text)
                && (is_text(result) || pg_sys::getBaseType(result) == UUIDOID);
            fits.then_some(Self { function, parameter, result })
        }
    }

    /// Calls it once, with `argument` if it takes one, and rolls back whatever it did.
    ///
    /// It switches roles as PostgreSQL does to evaluate an index expression. Unlike after `SET ROLE`,
    /// the code can neither switch back nor leave anything for the caller to run into.
    pub fn call(
        self,
        role: u32,
        argument: Option<&str>,
        read_only: bool,
        seen: &mut Seen,
    ) -> Result<String, Report> {
        let (Self { function, parameter, result }, role) = (self, role.into());
        let (collation, form) =
            (pg_sys::DEFAULT_COLLATION_OID, pg_sys::CoercionForm::COERCE_EXPLICIT_CALL);
        // SAFETY: `new` has checked the types, and all three kinds of text are stored alike. The rollback
        // restores the user and the right to write.
        let call = || unsafe {
            let arguments = parameter.map_or(null_mut(), |it| {
                let text = argument.map(|text| pg_sys::cstring_to_text(to_server(text)).into());
                let (value, is_null) = (text.unwrap_or(Datum::null()), text.is_none());
                let constant = pg_sys::makeConst(it, -1, collation, -1, value, is_null, false);
                pg_sys::lappend(null_mut(), constant.cast())
            });
            let call =
                pg_sys::makeFuncExpr(function, result, arguments, collation, collation, form);

            assert!(!pg_sys::superuser_arg(role), "a user's code never runs as a superuser");
            pg_sys::SetUserIdAndSecContext(role, pg_sys::SECURITY_RESTRICTED_OPERATION as _);
            pg_sys::XactReadOnly |= read_only;
            let value =
                watch(role, seen, || pg_sys::evaluate_expr(call.cast(), result, -1, collation));
            let value = &*value.cast::<pg_sys::Const>();
            if value.constisnull {
                Report::new(ERRCODE_NULL_VALUE_NOT_ALLOWED, "it returned NULL").raise();
            }
            let mut output = Oid::INVALID;
            pg_sys::getTypeOutputInfo(result, &mut output, &mut false);
            let text = sql::from_server(pg_sys::OidOutputFunctionCall(output, value.constvalue));
            // This is longer than any ID, and short enough for a message.
            text.chars().take(128).collect()
        };
        transaction::attempt(call, |_| false)
    }
}
