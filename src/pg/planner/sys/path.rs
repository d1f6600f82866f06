//! Paths of PostgreSQL's own kinds, with our clauses.

use std::collections::BTreeSet;
use std::ptr::null_mut;

use pgrx::pg_sys::ScanDirection::{BackwardScanDirection, ForwardScanDirection};
use pgrx::pg_sys::{self, IndexPath, NodeTag};

use super::{Index, IndexClause, Outer, Table};
use crate::pg::sys::list::{items, list};

/// A way to read a table, which PostgreSQL does not know yet.
pub struct Path<'p> {
    pub(super) table: Table<'p>,
    /// `None` if the table may only be read in parallel.
    pub(super) whole: Option<*mut pg_sys::Path>,
    /// The same for parallel workers.
    pub(super) partial: Partial,
}

pub(super) enum Partial {
    None,
    Index(*mut IndexPath),
    Bitmap(*mut pg_sys::Path),
    Custom(*mut pg_sys::Path),
}

/// A scan of an index that a bitmap could be made from.
pub struct Bitmap<'p> {
    index: Index<'p>,
    outer: Outer<'p>,
    path: *mut IndexPath,
}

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
    assert!(clauses.iter().all(|clause| std::ptr::eq(clause.column.index.info, index.info)));
    let mut clauses: Vec<_> =
        clauses.iter().filter(|clause| reading.sort_keys == 0 || clause.keeps_order()).collect();
    clauses.sort_by_key(|clause| clause.column.position);
    // SAFETY: the clauses are this index's, in the order of its columns.
    unsafe {
        pg_sys::create_index_path(
            index.table.root.raw,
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

pub(super) fn may_run_in_parallel(outer: Outer) -> bool {
    outer.table.get(|rel| rel.consider_parallel) && outer.is_empty()
}

impl<'p> Bitmap<'p> {
    pub fn new(index: Index<'p>, clauses: &[IndexClause<'p>], outer: Outer<'p>) -> Self {
        Self { index, outer, path: index_path(index, clauses, outer, Reading::default()) }
    }

    pub fn index(&self) -> Index<'p> {
        self.index
    }

    pub fn cost(&self) -> f64 {
        // SAFETY: the path is in no list, so it is not freed.
        unsafe { (*self.path).indextotalcost }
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
            whole: Some(index_path(index, clauses, outer, reading).cast()),
            partial,
        }
    }

    /// Reads the rows that any of the scans finds.
    pub fn bitmap(scans: Vec<Bitmap<'p>>) -> Self {
        let outer @ Outer { table, relids } = scans[0].outer;
        assert!(scans.iter().all(|scan| scan.outer == outer));
        let root = table.root.raw;
        let rel = table.rel;
        // SAFETY: the steps that the planner takes for the indexes of one table.
        unsafe {
            let bitmap = match &scans[..] {
                [only] => only.path.cast(),
                _ => pg_sys::create_bitmap_or_path(
                    root,
                    rel,
                    list(scans.iter().map(|scan| scan.path)),
                )
                .cast(),
            };
            let whole =
                pg_sys::create_bitmap_heap_path(root, rel, bitmap, relids, outer.loops(), 0).cast();
            let partial =
                if may_run_in_parallel(outer) { Partial::Bitmap(bitmap) } else { Partial::None };
            Self { table, whole: Some(whole), partial }
        }
    }

    /// Lets PostgreSQL choose it by its cost.
    pub fn offer(self) {
        let root = self.table.root.raw;
        let rel = self.table.rel;
        // SAFETY: the paths are of this table, and are not used again. One that is not worth a worker must
        // not be added.
        unsafe {
            if let Some(whole) = self.whole {
                pg_sys::add_path(rel, whole);
            }
            match self.partial {
                Partial::Index(path) if (*path).path.parallel_workers > 0 => {
                    pg_sys::add_partial_path(rel, path.cast())
                }
                Partial::Bitmap(bitmap) => pg_sys::create_partial_bitmap_paths(root, rel, bitmap),
                Partial::Custom(path) => pg_sys::add_partial_path(rel, path),
                _ => {}
            }
        }
    }
}

/// A scan of an index in one of the table's paths. `add_path` never frees such a path.
pub struct OwnScan<'p> {
    index: Index<'p>,
    path: *mut IndexPath,
}

impl<'p> Table<'p> {
    /// Those of its paths so far, each once.
    pub fn own_scans(self) -> Vec<OwnScan<'p>> {
        let indexes = Index::all(self);
        let mut scans: Vec<OwnScan> = Vec::new();
        // SAFETY: the lists hold paths, and the tag tells which struct each is.
        unsafe {
            let rel = &*self.rel;
            let mut paths: Vec<*mut pg_sys::Path> =
                items(rel.pathlist).chain(items(rel.partial_pathlist)).collect();
            let mut seen = BTreeSet::new();
            while let Some(path) = paths.pop() {
                match (*path).type_ {
                    NodeTag::T_BitmapHeapPath => {
                        paths.push((*path.cast::<pg_sys::BitmapHeapPath>()).bitmapqual)
                    }
                    NodeTag::T_BitmapAndPath => {
                        paths.extend(items((*path.cast::<pg_sys::BitmapAndPath>()).bitmapquals))
                    }
                    NodeTag::T_BitmapOrPath => {
                        paths.extend(items((*path.cast::<pg_sys::BitmapOrPath>()).bitmapquals))
                    }
                    NodeTag::T_IndexPath if seen.insert(path) => {
                        let path = path.cast::<IndexPath>();
                        let index = indexes
                            .iter()
                            .find(|index| std::ptr::eq(index.info, (*path).indexinfo));
                        scans.extend(index.map(|&index| OwnScan { index, path }));
                    }
                    _ => {}
                }
            }
        }
        scans
    }
}

impl<'p> OwnScan<'p> {
    pub fn index(&self) -> Index<'p> {
        self.index
    }

    pub fn outer(&self) -> Outer<'p> {
        // SAFETY: the path is live, and its parameters are null or live.
        let parameters = unsafe { (*self.path).path.param_info.as_ref() };
        Outer {
            table: self.index.table,
            relids: parameters.map_or(null_mut(), |info| info.ppi_req_outer),
        }
    }

    /// Its cost stays as it is.
    pub fn add_clauses(&self, clauses: &[IndexClause<'p>]) {
        assert!(
            clauses.iter().all(|clause| std::ptr::eq(clause.column.index.info, self.index.info))
        );
        // SAFETY: the list holds clauses of this index, and they stay in the order of its columns.
        unsafe {
            let had = items::<pg_sys::IndexClause>((*self.path).indexclauses);
            let mut all: Vec<_> = had.chain(clauses.iter().map(IndexClause::to_node)).collect();
            all.sort_by_key(|&clause| (*clause).indexcol);
            (*self.path).indexclauses = list(all);
        }
    }
}
