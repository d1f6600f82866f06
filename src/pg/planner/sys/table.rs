//! One table in a query: its restrictions, its size and its relatives.

use std::marker::PhantomData;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, JoinType, List, RelOptInfo, RestrictInfo};

use super::{Expr, Index, PlannerInfo, Shape, Sorting};
use crate::pg::sys::collation::Collation;
use crate::pg::sys::compat;
use crate::pg::sys::list::{items, list};
use crate::search::{checked_count, checked_share};

/// A part of WHERE, ON or a policy, as PostgreSQL tracks it.
#[derive(Clone, Copy, PartialEq)]
pub struct Restriction<'p>(pub(super) *mut RestrictInfo, PhantomData<&'p ()>);

impl<'p> Restriction<'p> {
    /// # Safety
    ///
    /// `list` holds `RestrictInfo`s that last for `'p`.
    pub(super) unsafe fn all(list: *mut List) -> Vec<Self> {
        // SAFETY: the caller's promise.
        unsafe { items(list).map(|info| Self(info, PhantomData)).collect() }
    }

    pub(super) fn list(restrictions: &[Self]) -> *mut List {
        list(restrictions.iter().map(|restriction| restriction.0))
    }

    pub(super) fn get<T>(self, field: impl FnOnce(&RestrictInfo) -> T) -> T {
        // SAFETY: it lasts for `'p`.
        field(unsafe { &*self.0 })
    }

    pub fn expr(self) -> Expr<'p> {
        // SAFETY: a `RestrictInfo` has a clause.
        self.get(|info| unsafe { Expr::new(info.clause) })
    }

    /// Whether it is an equality of two tables that a hash join or a merge join could serve.
    pub fn is_equijoin(self) -> bool {
        self.get(|info| info.can_join && !info.mergeopfamilies.is_null())
    }

    /// For each arm of an OR of ANDs, the restrictions in it.
    pub fn arms(self) -> Vec<Vec<Self>> {
        // SAFETY: in `orclause`, a `RestrictInfo` stands for each condition.
        let or = self.get(|info| unsafe { info.orclause.as_mut().map(|or| Expr::new(or).shape()) });
        let Some(Shape::Or(arms)) = or else { return Vec::new() };
        let parts = |arm: Expr| {
            arm.conjuncts().into_iter().map(|part| Self(part.raw(), PhantomData)).collect()
        };
        arms.into_iter().map(parts).collect()
    }
}

/// Where a relation's rows come from.
pub enum Source {
    /// A table that holds them itself.
    Stored,
    /// A VALUES list, or `unnest` of an array whose elements the query lists.
    WrittenOut,
    /// A sub-select with a LIMIT, or one that aggregates all its rows.
    Limited(f64),
    Other,
}

#[derive(Clone, Copy)]
pub struct Table<'p> {
    pub(super) root: &'p PlannerInfo<'p>,
    pub(super) rel: *mut RelOptInfo,
}

impl<'p> Table<'p> {
    /// # Safety
    ///
    /// `rel` is a base or member relation of the query.
    pub(super) unsafe fn new(root: &'p PlannerInfo<'p>, rel: *mut RelOptInfo) -> Self {
        Self { root, rel }
    }

    /// Reads a field. No reference outlives this, since the planner changes the relation.
    pub(super) fn get<T>(self, field: impl FnOnce(&RelOptInfo) -> T) -> T {
        // SAFETY: `rel` lasts for `'p`.
        field(unsafe { &*self.rel })
    }

    pub fn root(self) -> &'p PlannerInfo<'p> {
        self.root
    }

    /// The relation's place in the range table.
    pub fn number(self) -> u32 {
        self.get(|rel| rel.relid)
    }

    pub(super) fn entry(self) -> &'p pg_sys::RangeTblEntry {
        self.root.entry(self.number()).expect("a relation is in the range table")
    }

    /// Whether the query reads all of a table that holds rows itself.
    pub fn is_plain(self) -> bool {
        let entry = self.entry();
        let kinds = [pg_sys::RELKIND_RELATION, pg_sys::RELKIND_MATVIEW];
        entry.rtekind == pg_sys::RTEKind::RTE_RELATION
            && entry.tablesample.is_null()
            && !entry.inh
            && kinds.contains(&(entry.relkind as u8))
    }

    pub fn is_materialized_view(self) -> bool {
        self.entry().relkind as u8 == pg_sys::RELKIND_MATVIEW
    }

    pub fn source(self) -> Source {
        use pg_sys::RTEKind::{RTE_FUNCTION, RTE_RESULT, RTE_SUBQUERY, RTE_VALUES};
        let entry = self.entry();
        match entry.rtekind {
            _ if self.is_plain() => Source::Stored,
            RTE_VALUES | RTE_RESULT => Source::WrittenOut,
            RTE_FUNCTION => {
                // SAFETY: the list holds such structs, each with an expression.
                let mut calls = unsafe {
                    items::<pg_sys::RangeTblFunction>(entry.functions)
                        .map(|call| Expr::new((*call).funcexpr))
                };
                if calls.all(Expr::unnests_listed_array) {
                    Source::WrittenOut
                } else {
                    Source::Other
                }
            }
            // SAFETY: a sub-select that has been planned has a root, and that has its query.
            RTE_SUBQUERY => match unsafe {
                (*self.rel).subroot.as_ref().map(|root| (root, &*root.parse))
            } {
                Some((root, _)) if root.limit_tuples > 0.0 => Source::Limited(root.limit_tuples),
                Some((_, query))
                    if query.hasAggs && query.groupClause.is_null() && !query.hasTargetSRFs =>
                {
                    Source::Limited(1.0)
                }
                _ => Source::Other,
            },
            _ => Source::Other,
        }
    }

    /// Whether the filters name one entry of a unique index.
    pub fn is_looked_up(self) -> bool {
        let filters = self.filters();
        Index::all(self).into_iter().any(|index| index.has_one_entry_for(&filters))
    }

    /// Of the table in the catalog, or 0.
    pub fn oid(self) -> u32 {
        self.entry().relid.into()
    }

    pub fn is_known_empty(self) -> bool {
        // SAFETY: it only looks at the first path.
        unsafe { pg_sys::is_dummy_rel(self.rel) }
    }

    /// Another table at this level of the query.
    pub(super) fn other(self, number: u32) -> Option<Self> {
        // SAFETY: the array has so many slots.
        let rel = self.root.get(|root, _| unsafe {
            (number < root.simple_rel_array_size as u32)
                .then(|| *root.simple_rel_array.add(number as usize))
        })?;
        (!rel.is_null()).then_some(Self { rel, ..self })
    }

    /// The partitioned table, inheritance parent or UNION ALL that this is a member of.
    pub fn parent(self) -> Option<Self> {
        // SAFETY: the array is null or has a slot for each relation.
        let link = self.root.get(|root, _| unsafe {
            root.append_rel_array.as_ref()?;
            (*root.append_rel_array.add(self.number() as usize)).as_ref()
        })?;
        self.other(link.parent_relid)
    }

    pub fn has_members(self) -> bool {
        self.entry().inh
    }

    pub fn members(self) -> Vec<Self> {
        // SAFETY: the list holds such links.
        let links = unsafe {
            items::<pg_sys::AppendRelInfo>((*self.root.raw).append_rel_list).map(|info| &*info)
        };
        let own = links.filter(|link| link.parent_relid == self.number());
        own.filter_map(|link| self.other(link.child_relid)).collect()
    }

    /// Whether the expression has one value for the whole scan.
    pub fn is_fixed(self, expr: Expr<'p>) -> bool {
        // SAFETY: this only walks the tree, and compares two sets.
        let has_own_column = unsafe {
            pg_sys::bms_overlap(pg_sys::pull_varnos(self.root.raw, expr.raw()), (*self.rel).relids)
        };
        !has_own_column && self.root.is_repeatable(expr)
    }

    /// Whether row security lets the restriction run before all the others.
    pub(super) fn may_run_first(self, restriction: Restriction<'p>) -> bool {
        // SAFETY: it only compares security levels.
        !restriction.get(|info| info.pseudoconstant)
            && unsafe { pg_sys::restriction_is_securely_promotable(restriction.0, self.rel) }
    }

    /// For a test that only steers an index or prunes partitions, and so needs no security level.
    pub(super) fn restriction(self, test: Expr<'p>) -> Restriction<'p> {
        // SAFETY: the root is live.
        Restriction(unsafe { compat::make_restrictinfo(self.root.raw, test.raw()) }, PhantomData)
    }

    /// The restrictions on this table alone.
    pub fn filters(self) -> Vec<Restriction<'p>> {
        // SAFETY: the list holds `RestrictInfo`s.
        unsafe { Restriction::all((*self.rel).baserestrictinfo) }
    }

    pub fn has_joins(self) -> bool {
        self.get(|rel| !rel.joininfo.is_null() || rel.has_eclass_joins)
    }

    pub fn pages(self) -> f64 {
        self.get(|rel| rel.pages.into())
    }

    /// The share of its pages that the visibility map marks.
    pub fn all_visible_share(self) -> f64 {
        self.get(|rel| checked_share(rel.allvisfrac))
    }

    /// Whether handling its rows costs more than starting parallel workers.
    pub fn outweighs_parallel_setup(self) -> bool {
        // SAFETY: both are settings.
        unsafe { self.rows() * pg_sys::cpu_tuple_cost >= pg_sys::parallel_setup_cost }
    }

    pub fn tuples(self) -> f64 {
        self.get(|rel| checked_count(rel.tuples))
    }

    /// How many of the tuples pass the filters.
    pub fn rows(self) -> f64 {
        self.get(|rel| checked_count(rel.rows))
    }

    /// PostgreSQL's own estimate.
    pub fn selectivity(self, restrictions: &[Restriction<'p>]) -> f64 {
        let root = self.root.raw;
        let all = Restriction::list(restrictions);
        let number = self.number() as i32;
        // SAFETY: as the planner estimates the rows of a parameterized scan.
        checked_share(unsafe {
            pg_sys::clauselist_selectivity(root, all, number, JoinType::JOIN_INNER, null_mut())
        })
    }

    /// The keys that the query wants its rows sorted by.
    pub(super) fn pathkeys(self) -> impl Iterator<Item = *mut pg_sys::PathKey> {
        // SAFETY: the list holds pathkeys.
        unsafe { items((*self.root.raw).query_pathkeys) }
    }

    pub fn wanted_order(self) -> Vec<Sorting> {
        // SAFETY: each pathkey has a class.
        let describe = |key: *mut pg_sys::PathKey| unsafe {
            Sorting {
                family: (*key).pk_opfamily,
                collation: Collation((*(*key).pk_eclass).ec_collation),
                descending: compat::is_descending(&*key),
                nulls_first: (*key).pk_nulls_first,
            }
        };
        self.pathkeys().map(describe).collect()
    }

    /// The expressions of this table that are the sort key at that place in [`Self::wanted_order`].
    pub fn sort_expressions(self, place: usize) -> Vec<Expr<'p>> {
        let Some(pathkey) = self.pathkeys().nth(place) else { return Vec::new() };
        // SAFETY: the members are picked as in `find_ec_member_matching_expr`.
        unsafe {
            let members = compat::class_members((*pathkey).pk_eclass, self.rel)
                .into_iter()
                .map(|member| &*member);
            let own = members.filter(|member| {
                !member.em_is_const && pg_sys::bms_is_subset(member.em_relids, (*self.rel).relids)
            });
            own.map(|member| Expr::new(member.em_expr)).collect()
        }
    }
}
