//! Scalars, errors and limits.

use std::io;

use arrow_schema::{ArrowError, DataType};
use lakebed_core::{Context, Error, ErrorKind, Limits, Scalar};

use crate::column;

#[test]
fn scalars_survive_arrays_and_json() {
    for (name, values) in [
        ("boolean", "true,_"),
        ("tinyint", "-128,127"),
        ("uint32", "4294967295"),
        ("uint64", "18446744073709551615"),
        ("float16", "0.1"),
        ("double", "NaN,-inf,-0.0,5e-324,1.7976931348623157e308"),
        ("decimal(38,2)", "-999999999999999999999999999999999999.99"),
        ("decimal(76,0)", "1e75,1"),
        ("string", ",é"),
        ("fixed(1)", "a,_"),
        ("date", "0001-01-01"),
        ("time(3)", "23:59:59.999"),
        ("timestamp", "9999-12-31 23:59:59.999999"),
        ("duration(0)", "-PT5S"),
    ] {
        let array = column(name, values);
        let sent = (0..array.len()).map(|row| {
            let json = serde_json::to_string(&Scalar::from_array(&array, row).unwrap()).unwrap();
            serde_json::from_str(&json).unwrap()
        });
        assert_eq!(&Scalar::collect(sent, array.data_type()).unwrap(), &array, "{name}");
    }
}

#[test]
fn a_scalar_fills_an_array_only_if_it_fits() {
    assert_eq!(&Scalar::from("01").to_array(&DataType::Int32, 2).unwrap(), &column("int", "1,1"));
    assert!(Scalar::from(1000).to_array(&DataType::Decimal128(4, 2), 1).is_err());
    assert!(Scalar::from(1).to_array(&DataType::Null, 1).is_err());
    assert!(Scalar::from_array(&column("int", "1"), 1).is_err());
}

#[test]
fn an_error_is_one_line_with_its_places() {
    let failed: Result<(), _> = Err(Error::corrupt("bad\nbyte"));
    let error = failed.context(|| "column `a`").context(|| "f.parquet").unwrap_err();
    assert_eq!(error.to_string(), r"f.parquet: column `a`: bad\nbyte");
    assert_eq!(size_of::<Error>(), size_of::<usize>());
}

#[test]
fn an_error_keeps_its_kind_through_other_libraries() {
    assert_eq!(Error::from(io::Error::other(Error::conflict("x"))).kind(), ErrorKind::Conflict);
    assert_eq!(Error::from(ArrowError::from(Error::corrupt("x"))).kind(), ErrorKind::Corrupt);
    assert_eq!(Error::from(io::Error::from(io::ErrorKind::NotFound)).kind(), ErrorKind::NotFound);
}

#[test]
fn limits_left_out_keep_their_defaults() {
    let limits: Limits = serde_json::from_str(r#"{"columns": 5}"#).unwrap();
    assert_eq!(limits, Limits::default().with_columns(5));
}
