//! Untrusted text, and the byte-by-byte parser that says what is wrong with it.

use super::encoding::{self, Encoding};
use super::{Format, Malformed, Problem};

/// Bytes in any server encoding.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a> {
    /// Empty if the value is oversized, which no format accepts.
    bytes: &'a [u8],
    size: usize,
    /// Asked only off the fast path.
    encoding: fn() -> Encoding,
}

/// Which part of a text must be the ID.
#[derive(Clone, Copy)]
pub(super) enum Ends {
    Exact,
    Trimmed,
}

impl<'a> Text<'a> {
    /// Anything longer is refused unread.
    pub const LIMIT: usize = 256;

    /// In UTF-8.
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        let size = bytes.len();
        Self {
            bytes: if size > Self::LIMIT { &[] } else { bytes },
            size,
            encoding: || Encoding::Utf8,
        }
    }

    /// A value above [`Self::LIMIT`] that was never read.
    pub fn oversized(size: usize) -> Self {
        Self { size, ..Self::new(&[]) }
    }

    #[inline(always)]
    pub fn encoded_in(self, encoding: fn() -> Encoding) -> Self {
        Self { encoding, ..self }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// The bytes between the blanks at the ends, and how many characters came before them.
    pub(super) fn trim(self) -> (&'a [u8], usize) {
        let visible = |end: Option<&u8>| end.is_none_or(u8::is_ascii_graphic);
        if visible(self.bytes.first()) && visible(self.bytes.last()) {
            return (self.bytes, 0);
        }
        let characters: Vec<_> = (self.encoding)().characters(self.bytes).collect();
        let skipped =
            characters.iter().take_while(|character| encoding::is_blank(character)).count();
        let trailing = characters[skipped..]
            .iter()
            .rev()
            .take_while(|character| encoding::is_blank(character));
        let start: usize = characters[..skipped].iter().map(|(bytes, _)| bytes.len()).sum();
        let end = self.bytes.len() - trailing.map(|(bytes, _)| bytes.len()).sum::<usize>();
        (&self.bytes[start..end], skipped)
    }

    /// Reads exactly `N` characters, each through `rule`, which gets its index and returns its
    /// stored spelling.
    ///
    /// Of several problems it reports: a byte outside ASCII, since only up to there do bytes count
    /// characters; else the length; else the leftmost; and overflow only if nothing else is wrong.
    pub(super) fn scan<const N: usize>(
        self,
        format: Format,
        ends: Ends,
        rule: impl Fn(usize, u8) -> Result<u8, Problem>,
    ) -> Result<[u8; N], Box<Malformed>> {
        let (bytes, skipped) = match ends {
            Ends::Exact => (self.bytes(), 0),
            Ends::Trimmed => self.trim(),
        };
        let refuse = |problem, index: Option<usize>| {
            let encoding = (self.encoding)();
            let found = index.and_then(|index| encoding.characters(&bytes[index..]).next());
            Box::new(Malformed {
                format,
                problem,
                position: index.map(|index| skipped + index + 1),
                found: found.map(encoding::name).unwrap_or_default(),
                length: if self.size > Self::LIMIT { self.size } else { bytes.len() },
                quoted: encoding::quote(self.bytes, encoding),
                trimmed: self.trim().0.to_vec(),
                in_service: index.is_none_or(|index| index < 16),
            })
        };
        if !bytes.is_ascii() {
            let index = bytes.iter().position(|byte| !byte.is_ascii());
            return Err(refuse(Problem::Character, index));
        }
        let mut stored = <[u8; N]>::try_from(bytes).map_err(|_| refuse(Problem::Length, None))?;
        let mut overflow = None;
        for (index, byte) in stored.iter_mut().enumerate() {
            match rule(index, *byte) {
                Ok(spelling) => *byte = spelling,
                Err(Problem::Overflow) => overflow = Some(index),
                Err(problem) => return Err(refuse(problem, Some(index))),
            }
        }
        match overflow {
            None => Ok(stored),
            Some(_) => Err(refuse(Problem::Overflow, overflow)),
        }
    }
}
