//! Random arrays, as awkward as Arrow allows: sliced, with values hidden under nulls.
//!
//! The fuzz targets' seed generator includes this file too.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::*;
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer, i256};
use arrow_cast::cast;
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, FieldRef, IntervalUnit, TimeUnit};
use fastrand::Rng;

pub fn array(random: &mut Rng, field: &Field, rows: usize) -> ArrayRef {
    let (before, after) =
        if random.bool() { (0, 0) } else { (random.usize(..12), random.usize(..3)) };
    whole(random, field.data_type(), field.is_nullable(), before + rows + after).slice(before, rows)
}

fn whole(random: &mut Rng, data_type: &DataType, nullable: bool, rows: usize) -> ArrayRef {
    use DataType::*;
    let nulls = if nullable { nulls(random, rows) } else { None };
    match data_type {
        Null => Arc::new(NullArray::new(rows)),
        Boolean => {
            let flags = integers(random, rows, 0, 1).into_iter().map(|flag| flag == 1);
            Arc::new(BooleanArray::new(flags.collect(), nulls))
        }
        Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView => {
            let values = byte_arrays(random, rows, data_type.is_string());
            let offsets = OffsetBuffer::from_lengths(values.iter().map(Vec::len));
            cast(&BinaryArray::new(offsets, values.concat().into(), nulls), data_type).unwrap()
        }
        List(item) | Map(item, _) => {
            let offsets = OffsetBuffer::from_lengths(lengths(random, rows));
            let items = array(random, item, offsets[rows] as usize);
            if let Map(_, sorted) = data_type {
                let entries = items.as_struct().clone();
                return Arc::new(MapArray::new(item.clone(), offsets, entries, nulls, *sorted));
            }
            Arc::new(ListArray::new(item.clone(), offsets, items, nulls))
        }
        LargeList(item) => {
            let offsets = OffsetBuffer::from_lengths(lengths(random, rows));
            let items = array(random, item, offsets[rows] as usize);
            Arc::new(LargeListArray::new(item.clone(), offsets, items, nulls))
        }
        ListView(item) => list_view::<i32>(random, item, rows, nulls),
        LargeListView(item) => list_view::<i64>(random, item, rows, nulls),
        FixedSizeList(item, size) => {
            let items = array(random, item, rows * *size as usize);
            let list =
                FixedSizeListArray::try_new_with_length(item.clone(), *size, items, nulls, rows);
            Arc::new(list.unwrap())
        }
        Struct(fields) => {
            let children = fields.iter().map(|field| array(random, field, rows)).collect();
            Arc::new(StructArray::new(fields.clone(), children, nulls))
        }
        Dictionary(keys, values) => {
            let entries = random.usize(1..=100);
            let picks = integers(random, rows, 0, entries as i128 - 1);
            let picks = Int32Array::new(picks.iter().map(|&it| it as i32).collect(), nulls);
            let (keys, has_null) = (cast(&picks, keys).unwrap(), nullable && random.bool());
            let entries = array(random, &Field::new("", (**values).clone(), has_null), entries);
            build(keys.to_data().into_builder(), data_type, vec![entries])
        }
        RunEndEncoded(ends_field, values) => {
            let ends: Vec<_> = (1..=rows as i32)
                .filter(|&end| end == rows as i32 || random.u8(..5) == 0)
                .collect();
            let runs = array(random, &Field::clone(values).with_nullable(nullable), ends.len());
            let ends = cast(&Int32Array::from(ends), ends_field.data_type()).unwrap();
            build(ArrayData::builder(Null).len(rows), data_type, vec![ends, runs])
        }
        _ => {
            let values = Buffer::from_slice_ref(fixed_width(random, data_type, rows));
            build(
                ArrayData::builder(Null).len(rows).nulls(nulls).add_buffer(values),
                data_type,
                vec![],
            )
        }
    }
}

fn build(
    data: arrow_data::ArrayDataBuilder,
    data_type: &DataType,
    children: Vec<ArrayRef>,
) -> ArrayRef {
    let children = children.iter().map(|child| child.to_data()).collect();
    make_array(data.data_type(data_type.clone()).child_data(children).build().unwrap())
}

/// The lists overlap, and come in any order.
fn list_view<O: OffsetSizeTrait>(
    random: &mut Rng,
    item: &FieldRef,
    rows: usize,
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    let sizes = lengths(random, rows);
    let total = rows + sizes.iter().max().unwrap_or(&0);
    let offsets = sizes.iter().map(|size| O::usize_as(random.usize(..=total - size))).collect();
    let sizes = sizes.into_iter().map(O::usize_as).collect();
    Arc::new(GenericListViewArray::new(
        item.clone(),
        offsets,
        sizes,
        array(random, item, total),
        nulls,
    ))
}

fn nulls(random: &mut Rng, rows: usize) -> Option<NullBuffer> {
    let mut is_valid = random.bool();
    let style = random.u8(..12);
    let flags = (0..rows).map(|_| match style {
        0 => is_valid,
        1..=3 => random.bool(),
        4..=6 => random.u8(..20) > 0,
        _ => {
            is_valid ^= random.u8(..40) == 0;
            is_valid
        }
    });
    (style < 10).then(|| flags.collect())
}

fn lengths(random: &mut Rng, rows: usize) -> Vec<usize> {
    let longest = random.usize(1..=4);
    (0..rows).map(|_| if random.u8(..100) == 0 { 40 } else { random.usize(..=longest) }).collect()
}

/// Numbers in one of the patterns that encodings and statistics treat differently.
fn integers(random: &mut Rng, count: usize, min: i128, max: i128) -> Vec<i128> {
    let extremes = [min, max, 0, 1, (-1).max(min), max / 2 + 1];
    let few: Vec<_> = (0..random.usize(1..20)).map(|_| random.i128(min..=max)).collect();
    let (style, step) = (random.u8(..7), random.i128(-3..=5));
    let mut last = if random.bool() { few[0] } else { 0 };
    let mut next = || match style {
        0 => few[random.usize(..few.len())],
        1 => extremes[random.usize(..extremes.len())],
        2 => random.i128(-50..200),
        3 => random.i128(min..=max),
        4 => {
            last = if random.u8(..25) == 0 { random.i128(min..=max) } else { last };
            last
        }
        _ => {
            last += step;
            last
        }
    };
    (0..count).map(|_| next().clamp(min, max)).collect()
}

/// Equal numbers give equal values, which have lengths around those that views and bounds care for.
fn byte_arrays(random: &mut Rng, count: usize, is_text: bool) -> Vec<Vec<u8>> {
    let text = ["a", "z", "é", "€", "\u{7F}", "\u{D7FF}", "\u{10FFFF}", "\0"].map(str::as_bytes);
    let binary = [&[0u8][..], &[1], &[0x7F], &[0x80], &[0xFF], &[0xFF, 0xFF], b"a", b"z"];
    let prefix = "p".repeat([0, 0, 0, 9, 62, 130][random.usize(..6)]);
    let (longest, counts_up) = ([2, 6, 14, 40][random.usize(..4)], random.bool());
    let value = |number: i128| {
        let mut own = Rng::with_seed(number as u64);
        let mut value =
            if counts_up { format!("{prefix}{number:06}") } else { prefix.clone() }.into_bytes();
        for _ in 0..own.usize(..longest) {
            value.extend(if is_text { text } else { binary }[own.usize(..8)]);
        }
        value
    };
    integers(random, count, 0, 999_999).into_iter().map(value).collect()
}

/// The bytes of `count` values, within what both Arrow and Parquet can hold.
fn fixed_width(random: &mut Rng, data_type: &DataType, count: usize) -> Vec<u8> {
    use DataType::*;
    let width = match data_type {
        FixedSizeBinary(width) => *width as usize,
        other => other.primitive_width().unwrap(),
    };
    let half_range = 1i128 << (8 * width.min(8) - 1);
    let (min, max) = match *data_type {
        Decimal32(p, _) | Decimal64(p, _) | Decimal128(p, _) | Decimal256(p, _) => {
            let max = 10i128.pow(p.min(38).into()) - 1;
            (-max, max)
        }
        Time32(TimeUnit::Second) => (0, 86_399),
        Time32(_) => (0, 86_399_999),
        Time64(TimeUnit::Microsecond) => (0, 86_399_999_999),
        Time64(_) => (0, 86_399_999_999_999),
        Date64 => (i32::MIN.into(), i32::MAX.into()),
        Timestamp(TimeUnit::Second, _) => (-half_range / 1000, half_range / 1000),
        Interval(_) => (0, i32::MAX.into()),
        _ if data_type.is_unsigned_integer() => (0, 2 * half_range - 1),
        _ => (-half_range, half_range - 1),
    };
    let has_oddities = random.bool();
    let float = |number: i128| match number.rem_euclid(23) {
        odd @ 0..6 if has_oddities => {
            [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY][odd as usize]
        }
        _ => number as f64 / 4.0,
    };
    let bytes = |number: i128| match *data_type {
        Float16 => half::f16::from_f64(float(number)).to_le_bytes().to_vec(),
        Float32 => (float(number) as f32).to_le_bytes().to_vec(),
        Float64 => float(number).to_le_bytes().to_vec(),
        Date64 => (number as i64 * 86_400_000).to_le_bytes().to_vec(),
        Decimal256(precision, _) => {
            let scale = i256::from_i128(10i128.pow(precision.saturating_sub(38).into()));
            (i256::from_i128(number) * scale).to_le_bytes().to_vec()
        }
        Interval(IntervalUnit::DayTime) => (((number / 3) << 32) | number).to_le_bytes().to_vec(),
        Interval(IntervalUnit::MonthDayNano) => {
            (((number * 1_000_000) << 64) | ((number / 3) << 32) | (number / 7))
                .to_le_bytes()
                .to_vec()
        }
        _ => number.to_le_bytes().repeat(width.div_ceil(16)),
    };
    integers(random, count, min, max)
        .into_iter()
        .flat_map(|it| bytes(it).into_iter().take(width))
        .collect()
}
