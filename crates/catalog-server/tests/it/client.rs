//! The REST client, against servers that do what ours does not.

use std::time::Duration;

use lakebed::ErrorKind::{CommitUnknown, Conflict, Corrupt, InvalidInput, Storage, Unsupported};
use lakebed::iceberg::catalog::{Catalog, CatalogOptions, RestCatalog};
use serde_json::{Value, json};

use crate::common::{kind, name, new_table, set};
use crate::mock::{Mock, Reply, Request};

/// A server that gives `config`, and then `replies` in order, the last for ever.
fn scripted(config: Value, replies: Vec<Reply>) -> Mock {
    let last = replies.last().cloned();
    let mut replies = replies.into_iter();
    Mock::start(move |request| match request.line.contains("/v1/config") {
        true => Reply::json(200, config.clone()),
        false => replies.next().or(last.clone()).unwrap(),
    })
}

async fn connected(replies: Vec<Reply>) -> (Mock, RestCatalog) {
    let mock = scripted(json!({}), replies);
    let catalog = RestCatalog::connect(&mock.url, CatalogOptions::default()).await.unwrap();
    mock.requests();
    (mock, catalog)
}

fn no_namespaces() -> Reply {
    Reply::json(200, json!({ "namespaces": [] }))
}

fn failure(status: u16) -> Reply {
    Reply::json(
        status,
        json!({ "error": { "message": "it went badly", "type": "X", "code": status } }),
    )
}

fn table(location: &str) -> Value {
    json!({ "metadata": new_table().metadata(location).unwrap(), "metadata-location": "m" })
}

fn bearers(requests: &[Request]) -> Vec<&str> {
    requests
        .iter()
        .map(|request| request.headers["authorization"].trim_start_matches("Bearer "))
        .collect()
}

#[tokio::test]
async fn the_servers_overrides_outrank_ours_and_ours_its_defaults() {
    let config = json!({
        "defaults": { "prefix": "theirs", "namespace-separator": "%2E" },
        "overrides": { "namespace-separator": "%2C" },
    });
    let mock = scripted(config, vec![Reply::json(204, Value::Null)]);
    let options =
        CatalogOptions::default().warehouse("s3://a b").property("header.X-Tenant", "7").token("t");
    let options = options.property("prefix", "ws/1").property("namespace-separator", "%7C");
    let catalog = RestCatalog::connect(&format!("{}/api/", mock.url), options).await.unwrap();
    catalog.drop_table(&name("a.b.t")).await.unwrap();
    let requests = mock.requests();
    assert_eq!(requests[0].line, "GET /api/v1/config?warehouse=s3%3A%2F%2Fa%20b");
    assert_eq!(requests[1].line, "DELETE /api/v1/ws/1/namespaces/a%2Cb/tables/t");
    assert_eq!((bearers(&requests), &*requests[1].headers["x-tenant"]), (vec!["t", "t"], "7"));
}

#[tokio::test]
async fn listings_follow_their_pages() {
    let page = |names: &[&str], token: Value| {
        let names: Vec<_> = names.iter().map(|table| name(&format!("n.{table}"))).collect();
        Reply::json(200, json!({ "identifiers": names, "next-page-token": token }))
    };
    let pages = vec![page(&["b"], json!("1&=")), page(&[], json!("2")), page(&["a"], Value::Null)];
    let (mock, catalog) = connected(pages).await;
    assert_eq!(
        catalog.list_tables(&name("n.t").namespace).await.unwrap(),
        [name("n.a"), name("n.b")]
    );
    assert_eq!(
        mock.lines(),
        ["", "1%26%3D", "2"].map(|it| format!("GET /v1/namespaces/n/tables?pageToken={it}"))
    );

    let (_mock, catalog) = connected(vec![page(&["a"], json!("again"))]).await;
    assert_eq!(kind(catalog.list_tables(&name("n.t").namespace).await), Corrupt);
}

/// A token endpoint that gives `t1`, `t2` and so on.
fn issuer(expires_in: u32) -> Mock {
    let mut issued = 0;
    Mock::start(move |_| {
        issued += 1;
        Reply::json(
            200,
            json!({ "access_token": format!("t{issued}"), "token_type": "bearer", "expires_in": expires_in }),
        )
    })
}

async fn sign_in(catalog: &Mock, issuer: &Mock) -> lakebed::Result<RestCatalog> {
    let options =
        CatalogOptions::default().credential("me", "a&b:c").property("scope", "all of it");
    RestCatalog::connect(&catalog.url, options.property("oauth2-server-uri", &issuer.url)).await
}

#[tokio::test]
async fn a_token_is_kept_until_it_is_refused() {
    let replies = vec![no_namespaces(), failure(419), no_namespaces(), failure(401)];
    let (mock, issuer) = (scripted(json!({}), replies), issuer(3600));
    let catalog = sign_in(&mock, &issuer).await.unwrap();
    let form = "grant_type=client_credentials&client_id=me&client_secret=a%26b%3Ac&scope=all+of+it";
    assert_eq!(issuer.requests()[0].body, form);
    catalog.list_namespaces(None).await.unwrap();
    catalog.list_namespaces(None).await.unwrap();
    let error = catalog.list_namespaces(None).await.unwrap_err();
    assert!(
        error.to_string().contains("401 Unauthorized: it went badly (check LAKEBED_CATALOG_TOKEN"),
        "{error}"
    );
    assert_eq!(bearers(&mock.requests()), ["t1", "t1", "t1", "t2", "t2", "t3"]);
}

#[tokio::test]
async fn a_token_is_renewed_when_it_expires() {
    let mock = scripted(json!({}), vec![no_namespaces()]);
    sign_in(&mock, &issuer(0)).await.unwrap().list_namespaces(None).await.unwrap();
    assert_eq!(bearers(&mock.requests()), ["t1", "t2"]);
}

#[tokio::test]
async fn a_refused_sign_in_says_why_and_shows_no_secret() {
    let mock = Mock::start(|_| Reply::json(400, json!({ "error": "invalid_client" })));
    let options = CatalogOptions::default().credential("me", "hunter2");
    assert!(!format!("{options:?}").contains("hunter2"));
    let error = RestCatalog::connect(&mock.url, options).await.unwrap_err().to_string();
    assert!(error.contains("invalid_client") && !error.contains("hunter2"), "{error}");
    assert_eq!(mock.lines(), ["POST /v1/oauth/tokens"]);

    let with_password = mock.url.replace("//", "//me:hunter2@");
    let error = RestCatalog::connect(&with_password, CatalogOptions::default()).await.unwrap_err();
    assert!(error.kind() == InvalidInput && !error.to_string().contains("hunter2"), "{error}");
}

#[tokio::test]
async fn what_is_no_catalog_is_not_a_missing_table() {
    for (status, expected) in [(404, InvalidInput), (200, Corrupt)] {
        let mock =
            Mock::start(move |_| Reply::with_header(status, "content-type: text/html", "<html>"));
        assert_eq!(
            kind(RestCatalog::connect(&mock.url, CatalogOptions::default()).await),
            expected
        );
    }
    // Bound, so that it is nobody else's, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let error = RestCatalog::connect(&url, CatalogOptions::default()).await.unwrap_err();
    assert!(error.kind() == Storage && error.to_string().contains("refused"), "{error}");
}

#[tokio::test]
async fn reads_ride_out_a_brief_outage() {
    let (mock, catalog) = connected(vec![failure(503), Reply::HANG_UP, no_namespaces()]).await;
    assert_eq!(catalog.list_namespaces(None).await.unwrap(), []);
    assert_eq!(mock.requests().len(), 3);

    let (mock, catalog) = connected(vec![Reply::with_header(503, "retry-after: 0", "")]).await;
    assert_eq!(kind(catalog.list_namespaces(None).await), Storage);
    assert_eq!(mock.requests().len(), 5);
}

#[tokio::test]
async fn a_commit_is_sent_once_and_its_outcome_is_never_guessed() {
    let cut_short = Reply::Bytes("HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{".into());
    let garbled = Reply::json(200, json!({ "metadata": {} }));
    let unknown = [Reply::HANG_UP, cut_short, garbled]
        .into_iter()
        .chain([408, 500, 502, 503, 504].map(failure));
    let moved = Reply::with_header(302, "location: /v1/namespaces/n/tables/t", "");
    let known = [
        (failure(409), Conflict),
        (failure(400), InvalidInput),
        (failure(401), InvalidInput),
        (moved, InvalidInput),
    ];
    for (reply, expected) in unknown.map(|reply| (reply, CommitUnknown)).chain(known) {
        let (mock, catalog) = connected(vec![reply]).await;
        assert_eq!(kind(catalog.commit_table(&name("n.t"), &set("k", "v")).await), expected);
        assert_eq!(mock.lines(), ["POST /v1/namespaces/n/tables/t"]);
    }

    let mock = scripted(json!({}), vec![Reply::Silence]);
    let options = CatalogOptions::default().timeout(Duration::from_secs(2));
    let catalog = RestCatalog::connect(&mock.url, options).await.unwrap();
    assert_eq!(kind(catalog.commit_table(&name("n.t"), &set("k", "v")).await), CommitUnknown);
}

#[tokio::test]
async fn a_throttled_commit_is_sent_again() {
    let (mock, catalog) =
        connected(vec![failure(429), Reply::json(200, table("file:///lake/t"))]).await;
    catalog.commit_table(&name("n.t"), &set("k", "v")).await.unwrap();
    assert_eq!(mock.requests().len(), 2);
}

#[tokio::test]
async fn vended_credentials_reach_the_store_and_outlast_a_commit() {
    let store = Mock::start(|_| Reply::with_header(404, "x: y", ""));
    let keys = |id: &str| json!({ "s3.access-key-id": id, "s3.secret-access-key": "s", "s3.session-token": "session" });
    let mut loaded = table("s3://lake/n/t");
    loaded["config"] = json!({ "token": "for-t", "client.region": "eu-west-1", "s3.access-key-id": "from-config" });
    let prefixes =
        [("s3://lake", "wide"), ("s3://lake/n/t/", "narrow"), ("s3://lake/n/twin/", "other")];
    loaded["storage-credentials"] =
        prefixes.map(|(prefix, id)| json!({ "prefix": prefix, "config": keys(id) })).into();
    let mock = scripted(
        json!({}),
        vec![Reply::json(200, loaded), Reply::json(200, table("s3://lake/n/t"))],
    );
    let options = CatalogOptions::default().token("general").storage(store.as_store());
    let catalog = RestCatalog::connect(&mock.url, options).await.unwrap();

    let loaded = catalog.load_table(&name("n.t")).await.unwrap();
    let committed = catalog.commit_table(&name("n.t"), &set("k", "v")).await.unwrap();
    for table in [loaded, committed] {
        assert!(table.root.join("file").unwrap().head().await.unwrap().is_none());
        let request = store.requests().remove(0);
        let signature = &request.headers["authorization"];
        assert!(
            signature.contains("Credential=narrow/") && signature.contains("/eu-west-1/"),
            "{signature}"
        );
        assert_eq!(request.headers["x-amz-security-token"], "session");
    }
    let requests = mock.requests();
    assert_eq!(requests[1].headers["x-iceberg-access-delegation"], "vended-credentials");
    assert_eq!(bearers(&requests), ["general", "general", "for-t"]);
}

#[tokio::test]
async fn a_table_that_we_may_not_plan_or_cannot_read_is_refused_by_name() {
    let (mut planned, mut later) = (table("file:///lake/t"), table("file:///lake/t"));
    planned["config"] = json!({ "scan-planning-mode": "server" });
    later["metadata"]["format-version"] = json!(4);
    for (reply, words) in [(planned, "server-side"), (later, "version 4")] {
        let (_mock, catalog) = connected(vec![Reply::json(200, reply)]).await;
        let error = catalog.load_table(&name("n.t")).await.unwrap_err();
        assert!(error.kind() == Unsupported && error.to_string().contains(words), "{error}");
    }
}
