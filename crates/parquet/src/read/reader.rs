//! The blocking reader.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use lakebed_core::{ColumnPath, Context, Limits, Predicate, Result};

use super::source::Input;
use super::{Batches, RowSelection, ScanOptions, ScanPlan, Source};
use crate::anatomy::Anatomy;
use crate::{Metadata, Tail};

/// An open Parquet file. It is cheap to clone, and any number of scans can run on it at once.
///
/// See the [crate's example](crate).
#[derive(Clone)]
pub struct Reader {
    source: Arc<dyn Source>,
    metadata: Arc<Metadata>,
}

impl Reader {
    /// Opens a file and reads its footer.
    ///
    /// # Errors
    ///
    /// `NotFound` if there is no such file, and those of [`Metadata::from_tail`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        Self::new(&name, File::open(path).context(|| &name)?)
    }

    /// Reads the footer of `source`, such as a `File` or `Bytes`, which errors will call `name`.
    ///
    /// # Errors
    ///
    /// Those of [`Metadata::from_tail`].
    pub fn new(name: &str, source: impl Source + 'static) -> Result<Self> {
        Self::with_limits(name, source, &Limits::default())
    }

    /// As [`new`](Self::new), with other limits than the default on what the file may ask of us.
    ///
    /// # Errors
    ///
    /// Those of [`Metadata::from_tail`].
    pub fn with_limits(name: &str, source: impl Source + 'static, limits: &Limits) -> Result<Self> {
        let size = source.size().context(|| name)?;
        let mut length = 0;
        loop {
            let tail = source.read(size - length..size).context(|| name)?;
            match Metadata::from_tail(name, tail, size, limits)? {
                Tail::Complete(metadata) => {
                    return Ok(Self { source: Arc::new(source), metadata: Arc::new(metadata) });
                }
                Tail::Incomplete { needed } if needed > length => length = needed,
                Tail::Incomplete { .. } => return Err(super::source::cut_short().context(name)),
            }
        }
    }

    /// The footer.
    pub fn metadata(&self) -> &Arc<Metadata> {
        &self.metadata
    }

    /// The columns, as Arrow types.
    pub fn schema(&self) -> &SchemaRef {
        self.metadata.schema()
    }

    /// Starts a scan, by default of all columns and rows.
    pub fn scan(&self) -> Scan {
        Scan { reader: self.clone(), options: ScanOptions::default() }
    }

    /// Describes the file down to its pages, which takes reading each page's header.
    ///
    /// # Errors
    ///
    /// `Corrupt` if the footer or a page header is damaged.
    pub fn anatomy(&self) -> Result<Anatomy> {
        let input = Input::Pulled(self.source.clone(), Arc::default());
        Anatomy::read(&self.metadata, |range| super::PageStream::new(input.clone(), range))
            .context(|| &self.metadata.name)
    }
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Reader").field(&self.metadata).finish()
    }
}

/// A scan being set up. Iterate over it, or call [`batches`](Self::batches).
#[derive(Clone, Debug)]
#[must_use = "a scan reads nothing until it is iterated"]
pub struct Scan {
    reader: Reader,
    options: ScanOptions,
}

macro_rules! forward {
    ($($method:ident($argument:ident: $type:ty);)*) => {$(
        #[doc = concat!("See [`ScanOptions::", stringify!($method), "`].")]
        pub fn $method(self, $argument: $type) -> Self {
            Self { options: self.options.$method($argument), ..self }
        }
    )*};
}

impl Scan {
    forward! {
        select(columns: impl IntoIterator<Item: Into<ColumnPath>>);
        filter(predicate: Predicate);
        rows(rows: RowSelection);
        row_positions(name: impl Into<String>);
        read_as(schema: SchemaRef);
        batch_rows(rows: usize);
        batch_bytes(bytes: usize);
        threads(threads: usize);
    }

    /// Starts reading. The result also tells the batches' schema, and what was skipped.
    ///
    /// # Errors
    ///
    /// Those of [`ScanPlan::new`].
    pub fn batches(self) -> Result<Batches> {
        Ok(Batches::new(ScanPlan::new(self.reader.metadata, &self.options)?, self.reader.source))
    }
}

/// A scan that cannot start yields its error as the only item.
impl IntoIterator for Scan {
    type Item = Result<RecordBatch>;
    type IntoIter = Box<dyn Iterator<Item = Self::Item> + Send>;

    fn into_iter(self) -> Self::IntoIter {
        match self.batches() {
            Ok(batches) => Box::new(batches),
            Err(error) => Box::new(std::iter::once(Err(error))),
        }
    }
}
