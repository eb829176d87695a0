//! Numbers. [`respell`] turns any spelling into the plain one, which [`Plain`] takes apart.

use std::borrow::Cow;

use arrow_array::ArrowNativeTypeOp;

use crate::DecimalMark;

/// The fewest digits of an international phone number.
const PHONE_DIGITS: usize = 7;

/// A number as programs write it: `-12.5e3`.
#[derive(Clone, Copy)]
pub(crate) struct Plain<'a> {
    text: &'a str,
    pub whole: &'a [u8],
    pub fraction: Option<&'a [u8]>,
    pub exponent: Option<i32>,
}

#[inline]
fn split_digits(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(bytes.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(bytes.len()))
}

/// The commonest cell of all: up to 18 digits with no leading zero, perhaps after a minus.
#[inline]
pub(crate) fn small_integer(text: &str) -> Option<i64> {
    let (negative, digits) = match text.as_bytes() {
        [b'0'] => return Some(0),
        [b'-', digits @ ..] => (true, digits),
        digits => (false, digits),
    };
    if digits.len() > 18 || !matches!(digits.first(), Some(b'1'..=b'9')) {
        return None;
    }
    let mut value = 0;
    for digit in digits.iter().map(|byte| byte.wrapping_sub(b'0')) {
        if digit > 9 {
            return None;
        }
        value = value * 10 + i64::from(digit);
    }
    Some(if negative { -value } else { value })
}

/// NaN and the infinities, as programs print them.
pub(crate) fn non_finite(text: &str) -> Option<f64> {
    let value = match text.strip_prefix(['-', '+']).unwrap_or(text) {
        "NaN" | "nan" | "NAN" => return Some(f64::NAN),
        "inf" | "Inf" | "INF" | "Infinity" | "infinity" => f64::INFINITY,
        _ => return None,
    };
    Some(if text.starts_with('-') { -value } else { value })
}

impl<'a> Plain<'a> {
    #[inline]
    pub fn parse(text: &'a str) -> Option<Self> {
        let (whole, rest) = match text.as_bytes() {
            [b'-' | b'+', unsigned @ ..] | unsigned => split_digits(unsigned),
        };
        let (fraction, rest) = match rest {
            [b'.', rest @ ..] => {
                let (fraction, rest) = split_digits(rest);
                (Some(fraction), rest)
            }
            _ => (None, rest),
        };
        if whole.is_empty() && fraction.is_none_or(<[u8]>::is_empty) {
            return None;
        }
        let exponent = match rest {
            [] => None,
            [b'e' | b'E', rest @ ..] => {
                Some(str::from_utf8(rest).ok()?.parse::<i16>().ok()?.into())
            }
            _ => return None,
        };
        Some(Self { text, whole, fraction, exponent })
    }

    pub fn is_integer(&self) -> bool {
        self.fraction.is_none() && self.exponent.is_none()
    }

    /// Whether a number would lose part of what is written: `01234`, `+4930123`, or an integer
    /// too long for 64 bits. Such a text is a code.
    #[inline]
    pub fn is_code(&self) -> bool {
        let too_long = || self.whole.len() > 18 && self.unscaled::<i64>(0).is_none();
        matches!(self.whole, [b'0', _, ..])
            || self.is_plus_integer() && self.whole.len() >= PHONE_DIGITS
            || self.is_integer() && too_long()
    }

    /// Whether it is like `+44`, which may be a gain or a dialling code.
    #[inline]
    pub fn is_plus_integer(&self) -> bool {
        self.is_integer() && self.text.starts_with('+')
    }

    /// Whether the last three digits could be thousands after a point, as in `1.234`.
    #[inline]
    pub fn may_be_grouped(&self) -> bool {
        matches!((self.whole, self.fraction), ([b'1'..=b'9', ..], Some([_, _, _])))
            && self.whole.len() <= 3
            && self.exponent.is_none()
    }

    fn digits(&self) -> impl DoubleEndedIterator<Item = u8> + 'a {
        self.whole.iter().chain(self.fraction.unwrap_or_default()).copied()
    }

    fn digit_count(&self) -> usize {
        self.whole.len() + self.fraction.map_or(0, <[u8]>::len)
    }

    /// The digits that a decimal type needs before and after the point.
    pub fn width(&self) -> (u32, u32) {
        let exponent = i64::from(self.exponent.unwrap_or(0));
        let whole = if self.whole == b"0" { 0 } else { self.whole.len() as i64 };
        let fraction = self.fraction.map_or(0, <[u8]>::len) as i64;
        ((whole + exponent).max(0) as u32, (fraction - exponent).max(0) as u32)
    }

    /// The value times 10 to the `scale`, if that is whole and fits.
    pub fn unscaled<N: ArrowNativeTypeOp>(&self, scale: i8) -> Option<N> {
        let fraction = self.fraction.map_or(0, <[u8]>::len) as i64;
        let shift = i64::from(scale) + i64::from(self.exponent.unwrap_or(0)) - fraction;
        let kept = self.digit_count().saturating_sub((-shift).max(0) as usize);
        let (ten, negative) = (N::usize_as(10), self.text.starts_with('-'));
        let mut digits = self.digits();
        let mut value = N::ZERO;
        for digit in digits.by_ref().take(kept) {
            let digit = N::usize_as(usize::from(digit - b'0'));
            let tens = value.mul_checked(ten).ok()?;
            value =
                if negative { tens.sub_checked(digit) } else { tens.add_checked(digit) }.ok()?;
        }
        if shift > 0 && !value.is_zero() {
            value = value.mul_checked(ten.pow_checked(shift as u32).ok()?).ok()?;
        }
        digits.all(|digit| digit == b'0').then_some(value)
    }

    /// The nearest float, unless the number is beyond the type's range.
    #[inline]
    pub fn nearest<F: Float>(&self) -> Option<F> {
        fast_float2::parse::<F, _>(self.text).ok().filter(|&value| value.into().is_finite())
    }

    /// The nearest float, if printing it can give back every digit written.
    #[inline]
    pub fn exact<F: Float>(&self) -> Option<F> {
        let value = self.nearest::<F>()?;
        let short = self.digit_count() <= F::SAFE_DIGITS && self.exponent.is_none();
        (short || self.is_printed_by(value)).then_some(value)
    }

    fn is_printed_by<F: Float>(&self, value: F) -> bool {
        let same = |printed: &str| {
            printed == self.text
                || Plain::parse(printed)
                    .is_some_and(|other| other.significant().eq(self.significant()))
        };
        if self.is_integer() {
            return same(&format!("{:.0}", value.into()));
        }
        // Programs print either the fewest digits that tell floats apart, or a fixed number. No
        // program prints more than a double's 767.
        let decimals = || self.significant().count().saturating_sub(1).min(767);
        same(ryu::Buffer::new().format_finite(value))
            || same(&format!("{:.*e}", decimals(), value.into()))
    }

    /// The digits from the first to the last that is not zero.
    fn significant(&self) -> impl Iterator<Item = u8> + 'a {
        let zeros = self.digits().rev().take_while(|&digit| digit == b'0').count();
        self.digits().take(self.digit_count() - zeros).skip_while(|&digit| digit == b'0')
    }
}

pub(crate) trait Float: fast_float2::FastFloat + ryu::Float + Into<f64> + Copy {
    /// A number of this many digits always survives the trip through the type.
    const SAFE_DIGITS: usize;
    fn from_non_finite(value: f64) -> Self;
}

impl Float for f64 {
    const SAFE_DIGITS: usize = f64::DIGITS as usize;
    fn from_non_finite(value: f64) -> Self {
        value
    }
}

impl Float for f32 {
    const SAFE_DIGITS: usize = f32::DIGITS as usize;
    fn from_non_finite(value: f64) -> Self {
        value as f32
    }
}

/// A number in its plain spelling.
pub(crate) struct Respelled<'a> {
    pub text: Cow<'a, str>,
    /// The original is as likely a label, like `(1)` or `555 123 456`: it counts as a number only
    /// beside ordinary ones.
    pub doubtful: bool,
}

/// Reads grouped thousands, a decimal `mark`, full-width digits and the minus signs of
/// typographers and accountants.
pub(crate) fn respell(text: &str, mark: DecimalMark) -> Option<Respelled<'_>> {
    if Plain::parse(text)
        .is_some_and(|plain| mark == DecimalMark::Point || plain.fraction.is_none())
    {
        return Some(Respelled { text: text.into(), doubtful: false });
    }
    if text.starts_with(|c: char| c.is_alphabetic()) {
        return None;
    }
    let bracketed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let accounting = bracketed.or_else(|| text.strip_suffix('-'));
    let (point, thousands) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };

    let mut plain = String::with_capacity(text.len());
    plain.extend(accounting.map(|_| '-'));
    let mut groups = Groups::default();
    let mut in_whole = true;
    for c in accounting.unwrap_or(text).chars().map(narrow) {
        match c {
            '0'..='9' if in_whole => groups.digit(c),
            '0'..='9' | '-' | '+' => {}
            'e' | 'E' => in_whole = false,
            _ if c == point => in_whole = false,
            _ if in_whole && (c == thousands || is_group_space(c)) => {
                groups.separator(c)?;
                continue;
            }
            _ => return None,
        }
        plain.push(if c == point { '.' } else { c });
    }
    let integer = Plain::parse(&plain)?.is_integer();
    let label = integer && (accounting.is_some() || groups.separator == Some(' '));
    groups.is_complete().then_some(Respelled { text: plain.into(), doubtful: label })
}

/// `text` without the currency sign of `$5`, `-$5` or `5 €`, if it has one.
pub(crate) fn without_currency(text: &str) -> Option<String> {
    let (before, after) = text.split_once(['$', '€', '£', '¥', '₹'])?;
    let is_at_edge = matches!(before, "" | "-" | "(") || matches!(after, "" | ")");
    is_at_edge.then(|| [before.trim_end(), after.trim_start()].concat())
}

pub(crate) fn is_price(text: &str) -> bool {
    let marks = [DecimalMark::Point, DecimalMark::Comma];
    without_currency(text)
        .is_some_and(|text| marks.iter().any(|&mark| respell(&text, mark).is_some()))
}

fn is_group_space(c: char) -> bool {
    matches!(c, ' ' | '\u{a0}' | '\u{202f}' | '\u{2009}' | '\'' | '’')
}

/// The ASCII twin of a full-width character or a typographic minus.
fn narrow(c: char) -> char {
    match c {
        '−' => '-',
        '！'..='～' => char::from((u32::from(c) - 0xfee0) as u8),
        _ => c,
    }
}

/// Checks that digits come in threes, with one kind of separator.
#[derive(Default)]
struct Groups {
    first_digit: Option<char>,
    separator: Option<char>,
    length: usize,
}

impl Groups {
    fn digit(&mut self, digit: char) {
        self.first_digit.get_or_insert(digit);
        self.length += 1;
    }

    fn separator(&mut self, separator: char) -> Option<()> {
        let fits = match self.separator.replace(separator) {
            None => self.length <= 3 && self.first_digit.is_some_and(|digit| digit != '0'),
            Some(previous) => self.length == 3 && previous == separator,
        };
        self.length = 0;
        fits.then_some(())
    }

    fn is_complete(&self) -> bool {
        self.separator.is_none() || self.length == 3
    }
}
