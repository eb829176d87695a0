//! Loading a task's deletes. A delete file is read once, however many tasks name it.

use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::{DataType, Field, Schema};
use foldhash::HashMap;
use futures::TryStreamExt;
use futures::future::try_join_all;
use lakebed_core::{Context, Error, Result};
use lakebed_parquet::{FIELD_ID_KEY, RowSelection};
use roaring::RoaringTreemap;
use tokio::sync::{OnceCell, Semaphore};

use super::equality::KeySet;
use super::{Deletes, Plan, Query, ScanSpec, ScanTask};
use crate::runtime::{compute, lock};
use crate::store::Counters;
use crate::{ColumnMapping, Location, Resources};

const FILES_AT_ONCE: usize = 8;

/// The deleted positions of each data file that a position delete file names.
type PositionFile = HashMap<String, RoaringTreemap>;

/// The delete files of one scan.
pub(super) struct DeleteFiles {
    root: Location,
    resources: Resources,
    io: Arc<Counters>,
    reading: Semaphore,
    positions: Shared<PositionFile>,
    keys: Shared<KeySet>,
}

/// By path: how many more tasks will ask for a file, and its contents once one has.
struct Shared<T>(Mutex<HashMap<String, (usize, Cell<T>)>>);
type Cell<T> = Arc<OnceCell<Arc<T>>>;

/// What one task leaves out.
#[derive(Default)]
pub(super) struct Deleted {
    pub positions: RoaringTreemap,
    pub keys: Vec<Arc<KeySet>>,
    only: Option<RoaringTreemap>,
}

impl DeleteFiles {
    pub fn new(
        root: &Location,
        tasks: &[ScanTask],
        resources: &Resources,
        io: Arc<Counters>,
    ) -> Self {
        let (positions, keys) = (Shared(Mutex::default()), Shared(Mutex::default()));
        for deletes in tasks.iter().flat_map(|task| &task.deletes) {
            match deletes {
                Deletes::Bitmap(_) => {}
                Deletes::Positions { path, .. } => positions.expect(path),
                Deletes::Equality { path, .. } => keys.expect(path),
            }
        }
        let resources = resources.clone().with_memory(resources.memory / FILES_AT_ONCE);
        Self {
            root: root.clone(),
            resources,
            io,
            reading: Semaphore::new(FILES_AT_ONCE),
            positions,
            keys,
        }
    }

    pub async fn load(&self, task: &ScanTask) -> Result<Deleted> {
        let mut all = Deleted::default();
        for one in try_join_all(task.deletes.iter().map(|deletes| self.load_one(deletes))).await? {
            all.positions |= one.positions;
            all.keys.extend(one.keys);
        }
        if let Some(bitmap) = &task.only {
            all.only = Some(bitmap.load_counted(&self.root, &self.io).await?);
        }
        Ok(all)
    }

    async fn load_one(&self, deletes: &Deletes) -> Result<Deleted> {
        let mut deleted = Deleted::default();
        match deletes {
            Deletes::Bitmap(bitmap) => {
                deleted.positions = bitmap.load_counted(&self.root, &self.io).await?
            }
            Deletes::Positions { path, size, data_file } => {
                let read = || {
                    self.read(
                        path,
                        *size,
                        position_columns(),
                        PositionFile::default(),
                        add_positions,
                    )
                };
                let file = self.positions.take(path).get_or_try_init(read).await?.clone();
                deleted.positions = file.get(data_file).cloned().unwrap_or_default();
            }
            Deletes::Equality { path, size, keys } => {
                let read = || async {
                    self.read(
                        path,
                        *size,
                        (**keys).clone(),
                        KeySet::new(keys.clone())?,
                        KeySet::add,
                    )
                    .await
                };
                deleted.keys.push(self.keys.take(path).get_or_try_init(read).await?.clone());
            }
        }
        Ok(deleted)
    }

    /// Adds each batch of a delete file to `contents`.
    async fn read<T: Send + 'static>(
        &self,
        path: &str,
        size: u64,
        columns: ColumnMapping,
        mut contents: T,
        add: fn(&mut T, &RecordBatch) -> Result<()>,
    ) -> Result<Arc<T>> {
        let _permit = self.reading.acquire().await;
        let spec = ScanSpec::new(columns, &Query::default())?;
        let plan = Plan::new(
            self.root.clone(),
            spec.schema().clone(),
            vec![ScanTask::new(&spec, path, size)],
        );
        let mut batches = plan.scan().resources(self.resources.clone()).stream();
        while let Some(batch) = batches.try_next().await.context(|| "delete file")? {
            let added = compute(move || add(&mut contents, &batch).map(|()| contents)).await;
            contents = added.context(|| format!("delete file {path}"))?;
        }
        self.io.add(batches.monitor().io.get());
        Ok(Arc::new(contents))
    }
}

impl<T> Shared<T> {
    fn expect(&self, path: &str) {
        lock(&self.0).entry(path.to_owned()).or_default().0 += 1;
    }

    /// The last task to ask takes the contents with it, so they are freed when it ends.
    fn take(&self, path: &str) -> Cell<T> {
        let mut files = lock(&self.0);
        match files.get_mut(path) {
            Some((tasks @ 2.., cell)) => {
                *tasks -= 1;
                cell.clone()
            }
            _ => files.remove(path).unwrap_or_default().1,
        }
    }
}

fn position_columns() -> ColumnMapping {
    let field = |name, data_type, id: &str| {
        Field::new(name, data_type, false).with_metadata([(FIELD_ID_KEY.to_owned(), id.to_owned())])
    };
    let fields = vec![
        field("file_path", DataType::Utf8View, "2147483546"),
        field("pos", DataType::Int64, "2147483545"),
    ];
    ColumnMapping::new(Arc::new(Schema::new(fields))).by_id()
}

fn add_positions(file: &mut PositionFile, batch: &RecordBatch) -> Result<()> {
    let paths = batch.column(0).as_string_view();
    let positions = batch.column(1).as_primitive::<Int64Type>().values();
    let mut start = 0;
    while start < positions.len() {
        let path = paths.value(start);
        let end = (start..positions.len())
            .find(|&row| paths.value(row) != path)
            .unwrap_or(positions.len());
        let deleted = file.entry(path.to_owned()).or_default();
        for &position in &positions[start..end] {
            let position = u64::try_from(position);
            deleted.insert(position.map_err(|_| Error::corrupt("it holds a negative position"))?);
        }
        start = end;
    }
    Ok(())
}

impl Deleted {
    /// The positions to read in a file of `rows` rows, unless they are all of them.
    pub fn selection(&self, rows: u64) -> Result<Option<RowSelection>> {
        let last = self.positions.max().max(self.only.as_ref().and_then(RoaringTreemap::max));
        if let Some(last) = last.filter(|last| *last >= rows) {
            let message = format!(
                "its deletion vector or delete file names row {last}, but it has {rows} rows"
            );
            return Err(Error::corrupt(message));
        }
        Ok(match &self.only {
            Some(only) => Some(RowSelection::from_positions(only - &self.positions)),
            None if self.positions.is_empty() => None,
            None => Some(RowSelection::except(&self.positions, rows)),
        })
    }
}

impl ScanTask {
    /// The positions that the task's bitmaps and position delete files name.
    ///
    /// # Errors
    /// `NotFound` or `Corrupt`, naming the file that holds them.
    pub async fn deleted_positions(&self, root: &Location) -> Result<RoaringTreemap> {
        let mut task = self.clone();
        task.deletes.retain(|deletes| !matches!(deletes, Deletes::Equality { .. }));
        let files = DeleteFiles::new(root, &[], &Resources::default(), Arc::default());
        Ok(files.load(&task).await?.positions)
    }
}
