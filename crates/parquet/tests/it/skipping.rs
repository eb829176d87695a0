//! Whatever a scan skips, and however it cuts up its work, it gives the rows of a plain full scan.

use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};
use bytes::Bytes;
use fastrand::Rng;
use lakebed_parquet::{ColumnPath, RowSelection, ScanOptions, ScanPlan};

use crate::io::push;
use crate::random::{self, for_seeds, pick};
use crate::value::{Value, assert_same, rows, values};
use crate::{arrow_rs, collect, open, read, try_write};

#[test]
fn in_our_files() {
    for_seeds(120, |random| {
        let schema = random::schema(random);
        let batches = random::batches(random, &schema, 200);
        check_scans(&try_write(&batches, random::write_options(random)).unwrap(), random);
    });
}

#[test]
fn in_the_files_of_arrow_rs() {
    for_seeds(120, |random| check_scans(&arrow_rs::random_file(random).1, random));
}

fn check_scans(file: &Bytes, random: &mut Rng) {
    let whole = read(file).unwrap();
    for _ in 0..if whole.is_empty() { 0 } else { 5 } {
        check_scan(file, &whole, random);
    }
}

fn check_scan(file: &Bytes, whole: &[RecordBatch], random: &mut Rng) {
    let (reader, schema) = (open(file), whole[0].schema());
    let total = reader.metadata().rows() as usize;
    let depth = pick(random, &[0, 0, 1, 2]);
    let predicate =
        if random.u8(..6) == 0 { true.into() } else { random::predicate(random, whole, depth) };
    let selected = selection(random, total);
    let path = ColumnPath::new(pick(random, &random::struct_paths(schema.fields())));

    let filter = predicate.bind(&schema).unwrap();
    let matches = whole.iter().flat_map(|batch| Vec::from_iter(&filter.evaluate(batch).unwrap()));
    let kept: Vec<_> =
        matches.enumerate().filter(|&(row, it)| it && selected[row]).map(|it| it.0).collect();
    let keep = |all: Vec<Value>| Vec::from_iter(kept.iter().map(|&row| all[row].clone()));

    let selection =
        RowSelection::from_positions((0..total as u64).filter(|&row| selected[row as usize]));
    let (batch_rows, batch_bytes) =
        (pick(random, &[5, 64, 8192]), pick(random, &[0, 700, 1 << 25, 1 << 25]));
    println!("{predicate}, in batches of {batch_rows} rows and {batch_bytes} bytes");

    // All columns, from the blocking reader.
    let scan = reader.scan().filter(predicate.clone()).rows(selection.clone());
    let scan = scan.batch_rows(batch_rows).batch_bytes(batch_bytes).threads(random.usize(1..=3));
    let batches = collect(scan).unwrap();
    assert!(batches.iter().all(|batch| (1..=batch_rows).contains(&batch.num_rows())));
    assert_same(&rows(&batches), &keep(rows(whole)));

    // One column or field and the positions, from decoders that are given just what they ask for.
    let options = ScanOptions::default().select([&path]).row_positions("position");
    let options =
        options.filter(predicate).rows(selection).batch_rows(batch_rows).batch_bytes(batch_bytes);
    let (batches, _) = push(&ScanPlan::new(Arc::clone(reader.metadata()), &options).unwrap(), file);
    let of = |batches: &[RecordBatch], path: &ColumnPath| {
        Vec::from_iter(batches.iter().flat_map(|batch| values(&path.array(batch).unwrap())))
    };
    assert_same(&of(&batches, &path), &keep(of(whole, &path)));
    let positions = Int64Array::from_iter_values(kept.iter().map(|&row| row as i64));
    assert_same(&of(&batches, &"position".into()), &values(&positions));
}

/// All rows, or runs of them that are short or long.
fn selection(random: &mut Rng, total: usize) -> Vec<bool> {
    let Some([kept_run, skipped_run]) =
        pick(random, &[None, None, Some([2, 2]), Some([1, 60]), Some([50, 50])])
    else {
        return vec![true; total];
    };
    let mut is_kept = random.bool();
    let flags = (0..total).map(|_| {
        is_kept ^= random.u8(..if is_kept { kept_run } else { skipped_run }) == 0;
        is_kept
    });
    flags.collect()
}
