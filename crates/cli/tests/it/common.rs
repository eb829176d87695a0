//! Runs the built binary in a folder of its own.

use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use arrow_array::{RecordBatch, record_batch};
use lakebed::{Target, WriteOptions};
use serde_json::Value;
use tempfile::TempDir;

/// Commands are given as one line, in which 'single quotes' keep words together.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// Writes rows through the library, to a file if `name` ends in `.parquet`.
    pub fn store(&self, name: &str, rows: RecordBatch, options: WriteOptions) {
        self.store_as(Target::new(self.path(name)).unwrap(), rows, options);
    }

    pub fn store_as(&self, target: Target, rows: RecordBatch, options: WriteOptions) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(target.write([rows], options)).unwrap();
    }

    /// Holds [`orders`] as the file `orders.parquet`, and as the Delta table `orders` by region.
    pub fn with_orders() -> Self {
        let sandbox = Self::new();
        sandbox.store("orders.parquet", orders(), WriteOptions::default().row_group_rows(2));
        sandbox.store("orders", orders(), WriteOptions::default().partition_by(["region"]));
        sandbox
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lakebed"));
        command.args(shlex::split(line).unwrap()).current_dir(&self.0).stdin(Stdio::null());
        command.env("AWS_EC2_METADATA_DISABLED", "true").env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// The output of a command that must succeed, with nothing on standard error.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let Output { status, stdout, stderr } = self.run(line);
        assert_eq!((status.code(), &*String::from_utf8_lossy(&stderr)), (Some(0), ""), "{line}");
        String::from_utf8(stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// Checks that a command exits with 1, and with one line that holds each of `words`.
    #[track_caller]
    pub fn fails(&self, line: &str, words: &[&str]) {
        let message = self.exits(line, 1, words);
        assert_eq!(message.lines().count(), 1, "{line}: {message}");
    }

    /// Checks that a command exits with `status`, and with a message that holds each of `words`.
    #[track_caller]
    pub fn exits(&self, line: &str, status: i32, words: &[&str]) -> String {
        let output = self.run(line);
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {message}");
        assert!(words.iter().all(|word| message.contains(word)), "{line}: {message}");
        message
    }
}

pub fn orders() -> RecordBatch {
    record_batch!(
        ("id", Int64, [1, 2, 3, 4]),
        ("amount", Int32, [Some(40), Some(1200), Some(3100), None]),
        ("region", Utf8, ["east", "north", "north", "south"])
    )
    .unwrap()
}
