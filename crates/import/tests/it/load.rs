//! Loading into a target: what is made, what is checked, and what a failure leaves.

use std::fs;
use std::path::{Path, PathBuf};

use lakebed::{Format, Mode, Predicate, Target, WriteOptions};
use lakebed_import::{Import, Phase};

use crate::common::*;

fn append(source: PathBuf, target: &Path) -> lakebed::Result<lakebed_import::Imported> {
    import(&[source], target, WriteOptions::default())
}

fn sorted_rows(target: &Path) -> Vec<String> {
    let mut rows = read_path(target.into()).unwrap().rows();
    rows.sort();
    rows
}

/// Every file and folder under `root`.
fn tree(root: &Path) -> Vec<PathBuf> {
    glob::glob(&format!("{}/**/*", root.display())).unwrap().map(Result::unwrap).collect()
}

fn ending_in(usual: &str, last: &str) -> String {
    long_csv(|row| if row + 1 == LONG_ROWS { last } else { usual }.to_owned())
}

#[test]
fn a_new_target_is_a_delta_table_or_a_file_and_a_table_is_appended_to() {
    let folder = Folder::new();
    let (source, table) = (folder.file("in.csv", "Report\n\nid,v\n1,a\n"), folder.path("t"));
    let first = append(source.clone(), &table).unwrap();
    assert_eq!((first.committed.format, first.committed.version), (Format::Delta, Some(0)));
    assert!(first.notes[0].contains("line 3"));
    append(folder.file("more.csv", "V;ID\n7;2\n"), &table).unwrap();
    assert_eq!(sorted_rows(&table), ["1|a", "2|7"]);

    let file = folder.path("t.parquet");
    assert_eq!(append(source.clone(), &file).unwrap().committed.format, Format::Parquet);
    assert_fails(append(source, &file), &["--mode overwrite"]);
    import(
        &[folder.file("other.csv", "id\nx\n")],
        &file,
        WriteOptions::default().mode(Mode::Overwrite),
    )
    .unwrap();
    assert_eq!(sorted_rows(&file), ["x"]);
}

#[test]
fn a_column_that_turns_on_its_last_line_takes_the_wider_type() {
    for (usual, last, data_type, first_value, last_value) in [
        ("1", "2.5", "double", "1.0", "2.5"),
        ("1", "01234", "string", "1", "01234"),
        ("1.50", "n/k", "string", "1.50", "n/k"),
        ("NA", "7", "bigint", "∅", "7"),
        ("03/04/2026", "13/04/2026", "date", "2026-04-03", "2026-04-13"),
    ] {
        let folder = Folder::new();
        let imported =
            append(folder.file("in.csv", ending_in(usual, last)), &folder.path("t")).unwrap();
        assert_eq!(
            (imported.committed.rows, imported.committed.version),
            (LONG_ROWS as u64, Some(0))
        );
        assert_eq!(fs::read_dir(folder.path("t")).unwrap().count(), 2, "the log and one file");
        let mut read = read_path(folder.path("t")).unwrap();
        read.batch = read.batch.project(&[2]).unwrap();
        assert_eq!(read.types(), format!("v {data_type}"));
        let rows = read.rows();
        assert_eq!([&rows[0], &rows[LONG_ROWS - 1]], [first_value, last_value]);
    }
}

#[test]
fn a_column_that_first_appears_late_is_kept() {
    let folder = Folder::new();
    let early = format!("{{\"pad\":\"{}\"}}\n", "x".repeat(500)).repeat(3000);
    let source = folder.file("in.jsonl", early + "{\"late\":1}\n");
    import(&[source], &folder.path("t"), WriteOptions::default().sort_by(["late"])).unwrap();
    assert_eq!(sorted_rows(&folder.path("t"))[3000], "∅|1");

    for file in 0..6 {
        folder.file(&format!("many/{file}.csv"), if file < 5 { "a\n1\n" } else { "a,b\n2,x\n" });
    }
    append(folder.path("many"), &folder.path("u")).unwrap();
    assert_eq!(sorted_rows(&folder.path("u"))[4..], ["1|∅", "2|x"]);
}

#[test]
fn appending_checks_the_schema() {
    for format in [Format::Delta, Format::Hive] {
        let folder = Folder::new();
        let target = Target::new(folder.path("t")).unwrap().with_format(format);
        let load = |text: &str, options| {
            let import = Import::new([folder.file("in.csv", text)], &target);
            block_on(import.write_options(options).into_future())
        };
        load("id,name\n1,a\n", WriteOptions::default()).unwrap();
        assert_fails(
            load("id,name\nx,b\n", WriteOptions::default()),
            &["line 2", "`id`", "bigint", "string"],
        );
        assert_fails(
            load("id,extra\n2,1.5\n", WriteOptions::default()),
            &["`extra`", "--evolve-schema"],
        );
        load("id,extra\n2,1.5\n", WriteOptions::default().evolve_schema(true)).unwrap();
        assert_eq!(sorted_rows(&folder.path("t")), ["1|a|∅", "2|∅|1.5"]);
    }
}

#[test]
fn overwriting_all_or_part() {
    let folder = Folder::new();
    let table = folder.path("t");
    let load =
        |text: &str, options| import(&[folder.file("in.csv", text)], &table, options).unwrap();
    load("id,p\n1,a\n2,b\n", WriteOptions::default().partition_by(["p"]));
    let only_b = Mode::ReplaceWhere(Predicate::parse("p = 'b'").unwrap());
    load("id,p\n3,b\n", WriteOptions::default().mode(only_b));
    assert_eq!(sorted_rows(&table), ["1|a", "3|b"]);
    load("id,p\nx,c\n", WriteOptions::default().mode(Mode::Overwrite).replace_schema(true));
    assert_eq!(sorted_rows(&table), ["x|c"]);
}

#[test]
fn a_malformed_last_line_leaves_the_target_as_it_was() {
    let folder = Folder::new();
    let (good, bad) = (
        folder.file("good.csv", "id,pad,v\n1,x,1\n"),
        folder.file("bad.csv", ending_in("1", "1,2")),
    );
    for name in ["t", "t.parquet"] {
        let target = folder.path(name);
        for exists in [false, true] {
            if exists {
                append(good.clone(), &target).unwrap();
            }
            let before = tree(&folder.path(""));
            let options = WriteOptions::default().mode(Mode::Overwrite).row_group_rows(1000);
            assert_fails(
                import(std::slice::from_ref(&bad), &target, options),
                &["bad.csv: line 12001"],
            );
            assert_eq!(tree(&folder.path("")), before);
        }
        assert_eq!(sorted_rows(&target), ["1|x|1"]);
    }
}

#[test]
fn a_source_is_not_taken_for_a_forgotten_target() {
    let folder = Folder::new();
    for name in ["b.csv", "b.txt"] {
        let (a, b) = (folder.file("a.csv", "id\n1\n"), folder.file(name, "id\n2\n"));
        let result = import(&[a], &b, WriteOptions::default().mode(Mode::Overwrite));
        assert_fails(result, &[name, "looks like a source"]);
        assert_eq!(fs::read_to_string(b).unwrap(), "id\n2\n");
    }
}

#[test]
fn a_table_is_read_through_its_log_and_never_as_files() {
    let folder = Folder::new();
    let table = folder.path("lake/t");
    append(folder.file("old.csv", "id\n1\n"), &table).unwrap();
    import(
        &[folder.file("new.csv", "id\n2\n")],
        &table,
        WriteOptions::default().mode(Mode::Overwrite),
    )
    .unwrap();
    append(table.clone(), &table).unwrap();
    assert_eq!(sorted_rows(&table), ["2", "2"]);
    for source in ["lake", "lake/**/*.parquet"] {
        assert_fails(read_path(folder.path(source)), &["lake/t", "this table lies among"]);
    }
}

#[test]
fn progress_counts_rows_and_bytes() {
    let folder = Folder::new();
    let text = ending_in("1", "x");
    let import = Import::new([folder.file("in.csv", &text)], folder.path("t"));
    let progress = import.progress();
    block_on(import.into_future()).unwrap();
    assert_eq!((progress.phase(), progress.rows()), (Phase::Committing, LONG_ROWS as u64));
    assert_eq!(
        (progress.bytes(), progress.total_bytes()),
        (text.len() as u64, Some(text.len() as u64))
    );
}
