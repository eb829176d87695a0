//! Branches and tags, and going back to an older snapshot.

use lakebed_core::{Error, Result};

use super::draft::Draft;
use crate::catalog::{Commit, Requirement, Update};
use crate::spec::{MAIN, RefKind, SnapshotRef};
use crate::transaction::Transaction;
use crate::{At, Committed, Table};

#[derive(Clone, Debug)]
pub(super) enum RefChange {
    Create(RefKind, At),
    FastForward(At),
    Drop,
}

impl RefChange {
    /// Adds the change of the branch or tag `name` to `commit`.
    pub fn add_to(&self, commit: &mut Commit, table: &Table, name: &str) -> Result<()> {
        let refuse = |why: String| Err(Error::invalid_input(why));
        let target = |at: &At| match (at, table.snapshot_id) {
            (At::Latest, Some(head)) => Ok(head),
            _ => table.find(at).map(|snapshot| snapshot.snapshot_id),
        };
        let reference = match (self, table.metadata.refs.get(name)) {
            _ if name.is_empty() => return refuse("a branch or tag needs a name".into()),
            (Self::Create(..), Some(_)) => {
                return Err(Error::conflict(format!("there is already a branch or tag `{name}`")));
            }
            (Self::Create(kind, at), None) => Some(SnapshotRef::new(*kind, target(at)?)),
            (Self::FastForward(to), None) if name == MAIN => {
                Some(SnapshotRef::new(RefKind::Branch, target(to)?))
            }
            (Self::Drop, _) if name == MAIN => {
                return refuse("the branch `main` cannot be dropped".into());
            }
            (_, None) => return table.find(&At::Ref(name.into())).map(drop),
            (Self::Drop, Some(_)) => None,
            (Self::FastForward(_), Some(tag)) if tag.kind == RefKind::Tag => {
                return refuse(format!("`{name}` is a tag, and does not move"));
            }
            (Self::FastForward(to), Some(branch)) => {
                let snapshot_id = target(to)?;
                if snapshot_id == branch.snapshot_id {
                    return Ok(());
                }
                // An expired snapshot is still known as its child's parent.
                if table
                    .metadata
                    .ancestors(Some(snapshot_id))
                    .all(|it| it.parent_snapshot_id != Some(branch.snapshot_id))
                {
                    let why = format!(
                        "`{name}` has commits that snapshot {snapshot_id} lacks, so it cannot be fast-forwarded"
                    );
                    return Err(Error::conflict(why));
                }
                Some(SnapshotRef { snapshot_id, ..branch.clone() })
            }
        };
        let (ref_name, snapshot_id) = (name.to_owned(), table.metadata.head(name));
        commit
            .requirements
            .push(Requirement::AssertRefSnapshotId { r#ref: ref_name.clone(), snapshot_id });
        commit.updates.push(match reference {
            Some(reference) => Update::SetSnapshotRef { ref_name, reference },
            None => Update::RemoveSnapshotRef { ref_name },
        });
        Ok(())
    }
}

impl Table {
    /// Makes the rows of an older snapshot current again, and moves to the new snapshot. On
    /// `main` the schema goes back too. History keeps what was undone.
    ///
    /// The new snapshot is a child of the old one. Adding deleted files again would look simpler,
    /// but other engines would delete them on expiring the snapshot that had removed them.
    ///
    /// # Errors
    /// As [`Table::at`] and [`Transaction::commit`].
    pub async fn restore(&mut self, at: At) -> Result<Committed> {
        self.check_writable()?;
        let old = self.at(At::Version(self.find(&at)?.snapshot_id))?;
        // Reading the manifests proves that they are still there.
        old.survey(None).await?;
        let mut draft = Draft::of(&self.metadata)?;
        if self.branch.as_deref() == Some(MAIN) {
            draft.schema = old.fields()?.clone();
            let is_kept =
                |source: Option<i32>| source.is_none_or(|id| draft.schema.find(id).is_some());
            let still_fits = draft.spec.fields.iter().all(|field| is_kept(field.source_id))
                && draft.order.fields.iter().all(|field| is_kept(field.source_id))
                && draft.spec.check(&draft.schema).is_ok();
            if !still_fits {
                draft.carry_layout(self.fields()?)?;
            }
        }
        let mut transaction = Transaction::new(self, draft.into_commit()?)?;
        transaction.restore(old.snapshot_id);
        self.adopt(transaction.commit().await?)
    }
}
