//! What adoption needs of the server: queries, subtransactions, locks, reports and a guarded call.
//!
//! Text is UTF-8 on our side, and in the database's encoding on the other.

use std::ffi::{CStr, c_char, c_int};
use std::panic::AssertUnwindSafe;
use std::ptr::null_mut;

use pgrx::PgSqlErrorCode::*;
use pgrx::PgTryBuilder;
use pgrx::pg_sys::panic::CaughtError;
use pgrx::pg_sys::{self, Datum, Oid};
use serde::de::DeserializeOwned;

use super::function::Function;
use super::shape::Sample;
use crate::id::Timestamp;
pub use crate::pg::datum::{Regprocedure, Running};
pub use crate::pg::report::Report;
use crate::pg::report::to_server;

const UTF8: c_int = pg_sys::pg_enc::PG_UTF8 as c_int;

/// # Safety
///
/// `text` ends with a NUL.
unsafe fn from_server(text: *const c_char) -> String {
    // SAFETY: the converted text ends with a NUL too.
    unsafe {
        let text = pg_sys::pg_server_to_any(text, CStr::from_ptr(text).count_bytes() as _, UTF8);
        CStr::from_ptr(text).to_string_lossy().into_owned()
    }
}

pub fn is_superuser() -> bool {
    // SAFETY: it only reads the current user's row.
    unsafe { pg_sys::superuser() }
}

pub fn transaction_start() -> Timestamp {
    // SAFETY: it only reads a variable.
    Timestamp(unsafe { pg_sys::GetCurrentTransactionStartTimestamp() })
}

/// Runs `work` with these settings, whatever the caller may set. The abort after an error restores them too.
pub fn with_settings<T>(settings: &[(&CStr, &str)], work: impl FnOnce() -> T) -> T {
    use pg_sys::{GucAction::GUC_ACTION_SAVE, GucContext::PGC_SUSET, GucSource::PGC_S_SESSION};
    // SAFETY: this is how the server applies a function's SET clauses.
    unsafe {
        let level = pg_sys::NewGUCNestLevel();
        for (name, value) in settings {
            let (name, value) = (name.as_ptr(), to_server(value));
            pg_sys::set_config_option(
                name,
                value,
                PGC_SUSET,
                PGC_S_SESSION,
                GUC_ACTION_SAVE,
                true,
                0,
                false,
            );
        }
        let result = work();
        pg_sys::AtEOXact_GUC(true, level);
        result
    }
}

/// Returns the first value of the result, if there is one.
fn execute(sql: &str, search_path: &str) -> Option<String> {
    let settings = [
        (c"search_path", search_path),
        (c"standard_conforming_strings", "on"),
        (c"quote_all_identifiers", "off"),
    ];
    // SAFETY: the value is copied before the connection ends. The abort after an error ends it too.
    with_settings(&settings, || unsafe {
        pg_sys::SPI_connect();
        assert!(pg_sys::SPI_execute(to_server(sql), false, 0) > 0);
        let rows = pg_sys::SPI_tuptable.as_ref().filter(|rows| rows.numvals > 0);
        let value =
            rows.map_or(null_mut(), |rows| pg_sys::SPI_getvalue(*rows.vals, rows.tupdesc, 1));
        let value = (!value.is_null()).then(|| from_server(value));
        pg_sys::SPI_finish();
        value
    })
}

/// The one value that a query of the catalog gives, by way of JSON. No row is the same as NULL.
pub fn query<T: DeserializeOwned>(sql: &str) -> T {
    let json = execute(&format!("SELECT to_json(({sql}))"), "pg_catalog, pg_temp");
    serde_json::from_str(json.as_deref().unwrap_or("null")).expect("the query fits its type")
}

/// Runs statements that name every schema but `pg_catalog`. The caller's search path follows that
/// one, because event triggers expect it.
pub fn change(statements: &str) {
    // SAFETY: the setting exists, and is a string.
    let path =
        unsafe { from_server(pg_sys::GetConfigOption(c"search_path".as_ptr(), false, false)) };
    let schemas = ["pg_catalog", path.trim(), "pg_temp"].into_iter().filter(|it| !it.is_empty());
    execute(statements, &schemas.collect::<Vec<_>>().join(", "));
}

/// Runs `work` in a subtransaction, which stays only if `keep` likes the result. Returns any error
/// but a cancel.
pub fn attempt<T>(work: impl FnOnce() -> T, keep: impl FnOnce(&T) -> bool) -> Result<T, Report> {
    // SAFETY: these are the steps of a PL/pgSQL block with an EXCEPTION clause.
    let result = unsafe {
        let (memory, resources) = (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner);
        pg_sys::BeginInternalSubTransaction(null_mut());
        pg_sys::CurrentMemoryContext = memory;
        let result = PgTryBuilder::new(AssertUnwindSafe(|| Ok(work())))
            .catch_others(|caught| {
                let (CaughtError::PostgresError(error)
                | CaughtError::ErrorReport(error)
                | CaughtError::RustPanic { ereport: error, .. }) = caught;
                // pgrx has read the message as UTF-8, and other encodings lack its mark for a bad byte.
                let message = error.message().replace(char::REPLACEMENT_CHARACTER, "?");
                Err(Report::new(error.sql_error_code(), message))
            })
            .execute();
        if result.as_ref().is_ok_and(keep) {
            pg_sys::ReleaseCurrentSubTransaction();
        } else {
            pg_sys::RollbackAndReleaseCurrentSubTransaction();
        }
        (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner) = (memory, resources);
        result
    };
    result.map_err(|error| if error.code == ERRCODE_QUERY_CANCELED { error.raise() } else { error })
}

/// Takes a SHARE lock on one relation and, unlike LOCK, on nothing behind a view.
pub fn lock(relation: u32, wait: bool) -> bool {
    const SHARE: pg_sys::LOCKMODE = pg_sys::ShareLock as _;
    // SAFETY: any OID can be locked, and the transaction's end releases it.
    unsafe {
        if wait {
            pg_sys::LockRelationOid(relation.into(), SHARE);
        }
        wait || pg_sys::ConditionalLockRelationOid(relation.into(), SHARE)
    }
}

/// A number that grows with each statement that may have written, even if it was rolled back.
pub fn writes() -> u32 {
    // SAFETY: a transaction is in progress.
    unsafe {
        pg_sys::CommandCounterIncrement();
        pg_sys::GetCurrentCommandId(false)
    }
}

/// Calls a generator once, and rolls back whatever it did. `None` is NULL.
///
/// It switches to the owner as PostgreSQL does to evaluate an index expression. Unlike after
/// `SET ROLE`, the code can neither switch back nor leave anything for the caller to run into.
///
/// A superuser's function runs as `pg_database_owner`, because others may control what its names
/// mean. Call it within [`super::sample::with_access`].
pub fn call(
    generator: &Function,
    arguments: &[Option<String>],
    read_only: bool,
) -> Result<Sample, Report> {
    assert!(generator.can_be_sampled() && arguments.len() == generator.parameters.len());
    let (result, collation) = (generator.result_type.into(), pg_sys::DEFAULT_COLLATION_OID);
    // SAFETY: the function is a plain one that returns one value. Its types never change, and each
    // value is read or written by the built-in type under them. The rollback restores the user, the
    // settings and the right to write.
    let call = || unsafe {
        let mut constants = null_mut();
        for (parameter, text) in generator.parameters.iter().zip(arguments) {
            let (oid, mut input, mut element) = (parameter.oid.into(), Oid::INVALID, Oid::INVALID);
            pg_sys::getTypeInputInfo(pg_sys::getBaseType(oid), &mut input, &mut element);
            let read = |text| pg_sys::OidInputFunctionCall(input, to_server(text), element, -1);
            let value = text.as_deref().map_or(Datum::null(), read);
            let (length, by_value) = (pg_sys::get_typlen(oid).into(), pg_sys::get_typbyval(oid));
            let constant =
                pg_sys::makeConst(oid, -1, collation, length, value, text.is_none(), by_value);
            constants = pg_sys::lappend(constants, constant.cast());
        }
        let form = pg_sys::CoercionForm::COERCE_EXPLICIT_CALL;
        let call = pg_sys::makeFuncExpr(
            generator.oid.into(),
            result,
            constants,
            collation,
            collation,
            form,
        );

        let (mut caller, mut context) = (Oid::INVALID, 0);
        pg_sys::GetUserIdAndSecContext(&mut caller, &mut context);
        context |= pg_sys::SECURITY_RESTRICTED_OPERATION as c_int;
        let role = if generator.is_superusers {
            pg_sys::get_role_oid(c"pg_database_owner".as_ptr(), false)
        } else {
            generator.owner_oid.into()
        };
        pg_sys::SetUserIdAndSecContext(role, context);
        pg_sys::XactReadOnly |= read_only;
        let began = Timestamp(pg_sys::GetCurrentTimestamp());
        let value =
            &*pg_sys::evaluate_expr(call.cast(), result, -1, collation).cast::<pg_sys::Const>();
        let ended = Timestamp(pg_sys::GetCurrentTimestamp());
        if value.constisnull {
            Report::new(ERRCODE_NULL_VALUE_NOT_ALLOWED, "it returned NULL").raise();
        }

        let (mut output, mut varlena) = (Oid::INVALID, false);
        pg_sys::getTypeOutputInfo(pg_sys::getBaseType(result), &mut output, &mut varlena);
        let write = || from_server(pg_sys::OidOutputFunctionCall(output, value.constvalue));
        Sample::new(&with_settings(&[(c"bytea_output", "hex")], write), began, ended)
    };
    attempt(call, |_| false)
}

/// Makes a function a member of the extension that another one belongs to.
///
/// ALTER EXTENSION ADD would also record its grants as the extension's own, and pg_dump leaves those out.
pub fn join_extension_of(member: u32, function: u32) {
    let address =
        |class, oid| pg_sys::ObjectAddress { classId: class, objectId: oid, objectSubId: 0 };
    // SAFETY: the server only reads the two addresses.
    unsafe {
        let extension = pg_sys::getExtensionOfObject(pg_sys::ProcedureRelationId, member.into());
        if extension != Oid::INVALID {
            pg_sys::recordDependencyOn(
                &address(pg_sys::ProcedureRelationId, function.into()),
                &address(pg_sys::ExtensionRelationId, extension),
                pg_sys::DependencyType::DEPENDENCY_EXTENSION,
            );
        }
    }
}
