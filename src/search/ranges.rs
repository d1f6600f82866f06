//! The keys that a search wants, once its values are known.

use super::{Search, Services};
use bet_uid_id::{BetUid, ServiceUid, Ulid};

/// What an expression in a search has given.
#[derive(Clone, Debug)]
pub enum Value {
    /// Only while planning. It limits nothing.
    Unknown,
    Null,
    Ulid(Ulid),
    /// The valid ones among one or more services.
    Services(Vec<ServiceUid>),
}

impl Search<Value> {
    /// The least and the greatest ULID. If none passes, they are crossed.
    pub(super) fn ulids(&self) -> (Ulid, Ulid) {
        let (mut first, mut last) = (0, u128::MAX);
        for test in &self.tests {
            if matches!(test.first, Some(Value::Null)) || matches!(test.last, Some(Value::Null)) {
                return (Ulid(u128::MAX), Ulid(0));
            }
            if let Some(Value::Ulid(Ulid(end))) = test.first {
                first = first.max(end);
            }
            if let Some(Value::Ulid(Ulid(end))) = test.last {
                last = last.min(end);
            }
        }
        (Ulid(first), Ulid(last))
    }

    /// The numbers of the services that every test allows, in order. `None` is all of them.
    pub(super) fn services(&self) -> Option<Vec<u128>> {
        let lists = self.tests.iter().filter_map(|test| match &test.services {
            Services::All => None,
            Services::One(value) | Services::List(value) => match value {
                Value::Unknown => None,
                Value::Services(services) => Some(&services[..]),
                Value::Null | Value::Ulid(_) => Some(&[][..]),
            },
        });
        let sorted = lists.map(|list| {
            let mut numbers: Vec<_> = list.iter().map(|service| service.number()).collect();
            numbers.sort_unstable();
            numbers.dedup();
            numbers
        });
        sorted.reduce(|mut common, other| {
            common.retain(|number| other.binary_search(number).is_ok());
            common
        })
    }
}

/// A bet UID's place in a scan. A descending scan turns both numbers around, so that every scan
/// meets positions in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Position {
    pub service: u128,
    pub ulid: u128,
}

/// The same period in each wanted service, as positions.
pub struct Ranges {
    services: Option<Vec<u128>>,
    first: u128,
    pub last: u128,
    descending: bool,
    /// The service of the last key and its number, which the next key mostly shares.
    latest: (ServiceUid, u128),
}

impl Ranges {
    pub fn new(search: &Search<Value>, descending: bool) -> Self {
        let (Ulid(first), Ulid(last)) = search.ulids();
        let (services, latest) = (search.services(), (ServiceUid::from_number(0), 0));
        if !descending {
            return Self { services, first, last, descending, latest };
        }
        let turn = |list: Vec<u128>| list.iter().rev().map(|it| ServiceUid::LAST - it).collect();
        Self { services: services.map(turn), first: !last, last: !first, descending, latest }
    }

    #[inline]
    fn turned(&self, Position { service, ulid }: Position) -> Position {
        if self.descending {
            Position { service: ServiceUid::LAST - service, ulid: !ulid }
        } else {
            Position { service, ulid }
        }
    }

    #[inline(always)]
    pub fn position(&mut self, key: BetUid) -> Position {
        if self.latest.0 != key.service() {
            self.latest = (key.service(), key.service().number());
        }
        self.turned(Position { service: self.latest.1, ulid: key.ulid().0 })
    }

    pub fn key(&self, position: Position) -> BetUid {
        let Position { service, ulid } = self.turned(position);
        BetUid::new(ServiceUid::from_number(service), Ulid(ulid))
    }

    /// The first wanted position that is not before this one.
    #[inline]
    pub fn first_from(&self, at: Position) -> Option<Position> {
        let least = if at.ulid > self.last { at.service + 1 } else { at.service };
        let service = match &self.services {
            Some(list) => *list.get(list.partition_point(|&listed| listed < least))?,
            None => least,
        };
        let ulid = if service == at.service { at.ulid.max(self.first) } else { self.first };
        (service <= ServiceUid::LAST && ulid <= self.last).then_some(Position { service, ulid })
    }
}
