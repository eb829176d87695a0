//! `LIKE` patterns.

use arrow_array::{ArrayRef, Scalar as Datum};
use arrow_buffer::BooleanBuffer;
use arrow_string::like;

use crate::{Result, Scalar};

#[derive(Debug)]
pub(crate) struct Pattern {
    text: String,
    ignore_case: bool,
    /// The text that every match starts with.
    prefix: String,
    /// The pattern from its first wildcard on, or all of it if case is ignored.
    rest: String,
}

impl Pattern {
    pub fn new(text: &str, ignore_case: bool) -> Self {
        let mut prefix = String::new();
        let mut chars = text.chars();
        while !ignore_case && !chars.as_str().starts_with(['%', '_']) {
            match chars.next() {
                Some('\\') => prefix.push(chars.next().unwrap_or('\\')),
                Some(c) => prefix.push(c),
                None => break,
            }
        }
        Self { text: text.to_owned(), ignore_case, prefix, rest: chars.as_str().to_owned() }
    }

    /// The only text that matches, if there is no wildcard.
    pub fn literal(&self) -> Option<&str> {
        self.rest.is_empty().then_some(&self.prefix)
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// Whether all text that starts with the prefix matches.
    pub fn is_only_prefix(&self) -> bool {
        self.rest.chars().all(|c| c == '%')
    }

    pub fn matches(&self, strings: &ArrayRef) -> Result<BooleanBuffer> {
        if self.is_only_prefix() {
            return self.has_prefix(strings);
        }
        let pattern = Datum::new(Scalar::from(&self.text).to_array(strings.data_type(), 1)?);
        let kernel = if self.ignore_case { like::ilike } else { like::like };
        Ok(kernel(strings, &pattern)?.into_parts().0)
    }

    pub fn has_prefix(&self, strings: &ArrayRef) -> Result<BooleanBuffer> {
        let prefix = Datum::new(Scalar::from(&self.prefix).to_array(strings.data_type(), 1)?);
        Ok(like::starts_with(strings, &prefix)?.into_parts().0)
    }
}
