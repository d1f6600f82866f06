//! The service UID: 16 lowercase digits that a platform issues. It is checked, never minted.

use super::base32::Case;
use super::text::Ends;
use super::{Format, Malformed, Problem, Text, base32};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ServiceUid(pub(super) [u8; 16]);

impl ServiceUid {
    /// The greatest [`Self::number`].
    pub const LAST: u128 = (1 << 80) - 1;

    /// The fast check, which only says no.
    #[inline(always)]
    pub fn exact(text: Text) -> Option<Self> {
        let digits = text.bytes().try_into().ok()?;
        base32::all_digits(digits, Case::Lower).then_some(Self(*digits))
    }

    /// Takes the exact format only, and says what is wrong with anything else.
    #[inline(always)]
    pub fn parse_strict(text: Text) -> Result<Self, Box<Malformed>> {
        Self::exact(text).map_or_else(|| Self::diagnose(text), Ok)
    }

    /// Whether [`Self::parse_strict`] finds any problem but this one, or none.
    #[inline(always)]
    pub fn passes_check(text: Text, problem: Problem) -> bool {
        Self::parse_strict(text).err().is_none_or(|refusal| refusal.problem != problem)
    }

    #[cold]
    #[inline(never)]
    pub(super) fn diagnose(text: Text) -> Result<Self, Box<Malformed>> {
        text.scan(Format::ServiceUid, Ends::Exact, |_, byte| base32::strict(byte)).map(Self)
    }

    /// The 80 bits that it spells, which sort as it does.
    #[inline(always)]
    pub fn number(self) -> u128 {
        base32::decode(&self.0)
    }

    pub fn from_number(number: u128) -> Self {
        let digits = base32::encode(number, &base32::PAIRS);
        Self(std::array::from_fn(|index| digits[10 + index]))
    }

    pub fn to_text(self) -> [u8; 16] {
        self.0
    }
}
