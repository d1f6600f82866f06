//! What can be wrong with an input, in the words that users read.

use super::{Text, Ulid};

#[derive(Debug, PartialEq)]
pub enum Error {
    Malformed(Box<Malformed>),
    NullService,
    TooEarly,
    TooLate,
    UuidWithoutTime(Ulid),
    NegativeSnowflake(i64),
    SnowflakeShift(i32),
}

/// Text that is not in the format asked for.
#[derive(Debug, PartialEq)]
pub struct Malformed {
    pub format: Format,
    pub problem: Problem,
    /// Counts from 1, in the input as it was given. A wrong length has none.
    pub position: Option<usize>,
    /// The character at that position, named.
    pub(super) found: String,
    /// In bytes, without the blanks that a reader skips.
    pub(super) length: usize,
    pub(super) quoted: String,
    /// Empty if the input was too long to read.
    pub(super) trimmed: Vec<u8>,
    /// Whether the problem may lie in the first 16 characters.
    pub(super) in_service: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    BetUid,
    ServiceUid,
    Ulid,
    Ksuid,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Problem {
    Length,
    Uppercase,
    Separator,
    Character,
    Overflow,
}

impl Problem {
    /// As `bet_uid_inspect` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Length => "length",
            Self::Uppercase => "uppercase",
            Self::Separator => "separator",
            Self::Character => "character",
            Self::Overflow => "overflow",
        }
    }
}

impl From<Box<Malformed>> for Error {
    fn from(malformed: Box<Malformed>) -> Self {
        Self::Malformed(malformed)
    }
}

impl Error {
    pub fn message(&self) -> String {
        match self {
            Self::Malformed(malformed) => malformed.message(),
            Self::NullService => "service UID must not be null".into(),
            Self::TooEarly => "time is too early for a ULID".into(),
            Self::TooLate => "time is too late for a ULID".into(),
            Self::UuidWithoutTime(uuid) => {
                format!("UUID has no time in it: \"{}\"", uuid.to_uuid())
            }
            Self::NegativeSnowflake(id) => format!("negative Snowflake ID: {id}"),
            Self::SnowflakeShift(shift) => format!("Snowflake shift is out of range: {shift}"),
        }
    }

    pub fn detail(&self) -> String {
        match self {
            Self::Malformed(malformed) => return malformed.detail(),
            Self::NullService => "Every bet belongs to a service.",
            Self::TooEarly => "The first time that a ULID holds is 1970-01-01 00:00:00+00.",
            Self::TooLate => "The last time that a ULID holds is 10889-08-02 05:31:50.655+00.",
            Self::UuidWithoutTime(_) => "Only RFC 9562 versions 1, 6 and 7 carry a time.",
            Self::NegativeSnowflake(_) => "A Snowflake ID counts up from its epoch.",
            Self::SnowflakeShift(_) => "The shift is the number of bits below the time, 0 to 63.",
        }
        .into()
    }
}

impl Malformed {
    fn message(&self) -> String {
        let format = match self.format {
            Format::BetUid => "bet UID",
            Format::ServiceUid => "service UID",
            Format::Ulid => "ULID",
            Format::Ksuid => "KSUID",
        };
        if self.length > Text::LIMIT {
            return format!("invalid {format} of {} bytes", self.length);
        }
        format!("invalid {format}: {}", self.quoted)
    }

    pub fn detail(&self) -> String {
        let position = self.position.unwrap_or_default();
        let found = &self.found;
        match (self.problem, self.format) {
            (Problem::Length, format) => {
                let expected = match format {
                    Format::BetUid => "43 characters",
                    Format::ServiceUid => "16 characters",
                    Format::Ulid => "26 characters (36 as a UUID)",
                    Format::Ksuid => "27 characters",
                };
                let unit = if self.length > Text::LIMIT { " bytes" } else { "" };
                format!("Wrong length: expected {expected}, found {}{unit}.", self.length)
            }
            (Problem::Uppercase, _) => format!("Found uppercase {found} at position {position}."),
            (Problem::Separator, _) => {
                format!("Wrong separator {found} at position {position}: expected \"-\".")
            }
            (Problem::Character, _) => format!("Invalid character {found} at position {position}."),
            (Problem::Overflow, Format::Ksuid) => "The value overflows a KSUID's 160 bits.".into(),
            (Problem::Overflow, _) => {
                format!("{found} at position {position} overflows: a ULID starts with 0 to 7.")
            }
        }
    }
}
