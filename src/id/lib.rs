//! The formats and the generator's rule. Nothing here knows about PostgreSQL.

#![forbid(unsafe_code)]

mod base32;
mod bet_uid;
mod encoding;
mod error;
pub mod foreign;
pub mod generator;
mod hint;
#[cfg(any(test, fuzzing))]
pub mod invariants;
#[cfg(test)]
mod properties;
mod service_uid;
pub mod shape;
mod text;
mod time;
mod ulid;

pub use base32::{PAIRS, UPPERCASE_PAIRS};
pub use bet_uid::BetUid;
pub use encoding::{Encoding, quote};
pub use error::{Error, Format, Malformed, Problem};
pub use service_uid::ServiceUid;
pub use text::Text;
pub use time::{Millis, Moment, Period, Timestamp};
pub use ulid::Ulid;
