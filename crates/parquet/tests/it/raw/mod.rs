//! Files built by hand, for what no sound writer would make. Numbers are those of `parquet.thrift`.

mod thrift;

use bytes::Bytes;
use parquet::basic::{Encoding, Repetition};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::Type;

pub use self::thrift::Thrift::{self, *};
pub use self::thrift::{binary, fields};

/// Paths from the footer to parts of its first column chunk.
pub const CHUNK: &[usize] = &[4, 0, 1, 0];
pub const CHUNK_META: &[usize] = &[4, 0, 1, 0, 3];
pub const STATISTICS: &[usize] = &[4, 0, 1, 0, 3, 12];

pub const UNCOMPRESSED: i32 = 0;
pub const SNAPPY: i32 = 1;
pub const LZ4: i32 = 5;
pub const ZSTD: i32 = 6;

pub fn footer_start(file: &[u8]) -> usize {
    let length = u32::from_le_bytes(file[file.len() - 8..][..4].try_into().unwrap());
    file.len() - 8 - length as usize
}

pub fn footer(file: &[u8]) -> Thrift {
    Thrift::parse(&file[footer_start(file)..])
}

pub fn with_footer(body: &[u8], footer: &Thrift) -> Bytes {
    let footer = footer.to_bytes();
    [body, &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat().into()
}

pub fn edit_footer<R>(file: &[u8], edit: impl FnOnce(&mut Thrift) -> R) -> Bytes {
    let mut footer = footer(file);
    edit(&mut footer);
    with_footer(&file[..footer_start(file)], &footer)
}

#[derive(Clone)]
pub struct Page {
    pub header: Thrift,
    pub body: Vec<u8>,
}

impl Page {
    fn new(page_type: i32, id: usize, details: Thrift, body: &[u8]) -> Self {
        let size = I32(body.len() as i32);
        let header = fields([(1, I32(page_type)), (2, size.clone()), (3, size), (id, details)]);
        Self { header, body: body.to_vec() }
    }

    pub fn dictionary(entries: i32, body: &[u8]) -> Self {
        Self::new(2, 7, fields([(1, I32(entries)), (2, I32(0))]), body)
    }

    pub fn v1(entries: i32, encoding: Encoding, body: &[u8]) -> Self {
        let rle = I32(Encoding::RLE as i32);
        let details = [(1, I32(entries)), (2, I32(encoding as i32)), (3, rle.clone()), (4, rle)];
        Self::new(0, 5, fields(details), body)
    }

    /// A PLAIN page of a flat column.
    pub fn v2(rows: i32, nulls: i32, definition: &[u8], values: &[u8]) -> Self {
        let numbers = [rows, nulls, rows, 0, definition.len() as i32, 0];
        let details = Struct((1..).zip(numbers.map(I32)).collect());
        Self::new(3, 8, details, &[definition, values].concat())
    }

    /// A PLAIN page of 32-bit values, with the levels that its column has.
    pub fn levels(levels: &[&[u8]], values: &[i32]) -> Self {
        let runs = levels.iter().flat_map(|it| runs(it.iter().map(|&level| (level, 1))));
        Self::v1(
            levels[0].len() as i32,
            Encoding::PLAIN,
            &Vec::from_iter(runs.chain(plain(values))),
        )
    }

    /// Declares the size that the body decompresses to.
    pub fn expanding_to(mut self, size: usize) -> Self {
        self.header.set(2, I32(size as i32));
        self
    }
}

pub fn plain(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// The levels of a v1 page, from each level and how often it repeats.
pub fn runs(runs: impl IntoIterator<Item = (u8, u32)>) -> Vec<u8> {
    let mut stream = Vec::new();
    for (level, count) in runs {
        let mut header = count << 1;
        while header >= 0x80 {
            stream.push(header as u8 | 0x80);
            header >>= 7;
        }
        stream.extend([header as u8, level]);
    }
    [&(stream.len() as u32).to_le_bytes()[..], &stream].concat()
}

/// A file of one row group. `schema` lists its fields in the format's notation, and `chunks` has
/// the pages of each column.
pub fn file(schema: &str, rows: i64, codec: i32, chunks: &[&[Page]]) -> Bytes {
    let mut elements = Vec::new();
    flatten(&parse_message_type(&format!("message m {{ {schema} }}")).unwrap(), &mut elements);
    let physical = elements.iter().filter_map(|element| element.clone().remove(1));
    let (mut body, mut columns) = (b"PAR1".to_vec(), Vec::new());
    for (pages, physical) in chunks.iter().zip(physical) {
        let (start, mut entries) = (body.len() as i64, 0);
        for Page { mut header, body: bytes } in pages.iter().cloned() {
            body.extend([header.to_bytes(), bytes].concat());
            let data = header.remove(5).or(header.remove(8));
            entries += data.map_or(0, |mut data| data.at(&[1]).integer());
        }
        let size = I64(body.len() as i64 - start);
        let mut meta =
            fields([(1, physical), (2, List(vec![])), (3, List(vec![])), (4, I32(codec))]);
        meta.set(5, I64(entries)).set(6, size.clone()).set(7, size).set(9, I64(start));
        columns.push(fields([(2, I64(0)), (3, meta)]));
    }
    let group = fields([(1, List(columns)), (2, I64(0)), (3, I64(rows))]);
    with_footer(
        &body,
        &fields([(1, I32(1)), (2, List(elements)), (3, I64(rows)), (4, List(vec![group]))]),
    )
}

/// Gives only the old form of each annotation.
fn flatten(node: &Type, elements: &mut Vec<Thrift>) {
    let info = node.get_basic_info();
    let repetition = if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED };
    let mut element = fields([(3, I32(repetition as i32)), (4, binary(node.name()))]);
    if info.converted_type() != parquet::basic::ConvertedType::NONE {
        element.set(6, I32(info.converted_type() as i32));
    }
    match *node {
        Type::PrimitiveType { physical_type, type_length, scale, precision, .. } => {
            element.set(1, I32(physical_type as i32)).set(2, I32(type_length));
            element.set(7, I32(scale)).set(8, I32(precision));
            elements.push(element);
        }
        Type::GroupType { ref fields, .. } => {
            element.set(5, I32(fields.len() as i32));
            elements.push(element);
            fields.iter().for_each(|field| flatten(field, elements));
        }
    }
}
