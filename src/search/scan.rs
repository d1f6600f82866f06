//! The rows of a search of several ranges, in the order that the query wants.

use serde::{Deserialize, Serialize};

use super::merge::Merge;
use super::ranges::Ranges;
use super::walk::{Batch, Index, Row, Walk};
use super::{Order, Search, Sequence, Spelling, Value};

/// Unless the query takes all rows, a walk's first batch is one key and the next ones start from this many.
/// So a LIMIT reads little more than it needs.
const SMALL_BATCH: usize = 8;
const BATCH_GROWTH: usize = 2;
/// Sorting a batch cannot be cancelled, so it is kept short whatever the memory allows.
const LARGEST_BATCH: usize = 1 << 20;

/// What the query wants of the scan.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Demand {
    Sorted(Order),
    /// In any order, and it may stop early.
    SomeRows,
    AllRows,
}

impl Demand {
    pub fn order(self) -> Option<Order> {
        if let Self::Sorted(order) = self { Some(order) } else { None }
    }
}

#[derive(Clone, Copy)]
enum Stage {
    SeekNulls,
    Nulls,
    /// Batches in the order of the index.
    Walk,
    /// One row at a time, in the order of time.
    Merge,
    /// Batches in the order of time, for a search that does not fit into memory. Each further batch of
    /// whole services would visit the same pages of the table again, while rows of one time mostly lie together.
    MergeIntoBatches,
}

pub struct Scan {
    /// Those that are left, with the current one last.
    stages: Vec<Stage>,
    is_sorted: bool,
    walk: Walk,
    merge: Option<Merge>,
    /// The rows to give next, with the first one last.
    rows: Vec<Row>,
    next_batch: Batch,
    largest_batch: usize,
    memory: usize,
}

impl Scan {
    /// The scan keeps about `memory` bytes of entries, and at least a few for each service.
    pub fn new(search: &Search<Value>, spelling: &Spelling, demand: Demand, memory: usize) -> Self {
        let order = demand.order();
        let is_by_time = order.is_some_and(|order| order.sequence == Sequence::ByTime);
        let keys = if is_by_time { Stage::Merge } else { Stage::Walk };
        let stages = match order {
            _ if !search.0.is_empty() => vec![keys],
            Some(Order { nulls_first: true, .. }) => vec![keys, Stage::Nulls, Stage::SeekNulls],
            _ => vec![Stage::Nulls, Stage::SeekNulls, keys],
        };
        let largest_batch = (memory / size_of::<Row>()).clamp(SMALL_BATCH, LARGEST_BATCH);
        // One large batch visits each page of the table once.
        let size = if demand == Demand::AllRows { largest_batch } else { 1 };
        Self {
            stages,
            is_sorted: order.is_some(),
            walk: Walk::new(Ranges::new(search, spelling, order.is_some_and(|it| it.descending))),
            merge: None,
            rows: Vec::new(),
            next_batch: Batch { size, last_service: u128::MAX, checks_rows: false },
            largest_batch,
            memory,
        }
    }

    #[inline]
    pub fn next(&mut self, index: &mut impl Index) -> Option<Row> {
        loop {
            if let Some(row) = self.rows.pop() {
                return Some(row);
            }
            let stage = *self.stages.last()?;
            let row = match stage {
                Stage::Nulls => index.next().map(|(_, row)| row),
                Stage::Merge => self.next_by_time(index),
                _ => None,
            };
            if row.is_some() {
                return row;
            }
            self.stages.pop();
            match stage {
                Stage::SeekNulls => index.seek_nulls(),
                Stage::Walk => self.walk_into_batch(index),
                Stage::MergeIntoBatches => self.merge_into_batch(index),
                Stage::Nulls | Stage::Merge => {}
            }
        }
    }

    /// Tells the scan that the last row it gave is dead to every query. More such rows are likely to follow.
    pub fn found_dead(&mut self) {
        match (self.stages.last(), &mut self.merge) {
            (Some(Stage::Merge), Some(merge)) => merge.found_dead(),
            _ => self.next_batch.checks_rows = true,
        }
    }

    #[inline]
    fn next_by_time(&mut self, index: &mut impl Index) -> Option<Row> {
        let walk = &mut self.walk;
        self.merge.get_or_insert_with(|| Merge::new(walk, index, self.memory)).next(walk, index)
    }

    fn walk_into_batch(&mut self, index: &mut impl Index) {
        let batch = self.next_batch;
        if let Some(rest) = self.walk.read(index, batch, |entry| self.rows.push(entry.row)) {
            self.walk.resume(rest);
            let is_too_large = batch.size == self.largest_batch && !self.is_sorted;
            self.stages.push(if is_too_large { Stage::MergeIntoBatches } else { Stage::Walk });
        }
        index.release();
        let size = (BATCH_GROWTH * batch.size).clamp(SMALL_BATCH, self.largest_batch);
        self.next_batch = Batch { size, checks_rows: false, ..batch };
        self.arrange_batch();
    }

    fn merge_into_batch(&mut self, index: &mut impl Index) {
        while let Some(row) = self.next_by_time(index) {
            self.rows.push(row);
            if self.rows.len() == self.largest_batch {
                self.stages.push(Stage::MergeIntoBatches);
                break;
            }
        }
        self.arrange_batch();
    }

    /// With no order to keep, the services share each visit to a page. A service's rows are mostly in
    /// order already, and the stable sort merges such runs.
    fn arrange_batch(&mut self) {
        if !self.is_sorted {
            self.rows.sort();
        }
        self.rows.reverse();
    }
}
