//! What a generator's IDs look like, and what they have that ours would not. Nothing here touches the server.
//!
//! IDs whose bits after the time are random show a [`Loss`] less than once in 10^12 surveys. Each test
//! below states its part of that.

use std::ops::RangeInclusive;

use crate::id::{Text, Timestamp, Ulid};

/// How many pairs of IDs a survey takes.
pub const PAIRS: usize = 64;

const TAIL: u128 = (1 << 80) - 1;
/// The fields of RFC 9562, and what the variant holds in each UUID with a version.
const VERSION_BITS: u128 = 0xf << 76;
const VARIANT_BITS: u128 = 3 << 62;
const VARIANT: u128 = 2 << 62;

/// One result of a generator, and the clock before and after the call.
pub struct Sample {
    pub text: String,
    began: Timestamp,
    pub ended: Timestamp,
}

impl Sample {
    /// Cuts a text that is too long for an ID, so that it ends like none.
    pub fn new(text: &str, began: Timestamp, ended: Timestamp) -> Self {
        let cut = text.char_indices().nth(128).map(|(end, _)| format!("{}...", &text[..end]));
        Self { text: cut.unwrap_or_else(|| text.to_owned()), began, ended }
    }
}

/// The first call of each pair is in a millisecond of its own, and the second follows at once.
pub type Pair = [Sample; 2];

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

/// A property of the IDs that our generator of their shape lacks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// This ID does not start with the time.
    Untimely(Ulid),
    /// So many bits after the time never change: another UUID version, a node, or the top of a counter.
    FixedBits(u32),
    /// The IDs of one millisecond count up.
    Counting,
    /// The millisecond's fraction follows it, which orders the IDs of all connections.
    ClockOrder,
}

#[derive(Debug, PartialEq)]
pub struct Shape {
    /// What every ID starts with.
    pub prefix: String,
    pub spelling: Spelling,
    pub uppercase: bool,
    /// The UUID version that every ID has.
    pub version: Option<u8>,
    pub loss: Option<Loss>,
}

impl Shape {
    /// `None` unless each sample is one prefix and then 128 bits in one spelling. `period` holds the
    /// Unix milliseconds that the IDs should start with.
    pub fn of(pairs: &[Pair], period: RangeInclusive<i64>) -> Option<Self> {
        let spellings = [Spelling::Uuid, Spelling::Hex, Spelling::Base32];
        let mut forms =
            spellings.into_iter().flat_map(|spelling| [(spelling, false), (spelling, true)]);
        forms.find_map(|(spelling, uppercase)| {
            let (prefix, _) = spelling.read(&pairs.first()?[0].text, uppercase)?;
            let read = |sample: &Sample| {
                let (own_prefix, id) = spelling.read(&sample.text, uppercase)?;
                (own_prefix == prefix).then_some(id)
            };
            let ids = pairs.iter().map(|[first, second]| Some([read(first)?, read(second)?]));
            let (version, loss) = judge(pairs, &ids.collect::<Option<Vec<_>>>()?, &period);
            Some(Self { prefix: prefix.to_owned(), spelling, uppercase, version, loss })
        })
    }
}

fn judge(
    pairs: &[Pair],
    ids: &[[Ulid; 2]],
    period: &RangeInclusive<i64>,
) -> (Option<u8>, Option<Loss>) {
    // One of 80 random bits is the same in 64 IDs with a chance of 80 in 2^63, or 1 in 10^17.
    let model = ids[0][0].0;
    let fixed = ids.iter().fold(TAIL, |fixed, [first, _]| fixed & !(first.0 ^ model));
    let version = ((model & VERSION_BITS) >> 76) as u8;
    let version =
        (fixed & VERSION_BITS == VERSION_BITS && (1..=8).contains(&version)).then_some(version);
    let is_version_7 = version == Some(7);
    let ours_too = if is_version_7 { VERSION_BITS | VARIANT_BITS & !(model ^ VARIANT) } else { 0 };

    let untimely = ids.as_flattened().iter().find(|id| !period.contains(&id.time().unix_ms()));
    let loss = if let Some(id) = untimely {
        Some(Loss::Untimely(*id))
    } else if fixed & !ours_too != 0 {
        Some(Loss::FixedBits((fixed & !ours_too).count_ones()))
    } else if is_counting(ids) {
        Some(Loss::Counting)
    } else if !is_version_7 && follows_the_clock(pairs, ids) {
        Some(Loss::ClockOrder)
    } else {
        None
    };
    (version, loss)
}

/// Our own IDs step by at least 56 random bits, so two steps are both this small once in 2^80.
fn is_counting(ids: &[[Ulid; 2]]) -> bool {
    let in_one_millisecond = ids.iter().filter(|[first, second]| first.time() == second.time());
    let steps: Vec<_> =
        in_one_millisecond.map(|[first, second]| second.0.wrapping_sub(first.0)).collect();
    steps.len() >= 2 && steps.iter().all(|step| *step < 1 << 16)
}

/// Reads the 16 bits after the millisecond as its fraction, and asks whether that puts each ID within
/// its call. Random bits do so as often as the call covers the millisecond. The product of those shares
/// must be below 10^-13, which a generator that takes half a millisecond never reaches.
fn follows_the_clock(pairs: &[Pair], ids: &[[Ulid; 2]]) -> bool {
    /// A fraction may be cut to four bits, or count microseconds in ten.
    const SLACK_MICROS: i64 = 64;
    let mut chance = 1.0;
    for ([sample, _], [id, _]) in pairs.iter().zip(ids) {
        let (first, last) = (sample.began.0 - SLACK_MICROS, sample.ended.0 + SLACK_MICROS);
        let micros = ((id.tail() >> 64) as i64 * 1000) >> 16;
        if first + (micros - first).rem_euclid(1000) > last {
            return false;
        }
        chance *= f64::min((last - first + 1) as f64 / 1000.0, 1.0);
    }
    chance < 1e-13
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha12Rng;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::id::Millis;

    const START: i64 = 1_778_939_852_451;

    /// A survey of a generator that takes `micros` for a call. `tail` gets the number of the call, the
    /// microsecond within the millisecond, and random bits.
    fn survey(
        seed: u64,
        micros: i64,
        spell: impl Fn(Ulid) -> String,
        tail: impl Fn(u128, u128, u128) -> u128,
    ) -> Option<Shape> {
        let mut dice = ChaCha12Rng::seed_from_u64(seed);
        let mut clock = Millis::clamped(START).timestamp().0;
        let mut call = |number: usize| {
            clock +=
                if number.is_multiple_of(2) { 1000 + (dice.next_u64() % 200) as i64 } else { 0 };
            let (began, now) = (Timestamp(clock), Timestamp(clock + micros / 2));
            clock += micros;
            let random = u128::from(dice.next_u64()) << 64 | u128::from(dice.next_u64());
            let tail = tail(number as u128, now.0 as u128 % 1000, random & TAIL);
            Sample::new(
                &spell(Ulid::new(Millis::clamped(now.unix_ms()), tail)),
                began,
                Timestamp(clock),
            )
        };
        let pairs: Vec<_> = (0..PAIRS).map(|pair| [call(2 * pair), call(2 * pair + 1)]).collect();
        Shape::of(&pairs, START..=START + 2000)
    }

    fn verdict(tail: impl Fn(u128, u128, u128) -> u128) -> (Option<u8>, Option<Loss>) {
        let shape = survey(0, 40, Ulid::to_uuid, tail).unwrap();
        (shape.version, shape.loss)
    }

    fn versioned(version: u128, tail: u128) -> u128 {
        tail & !(VERSION_BITS | VARIANT_BITS) | version << 76 | VARIANT
    }

    #[test]
    fn random_bits_lose_nothing_however_long_a_call_takes() {
        for seed in 0..100 {
            for micros in [1, 300, 5000] {
                let shape = survey(seed, micros, Ulid::to_uuid, |_, _, random| random).unwrap();
                assert_eq!((shape.version, shape.loss), (None, None));
            }
        }
    }

    #[test]
    fn each_spelling_is_found_with_its_prefix_and_case() {
        for spelling in [Spelling::Uuid, Spelling::Hex, Spelling::Base32] {
            for (prefix, uppercase) in [("", true), ("", false), ("abcdef", false), ("é_", true)] {
                let spell = |id| format!("{prefix}{}", spelling.write(id, uppercase));
                let expected =
                    Shape { prefix: prefix.into(), spelling, uppercase, version: None, loss: None };
                assert_eq!(survey(0, 40, spell, |_, _, random| random), Some(expected));
            }
        }
    }

    #[test]
    fn other_texts_have_no_shape() {
        let spells: [fn(Ulid) -> String; 5] = [
            |_| String::new(),
            |id| id.to_uuid() + "!",
            |id| format!("{}-{}", id.0 % 2, id.to_uuid()),
            |id| Spelling::Base32.write(id, id.0 % 2 == 0),
            |id| "x".repeat(200) + &id.to_uuid(),
        ];
        for spell in spells {
            assert_eq!(survey(0, 40, spell, |_, _, random| random), None);
        }
    }

    #[test]
    fn an_id_of_another_time_is_named() {
        let shape = survey(0, 40, |id| Ulid(id.tail()).to_uuid(), |_, _, random| random).unwrap();
        assert!(matches!(shape.loss, Some(Loss::Untimely(id)) if id.time().unix_ms() == 0));
    }

    #[test]
    fn only_version_7_may_fix_bits() {
        assert_eq!(verdict(|_, _, random| versioned(7, random)), (Some(7), None));
        assert_eq!(verdict(|_, _, random| random & !VERSION_BITS | 7 << 76), (Some(7), None));
        assert_eq!(
            verdict(|_, _, random| versioned(4, random)),
            (Some(4), Some(Loss::FixedBits(6)))
        );
        assert_eq!(
            verdict(|_, _, random| versioned(7, random) | 1 << 62),
            (Some(7), Some(Loss::FixedBits(1)))
        );
        for bit in 0..80 {
            assert_eq!(verdict(|_, _, random| random | 1 << bit), (None, Some(Loss::FixedBits(1))));
        }
    }

    #[test]
    fn a_counter_is_found_wherever_it_starts() {
        assert_eq!(verdict(|call, _, random| random << 16 | call).1, Some(Loss::FixedBits(10)));
        let of_pair = |call: u128| {
            let mut dice = ChaCha12Rng::seed_from_u64(call as u64 / 2);
            u128::from(dice.next_u64()) << 16 ^ u128::from(dice.next_u64())
        };
        assert_eq!(verdict(|call, _, _| of_pair(call) + call % 2).1, Some(Loss::Counting));
        assert_eq!(verdict(|call, _, random| of_pair(call) + call % 2 * (random >> 16)).1, None);
    }

    #[test]
    fn a_fraction_of_the_millisecond_is_lost_except_in_version_7() {
        let scaled = |bits: u32| {
            move |_, micros: u128, random: u128| {
                ((micros << bits) / 1000) << (80 - bits) | random >> bits
            }
        };
        for bits in [4, 12, 16] {
            assert_eq!(verdict(scaled(bits)), (None, Some(Loss::ClockOrder)));
        }
        assert_eq!(
            verdict(|_, micros, random| micros << 70 | random >> 10).1,
            Some(Loss::ClockOrder)
        );
        assert_eq!(
            verdict(|call, micros, random| versioned(7, scaled(12)(call, micros, random) >> 4)),
            (Some(7), None)
        );
        assert_eq!(survey(0, 400, Ulid::to_uuid, scaled(16)).unwrap().loss, Some(Loss::ClockOrder));
    }
}
