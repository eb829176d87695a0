//! Turns a column's cells into an array of its planned type.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::Arc;

use arrow_array::builder::{BinaryViewBuilder, StringViewBuilder};
use arrow_array::types::*;
use arrow_array::{
    ArrayRef, BooleanArray, FixedSizeBinaryArray, PrimitiveArray, downcast_integer, new_null_array,
};
use arrow_buffer::{NullBuffer, NullBufferBuilder};
use arrow_cast::CastOptions;
use arrow_schema::{DataType, TimeUnit};
use lakebed_core::type_name;

use super::Origin;
use super::cell::{Cell, Flaw, Kind, excerpt};
use super::plan::{Basis, Column};
use crate::DecimalMark;
use crate::values::calendar::nanos_in;
use crate::values::class::fits;
use crate::values::number::{self, Float, Plain};
use crate::values::temporal::{self, Moment};
use crate::values::{self, is_missing};

type Built = Result<ArrayRef, Flaw>;

impl Column {
    pub fn build(&self, cells: &[Cell], origin: &Origin) -> Built {
        let data_type = self.field.data_type();
        let array = Builder { column: self, cells, origin }.build(data_type)?;
        if array.data_type() == data_type {
            return Ok(array);
        }
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        arrow_cast::cast_with_options(&array, data_type, &strict)
            .map_err(|error| self.refused(cells, error))
    }

    /// Whether `cell` is null here, given that the column is not text.
    pub(super) fn is_null(&self, cell: &Cell) -> bool {
        cell.is_missing() || self.is_known() && is_missing(cell.text)
    }

    #[cold]
    pub(super) fn misfit(&self, cell: &Cell, origin: &Origin) -> Flaw {
        let data_type = self.field.data_type();
        let class =
            Cell { kind: if cell.kind == Kind::Text { Kind::Bare } else { cell.kind }, ..*cell }
                .class(origin.style);
        let names = [
            (fits::BOOLEAN, "boolean"),
            (fits::under_both(fits::INTEGER), "bigint"),
            (fits::under_both(fits::DOUBLE), "double"),
            (fits::under_both(fits::DECIMAL), "decimal"),
            (fits::DATE, "date"),
            (fits::TEMPORAL, "timestamp"),
            (fits::OBJECT, "struct"),
            (fits::ARRAY, "array"),
        ];
        let found = names
            .iter()
            .find(|(fits, _)| class.fits & fits != 0)
            .map_or("string", |(_, name)| name);
        let (path, expected) = (&self.path, type_name(data_type));
        let rounds = data_type.is_floating() && Plain::parse(cell.text).is_some();
        let cuts = matches!(data_type, DataType::Timestamp(..)) && class.needs_nanos;
        let hint = if self.basis == Basis::Table && (rounds || cuts) {
            format!(" without rounding; --types '{path}:{expected}' allows that")
        } else if self.basis == Basis::Table
            && data_type.is_numeric()
            && number::is_price(cell.text)
        {
            format!("; --types '{path}:{expected}' drops the currency sign")
        } else if data_type.is_numeric()
            && self.mark.is_none()
            && cell.text.contains([',', '.'])
            && found == "string"
        {
            "; see --decimal".to_owned()
        } else if data_type.is_temporal() {
            "; see --date-order and --date-format".to_owned()
        } else {
            String::new()
        };
        let value = excerpt(cell.text);
        Flaw::new(
            cell.line,
            format!("column `{path}` is {expected}, which cannot hold the {found} {value}{hint}"),
        )
    }

    /// For a failure that Arrow finds in the cells as a whole.
    #[cold]
    pub(super) fn refused(&self, cells: &[Cell], cause: impl Display) -> Flaw {
        let line = cells.iter().find(|cell| cell.kind != Kind::Null).map_or(0, |cell| cell.line);
        Flaw::new(line, format!("column `{}`, here or below: {cause}", self.path))
    }
}

struct Builder<'a> {
    column: &'a Column,
    cells: &'a [Cell<'a>],
    origin: &'a Origin<'a>,
}

impl Builder<'_> {
    /// An array of `data_type`, or of a type that Arrow casts to it.
    fn build(&self, data_type: &DataType) -> Built {
        macro_rules! integers {
            ($type:ty) => {
                self.integers::<$type>()
            };
        }
        downcast_integer! {
            data_type => (integers),
            DataType::Float64 => self.floats::<Float64Type>(),
            DataType::Float32 | DataType::Float16 => self.floats::<Float32Type>(),
            DataType::Decimal32(precision, scale)
            | DataType::Decimal64(precision, scale)
            | DataType::Decimal128(precision, scale) => self.decimals::<Decimal128Type>(*precision, *scale),
            DataType::Decimal256(precision, scale) => self.decimals::<Decimal256Type>(*precision, *scale),
            DataType::Boolean => self.booleans(),
            DataType::Date32 | DataType::Date64 => self.dates(),
            DataType::Timestamp(unit, zone) => self.timestamps(*unit, zone.is_some()),
            DataType::Time32(unit) => self.times::<Int32Type>(*unit),
            DataType::Time64(unit) => self.times::<Int64Type>(*unit),
            DataType::Duration(unit) => self.durations(*unit),
            DataType::Utf8View | DataType::Utf8 | DataType::LargeUtf8 => self.strings(),
            DataType::BinaryView | DataType::Binary | DataType::LargeBinary => self.binaries(),
            DataType::FixedSizeBinary(size) => self.fixed_binaries(*size),
            DataType::Dictionary(_, values) => self.build(values),
            DataType::Null => self.read(|_| None::<()>).map(|_| new_null_array(data_type, self.cells.len())),
            nested if nested.is_nested() => self.column.build_nested(self.cells, self.origin),
            _ => self.strings(),
        }
    }

    /// The value of every cell that is not null.
    #[inline]
    fn read<T: Default>(
        &self,
        value: impl Fn(&Cell) -> Option<T>,
    ) -> Result<(Vec<T>, Option<NullBuffer>), Flaw> {
        let mut values = Vec::with_capacity(self.cells.len());
        let mut nulls = NullBufferBuilder::new(self.cells.len());
        for cell in self.cells {
            let value = if cell.kind == Kind::Null { None } else { value(cell) };
            if value.is_none() {
                if !self.column.is_null(cell) {
                    return Err(self.column.misfit(cell, self.origin));
                }
                nulls.append_n_non_nulls(values.len() - nulls.len());
                nulls.append_null();
            }
            values.push(value.unwrap_or_default());
        }
        nulls.append_n_non_nulls(values.len() - nulls.len());
        Ok((values, nulls.finish()))
    }

    #[inline]
    fn primitives<T: ArrowPrimitiveType>(
        &self,
        value: impl Fn(&Cell) -> Option<T::Native>,
    ) -> Built {
        let (values, nulls) = self.read(value)?;
        Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls)))
    }

    /// The text of a cell that may be read as a number or a boolean.
    #[inline]
    fn unquoted<'c>(&self, cell: &Cell<'c>) -> Option<&'c str> {
        (matches!(cell.kind, Kind::Bare | Kind::Quoted | Kind::Number) || self.column.is_known())
            .then_some(cell.text)
    }

    /// The text of a cell that may be read as what JSON writes in a string.
    #[inline]
    fn stringy<'c>(&self, cell: &Cell<'c>) -> Option<&'c str> {
        match cell.kind {
            Kind::String if !self.column.is_known() => Some(cell.text),
            Kind::Bare | Kind::Quoted => Some(cell.text.trim()),
            _ => self.column.is_known().then(|| cell.text.trim()),
        }
    }

    /// Gives `value` the number in `cell`, under the column's decimal mark.
    #[inline]
    fn number<T>(&self, cell: &Cell, value: impl Fn(Plain) -> Option<T>) -> Option<T> {
        let text = self.unquoted(cell)?;
        let mark =
            if cell.kind == Kind::Number { Some(DecimalMark::Point) } else { self.column.mark };
        let value =
            |plain: Plain| (self.column.is_known() || !plain.is_code()).then(|| value(plain))?;
        let as_written = |plain: &Plain| match mark {
            Some(mark) => mark == DecimalMark::Point || plain.fraction.is_none(),
            None => !(self.origin.style.semicolons && plain.may_be_grouped()),
        };
        match Plain::parse(text).filter(as_written) {
            Some(plain) => value(plain),
            None => {
                let amount = (self.column.basis == Basis::Declared)
                    .then(|| number::without_currency(text.trim()));
                let text = amount.as_ref().and_then(Option::as_deref).unwrap_or(text.trim());
                value(Plain::parse(&self.respell(text, mark)?)?)
            }
        }
    }

    fn respell<'t>(&self, text: &'t str, mark: Option<DecimalMark>) -> Option<Cow<'t, str>> {
        let under = |mark| number::respell(text, mark).map(|number| number.text);
        match mark {
            Some(mark) => under(mark),
            None => under(DecimalMark::Point).filter(|point| {
                let plain = Plain::parse(text).is_some() && !self.origin.style.semicolons;
                plain || under(DecimalMark::Comma).is_none_or(|comma| comma == *point)
            }),
        }
    }

    fn integers<T: ArrowPrimitiveType<Native: TryFrom<i64> + TryFrom<i128>>>(&self) -> Built {
        let known = self.column.is_known();
        self.primitives::<T>(|cell| match number::small_integer(self.unquoted(cell)?) {
            Some(value) => value.try_into().ok(),
            // An inferred column widens on `1.0`; a known one takes it.
            None => self.number(cell, |plain| {
                plain.unscaled::<i128>(0).filter(|_| known || plain.is_integer())?.try_into().ok()
            }),
        })
    }

    fn floats<T: ArrowPrimitiveType<Native: Float>>(&self) -> Built {
        let rounds = self.column.basis == Basis::Declared;
        self.primitives::<T>(|cell| {
            self.number(cell, |plain| if rounds { plain.nearest() } else { plain.exact() })
                .or_else(|| number::non_finite(self.stringy(cell)?).map(Float::from_non_finite))
        })
    }

    fn decimals<T: DecimalType>(&self, precision: u8, scale: i8) -> Built {
        let fits = |value: &T::Native| T::is_valid_decimal_precision(*value, precision);
        let (values, nulls) =
            self.read(|cell| self.number(cell, |plain| plain.unscaled(scale).filter(fits)))?;
        let array = PrimitiveArray::<T>::new(values.into(), nulls)
            .with_precision_and_scale(precision, scale);
        Ok(Arc::new(array.map_err(|error| self.column.refused(self.cells, error))?))
    }

    fn booleans(&self) -> Built {
        let (values, nulls) = self.read(|cell| {
            let text = self.unquoted(cell)?.trim();
            values::boolean(text)
                .or_else(|| values::boolean_word(text).filter(|_| self.column.is_known()))
        })?;
        Ok(Arc::new(BooleanArray::new(values.into(), nulls)))
    }

    #[inline]
    fn moment(&self, cell: &Cell) -> Option<Moment> {
        let text = self.stringy(cell)?;
        match temporal::parse(text, self.origin.style.date_format) {
            Some(meaning) => meaning.under(self.column.order),
            None if self.column.is_known() && text.len() == 8 => {
                temporal::by_pattern(text, "%Y%m%d")
            }
            None => None,
        }
    }

    fn dates(&self) -> Built {
        self.primitives::<Date32Type>(|cell| {
            let moment = self.moment(cell)?;
            let midnight =
                self.column.is_known() && moment.time == Some(0) && moment.offset.unwrap_or(0) == 0;
            moment.days.try_into().ok().filter(|_| moment.time.is_none() || midnight)
        })
    }

    fn timestamps(&self, unit: TimeUnit, zoned: bool) -> Built {
        let unit = nanos_in(unit);
        self.primitives::<Int64Type>(|cell| {
            let mut moment = self.moment(cell)?;
            if self.column.basis == Basis::Declared {
                moment.time = moment.time.map(|time| time - time % unit);
            }
            moment
                .since_epoch(unit)
                .filter(|_| self.column.is_known() || moment.offset.is_some() == zoned)
        })
    }

    fn times<T: ArrowPrimitiveType<Native: TryFrom<i64>>>(&self, unit: TimeUnit) -> Built {
        let unit = nanos_in(unit);
        self.primitives::<T>(|cell| {
            let nanos = temporal::time(cell.text.trim()).filter(|nanos| nanos % unit == 0)?;
            (nanos / unit).try_into().ok()
        })
    }

    /// In seconds, as the output spells them: `PT1.5S`, `-PT90S` or `P0D`.
    fn durations(&self, unit: TimeUnit) -> Built {
        let scale = 9 - nanos_in(unit).ilog10() as i8;
        self.primitives::<Int64Type>(|cell| {
            let seconds = match cell.text.trim().split_once("PT") {
                Some((sign @ ("" | "-"), rest)) => [sign, rest.strip_suffix('S')?].concat(),
                _ => return (cell.text.trim() == "P0D").then_some(0),
            };
            Plain::parse(&seconds)?.unscaled(scale)
        })
    }

    fn strings(&self) -> Built {
        if self.column.basis == Basis::Unseen {
            let tells =
                |cell: &&Cell| !cell.is_missing() && !cell.class(self.origin.style).doubtful;
            if let Some(cell) = self.cells.iter().find(tells) {
                return Err(self.column.misfit(cell, self.origin));
            }
        }
        // Views hold up to 12 bytes themselves.
        let long: usize =
            self.cells.iter().map(|cell| cell.text.len()).filter(|&length| length > 12).sum();
        let block = u32::try_from(long).unwrap_or(u32::MAX).max(1);
        let mut builder =
            StringViewBuilder::with_capacity(self.cells.len()).with_fixed_block_size(block);
        for cell in self.cells {
            builder.append_option((cell.kind != Kind::Null).then_some(cell.text));
        }
        Ok(Arc::new(builder.finish()))
    }

    fn binaries(&self) -> Built {
        let mut builder = BinaryViewBuilder::with_capacity(self.cells.len());
        for cell in self.cells {
            match self.stringy(cell).and_then(values::binary) {
                _ if cell.kind == Kind::Null => builder.append_null(),
                Some(bytes) => builder.append_value(bytes),
                None if self.column.is_known() => builder.append_value(cell.text),
                None if cell.is_missing() => builder.append_null(),
                None => return Err(self.column.misfit(cell, self.origin)),
            }
        }
        Ok(Arc::new(builder.finish()))
    }

    /// These also take the usual spelling of a UUID.
    fn fixed_binaries(&self, size: i32) -> Built {
        let (values, _) = self.read(|cell| {
            let bytes =
                values::binary(cell.text).or_else(|| values::hex(&cell.text.replace('-', "")));
            bytes.filter(|bytes| bytes.len() == size as usize).map(Some)
        })?;
        let array = FixedSizeBinaryArray::try_from_sparse_iter_with_size(values.into_iter(), size);
        Ok(Arc::new(array.map_err(|error| self.column.refused(self.cells, error))?))
    }
}
