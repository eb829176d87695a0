//! What statistics let a filter skip.

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, UInt64Array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use lakebed_core::{ColumnPath, ColumnStatistics, Result, Statistics, Verdict};

use crate::{batch, bind, column};

struct Containers {
    x: ColumnStatistics,
    /// The one value that each container's bloom filter holds.
    blooms: Option<Vec<i32>>,
}

impl Statistics for Containers {
    fn containers(&self) -> usize {
        self.x.min.as_ref().unwrap().len()
    }

    fn column(&self, _: &ColumnPath, _: &DataType) -> Result<ColumnStatistics> {
        Ok(self.x.clone())
    }

    fn may_contain(&self, _: &ColumnPath, values: &dyn Array) -> Option<BooleanBuffer> {
        let blooms = self.blooms.as_ref()?.iter();
        Some(
            blooms.map(|held| values.as_primitive::<Int32Type>().values().contains(held)).collect(),
        )
    }
}

impl Containers {
    /// A letter per container: `N`one, `S`ome or `A`ll.
    fn judge(&self, text: &str) -> String {
        let filter = bind(text, &batch([("x", self.x.min.clone().unwrap())])).unwrap();
        let letter = |verdict| match verdict {
            Verdict::None => 'N',
            Verdict::Some => 'S',
            Verdict::All => 'A',
        };
        filter.prune(self).unwrap().into_iter().map(letter).collect()
    }
}

#[track_caller]
fn check(x: ColumnStatistics, cases: &[(&str, &str)]) {
    let containers = Containers { x, blooms: None };
    for (text, expected) in cases {
        assert_eq!(&containers.judge(text), expected, "{text}");
    }
}

fn bounds(type_name: &str, min: &str, max: &str) -> ColumnStatistics {
    let min = column(type_name, min);
    let zeros = UInt64Array::from_value(0, min.len());
    let known = ColumnStatistics::default().with_bounds(min, column(type_name, max));
    known.with_null_count(zeros.clone()).with_nan_count(zeros)
}

fn counts(values: &str) -> UInt64Array {
    column("uint64", values).as_primitive().clone()
}

#[test]
fn ranges_are_judged_by_their_ends() {
    let cases = [
        ("x > 9.5", "NAASS"),
        ("x <= 10", "ASNSS"),
        ("x = 20", "NNANS"),
        ("x != 20", "AANAS"),
        ("x BETWEEN 10 AND 19", "NANSS"),
        ("x < 0 OR x >= 20", "NNASS"),
    ];
    check(bounds("int", "0,10,20,_,_", "9,19,20,15,_"), &cases);
}

#[test]
fn without_a_nan_count_nan_may_be_there() {
    let x = bounds("double", "3,3,3", "3,3,3").with_nan_count(counts("_,0,1"));
    let cases = [
        ("x != 3", "SNS"),
        ("NOT (x <= 3)", "SNS"),
        ("x > 3", "NNN"),
        ("x = 3", "SAS"),
        ("isnan(x)", "SNS"),
    ];
    check(x, &cases);
}

#[test]
fn a_nan_bound_is_no_bound() {
    check(bounds("float", "NaN,1,NaN", "5,NaN,NaN"), &[("x < 0", "SNS"), ("x > 9", "NSS")]);
}

#[test]
fn zeros_of_both_signs_are_equal() {
    let cases = [("x = 0.0", "AA"), ("x < 0", "NN"), ("x IN (0, 1, 2, 3, 4)", "AA")];
    check(bounds("double", "-0.0,0.0", "-0.0,-0.0"), &cases);
}

#[test]
fn a_minimum_above_its_maximum_is_discarded() {
    let x = bounds("uint32", "3000000000,1", "1,3000000000");
    check(x, &[("x = 3000000000", "SS"), ("x < 1", "SN")]);
}

#[test]
fn a_missing_null_count_is_unknown() {
    let x = bounds("int", "1,1,_,_", "2,2,_,_").with_null_count(counts("_,0,5,0"));
    let x = x.with_row_count(counts("5,5,5,0"));
    check(x, &[("x IS NULL", "SNAN"), ("x IS NOT NULL", "SANN"), ("x > 0", "SANN")]);
}

#[test]
fn a_long_list_skips_the_gaps_between_its_values() {
    let thousands: Vec<_> = (0..2000).rev().map(|i| (i * 1000).to_string()).collect();
    let list = format!("x IN ({})", thousands.join(","));
    let x = bounds("bigint", "1,999,5000,2000000", "999,1000,5000,_");
    check(x, &[(&list, "NSAN"), (&format!("NOT {list}"), "ASNA")]);
}

#[test]
fn like_prunes_by_its_prefix() {
    let cases = [
        ("x LIKE 'ab%'", "NSASN"),
        ("x NOT LIKE 'ab%'", "ASNSA"),
        ("x LIKE 'ab%z'", "NSSSN"),
        ("x ILIKE 'ab%'", "SSSSS"),
    ];
    check(bounds("string", "a,a,ab,abz,ac", "aa,ab,abé,b,b"), &cases);
}

#[test]
fn constants_are_always_decided() {
    let cases = [("x ILIKE '%B'", "ANN"), ("x != 'ab'", "NAN"), ("x IS NULL", "NNA")];
    check(ColumnStatistics::constant(&column("string", "ab,c,_")), &cases);
    let cases = [("x != 1", "NAN"), ("isnan(x)", "NAN"), ("x >= x", "ANN")];
    check(ColumnStatistics::constant(&column("double", "1,NaN,_")), &cases);
}

#[test]
fn bloom_filters_only_rule_out_equality() {
    let containers = Containers { x: bounds("int", "0,0", "9,9"), blooms: Some(vec![1, 2]) };
    assert_eq!(containers.judge("x = 1"), "SN");
    assert_eq!(containers.judge("x = 1 OR x = 2"), "SS");
    assert_eq!(containers.judge("x != 1"), "SS");
}
