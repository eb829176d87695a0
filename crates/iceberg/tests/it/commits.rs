//! Requirements and updates, as the REST protocol spells them.

use lakebed_iceberg::catalog::Commit;
use lakebed_iceberg::spec::TableMetadata;
use lakebed_iceberg::{ErrorKind, Result};
use serde_json::{Value, json};

use crate::common::*;

fn apply(table: &TableMetadata, requirements: Value, updates: Value) -> Result<TableMetadata> {
    let commit: Commit =
        serde_json::from_value(json!({ "requirements": requirements, "updates": updates }))
            .unwrap();
    assert_eq!(serde_json::from_value::<Commit>(json!(commit)).unwrap(), commit);
    commit.apply(Some((table, "before.json")))
}

fn snapshot(id: i64, sequence_number: i64) -> Value {
    let snapshot = json!({ "snapshot-id": id, "sequence-number": sequence_number, "timestamp-ms": id, "manifest-list": "l" });
    json!({ "action": "add-snapshot", "snapshot": snapshot })
}

fn move_main(id: i64) -> Value {
    json!({ "action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": id })
}

#[tokio::test]
async fn each_requirement_holds_or_is_a_conflict() {
    let table = table(&[]).await.metadata().clone();
    let cases = [
        ("assert-table-uuid", "uuid", json!(table.table_uuid), json!("other")),
        ("assert-ref-snapshot-id", "snapshot-id", json!(null), json!(5)),
        ("assert-last-assigned-field-id", "last-assigned-field-id", json!(2), json!(1)),
        ("assert-current-schema-id", "current-schema-id", json!(0), json!(1)),
        (
            "assert-last-assigned-partition-id",
            "last-assigned-partition-id",
            json!(1000),
            json!(999),
        ),
        ("assert-default-spec-id", "default-spec-id", json!(0), json!(1)),
        ("assert-default-sort-order-id", "default-sort-order-id", json!(0), json!(1)),
    ];
    for (kind, key, right, wrong) in cases {
        let check =
            |value| apply(&table, json!([{ "type": kind, "ref": "main", key: value }]), json!([]));
        assert_eq!(check(right).unwrap().metadata_log[0].metadata_file, "before.json");
        assert_eq!(fails(check(wrong), "has changed").kind(), ErrorKind::Conflict);
    }
    fails(apply(&table, json!([{ "type": "assert-create" }]), json!([])), "already exists");
    assert_eq!(Commit::default().apply(None).unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn a_staged_table_is_created_as_it_was_staged() {
    let staged = table(&[V3, ("owner", "me")]).await.metadata().clone();
    let mut created = Commit::create(&staged).apply(None).unwrap();
    created.last_updated_ms = staged.last_updated_ms;
    assert_eq!(created, staged);
}

#[tokio::test]
async fn expired_snapshots_take_their_log_and_statistics_along() {
    let mut table = table(&[]).await.metadata().clone();
    for id in 1..=3 {
        let statistics = json!({ "action": "set-statistics", "statistics": { "snapshot-id": id } });
        table =
            apply(&table, json!([]), json!([snapshot(id, id), move_main(id), statistics])).unwrap();
    }
    let table =
        apply(&table, json!([]), json!([{ "action": "remove-snapshots", "snapshot-ids": [2] }]))
            .unwrap();
    assert_eq!(json!(table.snapshot_log), json!([{ "timestamp-ms": 3, "snapshot-id": 3 }]));
    assert_eq!(json!(table.statistics), json!([{ "snapshot-id": 1 }, { "snapshot-id": 3 }]));
    assert_eq!(
        fails(apply(&table, json!([]), json!([snapshot(4, 3)])), "sequence number").kind(),
        ErrorKind::Conflict
    );
}

#[tokio::test]
async fn an_update_that_would_break_the_table_is_invalid() {
    let table = table(&[]).await.metadata().clone();
    let schema = |fields: Value| json!({ "action": "add-schema", "schema": { "type": "struct", "fields": fields } });
    let field = |id, name, it| json!({ "id": id, "name": name, "type": it, "required": false });
    let make_current = json!({ "action": "set-current-schema", "schema-id": -1 });
    let partition_by = |transforms: &[&str]| {
        let field = |it| json!({ "source-id": 2, "name": "f", "transform": it });
        let spec = json!({ "fields": Vec::from_iter(transforms.iter().map(field)) });
        json!([{ "action": "add-spec", "spec": spec }, { "action": "set-default-spec", "spec-id": -1 }])
    };
    let cases = [
        (json!([move_main(9)]), "no snapshot 9"),
        (json!([snapshot(-1, 1)]), "stands for no snapshot"),
        (partition_by(&["day"]), "day is not defined on string"),
        (partition_by(&["identity", "bucket[4]"]), "its name or its id is taken"),
        (json!([make_current]), "added nothing"),
        (json!([{ "action": "remove-schemas", "schema-ids": [0] }]), "no schema 0"),
        (json!([{ "action": "set-default-spec", "spec-id": 4 }]), "no partition spec 4"),
        (json!([schema(json!([field(1, "a", "int"), field(1, "b", "int")]))]), "taken or reserved"),
        (json!([schema(json!([field(3, "v", "variant")]))]), "format-version=3"),
        (json!([schema(json!([field(1, "id", "long")])), make_current]), "field 2"),
    ];
    for (updates, words) in cases {
        assert_eq!(fails(apply(&table, json!([]), updates), words).kind(), ErrorKind::InvalidInput);
    }
}
