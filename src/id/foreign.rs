//! ULIDs from other time-ordered schemes. Users store the results, so no layout may change.

use super::text::Ends;
use super::{Error, Format, Millis, Problem, Text, Timestamp, Ulid};

/// Version 7 is a ULID already. Versions 1 and 6 become:
///
/// ```text
/// | ms: 48 | 100 ns ticks in that ms: 16 | 0 for v1, 1 for v6: 2 | clock sequence: 14 | node: 48 |
/// ```
///
/// The two source bits lie where version 7 has its variant, 2, so no two inputs share a result.
pub fn from_uuid(uuid: Ulid) -> Result<Ulid, Error> {
    /// From 1582-10-15 to 1970-01-01.
    const GREGORIAN_MS: i64 = 12_219_292_800_000;

    let bits = |low: u32, count: u32| uuid.0 >> low & ((1 << count) - 1);
    let (ticks, source) = match (bits(62, 2), bits(76, 4)) {
        (2, 1) => (bits(64, 12) << 48 | bits(80, 16) << 32 | bits(96, 32), 0),
        (2, 6) => (bits(80, 48) << 12 | bits(64, 12), 1),
        (2, 7) => return Ok(uuid),
        _ => return Err(Error::UuidWithoutTime(uuid)),
    };
    let time = Millis::new((ticks / 10_000) as i64 - GREGORIAN_MS)?;
    Ok(Ulid::new(time, (ticks % 10_000) << 64 | source << 62 | bits(0, 62)))
}

/// Lossy: the last 48 of the 128 payload bits do not fit.
///
/// ```text
/// | the KSUID's second, in ms: 48 | first payload bits: 80 |
/// ```
pub fn from_ksuid(text: Text) -> Result<Ulid, Error> {
    const EPOCH_SECONDS: i64 = 1_400_000_000;
    /// 2^160 - 1. Base62 digits are in ASCII order, so text compares as the number does.
    const MAX: &[u8] = b"aWgEPTl1tmebfsQzFP4bxwgy80V";

    let rule = |index, byte: u8| match byte {
        _ if index == 0 && byte.is_ascii_alphabetic() && text.trim().0 > MAX => {
            Err(Problem::Overflow)
        }
        b'0'..=b'9' => Ok(byte - b'0'),
        b'A'..=b'Z' => Ok(byte - b'A' + 10),
        b'a'..=b'z' => Ok(byte - b'a' + 36),
        _ => Err(Problem::Character),
    };
    let values: [u8; 27] = text.scan(Format::Ksuid, Ends::Trimmed, rule)?;
    let mut kept = 0u128;
    let mut dropped = 0u64;
    for value in values {
        dropped = dropped * 62 + u64::from(value);
        kept = kept * 62 + u128::from(dropped >> 48);
        dropped &= (1 << 48) - 1;
    }
    let time = Millis::new(((kept >> 80) as i64 + EPOCH_SECONDS) * 1000)?;
    Ok(Ulid::new(time, kept))
}

/// ```text
/// | epoch + (id >> shift), in ms: 48 | zero: 16 | the whole Snowflake ID: 64 |
/// ```
pub fn from_snowflake(id: i64, epoch: Timestamp, shift: i32) -> Result<Ulid, Error> {
    if id < 0 {
        return Err(Error::NegativeSnowflake(id));
    }
    if !(0..64).contains(&shift) {
        return Err(Error::SnowflakeShift(shift));
    }
    // A large enough ID would otherwise carry -infinity into range.
    if epoch.0 == i64::MIN {
        return Err(Error::TooEarly);
    }
    let time = Millis::new(epoch.unix_ms().saturating_add(id >> shift))?;
    Ok(Ulid::new(time, id as u128))
}
