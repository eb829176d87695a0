//! Single values as people spell them: which types a text can be, and its value in each.

pub(crate) mod calendar;
pub(crate) mod class;
pub(crate) mod number;
pub(crate) mod temporal;

/// Whether `text` stands for a missing value in a column that is not text.
pub(crate) fn is_missing(text: &str) -> bool {
    matches!(text.trim(), "" | "NA" | "N/A" | "n/a" | "#N/A" | "NULL" | "null")
}

/// `true` or `false`, in any letter case.
pub(crate) fn boolean(text: &str) -> Option<bool> {
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    if is("true") { Some(true) } else { is("false").then_some(false) }
}

/// The further spellings of a boolean that are safe only where the column is known to hold one.
pub(crate) fn boolean_word(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "t" | "y" | "yes" | "1" => Some(true),
        "f" | "n" | "no" | "0" => Some(false),
        _ => None,
    }
}

/// Bytes spelled as PostgreSQL does: `\x00ff`.
pub(crate) fn binary(text: &str) -> Option<Vec<u8>> {
    hex(text.strip_prefix("\\x")?)
}

pub(crate) fn hex(digits: &str) -> Option<Vec<u8>> {
    let nibble = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    let (pairs, []) = digits.as_bytes().as_chunks::<2>() else { return None };
    pairs.iter().map(|&[high, low]| Some(nibble(high)? << 4 | nibble(low)?)).collect()
}
