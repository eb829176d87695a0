//! The change data feed: the rows that a range of versions inserted, deleted and updated.

use std::collections::HashMap;
use std::sync::Arc;

use lakebed_core::{Context, Error, Result, Scalar};
use lakebed_partition::roaring::RoaringTreemap;
use lakebed_partition::{Bitmap, Location, Plan, Query, ScanSpec, ScanTask};

use crate::actions::Add;
use crate::definition::Definition;
use crate::log::entry::Entry;
use crate::log::listing::Listing;
use crate::log::read_commit;
use crate::protocol::Feature;
use crate::schema::mapping::Mapping;
use crate::schema::widening::widens;
use crate::schema::{self, Field, Type};
use crate::{At, Table};

pub(crate) const CHANGE_TYPE: &str = "_change_type";
const COMMIT_VERSION: &str = "_commit_version";
const COMMIT_TIMESTAMP: &str = "_commit_timestamp";

/// `fields`, followed by the columns that say how and when each row changed.
pub(crate) fn feed_columns(fields: &[Field]) -> Result<Vec<Field>> {
    let added = [
        Field::new(CHANGE_TYPE, Type::String),
        Field::new(COMMIT_VERSION, Type::Long),
        Field::new(COMMIT_TIMESTAMP, Type::Timestamp),
    ];
    match added.iter().find(|column| schema::position(fields, &column.name).is_some()) {
        Some(taken) => Err(Error::invalid_input(format!(
            "the change data feed needs the name `{}`, which a column of the table has",
            taken.name
        ))),
        None => Ok([fields, &added].concat()),
    }
}

impl Table {
    /// The rows changed by the versions after `after`, up to `to` or this version, in order.
    /// With no `after` they start at version 0.
    ///
    /// Rows have the columns of the last version, and `_change_type`, `_commit_version` and
    /// `_commit_timestamp`. A commit with change files gives their rows. Any other gives the rows
    /// of the files that it removed as deletes and of those that it added as inserts, and for a
    /// file whose deletion vector changed, only the difference.
    ///
    /// # Errors
    /// Fails if either version is not in the log, or if the range holds a commit that replaced
    /// the schema with one that the earlier files do not fit.
    pub async fn changes(
        &self,
        after: Option<u64>,
        to: Option<u64>,
        query: &Query,
    ) -> Result<Plan> {
        Ok(self.changes_and_rewrites(after, to, query).await?.0)
    }

    /// As [`changes`](Self::changes), and also the versions whose deletes and inserts may include
    /// rows that only moved to another file: restores, and those made with the change data feed off.
    ///
    /// # Errors
    /// As [`changes`](Self::changes).
    pub async fn changes_and_rewrites(
        &self,
        after: Option<u64>,
        to: Option<u64>,
        query: &Query,
    ) -> Result<(Plan, Vec<u64>)> {
        let last = self.at(At::Version(to.unwrap_or(self.version))).await?;
        // Version 0 removes nothing, so it can stand for the state before itself.
        let mut before = self.at(At::Version(after.unwrap_or(0))).await?;
        if before.version > last.version {
            return Err(Error::invalid_input(format!(
                "version {} is later than version {}",
                before.version, last.version
            )));
        }
        let layout = last.definition.layout(&feed_columns(&last.definition.fields)?)?;
        let spec = ScanSpec::new(layout, query)?;
        let times: HashMap<u64, i64> =
            Listing::since(&self.root, 0).await?.commit_times().into_iter().collect();
        let (mut tasks, mut rewrites) = (Vec::new(), Vec::new());
        for version in after.map_or(0, |after| after + 1)..=last.version {
            let entry = read_commit(&self.root, version).await?;
            let file_time = times.get(&version).copied().unwrap_or_default();
            let time = last.commit_time(version, &entry, file_time)?;
            let next = before.advanced(vec![entry.clone()], version)?;
            let is_exact = next.definition.is_active(Feature::CHANGE_DATA_FEED)
                && entry.info["operation"] != "RESTORE";
            if entry.changes.is_empty() && !is_exact {
                rewrites.push(version);
            }
            let feed = Feed { spec: &spec, last: &last.definition, before: &before, after: &next };
            for task in feed.tasks(entry).await.context(|| format!("version {version}"))? {
                let task = task.with_constant(COMMIT_VERSION, Scalar::Int(version.into()));
                let nanos = i128::from(time) * 1_000_000;
                tasks.push(task.with_constant(COMMIT_TIMESTAMP, Scalar::Timestamp(nanos)));
            }
            before = next;
        }
        Ok((Plan::new(self.root.clone(), spec.schema().clone(), tasks), rewrites))
    }
}

/// The changes of one commit.
struct Feed<'a> {
    spec: &'a Arc<ScanSpec>,
    last: &'a Definition,
    before: &'a Table,
    after: &'a Table,
}

impl Feed<'_> {
    async fn tasks(&self, entry: Entry) -> Result<Vec<ScanTask>> {
        if !entry.changes.is_empty() {
            let files = entry.changes.into_iter().map(|cdc| Add {
                path: cdc.path,
                partition_values: cdc.partition_values,
                size: cdc.size,
                ..Add::default()
            });
            return files.map(|file| self.task(self.after, &file)).collect();
        }
        let removed = self.removed_files(&entry).await?;
        let added: Vec<&Add> = entry.adds.iter().filter(|add| add.data_change).collect();
        let mut unpaired: HashMap<_, &Add> =
            added.iter().map(|add| (add.key().path, *add)).collect();
        let (mut deletes, mut inserts) = (Vec::new(), Vec::new());
        for old in &removed {
            let Some(new) = unpaired.remove(&old.key().path) else {
                deletes.push(self.task(self.before, old)?);
                continue;
            };
            let root = &self.before.root;
            let (was, is) = (deleted_rows(root, old).await?, deleted_rows(root, new).await?);
            for (rows, tasks) in [(&is - &was, &mut deletes), (&was - &is, &mut inserts)] {
                if !rows.is_empty() {
                    let whole = Add { deletion_vector: None, ..new.clone() };
                    let task = self.task(self.after, &whole)?.with_only(Bitmap::inline(&rows));
                    tasks.push(task.with_rows(rows.len()));
                }
            }
        }
        for add in added.into_iter().filter(|add| unpaired.contains_key(&add.key().path)) {
            inserts.push(self.task(self.after, add)?);
        }
        let label = |tasks: Vec<ScanTask>, kind: &'static str| {
            tasks.into_iter().map(move |task| task.with_constant(CHANGE_TYPE, kind.into()))
        };
        Ok(label(deletes, "delete").chain(label(inserts, "insert")).collect())
    }

    /// The files whose rows `entry` removes. An old writer's action names only the path.
    async fn removed_files(&self, entry: &Entry) -> Result<Vec<Add>> {
        let removes: Vec<_> = entry.removes.iter().filter(|remove| remove.data_change).collect();
        let described = removes.iter().map(|remove| {
            Some(Add {
                path: remove.path.clone(),
                partition_values: remove.partition_values.clone()?,
                size: remove.size?,
                deletion_vector: remove.deletion_vector.clone(),
                ..Add::default()
            })
        });
        if let Some(files) = described.collect() {
            return Ok(files);
        }
        let keys: std::collections::HashSet<_> =
            removes.iter().map(|remove| remove.key()).collect();
        let mut files = self.before.files().await?;
        files.retain(|file| keys.contains(&file.key()));
        Ok(files)
    }

    /// The task that reads a file of the table `then` with the last version's columns.
    fn task(&self, then: &Table, file: &Add) -> Result<ScanTask> {
        let (then, last) = (&*then.definition, self.last);
        let keys = |table: &Definition| -> Vec<String> {
            table.partitions.iter().map(|column| column.key.clone()).collect()
        };
        let fit = then.metadata.schema_string == last.metadata.schema_string
            || fields_fit((&then.fields, then.mapping), (&last.fields, last.mapping));
        if !fit || keys(then) != keys(last) {
            return Err(Error::unsupported(
                "its files have other types or partition columns than the last version asked for; \
                 ask for a range that leaves out the change of schema",
            ));
        }
        last.task(self.spec, file)
    }
}

async fn deleted_rows(root: &Location, file: &Add) -> Result<RoaringTreemap> {
    match &file.deletion_vector {
        Some(vector) => vector.bitmap()?.load(root).await,
        None => Ok(RoaringTreemap::new()),
    }
}

/// Whether the columns that two schemas share can be read with the types of the later one.
fn fields_fit(then: (&[Field], Mapping), now: (&[Field], Mapping)) -> bool {
    let mut shared = then.0.iter().filter_map(|old| {
        let same = |new: &&Field| new.physical_name(now.1) == old.physical_name(then.1);
        Some((&old.data_type, &now.0.iter().find(same)?.data_type))
    });
    shared.all(|(old, new)| type_fits((old, then.1), (new, now.1)))
}

fn type_fits(then: (&Type, Mapping), now: (&Type, Mapping)) -> bool {
    let fits = |old, new| type_fits((old, then.1), (new, now.1));
    match (then.0, now.0) {
        (Type::Struct(old), Type::Struct(new)) => fields_fit((old, then.1), (new, now.1)),
        (Type::Array { element: old, .. }, Type::Array { element: new, .. }) => fits(old, new),
        (Type::Map { key: k, value: v, .. }, Type::Map { key, value, .. }) => {
            fits(k, key) && fits(v, value)
        }
        (old, new) => old == new || *old == Type::Void || widens(old, new),
    }
}
