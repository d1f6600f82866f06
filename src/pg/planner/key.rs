//! A column of IDs: how it spells them, what decodes them, and the bounds of a range of them.

use pgrx::pg_sys::UUIDOID;

use super::sys::{Column, Expr, Function, Operation, PlannerInfo};
use super::trust::{self, Check};
use crate::id::Ulid;
use crate::pg::sys::collation::Collation;
use crate::search::{Bound, Comparison, Search, Side, Spelling, Test};

/// What a function gives of an ID.
#[derive(Clone, Copy, PartialEq)]
pub enum Decoded {
    Time,
    /// NULL for a UUID of any other version than 7, or for text that is no valid bet UID.
    TimeOrNull,
    Service,
    Ulid,
}

#[derive(Clone)]
pub struct Key<'p> {
    pub column: Column<'p>,
    /// Text with no check is taken for bet UIDs, of which `bet_uid_within` and `bet_uid_time_or_null` need no proof.
    pub spelling: Spelling,
    /// Whether every value that the query can see has that spelling. The decoders forgive case and blanks,
    /// so in any other column a range of keys would miss rows.
    pub is_checked: bool,
}

impl<'p> Key<'p> {
    pub fn of(root: &PlannerInfo<'p>, column: Column<'p>) -> Self {
        if column.kind == UUIDOID {
            return Self { column, spelling: Spelling::Uuid, is_checked: true };
        }
        let mut checks = trust::checks(root, column);
        checks.retain(Check::holds);
        let spelling = spelling_by(&checks);
        Self { column, is_checked: spelling.is_some(), spelling: spelling.unwrap_or(Spelling::Bet) }
    }

    /// As it would be with the usual CHECK for this decoder, if it has none.
    pub fn checked_for(self, decoder: Function) -> Self {
        let spelling = match decoder {
            _ if self.is_checked => return self,
            Function::TextTime => Spelling::Text { prefix: Vec::new(), lowercase: false },
            _ => Spelling::Bet,
        };
        Self { spelling, is_checked: true, ..self }
    }

    /// What the function gives, if it reads every value of the column without an error.
    pub fn decoded_by(&self, function: Function) -> Option<Decoded> {
        let decoder = self.decoders().iter().find(|decoder| decoder.0 == function)?;
        Some(decoder.1)
    }

    fn decoders(&self) -> &'static [(Function, Decoded)] {
        use {Decoded::*, Function::*};
        match self.spelling {
            _ if !self.is_checked => &[(BetTimeOrNull, TimeOrNull)],
            Spelling::Uuid => &[(UuidTime, Time), (Version7Time, TimeOrNull)],
            Spelling::Text { .. } => &[(TextTime, Time), (QuietTime, Time)],
            Spelling::Bet => &[
                (BetTime, Time),
                (BetTimeOrNull, Time),
                (TextTime, Time),
                (QuietTime, Time),
                (BetService, Service),
                (QuietService, Service),
                (BetUlid, Decoded::Ulid),
            ],
        }
    }

    /// What the keys pass that have a time, for [`Decoded::TimeOrNull`].
    pub fn has_time(&self) -> Test<Expr<'p>> {
        if self.spelling == Spelling::Uuid { Test::Version7 } else { Test::ValidBetUid }
    }

    /// Whether the values that have its spelling sort by service and time in this collation.
    pub fn keeps_order_in(&self, collation: Collation) -> bool {
        self.spelling.is_lowercase().is_none_or(|lowercase| collation.keeps_order(lowercase))
    }

    /// Whether all the values that this search passes sort so.
    pub fn is_in_order(&self, search: &Search<Expr<'p>>, collation: Collation) -> bool {
        (self.is_checked || search.skips_timeless()) && self.keeps_order_in(collation)
    }

    /// The bounds of a search as comparisons of the column. There is no answer if the search has several
    /// prefixes, or if a function may not be called.
    ///
    /// ```text
    /// bet_uid_service(id) = s       id >= _bet_uid_key(s, the least ULID)
    /// bet_uid_time(id) < t          id <= _bet_uid_key(s, _bet_uid_before(t, false))
    /// ```
    pub fn bounds(
        &self,
        root: &PlannerInfo<'p>,
        search: &Search<Expr<'p>>,
        collation: Collation,
    ) -> Option<Vec<Operation<'p>>> {
        let comparison = |Bound { side, service, ulid }| {
            let (how, extreme) = match side {
                Side::Lower => (Comparison::AtLeast, Ulid(0)),
                Side::Upper => (Comparison::AtMost, Ulid(u128::MAX)),
            };
            let ulid = ulid.unwrap_or_else(|| root.ulid(extreme));
            let key = match &self.spelling {
                Spelling::Uuid => ulid,
                Spelling::Text { prefix, lowercase } => root.call(
                    Function::TextKey,
                    &[root.text(prefix), ulid, root.boolean(*lowercase)],
                    collation,
                )?,
                Spelling::Bet => root.call(Function::BetKey, &[service?, ulid], collation)?,
            };
            Some(self.column.expr.compare(how, root.fold(key), self.column.kind, collation))
        };
        search.bounds().into_iter().map(comparison).collect()
    }
}

/// The one spelling that these checks of a text column allow.
pub fn spelling_by(checks: &[Check]) -> Option<Spelling> {
    use Function::*;
    let has = |function| checks.iter().any(|check| check.call.function == function);
    if has(IsBetUid) || [LengthOk, CaseOk, SeparatorOk, CharactersOk, RangeOk].into_iter().all(has)
    {
        return Some(Spelling::Bet);
    }
    checks.iter().filter(|check| check.call.function == IsUlidKey).find_map(|check| {
        let (prefix, lowercase) = check.call.prefix_and_lowercase.as_ref()?;
        Spelling::text(prefix, *lowercase)
    })
}
