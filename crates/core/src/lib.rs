#![doc = include_str!("../README.md")]

mod cast;
mod compare;
mod domain;
mod error;
mod expr;
mod filter;
mod limits;
mod mask;
mod path;
mod predicate;
mod scalar;
mod sql;
mod statistics;

pub use cast::cast_lossless;
pub use compare::Comparison;
pub use error::{Context, Error, ErrorKind, Result};
pub use expr::Expr;
pub use filter::Filter;
pub use limits::Limits;
pub use path::ColumnPath;
pub use predicate::{Column, Predicate, col};
pub use scalar::Scalar;
pub use sql::{parse_type, type_name};
pub use statistics::{ColumnStatistics, Statistics, Verdict};
