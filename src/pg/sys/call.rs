//! The one boundary between PostgreSQL and our functions. It stands in for `#[pg_extern]`, whose
//! wrapper and guarded `palloc` are slow beside functions this short.
//!
//! # Contract
//!
//! - A function named in [`export!`] is declared in `sql/` with the types of its Rust signature,
//!   which a test compares. Only a superuser can declare it otherwise.
//! - An argument is borrowed from the [`Call`], so it cannot outlive it.
//! - No panic crosses into C: [`enter`] catches each, and reports it through pgrx once the stack
//!   has unwound.
//! - No PostgreSQL error jumps over running Rust code: every call into the server goes through
//!   `pgrx::pg_sys`, which turns an error into a panic. The one exception, in `datum::allocate`,
//!   cannot raise. The final report leaves only the emptied frames of this file.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use pgrx::pg_sys::{self, Datum, FunctionCallInfo};

use super::datum::{Argument, Call, Outcome};

/// Gives each function a C symbol of its own name. Installed databases refer to these symbols, so
/// it stays for as long as a released script declares a function that works. In a build with
/// assertions, `types_of_NAME` gives the tests its SQL types.
macro_rules! export {
    ($($function:ident),+ $(,)?) => {$(
        export!(@symbol stringify!($function), $function);
        #[cfg(debug_assertions)]
        export!(@symbol concat!("types_of_", stringify!($function)), || {
            $crate::pg::sys::call::Callable::sql_types($function)
        });
    )+};
    (@symbol $name:expr, $function:expr) => {
        #[allow(unsafe_code)]
        const _: () = {
            use pgrx::pg_sys::{Datum, FunctionCallInfo, Pg_finfo_record};
            use $crate::pg::sys::call::{Callable, enter};

            #[unsafe(export_name = $name)]
            unsafe extern "C-unwind" fn entry(call: FunctionCallInfo) -> Datum {
                // SAFETY: only PostgreSQL calls this, as `sql/` declares it.
                unsafe { enter(call, |call| Callable::apply($function, call)) }
            }

            #[unsafe(export_name = concat!("pg_finfo_", $name))]
            extern "C" fn info() -> &'static Pg_finfo_record {
                &Pg_finfo_record { api_version: 1 }
            }
        };
    };
}
pub(crate) use export;

/// # Safety
///
/// `call` is the live call of a SQL function.
#[inline(always)]
pub unsafe fn enter(call: FunctionCallInfo, body: impl FnOnce(&Call) -> Option<Datum>) -> Datum {
    // SAFETY: the caller vouches for `call`, and all that `body` held is dropped before `raise`.
    unsafe {
        match catch_unwind(AssertUnwindSafe(|| body(&Call::new(call)))) {
            Ok(Some(result)) => result,
            Ok(None) => {
                (*call).isnull = true;
                Datum::null()
            }
            Err(panic) => raise(panic),
        }
    }
}

/// # Safety
///
/// The frames between here and PostgreSQL hold nothing to drop, for the error jumps out of them.
#[cold]
#[inline(never)]
unsafe fn raise(panic: Box<dyn Any + Send>) -> Datum {
    // SAFETY: the guard consumes the panic before it raises the error, so this frame is empty too.
    unsafe { pg_sys::panic::pgrx_extern_c_guard(|| resume_unwind(panic)) }
}

/// A Rust function that SQL can call. A NULL argument gives NULL, unless it is an `Option`.
pub trait Callable<'call, Arguments> {
    /// # Safety
    ///
    /// `call` is live, and its SQL function has the types of [`Self::sql_types`].
    unsafe fn apply(self, call: &'call Call) -> Option<Datum>;

    /// The arguments' types and then the result's, with commas between them.
    #[cfg_attr(not(debug_assertions), expect(dead_code))]
    fn sql_types(self) -> String;
}

macro_rules! function_of {
    ($($type:ident $index:literal),*) => {
        impl<'call, F, R, $($type),*> Callable<'call, ($($type,)*)> for F
        where
            F: Fn($($type),*) -> R,
            R: Outcome,
            $($type: Argument<'call>),*
        {
            #[inline(always)]
            unsafe fn apply(self, _call: &'call Call) -> Option<Datum> {
                // SAFETY: the caller vouches that argument `$index` has this type.
                self($(unsafe { $type::read(_call, $index)? }),*).write()
            }

            fn sql_types(self) -> String {
                [$($type::SQL,)* Some(R::SQL)].into_iter().flatten().collect::<Vec<_>>().join(",")
            }
        }
    };
}
function_of!();
function_of!(A 0);
function_of!(A 0, B 1);
function_of!(A 0, B 1, C 2);
function_of!(A 0, B 1, C 2, D 3);
