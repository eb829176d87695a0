//! One schema for files whose columns were added or widened over time.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef};
use lakebed_core::{Error, Result, type_name};

use super::{Nesting, Wanted, child_path, children, locate, value_type, with_children};

/// The fields of `earlier`, widened to hold those of `later`, and then the new ones of `later`.
///
/// # Errors
/// `InvalidInput`, naming the column and both types, if no type holds the values of both.
pub fn unite(earlier: &[FieldRef], later: &[FieldRef]) -> Result<Vec<FieldRef>> {
    unite_fields(earlier, later, "")
}

fn unite_fields(earlier: &[FieldRef], later: &[FieldRef], parent: &str) -> Result<Vec<FieldRef>> {
    let nullable = |field: &FieldRef| Arc::new(field.as_ref().clone().with_nullable(true));
    let mut unmatched: Vec<_> = later.iter().map(Some).collect();
    let found = locate(&Wanted::all(earlier, earlier), later, false);
    let mut fields = Vec::with_capacity(earlier.len());
    for (field, at) in earlier.iter().zip(found) {
        fields.push(match at.and_then(|at| unmatched[at].take()) {
            Some(other) => unite_field(field, other, parent, false)?,
            None => nullable(field),
        });
    }
    fields.extend(unmatched.into_iter().flatten().map(nullable));
    Ok(fields)
}

/// `is_entries` marks a map's struct of key and value, which pair by position.
fn unite_field(earlier: &Field, later: &Field, parent: &str, is_entries: bool) -> Result<FieldRef> {
    let (a, b) = (earlier.data_type(), later.data_type());
    let path = if is_entries { parent.to_owned() } else { child_path(parent, earlier.name()) };
    let data_type = match Nesting::shared(a, b) {
        _ if a == b => a.clone(),
        Some(Nesting::Struct) if !is_entries => {
            with_children(a, unite_fields(children(a), children(b), &path)?)
        }
        Some(nesting) => {
            let pairs = children(a).iter().zip(children(b));
            let inner = pairs.map(|(a, b)| unite_field(a, b, &path, nesting == Nesting::Map));
            let any_length = if matches!(a, DataType::FixedSizeList(..)) { b } else { a };
            with_children(any_length, inner.collect::<Result<_>>()?)
        }
        None => wider(&value_type(a), &value_type(b)).ok_or_else(|| {
            let (a, b) = (type_name(a), type_name(b));
            Error::invalid_input(format!("column `{path}` is {b} here, but {a} in earlier files"))
        })?,
    };
    let nullable = earlier.is_nullable() || later.is_nullable();
    Ok(Arc::new(earlier.clone().with_data_type(data_type).with_nullable(nullable)))
}

fn wider(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    let by_width = || if a.primitive_width() < b.primitive_width() { b } else { a }.clone();
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        _ if a.is_floating() && b.is_floating() => by_width(),
        _ if a.is_signed_integer() && b.is_signed_integer() => by_width(),
        _ if a.is_unsigned_integer() && b.is_unsigned_integer() => by_width(),
        _ if a.is_integer() && b.is_integer() && *a != UInt64 && *b != UInt64 => Int64,
        // The scan fails on a long that a double would round.
        _ if a.is_integer() && b.is_floating() || a.is_floating() && b.is_integer() => Float64,
        (Timestamp(a, a_zone), Timestamp(b, b_zone)) => {
            Timestamp(*a.max(b), a_zone.clone().or(b_zone.clone()))
        }
        (Date32 | Date64, other @ Timestamp(..)) | (other @ Timestamp(..), Date32 | Date64) => {
            other.clone()
        }
        (Date32, Date64) | (Date64, Date32) => Date32,
        (Time32(x) | Time64(x), Time32(y) | Time64(y)) | (Duration(x), Duration(y)) => {
            if x < y { b } else { a }.clone()
        }
        (BinaryView | FixedSizeBinary(_), BinaryView | FixedSizeBinary(_)) => BinaryView,
        _ => {
            let ((a_whole, a_scale), (b_whole, b_scale)) = (digits(a)?, digits(b)?);
            let scale = a_scale.max(b_scale);
            match u8::try_from(a_whole.max(b_whole) + i16::from(scale)).ok()? {
                precision @ ..=38 => Decimal128(precision, scale),
                precision @ ..=76 => Decimal256(precision, scale),
                _ => return None,
            }
        }
    })
}

/// How many digits an exact number has before and after the point.
fn digits(data_type: &DataType) -> Option<(i16, i8)> {
    use DataType::*;
    Some(match *data_type {
        Int8 | UInt8 => (3, 0),
        Int16 | UInt16 => (5, 0),
        Int32 | UInt32 => (10, 0),
        Int64 => (19, 0),
        UInt64 => (20, 0),
        Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) => {
            (i16::from(p) - i16::from(s), s)
        }
        _ => return None,
    })
}
