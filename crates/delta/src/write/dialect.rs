//! Respells the constraints that delta-rs stores in DataFusion's SQL, where Spark's is expected.

use lakebed_core::type_name;

use crate::schema::{self, Field};

/// `sql` as Spark would have it.
///
/// To Spark `"Name"` is a string, so `"Name" != ''` would let every row through. Here it is a
/// column wherever the table has one of exactly that name.
pub(super) fn to_spark(sql: &str, fields: &[Field]) -> String {
    let columns = schema::descendants(fields);
    let (mut spark, mut rest, mut open_brackets) = (String::new(), sql, Vec::new());
    while let Some(token) = first_token(rest) {
        rest = &rest[token.len()..];
        let quoted = token.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
        if let Some(name) = quoted.filter(|name| columns.iter().any(|field| field.name == *name)) {
            spark += &backquoted(name);
        } else if token == ")"
            && let Some(respelled) = open_brackets.pop().and_then(|at| respell_call(&spark, at))
        {
            spark = respelled;
        } else {
            open_brackets.extend((token == "(").then_some(spark.len()));
            spark += token;
        }
    }
    spark
}

/// A whole quoted text, or else one character.
fn first_token(text: &str) -> Option<&str> {
    let mut chars = text.char_indices();
    let (_, first) = chars.next()?;
    if !matches!(first, '\'' | '"' | '`') {
        return Some(&text[..first.len_utf8()]);
    }
    while let Some((at, next)) = chars.next() {
        match next {
            '\\' if first != '`' => _ = chars.next(),
            _ if next == first => return Some(&text[..=at]),
            _ => {}
        }
    }
    Some(text)
}

/// `text`, if it ends in the arguments of a function of DataFusion's own, with Spark's form of it.
fn respell_call(text: &str, bracket: usize) -> Option<String> {
    let (head, arguments) = (&text[..bracket], text[bracket + 1..].strip_suffix('\'')?);
    if let Some(head) = head.strip_suffix("arrow_cast") {
        let (value, data_type) = arguments.rsplit_once(", '")?;
        return Some(format!("{head}CAST({value} AS {})", type_name(&data_type.parse().ok()?)));
    }
    let (head, (value, names)) = (head.strip_suffix("get_field")?, arguments.split_once(", '")?);
    let path: Vec<String> = names.split("', '").map(backquoted).collect();
    Some(format!("{head}{value}.{}", path.join(".")))
}

fn backquoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::Type;

    #[test]
    fn only_datafusions_own_spellings_change() {
        let fields = [Field::new("Name", Type::String)];
        for (stored, spark) in [
            (r#""Name" != "name""#, r#"`Name` != "name""#),
            (r#"p IN ('"Name"', 'it\'s "Name"')"#, r#"p IN ('"Name"', 'it\'s "Name"')"#),
            (r#"(get_field("Name", 'a', 'B') > 0)"#, "(`Name`.`a`.`B` > 0)"),
            ("get_field(get_field(s, 'a'), 'b')", "s.`a`.`b`"),
            (
                r#"t > arrow_cast('2000-01-01T00:00:00', 'Timestamp(Microsecond, Some("UTC"))')"#,
                "t > CAST('2000-01-01T00:00:00' AS timestamp)",
            ),
            ("arrow_cast(abs(é), 'Float64') < 1", "CAST(abs(é) AS double) < 1"),
            (") arrow_cast(x, 'Nothing') ('", ") arrow_cast(x, 'Nothing') ('"),
        ] {
            assert_eq!(to_spark(stored, &fields), spark);
        }
    }
}
