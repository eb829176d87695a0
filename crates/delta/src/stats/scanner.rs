//! Finds chosen values in a file's JSON statistics without copying or parsing the others.

use std::borrow::Cow;

/// The keys to look for, as a tree. Each leaf names the slot that receives its value.
#[derive(Debug, Default)]
pub(crate) struct Wanted {
    keys: Vec<(String, Wanted)>,
    slot: Option<usize>,
    /// This node's own key and colon, as most writers spell them.
    opening: String,
}

impl Wanted {
    pub fn insert<'a>(&mut self, path: impl IntoIterator<Item = &'a str>, slot: usize) {
        let mut node = self;
        for key in path {
            let index = node.keys.iter().position(|(known, _)| known == key).unwrap_or_else(|| {
                let opening = format!("{}:", serde_json::Value::from(key));
                node.keys.push((key.into(), Self { opening, ..Self::default() }));
                node.keys.len() - 1
            });
            node = &mut node.keys[index].1;
        }
        node.slot = Some(slot);
    }

    /// Sets each slot to its value's text, quotes included, and reads no further than the last.
    /// Statistics are only a hint, so a text that breaks off or is not JSON fills no slot.
    pub fn scan<'a>(&self, json: &'a str, slots: &mut [Option<&'a str>]) {
        slots.fill(None);
        if (Cursor { json, at: 0 }).object(self, slots, true).is_none() {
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

    fn rest(&self) -> &'a [u8] {
        self.json.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// Reads an object. Its end is not looked for if it is the `last` that holds anything wanted.
    fn object(&mut self, wanted: &Wanted, slots: &mut [Option<&'a str>], last: bool) -> Option<()> {
        self.take(b'{')?;
        let mut missing = wanted.keys.len();
        while missing > 0 && self.peek()? != b'}' {
            let child = self.key(wanted, wanted.keys.len() - missing)?;
            missing -= usize::from(child.is_some());
            let done = last && missing == 0;
            match child {
                Some(child) if !child.keys.is_empty() && self.peek()? == b'{' => {
                    self.object(child, slots, done)?;
                }
                Some(Wanted { slot: Some(slot), .. }) => slots[*slot] = Some(self.value()?),
                _ => _ = self.value()?,
            }
            if done {
                return Some(());
            }
            if self.peek()? != b'}' {
                self.take(b',')?;
            }
        }
        self.close()
    }

    /// Moves past a key and its colon, and returns what is wanted under it.
    fn key<'w>(&mut self, wanted: &'w Wanted, likely: usize) -> Option<Option<&'w Wanted>> {
        let (_, child) = &wanted.keys[likely];
        if self.rest().starts_with(child.opening.as_bytes()) {
            self.at += child.opening.len();
            return Some(Some(child));
        }
        let key = unquote(self.value()?)?;
        self.take(b':')?;
        Some(wanted.keys.iter().find(|(known, _)| *known == key).map(|(_, child)| child))
    }

    fn value(&mut self) -> Option<&'a str> {
        let first = self.peek()?;
        let start = self.at;
        self.at += 1;
        match first {
            b'"' => self.close_string()?,
            b'{' | b'[' => self.close()?,
            _ => {
                let end = |word| equal(word, b',') | equal(word, b'}') | within(word, 0, b' ');
                self.seek(end)?;
            }
        }
        self.json.get(start..self.at)
    }

    /// Moves past the quote that ends the current string.
    fn close_string(&mut self) -> Option<()> {
        while self.seek(|word| equal(word, b'"') | equal(word, b'\\'))?.0 == b'\\' {
            self.at += 2;
        }
        self.at += 1;
        Some(())
    }

    /// Moves past the bracket that ends the current object or array.
    fn close(&mut self) -> Option<()> {
        let (mut depth, mut in_string) = (1usize, false);
        while depth > 0 {
            // But for one bit, `[\]` are `{|}`.
            let (byte, odd_quotes) = self.seek(|word| within(word | splat(0x20), b'{', b'}'))?;
            in_string ^= odd_quotes;
            self.at += 1;
            match byte {
                b'\\' => self.at += 1,
                b'{' | b'[' if !in_string => depth += 1,
                b'}' | b']' if !in_string => depth -= 1,
                _ => {}
            }
        }
        Some(())
    }

    /// Moves, eight bytes at a time, to the next byte that `marks`. Returns it, and whether an
    /// odd number of quotes lay on the way.
    fn seek(&mut self, marks: impl Fn(u64) -> u64) -> Option<(u8, bool)> {
        let mut quotes = 0;
        loop {
            let word = match self.rest().first_chunk() {
                Some(bytes) => u64::from_le_bytes(*bytes),
                None if self.rest().is_empty() => return None,
                None => self.rest().iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)),
            };
            let marked = marks(word);
            let before = marked.wrapping_sub(1) & !marked;
            quotes ^= equal(word, b'"') & before;
            if marked != 0 {
                self.at += marked.trailing_zeros() as usize / 8;
                return Some((*self.rest().first()?, quotes.count_ones() % 2 == 1));
            }
            self.at += 8;
        }
    }
}

const fn splat(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// The top bit of each byte of `word` that lies in an ASCII range.
fn within(word: u64, low: u8, high: u8) -> u64 {
    let ascii = word & splat(0x7f);
    (ascii + splat(0x80 - low)) & !(ascii + splat(0x7f - high)) & !word & splat(0x80)
}

fn equal(word: u64, byte: u8) -> u64 {
    within(word, byte, byte)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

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
    fn the_scanner_agrees_with_a_full_parse() {
        fn random(rng: &mut fastrand::Rng, depth: u8) -> Value {
            let letters = ['"', '\\', '{', '}', '[', ']', '|', ',', ':', ' ', 'a', 'é', '\n'];
            match rng.u8(..if depth < 3 { 5 } else { 2 }) {
                0 => (rng.i64(..) >> rng.u8(..64)).into(),
                1 => {
                    String::from_iter((0..rng.u8(..20)).filter_map(|_| rng.choice(letters))).into()
                }
                2 => (0..rng.u8(..3)).map(|_| random(rng, depth + 1)).collect(),
                _ => {
                    let mut keys = ["n", "min", "max", "a", "s", "é", "\"n"];
                    rng.shuffle(&mut keys);
                    keys[..rng.usize(..7)]
                        .iter()
                        .map(|key| (*key, random(rng, depth + 1)))
                        .collect()
                }
            }
        }
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let json = random(&mut rng, 0);
            let expected = ["/n", "/min/a", "/max/s/é"].map(|path| json.pointer(path).cloned());
            for text in [format!("{json}"), format!("{json:#}")] {
                assert_eq!(scan(&text).map(|slot| slot?.parse().ok()), expected, "{text}");
            }
        }
    }

    #[test]
    fn cut_statistics_give_nothing() {
        let json = r#"{"n":12345,"min":{"a":"x\\"},"max":{"s":{"é":1}}}"#;
        assert_eq!(scan(json)[0], Some("12345"));
        for (end, _) in json.char_indices().take_while(|(end, _)| *end < json.len() - 2) {
            assert_eq!(scan(&json[..end]), [None; 3], "{}", &json[..end]);
        }
    }
}
