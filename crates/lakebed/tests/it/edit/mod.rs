//! Delete, update and merge. A case is a function of a setup, and runs on each of them.

mod changes;
mod conflicts;
mod merge;
mod rows;

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use lakebed::{Format, Predicate, Strategy, Table, WriteOptions};

use crate::common::{Place, orders};

/// A format, and the properties that choose its strategy.
pub struct Setup {
    pub place: Place,
    pub strategy: Strategy,
    /// Whether an update is known as one, through a change data feed or row lineage.
    pub has_identity: bool,
    options: WriteOptions,
}

impl Setup {
    pub fn new(format: Format, strategy: Strategy, has_identity: bool) -> Self {
        let mut options = WriteOptions::default();
        if format == Format::Delta {
            let vectors = (strategy == Strategy::MergeOnRead).to_string();
            options = options.property("delta.enableDeletionVectors", vectors);
            options = options.property("delta.enableChangeDataFeed", has_identity.to_string());
        } else {
            options = options.property("format-version", if has_identity { "3" } else { "2" });
            for operation in ["delete", "update", "merge"] {
                options = options.property(format!("write.{operation}.mode"), strategy.to_string());
            }
        }
        Self { place: Place::new(format), strategy, has_identity, options }
    }

    pub async fn with(&self, rows: RecordBatch, partition_by: &[&str]) -> Table {
        let options = self.options.clone().partition_by(partition_by.iter().copied());
        self.place.target.write([rows], options).await.unwrap();
        self.place.open().await
    }

    /// The orders, in one file for each of three regions.
    pub async fn orders(&self) -> Table {
        self.with(orders(), &["region"]).await
    }

    /// The first value by copy-on-write, and the second by merge-on-read.
    pub fn either<T>(&self, copying: T, marking: T) -> T {
        if self.strategy == Strategy::CopyOnWrite { copying } else { marking }
    }
}

pub fn sql(condition: &str) -> Predicate {
    condition.parse().unwrap()
}

/// Rows of `id`, `value` and `note`.
pub fn numbered(ids: impl IntoIterator<Item = i64>, value: impl Fn(i64) -> i64) -> RecordBatch {
    let ids: Vec<_> = ids.into_iter().collect();
    let values = Int64Array::from_iter_values(ids.iter().map(|id| value(*id)));
    let notes = StringArray::from_iter_values(ids.iter().map(|id| format!("the note of row {id}")));
    let columns: [(_, ArrayRef); 3] = [
        ("id", Arc::new(Int64Array::from(ids))),
        ("value", Arc::new(values)),
        ("note", Arc::new(notes)),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

macro_rules! suite {
    ($($case:ident),* $(,)?) => {
        super::suite!(@one delta_copying, Delta, CopyOnWrite, false, $($case)*);
        super::suite!(@one delta_marking, Delta, MergeOnRead, false, $($case)*);
        super::suite!(@one delta_feed_copying, Delta, CopyOnWrite, true, $($case)*);
        super::suite!(@one delta_feed_marking, Delta, MergeOnRead, true, $($case)*);
        super::suite!(@one iceberg_2_copying, Iceberg, CopyOnWrite, false, $($case)*);
        super::suite!(@one iceberg_2_marking, Iceberg, MergeOnRead, false, $($case)*);
        super::suite!(@one iceberg_3_copying, Iceberg, CopyOnWrite, true, $($case)*);
        super::suite!(@one iceberg_3_marking, Iceberg, MergeOnRead, true, $($case)*);
    };
    (@one $name:ident, $format:ident, $strategy:ident, $identity:literal, $($case:ident)*) => {
        mod $name {$(
            #[tokio::test]
            async fn $case() {
                let (format, strategy) = (lakebed::Format::$format, lakebed::Strategy::$strategy);
                super::$case(crate::edit::Setup::new(format, strategy, $identity)).await;
            }
        )*}
    };
}
use suite;
