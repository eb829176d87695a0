//! Predicates to and from SQL text.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::expr::Function;
use crate::sql::{Node, Op, Quoting, quote_name};
use crate::{ColumnPath, Comparison, Context, Error, Predicate, Result, Scalar, col};

impl Predicate {
    /// Parses a SQL condition such as `amount > 1000 AND region IN ('north', 'west')`.
    ///
    /// # Errors
    /// Each says where in the text it is: `InvalidInput` for bad syntax, `Unsupported` for a
    /// computation on a column, and `LimitExceeded` for nesting past 64 levels.
    pub fn parse(text: &str) -> Result<Self> {
        let parsed = Node::parse(text, Quoting::Standard).and_then(|node| condition(&node));
        parsed.context(|| "filter")
    }
}

impl FromStr for Predicate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

fn condition(node: &Node) -> Result<Predicate> {
    let join = |none, join: fn(Predicate, Predicate) -> Predicate| {
        node.args.iter().try_fold(none, |all, part| Ok(join(all, condition(part)?)))
    };
    match (&*node.op, node.args.as_slice()) {
        (Op::And, _) => join(Predicate::And(Vec::new()), Predicate::and),
        (Op::Or, _) => join(Predicate::Or(Vec::new()), Predicate::or),
        (Op::Not, [inner]) => condition(inner).map(|inner| !inner),
        (Op::IsTrue, [inner]) => condition(inner).map(Predicate::is_true),
        _ => test(node),
    }
}

fn test(node: &Node) -> Result<Predicate> {
    if node.is_constant {
        return match literal(node)? {
            Scalar::Boolean(value) => Ok(value.into()),
            Scalar::Null => Ok(Predicate::Constant(None)),
            other => Err(node.locate(Error::invalid_input(format!("{other} is not a condition")))),
        };
    }
    Ok(match (&*node.op, node.args.as_slice()) {
        (Op::Compare(op), [a, b]) => comparison(*op, a, b)?,
        (Op::Between, [value, low, high]) => {
            comparison(Comparison::Ge, value, low)?.and(comparison(Comparison::Le, value, high)?)
        }
        (Op::In, [value, list @ ..]) if list.iter().all(|item| item.is_constant) => {
            let values = list.iter().map(literal).collect::<Result<_>>()?;
            Predicate::In { column: column(value)?, values }
        }
        (Op::In, [value, list @ ..]) => {
            let equalities = list.iter().map(|item| comparison(Comparison::Eq, value, item));
            Predicate::Or(equalities.collect::<Result<_>>()?)
        }
        (Op::NotDistinct, [a, b]) => {
            comparison(Comparison::Eq, a, b)?.is_true().or(is_null(a)?.and(is_null(b)?))
        }
        (Op::Like { pattern, ignore_case }, [value]) => {
            let (pattern, ignore_case) = (pattern.clone(), *ignore_case);
            Predicate::Like { column: column(value)?, pattern, ignore_case }
        }
        (Op::IsNull, [value]) => is_null(value)?,
        (Op::Call(Function::IsNan), [value]) => Predicate::IsNan(column(value)?),
        _ => col(column(node)?).eq(true),
    })
}

fn comparison(op: Comparison, a: &Node, b: &Node) -> Result<Predicate> {
    Ok(match (a.is_constant, b.is_constant) {
        (true, true) => test(&Node::new(Op::Compare(op), vec![a.clone(), b.clone()], a.at))?,
        (true, false) => comparison(op.swapped(), b, a)?,
        (false, true) => Predicate::Compare { column: column(a)?, op, value: literal(b)? },
        (false, false) => col(column(a)?).compare_column(op, column(b)?),
    })
}

fn is_null(node: &Node) -> Result<Predicate> {
    Ok(if node.is_constant {
        literal(node)?.is_null().into()
    } else {
        col(column(node)?).is_null()
    })
}

fn literal(node: &Node) -> Result<Scalar> {
    crate::expr::constant(node).map_err(|error| node.locate(error))
}

fn column(node: &Node) -> Result<ColumnPath> {
    let what = match &*node.op {
        Op::Column(path) => return Ok(path.clone()),
        Op::Arithmetic(_) => "arithmetic",
        Op::Call(function) => &format!("{}()", function.name()),
        Op::Cast(_) => "CAST",
        Op::Case { .. } => "CASE",
        _ => "a condition used as a value",
    };
    let message =
        format!("{what} is not supported here; compare a column with a value or a column");
    Err(node.locate(Error::unsupported(message)))
}

impl Display for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(value) => Scalar::from(*value).fmt(f),
            Self::Compare { column, op, value } => write!(f, "{} {op} {value}", quote(column)),
            Self::CompareColumns { left, op, right } => {
                write!(f, "{} {op} {}", quote(left), quote(right))
            }
            Self::In { column, values } => {
                let values: Vec<_> = values.iter().map(Scalar::to_string).collect();
                write!(f, "{} IN ({})", quote(column), values.join(", "))
            }
            Self::Like { column, pattern, ignore_case } => {
                let operator = if *ignore_case { "ILIKE" } else { "LIKE" };
                write!(f, "{} {operator} {}", quote(column), Scalar::from(pattern))
            }
            Self::IsNull(column) => write!(f, "{} IS NULL", quote(column)),
            Self::IsNan(column) => write!(f, "isnan({})", quote(column)),
            Self::IsTrue(inner) => write!(f, "({inner}) IS TRUE"),
            Self::Not(inner) => match &**inner {
                Self::IsNull(column) => write!(f, "{} IS NOT NULL", quote(column)),
                Self::IsTrue(inner) => write!(f, "({inner}) IS NOT TRUE"),
                inner => write!(f, "NOT ({inner})"),
            },
            Self::And(parts) => join(f, parts, " AND ", "TRUE"),
            Self::Or(parts) => join(f, parts, " OR ", "FALSE"),
        }
    }
}

fn join(f: &mut fmt::Formatter<'_>, parts: &[Predicate], word: &str, empty: &str) -> fmt::Result {
    if parts.is_empty() {
        return f.write_str(empty);
    }
    parts.iter().enumerate().try_for_each(|(i, part)| {
        let word = if i == 0 { "" } else { word };
        match part {
            Predicate::And(_) | Predicate::Or(_) => write!(f, "{word}({part})"),
            _ => write!(f, "{word}{part}"),
        }
    })
}

fn quote(column: &ColumnPath) -> String {
    column.parts().iter().map(|name| quote_name(name)).collect::<Vec<_>>().join(".")
}
