//! The names of types.

use std::sync::Arc;

use arrow_schema::TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
use arrow_schema::{DataType, Field, Fields, TimeUnit};
use sqlparser::tokenizer::Token;

use super::{Quoting, Tokens, quote_name};
use crate::cast::list_item;
use crate::compare::decimal_type;
use crate::domain::value_type;
use crate::{Context, Error, Result};

/// The Arrow type with this SQL or Iceberg name, such as `bigint`, `decimal(10,2)` or
/// `array<struct<id: long, name: string>>`. Strings and binary are views, and `timestamp` is in
/// microseconds and UTC.
///
/// # Errors
/// `InvalidInput`, saying where, for text that names no type.
pub fn parse_type(text: &str) -> Result<DataType> {
    let parse = || {
        let mut tokens = Tokens::new(text, Quoting::Standard)?;
        let data_type = tokens.data_type()?;
        tokens.expect(&Token::EOF).map(|()| data_type)
    };
    parse().context(|| format!("type `{text:.60}`"))
}

/// The name that [`parse_type`] reads. Layouts and the names of time zones do not show in it.
pub fn type_name(data_type: &DataType) -> String {
    use DataType::*;
    let with_digits = |name: &str, unit: &TimeUnit| match unit {
        Second => format!("{name}(0)"),
        Millisecond => format!("{name}(3)"),
        Microsecond => name.to_owned(),
        Nanosecond => format!("{name}(9)"),
    };
    let name = match value_type(data_type) {
        Null => "void",
        Boolean => "boolean",
        Int8 => "tinyint",
        Int16 => "smallint",
        Int32 => "int",
        Int64 => "bigint",
        UInt8 => "uint8",
        UInt16 => "uint16",
        UInt32 => "uint32",
        UInt64 => "uint64",
        Float16 => "float16",
        Float32 => "float",
        Float64 => "double",
        Utf8 | LargeUtf8 | Utf8View => "string",
        Binary | LargeBinary | BinaryView => "binary",
        Date32 | Date64 => "date",
        FixedSizeBinary(len) => &format!("fixed({len})"),
        Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) => {
            &format!("decimal({p},{s})")
        }
        Timestamp(unit, Some(_)) => &with_digits("timestamp", unit),
        Timestamp(unit, None) => &with_digits("timestamp_ntz", unit),
        Time32(unit) | Time64(unit) => &with_digits("time", unit),
        Duration(unit) => &with_digits("duration", unit),
        Struct(fields) => {
            let field =
                |f: &Field| format!("{}: {}", quote_name(f.name()), type_name(f.data_type()));
            &format!("struct<{}>", fields.iter().map(|f| field(f)).collect::<Vec<_>>().join(", "))
        }
        Map(entries, _) if let Struct(pair) = entries.data_type() => {
            let types: Vec<_> = pair.iter().map(|field| type_name(field.data_type())).collect();
            &format!("map<{}>", types.join(", "))
        }
        FixedSizeList(item, len) => &format!("array<{}, {len}>", type_name(item.data_type())),
        list if let Some(item) = list_item(list) => {
            &format!("array<{}>", type_name(item.data_type()))
        }
        other => &other.to_string().to_lowercase(),
    };
    name.to_owned()
}

impl Tokens {
    pub(super) fn data_type(&mut self) -> Result<DataType> {
        use DataType::*;
        let unknown =
            self.expected("a type such as int, bigint, double, string, date or timestamp");
        let Some(name) = self.word(0) else { return Err(unknown) };
        self.advance();
        let utc = || Some(Arc::from("UTC"));
        Ok(match name.as_str() {
            "void" | "null" | "unknown" => Null,
            "boolean" | "bool" => Boolean,
            "tinyint" | "byte" | "int8" => Int8,
            "smallint" | "short" | "int16" => Int16,
            "int" | "integer" | "int32" => Int32,
            "bigint" | "long" | "int64" => Int64,
            "uint8" | "utinyint" => UInt8,
            "uint16" | "usmallint" => UInt16,
            "uint32" | "uinteger" => UInt32,
            "uint64" | "ubigint" => UInt64,
            "float16" => Float16,
            "float" | "real" | "float32" => Float32,
            "double" | "float64" => {
                self.take_words("precision");
                Float64
            }
            "decimal" | "numeric" | "dec" => self.decimal()?,
            "string" | "text" | "utf8" => Utf8View,
            "varchar" | "char" => self.size().map(|_| Utf8View)?,
            "binary" | "varbinary" | "blob" | "bytea" | "bytes" => BinaryView,
            "fixed" => FixedSizeBinary(self.size()?.ok_or_else(|| self.expected("a length"))?),
            "uuid" => FixedSizeBinary(16),
            "date" => Date32,
            "time" => match self.unit()? {
                unit @ (Second | Millisecond) => Time32(unit),
                unit => Time64(unit),
            },
            "duration" => Duration(self.unit()?),
            "timestamp" | "timestamptz" | "timestamp_ltz" => {
                let unit = self.unit()?;
                let zoned =
                    self.take_words("with time zone") || !self.take_words("without time zone");
                Timestamp(unit, utc().filter(|_| zoned))
            }
            "timestamp_ntz" | "datetime" => Timestamp(self.unit()?, None),
            "timestamp_ns" => Timestamp(Nanosecond, None),
            "timestamptz_ns" => Timestamp(Nanosecond, utc()),
            "array" | "list" => self.bracketed(Self::array)?,
            "map" => self.bracketed(Self::map)?,
            "struct" if self.take(&Token::Neq) => Struct(Fields::empty()),
            "struct" => self.bracketed(Self::fields)?,
            _ => return Err(unknown),
        })
    }

    fn bracketed(&mut self, inner: fn(&mut Self) -> Result<DataType>) -> Result<DataType> {
        self.expect(&Token::Lt)?;
        let data_type = self.nested(inner)?;
        self.expect(&Token::Gt).map(|()| data_type)
    }

    fn array(&mut self) -> Result<DataType> {
        let item = Arc::new(Field::new("element", self.data_type()?, true));
        Ok(match self.take(&Token::Comma) {
            true => DataType::FixedSizeList(item, self.integer(1, i32::MAX)?),
            false => DataType::List(item),
        })
    }

    fn map(&mut self) -> Result<DataType> {
        let key = Field::new("key", self.data_type()?, false);
        self.expect(&Token::Comma)?;
        let value = Field::new("value", self.data_type()?, true);
        Ok(DataType::Map(Arc::new(Field::new_struct("key_value", vec![key, value], false)), false))
    }

    fn fields(&mut self) -> Result<DataType> {
        let mut names = hashbrown::HashSet::new();
        let fields = self.list(|tokens| {
            let name = tokens.name()?;
            if !names.insert(name.clone()) {
                return Err(Error::invalid_input(format!("field `{name}` appears twice")));
            }
            tokens.take(&Token::Colon);
            Ok(Field::new(name, tokens.data_type()?, !tokens.take_words("not null")))
        })?;
        Ok(DataType::Struct(fields.into()))
    }

    fn decimal(&mut self) -> Result<DataType> {
        if !self.take(&Token::LParen) {
            return Ok(decimal_type(10, 0));
        }
        let precision = self.integer(1, 76)?;
        let scale = if self.take(&Token::Comma) { self.integer(-76, precision)? } else { 0 };
        self.expect(&Token::RParen)?;
        Ok(decimal_type(precision as i16, scale as i8))
    }

    /// The unit that holds an optional number of digits after the second.
    fn unit(&mut self) -> Result<TimeUnit> {
        match self.size()? {
            Some(0) => Ok(Second),
            Some(1..=3) => Ok(Millisecond),
            Some(4..=6) | None => Ok(Microsecond),
            Some(7..=9) => Ok(Nanosecond),
            Some(_) => Err(self.locate(Error::invalid_input("a second has at most 9 digits"))),
        }
    }

    /// An optional `(n)` or `[n]`.
    fn size(&mut self) -> Result<Option<i32>> {
        let close = match self.peek(0) {
            Token::LParen => Token::RParen,
            Token::LBracket => Token::RBracket,
            _ => return Ok(None),
        };
        self.advance();
        let size = self.integer(0, i32::MAX)?;
        self.expect(&close).map(|()| Some(size))
    }

    fn integer(&mut self, min: i32, max: i32) -> Result<i32> {
        let sign = if self.take(&Token::Minus) { -1 } else { 1 };
        let value = self.peek(0).to_string().parse::<i32>().ok().map(|value| sign * value);
        let value = value.filter(|value| (min..=max).contains(value));
        let value = value.ok_or_else(|| self.expected(format!("a number from {min} to {max}")))?;
        self.advance();
        Ok(value)
    }
}
