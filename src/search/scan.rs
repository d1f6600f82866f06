//! The rows of a search of several ranges, in the order that the query wants.

use serde::{Deserialize, Serialize};

use super::index::Index;
use super::merge::Merge;
use super::ranges::Ranges;
use super::row::{self, Row};
use super::share::Share;
use super::walk::{Batch, Walk};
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

/// What a scan gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Found {
    /// The query may or may not see it.
    Row(Row),
    /// The index is at the entry of a row that the query sees.
    Entry,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    SeekNulls,
    Nulls,
    /// One entry at a time, in the order of the index. The rows that need a visit to the table start a batch.
    IndexOnly,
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
    /// The rows that [`Stage::IndexOnly`] has put off.
    doubtful: Vec<Row>,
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
            walk: Walk::new(Ranges::new(
                search,
                spelling,
                order.is_some_and(|order| order.descending),
            )),
            merge: None,
            rows: Vec::new(),
            doubtful: Vec::new(),
            next_batch: Batch { size, last_service: u128::MAX, checks_rows: false },
            largest_batch,
            memory,
        }
    }

    /// Has a new scan give only this share of its rows. It must have no order to keep.
    pub fn keep_to(&mut self, share: Share) {
        assert!(!self.is_sorted);
        self.walk = Walk::new(self.walk.ranges().within(&share.ulids()));
        if share.number > 0 {
            self.stages.retain(|&stage| stage != Stage::SeekNulls && stage != Stage::Nulls);
        }
    }

    /// Has a new scan give [`Found::Entry`] where it can. It must have no order to keep.
    pub fn skip_table(&mut self) {
        assert!(!self.is_sorted);
        self.stages.push(Stage::IndexOnly);
    }

    #[inline(always)]
    pub fn next(&mut self, index: &mut impl Index) -> Option<Found> {
        if self.stages.last() == Some(&Stage::IndexOnly) {
            if self.find_all_visible(index) {
                return Some(Found::Entry);
            }
            self.stages.pop();
        }
        self.next_row(index).map(Found::Row)
    }

    /// Takes the rows that would come next and lie on this page.
    pub fn rest_of_page(&mut self, page: u32) -> impl ExactSizeIterator<Item = Row> {
        let count = self.rows.iter().rev().take_while(|row| row.page() == page).count();
        self.rows.drain(self.rows.len() - count..).rev()
    }

    /// For a scan that does not skip the table.
    #[inline(never)]
    pub fn next_row(&mut self, index: &mut impl Index) -> Option<Row> {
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
                Stage::IndexOnly | Stage::Nulls | Stage::Merge => {}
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

    /// Moves the index to the next wanted entry whose row needs no visit. It gives up once a whole batch needs one.
    #[inline(always)]
    fn find_all_visible(&mut self, index: &mut impl Index) -> bool {
        while let Some(row) = self.walk.next_row(index) {
            if index.is_all_visible() {
                return true;
            }
            self.doubtful.push(row);
            if self.doubtful.len() + 1 == self.largest_batch {
                break;
            }
        }
        false
    }

    #[inline]
    fn next_by_time(&mut self, index: &mut impl Index) -> Option<Row> {
        let walk = &mut self.walk;
        self.merge.get_or_insert_with(|| Merge::new(walk, index, self.memory)).next(walk, index)
    }

    #[inline(never)]
    fn walk_into_batch(&mut self, index: &mut impl Index) {
        let batch = self.next_batch;
        self.rows.append(&mut std::mem::take(&mut self.doubtful));
        let room = Batch { size: batch.size.saturating_sub(self.rows.len()).max(1), ..batch };
        if let Some(rest) = self.walk.read(index, room, |_, row| self.rows.push(row)) {
            self.walk.resume(rest);
            let is_too_large = batch.size == self.largest_batch && !self.is_sorted;
            self.stages.push(if is_too_large { Stage::MergeIntoBatches } else { Stage::Walk });
        }
        index.release();
        let size = (BATCH_GROWTH * batch.size).clamp(SMALL_BATCH, self.largest_batch);
        self.next_batch = Batch { size, checks_rows: false, ..batch };
        self.arrange_batch();
    }

    #[inline(never)]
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

    /// With no order to keep, the services share each visit to a page.
    fn arrange_batch(&mut self) {
        if !self.is_sorted {
            row::sort(&mut self.rows);
        }
        self.rows.reverse();
    }
}
