//! The old ways to lay out lists and maps, from the format's rules for backward compatibility.

use lakebed_parquet::ErrorKind;

use crate::raw::{self, Page, UNCOMPRESSED};
use crate::{NAME, assert_error, open, read, show};

/// Three rows in every column: the items 1 and 2, none, and a null. `item` is the definition
/// level of an item that is not null.
fn shown(schema: &str, columns: usize, item: u8) -> Vec<String> {
    let pages = [Page::levels(&[&[0, 1, 0, 0], &[item, item, 1, 0]], &[1, 2])];
    show(open(&raw::file(schema, 3, UNCOMPRESSED, &vec![&pages[..]; columns])).scan())
}

#[test]
fn a_repeated_leaf_is_the_item() {
    let schema = "optional group x (LIST) { repeated int32 element; }";
    assert_eq!(shown(schema, 1, 2), ["[1, 2]", "[]", "null"]);
}

#[test]
fn a_repeated_group_of_several_fields_is_the_item() {
    let schema =
        "optional group x (LIST) { repeated group list { required int32 a; required int32 b; } }";
    assert_eq!(shown(schema, 2, 2), ["[{a: 1, b: 1}, {a: 2, b: 2}]", "[]", "null"]);
}

#[test]
fn a_repeated_group_of_one_repeated_field_is_the_item() {
    let lists = "optional group x (LIST) { repeated group array (LIST) { repeated int32 array; } }";
    assert_eq!(shown(lists, 1, 3), ["[[1], [2]]", "[]", "null"]);
    let structs = "optional group x (LIST) { repeated group list { repeated int32 a; } }";
    assert_eq!(shown(structs, 1, 3), ["[{a: [1]}, {a: [2]}]", "[]", "null"]);
}

#[test]
fn a_repeated_group_of_one_field_is_the_item_only_by_its_name() {
    let named = |name| {
        format!("optional group x (LIST) {{ repeated group {name} {{ required int32 a; }} }}")
    };
    for name in ["array", "x_tuple"] {
        assert_eq!(shown(&named(name), 1, 2)[0], "[{a: 1}, {a: 2}]", "{name}");
    }
    for name in ["list", "bag", "element", "y_tuple"] {
        assert_eq!(shown(&named(name), 1, 2)[0], "[1, 2]", "{name}");
    }
}

#[test]
fn a_repeated_field_without_annotation_is_a_list() {
    let leaf = "optional group x { repeated int32 a; }";
    assert_eq!(shown(leaf, 1, 2), ["{a: [1, 2]}", "{a: []}", "null"]);
    let group = "repeated group x { optional int32 a; }";
    assert_eq!(shown(group, 1, 2), ["[{a: 1}, {a: 2}]", "[{a: null}]", "[]"]);
}

#[test]
fn maps_have_any_names_and_either_annotation() {
    for (outer, inner) in [("MAP", ""), ("MAP", "(MAP_KEY_VALUE)"), ("MAP_KEY_VALUE", "")] {
        let schema = format!(
            "optional group x ({outer}) {{ repeated group map {inner} {{ required int32 k; required int32 v; }} }}"
        );
        assert_eq!(shown(&schema, 2, 2), ["{1: 1, 2: 2}", "{}", "null"], "{schema}");
    }
}

#[test]
fn a_map_without_values_is_a_list_of_keys() {
    let schema = "optional group x (MAP) { repeated group key_value { required int32 key; } }";
    assert_eq!(shown(schema, 1, 2), ["[1, 2]", "[]", "null"]);
}

#[test]
fn a_maps_keys_may_be_optional_but_not_null() {
    let schema = "optional group x (MAP) { repeated group map { optional int32 key; optional int32 value; } }";
    assert_eq!(shown(schema, 2, 3), ["{1: 1, 2: 2}", "{}", "null"]);
    let null = [Page::levels(&[&[0], &[2]], &[])];
    let file = raw::file(schema, 1, UNCOMPRESSED, &[&null, &null]);
    assert_error(read(&file), ErrorKind::Corrupt, &[NAME, "\"x\"", "key"]);
}

#[test]
fn a_row_may_go_on_in_the_next_page() {
    let pages = [
        Page::levels(&[&[0, 1], &[1, 1]], &[1, 2]),
        Page::levels(&[&[1], &[1]], &[3]),
        Page::levels(&[&[1, 0], &[1, 1]], &[4, 5]),
    ];
    let reader = open(&raw::file("repeated int32 x;", 2, UNCOMPRESSED, &[&pages]));
    assert_eq!(show(reader.scan().batch_rows(1)), ["[1, 2, 3, 4]", "[5]"]);
    assert_eq!(
        show(reader.scan().rows(lakebed_parquet::RowSelection::from_positions([1]))),
        ["[5]"]
    );
}
