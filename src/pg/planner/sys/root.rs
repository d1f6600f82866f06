//! A query as a whole: its calls of our functions, the order that it wants, and its sub-selects.

use std::cell::Cell;
use std::marker::PhantomData;

use pgrx::pg_sys::{self, Oid, RTEKind};

use super::functions::{Installed, MARK};
use super::{Expr, Function, Shape};
use crate::pg::sys::collation::Collation;
use crate::pg::sys::compat;
use crate::pg::sys::list::{items, numbered};

/// PostgreSQL's `root`: one level of a query that calls our functions.
pub struct PlannerInfo<'p> {
    pub(super) raw: *mut pg_sys::PlannerInfo,
    pub(super) installed: Installed,
    /// The first function that the user was found not to have the right to call.
    denied: Cell<Option<Function>>,
    planning: PhantomData<&'p ()>,
}

/// A call of one of our functions.
pub struct Call<'p> {
    pub function: Function,
    pub arguments: Vec<Expr<'p>>,
    pub collation: Collation,
}

impl<'p> PlannerInfo<'p> {
    /// For the support function. It marks the plan, for [`Self::if_ours`].
    ///
    /// # Safety
    ///
    /// `root` is null or lasts for `'p`, and `support` is the OID of the running support function.
    pub(super) unsafe fn calling(root: *mut pg_sys::PlannerInfo, support: Oid) -> Option<Self> {
        // SAFETY: the caller's promise. An expression outside a query has no root, or an empty one.
        unsafe {
            root.as_ref().filter(|root| !root.glob.is_null() && !root.parse.is_null())?;
            let installed = Installed::beside(support);
            pg_sys::record_plan_function_dependency(root, installed.oid(MARK));
            Some(Self { raw: root, installed, denied: Cell::new(None), planning: PhantomData })
        }
    }

    /// For the hooks, which see every query. It calls nothing in the server.
    ///
    /// # Safety
    ///
    /// `root` lasts for `'p`.
    #[inline]
    pub(super) unsafe fn if_ours(root: *mut pg_sys::PlannerInfo) -> Option<Self> {
        // SAFETY: the list holds such items.
        unsafe {
            let dependencies = (*root).glob.as_ref()?.invalItems.as_mut()?;
            let installed = Installed::latest()?;
            let cache = pg_sys::SysCacheIdentifier::PROCOID as i64;
            let is_mark = |item: *mut pg_sys::PlanInvalItem| {
                (i64::from((*item).cacheId), (*item).hashValue) == (cache, installed.mark)
            };
            items(dependencies).any(is_mark).then_some(Self {
                raw: root,
                installed,
                denied: Cell::new(None),
                planning: PhantomData,
            })
        }
    }

    /// Reads a field. No reference outlives this, since the planner changes the root.
    pub(super) fn get<T>(
        &self,
        field: impl FnOnce(&pg_sys::PlannerInfo, &pg_sys::Query) -> T,
    ) -> T {
        // SAFETY: the root lasts for `'p`, and has a query.
        unsafe { field(&*self.raw, &*(*self.raw).parse) }
    }

    pub fn ours(&self, expr: Expr<'p>) -> Option<Call<'p>> {
        let Shape::Call { function, arguments, collation } = expr.shape() else { return None };
        Some(Call { function: self.installed.find(function)?, arguments, collation })
    }

    pub fn is_our_domain(&self, domain: u32) -> bool {
        self.installed.domain.to_u32() == domain
    }

    /// `None` if the function is missing, or the user may not call it.
    pub fn call(
        &self,
        function: Function,
        arguments: &[Expr<'p>],
        collation: Collation,
    ) -> Option<Expr<'p>> {
        self.may_call(function)
            .then(|| Expr::call(self.installed.oid(function), arguments, collation))
    }

    /// The plan is made again if the answer could change.
    pub fn may_call(&self, function: Function) -> bool {
        let oid = self.installed.oid(function);
        if oid == Oid::INVALID {
            return false;
        }
        // SAFETY: the root is live and has a `glob`. The invalid role stands for PUBLIC.
        unsafe {
            pg_sys::record_plan_function_dependency(self.raw, oid);
            if compat::may_execute(Oid::INVALID, oid) {
                return true;
            }
            (*(*self.raw).glob).dependsOnRole = true;
            let is_allowed = compat::may_execute(pg_sys::GetUserId(), oid);
            self.denied.set(self.denied.get().or((!is_allowed).then_some(function)));
            is_allowed
        }
    }

    pub fn denied(&self) -> Option<Function> {
        self.denied.get()
    }

    /// Evaluates what is constant.
    pub fn fold(&self, expr: Expr<'p>) -> Expr<'p> {
        // SAFETY: the root is live.
        unsafe { Expr::new(pg_sys::eval_const_expressions(self.raw, expr.raw())) }
    }

    /// Also evaluates `now()` and parameters, as far as they are known. Good for estimates only.
    pub fn guess(&self, expr: Expr<'p>) -> Expr<'p> {
        // SAFETY: the root is live.
        unsafe { Expr::new(pg_sys::estimate_expression_value(self.raw, expr.raw())) }
    }

    pub(super) fn entry(&self, table: u32) -> Option<&'p pg_sys::RangeTblEntry> {
        // SAFETY: a query's range table holds such entries.
        self.get(|_, query| unsafe { numbered(query.rtable, table) })
    }

    pub fn is_security_barrier(&self, table: u32) -> bool {
        self.entry(table)
            .is_some_and(|entry| entry.rtekind == RTEKind::RTE_SUBQUERY && entry.security_barrier)
    }

    /// A LIMIT, a cursor or an EXISTS may stop early, and so may a semi-join or an anti-join.
    pub fn wants_all_rows(&self) -> bool {
        use pg_sys::JoinType::{JOIN_ANTI, JOIN_SEMI};
        // SAFETY: the list holds such structs.
        self.get(|root, _| unsafe {
            let mut joins = items::<pg_sys::SpecialJoinInfo>(root.join_info_list);
            root.tuple_fraction <= 0.0
                && !joins.any(|join| matches!((*join).jointype, JOIN_SEMI | JOIN_ANTI))
        })
    }

    pub fn groups_or_joins(&self) -> bool {
        self.get(|root, query| {
            // SAFETY: it is a set.
            let tables = unsafe { pg_sys::bms_num_members(root.all_baserels) };
            query.hasAggs || !query.groupClause.is_null() || tables > 1
        })
    }

    /// Whether it wants an order only to find groups, which a hash table could find too.
    pub fn can_hash_groups(&self) -> bool {
        self.get(|_, query| {
            !query.groupClause.is_null() || !query.distinctClause.is_null() && !query.hasDistinctOn
        })
    }

    /// Grouping sets need every mention of an expression to be spelt alike, and an EXISTS may be planned
    /// between two of them.
    pub fn has_grouping_sets_and_sub_selects(&self) -> bool {
        self.get(|_, query| !query.groupingSets.is_null() && query.hasSubLinks)
    }

    /// The sub-selects that are planned so far, at any level, up to this number.
    fn planned(&self, last: usize) -> impl Iterator<Item = &'p pg_sys::PlannerInfo> {
        // SAFETY: the list holds a root, or null, for each.
        unsafe {
            items::<pg_sys::PlannerInfo>((*(*self.raw).glob).subroots)
                .take(last)
                .filter_map(|root| root.as_ref())
        }
    }

    /// Whether the expression gives the same value however often it runs. Any sub-select inside one of
    /// its own was planned before that one.
    pub(super) fn is_repeatable(&self, expr: Expr<'p>) -> bool {
        // SAFETY: this only walks the tree.
        let is_volatile = |node| unsafe { pg_sys::contain_volatile_functions(node) };
        !is_volatile(expr.raw())
            && !self.planned(expr.last_subplan()).any(|root| is_volatile(root.parse.cast()))
    }

    /// Whether the expression that is being simplified is surely this level's own. PostgreSQL also
    /// passes this level's root with a table's constraints, once it has made the relations, and with
    /// the condition of an EXISTS, once it has planned that with an empty target list.
    pub fn is_simplifying_itself(&self) -> bool {
        let mut below = self.planned(usize::MAX).filter(|root| root.parent_root == self.raw);
        // SAFETY: each root has a query.
        self.get(|root, _| root.simple_rel_array.is_null())
            && below.all(|root| unsafe { !(*root.parse).targetList.is_null() })
    }
}
