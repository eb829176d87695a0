//! The server's replies, against the OpenAPI file.

use serde_json::{Value, json};

use crate::common::{Http, Site, answer, definition, files, refusal};

const NONE: Value = Value::Null;

async fn with_tables(site: &Site, names: &[&str]) -> Http {
    let http = site.serve().await;
    http.ok("POST namespaces", json!({ "namespace": ["n"] })).await;
    for name in names {
        http.ok("POST namespaces/n/tables", definition(name)).await;
    }
    http
}

fn change(table: &str, schema: i32) -> Value {
    json!({
        "identifier": { "namespace": ["n"], "name": table },
        "requirements": [{ "type": "assert-current-schema-id", "current-schema-id": schema }],
        "updates": [{ "action": "set-properties", "updates": { "k": "v" } }],
    })
}

#[tokio::test]
async fn errors_have_the_type_that_clients_act_on() {
    let site = Site::new();
    let http = with_tables(&site, &["a", "b"]).await;
    let rename = |from: [&str; 2], to: [&str; 2]| {
        let name = |[namespace, name]: [&str; 2]| json!({ "namespace": [namespace], "name": name });
        json!({ "source": name(from), "destination": name(to) })
    };
    let (no_namespace, no_table) = ("404 NoSuchNamespaceException", "404 NoSuchTableException");
    let (exists, bad) = ("409 AlreadyExistsException", "400 BadRequestException");
    let both = json!({ "removals": ["k"], "updates": { "k": "v" } });
    let mut later_version = definition("c");
    later_version["properties"] = json!({ "format-version": "9" });
    for (line, body, expected) in [
        ("GET namespaces/x", NONE, no_namespace),
        ("GET namespaces?parent=x", NONE, no_namespace),
        ("GET namespaces/x/tables", NONE, no_namespace),
        ("POST namespaces/x/tables", definition("t"), no_namespace),
        ("POST tables/rename", rename(["n", "a"], ["x", "a"]), no_namespace),
        ("GET namespaces/n/tables/x", NONE, no_table),
        ("DELETE namespaces/n/tables/x", NONE, no_table),
        ("POST namespaces/n/tables/x", change("x", 0), no_table),
        ("POST tables/rename", rename(["n", "x"], ["n", "y"]), no_table),
        ("POST namespaces", json!({ "namespace": ["n"] }), exists),
        ("POST namespaces/n/tables", definition("a"), exists),
        ("POST tables/rename", rename(["n", "a"], ["n", "b"]), exists),
        ("DELETE namespaces/n", NONE, "409 NamespaceNotEmptyException"),
        ("POST namespaces/n/tables/a", change("a", 7), "409 CommitFailedException"),
        ("POST namespaces/n/properties", both, "422 UnprocessableEntityException"),
        ("POST namespaces", NONE, bad),
        ("POST namespaces", json!({ "namespace": [] }), bad),
        ("POST namespaces", json!({ "namespace": "n" }), bad),
        ("POST namespaces/n/tables", json!({ "name": "c" }), bad),
        ("POST namespaces/n/tables", later_version, bad),
        ("POST namespaces/n/tables/a", json!({ "changes": [] }), bad),
        ("POST namespaces/n/tables/a", json!({ "updates": [{ "action": "explode" }] }), bad),
        (
            "POST namespaces/n/tables/a",
            json!({ "requirements": [{ "type": "assert-luck" }], "updates": [] }),
            bad,
        ),
        (
            "POST namespaces/n/tables/a",
            json!({ "updates": [{ "action": "set-current-schema", "schema-id": 5 }] }),
            bad,
        ),
        ("GET namespaces/%ff", NONE, bad),
        ("GET namespaces?pageToken=&pageSize=0", NONE, bad),
        ("DELETE namespaces/n/tables/a?purgeRequested=maybe", NONE, bad),
        ("GET namespaces/n/views", NONE, "404 NotFoundException"),
        ("PUT namespaces", NONE, "405 UnsupportedOperationException"),
    ] {
        http.refuses(line, body, expected).await;
    }
    for body in ["{".to_owned(), "[".repeat(100_000)] {
        assert_eq!(refusal(answer(http.request("POST namespaces/n/tables").body(body)).await), bad);
    }
    assert_eq!(files(&site.path("warehouse/n")).await.len(), 2);
}

#[tokio::test]
async fn head_says_what_exists_and_config_says_what_is_served() {
    let site = Site::new();
    let http = with_tables(&site, &["a"]).await;
    for (path, status) in [("n", 204), ("x", 404), ("n/tables/a", 204), ("n/tables/x", 404)] {
        assert_eq!(http.send(&format!("HEAD namespaces/{path}"), NONE).await, (status, NONE));
    }
    assert_eq!(http.send("POST namespaces/n/tables/a/metrics", json!({})).await.0, 204);
    let config = http.ok("GET config?warehouse=any", NONE).await;
    assert_eq!((&config["defaults"], &config["overrides"]), (&json!({}), &json!({})));
    let endpoints = config["endpoints"].as_array().unwrap();
    assert!(endpoints.contains(&json!("HEAD /v1/{prefix}/namespaces/{namespace}/tables/{table}")));
}

#[tokio::test]
async fn pages_lose_nothing_when_the_list_changes() {
    let site = Site::new();
    let http = with_tables(&site, &["d", "a", "c", "b"]).await;
    let page = async |query: &str| {
        let page = http.ok(&format!("GET namespaces/n/tables?{query}"), NONE).await;
        let names =
            page["identifiers"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
        (names.collect::<String>(), page["next-page-token"].as_str().map(String::from))
    };
    assert_eq!(page("pageSize=2").await, ("abcd".into(), None));
    let (first, token) = page("pageToken=&pageSize=2").await;
    assert_eq!(first, "ab");
    http.ok("DELETE namespaces/n/tables/b", NONE).await;
    assert_eq!(
        page(&format!("pageToken={}&pageSize=2", token.unwrap())).await,
        ("cd".into(), None)
    );
}

#[tokio::test]
async fn property_updates_are_summarised() {
    let site = Site::new();
    let http = site.serve().await;
    http.ok("POST namespaces", json!({ "namespace": ["a", "b"], "properties": { "old": "1" } }))
        .await;
    let request = json!({ "removals": ["old", "never"], "updates": { "new": "2" } });
    let summary = http.ok("POST namespaces/a%1Fb/properties", request).await;
    assert_eq!(summary, json!({ "updated": ["new"], "removed": ["old"], "missing": ["never"] }));
    let loaded = http.ok("GET namespaces/a%1Fb", NONE).await;
    assert_eq!(loaded, json!({ "namespace": ["a", "b"], "properties": { "new": "2" } }));
}

#[tokio::test]
async fn a_parent_may_be_escaped_twice() {
    let site = Site::new();
    let http = site.serve().await;
    http.ok("POST namespaces", json!({ "namespace": ["a b", "c", "d"] })).await;
    for parent in ["a+b%1Fc", "a%2520b%251Fc"] {
        let listed = http.ok(&format!("GET namespaces?parent={parent}"), NONE).await;
        assert_eq!(listed["namespaces"], json!([["a b", "c", "d"]]));
    }
}

#[tokio::test]
async fn a_transaction_changes_all_its_tables_or_none() {
    let site = Site::new();
    let http = with_tables(&site, &["a", "b"]).await;
    let (line, both) = ("POST transactions/commit", |a, b| json!({ "table-changes": [a, b] }));
    let properties = async |table| {
        http.ok(&format!("GET namespaces/n/tables/{table}"), NONE).await["metadata"]["properties"]
            .take()
    };
    http.refuses(line, both(change("a", 0), change("b", 7)), "409 CommitFailedException").await;
    http.refuses(line, both(change("a", 0), change("a", 0)), "400 BadRequestException").await;
    assert_eq!(properties("a").await, json!({}));
    assert_eq!(files(&site.path("warehouse/n")).await.len(), 2);
    http.ok(line, both(change("a", 0), change("b", 0))).await;
    assert_eq!(
        [properties("a").await, properties("b").await],
        [json!({ "k": "v" }), json!({ "k": "v" })]
    );
}

#[tokio::test]
async fn registering_replaces_only_on_request() {
    let site = Site::new();
    let http = with_tables(&site, &["a", "b"]).await;
    let file = http.ok("GET namespaces/n/tables/a", NONE).await["metadata-location"].take();
    let request =
        |overwrite| json!({ "name": "b", "metadata-location": file, "overwrite": overwrite });
    http.refuses("POST namespaces/n/register", request(false), "409 AlreadyExistsException").await;
    http.ok("POST namespaces/n/register", request(true)).await;
    assert_eq!(http.ok("GET namespaces/n/tables/b", NONE).await["metadata-location"], file);
}

#[tokio::test]
async fn a_purge_deletes_only_what_is_the_tables_alone() {
    let site = Site::new();
    let http = with_tables(&site, &["own", "shared", "kept", "dropped"]).await;
    let file = http.ok("GET namespaces/n/tables/shared", NONE).await["metadata-location"].take();
    http.ok("POST namespaces/n/register", json!({ "name": "twin", "metadata-location": file }))
        .await;
    let update = json!({ "action": "set-properties", "updates": { "gc.enabled": "false" } });
    http.ok("POST namespaces/n/tables/kept", json!({ "updates": [update] })).await;
    std::fs::write(site.path("warehouse/n/own/notes.txt"), "mine").unwrap();

    for (table, purge, left) in
        [("own", "True", 1), ("shared", "true", 1), ("kept", "true", 2), ("dropped", "false", 1)]
    {
        http.ok(&format!("DELETE namespaces/n/tables/{table}?purgeRequested={purge}"), NONE).await;
        assert_eq!(files(&site.path("warehouse/n").join(table)).await.len(), left, "{table}");
    }
    assert_eq!(files(&site.path("warehouse/n/own")).await, ["notes.txt"]);
}

#[tokio::test]
async fn what_a_new_table_leaves_open_may_be_null() {
    let site = Site::new();
    let mut table = definition("t");
    let field = json!({ "source-id": 1, "field-id": null, "name": "id", "transform": "identity" });
    table["partition-spec"] = json!({ "spec-id": null, "fields": [field] });
    (table["properties"], table["location"], table["write-order"]) = (NONE, NONE, NONE);
    let reply = with_tables(&site, &[]).await.ok("POST namespaces/n/tables", table).await;
    assert_eq!(reply["metadata"]["partition-specs"][0]["fields"][0]["field-id"], 1000);
}
