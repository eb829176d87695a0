//! Values as JSON.

use std::ops::Range;
use std::slice::from_ref;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, OffsetSizeTrait, RecordBatch, StructArray};
use arrow_buffer::NullBuffer;
use arrow_schema::{ArrowError, DataType, FieldRef};

use super::scalar::{self, Render, Result};
use crate::values::class::{Class, Style, fits};

pub(super) fn rows(batch: &RecordBatch) -> Result<String> {
    let records: ArrayRef = std::sync::Arc::new(StructArray::from(batch.clone()));
    let tree = Tree::new(&records)?;
    let render = tree.renderer()?;
    let mut out = String::new();
    for row in 0..batch.num_rows() {
        render(row, &mut out)?;
        out.push('\n');
    }
    Ok(out)
}

/// An array and its descendants in their plain layouts, kept for renderers to borrow.
pub(super) struct Tree {
    pub array: ArrayRef,
    pub nulls: Option<NullBuffer>,
    children: Vec<Tree>,
    /// For lists and maps, each row's entries in the children.
    entries: Vec<Range<usize>>,
}

impl Tree {
    /// One for each of `arrays`, which `fields` describe.
    pub fn all(fields: &[FieldRef], arrays: &[ArrayRef]) -> Result<Vec<Self>> {
        let tree = |(field, array): (&FieldRef, &ArrayRef)| match scalar::uuids(field, array) {
            Some(texts) => Self::new(&texts),
            None => Self::new(array),
        };
        fields.iter().zip(arrays).map(tree).collect()
    }

    pub fn new(array: &ArrayRef) -> Result<Self> {
        let array = scalar::plain_layout(array)?;
        let (fields, (children, entries)) = match array.data_type() {
            DataType::Struct(fields) => {
                (&fields[..], (array.as_struct().columns().to_vec(), Vec::new()))
            }
            DataType::List(item) => (from_ref(item), list::<i32>(&array)),
            DataType::LargeList(item) => (from_ref(item), list::<i64>(&array)),
            DataType::Map(..) => {
                let (pairs, offsets) = (array.as_map().entries(), array.as_map().value_offsets());
                (&pairs.fields()[..], slice_entries(pairs.columns(), offsets))
            }
            DataType::FixedSizeList(item, _)
            | DataType::ListView(item)
            | DataType::LargeListView(item) => {
                return Self::new(&arrow_cast::cast(&array, &DataType::LargeList(item.clone()))?);
            }
            _ => Default::default(),
        };
        let children = Self::all(fields, &children)?;
        Ok(Self { nulls: array.logical_nulls(), array, children, entries })
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    pub fn renderer(&self) -> Result<Render<'_>> {
        let render = self.non_null_renderer()?;
        Ok(Box::new(move |row, out| {
            if self.is_null(row) {
                out.push_str("null");
                return Ok(());
            }
            render(row, out)
        }))
    }

    fn non_null_renderer(&self) -> Result<Render<'_>> {
        let children = self.children.iter().map(Self::renderer).collect::<Result<Vec<_>>>()?;
        Ok(match self.array.data_type() {
            DataType::Struct(fields) => {
                let keys = fields.iter().map(|field| Ok(quoted(field.name())? + ":"));
                let keys = keys.collect::<Result<Vec<_>>>()?;
                Box::new(move |row, out| {
                    enclose(['{', '}'], 0..keys.len(), out, |member, out| {
                        out.push_str(&keys[member]);
                        children[member](row, out)
                    })
                })
            }
            DataType::List(_) | DataType::LargeList(_) => Box::new(move |row, out| {
                enclose(['[', ']'], self.entries[row].clone(), out, &children[0])
            }),
            DataType::Map(..) => Box::new(move |row, out| {
                enclose(['{', '}'], self.entries[row].clone(), out, |entry, out| {
                    match self.children[0].array.as_string_view_opt() {
                        Some(keys) => push_string(keys.value(entry), out)?,
                        None => quote_unless(|key| key.starts_with('"'), &children[0], entry, out)?,
                    }
                    out.push(':');
                    children[1](entry, out)
                })
            }),
            DataType::Utf8View => {
                let strings = self.array.as_string_view();
                Box::new(|row, out| push_text(strings.value(row), out))
            }
            DataType::Float32 | DataType::Float64 => {
                let render = scalar::renderer(&self.array)?;
                Box::new(move |row, out| {
                    let start = out.len();
                    render(row, out)?;
                    let word = match &out[start..] {
                        "NaN" => "\"NaN\"",
                        "inf" => "\"Infinity\"",
                        "-inf" => "\"-Infinity\"",
                        _ => return Ok(()),
                    };
                    out.replace_range(start.., word);
                    Ok(())
                })
            }
            bare if bare.is_numeric() || bare == &DataType::Boolean => {
                scalar::renderer(&self.array)?
            }
            _ => {
                let render = scalar::renderer(&self.array)?;
                Box::new(move |row, out| quote_unless(|_| false, &render, row, out))
            }
        })
    }
}

fn list<O: OffsetSizeTrait>(array: &ArrayRef) -> (Vec<ArrayRef>, Vec<Range<usize>>) {
    let list = array.as_list::<O>();
    slice_entries(from_ref(list.values()), list.value_offsets())
}

/// Cuts children down to what a sliced parent uses, so that changing their layout costs no more.
fn slice_entries<O: OffsetSizeTrait>(
    children: &[ArrayRef],
    offsets: &[O],
) -> (Vec<ArrayRef>, Vec<Range<usize>>) {
    let [start, end] = [offsets.first(), offsets.last()].map(|at| at.map_or(0, |at| at.as_usize()));
    let entries =
        offsets.windows(2).map(|pair| pair[0].as_usize() - start..pair[1].as_usize() - start);
    (children.iter().map(|child| child.slice(start, end - start)).collect(), entries.collect())
}

fn enclose(
    [open, close]: [char; 2],
    items: Range<usize>,
    out: &mut String,
    render: impl Fn(usize, &mut String) -> Result,
) -> Result {
    out.push(open);
    for item in items.clone() {
        if item > items.start {
            out.push(',');
        }
        render(item, out)?;
    }
    out.push(close);
    Ok(())
}

fn quote_unless(
    is_string: fn(&str) -> bool,
    render: &Render,
    row: usize,
    out: &mut String,
) -> Result {
    let start = out.len();
    render(row, out)?;
    if !is_string(&out[start..]) {
        let text = out.split_off(start);
        push_string(&text, out)?;
    }
    Ok(())
}

fn quoted(text: &str) -> Result<String> {
    serde_json::to_string(text).map_err(|error| ArrowError::JsonError(error.to_string()))
}

fn push_string(text: &str, out: &mut String) -> Result {
    if text.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
        out.push_str(&quoted(text)?);
    } else {
        out.extend(["\"", text, "\""]);
    }
    Ok(())
}

/// Text that would import as a date, a float or bytes has its first character written as a `\u`
/// escape. To any JSON parser it is the same string; to ours it says that this is text.
fn push_text(text: &str, out: &mut String) -> Result {
    if Class::of_string(text, Style::default()).fits == fits::TEXT_ONLY {
        return push_string(text, out);
    }
    let mut rest = text.chars();
    let first = rest.next().map_or(0, u32::from);
    out.push_str(&format!("\"\\u{first:04x}{}", &quoted(rest.as_str())?[1..]));
    Ok(())
}
