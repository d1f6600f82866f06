//! The scan across services, which EXPLAIN shows as `Custom Scan (BetUidScan)`.
//!
//! ```text
//! compute the plan's values  ->  search::Scan picks a row  ->  fetch it  ->  filter and project
//!                                    |     ^                      |
//!                        seek, next  v     |  key, row            '-- not visible: pick the next
//!                                    the B-tree
//! ```
//!
//! Like a bitmap scan, it fetches a row some time after it read the row's index entry. VACUUM may
//! have given that place to another row meanwhile, but the query's snapshot cannot see such a row.

mod btree;
mod history;
mod node;

use std::ffi::{CStr, CString};

use pgrx::pg_sys::{self, List, Oid};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::list::{items, list};
use super::process::ProcessLocal;
use crate::search::{Order, Search};

/// A parallel worker finds the code by this name, and may have loaded a newer library than its leader.
/// So a [`Plan`] must stay readable, or the name must change with it.
pub const NAME: &CStr = c"BetUidScan";

/// Which column of which index is read, and in what order.
#[derive(Serialize, Deserialize)]
pub struct Target {
    pub index: u32,
    pub position: usize,
    pub order: Option<Order>,
    /// Whether the planner expects the query to take every row, and wants no order.
    pub is_for_all_rows: bool,
}

/// Fixes a column before the key.
#[derive(Serialize, Deserialize)]
pub struct Equality {
    pub operator: u32,
    pub value: usize,
}

/// The first two of a node's `custom_exprs`: the conditions that it applies in the filter's stead, and
/// all those that steer it.
const ANSWERED: usize = 0;
const USED: usize = 1;

/// Each value is a place in the node's `custom_exprs`.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub target: Target,
    pub prefix: Vec<Equality>,
    pub search: Search<usize>,
}

/// As a node's `custom_private`, which PostgreSQL must be able to copy and to send to a worker.
pub fn pack(value: &impl Serialize) -> *mut List {
    let json = CString::new(serde_json::to_vec(value).expect("it is plain data"))
        .expect("JSON has no NUL");
    // SAFETY: the constant holds a copy of the C string.
    unsafe {
        let copy = pg_sys::pstrdup(json.as_ptr()).into();
        list([pg_sys::makeConst(pg_sys::CSTRINGOID, -1, Oid::INVALID, -2, copy, false, false)])
    }
}

/// # Safety
///
/// `packed` is from [`pack`].
pub unsafe fn unpack<T: DeserializeOwned>(packed: *mut List) -> T {
    // SAFETY: the caller's promise.
    let json =
        unsafe { CStr::from_ptr((*items::<pg_sys::Const>(packed)[0]).constvalue.cast_mut_ptr()) };
    serde_json::from_slice(json.to_bytes()).expect("it was packed from this type")
}

static METHODS: ProcessLocal<pg_sys::CustomScanMethods> = ProcessLocal(pg_sys::CustomScanMethods {
    CustomName: NAME.as_ptr(),
    CreateCustomScanState: Some(node::create),
});

pub fn methods() -> *const pg_sys::CustomScanMethods {
    &METHODS.0
}

/// Another copy of the library may have done this already.
pub fn register() {
    // SAFETY: the methods are static, and libraries are never unloaded.
    unsafe {
        if pg_sys::GetCustomScanMethods(NAME.as_ptr(), true).is_null() {
            pg_sys::RegisterCustomScanMethods(methods());
        }
    }
}
