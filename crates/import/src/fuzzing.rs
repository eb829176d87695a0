//! Entry points for `fuzz/`.

use std::sync::Arc;

use arrow_schema::Fields;

use crate::input::Input;
use crate::text::{Extent, Plan};
use crate::{InputFormat, ReadOptions};

/// Reads `bytes` as CSV.
pub fn csv(bytes: &[u8]) {
    text(bytes, InputFormat::Csv);
}

/// Reads `bytes` as JSON.
pub fn json(bytes: &[u8]) {
    text(bytes, InputFormat::Json);
}

fn text(bytes: &[u8], format: InputFormat) {
    let options = Arc::new(ReadOptions::default().format(format));
    let Ok(input) = Input::piped(bytes.to_vec(), &options) else { return };
    if let Ok(plan) = Plan::infer(vec![input.clone()], &Fields::empty(), &options, Extent::All) {
        Arc::new(plan).batches(vec![input], options).for_each(drop);
    }
}
