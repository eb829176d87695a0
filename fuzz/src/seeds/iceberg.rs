//! The metadata, manifests and Puffin files of small Iceberg tables.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use lakebed_iceberg::catalog::Commit;
use lakebed_iceberg::core::parse_type;
use lakebed_iceberg::{Alter, At, Location, Query, Table};

use crate::{Corpus, Result};

/// The columns of the table that the manifest target assumes.
const COLUMNS: [(&str, &str); 4] =
    [("id", "long"), ("name", "string"), ("ts", "timestamp"), ("amount", "decimal(9,2)")];

pub fn write(corpus: &mut Corpus) -> Result {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    for (version, codec) in [("2", "uncompressed"), ("3", "uncompressed"), ("3", "gzip")] {
        let table = runtime.block_on(table(version, codec))?;
        runtime.block_on(add_files(corpus, &table))?;
    }
    Ok(())
}

/// A table with each kind of delete, a nested column, a sort order and a tag.
async fn table(version: &str, codec: &str) -> Result<Table> {
    let numbers: ArrayRef = Arc::new(Int64Array::from(vec![Some(1), Some(1), Some(70), None]));
    let column =
        |(name, data_type)| Ok((name, arrow_cast::cast(&numbers, &parse_type(data_type)?)?));
    let batch =
        RecordBatch::try_from_iter(COLUMNS.map(column).into_iter().collect::<Result<Vec<_>>>()?)?;
    let mut table = Table::create(Location::memory(), batch.schema())
        .partition_by(["name, day(ts)"])
        .property("format-version", version)
        .property("write.avro.compression-codec", codec)
        .await?;
    table.append([batch.clone()]).await?;
    let mut delete = table.transaction("delete")?;
    let task = delete.plan(&Query::default()).await?.tasks.remove(0);
    delete.delete_rows(&task, &[1].into())?;
    delete.delete_keys(batch.project(&[1, 2])?.slice(2, 1)).await?;
    let mut table = delete.commit().await?.table;
    let nested = Alter::default().add_column("m", parse_type("map<string,array<struct<u:uuid>>>")?);
    table.alter(nested.sort_by(["id desc"]).tag("first", At::Latest)).await?;
    Ok(table)
}

async fn add_files(corpus: &mut Corpus, table: &Table) -> Result {
    let mut commit = Commit::create(table.metadata());
    corpus.add("iceberg_table_metadata", &serde_json::to_vec(&commit)?)?;
    commit.requirements.clear();
    commit.updates.remove(0);
    corpus.add("iceberg_table_metadata", &serde_json::to_vec(&commit)?)?;
    for file in table.location().list_all().await? {
        let target = match file.path.rsplit('.').next() {
            Some("json") => "iceberg_table_metadata",
            Some("avro") => "iceberg_manifest",
            Some("puffin") => "iceberg_puffin",
            _ => continue,
        };
        corpus.add(target, &table.location().join(&file.path)?.get().await?)?;
    }
    Ok(())
}
