//! Tells EXPLAIN why a key is not used, where the user can cure the cause. It names no value of a table.

use super::conditions::Conditions;
use super::key::{Decoded, Key, spelling_by};
use super::matching::Match;
use super::paths::useful_joins;
use super::recognise::{Decoder, Reader};
use super::sys::{
    Column, Explain, Function, Index, IndexColumn, Owner, Partitioned, Table, names, setting,
};
use super::trust::{self, Check};
use crate::search::Spelling;

struct Cause {
    because: String,
    cure: String,
}

/// A key that the query would use, if nothing were in the way.
struct Wanted<'a, 'p> {
    table: Table<'p>,
    /// As it would be with the CHECK that the query needs.
    key: Key<'p>,
    /// Read as if every text column had that CHECK.
    conditions: &'a Conditions<'p>,
}

pub fn why_no_key(table: Table) {
    let Some(explain) = Explain::running() else { return };
    let reader = Reader { assumes_checks: true, ..Reader::new(table) };
    let indexes = Index::all(table);
    let restrictions = [table.filters(), useful_joins(reader, &indexes)].concat();
    let conditions = Conditions::read(reader, &restrictions);

    let notice = wanted_keys(reader, &conditions).into_iter().find_map(|key| {
        let wanted = Wanted { table, key, conditions: &conditions };
        if indexes
            .iter()
            .flat_map(|index| index.columns())
            .any(|column| decodes(reader, column, &wanted.key))
        {
            return None;
        }
        let Cause { because, cure } = wanted.cause(&indexes)?;
        let table = wanted.table_name();
        let column = wanted.column_name();
        Some((
            format!("this time query cannot use the key {column} of {table}, because {because}"),
            cure,
        ))
    });
    let denied = || {
        let signature = names::signature(table.root(), table.root().denied()?);
        let user = names::current_user();
        Some((
            format!("this time query cannot use a key, because {user} may not call {signature}"),
            format!(
                "As that function's owner, run: GRANT EXECUTE ON FUNCTION {signature} TO {user};"
            ),
        ))
    };
    if let Some((message, hint)) = notice.or_else(denied) {
        explain.notice(message, hint);
    }
}

fn wanted_keys<'p>(reader: Reader<'p>, conditions: &Conditions<'p>) -> Vec<Key<'p>> {
    let filtering =
        conditions.ours.iter().filter(|condition| !condition.meaning.search.limits_nothing());
    let decoders =
        reader.table.sort_expressions(0).into_iter().filter_map(|expr| Decoder::of(reader, expr));
    // No index can place the keys that have no time, so a sort of such a column needs a filter too.
    let can_sort = |decoder: &Decoder| decoder.is_time() && decoder.decoded == Decoded::Time;
    let sorted_by = decoders.filter(can_sort).map(|decoder| decoder.key);
    filtering.map(|condition| condition.meaning.key.clone()).chain(sorted_by).collect()
}

/// An index on the decoded value needs no key.
fn decodes<'p>(reader: Reader<'p>, column: IndexColumn<'p>, key: &Key<'p>) -> bool {
    Decoder::of(reader, column.expr())
        .is_some_and(|decoder| decoder.key.column.number == key.column.number)
}

impl<'p> Wanted<'_, 'p> {
    fn column(&self) -> Column<'p> {
        self.key.column
    }

    fn column_name(&self) -> String {
        names::column(self.table.oid(), self.column().number)
    }

    /// The table, and then those that it is a partition of.
    fn levels(&self) -> impl Iterator<Item = Table<'p>> {
        let parent =
            |table: &Table<'p>| table.parent().and_then(Partitioned::of).map(Partitioned::table);
        std::iter::successors(Some(self.table), parent)
    }

    /// What is done to a partitioned table is done to all its partitions.
    fn table_to_alter(&self) -> Table<'p> {
        self.levels().last().unwrap_or(self.table)
    }

    /// A partition may have inherited the constraint of this name, or have got it itself.
    fn highest_with(&self, constraint: &str) -> Table<'p> {
        let has_it = |table: &Table| {
            let calls = table.root().check_calls(Owner::Table(table.oid()));
            calls.iter().any(|call| names::constraint(call.constraint) == constraint)
        };
        self.levels().take_while(has_it).last().unwrap_or(self.table)
    }

    fn table_name(&self) -> String {
        names::relation(self.table_to_alter().oid())
    }

    fn cause(&self, indexes: &[Index<'p>]) -> Option<Cause> {
        if !setting::is_on() {
            let because = "our planner support is off".into();
            return Some(Cause { because, cure: "Run: SET bet_uid.planner_support = on;".into() });
        }
        let lacks_check =
            self.key.is_checked && !Key::of(self.table.root(), self.column()).is_checked;
        match lacks_check {
            true if self.holds_other_ids() => None,
            true => self.no_check(),
            false => self.no_index(indexes),
        }
    }

    /// A query that uses `bet_uid_time_or_null` shows that the column can have no CHECK.
    fn holds_other_ids(&self) -> bool {
        let mut conditions = self.conditions.ours.iter();
        conditions.any(|condition| {
            condition.column() == self.column().number && condition.meaning.search.skips_timeless()
        })
    }

    fn no_check(&self) -> Option<Cause> {
        let checks = trust::checks(self.table.root(), self.column());
        let validated: Vec<_> =
            checks.iter().filter(|check| check.call.is_validated).cloned().collect();
        if spelling_by(&validated).is_some()
            && let Some(validator) = validated.iter().find_map(|check| check.waits_for)
        {
            let because = "a transaction that is no younger than its CHECK is still open".into();
            let older = format!("age(backend_xid) >= age('{}'::xid)", validator.number());
            let cure = format!(
                "End this transaction, and wait for any that this query lists: SELECT pid, xact_start FROM pg_stat_activity WHERE {older};"
            );
            return Some(Cause { because, cure });
        }
        match checks.iter().find(|check| !check.call.is_validated) {
            Some(check) if spelling_by(&checks).is_some() => Some(self.not_validated(check)),
            // We cannot search by its prefix, and a check for another would refuse every new row.
            _ if checks.iter().any(|check| check.call.function == Function::IsUlidKey) => None,
            _ if self.table.is_materialized_view() => None,
            _ => Some(self.missing_check()),
        }
    }

    fn not_validated(&self, check: &Check) -> Cause {
        let name = names::constraint(check.call.constraint);
        let owner = match check.owner {
            Owner::Domain(domain) => format!("DOMAIN {}", names::domain(domain)),
            Owner::Table(_) => format!("TABLE {}", names::relation(self.highest_with(&name).oid())),
        };
        Cause {
            because: format!("its constraint {name} is not validated"),
            cure: format!("As the owner, run: ALTER {owner} VALIDATE CONSTRAINT {name};"),
        }
    }

    fn missing_check(&self) -> Cause {
        let (function, first) = match self.key.spelling {
            Spelling::Bet => (
                Function::IsBetUid,
                "If the column also holds other IDs, use bet_uid_time_or_null.",
            ),
            _ => (
                Function::IsUlidKey,
                "If the IDs have a prefix or are lowercase, give is_ulid_key those arguments too. For bet UIDs, use is_bet_uid.",
            ),
        };
        let call =
            format!("{}({})", names::function(self.table.root(), function), self.column_name());
        let table = self.table_name();
        Cause {
            because: format!("it has no CHECK ({call})"),
            cure: format!(
                "{first} Make sure that every row passes the check, because it at once refuses to write one that does not. As the table's owner, add it, and then validate it: ALTER TABLE {table} ADD CHECK ({call}) NOT VALID;"
            ),
        }
    }

    fn no_index(&self, indexes: &[Index<'p>]) -> Option<Cause> {
        let holds_key = |column: &IndexColumn| {
            column.held().is_some_and(|held| held.number == self.column().number)
        };
        let columns: Vec<_> =
            indexes.iter().flat_map(|index| index.columns()).filter(holds_key).collect();
        let is_usable = |&column: &IndexColumn<'p>| {
            Match::new(column, self.conditions).is_some_and(|found| {
                let can_search = found.has_one_prefix() && !found.conditions.is_empty();
                let is_in_order = column.index().is_btree()
                    && self.key.keeps_order_in(column.sorting().collation);
                can_search || is_in_order && found.leading().is_some()
            })
        };
        if columns.iter().any(is_usable) {
            return None;
        }

        let collation = self.column().expr.collation();
        let is_misordered = !self.key.keeps_order_in(collation);
        let (because, collate) = match is_misordered {
            true => (
                format!(
                    "its collation {} is not known to keep time order",
                    names::collation(collation)
                ),
                " COLLATE \"C\"",
            ),
            false => ("no suitable B-tree index starts with it".into(), ""),
        };
        // PostgreSQL cannot do that for a partitioned table.
        let concurrently = if self.table_to_alter().has_members() { "" } else { " CONCURRENTLY" };
        let table = self.table_name();
        let column = self.column_name();
        let cure = format!(
            "As the table's owner, run: CREATE INDEX{concurrently} ON {table} ({column}{collate});"
        );
        Some(Cause { because, cure })
    }
}
