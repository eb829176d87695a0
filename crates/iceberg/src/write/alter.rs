//! Changes of schema, layout, properties, branches and tags, none of which rewrites data.

use arrow_schema::DataType;
use lakebed_core::Result;

use super::draft::Draft;
use super::refs::RefChange;
use super::strings;
use crate::spec::RefKind;
use crate::transaction::Transaction;
use crate::{At, Committed, Table, properties};

/// Changes to a table's definition, which [`Table::alter`] makes in order as one commit.
///
/// A column is named by its top-level name, or else by a path such as `address.zip`,
/// `items.element.price` or `scores.value`.
///
/// ```
/// use arrow_schema::DataType;
/// use lakebed_iceberg::{Alter, At};
///
/// let changes = Alter::default()
///     .rename_column("amt", "amount")
///     .widen_column("amount", DataType::Int64)
///     .partition_by(["day(ts)", "bucket(16,id)"])
///     .tag("before-the-move", At::Latest);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Alter {
    changes: Vec<Change>,
    refs: Vec<(String, RefChange)>,
}

#[derive(Clone, Debug)]
enum Change {
    Add(String, DataType),
    Rename(String, String),
    Drop(String),
    Widen(String, DataType),
    MakeOptional(String),
    Move(String, Option<String>),
    DescribeColumn(String, String),
    Set(String, String),
    Unset(String),
    PartitionBy(Vec<String>),
    SortBy(Vec<String>),
}

impl Alter {
    fn then(mut self, change: Change) -> Self {
        self.changes.push(change);
        self
    }

    fn then_ref(mut self, name: impl Into<String>, change: RefChange) -> Self {
        self.refs.push((name.into(), change));
        self
    }

    /// Adds an optional column or struct field, last. Older rows read it as null, also if they
    /// had a column of this name. `FixedSizeBinary(16)` makes a `uuid`.
    pub fn add_column(self, name: impl Into<String>, data_type: DataType) -> Self {
        self.then(Change::Add(name.into(), data_type))
    }

    /// Renames a column or struct field.
    pub fn rename_column(self, name: impl Into<String>, new_name: impl Into<String>) -> Self {
        self.then(Change::Rename(name.into(), new_name.into()))
    }

    /// Drops a column or struct field that the table is neither partitioned nor sorted by.
    pub fn drop_column(self, name: impl Into<String>) -> Self {
        self.then(Change::Drop(name.into()))
    }

    /// Gives a column, field, element or value a wider type.
    pub fn widen_column(self, name: impl Into<String>, data_type: DataType) -> Self {
        self.then(Change::Widen(name.into(), data_type))
    }

    /// Lets a column, field, element or value be null.
    pub fn make_optional(self, name: impl Into<String>) -> Self {
        self.then(Change::MakeOptional(name.into()))
    }

    /// Puts a column or struct field after another of the same struct, or first.
    pub fn move_column(self, name: impl Into<String>, after: Option<&str>) -> Self {
        self.then(Change::Move(name.into(), after.map(String::from)))
    }

    /// Sets a property. `format-version` upgrades the table.
    pub fn set(self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.then(Change::Set(key.into(), value.into()))
    }

    /// Removes a property.
    pub fn unset(self, key: impl Into<String>) -> Self {
        self.then(Change::Unset(key.into()))
    }

    /// Sets the table's description. An empty text removes it.
    pub fn describe(self, text: impl Into<String>) -> Self {
        match text.into() {
            text if text.is_empty() => self.unset(properties::COMMENT),
            text => self.set(properties::COMMENT, text),
        }
    }

    /// Sets a column's description. An empty text removes it.
    pub fn describe_column(self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.then(Change::DescribeColumn(name.into(), text.into()))
    }

    /// Partitions new files as for [`Create::partition_by`](crate::Create::partition_by). Older
    /// files stay as they are, and are pruned by their own partitioning.
    pub fn partition_by(self, fields: impl IntoIterator<Item: Into<String>>) -> Self {
        self.then(Change::PartitionBy(strings(fields)))
    }

    /// Sorts new files as for [`Create::sort_by`](crate::Create::sort_by).
    pub fn sort_by(self, keys: impl IntoIterator<Item: Into<String>>) -> Self {
        self.then(Change::SortBy(strings(keys)))
    }

    /// Names a snapshot for good. [`At::Latest`] is the one that the table is at.
    pub fn tag(self, name: impl Into<String>, at: At) -> Self {
        self.then_ref(name, RefChange::Create(RefKind::Tag, at))
    }

    /// Starts a branch at a snapshot. [`At::Latest`] is the one that the table is at.
    pub fn branch(self, name: impl Into<String>, at: At) -> Self {
        self.then_ref(name, RefChange::Create(RefKind::Branch, at))
    }

    /// Moves `branch` on to a snapshot that descends from its head.
    pub fn fast_forward(self, branch: impl Into<String>, to: At) -> Self {
        self.then_ref(branch, RefChange::FastForward(to))
    }

    /// Drops a branch or a tag. Its snapshots stay until they expire.
    pub fn drop_ref(self, name: impl Into<String>) -> Self {
        self.then_ref(name, RefChange::Drop)
    }
}

impl Table {
    /// Changes the table's definition, and moves to the new metadata. It makes no snapshot.
    ///
    /// # Errors
    /// `InvalidInput` for a change that cannot be made; `Conflict` for a name that is taken or a
    /// branch that has diverged; otherwise as [`Transaction::commit`].
    pub async fn alter(&mut self, alter: Alter) -> Result<Committed> {
        self.check_alterable()?;
        let mut draft = Draft::of(&self.metadata)?;
        alter.changes.iter().try_for_each(|change| change.apply(&mut draft))?;
        let mut commit = draft.into_commit()?;
        alter.refs.iter().try_for_each(|(name, change)| change.add_to(&mut commit, self, name))?;
        let transaction = Transaction::new(self, commit)?;
        transaction.next.check_writable()?;
        self.adopt(transaction.commit().await?)
    }
}

impl Change {
    fn apply(&self, draft: &mut Draft) -> Result<()> {
        match self {
            Self::Add(name, data_type) => draft.add_column(name, data_type),
            Self::Rename(name, new_name) => draft.rename_column(name, new_name),
            Self::Drop(name) => draft.drop_column(name),
            Self::Widen(name, data_type) => draft.widen_column(name, data_type),
            Self::MakeOptional(name) => draft.make_optional(name),
            Self::Move(name, after) => draft.move_column(name, after.as_deref()),
            Self::DescribeColumn(name, text) => draft.describe_column(name, text),
            Self::Set(key, value) => draft.set(key, value),
            Self::Unset(key) => {
                draft.properties.remove(key);
                Ok(())
            }
            Self::PartitionBy(fields) => draft.partition_by(fields),
            Self::SortBy(keys) => draft.sort_by(keys),
        }
    }
}
