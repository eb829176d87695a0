//! `inspect`.

use serde_json::json;

use crate::common::Sandbox;

#[test]
fn a_file_shows_its_row_groups_statistics_and_pages() {
    let sandbox = Sandbox::with_orders();
    let file = sandbox.json("inspect orders.parquet");
    assert_eq!((&file["format"], &file["rows"]), (&json!("parquet"), &json!(4)));
    let amount = &file["row_groups"][1]["chunks"][1];
    assert_eq!(
        [&amount["min"], &amount["null_count"], &amount["codec"]],
        [&json!("3100"), &json!(1), &json!("ZSTD")]
    );

    let text = sandbox.ok("inspect orders.parquet --row-group 1 --pages");
    for part in [
        "4 in 2 row groups",
        "lakebed version",
        "Row group 1  2 rows",
        "1  3100   3100",
        "DATA_PAGE",
    ] {
        assert!(text.contains(part), "no `{part}` in\n{text}");
    }
    assert!(!text.contains("Row group 0"));
    sandbox.fails("inspect orders.parquet --row-group 2", &["no row group 2", "2 row groups"]);
}

#[test]
fn a_table_shows_its_definition() {
    let sandbox = Sandbox::with_orders();
    sandbox.ok("alter orders set owner=sales 'note=a=b'");
    sandbox.ok("alter orders comment 'All orders'");
    sandbox.ok("alter orders comment amount 'In cents'");

    let table = sandbox.json("inspect orders");
    assert_eq!(table["properties"], json!({"note": "a=b", "owner": "sales"}));
    assert_eq!(table["partitioning"], json!(["region"]));
    let amount =
        json!({"name": "amount", "type": "int", "nullable": true, "description": "In cents"});
    assert_eq!(table["columns"][1], amount);
    assert_eq!([&table["version"], &table["files"], &table["rows"]], [3, 3, 4]);

    let text = sandbox.ok("inspect orders");
    for part in
        ["Delta table, version 3", "All orders", "partitioned by  region", "In cents", "sales"]
    {
        assert!(text.contains(part), "no `{part}` in\n{text}");
    }
    assert_eq!(sandbox.json("inspect orders --version 0")["properties"], json!({}));
}
