//! Which of our functions a column's validated CHECK constraints call on it.

use std::ptr::null_mut;

use pgrx::pg_sys::SysCacheIdentifier::{CONSTROID, PROCOID, TYPEOID};
use pgrx::pg_sys::{self, FormData_pg_constraint, HeapTuple, Oid, TransactionId};

use super::cache::Cache;
use super::{Column, Expr, Function, Query, Shape};
use crate::pg::list::numbered;

/// A call of one of our functions that every value passes.
#[derive(Clone)]
pub struct Check {
    pub function: Function,
    /// The other arguments of `is_ulid_key`.
    pub prefix_and_lowercase: Option<(Vec<u8>, bool)>,
    /// A domain's value has number 0.
    column: i16,
    /// The transactions that validated it so recently that a snapshot from before them may exist.
    validators: Vec<TransactionId>,
}

/// What a constraint belongs to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Domain(u32),
    Table(u32),
    /// A table with its children, which a `NO INHERIT` check does not cover.
    Family(u32),
}

thread_local! {
    static KNOWN: Cache<Owner, Vec<Check>> = const { Cache::new() };
}

/// Those of the column's table, through any views, and of its domains. They hold in every snapshot that
/// the plan can run with.
pub fn validated_checks<'p>(query: &Query<'p>, column: Column<'p>) -> Vec<Check> {
    let mut owners =
        Vec::from_iter(query.entry(column.table).and_then(|it| origin(it, column.number)));
    let mut domain = column.expr.declared_type();
    while let Some(base) =
        with_type(domain, |_, row| row.typbasetype).filter(|&it| it != Oid::INVALID)
    {
        // SAFETY: the root is live.
        unsafe { pg_sys::record_plan_type_dependency(query.root, domain) };
        owners.push((Owner::Domain(domain.to_u32()), 0));
        domain = base;
    }
    let checks_of = |(owner, number)| {
        let checks = KNOWN.with(|known| known.get(owner, || read(query, owner)));
        checks.into_iter().filter(move |it| it.column == number)
    };
    let holds =
        |check: &Check| check.validators.iter().all(|&it| is_before_our_snapshots(query, it));
    owners.into_iter().flat_map(checks_of).filter(holds).collect()
}

/// A snapshot from before a constraint was validated may see rows that break it. This is PostgreSQL's rule
/// for an index that is too new. The plan is made again whenever the oldest snapshot of a transaction differs.
fn is_before_our_snapshots(query: &Query, validator: TransactionId) -> bool {
    // SAFETY: the root has a `glob`, and the rest only compares numbers.
    is_before_all_snapshots(validator)
        || unsafe {
            (*(*query.root).glob).transientPlan = true;
            (validator.into_inner().wrapping_sub(pg_sys::TransactionXmin.into_inner()) as i32) < 0
        }
}

fn is_before_all_snapshots(transaction: TransactionId) -> bool {
    // SAFETY: these only read the state of transactions.
    unsafe {
        !pg_sys::TransactionIdIsNormal(transaction)
            || pg_sys::GlobalVisCheckRemovableXid(null_mut(), transaction)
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

fn with_type<T>(oid: Oid, read: impl FnOnce(Writer, &pg_sys::FormData_pg_type) -> T) -> Option<T> {
    // SAFETY: the row is read while it is pinned.
    unsafe {
        let row = pg_sys::SearchSysCache1(TYPEOID as _, oid.into()).as_mut()?;
        let result = read(Writer::of(row), &*pg_sys::GETSTRUCT(row).cast());
        pg_sys::ReleaseSysCache(row);
        Some(result)
    }
}

/// Who wrote a row of the catalog.
#[derive(Clone, Copy)]
struct Writer {
    transaction: TransactionId,
    /// The command within that transaction, if the row is still as it was inserted.
    inserting_command: Option<u32>,
}

impl Writer {
    /// # Safety
    ///
    /// `row` is live.
    unsafe fn of(row: HeapTuple) -> Self {
        // SAFETY: a stored row has these fields. The command is the inserter's while no one else has touched it.
        unsafe {
            let (header, touched) = (&*(*row).t_data, pg_sys::HEAP_UPDATED | pg_sys::HEAP_COMBOCID);
            let is_untouched = u32::from(header.t_infomask) & touched == 0
                && header.t_choice.t_heap.t_xmax == TransactionId::INVALID;
            Self {
                transaction: pg_sys::HeapTupleHeaderGetXmin(header),
                inserting_command: is_untouched.then_some(header.t_choice.t_heap.t_field3.t_cid),
            }
        }
    }

    fn commands_after(self, earlier: Self) -> Option<u32> {
        let gap = self.inserting_command?.checked_sub(earlier.inserting_command?);
        gap.filter(|_| self.transaction == earlier.transaction)
    }

    /// For the writer of a constraint: whether no snapshot, now or later, can see a row from before it.
    /// `creator` wrote the owner's type, and `all` wrote its constraints.
    fn is_settled(self, owner: Owner, creator: Self, all: &[Self]) -> bool {
        // SAFETY: it only reads the state of this transaction.
        let is_ours = unsafe { pg_sys::TransactionIdIsCurrentTransactionId(self.transaction) };
        let is_created_with = |gap: u32| match owner {
            // Each constraint takes a command, and it takes two more to give the domain to an old column first.
            Owner::Domain(_) => {
                gap as usize
                    <= 1 + all.iter().filter(|it| self.commands_after(**it) > Some(0)).count()
            }
            // No other transaction saw the table before. Ours needs three commands to add a row and remove it first.
            _ => !is_ours || gap < 3,
        };
        is_before_all_snapshots(self.transaction)
            || self.commands_after(creator).is_some_and(is_created_with)
    }
}

fn read(query: &Query, owner: Owner) -> Vec<Check> {
    use pg_sys::{
        Anum_pg_constraint_conbin, Anum_pg_constraint_conrelid, Anum_pg_constraint_contypid,
    };
    const READ: pg_sys::LOCKMODE = pg_sys::AccessShareLock as _;

    let (table, domain) = match owner {
        Owner::Domain(domain) => (Oid::INVALID, domain.into()),
        Owner::Table(table) | Owner::Family(table) => (table.into(), Oid::INVALID),
    };
    let (mut found, mut writers) = (Vec::new(), Vec::new());
    // SAFETY: an ordinary catalog scan. Only a check has `conbin`, which is an expression's text.
    let own_type = unsafe {
        let keys = [(Anum_pg_constraint_conrelid, table), (Anum_pg_constraint_contypid, domain)];
        let mut keys = keys.map(|(column, oid)| {
            let (mut key, equal) =
                (pg_sys::ScanKeyData::default(), pg_sys::BTEqualStrategyNumber as _);
            pg_sys::ScanKeyInit(&mut key, column as _, equal, pg_sys::F_OIDEQ.into(), oid.into());
            key
        });
        let catalog = pg_sys::table_open(pg_sys::ConstraintRelationId, READ);
        let index = pg_sys::ConstraintRelidTypidNameIndexId.into();
        let scan =
            pg_sys::systable_beginscan(catalog, index, true, null_mut(), 2, keys.as_mut_ptr());
        while let Some(row) = pg_sys::systable_getnext(scan).as_mut() {
            let (writer, mut is_null) = (Writer::of(row), false);
            let FormData_pg_constraint { convalidated, connoinherit, .. } =
                *pg_sys::GETSTRUCT(row).cast();
            let source = pg_sys::SysCacheGetAttr(
                CONSTROID as _,
                row,
                Anum_pg_constraint_conbin as _,
                &mut is_null,
            );
            if convalidated && !is_null && !(connoinherit && matches!(owner, Owner::Family(_))) {
                let tree = pg_sys::stringToNode(pg_sys::text_to_cstring(source.cast_mut_ptr()));
                let checks =
                    Expr::new(tree).conjuncts().into_iter().filter_map(|it| check(query, it));
                found.extend(checks.map(|check| (check, writer)));
            }
            writers.push(writer);
        }
        pg_sys::systable_endscan(scan);
        pg_sys::table_close(catalog, READ);
        if table == Oid::INVALID { domain } else { pg_sys::get_rel_type_id(table) }
    };
    let creator = with_type(own_type, |creator, _| creator);
    let of_partitions =
        if found.is_empty() { Vec::new() } else { validators_of_partitions(query, table) };
    let dated = |(check, writer): (Check, Writer)| {
        let is_settled = creator.is_some_and(|creator| writer.is_settled(owner, creator, &writers));
        let own = (!is_settled).then_some(writer.transaction);
        Check {
            validators: own.into_iter().chain(of_partitions.iter().copied()).collect(),
            ..check
        }
    };
    found.into_iter().map(dated).collect()
}

/// A partition may have passed the check only just before it was attached.
fn validators_of_partitions(query: &Query, table: Oid) -> Vec<TransactionId> {
    // SAFETY: the list holds so many OIDs. A table that is missing has no kind and no constraints.
    let partitions = unsafe {
        if pg_sys::get_rel_relkind(table) as u8 != pg_sys::RELKIND_PARTITIONED_TABLE {
            return Vec::new();
        }
        let list = pg_sys::find_inheritance_children(table, pg_sys::NoLock as _).as_ref();
        let cells =
            list.map_or(&[][..], |it| std::slice::from_raw_parts(it.elements, it.length as usize));
        cells.iter().map(|cell| cell.oid_value.to_u32())
    };
    partitions.flat_map(|it| read(query, Owner::Family(it))).flat_map(|it| it.validators).collect()
}

/// It computes nothing, because a function in an argument may have changed since the validation.
fn check<'p>(query: &Query<'p>, condition: Expr<'p>) -> Option<Check> {
    let function = query.ours(condition)?.function;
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
    Some(Check {
        function,
        prefix_and_lowercase,
        column: arguments[0].column()?.number,
        validators: Vec::new(),
    })
}
