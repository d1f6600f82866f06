//! What holds for each parser on any bytes at all. The property tests and the fuzz targets call it.

use super::base32::ALPHABET;
use super::{BetUid, Error, Problem, ServiceUid, Text, Ulid, foreign};

const PROBLEMS: [Problem; 5] = {
    use Problem::*;
    [Length, Uppercase, Separator, Character, Overflow]
};

pub fn bet_uid(bytes: &[u8]) {
    let text = Text::new(bytes);
    let diagnosis = BetUid::diagnose(text);
    assert_eq!(BetUid::exact(text), diagnosis.as_ref().ok().copied());
    let found = diagnosis.as_ref().err().map(|refusal| refusal.problem);
    assert!(
        PROBLEMS.iter().all(|&asked| BetUid::passes_check(text, asked) == (found != Some(asked)))
    );
    match BetUid::parse_lenient(text) {
        Ok(id) => {
            assert_eq!(diagnosis.is_ok(), id.to_text() == bytes);
            assert_eq!(BetUid::exact(Text::new(&id.to_text())), Some(id));
            assert_eq!(BetUid::new(id.service(), id.ulid()), id);
            assert_eq!(id.time(), id.ulid().time());
        }
        Err(refusal) => {
            assert!(diagnosis.is_err());
            is_presentable(refusal.into());
        }
    }
    diagnosis.map_or_else(|refusal| is_presentable(refusal.into()), drop);
}

pub fn service_uid(bytes: &[u8]) {
    let text = Text::new(bytes);
    let diagnosis = ServiceUid::diagnose(text);
    assert_eq!(ServiceUid::exact(text), diagnosis.as_ref().ok().copied());
    let found = diagnosis.as_ref().err().map(|refusal| refusal.problem);
    assert!(
        PROBLEMS
            .iter()
            .all(|&asked| ServiceUid::passes_check(text, asked) == (found != Some(asked)))
    );
    let valid = bytes.len() == 16 && bytes.iter().all(|byte| ALPHABET.contains(byte));
    assert_eq!(diagnosis.is_ok(), valid);
    diagnosis.map_or_else(|refusal| is_presentable(refusal.into()), drop);
}

pub fn ulid(bytes: &[u8]) {
    let text = Text::new(bytes);
    key(bytes);
    match Ulid::parse_lenient(text) {
        Ok(id) => {
            assert_eq!(Ulid::parse_prefixed(text), Ok(id));
            assert_eq!(Ulid::is_valid(text), id.to_text().eq_ignore_ascii_case(bytes));
            assert_eq!(Ulid::parse_lenient(Text::new(&id.to_text())), Ok(id));
            let (pasted, _) = text.trim();
            let hex: Vec<_> = pasted.iter().filter(|byte| byte.is_ascii_hexdigit()).collect();
            let last_32 = hex.last_chunk::<32>().map(|hex| hex.map(u8::to_ascii_lowercase));
            assert!(
                pasted.len() == 26
                    || last_32.is_some_and(|hex| hex == *format!("{:032x}", id.0).as_bytes())
            );
        }
        Err(refusal) => {
            assert!(!Ulid::is_valid(text));
            is_presentable(refusal.into());
        }
    }
}

/// A key has one spelling. The planner relies on its being read as the ULID at its end.
fn key(bytes: &[u8]) {
    let (prefix, digits) = bytes.split_at(bytes.len().saturating_sub(26));
    let read = Ulid::parse_prefixed(Text::new(bytes));
    let readable = matches!(prefix, [] | [.., b'_' | b'-']) && bytes.len() <= Text::LIMIT;
    for lowercase in [false, true] {
        let spell = if lowercase { Ulid::to_lowercase } else { Ulid::to_text };
        let spelt = Ulid::parse_lenient(Text::new(digits)).ok().filter(|&id| spell(id) == digits);
        assert_eq!(Ulid::from_key(bytes, prefix, lowercase), spelt);
        assert!(!readable || spelt.is_none() || spelt.as_ref() == read.as_ref().ok());
    }
    read.map_or_else(|refusal| is_presentable(refusal.into()), drop);
}

/// Against long multiplication in base 256.
pub fn ksuid(bytes: &[u8]) {
    let (text, (bytes, _)) = (Text::new(bytes), Text::new(bytes).trim());
    let digits = || (b'0'..=b'9').chain(b'A'..=b'Z').chain(b'a'..=b'z');
    let number = bytes.iter().try_fold([0u8; 20], |mut number, &byte| {
        let mut carry = digits().position(|digit| digit == byte)?;
        for limb in number.iter_mut().rev() {
            carry += usize::from(*limb) * 62;
            (*limb, carry) = (carry as u8, carry >> 8);
        }
        (carry == 0).then_some(number)
    });
    match (foreign::from_ksuid(text), number.filter(|_| bytes.len() == 27)) {
        (Ok(id), Some(number)) => {
            let seconds = u32::from_be_bytes([number[0], number[1], number[2], number[3]]);
            assert_eq!(id.time().unix_ms(), (i64::from(seconds) + 1_400_000_000) * 1000);
            assert_eq!(id.0.to_be_bytes()[6..], number[4..14]);
        }
        (Err(refusal), None) => is_presentable(refusal),
        disagreement => panic!("{disagreement:?}"),
    }
}

fn is_presentable(error: Error) {
    for line in [error.message(), error.detail(), error.hint().unwrap_or_default().into()] {
        assert!(line.len() <= 100, "{line}");
        assert!(line.bytes().all(|byte| matches!(byte, b' '..=b'~')), "{line}");
    }
}
