//! A column of IDs: how it spells them, what decodes them, and the bounds of a range of them.

use pgrx::pg_sys::UUIDOID;

use super::sys::{Column, Comparison, Expr, Function, Operation, Query};
use super::trust;
use crate::id::Ulid;
use crate::pg::collation::Collation;
use crate::search::{Bound, Search, Side, Spelling};

/// What a function gives of an ID.
#[derive(Clone, Copy, PartialEq)]
pub enum Decoded {
    Time,
    /// NULL for any other version.
    Version7Time,
    Service,
    Ulid,
}

#[derive(Clone)]
pub struct Key<'p> {
    pub column: Column<'p>,
    /// Text with no check is taken for bet UIDs, of which `bet_uid_within` needs no proof.
    pub spelling: Spelling,
    /// Whether every value that the query can see has that spelling. The decoders forgive case and blanks,
    /// so in any other column a range of keys would miss rows.
    pub is_checked: bool,
}

impl<'p> Key<'p> {
    pub fn of(query: &Query<'p>, expr: Expr<'p>) -> Option<Self> {
        use Function::*;
        let column = expr.column()?;
        if column.kind == UUIDOID {
            return Some(Self { column, spelling: Spelling::Uuid, is_checked: true });
        }
        let holding = trust::checks(query, column).into_iter().filter(trust::Check::holds);
        let checks: Vec<_> = holding.map(|check| check.call).collect();
        let has = |function| checks.iter().any(|check| check.function == function);
        let is_bet = has(IsBetUid)
            || [LengthOk, CaseOk, SeparatorOk, CharactersOk, RangeOk].into_iter().all(has);
        let mut as_text =
            checks.iter().filter(|check| check.function == IsUlidKey).filter_map(|check| {
                let (prefix, lowercase) = check.prefix_and_lowercase.as_ref()?;
                Spelling::text(prefix, *lowercase)
            });
        let spelling = if is_bet { Some(Spelling::Bet) } else { as_text.next() };
        Some(Self {
            column,
            is_checked: spelling.is_some(),
            spelling: spelling.unwrap_or(Spelling::Bet),
        })
    }

    /// The functions that read every value of the column without an error.
    pub fn decoders(&self) -> &'static [(Function, Decoded)] {
        use {Decoded::*, Function::*};
        match self.spelling {
            _ if !self.is_checked => &[],
            Spelling::Uuid => &[(UuidTime, Time), (Function::Version7Time, Decoded::Version7Time)],
            Spelling::Text { .. } => &[(TextTime, Time), (QuietTime, Time)],
            Spelling::Bet => &[
                (BetTime, Time),
                (TextTime, Time),
                (QuietTime, Time),
                (BetService, Service),
                (QuietService, Service),
                (BetUlid, Decoded::Ulid),
            ],
        }
    }

    /// Whether its values sort by service and time in this collation.
    pub fn keeps_order_in(&self, collation: Collation) -> bool {
        self.is_checked && self.spelling.is_lowercase().is_none_or(|it| collation.keeps_order(it))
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
        query: &Query<'p>,
        search: &Search<Expr<'p>>,
        collation: Collation,
    ) -> Option<Vec<Operation<'p>>> {
        let comparison = |Bound { side, service, ulid }| {
            let (how, extreme) = match side {
                Side::Lower => (Comparison::AtLeast, Ulid(0)),
                Side::Upper => (Comparison::AtMost, Ulid(u128::MAX)),
            };
            let ulid = ulid.unwrap_or_else(|| query.ulid(extreme));
            let key = match &self.spelling {
                Spelling::Uuid => ulid,
                Spelling::Text { prefix, lowercase } => query.call(
                    Function::TextKey,
                    &[query.text(prefix), ulid, query.boolean(*lowercase)],
                    collation,
                )?,
                Spelling::Bet => query.call(Function::BetKey, &[service?, ulid], collation)?,
            };
            Some(self.column.expr.compare(how, query.fold(key), self.column.kind, collation))
        };
        search.bounds().into_iter().map(comparison).collect()
    }
}
