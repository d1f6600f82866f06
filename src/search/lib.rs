//! What a query asks of a key, and the ranges that answer it. Nothing here knows about PostgreSQL.
//!
//! ```text
//! bet_uid_service(id) = s AND bet_uid_time(id) < t     two tests, which make one Search
//! id >= s-00000… AND id <= s-(the last ULID before t)  its bounds
//! ```
//!
//! A search of one service, or of a `uuid` key, is one range of an index: see [`Search::bounds`].
//! Any other has a range in each service, which [`Scan`] finds as it reads the index.

#![forbid(unsafe_code)]

mod estimate;
mod histogram;
mod merge;
mod order;
mod ranges;
mod scan;
#[cfg(test)]
mod tests;
mod walk;

use serde::{Deserialize, Serialize};

pub use estimate::Source;
pub use histogram::{Age, Histogram};
pub use order::{Order, Part, Sequence, SortKey};
pub use ranges::Value;
pub use scan::Scan;
pub use walk::{Index, Row};

/// `V` stands for a value: an expression while planning, and a [`Value`] once it is computed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search<V> {
    pub tests: Vec<Test<V>>,
}

/// What one condition says of an ID. No test passes a NULL ID, and a NULL value passes no ID.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Test<V> {
    pub services: Services<V>,
    /// The least ULID that passes.
    pub first: Option<V>,
    /// The greatest ULID that passes.
    pub last: Option<V>,
    /// Whether the two lie in one millisecond, whatever their values are.
    pub is_instant: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Services<V> {
    All,
    One(V),
    List(V),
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
    /// `None` for a `uuid` key.
    pub service: Option<V>,
    /// `None` is the service's own end on this side.
    pub ulid: Option<V>,
}

impl<V> Test<V> {
    pub const NOT_NULL: Self =
        Self { services: Services::All, first: None, last: None, is_instant: false };

    pub fn is_list(&self) -> bool {
        matches!(self.services, Services::List(_))
    }

    pub fn limits_nothing(&self) -> bool {
        matches!(self.services, Services::All) && self.first.is_none() && self.last.is_none()
    }
}

impl<V: Copy> Test<V> {
    fn end(&self, side: Side) -> Option<V> {
        match side {
            Side::Lower => self.first,
            Side::Upper => self.last,
        }
    }

    fn one_service(&self) -> Option<V> {
        if let Services::One(service) = self.services { Some(service) } else { None }
    }
}

impl<V: Copy> Search<V> {
    pub fn map<W>(&self, mut convert: impl FnMut(V) -> W) -> Search<W> {
        let tests = self.tests.iter().map(|test| Test {
            services: match test.services {
                Services::All => Services::All,
                Services::One(service) => Services::One(convert(service)),
                Services::List(list) => Services::List(convert(list)),
            },
            first: test.first.map(&mut convert),
            last: test.last.map(&mut convert),
            is_instant: test.is_instant,
        });
        Search { tests: tests.collect() }
    }

    pub fn has_one_service(&self) -> bool {
        self.tests.iter().any(|test| test.one_service().is_some())
    }

    /// Whether it asks for one service, at any time.
    pub fn is_whole_service(&self) -> bool {
        self.has_one_service()
            && self.tests.iter().all(|it| it.first.is_none() && it.last.is_none())
    }

    /// Whether it asks for all services, and for all times before or after some instant.
    pub fn is_open_period(&self) -> bool {
        let has = |side| self.tests.iter().any(|test| test.end(side).is_some());
        let has_all_services = self.tests.iter().all(|it| matches!(it.services, Services::All));
        has_all_services && has(Side::Lower) != has(Side::Upper)
    }

    /// The bounds that each test gives a search of one service, or of a `uuid` key. Together they pass
    /// exactly the IDs that pass all the tests, apart from lists of services, which get none.
    pub fn bounds(&self) -> Vec<Vec<Bound<V>>> {
        let main = self.tests.iter().position(|test| test.one_service().is_some());
        let main_service = main.and_then(|at| self.tests[at].one_service());
        let is_bounded_by_time = |side| {
            let mut of_time = self.tests.iter().filter(|it| matches!(it.services, Services::All));
            of_time.any(|test| test.end(side).is_some())
        };
        let bounds_of = |(at, test): (usize, &Test<V>)| {
            let service = match test.services {
                Services::All => main_service,
                Services::One(service) => Some(service),
                Services::List(_) => return Vec::new(),
            };
            // The tests of time lie in the main service, so its own ends are needed only beyond them.
            let needs_end = |side| {
                test.one_service().is_some() && !(Some(at) == main && is_bounded_by_time(side))
            };
            let sides = [Side::Lower, Side::Upper].into_iter();
            let sides = sides.filter(|&side| test.end(side).is_some() || needs_end(side));
            sides.map(|side| Bound { side, service, ulid: test.end(side) }).collect()
        };
        self.tests.iter().enumerate().map(bounds_of).collect()
    }
}
