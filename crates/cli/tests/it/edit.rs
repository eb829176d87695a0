//! `delete`, `update` and `merge`.

use crate::common::Sandbox;

fn sorted(sandbox: &Sandbox, table: &str) -> Vec<String> {
    let text = sandbox.ok(&format!("scan {table} --output csv"));
    let mut lines: Vec<_> = text.lines().skip(1).map(String::from).collect();
    lines.sort();
    lines
}

#[test]
fn each_edit_says_what_it_did() {
    let sandbox = Sandbox::with_orders();
    let text = sandbox.ok("delete orders --where 'id = 2'");
    assert!(text.starts_with("Deleted 1 row (1 file added, 1 removed) from the Delta"), "{text}");
    assert!(sandbox.ok("delete orders --where 'id = 2'").starts_with("Nothing to change"));

    let done = sandbox.json("update orders --set 'amount = amount + id' --set '\"id\"=id * 10'");
    assert_eq!([&done["rows_updated"], &done["version"]], [3, 2]);
    assert_eq!(done["strategy"], "copy-on-write");
    assert_eq!(sorted(&sandbox, "orders"), ["10,41,east", "30,3103,north", "40,,south"]);
    assert_eq!(sandbox.json("history orders")[0]["operation"], "UPDATE");
}

#[test]
fn set_quotes_names_as_a_filter_does() {
    let sandbox = Sandbox::new();
    sandbox.write("odd.jsonl", r#"{"a=b": 0, "say \"x\"": 0, "at": {"zip code": 0, "n": 0}}"#);
    sandbox.ok("import odd.jsonl odd --format iceberg");
    sandbox.ok(concat!(
        r#"update odd --set '`a=b` = 1' --set '"say ""x""" = 2' "#,
        r#"--set 'at."zip code" = 3' --set '"at".`n`=4'"#
    ));
    let row = r#"{"a=b":1,"say \"x\"":2,"at":{"zip code":3,"n":4}}"#;
    assert_eq!(sandbox.ok("scan odd --output jsonl").trim(), row);
    sandbox.exits(r#"update odd --set '"at = 1'"#, 2, &["COLUMN = VALUE"]);
}

#[test]
fn changes_may_start_before_the_first_version() {
    let sandbox = Sandbox::with_orders();
    assert!(sandbox.ok("changes --help").contains("--from -1"));
    assert_eq!(sandbox.ok("changes orders --from -1 --output jsonl").lines().count(), 4);
}

#[test]
fn a_feed_is_applied_once() {
    let sandbox = Sandbox::with_orders();
    sandbox.ok("import orders.parquet ice --format iceberg");
    sandbox.write("feed.csv", "op,seq,id,amount\nU,2,1,7\nU,1,1,6\nD,3,2,\nI,4,9,90\n");
    for (table, strategy) in [("orders", "copy-on-write"), ("ice", "merge-on-read")] {
        let line = format!(
            "merge {table} feed.csv --on id --order-by seq --delete-when \"op = 'D'\" \
             --app-id feed --app-version 1 --strategy {strategy}"
        );
        let text = sandbox.ok(&line);
        assert!(text.starts_with("Inserted 1 row, updated 1 row and deleted 1 row"), "{text}");
        assert_eq!(sandbox.json(&line)["changed"], false);
        assert_eq!(sorted(&sandbox, table), ["1,7,east", "3,3100,north", "4,,south", "9,90,"]);
    }
}

#[test]
fn a_struct_may_be_named_source_or_target() {
    let sandbox = Sandbox::new();
    sandbox.write("links.jsonl", r#"{"id": 1, "n": 0, "target": {"id": 7}}"#);
    sandbox.ok("import links.jsonl links");
    sandbox.ok("update links --set 'n = target.id' --where 'target.id = 7'");
    assert_eq!(sorted(&sandbox, "links --columns id,n"), ["1,7"]);
    sandbox.write("feed.jsonl", r#"{"id": 1, "source": {"id": 9}}"#);
    sandbox.ok("merge links feed.jsonl --on id --delete-when 'source.id = 9'");
    assert_eq!(sorted(&sandbox, "links"), [""; 0]);
}

#[test]
fn a_branch_is_edited_alone() {
    let sandbox = Sandbox::with_orders();
    sandbox.ok("import orders.parquet ice --format iceberg");
    sandbox.ok("alter ice branch audit");
    sandbox.ok("delete ice --where 'id > 1' --branch audit");
    assert_eq!(sorted(&sandbox, "ice --ref audit"), ["1,40,east"]);
    assert_eq!(sorted(&sandbox, "ice").len(), 4);
}

#[test]
fn bad_input_changes_nothing() {
    let sandbox = Sandbox::with_orders();
    sandbox.write("twice.csv", "id,amount\n3,1\n3,2\n");
    sandbox.exits("delete orders", 2, &["--where"]);
    sandbox.exits("update orders --set amount", 2, &["COLUMN = VALUE"]);
    sandbox.exits("merge orders twice.csv", 2, &["--on"]);
    sandbox.exits("delete orders --where true --strategy fast", 2, &["merge-on-read"]);
    sandbox.fails("merge orders twice.csv --on id", &["id = 3", "--order-by"]);
    sandbox.fails("merge orders twice.csv --on id --order-by seq", &["--order-by", "seq"]);
    sandbox.fails("update orders --set 'amount = amount * 9999999'", &["amount", "does not fit"]);
    let marking = "delete orders --where 'id = 2' --strategy merge-on-read";
    sandbox.fails(marking, &["delta.enableDeletionVectors"]);
    assert_eq!(sandbox.json("inspect orders")["version"], 0);
}
