//! CSV as people really save it gives what the clean file gives.

use lakebed_import::ReadOptions;

use crate::common::*;

const CLEAN: &str = "id,city,amount,day,paid
1,Zürich,1234.5,2026-03-14,true
2,São Paulo,-0.25,2026-04-03,false
3,,,,
";

#[track_caller]
fn assert_clean(bytes: impl AsRef<[u8]>) -> Read {
    let read = csv(bytes);
    assert_eq!(read.batch, csv(CLEAN).batch);
    read
}

#[test]
fn the_clean_file() {
    let read = csv(CLEAN);
    assert_eq!(read.types(), "id bigint, city string, amount double, day date, paid boolean");
    let rows =
        ["1|Zürich|1234.5|2026-03-14|true", "2|São Paulo|-0.25|2026-04-03|false", "3|∅|∅|∅|∅"];
    assert_eq!(read.rows(), rows);
    assert!(read.notes.is_empty());
}

#[test]
fn byte_order_marks() {
    let marked = format!("\u{feff}{CLEAN}");
    assert_clean(&marked);
    assert_clean(marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_clean(marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
}

#[test]
fn another_encoding_is_named_and_never_guessed() {
    let latin: Vec<u8> = CLEAN.chars().map(|c| c as u8).collect();
    assert_fails(read("in.csv", &latin), &["in.csv: line 2", "not valid UTF-8", "--encoding"]);
    let wide: Vec<u8> = "id,name\n1,a\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_fails(read("in.csv", &wide), &["in.csv: line 1", "--encoding"]);

    let named = |name| ReadOptions::default().encoding(name).unwrap();
    for name in ["windows-1252", "latin-1", "ISO-8859-1", "cp1252"] {
        assert_eq!(read_with("in.csv", &latin, named(name)).unwrap().batch, csv(CLEAN).batch);
    }
    assert_eq!(read_with("in.csv", wide, named("utf-16le")).unwrap().rows(), ["1|a"]);
    assert_fails(ReadOptions::default().encoding("klingon"), &["unknown encoding"]);
}

#[test]
fn line_ends() {
    assert_clean(CLEAN.replace('\n', "\r\n"));
    assert_clean(CLEAN.replace('\n', "\r"));
    assert_clean(CLEAN.trim_end());
}

#[test]
fn semicolons_with_decimal_commas() {
    let german = CLEAN.replace(',', ";").replace('.', ",");
    assert_clean(&german);
    assert_clean(german.replace("1234,5", "1.234,5"));
    assert_clean(format!("sep=;\n{german}"));
    assert_clean(CLEAN.replace(',', ";"));
}

#[test]
fn tabs_and_bars() {
    assert_clean(CLEAN.replace(',', "\t"));
    assert_clean(CLEAN.replace(',', "|"));
    assert_eq!(read("in.tsv", "a\tb,c\n1\tx,y\n").unwrap().rows(), ["1|x,y"]);
    let colons = ReadOptions::default().delimiter(':').unwrap();
    assert_eq!(
        read_with("in.csv", CLEAN.replace(',', ":"), colons).unwrap().batch,
        csv(CLEAN).batch
    );
}

#[test]
fn a_title_above_the_header() {
    for title in
        ["Orders\n", "Orders,,,,\n,,,,\n", "Orders, March\nExported 2026-04-05\n\n", "# orders\n"]
    {
        let read = assert_clean(format!("{title}{CLEAN}"));
        assert!(read.notes[0].contains("taken as the header"), "{title}");
    }
    assert_eq!(csv("Staff list\n\nname,role\nAda,chief\n").rows(), ["Ada|chief"]);
    let skipping = ReadOptions::default().skip_lines(1);
    let read = read_with("in.csv", format!("a,b,c,d,e\n{CLEAN}"), skipping).unwrap();
    assert_eq!(read.batch, csv(CLEAN).batch);
}

#[test]
fn a_title_with_as_many_cells_as_the_header() {
    for title in ["Orders, March\n\n", "Orders, March, final\n"] {
        let read = csv(format!("{title}id,city\n1,Oslo\n2,Lima\n"));
        assert_eq!(read.types(), "id bigint, city string", "{title}");
        assert_eq!(read.rows(), ["1|Oslo", "2|Lima"]);
    }
    assert_eq!(csv("March orders\n\nid\n1\n2\n").rows(), ["1", "2"]);
}

#[test]
fn rows_of_data_are_not_taken_for_a_title() {
    let read = csv(",name,score\nr1,Ann,NA\nr2,Bob,5\n");
    assert_eq!(read.types(), "column_1 string, name string, score bigint");
    assert_eq!(read.rows(), ["r1|Ann|∅", "r2|Bob|5"]);
    assert_eq!(csv("name,score\n\nAnn,NA\nBob,5\nCy,6\n").rows(), ["Ann|∅", "Bob|5", "Cy|6"]);
    assert_eq!(csv("k,v\n\na,x\nb,5\nc,6\n").rows(), ["a|x", "b|5", "c|6"]);
    assert_eq!(csv("zip code\n\n01234\n12345\n23456\n").rows(), ["01234", "12345", "23456"]);
    let ragged = "name,city\nAnn,Paris\n\nBob,Rome,Italy\n";
    assert_fails(crate::common::read("in.csv", ragged), &["line 4", "expected 2 columns"]);
}

#[test]
fn empty_rows_and_columns() {
    assert_clean(format!("\n\n{}\n", CLEAN.replace('\n', "\n\n")));
    assert_clean(CLEAN.replace('\n', "\n,,,,\n  \n"));
    assert_clean(CLEAN.replace('\n', ",,\n"));
    assert_clean(CLEAN.lines().map(|line| format!(",{line}\n")).collect::<String>());
}

#[test]
fn spaces_around_values() {
    assert_clean(CLEAN.replace(',', " , ").replace('\n', " \n "));
    assert_clean(CLEAN.replace("Zürich", " \"Zürich\" ").replace("1234.5", "\u{a0}1234.5"));
    assert_eq!(csv("a,b\n\" x \",1\n").rows(), [" x |1"]);
    let keeping = ReadOptions::default().keep_spaces(true);
    assert_eq!(read_with("in.csv", "a,b\n x , 1\n", keeping).unwrap().rows(), [" x |1"]);
}

#[test]
fn every_cell_in_quotes() {
    assert_clean(
        CLEAN
            .lines()
            .map(|line| format!("\"{}\"\n", line.replace(',', "\",\"")))
            .collect::<String>(),
    );
}

#[test]
fn other_spellings_of_dates() {
    for (first, second) in [
        ("2026/03/14", "2026/4/3"),
        ("14.03.2026", "03.04.2026"),
        ("14/03/2026", "03/04/2026"),
        ("3/14/2026", "4/3/2026"),
        ("14-Mar-2026", "3 April 2026"),
        ("\"March 14, 2026\"", "\"Apr 3, 2026\""),
    ] {
        assert_clean(CLEAN.replace("2026-03-14", first).replace("2026-04-03", second));
    }
    let pattern = ReadOptions::default().date_format("%d/%m/%y").unwrap();
    assert_eq!(read_with("in.csv", "d\n03/04/26\n", pattern).unwrap().rows(), ["2026-04-03"]);
}

#[test]
fn other_spellings_of_numbers_and_booleans() {
    for spelling in ["\"1,234.50\"", "1 234.5", "1'234.5", "1.2345E+03", "+1234.5", "１２３４.５"]
    {
        assert_clean(CLEAN.replace("1234.5", spelling));
    }
    for spelling in ["−0.25", "(0.25)", "0.25-", "-.25"] {
        assert_clean(CLEAN.replace("-0.25", spelling));
    }
    assert_clean(CLEAN.replace("true", "TRUE").replace("false", "False"));
}

#[test]
fn quoted_cells_hold_anything_even_across_blocks() {
    assert_eq!(csv("a,b\n\"x,\"\"y\"\"\r\nz\",5\" nail\n").rows(), ["x,\"y\"\r\nz|5\" nail"]);
    let read = csv(long_csv(|row| format!("\"{}{row}\"\"\"", "a,b\n".repeat(40))));
    let expected = |row| format!("{row}|{}|{}{row}\"", "x".repeat(200), "a,b\n".repeat(40));
    assert_eq!(read.rows(), (0..LONG_ROWS).map(expected).collect::<Vec<_>>());
    let plain = ReadOptions::default().quotes(false);
    assert_eq!(read_with("in.tsv", "a\tb\n\"x\t1\n", plain).unwrap().rows(), ["\"x|1"]);
}

#[test]
fn odd_headers() {
    assert_eq!(csv("a,b\n").types(), "a string, b string");
    let read = csv(",a,a\n0,1,2\n");
    assert_eq!(read.types(), "column_1 bigint, a bigint, a_3 bigint");
    assert!(
        read.notes[0].contains("a column has no name") && read.notes[1].contains("`a` is repeated")
    );
    assert!(csv("1,2\n3,4\n").notes[0].contains("--no-header"));
    let read = read_with("in.csv", "1,x\n2,y\n", ReadOptions::default().header(false)).unwrap();
    assert_eq!(read.types(), "column_1 bigint, column_2 string");
    assert_eq!(read.rows(), ["1|x", "2|y"]);
}
