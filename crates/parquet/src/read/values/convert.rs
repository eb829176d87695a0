//! How PLAIN values of each fixed-width type become Arrow's.

use arrow_buffer::{ArrowNativeType, IntervalDayTime, IntervalMonthDayNano, i256};
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use lakebed_core::{Error, Result};

use super::ValueDecoder;
use super::fixed::{Convert, Fixed};
use crate::format::Type;
use crate::kernel;
use crate::order::is_negative;
use crate::schema::{Leaf, value_type};

const JULIAN_DAY_OF_EPOCH: i64 = 2_440_588;
const MICROS_PER_DAY: i64 = 86_400_000_000;

pub(super) fn fixed_decoder(leaf: &Leaf, width: usize, wanted: &DataType) -> Box<dyn ValueDecoder> {
    use DataType::*;
    fn boxed<T: ArrowNativeType>(
        of: (Type, usize, &DataType),
        convert: Convert<T>,
    ) -> Box<dyn ValueDecoder> {
        Box::new(Fixed::new(of.0, of.1, of.2.clone(), convert))
    }
    let data_type = decoded_type(leaf, value_type(wanted));
    let of = (leaf.physical, width, &data_type);
    // A conversion of each value that cannot fail.
    macro_rules! each {
        ($convert:expr) => {
            boxed(of, |plain, _, out| {
                kernel::vectorized(
                    #[inline(always)]
                    || out.extend(plain.as_chunks().0.iter().copied().map($convert)),
                );
                Ok(())
            })
        };
    }
    match (leaf.physical, &data_type) {
        (Type::INT32, Int8 | UInt8) => each!(|bytes| i32::from_le_bytes(bytes) as u8),
        (Type::INT32, Int16 | UInt16) => each!(|bytes| i32::from_le_bytes(bytes) as u16),
        (Type::INT32, Decimal128(..)) => each!(|bytes| i128::from(i32::from_le_bytes(bytes))),
        (Type::INT64, Decimal128(..)) => each!(|bytes| i128::from(i64::from_le_bytes(bytes))),
        (Type::INT32, Decimal256(..)) => each!(|bytes| i256::from(i32::from_le_bytes(bytes))),
        (Type::INT64, Decimal256(..)) => each!(|bytes| i256::from(i64::from_le_bytes(bytes))),
        (Type::INT32 | Type::FLOAT, _) => each!(u32::from_le_bytes),
        (Type::INT64 | Type::DOUBLE, _) => each!(u64::from_le_bytes),
        (Type::INT96, Timestamp(TimeUnit::Nanosecond, _)) => boxed(of, int96_nanos),
        (Type::INT96, _) => each!(int96_micros),
        (_, Float16) => each!(u16::from_le_bytes),
        (_, Decimal128(..)) => boxed(of, decimals_128),
        (_, Decimal256(..)) => boxed(of, decimals_256),
        (_, Interval(IntervalUnit::YearMonth)) => each!(|bytes| interval(bytes)[0]),
        (_, Interval(IntervalUnit::DayTime)) => {
            each!(|bytes| IntervalDayTime::new(interval(bytes)[1], interval(bytes)[2]))
        }
        (_, Interval(IntervalUnit::MonthDayNano)) => each!(|bytes| {
            let [months, days, millis] = interval(bytes);
            IntervalMonthDayNano::new(months, days, i64::from(millis) * 1_000_000)
        }),
        _ => each!(u8::from_le_bytes),
    }
}

/// `wanted` where the stored values can be decoded straight to it, and else the column's own type.
fn decoded_type(leaf: &Leaf, wanted: &DataType) -> DataType {
    use DataType::*;
    match (&leaf.data_type, wanted) {
        (_, Timestamp(unit, zone)) if leaf.physical == Type::INT96 => {
            Timestamp(TimeUnit::Microsecond.max(*unit), zone.clone())
        }
        (Timestamp(stored, _), Timestamp(unit, _)) if stored == unit => wanted.clone(),
        (Int32 | Int64 | Interval(_), _) => wanted.clone(),
        (own, _) => own.clone(),
    }
}

/// The days since 1970, and the nanoseconds within the day.
fn int96(bytes: [u8; 12]) -> (i64, i64) {
    let [nanos @ .., a, b, c, d] = bytes;
    (i64::from(i32::from_le_bytes([a, b, c, d])) - JULIAN_DAY_OF_EPOCH, i64::from_le_bytes(nanos))
}

/// Spark makes INT96 from microseconds with arithmetic that wraps, and only the same undoes it.
fn int96_micros(bytes: [u8; 12]) -> i64 {
    let (days, nanos) = int96(bytes);
    days.wrapping_mul(MICROS_PER_DAY).wrapping_add(nanos / 1000)
}

fn int96_nanos(plain: &[u8], _: usize, out: &mut Vec<i64>) -> Result<()> {
    for &bytes in plain.as_chunks().0 {
        let (days, nanos) = int96(bytes);
        let total = i128::from(days) * i128::from(MICROS_PER_DAY * 1000) + i128::from(nanos);
        out.push(total.try_into().map_err(|_| {
            Error::invalid_input(
                "an INT96 timestamp does not fit in nanoseconds: read it as microseconds",
            )
        })?);
    }
    Ok(())
}

/// Months, days and milliseconds.
fn interval(bytes: [u8; 12]) -> [i32; 3] {
    std::array::from_fn(|part| i32::from_le_bytes(bytes.as_chunks().0[part]))
}

fn decimals_128(plain: &[u8], width: usize, out: &mut Vec<i128>) -> Result<()> {
    // Where 16 bytes can be loaded, a shift both drops those of later values and extends the sign.
    let loadable = if width <= 16 { plain.windows(16).step_by(width).len() } else { 0 };
    out.extend(plain.windows(16).step_by(width).take(loadable).map(|bytes| {
        i128::from_be_bytes(bytes.try_into().unwrap_or_default()) >> (128 - 8 * width)
    }));
    for bytes in plain[loadable * width..].chunks_exact(width) {
        out.push(i128::from_be_bytes(sign_extend(bytes)?));
    }
    Ok(())
}

fn decimals_256(plain: &[u8], width: usize, out: &mut Vec<i256>) -> Result<()> {
    for bytes in plain.chunks_exact(width) {
        out.push(i256::from_be_bytes(sign_extend(bytes)?));
    }
    Ok(())
}

/// A big-endian two's complement number of any length, in `N` bytes.
pub(crate) fn sign_extend<const N: usize>(bytes: &[u8]) -> Result<[u8; N]> {
    let (excess, kept) = bytes.split_at(bytes.len().saturating_sub(N));
    let fill = if is_negative(kept) { 0xFF } else { 0 };
    if excess.iter().any(|&byte| byte != fill) {
        return Err(Error::corrupt("a decimal is too large for its precision"));
    }
    let mut extended = [fill; N];
    extended[N - kept.len()..].copy_from_slice(kept);
    Ok(extended)
}
