//! Divides a search among parallel workers by time, so that they read different pages of the table.

use bet_uid_id::{Millis, Ulid};

use super::index::Index;
use super::ranges::Ranges;
use super::walk::{AmongStrays, Walk};
use super::{Search, Set, Spelling, Value};

/// How many services [`Span::sample`] looks at from each end of the index.
const SAMPLED_SERVICES: usize = 16;

/// The Unix milliseconds between which most of a search's rows are thought to lie. A wrong span makes the
/// shares uneven, but changes no row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub first: i64,
    pub last: i64,
}

impl Span {
    /// A search may have no end, or one far beyond its rows, so this asks the index.
    pub fn sample(search: &Search<Value>, spelling: &Spelling, index: &mut impl Index) -> Self {
        let mut end = |descending| {
            let ranges = Ranges::new(search, spelling, descending);
            let earliest = earliest_sampled(ranges.clone(), index).or(ranges.earliest());
            ranges.ulid(earliest.unwrap_or(0)).time().unix_ms()
        };
        Self { first: end(false), last: end(true) }
    }
}

fn earliest_sampled(ranges: Ranges, index: &mut impl Index) -> Option<u128> {
    let mut walk = Walk::new(ranges);
    walk.among_strays = AmongStrays::Stop;
    let first_of_each_service = std::iter::from_fn(|| {
        let position = walk.peek(index)?;
        walk.leave(position.service);
        Some(position.ulid)
    });
    let earliest = first_of_each_service.take(SAMPLED_SERVICES).min();
    index.release();
    earliest
}

/// One of `count` equal parts of a span. The first and the last reach to the ends of time, so the shares of
/// one span hold every ULID once.
#[derive(Clone, Copy)]
pub struct Share {
    pub span: Span,
    pub number: u32,
    pub count: u32,
}

impl Share {
    pub(crate) fn ulids(self) -> Set {
        let last = match self.number + 1 {
            next if next < self.count => self.start(next).checked_sub(1),
            _ => Some(u128::MAX),
        };
        Set::new(last.map(|last| (self.start(self.number), last)))
    }

    fn start(self, number: u32) -> u128 {
        if number == 0 {
            return 0;
        }
        let first = Ulid::first_of(Millis::clamped(self.span.first)).0;
        let last = Ulid::last_of(Millis::clamped(self.span.last)).0;
        first + last.saturating_sub(first) / u128::from(self.count) * u128::from(number)
    }
}
