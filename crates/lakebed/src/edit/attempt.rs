//! One run of an edit on one version of a table: its scans, its writers and its commit.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use lakebed_partition::roaring::RoaringTreemap;
use lakebed_partition::{Bitmap, PartitionedWriter, ScanTask, compute};

use super::chunk::Chunk;
use super::pass::{Layout, Output, POSITION, Pass, without};
use super::rules::Rules;
use super::transaction::{Begun, Transaction};
use super::{EditMonitor, Edited, Settings, Strategy};
use crate::formats::Landed;
use crate::{Committed, Location, Plan, Predicate, Query, Resources, Result, Table};

const ROW_ID: &str = "_row_id";
/// How many scanned batches are worked on at once.
const BATCHES_AT_ONCE: usize = 6;
/// Finding rows reads few columns, so it can afford long batches.
const FIND_BATCH_ROWS: usize = 32_768;
const BRIDGED_GAP: u64 = 32;
const INSERT_BATCH_ROWS: usize = 8192;

/// An edit that has checked its table, and has yet to say what it writes.
pub(super) struct Start {
    begun: Begun,
    root: Location,
    resources: Resources,
    counts: Edited,
}

/// Dropping it removes the files that it has written.
pub(super) struct Attempt {
    start: Start,
    layout: Arc<Layout>,
    data: PartitionedWriter,
    changes: Option<PartitionedWriter>,
    /// The files with rows that matched or changed, in the order in which they were met.
    files: Vec<File>,
    by_path: HashMap<String, usize>,
}

struct File {
    task: ScanTask,
    /// The rows that have a source row.
    matched: RoaringTreemap,
    /// The rows that this pass changes, and has yet to write.
    hits: RoaringTreemap,
    /// The rows that are deleted, or have been written anew.
    lost: RoaringTreemap,
}

impl Start {
    pub fn new(table: &Table, operation: &str, settings: &Settings) -> Result<Self> {
        let begun = Transaction::begin(table, operation, settings)?;
        let committed = Committed {
            format: table.format(),
            version: table.version(),
            changed: false,
            rows: 0,
            files: 0,
            bytes: 0,
            files_removed: 0,
            warning: None,
        };
        let counts = Edited::nothing(committed, begun.strategy);
        Ok(Self {
            begun,
            root: table.location().clone(),
            resources: settings.resources.clone(),
            counts,
        })
    }

    pub fn schema(&self) -> &Schema {
        &self.begun.schema
    }

    /// The result, if the table has this batch of the application already.
    pub fn repeat(&self) -> Option<Edited> {
        self.begun.is_repeat.then(|| self.counts.clone())
    }

    pub fn describe(&mut self, name: &str, value: impl Display) {
        self.begun.transaction.describe(name, value);
    }

    /// A part of the memory. A chunk of the source has a sixth, and as much again while it is loaded.
    fn share(&self, divisor: usize) -> Resources {
        self.resources.clone().with_memory(self.resources.memory / divisor)
    }

    /// Opens the writers. Without `changes_rows` the edit only inserts.
    pub fn attempt(self, changes_rows: bool) -> Result<Attempt> {
        let columns = self.schema().fields().iter().map(|field| field.name().clone());
        let kept = columns.chain(self.begun.has_row_ids.then(|| ROW_ID.into())).collect();
        let (layout, data, changes) = self.begun.transaction.layout(kept, changes_rows)?;
        let writer = |spec, divisor| PartitionedWriter::new(&self.root, spec, &self.share(divisor));
        let (data, changes) = (writer(data, 4)?, changes.map(|it| writer(it, 8)).transpose()?);
        let (files, by_path) = Default::default();
        Ok(Attempt { start: self, layout: Arc::new(layout), data, changes, files, by_path })
    }
}

impl Attempt {
    /// The last pass: applies `rules` to the rows that satisfy `filter` and have no source row.
    pub async fn change_unmatched(
        &mut self,
        filter: Option<Predicate>,
        rules: Rules,
    ) -> Result<()> {
        let pass = Pass { rules: Arc::new(rules), chunk: None, layout: self.layout.clone() };
        self.pass(Arc::new(pass), filter, true).await.map(drop)
    }

    /// Applies `matched` to the rows that `chunk` matches, and `unmatched` to its other rows.
    pub async fn merge(
        &mut self,
        chunk: Arc<Chunk>,
        filter: Predicate,
        [matched, unmatched]: &[Arc<Rules>; 2],
        is_last: bool,
    ) -> Result<()> {
        let layout = self.layout.clone();
        let pass = Pass { rules: matched.clone(), chunk: Some(chunk.clone()), layout };
        let is_matched = self.pass(Arc::new(pass), Some(filter), is_last).await?;
        let slices = is_matched.chunks(INSERT_BATCH_ROWS).enumerate();
        for (number, is_matched) in slices.take(if unmatched.is_empty() { 0 } else { usize::MAX }) {
            let rows = chunk.rows.slice(number * INSERT_BATCH_ROWS, is_matched.len());
            let is_new = is_matched.iter().map(|it| !it).collect();
            let (layout, rules) = (self.layout.clone(), unmatched.clone());
            let output = compute(move || layout.insert(&rules, rows, is_new)).await?;
            let inserted: usize = output.data.iter().map(RecordBatch::num_rows).sum();
            self.start.counts.rows_inserted += inserted as u64;
            self.write(output).await?;
        }
        Ok(())
    }

    /// Gives, for each row of the pass's chunk, whether it matched. By copy-on-write the last pass
    /// also copies what is left of every file that any pass changed.
    async fn pass(
        &mut self,
        pass: Arc<Pass>,
        filter: Option<Predicate>,
        is_last: bool,
    ) -> Result<Vec<bool>> {
        let copies = is_last && self.start.counts.strategy == Strategy::CopyOnWrite;
        // A rewritten file keeps its order, so its updated rows wait for the copy.
        let makes_rows = !self.layout.has_feed
            && pass.needed() == pass.tested()
            && !(copies && pass.rules.writes().next().is_some());

        let takes_all = pass.chunk.is_none() && pass.rules.deletes_all();
        let query = Query::default().select(pass.tested()).row_positions(POSITION);
        let query = filter.into_iter().fold(query, Query::filter);
        let mut tasks = self.start.begun.transaction.plan(&query).await?.tasks;
        let is_whole = |task: &mut ScanTask| {
            takes_all && task.all_match && !self.by_path.contains_key(&task.path)
        };
        let whole: Vec<_> = tasks.extract_if(.., is_whole).collect();
        let is_matched = self.find(&pass, tasks, makes_rows).await?;

        // Without change files, the feed gives the rows of the files that a commit removes. Not every
        // reader leaves out those that a deletion vector had taken before.
        let is_plain = self.files.is_empty()
            && self.start.counts.rows_inserted == 0
            && whole.iter().all(|task| task.deletes.is_empty());
        match self.layout.has_feed && !is_plain {
            true => drop(self.find(&pass, whole, makes_rows).await?),
            false => self.remove_unread(whole).await?,
        }
        self.apply(&pass, copies).await?;
        Ok(is_matched)
    }

    async fn find(
        &mut self,
        pass: &Arc<Pass>,
        tasks: Vec<ScanTask>,
        makes_rows: bool,
    ) -> Result<Vec<bool>> {
        let mut is_matched = vec![false; pass.chunk.as_ref().map_or(0, |it| it.rows.num_rows())];
        let skipped = tasks.iter().map(|task| match self.by_path.get(&task.path) {
            Some(at) if pass.chunk.is_none() => self.files[*at].matched.clone(),
            _ => RoaringTreemap::new(),
        });
        let (work, skipped) = (pass.clone(), skipped.collect::<Vec<_>>());
        let find =
            move |task: usize, batch| work.find(&without(batch, &skipped[task])?, makes_rows);
        let mut batches = self.scan(tasks.clone(), Some(FIND_BATCH_ROWS), find);
        while let Some((task, found)) = batches.try_next().await? {
            if found.matches.is_empty() && found.hits.is_empty() {
                continue;
            }
            let file = self.file(&tasks[task]);
            for (position, source) in found.matches {
                let (Some(chunk), mut source) = (&pass.chunk, source as usize) else { break };
                let is_first = file.matched.insert(position);
                if !pass.rules.is_empty() && (!is_first || chunk.is_repeated(source)) {
                    return Err(chunk.ambiguous(source));
                }
                while !std::mem::replace(&mut is_matched[source], true) && chunk.is_repeated(source)
                {
                    source += 1;
                }
            }
            let changed = found.hits.len() as u64;
            let rows = if makes_rows { &mut file.lost } else { &mut file.hits };
            rows.extend(found.hits);
            self.start.counts.rows_deleted += found.deleted;
            self.start.counts.rows_updated += changed - found.deleted;
            self.write(found.output).await?;
        }
        Ok(is_matched)
    }

    /// Writes what becomes of the rows that were hit, and with `copies`, the rest of their files.
    async fn apply(&mut self, pass: &Arc<Pass>, copies: bool) -> Result<()> {
        let mut query = Query::default().row_positions(POSITION);
        if !copies && !self.layout.has_feed {
            query = query.select(pass.needed());
        }
        let Some(any) = self.files.first() else { return Ok(()) };
        let spec = any.task.spec.for_query(&query)?;
        let (mut tasks, mut rows) = (Vec::new(), Vec::new());
        for file in &mut self.files {
            let (mut task, hits) = (file.task.clone(), std::mem::take(&mut file.hits));
            task.spec = spec.clone();
            let has_survivors = !file.lost.is_empty() && task.rows != Some(file.lost.len());
            tasks.push(match copies {
                true if has_survivors || !hits.is_empty() => task,
                false if !hits.is_empty() => task.with_only(Bitmap::inline(&bridged(&hits))),
                _ => continue,
            });
            let gone = if copies { file.lost.clone() } else { RoaringTreemap::new() };
            file.lost |= &hits;
            rows.push((hits, gone));
        }
        let pass = pass.clone();
        let apply = move |task: usize, batch| {
            let (hits, gone) = &rows[task];
            pass.apply(&without(batch, gone)?, hits, copies)
        };
        let mut batches = self.scan(tasks, None, apply);
        while let Some((_, output)) = batches.try_next().await? {
            self.write(output).await?;
        }
        Ok(())
    }

    /// Removes files whose rows all go. Only if the table does not count them is a file opened.
    async fn remove_unread(&mut self, mut tasks: Vec<ScanTask>) -> Result<()> {
        for task in &tasks {
            self.start.begun.transaction.remove(task)?;
            self.start.counts.rows_deleted += task.rows.unwrap_or(0);
            self.start.counts.committed.files_removed += 1;
        }
        tasks.retain(|task| task.rows.is_none());
        let mut batches = self.scan(tasks, None, |_, batch| Ok(batch.num_rows()));
        while let Some((_, rows)) = batches.try_next().await? {
            self.start.counts.rows_deleted += rows as u64;
        }
        Ok(())
    }

    fn file(&mut self, task: &ScanTask) -> &mut File {
        let at = *self.by_path.entry(task.path.clone()).or_insert(self.files.len());
        if at == self.files.len() {
            let (matched, hits, lost) = Default::default();
            self.files.push(File { task: task.clone(), matched, hits, lost });
        }
        &mut self.files[at]
    }

    /// What `work` makes of each batch of `tasks`, in order, with the number of the batch's task.
    fn scan<T: Send + 'static>(
        &self,
        tasks: Vec<ScanTask>,
        batch_rows: Option<usize>,
        work: impl Fn(usize, RecordBatch) -> Result<T> + Send + Sync + 'static,
    ) -> BoxStream<'static, Result<(usize, T)>> {
        let Some(schema) = tasks.first().map(|task| task.spec.schema().clone()) else {
            return stream::empty().boxed();
        };
        let scan = Plan::new(self.start.root.clone(), schema, tasks).scan();
        let scan = batch_rows.into_iter().fold(scan, lakebed_partition::Scan::batch_rows);
        let (mut scan, work) = (scan.resources(self.start.share(8)).stream(), Arc::new(work));
        let numbered = stream::poll_fn(move |context| {
            let next = scan.poll_next_unpin(context);
            next.map_ok(|batch| (scan.task(), batch))
        });
        let started = numbered.map_ok(move |(task, batch)| {
            let work = work.clone();
            compute(move || Ok((task, work(task, batch)?)))
        });
        started.try_buffered(BATCHES_AT_ONCE).boxed()
    }

    async fn write(&mut self, output: Output) -> Result<()> {
        self.start.counts.rows_copied += output.copied;
        for batch in output.data {
            self.data.write(batch).await?;
        }
        if let Some(changes) = &mut self.changes {
            for batch in output.changes {
                changes.write(batch).await?;
            }
        }
        Ok(())
    }

    pub async fn commit(mut self, monitor: &EditMonitor) -> Result<(Edited, Landed)> {
        // Until the writers are finished, dropping them still removes their files.
        self.data.close().await?;
        if let Some(changes) = &mut self.changes {
            changes.close().await?;
        }
        monitor.set_committing(true);
        let Self { start: Start { begun, mut counts, .. }, data, changes, files, .. } = self;
        let mut transaction = begun.transaction;
        if let Err(error) = stage(&mut transaction, data, changes, files, &mut counts).await {
            transaction.abort().await;
            return Err(error);
        }
        let landed = transaction.commit(&counts).await?;
        let committed = landed.committed.clone();
        if !committed.changed {
            return Ok((Edited::nothing(committed, counts.strategy), landed));
        }
        // The format knows best which files have no row left.
        let touched = counts.files_marked + counts.committed.files_removed;
        let files_marked = touched.saturating_sub(committed.files_removed);
        Ok((Edited { committed, files_marked, ..counts }, landed))
    }
}

async fn stage(
    transaction: &mut Transaction,
    data: PartitionedWriter,
    changes: Option<PartitionedWriter>,
    files: Vec<File>,
    counts: &mut Edited,
) -> Result<()> {
    transaction.add(&data.finish().await?)?;
    if let Some(changes) = changes {
        transaction.add_changes(&changes.finish().await?)?;
    }
    for File { task, lost, .. } in files.into_iter().filter(|file| !file.lost.is_empty()) {
        if counts.strategy == Strategy::CopyOnWrite || task.rows == Some(lost.len()) {
            transaction.remove(&task)?;
            counts.committed.files_removed += 1;
        } else {
            transaction.delete_rows(&task, &lost)?;
            counts.files_marked += 1;
        }
    }
    Ok(())
}

/// `positions` and the short gaps between them. A scan takes memory for each run of rows that it is
/// to read, and would decode such gaps anyway.
fn bridged(positions: &RoaringTreemap) -> RoaringTreemap {
    let (mut all, mut rest) = (RoaringTreemap::new(), positions.iter().peekable());
    while let Some(first) = rest.next() {
        let mut last = first;
        while let Some(next) = rest.next_if(|next| next - last <= BRIDGED_GAP) {
            last = next;
        }
        all.insert_range(first..=last);
    }
    all
}
