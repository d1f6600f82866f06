//! SQL values as Rust values and back, under the contract in `call.rs`.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ops::Bound;

use pgrx::pg_sys::{self, Datum, FunctionCallInfo, Oid};
use pgrx::{IntoDatum, JsonB, varlena};

use super::collation::Collation;
use super::report;
use crate::id::{Encoding, Error, Millis, Period, Text, Timestamp, Ulid};
use crate::search::spans::{DAY, Spans};

/// A call of a SQL function. Its arguments last as long as it is borrowed.
pub struct Call(FunctionCallInfo);

impl Call {
    /// # Safety
    ///
    /// `call` is live for as long as the result.
    #[inline(always)]
    pub unsafe fn new(call: FunctionCallInfo) -> Self {
        Self(call)
    }
}

/// Text of any length.
pub struct LongText<'call>(pub &'call [u8]);

impl LongText<'_> {
    /// `char(n)` compares without its trailing spaces.
    #[inline]
    pub fn unpadded(self) -> Self {
        Self(&self.0[..self.0.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)])
    }
}

/// Text of any length, which stays compressed or on disk until it is loaded.
pub struct StoredText<'call>(Datum, PhantomData<&'call Call>);

impl<'call> StoredText<'call> {
    /// In bytes.
    #[inline(always)]
    pub fn size(&self) -> usize {
        // SAFETY: it is an argument of the call, and the server function takes a varlena in any form.
        unsafe {
            if let Some(bytes) = plain(self.0) {
                return bytes.len();
            }
            std::hint::cold_path();
            pg_sys::toast_raw_datum_size(self.0) - pg_sys::VARHDRSZ
        }
    }

    #[inline(always)]
    pub fn load(&self) -> &'call [u8] {
        // SAFETY: it is an argument of the call.
        unsafe { whole(self.0) }
    }
}

/// Microseconds since 2000-01-01, in no particular time zone.
pub struct LocalTime(pub i64);
/// Days since 2000-01-01.
#[derive(Clone, Copy)]
pub struct Date(pub i32);

impl Date {
    /// Its start, as a local time. The infinities stay the extremes.
    pub fn micros(self) -> i64 {
        i64::from(self.0).saturating_mul(DAY)
    }
}

/// Laid out as PostgreSQL's `Interval`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Interval {
    pub micros: i64,
    pub days: i32,
    pub months: i32,
}

impl Interval {
    /// Its length in microseconds, if `date_bin` takes it.
    pub fn as_stride(self) -> Option<i64> {
        let length = i64::from(self.days).checked_mul(DAY)?.checked_add(self.micros)?;
        (self.months == 0 && length > 0).then_some(length)
    }
}

/// An argument of any type.
pub struct AnyElement<'call> {
    datum: Datum,
    kind: Oid,
    call: PhantomData<&'call Call>,
}

impl AnyElement<'_> {
    /// The type is no domain, and is invalid if the caller did not tell it.
    pub fn datum_and_type(&self) -> (Datum, Oid) {
        (self.datum, self.kind)
    }
}

/// The OID of a function.
pub struct Regprocedure(pub u32);
/// The OID of the procedure that is running. It has no SQL argument, so it goes last in a signature.
pub struct Running(pub u32);

pub trait Argument<'call>: Sized {
    /// The SQL type. Here and in [`Outcome`], `text` also stands for `char(n)`.
    const SQL: Option<&'static str>;

    /// # Safety
    ///
    /// `call` is live, and has an argument `index` of this type.
    unsafe fn read(call: &'call Call, index: usize) -> Option<Self>;
}

/// Implements [`Argument`] from an expression that converts a datum which is not NULL.
macro_rules! argument {
    ($type:ty, $sql:literal, |$datum:ident| $convert:expr) => {
        impl<'call> Argument<'call> for $type {
            const SQL: Option<&'static str> = Some($sql);

            #[inline(always)]
            unsafe fn read(call: &'call Call, index: usize) -> Option<Self> {
                // SAFETY: the caller vouches that the argument exists and has this type.
                unsafe {
                    let argument =
                        *(&raw const (*call.0).args).cast::<pg_sys::NullableDatum>().add(index);
                    let $datum = argument.value;
                    if argument.isnull { None } else { Some($convert) }
                }
            }
        }
    };
}

argument!(bool, "boolean", |datum| datum.value() != 0);
argument!(i32, "int", |datum| datum.value() as i32);
argument!(i64, "bigint", |datum| datum.value() as i64);
argument!(Oid, "oid", |datum| Oid::from(datum.value() as u32));
argument!(Timestamp, "timestamptz", |datum| Timestamp(datum.value() as i64));
argument!(Ulid, "uuid", |datum| ulid(datum));
argument!(Text<'call>, "text", |datum| text(datum).encoded_in(server_encoding));
argument!(LongText<'call>, "text", |datum| LongText(whole(datum)));
argument!(StoredText<'call>, "text", |datum| StoredText(datum, PhantomData));
argument!(Period, "tstzrange", |datum| range(whole(datum), i64::from_ne_bytes));
argument!(Interval, "interval", |datum| *datum.cast_mut_ptr());
argument!(Spans, "bytea", |datum| Spans::from_bytes(whole(datum)));
argument!(LocalTime, "timestamp", |datum| LocalTime(datum.value() as i64));
argument!(Date, "date", |datum| Date(datum.value() as i32));
argument!(Regprocedure, "regprocedure", |datum| Regprocedure(datum.value() as u32));

const _: () = assert!(size_of::<Datum>() == 8, "64-bit values must be passed by value");

impl<'call, T: Argument<'call>> Argument<'call> for Option<T> {
    const SQL: Option<&'static str> = T::SQL;

    #[inline(always)]
    unsafe fn read(call: &'call Call, index: usize) -> Option<Self> {
        // SAFETY: the caller's promise is the same.
        Some(unsafe { T::read(call, index) })
    }
}

impl<'call> Argument<'call> for AnyElement<'call> {
    const SQL: Option<&'static str> = Some("anyelement");

    unsafe fn read(call: &'call Call, index: usize) -> Option<Self> {
        // SAFETY: the argument exists. A value of any type is one datum, and the call's expression has the type.
        unsafe {
            let datum = i64::read(call, index)?.into();
            let declared = pg_sys::get_fn_expr_argtype((*call.0).flinfo, index as c_int);
            let kind =
                if declared == Oid::INVALID { declared } else { pg_sys::getBaseType(declared) };
            Some(Self { datum, kind, call: PhantomData })
        }
    }
}

/// The call's collation. It has no SQL argument, so it goes last in a signature.
impl Argument<'_> for Collation {
    const SQL: Option<&'static str> = None;

    unsafe fn read(call: &Call, _: usize) -> Option<Self> {
        // SAFETY: `call` is live.
        Some(Collation(unsafe { (*call.0).fncollation }))
    }
}

impl Argument<'_> for Running {
    const SQL: Option<&'static str> = None;

    unsafe fn read(call: &Call, _: usize) -> Option<Self> {
        // SAFETY: `call` is live, and CALL always fills in `flinfo`.
        Some(Self(unsafe { (*(*call.0).flinfo).fn_oid }.into()))
    }
}

/// # Safety
///
/// `datum` is a `uuid`.
#[inline(always)]
pub unsafe fn ulid(datum: Datum) -> Ulid {
    // SAFETY: a uuid is a pointer to 16 bytes.
    Ulid(u128::from_be_bytes(unsafe { *datum.cast_mut_ptr() }))
}

/// The bytes of a varlena, unless it is compressed or stored elsewhere.
///
/// # Safety
///
/// `datum` is a varlena that outlasts the result, as does the current memory context.
#[inline(always)]
unsafe fn plain<'a>(datum: Datum) -> Option<&'a [u8]> {
    let value = datum.cast_mut_ptr::<pg_sys::varlena>();
    // SAFETY: the header tells the form, and the bytes are read only from a plain one.
    unsafe {
        let toasted = varlena::varatt_is_1b_e(value) || varlena::varatt_is_4b_c(value);
        (!toasted).then(|| varlena::varlena_to_byte_slice(value))
    }
}

/// # Safety
///
/// As for [`plain`].
#[inline(always)]
pub unsafe fn whole<'a>(datum: Datum) -> &'a [u8] {
    // SAFETY: the server function takes a varlena in any form, and gives a plain one.
    unsafe {
        plain(datum).unwrap_or_else(|| {
            std::hint::cold_path();
            varlena::varlena_to_byte_slice(pg_sys::pg_detoast_datum_packed(datum.cast_mut_ptr()))
        })
    }
}

/// # Safety
///
/// As for [`plain`].
#[inline(always)]
pub unsafe fn text<'a>(datum: Datum) -> Text<'a> {
    #[cold]
    #[inline(never)]
    fn toasted(text: StoredText<'_>) -> Text<'_> {
        match text.size() {
            ..=Text::LIMIT => Text::new(text.load()),
            size => Text::oversized(size),
        }
    }
    // SAFETY: the caller's promise is the same.
    unsafe { plain(datum).map_or_else(|| toasted(StoredText(datum, PhantomData)), Text::new) }
}

fn server_encoding() -> Encoding {
    use pg_sys::pg_enc::*;
    // SAFETY: it only reads a setting of the connection.
    match unsafe { pg_sys::GetDatabaseEncoding() } as Type {
        PG_UTF8 => Encoding::Utf8,
        PG_LATIN1 => Encoding::Latin1,
        PG_WIN866 | PG_KOI8R | PG_KOI8U => Encoding::Other,
        PG_LATIN2..=PG_WIN1257 => Encoding::LatinLike,
        _ => Encoding::Other,
    }
}

/// A range is stored as its type's OID, the ends that it has, and a byte of flags. Reading it here
/// spares a row-by-row filter the server's lookups and copying. `micros` reads one end.
#[inline]
pub fn range<const N: usize>(range: &[u8], micros: impl Fn([u8; N]) -> i64) -> Period {
    let is = |flag| u32::from(range[range.len() - 1]) & flag != 0;
    let mut ends = range[4..].as_chunks().0.iter().map(|&end| Timestamp(micros(end)));
    let mut end = |absent, included| match (!is(absent)).then(|| ends.next()).flatten() {
        None => Bound::Unbounded,
        Some(time) if is(included) => Bound::Included(time),
        Some(time) => Bound::Excluded(time),
    };
    let lower = end(pg_sys::RANGE_LB_INF, pg_sys::RANGE_LB_INC);
    Period(
        (!is(pg_sys::RANGE_EMPTY))
            .then(|| (lower, end(pg_sys::RANGE_UB_INF, pg_sys::RANGE_UB_INC))),
    )
}

/// What a SQL function returns.
///
/// # Safety
///
/// `write` gives a valid datum of the type `SQL`.
pub unsafe trait Outcome {
    const SQL: &'static str;

    /// `None` is NULL.
    fn write(self) -> Option<Datum>;
}

/// Implements [`Outcome`] from an expression that gives the datum.
macro_rules! outcome {
    ($([$($generics:tt)*])? ($type:ty), $sql:expr, |$value:pat_param| $convert:expr) => {
        // SAFETY: each line below gives a datum of the type that it names.
        unsafe impl$(<$($generics)*>)? Outcome for $type {
            const SQL: &'static str = $sql;

            #[inline(always)]
            fn write(self) -> Option<Datum> {
                let $value = self;
                $convert
            }
        }
    };
}

outcome!((()), "void", |()| Some(Datum::null()));
outcome!((bool), "boolean", |value| Some(value.into()));
outcome!((i32), "int", |value| Some(value.into()));
outcome!((Spans), "bytea", |spans| spans.to_bytes().into_datum());
outcome!((Timestamp), "timestamptz", |time| Some(time.0.into()));
outcome!((Millis), "timestamptz", |time| time.timestamp().write());
outcome!((Ulid), "uuid", |id| Some(allocate(id.0.to_be_bytes())));
outcome!([const N: usize] ([u8; N]), "text", |bytes| Some(allocate(Varlena(varlena_header(N), bytes))));
// Text is stored as `bytea` is.
outcome!((Vec<u8>), "text", |bytes| bytes.into_datum());
#[cfg(debug_assertions)]
outcome!((String), "text", |text| text.into_datum());
outcome!((JsonB), "jsonb", |json| json.into_datum());
outcome!([T: Outcome] (Option<T>), T::SQL, |value| value?.write());
outcome!([T: Outcome] (Result<T, Error>), T::SQL, |result| result.unwrap_or_else(|error| report::refuse(error)).write());

/// Text of a fixed length, as PostgreSQL keeps it in memory.
#[derive(Clone, Copy)]
#[repr(C)]
struct Varlena<const N: usize>(u32, [u8; N]);

/// The size in it includes the header, and the two flag bits that are zero come first in memory.
#[inline(always)]
fn varlena_header(length: usize) -> u32 {
    let size = (pg_sys::VARHDRSZ + length) as u32;
    if cfg!(target_endian = "little") { size << 2 } else { size }
}

/// Moves a small value into the current memory context, without the cost of pgrx's guard.
#[inline(always)]
fn allocate<T: Copy>(value: T) -> Datum {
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
