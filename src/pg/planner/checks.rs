//! Which of our functions a column's validated CHECK constraints call on it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ptr::null_mut;

use pgrx::pg_sys::SysCacheIdentifier::{CONSTROID, TYPEOID};
use pgrx::pg_sys::{self, Oid, TransactionId};

use super::expr::{Expr, Shape};
use super::query::{Function, Query};
use crate::pg::list::numbered;
use crate::pg::process::ProcessLocal;

#[derive(Clone, Copy)]
pub struct Check {
    pub function: Function,
    /// A domain's value has number 0.
    pub column: i16,
}

/// What a constraint belongs to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Domain(u32),
    Table(u32),
    /// A table with its children, which a `NO INHERIT` check does not cover.
    Family(u32),
}

/// A check, and the transaction that last wrote its constraint, as the one that validates it does.
type Dated = (Check, TransactionId);

/// Reading the catalog each time would double the planning of a short query. A check that every
/// snapshot sees has the frozen transaction here.
static KNOWN: ProcessLocal<RefCell<BTreeMap<Owner, Vec<Dated>>>> =
    ProcessLocal(RefCell::new(BTreeMap::new()));
/// Set when any constraint changes. It is `None` until the server has been asked to tell us.
static STALE: ProcessLocal<Cell<Option<bool>>> = ProcessLocal(Cell::new(None));

extern "C-unwind" fn forget(_: pg_sys::Datum, _: i32, _: u32) {
    STALE.0.set(Some(true));
}

/// Looks at the column's table, through any views, and at its domains. `read` takes one condition apart.
pub fn on<'p>(
    query: &Query<'p>,
    column: Expr<'p>,
    read: impl Fn(Expr<'p>) -> Option<Check>,
) -> Vec<Function> {
    let Shape::Column { table, number } = column.shape() else { return Vec::new() };
    let mut sources = Vec::from_iter(query.entry(table).and_then(|entry| origin(entry, number)));
    // SAFETY: catalog lookups; a type's row is read while it is pinned.
    unsafe {
        let mut domain = column.declared_type();
        while pg_sys::get_typtype(domain) as u8 == pg_sys::TYPTYPE_DOMAIN {
            pg_sys::record_plan_type_dependency(query.root, domain);
            sources.push((Owner::Domain(domain.to_u32()), 0));
            let row = pg_sys::SearchSysCache1(TYPEOID as _, domain.into());
            assert!(!row.is_null());
            domain = (*pg_sys::GETSTRUCT(row).cast::<pg_sys::FormData_pg_type>()).typbasetype;
            pg_sys::ReleaseSysCache(row);
        }
        if STALE.0.get().is_none() {
            pg_sys::CacheRegisterSyscacheCallback(CONSTROID as _, Some(forget), 0.into());
        }
    }

    // A change that arrives while we read sets the flag again, so its entry is used only this once.
    let known = &mut *KNOWN.0.borrow_mut();
    if STALE.0.replace(Some(false)) != Some(false) {
        known.clear();
    }
    let mut found = Vec::new();
    for (owner, number) in sources {
        for (check, writer) in known.entry(owner).or_insert_with(|| validated_checks(owner, &read))
        {
            if check.column == number && holds_in_snapshot(query, writer) {
                found.push(check.function);
            }
        }
    }
    found
}

/// A snapshot from before a constraint was validated may see rows that break it. While there may be
/// one, the plan is marked as for an index that is too new: it is made again for another snapshot.
fn holds_in_snapshot(query: &Query, writer: &mut TransactionId) -> bool {
    // SAFETY: these only read the state of transactions. The root has a `glob`.
    unsafe {
        if !pg_sys::TransactionIdIsNormal(*writer)
            || pg_sys::GlobalVisCheckRemovableXid(null_mut(), *writer)
        {
            *writer = TransactionId::FROZEN;
            return true;
        }
        (*(*query.root).glob).transientPlan = true;
        if pg_sys::TransactionIdIsCurrentTransactionId(*writer) {
            // VALIDATE looks at the latest rows, which are newer than a transaction's own snapshot.
            return pg_sys::XactIsoLevel < pg_sys::XACT_REPEATABLE_READ as i32;
        }
        pg_sys::ActiveSnapshotSet()
            && !pg_sys::XidInMVCCSnapshot(*writer, pg_sys::GetActiveSnapshot())
    }
}

/// The table and column that an entry's column comes from unchanged.
fn origin(entry: &pg_sys::RangeTblEntry, number: i16) -> Option<(Owner, i16)> {
    match entry.rtekind {
        pg_sys::RTEKind::RTE_RELATION => {
            let owner = if entry.inh { Owner::Family } else { Owner::Table };
            Some((owner(entry.relid.to_u32()), number))
        }
        // SAFETY: the entry has a sub-query, whose plain columns are in its own range table.
        pg_sys::RTEKind::RTE_SUBQUERY => unsafe {
            let query = entry.subquery.as_ref().filter(|it| it.setOperations.is_null())?;
            let output = pg_sys::get_tle_by_resno(query.targetList, number).as_ref()?;
            let Shape::Column { table, number } = Expr::new(output.expr).shape() else {
                return None;
            };
            origin(numbered(query.rtable, table)?, number)
        },
        _ => None,
    }
}

fn validated_checks<'p>(owner: Owner, read: impl Fn(Expr<'p>) -> Option<Check>) -> Vec<Dated> {
    use pg_sys::{
        Anum_pg_constraint_conbin, Anum_pg_constraint_conrelid, Anum_pg_constraint_contypid,
    };
    const READ: pg_sys::LOCKMODE = pg_sys::AccessShareLock as _;

    let (table, domain) = match owner {
        Owner::Domain(domain) => (Oid::INVALID, domain.into()),
        Owner::Table(table) | Owner::Family(table) => (table.into(), Oid::INVALID),
    };
    let mut found = Vec::new();
    // SAFETY: an ordinary catalog scan. Only a check has `conbin`, which is an expression's text.
    unsafe {
        let mut keys =
            [(Anum_pg_constraint_conrelid, table), (Anum_pg_constraint_contypid, domain)].map(
                |(column, oid)| {
                    let (mut key, equal) =
                        (pg_sys::ScanKeyData::default(), pg_sys::BTEqualStrategyNumber as _);
                    pg_sys::ScanKeyInit(
                        &mut key,
                        column as _,
                        equal,
                        pg_sys::F_OIDEQ.into(),
                        oid.into(),
                    );
                    key
                },
            );
        let catalog = pg_sys::table_open(pg_sys::ConstraintRelationId, READ);
        let index = pg_sys::ConstraintRelidTypidNameIndexId.into();
        let scan =
            pg_sys::systable_beginscan(catalog, index, true, null_mut(), 2, keys.as_mut_ptr());
        while let Some(row) = pg_sys::systable_getnext(scan).as_mut() {
            let constraint = &*pg_sys::GETSTRUCT(row).cast::<pg_sys::FormData_pg_constraint>();
            let covers_all = !constraint.connoinherit || !matches!(owner, Owner::Family(_));
            let mut is_null = false;
            let source = pg_sys::SysCacheGetAttr(
                CONSTROID as _,
                row,
                Anum_pg_constraint_conbin as _,
                &mut is_null,
            );
            if constraint.convalidated && covers_all && !is_null {
                let tree = pg_sys::stringToNode(pg_sys::text_to_cstring(source.cast_mut_ptr()));
                let writer = pg_sys::HeapTupleHeaderGetXmin(row.t_data);
                found.extend(
                    Expr::new(tree)
                        .conjuncts()
                        .into_iter()
                        .filter_map(&read)
                        .map(|check| (check, writer)),
                );
            }
        }
        pg_sys::systable_endscan(scan);
        pg_sys::table_close(catalog, READ);
    }
    found
}
