//! Which delete files apply to which data files.

use std::sync::Arc;

use foldhash::HashMap;
use lakebed_core::{Context, Error, Result};

use crate::manifest::{Content, Entry};
use crate::spec::TableMetadata;

/// The columns `file_path` and `pos` of a position delete file.
pub(crate) const DELETE_PATH_ID: i32 = 2_147_483_546;
pub(crate) const DELETE_POSITION_ID: i32 = 2_147_483_545;

/// A snapshot's deletes, by their reach.
#[derive(Default)]
pub(super) struct DeleteIndex {
    by_file: HashMap<String, Vec<Arc<Entry>>>,
    by_partition: HashMap<String, Vec<Arc<Entry>>>,
    global: Vec<Arc<Entry>>,
}

impl Entry {
    /// The least and the greatest path that a position delete file names, as far as is known.
    fn path_bounds(&self) -> Option<(&[u8], &[u8])> {
        let metrics = self.metrics.as_ref()?;
        let [lower, upper] = [&metrics.lower_bounds, &metrics.upper_bounds].map(|bounds| {
            bounds.iter().find(|(id, _)| *id == DELETE_PATH_ID).map(|(_, path)| &path[..])
        });
        lower.zip(upper)
    }

    /// The one data file that these deletes are in, if they are in no other.
    fn target(&self) -> Option<&str> {
        let only_path = || self.path_bounds().filter(|(lower, upper)| lower == upper);
        let target =
            self.referenced_data_file.as_deref().or_else(|| str::from_utf8(only_path()?.0).ok());
        target.filter(|_| self.content == Content::PositionDeletes)
    }

    fn applies_to(&self, data: &Entry) -> bool {
        match self.content {
            Content::EqualityDeletes => data.sequence_number < self.sequence_number,
            _ => data.sequence_number <= self.sequence_number,
        }
    }

    fn may_name(&self, data: &Entry) -> bool {
        self.path_bounds()
            .is_none_or(|(lower, upper)| (lower..=upper).contains(&data.path.as_bytes()))
    }
}

impl DeleteIndex {
    pub fn new(table: &TableMetadata, deletes: &[Arc<Entry>]) -> Result<Self> {
        let mut index = Self::default();
        for delete in deletes {
            let is_equality = delete.content == Content::EqualityDeletes;
            let list = match delete.target() {
                Some(target) => index.by_file.entry(target.into()).or_default(),
                None if delete.is_vector() => {
                    let why = "a deletion vector lacks `referenced_data_file`";
                    return Err(Error::corrupt(why)).context(|| &delete.manifest);
                }
                None if is_equality && table.spec(delete.spec_id)?.is_unpartitioned() => {
                    &mut index.global
                }
                None => index.by_partition.entry(delete.partition_key()).or_default(),
            };
            list.push(delete.clone());
        }
        Ok(index)
    }

    pub fn of(&self, data: &Entry) -> Vec<Arc<Entry>> {
        let own = self.by_file.get(&data.path).into_iter().flatten();
        let partition =
            (!self.by_partition.is_empty()).then(|| self.by_partition.get(&data.partition_key()));
        let shared =
            partition.flatten().into_iter().flatten().filter(|delete| delete.may_name(data));
        let all = own.chain(shared).chain(&self.global);
        let mut deletes: Vec<_> = all.filter(|delete| delete.applies_to(data)).cloned().collect();
        // A vector holds all that the position delete files before it held.
        if deletes.iter().any(|delete| delete.is_vector()) {
            deletes
                .retain(|delete| delete.is_vector() || delete.content == Content::EqualityDeletes);
        }
        deletes
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::PUFFIN;

    /// Spec 0 is unpartitioned, and specs 1 and 2 have one field.
    fn entry(
        path: &str,
        content: Content,
        spec_id: i32,
        partition: i32,
        sequence_number: i64,
    ) -> Entry {
        let partition = Vec::from_iter((spec_id > 0).then(|| partition.into()));
        let sequence_number = Some(sequence_number);
        Entry {
            path: path.into(),
            content,
            spec_id,
            partition,
            sequence_number,
            ..Entry::default()
        }
    }

    /// The paths of those of `deletes` that apply to a file of spec 1, partition 7 and sequence 5.
    fn applied<const N: usize>(deletes: [Entry; N]) -> Vec<String> {
        let fields =
            json!([{ "source-id": 1, "field-id": 1000, "name": "p", "transform": "identity" }]);
        let specs = json!([{ "spec-id": 0, "fields": [] }, { "spec-id": 1, "fields": fields }, { "spec-id": 2, "fields": fields }]);
        let table = TableMetadata {
            partition_specs: serde_json::from_value(specs).unwrap(),
            ..Default::default()
        };
        let index = DeleteIndex::new(&table, &deletes.map(Arc::new)).unwrap();
        index
            .of(&entry("data", Content::Data, 1, 7, 5))
            .iter()
            .map(|delete| delete.path.clone())
            .collect()
    }

    #[test]
    fn at_equal_sequence_numbers_only_position_deletes_apply() {
        let deletes = [
            entry("older positions", Content::PositionDeletes, 1, 7, 4),
            entry("equal positions", Content::PositionDeletes, 1, 7, 5),
            entry("equal keys", Content::EqualityDeletes, 1, 7, 5),
            entry("newer keys", Content::EqualityDeletes, 1, 7, 6),
        ];
        assert_eq!(applied(deletes), ["equal positions", "newer keys"]);
    }

    #[test]
    fn equality_deletes_stay_in_their_partition_unless_their_spec_has_none() {
        let deletes = [
            entry("same", Content::EqualityDeletes, 1, 7, 6),
            entry("other partition", Content::EqualityDeletes, 1, 8, 6),
            entry("other spec", Content::EqualityDeletes, 2, 7, 6),
            entry("global", Content::EqualityDeletes, 0, 0, 6),
            entry("unpartitioned positions", Content::PositionDeletes, 0, 0, 6),
        ];
        assert_eq!(applied(deletes), ["same", "global"]);
    }

    #[test]
    fn a_vector_supersedes_position_delete_files() {
        let vector = |path, target: &str| Entry {
            format: PUFFIN.into(),
            referenced_data_file: Some(target.into()),
            ..entry(path, Content::PositionDeletes, 1, 7, 7)
        };
        let positions = entry("positions", Content::PositionDeletes, 1, 7, 6);
        let keys = entry("keys", Content::EqualityDeletes, 1, 7, 6);
        assert_eq!(
            applied([positions.clone(), keys, vector("vector", "data")]),
            ["vector", "keys"]
        );
        assert_eq!(applied([positions, vector("vector", "other data")]), ["positions"]);
    }
}
