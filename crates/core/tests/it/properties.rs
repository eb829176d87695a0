//! Random conditions on random rows, against a model that judges one row at a time.

use std::cmp::Ordering;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_schema::DataType;
use fastrand::Rng;
use lakebed_core::{ColumnPath, ColumnStatistics, Expr, Predicate, Result, Statistics, Verdict};

use crate::column;

const ROWS: usize = 72;
const ROWS_PER_CONTAINER: usize = 3;
const CONTAINERS: usize = ROWS / ROWS_PER_CONTAINER;

/// Names, types and values. Every number is exact as an `f64`, in which the model compares.
const COLUMNS: [(&str, &str, &[&str]); 6] = [
    ("i", "tinyint", &["-128", "-1", "0", "1", "2", "127"]),
    ("u", "uint64", &["0", "1", "2", "300"]),
    ("d", "decimal(5,2)", &["-1.25", "0", "1", "1.5", "300"]),
    ("f", "float", &["-inf", "-1.25", "-0.0", "0", "1.5", "2", "NaN"]),
    ("g", "double", &["-1", "-0.0", "1", "1.5", "inf", "NaN"]),
    ("s", "string", &["", "a", "ab", "abc", "abcdefghijklmnop", "b", "é"]),
];
const NUMBERS: &[&str] = &["-200", "-1.25", "-1", "0", "0.125", "1", "1.5", "2", "300", "'NaN'"];
const TEXTS: &[&str] = &["''", "'a'", "'aa'", "'ab'", "'abcdefghijklmnop'", "'b'", "'z'", "'é'"];
const PATTERNS: &[&str] = &["%", "a%", "ab%", "%b", "a_", "a%c", "_", "ab", "b%"];

type Cells = Vec<Option<&'static str>>;
type Truths = Vec<Option<bool>>;

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn order(a: &str, b: &str, is_text: bool) -> Option<Ordering> {
    let (a, b) = (a.trim_matches('\''), b.trim_matches('\''));
    if is_text {
        Some(a.cmp(b))
    } else {
        a.parse::<f64>().unwrap().partial_cmp(&b.parse().unwrap())
    }
}

fn like(text: &[char], pattern: &[char]) -> bool {
    match pattern {
        [] => text.is_empty(),
        ['%', rest @ ..] => (0..=text.len()).any(|skip| like(&text[skip..], rest)),
        [c, rest @ ..] => {
            !text.is_empty() && (*c == '_' || *c == text[0]) && like(&text[1..], rest)
        }
    }
}

fn not(truths: Truths) -> Truths {
    truths.into_iter().map(|truth| truth.map(|truth| !truth)).collect()
}

fn or(a: Truths, b: Truths) -> Truths {
    let or = |pair| match pair {
        (Some(true), _) | (_, Some(true)) => Some(true),
        (a, b) => Option::and(a, b),
    };
    a.into_iter().zip(b).map(or).collect()
}

struct Table(Vec<Cells>);

impl Table {
    fn random(rng: &mut Rng) -> Self {
        let cells = |(_, _, values): &(_, _, &[&'static str])| {
            let mut cell = None;
            let mut next = |_| {
                if rng.bool() {
                    cell = Some(pick(rng, values)).filter(|_| rng.u8(..5) > 0);
                }
                cell
            };
            (0..ROWS).map(&mut next).collect()
        };
        Self(COLUMNS.iter().map(cells).collect())
    }

    /// The rows, with each column in a random layout.
    fn batch(&self, rng: &mut Rng) -> RecordBatch {
        let arrays = self.0.iter().enumerate().map(|(c, cells)| {
            let plain = array(c, &[&[None], &cells[..]].concat()).slice(1, ROWS);
            let mut layout = match plain.data_type() {
                DataType::Utf8View if rng.bool() => DataType::Utf8,
                other => other.clone(),
            };
            if rng.u8(..3) == 0 {
                layout = DataType::Dictionary(DataType::Int16.into(), layout.into());
            }
            (COLUMNS[c].0, arrow_cast::cast(&plain, &layout).unwrap())
        });
        RecordBatch::try_from_iter(arrays).unwrap()
    }

    /// A condition as SQL, and its value in each row.
    fn condition(&self, rng: &mut Rng, depth: u8) -> (String, Truths) {
        if depth == 0 {
            return self.test(rng);
        }
        let ((a, x), (b, y)) = (self.condition(rng, depth - 1), self.test(rng));
        match rng.u8(..5) {
            0 => (format!("({a}) AND {b}"), not(or(not(x), not(y)))),
            1 => (format!("({a}) OR {b}"), or(x, y)),
            2 => (format!("({a}) IS NOT TRUE"), x.iter().map(|x| Some(*x != Some(true))).collect()),
            _ => (format!("NOT ({a})"), not(x)),
        }
    }

    fn test(&self, rng: &mut Rng) -> (String, Truths) {
        let c = rng.usize(..COLUMNS.len());
        let (name, cells) = (COLUMNS[c].0, &self.0[c]);
        let is_text = name == "s";
        let literal = |rng: &mut Rng| {
            let value = Some(pick(rng, if is_text { TEXTS } else { NUMBERS }));
            let value = value.filter(|_| rng.u8(..12) > 0);
            (value.unwrap_or("NULL"), vec![value; ROWS])
        };
        let compare = |op: &str, others: &Cells| -> Truths {
            let holds = |(a, b): (&Option<&str>, &Option<&str>)| {
                Some(match order((*a)?, (*b)?, is_text) {
                    Some(Ordering::Equal) => ["=", "<=", ">="].contains(&op),
                    Some(Ordering::Less) => ["<", "<=", "!="].contains(&op),
                    Some(Ordering::Greater) => [">", ">=", "!="].contains(&op),
                    None => op == "!=",
                })
            };
            cells.iter().zip(others).map(holds).collect()
        };
        let each = |test: &dyn Fn(&str) -> bool| cells.iter().map(|cell| cell.map(test)).collect();
        let op = pick(rng, &["=", "!=", "<", "<=", ">", ">="]);
        match rng.u8(..8) {
            0 => (format!("{name} IS NULL"), cells.iter().map(|c| Some(c.is_none())).collect()),
            1 | 2 if is_text => {
                let pattern = pick(rng, PATTERNS);
                let chars = |text: &str| text.chars().collect::<Vec<_>>();
                (format!("s LIKE '{pattern}'"), each(&|text| like(&chars(text), &chars(pattern))))
            }
            1 => (format!("isnan({name})"), each(&|value| value == "NaN")),
            2 => {
                let other = rng.usize(..COLUMNS.len() - 1);
                (format!("{name} {op} {}", COLUMNS[other].0), compare(op, &self.0[other]))
            }
            3 | 4 => {
                let (texts, values): (Vec<_>, Vec<_>) =
                    (0..rng.u8(1..12)).map(|_| literal(rng)).unzip();
                let any = values.iter().map(|value| compare("=", value)).reduce(or).unwrap();
                (format!("{name} IN ({})", texts.join(", ")), any)
            }
            _ => {
                let (text, value) = literal(rng);
                (format!("{name} {op} {text}"), compare(op, &value))
            }
        }
    }

    /// True statistics, some of them left out and some of the bounds loose.
    fn statistics(&self, rng: &mut Rng) -> Known {
        let column = |(c, cells): (usize, &Cells)| {
            let mut bound = |is_max: bool| {
                let bounds = cells.chunks(ROWS_PER_CONTAINER).map(|cells| {
                    let slack = Some(pick(rng, COLUMNS[c].2)).filter(|_| rng.u8(..5) == 0);
                    let values = cells.iter().chain([&slack]).flatten().filter(|v| **v != "NaN");
                    let mut values: Vec<_> = values.copied().collect();
                    values.sort_by(|a, b| order(a, b, COLUMNS[c].0 == "s").unwrap());
                    let end = if is_max { values.last() } else { values.first() };
                    end.copied().filter(|_| rng.u8(..8) > 0)
                });
                array(c, &bounds.collect::<Vec<_>>())
            };
            let known = ColumnStatistics::default().with_bounds(bound(false), bound(true));
            let mut count = |counts: fn(&&Option<&str>) -> bool| -> UInt64Array {
                let count = |cells: &[Option<&str>]| cells.iter().filter(counts).count() as u64;
                let counts = cells.chunks(ROWS_PER_CONTAINER).map(count);
                counts.map(|count| (rng.u8(..8) > 0).then_some(count)).collect()
            };
            known
                .with_null_count(count(|cell| cell.is_none()))
                .with_nan_count(count(|cell| **cell == Some("NaN")))
                .with_row_count(count(|_| true))
        };
        Known(CONTAINERS, self.0.iter().enumerate().map(column).collect())
    }
}

fn array(c: usize, cells: &[Option<&str>]) -> ArrayRef {
    column(
        COLUMNS[c].1,
        &cells.iter().map(|cell| cell.unwrap_or("_")).collect::<Vec<_>>().join(","),
    )
}

struct Known(usize, Vec<ColumnStatistics>);

impl Statistics for Known {
    fn containers(&self) -> usize {
        self.0
    }

    fn column(&self, column: &ColumnPath, _: &DataType) -> Result<ColumnStatistics> {
        Ok(self.1[COLUMNS.iter().position(|(name, ..)| *name == column.root()).unwrap()].clone())
    }
}

/// Calls `check` with rows, their statistics, a condition, and its value in each row.
fn for_each_case(mut check: impl FnMut(&RecordBatch, &Known, &str, &Truths)) {
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let table = Table::random(rng);
        let (batch, statistics) = (table.batch(rng), table.statistics(rng));
        for case in 0..60 {
            let (text, truths) = table.condition(rng, case % 4);
            check(&batch, &statistics, &text, &truths);
        }
    }
}

#[test]
fn filters_and_expressions_agree_with_the_model() {
    for_each_case(|batch, _, text, truths| {
        let values = Expr::parse(text).unwrap().evaluate(batch).unwrap();
        assert_eq!(&values.as_boolean().iter().collect::<Truths>(), truths, "{text}");

        let expected: Vec<_> = truths.iter().map(|truth| *truth == Some(true)).collect();
        let parsed = Predicate::parse(text).unwrap();
        let rebuilt = parsed.bind(batch.schema_ref()).unwrap().to_predicate();
        let printed = rebuilt.to_string().parse().unwrap();
        let sent = serde_json::from_value(serde_json::to_value(&parsed).unwrap()).unwrap();
        for predicate in [parsed, rebuilt, printed, sent] {
            let rows = predicate.bind(batch.schema_ref()).unwrap().evaluate(batch).unwrap();
            assert_eq!(rows.iter().collect::<Vec<_>>(), expected, "{text} as {predicate}");
        }
    });
}

#[test]
fn pruning_agrees_with_the_model() {
    let (mut decided, mut total) = (0, 0);
    for_each_case(|batch, statistics, text, truths| {
        let verdicts = crate::bind(text, batch).unwrap().prune(statistics).unwrap();
        for (verdict, rows) in verdicts.iter().zip(truths.chunks(ROWS_PER_CONTAINER)) {
            total += 1;
            if *verdict != Verdict::Some {
                decided += 1;
                let all = *verdict == Verdict::All;
                assert!(rows.iter().all(|row| (*row == Some(true)) == all), "{text}: {rows:?}");
            }
        }
    });
    assert!(decided * 3 > total, "only {decided} of {total} containers were decided");
}

#[test]
fn constant_containers_are_judged_as_rows_are() {
    for_each_case(|batch, _, text, truths| {
        let constants =
            Known(ROWS, batch.columns().iter().map(ColumnStatistics::constant).collect());
        let verdict = |truth: &_| if *truth == Some(true) { Verdict::All } else { Verdict::None };
        let expected: Vec<_> = truths.iter().map(verdict).collect();
        assert_eq!(
            crate::bind(text, batch).unwrap().prune(&constants).unwrap(),
            expected,
            "{text}"
        );
    });
}

#[test]
fn no_sequence_of_words_causes_a_panic() {
    let words = "i u d f s ( ) ( ) , + - * / % || = < AND NOT IN IS NULL LIKE BETWEEN CASE WHEN THEN \
        END ::int ::date ::string ::decimal(3,-2) ::array<int> 0 1 1e-80 1e38 1e999 0.5 'é' '1' X'00' \
        9223372036854775807 round( abs( floor( substr( year( least( coalesce( isnotnull( DATE'2024-01-01' \
        INTERVAL'1'DAY TRUE";
    let words: Vec<_> = words.split_whitespace().collect();
    let rng = &mut Rng::with_seed(1);
    let batch = Table::random(rng).batch(rng);
    let mut evaluated = 0;
    for _ in 0..20_000 {
        let mut text = (0..rng.u8(1..6)).map(|_| pick(rng, &words)).collect::<Vec<_>>().join(" ");
        text += &")".repeat(text.matches('(').count().saturating_sub(text.matches(')').count()));
        if let Ok(values) = Expr::parse(&text).and_then(|expr| expr.evaluate(&batch)) {
            assert_eq!(values.len(), ROWS, "{text}");
            evaluated += 1;
        }
        if let Ok(filter) = crate::bind(&text, &batch) {
            assert_eq!(filter.evaluate(&batch).unwrap().len(), ROWS, "{text}");
        }
    }
    assert!(evaluated > 1000, "only {evaluated} texts were expressions");
}
