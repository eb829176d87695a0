//! Random schemas and values, exchanged with `apache-avro` under every codec.

use apache_avro::types::Value as Theirs;
use fastrand::Rng;
use lakebed_avro::{Codec, Decoder, Encoder, Reader, Schema, Select, Value, Writer};

use crate::{batches, record};

const CODECS: [Codec; 5] =
    [Codec::Null, Codec::Deflate, Codec::Snappy, Codec::Zstandard, Codec::Bzip2];

fn random_type(rng: &mut Rng, depth: u32) -> String {
    let name = format!("n{}", rng.u64(..));
    let inner = |rng: &mut Rng| random_type(rng, depth - 1);
    match rng.u8(..if depth == 0 { 10 } else { 16 }) {
        kind @ ..8 => {
            let names = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"];
            format!("\"{}\"", names[kind as usize])
        }
        8 => format!(r#"{{"type":"fixed","name":"{name}","size":{}}}"#, rng.u8(1..9)),
        9 => format!(r#"{{"type":"enum","name":"{name}","symbols":["a","b","c"]}}"#),
        10 | 11 => format!(r#"{{"type":"array","items":{}}}"#, inner(rng)),
        12 => format!(r#"{{"type":"map","values":{}}}"#, inner(rng)),
        13 => format!(r#"["long","null",{{"type":"array","items":{}}}]"#, inner(rng)),
        _ => record(&[("x", &inner(rng)), ("y", &inner(rng))]).replacen("row", &name, 1),
    }
}

fn random_value(rng: &mut Rng, schema: &Schema) -> Theirs {
    let bytes = |rng: &mut Rng, size| (0..size).map(|_| rng.u8(..)).collect::<Vec<_>>();
    let size = rng.usize(..6);
    match schema {
        Schema::Boolean => Theirs::Boolean(rng.bool()),
        Schema::Int(_) => Theirs::Int(rng.i32(..) >> rng.u32(..32)),
        Schema::Long(_) => Theirs::Long(rng.i64(..) >> rng.u32(..64)),
        Schema::Float => Theirs::Float(rng.f32()),
        Schema::Double => Theirs::Double(-rng.f64()),
        Schema::Bytes(_) => Theirs::Bytes(bytes(rng, size * 30)),
        Schema::String(_) => Theirs::String((0..size).map(|_| rng.char(..)).collect()),
        Schema::Fixed { size, .. } => Theirs::Fixed(*size, bytes(rng, *size)),
        Schema::Enum(it) => Theirs::Enum(size as u32 % 3, it.symbols[size % 3].clone()),
        Schema::Array(item) => Theirs::Array((0..size).map(|_| random_value(rng, item)).collect()),
        Schema::Map(value) => {
            Theirs::Map((0..size).map(|key| (key.to_string(), random_value(rng, value))).collect())
        }
        Schema::Union(branches) => {
            Theirs::Union(size as u32 % 3, Box::new(random_value(rng, &branches[size % 3])))
        }
        Schema::Record(it) => Theirs::Record(
            it.fields.iter().map(|it| (it.name.clone(), random_value(rng, &it.schema))).collect(),
        ),
        _ => Theirs::Null,
    }
}

fn encode(encoder: &mut Encoder, value: &Theirs) {
    match value {
        Theirs::Boolean(it) => encoder.boolean(*it),
        Theirs::Int(it) => encoder.int(*it),
        Theirs::Long(it) => encoder.long(*it),
        Theirs::Float(it) => encoder.float(*it),
        Theirs::Double(it) => encoder.double(*it),
        Theirs::Bytes(it) => encoder.bytes(it),
        Theirs::String(it) => encoder.string(it),
        Theirs::Fixed(_, it) => encoder.fixed(it),
        Theirs::Enum(index, _) => encoder.branch(*index as usize),
        Theirs::Array(items) => encoder.array(items, encode),
        Theirs::Map(entries) => encoder.map(entries, encode),
        Theirs::Union(index, value) => {
            encoder.branch(*index as usize);
            encode(encoder, value);
        }
        Theirs::Record(fields) => fields.iter().for_each(|(_, value)| encode(encoder, value)),
        _ => {}
    }
}

fn same(ours: Value, theirs: &Theirs) -> bool {
    match (ours, theirs) {
        (_, Theirs::Union(_, value)) => same(ours, value),
        (Value::Null, Theirs::Null) => true,
        (Value::Boolean(a), Theirs::Boolean(b)) => a == *b,
        (Value::Int(a), Theirs::Int(b)) => a == *b,
        (Value::Long(a), Theirs::Long(b)) => a == *b,
        (Value::Float(a), Theirs::Float(b)) => a == *b,
        (Value::Double(a), Theirs::Double(b)) => a == *b,
        (Value::Bytes(a), Theirs::Bytes(b) | Theirs::Fixed(_, b)) => a == b,
        (Value::String(a), Theirs::String(b) | Theirs::Enum(_, b)) => a == b,
        (Value::Array(_), Theirs::Array(b)) => {
            let a: Vec<_> = ours.items().unwrap().map(Result::unwrap).collect();
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(*a, b))
        }
        (Value::Map(_), Theirs::Map(b)) => {
            let a: Vec<_> = ours.entries().unwrap().map(Result::unwrap).collect();
            a.len() == b.len()
                && a.iter().all(|(key, a)| same(*a, &b[key.string().unwrap().unwrap()]))
        }
        (Value::Record(a), Theirs::Record(b)) => {
            let a: Vec<_> = a.fields().map(Result::unwrap).collect();
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0.name == b.0 && same(a.1, &b.1))
        }
        _ => false,
    }
}

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

fn random_rows(rng: &mut Rng) -> (String, Vec<Theirs>) {
    let types = NAMES.map(|_| random_type(rng, 3));
    let json = record(&NAMES.into_iter().zip(types.iter().map(String::as_str)).collect::<Vec<_>>());
    let schema = Schema::parse(&json).unwrap();
    (json, (0..rng.usize(..40)).map(|_| random_value(rng, &schema)).collect())
}

#[test]
fn any_choice_of_fields_reads_what_the_oracle_wrote() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let (json, rows) = random_rows(rng);
        let schema = apache_avro::Schema::parse_str(&json).unwrap();
        let codec = CODECS[seed as usize % CODECS.len()];
        let mut writer =
            apache_avro::Writer::with_codec(&schema, Vec::new(), codec.name().parse().unwrap())
                .unwrap();
        for row in &rows {
            writer.append_value_ref(row).unwrap();
            if rng.u8(..8) == 0 {
                writer.flush().unwrap();
            }
        }
        let file = writer.into_inner().unwrap();

        let chosen: Vec<usize> = (0..rng.usize(..6)).map(|_| rng.usize(..NAMES.len())).collect();
        let mut reader = Reader::new(&file[..]).unwrap();
        assert_eq!(reader.codec(), codec);
        let selects = chosen.iter().map(|field| Select::name(NAMES[*field]));
        let decoder = Decoder::new(reader.schema(), selects).unwrap();
        let mut expected = rows.iter();
        let check = |slots: &[Value]| {
            let Some(Theirs::Record(fields)) = expected.next() else { panic!("seed {seed}") };
            assert!(slots.iter().zip(&chosen).all(|(a, b)| same(*a, &fields[*b].1)), "seed {seed}");
            Ok(())
        };
        reader.for_each(&decoder, check).unwrap();
        assert_eq!(expected.len(), 0, "seed {seed}");

        let read: usize = batches(&file).unwrap().iter().map(|batch| batch.num_rows()).sum();
        assert_eq!(read, rows.len(), "seed {seed}");
    }
}

#[test]
fn the_oracle_reads_what_we_wrote() {
    for seed in 0..200 {
        let (json, rows) = random_rows(&mut Rng::with_seed(seed));
        let codec = CODECS[seed as usize % CODECS.len()];
        let mut writer = Writer::new(Vec::new(), &json, codec, &[("owner", "é")]).unwrap();
        rows.iter().for_each(|row| writer.append(|encoder| encode(encoder, row)).unwrap());
        let file = writer.finish().unwrap();

        let reader = apache_avro::Reader::new(&file[..]).unwrap();
        assert_eq!(reader.user_metadata()["owner"], "é".as_bytes());
        assert_eq!(reader.map(Result::unwrap).collect::<Vec<_>>(), rows, "seed {seed}");
    }
}

#[test]
fn a_large_file_has_many_blocks_under_every_codec() {
    for codec in CODECS {
        let mut writer = Writer::new(Vec::new(), "\"string\"", codec, &[]).unwrap();
        let texts: Vec<_> = (0..3000).map(|row| format!("{row:>100}")).collect();
        texts.iter().for_each(|text| writer.append(|encoder| encoder.string(text)).unwrap());
        let estimate = writer.estimated_size();
        let file = writer.finish().unwrap();
        assert!(estimate.abs_diff(file.len() as u64) < 50_000);

        let sync = &file[file.len() - 16..];
        assert_eq!(file.windows(16).filter(|it| *it == sync).count(), 3);
        let read = apache_avro::Reader::new(&file[..]).unwrap().map(Result::unwrap);
        assert!(read.eq(texts.into_iter().map(Theirs::String)));
        assert_eq!(batches(&file).unwrap()[0].num_rows(), 3000);
    }
}
