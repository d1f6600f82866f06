//! The keys that a search wants, once its values are known.

use bet_uid_id::{ServiceUid, Ulid};

use super::{Part, Search, Set, Spelling, Value};

/// A key's place in a scan. A key that has no service counts as one of service 0. A descending scan
/// turns both numbers around, so that every scan meets positions in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Position {
    pub service: u128,
    pub ulid: u128,
}

/// One period in one service, with both its ends.
#[derive(Clone, Copy)]
pub struct Range {
    pub first: Position,
    pub last: Position,
}

/// The same periods in each wanted service, as positions.
pub struct Ranges {
    spelling: Spelling,
    services: Set,
    periods: Set,
    wants_version_7: bool,
    descending: bool,
    /// The service of the last key and its number, which the next key mostly shares.
    latest: (Option<ServiceUid>, u128),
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
            latest: (None, 0),
        }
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
        if self.latest.0 != service {
            self.latest = (service, service.map_or(0, ServiceUid::number));
        }
        Some(self.turned(Position { service: self.latest.1, ulid }))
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
