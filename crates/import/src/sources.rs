//! Opens sources of any kind, and gives their rows one schema.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Fields, Schema, SchemaRef};
use futures::{StreamExt, TryStreamExt, stream};
use lakebed::partition::{compute, conform, unite};
use lakebed_core::{ColumnPath, Context, Error, Result};
use tokio::runtime::Handle;

use crate::input::Input;
use crate::input::find::{Finder, Found};
use crate::names::Names;
use crate::rows::{Batches, Failure};
use crate::text::{Extent, Plan};
use crate::typed::Typed;
use crate::{Phase, Progress, ReadOptions, Rows, Source, thread};

/// Reads `sources` as batches of one schema, which has every column that any of them has.
///
/// CSV and JSON are read as the types that `known` gives their columns. Any other column of theirs
/// gets the narrowest type that holds all its values, which takes one pass before the rows come.
///
/// # Errors
/// `NotFound` for a missing source. `InvalidInput`, naming the file and line, for text that is
/// malformed or ambiguous, and naming the column where sources disagree on its type.
pub async fn read(
    sources: impl IntoIterator<Item: Into<Source>>,
    known: &Schema,
    options: ReadOptions,
) -> Result<Rows> {
    let sources = sources.into_iter().map(Into::into).collect();
    let sources = Sources::open(sources, options, Progress::default()).await?;
    Ok(sources.rows(known.fields(), Extent::All).await?)
}

/// Sources that are found and opened, and can be read any number of times.
pub(crate) struct Sources {
    parts: Vec<Part>,
    options: Arc<ReadOptions>,
    progress: Progress,
    notes: Vec<String>,
}

#[derive(Clone)]
enum Part {
    /// Neighbouring text files, which are parsed as one run of blocks.
    Text(Vec<Input>),
    Typed(Arc<Typed>),
}

impl Sources {
    pub async fn open(
        sources: Vec<Source>,
        options: ReadOptions,
        progress: Progress,
    ) -> Result<Self> {
        let (options, runtime) =
            (Arc::new(options), Handle::try_current().map_err(Error::invalid_input)?);
        thread::run(&progress.clone(), move || {
            let mut finder = Finder::new(&options, &progress, &runtime);
            sources.iter().try_for_each(|source| finder.add(source))?;
            let Finder { found, notes, .. } = finder;
            progress.set_total_bytes(found.iter().map(Found::size).sum());
            let mut parts = Vec::new();
            for found in found {
                match (found, parts.last_mut()) {
                    (Found::File(input), Some(Part::Text(run))) if input.format.is_text() => {
                        run.push(input)
                    }
                    (Found::File(input), _) if input.format.is_text() => {
                        parts.push(Part::Text(vec![input]))
                    }
                    (Found::File(input), _) => {
                        parts.push(Part::Typed(Typed::file(input, &options)?.into()))
                    }
                    (Found::Target(target), _) => {
                        parts.push(Part::Typed(
                            runtime.block_on(Typed::table(target, &options))?.into(),
                        ));
                    }
                }
            }
            Ok(Self { parts, options, progress, notes })
        })
        .await
    }

    /// The rows from the start, with the types of text inferred from `extent` of it.
    pub async fn rows(&self, known: &Fields, extent: Extent) -> Result<Rows, Failure> {
        if extent == Extent::All {
            self.progress.enter(Phase::Inferring);
        }
        let plan = Arc::new(self.plan_text(known, extent).await?);
        let schema = Arc::new(Schema::new(self.unite(|part| match part {
            Part::Text(_) => Some(&plan.schema),
            Part::Typed(typed) => Some(&typed.schema),
        })?));
        self.check(&schema, &plan).map_err(|error| Failure::new(error, plan.lacks_columns))?;
        let (lacks_columns, notes) = (plan.lacks_columns, [&self.notes[..], &plan.notes].concat());
        let (options, unified) = (self.options.clone(), schema.clone());
        let parts = stream::iter(self.parts.clone());
        let parts =
            parts.then(move |part| part.batches(plan.clone(), options.clone(), unified.clone()));
        Ok(Rows { schema, lacks_columns, notes, batches: parts.try_flatten().boxed() })
    }

    /// Text takes its types from the `known` columns, then from the sources that have types.
    async fn plan_text(&self, known: &Fields, extent: Extent) -> Result<Plan, Failure> {
        let (mut inputs, names) = (Vec::new(), Names::of(known));
        for part in &self.parts {
            if let Part::Text(run) = part {
                inputs.extend_from_slice(run);
            }
        }
        let typed = self.unite(|part| match part {
            Part::Text(_) => None,
            Part::Typed(typed) => Some(&typed.schema),
        })?;
        let further = typed.iter().filter(|field| names.find(field.name()).is_none());
        let (known, options) =
            (known.iter().chain(further).cloned().collect(), self.options.clone());
        thread::run(&self.progress, move || Plan::infer(inputs, &known, &options, extent)).await
    }

    fn unite<'a>(
        &'a self,
        schema_of: impl Fn(&'a Part) -> Option<&'a SchemaRef>,
    ) -> Result<Fields> {
        let mut schemas =
            self.parts.iter().filter_map(|part| Some((part, schema_of(part)?.fields())));
        let Some((_, first)) = schemas.next() else { return Ok(Fields::empty()) };
        schemas.try_fold(first.clone(), |all, (part, fields)| {
            Ok(unite(&all, fields).context(|| part.name())?.into())
        })
    }

    /// Refuses input with no columns, and a declared type that has met no column.
    fn check(&self, schema: &Schema, plan: &Plan) -> Result<()> {
        if schema.fields().is_empty() {
            let place = self.parts.first().map_or("the list of sources", Part::name);
            return Err(Error::invalid_input("is empty, or has no columns").context(place));
        }
        let names = Names::of(schema.fields());
        let mut declared = self.options.types.iter().map(|(name, _)| name);
        let Some(name) =
            declared.find(|name| names.find(name).is_none() && !plan.declared.contains(name))
        else {
            return Ok(());
        };
        ColumnPath::resolve(name, schema).context(|| "--types")?;
        Err(Error::invalid_input(format!(
            "--types: `{name}` lies inside a column; give the type of the whole column"
        )))
    }
}

impl Part {
    fn name(&self) -> &str {
        match self {
            Self::Text(run) => &run[0].name,
            Self::Typed(typed) => &typed.name,
        }
    }

    async fn batches(
        self,
        plan: Arc<Plan>,
        options: Arc<ReadOptions>,
        schema: SchemaRef,
    ) -> Result<Batches, Failure> {
        Ok(match self {
            Self::Text(run) => thread::stream(options.blocks_at_once(), move || {
                plan.batches(run, options).map(move |batch| Ok(conform(&batch?, &schema)?))
            })?,
            Self::Typed(typed) => {
                let batches = typed.batches(&options).await?;
                let convert = move |batch: RecordBatch| {
                    let (typed, schema) = (typed.clone(), schema.clone());
                    compute(move || {
                        conform(&typed.convert(batch)?, &schema).context(|| &typed.name)
                    })
                };
                batches.and_then(convert).err_into().boxed()
            }
        })
    }
}
