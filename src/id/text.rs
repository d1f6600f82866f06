//! Untrusted text, and the byte-by-byte parser that says what is wrong with it.

use super::{Format, Malformed, Problem};

/// Bytes in any server encoding. In all of them a byte below 128 is ASCII.
#[derive(Clone, Copy, Debug)]
pub enum Text<'a> {
    Bytes(&'a [u8]),
    /// The size of a value above [`Text::LIMIT`].
    Oversized(usize),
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

    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        if bytes.len() > Self::LIMIT { Self::Oversized(bytes.len()) } else { Self::Bytes(bytes) }
    }

    /// Empty if the value is oversized, which no format accepts.
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        if let Self::Bytes(bytes) = self { bytes } else { &[] }
    }

    /// The bytes between the white space at the ends, and how many came before them.
    pub(super) fn trim(self) -> (&'a [u8], usize) {
        let blank = |byte: &&u8| matches!(byte, b' ' | b'\t'..=b'\r');
        let start = self.bytes().iter().take_while(blank).count();
        let rest = &self.bytes()[start..];
        (&rest[..rest.len() - rest.iter().rev().take_while(blank).count()], start)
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
            Box::new(Malformed {
                format,
                problem,
                position: index.map(|index| skipped + index + 1),
                length: if let Self::Oversized(size) = self { size } else { bytes.len() },
                input: self.bytes().to_vec(),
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

/// At most 64 characters of printable ASCII in double quotes: safe in any log and any encoding.
pub fn quote(bytes: &[u8]) -> String {
    let mut shown = String::new();
    for byte in bytes {
        let escaped = byte.escape_ascii();
        if shown.len() + escaped.len() > 64 {
            return format!("\"{shown}\"...");
        }
        shown.extend(escaped.map(char::from));
    }
    format!("\"{shown}\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quotation_is_short_and_printable() {
        assert_eq!(quote(b"a\"\r\n\x1b\xe9"), r#""a\"\r\n\x1b\xe9""#);
        assert_eq!(quote(&[b'a'; 64]), format!("\"{}\"", "a".repeat(64)));
        assert_eq!(quote(&[b'a'; 65]), format!("\"{}\"...", "a".repeat(64)));
        assert_eq!(quote(&[0xff; 17]), format!("\"{}\"...", r"\xff".repeat(16)));
    }
}
