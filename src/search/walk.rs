//! Reads the wanted entries of an index in its own order, and finds the services on the way.
//!
//! ```text
//!            service a               service b               service c
//! index      . . . . # # # . . . .   . . . . . . . . . . .   . . # # . . . .      # is in the period
//!            '-jump->^ read '--jump->'----jump---->'--jump-->step read '--jump->
//! ```
//!
//! An entry before a period sends the walk to that period's start in the same service, and an entry
//! after the last period sends it to the next service. So a service costs one descent of the index,
//! and one more for each period.

use super::ranges::{Position, Range, Ranges};

/// Where a row lies in its table. Rows sort by page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row(pub u64);

/// A B-tree on the key, read in one direction.
pub trait Index {
    /// Goes on from this key, or from the first one after it, to the last key.
    fn seek(&mut self, key: &[u8]);

    /// Goes on with the entries whose key is NULL, and no others.
    fn seek_nulls(&mut self);

    /// The next entry, whose key is empty if it is NULL. After `None`, only a seek may follow.
    fn next(&mut self) -> Option<(&[u8], Row)>;

    /// Lets go of the index's page, for which VACUUM would wait. Only a seek may follow.
    fn release(&mut self);

    /// Whether the query sees the last entry's row. If no query can, the index forgets the entry.
    fn is_visible(&mut self) -> bool;
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub position: Position,
    pub row: Row,
}

/// How much a walk reads at once.
#[derive(Clone, Copy)]
pub struct Batch {
    pub size: usize,
    pub last_service: u128,
    /// Whether to look at each row at once. That is slower, but the only way to have the index forget
    /// dead rows, of which a table that is used as a queue has many.
    pub checks_rows: bool,
}

/// About as many steps as cost one descent.
const MOST_STEPS: u32 = 48;
/// Before one jump in so many, the walk tries the most steps, to notice when the gaps get small.
const TRIAL_EVERY: u32 = 16;

pub struct Walk {
    ranges: Ranges,
    /// No position before this range is wanted any more. `None` is the end.
    target: Option<Range>,
    /// `None` while the index is released.
    last_jump: Option<Position>,
    /// The entry that the index is at, if it is yet to be used.
    held: Option<Entry>,
    /// How many entries to step over before jumping. It keeps many small services from costing more
    /// than reading the whole index.
    patience: u32,
    jumps: u32,
}

impl Walk {
    pub fn new(ranges: Ranges) -> Self {
        let target = ranges.first_from(Position { service: 0, ulid: 0 });
        Self { ranges, target, last_jump: None, held: None, patience: 0, jumps: 0 }
    }

    /// The service of the next wanted entry.
    pub fn next_service(&mut self, index: &mut impl Index) -> Option<u128> {
        self.held = Some(self.next(index, u128::MAX)?);
        Some(self.held?.position.service)
    }

    /// Passes on a batch of wanted entries, and returns the position at which to go on, though no more may be
    /// wanted. A batch never ends between two entries with the same key, because a jump could not tell them apart.
    #[inline(always)]
    pub fn read(
        &mut self,
        index: &mut impl Index,
        batch: Batch,
        mut take: impl FnMut(Entry),
    ) -> Option<Position> {
        let (mut count, mut previous) = (0, None);
        loop {
            // The next wanted entry may be far away, so a full batch looks only at its neighbour.
            if count >= batch.size {
                let neighbour = self.step(index)?;
                self.held = Some(neighbour);
                if previous != Some(neighbour.position) {
                    return Some(neighbour.position);
                }
            }
            let entry = self.next(index, batch.last_service)?;
            if !batch.checks_rows || index.is_visible() {
                take(entry);
                (count, previous) = (count + 1, Some(entry.position));
            }
        }
    }

    /// Wants no more of this service.
    pub fn leave(&mut self, service: u128) {
        if self.target.is_some_and(|target| target.first.service <= service) {
            self.target = self.ranges.first_from(Position { service: service + 1, ulid: 0 });
        }
    }

    /// Goes on from this position, earlier or later, in an index that has been released.
    pub fn resume(&mut self, at: Position) {
        (self.target, self.last_jump) = (self.ranges.first_from(at), None);
    }

    #[inline(always)]
    fn next(&mut self, index: &mut impl Index, last_service: u128) -> Option<Entry> {
        let mut steps = 0;
        loop {
            let Range { first, last } =
                self.target.filter(|it| it.first.service <= last_service)?;
            let is_trial = self.jumps.is_multiple_of(TRIAL_EVERY);
            let is_far = steps > if is_trial { MOST_STEPS } else { self.patience };
            // No jump is made twice, so the walk ends even in an index that is out of order.
            if self.last_jump.is_none_or(|last_jump| is_far && last_jump != first) {
                index.seek(&self.ranges.key(first));
                (self.last_jump, self.held, steps) = (Some(first), None, 0);
                (self.jumps, self.patience) = (self.jumps.wrapping_add(1), self.patience / 2);
            }
            let entry = self.step(index)?;
            if entry.position < first {
                steps += 1;
                continue;
            }
            self.patience = self.patience.max(2 * std::mem::take(&mut steps)).min(MOST_STEPS);
            if entry.position > last {
                (self.target, self.held) = (self.ranges.first_from(entry.position), Some(entry));
            } else if self.ranges.has_right_version(entry.position) {
                return Some(entry);
            }
        }
    }

    /// The next entry, wanted or not. Only a deleted row's key can have another spelling.
    #[inline(always)]
    fn step(&mut self, index: &mut impl Index) -> Option<Entry> {
        if let Some(entry) = self.held.take() {
            return Some(entry);
        }
        while let Some((key, row)) = index.next() {
            if let Some(position) = self.ranges.position(key) {
                return Some(Entry { position, row });
            }
        }
        self.target = None;
        None
    }
}
