//! SQL text: the one grammar behind filters, expressions and type names.
//!
//! `sqlparser` splits the text into tokens. The grammar over them is ours, because a general
//! parser nests a chain of `OR`s as deep as it is long, and reserves names that columns have.

mod node;
mod operands;
mod operators;
mod tokens;
mod types;

pub(crate) use node::{Node, Op};
pub(crate) use tokens::{MAX_DEPTH, Quoting, Tokens};
pub use types::{parse_type, type_name};

/// Words that name a column only when quoted.
const RESERVED: [&str; 18] = [
    "and", "as", "between", "case", "else", "false", "from", "ilike", "in", "is", "like", "not",
    "null", "or", "select", "then", "true", "when",
];

/// A name as SQL text, in double quotes if it needs them.
pub(crate) fn quote_name(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        && !RESERVED.contains(&name.to_lowercase().as_str());
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}
