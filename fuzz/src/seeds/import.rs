//! Small tables as CSV and JSON Lines.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, Schema};
use fastrand::Rng;
use lakebed_import::{TextFormat, TextWriter};
use lakebed_parquet::core::parse_type;

use crate::{Corpus, Result, arrays};

const TYPES: [&str; 9] = [
    "int",
    "double",
    "boolean",
    "string",
    "time",
    "timestamp_ntz",
    "decimal(9,2)",
    "array<string>",
    "struct<a:long,b:array<double>>",
];

pub fn write(corpus: &mut Corpus) -> Result {
    let random = &mut Rng::with_seed(0);
    for pair in TYPES.windows(2) {
        let [x, y] = [parse_type(pair[0])?, parse_type(pair[1])?];
        let fields = vec![Field::new("x", x, true), Field::new("y", y, true)];
        let columns = fields.iter().map(|field| arrays::array(random, field, 5)).collect();
        let batch = RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?;
        for (format, target) in
            [(TextFormat::Csv, "import_csv"), (TextFormat::JsonLines, "import_json")]
        {
            let mut writer = TextWriter::new(Vec::new(), batch.schema_ref(), format);
            writer.write(&batch)?;
            corpus.add(target, &writer.finish()?)?;
        }
    }
    Ok(())
}
