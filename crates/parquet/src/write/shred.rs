//! Takes a nested array apart into one leaf's levels and values, a whole level of nesting at a time.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, BooleanBufferBuilder, NullBuffer};
use arrow_schema::DataType;
use lakebed_core::{Error, Result};

use super::physical::{as_views, to_values};
use super::route::Hop;
use super::values::Values;
use crate::encoding::bitpack;
use crate::read::cast;
use crate::schema::{Leaf, element, value_type};

/// Some whole rows of one Parquet column. Levels that are always zero are left empty.
pub(super) struct Shredded {
    pub definition: Vec<u8>,
    pub repetition: Vec<u8>,
    pub values: Values,
    /// The entries of an ordered Arrow dictionary.
    pub categories: Option<Values>,
}

/// The state of the walk down to a leaf.
struct Entries {
    count: usize,
    definition: Vec<u8>,
    repetition: Vec<u8>,
    /// The definition level of the entries that reach the current array: the live ones.
    level: u8,
    lists: u8,
    /// Which of the current array's slots the live entries are, unless they are all of them.
    live: Option<BooleanBuffer>,
}

/// `column` is the top-level array that `route` starts at.
pub(super) fn shred(column: ArrayRef, route: &[Hop], leaf: &Leaf) -> Result<Shredded> {
    let (definition, repetition) = (Vec::new(), Vec::new());
    let mut entries =
        Entries { count: column.len(), definition, repetition, level: 0, lists: 0, live: None };
    let (mut array, mut categories) = (column, None);
    for (depth, hop) in route.iter().enumerate() {
        if depth > 0 {
            array = entries.descend(&array, hop.position);
        }
        if let Some(keyed) =
            array.as_any_dictionary_opt().filter(|_| hop.ordered && depth + 1 == route.len())
        {
            let all = unpack(keyed.values().clone())?;
            categories =
                Some(to_values(&all, all.logical_nulls().as_ref().map(NullBuffer::inner), leaf)?);
        }
        array = unpack(array)?;
        entries.apply_nulls(array.logical_nulls(), hop.optional)?;
    }
    let values = to_values(&array, entries.live.as_ref(), leaf)?;
    Ok(Shredded {
        definition: entries.definition,
        repetition: entries.repetition,
        values,
        categories,
    })
}

/// The same values, one a slot, with the items of lists in order.
pub(super) fn unpack(array: ArrayRef) -> Result<ArrayRef> {
    match array.data_type() {
        DataType::Dictionary(..) => {
            // As views, repeated strings are not copied.
            let keyed = array.as_any_dictionary();
            let values = as_views(unpack(keyed.values().clone())?)?;
            Ok(arrow_select::take::take(&values, keyed.keys(), None)?)
        }
        DataType::RunEndEncoded(..) => unpack(cast(&array, value_type(array.data_type()))?),
        DataType::ListView(item) | DataType::LargeListView(item) => {
            cast(&array, &DataType::LargeList(item.clone()))
        }
        _ => Ok(array),
    }
}

impl Entries {
    /// Raises the level of the live entries that are not null, and leaves only those live.
    fn apply_nulls(&mut self, nulls: Option<NullBuffer>, optional: bool) -> Result<()> {
        let valid = nulls.filter(|nulls| nulls.null_count() > 0).map(NullBuffer::into_inner);
        let Some(valid) =
            valid.filter(|valid| self.live.as_ref().is_none_or(|live| (live & valid) != *live))
        else {
            if optional {
                let level = self.raise();
                self.definition.iter_mut().for_each(|it| *it += u8::from(*it == level));
            }
            return Ok(());
        };
        if !optional {
            return Err(Error::invalid_input("it has a null, but is not nullable"));
        }
        let flags = self.of_live_slots(flags(&valid));
        let flags = self.for_each_entry(flags);
        self.raise();
        self.definition.iter_mut().zip(flags).for_each(|(it, flag)| *it += flag);
        self.live = Some(self.live.as_ref().map_or(valid.clone(), |live| live & &valid));
        Ok(())
    }

    /// Moves one definition level down, and returns the level that was left.
    fn raise(&mut self) -> u8 {
        self.definition.resize(self.count, 0);
        self.level += 1;
        self.level - 1
    }

    /// Returns the child of a struct, or the items of a list.
    fn descend(&mut self, array: &ArrayRef, position: usize) -> ArrayRef {
        fn split<O: ArrowNativeType>(offsets: &[O]) -> (usize, Vec<usize>) {
            let pairs = offsets.iter().zip(&offsets[1..]);
            (offsets[0].as_usize(), pairs.map(|(a, b)| b.as_usize() - a.as_usize()).collect())
        }
        if element(array.data_type()).is_none() {
            return array.as_struct().column(position).clone();
        }
        let (items, (start, lengths)): (&dyn Array, _) = match array.data_type() {
            DataType::Map(..) => (array.as_map().entries(), split(array.as_map().offsets())),
            DataType::List(_) => {
                (array.as_list::<i32>().values(), split(array.as_list::<i32>().offsets()))
            }
            DataType::FixedSizeList(_, size) => {
                (array.as_fixed_size_list().values(), (0, vec![*size as usize; array.len()]))
            }
            _ => (array.as_list::<i64>().values(), split(array.as_list::<i64>().offsets())),
        };
        let used = self.expand(lengths, start);
        items.slice(used.start, used.len())
    }

    /// Replaces each live entry with one for each item of its list. `lengths` has every slot's.
    fn expand(&mut self, lengths: Vec<usize>, start: usize) -> Range<usize> {
        let items: usize = lengths.iter().sum();
        let live_items = self.live.as_ref().and_then(|live| live_items(live, &lengths));
        let lengths = self.for_each_entry(self.of_live_slots(lengths));
        self.raise();
        self.repetition.resize(self.count, 0);
        self.lists += 1;
        self.count = lengths.iter().map(|&length| length.max(1)).sum();
        // All but the first entry of each list have the same levels.
        let (mut definition, mut repetition) =
            (vec![self.level; self.count], vec![self.lists; self.count]);
        let mut first = 0;
        for ((length, defined), repeated) in
            lengths.into_iter().zip(&self.definition).zip(&self.repetition)
        {
            (definition[first], repetition[first]) = (defined + u8::from(length > 0), *repeated);
            first += length.max(1);
        }
        (self.definition, self.repetition, self.live) = (definition, repetition, live_items);
        start..start + items
    }

    fn of_live_slots<T: Copy>(&self, slots: Vec<T>) -> Vec<T> {
        match &self.live {
            None => slots,
            Some(live) => live.set_indices().map(|slot| slots[slot]).collect(),
        }
    }

    /// Spaces out the values of the live entries, with zeros for the others.
    fn for_each_entry<T: Copy + Default>(&self, mut live: Vec<T>) -> Vec<T> {
        if live.len() == self.count {
            return live;
        }
        let (mut next, level) = (0, self.level);
        live.push(T::default());
        let value = |&definition: &u8| {
            let value =
                std::hint::select_unpredictable(definition == level, live[next], T::default());
            next += usize::from(definition == level);
            value
        };
        self.definition.iter().map(value).collect()
    }
}

/// Which items lie in `live` lists, unless all do. Arrow lets a null list have items.
fn live_items(live: &BooleanBuffer, lengths: &[usize]) -> Option<BooleanBuffer> {
    (!live).set_indices().find(|&slot| lengths[slot] > 0)?;
    let mut items = BooleanBufferBuilder::new(lengths.iter().sum());
    live.iter().zip(lengths).for_each(|(live, &length)| items.append_n(length, live));
    Some(items.finish())
}

/// A byte for each bit.
pub(super) fn flags(bits: &BooleanBuffer) -> Vec<u8> {
    let flags: Vec<[u8; 8]> = bits
        .sliced()
        .iter()
        .take(bits.len().div_ceil(8))
        .map(|&it| bitpack::flags_of(it))
        .collect();
    let mut flags = flags.into_flattened();
    flags.truncate(bits.len());
    flags
}
