//! What the server refuses.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use lakebed::iceberg::catalog::{Catalog, CatalogOptions, Commit, NewTable, connect};
use lakebed_catalog_server::{Server, ServerOptions};
use serde_json::{Value, json};

use crate::common::{
    Site, answer, definition, files, make_namespace, name, new_table, refusal, serve,
};
use crate::mock::{Mock, Reply};

const BAD: &str = "400 BadRequestException";

#[tokio::test]
async fn an_open_address_needs_a_token() {
    let site = Site::new();
    for address in ["0.0.0.0:0", "[::]:0"] {
        let options = ServerOptions::default().listen(address.parse().unwrap()).token("");
        let error = Server::bind(site.catalog(), options).await.err().unwrap();
        assert!(error.to_string().contains("LAKEBED_CATALOG_TOKEN"), "{error}");
    }
    assert!(!site.path("warehouse").exists());
}

#[tokio::test]
async fn every_path_needs_the_token() {
    let site = Site::new();
    let http = serve(site.catalog(), ServerOptions::default().token("secret")).await;
    for line in ["GET config", "POST namespaces", "GET nowhere", "PUT config"] {
        let bare = http.request(line).send().await.unwrap();
        assert_eq!(
            (bare.status().as_u16(), bare.headers()["www-authenticate"].as_bytes()),
            (401, &b"Bearer"[..])
        );
        for wrong in
            ["Bearer secre", "Bearer secrets", "Bearer SECRET", "Basic secret", "secret", "Bearer "]
        {
            let reply = answer(http.request(line).header("authorization", wrong)).await;
            assert_eq!(refusal(reply), "401 NotAuthorizedException", "{line} with {wrong}");
        }
    }
    assert_eq!(
        answer(http.request("GET config").header("authorization", "bearer secret")).await.0,
        200
    );
}

#[tokio::test]
async fn web_pages_cannot_use_a_server_that_has_no_token() {
    let site = Site::new();
    let http = site.serve().await;
    for (header, value, status) in [
        ("origin", "https://page.invalid", 403),
        ("host", "page.invalid:8181", 403),
        ("host", "localhost:8181", 200),
        ("host", "[::1]:8181", 200),
    ] {
        assert_eq!(
            answer(http.request("GET config").header(header, value)).await.0,
            status,
            "{value}"
        );
    }
}

#[tokio::test]
async fn a_large_body_is_refused_whether_or_not_it_declares_its_size() {
    let site = Site::new();
    let http = serve(site.catalog(), ServerOptions::default().max_request_bytes(100)).await;
    let request = |size: usize| json!({ "namespace": ["x".repeat(size - 18)] });
    http.refuses("POST namespaces", request(101), "413 BadRequestException").await;
    http.ok("POST namespaces", request(100)).await;

    // Neither request ever ends, so the refusal cannot have waited for its end.
    let chunked = format!("transfer-encoding: chunked\r\n\r\n65\r\n{}\r\n", "x".repeat(101));
    for rest in ["content-length: 9000000000\r\n\r\n".to_owned(), chunked] {
        let address = http.url.replace("http://", "");
        let status = tokio::task::spawn_blocking(move || {
            let mut stream = TcpStream::connect(address).unwrap();
            stream
                .write_all(
                    format!("POST /v1/namespaces HTTP/1.1\r\nhost: localhost\r\n{rest}").as_bytes(),
                )
                .unwrap();
            let mut status = [0; 12];
            stream.read_exact(&mut status).map(|()| status).unwrap()
        });
        assert_eq!(&status.await.unwrap(), b"HTTP/1.1 413");
    }
}

#[tokio::test]
async fn no_request_reaches_outside_the_warehouse() {
    let site = Site::new();
    let store = Mock::start(|_| Reply::json(404, Value::Null));
    let catalog = site.catalog_with(site.options().storage(store.as_store()));
    let http = serve(catalog, ServerOptions::default()).await;
    http.ok("POST namespaces", json!({ "namespace": ["n"] })).await;
    http.ok("POST namespaces/n/tables", definition("t")).await;
    let staged = site.catalog().stage_table(&name("n.new"), &new_table()).await.unwrap();

    fs::create_dir(site.path("outside")).unwrap();
    let mut places = [
        "outside",
        "warehouse-2",
        "warehouse",
        "warehouse/../outside",
        "warehouse/x/../../outside",
    ]
    .into_iter()
    .chain(["warehouse/catalog.db", "warehouse/catalog.db-journal"])
    .flat_map(|path| [site.url(path), site.path(path).display().to_string()])
    .chain(["s3://bucket/t".into()])
    .collect::<Vec<_>>();
    #[cfg(unix)]
    {
        use std::os::unix::fs::symlink;
        fs::create_dir(site.path("warehouse/trap")).unwrap();
        symlink(site.path("outside"), site.path("warehouse/link")).unwrap();
        symlink(site.path("outside"), site.path("warehouse/trap/metadata")).unwrap();
        places.extend([site.url("warehouse/link/t"), site.url("warehouse/trap")]);
    }
    for (number, place) in places.iter().enumerate() {
        for stage in [false, true] {
            let mut request = definition("new");
            (request["location"], request["stage-create"]) = (json!(place), json!(stage));
            http.refuses("POST namespaces/n/tables", request, BAD).await;
        }
        let relocate = json!({ "action": "set-location", "location": place });
        http.refuses("POST namespaces/n/tables/t", json!({ "updates": [relocate] }), BAD).await;
        let mut create = json!(Commit::create(&staged.metadata));
        create["updates"].as_array_mut().unwrap().push(relocate);
        http.refuses("POST namespaces/n/tables/new", create, BAD).await;
        if !place.ends_with("trap") {
            let namespace =
                json!({ "namespace": [format!("n{number}")], "properties": { "location": place } });
            http.ok("POST namespaces", namespace).await;
            http.refuses(&format!("POST namespaces/n{number}/tables"), definition("t"), BAD).await;
        }
    }
    assert_eq!(files(&site.path("")).await.len(), 2, "only the database and t's metadata");
    assert_eq!(store.requests().len(), 0);
}

#[tokio::test]
async fn tables_outside_the_warehouse_are_neither_read_nor_purged() {
    let site = Site::new();
    let (http, local) = (site.serve().await, site.catalog_with(CatalogOptions::default()));
    make_namespace(&local, "n").await;
    let placed = NewTable { location: Some(site.url("outside")), ..new_table() };
    let file =
        local.create_table(&name("n.far"), &placed).await.unwrap().metadata_location.unwrap();
    http.refuses("GET namespaces/n/tables/far", Value::Null, BAD).await;
    http.refuses("DELETE namespaces/n/tables/far?purgeRequested=true", Value::Null, BAD).await;

    // A copy inside the warehouse still records a location outside it.
    fs::create_dir_all(site.path("warehouse/copy/metadata")).unwrap();
    fs::copy(&file["file://".len()..], site.path("warehouse/copy/metadata/v1.metadata.json"))
        .unwrap();
    for file in [file, site.url("warehouse/copy/metadata/v1.metadata.json")] {
        http.refuses(
            "POST namespaces/n/register",
            json!({ "name": "t", "metadata-location": file }),
            BAD,
        )
        .await;
    }

    #[cfg(unix)]
    {
        http.ok("POST namespaces/n/tables", definition("t")).await;
        for link in ["warehouse/n/t/data", "warehouse/n/t/metadata/link"] {
            std::os::unix::fs::symlink(site.path("outside"), site.path(link)).unwrap();
        }
        http.ok("DELETE namespaces/n/tables/t?purgeRequested=true", Value::Null).await;
    }
    assert_eq!(files(&site.path("outside")).await.len(), 1);
}

#[tokio::test]
async fn a_stalled_client_does_not_keep_the_server_from_ending() {
    let site = Site::new();
    let options = ServerOptions::default().listen(([127, 0, 0, 1], 0).into());
    let server = Server::bind(site.catalog(), options).await.unwrap();
    let url = server.url();
    let mut stalled = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
    stalled.write_all(b"GET /v1/con").unwrap();
    // Once a later client has its answer, the server is reading the first one's request.
    let answered = async { drop(connect(&url, CatalogOptions::default()).await.unwrap()) };
    server.run(answered).await.unwrap();
}
