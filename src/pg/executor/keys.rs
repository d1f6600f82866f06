//! The key's column in an index: the bytes of its values, and the scan keys that find them.

use std::cmp::Ordering;

use pgrx::pg_sys::{self, BPCHAROID, Datum, Oid, Relation, ScanKeyData, TEXTOID, UUIDOID};
use pgrx::varlena::{set_varsize_4b, varatt_is_4b_c};

use crate::id::Text;
use crate::pg::sys::values;

/// The scan key `column = NULL`, which has yet to get its value.
///
/// # Safety
///
/// The index is open, and the operator is of this column's family.
pub unsafe fn equality(index: Relation, position: usize, operator: Oid) -> ScanKeyData {
    let mut scan_key = ScanKeyData::default();
    let mut strategy = 0;
    let mut left_type = Oid::INVALID;
    let mut right_type = Oid::INVALID;
    // SAFETY: the arrays have an element for each key column.
    unsafe {
        pg_sys::get_op_opfamily_properties(
            operator,
            *(*index).rd_opfamily.add(position),
            false,
            &mut strategy,
            &mut left_type,
            &mut right_type,
        );
        pg_sys::ScanKeyEntryInitialize(
            &mut scan_key,
            pg_sys::SK_ISNULL as i32,
            position as i16 + 1,
            strategy as u16,
            right_type,
            *(*index).rd_indcollation.add(position),
            pg_sys::get_opcode(operator),
            Datum::null(),
        );
    }
    scan_key
}

/// Room for one key, as PostgreSQL keeps it in memory.
#[repr(C)]
struct Argument {
    header: u32,
    bytes: [u8; Text::LIMIT],
}

impl Argument {
    const EMPTY: Self = Self { header: 0, bytes: [0; Text::LIMIT] };

    /// The result lasts until `self` is changed or moved.
    fn set(&mut self, key: &[u8], kind: Oid) -> Datum {
        self.bytes[..key.len()].copy_from_slice(key);
        if kind == UUIDOID {
            return self.bytes.as_mut_ptr().into();
        }
        let text = (&raw mut *self).cast();
        // SAFETY: the bytes follow the header, and there are so many.
        unsafe { set_varsize_4b(text, (pg_sys::VARHDRSZ + key.len()) as i32) };
        text.into()
    }
}

pub struct KeyColumn {
    index: Relation,
    position: usize,
    /// The type that it compares as.
    kind: Oid,
    collation: Oid,
    is_stored_descending: bool,
    /// The key of the last seek, which the index needs until the next.
    start: Box<Argument>,
    /// The last value that was compressed, in PostgreSQL's memory.
    expanded: Option<Datum>,
}

impl KeyColumn {
    /// Panics unless the index has a key column there, of a type that can hold IDs.
    ///
    /// # Safety
    ///
    /// `index` is an open B-tree, which outlasts the result.
    pub unsafe fn new(index: Relation, position: usize) -> Self {
        // SAFETY: the arrays have an element for each key column.
        unsafe {
            assert!(position < (*(*index).rd_index).indnkeyatts as usize);
            let kind = *(*index).rd_opcintype.add(position);
            assert!([UUIDOID, TEXTOID, BPCHAROID].contains(&kind));
            let options = *(*index).rd_indoption.add(position) as u32;
            Self {
                index,
                position,
                kind,
                collation: *(*index).rd_indcollation.add(position),
                is_stored_descending: options & pg_sys::INDOPTION_DESC != 0,
                start: Box::new(Argument::EMPTY),
                expanded: None,
            }
        }
    }

    #[inline(always)]
    pub fn position(&self) -> usize {
        self.position
    }

    pub fn is_stored_descending(&self) -> bool {
        self.is_stored_descending
    }

    fn number(&self) -> pg_sys::AttrNumber {
        self.position as pg_sys::AttrNumber + 1
    }

    pub fn is_null(&self) -> ScanKeyData {
        ScanKeyData {
            sk_flags: (pg_sys::SK_ISNULL | pg_sys::SK_SEARCHNULL) as i32,
            sk_attno: self.number(),
            ..Default::default()
        }
    }

    /// The scan key `column >= key`, or `column <= key`. It lasts until the next call.
    ///
    /// A B-tree finds its start by the strategy, and then calls the key's function for up to a whole page of
    /// entries that all pass. The walk tests each entry that it takes, so this function spares that work.
    pub fn starting_at(&mut self, key: &[u8], descending: bool) -> ScanKeyData {
        unsafe extern "C-unwind" fn passes(_call: pg_sys::FunctionCallInfo) -> Datum {
            true.into()
        }
        let strategy = match descending {
            true => pg_sys::BTLessEqualStrategyNumber,
            false => pg_sys::BTGreaterEqualStrategyNumber,
        };
        ScanKeyData {
            sk_flags: 0,
            sk_attno: self.number(),
            sk_strategy: strategy as u16,
            sk_subtype: self.kind,
            sk_collation: self.collation,
            sk_func: pg_sys::FmgrInfo { fn_addr: Some(passes), fn_nargs: 2, ..Default::default() },
            sk_argument: self.start.set(key, self.kind),
        }
    }

    /// # Safety
    ///
    /// `value` is of this column.
    pub unsafe fn compare(&self, value: Datum, key: &[u8]) -> Ordering {
        let mut argument = Argument::EMPTY;
        // SAFETY: this is the function that sorts the column, and both values have its type.
        let order = unsafe {
            let function =
                pg_sys::index_getprocinfo(self.index, self.number(), pg_sys::BTORDER_PROC as u16);
            pg_sys::FunctionCall2Coll(function, self.collation, value, argument.set(key, self.kind))
        };
        (order.value() as i32).cmp(&0)
    }

    /// Empty for compressed text that is too long for a key.
    ///
    /// # Safety
    ///
    /// `value` is of this column, and lasts as long as the result.
    #[inline(always)]
    pub unsafe fn bytes(&mut self, value: Datum) -> &[u8] {
        // SAFETY: the caller's promise.
        unsafe {
            if self.kind != UUIDOID && varatt_is_4b_c(value.cast_mut_ptr()) {
                return self.expand(value);
            }
            values::key(value, self.kind)
        }
    }

    /// # Safety
    ///
    /// `compressed` is a compressed value of this column.
    #[cold]
    unsafe fn expand(&mut self, compressed: Datum) -> &[u8] {
        // SAFETY: no borrow of the last expanded value is left, and the new one is a copy.
        unsafe {
            // A `char(n)` may be a key with any amount of padding.
            let length = pg_sys::toast_raw_datum_size(compressed) - pg_sys::VARHDRSZ;
            if self.kind == TEXTOID && length > Text::LIMIT {
                return &[];
            }
            let expanded = pg_sys::pg_detoast_datum(compressed.cast_mut_ptr()).into();
            if let Some(last) = self.expanded.replace(expanded) {
                pg_sys::pfree(last.cast_mut_ptr());
            }
            values::key(expanded, self.kind)
        }
    }
}
