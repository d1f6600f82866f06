//! The one boundary between PostgreSQL and our functions. It stands in for `#[pg_extern]`, whose
//! wrapper and guarded `palloc` are slow beside functions this short.
//!
//! # Contract
//!
//! - A function named in [`export!`] is declared in `sql/` with the types of its Rust signature
//!   (see [`super::datum`]). Only a superuser can declare it otherwise.
//! - No panic crosses into C: [`enter`] catches each, and reports it through pgrx once the stack
//!   has unwound.
//! - No PostgreSQL error jumps over running Rust code: every call into the server goes through
//!   `pgrx::pg_sys`, which turns an error into a panic. The one exception, in [`allocate`], cannot
//!   raise. The final report leaves only the emptied frames of this file, as in pgrx's wrapper.

use std::any::Any;
use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use pgrx::pg_sys::{self, Datum, FunctionCallInfo};

use super::datum::{Argument, Outcome};

/// Gives each function a C symbol of its own name. Installed databases refer to these symbols, so
/// a released one is never renamed or removed.
macro_rules! export {
    ($($function:ident),+ $(,)?) => {$(
        #[allow(unsafe_code)]
        const _: () = {
            use pgrx::pg_sys::{Datum, FunctionCallInfo, Pg_finfo_record};

            #[unsafe(export_name = stringify!($function))]
            unsafe extern "C-unwind" fn entry(call: FunctionCallInfo) -> Datum {
                // SAFETY: only PostgreSQL calls this, as `sql/` declares it.
                unsafe { $crate::pg::call::enter(call, $function) }
            }

            #[unsafe(export_name = concat!("pg_finfo_", stringify!($function)))]
            extern "C" fn info() -> &'static Pg_finfo_record {
                &Pg_finfo_record { api_version: 1 }
            }
        };
    )+};
}
pub(super) use export;

/// # Safety
///
/// `call` is the live call of a SQL function whose types are those of `function`.
#[inline(always)]
pub unsafe fn enter<Arguments>(
    call: FunctionCallInfo,
    function: impl Function<Arguments>,
) -> Datum {
    // SAFETY: the caller vouches for `call`, and all that `function` held is dropped before `raise`.
    unsafe {
        match catch_unwind(AssertUnwindSafe(|| function.apply(call))) {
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
pub trait Function<Arguments> {
    /// # Safety
    ///
    /// As for [`enter`].
    unsafe fn apply(self, call: FunctionCallInfo) -> Option<Datum>;
}

macro_rules! function_of {
    ($($type:ident $index:literal),*) => {
        impl<F: Fn($($type),*) -> R, R: Outcome, $($type: Argument),*> Function<($($type,)*)> for F {
            #[inline(always)]
            unsafe fn apply(self, _call: FunctionCallInfo) -> Option<Datum> {
                // SAFETY: the caller vouches that argument `$index` has this type.
                self($(unsafe { $type::read(_call, $index)? }),*).write()
            }
        }
    };
}
function_of!();
function_of!(A 0);
function_of!(A 0, B 1);
function_of!(A 0, B 1, C 2);

/// Moves a small value into the current memory context, without the cost of pgrx's guard.
#[inline(always)]
pub fn allocate<T: Copy>(value: T) -> Datum {
    unsafe extern "C" {
        fn palloc_extended(size: usize, flags: c_int) -> *mut c_void;
    }
    const { assert!(size_of::<T>() <= 64 && align_of::<T>() <= 8) };
    // SAFETY: with NO_OOM and a small size, `palloc_extended` returns null where it would raise.
    // The memory is aligned to 8 bytes.
    unsafe {
        let mut memory = palloc_extended(size_of::<T>(), pg_sys::MCXT_ALLOC_NO_OOM as c_int);
        if memory.is_null() {
            memory = allocate_or_raise(size_of::<T>());
        }
        memory.cast::<T>().write(value);
        memory.into()
    }
}

#[cold]
#[inline(never)]
fn allocate_or_raise(size: usize) -> *mut c_void {
    // SAFETY: there is a current memory context during a call.
    unsafe { pg_sys::palloc(size) }
}
