//! What a query asks of a key, and the ranges that answer it. Nothing here knows about PostgreSQL.
//!
//! ```text
//! bet_uid_service(id) = s AND bet_uid_time(id) < t     two tests, which make one Search
//! id >= s-00000… AND id <= s-(the last ULID before t)  its bounds
//! ```
//!
//! A search of one period under one prefix is one range of an index: see [`Search::bounds`]. Any
//! other has a range for each period in each service, which [`Scan`] finds as it reads the index.

#![forbid(unsafe_code)]

mod cost;
mod estimate;
mod histogram;
mod index;
mod merge;
mod order;
mod ramps;
mod ranges;
mod rival;
mod row;
mod scan;
mod set;
mod share;
pub mod spans;
mod spelling;
mod statistics;
#[cfg(test)]
mod tests;
mod walk;

use serde::{Deserialize, Serialize};

pub use cost::{Cost, Prices, Sizes, Work};
pub use estimate::Estimate;
pub use histogram::Age;
pub use index::Index;
pub use order::{Order, Sequence, SortKey};
pub use rival::{HashJoin, Reads, Rival};
pub use row::Row;
pub use scan::{Demand, Found, Scan};
pub use set::Set;
pub use share::{Share, Span};
pub use spelling::Spelling;
pub use statistics::{Frequencies, Sample, Statistics, checked_count, checked_share};

/// Tests that must all hold. `V` stands for a value: an expression while planning, and a [`Value`]
/// once it is computed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search<V>(pub Vec<Test<V>>);

/// No test passes a NULL ID, and a NULL value passes no ID.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Test<V> {
    /// From the least ULID that passes to the greatest. Some periods are known to last so many
    /// `millis`, whatever their values are.
    Period {
        first: Option<V>,
        last: Option<V>,
        millis: Option<u32>,
    },
    /// A list of periods that each last so many `millis`.
    Periods {
        list: V,
        millis: u32,
    },
    Service(V),
    Services(V),
    /// Searches that all test this one part.
    AnyOf(Part, Vec<Search<V>>),
    /// These two leave out the keys that have no time.
    Version7,
    ValidBetUid,
}

/// What a test or a sort key looks at.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Part {
    Service,
    Time,
    Id,
}

#[derive(Clone, Debug)]
pub enum Value {
    /// Only while planning. It limits nothing.
    Unknown { is_from_join: bool },
    /// The services or ULIDs that it names. For NULL there are none.
    Known(Set),
}

/// Numbered as a B-tree's strategies.
#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Less = 1,
    AtMost,
    Equal,
    AtLeast,
    Greater,
}

impl Comparison {
    pub fn of_strategy(strategy: i32) -> Option<Self> {
        use Comparison::*;
        [Less, AtMost, Equal, AtLeast, Greater].into_iter().find(|&how| how as i32 == strategy)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Lower,
    Upper,
}

/// An inclusive end of a range of keys.
#[derive(Debug, PartialEq)]
pub struct Bound<V> {
    pub side: Side,
    /// `None` for a key that has no service.
    pub service: Option<V>,
    /// `None` is the least or the greatest of all ULIDs.
    pub ulid: Option<V>,
}

impl<V> Test<V> {
    pub const NOT_NULL: Self = Self::Period { first: None, last: None, millis: None };

    fn part(&self) -> Part {
        match self {
            Self::Period { .. } | Self::Periods { .. } => Part::Time,
            Self::Service(_) | Self::Services(_) => Part::Service,
            Self::AnyOf(part, _) => *part,
            Self::Version7 | Self::ValidBetUid => Part::Id,
        }
    }

    /// Whether [`Search::bounds`] expresses it.
    pub fn is_range(&self) -> bool {
        matches!(self, Self::Period { .. } | Self::Service(_))
    }

    pub fn limits_nothing(&self) -> bool {
        matches!(self, Self::Period { first: None, last: None, .. })
    }
}

impl<V> Search<V> {
    fn of(&self, part: Part) -> impl Iterator<Item = &Test<V>> {
        self.0.iter().filter(move |test| test.part() == part)
    }

    pub fn limits_nothing(&self) -> bool {
        self.0.iter().all(Test::limits_nothing)
    }

    /// Whether the one range around it leaves any key out.
    pub fn is_bounded(&self) -> bool {
        self.0.iter().any(|test| test.is_range() && !test.limits_nothing())
    }

    /// Whether it leaves out the keys that have no time.
    pub fn skips_timeless(&self) -> bool {
        self.of(Part::Id).next().is_some()
    }

    pub fn wants_version_7(&self) -> bool {
        self.0.iter().any(|test| matches!(test, Test::Version7))
    }

    /// Whether all the keys that it finds start alike, and so are in the order of time.
    pub fn has_one_prefix(&self, spelling: &Spelling) -> bool {
        !spelling.has_service() || self.0.iter().any(|test| matches!(test, Test::Service(_)))
    }
}

impl<V: Copy> Search<V> {
    /// A search that passes all that any arm passes, and whether it passes nothing else.
    pub fn any_of(arms: &[Self]) -> (Self, bool) {
        let mut tests = Vec::new();
        let mut is_exact = true;
        for part in [Part::Service, Part::Time, Part::Id] {
            let arms: Vec<_> =
                arms.iter().map(|arm| Self(arm.of(part).cloned().collect())).collect();
            if arms.iter().any(|arm| arm.0.is_empty()) {
                is_exact &= arms.iter().all(|arm| arm.0.is_empty());
            } else if part == Part::Id {
                tests.push(arms[0].0[0].clone());
            } else {
                // With both parts, each arm's services get the periods of all arms.
                is_exact &= tests.is_empty();
                tests.push(Test::AnyOf(part, arms));
            }
        }
        (Self(tests), is_exact)
    }

    pub fn map<W>(&self, convert: &mut impl FnMut(V) -> W) -> Search<W> {
        let tests = self.0.iter().map(|test| match *test {
            Test::Period { first, last, millis } => Test::Period {
                first: first.map(&mut *convert),
                last: last.map(&mut *convert),
                millis,
            },
            Test::Periods { list, millis } => Test::Periods { list: convert(list), millis },
            Test::Service(service) => Test::Service(convert(service)),
            Test::Services(list) => Test::Services(convert(list)),
            Test::AnyOf(part, ref arms) => {
                Test::AnyOf(part, arms.iter().map(|arm| arm.map(convert)).collect())
            }
            Test::Version7 => Test::Version7,
            Test::ValidBetUid => Test::ValidBetUid,
        });
        Search(tests.collect())
    }

    /// For a search that has one prefix. Together they pass exactly the IDs that pass each test that
    /// is a range.
    pub fn bounds(&self) -> Vec<Bound<V>> {
        let mut services = self.0.iter().filter_map(|test| match *test {
            Test::Service(service) => Some(service),
            _ => None,
        });
        let service = services.next();
        let mut bounds = Vec::new();
        for side in [Side::Lower, Side::Upper] {
            let ends = self.0.iter().filter_map(|test| match *test {
                Test::Period { first, last, .. } => {
                    if side == Side::Lower {
                        first
                    } else {
                        last
                    }
                }
                _ => None,
            });
            let mut ends: Vec<_> = ends.map(Some).collect();
            // A period lies within the service, so the service's own end is needed only beyond it.
            if ends.is_empty() && service.is_some() {
                ends.push(None);
            }
            bounds.extend(ends.into_iter().map(|ulid| Bound { side, service, ulid }));
            bounds.extend(services.clone().map(|service| Bound {
                side,
                service: Some(service),
                ulid: None,
            }));
        }
        // Any bound keeps the NULLs out.
        if bounds.is_empty() && !self.0.is_empty() {
            bounds.push(Bound { side: Side::Lower, service, ulid: None });
        }
        bounds
    }
}

impl Search<Value> {
    /// The numbers of the services, or the ULIDs, that pass every test of this part.
    fn set(&self, part: Part) -> Set {
        self.of(part).map(Test::set).reduce(|a, b| a.intersection(&b)).unwrap_or_else(Set::all)
    }
}

impl Test<Value> {
    fn set(&self) -> Set {
        let set = |value: Option<&Value>| match value {
            Some(Value::Known(set)) => set.clone(),
            _ => Set::all(),
        };
        match self {
            Self::Period { first, last, .. } => {
                let first = set(first.as_ref()).least();
                let last = set(last.as_ref()).greatest();
                Set::new(first.zip(last))
            }
            Self::Periods { list: value, .. } | Self::Service(value) | Self::Services(value) => {
                set(Some(value))
            }
            Self::AnyOf(part, arms) => Set::new(arms.iter().flat_map(|arm| arm.set(*part).0)),
            Self::Version7 | Self::ValidBetUid => Set::all(),
        }
    }
}
