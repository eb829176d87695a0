//! The types that one value could have without losing anything.
//!
//! A column's type is the narrowest that all its values allow, so inference is an intersection.

use super::number::{self, Plain};
use super::temporal::{self, Meaning};
use crate::DecimalMark;

/// A set of readings. Each kind of number is in it once per decimal mark.
pub(crate) type Fits = u16;

pub(crate) mod fits {
    use super::{DecimalMark, Fits};

    pub const TEXT_ONLY: Fits = 0;
    pub const INTEGER: Fits = 1;
    pub const DOUBLE: Fits = 1 << 1;
    pub const DECIMAL: Fits = 1 << 2;
    pub const NUMBER: Fits = INTEGER | DOUBLE | DECIMAL;
    pub const BOOLEAN: Fits = 1 << 6;
    pub const DATE: Fits = 1 << 7;
    pub const LOCAL_TIMESTAMP: Fits = 1 << 8;
    pub const TIMESTAMP: Fits = 1 << 9;
    pub const TEMPORAL: Fits = DATE | LOCAL_TIMESTAMP | TIMESTAMP;
    pub const BINARY: Fits = 1 << 10;
    pub const OBJECT: Fits = 1 << 11;
    pub const ARRAY: Fits = 1 << 12;

    /// The bits of `numbers` as read with `mark`.
    pub const fn under(mark: DecimalMark, numbers: Fits) -> Fits {
        numbers << (3 * mark as u16)
    }

    pub const fn under_both(numbers: Fits) -> Fits {
        numbers | under(DecimalMark::Comma, numbers)
    }
}

/// What a value says about two conventions: point or comma, day first or month first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Hint {
    #[default]
    Silent,
    OnlyFirst,
    OnlySecond,
    /// Both read it, with different results.
    Differs,
}

/// What the file, or the user, says about spellings.
#[derive(Clone, Copy, Default)]
pub(crate) struct Style<'a> {
    /// Files with semicolons mostly come from places where `1.234` is over a thousand.
    pub semicolons: bool,
    pub date_format: Option<&'a str>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Class {
    pub fits: Fits,
    /// It is a number only in a column that has ordinary numbers too.
    pub doubtful: bool,
    pub mark: Hint,
    /// It is like `1.234`, in a file that gives no cause to expect points between thousands.
    pub presumes_point: bool,
    pub order: Hint,
    /// Digits before and after the point, for each decimal mark.
    pub width: [(u32, u32); 2],
    /// A timestamp with digits beyond the microsecond.
    pub needs_nanos: bool,
    /// A timestamp outside the range of 64-bit nanoseconds.
    pub beyond_nanos: bool,
}

impl Class {
    pub fn only(fits: Fits) -> Self {
        Self { fits, ..Self::default() }
    }

    /// Of a CSV cell, which may be anything.
    pub fn of_cell(text: &str, style: Style) -> Self {
        let text = text.trim();
        if super::boolean(text).is_some() {
            return Self::only(fits::BOOLEAN);
        }
        let date = || temporal::parse(text, style.date_format).map(Self::of_date);
        let number = || Self::of_number(text, style);
        // The user's pattern may well make a date of `20260314`.
        let class = if style.date_format.is_some() {
            date().or_else(number)
        } else {
            number().or_else(date)
        };
        class.unwrap_or_else(|| Self::of_word(text))
    }

    /// Of a JSON string, which may only be what JSON has no other way to write.
    pub fn of_string(text: &str, style: Style) -> Self {
        temporal::parse(text, style.date_format).map_or_else(|| Self::of_word(text), Self::of_date)
    }

    /// Of a JSON number, which has one spelling.
    pub fn of_json_number(text: &str) -> Self {
        Plain::parse(text).map_or_else(|| Self::of_word(text), Self::of_plain)
    }

    fn of_word(text: &str) -> Self {
        if number::non_finite(text).is_some() {
            Self::only(fits::under_both(fits::DOUBLE))
        } else {
            Self::only(if super::binary(text).is_some() { fits::BINARY } else { fits::TEXT_ONLY })
        }
    }

    fn of_plain(plain: Plain) -> Self {
        let fits = fits::under_both(number_fits(plain));
        let doubtful = plain.is_plus_integer();
        Self { fits, doubtful, width: [plain.width(); 2], ..Self::default() }
    }

    fn of_number(text: &str, style: Style) -> Option<Self> {
        let plain = Plain::parse(text);
        match plain {
            Some(plain) if plain.fraction.is_none() => return Some(Self::of_plain(plain)),
            Some(plain) if !plain.may_be_grouped() => {
                let class = Self::of_plain(plain);
                return Some(Self {
                    fits: class.fits & fits::NUMBER,
                    mark: Hint::OnlyFirst,
                    ..class
                });
            }
            _ => {}
        }
        let marks = [DecimalMark::Point, DecimalMark::Comma];
        let spellings = marks.map(|mark| number::respell(text, mark));
        let presumes_point = plain.is_some() && !style.semicolons;
        let mark = match &spellings {
            [None, None] => return None,
            [Some(_), None] => Hint::OnlyFirst,
            [None, Some(_)] => Hint::OnlySecond,
            [Some(point), Some(comma)] if point.text == comma.text => Hint::Silent,
            _ if presumes_point => Hint::Silent,
            _ => Hint::Differs,
        };
        // `192.168.100.200` is a number only where points are expected between thousands.
        let dotted = mark == Hint::OnlySecond && !style.semicolons && !text.contains(',');
        let mut class = Self { mark, presumes_point, doubtful: dotted, ..Self::default() };
        for (mark, spelling) in marks.into_iter().zip(&spellings) {
            let Some(spelling) = spelling else { continue };
            let plain = Plain::parse(&spelling.text)?;
            class.fits |= fits::under(mark, number_fits(plain));
            class.width[mark as usize] = plain.width();
            class.doubtful |= spelling.doubtful || plain.is_plus_integer();
        }
        Some(class)
    }

    fn of_date(meaning: Meaning) -> Self {
        let (moment, order) = match meaning {
            Meaning::One(moment) => (moment, Hint::Silent),
            Meaning::ByOrder { day_first, month_first, .. } => match (day_first, month_first) {
                (Some(moment), None) => (moment, Hint::OnlyFirst),
                (None, Some(moment)) => (moment, Hint::OnlySecond),
                (Some(moment), _) if meaning.under(None).is_some() => (moment, Hint::Silent),
                (Some(moment), _) => (moment, Hint::Differs),
                (None, None) => return Self::default(),
            },
        };
        let needs_nanos = moment.time.is_some_and(|time| time % 1_000 != 0);
        let in_range = moment.since_epoch(if needs_nanos { 1 } else { 1_000 }).is_some();
        let timestamp = match moment.offset {
            _ if !in_range => fits::TEXT_ONLY,
            Some(_) => fits::TIMESTAMP,
            None => fits::LOCAL_TIMESTAMP,
        };
        let is_date = moment.time.is_none() && i32::try_from(moment.days).is_ok();
        let fits = timestamp | if is_date { fits::DATE } else { fits::TEXT_ONLY };
        let beyond_nanos = moment.since_epoch(1).is_none();
        Self { fits, order, needs_nanos, beyond_nanos, ..Self::default() }
    }
}

fn number_fits(plain: Plain) -> Fits {
    if plain.is_code() {
        return fits::TEXT_ONLY;
    }
    let integer = if plain.is_integer() { fits::INTEGER } else { 0 };
    let short = plain.is_integer() && plain.whole.len() <= f64::DIGITS as usize;
    let double = if short || plain.exact::<f64>().is_some() { fits::DOUBLE } else { 0 };
    integer | double | fits::DECIMAL
}
