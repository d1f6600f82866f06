//! The index under a scan, as `search::Scan` reads it.

use std::cmp::Ordering;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null_mut;

use pgrx::itemptr::{item_pointer_get_both, item_pointer_set_all};
use pgrx::pg_sys::ScanDirection::{BackwardScanDirection, ForwardScanDirection};
use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{self, Datum, IndexScanDesc, Relation, ScanKeyData, TupleTableSlot};

use super::Plan;
use super::index_only::{IndexOnly, VisibilityMap};
use super::keys::{self, KeyColumn};
use crate::pg::sys::compat;
use crate::search::{Index, Row};

#[derive(Clone, Copy, PartialEq)]
pub enum Fetched {
    Visible,
    Hidden,
    /// No query can see the row any more.
    Dead,
}

/// What the index may be asked next.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// Only for a seek.
    Released,
    /// Also for the next entry.
    Reading,
    /// Also about the entry that it is at.
    AtEntry,
}

pub struct Btree {
    scan: IndexScanDesc,
    place: Place,
    direction: pg_sys::ScanDirection::Type,
    /// An equality for each column before the key, and then the key's own condition.
    scan_keys: Vec<ScanKeyData>,
    column: KeyColumn,
    /// `None` unless the scan may skip the table.
    visibility_map: Option<VisibilityMap>,
    /// What that said of the current entry.
    is_all_visible: bool,
    /// Room for the columns of an entry.
    values: Vec<Datum>,
    nulls: Vec<bool>,
    slot: *mut TupleTableSlot,
}

impl Btree {
    /// # Safety
    ///
    /// `node` is a running scan, and `index` is the open index of its plan. Both outlast the result.
    pub unsafe fn begin(
        node: &pg_sys::ScanState,
        index: Relation,
        plan: &Plan,
        is_index_only: bool,
    ) -> Self {
        // SAFETY: the plan has an operator of each leading column's family, and the key follows those columns.
        unsafe {
            let column = KeyColumn::new(index, plan.leading.len());
            let mut scan_keys = Vec::new();
            for (position, equality) in plan.leading.iter().enumerate() {
                scan_keys.push(keys::equality(index, position, equality.operator.into()));
            }
            scan_keys.push(column.is_null());

            let table = node.ss_currentRelation;
            let snapshot = (*node.ps.state).es_snapshot;
            let scan = compat::index_beginscan(table, index, snapshot, scan_keys.len() as i32);
            // This also has the index keep its page pinned, as for an index-only scan.
            (*scan).xs_want_itup = true;
            let columns = (*(*index).rd_att).natts as usize;
            Self {
                scan,
                place: Place::Released,
                direction: ForwardScanDirection,
                scan_keys,
                column,
                visibility_map: is_index_only.then(|| VisibilityMap::new(table, snapshot)),
                is_all_visible: false,
                values: vec![Datum::null(); columns],
                nulls: vec![false; columns],
                slot: node.ss_ScanTupleSlot,
            }
        }
    }

    /// # Safety
    ///
    /// The column is before the key. The value has the type that its operator takes, and lasts for every later seek.
    pub unsafe fn fix_column(&mut self, position: usize, value: Option<Datum>) {
        let scan_key = &mut self.scan_keys[position];
        scan_key.sk_flags = if value.is_some() { 0 } else { pg_sys::SK_ISNULL as i32 };
        scan_key.sk_argument = value.unwrap_or(Datum::null());
    }

    fn restart(&mut self, condition: ScanKeyData) {
        *self.scan_keys.last_mut().expect("the key has a condition") = condition;
        let count = self.scan_keys.len() as i32;
        // SAFETY: the scan was begun with so many keys, and copies them.
        unsafe {
            pg_sys::index_rescan(self.scan, self.scan_keys.as_mut_ptr(), count, null_mut(), 0)
        };
        self.place = Place::Reading;
    }

    /// Moves to the next entry, and asks the visibility map about it.
    ///
    /// # Safety
    ///
    /// The index is not released, and the caller guards against errors. This cannot panic.
    #[inline(always)]
    unsafe fn step(&mut self) -> Option<Row> {
        unsafe extern "C-unwind" {
            fn ProcessInterrupts();
            fn index_getnext_tid(
                scan: IndexScanDesc,
                direction: pg_sys::ScanDirection::Type,
            ) -> pg_sys::ItemPointer;
        }
        // SAFETY: the caller's promise. The first test is `CHECK_FOR_INTERRUPTS`.
        unsafe {
            if (&raw const pg_sys::InterruptPending).read_volatile() != 0 {
                ProcessInterrupts();
            }
            let Some(&tid) = index_getnext_tid(self.scan, self.direction).as_ref() else {
                self.place = Place::Released;
                return None;
            };
            self.place = Place::AtEntry;
            let (page, item) = item_pointer_get_both(tid);
            if let Some(map) = &mut self.visibility_map {
                self.is_all_visible = map.is_all_visible(page);
            }
            Some(Row::new(page, item))
        }
    }

    /// The key of the current entry, which is empty if it is NULL.
    #[inline(always)]
    fn key(&mut self) -> &[u8] {
        match self.value(self.column.position()) {
            // SAFETY: it is this column's, and lasts while `self` is borrowed.
            Some(key) => unsafe { self.column.bytes(key) },
            None => &[],
        }
    }

    /// Reads all the columns of the current entry.
    fn deform(&mut self) {
        assert!(self.place == Place::AtEntry);
        // SAFETY: the scan is at an entry, and there is room for all its columns.
        unsafe {
            pg_sys::index_deform_tuple(
                (*self.scan).xs_itup,
                (*self.scan).xs_itupdesc,
                self.values.as_mut_ptr(),
                self.nulls.as_mut_ptr(),
            );
        }
    }

    /// A column of the current entry. This is `index_getattr`.
    #[inline(always)]
    fn value(&mut self, position: usize) -> Option<Datum> {
        assert!(self.place == Place::AtEntry);
        // SAFETY: the scan is at an entry. Without NULLs, the first column follows the header.
        unsafe {
            let entry = (*self.scan).xs_itup;
            let has_nulls = u32::from((*entry).t_info) & pg_sys::INDEX_NULL_MASK != 0;
            if position == 0 && self.column.position() == 0 && !has_nulls {
                return Some(entry.add(1).into());
            }
        }
        self.deform();
        (!self.nulls[position]).then_some(self.values[position])
    }

    /// Puts the version of the row that the query sees into the node's slot.
    #[inline(always)]
    pub fn fetch(&mut self, row: Row) -> Fetched {
        // The buffer manager takes that number for a request for a new page.
        assert!(row.page() != pg_sys::InvalidBlockNumber);
        if self.place == Place::AtEntry {
            self.place = Place::Reading;
        }
        // SAFETY: a query's snapshot sees one version at most. The index is elsewhere by now, so it must not
        // take a dead row for that of its own entry.
        unsafe {
            item_pointer_set_all(&mut (*self.scan).xs_heaptid, row.page(), row.item());
            let is_visible = pg_sys::index_fetch_heap(self.scan, self.slot);
            match (is_visible, std::mem::take(&mut (*self.scan).kill_prior_tuple)) {
                (true, _) => Fetched::Visible,
                (false, false) => Fetched::Hidden,
                (false, true) => Fetched::Dead,
            }
        }
    }

    /// Puts the current entry into the node's slot, in its row's stead.
    ///
    /// # Safety
    ///
    /// `index_only` is of the same node.
    #[inline(always)]
    pub unsafe fn store_entry(&mut self, index_only: &mut IndexOnly) {
        let slot = self.slot;
        // SAFETY: the values last until the index moves on, which is when the node is asked for its next row.
        unsafe { index_only.store(slot, |position| self.value(position)) }
    }

    /// After an error, PostgreSQL releases what the scan holds.
    pub fn end(self) {
        if let Some(map) = self.visibility_map {
            map.end();
        }
        // SAFETY: the scan is live, and is not used again.
        unsafe { pg_sys::index_endscan(self.scan) }
    }
}

impl Index for Btree {
    fn seek(&mut self, key: &[u8], descending: bool) {
        let is_forward = descending == self.column.is_stored_descending();
        self.direction = if is_forward { ForwardScanDirection } else { BackwardScanDirection };
        let condition = self.column.starting_at(key, descending);
        self.restart(condition);
    }

    fn seek_nulls(&mut self) {
        self.restart(self.column.is_null());
    }

    #[inline(always)]
    fn next(&mut self) -> Option<(&[u8], Row)> {
        assert!(self.place != Place::Released);
        // SAFETY: the guarded code holds nothing for an error to skip.
        let row = unsafe { pg_guard_ffi_boundary(|| self.step()) }?;
        Some((self.key(), row))
    }

    /// A guard takes as long as a step, so one serves the whole loop.
    #[inline(always)]
    fn next_while(&mut self, mut goes_on: impl FnMut(&[u8], Row) -> bool) -> bool {
        assert!(self.place != Place::Released);
        // SAFETY: the loop holds nothing for an error to skip, and a panic is carried past the guard.
        let outcome = unsafe {
            pg_guard_ffi_boundary(|| {
                while let Some(row) = self.step() {
                    if !catch_unwind(AssertUnwindSafe(|| goes_on(self.key(), row)))? {
                        return Ok(true);
                    }
                }
                Ok(false)
            })
        };
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    fn release(&mut self) {
        if self.place != Place::Released {
            self.restart(self.column.is_null());
            self.place = Place::Released;
        }
    }

    fn compare(&mut self, key: &[u8]) -> Ordering {
        let own = self.value(self.column.position()).expect("a seek of a key finds no NULL");
        // SAFETY: it is this column's.
        unsafe { self.column.compare(own, key) }
    }

    fn is_visible(&mut self) -> bool {
        assert!(self.place == Place::AtEntry);
        // SAFETY: the scan is at an entry.
        unsafe { pg_sys::index_fetch_heap(self.scan, self.slot) }
    }

    #[inline(always)]
    fn is_all_visible(&mut self) -> bool {
        assert!(self.place == Place::AtEntry);
        let Some(map) = self.visibility_map.as_ref().filter(|_| self.is_all_visible) else {
            return false;
        };
        // SAFETY: the scan is live.
        let (page, _) = item_pointer_get_both(unsafe { (*self.scan).xs_heaptid });
        map.note_read(page);
        true
    }
}
