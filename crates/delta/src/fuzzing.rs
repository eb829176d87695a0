//! The parsers of untrusted bytes, without I/O, for the fuzz targets.

use lakebed_core::{Error, Filter, Result, col};
use lakebed_partition::{Bitmap, Location, Query, ScanSpec};

use crate::Table;
use crate::actions::{DeletionVector, Metadata};
use crate::definition::Definition;
use crate::log::entry::Entry;
use crate::protocol::{Feature, Protocol};
use crate::read::files::Files;
use crate::read::prune::Pruner;
use crate::read::replay::Reconciled;
use crate::stats::{self, Leaf};
use crate::{properties, schema};

/// Takes `bytes` as a table's first commit, and plans it with a filter on every column.
pub fn commit(bytes: &[u8]) -> Result<()> {
    let entry = Entry::parse(bytes)?;
    assert_eq!(Entry::parse(&entry.to_json()?).map_or(entry.adds.clone(), |e| e.adds), entry.adds);
    let table = Table::from_entries(&Location::memory(), vec![entry], 0)?;
    let (tail, table) = (Reconciled::new(&table.tail), &*table.definition);
    let leaves = Leaf::all(table);
    let files = Files::from_adds(&tail.adds)?;
    stats::parsed::from_json(&files.stats, &leaves)?;
    let paths = (leaves.iter().map(|leaf| leaf.path.clone()))
        .chain(table.partitions.iter().map(|column| vec![column.name.clone()]));
    for path in paths.take(16) {
        let filter: Filter =
            col(lakebed_core::ColumnPath::new(path)).is_null().bind(&table.schema)?;
        Pruner::new(table, Some(&filter)).prune(&mut Files::from_adds(&tail.adds)?)?;
    }
    let spec = ScanSpec::new(table.layout(&table.fields)?, &Query::default())?;
    files.live.iter().try_for_each(|row| table.task(&spec, &files.action(*row)).map(drop))
}

/// Takes `bytes` as a `schemaString`, which must survive being written again.
pub fn schema(bytes: &[u8]) -> Result<()> {
    let text = str::from_utf8(bytes).map_err(Error::corrupt)?;
    let fields = schema::parse(text)?;
    assert_eq!(schema::parse(&schema::to_string(&fields)).ok().as_ref(), Some(&fields));
    for mode in ["none", "name", "id"] {
        let configuration = [(properties::MAPPING_MODE.into(), mode.into())].into();
        let metadata =
            Metadata { schema_string: text.into(), configuration, ..Metadata::default() };
        let table = Definition::new(Protocol::lowest(&[Feature::COLUMN_MAPPING].into()), metadata)?;
        table.layout(&table.fields)?;
    }
    Ok(())
}

/// Takes `bytes` as a descriptor in JSON, or else as a bitmap with or without its file's framing.
pub fn deletion_vector(bytes: &[u8]) -> Result<()> {
    match serde_json::from_slice::<DeletionVector>(bytes) {
        Ok(vector) => match vector.bitmap()? {
            Bitmap::Inline { bytes, .. } => Bitmap::decode(&bytes).map(drop),
            _ => Ok(()),
        },
        Err(_) => Bitmap::decode(bytes).or_else(|_| Bitmap::decode_stored(bytes)).map(drop),
    }
}
