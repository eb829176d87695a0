//! Walks a snapshot's manifests to the files that may hold matching rows.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use lakebed_core::{Context, Error, Filter, Result, Verdict};
use lakebed_partition::{Count, Location, compute};

use super::deletes::DeleteIndex;
use super::prune::Pruner;
use crate::Table;
use crate::manifest::read::{Contents, Detail};
use crate::manifest::{Entry, Manifest, list, read};
use crate::spec::Snapshot;
use crate::transaction::{ENGINE, ENGINE_NAME};

/// How many manifests are fetched and decoded at once.
pub(crate) const CONCURRENT_READS: usize = 16;

/// A data file of a snapshot.
#[derive(Clone, Debug)]
pub(crate) struct LiveFile {
    pub entry: Entry,
    pub all_match: bool,
    pub deletes: Vec<Arc<Entry>>,
}

#[derive(Default)]
pub(crate) struct Survey {
    /// Oldest first.
    pub files: Vec<LiveFile>,
    /// Every delete that was read, also if it applies to none of the files.
    pub deletes: Vec<Arc<Entry>>,
    pub manifests: Count,
    pub files_total: u64,
    pub bytes_total: u64,
}

/// What is left of one manifest after pruning, and how many files and bytes it had before.
struct Kept {
    files: Vec<LiveFile>,
    count: u64,
    bytes: u64,
}

impl Table {
    /// The file at a location that the metadata records.
    pub(crate) fn file(&self, recorded: &str) -> Result<Location> {
        self.root.join(&self.paths.relative(recorded))
    }

    /// The manifests of this snapshot, oldest first.
    pub(crate) async fn manifests(&self) -> Result<Vec<Manifest>> {
        let Some(snapshot) = self.snapshot() else { return Ok(Vec::new()) };
        let id = snapshot.snapshot_id;
        if snapshot.key_id.is_some() {
            return Err(
                Error::unsupported(format!("snapshot {id} is encrypted")).context(&self.root)
            );
        }
        if let Some(list) = &snapshot.manifest_list {
            let file = self.file(list)?;
            let bytes = file.get().await.context(|| "manifest list")?;
            let manifests = compute(move || list::parse(&bytes)).await;
            return manifests
                .and_then(|it| whole(snapshot, it))
                .context(|| format!("manifest list {file}"));
        }
        let paths = snapshot.manifests.clone();
        let paths =
            paths.ok_or_else(|| Error::corrupt(format!("snapshot {id} names no manifests")))?;
        let unlisted = stream::iter(paths.into_iter().rev()).map(|path| async move {
            let file = self.file(&path)?;
            let bytes = file.get().await.context(|| "manifest")?;
            Manifest::unlisted(&path, &bytes, id).context(|| format!("manifest {file}"))
        });
        unlisted.buffered(CONCURRENT_READS).try_collect().await
    }

    /// Fetches a manifest, and has `decode` read it away from the I/O threads.
    pub(crate) async fn with_manifest<T: Send + 'static>(
        &self,
        manifest: Manifest,
        decode: impl FnOnce(&[u8], &Manifest) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let file = self.file(&manifest.path)?;
        if manifest.is_encrypted {
            return Err(Error::unsupported(format!("manifest {file} is encrypted")));
        }
        let bytes = file.get().await.context(|| "manifest")?;
        compute(move || decode(&bytes, &manifest)).await.context(|| format!("manifest {file}"))
    }

    /// The data files that may hold a row which matches `filter`, each with its deletes.
    pub(crate) async fn survey(&self, filter: Option<&Filter>) -> Result<Survey> {
        let all = self.manifests().await?;
        let mut survey = Survey::default();
        let mut wanted = Vec::new();
        let pruners = self.judge(&all, filter)?;
        for (manifest, pruner) in all.into_iter().zip(pruners) {
            survey.manifests.total += 1;
            match (pruner, manifest.live_files()) {
                (Some(pruner), _) => wanted.push((manifest, pruner)),
                (None, Some(files)) if !manifest.holds_deletes => {
                    survey.files_total = survey.files_total.saturating_add(files)
                }
                (None, _) => {}
            }
        }
        survey.manifests.read = wanted.len() as u64;
        let has_skipped = survey.files_total > 0;

        let reads = stream::iter(wanted).map(|(manifest, pruner)| async move {
            let holds_deletes = manifest.holds_deletes;
            let kept =
                self.with_manifest(manifest, move |bytes, manifest| keep(bytes, manifest, &pruner));
            kept.await.map(|kept| (holds_deletes, kept))
        });
        let mut reads = reads.buffered(CONCURRENT_READS);
        while let Some((holds_deletes, kept)) = reads.try_next().await? {
            if holds_deletes {
                survey.deletes.extend(kept.files.into_iter().map(|file| Arc::new(file.entry)));
                continue;
            }
            survey.files.extend(kept.files);
            survey.files_total = survey.files_total.saturating_add(kept.count);
            survey.bytes_total = survey.bytes_total.saturating_add(kept.bytes);
        }
        if has_skipped
            && let Some(total) = self.snapshot().and_then(|it| it.count("total-files-size"))
        {
            survey.bytes_total = survey.bytes_total.max(total);
        }
        let deletes = DeleteIndex::new(&self.metadata, &survey.deletes)?;
        survey.files.iter_mut().for_each(|file| file.deletes = deletes.of(&file.entry));
        survey.files.sort_by_cached_key(|file| file.entry.sequence_number);
        Ok(survey)
    }

    /// For each manifest that must be read, the pruner of its spec.
    fn judge(
        &self,
        manifests: &[Manifest],
        filter: Option<&Filter>,
    ) -> Result<Vec<Option<Arc<Pruner>>>> {
        let mut by_spec = BTreeMap::<i32, (Vec<usize>, Vec<&Manifest>)>::new();
        for (at, manifest) in
            manifests.iter().enumerate().filter(|(_, it)| it.live_files() != Some(0))
        {
            by_spec.entry(manifest.spec_id).or_default().extend([(at, manifest)]);
        }
        let mut pruners = vec![None; manifests.len()];
        for (spec_id, (places, group)) in by_spec {
            let pruner = Arc::new(Pruner::new(self, spec_id, filter).context(|| &group[0].path)?);
            for (at, is_wanted) in places.into_iter().zip(pruner.manifests(&group)?) {
                pruners[at] = is_wanted.then(|| pruner.clone());
            }
        }
        Ok(pruners)
    }
}

fn keep(bytes: &[u8], manifest: &Manifest, pruner: &Pruner) -> Result<Kept> {
    // The metrics of a delete file's other columns say nothing of the rows that it deletes.
    let detail =
        if manifest.holds_deletes { Detail::Full } else { Detail::Columns(&pruner.measured) };
    let contents = read::parse(bytes, manifest, &pruner.partitioning, detail)?;
    let verdicts = pruner.files(&contents)?;
    let Contents { entries, .. } = contents;
    let (count, bytes) =
        (entries.len() as u64, entries.iter().map(|it| it.size).fold(0, u64::saturating_add));
    let kept = entries.into_iter().zip(verdicts).filter(|(_, verdict)| *verdict != Verdict::None);
    let files = kept.map(|(entry, verdict)| LiveFile {
        entry,
        all_match: verdict == Verdict::All,
        deletes: Vec::new(),
    });
    Ok(Kept { files: files.collect(), count, bytes })
}

/// Refuses a list that was cut off between two blocks, which leaves a valid Avro file.
fn whole(snapshot: &Snapshot, manifests: Vec<Manifest>) -> Result<Vec<Manifest>> {
    let total = |key| snapshot.count(key).unwrap_or(0);
    let expected = total("total-data-files").saturating_add(total("total-delete-files"));
    let listed =
        manifests.iter().map(|it| it.live_files().unwrap_or(u64::MAX)).fold(0, u64::saturating_add);
    // Other writers' totals can drift, so they are only trusted to tell some files from none.
    let is_exact = snapshot.summary.get(ENGINE_NAME).is_some_and(|name| name == ENGINE);
    match listed < expected && (is_exact || manifests.is_empty() && total("total-data-files") > 0) {
        true => Err(Error::corrupt(format!(
            "it lists {listed} of the {expected} files that its snapshot counts"
        ))),
        false => Ok(manifests),
    }
}
