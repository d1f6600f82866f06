//! Whether a collation sorts the digits of ULIDs as their bytes do, and so by time.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::ffi::CStr;

use pgrx::PgSqlErrorCode;
use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, Oid, SysCacheIdentifier};

use super::datum::Outcome;
use super::report::Report;
use crate::id::{Encoding, PAIRS, UPPERCASE_PAIRS, quote};

#[derive(Clone, Copy, PartialEq)]
pub struct Collation(pub Oid);

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Bytes,
    /// It passes our test, but has custom rules or takes different strings for equal.
    Unproven,
    Broken([[u8; 2]; 2]),
}

impl Collation {
    /// Of a type that has none.
    pub const NONE: Self = Self(Oid::INVALID);

    pub fn keeps_order(self, lowercase: bool) -> bool {
        self != Self::NONE && self.order(lowercase) == Order::Bytes
    }

    pub fn is_deterministic(self) -> bool {
        // SAFETY: a catalog lookup.
        self != Self::NONE && unsafe { pg_sys::get_collation_isdeterministic(self.0) }
    }

    /// Raises 42P21 if the collation is seen to break time order.
    pub fn require_time_order(self) {
        if let Order::Broken([earlier, later]) = self.order(true) {
            let locale = ["datlocale", "daticulocale", "datcollate"];
            let name = match self.0 {
                pg_sys::DEFAULT_COLLATION_OID => {
                    locale.into_iter().find_map(|column| self.setting(column))
                }
                _ => self.setting("collname"),
            };
            let [name, earlier, later] = [&name.unwrap_or_default()[..], &earlier, &later]
                .map(|bytes| quote(bytes, Encoding::Other));
            let message = format!("collation {name} does not sort bet UIDs in time order");
            Report::new(PgSqlErrorCode::ERRCODE_COLLATION_MISMATCH, message)
                .detail(format!("It does not put {earlier} before {later}."))
                .hint("Declare bet UID columns with COLLATE \"C\".")
                .raise();
        }
    }

    /// Compares pairs of digits, because single ones miss Danish `aa`, Czech `ch` and numeric order.
    fn order(self, lowercase: bool) -> Order {
        thread_local! {
            static KNOWN: RefCell<Vec<((Collation, bool), Order)>> = const { RefCell::new(Vec::new()) };
        }
        let key = (self, lowercase);
        let known = KNOWN.with_borrow(|known| known.iter().find(|entry| entry.0 == key).copied());
        if let Some((_, order)) = known {
            return order;
        }
        let pairs = if lowercase { &PAIRS } else { &UPPERCASE_PAIRS };
        let is_broken = |[a, b]: &&[[u8; 2]; 2]| self.compare(a, b).is_ge();
        let broken = pairs.array_windows().find(is_broken).copied();
        let has_rules = || {
            ["collicurules", "daticurules"].into_iter().any(|column| self.setting(column).is_some())
        };
        let order = match broken.or_else(|| self.first_missorted(pairs)) {
            Some(pairs) => Order::Broken(pairs),
            None if self.is_deterministic() && !has_rules() => Order::Bytes,
            None => Order::Unproven,
        };
        KNOWN.with_borrow_mut(|known| known.push((key, order)));
        order
    }

    /// The first neighbours that a sort would swap. A sort, and so the build of an index, goes by the
    /// abbreviated keys of `SortSupport`, and in some ICU collations those disagree with `<`.
    fn first_missorted(self, pairs: &[[u8; 2]]) -> Option<[[u8; 2]; 2]> {
        let mut sort = pg_sys::SortSupportData {
            // SAFETY: there is a current memory context during a call.
            ssup_cxt: unsafe { pg_sys::CurrentMemoryContext },
            ssup_collation: self.0,
            abbreviate: true,
            ..Default::default()
        };
        let sort = &raw mut sort;
        // SAFETY: these are the calls of `tuplesort`, on values of the operator's type.
        unsafe {
            pg_sys::PrepareSortSupportFromOrderingOp(pg_sys::TextLessOperator.into(), sort);
            let (abbreviate, compare) = (*sort).abbrev_converter.zip((*sort).comparator)?;
            let key = |pair: [u8; 2]| {
                let text = pair.write().expect("it is not NULL");
                pg_guard_ffi_boundary(|| abbreviate(text, sort))
            };
            pairs.array_windows().copied().find(|&[a, b]| {
                let a = key(a);
                let b = key(b);
                pg_guard_ffi_boundary(|| compare(a, b, sort)) > 0
            })
        }
    }

    /// Both must be valid in the server's encoding.
    pub fn compare(self, a: &[u8], b: &[u8]) -> Ordering {
        let a_len = a.len() as i32;
        let b_len = b.len() as i32;
        // SAFETY: both are readable for these lengths. An undetermined collation raises an error.
        unsafe {
            pg_sys::varstr_cmp(a.as_ptr().cast(), a_len, b.as_ptr().cast(), b_len, self.0).cmp(&0)
        }
    }

    /// A column of the collation's catalog row, or of the database's for its default collation.
    /// The columns differ by version. A query could not run in parallel mode, so this uses the caches.
    fn setting(self, column: &str) -> Option<Vec<u8>> {
        let column = std::ffi::CString::new(column).ok()?;
        // SAFETY: the row is pinned while its value is turned into a C string, which is copied.
        unsafe {
            let (cache, catalog, key) = match self.0 {
                pg_sys::DEFAULT_COLLATION_OID => (
                    SysCacheIdentifier::DATABASEOID,
                    pg_sys::DatabaseRelationId,
                    pg_sys::MyDatabaseId,
                ),
                oid => (SysCacheIdentifier::COLLOID, pg_sys::CollationRelationId, oid),
            };
            let number =
                Some(pg_sys::get_attnum(catalog, column.as_ptr())).filter(|&number| number > 0)?;
            let mut output = Oid::INVALID;
            let mut varlena = false;
            let mut null = false;
            pg_sys::getTypeOutputInfo(
                pg_sys::get_atttype(catalog, number),
                &mut output,
                &mut varlena,
            );
            let row = std::ptr::NonNull::new(pg_sys::SearchSysCache1(cache as i32, key.into()))?;
            let value = pg_sys::SysCacheGetAttr(cache as i32, row.as_ptr(), number, &mut null);
            let text = (!null).then(|| pg_sys::OidOutputFunctionCall(output, value));
            pg_sys::ReleaseSysCache(row.as_ptr());
            Some(CStr::from_ptr(text?).to_bytes().to_vec())
        }
    }
}
