//! Dates, times and timestamps.

use chrono::format::{Parsed, StrftimeItems};
use chrono::{Month, Timelike};

use super::calendar::{self, NANOS_PER_SECOND, SECONDS_PER_DAY};
use crate::DateOrder;

/// A date, perhaps with a time and an offset.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Moment {
    pub days: i64,
    /// Nanoseconds since midnight.
    pub time: Option<i64>,
    /// Seconds east of UTC.
    pub offset: Option<i64>,
}

impl Moment {
    /// Units of `unit` nanoseconds since 1970 in UTC, if that is whole and fits.
    #[inline]
    pub fn since_epoch(&self, unit: i64) -> Option<i64> {
        let time = self.time.unwrap_or(0);
        let seconds = i128::from(self.days * SECONDS_PER_DAY - self.offset.unwrap_or(0));
        let units = seconds * i128::from(NANOS_PER_SECOND / unit) + i128::from(time / unit);
        i64::try_from(units).ok().filter(|_| time % unit == 0)
    }
}

/// What a text means as a date.
#[derive(Clone, Copy)]
pub(crate) enum Meaning {
    One(Moment),
    /// Day and month are both numbers before the year.
    ByOrder {
        day_first: Option<Moment>,
        month_first: Option<Moment>,
        dotted: bool,
    },
}

impl Meaning {
    /// The moment under `order`. With no order, the one that needs none: wherever dates are
    /// written with dots, the day comes first.
    pub fn under(self, order: Option<DateOrder>) -> Option<Moment> {
        match (self, order) {
            (Self::One(moment), _) => Some(moment),
            (Self::ByOrder { month_first, .. }, Some(DateOrder::MonthFirst)) => month_first,
            (Self::ByOrder { day_first, .. }, Some(DateOrder::DayFirst)) => day_first,
            (Self::ByOrder { day_first, month_first, dotted }, None) => {
                day_first.filter(|_| dotted || day_first == month_first)
            }
        }
    }
}

/// Reads a date or timestamp, by the user's `pattern` if there is one and it fits.
pub(crate) fn parse(text: &str, pattern: Option<&str>) -> Option<Meaning> {
    if let Some(moment) = pattern.and_then(|pattern| by_pattern(text, pattern)) {
        return Some(Meaning::One(moment));
    }
    let mut cursor = Cursor(text.as_bytes());
    let date = cursor.date()?;
    let (time, offset) = cursor.time_and_offset()?;
    let moment = |year, month, day| {
        calendar::days(year, month, day).map(|days| Moment { days, time, offset })
    };
    match date {
        Date::Known(year, month, day) => moment(year, month, day).map(Meaning::One),
        Date::YearLast { first, second, year, dotted } => {
            let (day_first, month_first) =
                (moment(year, second, first), moment(year, first, second));
            day_first.or(month_first).map(|_| Meaning::ByOrder { day_first, month_first, dotted })
        }
    }
}

/// Reads a time of day as nanoseconds since midnight.
pub(crate) fn time(text: &str) -> Option<i64> {
    let mut cursor = Cursor(text.as_bytes());
    cursor.time().filter(|_| cursor.0.is_empty())
}

pub(crate) fn by_pattern(text: &str, pattern: &str) -> Option<Moment> {
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, text, StrftimeItems::new(pattern)).ok()?;
    let time = match parsed.hour_mod_12() {
        None => None,
        Some(_) => Some(parsed.to_naive_time().ok()?),
    };
    Some(Moment {
        days: parsed.to_naive_date().ok()?.to_epoch_days().into(),
        time: time.map(|time| {
            i64::from(time.num_seconds_from_midnight()) * NANOS_PER_SECOND
                + i64::from(time.nanosecond())
        }),
        offset: parsed.offset().map(i64::from),
    })
}

/// A pattern that reads the date that starts `text`, if its year has two digits.
pub(crate) fn short_year_pattern(text: &str) -> Option<&'static str> {
    let date = text.split(' ').next().filter(|date| date.len() > 5)?;
    let patterns = ["%d/%m/%y", "%m/%d/%y", "%d-%m-%y", "%d-%b-%y", "%d.%m.%y"];
    // `1.2.10` is a release number.
    let is_padded = |pattern: &&str| !pattern.contains('.') || date.len() == 8;
    patterns.into_iter().filter(is_padded).find(|pattern| by_pattern(date, pattern).is_some())
}

enum Date {
    Known(i64, u32, u32),
    YearLast { first: u32, second: u32, year: i64, dotted: bool },
}

struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    #[inline]
    fn eat(&mut self, choices: &[u8]) -> Option<u8> {
        let (&byte, rest) =
            self.0.split_first().filter(|(byte, _)| choices.iter().any(|c| c == *byte))?;
        self.0 = rest;
        Some(byte)
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let split = self.0.split_at_checked(word.len());
        let found = split.filter(|(start, _)| start.eq_ignore_ascii_case(word.as_bytes()));
        found.map(|(_, rest)| self.0 = rest).is_some()
    }

    /// A run of `least` to `most` digits, and its length.
    #[inline]
    fn run(&mut self, least: usize, most: usize) -> Option<(i64, usize)> {
        let (mut value, mut length) = (0, 0);
        while let [digit @ b'0'..=b'9', rest @ ..] = self.0
            && length < most
        {
            (value, length) = (value * 10 + i64::from(digit - b'0'), length + 1);
            self.0 = rest;
        }
        (length >= least).then_some((value, length))
    }

    #[inline]
    fn small(&mut self, least: usize) -> Option<u32> {
        self.run(least, 2).map(|(value, _)| value as u32)
    }

    fn year(&mut self) -> Option<i64> {
        self.run(4, 4).map(|(year, _)| year)
    }

    fn month_name(&mut self) -> Option<u32> {
        let length = self.0.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let (name, rest) = self.0.split_at(length);
        let name = if name.eq_ignore_ascii_case(b"sept") { &name[..3] } else { name };
        let month: Month = str::from_utf8(name).ok()?.parse().ok()?;
        self.0 = rest;
        self.eat(b".");
        Some(month.number_from_month())
    }

    fn date(&mut self) -> Option<Date> {
        if let Some(sign) = self.eat(b"+-") {
            // ISO 8601 signs only the years outside 0 to 9999.
            let (year, _) = self.run(if sign == b'+' { 5 } else { 4 }, 12)?;
            self.eat(b"-")?;
            return self.after_year(if sign == b'-' { -year } else { year }, b'-');
        }
        let Some((first, length)) = self.run(1, 4) else {
            let month = self.month_name()?;
            self.eat(b" -")?;
            let day = self.small(1)?;
            self.eat(b",");
            self.eat(b" -")?;
            return Some(Date::Known(self.year()?, month, day));
        };
        let separator = self.eat(b"-/. ")?;
        if length > 2 {
            return self.after_year(first, separator).filter(|_| length == 4 && separator != b' ');
        }
        let Some(second) = self.small(1) else {
            let month = self.month_name()?;
            self.eat(b",");
            self.eat(&[separator])?;
            return Some(Date::Known(self.year()?, month, first as u32));
        };
        self.eat(&[separator]).filter(|&separator| separator != b' ')?;
        let (year, dotted) = (self.year()?, separator == b'.');
        Some(Date::YearLast { first: first as u32, second, year, dotted })
    }

    #[inline]
    fn after_year(&mut self, year: i64, separator: u8) -> Option<Date> {
        // `2024.1.5` is a release number.
        let least = if separator == b'.' { 2 } else { 1 };
        let month = self.small(least).or_else(|| self.month_name())?;
        self.eat(&[separator])?;
        Some(Date::Known(year, month, self.small(least)?))
    }

    /// Whatever follows the date, to the end of the text.
    fn time_and_offset(&mut self) -> Option<(Option<i64>, Option<i64>)> {
        if self.0.is_empty() {
            return Some((None, None));
        }
        self.eat(b",");
        self.eat(b"Tt ")?;
        let time = self.time()?;
        let offset = if self.0.is_empty() { None } else { Some(self.offset()?) };
        self.0.is_empty().then_some((Some(time), offset))
    }

    fn time(&mut self) -> Option<i64> {
        let mut hour = self.small(1)?;
        self.eat(b":")?;
        let minute = self.small(2)?;
        let (mut second, mut nanos) = (0, 0);
        if self.eat(b":").is_some() {
            second = self.small(2)?;
            if self.eat(b".,").is_some() {
                let (fraction, length) = self.run(1, 9)?;
                nanos = fraction * 10_i64.pow(9 - length as u32);
                while self.eat(b"0").is_some() {}
            }
        }
        if self.0.len() > 1 {
            let _ = self.eat_word(" ") || self.eat_word("\u{202f}");
            let afternoon = self.eat_word("pm");
            if afternoon || self.eat_word("am") {
                (1..=12).contains(&hour).then_some(())?;
                hour = hour % 12 + if afternoon { 12 } else { 0 };
            }
        }
        (hour < 24 && minute < 60 && second < 60)
            .then(|| i64::from(hour * 3600 + minute * 60 + second) * NANOS_PER_SECOND + nanos)
    }

    fn offset(&mut self) -> Option<i64> {
        self.eat(b" ");
        let named = self.eat(b"Zz").is_some() || self.eat_word("UTC") || self.eat_word("GMT");
        if named && self.0.is_empty() {
            return Some(0);
        }
        let sign = if self.eat(b"+-")? == b'-' { -1 } else { 1 };
        let hours = self.small(2)?;
        let minutes =
            if self.eat(b":").is_none() && self.0.is_empty() { 0 } else { self.small(2)? };
        (hours < 24 && minutes < 60).then(|| sign * i64::from(hours * 3600 + minutes * 60))
    }
}
