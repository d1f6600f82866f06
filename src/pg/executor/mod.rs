//! Our own scan, for a search of several ranges, which EXPLAIN shows as `Custom Scan (BetUidScan)`.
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
//!
//! A scan for all rows has three more means. It fetches the rows of one page together (`page`). It skips the
//! table where the index holds all that it needs and the visibility map allows it (`index_only`). And
//! parallel workers may share its period (`parallel`).

mod btree;
mod explain;
mod history;
mod index_only;
mod keys;
mod node;
mod page;
mod parallel;
mod state;

use std::ffi::{CStr, CString};

use pgrx::PgSqlErrorCode::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
use pgrx::pg_sys::{self, List, Oid};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::pg::sys::list::{list, numbered};
use crate::pg::sys::report::Report;
use crate::search::{Demand, Search, Spelling};

/// A parallel worker finds the code by this name.
pub const NAME: &CStr = c"BetUidScan";

/// Which column of which index is read, and in what order.
#[derive(Serialize, Deserialize)]
pub struct Target {
    pub index: u32,
    pub position: usize,
    pub demand: Demand,
    /// Whether it may give a row from the index alone, if that holds all the columns that it needs.
    pub may_skip_table: bool,
}

/// Fixes a column before the key.
#[derive(Serialize, Deserialize)]
pub struct Equality {
    pub operator: u32,
    pub value: usize,
}

/// The first two of a node's `custom_exprs`: the restrictions that it applies in the filter's stead, and
/// all those that steer it.
const ANSWERED: usize = 0;
const USED: usize = 1;

/// Each value is a place in the node's `custom_exprs`.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub target: Target,
    pub leading: Vec<Equality>,
    pub spelling: Spelling,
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
    let json = unsafe {
        let constant: Option<&pg_sys::Const> = numbered(packed, 1);
        constant.map(|constant| CStr::from_ptr(constant.constvalue.cast_mut_ptr()))
    };
    // A parallel worker loads the library that is on disk, which may be newer than its leader's.
    serde_json::from_slice(json.unwrap_or_default().to_bytes()).unwrap_or_else(|_| {
        Report::new(
            ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
            "this plan is from another version of bet_uid",
        )
        .hint("Reconnect, and run the query again.")
        .raise()
    })
}

static mut METHODS: pg_sys::CustomScanMethods = pg_sys::CustomScanMethods {
    CustomName: NAME.as_ptr(),
    CreateCustomScanState: Some(node::create),
};

pub fn methods() -> *const pg_sys::CustomScanMethods {
    &raw const METHODS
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
