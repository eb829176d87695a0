//! Avro containers with every type, under every codec that we write.

use lakebed_avro::{Codec, Encoder, Writer};

use crate::{Corpus, Result};

type Encode = fn(&mut Encoder, i32);

const TYPES: [(&str, Encode); 14] = [
    (r#""null""#, |_, _| ()),
    (r#""boolean""#, |e, n| e.boolean(n > 1)),
    (r#""float""#, |e, n| e.float(n as f32)),
    (r#""double""#, |e, n| e.double(n.into())),
    (r#"{"type":"int","logicalType":"date"}"#, Encoder::int),
    (r#"{"type":"long","logicalType":"timestamp-micros"}"#, |e, n| e.long(i64::from(n) << 40)),
    (r#"{"type":"bytes","logicalType":"decimal","precision":40}"#, |e, n| {
        e.bytes(&n.to_be_bytes());
    }),
    (r#"{"type":"string","logicalType":"uuid"}"#, |e, n| e.string(&format!("{n:032x}"))),
    (r#"{"type":"fixed","name":"f","size":12,"logicalType":"duration"}"#, |e, _| e.fixed(&[1; 12])),
    (r#"{"type":"enum","name":"e","symbols":["a","b"]}"#, |e, n| e.int(n % 2)),
    (r#"{"type":"array","items":"long"}"#, |e, n| e.array(0..n, Encoder::int)),
    (r#"{"type":"map","values":["null","string"]}"#, |e, _| {
        e.map([("a", None), ("b", Some("é"))], |e, value| e.optional(value, Encoder::string));
    }),
    (r#"["int","null","bytes"]"#, |e, n| {
        e.branch(2);
        e.bytes(&n.to_le_bytes());
    }),
    (
        r#"{"type":"record","name":"n.p","fields":[{"name":"x","type":"int","field-id":1}]}"#,
        Encoder::int,
    ),
];

pub fn write(corpus: &mut Corpus) -> Result {
    let codecs = [Codec::Null, Codec::Deflate, Codec::Snappy, Codec::Zstandard, Codec::Bzip2];
    for (start, types) in TYPES.windows(3).enumerate() {
        let field = |(at, (kind, _)): (usize, &(&str, Encode))| {
            format!(r#"{{"name":"c{at}","type":{kind}}}"#)
        };
        let fields: Vec<_> = types.iter().enumerate().map(field).collect();
        let schema = format!(r#"{{"type":"record","name":"r","fields":[{}]}}"#, fields.join(","));
        for codec in [Codec::Null, codecs[start % codecs.len()]] {
            let mut writer = Writer::new(Vec::new(), &schema, codec, &[])?;
            for row in 0..4 {
                writer.append(|e| types.iter().for_each(|(_, encode)| encode(e, row)))?;
            }
            corpus.add("avro_container", &writer.finish()?)?;
        }
    }
    Ok(())
}
