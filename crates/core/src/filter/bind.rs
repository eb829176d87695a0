//! From a predicate to a filter: names are resolved, literals typed and negations pushed down.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_schema::Schema;

use super::{Check, Filter, Leaf, Node, Operand, Test};
use crate::compare::{common_type, incomparable};
use crate::domain::{Domain, value_type};
use crate::{ColumnPath, Comparison, Context, Error, Predicate, Result, Scalar};

/// Above what the deepest SQL text gives, so that only a predicate built in code can pass it.
const MAX_DEPTH: usize = 2 * crate::sql::MAX_DEPTH;

impl Predicate {
    /// Resolves the names in `schema`, and gives each literal the type of its column.
    ///
    /// # Errors
    /// `InvalidInput`, naming the column, if it is unknown or cannot be compared with its literal.
    /// `LimitExceeded` for nesting past 128 levels.
    pub fn bind(&self, schema: &Schema) -> Result<Filter> {
        bind(self, false, schema, 0).map(Filter)
    }
}

fn bind(predicate: &Predicate, negated: bool, schema: &Schema, depth: usize) -> Result<Node> {
    if depth > MAX_DEPTH {
        return Err(Error::limit_exceeded(format!(
            "filter nests more than {MAX_DEPTH} levels deep"
        )));
    }
    let inner = |part: &Predicate, negated| bind(part, negated, schema, depth + 1);
    let each = |parts: Vec<&Predicate>| -> Result<_> {
        parts.into_iter().map(|part| inner(part, negated)).collect()
    };
    Ok(match predicate {
        Predicate::Constant(value) => join(*value == Some(!negated), Vec::new()),
        Predicate::Not(part) => inner(part, !negated)?,
        Predicate::IsTrue(part) if negated => Node::Complement(Box::new(inner(part, false)?)),
        Predicate::IsTrue(part) => inner(part, false)?,
        Predicate::And(parts) => join(!negated, each(parts.iter().collect())?),
        Predicate::Or(parts) => {
            let (lists, others) = gather_equalities(parts);
            join(negated, each(lists.iter().chain(others).collect())?)
        }
        test => leaf(test, negated, schema)?,
    })
}

/// Turns `x = 1 OR x = 2` into `x IN (1, 2)`, which costs one pass however long it is.
fn gather_equalities(parts: &[Predicate]) -> (Vec<Predicate>, Vec<&Predicate>) {
    let mut lists = BTreeMap::<&ColumnPath, Vec<Scalar>>::new();
    let mut others = Vec::new();
    for part in parts {
        match part {
            Predicate::Compare { column, op: Comparison::Eq, value } => {
                lists.entry(column).or_default().push(value.clone());
            }
            _ => others.push(part),
        }
    }
    let list =
        |(column, values): (&ColumnPath, _)| Predicate::In { column: column.clone(), values };
    (lists.into_iter().map(list).collect(), others)
}

/// Joins by `AND` or `OR`, flattening. An empty `AND` is true and an empty `OR` is false.
fn join(is_and: bool, parts: Vec<Node>) -> Node {
    let mut flat = Vec::with_capacity(parts.len());
    for part in parts {
        match (part, is_and) {
            (Node::And(inner), true) | (Node::Or(inner), false) => flat.extend(inner),
            (Node::And(inner) | Node::Or(inner), _) if inner.is_empty() => {
                return join(!is_and, inner);
            }
            (part, _) => flat.push(part),
        }
    }
    match <[Node; 1]>::try_from(flat) {
        Ok([only]) => only,
        Err(flat) if is_and => Node::And(flat),
        Err(flat) => Node::Or(flat),
    }
}

/// Binds a predicate that tests a column, and has no other predicate inside it.
fn leaf(predicate: &Predicate, negated: bool, schema: &Schema) -> Result<Node> {
    let operand = |path: &ColumnPath| -> Result<_> {
        let path = path.resolve_in(schema)?;
        Ok(Operand { data_type: value_type(path.field(schema)?.data_type()).clone(), path })
    };
    let column = operand(&predicate.columns()[0])?;
    let mut source = predicate.clone();
    let (check, inverts) = match &mut source {
        Predicate::CompareColumns { left, op, right } => {
            // `status = paid` and `status = "paid"` end up here.
            let other = operand(right).map_err(|error| {
                Error::new(error.kind(), format!("{error} (text goes in single quotes)"))
            })?;
            (*left, *right) = (column.path.clone(), other.path.clone());
            comparable(&column, &other).context(|| format!("columns `{left}` and `{right}`"))?;
            let is_ne = *op == Comparison::Ne;
            (Check::Column(if is_ne { Comparison::Eq } else { *op }, other), Some(is_ne))
        }
        other => {
            *other = other.map_columns(&|_| column.path.clone());
            value_check(other, &column, negated).context(|| column.label())?
        }
    };
    let source = if negated { !source } else { source };
    let negated = inverts.is_some_and(|inverts| inverts != negated);
    Ok(Node::Leaf(Arc::new(Leaf { column, check, negated, source })))
}

fn comparable(a: &Operand, b: &Operand) -> Result<()> {
    match Domain::of(&common_type(&a.data_type, &b.data_type)?) {
        Domain::Unordered => Err(incomparable(&a.data_type, &b.data_type)),
        _ => Ok(()),
    }
}

/// Types the predicate's literals in place. Gives the check, and whether the predicate is its
/// opposite, or `None` if a null literal means that no row can match.
fn value_check(
    predicate: &mut Predicate,
    Operand { data_type, .. }: &Operand,
    negated: bool,
) -> Result<(Check, Option<bool>)> {
    let typed = |value: &mut Scalar| {
        std::mem::replace(value, Scalar::Null).typed(data_type).map(|typed| *value = typed)
    };
    let (test, inverts) = match predicate {
        Predicate::Compare { op, value, .. } => {
            typed(value)?;
            let (test, inverts) = Test::compare(*op, value, data_type)?;
            (test, (!value.is_null()).then_some(inverts))
        }
        Predicate::In { values, .. } => {
            values.iter_mut().try_for_each(typed)?;
            let test = Test::one_of(values, data_type)?;
            // A value that is not in a list with a null may yet equal that null.
            match negated && values.iter().any(Scalar::is_null) {
                true => (Test::Never, None),
                false => (test, Some(false)),
            }
        }
        Predicate::Like { pattern, ignore_case, .. } => {
            (Test::like(pattern, *ignore_case, data_type)?, Some(false))
        }
        Predicate::IsNan(_) => (Test::is_nan(data_type)?, Some(false)),
        _ => return Ok((Check::IsNull, Some(false))),
    };
    Ok((Check::Value(test), inverts))
}
