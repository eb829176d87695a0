//! Decimal numbers of any length, which never pass through a float.

use arrow_buffer::i256;

use super::Scalar;

/// The number `±digits × 10^exponent`. `digits` has no leading zeros, so it is empty for zero.
pub(super) struct Digits {
    pub negative: bool,
    digits: String,
    exponent: i64,
}

impl Digits {
    /// Reads `12`, `-1.50`, `.5` or `1e-3`.
    pub fn parse(text: &str) -> Option<Self> {
        let negative = text.starts_with('-');
        let text = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let exponent = i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64;
        Some(Self { negative, digits: digits.trim_start_matches('0').to_owned(), exponent })
    }

    pub fn is_zero(&self) -> bool {
        self.digits.is_empty()
    }

    /// The floor of `self × 10^scale`, and whether that is exact. `None` if it passes 76 digits.
    pub fn floor(&self, scale: i8) -> Option<(i256, bool)> {
        if self.is_zero() {
            return Some((i256::ZERO, true));
        }
        let length = usize::try_from(self.digits.len() as i64 + self.exponent + i64::from(scale));
        let length = Some(length.unwrap_or(0)).filter(|&length| length <= 76)?;
        let (whole, fraction) = self.digits.split_at(length.min(self.digits.len()));
        let magnitude = i256::from_string(&format!("0{whole:0<length$}"))?;
        let exact = fraction.bytes().all(|digit| digit == b'0');
        Some(match (self.negative, exact) {
            (false, _) => (magnitude, exact),
            (true, true) => (-magnitude, true),
            (true, false) => (-magnitude - i256::ONE, false),
        })
    }
}

impl Scalar {
    /// The number that `text` spells, in the narrowest variant that holds all its digits.
    pub(crate) fn parse_number(text: &str) -> Option<Self> {
        if let Ok(integer) = text.parse() {
            return Some(Self::Int(integer));
        }
        let digits = Digits::parse(text)?;
        let decimal = i8::try_from((-digits.exponent).max(0)).ok().and_then(|scale| {
            Some(Self::Decimal { unscaled: digits.floor(scale)?.0.to_i128()?, scale })
        });
        Some(decimal.unwrap_or_else(|| Self::BigDecimal(text.to_owned())))
    }

    /// A finite number's digits. A float with a fraction gives the shortest that read back as it.
    pub(super) fn number_text(&self) -> Option<String> {
        match self {
            Self::Int(value) => Some(value.to_string()),
            Self::Decimal { unscaled, scale } => Some(format!("{unscaled}e{}", -i32::from(*scale))),
            Self::BigDecimal(text) => Some(text.clone()),
            Self::Float(value) if value.fract() == 0.0 => Some(format!("{value:.0}")),
            Self::Float(value) if value.is_finite() => Some(format!("{value:e}")),
            _ => None,
        }
    }
}
