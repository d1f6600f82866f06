//! Our functions, as the planner finds them in a database.

use std::cell::Cell;
use std::ffi::CStr;

use pgrx::pg_sys::SysCacheIdentifier::{PROCNAMEARGSNSP, PROCOID, TYPENAMENSP};
use pgrx::pg_sys::{
    self, ANYELEMENTOID, BOOLOID, BPCHAROID, BYTEAOID, DATEOID, Datum, INT4OID, INTERVALOID, Oid,
    TEXTOID, TIMESTAMPOID, TIMESTAMPTZOID, TSTZRANGEOID, UUIDOID,
};

use super::{Cache, Change, hooks};

macro_rules! functions {
    ($($variant:ident $name:literal $types:tt,)+) => {
        #[derive(Clone, Copy, PartialEq)]
        pub enum Function { $($variant),+ }
        const FUNCTIONS: &[(Function, &CStr, &[Oid])] = &[$((Function::$variant, $name, &$types)),+];
    };
}

functions! {
    UuidTime c"ulid_time" [UUIDOID],
    Version7Time c"ulid_v7_time" [UUIDOID],
    TextTime c"ulid_time" [TEXTOID],
    BetTime c"bet_uid_time" [TEXTOID],
    BetTimeOrNull c"bet_uid_time_or_null" [TEXTOID],
    BetService c"bet_uid_service" [TEXTOID],
    BetUlid c"bet_uid_ulid" [TEXTOID],
    UuidWithin c"ulid_within" [UUIDOID, TSTZRANGEOID],
    BetWithin c"bet_uid_within" [TEXTOID, TEXTOID, TSTZRANGEOID],
    PaddedWithin c"bet_uid_within" [BPCHAROID, TEXTOID, TSTZRANGEOID],
    QuietTime c"_bet_uid_quiet_time" [TEXTOID],
    QuietService c"_bet_uid_quiet_service" [TEXTOID],
    QuietWithin c"_bet_uid_quiet_within" [TEXTOID, TEXTOID, TSTZRANGEOID],
    QuietPaddedWithin c"_bet_uid_quiet_within" [BPCHAROID, TEXTOID, TSTZRANGEOID],
    First c"_bet_uid_first" [TSTZRANGEOID],
    Last c"_bet_uid_last" [TSTZRANGEOID],
    After c"_bet_uid_after" [TIMESTAMPTZOID, BOOLOID],
    Before c"_bet_uid_before" [TIMESTAMPTZOID, BOOLOID],
    Spans c"_bet_uid_spans" [ANYELEMENTOID, INT4OID],
    UndoZone c"_bet_uid_undo_zone" [BYTEAOID, BOOLOID],
    UndoNamedZone c"_bet_uid_undo_zone" [BYTEAOID, BOOLOID, TEXTOID],
    UndoOffset c"_bet_uid_undo_offset" [BYTEAOID, BOOLOID, INTERVALOID],
    UndoTrunc c"_bet_uid_undo_trunc" [BYTEAOID, TEXTOID],
    UndoBin c"_bet_uid_undo_bin" [BYTEAOID, INTERVALOID, BYTEAOID],
    UndoPrecision c"_bet_uid_undo_precision" [BYTEAOID],
    Earliest c"_bet_uid_earliest" [BYTEAOID],
    Latest c"_bet_uid_latest" [BYTEAOID],
    Instant c"_bet_uid_instant" [TIMESTAMPOID],
    Midnight c"_bet_uid_midnight" [DATEOID],
    Bound c"_bet_uid_bound" [TEXTOID, UUIDOID],
    BetKey c"_bet_uid_key" [TEXTOID, UUIDOID],
    TextKey c"_bet_uid_text_key" [TEXTOID, UUIDOID, BOOLOID],
    IsBetUid c"is_bet_uid" [TEXTOID],
    IsUlidKey c"is_ulid_key" [TEXTOID, TEXTOID, BOOLOID],
    LengthOk c"_bet_uid_length_ok" [TEXTOID],
    CaseOk c"_bet_uid_case_ok" [TEXTOID],
    SeparatorOk c"_bet_uid_separator_ok" [TEXTOID],
    CharactersOk c"_bet_uid_characters_ok" [TEXTOID],
    RangeOk c"_bet_uid_range_ok" [TEXTOID],
}

/// A plan that calls any of our decoders gets a dependency on this one, by which the hooks know it.
pub const MARK: Function = Function::BetTime;

#[derive(Clone, Copy, PartialEq)]
pub struct Installed {
    /// A function that is missing has the invalid OID.
    oids: [Oid; FUNCTIONS.len()],
    /// The type `bet_uid`.
    pub domain: Oid,
    /// How a plan's list of dependencies names [`MARK`].
    pub mark: u32,
}

thread_local! {
    static KNOWN: Cache<Installed> = const { Cache::new() };
    static LATEST: Cell<Option<Installed>> = const { Cell::new(None) };
}

impl Installed {
    /// Those in the schema of the running support function.
    pub fn beside(support: Oid) -> Self {
        let read = || Self::read(support);
        let installed = KNOWN.with(|known| known.get(support.to_u32(), read, |_| true));
        if LATEST.replace(Some(installed)) != Some(installed) {
            hooks::forget(Change::Everything);
        }
        installed
    }

    /// To be called when any function changes.
    pub fn forget() {
        KNOWN.with(Cache::clear);
    }

    /// As the support function last saw them. It calls nothing in the server.
    pub fn latest() -> Option<Self> {
        LATEST.get()
    }

    pub fn oid(&self, function: Function) -> Oid {
        self.oids[function as usize]
    }

    pub fn find(&self, oid: Oid) -> Option<Function> {
        Some(FUNCTIONS[self.oids.iter().position(|&ours| ours == oid)?].0)
    }

    fn read(support: Oid) -> Self {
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
                // Before an update, the schema's owner could make a function that is missing, but not in C.
                (prolang == pg_sys::ClanguageId.into()).then_some(oid)
            };
            let oids = std::array::from_fn(|index| find(&FUNCTIONS[index]).unwrap_or(Oid::INVALID));
            let mark = oids[MARK as usize].into();
            let mark = pg_sys::GetSysCacheHashValue(PROCOID as _, mark, none, none, none);
            let column = pg_sys::Anum_pg_type_oid as _;
            let name = c"bet_uid".as_ptr().into();
            let domain = pg_sys::GetSysCacheOid(TYPENAMENSP as _, column, name, schema, none, none);
            Self { oids, domain, mark }
        }
    }
}
