//! Per-file statistics: which columns have them, and reading and writing their JSON.

pub(crate) mod bounds;
pub(crate) mod parsed;
pub(crate) mod scanner;
pub(crate) mod write;

use crate::definition::Definition;
use crate::schema::{Field, Type};

pub(crate) const ROWS: &str = "numRecords";
pub(crate) const MIN: &str = "minValues";
pub(crate) const MAX: &str = "maxValues";
pub(crate) const NULLS: &str = "nullCount";

/// A stored column that is reached through structs only.
#[derive(Clone, Debug)]
pub(crate) struct Leaf {
    pub path: Vec<String>,
    pub physical: Vec<String>,
    pub data_type: Type,
    /// Whether old files' bounds were printed from 32-bit floats.
    pub was_float: bool,
}

impl Leaf {
    /// All leaves of the table, in the schema's order.
    pub fn all(table: &Definition) -> Vec<Self> {
        let mut leaves = Vec::new();
        for field in table.fields.iter().filter(|field| table.partition(&field.name).is_none()) {
            Self::collect(table, field, (&[], &[]), &mut leaves);
        }
        leaves
    }

    fn collect(table: &Definition, field: &Field, at: (&[String], &[String]), out: &mut Vec<Self>) {
        let path = [at.0, std::slice::from_ref(&field.name)].concat();
        let physical = [at.1, &[field.physical_name(table.mapping).into()]].concat();
        match &field.data_type {
            Type::Struct(children) => {
                children
                    .iter()
                    .for_each(|child| Self::collect(table, child, (&path, &physical), out));
            }
            Type::Void => {}
            other => {
                let (data_type, was_float) = (other.clone(), field.was_float());
                out.push(Self { path, physical, data_type, was_float });
            }
        }
    }

    /// Whether all engines expect a minimum and a maximum for its type.
    pub fn has_bounds(&self) -> bool {
        self.data_type.is_primitive() && !matches!(self.data_type, Type::Binary | Type::Boolean)
    }
}

/// The number of rows in a data file, deleted ones included.
pub(crate) fn rows(json: &str) -> Option<u64> {
    static WANTED: std::sync::LazyLock<scanner::Wanted> = std::sync::LazyLock::new(|| {
        let mut wanted = scanner::Wanted::default();
        wanted.insert([ROWS], 0);
        wanted
    });
    let mut slot = [None];
    WANTED.scan(json, &mut slot);
    slot[0]?.parse().ok()
}
