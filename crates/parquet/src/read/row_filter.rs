//! Judges a filter on decoded rows, and on dictionaries once for all the rows that use them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{Array, ArrayRef, DictionaryArray, new_null_array};
use arrow_buffer::BooleanBuffer;
use lakebed_core::{ColumnPath, Filter, Result};

use super::columns::{Columns, OpenRowGroup};
use super::plan::PlannedFilter;
use super::present;
use crate::schema::{self, Node, value_type};

pub(crate) struct RowFilter {
    pub columns: Columns,
    nodes: Vec<Node>,
    conjuncts: Vec<Conjunct>,
}

struct Conjunct {
    filter: Filter,
    /// Its column, if it has only one.
    column: Option<ColumnPath>,
    verdicts: Option<DictionaryVerdicts>,
}

struct DictionaryVerdicts {
    dictionary: ArrayRef,
    entries: Vec<bool>,
    null: bool,
}

impl RowFilter {
    pub fn new(group: &OpenRowGroup, planned: &PlannedFilter) -> Self {
        let conjuncts = planned.filter.conjuncts().into_iter().map(|filter| {
            let column = <[_; 1]>::try_from(filter.columns()).ok().map(|[column]| column);
            Conjunct { filter, column, verdicts: None }
        });
        let columns = Columns::new(group, &planned.nodes, true);
        Self { columns, nodes: planned.nodes.clone(), conjuncts: conjuncts.collect() }
    }

    /// Whether the dictionaries alone show that no row matches.
    pub fn is_ruled_out(&mut self) -> Result<bool> {
        for conjunct in &mut self.conjuncts {
            let Some(node) = conjunct.column.as_ref().and_then(|it| schema::find(&self.nodes, it))
            else {
                continue;
            };
            let schema::Shape::Leaf(leaf) = &node.shape else { continue };
            let reader = self.columns.leaves().iter_mut().find(|it| it.leaf().index == leaf.index);
            let Some(dictionary) = reader.map(|it| it.complete_dictionary()).transpose()?.flatten()
            else {
                continue;
            };
            let verdicts =
                conjunct.judge(&present(dictionary, value_type(node.field.data_type()))?)?;
            if !verdicts.null && !verdicts.entries.contains(&true) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Which of `rows` rows match, given the `arrays` that `columns` read for them.
    pub fn evaluate(
        &mut self,
        rows: usize,
        arrays: &[ArrayRef],
        mask: Option<BooleanBuffer>,
    ) -> Result<BooleanBuffer> {
        let named =
            self.nodes.iter().zip(arrays).map(|(node, array)| (node.field.name(), array.clone()));
        let batch = (!arrays.is_empty())
            .then(|| arrow_array::RecordBatch::try_from_iter(named))
            .transpose()?;
        let mut mask = mask.unwrap_or_else(|| BooleanBuffer::new_set(rows));
        for conjunct in &mut self.conjuncts {
            let Some(batch) = batch.as_ref().filter(|_| mask.has_true()) else { break };
            let only = conjunct.column.as_ref().map(|column| column.array(batch)).transpose()?;
            mask &= &match only.as_ref().and_then(|array| array.as_dictionary_opt()) {
                Some(keyed) => conjunct.evaluate_keys(keyed)?,
                None => conjunct.filter.evaluate(batch)?,
            };
        }
        Ok(mask)
    }
}

impl Conjunct {
    fn judge(&mut self, dictionary: &ArrayRef) -> Result<&DictionaryVerdicts> {
        let known = self.verdicts.take().filter(|it| Arc::ptr_eq(&it.dictionary, dictionary));
        let evaluate =
            |array: ArrayRef| self.filter.evaluate_with(array.len(), &|_| Ok(array.clone()));
        let verdicts = match known {
            Some(verdicts) => verdicts,
            None => DictionaryVerdicts {
                dictionary: dictionary.clone(),
                entries: evaluate(dictionary.clone())?.iter().collect(),
                null: evaluate(new_null_array(dictionary.data_type(), 1))?.value(0),
            },
        };
        Ok(self.verdicts.insert(verdicts))
    }

    fn evaluate_keys(&mut self, keyed: &DictionaryArray<UInt32Type>) -> Result<BooleanBuffer> {
        let (verdicts, keys) = (self.judge(keyed.values())?, keyed.keys().values());
        let verdict = |&key: &u32| u8::from(verdicts.entries.get(key as usize) == Some(&true));
        let flags: Vec<u8> = keys.iter().map(verdict).collect();
        let matches =
            BooleanBuffer::new(crate::encoding::bitpack::bitmap_of(&flags).into(), 0, keys.len());
        Ok(match keyed.nulls() {
            None => matches,
            Some(nulls) if verdicts.null => &matches | &!nulls.inner(),
            Some(nulls) => &matches & nulls.inner(),
        })
    }
}
