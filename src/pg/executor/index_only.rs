//! Gives a row from its index entry alone, by the rules of PostgreSQL's `IndexOnlyNext`.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum, Relation, TupleTableSlot};

/// Tells on which pages of a table every query sees every row.
pub struct VisibilityMap {
    table: Relation,
    snapshot: pg_sys::Snapshot,
    /// The page of the map that is pinned, if any.
    buffer: pg_sys::Buffer,
}

impl VisibilityMap {
    /// # Safety
    ///
    /// The table is open. It and the query's snapshot outlast the result.
    pub unsafe fn new(table: Relation, snapshot: pg_sys::Snapshot) -> Self {
        Self { table, snapshot, buffer: pg_sys::InvalidBuffer as pg_sys::Buffer }
    }

    /// Whether every query sees every row of the page that an entry points to.
    ///
    /// The index must still pin the entry's page. Otherwise VACUUM could have removed the entry and its dead
    /// row, and then marked the page. No answer is kept, since an insert unmarks the page before it adds its entry.
    ///
    /// # Safety
    ///
    /// The caller guards against errors.
    #[inline(always)]
    pub unsafe fn is_all_visible(&mut self, page: pg_sys::BlockNumber) -> bool {
        unsafe extern "C-unwind" {
            fn visibilitymap_get_status(
                table: Relation,
                page: pg_sys::BlockNumber,
                buffer: *mut pg_sys::Buffer,
            ) -> u8;
        }
        // SAFETY: the table is open, and the buffer is invalid or ours.
        let status = unsafe { visibilitymap_get_status(self.table, page, &mut self.buffer) };
        u32::from(status) & pg_sys::VISIBILITYMAP_ALL_VISIBLE != 0
    }

    /// Takes the predicate lock that a visit to a row of this page would have needed.
    #[inline(always)]
    pub fn note_read(&self, page: pg_sys::BlockNumber) {
        // SAFETY: the table is open. The test is `IsolationIsSerializable`.
        unsafe {
            if pg_sys::XactIsoLevel == pg_sys::XACT_SERIALIZABLE as i32 {
                pg_sys::PredicateLockPage(self.table, page, self.snapshot);
            }
        }
    }

    pub fn end(self) {
        if self.buffer != pg_sys::InvalidBuffer as pg_sys::Buffer {
            // SAFETY: the pin is ours.
            unsafe { pg_sys::ReleaseBuffer(self.buffer) }
        }
    }
}

/// Where one column is, counted from 0.
struct Column {
    in_index: usize,
    in_table: usize,
}

/// The columns that a node reads, all of which its index holds.
pub struct IndexOnly {
    columns: Vec<Column>,
    /// Whether the node projects its rows, so that no other node gets its scan slot.
    is_slot_private: bool,
    /// Whether that slot still has the last entry, whose values need only be replaced.
    is_slot_ready: bool,
}

impl IndexOnly {
    /// `None` if the node's output or filter reads anything else, such as the `ctid` by which a row is locked.
    ///
    /// # Safety
    ///
    /// `index` is an open B-tree on the table of `node`, which is open too.
    pub unsafe fn new(node: &pg_sys::ScanState, index: Relation) -> Option<Self> {
        // SAFETY: the caller's promise, and an index has so many columns.
        unsafe {
            let scan = &*node.ps.plan.cast::<pg_sys::Scan>();
            let mut needed = null_mut();
            for expressions in [scan.plan.targetlist, scan.plan.qual] {
                pg_sys::pull_varattnos(expressions.cast(), scan.scanrelid, &mut needed);
            }

            let catalog = &*(*index).rd_index;
            let numbers = catalog.indkey.values.as_slice(catalog.indnatts as usize);
            let mut columns = Vec::new();
            for (in_index, &number) in numbers.iter().enumerate().filter(|(_, number)| **number > 0)
            {
                let member = i32::from(number) - pg_sys::FirstLowInvalidHeapAttributeNumber;
                // An index stores a `name` as another type.
                let has_same_type = || {
                    pg_sys::get_atttype(catalog.indrelid, number)
                        == pg_sys::get_atttype(catalog.indexrelid, in_index as i16 + 1)
                };
                if pg_sys::bms_is_member(member, needed) && has_same_type() {
                    needed = pg_sys::bms_del_member(needed, member);
                    columns.push(Column { in_index, in_table: number as usize - 1 });
                }
            }
            (pg_sys::bms_num_members(needed) == 0).then_some(Self {
                columns,
                is_slot_private: !node.ps.ps_ProjInfo.is_null(),
                is_slot_ready: false,
            })
        }
    }

    /// Fills the slot with the columns that the node reads, and with NULL for the others.
    ///
    /// # Safety
    ///
    /// `slot` is the node's scan slot, and `value` gives the column of an entry at that position.
    #[inline(always)]
    pub unsafe fn store(
        &mut self,
        slot: *mut TupleTableSlot,
        mut value: impl FnMut(usize) -> Option<Datum>,
    ) {
        // SAFETY: the slot has an element for each of the table's columns.
        unsafe {
            if !self.is_slot_ready {
                pg_sys::ExecStoreAllNullTuple(slot);
                self.is_slot_ready = self.is_slot_private;
            }
            for &Column { in_index, in_table } in &self.columns {
                let datum = value(in_index);
                *(*slot).tts_values.add(in_table) = datum.unwrap_or(Datum::null());
                *(*slot).tts_isnull.add(in_table) = datum.is_none();
            }
        }
    }

    /// To be called when anything else is done with the node's scan slot.
    #[inline(always)]
    pub fn forget_slot(&mut self) {
        self.is_slot_ready = false;
    }
}
