//! Which CHECK constraints and partition bounds hold for every row that a query can see.
//!
//! A snapshot from before a constraint was validated may see rows that break it. So we rely on a constraint
//! once the transaction that wrote it precedes all our snapshots. That then stays true, until the connection
//! imports a snapshot, at which point all that we know is forgotten.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::sys::{
    Cache, Change, CheckCall, Column, Owner, Partitioned, PlannerInfo, Transaction, catalog,
};

#[derive(Clone)]
pub struct Check {
    pub call: CheckCall,
    pub owner: Owner,
    /// The transaction that validated it, if one of our snapshots may be older.
    pub waits_for: Option<Transaction>,
}

impl Check {
    pub fn holds(&self) -> bool {
        self.call.is_validated && self.waits_for.is_none()
    }
}

/// The partitions, at any level of a table, that one of our snapshots may be older than.
#[derive(Clone, Copy, Default, PartialEq)]
struct Newcomers {
    /// The transaction that attached one, which may have passed its parent's checks and its bounds only just before.
    attacher: Option<Transaction>,
    /// Whether one has taken its range from a DEFAULT partition, which may have held rows of it just before.
    narrows_default: bool,
}

impl Newcomers {
    fn is_none(&self) -> bool {
        *self == Self::default()
    }
}

thread_local! {
    static OF_DOMAINS: Cache<Rc<[Check]>> = const { Cache::new() };
    static OF_TABLES: Cache<Rc<[Check]>> = const { Cache::new() };
    /// The answers of [`newcomers`].
    static NEWCOMERS: Cache<Newcomers> = const { Cache::new() };
    /// For each partitioned table that an answer there covers, its parent.
    static PARENTS: RefCell<BTreeMap<u32, u32>> = const { RefCell::new(BTreeMap::new()) };
}

pub fn forget(change: Change) {
    match change {
        Change::Table(table) => {
            OF_TABLES.with(|checks| checks.forget(table));
            NEWCOMERS.with(|newcomers| newcomers.forget(table));
            if let Some(parent) = PARENTS.with_borrow_mut(|parents| parents.remove(&table)) {
                forget(Change::Table(parent));
            }
        }
        Change::AnyConstraint => OF_DOMAINS.with(Cache::clear),
        Change::Everything => {
            OF_DOMAINS.with(Cache::clear);
            OF_TABLES.with(Cache::clear);
            NEWCOMERS.with(Cache::clear);
        }
    }
}

/// The calls of our functions that the column's table and domains require to hold.
pub fn checks<'p>(root: &PlannerInfo<'p>, column: Column<'p>) -> Vec<Check> {
    let mut checks = Vec::new();
    for domain in root.domains(column) {
        // Dropping a domain's constraint locks no table, so our transaction may not have heard of it.
        catalog::catch_up();
        for check in checks_of(root, Owner::Domain(domain)).iter() {
            if check.holds() {
                root.rely_on(check.call.constraint);
            }
            checks.push(check.clone());
        }
    }
    if let Some(origin) = root.origin(column) {
        for check in checks_of(root, Owner::Table(origin.table)).iter() {
            let misses_children = origin.has_children && check.call.is_no_inherit;
            if check.call.column == origin.column && !misses_children {
                // The scans of the other partitions go by their own checks, and so do not wait for it.
                let attacher = || origin.has_children.then(|| newcomers(origin.table).attacher)?;
                checks
                    .push(Check { waits_for: check.waits_for.or_else(attacher), ..check.clone() });
            }
        }
    }
    if checks.iter().any(|check| check.waits_for.is_some()) {
        root.replan_with_newer_snapshots();
    }
    checks
}

/// Whether every row that the query can see lies within the bounds of its partition, and of all above that.
pub fn bounds_hold(partitioned: Partitioned) -> bool {
    let table = partitioned.table();
    let hold = newcomers(catalog::partition_root(table.oid())).is_none();
    if !hold {
        table.root().replan_with_newer_snapshots();
    }
    hold
}

fn checks_of(root: &PlannerInfo, owner: Owner) -> Rc<[Check]> {
    let read = || {
        let check = |call: CheckCall| {
            let is_settled = !call.is_validated || is_settled(root, owner, call.writer);
            Check { waits_for: (!is_settled).then_some(call.writer), call, owner }
        };
        root.check_calls(owner).into_iter().map(check).collect()
    };
    let (cache, oid) = match owner {
        Owner::Domain(domain) => (&OF_DOMAINS, domain),
        Owner::Table(table) => (&OF_TABLES, table),
    };
    cache.with(|cache| {
        cache.get(oid, read, |checks| checks.iter().all(|check| check.waits_for.is_none()))
    })
}

/// Whether no snapshot of ours sees a row from before this transaction gave the owner a constraint.
fn is_settled(root: &PlannerInfo, owner: Owner, writer: Transaction) -> bool {
    match owner {
        Owner::Table(table) => is_settled_for_table(table, writer),
        // Any other domain may have been given to an old column first, and have got its constraint then.
        Owner::Domain(domain) => {
            writer.precedes_our_snapshots()
                || root.is_our_domain(domain) && owner.creator() == Some(writer)
        }
    }
}

/// A table's creator alone has seen it as it was at first.
fn is_settled_for_table(table: u32, writer: Transaction) -> bool {
    writer.precedes_our_snapshots()
        || Owner::Table(table).creator() == Some(writer) && !writer.is_current()
}

fn newcomers(table: u32) -> Newcomers {
    NEWCOMERS.with(|known| known.get(table, || read_newcomers(table), Newcomers::is_none))
}

fn read_newcomers(table: u32) -> Newcomers {
    let mut found = Newcomers::default();
    if !catalog::is_partitioned(table) {
        return found;
    }
    let has_default = catalog::has_default_partition(table);
    for partition in catalog::partitions(table) {
        if !is_settled_for_table(partition.table, partition.attacher) {
            found.attacher = Some(partition.attacher);
        } else if catalog::is_partitioned(partition.table) {
            PARENTS.with_borrow_mut(|parents| parents.insert(partition.table, table));
            let below = newcomers(partition.table);
            found.attacher = below.attacher;
            found.narrows_default |= below.narrows_default;
        }
        if found.attacher.is_some() {
            break;
        }
        found.narrows_default |= has_default && !is_settled_for_table(table, partition.attacher);
    }
    found
}
