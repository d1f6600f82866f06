//! SQL values as Rust values and back, under the contract in [`super::call`].
//!
//! | SQL | Argument | Result |
//! |---|---|---|
//! | `text`, `char(n)` | [`Text`] | `[u8; N]` of ASCII |
//! | `uuid` | [`Ulid`] | [`Ulid`] |
//! | `timestamptz` | [`Timestamp`] | [`Millis`] |
//! | `tstzrange` | [`Period`] | |
//! | `bigint`, `int` | `i64`, `i32` | |
//! | `boolean`, `jsonb` | | `bool`, [`JsonB`] |

use std::ops::Bound;

use pgrx::datum::{Range, RangeBound};
use pgrx::pg_sys::{self, Datum, FunctionCallInfo};
use pgrx::{FromDatum, IntoDatum, JsonB, varlena};

use super::call::allocate;
use super::host::Collation;
use super::report;
use crate::id::{Error, Millis, Period, Text, Timestamp, Ulid};

pub trait Argument: Sized {
    /// # Safety
    ///
    /// `call` is live, has an argument `index` of this type, and outlasts the result.
    unsafe fn read(call: FunctionCallInfo, index: usize) -> Option<Self>;
}

/// Implements [`Argument`] from an expression that converts a datum which is not NULL.
macro_rules! argument {
    ($type:ty, |$datum:ident| $convert:expr) => {
        impl Argument for $type {
            #[inline(always)]
            unsafe fn read(call: FunctionCallInfo, index: usize) -> Option<Self> {
                // SAFETY: the caller vouches that the argument exists and has this type.
                unsafe {
                    let argument =
                        *(&raw const (*call).args).cast::<pg_sys::NullableDatum>().add(index);
                    let $datum = argument.value;
                    if argument.isnull { None } else { Some($convert) }
                }
            }
        }
    };
}

argument!(i32, |datum| datum.value() as i32);
argument!(i64, |datum| datum.value() as i64);
argument!(Timestamp, |datum| Timestamp(datum.value() as i64));
argument!(Ulid, |datum| Ulid(u128::from_be_bytes(*datum.cast_mut_ptr())));
argument!(Text<'_>, |datum| text(datum));
// A `timestamptz` is an `i64`, and pgrx finds the range's layout from the value itself.
argument!(Period, |datum| period(Range::from_datum(datum, false)?));

const _: () = assert!(size_of::<Datum>() == 8, "64-bit values must be passed by value");

impl<T: Argument> Argument for Option<T> {
    #[inline(always)]
    unsafe fn read(call: FunctionCallInfo, index: usize) -> Option<Self> {
        // SAFETY: the caller's promise is the same.
        Some(unsafe { T::read(call, index) })
    }
}

/// The call's collation. It has no SQL argument, so it goes last in a signature.
impl Argument for Collation {
    unsafe fn read(call: FunctionCallInfo, _: usize) -> Option<Self> {
        // SAFETY: `call` is live.
        Some(Collation(unsafe { (*call).fncollation }))
    }
}

/// # Safety
///
/// `datum` is a varlena that outlasts the result, as does the current memory context.
#[inline(always)]
unsafe fn text<'a>(datum: Datum) -> Text<'a> {
    let value = datum.cast_mut_ptr::<pg_sys::varlena>();
    // SAFETY: the header tells the form, and the bytes are read only from a plain one.
    unsafe {
        if varlena::varatt_is_1b_e(value) || varlena::varatt_is_4b_c(value) {
            return toasted(datum);
        }
        Text::new(varlena::varlena_to_byte_slice(value))
    }
}

/// # Safety
///
/// As for [`text`].
#[cold]
#[inline(never)]
unsafe fn toasted<'a>(datum: Datum) -> Text<'a> {
    // SAFETY: both server functions take a varlena in any form, and the second gives a plain one.
    unsafe {
        let size = pg_sys::toast_raw_datum_size(datum) - pg_sys::VARHDRSZ;
        if size > Text::LIMIT {
            return Text::Oversized(size);
        }
        let plain = pg_sys::pg_detoast_datum_packed(datum.cast_mut_ptr());
        Text::new(varlena::varlena_to_byte_slice(plain))
    }
}

fn period(range: Range<i64>) -> Period {
    let bound = |bound| match bound {
        RangeBound::Inclusive(micros) => Bound::Included(Timestamp(micros)),
        RangeBound::Exclusive(micros) => Bound::Excluded(Timestamp(micros)),
        RangeBound::Infinite => Bound::Unbounded,
    };
    Period(range.into_inner().map(|(lower, upper)| (bound(lower), bound(upper))))
}

/// What a SQL function returns.
pub trait Outcome {
    /// `None` is NULL.
    fn write(self) -> Option<Datum>;
}

impl Outcome for bool {
    #[inline(always)]
    fn write(self) -> Option<Datum> {
        Some(self.into())
    }
}

impl Outcome for Millis {
    #[inline(always)]
    fn write(self) -> Option<Datum> {
        Some(self.timestamp().0.into())
    }
}

impl Outcome for Ulid {
    #[inline(always)]
    fn write(self) -> Option<Datum> {
        Some(allocate(self.0.to_be_bytes()))
    }
}

impl<const N: usize> Outcome for [u8; N] {
    #[inline(always)]
    fn write(self) -> Option<Datum> {
        #[derive(Clone, Copy)]
        #[repr(C)]
        struct Varlena<const N: usize>(u32, [u8; N]);

        // The size includes the header; the two flag bits that are zero come first in memory.
        let size = (pg_sys::VARHDRSZ + N) as u32;
        let header = if cfg!(target_endian = "little") { size << 2 } else { size };
        Some(allocate(Varlena(header, self)))
    }
}

impl Outcome for JsonB {
    fn write(self) -> Option<Datum> {
        self.into_datum()
    }
}

impl<T: Outcome> Outcome for Option<T> {
    #[inline(always)]
    fn write(self) -> Option<Datum> {
        self?.write()
    }
}

impl<T: Outcome> Outcome for Result<T, Error> {
    #[inline(always)]
    fn write(self) -> Option<Datum> {
        self.unwrap_or_else(|error| report::refuse(error)).write()
    }
}
