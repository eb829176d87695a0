//! Predicates bound to a schema: what scans evaluate and prune by.

mod bind;
mod bounds;
mod pattern;
mod prune;
mod set;
mod test;

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;

pub(crate) use test::Test;

use crate::mask::{filled, is_valid};
use crate::{ColumnPath, Comparison, Context, Error, Predicate, Result, compare};

/// A [`Predicate`] bound to a schema. A row matches where the predicate is true, not where it is
/// false or null. Cloning it copies no values.
#[derive(Clone, Debug)]
pub struct Filter(Node);

/// Negations are pushed down to the leaves, so that above them null can count as false.
#[derive(Clone, Debug)]
enum Node {
    And(Vec<Node>),
    Or(Vec<Node>),
    /// The rows that do not match: `IS NOT TRUE`.
    Complement(Box<Node>),
    Leaf(Arc<Leaf>),
}

/// Matches the rows that are not null and that pass the check or, if it is negated, fail it.
#[derive(Debug)]
struct Leaf {
    column: Operand,
    check: Check,
    negated: bool,
    /// What the leaf means, before its literals were fitted to the range of the column's type.
    source: Predicate,
}

#[derive(Debug)]
enum Check {
    /// The one check that a null row passes.
    IsNull,
    Value(Test),
    /// Never `!=`, which is a negated `=`.
    Column(Comparison, Operand),
}

#[derive(Debug)]
struct Operand {
    path: ColumnPath,
    data_type: DataType,
}

type Columns<'a> = &'a dyn Fn(&ColumnPath) -> Result<ArrayRef>;

impl Filter {
    /// The distinct columns that the filter reads, in order of first use.
    pub fn columns(&self) -> Vec<ColumnPath> {
        let operands = self.0.leaves().into_iter().flat_map(Leaf::operands);
        crate::path::distinct(operands.map(|operand| &operand.path))
    }

    /// The parts that `AND` joins at the top. There are none if the filter is always true.
    pub fn conjuncts(&self) -> Vec<Self> {
        match &self.0 {
            Node::And(parts) => parts.iter().cloned().map(Self).collect(),
            _ => vec![self.clone()],
        }
    }

    /// Which rows of `batch` match.
    ///
    /// # Errors
    /// `InvalidInput` if a column is missing, or its values do not fit the type it was bound to.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<BooleanBuffer> {
        self.evaluate_with(batch.num_rows(), &|column| column.array(batch))
    }

    /// Which of `rows` rows match, given a way to get each column. A column may come in any layout
    /// of its type, or as a dictionary, whose values are then judged once. It is asked for once per
    /// test that needs it, and not at all once every row is decided.
    ///
    /// # Errors
    /// Those of `column`, and those of [`evaluate`](Self::evaluate).
    pub fn evaluate_with(
        &self,
        rows: usize,
        column: &dyn Fn(&ColumnPath) -> Result<ArrayRef>,
    ) -> Result<BooleanBuffer> {
        self.0.evaluate(rows, column)
    }

    /// The values of each `=` and `IN`, in the column's type: what [`prune`](Self::prune) asks
    /// [`Statistics::may_contain`](crate::Statistics::may_contain) about.
    pub fn equalities(&self) -> Vec<(ColumnPath, ArrayRef)> {
        let leaves = self.0.leaves().into_iter();
        leaves.filter_map(|leaf| Some((leaf.column.path.clone(), leaf.sought()?.clone()))).collect()
    }

    /// A predicate that matches the same rows, with exact names and typed literals. It means the
    /// same when bound to a wider or narrower type of the column.
    pub fn to_predicate(&self) -> Predicate {
        self.0.to_predicate()
    }
}

impl Node {
    fn leaves(&self) -> Vec<&Leaf> {
        match self {
            Self::And(parts) | Self::Or(parts) => parts.iter().flat_map(Self::leaves).collect(),
            Self::Complement(inner) => inner.leaves(),
            Self::Leaf(leaf) => vec![leaf],
        }
    }

    fn to_predicate(&self) -> Predicate {
        match self {
            Self::And(parts) if parts.is_empty() => true.into(),
            Self::Or(parts) if parts.is_empty() => false.into(),
            Self::And(parts) => Predicate::And(parts.iter().map(Self::to_predicate).collect()),
            Self::Or(parts) => Predicate::Or(parts.iter().map(Self::to_predicate).collect()),
            Self::Complement(inner) => !inner.to_predicate().is_true(),
            Self::Leaf(leaf) => leaf.source.clone(),
        }
    }

    fn evaluate(&self, rows: usize, columns: Columns) -> Result<BooleanBuffer> {
        let (parts, is_and) = match self {
            Self::And(parts) => (parts, true),
            Self::Or(parts) => (parts, false),
            Self::Complement(inner) => return Ok(!&inner.evaluate(rows, columns)?),
            Self::Leaf(leaf) => return leaf.evaluate(rows, columns),
        };
        let mut matches = filled(rows, is_and);
        for part in parts {
            if matches.count_set_bits() == if is_and { 0 } else { rows } {
                break;
            }
            let next = part.evaluate(rows, columns)?;
            matches = if is_and { &matches & &next } else { &matches | &next };
        }
        Ok(matches)
    }
}

impl Leaf {
    fn operands(&self) -> impl Iterator<Item = &Operand> {
        let other = if let Check::Column(_, other) = &self.check { Some(other) } else { None };
        [&self.column].into_iter().chain(other)
    }

    /// The values of which a matching row must hold one.
    fn sought(&self) -> Option<&ArrayRef> {
        match &self.check {
            Check::Value(Test::In(set)) if !self.negated => Some(set.values()),
            _ => None,
        }
    }

    fn evaluate(&self, rows: usize, columns: Columns) -> Result<BooleanBuffer> {
        let array = self.column.fetch(rows, columns)?;
        let mut valid = is_valid(&array);
        let passed = match &self.check {
            Check::IsNull => return Ok(if self.negated { valid } else { !&valid }),
            Check::Value(test) => test.passes(&array, &self.column.data_type),
            Check::Column(op, other) => {
                let other = other.fetch(rows, columns)?;
                valid &= &is_valid(&other);
                compare::arrays(*op, &array, &other)
            }
        };
        let passed = passed.context(|| self.column.label())?;
        valid &= &if self.negated { !&passed } else { passed };
        Ok(valid)
    }
}

impl Operand {
    fn label(&self) -> String {
        format!("column `{}`", self.path)
    }

    fn fetch(&self, rows: usize, columns: Columns) -> Result<ArrayRef> {
        let array = columns(&self.path)?;
        self.check_length(array.len(), rows).map(|()| array)
    }

    fn check_length(&self, found: usize, expected: usize) -> Result<()> {
        if found == expected {
            return Ok(());
        }
        Err(Error::invalid_input(format!("{} has {found} entries, not {expected}", self.label())))
    }
}
