//! Merges the services of an index by time.
//!
//! One walk gives each service a short queue of its first entries. A heap then picks the queue with
//! the earliest one, and a queue that runs out is filled again, with twice as many entries as before.
//! No queue holds a page of the index, so there may be any number of them.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};

use super::index::Index;
use super::ranges::Position;
use super::row::Row;
use super::walk::{Batch, Walk};

/// A few more entries cost little beside the descent that found the first.
const SHORTEST_QUEUE: usize = 4;
/// Beyond this, a descent is a small part of filling a queue.
const LONGEST_QUEUE: usize = 1024;

#[derive(Clone, Copy)]
struct Entry {
    /// Turned as in a [`Position`].
    time: i64,
    row: Row,
}

/// A queue's number, after the time of its first entry.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Head {
    time: i64,
    queue: usize,
}

struct Queue {
    entries: VecDeque<Entry>,
    /// What the next filling reads.
    batch: Batch,
    /// Where the next filling starts.
    rest: Option<Position>,
}

pub struct Merge {
    /// In the order of their services.
    queues: Vec<Queue>,
    /// The earliest is on top.
    heads: BinaryHeap<Reverse<Head>>,
    longest: usize,
    /// The queue of the row that was given last.
    latest: usize,
}

impl Merge {
    /// The queues stop growing when together they would take more than `memory` bytes.
    pub fn new(walk: &mut Walk, index: &mut impl Index, memory: usize) -> Self {
        let mut queues = Vec::new();
        while let Some(Position { service, .. }) = walk.peek(index) {
            let batch = Batch { size: SHORTEST_QUEUE, last_service: service, checks_rows: false };
            let mut queue = Queue { entries: VecDeque::new(), batch, rest: None };
            queue.fill(walk, index);
            match queue.rest {
                Some(_) => walk.leave_for_now(service),
                None => walk.leave(service),
            }
            queues.push(queue);
        }
        index.release();
        let head = |(number, queue): (usize, &Queue)| {
            Some(Reverse(Head { time: queue.entries.front()?.time, queue: number }))
        };
        let heads = queues.iter().enumerate().filter_map(head).collect();
        let share = memory / size_of::<Entry>() / queues.len().max(1);
        Self { queues, heads, longest: share.clamp(2 * SHORTEST_QUEUE, LONGEST_QUEUE), latest: 0 }
    }

    #[inline]
    pub fn next(&mut self, walk: &mut Walk, index: &mut impl Index) -> Option<Row> {
        let mut head = self.heads.peek_mut()?;
        self.latest = head.0.queue;
        let queue = &mut self.queues[self.latest];
        let Entry { row, .. } = queue.entries.pop_front()?;
        if queue.entries.is_empty()
            && let Some(rest) = queue.rest
        {
            queue.batch.size = self.longest.min(2 * queue.batch.size);
            walk.return_to(rest);
            queue.fill(walk, index);
            index.release();
        }
        match queue.entries.front() {
            Some(entry) => head.0.time = entry.time,
            None => drop(PeekMut::pop(head)),
        }
        Some(row)
    }

    pub fn found_dead(&mut self) {
        self.queues[self.latest].batch.checks_rows = true;
    }
}

impl Queue {
    fn fill(&mut self, walk: &mut Walk, index: &mut impl Index) {
        let rest =
            walk.read(index, self.batch, |time, row| self.entries.push_back(Entry { time, row }));
        self.rest = rest.filter(|rest| rest.service == self.batch.last_service);
        self.batch.checks_rows = false;
    }
}
