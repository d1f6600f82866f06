//! Reads the wanted entries of an index in its own order, and finds the services on the way.
//!
//! ```text
//!            service a               service b               service c
//! index      . . . . # # # . . . .   . . . . . . . . . . .   . . # # . . . .      # is in the period
//!            '-jump->^ read '--jump->'----jump---->'--jump-->step read '--jump->
//! ```
//!
//! An entry before the period sends the walk to the period's start in that service, and an entry
//! after it sends the walk to the next service. So a service costs one or two descents of the index.

use super::ranges::{Position, Ranges};
use bet_uid_id::BetUid;

/// Where a row lies in its table. Rows sort by page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row(pub u64);

/// A B-tree on bet UIDs, read in one direction.
pub trait Index {
    /// Goes on from this key, or from the first one after it, to the last key.
    fn seek(&mut self, key: BetUid);

    /// Goes on with the entries whose key is NULL, and no others.
    fn seek_nulls(&mut self);

    /// The next entry. It has no key if that is NULL, or no bet UID, as a deleted row's may be.
    /// After `None`, only a seek may follow.
    fn next(&mut self) -> Option<(Option<BetUid>, Row)>;

    /// Lets go of the index's page, for which VACUUM would wait. Only a seek may follow.
    fn release(&mut self);

    /// Whether the query sees the last entry's row. If no query can, the index forgets the entry.
    fn check_row(&mut self) -> bool;
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub position: Position,
    pub row: Row,
}

/// About as many steps as cost one descent.
const MOST_STEPS: u32 = 48;
/// Before one jump in so many, the walk tries the most steps, to notice when services get small.
const TRIAL_EVERY: u32 = 16;

pub struct Walk {
    pub ranges: Ranges,
    /// No position before this one is wanted any more. `None` is the end.
    target: Option<Position>,
    last_jump: Option<Position>,
    /// An entry that was read too early.
    put_back: Option<Entry>,
    /// How many entries to step over before jumping. It keeps many small services from costing more
    /// than reading the whole index.
    patience: u32,
    jumps: u32,
}

impl Walk {
    pub fn new(ranges: Ranges) -> Self {
        let target = ranges.first_from(Position { service: 0, ulid: 0 });
        Self { ranges, target, last_jump: None, put_back: None, patience: 0, jumps: 0 }
    }

    /// The next wanted entry.
    #[inline(always)]
    pub fn next(&mut self, index: &mut impl Index) -> Option<Entry> {
        if self.last_jump.is_none() {
            self.jump(index, self.target?);
        }
        let mut steps = 0;
        loop {
            let target = self.target?;
            let entry = self.step(index)?;
            if entry.position >= target {
                self.patience = self.patience.max(2 * steps).min(MOST_STEPS);
                steps = 0;
                self.target = self.ranges.first_from(entry.position);
                if self.target? == entry.position {
                    return Some(entry);
                }
            }
            steps += 1;
            let is_trial = self.jumps.is_multiple_of(TRIAL_EVERY);
            let allowed = if is_trial { MOST_STEPS } else { self.patience };
            // No jump is made twice, so the walk ends even in an index that is out of order.
            if steps > allowed && self.target != self.last_jump {
                self.jump(index, self.target?);
                self.patience /= 2;
                steps = 0;
            }
        }
    }

    /// The next entry with a key, wanted or not.
    #[inline(always)]
    pub fn step(&mut self, index: &mut impl Index) -> Option<Entry> {
        if let Some(entry) = self.put_back.take() {
            return Some(entry);
        }
        while let Some((key, row)) = index.next() {
            if let Some(key) = key {
                return Some(Entry { position: self.ranges.position(key), row });
            }
        }
        self.target = None;
        None
    }

    pub fn put_back(&mut self, entry: Entry) {
        self.put_back = Some(entry);
    }

    pub fn jump(&mut self, index: &mut impl Index, to: Position) {
        index.seek(self.ranges.key(to));
        (self.last_jump, self.put_back) = (Some(to), None);
        self.jumps = self.jumps.wrapping_add(1);
    }

    /// Lets go of the index. [`Self::next`] goes on from the first entry with this position, if one is given.
    pub fn pause(&mut self, index: &mut impl Index, resume_at: Option<Position>) {
        (self.target, self.last_jump) = (resume_at, None);
        index.release();
    }

    /// Wants no more of this service.
    pub fn leave(&mut self, service: u128) {
        let beyond = Position { service: service + 1, ulid: 0 };
        self.target = self.target.and_then(|_| self.ranges.first_from(beyond));
    }
}
