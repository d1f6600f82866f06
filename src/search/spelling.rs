//! How a column writes its ULIDs.

use std::cmp::Ordering;

use bet_uid_id::{BetUid, ServiceUid, Text, Ulid};
use serde::{Deserialize, Serialize};

/// Keys of one spelling sort by their service, if they have one, and then by their ULID.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Spelling {
    /// The 16 bytes themselves.
    Uuid,
    Text {
        prefix: Vec<u8>,
        lowercase: bool,
    },
    /// Lowercase text whose prefix is a service, and so varies.
    Bet,
}

impl Spelling {
    /// `None` if `ulid_time` would not read such keys.
    pub fn text(prefix: &[u8], lowercase: bool) -> Option<Self> {
        let is_read = matches!(prefix, [] | [.., b'_' | b'-']) && prefix.len() + 26 <= Text::LIMIT;
        is_read.then(|| Self::Text { prefix: prefix.to_vec(), lowercase })
    }

    pub fn has_service(&self) -> bool {
        *self == Self::Bet
    }

    /// The case of its digits, if it is text.
    pub fn is_lowercase(&self) -> Option<bool> {
        match self {
            Self::Uuid => None,
            Self::Text { lowercase, .. } => Some(*lowercase),
            Self::Bet => Some(true),
        }
    }

    /// The parts of a key in exactly this spelling.
    #[inline(always)]
    pub(crate) fn read(&self, key: &[u8]) -> Option<(Option<ServiceUid>, Ulid)> {
        Some(match self {
            Self::Uuid => (None, Ulid(u128::from_be_bytes(key.try_into().ok()?))),
            Self::Text { prefix, lowercase } => (None, Ulid::from_key(key, prefix, *lowercase)?),
            Self::Bet => BetUid::exact(Text::new(key)).map(|id| (Some(id.service()), id.ulid()))?,
        })
    }

    /// The ULID of a key in exactly this spelling, if it has the service of the `known` one, and how it compares with
    /// that. Such keys sort as their bytes do, so the comparison decodes nothing.
    #[inline(always)]
    pub(crate) fn read_beside(&self, key: &[u8], known: &[u8]) -> Option<(Ulid, Ordering)> {
        match self {
            Self::Bet => {
                let (id, order) = BetUid::exact_beside(Text::new(key), known.try_into().ok()?)?;
                Some((id.ulid(), order))
            }
            _ => Some((self.read(key)?.1, key.cmp(known))),
        }
    }

    /// A spelling that has no service ignores that number.
    pub fn write(&self, service: u128, ulid: Ulid) -> Vec<u8> {
        match self {
            Self::Uuid => ulid.0.to_be_bytes().into(),
            Self::Text { prefix, lowercase: true } => [&prefix[..], &ulid.to_lowercase()].concat(),
            Self::Text { prefix, lowercase: false } => [&prefix[..], &ulid.to_text()].concat(),
            Self::Bet => BetUid::new(ServiceUid::from_number(service), ulid).to_text().into(),
        }
    }
}
