//! Which of a query's sort keys an index on the ID can give.
//!
//! `ORDER BY ulid_time(id)` is the index's own order, and so is `ORDER BY bet_uid_time(id)` within
//! one service. Across services it takes a merge.

use serde::{Deserialize, Serialize};

use super::Part;

#[derive(Clone, Copy, Debug)]
pub struct SortKey {
    pub part: Part,
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sequence {
    /// By service, then by time.
    ByKey,
    /// By time, then by service.
    ByTime,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub sequence: Sequence,
    pub descending: bool,
    pub nulls_first: bool,
}

impl Order {
    /// The order that gives most of the keys, and how many it gives. All the parts of an ID are NULL
    /// together, so only the first key's place for NULLs matters.
    pub fn giving(keys: &[SortKey], has_one_prefix: bool) -> Option<(Self, usize)> {
        let &SortKey { part, descending, nulls_first } = keys.first()?;
        let by_time = part == Part::Time && !has_one_prefix;
        let sequence = if by_time { Sequence::ByTime } else { Sequence::ByKey };
        // After the time, either sequence sorts by service and then by the rest, as the ID does.
        let count = keys.iter().take_while(|key| key.descending == descending).count();
        Some((Self { sequence, descending, nulls_first }, count))
    }
}
