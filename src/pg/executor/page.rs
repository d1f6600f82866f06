//! Fetches the wanted rows of one page under one lock, as PostgreSQL's bitmap scan does.

use std::ptr::null_mut;

use pgrx::itemptr::item_pointer_set_all;
use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use pgrx::pg_sys::{
    self, Buffer, BufferHeapTupleTableSlot, HeapTupleData, ItemPointerData, Relation, Snapshot,
    TupleTableSlot,
};

use crate::pg::sys::compat;
use crate::search::Row;

// These run for each row, so they go without a guard of their own.
unsafe extern "C-unwind" {
    fn heap_hot_search_buffer(
        tid: *mut ItemPointerData,
        table: Relation,
        buffer: Buffer,
        snapshot: Snapshot,
        tuple: *mut HeapTupleData,
        all_dead: *mut bool,
        first_call: bool,
    ) -> bool;
    fn ExecStoreBufferHeapTuple(
        tuple: *mut HeapTupleData,
        slot: *mut TupleTableSlot,
        buffer: Buffer,
    ) -> *mut TupleTableSlot;
}

const NO_BUFFER: Buffer = pg_sys::InvalidBuffer as Buffer;

pub struct Page {
    table: Relation,
    index: Relation,
    snapshot: Snapshot,
    slot: *mut BufferHeapTupleTableSlot,
    /// Our pin, which keeps the tuples where they are.
    buffer: Buffer,
    /// The versions that the query sees, and how many of them were given.
    tuples: Vec<HeapTupleData>,
    given: usize,
}

impl Page {
    /// `None` if the table is not a heap.
    ///
    /// # Safety
    ///
    /// `node` is a scan with a slot of its table's kind, and `index` is its open index. Both outlast the result.
    pub unsafe fn new(node: &pg_sys::ScanState, index: Relation) -> Option<Self> {
        let table = node.ss_currentRelation;
        // SAFETY: the caller's promise.
        unsafe {
            ((*table).rd_tableam == pg_sys::GetHeapamTableAmRoutine()).then(|| Self {
                table,
                index,
                snapshot: (*node.ps.state).es_snapshot,
                slot: node.ss_ScanTupleSlot.cast(),
                buffer: NO_BUFFER,
                tuples: Vec::new(),
                given: 0,
            })
        }
    }

    /// Finds the versions of these rows that the query sees.
    ///
    /// # Safety
    ///
    /// `index_fetch_heap` has just put a row of the same page into the node's slot.
    pub unsafe fn read(&mut self, rows: impl Iterator<Item = Row>) {
        self.release();
        self.tuples.extend(rows.map(|row| {
            let mut tuple = HeapTupleData::default();
            item_pointer_set_all(&mut tuple.t_self, row.page(), row.item());
            tuple
        }));
        if self.tuples.is_empty() {
            return;
        }
        let Self { table, snapshot, .. } = *self;
        // SAFETY: the slot pins the page. The guarded loop cannot panic, and holds nothing for an error to skip.
        unsafe {
            let buffer = (*self.slot).buffer;
            pg_sys::IncrBufferRefCount(buffer);
            self.buffer = buffer;
            let find_versions = || {
                for tuple in &mut self.tuples {
                    let mut tid = tuple.t_self;
                    let is_visible = heap_hot_search_buffer(
                        &mut tid,
                        table,
                        buffer,
                        snapshot,
                        tuple,
                        null_mut(),
                        true,
                    );
                    if !is_visible {
                        tuple.t_data = null_mut();
                    }
                }
            };
            compat::with_share_lock(buffer, || pg_guard_ffi_boundary(find_versions));
            self.tuples.retain(|tuple| !tuple.t_data.is_null());
            compat::count_heap_fetches(self.index, self.tuples.len() as i64);
        }
    }

    /// Puts the page's next row into the node's slot, if there is one.
    #[inline(always)]
    pub fn store_next(&mut self) -> bool {
        let Some(tuple) = self.tuples.get_mut(self.given) else { return false };
        self.given += 1;
        // SAFETY: the tuple is on the pinned page. Only taking a new pin can raise an error.
        unsafe {
            if (*self.slot).buffer == self.buffer {
                ExecStoreBufferHeapTuple(tuple, self.slot.cast(), self.buffer);
            } else {
                pg_sys::ExecStoreBufferHeapTuple(tuple, self.slot.cast(), self.buffer);
            }
        }
        true
    }

    /// After an error, PostgreSQL releases the pin.
    pub fn release(&mut self) {
        self.tuples.clear();
        self.given = 0;
        let buffer = std::mem::replace(&mut self.buffer, NO_BUFFER);
        if buffer != NO_BUFFER {
            // SAFETY: the pin is ours.
            unsafe { pg_sys::ReleaseBuffer(buffer) }
        }
    }
}
