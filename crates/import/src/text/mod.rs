//! CSV and JSON files as batches.
//!
//! One thread decodes files and cuts them into blocks of whole records. Any thread then splits a
//! block into cells, and either profiles them, to infer types, or builds a batch of planned types.

mod build;
mod cell;
mod csv;
mod decoded;
mod files;
mod json;
mod nested;
mod plan;
mod profile;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{Schema, SchemaRef};
use lakebed_core::{Error, Result};

use self::cell::{Cell, Flaw, Kind, Member, Scratch};
use self::files::Blocks;
use self::plan::{Basis, Columns, Planner};
use self::profile::Fields;
use crate::input::{Folder, Input};
use crate::names::Names;
use crate::parallel::map_in_order;
use crate::rows::Failure;
use crate::values::class::Style;
use crate::{InputFormat, ReadOptions};

/// Null in a CSV column of any type, as in MySQL, PostgreSQL and Hive.
pub(crate) const NULL_CELL: &str = "\\N";
const BLOCK_BYTES: usize = 1 << 20;
/// The sample is the first block of this many files.
const SAMPLED_FILES: usize = 4;

/// How much of the input types are inferred from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    Sample,
    All,
}

/// The types and spellings of the columns of some text files.
pub(crate) struct Plan {
    pub schema: SchemaRef,
    /// Whether some of the input had no say in it.
    is_sampled: bool,
    /// Whether the rest of the input may bring a column, or a column's first value.
    pub lacks_columns: bool,
    /// The names in `--types` that met a column.
    pub declared: Vec<String>,
    pub notes: Vec<String>,
    columns: Columns,
    /// The known columns, then every header's.
    names: Names,
    known_names: Vec<String>,
}

impl Plan {
    /// Columns that are `known` keep their types.
    pub fn infer(
        inputs: Vec<Input>,
        known: &arrow_schema::Fields,
        options: &ReadOptions,
        extent: Extent,
    ) -> Result<Self, Failure> {
        let names = Names::of(known);
        let known_names = names.list().to_vec();
        let has_json = inputs.iter().any(|input| input.format == InputFormat::Json);
        let sees_every_header = inputs.len() <= SAMPLED_FILES && !has_json;
        let mut blocks = Blocks::new(inputs, names, &known_names, options);
        if extent == Extent::Sample {
            blocks.only_first_blocks(SAMPLED_FILES);
        }
        let mut fields = Fields::default();
        let profile = |block: Block| block.profile(options);
        for block in map_in_order(&mut blocks, options.blocks_at_once(), profile) {
            fields.merge(block?);
            let limit = options.limits.columns;
            if fields.list.len() > limit {
                let cause = format!("the input has more than the limit of {limit} columns");
                return Err(Error::limit_exceeded(cause).into());
            }
        }
        let is_sampled = !blocks.saw_everything();
        let mut planner = Planner::new(options, !is_sampled);
        let columns =
            planner.plan(fields, known).map_err(|error| Failure::new(error, is_sampled))?;
        let (names, mut notes) = blocks.finish();
        notes.append(&mut planner.notes);
        let (schema, declared) = (Arc::new(Schema::new(columns.fields())), planner.applied);
        let has_unseen = columns.list.iter().any(|column| column.basis == Basis::Unseen);
        let lacks_columns = is_sampled && (has_unseen || !sees_every_header);
        Ok(Self { schema, is_sampled, lacks_columns, declared, notes, columns, names, known_names })
    }

    /// The rows of `inputs`, which are some of the files that the plan was made for.
    pub fn batches(
        self: Arc<Self>,
        inputs: Vec<Input>,
        options: Arc<ReadOptions>,
    ) -> impl Iterator<Item = Result<RecordBatch, Failure>> {
        let blocks = Blocks::new(inputs, self.names.clone(), &self.known_names, &options);
        let blocks =
            blocks.spreading_into(self.columns.count()).map(|block| block.map_err(Failure::Other));
        map_in_order(blocks, options.blocks_at_once(), move |block| block.batch(&self, &options))
    }
}

/// Where cells come from, and how they may be spelled there.
struct Origin<'a> {
    file: &'a str,
    first_line: u64,
    style: Style<'a>,
    options: &'a ReadOptions,
}

impl Origin<'_> {
    fn place(&self, line: u32) -> String {
        format!("{}: line {}", self.file, self.first_line + u64::from(line))
    }

    fn locate(&self, flaw: Flaw) -> Error {
        flaw.at(self.file, self.first_line)
    }
}

/// Whole records of one file.
struct Block {
    input: Input,
    first_line: u64,
    text: String,
    shape: Shape,
}

enum Shape {
    Csv(Arc<csv::Layout>),
    Json(Vec<Range<usize>>),
}

impl Block {
    fn profile(&self, options: &ReadOptions) -> Result<Fields> {
        self.with_members(options, |members, _, origin| {
            Fields::of(members, origin).map_err(|flaw| origin.locate(flaw))
        })
    }

    fn batch(&self, plan: &Plan, options: &ReadOptions) -> Result<RecordBatch, Failure> {
        self.with_members(options, |members, rows, origin| {
            let arrays = plan.columns.build(members, rows, origin);
            let arrays =
                arrays.map_err(|flaw| Failure::new(origin.locate(flaw), plan.is_sampled))?;
            let rows = RecordBatchOptions::new().with_row_count(Some(rows));
            Ok(RecordBatch::try_new_with_options(plan.schema.clone(), arrays, &rows)
                .map_err(Error::from)?)
        })
    }

    /// Gives `work` the block's cells by column, and its number of rows.
    fn with_members<T, E: From<Error>>(
        &self,
        options: &ReadOptions,
        work: impl FnOnce(&[Member], usize, &Origin) -> Result<T, E>,
    ) -> Result<T, E> {
        let semicolons = matches!(&self.shape, Shape::Csv(layout) if layout.has_semicolons());
        let style = Style { semicolons, date_format: options.date_format.as_deref() };
        let origin = Origin { file: &self.input.name, first_line: self.first_line, style, options };
        let (records, mut scratch);
        let (mut members, rows) = match &self.shape {
            Shape::Csv(layout) => {
                scratch = vec![0; self.text.len()];
                layout
                    .members(&self.text, &mut scratch, options)
                    .map_err(|flaw| origin.locate(flaw))?
            }
            Shape::Json(spans) => {
                records = json::records(&self.text, spans, &options.limits)
                    .map_err(|flaw| origin.locate(flaw))?;
                let objects = records.iter().map(|(text, line)| Cell {
                    text,
                    line: *line,
                    kind: Kind::Object,
                });
                let objects: Vec<Cell> = objects.collect();
                scratch = Scratch::room_for(&objects);
                let members = json::members(&objects, &mut scratch, options);
                (members.map_err(|flaw| origin.locate(flaw))?, objects.len())
            }
        };
        for Folder { name, value, .. } in self.input.partition.iter() {
            if !members.iter().any(|member| member.name.eq_ignore_ascii_case(name)) {
                let cell = value.as_deref().map_or(Cell::NULL, |text| Cell {
                    text,
                    line: 0,
                    kind: Kind::Bare,
                });
                members.push(Member {
                    name: name.clone(),
                    cells: vec![cell; rows],
                    ..Member::default()
                });
            }
        }
        work(&members, rows, &origin)
    }
}
