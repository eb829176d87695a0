//! Delta tables that Spark and Databricks wrote.

use std::collections::HashMap;
use std::path::PathBuf;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, Fields};
use arrow_select::filter::filter_record_batch;
use futures::TryStreamExt;
use lakebed_delta::core::{ColumnPath, Scalar};
use lakebed_delta::partition::{ParquetFile, conform};
use lakebed_delta::{At, Location, Plan, Predicate, Query, Table, col};

fn corpus() -> PathBuf {
    std::env::var_os("LAKEBED_CORPUS").unwrap().into()
}

async fn open(name: &str) -> Table {
    let table = Table::open(corpus().join("delta").join(name).as_path()).await;
    table.unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// The name and the expected row count of each table.
fn tables() -> Vec<(String, usize)> {
    let index = std::fs::read_to_string(corpus().join("index.tsv")).unwrap();
    let rows = index.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let table =
        |row: Vec<&str>| Some((row[0].strip_prefix("delta/")?.into(), row[6].parse().unwrap()));
    let tables: Vec<_> = rows.filter_map(table).collect();
    assert_eq!(tables.len(), 49);
    tables
}

async fn run(plan: Plan) -> Vec<RecordBatch> {
    let root = plan.root.clone();
    plan.scan().stream().try_collect().await.unwrap_or_else(|error| panic!("{root}: {error}"))
}

async fn scan(table: &Table, query: &Query) -> Vec<RecordBatch> {
    run(table.plan(query).await.unwrap()).await
}

/// The rows as text, sorted.
fn lines(batches: &[RecordBatch]) -> Vec<String> {
    let options = FormatOptions::new().with_null("<null>");
    let mut lines = Vec::new();
    for batch in batches {
        let columns = batch.columns().iter().map(|c| ArrayFormatter::try_new(c, &options).unwrap());
        let columns: Vec<_> = columns.collect();
        let line =
            |row| columns.iter().map(|c| c.value(row).to_string()).collect::<Vec<_>>().join("|");
        lines.extend((0..batch.num_rows()).map(line));
    }
    lines.sort();
    lines
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs LAKEBED_CORPUS")]
async fn every_table_has_its_row_count() {
    for (name, rows) in tables() {
        let plan = open(&name).await.plan(&Query::default()).await.unwrap();
        let planned: Option<u64> = plan.tasks.iter().map(|task| task.rows).sum();
        assert!(
            planned.is_none_or(|planned| planned == rows as u64),
            "{name}: planned {planned:?}"
        );
        assert_eq!(
            run(plan).await.iter().map(RecordBatch::num_rows).sum::<usize>(),
            rows,
            "{name}"
        );
    }
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs LAKEBED_CORPUS")]
async fn tables_have_the_expected_values() {
    let root = Location::from_path(corpus().join("delta_expected")).unwrap();
    let names = root.list().await.unwrap().folders;
    assert_eq!(names.len(), 29);
    for name in names {
        let (table, folder) = (open(&name).await, root.join(&name).unwrap());
        let mut expected = Vec::new();
        for file in
            folder.list().await.unwrap().files.iter().filter(|f| f.path.ends_with(".parquet"))
        {
            let file = ParquetFile::open(&folder.join(&file.path).unwrap()).await.unwrap();
            let batches = run(file.plan(&Query::default()).unwrap()).await;
            expected.extend(batches.iter().map(|batch| conform(batch, table.schema()).unwrap()));
        }
        let mut expected = lines(&expected);
        if name == "data-reader-partition-values" {
            // Its writer was seven hours behind UTC, and recorded no zone.
            expected.iter_mut().for_each(|line| *line = line.replace("T18:11:11", "T11:11:11"));
        }
        assert_eq!(lines(&scan(&table, &Query::default()).await), expected, "{name}");
    }
}

fn leaves(fields: &Fields, parent: &[String]) -> Vec<ColumnPath> {
    let paths = fields.iter().flat_map(|field| {
        let path = [parent, &[field.name().clone()]].concat();
        match field.data_type() {
            DataType::Struct(children) => leaves(children, &path),
            nested if nested.is_nested() => Vec::new(),
            _ => vec![ColumnPath::new(path)],
        }
    });
    paths.collect()
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs LAKEBED_CORPUS")]
async fn a_filtered_scan_equals_a_scan_then_filtered() {
    let (mut random, mut skipped) = (fastrand::Rng::with_seed(1), HashMap::new());
    for (name, _) in tables() {
        let table = open(&name).await;
        let mut all = scan(&table, &Query::default()).await;
        all.retain(|batch| batch.num_rows() > 0);
        for path in leaves(table.schema().fields(), &[]) {
            let column = || col(path.clone());
            let mut predicates = vec![column().is_null()];
            if let Some(batch) = random.choice(&all) {
                let row = random.usize(..batch.num_rows());
                let value = Scalar::from_array(&path.array(batch).unwrap(), row).unwrap();
                let (a, b, c) = (value.clone(), value.clone(), value.clone());
                predicates.extend([
                    column().eq(a),
                    column().gt(b),
                    !column().ge(c),
                    column().ne(value),
                ]);
            }
            for predicate in predicates {
                let filter = predicate.bind(table.schema()).unwrap();
                let keep = |batch| {
                    let mask = BooleanArray::new(filter.evaluate(batch).unwrap(), None);
                    filter_record_batch(batch, &mask).unwrap()
                };
                let expected = lines(&all.iter().map(keep).collect::<Vec<_>>());
                let plan = table.plan(&Query::default().filter(predicate.clone())).await.unwrap();
                if !table.partition_columns().iter().any(|column| column == path.root()) {
                    *skipped.entry(name.clone()).or_insert(0) +=
                        plan.files_total - plan.tasks.len() as u64;
                }
                assert_eq!(lines(&run(plan).await), expected, "{name} where {predicate}");
            }
        }
    }
    for name in [
        "data-skipping-basic-stats-all-types",
        "table_with_column_mapping",
        "v1-multi-part-partitioned-struct-stats-only",
        "v2-parquet-sidecars-struct-stats-only",
    ] {
        assert!(skipped[name] > 0, "statistics skipped nothing in {name}");
    }
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs LAKEBED_CORPUS")]
async fn statistics_kept_only_as_structs_skip_files() {
    let table = open("delta-1.2.1-only-struct-stats").await;
    let plan = table.plan(&Query::default().filter(Predicate::parse("integer = 3").unwrap())).await;
    assert_eq!(plan.map(|plan| (plan.tasks.len(), plan.files_total)).unwrap(), (1, 12));
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs LAKEBED_CORPUS")]
async fn applying_the_change_feed_to_each_version_gives_the_next() {
    for name in [
        "cdf-table",
        "cdf-table-with-dv",
        "cdf-column-mapping-name-mode",
        "cdc_ict_table",
        "compacted-log-files-table",
        "basic-with-inserts-overwrite-restore",
        "log-replay-dv-key-cases",
    ] {
        let latest = open(name).await;
        for version in 1..=latest.version() {
            let before = latest.at(At::Version(version - 1)).await.unwrap();
            let after = latest.at(At::Version(version)).await.unwrap();
            if before.schema() != after.schema() {
                continue;
            }
            let columns = Query::default().select(after.schema().fields().iter().map(|f| f.name()));
            let mut sides = Vec::new();
            for (table, kinds) in
                [(&before, ["insert", "update_postimage"]), (&after, ["delete", "update_preimage"])]
            {
                let query = columns.clone().filter(col("_change_type").is_in(kinds));
                let changed =
                    run(latest.changes(Some(version - 1), Some(version), &query).await.unwrap())
                        .await;
                sides.push(lines(&[scan(table, &columns).await, changed].concat()));
            }
            assert_eq!(sides[0], sides[1], "{name} at version {version}");
        }
    }
}

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs LAKEBED_CORPUS")]
async fn a_checkpoint_of_another_writers_table_holds_the_same_rows() {
    for (name, _) in tables() {
        let (original, copy) = (open(&name).await, Location::memory());
        if original.check_writable().is_err() {
            assert_eq!(name, "table_with_liquid_clustering");
            continue;
        }
        for file in original.location().list_all().await.unwrap() {
            let bytes = original.location().join(&file.path).unwrap().get().await.unwrap();
            copy.join(&file.path).unwrap().put(bytes).await.unwrap();
        }
        let mut table = Table::open(&copy).await.unwrap();
        table.alter(lakebed_delta::Alter::default().describe("a copy")).await.unwrap();
        table.checkpoint().await.unwrap();
        let plans = [original, Table::open(&copy).await.unwrap()].map(async |table| {
            let plan = table.plan(&Query::default()).await.unwrap();
            (plan.tasks.iter().map(|task| task.rows).collect::<Vec<_>>(), lines(&run(plan).await))
        });
        let plans = futures::future::join_all(plans).await;
        assert_eq!(plans[0], plans[1], "{name}");
    }
}
