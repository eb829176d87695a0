//! A tour from the bytes of one Parquet file up to a versioned table. It prints what it measures.
//!
//! `cargo run --release -p lakebed --example tour`

use std::path::Path;
use std::sync::Arc;

use futures::TryStreamExt;
use lakebed::arrow_array::{
    ArrayRef, Float64Array, Int32Array, Int64Array, RecordBatch, StringArray,
};
use lakebed::arrow_schema::DataType;
use lakebed::parquet::{self, Compression, Reader, Writer};
use lakebed::{Alter, At, Format, Result, Table, Target, WriteOptions, col};

/// The sizes of parquet-java's files of 60,000 such orders.
const PARQUET_JAVA: [(&str, u32); 3] =
    [("none", 2_064_352), ("snappy", 1_044_056), ("gzip", 714_360)];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    codecs(folder.path())?;
    encodings(folder.path())?;
    partitions(&folder.path().join("by_month")).await?;
    versions(&folder.path().join("orders")).await
}

fn codecs(folder: &Path) -> Result<()> {
    println!("1. 60,000 rows with each codec");
    let rows = orders(60_000)?;
    for codec in ["none", "snappy", "gzip", "zstd", "lz4", "brotli"] {
        let path = folder.join(format!("{codec}.parquet"));
        write_file(&path, &rows, codec.parse()?)?;
        let size = path.metadata()?.len();
        print!("   {codec:7}{size:>9} bytes");
        if let Some(&(_, theirs)) = PARQUET_JAVA.iter().find(|(name, _)| *name == codec) {
            let difference = 100.0 * (size as f64 / f64::from(theirs) - 1.0);
            print!("   {difference:+.3}% against parquet-java's {theirs}");
        }
        println!();
    }
    Ok(())
}

fn encodings(folder: &Path) -> Result<()> {
    println!("\n2. At 200,000 rows, five regions keep their dictionary and unique traces do not");
    let path = folder.join("encodings.parquet");
    write_file(&path, &orders(200_000)?, Compression::None)?;
    for chunk in Reader::open(&path)?.anatomy()?.row_groups.iter().flat_map(|group| &group.chunks) {
        println!(
            "   {:7}{:>9} bytes   {}",
            chunk.path,
            chunk.bytes,
            chunk.encodings.join(", then ")
        );
    }
    Ok(())
}

async fn partitions(root: &Path) -> Result<()> {
    println!("\n3. Two years in year=/month= folders, and a filter on one month");
    let ids = 0..24_000;
    let rows = RecordBatch::try_from_iter([
        ("id", Arc::new(Int32Array::from_iter_values(ids.clone())) as ArrayRef),
        ("year", Arc::new(Int32Array::from_iter_values(ids.clone().map(|id| 2024 + id / 12_000)))),
        ("month", Arc::new(Int32Array::from_iter_values(ids.map(|id| 1 + id / 1000 % 12)))),
    ])?;
    let options = WriteOptions::default().partition_by(["year", "month"]);
    Target::new(root)?.with_format(Format::Hive).write([rows], options).await?;

    let table = Table::open(root).await?;
    let july = table.scan().filter(col("year").eq(2025).and(col("month").eq(7)));
    for file in july.files().await? {
        println!("   {}", file.location.relative_to(table.location()).unwrap_or_default());
    }
    let mut stream = july.count_skipped().stream().await?;
    while stream.try_next().await?.is_some() {}
    let read = stream.metrics();
    println!("   {} rows from {} file of {}", read.rows, read.files.read, read.files.total);
    Ok(())
}

async fn versions(root: &Path) -> Result<()> {
    println!("\n4. A Delta table: create, append, add a column, and look back");
    let rows = orders(1000)?;
    let mut table = Table::create(root, rows.schema()).await?;
    table.append([rows]).await?;
    table.alter(Alter::default().add_column("coupon", DataType::Utf8)).await?;

    for commit in table.history(None).await?.into_iter().rev() {
        let then = table.at(At::Version(commit.version)).await?;
        let columns: Vec<_> =
            then.describe().await?.columns.into_iter().map(|it| it.name).collect();
        let (rows, operation) = (count(then.scan()).await?, commit.operation.unwrap_or_default());
        println!(
            "   version {}  {operation:13}{rows:>5} rows   {}",
            commit.version,
            columns.join(", ")
        );
    }
    let without = count(table.scan().filter(col("coupon").is_null())).await?;
    println!("   {without} old rows read `coupon` as null");
    Ok(())
}

async fn count(scan: lakebed::Scan) -> Result<usize> {
    Ok(scan.collect().await?.iter().map(RecordBatch::num_rows).sum())
}

fn write_file(path: &Path, rows: &RecordBatch, codec: Compression) -> Result<()> {
    let mut writer =
        Writer::create(path, rows.schema(), parquet::WriteOptions::new().compression(codec))?;
    writer.write(rows)?;
    writer.finish().map(drop)
}

fn orders(rows: i64) -> Result<RecordBatch> {
    const REGIONS: [&str; 5] = ["north", "south", "east", "west", "central"];
    let mut random = fastrand::Rng::with_seed(7);
    let regions = StringArray::from_iter_values((0..rows).map(|_| REGIONS[random.usize(..5)]));
    let traces = StringArray::from_iter_values((0..rows).map(|id| format!("trace-{id:08}")));
    let amounts = Float64Array::from_iter_values((0..rows).map(|_| random.f64() * 1000.0));
    Ok(RecordBatch::try_from_iter([
        ("id", Arc::new(Int64Array::from_iter_values(0..rows)) as ArrayRef),
        ("region", Arc::new(regions)),
        ("trace", Arc::new(traces)),
        ("amount", Arc::new(amounts)),
    ])?)
}

#[test]
fn the_tour_runs() -> Result<()> {
    main()
}

#[test]
fn files_are_at_most_2_percent_larger_than_parquet_javas() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (codec, theirs) in PARQUET_JAVA {
        let path = folder.path().join(codec);
        write_file(&path, &orders(60_000)?, codec.parse()?)?;
        assert!(path.metadata()?.len() * 100 <= u64::from(theirs) * 102, "{codec}");
    }
    Ok(())
}
