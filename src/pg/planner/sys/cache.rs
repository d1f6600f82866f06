//! What we have read from the catalog. Reading it each time would double the planning of a short query.

use std::cell::RefCell;
use std::collections::BTreeMap;

/// What makes an entry out of date.
#[derive(Clone, Copy)]
pub enum Change {
    /// To the definition of the table with this OID, or to its list of partitions.
    Table(u32),
    /// PostgreSQL does not say whose constraint it is.
    AnyConstraint,
    Everything,
}

/// By OID. An entry is `None` while it is being read.
pub struct Cache<V>(RefCell<BTreeMap<u32, Option<V>>>);

impl<V: Clone> Cache<V> {
    pub const fn new() -> Self {
        Self(RefCell::new(BTreeMap::new()))
    }

    /// A value is used only this once unless it `is_lasting`, or if a change to it arrived while it was read.
    pub fn get(&self, oid: u32, read: impl FnOnce() -> V, is_lasting: fn(&V) -> bool) -> V {
        if let Some(value) = self.0.borrow_mut().entry(oid).or_default() {
            return value.clone();
        }
        let value = read();
        if let Some(entry) = self.0.borrow_mut().get_mut(&oid).filter(|_| is_lasting(&value)) {
            *entry = Some(value.clone());
        }
        value
    }

    pub fn forget(&self, oid: u32) {
        self.0.borrow_mut().remove(&oid);
    }

    pub fn clear(&self) {
        self.0.borrow_mut().clear();
    }
}
