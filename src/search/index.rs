//! What a scan needs of an index and of its table.

use std::cmp::Ordering;

use super::row::Row;

/// A B-tree on the key.
pub trait Index {
    /// Goes on from this key, or from the first one after it, to the last key in this direction.
    fn seek(&mut self, key: &[u8], descending: bool);

    /// Goes on with the entries whose key is NULL, and no others.
    fn seek_nulls(&mut self);

    /// The next entry, whose key is empty if it is NULL or far too long. After `None`, only a seek may follow.
    fn next(&mut self) -> Option<(&[u8], Row)>;

    /// Passes on the next entries until `goes_on` says no. It returns `false` if they end first.
    fn next_while(&mut self, mut goes_on: impl FnMut(&[u8], Row) -> bool) -> bool {
        while let Some((key, row)) = self.next() {
            if !goes_on(key, row) {
                return true;
            }
        }
        false
    }

    /// Lets go of the index's page, for which VACUUM would wait. Only a seek may follow.
    fn release(&mut self);

    /// How the last entry compares with this key, in the index's collation and ascending.
    fn compare(&mut self, key: &[u8]) -> Ordering;

    /// Whether the query sees the last entry's row. If no query can, the index forgets the entry.
    fn is_visible(&mut self) -> bool;

    /// Whether every query is known to see the last entry's row, without a visit to the table.
    fn is_all_visible(&mut self) -> bool;
}
