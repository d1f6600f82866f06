//! Finds what PostgreSQL would do without us, and holds each path of ours against that. `search::Rival` and
//! `search::HashJoin` have the arithmetic.

use super::sys::{self, Index, IndexClause, Outer, Restriction, Source, Table};
use crate::search::{HashJoin, Reads, Rival};

/// A table with more partitions than this is not short, and adding them up would slow the planning.
const MOST_MEMBERS: usize = 16;

/// For the paths that take values from one set of other tables.
pub struct Rivals<'p> {
    pub outer: Outer<'p>,
    pub joins: Vec<Restriction<'p>>,
    scan: Rival,
    /// `None` if the join has to be a nested loop, or if PostgreSQL has such a loop of its own.
    hash_join: Option<HashJoin>,
}

impl<'p> Rivals<'p> {
    /// `others` are the restrictions that are not ours.
    pub fn new(outer: Outer<'p>, indexes: &[Index<'p>], others: &[Restriction<'p>]) -> Self {
        let table = outer.table();
        let joins = outer.joins();
        let share = outer.least_read();
        let rows = share * table.tuples();

        let clauses = indexes.iter().flat_map(|index| index.clauses(others));
        let scan = if share < 1.0 {
            match clauses.filter_map(|clause| least_if_unknown(table, &clause)).reduce(f64::min) {
                Some(least) => Rival::Guessed { rows, least: rows * least },
                None => Rival::Known { rows },
            }
        } else {
            Rival::WholeTable
        };

        let could_hash = !outer.is_least() && joins.iter().any(|join| join.is_equijoin());
        let hash_join = (could_hash && share >= Outer::least(table).least_read())
            .then(|| HashJoin { rows, most_turns: outer.others().map(most_rows).product() });
        Self { outer, joins, scan, hash_join }
    }

    /// For a path that is steered by these restrictions, of which `on_time` test the time itself.
    pub fn allow(
        &self,
        index: Index<'p>,
        reads: Reads,
        used: &[Restriction<'p>],
        on_time: &[Restriction<'p>],
    ) -> bool {
        let has_join = |restrictions: &[Restriction<'p>]| {
            self.joins.iter().any(|join| restrictions.contains(join))
        };
        // It would read the same rows again in each turn of the loop.
        if !self.outer.is_least() && !has_join(used) {
            return false;
        }
        let beats_hash_join =
            self.hash_join.is_none_or(|join| join.allows(reads, has_join(on_time)));
        let is_allowed = self.scan.allows(reads) && beats_hash_join;
        if !is_allowed {
            sys::debug(|| {
                let (name, Self { scan, hash_join, .. }) =
                    (sys::names::relation(index.oid().into()), self);
                format!(
                    "bet_uid offers no path on {name}: {reads:?} against {scan:?} and {hash_join:?}"
                )
            });
        }
        is_allowed
    }
}

/// If the clause's value is not known yet: the least that it may pass, as a share of PostgreSQL's guess.
fn least_if_unknown<'p>(table: Table<'p>, clause: &IndexClause<'p>) -> Option<f64> {
    if table.root().guess(clause.value()?).is_constant() {
        None
    } else if clause.is_equality() {
        Some(sys::rarest_over_average(table, clause.column().expr()))
    } else {
        Some(0.0)
    }
}

/// How many rows a table gives at most, whatever its filters pass.
fn most_rows(table: Table) -> Option<f64> {
    match table.source() {
        _ if table.has_members() => {
            let members = Some(table.members()).filter(|members| members.len() <= MOST_MEMBERS)?;
            members.into_iter().map(most_rows).sum()
        }
        Source::Stored if table.is_looked_up() => Some(1.0),
        Source::Stored | Source::WrittenOut => Some(table.tuples()),
        Source::Limited(rows) => Some(rows),
        Source::Other => None,
    }
}
