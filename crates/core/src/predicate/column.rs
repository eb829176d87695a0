//! Building predicates in code.

use crate::{ColumnPath, Comparison, Predicate, Scalar};

/// Starts a predicate on a column: `col("amount")`, or `col(["address", "zip"])` for a field.
pub fn col(path: impl Into<ColumnPath>) -> Column {
    Column(path.into())
}

/// A column to build a [`Predicate`] on. A value means what it would mean written in SQL.
#[derive(Clone, Debug)]
pub struct Column(ColumnPath);

macro_rules! comparisons {
    ($($name:ident => $op:ident $symbol:literal),* $(,)?) => {$(
        #[doc = concat!("`column ", $symbol, " value`")]
        pub fn $name(self, value: impl Into<Scalar>) -> Predicate {
            self.compare(Comparison::$op, value)
        }
    )*};
}

impl Column {
    comparisons! {
        eq => Eq "=", ne => Ne "!=", lt => Lt "<", le => Le "<=", gt => Gt ">", ge => Ge ">=",
    }

    /// `column op value`
    pub fn compare(self, op: Comparison, value: impl Into<Scalar>) -> Predicate {
        Predicate::Compare { column: self.0, op, value: as_written(value) }
    }

    /// `column op other`, where `other` is a column too.
    pub fn compare_column(self, op: Comparison, other: impl Into<ColumnPath>) -> Predicate {
        Predicate::CompareColumns { left: self.0, op, right: other.into() }
    }

    /// `column IN (values)`
    pub fn is_in(self, values: impl IntoIterator<Item: Into<Scalar>>) -> Predicate {
        Predicate::In { column: self.0, values: values.into_iter().map(as_written).collect() }
    }

    /// `column BETWEEN low AND high`, with both ends included.
    pub fn between(self, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Predicate {
        self.clone().ge(low).and(self.le(high))
    }

    /// `column IS NULL`
    pub fn is_null(self) -> Predicate {
        Predicate::IsNull(self.0)
    }

    /// `column IS NOT NULL`
    pub fn is_not_null(self) -> Predicate {
        !self.is_null()
    }

    /// `isnan(column)`
    pub fn is_nan(self) -> Predicate {
        Predicate::IsNan(self.0)
    }

    /// `column LIKE pattern`
    pub fn like(self, pattern: impl Into<String>) -> Predicate {
        Predicate::Like { column: self.0, pattern: pattern.into(), ignore_case: false }
    }

    /// `column ILIKE pattern`
    pub fn ilike(self, pattern: impl Into<String>) -> Predicate {
        Predicate::Like { column: self.0, pattern: pattern.into(), ignore_case: true }
    }
}

/// Rust's `0.1` is an `f64`, but whoever writes it means the decimal, also on an `f32` column.
fn as_written(value: impl Into<Scalar>) -> Scalar {
    match value.into() {
        Scalar::Float(float) if float.fract() != 0.0 || float.abs() > u64::MAX as f64 => {
            Scalar::parse_number(&format!("{float:e}")).unwrap_or(Scalar::Float(float))
        }
        other => other,
    }
}
