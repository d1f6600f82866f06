//! A function's row in `pg_proc`, and what no statement can read or change in the catalog.

use std::ffi::c_char;

use pgrx::pg_sys::SysCacheIdentifier::PROCOID;
use pgrx::pg_sys::{self, Datum};

use crate::pg::sys::report::to_server;

/// A copy of a row of `pg_proc`. It lasts as long as the current memory context, so it stays in `sys`.
pub(super) struct ProcTuple(pub pg_sys::HeapTuple);

impl ProcTuple {
    /// # Safety
    ///
    /// The result is not used after the current memory context is reset.
    pub unsafe fn read(function: u32) -> Self {
        let unused = Datum::null();
        // SAFETY: this cache has one key, which is an OID.
        let tuple = unsafe {
            pg_sys::SearchSysCacheCopy(PROCOID as _, function.into(), unused, unused, unused)
        };
        assert!(!tuple.is_null(), "the function has just been dropped");
        Self(tuple)
    }

    pub fn form(&self) -> &pg_sys::FormData_pg_proc {
        // SAFETY: a row starts with its columns of fixed width.
        unsafe { &*pg_sys::GETSTRUCT(self.0).cast() }
    }

    /// # Safety
    ///
    /// The column is a `text` or a `pg_node_tree`.
    pub unsafe fn text(&self, column: u32) -> Option<*mut c_char> {
        let mut is_null = false;
        // SAFETY: both types are stored as text.
        unsafe {
            let value = pg_sys::SysCacheGetAttr(PROCOID as _, self.0, column as _, &mut is_null);
            (!is_null).then(|| pg_sys::text_to_cstring(value.cast_mut_ptr()))
        }
    }
}

/// Sets the `prosrc` of a function that has a `RETURN` body, which ignores it.
pub fn set_unused_source(function: u32, source: &str) {
    const LOCK: pg_sys::LOCKMODE = pg_sys::RowExclusiveLock as _;
    // SAFETY: the column is a `text`. In any other function it could name a C symbol of other types.
    unsafe {
        let old = ProcTuple::read(function);
        assert!(old.text(pg_sys::Anum_pg_proc_prosqlbody).is_some(), "it has a RETURN body");
        let catalog = pg_sys::table_open(pg_sys::ProcedureRelationId, LOCK);
        let mut columns = [pg_sys::Anum_pg_proc_prosrc as i32];
        let mut values = [Datum::from(pg_sys::cstring_to_text(to_server(source)))];
        let mut nulls = [false];
        let new = pg_sys::heap_modify_tuple_by_cols(
            old.0,
            (*catalog).rd_att,
            1,
            columns.as_mut_ptr(),
            values.as_mut_ptr(),
            nulls.as_mut_ptr(),
        );
        pg_sys::CatalogTupleUpdate(catalog, &raw mut (*new).t_self, new);
        pg_sys::table_close(catalog, LOCK);
        pg_sys::CommandCounterIncrement();
    }
}

/// ALTER EXTENSION ADD would also record the grants as the extension's own, and pg_dump leaves those out.
pub fn add_to_extension(function: u32, extension: u32) {
    let address = |class, oid: u32| pg_sys::ObjectAddress {
        classId: class,
        objectId: oid.into(),
        objectSubId: 0,
    };
    // SAFETY: the server only reads the two addresses.
    unsafe {
        pg_sys::recordDependencyOn(
            &address(pg_sys::ProcedureRelationId, function),
            &address(pg_sys::ExtensionRelationId, extension),
            pg_sys::DependencyType::DEPENDENCY_EXTENSION,
        );
    }
}

/// Whether another transaction has added or dropped a constraint of the domain, and has yet to end.
pub fn has_pending_constraint(domain: u32) -> bool {
    const LOCK: pg_sys::LOCKMODE = pg_sys::AccessShareLock as _;
    // This is `InitDirtySnapshot`. For each row, the scan notes here who is still writing it.
    let mut snapshot = pg_sys::SnapshotData {
        snapshot_type: pg_sys::SnapshotType::SNAPSHOT_DIRTY,
        ..Default::default()
    };
    let snapshot = &raw mut snapshot;
    // SAFETY: the snapshot outlives the scan, and the rows are those of `pg_constraint`.
    unsafe {
        let catalog = pg_sys::table_open(pg_sys::ConstraintRelationId, LOCK);
        let scan = pg_sys::systable_beginscan(
            catalog,
            pg_sys::Oid::INVALID,
            false,
            snapshot,
            0,
            std::ptr::null_mut(),
        );
        let mut is_pending = false;
        while let Some(row) = pg_sys::systable_getnext(scan).as_mut() {
            let constraint = pg_sys::GETSTRUCT(row).cast::<pg_sys::FormData_pg_constraint>();
            let writers = [(*snapshot).xmin, (*snapshot).xmax];
            is_pending |= (*constraint).contypid.to_u32() == domain
                && writers != [pg_sys::InvalidTransactionId; 2];
        }
        pg_sys::systable_endscan(scan);
        pg_sys::table_close(catalog, LOCK);
        is_pending
    }
}
