//! CHECK constraints and column invariants.

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use futures::TryStreamExt;
use lakebed_core::{ColumnPath, Context, Error, Expr, Result};
use lakebed_partition::Query;
use serde_json::Value;

use super::dialect::to_spark;
use crate::definition::Definition;
use crate::properties::Properties;
use crate::schema::{self, Field};
use crate::transaction::Transaction;

/// An expression that must be true of every row.
pub(crate) struct Constraint {
    pub name: String,
    pub sql: String,
    pub expr: Expr,
}

pub(crate) fn constraints(fields: &[Field], properties: Properties<'_>) -> Result<Vec<Constraint>> {
    let mut texts: Vec<(String, String)> =
        properties.constraints().map(|(name, sql)| (name.into(), sql.into())).collect();
    for field in schema::descendants(fields) {
        let Some(json) = field.metadata.get("delta.invariants") else { continue };
        let json: Value = json.as_str().and_then(|json| json.parse().ok()).unwrap_or_default();
        let name = format!("invariant of {}", field.name);
        match json["expression"]["expression"].as_str() {
            Some(sql) => texts.push((name, sql.into())),
            None => return Err(Error::corrupt(format!("the {name} holds no expression"))),
        }
    }
    let parse = |(name, sql): &(String, String)| {
        Constraint::parse(name, sql, fields).context(|| format!("constraint `{name}`"))
    };
    texts.iter().map(parse).collect()
}

impl Constraint {
    fn parse(name: &str, sql: &str, fields: &[Field]) -> Result<Self> {
        let expr = Expr::parse_spark(&to_spark(sql, fields))?;
        Ok(Self { name: name.into(), sql: sql.into(), expr })
    }

    /// The columns that it reads, by their exact names.
    pub fn columns(&self, table: &arrow_schema::Schema) -> Result<Vec<ColumnPath>> {
        let resolve = |column: &ColumnPath| match column.field(table) {
            Ok(_) => Ok(column.clone()),
            Err(_) => ColumnPath::resolve(&column.to_string(), table),
        };
        self.expr.columns().iter().map(resolve).collect()
    }

    /// Whether every row of `batch` keeps it.
    fn holds(&self, batch: &RecordBatch) -> Result<bool> {
        let result = self.expr.evaluate(batch)?;
        let result = result
            .as_boolean_opt()
            .ok_or_else(|| Error::invalid_input(format!("{} is not a condition", self.sql)))?;
        Ok(result.true_count() == batch.num_rows())
    }
}

impl Transaction {
    /// Checks that the constraints which `before` did not have make sense, and with `rows`, that
    /// the table's rows keep them.
    pub(crate) async fn check_new_constraints(
        &mut self,
        before: Option<&Definition>,
        rows: bool,
    ) -> Result<()> {
        let table = self.definition.clone();
        let known = |name, sql| {
            before.is_some_and(|old| old.properties().constraints().any(|c| c == (name, sql)))
        };
        let new = table.properties().constraints().filter(|(name, sql)| !known(*name, *sql));
        for (name, sql) in new.collect::<Vec<_>>() {
            let checked = async {
                let rule = Constraint::parse(name, sql, &table.fields)?;
                rule.holds(&RecordBatch::new_empty(table.schema.clone()))?;
                if rows { self.check_rows(&rule).await } else { Ok(()) }
            };
            checked.await.context(|| format!("constraint `{name}`"))?;
        }
        Ok(())
    }

    async fn check_rows(&mut self, rule: &Constraint) -> Result<()> {
        let query = Query::default().select(rule.columns(&self.definition.schema)?);
        let mut batches = self.plan(&query).await?.scan().stream();
        while let Some(batch) = batches.try_next().await? {
            if !rule.holds(&batch)? {
                return Err(Error::invalid_input(format!(
                    "the table has rows that break {}",
                    rule.sql
                )));
            }
        }
        Ok(())
    }
}
