//! The tree that SQL text parses to.

use arrow_schema::DataType;
use sqlparser::tokenizer::Location;

use super::tokens::position;
use crate::expr::{Arithmetic, Function};
use crate::{ColumnPath, Comparison, Error, Scalar};

/// An operator and its operands.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// Boxed, so that the recursive parser moves little on its stack.
    pub op: Box<Op>,
    pub args: Vec<Node>,
    pub at: Location,
    pub depth: usize,
    /// Whether no column occurs in it.
    pub is_constant: bool,
    /// Whether some row's values could make it fail.
    pub may_fail: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Op {
    Column(ColumnPath),
    Literal(Scalar),
    And,
    Or,
    Not,
    IsTrue,
    IsNull,
    Compare(Comparison),
    NotDistinct,
    /// The value, then its low and high ends.
    Between,
    /// The value, then the list.
    In,
    /// The pattern's escape character is the backslash.
    Like {
        pattern: String,
        ignore_case: bool,
    },
    Arithmetic(Arithmetic),
    /// The operand if there is one, then pairs of `WHEN` and `THEN`, then `ELSE`.
    Case {
        has_operand: bool,
    },
    Cast(DataType),
    Call(Function),
}

impl Node {
    pub fn new(op: Op, args: Vec<Self>, at: Location) -> Self {
        let depth = 1 + args.iter().map(|arg| arg.depth).max().unwrap_or(0);
        let is_constant = !matches!(op, Op::Column(_)) && args.iter().all(|arg| arg.is_constant);
        let may_fail = matches!(op, Op::Arithmetic(_) | Op::Cast(_) | Op::Call(_))
            || args.iter().any(|arg| arg.may_fail);
        Self { op: Box::new(op), args, at, depth, is_constant, may_fail }
    }

    /// Says that the error is at this node's place in the text.
    pub fn locate(&self, error: Error) -> Error {
        error.context(position(self.at))
    }

    /// Every use of a column, from left to right.
    pub fn columns(&self) -> Vec<&ColumnPath> {
        match &*self.op {
            Op::Column(path) => vec![path],
            _ => self.args.iter().flat_map(Self::columns).collect(),
        }
    }
}
