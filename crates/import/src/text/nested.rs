//! Builds structs, lists and maps by taking their JSON apart.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{ArrayRef, ListArray, MapArray, StructArray, new_null_array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType};

use super::Origin;
use super::cell::{Cell, Flaw, Kind, Member, Scratch};
use super::json;
use super::plan::{Column, Columns};

/// Most values, nulls included, that the keys of one block may spread into.
const MOST_SLOTS: usize = 1 << 27;

impl Columns {
    /// One array of `rows` values for each column, from the members that have its name.
    pub fn build(
        &self,
        members: &[Member],
        rows: usize,
        origin: &Origin,
    ) -> Result<Vec<ArrayRef>, Flaw> {
        if self.list.len().saturating_mul(rows) > MOST_SLOTS {
            let cause = format!("{} columns are too many for records this sparse", self.list.len());
            return Err(Flaw::past_limit(0, cause));
        }
        let mut sources = vec![Vec::new(); self.list.len()];
        for member in members {
            let first_value = member.cells.iter().find(|cell| cell.kind != Kind::Null);
            match self.position(&member.name) {
                Some(position) => sources[position].push(member),
                None if member.unnamed && first_value.is_none() => {}
                None => {
                    let line = first_value.or(member.cells.first()).map_or(0, |cell| cell.line);
                    return Err(Flaw::new(
                        line,
                        format!("the field `{}` is not in its column's type", member.name),
                    ));
                }
            }
        }
        let build = |(column, sources): (&Column, Vec<&Member>)| match sources[..] {
            [] => Ok(new_null_array(column.field.data_type(), rows)),
            _ => column.build(&spread(&sources, rows)?, origin),
        };
        self.list.iter().zip(sources).map(build).collect()
    }
}

/// A cell for every row, from members that differ at most in letter case.
fn spread<'m, 'a>(members: &[&'m Member<'a>], rows: usize) -> Result<Cow<'m, [Cell<'a>]>, Flaw> {
    if let [member] = members
        && member.cells.len() == rows
    {
        return Ok(Cow::Borrowed(&member.cells));
    }
    let mut cells = vec![Cell::NULL; rows];
    for member in members {
        for (row, cell) in member.placed().filter(|(_, cell)| cell.kind != Kind::Null) {
            if std::mem::replace(&mut cells[row], cell).kind != Kind::Null {
                let cause = format!("`{}` appears twice, in different letter case", member.name);
                return Err(Flaw::new(cell.line, cause));
            }
        }
    }
    Ok(Cow::Owned(cells))
}

impl Column {
    pub(super) fn build_nested(&self, cells: &[Cell], origin: &Origin) -> Result<ArrayRef, Flaw> {
        let data_type = self.field.data_type();
        let (kind, opening) = match data_type {
            DataType::Struct(_) | DataType::Map(..) => (Kind::Object, '{'),
            _ => (Kind::Array, '['),
        };
        let cells = cells.iter().map(|cell| match cell {
            _ if self.is_null(cell) => Ok(Cell::NULL),
            // A known type also reads the JSON in a CSV cell.
            _ if cell.kind == kind
                || self.is_known() && cell.text.trim_start().starts_with(opening) =>
            {
                Ok(*cell)
            }
            _ => Err(self.misfit(cell, origin)),
        });
        let cells = cells.collect::<Result<Vec<_>, _>>()?;
        let nulls = NullBuffer::from_iter(cells.iter().map(|cell| cell.kind != Kind::Null));
        let nulls = Some(nulls).filter(|nulls| nulls.null_count() > 0);
        let mut scratch = Scratch::room_for(&cells);
        let refused = |error: ArrowError| self.refused(&cells, error);

        if let DataType::Struct(fields) = data_type {
            let members = json::members(&cells, &mut scratch, origin.options)?;
            let arrays = self.children.build(&members, cells.len(), origin)?;
            let array =
                StructArray::try_new_with_length(fields.clone(), arrays, nulls, cells.len());
            return Ok(Arc::new(array.map_err(refused)?));
        }
        let flat = json::flatten(&cells, kind, &mut scratch, origin.options)?;
        let offsets = OffsetBuffer::from_lengths(flat.lengths.iter().copied());
        match (data_type, &self.children.list[..]) {
            (DataType::Map(entries, sorted), [key, value]) => {
                let arrays =
                    vec![key.build(&flat.keys, origin)?, value.build(&flat.values, origin)?];
                let pairs =
                    StructArray::try_new(self.children.fields(), arrays, None).map_err(refused)?;
                let map = MapArray::try_new(entries.clone(), offsets, pairs, nulls, *sorted);
                Ok(Arc::new(map.map_err(refused)?))
            }
            (_, [item]) => {
                if let DataType::FixedSizeList(_, size) = *data_type {
                    let mut lists =
                        cells.iter().zip(&flat.lengths).filter(|(cell, _)| cell.kind != Kind::Null);
                    if let Some((cell, _)) = lists.find(|&(_, &length)| length != size as usize) {
                        return Err(self.misfit(cell, origin));
                    }
                }
                let list = ListArray::try_new(
                    item.field.clone(),
                    offsets,
                    item.build(&flat.values, origin)?,
                    nulls,
                );
                arrow_cast::cast(&list.map_err(refused)?, data_type).map_err(refused)
            }
            _ => Err(self.refused(&cells, "this type cannot be read from text")),
        }
    }
}
