//! Running SQL. Text is UTF-8 on our side, and in the database's encoding on the other.

use std::ffi::CStr;

use pgrx::pg_sys;
use serde::de::DeserializeOwned;

use crate::pg::sys::report::{from_server, to_server};

/// A search path on which no name leads to a user's object.
pub const CATALOG_PATH: &str = "pg_catalog, pg_temp";

/// A string constant, whatever `standard_conforming_strings` says.
pub fn literal(text: &str) -> String {
    let escape = if text.contains('\\') { "E" } else { "" };
    format!("{escape}'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

/// The one value that a query of the catalog gives, by way of JSON. No row is the same as NULL.
pub fn query<T: DeserializeOwned>(sql: &str) -> T {
    let json = execute(&format!("SELECT to_json(({sql}))"), CATALOG_PATH);
    serde_json::from_str(json.as_deref().unwrap_or("null")).expect("the query fits its type")
}

/// Runs statements that name every schema but `pg_catalog`. Event triggers expect the caller's path.
pub fn change(statements: &str) {
    execute(statements, &callers_path());
}

/// The caller's search path, behind `pg_catalog`.
pub fn callers_path() -> String {
    // SAFETY: the setting exists, and is a string.
    let path =
        unsafe { from_server(pg_sys::GetConfigOption(c"search_path".as_ptr(), false, false)) };
    match path.trim() {
        "" => CATALOG_PATH.to_owned(),
        schemas => format!("pg_catalog, {schemas}, pg_temp"),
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
        let value = rows.map(|rows| pg_sys::SPI_getvalue(*rows.vals, rows.tupdesc, 1));
        let value = value.filter(|value| !value.is_null()).map(|value| from_server(value));
        pg_sys::SPI_finish();
        value
    })
}

/// Runs `work` with these settings. The abort after an error restores them too.
pub fn with_settings<T>(settings: &[(&CStr, &str)], work: impl FnOnce() -> T) -> T {
    use pg_sys::{GucAction::GUC_ACTION_SAVE, GucContext::PGC_USERSET, GucSource::PGC_S_SESSION};
    // SAFETY: this is how the server applies a function's SET clauses.
    unsafe {
        let level = pg_sys::NewGUCNestLevel();
        for (name, value) in settings {
            let value = to_server(value);
            pg_sys::set_config_option(
                name.as_ptr(),
                value,
                PGC_USERSET,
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

/// A value as its type prints it.
///
/// # Safety
///
/// `value` is of this type, and not NULL.
pub(super) unsafe fn output(data_type: pg_sys::Oid, value: pg_sys::Datum) -> String {
    let mut function = pg_sys::Oid::INVALID;
    // SAFETY: an output function takes a value of its type, and returns a C string.
    unsafe {
        pg_sys::getTypeOutputInfo(data_type, &mut function, &mut false);
        from_server(pg_sys::OidOutputFunctionCall(function, value))
    }
}
