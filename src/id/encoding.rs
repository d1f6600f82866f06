//! Characters outside ASCII: which are blank, and how to name the others.

/// What a byte above 127 means. In every server encoding, a byte below 128 is ASCII.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Utf8,
    Latin1,
    /// One byte a character, with the no-break space where Latin-1 has it.
    LatinLike,
    Other,
}

/// White space, the byte order mark, no-break spaces and zero-width spaces.
const BLANKS: &str =
    " \t\n\x0b\x0c\r\u{feff}\u{a0}\u{2007}\u{202f}\u{200b}\u{200c}\u{200d}\u{2060}";

/// What word processors and spreadsheets put into an ID, and readers cannot tell apart.
const NAMES: [(char, &str); 8] = [
    ('\u{a0}', "no-break space"),
    ('\u{200b}', "zero-width space"),
    ('\u{2010}', "Unicode hyphen"),
    ('\u{2011}', "no-break hyphen"),
    ('\u{2013}', "en dash"),
    ('\u{2014}', "em dash"),
    ('\u{2212}', "minus sign"),
    ('\u{feff}', "byte order mark"),
];

/// A character's bytes, and its code point where we know it.
pub(super) type Character<'a> = (&'a [u8], Option<char>);

impl Encoding {
    /// In an encoding that we do not know, neighbouring bytes above 127 count as one, up to four.
    pub(super) fn characters(self, mut rest: &[u8]) -> impl Iterator<Item = Character<'_>> {
        std::iter::from_fn(move || {
            let first = *rest.first()?;
            let known = match (self, first) {
                (Self::Latin1, _) | (_, ..128) | (Self::LatinLike, 0xa0) => Some(char::from(first)),
                (Self::Utf8, _) => rest.utf8_chunks().next()?.valid().chars().next(),
                _ => None,
            };
            let length = match (self, known) {
                (Self::Utf8, Some(known)) => known.len_utf8(),
                (Self::Other, None) => {
                    rest.iter().take(4).take_while(|byte| !byte.is_ascii()).count()
                }
                _ => 1,
            };
            Some((rest.split_off(..length)?, known))
        })
    }
}

pub(super) fn is_blank((_, known): &Character) -> bool {
    known.is_some_and(|known| BLANKS.contains(known))
}

/// `"x"`, `U+2013 (en dash)` or `"\xa4\xa2"`.
pub(super) fn name((bytes, known): Character) -> String {
    let Some(known) = known.filter(|known| !known.is_ascii()) else {
        return quote(bytes, Encoding::Other);
    };
    let name =
        NAMES.iter().find(|(named, _)| *named == known).map(|(_, name)| format!(" ({name})"));
    format!("U+{:04X}{}", u32::from(known), name.unwrap_or_default())
}

/// At most 64 characters of printable ASCII in double quotes: safe in any log and any encoding.
pub fn quote(bytes: &[u8], encoding: Encoding) -> String {
    let mut shown = String::new();
    for (bytes, known) in encoding.characters(bytes) {
        let escaped = match known {
            Some(known) if !known.is_ascii() => known.escape_unicode().to_string(),
            _ => bytes.escape_ascii().to_string(),
        };
        if shown.len() + escaped.len() > 64 {
            return format!("\"{shown}\"...");
        }
        shown += &escaped;
    }
    format!("\"{shown}\"")
}

#[cfg(test)]
mod tests {
    use super::Encoding::*;
    use super::*;

    #[test]
    fn a_quotation_is_short_and_printable() {
        assert_eq!(quote(b"a\"\r\n\x1b\xe9", Other), r#""a\"\r\n\x1b\xe9""#);
        assert_eq!(quote("a–b".as_bytes(), Utf8), r#""a\u{2013}b""#);
        assert_eq!(quote(&[b'a'; 64], Utf8), format!("\"{}\"", "a".repeat(64)));
        assert_eq!(quote(&[b'a'; 65], Utf8), format!("\"{}\"...", "a".repeat(64)));
        assert_eq!(quote(&[0xff; 17], Utf8), format!("\"{}\"...", r"\xff".repeat(16)));
    }
}
