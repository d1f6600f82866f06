//! Merges the services of an index by time.
//!
//! One walk gives each service a short queue of its first entries. A heap then picks the queue with
//! the earliest one, and a queue that runs out is filled again, with twice as many entries as before.
//! No queue holds a page of the index, so there may be any number of them.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};

use super::ranges::Position;
use super::walk::{Index, Row, Walk};
use bet_uid_id::Ulid;

const SHORTEST_QUEUE: usize = 4;
const LONGEST_QUEUE: usize = 256;

struct Queue {
    service: u128,
    /// Each entry's ULID, as in a [`Position`], and its row.
    entries: VecDeque<(u128, Row)>,
    /// How many entries it was last meant to take.
    length: usize,
    /// The ULID with which the service goes on.
    rest: Option<u128>,
    is_swept: bool,
}

pub struct Merge {
    /// In the order of their services.
    queues: Vec<Queue>,
    /// The time of each queue's first entry, and the queue's number.
    heads: BinaryHeap<Reverse<(i64, usize)>>,
    longest: usize,
    /// The queue and the ULID of the row that was given last.
    given: Option<(usize, u128)>,
}

impl Merge {
    /// The queues stop growing when together they would take more than `memory` bytes.
    pub fn new(walk: &mut Walk, index: &mut impl Index, memory: usize) -> Self {
        let mut queues = Vec::new();
        while let Some(first) = walk.next(index) {
            let (service, entries) = (first.position.service, VecDeque::new());
            let mut queue =
                Queue { service, entries, length: SHORTEST_QUEUE, rest: None, is_swept: false };
            walk.put_back(first);
            queue.fill(walk, index);
            walk.leave(service);
            queues.push(queue);
        }
        index.release();
        let head = |(number, queue): (usize, &Queue)| Some(Reverse((queue.time()?, number)));
        let heads = queues.iter().enumerate().filter_map(head).collect();
        let share = memory / size_of::<(u128, Row)>() / queues.len().max(1);
        Self { queues, heads, longest: share.clamp(2 * SHORTEST_QUEUE, LONGEST_QUEUE), given: None }
    }

    #[inline]
    pub fn next(&mut self, walk: &mut Walk, index: &mut impl Index) -> Option<Row> {
        let mut head = self.heads.peek_mut()?;
        let number = head.0.1;
        let queue = &mut self.queues[number];
        let (ulid, row) = queue.entries.pop_front()?;
        if queue.entries.is_empty()
            && let Some(rest) = queue.rest.take()
        {
            queue.length = self.longest.min(2 * queue.length);
            walk.jump(index, Position { service: queue.service, ulid: rest });
            queue.fill(walk, index);
            index.release();
        }
        match queue.time() {
            Some(time) => head.0.0 = time,
            None => drop(PeekMut::pop(head)),
        }
        self.given = Some((number, ulid));
        Some(row)
    }

    /// To be called when the last row given is dead to every query. A table that is used as a queue
    /// has many such rows at the start of each service, and this has the index forget them.
    pub fn sweep(&mut self, walk: &mut Walk, index: &mut impl Index) {
        let Some((number, ulid)) = self.given else { return };
        let Queue { service, is_swept, .. } = &mut self.queues[number];
        if !std::mem::replace(is_swept, true) {
            walk.jump(index, Position { service: *service, ulid });
            let end = Position { service: *service, ulid: walk.ranges.last };
            while walk.step(index).is_some_and(|it| it.position <= end) && !index.check_row() {}
            index.release();
        }
    }
}

impl Queue {
    fn time(&self) -> Option<i64> {
        self.entries.front().map(|&(ulid, _)| Ulid(ulid).time().unix_ms())
    }

    /// Takes the entries that the walk comes to next. It never stops between two with the same key,
    /// because a jump could not tell them apart.
    fn fill(&mut self, walk: &mut Walk, index: &mut impl Index) {
        let end = Position { service: self.service, ulid: walk.ranges.last };
        while let Some(entry) = walk.step(index) {
            let ulid = entry.position.ulid;
            if entry.position > end {
                return walk.put_back(entry);
            }
            if self.entries.len() >= self.length
                && self.entries.back().is_some_and(|it| it.0 != ulid)
            {
                self.rest = Some(ulid);
                return;
            }
            self.entries.push_back((ulid, entry.row));
        }
    }
}
