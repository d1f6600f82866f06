//! What the processes of a parallel scan agree on. Each takes one share of the search after another.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU32};

use crate::search::{Share, Span};

/// No ULID has this time.
const UNKNOWN: i64 = -1;

/// Each share finds the services again, so shares are few and large. One of this size still fits into a batch at
/// the default `work_mem`, and so visits each page once.
const ROWS_IN_A_SHARE: f64 = 400_000.0;
/// The rows are only an estimate.
const MOST_SHARES_EACH: u32 = 4;

/// It lies in the query's shared memory.
#[repr(C)]
pub struct Shares {
    count: u32,
    taken: AtomicU32,
    /// The ends of the span. Each keeps the first value that it is given, so all processes cut the same shares.
    ends: [AtomicI64; 2],
}

impl Shares {
    /// For so many processes, each of which is expected to give so many rows.
    pub fn new(processes: u32, rows: f64) -> Self {
        let each = ((rows / ROWS_IN_A_SHARE).ceil() as u32).clamp(1, MOST_SHARES_EACH);
        Self {
            count: processes.max(1) * each,
            taken: AtomicU32::new(0),
            ends: [AtomicI64::new(UNKNOWN), AtomicI64::new(UNKNOWN)],
        }
    }

    /// For another pass, which may have other values. No worker runs meanwhile.
    pub fn reset(&self) {
        self.taken.store(0, Relaxed);
        for end in &self.ends {
            end.store(UNKNOWN, Relaxed);
        }
    }

    /// A share that no process has taken.
    pub fn take(&self, sample: impl FnOnce() -> Span) -> Option<Share> {
        let next = |taken| (taken < self.count).then_some(taken + 1);
        let number = self.taken.fetch_update(Relaxed, Relaxed, next).ok()?;
        Some(Share { span: self.span(sample), number, count: self.count })
    }

    fn span(&self, sample: impl FnOnce() -> Span) -> Span {
        let [first, last] = &self.ends;
        let known = Span { first: first.load(Relaxed), last: last.load(Relaxed) };
        if known.first != UNKNOWN && known.last != UNKNOWN {
            return known;
        }
        let agree =
            |end: &AtomicI64, own| match end.compare_exchange(UNKNOWN, own, Relaxed, Relaxed) {
                Ok(_) => own,
                Err(earlier) => earlier,
            };
        let own = sample();
        Span { first: agree(first, own.first), last: agree(last, own.last) }
    }
}
