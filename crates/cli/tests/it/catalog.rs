//! `lakebed catalog`, and `--catalog` on the other commands.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::json;

use crate::common::Sandbox;

const SQLITE: &str = "--catalog sqlite:///lake/catalog.db --warehouse lake";

/// `catalog serve` on a free port. Dropping it ends the process.
struct Served {
    process: Child,
    flag: String,
}

impl Served {
    fn start(sandbox: &Sandbox, token: &str) -> Self {
        let mut command = sandbox.command("catalog serve --warehouse lake --listen 127.0.0.1:0");
        let mut process =
            command.env("LAKEBED_CATALOG_TOKEN", token).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, flag: format!("--catalog {}", line.rsplit(' ').next().unwrap()) }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn manage(sandbox: &Sandbox, flags: &str) {
    let ok = |line: &str| sandbox.ok(&format!("{line} {flags}"));
    let fails = |line: &str, words| sandbox.fails(&format!("{line} {flags}"), &[words]);
    sandbox.write("rows.csv", "id,region\n1,east\n2,west\n");
    ok("catalog create-namespace old --property owner=me");
    ok(
        "catalog create-table sales.eu.orders --columns 'id:long,region:string,price:decimal(9,2)' --partition-by region",
    );
    fails("catalog create-table sales.eu.orders --columns id:long", "already");
    ok("import rows.csv sales.eu.orders");
    let entry = |name, kind| json!({ "name": name, "type": kind });
    let all = [
        entry("old", "namespace"),
        entry("sales", "namespace"),
        entry("sales.eu", "namespace"),
        entry("sales.eu.orders", "table"),
    ];
    assert_eq!(sandbox.json(&format!("catalog list {flags}")), json!(all));
    assert_eq!(sandbox.json(&format!("catalog list sales {flags}")), json!(all[2..]));

    assert_eq!(
        ok("catalog rename sales.eu.orders old.orders"),
        "Renamed the table to old.orders\n"
    );
    fails("scan sales.eu.orders", "sales.eu.orders");
    fails("catalog drop-namespace old", "not empty");
    ok("catalog drop-table old.orders");
    ok("catalog drop-namespace old");
    ok("catalog register sales.again lake/sales.eu/orders");
    assert_eq!(ok("scan sales.again --where 'id = 2' --output csv"), "id,region,price\n2,west,\n");
    fails("catalog register sales.other lake/none.metadata.json", "none.metadata.json");
}

#[test]
fn tables_are_managed_in_sqlite() {
    manage(&Sandbox::new(), SQLITE);
}

#[test]
fn tables_are_managed_through_the_server() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, "");
    manage(&sandbox, &served.flag);
    assert!(sandbox.ok(&format!("catalog list {SQLITE}")).contains("sales.again"));
}

#[test]
fn both_ends_read_the_token_from_the_environment() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, "secret");
    let line = format!("catalog list {}", served.flag);
    sandbox.fails(&line, &["401", "LAKEBED_CATALOG_TOKEN"]);
    let status = |token| {
        sandbox.command(&line).env("LAKEBED_CATALOG_TOKEN", token).output().unwrap().status.code()
    };
    assert_eq!([status("wrong"), status("secret")], [Some(1), Some(0)]);
}

#[test]
fn wrong_usage_says_what_is_missing() {
    let sandbox = Sandbox::new();
    sandbox.exits("catalog list", 2, &["--catalog"]);
    sandbox.exits("catalog serve", 2, &["--warehouse"]);
    sandbox.exits(&format!("catalog drop-table orders {SQLITE}"), 2, &["namespace.table"]);
    sandbox.fails("catalog serve --warehouse lake --listen 0.0.0.0:0", &["LAKEBED_CATALOG_TOKEN"]);
    sandbox.fails(&format!("catalog list {SQLITE}"), &["no catalog", "catalog.db"]);
    assert!(!sandbox.path("lake").exists());
}

/// Eight processes at a time, each making 25 appends, starting from no table at all.
fn race(sandbox: &Sandbox, flags: &str) {
    std::thread::scope(|scope| {
        for writer in 0..8 {
            scope.spawn(move || {
                for append in 0..25 {
                    sandbox
                        .write(&format!("{writer}.csv"), format!("id\n{}\n", writer * 25 + append));
                    sandbox.ok(&format!("import {writer}.csv n.t --threads 1 {flags}"));
                }
            });
        }
    });
    assert_eq!(sandbox.json(&format!("history n.t {flags}")).as_array().unwrap().len(), 200);
    let rows = sandbox.ok(&format!("scan n.t --output csv {flags}"));
    let mut ids: Vec<u32> = rows.lines().skip(1).map(|id| id.parse().unwrap()).collect();
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter(0..200));
}

#[test]
fn racing_appends_all_land_in_sqlite() {
    race(&Sandbox::new(), SQLITE);
}

#[test]
fn racing_appends_all_land_through_the_server() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, "");
    race(&sandbox, &served.flag);
}
