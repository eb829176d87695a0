//! Commits, schemas and deletion vectors of small Delta tables.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, RecordBatch, new_null_array};
use lakebed_delta::core::parse_type;
use lakebed_delta::partition::Bitmap;
use lakebed_delta::{Alter, Location, Query, Table};
use serde_json::{Value, json};

use crate::{Corpus, Result};

const TYPES: [&str; 9] = [
    "int",
    "float",
    "boolean",
    "string",
    "date",
    "timestamp",
    "decimal(20,2)",
    "struct<a:long,b:timestamp_ntz>",
    "map<string,array<binary>>",
];

pub fn write(corpus: &mut Corpus) -> Result {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    for name in TYPES {
        for mapping in ["none", "id"] {
            let table = runtime.block_on(table(name, mapping))?;
            runtime.block_on(add_log(corpus, &table))?;
        }
    }
    // One for each kind of Roaring container, and one past 32 bits.
    for (end, step) in [(40, 7), (70_000, 1), (9000, 2), (1 << 34, 1 << 32)] {
        let Bitmap::Inline { bytes, cardinality } =
            Bitmap::inline(&(0..end).step_by(step).collect())
        else {
            return Err("the bitmap is not inline".into());
        };
        let descriptor = json!({
            "storageType": "i", "pathOrInlineDv": z85::encode(&bytes),
            "sizeInBytes": bytes.len(), "cardinality": cardinality,
        });
        corpus.add("delta_deletion_vector", &bytes)?;
        corpus.add("delta_deletion_vector", descriptor.to_string().as_bytes())?;
    }
    Ok(())
}

/// A table with a column of the type, partitioned by another where the type allows that.
async fn table(type_name: &str, mapping: &str) -> Result<Table> {
    let data_type = parse_type(type_name)?;
    let ids: ArrayRef = Arc::new(Int32Array::from(vec![1, 1, 1]));
    let micros = arrow_cast::cast(&ids, &parse_type("long")?)?;
    let values = arrow_cast::cast(&micros, &data_type).unwrap_or(new_null_array(&data_type, 3));
    let partition = if data_type.is_nested() { ids.clone() } else { values.clone() };
    let batch = RecordBatch::try_from_iter([("id", ids), ("x", values), ("p", partition)])?;
    let mut table = Table::create(Location::memory(), batch.schema())
        .partition_by(["p"])
        .property("delta.columnMapping.mode", mapping)
        .property("delta.enableDeletionVectors", "true")
        .await?;
    table.append([batch]).await?;
    let widen = Alter::default().widen_column("id", parse_type("long")?);
    table.alter(widen.upgrade_protocol(true)).await?;
    let mut delete = table.transaction("DELETE")?;
    let task = delete.plan(&Query::default()).await?.tasks.remove(0);
    delete.delete_rows(&task, &[1].into())?;
    delete.set_app_version("job", 1);
    Ok(delete.commit().await?.table)
}

async fn add_log(corpus: &mut Corpus, table: &Table) -> Result {
    corpus.add("delta_schema", table.metadata().schema_string.as_bytes())?;
    let mut commits = Vec::new();
    for file in table.location().list_all().await? {
        let bytes = table.location().join(&file.path)?.get().await?;
        if file.path.ends_with(".json") {
            commits.push(bytes);
        } else if file.path.ends_with(".bin") {
            corpus.add("delta_deletion_vector", &bytes[1..])?;
        }
    }
    // Each definition with the file actions after it, since the target takes a first commit.
    for pair in commits.chunks(2) {
        let text = pair.concat();
        corpus.add("delta_commit", &text)?;
        for line in serde_json::Deserializer::from_slice(&text).into_iter::<Value>() {
            if let Some(descriptor) = line?["add"].get("deletionVector") {
                corpus.add("delta_deletion_vector", descriptor.to_string().as_bytes())?;
            }
        }
    }
    Ok(())
}
