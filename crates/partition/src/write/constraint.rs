//! Conditions that every written row must meet.

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use lakebed_core::{Context, Error, Expr, Result, Scalar, cast_lossless};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Constraint {
    pub name: String,
    pub condition: Expr,
    pub null_passes: bool,
}

impl Constraint {
    pub fn enforce(&self, batch: &RecordBatch) -> Result<()> {
        let Self { name, condition, null_passes } = self;
        let verdicts =
            condition.evaluate(batch).and_then(|all| cast_lossless(&all, &DataType::Boolean));
        let verdicts = verdicts.context(|| format!("constraint `{name}`"))?;
        match verdicts.as_boolean().iter().position(|verdict| !verdict.unwrap_or(*null_passes)) {
            None => Ok(()),
            Some(row) => Err(Error::invalid_input(format!(
                "a row breaks the constraint `{name}` ({condition}){}",
                self.values(batch, row)
            ))),
        }
    }

    /// What the row has in the condition's columns.
    fn values(&self, batch: &RecordBatch, row: usize) -> String {
        let values = self.condition.columns().into_iter().filter_map(|column| {
            let array = column.resolve_in(batch.schema_ref()).ok()?.array(batch).ok()?;
            Some(format!("{column} = {}", Scalar::from_array(&array, row).ok()?))
        });
        let values: Vec<_> = values.collect();
        if values.is_empty() { String::new() } else { format!(": {}", values.join(", ")) }
    }
}
