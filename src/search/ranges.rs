//! The keys that a search wants, once its values are known.

use std::cmp::Ordering;

use bet_uid_id::{ServiceUid, Ulid};

use super::index::Index;
use super::{Part, Search, Set, Spelling, Value};

/// A key's place in a scan. A key that has no service counts as one of service 0. A descending scan
/// turns both numbers around, so that every scan meets positions in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Position {
    pub service: u128,
    pub ulid: u128,
}

impl Position {
    /// In milliseconds, and turned around as the ULID is.
    #[inline(always)]
    pub fn time(self) -> i64 {
        Ulid(self.ulid).time().unix_ms()
    }
}

/// One period in one service, with both its ends.
#[derive(Clone, Copy)]
pub struct Range {
    pub first: Position,
    pub last: Position,
}

/// The same periods in each wanted service, as positions.
#[derive(Clone)]
pub struct Ranges {
    spelling: Spelling,
    services: Set,
    periods: Set,
    wants_version_7: bool,
    descending: bool,
    /// The service of the last key, which the next key mostly shares, and its number.
    latest_service: Option<ServiceUid>,
    latest_number: u128,
}

impl Ranges {
    pub fn new(search: &Search<Value>, spelling: &Spelling, descending: bool) -> Self {
        let possible = Set::new([(0, if spelling.has_service() { ServiceUid::LAST } else { 0 })]);
        let turn = |set: Set, top| if descending { set.turned(top) } else { set };
        Self {
            spelling: spelling.clone(),
            services: turn(search.set(Part::Service).intersection(&possible), ServiceUid::LAST),
            periods: turn(search.set(Part::Time), u128::MAX),
            wants_version_7: search.wants_version_7(),
            descending,
            latest_service: None,
            latest_number: 0,
        }
    }

    /// Wants only these of its ULIDs. The ranges must be ascending.
    pub fn within(&self, ulids: &Set) -> Self {
        assert!(!self.descending);
        Self { periods: self.periods.intersection(ulids), ..self.clone() }
    }

    #[inline(always)]
    fn turned(&self, Position { service, ulid }: Position) -> Position {
        if self.descending {
            Position { service: ServiceUid::LAST - service, ulid: !ulid }
        } else {
            Position { service, ulid }
        }
    }

    #[inline(always)]
    pub fn position(&mut self, key: &[u8]) -> Option<Position> {
        let (service, Ulid(ulid)) = self.spelling.read(key)?;
        if self.latest_service != service {
            self.latest_service = service;
            self.latest_number = service.map_or(0, ServiceUid::number);
        }
        Some(self.turned(Position { service: self.latest_number, ulid }))
    }

    /// The ULID at this place in a service.
    pub fn ulid(&self, place: u128) -> Ulid {
        Ulid(self.turned(Position { service: 0, ulid: place }).ulid)
    }

    /// The time of a key's position, if the key is wanted, given that it is not before the range that ends
    /// with `last_key`. A caller that wants no time decodes nothing.
    #[inline(always)]
    pub fn time_up_to(&self, key: &[u8], last_key: &[u8]) -> Option<i64> {
        let (Ulid(ulid), order) = self.spelling.read_beside(key, last_key)?;
        let is_inside = if self.descending { order.is_ge() } else { order.is_le() };
        let has_right_version = !self.wants_version_7 || self.is_version_7(key);
        (is_inside && has_right_version).then(|| self.turned(Position { service: 0, ulid }).time())
    }

    #[inline(never)]
    fn is_version_7(&self, key: &[u8]) -> bool {
        self.spelling.read(key).is_some_and(|(_, ulid)| ulid.is_version_7())
    }

    pub fn seek(&self, index: &mut impl Index, position: Position) {
        index.seek(&self.key(position), self.descending);
    }

    /// Whether the index's last entry comes before this position or after it.
    pub fn compare(&self, index: &mut impl Index, position: Position) -> Ordering {
        let ascending = index.compare(&self.key(position));
        if self.descending { ascending.reverse() } else { ascending }
    }

    /// Where the first period starts in each service.
    pub fn earliest(&self) -> Option<u128> {
        self.periods.least()
    }

    /// Nothing of this service is wanted after that position.
    pub fn last_of(&self, service: u128) -> Position {
        Position { service, ulid: self.periods.greatest().unwrap_or(0) }
    }

    pub fn key(&self, position: Position) -> Vec<u8> {
        let Position { service, ulid } = self.turned(position);
        self.spelling.write(service, Ulid(ulid))
    }

    /// Whether a position that lies in a range is wanted.
    #[inline(always)]
    pub fn has_right_version(&self, position: Position) -> bool {
        !self.wants_version_7 || Ulid(self.turned(position).ulid).is_version_7()
    }

    /// The first range that is not before this position, cut so that it starts no earlier.
    #[inline]
    pub fn first_from(&self, at: Position) -> Option<Range> {
        let is_past_periods = at.ulid > self.periods.greatest()?;
        let (service, _) = self.services.first_from(at.service + u128::from(is_past_periods))?;
        let (first, last) =
            self.periods.first_from(if service == at.service { at.ulid } else { 0 })?;
        Some(Range {
            first: Position { service, ulid: first },
            last: Position { service, ulid: last },
        })
    }
}
