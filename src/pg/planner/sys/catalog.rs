//! What the catalog says of constraints and partitions, and which transactions wrote that.

use std::ptr::{NonNull, null_mut};

use pgrx::pg_sys::SysCacheIdentifier::{CONSTROID, PROCOID, TYPEOID};
use pgrx::pg_sys::{self, HeapTupleData, Oid, TransactionId};

use super::{Column, Expr, Function, PlannerInfo, Shape};
use crate::pg::sys::compat;
use crate::pg::sys::list::numbered;

#[derive(Clone, Copy, PartialEq)]
pub struct Transaction(TransactionId);

impl Transaction {
    /// # Safety
    ///
    /// `row` is a stored row.
    unsafe fn that_wrote(row: &HeapTupleData) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { pg_sys::HeapTupleHeaderGetXmin(row.t_data) })
    }

    pub fn number(self) -> u32 {
        self.0.into_inner()
    }

    pub fn is_current(self) -> bool {
        // SAFETY: it only reads the state of this transaction.
        unsafe { pg_sys::TransactionIdIsCurrentTransactionId(self.0) }
    }

    /// Whether it had ended before any snapshot of this connection was taken. This is the test that
    /// `get_relation_info` makes of an index with `indcheckxmin`.
    pub fn precedes_our_snapshots(self) -> bool {
        // SAFETY: it only reads the state of this transaction.
        let oldest = unsafe { pg_sys::TransactionXmin }.into_inner();
        !pg_sys::TransactionIdIsNormal(self.0) || (self.number().wrapping_sub(oldest) as i32) < 0
    }
}

/// What a constraint belongs to, by its OID.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Domain(u32),
    Table(u32),
}

/// A call of one of our functions on a column, which a CHECK constraint requires to hold.
#[derive(Clone)]
pub struct CheckCall {
    pub function: Function,
    /// A domain's `VALUE` has number 0.
    pub column: i16,
    /// The other arguments of `is_ulid_key`.
    pub prefix_and_lowercase: Option<(Vec<u8>, bool)>,
    pub constraint: Oid,
    pub is_validated: bool,
    pub is_no_inherit: bool,
    /// The last one to change the constraint, and so no earlier than the one that validated it.
    pub writer: Transaction,
}

/// A column of a table in the catalog.
#[derive(Clone, Copy)]
pub struct Origin {
    pub table: u32,
    pub column: i16,
    /// Whether the query also reads the table's children or partitions.
    pub has_children: bool,
}

pub struct Partition {
    pub table: u32,
    /// The one that made it a partition.
    pub attacher: Transaction,
}

impl<'p> PlannerInfo<'p> {
    /// Where a column comes from unchanged, through any views.
    pub fn origin(&self, column: Column<'p>) -> Option<Origin> {
        origin(self.entry(column.table)?, column.number)
    }

    /// The domains of a column, from its own down. The plan is made again if one changes.
    pub fn domains(&self, column: Column<'p>) -> Vec<u32> {
        let mut domains = Vec::new();
        let mut kind = column.expr.declared_type();
        while let Some(base) = base_of_domain(kind) {
            // SAFETY: the root is live.
            unsafe { pg_sys::record_plan_type_dependency(self.raw, kind) };
            domains.push(kind.to_u32());
            kind = base;
        }
        domains
    }

    /// Sets `transientPlan`: the plan is made again once the oldest snapshot of a transaction is another.
    pub fn replan_with_newer_snapshots(&self) {
        // SAFETY: the root has a `glob`.
        unsafe { (*(*self.raw).glob).transientPlan = true }
    }

    pub fn check_calls(&self, owner: Owner) -> Vec<CheckCall> {
        let (table, domain) = match owner {
            Owner::Domain(domain) => (0, domain),
            Owner::Table(table) => (table, 0),
        };
        let keys = [
            (pg_sys::Anum_pg_constraint_conrelid, table),
            (pg_sys::Anum_pg_constraint_contypid, domain),
        ];
        let mut calls = Vec::new();
        scan(pg_sys::ConstraintRelationId, pg_sys::ConstraintRelidTypidNameIndexId, &keys, |row| {
            // SAFETY: it is a row of `pg_constraint`. Only a check has `conbin`, which is an expression's text.
            let (constraint, writer, expression) = unsafe {
                let conbin = pg_sys::Anum_pg_constraint_conbin as _;
                let mut is_null = false;
                let source = pg_sys::SysCacheGetAttr(CONSTROID as _, row, conbin, &mut is_null);
                if is_null {
                    return;
                }
                let tree = pg_sys::stringToNode(pg_sys::text_to_cstring(source.cast_mut_ptr()));
                let constraint: &pg_sys::FormData_pg_constraint = &*pg_sys::GETSTRUCT(row).cast();
                (constraint, Transaction::that_wrote(row), Expr::new(tree))
            };
            if compat::is_enforced(constraint) {
                let read = |condition| self.check_call(condition, constraint, writer);
                calls.extend(expression.conjuncts().into_iter().filter_map(read));
            }
        });
        calls
    }

    /// It computes nothing, because a function in an argument may have changed since the validation.
    fn check_call(
        &self,
        condition: Expr<'p>,
        constraint: &pg_sys::FormData_pg_constraint,
        writer: Transaction,
    ) -> Option<CheckCall> {
        let function = self.ours(condition)?.function;
        // SAFETY: the condition is a call. This names no argument any more, and adds those that have defaults.
        let arguments = unsafe {
            let call = &*condition.raw::<pg_sys::FuncExpr>();
            let row = pg_sys::SearchSysCache1(PROCOID as _, call.funcid.into()).as_mut()?;
            let arguments =
                pg_sys::expand_function_arguments(call.args, false, call.funcresulttype, row);
            pg_sys::ReleaseSysCache(row);
            Expr::all(arguments)
        };
        let prefix_and_lowercase = match arguments[1..] {
            [prefix, lowercase] => Some((prefix.constant_text()?, lowercase.constant_boolean()?)),
            _ => None,
        };
        Some(CheckCall {
            function,
            column: arguments[0].column()?.number,
            prefix_and_lowercase,
            constraint: constraint.oid,
            is_validated: constraint.convalidated,
            is_no_inherit: constraint.connoinherit,
            writer,
        })
    }
}

impl Owner {
    /// The transaction that created it, unless its type has been changed since.
    pub fn creator(self) -> Option<Transaction> {
        let own_type = match self {
            Self::Domain(domain) => domain.into(),
            // SAFETY: a catalog lookup.
            Self::Table(table) => unsafe { pg_sys::get_rel_type_id(table.into()) },
        };
        // SAFETY: it is a stored row.
        with_type(own_type, |row| unsafe {
            let is_first_version = u32::from((*row.t_data).t_infomask) & pg_sys::HEAP_UPDATED == 0;
            is_first_version.then(|| Transaction::that_wrote(row))
        })
    }
}

/// Takes in the changes that other sessions have committed, as getting a new lock does.
pub fn catch_up() {
    // SAFETY: any catalog lookup may do the same.
    unsafe { pg_sys::AcceptInvalidationMessages() }
}

pub fn is_partitioned(table: u32) -> bool {
    // SAFETY: a catalog lookup.
    unsafe { pg_sys::get_rel_relkind(table.into()) as u8 == pg_sys::RELKIND_PARTITIONED_TABLE }
}

pub fn has_default_partition(table: u32) -> bool {
    // SAFETY: a catalog lookup.
    unsafe { pg_sys::get_default_partition_oid(table.into()) != Oid::INVALID }
}

/// The table itself, unless it is a partition. This is `pg_partition_root`.
pub fn partition_root(table: u32) -> u32 {
    // SAFETY: catalog lookups. A list of OIDs is null or has `length` cells.
    unsafe {
        if !pg_sys::get_rel_relispartition(table.into()) {
            return table;
        }
        let ancestors = pg_sys::get_partition_ancestors(table.into()).as_ref();
        ancestors
            .map_or(table, |list| (*list.elements.add(list.length as usize - 1)).oid_value.into())
    }
}

pub fn partitions(table: u32) -> Vec<Partition> {
    let keys = [(pg_sys::Anum_pg_inherits_inhparent, table)];
    let mut partitions = Vec::new();
    // SAFETY: it is a row of `pg_inherits`.
    scan(pg_sys::InheritsRelationId, pg_sys::InheritsParentIndexId, &keys, |row| unsafe {
        let link: &pg_sys::FormData_pg_inherits = &*pg_sys::GETSTRUCT(row).cast();
        let table = link.inhrelid.to_u32();
        partitions.push(Partition { table, attacher: Transaction::that_wrote(row) });
    });
    partitions
}

fn origin(entry: &pg_sys::RangeTblEntry, column: i16) -> Option<Origin> {
    match entry.rtekind {
        pg_sys::RTEKind::RTE_RELATION => {
            Some(Origin { table: entry.relid.to_u32(), column, has_children: entry.inh })
        }
        // SAFETY: the entry has a sub-query, whose plain columns are in its own range table.
        pg_sys::RTEKind::RTE_SUBQUERY => unsafe {
            let query = entry.subquery.as_ref().filter(|query| query.setOperations.is_null())?;
            let output = pg_sys::get_tle_by_resno(query.targetList, column).as_ref()?;
            let Shape::Column { table, number } = Expr::new(output.expr).shape() else {
                return None;
            };
            origin(numbered(query.rtable, table)?, number)
        },
        _ => None,
    }
}

fn base_of_domain(kind: Oid) -> Option<Oid> {
    with_type(kind, |row| {
        // SAFETY: it is a row of `pg_type`.
        let base =
            unsafe { (*pg_sys::GETSTRUCT(row).cast::<pg_sys::FormData_pg_type>()).typbasetype };
        (base != Oid::INVALID).then_some(base)
    })
}

fn with_type<T>(oid: Oid, read: impl FnOnce(&mut HeapTupleData) -> Option<T>) -> Option<T> {
    // SAFETY: the row is read while it is pinned.
    unsafe {
        let mut row = NonNull::new(pg_sys::SearchSysCache1(TYPEOID as _, oid.into()))?;
        let result = read(row.as_mut());
        pg_sys::ReleaseSysCache(row.as_ptr());
        result
    }
}

/// Visits the rows of a catalog that have these OIDs in these columns, which the index must start with.
fn scan(catalog: Oid, index: u32, keys: &[(u32, u32)], mut visit: impl FnMut(&mut HeapTupleData)) {
    const READ: pg_sys::LOCKMODE = pg_sys::AccessShareLock as _;
    const EQUAL: u16 = pg_sys::BTEqualStrategyNumber as _;
    let mut scan_keys = vec![pg_sys::ScanKeyData::default(); keys.len()];
    // SAFETY: an ordinary catalog scan, whose rows last until the next one is fetched.
    unsafe {
        for (key, &(column, oid)) in scan_keys.iter_mut().zip(keys) {
            pg_sys::ScanKeyInit(key, column as _, EQUAL, pg_sys::F_OIDEQ.into(), oid.into());
        }
        let catalog = pg_sys::table_open(catalog, READ);
        let count = keys.len() as i32;
        let keys = scan_keys.as_mut_ptr();
        let scan = pg_sys::systable_beginscan(catalog, index.into(), true, null_mut(), count, keys);
        while let Some(row) = pg_sys::systable_getnext(scan).as_mut() {
            visit(row);
        }
        pg_sys::systable_endscan(scan);
        pg_sys::table_close(catalog, READ);
    }
}
