//! Finds chosen values in a file's JSON statistics without copying or parsing the others.

use std::borrow::Cow;

/// The keys to look for, as a tree. Each leaf names the slot that receives its value.
#[derive(Debug, Default)]
pub(crate) struct Wanted {
    keys: Vec<(String, Wanted)>,
    slot: Option<usize>,
}

impl Wanted {
    pub fn insert<'a>(&mut self, path: impl IntoIterator<Item = &'a str>, slot: usize) {
        let mut node = self;
        for key in path {
            let index = node.keys.iter().position(|(known, _)| known == key).unwrap_or_else(|| {
                node.keys.push((key.into(), Self::default()));
                node.keys.len() - 1
            });
            node = &mut node.keys[index].1;
        }
        node.slot = Some(slot);
    }

    /// Sets each slot to its value's text, quotes included. Statistics are only a hint, so a
    /// text that is not a JSON object fills no slot.
    pub fn scan<'a>(&self, json: &'a str, slots: &mut [Option<&'a str>]) {
        slots.fill(None);
        if (Cursor { json, at: 0 }).object(self, slots).is_none() {
            slots.fill(None);
        }
    }
}

/// The content of a JSON string, or `None` for any other value.
pub(crate) fn unquote(value: &str) -> Option<Cow<'_, str>> {
    let inner = value.strip_prefix('"')?.strip_suffix('"')?;
    match inner.bytes().any(|byte| byte == b'\\') {
        true => serde_json::from_str(value).ok().map(Cow::Owned),
        false => Some(Cow::Borrowed(inner)),
    }
}

struct Cursor<'a> {
    json: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    /// Moves to the next byte that is not white space, and returns it.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.json.as_bytes().get(self.at)? {
                ..=b' ' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    fn take(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.at += 1)
    }

    fn object(&mut self, wanted: &Wanted, slots: &mut [Option<&'a str>]) -> Option<()> {
        self.take(b'{')?;
        let mut missing = wanted.keys.len();
        while missing > 0 && self.peek()? != b'}' {
            let key = unquote(self.value()?)?;
            self.take(b':')?;
            let child = wanted.keys.iter().find(|(known, _)| *known == key).map(|(_, child)| child);
            missing -= usize::from(child.is_some());
            match child {
                Some(child) if !child.keys.is_empty() && self.peek()? == b'{' => {
                    self.object(child, slots)?;
                }
                Some(Wanted { slot: Some(slot), .. }) => slots[*slot] = Some(self.value()?),
                _ => _ = self.value()?,
            }
            if self.peek()? != b'}' {
                self.take(b',')?;
            }
        }
        self.close()
    }

    fn value(&mut self) -> Option<&'a str> {
        let first = self.peek()?;
        let start = self.at;
        self.at += 1;
        match first {
            b'"' => self.close_string()?,
            b'{' | b'[' => self.close()?,
            _ => {
                let rest = &self.json.as_bytes()[self.at..];
                self.at += rest.iter().position(|byte| matches!(byte, b',' | b'}' | ..=b' '))?;
            }
        }
        self.json.get(start..self.at)
    }

    /// Moves past the quote that ends the current string.
    fn close_string(&mut self) -> Option<()> {
        loop {
            let byte = *self.json.as_bytes().get(self.at)?;
            self.at += if byte == b'\\' { 2 } else { 1 };
            if byte == b'"' {
                return Some(());
            }
        }
    }

    /// Moves past the bracket that ends the current object or array.
    fn close(&mut self) -> Option<()> {
        if self.close_flat_object() {
            return Some(());
        }
        let mut depth = 1usize;
        while depth > 0 {
            let byte = *self.json.as_bytes().get(self.at)?;
            self.at += 1;
            match byte {
                b'"' => self.close_string()?,
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
        }
        Some(())
    }

    /// The usual case, at the speed of a byte search: with no escape or other bracket on the
    /// way, a brace that follows an even number of quotes is outside all strings.
    fn close_flat_object(&mut self) -> bool {
        let rest = self.json.as_bytes().get(self.at..).unwrap_or_default();
        let Some(end) = memchr::memchr3(b'}', b'{', b'\\', rest) else { return false };
        let quotes = rest[..end].iter().fold(0u8, |odd, byte| odd ^ u8::from(*byte == b'"'));
        let flat = rest[end] == b'}' && quotes == 0 && memchr::memchr(b']', &rest[..end]).is_none();
        if flat {
            self.at += end + 1;
        }
        flat
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(json: &str) -> [Option<&str>; 3] {
        let mut wanted = Wanted::default();
        wanted.insert(["n"], 0);
        wanted.insert(["min", "a"], 1);
        wanted.insert(["max", "s", "é"], 2);
        let mut slots = [Some("stale"); 3];
        wanted.scan(json, &mut slots);
        slots
    }

    #[test]
    fn values_are_found_past_text_that_looks_like_structure() {
        let json = r#"{ "x": [1, {"n": 9}], "y": [2], "min": {"b": "\"a\":7}", "a" : -1.5e3 ,
            "c": "}", "d": "\\"}, "max": {"é": 0, "s": {"\u00e9": "z{"}}, "n":3}"#;
        assert_eq!(scan(json), [Some("3"), Some("-1.5e3"), Some("\"z{\"")]);
    }

    #[test]
    fn cut_statistics_give_nothing() {
        let json = r#"{"n":12345,"min":{"a":"x\\"},"max":{"s":{"é":1}}}"#;
        assert_eq!(scan(json)[0], Some("12345"));
        for (end, _) in json.char_indices() {
            assert_eq!(scan(&json[..end]), [None; 3], "{}", &json[..end]);
        }
    }
}
