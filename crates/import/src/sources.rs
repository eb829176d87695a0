//! Opens sources of any kind, and gives their rows one schema.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_schema::Schema;
use lakebed_core::{Error, Result};

use crate::input::find::{Finder, Found};
use crate::text::Plan;
use crate::{InputFormat, Phase, Progress, ReadOptions, Rows, thread};

/// Reads `sources` as batches. Text is read as the types that `known` gives its columns, and other
/// columns get the narrowest type that holds all their values.
///
/// # Errors
/// `NotFound` for a missing source, and `InvalidInput`, naming the file and line, for text that is
/// malformed or ambiguous.
pub async fn read(
    sources: impl IntoIterator<Item: Into<PathBuf>>,
    known: &Schema,
    options: ReadOptions,
) -> Result<Rows> {
    let sources: Vec<PathBuf> = sources.into_iter().map(Into::into).collect();
    let (progress, known) = (Progress::default(), known.fields().clone());
    let (inputs, plan, mut notes) = thread::run(&progress, {
        let (progress, options) = (progress.clone(), options.clone());
        move || {
            let mut finder = Finder::new(&options, &progress);
            sources.iter().try_for_each(|source| finder.add_local(source))?;
            let inputs = finder.found.into_iter().map(|found| match found {
                Found::File(input) if input.format.is_text() => Ok(input),
                Found::File(input) => Err(not_text(&input.name, Some(input.format))),
                Found::Target(name) => Err(not_text(&name, None)),
            });
            let inputs = inputs.collect::<Result<Vec<_>>>()?;
            progress.set_total_bytes(inputs.iter().map(|input| input.size).sum());
            progress.enter(Phase::Inferring);
            let plan = Plan::infer(&inputs, &known, &options, false)?;
            Ok((inputs, Arc::new(plan), finder.notes))
        }
    })
    .await?;
    notes.extend_from_slice(&plan.notes);
    let schema = plan.schema.clone();
    let batches = thread::stream(options.blocks_at_once(), move || {
        let batches = plan.batches(inputs, options);
        batches
            .inspect(move |batch| progress.add_rows(batch.as_ref().map_or(0, |it| it.num_rows())))
    })?;
    Ok(Rows { schema, notes, batches })
}

fn not_text(name: &str, format: Option<InputFormat>) -> Error {
    let kind = format.map_or("a table".into(), |format| format!("{format:?}"));
    Error::unsupported(format!("reading {kind} is not supported")).context(name)
}
