//! SQL expressions, for `SET`, `CHECK` and merge conditions.

mod arithmetic;
mod evaluate;
mod function;
mod strings;
mod value;

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Schema};
use serde::{Deserialize, Serialize};

pub(crate) use arithmetic::Arithmetic;
use evaluate::Rows;
pub(crate) use function::Function;
use value::Value;

use crate::sql::{Node, Quoting};
use crate::{ColumnPath, Context, Error, Result, Scalar};

/// A SQL expression over the columns of a row. It displays as the text that it was parsed from.
///
/// Comparisons mean what they mean in a [`Predicate`](crate::Predicate). Overflow and division by
/// zero are errors, but only in rows that reach them past `CASE`, `coalesce`, `AND` and `OR`.
///
/// ```
/// # use std::sync::Arc;
/// # use arrow_array::{ArrayRef, Int32Array, RecordBatch};
/// use lakebed_core::{Expr, Scalar};
///
/// let stock: ArrayRef = Arc::new(Int32Array::from(vec![Some(3), None]));
/// let batch = RecordBatch::try_from_iter([("stock", stock)])?;
/// let restocked = Expr::parse("coalesce(stock, 0) + 10")?.evaluate(&batch)?;
/// assert_eq!(Scalar::from_array(&restocked, 1)?, Scalar::Int(10));
/// # Ok::<(), lakebed_core::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Source", try_from = "Source")]
pub struct Expr {
    source: Source,
    root: Arc<Node>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Source {
    text: String,
    quoting: Quoting,
}

impl Expr {
    /// Parses an expression such as `price * 2 > cost AND length(name) < 20`.
    ///
    /// # Errors
    /// Each says where in the text it is: `InvalidInput` for bad syntax, `Unsupported` naming an
    /// unknown function, and `LimitExceeded` for nesting past 64 levels.
    pub fn parse(text: &str) -> Result<Self> {
        Source { text: text.to_owned(), quoting: Quoting::Standard }.try_into()
    }

    /// Parses an expression as Spark quotes it, which is how Delta tables store constraints:
    /// `"a"` is a string, not a name, and a backslash in a string starts an escape.
    ///
    /// # Errors
    /// As for [`parse`](Self::parse).
    pub fn parse_spark(text: &str) -> Result<Self> {
        Source { text: text.to_owned(), quoting: Quoting::Spark }.try_into()
    }

    /// The distinct columns, as written, in order of first use. Evaluation finds each with
    /// [`ColumnPath::resolve_in`].
    pub fn columns(&self) -> Vec<ColumnPath> {
        crate::path::distinct(self.root.columns())
    }

    /// The value for each row of `batch`. An empty batch checks the names and types.
    ///
    /// # Errors
    /// `InvalidInput` for an unknown column, operands of the wrong type, overflow, division by
    /// zero or a failed cast.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        self.run(batch, |value| value.into_array(batch.num_rows()))
    }

    /// The values to store in a column of type `data_type`. A literal takes that type, and a
    /// number is rounded to a floating-point type. Any other change of a value is an error.
    ///
    /// # Errors
    /// Those of [`evaluate`](Self::evaluate) and [`cast_lossless`](crate::cast_lossless).
    pub fn evaluate_as(&self, batch: &RecordBatch, data_type: &DataType) -> Result<ArrayRef> {
        self.run(batch, |value| value.into_type(data_type, batch.num_rows()))
    }

    fn run(
        &self,
        batch: &RecordBatch,
        finish: impl Fn(Value) -> Result<ArrayRef>,
    ) -> Result<ArrayRef> {
        Rows::all(batch).evaluate(&self.root).and_then(finish).context(|| format!("`{self:.80}`"))
    }
}

/// The value of a node that names no column.
pub(crate) fn constant(node: &Node) -> Result<Scalar> {
    let one_row = RecordBatchOptions::new().with_row_count(Some(1));
    let batch = RecordBatch::try_new_with_options(Schema::empty().into(), Vec::new(), &one_row)?;
    match Rows::all(&batch).evaluate(node)? {
        Value::Literal(value) => Ok(value),
        Value::Array(array) => Scalar::from_array(&array, 0),
    }
}

impl TryFrom<Source> for Expr {
    type Error = Error;

    fn try_from(source: Source) -> Result<Self> {
        let root = Node::parse(&source.text, source.quoting).context(|| "expression")?;
        Ok(Self { source, root: Arc::new(root) })
    }
}

impl From<Expr> for Source {
    fn from(expr: Expr) -> Self {
        expr.source
    }
}

impl FromStr for Expr {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.source.text)
    }
}
