//! The rows that a scan has given, for a cursor that may move back or a loop that asks for them again.
//! They go to disk beyond `work_mem`.

use pgrx::pg_sys::{self, Oid, TupleTableSlot, Tuplestorestate};

use crate::pg::sys::list::list;
use crate::search::Row;

pub struct History {
    store: *mut Tuplestorestate,
    slot: *mut TupleTableSlot,
    /// Whether the cursor has moved beyond the scan's last row.
    is_complete: bool,
}

impl History {
    /// # Safety
    ///
    /// `estate` is a running query, which outlasts the result.
    pub unsafe fn begin(estate: *mut pg_sys::EState) -> Self {
        // SAFETY: the store's rows have one `bigint`.
        unsafe {
            let column = pg_sys::makeNullConst(pg_sys::INT8OID, -1, Oid::INVALID);
            let columns = pg_sys::ExecTypeFromExprList(list([column]));
            Self {
                store: pg_sys::tuplestore_begin_heap(true, false, pg_sys::work_mem),
                slot: pg_sys::ExecInitExtraTupleSlot(
                    estate,
                    columns,
                    &raw const pg_sys::TTSOpsMinimalTuple,
                ),
                is_complete: false,
            }
        }
    }

    /// Moves by one row. Beyond those that it knows, it asks `scan` for a new one.
    pub fn step(&mut self, forward: bool, scan: impl FnOnce() -> Option<Row>) -> Option<Row> {
        // SAFETY: the store and its slot are live, and each row has one value.
        unsafe {
            // A store that was just written to is beyond its last row, while the cursor is on that row.
            let is_on_newest = pg_sys::tuplestore_ateof(self.store) && !self.is_complete;
            if is_on_newest && !forward && !pg_sys::tuplestore_advance(self.store, false) {
                return None;
            }
            if pg_sys::tuplestore_gettupleslot(self.store, forward, false, self.slot) {
                pg_sys::slot_getsomeattrs_int(self.slot, 1);
                return Some(Row((*(*self.slot).tts_values).value() as u64));
            }
            if !forward || self.is_complete {
                return None;
            }
            let row = scan();
            match row {
                Some(Row(place)) => {
                    let mut value = place.into();
                    let mut is_null = false;
                    pg_sys::tuplestore_putvalues(
                        self.store,
                        (*self.slot).tts_tupleDescriptor,
                        &raw mut value,
                        &raw mut is_null,
                    );
                }
                None => self.is_complete = true,
            }
            row
        }
    }

    pub fn rewind(&mut self) {
        // SAFETY: the store is live, and was made for random access.
        unsafe { pg_sys::tuplestore_rescan(self.store) }
    }

    pub fn clear(&mut self) {
        // SAFETY: the store is live.
        unsafe { pg_sys::tuplestore_clear(self.store) };
        self.is_complete = false;
    }

    /// After an error, PostgreSQL removes the store's file.
    pub fn end(self) {
        // SAFETY: the store is live, and is not used again.
        unsafe { pg_sys::tuplestore_end(self.store) }
    }
}
