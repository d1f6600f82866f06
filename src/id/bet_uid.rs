//! The bet UID: strict to store, forgiving to read.

use std::cmp::Ordering;

use super::base32::Case;
use super::text::Ends;
use super::{Format, Malformed, Millis, Problem, ServiceUid, Text, Ulid, base32};

const SEPARATOR: usize = 16;
const ULID: usize = SEPARATOR + 1;

/// ```text
/// | service UID: 16  | - | time: 10   | tail: 16         |
/// | wp9dvdgp4wfqmxq4 | - | 01krrh7xn3 | qq5e69gn58wkjt38 |
/// ```
///
/// Always holds the one stored spelling.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BetUid([u8; 43]);

impl BetUid {
    #[inline(always)]
    pub fn new(service: ServiceUid, ulid: Ulid) -> Self {
        let mut bytes = [b'-'; 43];
        bytes[..SEPARATOR].copy_from_slice(&service.0);
        bytes[ULID..].copy_from_slice(&ulid.to_lowercase());
        Self(bytes)
    }

    /// The fast check, which only says no.
    #[inline(always)]
    pub fn exact(text: Text) -> Option<Self> {
        let bytes: &[u8; 43] = text.bytes().try_into().ok()?;
        let valid = base32::all_digits(bytes.first_chunk()?, Case::Lower)
            & (bytes[SEPARATOR] == b'-')
            & Ulid::is_spelt(bytes.last_chunk()?, Case::Lower);
        valid.then_some(Self(*bytes))
    }

    /// As [`Self::exact`], for an ID of the same service as `known`, which is exact. It also compares the two.
    #[inline(always)]
    pub fn exact_beside(text: Text, known: &[u8; 43]) -> Option<(Self, Ordering)> {
        let bytes: &[u8; 43] = text.bytes().try_into().ok()?;
        let valid =
            (bytes[..ULID] == known[..ULID]) & Ulid::is_spelt(bytes.last_chunk()?, Case::Lower);
        // The first digits mostly decide, and they fit in a number.
        let start = |id: &[u8; 43]| u64::from_be_bytes(std::array::from_fn(|at| id[ULID + at]));
        let order = || start(bytes).cmp(&start(known)).then_with(|| bytes.cmp(known));
        valid.then(|| (Self(*bytes), order()))
    }

    /// Takes the exact format only, and says what is wrong with anything else.
    #[inline(always)]
    pub fn parse_strict(text: Text) -> Result<Self, Box<Malformed>> {
        Self::exact(text).map_or_else(|| Self::diagnose(text), Ok)
    }

    /// Also takes either case, blanks at the ends, look-alike letters and `_`.
    #[inline(always)]
    pub fn parse_lenient(text: Text) -> Result<Self, Box<Malformed>> {
        let forgive = || Self::scan(text, Ends::Trimmed, b"-_", base32::forgiving);
        Self::exact(text).map_or_else(forgive, Ok)
    }

    /// Whether [`Self::parse_strict`] finds any problem but this one, or none. The domain asks once for
    /// each problem, so each gets the least work that can rule it out.
    #[inline(always)]
    pub fn passes_check(text: Text, problem: Problem) -> bool {
        let ruled_out = |bytes: &[u8; 43]| match problem {
            Problem::Length => true,
            Problem::Separator => bytes[SEPARATOR] == b'-',
            Problem::Overflow => bytes[ULID] <= b'7',
            // No uppercase letter has this bit.
            Problem::Uppercase => bytes.iter().fold(0x20, |all, byte| all & byte) != 0,
            Problem::Character => Self::exact(text).is_some(),
        };
        text.bytes().try_into().is_ok_and(ruled_out) || Self::problem(text) != Some(problem)
    }

    #[cold]
    #[inline(never)]
    fn problem(text: Text) -> Option<Problem> {
        Some(Self::diagnose(text).err()?.problem)
    }

    pub(super) fn diagnose(text: Text) -> Result<Self, Box<Malformed>> {
        Self::scan(text, Ends::Exact, b"-", base32::strict)
    }

    #[cold]
    #[inline(never)]
    fn scan(
        text: Text,
        ends: Ends,
        separators: &[u8],
        digit: impl Fn(u8) -> Result<u8, Problem>,
    ) -> Result<Self, Box<Malformed>> {
        let rule = |index, byte| match index {
            ..SEPARATOR => digit(byte),
            SEPARATOR => separators.contains(&byte).then_some(b'-').ok_or(Problem::Separator),
            _ => Ulid::fit(index - ULID, digit(byte)?),
        };
        text.scan(Format::BetUid, ends, rule).map(Self)
    }

    pub fn service(self) -> ServiceUid {
        ServiceUid(std::array::from_fn(|index| self.0[index]))
    }

    #[inline(always)]
    pub fn ulid(self) -> Ulid {
        Ulid(base32::decode(&self.0[ULID..]))
    }

    #[inline(always)]
    pub fn time(self) -> Millis {
        Millis(base32::decode(&self.0[ULID..ULID + 10]) as i64)
    }

    #[inline(always)]
    pub fn to_text(self) -> [u8; 43] {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXAMPLE: &str = "wp9dvdgp4wfqmxq4-01krrh7xn3qq5e69gn58wkjt38";

    #[test]
    fn the_example_decodes() {
        let id = BetUid::parse_strict(Text::new(EXAMPLE.as_bytes())).unwrap();
        assert_eq!(id.time().unix_ms(), 1_778_939_852_451);
        assert_eq!(id.ulid().to_uuid(), "019e3113-f6a3-bdca-e326-152a39396868");
    }

    #[test]
    fn a_refusal_names_the_problem_and_its_position() {
        for (input, problem, position) in [
            (format!("{EXAMPLE} "), Problem::Length, None),
            (EXAMPLE.replace("krrh", "KRRH"), Problem::Uppercase, Some(20)),
            (EXAMPLE.replace('-', "_"), Problem::Separator, Some(17)),
            (EXAMPLE.replace("p9", "pU"), Problem::Character, Some(3)),
            (EXAMPLE.replace("p9", "pé"), Problem::Character, Some(3)),
            (EXAMPLE.replace("-0", "-8"), Problem::Overflow, Some(18)),
            (EXAMPLE.replace("-01", "-8u"), Problem::Character, Some(19)),
            ("é".repeat(129), Problem::Length, None),
        ] {
            let refusal = BetUid::parse_strict(Text::new(input.as_bytes())).unwrap_err();
            assert_eq!((refusal.problem, refusal.position), (problem, position), "{input}");
        }
    }

    #[test]
    fn a_readers_position_counts_the_white_space_it_skipped() {
        let input = format!("\t {}", EXAMPLE.replace("p9", "pu"));
        assert_eq!(
            BetUid::parse_lenient(Text::new(input.as_bytes())).unwrap_err().position,
            Some(5)
        );
    }
}
