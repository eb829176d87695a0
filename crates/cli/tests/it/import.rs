//! `lakebed import`: its flags, and what a failure leaves.

use serde_json::json;

use crate::common::Sandbox;

#[test]
fn reading_flags_settle_what_looking_cannot() {
    let sandbox = Sandbox::new();
    sandbox.write("in.txt", b"a,b\n\"Z\xfcrich:1,234:03/04/2026:-:12345\n");
    let flags = "--input-format csv --encoding windows-1252 --delimiter : --skip-lines 1 --no-header \
        --no-quotes --null - --types column_5:string";
    sandbox.fails(&format!("import in.txt t {flags}"), &["line 2", "`column_2`", "--decimal"]);
    sandbox.fails(
        &format!("import in.txt t {flags} --decimal comma"),
        &["`column_3`", "--date-order"],
    );
    sandbox.ok(&format!("import in.txt t {flags} --decimal comma --date-order dmy"));
    let row = r#"{"column_1":"\"Zürich","column_2":1.234,"column_3":"2026-04-03","column_4":null,"column_5":"12345"}"#;
    assert_eq!(sandbox.ok("scan t --output jsonl").trim_end(), row);
}

#[test]
fn writing_flags_shape_the_target() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "id,p\n1,x\n3,x\n2,y\n");
    sandbox.write("b.csv", "id,p,note\n4,y,new\n");
    let flags = "--partition-by p --sort-by 'id desc' --compression snappy --row-group-rows 1 --property owner=me";
    let report = sandbox.json(&format!("import a.csv t {flags}"));
    assert_eq!(
        [&report["rows"], &report["files"], &report["version"]],
        [&json!(3), &json!(2), &json!(0)]
    );
    assert_eq!(sandbox.ok("scan t --where \"p = 'x'\" --output csv"), "id,p\n3,x\n1,x\n");
    assert_eq!(sandbox.json("explain t")["row_groups"]["total"], 3);
    assert!(sandbox.ok("inspect t").contains("owner"));

    sandbox.ok("import b.csv t --replace-where \"p = 'y'\" --evolve-schema");
    assert_eq!(sandbox.ok("scan t --where \"p = 'y'\" --output csv"), "id,p,note\n4,y,new\n");
    assert_eq!(sandbox.json("explain t --version 0")["rows"], 3);
}

#[test]
fn notes_are_warnings_and_failures_are_one_line() {
    let sandbox = Sandbox::new();
    sandbox.write("titled.csv", "Report\n\na,b\n1,2\n");
    sandbox.write("ragged.csv", "a,b\n1,2\n3\n");
    sandbox.exits("import titled.csv t", 0, &["warning:", "line 3", "--skip-lines"]);
    sandbox.fails("import ragged.csv t", &["ragged.csv: line 3", "expected 2 columns"]);
    sandbox.fails("import gone.csv t", &["gone.csv"]);
    sandbox.fails("import - t", &["standard input", "is empty"]);
    sandbox.fails("import titled.csv u --partition-by nope", &["nope"]);
    sandbox.exits("import titled.csv", 2, &["TARGET"]);
    sandbox.exits("import titled.csv t --types a", 2, &["--types"]);
    sandbox.exits(
        "import titled.csv t --mode append --replace-where 'a = 1'",
        2,
        &["--replace-where"],
    );
    assert_eq!(sandbox.ok("scan t --output csv"), "a,b\n1,2\n");
    assert!(!sandbox.path("u").exists());
}

#[cfg(unix)]
mod stopped {
    use std::io::Write;
    use std::path::{Path, PathBuf};
    use std::process::{Command, Stdio};
    use std::time::Duration;

    use super::*;

    fn tree(folder: &Path) -> Vec<PathBuf> {
        let entries =
            std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
        let mut paths: Vec<_> =
            entries.flat_map(|path| [tree(&path), vec![path]].concat()).collect();
        paths.sort();
        paths
    }

    fn rows(count: u64) -> String {
        (0..count).map(|row| format!("{row},x{:0500}\n", row * 7919)).collect()
    }

    const TARGETS: [&str; 3] = ["t", "h --format hive", "f.parquet --mode overwrite"];

    fn with_targets() -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write("one.csv", "id,pad\n1,x\n");
        for target in TARGETS {
            sandbox.ok(&format!("import one.csv {target}"));
        }
        sandbox
    }

    #[test]
    fn ctrl_c_leaves_the_target_as_it_was() {
        let sandbox = with_targets();
        let (before, rows) = (tree(&sandbox.path("")), rows(2000));
        for target in TARGETS {
            let flags = "--compression none --row-group-rows 100 --memory-limit 16MiB";
            let mut command = sandbox.command(&format!("import - {target} {flags}"));
            let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
            // The pipe stays open, so the import cannot finish.
            let mut input = child.stdin.take().unwrap();
            input.write_all(b"id,pad\n").unwrap();
            let has_begun = (0..200).any(|_| {
                input.write_all(rows.as_bytes()).unwrap();
                std::thread::sleep(Duration::from_millis(10));
                tree(&sandbox.path("")) != before
            });
            let signal =
                Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status();
            assert!(signal.unwrap().success() && has_begun);
            assert_eq!(child.wait().unwrap().code(), Some(130), "{target}");
            assert_eq!(tree(&sandbox.path("")), before, "{target}");
        }
    }

    #[test]
    fn a_write_that_finds_no_room_leaves_the_target_as_it_was() {
        let sandbox = with_targets();
        sandbox.write("big.csv", format!("id,pad\n{}", rows(1000)));
        let before = tree(&sandbox.path(""));
        for target in TARGETS {
            // A limit on the size of files fails writes as a full disk does.
            let script = format!(
                "trap '' XFSZ; ulimit -f 64; exec \"$0\" import big.csv {target} --compression none"
            );
            let mut shell = Command::new("sh");
            shell
                .args(["-c", &script, env!("CARGO_BIN_EXE_lakebed")])
                .current_dir(sandbox.path(""));
            let output = shell.output().unwrap();
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.code() == Some(1) && message.contains("too large"), "{message}");
            assert_eq!(tree(&sandbox.path("")), before, "{target}");
        }
        assert_eq!(sandbox.ok("scan f.parquet --output csv"), "id,pad\n1,x\n");
    }
}
