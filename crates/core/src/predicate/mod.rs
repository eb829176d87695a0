//! Conditions on rows, as a user states them.

mod column;
mod sql;

use std::ops::Not;

use serde::{Deserialize, Serialize};

pub use column::{Column, col};

use crate::{ColumnPath, Comparison, Scalar};

/// A condition on rows, in SQL's three-valued logic. It knows no schema until it is
/// [bound](Self::bind). Build one with [`col`] or [parse](Self::parse) it; it displays as SQL.
///
/// ```
/// use lakebed_core::col;
///
/// let predicate = col("amount").gt(1000).and(!col("region").is_in(["north", "west"]));
/// assert_eq!(predicate.to_string(), "amount > 1000 AND NOT (region IN ('north', 'west'))");
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Predicate {
    /// `TRUE`, `FALSE` or `NULL`.
    Constant(Option<bool>),
    /// `column op value`
    Compare {
        /// The left operand.
        column: ColumnPath,
        /// The operator.
        op: Comparison,
        /// The right operand.
        value: Scalar,
    },
    /// `left op right`
    CompareColumns {
        /// The left operand.
        left: ColumnPath,
        /// The operator.
        op: Comparison,
        /// The right operand.
        right: ColumnPath,
    },
    /// `column IN (values)`
    In {
        /// The column to look up.
        column: ColumnPath,
        /// The values, in any order.
        values: Vec<Scalar>,
    },
    /// `column LIKE pattern`
    Like {
        /// A column of strings.
        column: ColumnPath,
        /// `%` is any text, `_` is any character, and `\` makes the next character literal.
        pattern: String,
        /// Whether this is `ILIKE`.
        ignore_case: bool,
    },
    /// `column IS NULL`
    IsNull(ColumnPath),
    /// `isnan(column)`
    IsNan(ColumnPath),
    /// `(predicate) IS TRUE`, which is never null.
    IsTrue(Box<Predicate>),
    /// `NOT predicate`
    Not(Box<Predicate>),
    /// All of these. True if there are none.
    And(Vec<Predicate>),
    /// Any of these. False if there are none.
    Or(Vec<Predicate>),
}

impl Predicate {
    /// `self AND other`. A chain of any length stays flat.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        let parts =
            |predicate| if let Self::And(parts) = predicate { parts } else { vec![predicate] };
        let mut all = parts(self);
        all.extend(parts(other));
        Self::And(all)
    }

    /// `self OR other`. A chain of any length stays flat.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        let parts =
            |predicate| if let Self::Or(parts) = predicate { parts } else { vec![predicate] };
        let mut any = parts(self);
        any.extend(parts(other));
        Self::Or(any)
    }

    /// `self IS TRUE`. Its negation keeps the rows where `self` is false or null.
    #[must_use]
    pub fn is_true(self) -> Self {
        Self::IsTrue(Box::new(self))
    }

    /// The distinct columns, as written, in order of first use.
    pub fn columns(&self) -> Vec<ColumnPath> {
        let mut found = Vec::new();
        let mut pending = vec![self];
        while let Some(next) = pending.pop() {
            match next {
                Self::Constant(_) => {}
                Self::Compare { column, .. }
                | Self::In { column, .. }
                | Self::Like { column, .. }
                | Self::IsNull(column)
                | Self::IsNan(column) => found.push(column),
                Self::CompareColumns { left, right, .. } => found.extend([left, right]),
                Self::IsTrue(inner) | Self::Not(inner) => pending.push(inner),
                Self::And(parts) | Self::Or(parts) => pending.extend(parts.iter().rev()),
            }
        }
        crate::path::distinct(found)
    }

    /// The same condition on other columns.
    #[must_use]
    pub fn map_columns(&self, rename: &dyn Fn(&ColumnPath) -> ColumnPath) -> Self {
        let mut renamed = self.clone();
        let mut pending = vec![&mut renamed];
        while let Some(next) = pending.pop() {
            match next {
                Self::Constant(_) => {}
                Self::Compare { column, .. }
                | Self::In { column, .. }
                | Self::Like { column, .. }
                | Self::IsNull(column)
                | Self::IsNan(column) => *column = rename(column),
                Self::CompareColumns { left, right, .. } => {
                    (*left, *right) = (rename(left), rename(right));
                }
                Self::IsTrue(inner) | Self::Not(inner) => pending.push(inner),
                Self::And(parts) | Self::Or(parts) => pending.extend(parts),
            }
        }
        renamed
    }
}

impl Not for Predicate {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }
}

impl From<bool> for Predicate {
    fn from(value: bool) -> Self {
        Self::Constant(Some(value))
    }
}
