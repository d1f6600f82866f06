//! Recognises the usual mistakes and names the remedy.

use super::{BetUid, Error, Format, Malformed, Problem, Text, Ulid};

impl Error {
    pub fn hint(&self) -> Option<&'static str> {
        match self {
            Self::Malformed(malformed) => malformed.hint(),
            Self::NullService => {
                Some("If the service UID comes from a setting or a column, set that first.")
            }
            Self::UuidWithoutTime(_) => Some(
                "A ULID needs no conversion. For a random UUID, give the row a new ID with gen_ulid(created_at).",
            ),
            _ => None,
        }
    }
}

impl Malformed {
    fn hint(&self) -> Option<&'static str> {
        let bytes = &self.trimmed[..];
        let is_ulid = |bytes| Ulid::parse_lenient(Text::new(bytes)).is_ok();
        let reads_as_bet_uid = |bytes| BetUid::parse_lenient(Text::new(bytes)).is_ok();
        let is_bet_uid = reads_as_bet_uid(bytes);
        // The last `len` characters, if a separator stands before them.
        let after_prefix = |len: usize| match bytes.get(bytes.len().checked_sub(len + 1)?..)? {
            [b'-' | b'_' | b':', rest @ ..] => Some(rest),
            _ => None,
        };
        let ends_in_ulid = |len| after_prefix(len).is_some_and(is_ulid);

        Some(match (self.format, self.problem) {
            _ if self.length > Text::LIMIT => return None,
            (Format::Ksuid, _) => return None,
            (Format::ServiceUid, _) if is_bet_uid => {
                "This is a whole bet UID; bet_uid_service() returns its service UID."
            }
            (Format::ServiceUid, Problem::Uppercase) => {
                "A service UID is lowercase; apply lower()."
            }
            (Format::ServiceUid, Problem::Length) => {
                "Pass the service UID exactly as the platform issued it; is_service_uid() checks one."
            }
            (Format::Ulid, _) if is_bet_uid => {
                "This is a bet UID; use bet_uid_time() or bet_uid_ulid()."
            }
            (Format::Ulid, _) if ends_in_ulid(26) => {
                "A prefix stands before the ULID; right(id, 26) removes it."
            }
            (Format::BetUid, _) if after_prefix(43).is_some_and(reads_as_bet_uid) => {
                "A prefix stands before the bet UID; right(id, 43) removes it."
            }
            (Format::BetUid, _) if is_ulid(bytes) => {
                "The service UID is missing; make_bet_uid() puts one before a ULID."
            }
            (Format::BetUid, _) if ends_in_ulid(36) => {
                "A UUID stands in place of the ULID; if it holds one, pass it to make_bet_uid()."
            }
            (Format::BetUid, _) if ends_in_ulid(26) && self.in_service => {
                "The service UID is missing or malformed; check it with is_service_uid()."
            }
            (Format::Ulid, _) if matches!(bytes.len(), 32 | 36) => return None,
            (_, Problem::Character) => "The alphabet is 0-9 and a-z without i, l, o and u.",
            _ => return None,
        })
    }
}
