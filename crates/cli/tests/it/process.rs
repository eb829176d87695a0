//! How the command behaves as a process: help, global flags, pipes and full disks.

use std::process::Stdio;
use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};
use lakebed::WriteOptions;

use crate::common::Sandbox;

#[test]
fn every_command_has_help_with_an_example() {
    let sandbox = Sandbox::new();
    let help = sandbox.ok("--help");
    let commands = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<_> = commands.map_while(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"scan") && help.contains("\n  lakebed import "), "{help}");
    for command in commands.iter().filter(|command| **command != "help") {
        let help = sandbox.ok(&format!("{command} --help"));
        for part in [&format!("\n  lakebed {command} "), "--json", "--threads", "--memory-limit"] {
            assert!(help.contains(part), "no `{part}` in\n{help}");
        }
    }
    assert_eq!(sandbox.ok("--version"), concat!("lakebed ", env!("CARGO_PKG_VERSION"), "\n"));
}

fn with_many_rows() -> Sandbox {
    let sandbox = Sandbox::new();
    let rows = RecordBatch::try_from_iter([(
        "n",
        Arc::new(Int64Array::from_iter_values(0..100_000)) as _,
    )]);
    sandbox.store("many.parquet", rows.unwrap(), WriteOptions::default().row_group_rows(7000));
    sandbox
}

#[test]
fn threads_and_memory_change_no_result() {
    let sandbox = with_many_rows();
    let one = sandbox.ok("--threads 1 --memory-limit 1MiB scan many.parquet --output csv");
    assert_eq!(one.lines().count(), 100_001);
    assert!(one == sandbox.ok("scan many.parquet --output csv --threads 5"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = with_many_rows();
    let scans = ["--output table", "--output csv", "--output jsonl", "--output arrow", "--json"];
    let others = ["files --json", "files", "inspect --json", "inspect", "explain"];
    for line in scans.map(|flag| format!("scan {flag}")).into_iter().chain(others.map(String::from))
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = sandbox.command(&format!("{line} many.parquet"));
        let done = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((done.status.code(), &done.stderr[..]), (Some(0), &[][..]), "{line}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_under_the_output_is_a_failure() {
    let sandbox = Sandbox::with_orders();
    for flag in ["--output table", "--output csv", "--output arrow", "--json"] {
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        let done = sandbox.command(&format!("scan orders {flag}")).stdout(full).output().unwrap();
        assert_eq!(done.status.code(), Some(1), "{flag}");
        assert!(String::from_utf8_lossy(&done.stderr).contains("No space left"), "{flag}");
    }
}
