//! Crockford Base32, most significant digit first, so that text sorts as the number does.

use super::Problem;

/// The digits in order, as a bet UID spells them.
pub const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

const NO_DIGIT: u8 = 0xff;

/// The value of each byte that a reader takes: either case, `I` and `L` for 1, `O` for 0.
static VALUES: [u8; 256] = {
    let mut values = [NO_DIGIT; 256];
    let mut byte = 0;
    while byte < 256 {
        let digit = match (byte as u8).to_ascii_lowercase() {
            b'i' | b'l' => b'1',
            b'o' => b'0',
            other => other,
        };
        let mut value = 0;
        while value < 32 {
            if ALPHABET[value] == digit {
                values[byte] = value as u8;
            }
            value += 1;
        }
        byte += 1;
    }
    values
};

/// Whether every byte is in [`ALPHABET`]. With no branch and no table, the compiler turns this
/// into the target's baseline vector instructions.
#[inline]
pub fn all_digits(bytes: &[u8; 16]) -> bool {
    let stray = |byte: u8| {
        let in_range = byte.is_ascii_digit() | byte.is_ascii_lowercase();
        !in_range | (byte == b'i') | (byte == b'l') | (byte == b'o') | (byte == b'u')
    };
    bytes.iter().fold(0, |any, &byte| any | u8::from(stray(byte))) == 0
}

/// Passes a digit of [`ALPHABET`], or says why the byte is none.
pub fn strict(byte: u8) -> Result<u8, Problem> {
    match forgiving(byte)? {
        digit if digit == byte => Ok(digit),
        digit if digit == byte.to_ascii_lowercase() => Err(Problem::Uppercase),
        _ => Err(Problem::Character),
    }
}

/// The digit of [`ALPHABET`] that a pasted byte stands for.
pub fn forgiving(byte: u8) -> Result<u8, Problem> {
    let value = VALUES[usize::from(byte)];
    ALPHABET.get(usize::from(value)).copied().ok_or(Problem::Character)
}

#[inline]
pub fn encode(number: u128) -> [u8; 26] {
    let mut digits = [0; 26];
    for (place, digit) in digits.iter_mut().rev().enumerate() {
        *digit = ALPHABET[(number >> (5 * place)) as usize & 31];
    }
    digits
}

/// The number that checked digits spell.
#[inline]
pub fn decode(digits: &[u8]) -> u128 {
    let value = |digit: &u8| u128::from(VALUES[usize::from(*digit)]);
    digits.iter().fold(0, |number, digit| number << 5 | value(digit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_vector_check_agrees_with_the_table_for_every_byte_in_every_lane() {
        for byte in 0..=255 {
            assert_eq!(strict(byte).is_ok(), ALPHABET.contains(&byte));
            for lane in 0..16 {
                let mut bytes = [b'7'; 16];
                bytes[lane] = byte;
                assert_eq!(all_digits(&bytes), strict(byte).is_ok(), "{byte} in {lane}");
            }
        }
    }

    #[test]
    fn look_alikes_are_read_but_never_stored() {
        for (&pasted, &digit) in b"IiLlOo".iter().zip(b"111100") {
            assert_eq!(forgiving(pasted), Ok(digit));
            assert_eq!(strict(pasted), Err(Problem::Character));
        }
        assert_eq!(strict(b'K'), Err(Problem::Uppercase));
        assert_eq!(forgiving(b'U'), Err(Problem::Character));
    }
}
