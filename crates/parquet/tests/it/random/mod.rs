//! Seeded random schemas, arrays, writer options and filters.

mod arrays;
mod filters;
mod options;
mod types;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
use fastrand::Rng;

pub use arrays::array;
pub use filters::{predicate, struct_paths};
pub use options::{CODECS, ENCODINGS, arrow_rs_properties, write_options};
pub use types::{field, leaf_types};

/// Runs `check` on `count` seeds. `LAKEBED_SEEDS=100..5000` picks others.
pub fn for_seeds(count: u64, check: impl Fn(&mut Rng)) {
    let chosen = std::env::var("LAKEBED_SEEDS").ok().map(|text| {
        let (start, end) = text.split_once("..").expect("a range such as 100..5000");
        start.parse().unwrap()..end.parse().unwrap()
    });
    for seed in chosen.unwrap_or(0..count) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| check(&mut Rng::with_seed(seed)))) {
            eprintln!("to see this case alone, set LAKEBED_SEEDS={seed}..{}", seed + 1);
            resume_unwind(panic);
        }
    }
}

/// One to four columns, of which about half are nested.
pub fn schema(random: &mut Rng) -> SchemaRef {
    let columns = (0..random.usize(1..=4)).map(|index| {
        let depth = random.usize(0..=3);
        field(random, &format!("c{index}"), depth)
    });
    Arc::new(Schema::new(Vec::from_iter(columns)))
}

/// One to three batches, each of up to `most_rows` rows.
pub fn batches(random: &mut Rng, schema: &SchemaRef, most_rows: usize) -> Vec<RecordBatch> {
    let batches = (0..random.usize(1..=3)).map(|_| {
        let rows = if random.u8(..8) == 0 { random.usize(..3) } else { random.usize(..=most_rows) };
        let columns = schema.fields().iter().map(|field| array(random, field, rows));
        RecordBatch::try_new(schema.clone(), columns.collect()).unwrap()
    });
    batches.collect()
}

pub fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}
