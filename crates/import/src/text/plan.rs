//! Chooses each column's type and spelling from its profile.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, Field, FieldRef, TimeUnit};
use lakebed_core::{Error, Result};

use super::profile::{Evidence, FEW_STRAYS, Fields, Profile, Witness};
use crate::names::Names;
use crate::values::class::{Hint, fits};
use crate::values::{number, temporal};
use crate::{DateOrder, DecimalMark, ReadOptions};

/// Where a column's type comes from, which decides what its cells may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Basis {
    /// The values. A cell must be one that inference would give this type.
    Inferred,
    /// Nothing yet: it is text because the sample had no telling value.
    Unseen,
    /// The target. A cell may be any spelling of a value that the type holds exactly.
    Table,
    /// The user, who thereby also lets floats round, and nanoseconds and currency signs go.
    Declared,
}

#[derive(Debug)]
pub(crate) struct Column {
    pub field: FieldRef,
    /// For messages: `address.zip`.
    pub path: String,
    pub basis: Basis,
    pub mark: Option<DecimalMark>,
    pub order: Option<DateOrder>,
    /// A struct's fields, a list's item, or a map's key and value.
    pub children: Columns,
}

#[derive(Debug, Default)]
pub(crate) struct Columns {
    pub list: Vec<Column>,
    names: Names,
}

impl Columns {
    fn new(list: Vec<Column>) -> Self {
        Self { names: list.iter().map(|column| column.field.name().as_str()).collect(), list }
    }

    pub fn fields(&self) -> arrow_schema::Fields {
        self.list.iter().map(|column| column.field.clone()).collect()
    }

    /// How many there are, nested ones included.
    pub fn count(&self) -> usize {
        self.list.iter().map(|column| 1 + column.children.count()).sum()
    }

    /// Keys in another letter case are one column only where the column was known beforehand.
    pub fn position(&self, name: &str) -> Option<usize> {
        let is_known = |&position: &usize| self.list[position].is_known();
        self.names.exact(name).or_else(|| self.names.find(name).filter(is_known))
    }
}

impl Column {
    pub fn is_known(&self) -> bool {
        matches!(self.basis, Basis::Table | Basis::Declared)
    }
}

type Known<'a> = Option<(&'a FieldRef, Basis)>;

pub(crate) struct Planner<'a> {
    options: &'a ReadOptions,
    /// Whether the profiles cover all of the input.
    complete: bool,
    /// The decimal mark of the columns that show theirs, if they agree.
    usual_mark: Option<DecimalMark>,
    /// Whether one of those columns has a comma in a number.
    comma_is_explained: bool,
    /// The user's types by path, each with the name that the user typed.
    declared: HashMap<String, (&'a str, &'a DataType)>,
    /// The typed names that have met their column.
    pub applied: Vec<String>,
    pub notes: Vec<String>,
}

impl<'a> Planner<'a> {
    pub fn new(options: &'a ReadOptions, complete: bool) -> Self {
        let (declared, applied, notes) = Default::default();
        Self {
            options,
            complete,
            usual_mark: None,
            comma_is_explained: false,
            declared,
            applied,
            notes,
        }
    }

    /// The columns of the records that `profiles` describes, typed as `table` has them.
    pub fn plan(&mut self, profiles: Fields, table: &arrow_schema::Fields) -> Result<Columns> {
        let numbers = profiles.list.iter().filter(|(_, profile)| profile.fits != fits::TEXT_ONLY);
        self.comma_is_explained = numbers.clone().any(|(_, profile)| profile.explains_comma);
        let mut marks = numbers.filter_map(|(_, profile)| verdict(&profile.mark, MARKS));
        self.usual_mark = marks.next().filter(|&first| marks.all(|mark| mark == first));

        let table_names = Names::of(table);
        let profiles = rename(profiles, &table_names);
        let names: Names = profiles.list.iter().map(|(name, _)| name.as_str()).collect();
        for (name, data_type) in &self.options.types {
            let path = names.find(name).map_or(name, |position| &names.list()[position]);
            self.declared.insert(path.clone(), (name, data_type));
        }
        let mut columns = Vec::new();
        for (name, profile) in &profiles.list {
            let in_table = table_names.exact(name).map(|position| &table[position]);
            let in_table = in_table.map(|field| Arc::new(Field::clone(field).with_nullable(true)));
            let known = in_table.as_ref().map(|field| (field, Basis::Table));
            if profile.named || profile.has_cells {
                columns.push(self.column(name, name, profile, known)?);
            }
        }
        Ok(Columns::new(columns))
    }

    fn column(
        &mut self,
        name: &str,
        path: &str,
        profile: &Profile,
        known: Known,
    ) -> Result<Column> {
        let mark = self.options.decimal_mark.or(verdict(&profile.mark, MARKS));
        // Decimal points elsewhere do not say what a comma is, except beside semicolons.
        let others_speak = profile.semicolons || self.comma_is_explained;
        let mark =
            mark.or(self.usual_mark.filter(|_| others_speak && profile.mark.differs.is_some()));
        let beside_commas = self.usual_mark == Some(DecimalMark::Comma);
        let two_numbers = profile
            .mark
            .differs
            .as_ref()
            .or(profile.presumed_point.as_ref().filter(|_| beside_commas));
        let order = self.options.date_order.or(verdict(&profile.order, ORDERS));
        let declared = self.declared.get(path).map(|&(as_typed, data_type)| {
            self.applied.push(as_typed.to_owned());
            Arc::new(Field::new(name, data_type.clone(), true))
        });
        let known = declared.as_ref().map(|field| (field, Basis::Declared)).or(known);
        let (field, basis) = match known {
            Some((field, basis)) => (Field::clone(field), basis),
            None => {
                let (data_type, basis) = self.infer(path, profile, mark);
                (Field::new(name, data_type, true), basis)
            }
        };
        let data_type = field.data_type();
        if let (true, None, Some(value)) = (data_type.is_numeric(), mark, two_numbers) {
            let cause = "may have a thousands separator or a decimal mark";
            return Err(ambiguous(path, value, cause, "--decimal point or --decimal comma"));
        }
        if let (true, None, Some(value)) = (data_type.is_temporal(), order, &profile.order.differs)
        {
            let cause = "may have the day or the month first";
            return Err(ambiguous(path, value, cause, "--date-order dmy or --date-order mdy"));
        }
        let known_basis = known.map(|(_, basis)| basis);
        let (data_type, children) = self.children(path, data_type, profile, known_basis)?;
        let field = Arc::new(field.with_data_type(data_type));
        Ok(Column {
            field,
            path: path.to_owned(),
            basis,
            mark,
            order,
            children: Columns::new(children),
        })
    }

    /// The narrowest type that loses nothing. The children of a nested one are left to be filled in.
    fn infer(
        &mut self,
        path: &str,
        profile: &Profile,
        mark: Option<DecimalMark>,
    ) -> (DataType, Basis) {
        let mark = mark.unwrap_or(DecimalMark::Point);
        let fits = |reading| profile.fits & reading != 0;
        let (whole, scale) = profile.width[mark as usize];
        let unit = if profile.needs_nanos { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
        let one_order = profile.order.dissent.is_none() || self.options.date_order.is_some();
        let one_unit = !(profile.needs_nanos && profile.beyond_nanos);
        let text = |name| Field::new(name, DataType::Utf8View, true);
        let no_keys =
            fits(fits::OBJECT) && profile.fields.list.is_empty() && profile.entries.is_none();

        let data_type = if self.options.void_if_empty && self.complete && !profile.has_cells {
            DataType::Null
        } else if profile.fits != fits::TEXT_ONLY && (profile.typed == 0 || no_keys) {
            return (
                DataType::Utf8View,
                if self.complete { Basis::Inferred } else { Basis::Unseen },
            );
        } else if fits(fits::BOOLEAN) {
            DataType::Boolean
        } else if fits(fits::under(mark, fits::INTEGER)) {
            DataType::Int64
        } else if fits(fits::under(mark, fits::DOUBLE)) {
            DataType::Float64
        } else if fits(fits::under(mark, fits::DECIMAL))
            && whole + scale <= DECIMAL128_MAX_PRECISION.into()
        {
            DataType::Decimal128(DECIMAL128_MAX_PRECISION, scale as i8)
        } else if fits(fits::DATE) && one_order {
            DataType::Date32
        } else if fits(fits::TEMPORAL) && one_order && one_unit {
            DataType::Timestamp(unit, fits(fits::TIMESTAMP).then(|| "UTC".into()))
        } else if fits(fits::BINARY) {
            DataType::BinaryView
        } else if fits(fits::ARRAY) {
            DataType::List(text("element").into())
        } else if fits(fits::OBJECT) && profile.entries.is_some() {
            let key = text("key").with_nullable(false);
            Field::new_map("", "key_value", key, text("value"), false, true).data_type().clone()
        } else if fits(fits::OBJECT) {
            DataType::Struct(arrow_schema::Fields::empty())
        } else {
            self.explain_text(path, profile);
            DataType::Utf8View
        };
        (data_type, Basis::Inferred)
    }

    /// Points out the odd value, such as a totals row, that keeps a column from having a type.
    fn explain_text(&mut self, path: &str, profile: &Profile) {
        if let Some(value) = profile.first_stray.as_ref().filter(|_| profile.typed == 0)
            && let Some(way_out) = way_out(path, &value.text)
        {
            self.notes.push(format!(
                "{}: column `{path}` is text because of {value}; {way_out}",
                value.place
            ));
        }
        let few = profile.strays <= FEW_STRAYS && profile.typed > profile.strays;
        if let Some(value) =
            profile.first_stray.as_ref().or(profile.order.dissent.as_ref()).filter(|_| few)
        {
            self.notes.push(format!("{}: column `{path}` is text because of {value}", value.place));
        }
    }

    /// Plans what is inside a nested type, and gives the type that results.
    fn children(
        &mut self,
        path: &str,
        data_type: &DataType,
        profile: &Profile,
        known: Option<Basis>,
    ) -> Result<(DataType, Vec<Column>)> {
        let nothing = Profile::default();
        let mut child = |field: &FieldRef, profile: Option<&Profile>, basis: Option<Basis>| {
            let path = format!("{path}.{}", field.name());
            self.column(
                field.name(),
                &path,
                profile.unwrap_or(&nothing),
                basis.map(|basis| (field, basis)),
            )
        };
        Ok(match data_type {
            DataType::Struct(fields) => {
                let names = Names::of(fields);
                let profiles = rename(profile.fields.clone(), &names);
                let mut children = Vec::new();
                for field in fields {
                    children.push(child(
                        field,
                        profiles.get(field.name()).or(profile.entries.as_deref()),
                        known,
                    )?);
                }
                // The target decides whether it takes new fields; a declared type is final.
                let is_new =
                    |name: &str| names.exact(name).is_none() && known != Some(Basis::Declared);
                for (name, profile) in profiles.list.iter().filter(|(name, _)| is_new(name)) {
                    children.push(child(
                        &Field::new(name, DataType::Null, true).into(),
                        Some(profile),
                        None,
                    )?);
                }
                (
                    DataType::Struct(children.iter().map(|child| child.field.clone()).collect()),
                    children,
                )
            }
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
                let item = child(item, profile.entries.as_deref(), known)?;
                let data_type = match data_type {
                    DataType::FixedSizeList(_, size) => {
                        DataType::FixedSizeList(item.field.clone(), *size)
                    }
                    DataType::LargeList(_) => DataType::LargeList(item.field.clone()),
                    _ => DataType::List(item.field.clone()),
                };
                (data_type, vec![item])
            }
            DataType::Map(entries, sorted) => {
                let DataType::Struct(pair) = entries.data_type() else { return Err(bad_map(path)) };
                let [key, value] = &pair[..] else { return Err(bad_map(path)) };
                let mut profile = profile.clone();
                profile.fold_fields();
                let key = child(key, None, known.or(Some(Basis::Declared)))?;
                let value = child(value, profile.entries.as_deref(), known)?;
                let pair = DataType::Struct(vec![key.field.clone(), value.field.clone()].into());
                (
                    DataType::Map(Field::clone(entries).with_data_type(pair).into(), *sorted),
                    vec![key, value],
                )
            }
            _ => (data_type.clone(), Vec::new()),
        })
    }
}

const MARKS: [DecimalMark; 2] = [DecimalMark::Point, DecimalMark::Comma];
const ORDERS: [DateOrder; 2] = [DateOrder::DayFirst, DateOrder::MonthFirst];

fn verdict<T>(evidence: &Evidence, [first, second]: [T; 2]) -> Option<T> {
    match evidence.verdict {
        Hint::OnlyFirst => Some(first),
        Hint::OnlySecond => Some(second),
        Hint::Silent | Hint::Differs => None,
    }
}

/// Gives profiles the spelling of the `known` names that they match.
fn rename(profiles: Fields, known: &Names) -> Fields {
    let mut renamed = Fields::default();
    for (name, profile) in profiles.list {
        renamed.add(
            known.find(&name).map_or(name, |position| known.list()[position].clone()),
            profile,
        );
    }
    renamed
}

/// The flag that would give a type to a column of values like `text`.
fn way_out(path: &str, text: &str) -> Option<String> {
    if number::is_price(text) {
        return Some(format!("--types '{path}:double' drops the currency sign"));
    }
    let pattern = temporal::short_year_pattern(text)?;
    Some(format!("two-digit years need a --date-format, such as '{pattern}'"))
}

fn ambiguous(path: &str, value: &Witness, cause: &str, flags: &str) -> Error {
    let message = format!(
        "column `{path}` is ambiguous: {value} {cause}; use {flags}, or --types to keep it as text"
    );
    Error::invalid_input(message).context(&value.place)
}

fn bad_map(path: &str) -> Error {
    Error::invalid_input(format!("column `{path}`: a map's entries must be a key and a value"))
}
