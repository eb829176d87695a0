//! Judges manifests by their partition summaries, and files by their partitions and metrics.

use arrow_array::UInt64Array;
use arrow_schema::{DataType, Field as ArrowField, Schema as ArrowSchema};
use lakebed_core::{ColumnPath, ColumnStatistics, Filter, Result, Scalar, Statistics, Verdict};
use lakebed_partition::{PartitionField, Projection, Transform};

use crate::Table;
use crate::manifest::read::Contents;
use crate::manifest::{Entry, Manifest, Partitioning};
use crate::spec::Type;

/// A filter as it bears on the manifests of one partition spec.
pub(crate) struct Pruner {
    pub partitioning: Partitioning,
    /// The ids and types of the columns whose metrics the filter needs.
    pub measured: Vec<(i32, Type)>,
    /// The same columns by name.
    columns: Vec<ColumnPath>,
    /// The spec's fields that say something of the table's columns, each named by its position.
    fields: Vec<PartitionField>,
    filters: Option<Filters>,
}

struct Filters {
    rows: Filter,
    inclusive: Filter,
    strict: Filter,
}

impl Pruner {
    pub fn new(table: &Table, spec_id: i32, filter: Option<&Filter>) -> Result<Self> {
        let (schema, partitioning) =
            (table.fields()?, Partitioning::new(&table.metadata, spec_id)?);
        let (mut fields, mut results) = (Vec::new(), Vec::new());
        for (at, field) in partitioning.spec.fields.iter().enumerate() {
            if let Some((source, transform)) = field.known()
                && let Some((path, _)) = schema.find(source)
                && let field = PartitionField::new(path, transform).named(at.to_string())
                && let Ok(result) = field.result_type(&table.schema)
            {
                results.push(ArrowField::new(&field.name, result, true));
                fields.push(field);
            }
        }
        let results = ArrowSchema::new(results);
        let filters = filter.map(|rows| -> Result<_> {
            let Projection { inclusive, strict, .. } =
                Projection::new(rows, &fields, &table.schema);
            Ok(Filters {
                rows: rows.clone(),
                inclusive: inclusive.bind(&results)?,
                strict: strict.bind(&results)?,
            })
        });
        let columns =
            filter.map(Filter::columns).unwrap_or_default().into_iter().filter_map(|path| {
                let field =
                    schema.field(&path).filter(|field| !field.field_type.to_arrow().is_nested())?;
                Some((path, (field.id, field.field_type.clone())))
            });
        let (columns, measured) = columns.unzip();
        Ok(Self { partitioning, measured, columns, fields, filters: filters.transpose()? })
    }

    /// For each manifest, whether it may list a file with a matching row.
    pub fn manifests(&self, manifests: &[&Manifest]) -> Result<Vec<bool>> {
        let Some(filters) = &self.filters else { return Ok(vec![true; manifests.len()]) };
        let verdicts =
            filters.inclusive.prune(&Summaries { manifests, types: &self.partitioning.types })?;
        Ok(verdicts.into_iter().map(|verdict| verdict != Verdict::None).collect())
    }

    /// Judges files by their partitions, and by the metrics of `measured` if those were read.
    pub fn files(&self, contents: &Contents) -> Result<Vec<Verdict>> {
        let Some(filters) = &self.filters else {
            return Ok(vec![Verdict::All; contents.entries.len()]);
        };
        let partitions = Partitions(&contents.entries);
        let (inclusive, strict) =
            (filters.inclusive.prune(&partitions)?, filters.strict.prune(&partitions)?);
        let by_metrics = filters.rows.prune(&Files { pruner: self, contents })?;
        let verdicts =
            inclusive.into_iter().zip(strict).zip(by_metrics).map(|verdicts| match verdicts {
                ((Verdict::None, _), _) | (_, Verdict::None) => Verdict::None,
                ((_, Verdict::All), _) => Verdict::All,
                (_, by_metrics) => by_metrics,
            });
        Ok(verdicts.collect())
    }
}

/// The position in the spec that a partition column is named by.
fn position(name: &str) -> usize {
    name.parse().unwrap_or(usize::MAX)
}

struct Summaries<'a> {
    manifests: &'a [&'a Manifest],
    types: &'a [Option<Type>],
}

impl Statistics for Summaries<'_> {
    fn containers(&self) -> usize {
        self.manifests.len()
    }

    fn column(&self, column: &ColumnPath, data_type: &DataType) -> Result<ColumnStatistics> {
        let at = position(column.root());
        let Some(Some(value_type)) = self.types.get(at) else {
            return Ok(ColumnStatistics::default());
        };
        let summaries = self.manifests.iter().map(|manifest| {
            manifest.partitions.get(at).filter(|_| manifest.partitions.len() == self.types.len())
        });
        let decode = |bound: Option<&Vec<u8>>| {
            Scalar::from(bound.and_then(|bytes| value_type.decode(bytes)))
        };
        let lower = summaries.clone().map(|it| decode(it.and_then(|it| it.lower_bound.as_ref())));
        let upper = summaries.clone().map(|it| decode(it.and_then(|it| it.upper_bound.as_ref())));
        Ok(ColumnStatistics::default()
            .with_bounds(Scalar::collect(lower, data_type)?, Scalar::collect(upper, data_type)?)
            .with_null_count(
                summaries.clone().map(|it| (!it?.contains_null).then_some(0)).collect(),
            )
            .with_nan_count(summaries.map(|it| (!it?.contains_nan?).then_some(0)).collect()))
    }
}

struct Partitions<'a>(&'a [Entry]);

impl Statistics for Partitions<'_> {
    fn containers(&self) -> usize {
        self.0.len()
    }

    fn column(&self, column: &ColumnPath, data_type: &DataType) -> Result<ColumnStatistics> {
        let at = position(column.root());
        let values = self.0.iter().map(|entry| entry.partition.get(at).cloned().into());
        Ok(ColumnStatistics::constant(&Scalar::collect(values, data_type)?))
    }
}

struct Files<'a> {
    pruner: &'a Pruner,
    contents: &'a Contents,
}

impl Statistics for Files<'_> {
    fn containers(&self) -> usize {
        self.contents.entries.len()
    }

    fn column(&self, column: &ColumnPath, data_type: &DataType) -> Result<ColumnStatistics> {
        let Contents { entries, columns } = self.contents;
        let is_identity = |field: &&PartitionField| {
            field.transform == Transform::Identity && field.source == *column
        };
        if let Some(field) = self.pruner.fields.iter().find(is_identity) {
            return Partitions(entries).column(&ColumnPath::from(&field.name), data_type);
        }
        let at = self.pruner.columns.iter().position(|path| path == column);
        let Some(metrics) = at.and_then(|at| columns.get(at)) else {
            return Ok(ColumnStatistics::default());
        };
        // Some writers leave the rows whose whole struct is null out of a field's counts.
        let is_nested = column.parts().len() > 1;
        let nulls = entries.iter().zip(&metrics.values).zip(&metrics.nulls).map(
            |((entry, values), nulls)| {
                nulls.filter(|_| values.map_or(!is_nested, |values| values == entry.rows))
            },
        );
        let bounds = |bounds: &[Scalar]| Scalar::collect(bounds.iter().cloned(), data_type);
        Ok(ColumnStatistics::default()
            .with_bounds(bounds(&metrics.lower)?, bounds(&metrics.upper)?)
            .with_null_count(nulls.collect())
            .with_nan_count(metrics.nans.iter().collect())
            .with_row_count(UInt64Array::from_iter_values(entries.iter().map(|entry| entry.rows))))
    }
}
