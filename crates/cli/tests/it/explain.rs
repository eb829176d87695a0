//! `explain`.

use serde_json::json;

use crate::common::Sandbox;

#[test]
fn each_level_has_a_bar() {
    let text =
        Sandbox::with_orders().ok("explain orders --columns id --where \"region = 'north'\"");
    let lines: Vec<_> =
        text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let expected = [
        "orders Delta table, version 0",
        "columns id",
        "where region = 'north'",
        "",
        "files █████████▍·················· 1 of 3 66.7% skipped",
        "row groups ████████████████████████████ 1 of 1 all read",
        "pages ████████████████████████████ 1 of 1 all read",
    ];
    assert_eq!(lines[..7], expected, "{text}");
    assert!(lines[7].starts_with("bytes █") && lines[9].starts_with("2 rows in "), "{text}");
}

#[test]
fn the_json_counts_what_was_read() {
    let sandbox = Sandbox::with_orders();
    let some = sandbox.json("explain orders.parquet --where 'amount > 2000'");
    assert_eq!(some["rows"], 1);
    assert_eq!(some["row_groups"], json!({"read": 1, "total": 2}));
    assert_eq!(some["bytes_total"], sandbox.path("orders.parquet").metadata().unwrap().len());
    assert!(
        some["bytes_read"].as_u64() < some["bytes_total"].as_u64()
            && some["requests"].as_u64() > Some(0)
    );
    assert!(some.get("manifests").is_none());

    let none = sandbox.json("explain orders --where 'amount > 9000'");
    assert_eq!((&none["files"], &none["bytes_read"]), (&json!({"read": 0, "total": 3}), &json!(0)));
}
