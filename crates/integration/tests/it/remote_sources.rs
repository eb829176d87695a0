//! Importing from an object store.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::Schema;
use futures::TryStreamExt;
use lakebed::{ErrorKind, Mode, Result, WriteOptions};
use lakebed_import::{Import, ReadOptions};

use crate::minio::Minio;

/// The values of the integer column `name` in a source.
async fn column(s3: &Minio, source: &str, name: &str) -> Result<Vec<i64>> {
    let options = ReadOptions::default().storage(s3.options());
    let rows = lakebed_import::read([s3.url(source)], &Schema::empty(), options).await?;
    let batches: Vec<_> = rows.try_collect().await?;
    Ok(batches
        .iter()
        .flat_map(|batch| batch[name].as_primitive::<Int64Type>().values().to_vec())
        .collect())
}

#[test]
#[cfg_attr(not(minio), ignore = "needs LAKEBED_MINIO")]
fn files_folders_patterns_and_tables_in_a_bucket() {
    let s3 = Minio::start();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let long: String = (0..5000).map(|id| format!("{id},x{id:0200}\n")).collect();
        for (path, text) in [
            ("long.csv", format!("id,pad\n{long}")),
            ("in/n=1/a.csv", "id\n10\n".into()),
            ("in/n=2/b.jsonl", "{\"id\":20}\n".into()),
            ("in/_temporary/c.csv", "id\n30\n".into()),
        ] {
            s3.location(path).put(text.into()).await.unwrap();
        }
        assert_eq!(column(&s3, "long.csv", "id").await.unwrap(), Vec::from_iter(0..5000));
        assert_eq!(column(&s3, "in", "id").await.unwrap(), [10, 20]);
        assert_eq!(column(&s3, "in/", "n").await.unwrap(), [1, 2]);
        assert_eq!(column(&s3, "in/*/*.csv", "id").await.unwrap(), [10]);
        assert_eq!(column(&s3, "gone.csv", "id").await.unwrap_err().kind(), ErrorKind::NotFound);

        for target in ["lake/t", "one.parquet"] {
            for source in ["in/n=1/a.csv", "in/n=2/b.jsonl"] {
                let import = Import::new([s3.url(source)], s3.location(target))
                    .read_options(ReadOptions::default().storage(s3.options()))
                    .write_options(WriteOptions::default().mode(Mode::Overwrite));
                import.await.unwrap();
            }
            assert_eq!(column(&s3, target, "id").await.unwrap(), [20]);
        }
        assert_eq!(column(&s3, "*.parquet", "id").await.unwrap(), [20]);
        for source in ["lake", "lake/**/*.parquet"] {
            let error = column(&s3, source, "id").await.unwrap_err().to_string();
            assert!(error.contains("this table lies among"), "{error}");
        }
    });
}
