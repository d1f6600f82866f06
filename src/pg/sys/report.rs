//! The one way to report an error, a warning or a notice.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::null_mut;

use pgrx::PgSqlErrorCode::{self, *};
use pgrx::{PgLogLevel, pg_sys};

use crate::id::Error;

/// An empty detail or hint is left out.
pub struct Report {
    pub code: PgSqlErrorCode,
    pub message: String,
    pub detail: String,
    pub hint: String,
}

impl Report {
    pub fn new(code: PgSqlErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), detail: String::new(), hint: String::new() }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    pub fn raise(self) -> ! {
        self.send(PgLogLevel::ERROR);
        unreachable!("an error does not return")
    }

    /// Sending anything also acts on a pending cancel. pgrx's own reports would let that error jump
    /// over our frames, so this goes through `pg_sys`, which unwinds them.
    pub fn send(self, level: PgLogLevel) {
        let line = |text: &str| if text.is_empty() { null_mut() } else { to_server(text) };
        let mut report = pg_sys::ErrorData {
            elevel: level as c_int,
            sqlerrcode: self.code as c_int,
            message: line(&self.message),
            detail: line(&self.detail),
            hint: line(&self.hint),
            filename: c"bet_uid".as_ptr(),
            ..Default::default()
        };
        // SAFETY: the server copies the strings.
        unsafe { pg_sys::ThrowErrorData(&mut report) }
    }
}

#[cold]
#[inline(never)]
pub fn refuse(error: Error) -> ! {
    let code = match error {
        Error::Malformed(_) => ERRCODE_INVALID_TEXT_REPRESENTATION,
        Error::NullService => ERRCODE_NULL_VALUE_NOT_ALLOWED,
        Error::TooEarly | Error::TooLate => ERRCODE_DATETIME_FIELD_OVERFLOW,
        Error::UuidWithoutTime(_) | Error::NegativeSnowflake(_) | Error::SnowflakeShift(_) => {
            ERRCODE_INVALID_PARAMETER_VALUE
        }
    };
    let hint = error.hint().unwrap_or_default();
    Report::new(code, error.message()).detail(error.detail()).hint(hint).raise()
}

/// A copy in the database's encoding, which lasts as long as the current memory context.
pub fn to_server(text: &str) -> *mut c_char {
    let is_ascii = text.is_ascii();
    let text = CString::new(text).unwrap_or_default();
    // SAFETY: the server reads that many bytes. It may return our own buffer, so the result is copied.
    unsafe {
        // One encoding has no conversion from UTF-8, and ASCII needs none.
        let encoding =
            if is_ascii { pg_sys::GetDatabaseEncoding() } else { pg_sys::pg_enc::PG_UTF8 as _ };
        pg_sys::pstrdup(pg_sys::pg_any_to_server(text.as_ptr(), text.count_bytes() as _, encoding))
    }
}

/// The text of a C string in the database's encoding, and an empty one for null.
///
/// # Safety
///
/// `text` is null, or ends with a NUL.
pub unsafe fn from_server(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the converted text ends with a NUL too.
    unsafe {
        let original = CStr::from_ptr(text);
        // SQL_ASCII does not say what its other bytes mean, and one encoding has no conversion to UTF-8.
        let is_unknown = pg_sys::GetDatabaseEncoding() == pg_sys::pg_enc::PG_SQL_ASCII as c_int;
        if is_unknown || original.to_bytes().is_ascii() {
            return original.to_string_lossy().into_owned();
        }
        let utf8 = pg_sys::pg_enc::PG_UTF8 as _;
        let converted = pg_sys::pg_server_to_any(text, original.count_bytes() as _, utf8);
        CStr::from_ptr(converted).to_string_lossy().into_owned()
    }
}
