//! Judges a generator by samples of its IDs: how they are spelt, and whether ours could stand in.

use std::ops::RangeInclusive;

use super::{ServiceUid, Text, Ulid};

/// How many IDs to judge, each from a millisecond of its own. One of 80 random bits is the same in
/// all of them with a chance of 80 in 2^63, or 1 in 10^17.
pub const SAMPLES: usize = 64;

/// The fields of RFC 9562, and what they hold in version 7.
const VERSION: u128 = 0xf << 76;
const VARIANT: u128 = 3 << 62;
const VERSION_7: u128 = 7 << 76 | 2 << 62;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    Uuid,
    Hex,
    Base32,
}

impl Spelling {
    fn write(self, id: Ulid, uppercase: bool) -> String {
        let text = match self {
            Self::Uuid => id.to_uuid(),
            Self::Hex => format!("{:032x}", id.0),
            Self::Base32 => id.to_lowercase().escape_ascii().to_string(),
        };
        if uppercase { text.to_uppercase() } else { text }
    }

    /// The prefix, and the ID that ends the text in exactly this spelling.
    fn read(self, text: &str, uppercase: bool) -> Option<(&str, Ulid)> {
        let length = self.write(Ulid(0), false).len();
        let (prefix, digits) = text.split_at_checked(text.len().checked_sub(length)?)?;
        let id = Ulid::parse_lenient(Text::new(digits.as_bytes())).ok()?;
        (self.write(id, uppercase) == digits).then_some((prefix, id))
    }
}

#[derive(Debug, PartialEq)]
pub struct Shape {
    pub spelling: Spelling,
    pub uppercase: bool,
    pub is_version_7: bool,
    /// The service, if the IDs are bet UIDs.
    pub service: Option<String>,
}

/// Why none of our generators makes such IDs.
#[derive(Debug, PartialEq)]
pub enum Misfit {
    /// They are not 128 bits in one spelling, or do not start with the time.
    Layout,
    /// They have a prefix, and are not the bet UIDs of one service.
    Prefix,
    /// So many bits after the time never change: another UUID version, a node, or the top of a counter.
    FixedBits(u32),
}

impl Shape {
    /// `period` holds the Unix milliseconds that the IDs must start with.
    pub fn of(samples: &[String; SAMPLES], period: RangeInclusive<i64>) -> Result<Self, Misfit> {
        let (spelling, uppercase, ids) = [Spelling::Uuid, Spelling::Hex, Spelling::Base32]
            .into_iter()
            .flat_map(|spelling| [(spelling, false), (spelling, true)])
            .find_map(|(spelling, uppercase)| {
                let ids = samples.iter().map(|sample| spelling.read(sample, uppercase));
                Some((spelling, uppercase, ids.collect::<Option<Vec<_>>>()?))
            })
            .filter(|(.., ids)| ids.iter().all(|(_, id)| period.contains(&id.time().unix_ms())))
            .ok_or(Misfit::Layout)?;

        let (prefix, Ulid(first)) = ids[0];
        let service = prefix.strip_suffix('-').filter(|service| {
            (spelling, uppercase) == (Spelling::Base32, false)
                && ServiceUid::exact(Text::new(service.as_bytes())).is_some()
        });
        if ids.iter().any(|(own, _)| *own != prefix) || !prefix.is_empty() && service.is_none() {
            return Err(Misfit::Prefix);
        }

        let fixed = ids.iter().fold(Ulid::TAIL_MAX, |fixed, (_, id)| fixed & !(id.0 ^ first));
        let as_in_version_7 = fixed & (VERSION | VARIANT) & !(first ^ VERSION_7);
        let is_version_7 = as_in_version_7 & VERSION == VERSION;
        match if is_version_7 { fixed & !as_in_version_7 } else { fixed } {
            0 => Ok(Self { spelling, uppercase, is_version_7, service: service.map(Into::into) }),
            lost => Err(Misfit::FixedBits(lost.count_ones())),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha12Rng;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::Millis;

    const START: i64 = 1_778_939_852_451;

    /// Judges what `spell` makes of ULIDs whose tails are random.
    fn judge(spell: impl Fn(Ulid) -> String) -> Result<Shape, Misfit> {
        let mut dice = ChaCha12Rng::seed_from_u64(0);
        let samples = std::array::from_fn(|n| {
            let tail = u128::from(dice.next_u64()) << 16 ^ u128::from(dice.next_u64());
            spell(Ulid::new(Millis::clamped(START + n as i64), tail))
        });
        Shape::of(&samples, START..=START + 100)
    }

    #[test]
    fn each_spelling_and_case_is_found_and_only_a_bet_uid_may_have_a_prefix() {
        for spelling in [Spelling::Uuid, Spelling::Hex, Spelling::Base32] {
            for uppercase in [false, true] {
                let after =
                    |prefix| judge(|id| format!("{prefix}{}", spelling.write(id, uppercase)));
                let plain = Shape { spelling, uppercase, is_version_7: false, service: None };
                assert_eq!(after(""), Ok(plain));
                assert_eq!(after("é-"), Err(Misfit::Prefix));
                let is_bet_uid = spelling == Spelling::Base32 && !uppercase;
                let service = after("wp9dvdgp4wfqmxq4-").ok().and_then(|shape| shape.service);
                assert_eq!(service.as_deref(), is_bet_uid.then_some("wp9dvdgp4wfqmxq4"));
            }
        }
        let two_services =
            |id: Ulid| format!("{:016}-{}", id.0 % 2, Spelling::Base32.write(id, false));
        assert_eq!(judge(two_services), Err(Misfit::Prefix));
    }

    #[test]
    fn a_suffix_a_changing_case_and_another_time_are_another_layout() {
        assert_eq!(judge(|id| id.to_uuid() + "!"), Err(Misfit::Layout));
        assert_eq!(judge(|id| Spelling::Base32.write(id, id.0 % 2 == 0)), Err(Misfit::Layout));
        assert_eq!(judge(|id| Ulid(id.tail()).to_uuid()), Err(Misfit::Layout));
    }

    #[test]
    fn only_version_7_may_fix_bits() {
        let fixing = |mask: u128, bits| {
            judge(|id| Ulid(id.0 & !mask | bits).to_uuid()).map(|shape| shape.is_version_7)
        };
        assert_eq!(fixing(VERSION | VARIANT, VERSION_7), Ok(true));
        assert_eq!(fixing(VERSION, 7 << 76), Ok(true));
        assert_eq!(fixing(VERSION | VARIANT, 4 << 76 | 2 << 62), Err(Misfit::FixedBits(6)));
        assert_eq!(fixing(VERSION | VARIANT, VERSION_7 | VARIANT), Err(Misfit::FixedBits(1)));
        assert!((0..80).all(|bit| fixing(0, 1 << bit) == Err(Misfit::FixedBits(1))));
    }
}
