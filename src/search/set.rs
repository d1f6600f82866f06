//! Sets of services and of ULIDs, by their numbers.

/// Inclusive intervals in ascending order, with a gap after each.
#[derive(Clone, Debug, PartialEq)]
pub struct Set(pub(crate) Vec<(u128, u128)>);

impl Set {
    /// The union of these inclusive intervals. One whose ends are crossed is empty.
    pub fn new(intervals: impl IntoIterator<Item = (u128, u128)>) -> Self {
        let mut all: Vec<_> = intervals.into_iter().filter(|(first, last)| first <= last).collect();
        all.sort_unstable();
        all.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self(all)
    }

    pub(crate) fn all() -> Self {
        Self(vec![(0, u128::MAX)])
    }

    pub fn least(&self) -> Option<u128> {
        Some(self.0.first()?.0)
    }

    pub fn greatest(&self) -> Option<u128> {
        Some(self.0.last()?.1)
    }

    /// How many numbers it has, roughly.
    pub(crate) fn size(&self) -> f64 {
        self.0.iter().map(|(first, last)| (last - first) as f64 + 1.0).sum()
    }

    /// The first interval that is not before this number, cut so that it starts no earlier.
    #[inline]
    pub(crate) fn first_from(&self, number: u128) -> Option<(u128, u128)> {
        let (first, last) = *self.0.get(self.0.partition_point(|&(_, last)| last < number))?;
        Some((first.max(number), last))
    }

    pub(crate) fn intersection(&self, other: &Self) -> Self {
        let within = |&(first, last): &(u128, u128)| {
            let rest = &other.0[other.0.partition_point(|range| range.1 < first)..];
            let meeting = rest.iter().take_while(move |range| range.0 <= last);
            meeting.map(move |range| (range.0.max(first), range.1.min(last)))
        };
        Self(self.0.iter().flat_map(within).collect())
    }

    /// Each number counted down from `top`, which none exceeds.
    pub(crate) fn turned(&self, top: u128) -> Self {
        Self(self.0.iter().rev().map(|(first, last)| (top - last, top - first)).collect())
    }
}
