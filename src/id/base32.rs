//! Crockford Base32, most significant digit first, so that text sorts as the number does.

use wide::u8x16;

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

/// Both digits of each ten-bit value, so every pair of digits in order.
pub static PAIRS: Pairs = pairs(*ALPHABET);
pub static UPPERCASE_PAIRS: Pairs = {
    let mut alphabet = *ALPHABET;
    alphabet.make_ascii_uppercase();
    pairs(alphabet)
};
type Pairs = [[u8; 2]; 1024];

const fn pairs(alphabet: [u8; 32]) -> Pairs {
    let mut pairs = [[0; 2]; 1024];
    let mut value = 0;
    while value < 1024 {
        pairs[value] = [alphabet[value / 32], alphabet[value % 32]];
        value += 1;
    }
    pairs
}

/// Which letters a check takes.
#[derive(Clone, Copy)]
pub enum Case {
    Lower,
    Upper,
    Either,
}

/// Whether every byte is in [`ALPHABET`] and in that case, 16 at a time. `wide` uses only what every processor of
/// the target has (SSE2, NEON), and plain arithmetic elsewhere.
#[inline(always)]
pub fn all_digits(bytes: &[u8; 16], case: Case) -> bool {
    let bytes = u8x16::from_array(*bytes);
    // Just the letters of that case come out as lowercase ones.
    let case_bit = u8x16::splat(b'a' ^ b'A');
    let letters = match case {
        Case::Lower => bytes,
        Case::Upper => bytes ^ case_bit,
        Case::Either => bytes | case_bit,
    };
    let is = |letter| letters.simd_eq(u8x16::splat(letter));
    let within = |bytes: u8x16, first, last: u8| {
        let offset = bytes - u8x16::splat(first);
        offset.min(u8x16::splat(last - first)).simd_eq(offset)
    };
    let unused = is(b'i') | is(b'l') | is(b'o') | is(b'u');
    ((within(bytes, b'0', b'9') | within(letters, b'a', b'z')) ^ unused).all()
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

#[inline(always)]
pub fn encode(number: u128, pairs: &Pairs) -> [u8; 26] {
    let mut digits = [0; 26];
    for (place, pair) in digits.as_chunks_mut().0.iter_mut().rev().enumerate() {
        *pair = pairs[(number >> (10 * place)) as usize & 1023];
    }
    digits
}

/// The number that checked digits spell.
#[inline(always)]
pub fn decode(digits: &[u8]) -> u128 {
    // Twelve digits fit in a machine word, and the words do not wait for each other.
    let word = |digits: &[u8]| {
        digits.iter().fold(0, |word, &digit| word << 5 | u64::from(VALUES[usize::from(digit)]))
    };
    digits
        .chunks(12)
        .fold(0, |number, digits| number << (5 * digits.len()) | u128::from(word(digits)))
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
                let is_lower = ALPHABET.contains(&byte);
                let is_upper = ALPHABET.to_ascii_uppercase().contains(&byte);
                let found =
                    [Case::Lower, Case::Upper, Case::Either].map(|case| all_digits(&bytes, case));
                assert_eq!(found, [is_lower, is_upper, is_lower || is_upper], "{byte} in {lane}");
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
