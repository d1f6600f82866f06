//! Collations.

use std::ffi::CStr;

use pgrx::pg_sys;

#[derive(Clone, Copy, PartialEq)]
pub struct Collation(pub pg_sys::Oid);

impl Collation {
    /// Whether `a` sorts before `b`.
    pub fn precedes(self, a: [u8; 2], b: [u8; 2]) -> bool {
        // SAFETY: both are two readable bytes. An undetermined collation raises an error.
        unsafe { pg_sys::varstr_cmp(a.as_ptr().cast(), 2, b.as_ptr().cast(), 2, self.0) < 0 }
    }

    /// In the server's encoding.
    pub fn name(self) -> Vec<u8> {
        // SAFETY: the result is null or a C string in the current memory context.
        unsafe {
            let name = pg_sys::get_collation_name(self.0);
            if name.is_null() { Vec::new() } else { CStr::from_ptr(name).to_bytes().to_vec() }
        }
    }
}
