//! Which partition each row belongs to.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_row::{RowConverter, SortField};
use foldhash::HashMap;
use lakebed_core::{Context, Error, Result, Scalar};

use super::{Naming, WriteSpec};
use crate::hive::{escape, folder_name};
use crate::{PartitionField, Transform};

/// More than this is a mistake, such as partitioning by a key, and would not fit in memory.
const MAX_PARTITIONS: usize = 100_000;

/// Numbers the partitions from 0, in the order in which their first rows come.
pub(super) struct Partitioner {
    /// Each field, with the name that its folders have.
    fields: Vec<(PartitionField, String)>,
    converter: RowConverter,
    ids: HashMap<Box<[u8]>, u32>,
}

/// A partition that has just got its first row.
#[derive(Default)]
pub(super) struct NewPartition {
    pub values: Vec<Scalar>,
    /// The folders' names, outermost first.
    pub folders: Vec<String>,
}

impl Partitioner {
    /// Gives `None` for an unpartitioned table.
    pub fn new(spec: &WriteSpec, naming: &Naming) -> Result<Option<Self>> {
        let (mut fields, mut types) = (Vec::<(PartitionField, String)>::new(), Vec::new());
        for (at, field) in spec.partitioning.iter().enumerate() {
            if fields.iter().any(|(other, _)| other.name == field.name) {
                return Err(Error::invalid_input(format!("cannot partition by `{field}` twice")));
            }
            types.push(SortField::new(field.result_type(spec.mapping.schema())?));
            let name = match (naming, field.transform) {
                (Naming::Hive { columns, .. }, _) => columns[at].clone(),
                (_, Transform::Identity) if field.source.to_string() == field.name => {
                    escape(spec.mapping.physical_path(&field.source)?.to_string().as_bytes())
                }
                _ => escape(field.name.as_bytes()),
            };
            fields.push((field.clone(), name));
        }
        let converter = RowConverter::new(types)?;
        Ok((!fields.is_empty()).then(|| Self { fields, converter, ids: HashMap::default() }))
    }

    /// Each row's partition. Those not seen before are also added to `new`.
    pub fn assign(&mut self, batch: &RecordBatch, new: &mut Vec<NewPartition>) -> Result<Vec<u32>> {
        let values = self.fields.iter().map(|(field, _)| {
            let source = field.source.array(batch)?;
            field.transform.apply(&source).context(|| format!("partition `{field}`"))
        });
        let values = values.collect::<Result<Vec<_>>>()?;
        let keys = self.converter.convert_columns(&values)?;
        let mut ids = Vec::with_capacity(batch.num_rows());
        // Rows mostly come in runs, and comparing is cheaper than hashing.
        let mut last: Option<(&[u8], u32)> = None;
        for (row, key) in keys.iter().enumerate() {
            let key = key.data();
            let known = last.filter(|(last, _)| *last == key).map(|(_, id)| id);
            let id = match known.or_else(|| self.ids.get(key).copied()) {
                Some(id) => id,
                None => {
                    new.push(self.describe(&values, row)?);
                    self.number(key)?
                }
            };
            last = Some((key, id));
            ids.push(id);
        }
        Ok(ids)
    }

    fn number(&mut self, key: &[u8]) -> Result<u32> {
        if self.ids.len() == MAX_PARTITIONS {
            let fields: Vec<_> = self.fields.iter().map(|(field, _)| field.to_string()).collect();
            return Err(Error::limit_exceeded(format!(
                "partitioning by `{}` gives more than {MAX_PARTITIONS} partitions; \
                 partition by something coarser, and sort by the rest",
                fields.join(",")
            )));
        }
        let id = self.ids.len() as u32;
        self.ids.insert(key.into(), id);
        Ok(id)
    }

    fn describe(&self, columns: &[ArrayRef], row: usize) -> Result<NewPartition> {
        let values = columns.iter().map(|column| Scalar::from_array(column, row));
        let values = values.collect::<Result<Vec<_>>>()?;
        let folders = (self.fields.iter().zip(columns).zip(&values)).map(
            |(((field, name), column), value)| {
                folder_name(name, &field.transform.label(value), column.data_type())
            },
        );
        Ok(NewPartition { folders: folders.collect::<Result<_>>()?, values })
    }
}
