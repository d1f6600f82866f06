//! A query as a whole: which of its functions are ours, and whether the user may call them.

use std::cell::Cell;
use std::ffi::CStr;
use std::marker::PhantomData;

use pgrx::IntoDatum;
use pgrx::pg_sys::SysCacheIdentifier::{PROCNAMEARGSNSP, PROCOID};
use pgrx::pg_sys::{self, Datum, Oid, PlannerInfo, RTEKind};
use pgrx::pg_sys::{
    BOOLOID, BPCHAROID, DATEOID, TEXTOID, TIMESTAMPOID, TIMESTAMPTZOID, TSTZRANGEOID, UUIDOID,
};

use super::expr::{Expr, Shape};
use crate::id::Ulid;
use crate::pg::collation::Collation;
use crate::pg::compat;
use crate::pg::list::{items, numbered};
use crate::pg::process::ProcessLocal;

macro_rules! functions {
    ($($variant:ident $name:literal $types:tt,)+) => {
        #[derive(Clone, Copy, PartialEq)]
        pub enum Function { $($variant),+ }
        const FUNCTIONS: &[(Function, &CStr, &[Oid])] = &[$((Function::$variant, $name, &$types)),+];
    };
}

functions! {
    UlidTime c"ulid_time" [UUIDOID],
    BetTime c"bet_uid_time" [TEXTOID],
    BetService c"bet_uid_service" [TEXTOID],
    BetUlid c"bet_uid_ulid" [TEXTOID],
    UlidWithin c"ulid_within" [UUIDOID, TSTZRANGEOID],
    BetWithin c"bet_uid_within" [TEXTOID, TEXTOID, TSTZRANGEOID],
    PaddedWithin c"bet_uid_within" [BPCHAROID, TEXTOID, TSTZRANGEOID],
    LeakproofTime c"_bet_uid_quiet_time" [TEXTOID],
    LeakproofService c"_bet_uid_quiet_service" [TEXTOID],
    LeakproofWithin c"_bet_uid_quiet_within" [TEXTOID, TEXTOID, TSTZRANGEOID],
    LeakproofPaddedWithin c"_bet_uid_quiet_within" [BPCHAROID, TEXTOID, TSTZRANGEOID],
    First c"_bet_uid_first" [TSTZRANGEOID],
    Last c"_bet_uid_last" [TSTZRANGEOID],
    After c"_bet_uid_after" [TIMESTAMPTZOID, BOOLOID],
    Before c"_bet_uid_before" [TIMESTAMPTZOID, BOOLOID],
    AfterDay c"_bet_uid_after_day" [DATEOID, BOOLOID],
    BeforeDay c"_bet_uid_before_day" [DATEOID, BOOLOID],
    Instant c"_bet_uid_instant" [TIMESTAMPOID],
    Midnight c"_bet_uid_midnight" [DATEOID],
    Bound c"_bet_uid_bound" [TEXTOID, UUIDOID],
    Key c"_bet_uid_key" [TEXTOID, UUIDOID],
    IsBetUid c"is_bet_uid" [TEXTOID],
    LengthOk c"_bet_uid_length_ok" [TEXTOID],
    CaseOk c"_bet_uid_case_ok" [TEXTOID],
    SeparatorOk c"_bet_uid_separator_ok" [TEXTOID],
    CharactersOk c"_bet_uid_characters_ok" [TEXTOID],
    RangeOk c"_bet_uid_range_ok" [TEXTOID],
}

/// Our functions in this database. One that its version lacks has the invalid OID.
#[derive(Clone, Copy)]
struct Installed {
    oids: [Oid; FUNCTIONS.len()],
    /// How a plan's list of dependencies names [`MARK`].
    mark: u32,
}

/// A plan that depends on this function calls one of ours. It is not the support function, by which
/// the hooks of 0.2.0's library know their queries: a connection may hold both libraries.
const MARK: Function = Function::BetTime;

static INSTALLED: ProcessLocal<Cell<Option<Installed>>> = ProcessLocal(Cell::new(None));
/// Cleared when any function changes.
static IS_CURRENT: ProcessLocal<Cell<bool>> = ProcessLocal(Cell::new(false));

extern "C-unwind" fn forget(_: Datum, _: i32, _: u32) {
    IS_CURRENT.0.set(false);
}

impl Installed {
    fn beside(support: Oid) -> Self {
        if let Some(installed) = INSTALLED.0.get().filter(|_| IS_CURRENT.0.get()) {
            return installed;
        }
        let none = Datum::null();
        // SAFETY: catalog lookups with keys of the caches' types. A row is read while it is pinned.
        unsafe {
            let schema = pg_sys::get_func_namespace(support).into();
            let find = |&(_, name, types): &(Function, &CStr, &[Oid])| {
                let types = pg_sys::buildoidvector(types.as_ptr(), types.len() as i32).into();
                let row = pg_sys::SearchSysCache3(
                    PROCNAMEARGSNSP as _,
                    name.as_ptr().into(),
                    types,
                    schema,
                );
                let pg_sys::FormData_pg_proc { oid, prolang, .. } =
                    *pg_sys::GETSTRUCT(row.as_mut()?).cast();
                pg_sys::ReleaseSysCache(row);
                // The schema's owner could make a function that an older version lacks, but not in C.
                (prolang == pg_sys::ClanguageId.into()).then_some(oid)
            };
            let oids = std::array::from_fn(|index| find(&FUNCTIONS[index]).unwrap_or(Oid::INVALID));
            let mark = pg_sys::GetSysCacheHashValue(
                PROCOID as _,
                oids[MARK as usize].into(),
                none,
                none,
                none,
            );
            let installed = Self { oids, mark };
            if INSTALLED.0.replace(Some(installed)).is_none() {
                pg_sys::CacheRegisterSyscacheCallback(PROCOID as _, Some(forget), none);
            }
            IS_CURRENT.0.set(true);
            installed
        }
    }
}

/// One level of a query that calls our functions.
pub struct Query<'p> {
    pub(super) root: *mut PlannerInfo,
    oids: [Oid; FUNCTIONS.len()],
    planning: PhantomData<&'p ()>,
}

/// A call of one of our functions.
pub struct Call<'p> {
    pub function: Function,
    pub arguments: Vec<Expr<'p>>,
    pub collation: Collation,
}

impl<'p> Query<'p> {
    /// For the support function. It records the call in the plan, where [`Self::if_ours`] looks.
    ///
    /// # Safety
    ///
    /// `root` is null or lasts for `'p`, and `support` is the OID of the running support function.
    pub unsafe fn calling(root: *mut PlannerInfo, support: Oid) -> Option<Self> {
        // SAFETY: the caller's promise. An expression outside a query has no root, or an empty one.
        unsafe {
            root.as_ref().filter(|root| !root.glob.is_null() && !root.parse.is_null())?;
            let Installed { oids, .. } = Installed::beside(support);
            pg_sys::record_plan_function_dependency(root, oids[MARK as usize]);
            Some(Self { root, oids, planning: PhantomData })
        }
    }

    /// For the hooks, which see every query. It calls nothing in the server.
    ///
    /// # Safety
    ///
    /// `root` lasts for `'p`.
    #[inline]
    pub unsafe fn if_ours(root: *mut PlannerInfo) -> Option<Self> {
        // SAFETY: the list holds such items.
        unsafe {
            let dependencies = (*root).glob.as_ref()?.invalItems.as_mut()?;
            let Installed { oids, mark } = INSTALLED.0.get()?;
            let cache: i32 = PROCOID as _;
            let mut items =
                (1..).map_while(|number| numbered::<pg_sys::PlanInvalItem>(dependencies, number));
            let has_mark = items.any(|item| item.cacheId == cache && item.hashValue == mark);
            has_mark.then_some(Self { root, oids, planning: PhantomData })
        }
    }

    pub fn ours(&self, expr: Expr<'p>) -> Option<Call<'p>> {
        let Shape::Call { function, arguments, collation } = expr.shape() else { return None };
        let index = self.oids.iter().position(|&oid| oid == function)?;
        Some(Call { function: FUNCTIONS[index].0, arguments, collation })
    }

    /// `None` if the function is missing, or the user may not call it.
    pub fn call(
        &self,
        function: Function,
        arguments: &[Expr<'p>],
        collation: Collation,
    ) -> Option<Expr<'p>> {
        let (first, rest) = arguments.split_first()?;
        self.may_call(function)
            .then(|| first.pass_to(self.oids[function as usize], rest, collation))
    }

    /// The plan is made again if the answer could change.
    pub fn may_call(&self, function: Function) -> bool {
        let oid = self.oids[function as usize];
        if oid == Oid::INVALID {
            return false;
        }
        // SAFETY: the root is live and has a `glob`. The invalid role stands for PUBLIC.
        unsafe {
            pg_sys::record_plan_function_dependency(self.root, oid);
            if compat::may_execute(Oid::INVALID, oid) {
                return true;
            }
            (*(*self.root).glob).dependsOnRole = true;
            compat::may_execute(pg_sys::GetUserId(), oid)
        }
    }

    /// Evaluates what is constant.
    pub fn fold(&self, expr: Expr<'p>) -> Expr<'p> {
        // SAFETY: the root is live, here and below.
        unsafe { Expr::new(pg_sys::eval_const_expressions(self.root, expr.raw())) }
    }

    /// Also evaluates `now()` and parameters, as far as they are known. Good for estimates only.
    pub fn guess(&self, expr: Expr<'p>) -> Expr<'p> {
        // SAFETY: as above.
        unsafe { Expr::new(pg_sys::estimate_expression_value(self.root, expr.raw())) }
    }

    pub fn boolean(&self, value: bool) -> Expr<'p> {
        // SAFETY: it only allocates.
        unsafe { Expr::new(pg_sys::makeBoolConst(value, false)) }
    }

    pub fn ulid(&self, id: Ulid) -> Expr<'p> {
        let datum =
            pgrx::Uuid::from_bytes(id.0.to_be_bytes()).into_datum().expect("it is not NULL");
        // SAFETY: the datum is a uuid in the planner's memory.
        unsafe { Expr::new(pg_sys::makeConst(UUIDOID, -1, Oid::INVALID, 16, datum, false, false)) }
    }

    pub(super) fn entry(&self, table: u32) -> Option<&'p pg_sys::RangeTblEntry> {
        // SAFETY: a query's range table holds such entries.
        unsafe { numbered((*(*self.root).parse).rtable, table) }
    }

    /// A LIMIT, a cursor or an EXISTS may stop early, and so may a semi-join or an anti-join.
    pub fn wants_all_rows(&self) -> bool {
        use pg_sys::JoinType::{JOIN_ANTI, JOIN_SEMI};
        // SAFETY: the root is live, and the list holds such structs.
        unsafe {
            let joins = items::<pg_sys::SpecialJoinInfo>((*self.root).join_info_list);
            let stops_early =
                joins.iter().any(|&join| matches!((*join).jointype, JOIN_SEMI | JOIN_ANTI));
            (*self.root).tuple_fraction <= 0.0 && !stops_early
        }
    }

    pub fn is_security_barrier(&self, table: u32) -> bool {
        self.entry(table)
            .is_some_and(|it| it.rtekind == RTEKind::RTE_SUBQUERY && it.security_barrier)
    }

    /// The sub-selects that are planned so far, at any level, up to this number.
    fn planned(&self, last: usize) -> impl Iterator<Item = &'p PlannerInfo> {
        // SAFETY: the list holds a root, or null, for each.
        unsafe {
            items::<PlannerInfo>((*(*self.root).glob).subroots)
                .into_iter()
                .take(last)
                .filter_map(|it| it.as_ref())
        }
    }

    /// Whether the expression gives the same value however often it runs. Any sub-select inside one of
    /// its own was planned before that one.
    pub fn is_repeatable(&self, expr: Expr<'p>) -> bool {
        // SAFETY: this only walks the tree.
        let is_volatile =
            |root: &PlannerInfo| unsafe { pg_sys::contain_volatile_functions(root.parse.cast()) };
        !expr.is_volatile() && !self.planned(expr.last_subplan()).any(is_volatile)
    }

    /// Whether the expression that is being simplified is surely this level's own. PostgreSQL also
    /// passes this level's root with a table's constraints, once it has made the relations, and with
    /// the condition of an EXISTS, once it has planned that with an empty target list.
    pub fn is_simplifying_itself(&self) -> bool {
        let mut below = self.planned(usize::MAX).filter(|it| it.parent_root == self.root);
        // SAFETY: each root is live and has a query.
        unsafe {
            (*self.root).simple_rel_array.is_null()
                && below.all(|it| !(*it.parse).targetList.is_null())
        }
    }

    /// Grouping sets need every mention of an expression to be spelt alike, and an EXISTS may be planned
    /// between two of them.
    pub fn has_grouping_sets_and_sub_selects(&self) -> bool {
        // SAFETY: the root has a query.
        let query = unsafe { &*(*self.root).parse };
        !query.groupingSets.is_null() && query.hasSubLinks
    }
}
