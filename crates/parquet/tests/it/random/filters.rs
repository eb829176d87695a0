//! Random predicates, whose literals come from the data so that they land on bounds.

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Fields};
use fastrand::Rng;
use lakebed_parquet::core::{Comparison, Scalar};
use lakebed_parquet::{ColumnPath, Predicate, col};

use super::pick;

/// Every column, and every field that structs lead to.
pub fn struct_paths(fields: &Fields) -> Vec<Vec<String>> {
    let mut paths = Vec::new();
    for field in fields {
        let own = vec![field.name().clone()];
        if let DataType::Struct(children) = field.data_type() {
            paths.extend(
                struct_paths(children).into_iter().map(|rest| [own.clone(), rest].concat()),
            );
        }
        paths.push(own);
    }
    paths
}

/// `batches` are not empty, and neither is any of them.
pub fn predicate(random: &mut Rng, batches: &[RecordBatch], depth: usize) -> Predicate {
    let mut part = || predicate(&mut random.fork(), batches, depth - 1);
    if depth > 0 {
        let (left, right) = (part(), part());
        return match random.u8(..5) {
            0 | 1 => left.and(right),
            2 => left.or(right),
            3 => !left,
            _ => !left.is_true(),
        };
    }
    let path = ColumnPath::new(pick(random, &struct_paths(batches[0].schema_ref().fields())));
    let [a, b] = [(); 2].map(|()| {
        let array = path.array(&pick(random, batches)).unwrap();
        Scalar::from_array(&array, random.usize(..array.len())).unwrap_or(Scalar::Null)
    });
    let column = col(&path);
    let test = match (random.u8(..10), a) {
        (0, _) | (_, Scalar::Null) => column.is_null(),
        (1, Scalar::Float(_)) => column.is_nan(),
        (1, Scalar::String(text)) => {
            column.like(text.chars().take(4).chain(['%']).collect::<String>())
        }
        (1..=3, a) => column.is_in([a, b]),
        (4 | 5, a) => column.eq(a),
        (_, a) => {
            use Comparison::*;
            column.compare(pick(random, &[Ne, Lt, Le, Gt, Ge]), a)
        }
    };
    if random.u8(..5) == 0 { !test } else { test }
}
