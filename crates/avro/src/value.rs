//! Decoded values, which borrow from their block.

use std::iter;

use lakebed_core::{Error, Result};

use crate::cursor::Cursor;
use crate::{Field, Schema};

/// A value as it is stored: unions are resolved, and logical types are left to the caller.
/// Records, arrays and maps are views that decode only what is asked of them.
///
/// The accessors give `None`, or no items, for [`Null`](Self::Null). For a value of another type
/// they fail, since the file then breaks the format that the caller expects.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// A null, or a field that the file lacks.
    Null,
    /// A boolean.
    Boolean(bool),
    /// An int.
    Int(i32),
    /// A long.
    Long(i64),
    /// A float.
    Float(f32),
    /// A double.
    Double(f64),
    /// Bytes, or a fixed.
    Bytes(&'a [u8]),
    /// A string, or an enum's symbol.
    String(&'a str),
    /// A record.
    Record(Record<'a>),
    /// An array.
    Array(Items<'a>),
    /// A map.
    Map(Items<'a>),
}

/// A view of a record.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    fields: &'a [Field],
    start: Cursor<'a>,
}

/// A view of an array or map. [`Value::items`] and [`Value::entries`] read it.
#[derive(Clone, Copy, Debug)]
pub struct Items<'a> {
    schema: &'a Schema,
    start: Cursor<'a>,
}

macro_rules! accessors {
    ($($(#[$doc:meta])* $name:ident -> $type:ty { $($variant:ident),* })*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(self) -> Result<Option<$type>> {
            match self {
                Self::Null => Ok(None),
                $(Self::$variant(value) => Ok(Some(value.into())),)*
                _ => Err(self.mismatch(stringify!($name))),
            }
        }
    )*};
}

impl<'a> Value<'a> {
    accessors! {
        /// The value of a boolean.
        boolean -> bool { Boolean }
        /// The value of an int.
        int -> i32 { Int }
        /// The value of a long or an int.
        long -> i64 { Long, Int }
        /// The value of a double or a float.
        double -> f64 { Double, Float }
        /// The contents of bytes or a fixed.
        bytes -> &'a [u8] { Bytes }
        /// The text of a string or an enum's symbol.
        string -> &'a str { String }
        /// The view of a record.
        record -> Record<'a> { Record }
    }

    /// The items of an array.
    pub fn items(self) -> Result<impl Iterator<Item = Result<Value<'a>>>> {
        let Items { schema, start } = match self {
            Self::Null => Items::EMPTY,
            Self::Array(items) => items,
            _ => return Err(self.mismatch("array")),
        };
        Ok(each_item(start, move |cursor| Self::read(schema, cursor)))
    }

    /// The keys and values of a map, or of an array of two-field records, which is how Iceberg
    /// stores a map whose keys are not strings.
    pub fn entries(self) -> Result<impl Iterator<Item = Result<(Value<'a>, Value<'a>)>>> {
        const TEXT: &Schema = &Schema::String(None);
        let (key, value, start) = match self {
            Self::Null => (TEXT, TEXT, Items::EMPTY.start),
            Self::Map(Items { schema, start }) => (TEXT, schema, start),
            Self::Array(Items { schema: Schema::Record(pair), start })
                if pair.fields.len() == 2 =>
            {
                (&pair.fields[0].schema, &pair.fields[1].schema, start)
            }
            _ => return Err(self.mismatch("map")),
        };
        Ok(each_item(start, move |at| Ok((Self::read(key, at)?, Self::read(value, at)?))))
    }

    /// The value that starts at `start`.
    #[inline]
    pub(crate) fn peek(schema: &'a Schema, mut start: Cursor<'a>) -> Result<Self> {
        Self::open(schema, &mut start).map(|(value, _)| value)
    }

    /// The value at the cursor, which moves past it.
    #[inline(always)]
    fn read(schema: &'a Schema, cursor: &mut Cursor<'a>) -> Result<Self> {
        let (value, unread) = Self::open(schema, cursor)?;
        if let Some(schema) = unread {
            cursor.skip(schema)?;
        }
        Ok(value)
    }

    /// Reads a primitive. For a view it stays at the view's start, and also returns its type.
    #[inline(always)]
    fn open(mut schema: &'a Schema, at: &mut Cursor<'a>) -> Result<(Self, Option<&'a Schema>)> {
        loop {
            let (start, unread) = (*at, Some(schema));
            return Ok(match schema {
                Schema::Union(branches) => {
                    schema = at.choose(branches)?;
                    continue;
                }
                Schema::Null => (Self::Null, None),
                Schema::Boolean => (Self::Boolean(at.boolean()?), None),
                Schema::Int(_) => (Self::Int(at.int()?), None),
                Schema::Long(_) => (Self::Long(at.long()?), None),
                Schema::Float => (Self::Float(f32::from_le_bytes(at.array()?)), None),
                Schema::Double => (Self::Double(f64::from_le_bytes(at.array()?)), None),
                Schema::Bytes(_) => (Self::Bytes(at.bytes()?), None),
                Schema::String(_) => (Self::String(at.string()?), None),
                Schema::Fixed { size, .. } => (Self::Bytes(at.take(*size)?), None),
                Schema::Enum(it) => (Self::String(at.choose(&it.symbols)?), None),
                Schema::Record(it) => (Self::Record(Record { fields: &it.fields, start }), unread),
                Schema::Array(schema) => (Self::Array(Items { schema, start }), unread),
                Schema::Map(schema) => (Self::Map(Items { schema, start }), unread),
            });
        }
    }

    #[cold]
    fn mismatch(self, expected: &str) -> Error {
        let found = match self {
            Self::Null => "null",
            Self::Boolean(_) => "boolean",
            Self::Int(_) => "int",
            Self::Long(_) => "long",
            Self::Float(_) => "float",
            Self::Double(_) => "double",
            Self::Bytes(_) => "bytes",
            Self::String(_) => "string",
            Self::Record(_) => "record",
            Self::Array(_) => "array",
            Self::Map(_) => "map",
        };
        Error::corrupt(format!("a value's type is {found}, not {expected}"))
    }
}

impl<'a> Record<'a> {
    /// The value of the field with this id, or [`Value::Null`] if there is none.
    pub fn get(self, id: i32) -> Result<Value<'a>> {
        let mut cursor = self.start;
        for field in self.fields {
            if field.id == Some(id) {
                return Value::peek(&field.schema, cursor);
            }
            cursor.skip(&field.schema)?;
        }
        Ok(Value::Null)
    }

    /// Every field with its value.
    pub fn fields(self) -> impl Iterator<Item = Result<(&'a Field, Value<'a>)>> {
        let mut cursor = self.start;
        self.fields.iter().map(move |field| Ok((field, Value::read(&field.schema, &mut cursor)?)))
    }
}

impl Items<'_> {
    const EMPTY: Self = Self { schema: &Schema::Null, start: Cursor(&[0]) };
}

/// Reads the items of an array or map, up to its end or the first error.
#[inline]
fn each_item<'a, T>(
    mut cursor: Cursor<'a>,
    mut read: impl FnMut(&mut Cursor<'a>) -> Result<T>,
) -> impl Iterator<Item = Result<T>> {
    let mut left_in_block = Some(0);
    iter::from_fn(move || {
        let mut left = left_in_block.take()?;
        if left == 0 {
            left = match cursor.block() {
                Ok(block) if block.items == 0 => return None,
                Ok(block) => block.items,
                Err(error) => return Some(Err(error)),
            };
        }
        let item = read(&mut cursor);
        left_in_block = item.is_ok().then_some(left - 1);
        Some(item)
    })
}
