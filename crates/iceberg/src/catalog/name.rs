//! The names of namespaces and tables.

use std::fmt;
use std::str::FromStr;

use lakebed_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// A namespace's levels, outermost first. As text, dots part them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Namespace(pub Vec<String>);

/// A table in a catalog. As text it is `namespace.table`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TableName {
    /// The namespace.
    pub namespace: Namespace,
    /// The name within it.
    pub name: String,
}

impl FromStr for Namespace {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split('.').any(str::is_empty) {
            true => Err(Error::invalid_input(format!("the namespace `{text}` has an empty level"))),
            false => Ok(Self(text.split('.').map(String::from).collect())),
        }
    }
}

impl FromStr for TableName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.rsplit_once('.').filter(|(_, name)| !name.is_empty()) {
            Some((namespace, name)) => {
                Ok(Self { namespace: namespace.parse()?, name: name.into() })
            }
            None => Err(Error::invalid_input(format!(
                "in a catalog a table is `namespace.table`, not `{text}`"
            ))),
        }
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.namespace, self.name)
    }
}
