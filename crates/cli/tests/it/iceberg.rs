//! The commands on an Iceberg table.

use serde_json::{Value, json};

use crate::common::Sandbox;

/// Holds the table `events`, with a row on each of two days, and `more.csv` with a third day.
fn with_events() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("first.csv", "id,ts\n1,2025-07-01T10:00:00Z\n2,2025-07-02T10:00:00Z\n");
    sandbox.write("more.csv", "id,ts\n3,2025-07-03T10:00:00Z\n");
    sandbox.ok("import first.csv events --format iceberg --partition-by 'day(ts)'");
    sandbox
}

fn rows(sandbox: &Sandbox, target: &str) -> Value {
    sandbox.json(&format!("scan {target} --output null"))["rows"].clone()
}

#[test]
fn explain_shows_manifests_and_hidden_partitions() {
    let sandbox = with_events();
    sandbox.ok("import more.csv events");
    let line = "explain events --where \"ts < '2025-07-02'\"";
    let read = sandbox.json(line);
    assert_eq!(read["manifests"], json!({"read": 1, "total": 2}));
    assert_eq!(read["files"], json!({"read": 1, "total": 3}));
    assert!(sandbox.ok(line).contains("\nmanifests   ██████████████··············"));
}

#[test]
fn a_version_is_a_snapshot_id() {
    let sandbox = with_events();
    let second = sandbox.json("import more.csv events")["version"].clone();
    let history = sandbox.json("history events");
    assert_eq!((&history[0]["version"], &history[0]["operation"]), (&second, &json!("append")));

    let first = &history[1]["version"];
    assert_eq!(rows(&sandbox, &format!("events --version {first}")), 2);
    assert_eq!(rows(&sandbox, "events/metadata/v1.metadata.json"), 2);
    sandbox.fails("scan events --version 0", &["snapshot id"]);
    sandbox.ok(&format!("restore events --version {first}"));
    assert_eq!(rows(&sandbox, "events"), 2);
}

#[test]
fn a_load_is_written_to_a_branch_and_then_published() {
    let sandbox = with_events();
    sandbox.ok("alter events tag before");
    sandbox.ok("alter events branch audit");
    sandbox.ok("import more.csv events --branch audit");
    assert_eq!([rows(&sandbox, "events"), rows(&sandbox, "events --ref audit")], [2, 3]);

    sandbox.ok("alter events fast-forward audit");
    sandbox.ok("alter events drop-branch audit");
    assert_eq!([rows(&sandbox, "events"), rows(&sandbox, "events --ref before")], [3, 2]);
    sandbox.fails("scan events --ref audit", &["`audit`"]);
    assert!(sandbox.ok("inspect events").contains("before  tag"));
}

#[test]
fn the_layout_changes_in_place() {
    let sandbox = with_events();
    for change in ["partition-by 'bucket(4,id)'", "sort-by ts", "move-column id --after ts"] {
        sandbox.ok(&format!("alter events {change}"));
    }
    let table = sandbox.json("inspect events");
    assert_eq!(
        (&table["partitioning"], &table["sort_order"]),
        (&json!(["bucket(4,id)"]), &json!(["ts"]))
    );
    assert_eq!(table["columns"][1]["name"], "id");
    sandbox.ok("alter events partition-by ''");
    assert_eq!(sandbox.json("inspect events")["partitioning"], json!([]));
}

#[test]
fn a_catalog_takes_names_for_paths() {
    let sandbox = with_events();
    let catalog = "--catalog sqlite:///lake.db";
    sandbox.ok(&format!("import first.csv web.events {catalog} --warehouse lake"));
    sandbox.ok(&format!("{catalog} import more.csv web.events"));
    sandbox.ok(&format!("alter web.events rename-column id event_id {catalog}"));
    assert_eq!(rows(&sandbox, &format!("web.events --where 'event_id > 1' {catalog}")), 2);
    let files = sandbox.json(&format!("files web.events {catalog}"));
    assert!(files[0]["path"].as_str().unwrap().contains("/lake/web"), "{files}");

    sandbox.fails(&format!("scan web.absent {catalog}"), &["web.absent"]);
    sandbox.fails(&format!("scan web.events {catalog} --catalog-name other"), &["web.events"]);
    sandbox.fails(&format!("scan events {catalog}"), &["namespace.table"]);
    sandbox.fails(&format!("import more.csv web.new {catalog} --format delta"), &["Iceberg"]);
    sandbox.exits("import more.csv web.events --warehouse lake", 2, &["--catalog"]);
}
