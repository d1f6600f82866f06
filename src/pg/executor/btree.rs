//! The index under a scan, and the rows of its table.

use std::ptr::null_mut;

use pgrx::itemptr::{item_pointer_to_u64, u64_to_item_pointer};
use pgrx::pg_sys::{
    self, Datum, IndexScanDesc, Oid, Relation, ScanKeyData, TupleTableSlot, UUIDOID,
};

use super::Plan;
use crate::id::Ulid;
use crate::pg::datum::Outcome;
use crate::pg::{compat, values};
use crate::search::{Index, Row};

pub enum Fetched {
    Visible,
    Hidden,
    /// No query can see the row any more.
    Dead,
}

/// A value in PostgreSQL's memory that is freed when the next takes its place.
#[derive(Default)]
struct Owned(Option<Datum>);

impl Owned {
    /// # Safety
    ///
    /// `new` was allocated for this, and the value before it is no longer in use.
    unsafe fn replace(&mut self, new: Datum) -> Datum {
        // SAFETY: the caller's promise.
        self.0.replace(new).inspect(|old| unsafe { pg_sys::pfree(old.cast_mut_ptr()) });
        new
    }
}

pub struct Btree {
    scan: IndexScanDesc,
    direction: pg_sys::ScanDirection::Type,
    /// An equality for each column before the key, and then the key's own condition.
    keys: Vec<ScanKeyData>,
    from_key: ScanKeyData,
    null_key: ScanKeyData,
    /// The type that the key compares as.
    kind: Oid,
    /// What `from_key` compares with, which the index needs until the next seek.
    from: Owned,
    /// The key of the current entry, if that is compressed.
    expanded: Owned,
    /// Whether the scan is at an entry.
    has_entry: bool,
    /// Room for the columns of an entry.
    values: Vec<Datum>,
    nulls: Vec<bool>,
    slot: *mut TupleTableSlot,
}

impl Btree {
    /// # Safety
    ///
    /// `node` is a running scan, and `index` is the open index of its plan. Both outlast the result.
    pub unsafe fn begin(node: &pg_sys::ScanState, index: Relation, plan: &Plan) -> Self {
        let position = plan.target.position;
        let descending = plan.target.demand.order().is_some_and(|order| order.descending);
        // SAFETY: the arrays have an element for each key column, and each operator is of its column's family.
        unsafe {
            let family = |position: usize| *(*index).rd_opfamily.add(position);
            let comparison = |position: usize, operator: Oid| {
                let (mut key, mut strategy, mut left, mut right) =
                    (ScanKeyData::default(), 0, Oid::INVALID, Oid::INVALID);
                pg_sys::get_op_opfamily_properties(
                    operator,
                    family(position),
                    false,
                    &mut strategy,
                    &mut left,
                    &mut right,
                );
                let (collation, function) =
                    (*(*index).rd_indcollation.add(position), pg_sys::get_opcode(operator));
                pg_sys::ScanKeyEntryInitialize(
                    &mut key,
                    0,
                    position as i16 + 1,
                    strategy as u16,
                    right,
                    collation,
                    function,
                    Datum::null(),
                );
                key
            };
            let kind = *(*index).rd_opcintype.add(position);
            let strategy = if descending {
                pg_sys::BTLessEqualStrategyNumber
            } else {
                pg_sys::BTGreaterEqualStrategyNumber
            };
            let from_key = comparison(
                position,
                pg_sys::get_opfamily_member(family(position), kind, kind, strategy as i16),
            );
            let null_key = ScanKeyData {
                sk_flags: (pg_sys::SK_ISNULL | pg_sys::SK_SEARCHNULL) as i32,
                sk_attno: from_key.sk_attno,
                ..Default::default()
            };
            let leading =
                plan.leading.iter().enumerate().map(|(at, it)| comparison(at, it.operator.into()));
            let keys: Vec<_> = leading.chain([from_key]).collect();

            let snapshot = (*node.ps.state).es_snapshot;
            let scan = compat::index_beginscan(
                node.ss_currentRelation,
                index,
                snapshot,
                keys.len() as i32,
            );
            (*scan).xs_want_itup = true;
            let is_stored_descending =
                *(*index).rd_indoption.add(position) as u32 & pg_sys::INDOPTION_DESC != 0;
            let columns = (*(*index).rd_att).natts as usize;
            Self {
                scan,
                direction: match descending == is_stored_descending {
                    true => pg_sys::ScanDirection::ForwardScanDirection,
                    false => pg_sys::ScanDirection::BackwardScanDirection,
                },
                keys,
                from_key,
                null_key,
                kind,
                from: Owned::default(),
                expanded: Owned::default(),
                has_entry: false,
                values: vec![Datum::null(); columns],
                nulls: vec![false; columns],
                slot: node.ss_ScanTupleSlot,
            }
        }
    }

    /// # Safety
    ///
    /// The value has the type that this column's operator takes, and lasts for every later seek.
    pub unsafe fn fix_column(&mut self, position: usize, value: Option<Datum>) {
        let key = &mut self.keys[position];
        key.sk_flags = if value.is_some() { 0 } else { pg_sys::SK_ISNULL as i32 };
        key.sk_argument = value.unwrap_or(Datum::null());
    }

    fn restart(&mut self, key: ScanKeyData) {
        *self.keys.last_mut().expect("the key has a condition") = key;
        self.has_entry = false;
        // SAFETY: the scan was begun with so many keys, and copies them.
        unsafe {
            pg_sys::index_rescan(
                self.scan,
                self.keys.as_mut_ptr(),
                self.keys.len() as i32,
                null_mut(),
                0,
            )
        }
    }

    /// The key of the current entry. This is `index_getattr`.
    ///
    /// # Safety
    ///
    /// The scan is at an entry.
    #[inline(always)]
    unsafe fn key(&mut self) -> Option<Datum> {
        let position = self.keys.len() - 1;
        // SAFETY: without NULLs, the first column follows the header. There is room for all the columns.
        unsafe {
            let (entry, columns) = ((*self.scan).xs_itup, (*self.scan).xs_itupdesc);
            if position == 0 && u32::from((*entry).t_info) & pg_sys::INDEX_NULL_MASK == 0 {
                return Some(entry.add(1).into());
            }
            pg_sys::index_deform_tuple(
                entry,
                columns,
                self.values.as_mut_ptr(),
                self.nulls.as_mut_ptr(),
            );
        }
        (!self.nulls[position]).then_some(self.values[position])
    }

    /// Puts the version of the row that the query sees into the node's slot.
    #[inline]
    pub fn fetch(&mut self, row: Row) -> Fetched {
        // SAFETY: a query's snapshot sees one version at most. The index is elsewhere by now, so it must not
        // take a dead row for that of its own entry.
        let (is_visible, is_dead) = unsafe {
            u64_to_item_pointer(row.0, &mut (*self.scan).xs_heaptid);
            self.has_entry = false;
            (
                pg_sys::index_fetch_heap(self.scan, self.slot),
                std::mem::take(&mut (*self.scan).kill_prior_tuple),
            )
        };
        match (is_visible, is_dead) {
            (true, _) => Fetched::Visible,
            (false, false) => Fetched::Hidden,
            (false, true) => Fetched::Dead,
        }
    }

    /// After an error, PostgreSQL releases what the scan holds.
    pub fn end(self) {
        // SAFETY: the scan is live, and is not used again.
        unsafe { pg_sys::index_endscan(self.scan) }
    }
}

impl Index for Btree {
    fn seek(&mut self, key: &[u8]) {
        let from = match self.kind {
            UUIDOID => {
                Ulid(u128::from_be_bytes(key.try_into().expect("a uuid has 16 bytes"))).write()
            }
            _ => key.to_vec().write(),
        };
        // SAFETY: the value is new, and the index forgets the old one in the next line.
        let sk_argument = unsafe { self.from.replace(from.expect("it is not NULL")) };
        self.restart(ScanKeyData { sk_argument, ..self.from_key });
    }

    fn seek_nulls(&mut self) {
        self.restart(self.null_key);
    }

    #[inline(always)]
    fn next(&mut self) -> Option<(&[u8], Row)> {
        pgrx::check_for_interrupts!();
        // SAFETY: the scan gives its entries, whose key has the type `kind`. The result borrows `self`.
        unsafe {
            let place = pg_sys::index_getnext_tid(self.scan, self.direction).as_ref();
            self.has_entry = place.is_some();
            let row = Row(item_pointer_to_u64(*place?));
            let Some(mut key) = self.key() else { return Some((&[], row)) };
            if self.kind != UUIDOID && pgrx::varlena::varatt_is_4b_c(key.cast_mut_ptr()) {
                key = self.expanded.replace(pg_sys::pg_detoast_datum(key.cast_mut_ptr()).into());
            }
            Some((values::key(key, self.kind), row))
        }
    }

    fn release(&mut self) {
        self.restart(self.null_key);
    }

    fn is_visible(&mut self) -> bool {
        // SAFETY: the scan is at an entry.
        self.has_entry && unsafe { pg_sys::index_fetch_heap(self.scan, self.slot) }
    }
}
