//! `history`, `changes`, `restore` and `alter`, and the flags that choose a version.

use arrow_array::record_batch;
use lakebed::{Mode, WriteOptions};
use serde_json::json;

use crate::common::Sandbox;

/// Version 1 of `orders` replaces ids 1 to 4 with id 9.
fn overwritten() -> Sandbox {
    let sandbox = Sandbox::with_orders();
    let rows = record_batch!(("id", Int64, [9]), ("region", Utf8, ["west"])).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(30));
    sandbox.store("orders", rows, WriteOptions::default().mode(Mode::Overwrite));
    sandbox
}

#[test]
fn history_prints_what_the_version_flags_take() {
    let sandbox = overwritten();
    let history = sandbox.json("history orders");
    assert_eq!([&history[0]["version"], &history[1]["version"]], [1, 0]);
    assert_eq!(history[0]["operation"], "WRITE");
    assert_eq!(sandbox.json("history orders --limit 1"), json!([history[0]]));

    let time = history[1]["timestamp"].as_str().unwrap();
    assert!(sandbox.ok("history orders").contains(time));
    for flag in ["--version 0", &format!("--as-of {time}")] {
        assert_eq!(sandbox.json(&format!("scan orders --output null {flag}"))["rows"], 4);
    }
    sandbox.fails("scan orders --version 7", &["7", "0 to 1"]);
    sandbox.fails("scan orders --version -1", &["-1", "0 to 1"]);
    sandbox.fails("scan orders --as-of 2001-01-01", &["2001-01-01"]);
}

#[test]
fn changes_lists_deletes_and_inserts() {
    let line = "changes orders --from 0 --columns id,_change_type --where 'id > 3' --output csv";
    let sandbox = overwritten();
    assert_eq!(sandbox.ok(line), "id,_change_type\n4,delete\n9,insert\n");
    assert_eq!(
        sandbox.ok(&line.replace("--from 0", "--from -1 --to 0")),
        "id,_change_type\n4,insert\n"
    );
}

#[test]
fn restore_commits_the_old_rows() {
    let sandbox = overwritten();
    let text = sandbox.ok("restore orders --version 0");
    assert!(
        text.starts_with("Restored the Delta table ") && text.ends_with("now at version 2\n"),
        "{text}"
    );
    assert_eq!(sandbox.json("scan orders"), sandbox.json("scan orders --version 0"));
}

#[test]
fn alter_asks_before_locking_readers_out() {
    let sandbox = Sandbox::with_orders();
    assert_eq!(sandbox.json("alter orders add-column rate 'decimal(5,2)'")["version"], 1);
    for change in ["rename-column amount cents", "widen-column cents long"] {
        sandbox.fails(&format!("alter orders {change}"), &["--upgrade-protocol"]);
        sandbox.ok(&format!("alter orders {change} --upgrade-protocol"));
    }
    sandbox.ok("alter orders drop-column id");
    assert_eq!(
        sandbox.ok("scan orders --where 'cents = 40' --output csv"),
        "cents,region,rate\n40,east,\n"
    );
}

#[test]
fn constraints_come_and_go() {
    let sandbox = Sandbox::with_orders();
    sandbox.fails("alter orders add-constraint small 'id < 3'", &["small"]);
    sandbox.ok("alter orders add-constraint positive 'id > 0'");
    assert_eq!(
        sandbox.json("inspect orders")["properties"],
        json!({"delta.constraints.positive": "id > 0"})
    );
    sandbox.ok("alter orders drop-constraint positive");
    assert_eq!(sandbox.json("inspect orders")["properties"], json!({}));
}
