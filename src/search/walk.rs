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
//!
//! A **stray** is an entry whose key has another spelling. A collation may put it anywhere, so its bytes
//! tell the walk nothing, and the walk passes over it.

use super::index::Index;
use super::ranges::{Position, Range, Ranges};
use super::row::Row;

#[derive(Clone, Copy)]
struct Entry {
    position: Position,
    row: Row,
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

/// What a walk does when it meets many strays. A merge comes to each service twice, and the strays there must
/// not be read both times.
#[derive(Clone, Copy)]
pub enum AmongStrays {
    PassOver,
    /// A later read will come to those before this position.
    JumpTo(Position),
    /// An earlier read has passed over those after this position.
    StopAfter(Position),
    Stop,
}

/// About as many steps as cost one descent.
const MOST_STEPS: u32 = 48;
/// Before one jump in so many, the walk tries the most steps, to notice when the gaps get small.
const TRIAL_EVERY: u32 = 16;
/// After so many entries of one range, it pays to spell out the range's last key.
const LONG_RANGE: u32 = 6;

pub struct Walk {
    ranges: Ranges,
    /// No position before this range is wanted any more. `None` is the end.
    target: Option<Range>,
    /// How many entries of the target were decoded.
    decoded: u32,
    /// The target's last key, once the walk is well inside it. Entries are then compared and not decoded.
    last_key: Option<Vec<u8>>,
    /// `None` while the index is released.
    last_jump: Option<Position>,
    /// The entry that the index is at, if it is yet to be used.
    held: Option<Entry>,
    /// How many entries to step over before jumping. It keeps many small services from costing more
    /// than reading the whole index.
    patience: u32,
    jumps: u32,
    /// How many it has met since it last asked itself what to do among them.
    strays: u32,
    pub among_strays: AmongStrays,
}

impl Walk {
    pub fn new(ranges: Ranges) -> Self {
        Self {
            target: ranges.first_from(Position { service: 0, ulid: 0 }),
            ranges,
            decoded: 0,
            last_key: None,
            last_jump: None,
            held: None,
            patience: 0,
            jumps: 0,
            strays: 0,
            among_strays: AmongStrays::PassOver,
        }
    }

    pub fn ranges(&self) -> &Ranges {
        &self.ranges
    }

    /// The position of the next wanted entry.
    pub fn peek(&mut self, index: &mut impl Index) -> Option<Position> {
        self.held = Some(self.next(index, u128::MAX)?);
        Some(self.held?.position)
    }

    /// The row of the next wanted entry. The index stays at that entry.
    #[inline(always)]
    pub fn next_row(&mut self, index: &mut impl Index) -> Option<Row> {
        let mut in_range = None;
        self.read_in_range(index, 1, |_, row| in_range = Some(row));
        in_range.or_else(|| Some(self.next(index, u128::MAX)?.row))
    }

    /// Passes on the times and rows of a batch of wanted entries, and returns the position at which to go on, though
    /// no more may be wanted. A batch never ends between two entries with the same key, because a jump could not
    /// tell them apart.
    #[inline(always)]
    pub fn read(
        &mut self,
        index: &mut impl Index,
        batch: Batch,
        mut take: impl FnMut(i64, Row),
    ) -> Option<Position> {
        let mut count = 0;
        let mut previous = None;
        loop {
            // The last entry of a batch is decoded, to compare it with its neighbour.
            if !batch.checks_rows {
                count += self.read_in_range(index, batch.size.saturating_sub(count + 1), &mut take);
            }
            // The next wanted entry may be far away, so a full batch looks only at its neighbour.
            if count >= batch.size {
                let neighbour = self.step(index)?;
                self.held = Some(neighbour);
                if previous != Some(neighbour.position) {
                    return Some(neighbour.position);
                }
            }
            let Entry { position, row } = self.next(index, batch.last_service)?;
            if !batch.checks_rows || index.is_visible() {
                take(position.time(), row);
                count += 1;
                previous = Some(position);
            }
        }
    }

    /// Wants no more of this service.
    pub fn leave(&mut self, service: u128) {
        if self.target.is_some_and(|target| target.first.service <= service) {
            self.aim(Position { service: service + 1, ulid: 0 });
        }
    }

    /// Wants no more of this service until [`Self::return_to`].
    pub fn leave_for_now(&mut self, service: u128) {
        self.leave(service);
        if let Some(target) = self.target {
            self.among_strays = AmongStrays::JumpTo(target.first);
            self.strays = 0;
        }
    }

    /// Goes on from this position, earlier or later, in an index that has been released.
    pub fn resume(&mut self, at: Position) {
        self.aim(at);
        self.last_jump = None;
    }

    /// Resumes within one service, after the walk has found them all.
    pub fn return_to(&mut self, at: Position) {
        self.resume(at);
        self.among_strays = AmongStrays::StopAfter(self.ranges.last_of(at.service));
    }

    fn aim(&mut self, at: Position) {
        self.target = self.ranges.first_from(at);
        self.decoded = 0;
        self.last_key = None;
    }

    fn finish(&mut self) {
        self.target = None;
        self.last_key = None;
    }

    /// The quick way through a long range, which takes at most so many entries and returns their count. If those
    /// are fewer, [`Self::next`] finds out what follows.
    #[inline(always)]
    fn read_in_range(
        &mut self,
        index: &mut impl Index,
        most: usize,
        mut take: impl FnMut(i64, Row),
    ) -> usize {
        let (Some(last_key), None, 1..) = (&self.last_key, self.held, most) else { return 0 };
        let mut count = 0;
        let has_more = index.next_while(|key, row| match self.ranges.time_up_to(key, last_key) {
            Some(time) => {
                take(time, row);
                count += 1;
                count < most
            }
            None => {
                self.held = self.ranges.position(key).map(|position| Entry { position, row });
                false
            }
        });
        if !has_more {
            self.finish();
        }
        count
    }

    /// The next wanted entry.
    fn next(&mut self, index: &mut impl Index, last_service: u128) -> Option<Entry> {
        let mut steps = 0;
        loop {
            let Range { first, last } =
                self.target.filter(|target| target.first.service <= last_service)?;
            let is_trial = self.jumps.is_multiple_of(TRIAL_EVERY);
            let is_far = steps > if is_trial { MOST_STEPS } else { self.patience };
            // No jump is made twice, so the walk ends even in an index that is out of order.
            if self.last_jump.is_none_or(|last_jump| is_far && last_jump != first) {
                self.jump(index, first);
                steps = 0;
            }
            let entry = self.step(index)?;
            if entry.position < first {
                steps += 1;
                continue;
            }
            self.patience = self.patience.max(2 * std::mem::take(&mut steps)).min(MOST_STEPS);
            if entry.position > last {
                self.aim(entry.position);
                self.held = Some(entry);
            } else if self.ranges.has_right_version(entry.position) {
                self.decoded = self.decoded.saturating_add(1);
                if self.decoded == LONG_RANGE {
                    self.last_key = Some(self.ranges.key(last));
                }
                return Some(entry);
            }
        }
    }

    fn jump(&mut self, index: &mut impl Index, to: Position) {
        self.ranges.seek(index, to);
        self.last_jump = Some(to);
        self.held = None;
        self.jumps = self.jumps.wrapping_add(1);
        self.patience /= 2;
    }

    /// The next entry that is no stray, wanted or not.
    #[inline(always)]
    fn step(&mut self, index: &mut impl Index) -> Option<Entry> {
        if let Some(entry) = self.held.take() {
            return Some(entry);
        }
        while let Some((key, row)) = index.next() {
            if let Some(position) = self.ranges.position(key) {
                return Some(Entry { position, row });
            }
            self.strays += 1;
            if self.strays == MOST_STEPS && !self.goes_on_among_strays(index) {
                break;
            }
        }
        self.finish();
        None
    }

    /// Only the index can tell where a stray lies.
    #[cold]
    fn goes_on_among_strays(&mut self, index: &mut impl Index) -> bool {
        self.strays = 0;
        match self.among_strays {
            AmongStrays::PassOver => true,
            AmongStrays::JumpTo(position) => {
                self.among_strays = AmongStrays::PassOver;
                if self.last_jump != Some(position) && self.ranges.compare(index, position).is_lt()
                {
                    self.jump(index, position);
                }
                true
            }
            AmongStrays::StopAfter(position) => self.ranges.compare(index, position).is_le(),
            AmongStrays::Stop => false,
        }
    }
}
