//! The ULID and its two spellings.

use super::base32::Case;
use super::text::Ends;
use super::{Format, Malformed, Millis, Problem, Text, base32};

/// ```text
/// | Unix milliseconds: 48 bits | tail: 80 bits    |
/// | 01KRRH7XN3                 | QQ5E69GN58WKJT38 |
/// ```
///
/// The number, its big-endian bytes and its text all sort by time.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Ulid(pub u128);

impl Ulid {
    pub(super) const TAIL_MAX: u128 = (1 << 80) - 1;

    /// Keeps the low 80 bits of `tail`.
    #[inline]
    pub fn new(time: Millis, tail: u128) -> Self {
        Self((time.0 as u128) << 80 | tail & Self::TAIL_MAX)
    }

    pub fn first_of(time: Millis) -> Self {
        Self::new(time, 0)
    }

    pub fn last_of(time: Millis) -> Self {
        Self::new(time, Self::TAIL_MAX)
    }

    #[inline]
    pub fn time(self) -> Millis {
        Millis((self.0 >> 80) as i64)
    }

    #[inline]
    pub fn tail(self) -> u128 {
        self.0 & Self::TAIL_MAX
    }

    /// Makes room for RFC 9562's fields by dropping the tail's last six bits. Order is kept.
    ///
    /// ```text
    /// | Unix milliseconds: 48 | version 7: 4 | tail: 12 | variant 2: 2 | tail: 62 |
    /// ```
    #[inline(always)]
    pub fn to_version_7(self) -> Self {
        let tail = self.tail() >> 6;
        Self::new(self.time(), 7 << 76 | tail >> 62 << 64 | 2 << 62 | tail & ((1 << 62) - 1))
    }

    /// Whether it has the version and the variant that [`Self::to_version_7`] writes.
    #[inline(always)]
    pub fn is_version_7(self) -> bool {
        self.0 >> 76 & 0xf == 7 && self.0 >> 62 & 3 == 2
    }

    /// Uppercase, as the ULID specification writes it.
    #[inline(always)]
    pub fn to_text(self) -> [u8; 26] {
        base32::encode(self.0, &base32::UPPERCASE_PAIRS)
    }

    #[inline(always)]
    pub fn to_lowercase(self) -> [u8; 26] {
        base32::encode(self.0, &base32::PAIRS)
    }

    pub fn to_uuid(self) -> String {
        let hex = format!("{:032x}", self.0);
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
    }

    /// 26 digits in either case, with nothing else forgiven.
    #[inline]
    pub fn is_valid(text: Text) -> bool {
        text.bytes().try_into().is_ok_and(|digits| Self::is_spelt(digits, Case::Either))
    }

    /// Takes exactly `prefix` and 26 digits in that one case.
    #[inline(always)]
    pub fn from_key(id: &[u8], prefix: &[u8], lowercase: bool) -> Option<Self> {
        // An empty slice may point at no memory, and then `memcmp` stalls some processors.
        let rest = if prefix.is_empty() { id } else { id.strip_prefix(prefix)? };
        let digits: &[u8; 26] = rest.try_into().ok()?;
        let case = if lowercase { Case::Lower } else { Case::Upper };
        Self::is_spelt(digits, case).then(|| Self(base32::decode(digits)))
    }

    #[inline(always)]
    pub(super) fn is_spelt(digits: &[u8; 26], case: Case) -> bool {
        let are_digits = |half| base32::all_digits(half, case);
        digits.first_chunk().is_some_and(are_digits)
            & digits.last_chunk().is_some_and(are_digits)
            & (digits[0] <= b'7')
    }

    /// 26 digits hold 130 bits, so the first may use only three of its five.
    pub(super) fn fit(index: usize, digit: u8) -> Result<u8, Problem> {
        if index == 0 && digit > b'7' { Err(Problem::Overflow) } else { Ok(digit) }
    }

    /// Takes what people paste, the spellings of a UUID included.
    #[inline(always)]
    pub fn parse_lenient(text: Text) -> Result<Self, Box<Malformed>> {
        match <&[u8; 26]>::try_from(text.bytes()) {
            Ok(digits) if Self::is_spelt(digits, Case::Either) => Ok(Self(base32::decode(digits))),
            _ => Self::scan(text),
        }
    }

    fn scan(text: Text) -> Result<Self, Box<Malformed>> {
        let (bytes, _) = text.trim();
        if bytes.len() != 26 {
            if let Some(id) = Self::parse_uuid(bytes) {
                return Ok(id);
            }
            Self::diagnose_uuid(text, bytes.len())?;
        }
        let rule = |index, byte| Self::fit(index, base32::forgiving(byte)?);
        let digits: [u8; 26] = text.scan(Format::Ulid, Ends::Trimmed, rule)?;
        Ok(Self(base32::decode(&digits)))
    }

    /// Like [`Self::parse_lenient`], and also takes 26 digits after any prefix that ends in `_` or `-`.
    ///
    /// No UUID is read that way, because what follows its last hyphen is a multiple of four digits.
    #[inline(always)]
    pub fn parse_prefixed(text: Text) -> Result<Self, Box<Malformed>> {
        match text.trim().0.split_last_chunk::<26>() {
            Some(([] | [.., b'_' | b'-'], digits)) if Self::is_valid(Text::new(digits)) => {
                Ok(Self(base32::decode(digits)))
            }
            Some(([.., b'_' | b'-'], digits)) if digits.iter().all(u8::is_ascii_alphanumeric) => {
                Self::parse_lenient(Text::new(digits))
            }
            _ => Self::parse_lenient(text),
        }
    }

    /// As PostgreSQL's `uuid` input: 32 hexadecimal digits, perhaps in braces, with a hyphen or
    /// none after each group of four. `urn:uuid:` may stand before them.
    fn parse_uuid(bytes: &[u8]) -> Option<Self> {
        let mut rest = match (bytes, bytes.split_at_checked(9)) {
            ([b'{', inner @ .., b'}'], _) => inner,
            (_, Some((urn, rest))) if urn.eq_ignore_ascii_case(b"urn:uuid:") => rest,
            _ => bytes,
        };
        let mut number = 0;
        for group in 0..8 {
            if group > 0 {
                rest = rest.strip_prefix(b"-").unwrap_or(rest);
            }
            for &digit in rest.split_off(..4)? {
                number = number << 4 | u128::from(char::from(digit).to_digit(16)?);
            }
        }
        rest.is_empty().then_some(Self(number))
    }

    /// Finds the problem in a text as long as one of the two usual spellings of a UUID.
    fn diagnose_uuid(text: Text, length: usize) -> Result<(), Box<Malformed>> {
        let rule = |index, byte: u8| match (length, index) {
            (36, 8 | 13 | 18 | 23) => (byte == b'-').then_some(byte).ok_or(Problem::Separator),
            _ => byte.is_ascii_hexdigit().then_some(byte).ok_or(Problem::Character),
        };
        match length {
            32 => text.scan::<32>(Format::Ulid, Ends::Trimmed, rule).map(drop),
            36 => text.scan::<36>(Format::Ulid, Ends::Trimmed, rule).map(drop),
            _ => Ok(()),
        }
    }
}
