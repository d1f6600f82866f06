//! A table's indexes, and the paths that we offer on them.

use std::ptr::null_mut;

use pgrx::is_a;
use pgrx::pg_sys::{self, IndexOptInfo, NodeTag, Oid, Path};

use super::{Clause, Scan, clauses, list_of};
use crate::pg::collation::Collation;
use crate::pg::planner::node::{Comparison, Expr, Shape, items, list};

/// One of the sort keys that the query asks for.
#[derive(Clone, Copy)]
pub struct SortKey {
    key: *mut pg_sys::PathKey,
    pub family: Oid,
    pub collation: Collation,
    pub descending: bool,
    pub nulls_first: bool,
}

/// A column of a B-tree that is a column of the table.
pub struct IndexColumn {
    index: *mut IndexOptInfo,
    position: usize,
    pub column: Expr,
    pub family: Oid,
    pub collation: Collation,
    pub descending: bool,
    pub nulls_first: bool,
}

impl Scan<'_> {
    fn indexes(&self) -> Vec<*mut IndexOptInfo> {
        // SAFETY: the list holds such structs.
        unsafe { items((*self.rel).indexlist) }
    }

    /// Swaps filters for equivalent ones in the indexes that have one of these columns. An index on
    /// a decoder keeps the filters that it can answer, and so does one whose predicate stands for one.
    pub fn swap_in_indexes(&self, columns: &[i16], old: &[Clause], new: &[Clause]) {
        for index in self.indexes() {
            // SAFETY: `indexkeys` has an element for each key column.
            unsafe {
                let keys =
                    std::slice::from_raw_parts((*index).indexkeys, (*index).nkeycolumns as usize);
                let mut filters = clauses((*index).indrestrictinfo);
                if columns.iter().any(|&column| keys.contains(&column.into()))
                    && old.iter().all(|it| filters.contains(it))
                {
                    filters.retain(|it| !old.contains(it));
                    (*index).indrestrictinfo = list_of(&[&filters, new].concat());
                }
            }
        }
    }

    pub(super) fn paths(&self) -> Vec<*mut Path> {
        // SAFETY: both lists hold paths.
        unsafe { [items((*self.rel).pathlist), items((*self.rel).partial_pathlist)].concat() }
    }

    /// Has the planner make index paths for the filters, and for conditions that follow from the
    /// filters or from the joins. Those only steer an index: they never filter, nor change an estimate.
    pub fn add_index_paths(&self, of_filters: &[Clause], of_joins: &[Clause]) {
        let (root, rel) = (self.query.root, self.rel);
        // SAFETY: the lists are put back, and no path keeps them.
        unsafe {
            of_joins.iter().for_each(|it| (*it.0).eval_cost = pg_sys::QualCost::default());
            let saved = ((*rel).baserestrictinfo, (*rel).joininfo);
            (*rel).baserestrictinfo = list_of(&[&clauses(saved.0), of_filters].concat());
            (*rel).joininfo = list_of(&[&clauses(saved.1), of_joins].concat());
            pg_sys::create_index_paths(root, rel);
            ((*rel).baserestrictinfo, (*rel).joininfo) = saved;

            if !of_joins.is_empty() {
                self.edit_joins(|joins| joins.retain(|it| !of_joins.contains(it)));
                for info in items::<pg_sys::ParamPathInfo>((*rel).ppilist) {
                    (*info).ppi_rows =
                        pg_sys::get_parameterized_baserel_size(root, rel, (*info).ppi_clauses);
                }
                for path in self.paths() {
                    (*path).rows =
                        (*path).param_info.as_ref().map_or((*path).rows, |it| it.ppi_rows);
                }
            }
        }
    }

    /// The planner takes each bound from a join to pass a third of the rows. This lowers the cost
    /// of the index scans that use one of `bounds`, to that of reading the given share.
    pub fn discount(&self, bounds: &[Clause], share: f64) {
        for path in self.paths() {
            // SAFETY: the tag is checked first, and only an estimate changes.
            unsafe {
                let scan = path.cast::<pg_sys::IndexPath>();
                if is_a(path.cast(), NodeTag::T_IndexPath)
                    && items::<pg_sys::IndexClause>((*scan).indexclauses)
                        .iter()
                        .any(|it| bounds.contains(&Clause((**it).rinfo)))
                {
                    let spared = 1.0 - (share / (*scan).indexselectivity).min(1.0);
                    (*path).total_cost -= ((*path).total_cost - (*path).startup_cost) * spared;
                }
            }
        }
    }

    /// A bitmap that outgrows its memory checks its conditions again for each row. This drops that
    /// check for these ORs. They must follow from conditions that run anyway.
    pub fn skip_recheck(&self, ors: &[Clause]) {
        let ranges: Vec<_> = ors.iter().flat_map(|it| it.arms()).flatten().collect();
        let mut paths = if ranges.is_empty() { Vec::new() } else { self.paths() };
        while let Some(path) = paths.pop() {
            // SAFETY: the tags tell the kinds of path, and a bitmap uses `rinfo` only for that check.
            unsafe {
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
                    NodeTag::T_IndexPath => {
                        for used in items::<pg_sys::IndexClause>(
                            (*path.cast::<pg_sys::IndexPath>()).indexclauses,
                        ) {
                            if ranges.contains(&Clause((*used).rinfo)) {
                                (*used).rinfo = self.clause(Expr::boolean(true), 0).0;
                            }
                        }
                    }
                    _ => {}
                }
            }
        }
    }

    /// What the cheapest path that needs no other table costs.
    pub fn best_cost(&self) -> (i32, f64) {
        // SAFETY: the list holds paths, cheapest first.
        let best = unsafe {
            items::<Path>((*self.rel).pathlist)
                .into_iter()
                .map(|it| &*it)
                .find(|it| it.param_info.is_null())
        };
        #[cfg(feature = "pg18")]
        let cost = best.map(|it| (it.disabled_nodes, it.total_cost));
        #[cfg(not(feature = "pg18"))]
        let cost = best.map(|it| (0, it.total_cost));
        cost.unwrap_or_default()
    }

    pub fn sort_keys(&self) -> Vec<SortKey> {
        // SAFETY: the list holds path keys, each with a class.
        unsafe {
            let describe = |key: *mut pg_sys::PathKey| SortKey {
                key,
                family: (*key).pk_opfamily,
                collation: Collation((*(*key).pk_eclass).ec_collation),
                #[cfg(feature = "pg18")]
                descending: (*key).pk_cmptype == pg_sys::CompareType::COMPARE_GT,
                #[cfg(not(feature = "pg18"))]
                descending: (*key).pk_strategy == Comparison::Greater as i32,
                nulls_first: (*key).pk_nulls_first,
            };
            items((*self.query.root).query_pathkeys).into_iter().map(describe).collect()
        }
    }

    pub fn sorts_by(&self, key: SortKey, expr: Expr) -> bool {
        // SAFETY: this only compares expressions.
        unsafe {
            !pg_sys::find_ec_member_matching_expr(
                (*key.key).pk_eclass,
                expr.raw(),
                (*self.rel).relids,
            )
            .is_null()
        }
    }

    pub fn btree_columns(&self) -> Vec<IndexColumn> {
        let mut found = Vec::new();
        // SAFETY: a usable B-tree has these arrays and a target entry for each key column.
        unsafe {
            for index in self.indexes() {
                let it = &*index;
                if it.relam != pg_sys::BTREE_AM_OID
                    || it.sortopfamily.is_null()
                    || !(it.indpred.is_null() || it.predOK)
                {
                    continue;
                }
                let entries = items::<pg_sys::TargetEntry>(it.indextlist);
                for position in (0..it.nkeycolumns as usize).filter(|&at| *it.indexkeys.add(at) > 0)
                {
                    found.push(IndexColumn {
                        index,
                        position,
                        column: Expr::new((*entries[position]).expr),
                        family: *it.sortopfamily.add(position),
                        collation: Collation(*it.indexcollations.add(position)),
                        descending: *it.reverse_sort.add(position),
                        nulls_first: *it.nulls_first.add(position),
                    });
                }
            }
        }
        found
    }

    /// Offers a scan of the index as sorted by `keys`, if the filters fix the columns before this
    /// one. The caller vouches that this column's order is that of the keys.
    pub fn add_sorted_path(&self, by: &IndexColumn, backward: bool, keys: &[SortKey]) {
        let (root, rel, index) = (self.query.root, self.rel, by.index);
        // SAFETY: the planner matches filters to an index only in private functions. So it makes a
        // plain path on this index alone, for us to copy from, and all is put back.
        unsafe {
            let lists =
                [&raw mut (*rel).pathlist, &raw mut (*rel).joininfo, &raw mut (*rel).indexlist];
            let flags = [
                &raw mut (*rel).has_eclass_joins,
                &raw mut (*rel).consider_parallel,
                &raw mut (*index).amhasgetbitmap,
            ];
            let saved = (lists.map(|it| it.replace(null_mut())), flags.map(|it| it.replace(false)));
            (*rel).indexlist = list([index]);
            pg_sys::create_index_paths(root, rel);
            let plain = items::<pg_sys::IndexPath>((*rel).pathlist).pop();
            lists.into_iter().zip(saved.0).for_each(|(field, value)| *field = value);
            flags.into_iter().zip(saved.1).for_each(|(field, value)| *field = value);

            let index_only =
                plain.is_some_and(|it| (*it).path.pathtype == NodeTag::T_IndexOnlyScan);
            let mut used =
                items::<pg_sys::IndexClause>(plain.map_or(null_mut(), |it| (*it).indexclauses));
            // Before 17, a list of values for a later column breaks the order.
            used.retain(|&it| {
                (*it).indexcol == 0
                    || !is_a((*(*it).rinfo).clause.cast(), NodeTag::T_ScalarArrayOpExpr)
            });
            let is_fixed = |position: usize| {
                let tests = used
                    .iter()
                    .filter(|it| (***it).indexcol as usize == position)
                    .flat_map(|it| clauses((**it).indexquals));
                tests.map(|it| it.expr().shape()).any(|test| {
                    matches!(test, Shape::Operator { operator, .. }
                        if Comparison::of(operator, *(*index).opfamily.add(position)) == Some(Comparison::Equal))
                })
            };
            if (0..by.position).all(is_fixed) {
                use pg_sys::ScanDirection::{BackwardScanDirection, ForwardScanDirection};
                let direction = if backward { BackwardScanDirection } else { ForwardScanDirection };
                let (keys, none, outer) =
                    (list(keys.iter().map(|it| it.key)), null_mut(), (*rel).lateral_relids);
                let path = pg_sys::create_index_path(
                    root,
                    index,
                    list(used),
                    none,
                    none,
                    keys,
                    direction,
                    index_only,
                    outer,
                    1.0,
                    false,
                );
                pg_sys::add_path(rel, path.cast());
            }
        }
    }
}
