//! The rows of a search across services, in the order that the query wants.

use super::merge::Merge;
use super::ranges::Ranges;
use super::walk::{Entry, Index, Row, Walk};
use super::{Order, Search, Sequence, Value};

/// Unless the query takes all rows, the first batch is small, so that a LIMIT reads little more than it needs.
const FIRST_BATCH: usize = 256;
const BATCH_GROWTH: usize = 4;
/// Sorting a batch cannot be cancelled, so it is kept short whatever the memory allows.
const LARGEST_BATCH: usize = 1 << 20;

#[derive(Clone, Copy)]
enum Stage {
    SeekNulls,
    Nulls,
    Keys,
}

pub struct Scan {
    /// Those that are left, with the current one last.
    stages: Vec<Stage>,
    sequence: Option<Sequence>,
    walk: Walk,
    merge: Option<Merge>,
    /// Without a merge, the rows to give next, with the first one last.
    batch: Vec<Row>,
    /// How many rows the next batch would take if memory allowed.
    batch_size: usize,
    memory: usize,
}

impl Scan {
    /// The scan keeps about `memory` bytes of entries, and at least a few for each service.
    pub fn new(search: &Search<Value>, order: Option<Order>, memory: usize) -> Self {
        use Stage::*;
        let stages = match order {
            _ if !search.tests.is_empty() => vec![Keys],
            Some(Order { nulls_first: true, .. }) => vec![Keys, Nulls, SeekNulls],
            _ => vec![Nulls, SeekNulls, Keys],
        };
        Self {
            stages,
            sequence: order.map(|it| it.sequence),
            walk: Walk::new(Ranges::new(search, order.is_some_and(|it| it.descending))),
            merge: None,
            batch: Vec::new(),
            batch_size: FIRST_BATCH,
            memory,
        }
    }

    /// For a query that takes every row, in any order. One large batch visits each page of the table once.
    pub fn for_all_rows(self) -> Self {
        Self { batch_size: self.largest_batch(), ..self }
    }

    fn largest_batch(&self) -> usize {
        (self.memory / size_of::<Row>()).clamp(FIRST_BATCH, LARGEST_BATCH)
    }

    #[inline]
    pub fn next(&mut self, index: &mut impl Index) -> Option<Row> {
        loop {
            let row = match self.stages.last()? {
                Stage::Keys => self.next_with_key(index),
                Stage::Nulls => index.next().map(|(_, row)| row),
                Stage::SeekNulls => {
                    index.seek_nulls();
                    None
                }
            };
            if row.is_some() {
                return row;
            }
            self.stages.pop();
        }
    }

    /// Tells the scan that the last row it gave is dead to every query.
    pub fn found_dead(&mut self, index: &mut impl Index) {
        if let (Some(Stage::Keys), Some(Sequence::ByTime), Some(merge)) =
            (self.stages.last(), self.sequence, &mut self.merge)
        {
            merge.sweep(&mut self.walk, index);
        }
    }

    #[inline]
    fn next_with_key(&mut self, index: &mut impl Index) -> Option<Row> {
        if self.sequence == Some(Sequence::ByTime) {
            return self.next_by_time(index);
        }
        if self.batch.is_empty() {
            self.fill_batch(index);
        }
        self.batch.pop()
    }

    #[inline]
    fn next_by_time(&mut self, index: &mut impl Index) -> Option<Row> {
        let walk = &mut self.walk;
        self.merge.get_or_insert_with(|| Merge::new(walk, index, self.memory)).next(walk, index)
    }

    fn fill_batch(&mut self, index: &mut impl Index) {
        let size = self.batch_size.min(self.largest_batch());
        // Each further batch of whole services would visit the same pages again. Rows of one time mostly
        // lie together, so the rest comes from a merge.
        if self.sequence.is_none() && self.batch_size > size {
            while self.batch.len() < size
                && let Some(row) = self.next_by_time(index)
            {
                self.batch.push(row);
            }
        } else {
            self.walk_into_batch(index, size);
        }
        // With no order to keep, the services share each visit to a page. A service's rows are mostly in
        // order already, and the stable sort merges such runs.
        if self.sequence.is_none() {
            self.batch.sort();
        }
        self.batch.reverse();
        self.batch_size = BATCH_GROWTH * size;
    }

    /// A batch never ends between two entries with the same key, because a jump could not tell them apart.
    fn walk_into_batch(&mut self, index: &mut impl Index, size: usize) {
        let mut previous = None;
        let rest = loop {
            let Some(Entry { position, row }) = self.walk.next(index) else { break None };
            if self.batch.len() >= size && previous != Some(position) {
                break Some(position);
            }
            previous = Some(position);
            self.batch.push(row);
        };
        self.walk.pause(index, rest);
    }
}
