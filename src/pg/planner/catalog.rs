//! What the rules ask about a query as a whole: our functions, its tables' constraints, and rights.

use std::cell::Cell;
use std::ffi::CStr;
use std::ptr::null_mut;

use pgrx::pg_sys::SysCacheIdentifier::{PROCNAMEARGSNSP, PROCOID, TYPEOID};
use pgrx::pg_sys::{self, AclResult::ACLCHECK_OK, Oid, PlannerInfo};
use pgrx::pg_sys::{
    BOOLOID, BPCHAROID, DATEOID, TEXTOID, TIMESTAMPOID, TIMESTAMPTZOID, TSTZRANGEOID, UUIDOID,
};

use super::node::{Expr, Shape, items};
use crate::pg::collation::Collation;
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
    QuietTime c"_bet_uid_quiet_time" [TEXTOID],
    QuietService c"_bet_uid_quiet_service" [TEXTOID],
    UlidWithin c"ulid_within" [UUIDOID, TSTZRANGEOID],
    BetWithin c"bet_uid_within" [TEXTOID, TEXTOID, TSTZRANGEOID],
    PaddedWithin c"bet_uid_within" [BPCHAROID, TEXTOID, TSTZRANGEOID],
    First c"_bet_uid_first" [TSTZRANGEOID],
    Last c"_bet_uid_last" [TSTZRANGEOID],
    After c"_bet_uid_after" [TIMESTAMPTZOID, BOOLOID],
    Before c"_bet_uid_before" [TIMESTAMPTZOID, BOOLOID],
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

/// An extension's functions keep their OIDs for as long as its support function keeps its own.
#[derive(Clone, Copy)]
struct Installed {
    support: Oid,
    /// How a plan's list of dependencies names the support function.
    hash: u32,
    oids: [Oid; FUNCTIONS.len()],
}

static INSTALLED: ProcessLocal<Cell<Option<Installed>>> = ProcessLocal(Cell::new(None));

/// One level of a query that calls our functions. `root` is null for an expression outside a query.
pub struct Query {
    pub(super) root: *mut PlannerInfo,
    oids: [Oid; FUNCTIONS.len()],
}

impl Query {
    /// For the support function. It records the call in the plan, where [`Self::if_ours`] looks.
    ///
    /// # Safety
    ///
    /// `root` is null or live, and `support` is the OID of the running support function.
    pub unsafe fn calling(root: *mut PlannerInfo, support: Oid) -> Option<Self> {
        // SAFETY: catalog lookups with keys of the caches' types.
        unsafe {
            let installed = INSTALLED.0.get().filter(|it| it.support == support).or_else(|| {
                let (schema, none) = (pg_sys::get_func_namespace(support).into(), 0.into());
                let oids = std::array::from_fn(|index| {
                    let (_, name, types) = FUNCTIONS[index];
                    let types = pg_sys::buildoidvector(types.as_ptr(), types.len() as i32).into();
                    pg_sys::GetSysCacheOid(
                        PROCNAMEARGSNSP as i32,
                        1,
                        name.as_ptr().into(),
                        types,
                        schema,
                        none,
                    )
                });
                let hash =
                    pg_sys::GetSysCacheHashValue(PROCOID as i32, support.into(), none, none, none);
                (!oids.contains(&Oid::INVALID)).then_some(Installed { support, hash, oids })
            })?;
            INSTALLED.0.set(Some(installed));
            let root = if root.is_null() || (*root).glob.is_null() { null_mut() } else { root };
            if !root.is_null() {
                pg_sys::record_plan_function_dependency(root, support);
            }
            Some(Self { root, oids: installed.oids })
        }
    }

    /// For the hooks, which see every query. It calls nothing in the server.
    ///
    /// # Safety
    ///
    /// `root` is live.
    #[inline]
    pub unsafe fn if_ours(root: *mut PlannerInfo) -> Option<Self> {
        // SAFETY: the list holds such items.
        unsafe {
            let dependencies = (*root).glob.as_ref()?.invalItems.as_mut()?;
            let Installed { hash, oids, .. } = INSTALLED.0.get()?;
            let is_ours = |it: &*mut pg_sys::PlanInvalItem| {
                ((**it).cacheId, (**it).hashValue) == (PROCOID as i32, hash)
            };
            items(dependencies).iter().any(is_ours).then_some(Self { root, oids })
        }
    }

    /// The function, if it is one of ours, and the arguments of a call.
    pub fn ours(&self, expr: Expr) -> Option<(Function, Vec<Expr>, Collation)> {
        let Shape::Call { function, arguments, collation } = expr.shape() else { return None };
        let index = self.oids.iter().position(|&oid| oid == function)?;
        Some((FUNCTIONS[index].0, arguments, collation))
    }

    /// `None` if the user may not call the function.
    pub fn call(
        &self,
        function: Function,
        arguments: &[Expr],
        collation: Collation,
    ) -> Option<Expr> {
        self.may_call(function)
            .then(|| Expr::call(self.oids[function as usize], arguments, collation))
    }

    /// The plan is made again if the answer could change.
    pub fn may_call(&self, function: Function) -> bool {
        let (oid, mode) = (self.oids[function as usize], pg_sys::ACL_EXECUTE.into());
        // SAFETY: catalog lookups. The invalid role stands for PUBLIC.
        unsafe {
            #[cfg(any(feature = "pg14", feature = "pg15"))]
            let allows = |role| pg_sys::pg_proc_aclcheck(oid, role, mode) == ACLCHECK_OK;
            #[cfg(not(any(feature = "pg14", feature = "pg15")))]
            let allows = |role| {
                pg_sys::object_aclcheck(pg_sys::ProcedureRelationId, oid, role, mode) == ACLCHECK_OK
            };
            if !self.root.is_null() {
                pg_sys::record_plan_function_dependency(self.root, oid);
            }
            allows(Oid::INVALID) || allows(self.user())
        }
    }

    /// Whether the user could read all of the column anyway, and so may see its statistics.
    pub fn may_read(&self, table: Oid, column: &CStr) -> bool {
        let (user, mode) = (self.user(), pg_sys::ACL_SELECT.into());
        // SAFETY: catalog lookups on a table that the query has locked.
        unsafe {
            let number = pg_sys::get_attnum(table, column.as_ptr());
            (pg_sys::pg_class_aclcheck(table, user, mode) == ACLCHECK_OK
                || number > 0
                    && pg_sys::pg_attribute_aclcheck(table, number, user, mode) == ACLCHECK_OK)
                && pg_sys::check_enable_rls(table, Oid::INVALID, true)
                    != pg_sys::CheckEnableRlsResult::RLS_ENABLED as i32
        }
    }

    /// Ties the plan to the current user.
    fn user(&self) -> Oid {
        // SAFETY: a root has a `glob`.
        unsafe {
            if let Some(root) = self.root.as_mut() {
                (*root.glob).dependsOnRole = true;
            }
            pg_sys::GetUserId()
        }
    }

    /// Evaluates what is constant.
    pub fn fold(&self, expr: Expr) -> Expr {
        // SAFETY: the root may be null here.
        unsafe { Expr::new(pg_sys::eval_const_expressions(self.root, expr.raw())) }
    }

    /// Also evaluates `now()` and parameters, as far as they are known. Good for estimates only.
    pub fn guess(&self, expr: Expr) -> Expr {
        assert!(!self.root.is_null());
        // SAFETY: the root is live.
        unsafe { Expr::new(pg_sys::estimate_expression_value(self.root, expr.raw())) }
    }

    pub(super) fn entry(&self, table: u32) -> Option<&pg_sys::RangeTblEntry> {
        // SAFETY: a query's range table holds such entries.
        unsafe {
            let entries = self.root.as_ref()?.parse.as_ref()?.rtable.as_ref()?;
            let index = (1..=entries.length as u32).contains(&table).then(|| table as usize - 1)?;
            (*entries.elements.add(index)).ptr_value.cast::<pg_sys::RangeTblEntry>().as_ref()
        }
    }

    pub fn is_security_barrier(&self, table: u32) -> bool {
        self.entry(table)
            .is_some_and(|it| it.rtekind == pg_sys::RTEKind::RTE_SUBQUERY && it.security_barrier)
    }

    /// The validated checks on a column's table, through any views, each with the number that the
    /// column has in it; then those of its domains, with 0.
    pub fn checks(&self, column: Expr) -> Vec<(Expr, i16)> {
        let Shape::Column { table, number } = column.shape() else { return Vec::new() };
        let mut found = Vec::new();
        // SAFETY: catalog lookups; a type's row is read while it is pinned.
        unsafe {
            if let Some((table, number)) = self.entry(table).and_then(|entry| origin(entry, number))
            {
                found.extend(
                    validated_checks(table, Oid::INVALID).into_iter().map(|it| (it, number)),
                );
            }
            let mut domain = column.declared_type();
            while pg_sys::get_typtype(domain) as u8 == pg_sys::TYPTYPE_DOMAIN {
                pg_sys::record_plan_type_dependency(self.root, domain);
                found.extend(validated_checks(Oid::INVALID, domain).into_iter().map(|it| (it, 0)));
                let row = pg_sys::SearchSysCache1(TYPEOID as i32, domain.into());
                assert!(!row.is_null());
                domain = (*pg_sys::GETSTRUCT(row).cast::<pg_sys::FormData_pg_type>()).typbasetype;
                pg_sys::ReleaseSysCache(row);
            }
        }
        found
    }
}

/// The table and column that an entry's column comes from unchanged.
fn origin(entry: &pg_sys::RangeTblEntry, number: i16) -> Option<(Oid, i16)> {
    match entry.rtekind {
        pg_sys::RTEKind::RTE_RELATION => Some((entry.relid, number)),
        // SAFETY: the entry has a sub-query, whose plain columns are in its own range table.
        pg_sys::RTEKind::RTE_SUBQUERY => unsafe {
            let query = entry.subquery.as_ref().filter(|it| it.setOperations.is_null())?;
            let output = pg_sys::get_tle_by_resno(query.targetList, number).as_ref()?;
            let Shape::Column { table, number } = Expr::new(output.expr).shape() else {
                return None;
            };
            origin(&**items(query.rtable).get((table as usize).checked_sub(1)?)?, number)
        },
        _ => None,
    }
}

/// Of a table or of a domain; the other OID is invalid.
fn validated_checks(table: Oid, domain: Oid) -> Vec<Expr> {
    /// `pg_constraint`, and its index on these two columns. pgrx has no names for them.
    const CATALOG: Oid = Oid::from_u32(2606);
    const INDEX: Oid = Oid::from_u32(2665);
    const READ: pg_sys::LOCKMODE = pg_sys::AccessShareLock as _;

    let mut found = Vec::new();
    // SAFETY: an ordinary catalog scan. Only a check has `conbin`, which is an expression's text.
    unsafe {
        let number = |name: &CStr| pg_sys::get_attnum(CATALOG, name.as_ptr());
        let mut keys = [(c"conrelid", table), (c"contypid", domain)].map(|(name, oid)| {
            let mut key = pg_sys::ScanKeyData::default();
            let equal = pg_sys::BTEqualStrategyNumber as _;
            pg_sys::ScanKeyInit(&mut key, number(name), equal, pg_sys::F_OIDEQ.into(), oid.into());
            key
        });
        let wanted = [c"convalidated", c"conbin"].map(|name| number(name) as usize - 1);
        let catalog = pg_sys::table_open(CATALOG, READ);
        let width = (*(*catalog).rd_att).natts as usize;
        let (mut values, mut nulls) = (vec![pg_sys::Datum::null(); width], vec![true; width]);
        let scan =
            pg_sys::systable_beginscan(catalog, INDEX, true, null_mut(), 2, keys.as_mut_ptr());
        while let Some(row) = pg_sys::systable_getnext(scan).as_mut() {
            pg_sys::heap_deform_tuple(
                row,
                (*catalog).rd_att,
                values.as_mut_ptr(),
                nulls.as_mut_ptr(),
            );
            let [validated, check] = wanted;
            if values[validated].value() != 0 && !nulls[check] {
                let text = pg_sys::text_to_cstring(values[check].cast_mut_ptr());
                found.extend(Expr::new(pg_sys::stringToNode(text)).conjuncts());
            }
        }
        pg_sys::systable_endscan(scan);
        pg_sys::table_close(catalog, READ);
    }
    found
}
