//! Cuts one file after another into blocks.

use std::sync::Arc;

use lakebed_core::Result;

use super::csv::Layout;
use super::decoded::Decoded;
use super::json::Splitter;
use super::{Block, Shape};
use crate::input::Input;
use crate::names::Names;
use crate::{InputFormat, ReadOptions};

const BLOCK_VALUES: usize = 1 << 19;

pub(super) struct Blocks {
    inputs: std::vec::IntoIter<Input>,
    current: Option<Open>,
    options: ReadOptions,
    /// Headers take the spelling that their names first had.
    names: Names,
    /// For files without a header.
    default_names: Vec<String>,
    most_records: usize,
    sampling: bool,
    skipped_some: bool,
    notes: Vec<String>,
}

struct Open {
    input: Input,
    file: Decoded,
    cutter: Cutter,
}

enum Cutter {
    Csv(Arc<Layout>),
    Json(Splitter),
}

impl Blocks {
    pub fn new(
        inputs: Vec<Input>,
        names: Names,
        default_names: &[String],
        options: &ReadOptions,
    ) -> Self {
        Self {
            inputs: inputs.into_iter(),
            current: None,
            options: options.clone(),
            names,
            default_names: default_names.to_vec(),
            most_records: usize::MAX,
            sampling: false,
            skipped_some: false,
            notes: Vec::new(),
        }
    }

    /// Stops after one block of each of the first `files` files.
    pub fn only_first_blocks(&mut self, files: usize) {
        self.sampling = true;
        self.skipped_some = self.inputs.len() > files;
        self.inputs = self.inputs.by_ref().take(files).collect::<Vec<_>>().into_iter();
    }

    /// Keeps blocks short enough to spread into `columns` columns: a JSON record may be far smaller
    /// than its row, which has a null for every key that it lacks.
    pub fn spreading_into(self, columns: usize) -> Self {
        Self { most_records: (BLOCK_VALUES / columns.max(1)).max(1), ..self }
    }

    pub fn saw_everything(&self) -> bool {
        !self.skipped_some
    }

    /// The names met, and what the user should know about how the files were read.
    pub fn finish(self) -> (Names, Vec<String>) {
        (self.names, self.notes)
    }

    fn open(&mut self, input: Input) -> Result<Open> {
        let mut file =
            Decoded::new(input.name.clone(), input.open()?, self.options.text_encoding());
        if input.format == InputFormat::Json {
            return Ok(Open { input, file, cutter: Cutter::Json(Splitter::Start) });
        }
        let delimiter =
            self.options.delimiter.or((input.format == InputFormat::Tsv).then_some(b'\t'));
        let mut layout = Layout::read(
            &mut file,
            delimiter,
            &self.default_names,
            &self.options,
            &mut self.notes,
        )?;
        let written: Vec<&str> =
            layout.headings.iter().map(|heading| heading.name.as_str()).collect();
        let positions = self.names.unite(&written);
        for (heading, position) in layout.headings.iter_mut().zip(positions) {
            heading.name.clone_from(&self.names.list()[position]);
        }
        Ok(Open { input, file, cutter: Cutter::Csv(Arc::new(layout)) })
    }

    /// Every file gives at least one block, so that a header alone still names its columns.
    fn cut(&mut self, mut open: Open) -> Result<Block> {
        let first_line = open.file.line;
        let (text, shape) = match &mut open.cutter {
            Cutter::Csv(layout) => {
                (layout.cut(&mut open.file, &self.options)?, Shape::Csv(layout.clone()))
            }
            Cutter::Json(splitter) => {
                let (text, records) =
                    splitter.cut(&mut open.file, &self.options.limits, self.most_records)?;
                (text, Shape::Json(records))
            }
        };
        let block = Block { input: open.input.clone(), first_line, text, shape };
        let has_more = !(open.file.ended && open.file.text.is_empty());
        self.skipped_some |= has_more && self.sampling;
        self.current = (has_more && !self.sampling).then_some(open);
        Ok(block)
    }
}

impl Iterator for Blocks {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Self::Item> {
        let open = match self.current.take() {
            Some(open) => Ok(open),
            None => self.inputs.next().map(|input| self.open(input))?,
        };
        Some(open.and_then(|open| self.cut(open)))
    }
}
