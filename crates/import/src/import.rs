//! Loads sources into a target, as one commit.

use arrow_schema::Fields;
use futures::TryStreamExt;
use futures::future::BoxFuture;
use lakebed::{Committed, Format, IntoTarget, Mode, Table, Target, WriteOptions, Writer};
use lakebed_core::{Error, Result};

use crate::input::format_by_name;
use crate::rows::Failure;
use crate::sources::Sources;
use crate::text::Extent;
use crate::{InputFormat, Phase, Progress, ReadOptions, Rows, Source};

/// Reading gets this fraction of the memory, and writing the rest.
const READING_SHARE: usize = 4;

/// Loads sources into a table, a Hive folder or a Parquet file, when awaited.
///
/// A target that does not exist is made. If the import fails, or is dropped before
/// [`Phase::Committing`], the target is left as it was. The [crate's page](crate) has an example.
///
/// # Errors
/// Those of [`read`](crate::read) and of [`Target::writer`], and `InvalidInput`, naming the column
/// and both types, for values that the target's column cannot hold.
#[derive(Debug)]
#[must_use = "an import does nothing until it is awaited"]
pub struct Import {
    sources: Vec<Source>,
    target: Result<Target>,
    read: ReadOptions,
    write: WriteOptions,
    progress: Progress,
}

/// What an import did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Imported {
    /// The commit, with the rows and files that it added.
    pub committed: Committed,
    /// What the user should know about how the input was taken, such as a title that was skipped.
    pub notes: Vec<String>,
}

impl Import {
    /// An import that appends `sources` to `target`.
    pub fn new(sources: impl IntoIterator<Item: Into<Source>>, target: impl IntoTarget) -> Self {
        let sources = sources.into_iter().map(Into::into).collect();
        let (read, write, progress) = Default::default();
        Self { sources, target: target.into_target(), read, write, progress }
    }

    /// Says how to read the sources.
    pub fn read_options(self, read: ReadOptions) -> Self {
        Self { read, ..self }
    }

    /// Says how to write the target. The memory of its resources bounds the whole import.
    pub fn write_options(self, write: WriteOptions) -> Self {
        Self { write, ..self }
    }

    /// A view of how far the import has come, which stays live while it runs.
    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    async fn run(self) -> Result<Imported> {
        let Self { sources, target, read, mut write, progress } = self;
        let target = target?;
        let reading = write.resources.memory / READING_SHARE;
        write.resources.memory -= reading;
        let known = kept_columns(&target, &write).await?;
        let sources = Sources::open(sources, read.memory(reading), progress.clone()).await?;

        // The start of the input nearly always settles its types, which saves a pass over the rest.
        let attempt = async |extent| {
            let mut rows = sources.rows(&known, extent).await?;
            let writer = write_all(&mut rows, &target, write.clone(), &progress).await?;
            Ok::<_, Failure>((writer, rows.notes))
        };
        let (mut writer, notes) = match attempt(Extent::Sample).await {
            Err(Failure::Misfit(_)) => attempt(Extent::All).await?,
            first => first?,
        };
        progress.enter(Phase::Finishing);
        writer.finish().await?;
        progress.enter(Phase::Committing);
        Ok(Imported { committed: writer.commit().await?, notes })
    }
}

impl IntoFuture for Import {
    type Output = Result<Imported>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

/// The columns of the target that will still be there, with their types, after the write.
async fn kept_columns(target: &Target, options: &WriteOptions) -> Result<Fields> {
    let format = target.detect().await?;
    if matches!(format, None | Some(Format::Parquet))
        && is_rather_a_source(target, format.is_some()).await
    {
        let cause =
            "looks like a source, but the target must be a table, a folder or a Parquet file";
        return Err(Error::invalid_input(cause).context(target));
    }
    match format {
        None | Some(Format::Parquet) => Ok(Fields::empty()),
        Some(Format::Hive) if options.mode == Mode::Overwrite => Ok(Fields::empty()),
        Some(_) if options.replace_schema => Ok(Fields::empty()),
        Some(_) => Ok(Table::open(target).await?.schema().await?.fields().clone()),
    }
}

/// With the target forgotten, as in `import *.csv`, the last source would be taken for it.
async fn is_rather_a_source(target: &Target, is_file: bool) -> bool {
    match target.location().and_then(|location| format_by_name(location.name())) {
        Some(format) => !matches!(format, Ok(InputFormat::Parquet)),
        None => is_file && target.format().is_none() && Table::open(target).await.is_err(),
    }
}

async fn write_all(
    rows: &mut Rows,
    target: &Target,
    options: WriteOptions,
    progress: &Progress,
) -> Result<Writer, Failure> {
    // The options may name a column that the sample has not met.
    let refused = |error| Failure::new(error, rows.lacks_columns);
    let mut writer = target.writer(rows.schema(), options).await.map_err(refused)?;
    progress.enter(Phase::Writing);
    while let Some(batch) = rows.batches.try_next().await? {
        progress.add_rows(batch.num_rows());
        writer.write(batch).await?;
    }
    Ok(writer)
}
