//! Recognises the usual mistakes and names the remedy.

use super::{BetUid, Error, Format, Malformed, Problem, Text, Ulid};

impl Error {
    pub fn hint(&self) -> Option<&'static str> {
        match self {
            Self::Malformed(malformed) => malformed.hint(),
            Self::UuidWithoutTime(_) => Some("Give the row a new ID with gen_ulid(created_at)."),
            _ => None,
        }
    }
}

impl Malformed {
    fn hint(&self) -> Option<&'static str> {
        let whole = Text::new(&self.input);
        let (bytes, skipped) = whole.trim();
        let is_ulid = |bytes| Ulid::parse_lenient(Text::new(bytes)).is_ok();
        let is_bet_uid = BetUid::parse_lenient(whole).is_ok();
        // A service UID of any length, a separator and a ULID of `len` characters.
        let ends_in_ulid = |len: usize| {
            let start = bytes.len().checked_sub(len + 1);
            matches!(start.map(|start| &bytes[start..]), Some([b'-' | b'_', ulid @ ..]) if is_ulid(ulid))
        };
        let in_service = self.position.is_none_or(|position| position <= skipped + 16);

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
            (Format::BetUid, _) if is_ulid(bytes) => {
                "The service UID is missing; make_bet_uid() puts one before a ULID."
            }
            (Format::BetUid, _) if ends_in_ulid(36) => {
                "A UUID stands in place of the ULID; if it holds one, pass it to make_bet_uid()."
            }
            (Format::BetUid, _) if ends_in_ulid(26) && in_service => {
                "The service UID is missing or malformed; check it with is_service_uid()."
            }
            (Format::Ulid, _) if bytes.len() == 36 => return None,
            (_, Problem::Character) => "The alphabet is 0-9 and a-z without i, l, o and u.",
            _ => return None,
        })
    }
}
