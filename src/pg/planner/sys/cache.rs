//! What we have read from the catalog. Reading it each time would double the planning of a short query.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use pgrx::pg_sys::SysCacheIdentifier::{CONSTROID, PROCOID};
use pgrx::pg_sys::{self, Datum};

thread_local! {
    /// How often any function or constraint has changed.
    static CHANGES: Cell<u64> = const { Cell::new(0) };
}

pub fn watch_catalog() {
    extern "C-unwind" fn count(_: Datum, _: i32, _: u32) {
        CHANGES.set(CHANGES.get() + 1);
    }
    for catalog in [PROCOID, CONSTROID] {
        // SAFETY: libraries are never unloaded, so the callback lasts.
        unsafe { pg_sys::CacheRegisterSyscacheCallback(catalog as _, Some(count), Datum::null()) }
    }
}

pub struct Cache<K, V> {
    entries: RefCell<BTreeMap<K, V>>,
    as_of: Cell<u64>,
}

impl<K: Ord, V: Clone> Cache<K, V> {
    pub const fn new() -> Self {
        Self { entries: RefCell::new(BTreeMap::new()), as_of: Cell::new(0) }
    }

    /// A change can arrive during any look-up, and what was read across one is used only this once.
    pub fn get(&self, key: K, read: impl FnOnce() -> V) -> V {
        let before = CHANGES.get();
        if self.as_of.replace(before) != before {
            self.entries.borrow_mut().clear();
        }
        if let Some(value) = self.entries.borrow().get(&key) {
            return value.clone();
        }
        let value = read();
        if CHANGES.get() == before {
            self.entries.borrow_mut().insert(key, value.clone());
        }
        value
    }
}
