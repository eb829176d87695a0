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
fn a_dotted_name_is_told_from_a_struct_field() {
    let sandbox = Sandbox::new();
    sandbox.write("dots.jsonl", r#"{"a.b": 1, "a": {"b": 2}, "c.d": 3}"#);
    sandbox.ok("import dots.jsonl dots");
    sandbox.ok(r#"update dots --set 'a.b = a.b * 10' --set 'c.d = c.d * 10' --where 'a.b = 2'"#);
    sandbox.ok(r#"update dots --set '"a.b" = "a.b" + 4'"#);
    sandbox.fails(r#"update dots --set 'c.d = a.b + "a.b"'"#, &["two columns as `a.b`"]);
    assert_eq!(sandbox.ok("scan dots --output jsonl").trim(), r#"{"a.b":5,"a":{"b":20},"c.d":30}"#);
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
fn a_batch_may_leave_its_delete_marker_empty() {
    let sandbox = Sandbox::with_orders();
    sandbox.write("feed.csv", "id,amount,gone\n1,7,\n");
    sandbox.write("feed.jsonl", r#"{"id": 1, "amount": 7, "gone": null}"#);
    for source in ["feed.csv", "feed.jsonl"] {
        for condition in ["gone", "gone = 1", "gone = 'yes'"] {
            let line = format!("merge orders {source} --on id --delete-when \"{condition}\"");
            let done = sandbox.json(&line);
            assert_eq!([&done["rows_updated"], &done["rows_deleted"]], [1, 0], "{line}");
        }
    }
    sandbox.write("feed.csv", "id,amount,gone\n1,8,\n2,,true\n");
    sandbox.ok("merge orders feed.csv --on id --delete-when gone");
    assert_eq!(sorted(&sandbox, "orders"), ["1,8,east", "3,3100,north", "4,,south"]);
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
    sandbox.fails("update orders --set 'amount = 1, id = 2'", &["`1, id = 2`", "character 2"]);
    sandbox.fails("merge orders twice.csv --on id --delete-when 'id >'", &["`id >`"]);
    let marking = "delete orders --where 'id = 2' --strategy merge-on-read";
    sandbox.fails(marking, &["delta.enableDeletionVectors"]);
    assert_eq!(sandbox.json("inspect orders")["version"], 0);
}
