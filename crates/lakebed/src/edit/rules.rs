//! Clauses bound to a table and a source: which of them takes a row, and what it makes of it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch, StructArray, new_null_array};
use arrow_schema::{DataType, Field, FieldRef, Schema};
use arrow_select::nullif::nullif;
use lakebed_core::{ColumnPath, Context};
use lakebed_partition::conform;

use super::clause::{Action, Clause, Values, When};
use super::term::{Pairs, Scope, Side, Term, batch_of};
use crate::{Error, Predicate, Result};

/// The clauses for one kind of row. The first whose condition holds takes the row.
pub(super) struct Rules(Vec<Rule>);

struct Rule {
    condition: Option<Term>,
    effect: Effect,
}

pub(super) enum Effect {
    Skip,
    Delete,
    Write(Assignments),
}

pub(super) struct Assignments {
    /// The table's columns that take a source column as it is, and that column's position.
    copied: Vec<(FieldRef, usize)>,
    /// The table's columns, the paths to what is set in them, and the values.
    computed: Vec<(FieldRef, ColumnPath, DataType, Term)>,
}

/// The rows that one rule takes, and where they were among those judged.
pub(super) struct Taken<'a> {
    pub effect: &'a Effect,
    pub rows: Vec<u32>,
    pub pairs: Pairs,
}

/// The position of the top-level column `name`, in any letter case.
pub(super) fn position(schema: &Schema, name: &str) -> Result<usize> {
    let path = ColumnPath::resolve(name, schema)?;
    match path.parts() {
        [name] => Ok(schema.index_of(name)?),
        _ => Err(Error::invalid_input(format!("`{path}` is not a top-level column"))),
    }
}

/// A source's values for the table's column `field`, by the rules of an append.
pub(super) fn converted(values: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    let given = batch_of(vec![(field.name().clone(), values.clone())], values.len())?;
    let wanted = Arc::new(Schema::new(vec![field.clone().with_nullable(true)]));
    Ok(conform(&given, &wanted)?.column(0).clone())
}

impl Rules {
    /// `table` has the columns that can be set. Expressions see the sides that `when` has.
    pub fn bind<'a>(
        clauses: impl IntoIterator<Item = &'a Clause>,
        when: When,
        table: &Schema,
        source: Option<&Schema>,
    ) -> Result<Self> {
        let scope = Scope {
            target: Some(table).filter(|_| when != When::SourceOnly),
            source: source.filter(|_| when != When::TargetOnly),
            is_clause: source.is_some(),
        };
        let rule = |clause: &Clause| {
            let effect = match (&clause.action, when) {
                (Action::Skip, _) => Effect::Skip,
                (Action::Delete, When::Matched | When::TargetOnly) => Effect::Delete,
                (Action::Update(values), When::Matched | When::TargetOnly)
                | (Action::Insert(values), When::SourceOnly) => {
                    Effect::Write(Assignments::bind(values, table, scope)?)
                }
                (_, When::SourceOnly) => {
                    return Err(Error::invalid_input(
                        "an unmatched source row can only be inserted",
                    ));
                }
                _ => return Err(Error::invalid_input("a row of the table cannot be inserted")),
            };
            let scope = match clause.is_on_source {
                true => Scope { target: None, is_clause: false, ..scope },
                false => scope,
            };
            let condition = clause.condition.as_ref().map(|text| Term::bind(text, scope));
            let condition = condition.transpose()?;
            condition.iter().try_for_each(|it| it.holds(&scope.empty()).map(drop))?;
            Ok(Rule { condition, effect })
        };
        clauses.into_iter().map(rule).collect::<Result<_>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn deletes_all(&self) -> bool {
        matches!(self.0[..], [Rule { condition: None, effect: Effect::Delete }, ..])
    }

    pub fn writes(&self) -> impl Iterator<Item = &Assignments> {
        self.0.iter().filter_map(|rule| match &rule.effect {
            Effect::Write(assignments) => Some(assignments),
            _ => None,
        })
    }

    /// The top-level columns of one side that decide which rule takes a row.
    pub fn tested(&self, side: Side) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|rule| &rule.condition).flat_map(move |term| term.columns(side))
    }

    /// A filter that keeps every row of the table that a rule takes, if the conditions give one.
    pub fn to_predicate(&self) -> Option<Predicate> {
        let each = self.0.iter().map(|rule| rule.condition.as_ref()?.to_predicate());
        each.collect::<Option<_>>().map(Predicate::Or)
    }

    /// Shares out `pairs`, which `rows` number. A condition sees only the rows that reach it.
    pub fn split(&self, mut rows: Vec<u32>, mut pairs: Pairs) -> Result<Vec<Taken<'_>>> {
        let mut taken = Vec::new();
        for Rule { condition, effect } in &self.0 {
            let Some(condition) = condition else {
                taken.push(Taken { effect, rows, pairs });
                break;
            };
            let holds = condition.holds(&pairs)?;
            let fails = BooleanArray::from(!holds.values());
            let kept = |mask: &BooleanArray| -> Vec<u32> {
                mask.values().set_indices().map(|at| rows[at]).collect()
            };
            taken.push(Taken { effect, rows: kept(&holds), pairs: pairs.filter(&holds)? });
            (rows, pairs) = (kept(&fails), pairs.filter(&fails)?);
        }
        taken.retain(|it| !it.rows.is_empty() && !matches!(it.effect, Effect::Skip));
        Ok(taken)
    }
}

impl Assignments {
    fn bind(values: &Values, table: &Schema, scope: Scope<'_>) -> Result<Self> {
        let mut all = Self { copied: Vec::new(), computed: Vec::new() };
        let mut paths = Vec::new();
        match (values, scope.source) {
            (Values::SameName, None) => {
                return Err(Error::invalid_input(
                    "these rows have no source row to take values of",
                ));
            }
            (Values::SameName, Some(source)) => {
                for (from, given) in source.fields().iter().enumerate() {
                    let Ok(at) = position(table, given.name()) else { continue };
                    paths.push(ColumnPath::from(table.field(at).name()));
                    all.copied.push((table.fields()[at].clone(), from));
                }
            }
            (Values::Listed(list), _) => {
                for (name, text) in list {
                    let path = name.resolve_in(table)?;
                    let column = ColumnPath::from(path.root()).field(table)?.clone();
                    let data_type = path.field(table)?.data_type().clone();
                    let value = Term::bind(text, scope).context(|| format!("column `{path}`"))?;
                    paths.push(path.clone());
                    all.computed.push((column, path, data_type, value));
                }
            }
        }
        paths.sort();
        if let Some(pair) = paths.windows(2).find(|it| it[1].parts().starts_with(it[0].parts())) {
            return Err(Error::invalid_input(format!("column `{}` is set twice", pair[1])));
        }
        if paths.is_empty() {
            return Err(Error::invalid_input("no column is set"));
        }
        all.evaluate(&scope.empty())?;
        Ok(all)
    }

    /// The top-level columns of one side that the values are computed from.
    pub fn inputs(&self, side: Side) -> impl Iterator<Item = &str> {
        self.computed.iter().flat_map(move |(.., value)| value.columns(side))
    }

    /// Whether nothing of the old value of the top-level column `name` is kept.
    pub fn replaces(&self, name: &str) -> bool {
        self.copied.iter().any(|(field, _)| field.name() == name)
            || self.computed.iter().any(|(_, path, ..)| path.parts() == [name])
    }

    /// The top-level columns that are set, wholly or in part.
    pub fn evaluate(&self, pairs: &Pairs) -> Result<RecordBatch> {
        let mut columns = Vec::new();
        for (field, from) in &self.copied {
            columns.push((field.name().clone(), converted(pairs.source.column(*from), field)?));
        }
        for (field, path, data_type, value) in &self.computed {
            let place = || format!("column `{path}`");
            let values = value.evaluate(pairs, data_type).context(place)?;
            let earlier = columns.iter().position(|(name, _)| name == field.name());
            let old = match earlier {
                Some(at) => Some(columns.remove(at).1),
                None => pairs.target.column_by_name(field.name()).cloned(),
            };
            let old = || old.unwrap_or_else(|| new_null_array(field.data_type(), pairs.len()));
            let values = match &path.parts()[1..] {
                [] => values,
                within => with_field(&old(), within, values).context(place)?,
            };
            columns.push((field.name().clone(), values));
        }
        batch_of(columns, pairs.len())
    }
}

/// `parent` with `values` at `path`. A null struct becomes one whose other fields are null.
fn with_field(parent: &ArrayRef, path: &[String], values: ArrayRef) -> Result<ArrayRef> {
    let Some((name, rest)) = path.split_first() else { return Ok(values) };
    let fields = parent.as_struct().fields();
    let is_null: BooleanArray = (0..parent.len()).map(|row| Some(parent.is_null(row))).collect();
    let children = parent.as_struct().columns().iter().map(|child| nullif(child, &is_null));
    let mut children = children.collect::<Result<Vec<_>, _>>()?;
    if let Some((at, _)) = fields.find(name) {
        children[at] = with_field(&children[at], rest, values)?;
    }
    Ok(Arc::new(StructArray::try_new(fields.clone(), children, None)?))
}
