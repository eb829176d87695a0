//! Hidden partitioning, partition evolution, and pruning.

use arrow_schema::DataType;
use lakebed_iceberg::{Location, Query};
use serde_json::json;

use crate::common::*;

/// With no metrics, only partitions can prune.
const NO_METRICS: (&str, &str) = ("write.metadata.metrics.default", "none");

#[tokio::test]
async fn a_filter_on_the_source_prunes_manifests_and_files() {
    let columns = "id:long,ts:timestamp";
    let mut table = create(&Location::memory(), columns, "day(ts)", &[NO_METRICS]).await;
    for rows in [
        json!([[1, "1969-12-31T23:59:59Z"], [2, "1970-01-01T00:00:00Z"]]),
        json!([[3, "2024-03-01T10:00:00Z"], [4, "2024-03-02T10:00:00Z"]]),
        json!([[5, null], [6, "2025-01-01T00:00:00Z"]]),
    ] {
        table.append([batch(columns, rows)]).await.unwrap();
    }
    assert!(plan(&table, "id = 1").await.tasks[0].path.starts_with("data/ts_day=1969-12-31/"));
    assert_eq!(pruned(&table, "ts < '1970-01-01'").await, (1, 1));
    assert_eq!(pruned(&table, "ts = '2024-03-02 10:00'").await, (1, 1));
    assert_eq!(pruned(&table, "ts IS NULL").await, (1, 1));
    assert_eq!(pruned(&table, "ts >= '2024-03-02'").await, (2, 2));
    assert_eq!(select(&table, "ts < '1970-01-01'").await, "1,1969-12-31T23:59:59Z");
    let plan = plan(&table, "ts >= '2024-03-01 12:00'").await;
    assert_eq!(Vec::from_iter(plan.tasks.iter().map(|task| task.all_match)), [false, true, true]);
    assert_eq!((plan.files_total, [plan.bytes_total]), (6, counts(&table, ["total-files-size"])));
}

#[tokio::test]
async fn each_transform_of_each_type_finds_its_row() {
    let cases = [
        ("int", "truncate(10,x)", json!([-1, 0]), "-1"),
        ("long", "bucket(64,x)", json!([34, 35]), "34"),
        ("decimal(9,2)", "truncate(50,x)", json!(["-0.01", "10.65"]), "-0.01"),
        (
            "decimal(38,2)",
            "x",
            json!(["-12345678901234567890.12", "1.28"]),
            "-12345678901234567890.12",
        ),
        ("string", "truncate(2,x)", json!(["é/%x", "zz"]), "'é/%x'"),
        ("string", "x", json!(["", "a b+c%20"]), "''"),
        ("binary", "x", json!(["61", "62"]), "'a'"),
        ("fixed(1)", "x", json!(["61", "62"]), "'a'"),
        ("boolean", "x", json!([false, true]), "false"),
        ("float", "x", json!([1.5, "NaN"]), "1.5"),
        ("double", "x", json!([-0.0, 2.5]), "0.0"),
        ("date", "year(x)", json!(["1969-12-31", "1970-01-01"]), "'1969-12-31'"),
        ("date", "x", json!(["1969-12-31", "1970-01-01"]), "'1969-12-31'"),
        ("time", "x", json!(["10:00:00.000001", "11:00:00"]), "'10:00:00.000001'"),
        (
            "timestamp_ntz",
            "month(x)",
            json!(["1969-12-31T23:59:59", "1970-01-01T00:00:00"]),
            "'1969-12-31 23:59:59'",
        ),
        (
            "timestamp(9)",
            "hour(x)",
            json!(["1969-12-31T23:59:59Z", "1970-01-01T00:00:00Z"]),
            "'1969-12-31 23:59:59'",
        ),
        (
            "timestamp",
            "x",
            json!(["2024-01-01T00:00:00.000001Z", "2024-01-01T00:00:00Z"]),
            "'2024-01-01 00:00:00.000001'",
        ),
    ];
    for (data_type, partitioning, values, first) in cases {
        let columns = format!("id:int,x:{data_type}");
        let mut table =
            create(&Location::memory(), &columns, partitioning, &[NO_METRICS, V3]).await;
        for row in [json!([1, values[0]]), json!([2, values[1]]), json!([3, null])] {
            table.append([batch(&columns, json!([row]))]).await.unwrap();
        }
        let (sql, case) = (format!("x = {first}"), format!("{partitioning} of {data_type}"));
        assert_eq!(plan(&table, &sql).await.tasks.len(), 1, "{case}");
        assert_eq!(query(&table, &filter(&sql).select(["id"])).await.unwrap(), "1", "{case}");
        assert_eq!(
            query(&table, &filter(&format!("x != {first}")).select(["id"])).await.unwrap(),
            "2",
            "{case}"
        );
        assert_eq!(pruned(&table, "x IS NULL").await, (1, 1), "{case}");
    }
}

#[tokio::test]
async fn each_manifest_is_judged_by_its_own_spec() {
    let mut table = table(&[NO_METRICS]).await;
    table.append([ids("a", [1]), ids("b", [25])].concat()).await.unwrap();
    alter(&mut table, |it| it.partition_by(["truncate(10,id)"])).await.unwrap();
    table.append([ids("a", [22]), ids("c", [35])].concat()).await.unwrap();
    assert_eq!(table.partitioning(), ["truncate(10,id)"]);
    assert_eq!((pruned(&table, "id = 1").await, &*select(&table, "id = 1").await), ((1, 2), "1,a"));
    assert_eq!(
        (pruned(&table, "p = 'c'").await, &*select(&table, "p = 'c'").await),
        ((1, 2), "35,c")
    );
    assert_eq!(pruned(&table, "p = 'a' AND id > 29").await, (2, 2));

    // A spec that comes back keeps its id, and its column can go once it is out of use.
    fails(alter(&mut table, |it| it.drop_column("id")).await, "is partitioned by it");
    alter(&mut table, |it| it.partition_by(["p"]).drop_column("id")).await.unwrap();
    assert_eq!((table.metadata().default_spec_id, table.metadata().last_partition_id), (0, 1001));
    assert_eq!(select(&table, "p > 'a'").await, "b c");
    table.overwrite([]).await.unwrap();
    assert_eq!(rows(&table).await, "");
}

#[tokio::test]
async fn a_changed_transform_gets_a_name_of_its_own() {
    let mut table = create(&Location::memory(), ID_P, "bucket(4,id)", &[]).await;
    alter(&mut table, |it| it.partition_by(["bucket(8,id)"])).await.unwrap();
    let field = &table.metadata().partition_specs[1].fields[0];
    assert_eq!((field.field_id, &*field.name), (1001, "id_bucket_1001"));
}

#[tokio::test]
async fn bounds_and_partitions_written_before_a_widening_still_prune() {
    let mut table = table_of("a:int,b:int,c:float", "a", json!([[-1, -7, 0.5], [2, 8, 1.5]])).await;
    let wide = [("a", DataType::Int64), ("b", DataType::Int64), ("c", DataType::Float64)];
    alter(&mut table, |it| wide.into_iter().fold(it, |it, (name, to)| it.widen_column(name, to)))
        .await
        .unwrap();
    table
        .append([batch(
            "a:long,b:long,c:double",
            json!([[5_000_000_000_i64, 6_000_000_000_i64, 9.5]]),
        )])
        .await
        .unwrap();
    assert_eq!(pruned(&table, "a = -1").await, (1, 1));
    for sql in ["b < 0", "c < 1"] {
        assert_eq!((pruned(&table, sql).await, &*select(&table, sql).await), ((2, 1), "-1,-7,0.5"));
    }
}

#[tokio::test]
async fn metrics_never_lose_a_row() {
    let columns = "d:decimal(9,2),s:string,f:double,n:struct<x:int>";
    let long = "a".repeat(16);
    let mut table = table_of(
        columns,
        "",
        json!([["2.56", format!("{long}z"), 3.0, { "x": 1 }], ["-1.00", long, "NaN", null]]),
    )
    .await;
    table.append([batch(columns, json!([["655.36", "b", 3.0, { "x": 2 }]]))]).await.unwrap();
    for sql in [
        "d = 2.56",
        "d < 0",
        &format!("s > '{long}y' AND s < 'b'"),
        "f != 3",
        "isnan(f)",
        "n.x IS NULL",
        "n.x = 2",
    ] {
        assert_eq!(plan(&table, sql).await.tasks.len(), 1, "{sql}");
        assert_eq!(
            select(&table, sql).await.split(' ').filter(|row| row.contains(',')).count(),
            1,
            "{sql}"
        );
    }
}

#[tokio::test]
async fn a_struct_field_with_any_name_can_be_the_source() {
    let table =
        table_of("s:struct<`1 x`:int>", "s.1 x", json!([[{ "1 x": 1 }], [{ "1 x": 2 }], [null]]))
            .await;
    assert_eq!(table.plan(&Query::default()).await.unwrap().tasks.len(), 3);
    assert_eq!(select(&table, "s.`1 x` = 2").await, "{1 x: 2}");
}

#[tokio::test]
async fn an_unknown_transform_only_turns_off_its_pruning() {
    let mut table = create(&Location::memory(), ID_P, "p,bucket(64,id)", &[NO_METRICS]).await;
    table.append([ids("a", [1, 2]), ids("b", [3])].concat()).await.unwrap();
    let unknown = |it: &mut serde_json::Value| {
        it["partition-specs"][0]["fields"][1]["transform"] = json!("zorder")
    };
    let mut table = edit(&table, unknown).await.unwrap();
    assert_eq!(
        (pruned(&table, "p = 'a' AND id = 2").await, &*select(&table, "id = 2").await),
        ((1, 2), "2,a")
    );
    fails(table.append(ids("a", [4])).await, "unknown transform `zorder`");
    alter(&mut table, |it| it.partition_by(["p"])).await.unwrap();
    table.append(ids("a", [4])).await.unwrap();
    assert_eq!(select(&table, "p = 'a'").await, "1,a 2,a 4,a");
}
