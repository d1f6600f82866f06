//! An Append that reads partitions in a given order.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, RelOptInfo};

use super::{Outer, Partitioned, Table};
use crate::pg::sys::compat;
use crate::pg::sys::list::{items, list};

/// A path of a table that gives the order that the query wants, or that an Append will sort.
pub struct SortedPath<'p> {
    table: Table<'p>,
    path: *mut pg_sys::Path,
}

impl<'p> SortedPath<'p> {
    /// The one that `generate_orderedappend_paths` would pick of a partition. `None` if it needs another table.
    pub fn cheapest(table: Table<'p>) -> Option<Self> {
        let pathkeys = table.root.get(|root, _| root.query_pathkeys);
        let share = Outer::least(table).share_wanted();
        // SAFETY: the partition has all its paths, and so its cheapest one.
        unsafe {
            let paths = (*table.rel).pathlist;
            let sorted = pg_sys::get_cheapest_fractional_path_for_pathkeys(
                paths,
                pathkeys,
                null_mut(),
                share,
            );
            let path = sorted.as_mut().or((*table.rel).cheapest_total_path.as_mut())?;
            path.param_info.is_null().then_some(Self { table, path })
        }
    }

    /// Claims that these paths of the partitions give the wanted order, one after the other.
    pub fn append(parent: Partitioned<'p>, partitions: Vec<Self>) -> Option<Self> {
        let table = parent.table();
        let is_member =
            |partition: &Self| partition.table.parent().is_some_and(|above| above.rel == table.rel);
        assert!(partitions.iter().all(is_member));
        if partitions.len() < 2 || table.get(|rel| !rel.lateral_relids.is_null()) {
            return None;
        }
        let paths = list(partitions.into_iter().map(|partition| partition.path));
        // SAFETY: the paths are those of its members, and take no parameters.
        let path = unsafe { compat::create_ordered_append_path(table.root.raw, table.rel, paths) };
        Some(Self { table, path })
    }

    /// Lets PostgreSQL choose it by its cost.
    pub fn offer(self) {
        // SAFETY: the path is of this table. A cheapest path is in the list already, and must not be freed.
        unsafe {
            assert!(
                !items::<pg_sys::Path>((*self.table.rel).pathlist).any(|path| path == self.path)
            );
            pg_sys::add_path(self.table.rel, self.path);
        }
    }

    /// Offers it as the query's sorted rows, with the output that the other ways to get those have.
    ///
    /// # Safety
    ///
    /// `ordered` is the relation of `UPPERREL_ORDERED`, and its input is this path's table.
    pub(super) unsafe fn offer_as_result(self, ordered: *mut RelOptInfo) {
        // SAFETY: the last steps of `create_ordered_paths`.
        unsafe {
            let Some(other) = items::<pg_sys::Path>((*ordered).pathlist).next() else { return };
            let root = self.table.root.raw;
            let output = (*other).pathtarget;
            let projected = pg_sys::create_projection_path(root, ordered, self.path, output);
            pg_sys::add_path(ordered, projected.cast());
        }
    }
}
