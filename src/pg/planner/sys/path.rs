//! Paths of PostgreSQL's own kinds, with our clauses.

use std::ptr::null_mut;

use pgrx::pg_sys::ScanDirection::{BackwardScanDirection, ForwardScanDirection};
use pgrx::pg_sys::{self, IndexPath, NodeTag};

use super::{Index, IndexClause, Outer, Table};
use crate::pg::list::{items, list};

/// A way to read a table, which PostgreSQL does not know yet.
pub struct Path<'p> {
    pub(super) table: Table<'p>,
    pub(super) whole: *mut pg_sys::Path,
    /// The same for parallel workers.
    pub(super) partial: Partial,
}

pub(super) enum Partial {
    None,
    Index(*mut IndexPath),
    Bitmap(*mut pg_sys::Path),
}

/// A scan of an index that a bitmap could be made from.
pub struct Bitmap<'p>(Outer<'p>, *mut IndexPath);

/// How an index is read.
#[derive(Clone, Copy, Default)]
struct Reading {
    sort_keys: usize,
    backward: bool,
    index_only: bool,
    partial: bool,
}

fn index_path<'p>(
    index: Index<'p>,
    clauses: &[IndexClause<'p>],
    outer: Outer<'p>,
    reading: Reading,
) -> *mut IndexPath {
    assert!(outer.table.rel == index.table.rel);
    assert!(clauses.iter().all(|it| std::ptr::eq(it.column.index.info, index.info)));
    let mut clauses: Vec<_> =
        clauses.iter().filter(|it| reading.sort_keys == 0 || it.keeps_order()).collect();
    clauses.sort_by_key(|clause| clause.column.position);
    // SAFETY: the clauses are this index's, in the order of its columns.
    unsafe {
        pg_sys::create_index_path(
            index.table.query.root,
            (&raw const *index.info).cast_mut(),
            list(clauses.into_iter().map(IndexClause::to_node)),
            null_mut(),
            null_mut(),
            list(index.table.pathkeys().take(reading.sort_keys)),
            if reading.backward { BackwardScanDirection } else { ForwardScanDirection },
            reading.index_only,
            outer.relids,
            outer.loops(),
            reading.partial,
        )
    }
}

fn may_run_in_parallel(outer: Outer) -> bool {
    outer.table.get(|rel| rel.consider_parallel) && outer.is_empty()
}

impl<'p> Bitmap<'p> {
    pub fn new(index: Index<'p>, clauses: &[IndexClause<'p>], outer: Outer<'p>) -> Self {
        Self(outer, index_path(index, clauses, outer, Reading::default()))
    }

    pub fn cost(&self) -> f64 {
        // SAFETY: the path is in no list, so it is not freed.
        unsafe { (*self.1).indextotalcost }
    }
}

impl<'p> Path<'p> {
    /// A scan of a B-tree, which claims to give so many of the wanted sort keys.
    pub fn index(
        index: Index<'p>,
        clauses: &[IndexClause<'p>],
        outer: Outer<'p>,
        sort_keys: usize,
        backward: bool,
    ) -> Self {
        assert!(index.is_btree());
        let reading =
            Reading { sort_keys, backward, index_only: index.covers_query(), partial: false };
        let partial = match may_run_in_parallel(outer) {
            true => Partial::Index(index_path(
                index,
                clauses,
                outer,
                Reading { partial: true, ..reading },
            )),
            false => Partial::None,
        };
        Self {
            table: index.table,
            whole: index_path(index, clauses, outer, reading).cast(),
            partial,
        }
    }

    /// Reads the rows that any of the scans finds.
    pub fn bitmap(scans: Vec<Bitmap<'p>>) -> Self {
        let outer @ Outer { table, relids } = scans[0].0;
        assert!(scans.iter().all(|scan| scan.0 == outer));
        let (root, rel) = (table.query.root, table.rel);
        // SAFETY: the steps that the planner takes for the indexes of one table.
        unsafe {
            let bitmap = match &scans[..] {
                [only] => only.1.cast(),
                _ => pg_sys::create_bitmap_or_path(root, rel, list(scans.iter().map(|it| it.1)))
                    .cast(),
            };
            let whole =
                pg_sys::create_bitmap_heap_path(root, rel, bitmap, relids, outer.loops(), 0).cast();
            let partial =
                if may_run_in_parallel(outer) { Partial::Bitmap(bitmap) } else { Partial::None };
            Self { table, whole, partial }
        }
    }

    /// Lets PostgreSQL choose it by its cost, times this factor.
    pub fn offer(self, factor: f64) {
        let (root, rel) = (self.table.query.root, self.table.rel);
        // SAFETY: the paths are of this table, and are not used again. One that is not worth a worker must
        // not be added.
        unsafe {
            (*self.whole).startup_cost *= factor;
            (*self.whole).total_cost *= factor;
            if pgrx::is_a(self.whole.cast(), NodeTag::T_IndexPath) {
                let others = items::<IndexPath>((*rel).pathlist)
                    .filter(|it| pgrx::is_a(it.cast(), NodeTag::T_IndexPath));
                others.for_each(|other| cap_cost(&mut *self.whole.cast(), &*other));
            }
            pg_sys::add_path(rel, self.whole);
            match self.partial {
                Partial::Index(path) if (*path).path.parallel_workers > 0 => {
                    pg_sys::add_partial_path(rel, path.cast())
                }
                Partial::Bitmap(bitmap) => pg_sys::create_partial_bitmap_paths(root, rel, bitmap),
                _ => {}
            }
        }
    }
}

/// A scan that reads a part of what another reads of the same index costs less. PostgreSQL would see only the
/// price of its bounds where both seem to read one row, as for a value that is newer than the statistics.
fn cap_cost(ours: &mut IndexPath, other: &IndexPath) {
    /// The least saving that PostgreSQL is sure to notice.
    const LESS: f64 = 0.999_999;
    let is_alike =
        (other.indexinfo, other.path.param_info) == (ours.indexinfo, ours.path.param_info);
    if is_alike && ours.indexselectivity <= other.indexselectivity {
        ours.path.startup_cost = ours.path.startup_cost.min(other.path.startup_cost);
        ours.path.total_cost = ours.path.total_cost.min(other.path.total_cost * LESS);
    }
}
