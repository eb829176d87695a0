//! JSON. `serde_json` takes one level apart at a time, leaving every value as it was written, so
//! that no number is rounded before its column's type is known.

mod split;

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use lakebed_core::Limits;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

pub(crate) use self::split::Splitter;
use self::split::{Extent, Outside};
use super::cell::{Cell, Flaw, Kind, Member, Scratch, apply_nulls};
use super::decoded::count_lines;
use crate::ReadOptions;

/// The records of a block, within the limits, each with its line.
pub(crate) fn records<'a>(
    text: &'a str,
    spans: &[Range<usize>],
    limits: &Limits,
) -> Result<Vec<(Cow<'a, str>, u32)>, Flaw> {
    let has = |word: &str| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some();
    let has_non_finite = has("NaN") || has("Infinity");
    let (mut line, mut counted) = (0, 0);
    let mut records = Vec::with_capacity(spans.len());
    for span in spans {
        line += count_lines(&text[counted..span.start]);
        counted = span.start;
        let record = text[span.clone()].trim_ascii();
        if record.len() > limits.line_bytes {
            return Err(Flaw::too_long(line, limits.line_bytes));
        }
        if !record.starts_with('{') {
            return Err(Flaw::new(line, split::not_an_object(record)));
        }
        let mut brackets = memchr::memchr2_iter(b'{', b'[', record.as_bytes());
        if brackets.nth(limits.nesting_depth).is_some()
            && matches!(split::measure(record, limits.nesting_depth), Extent::TooDeep)
        {
            return Err(split::too_deep(line, limits));
        }
        records.push((if has_non_finite { quote_non_finite(record) } else { record.into() }, line));
    }
    Ok(records)
}

/// Python writes `NaN` and `Infinity` bare, which JSON forbids. As strings they read the same.
fn quote_non_finite(record: &str) -> Cow<'_, str> {
    let (mut quoted, mut copied) = (String::new(), 0);
    for (at, _) in Outside::strings(record).filter(|(_, byte)| matches!(byte, b'N' | b'I' | b'-')) {
        let mut words = ["NaN", "Infinity", "-Infinity"].into_iter();
        if let Some(word) = words.find(|word| at >= copied && record[at..].starts_with(word)) {
            quoted.extend([&record[copied..at], "\"", word, "\""]);
            copied = at + word.len();
        }
    }
    if copied == 0 { record.into() } else { (quoted + &record[copied..]).into() }
}

/// The values of `objects` by key, in the order in which keys first appear. Nulls are passed over.
pub(crate) fn members<'a>(
    objects: &[Cell<'a>],
    scratch: &'a mut [u8],
    options: &ReadOptions,
) -> Result<Vec<Member<'a>>, Flaw> {
    let mut scratch = Scratch(scratch);
    let (mut members, mut positions) = (Vec::<Member>::new(), HashMap::new());
    let mut entries = Vec::new();
    for (row, object) in (0..).zip(objects).filter(|(_, object)| object.kind != Kind::Null) {
        parse(object, |json| json.deserialize_map(Entries(&mut entries)))?;
        // Records mostly list their keys in one order.
        let mut next = 0;
        for (key, value) in entries.drain(..) {
            let key = cell(key, object.line, &mut scratch)?.text;
            if members.get(next).is_none_or(|member| member.name != key) {
                next = *positions.entry(key).or_insert(members.len());
            }
            if next == members.len() {
                members.push(Member { name: key.to_owned(), ..Member::default() });
            }
            let member = &mut members[next];
            if member.rows.last() == Some(&row) {
                return Err(Flaw::new(
                    object.line,
                    format!("the key `{key}` appears twice in one object"),
                ));
            }
            member.rows.push(row);
            member.cells.push(cell(value, object.line, &mut scratch)?);
            next += 1;
        }
    }
    members.iter_mut().for_each(|member| apply_nulls(&mut member.cells, &options.nulls));
    Ok(members)
}

/// The entries of all `containers`, one after another.
#[derive(Default)]
pub(crate) struct Flattened<'a> {
    pub lengths: Vec<usize>,
    /// Empty for arrays.
    pub keys: Vec<Cell<'a>>,
    pub values: Vec<Cell<'a>>,
}

/// Takes apart `containers`, which are of `kind` or null.
pub(crate) fn flatten<'a>(
    containers: &[Cell<'a>],
    kind: Kind,
    scratch: &'a mut [u8],
    options: &ReadOptions,
) -> Result<Flattened<'a>, Flaw> {
    let (mut scratch, mut flat) = (Scratch(scratch), Flattened::default());
    let (mut entries, mut items) = (Vec::new(), Vec::new());
    for container in containers {
        match container.kind {
            Kind::Null => {}
            _ if kind == Kind::Object => {
                parse(container, |json| json.deserialize_map(Entries(&mut entries)))?
            }
            _ => parse(container, |json| json.deserialize_seq(Items(&mut items)))?,
        }
        flat.lengths.push(entries.len() + items.len());
        for (key, value) in entries.drain(..) {
            flat.keys.push(Cell { kind: Kind::Text, ..cell(key, container.line, &mut scratch)? });
            items.push(value);
        }
        for value in items.drain(..) {
            flat.values.push(cell(value, container.line, &mut scratch)?);
        }
    }
    apply_nulls(&mut flat.values, &options.nulls);
    Ok(flat)
}

type Parser<'a> = serde_json::Deserializer<serde_json::de::StrRead<'a>>;

fn parse<'a>(
    cell: &Cell<'a>,
    read: impl FnOnce(&mut Parser<'a>) -> serde_json::Result<()>,
) -> Result<(), Flaw> {
    let mut parser = serde_json::Deserializer::from_str(cell.text);
    read(&mut parser).and_then(|()| parser.end()).map_err(|error| invalid(&error, cell.line))
}

#[cold]
fn invalid(error: &serde_json::Error, first_line: u32) -> Flaw {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let cause = cause.replace("EOF while parsing", "the record ends inside");
    Flaw::new(first_line + error.line().saturating_sub(1) as u32, format!("invalid JSON: {cause}"))
}

fn cell<'a>(value: &'a RawValue, line: u32, scratch: &mut Scratch<'a>) -> Result<Cell<'a>, Flaw> {
    let text = value.get();
    let (text, kind) = match text.as_bytes() {
        [b'"', inner @ .., _] if !inner.contains(&b'\\') => {
            (&text[1..text.len() - 1], Kind::String)
        }
        [b'"', inner @ ..] => {
            let unescaped: String =
                serde_json::from_str(text).map_err(|error| invalid(&error, line))?;
            // A needless escape at the start is how our own output marks text.
            let kind = if inner.starts_with(b"\\u") { Kind::Text } else { Kind::String };
            (scratch.copy(&unescaped).unwrap_or(text), kind)
        }
        [b'{', ..] => (text, Kind::Object),
        [b'[', ..] => (text, Kind::Array),
        [b't' | b'f', ..] => (text, Kind::Bare),
        [b'n', ..] => ("", Kind::Null),
        _ => (text, Kind::Number),
    };
    Ok(Cell { text, line, kind })
}

struct Entries<'v, 'a>(&'v mut Vec<(&'a RawValue, &'a RawValue)>);

impl<'a> Visitor<'a> for Entries<'_, 'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(())
    }
}

struct Items<'v, 'a>(&'v mut Vec<&'a RawValue>);

impl<'a> Visitor<'a> for Items<'_, 'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array")
    }

    fn visit_seq<A: de::SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.0.push(item);
        }
        Ok(())
    }
}
