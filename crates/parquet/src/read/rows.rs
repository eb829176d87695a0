//! Turns the wanted rows of a row group into batches. The filter's columns are decoded first, and
//! the others only where rows survive.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, RecordBatchOptions};
use arrow_buffer::BooleanBuffer;
use arrow_select::filter::FilterBuilder;
use lakebed_core::{Error, Result};

use super::columns::{Columns, OpenRowGroup};
use super::plan::{Plan, PlannedFilter};
use super::present;
use super::row_filter::RowFilter;
use super::selection::Span;
use crate::schema::Node;

pub(crate) struct Rows {
    plan: Arc<Plan>,
    first_row: u64,
    /// Rows pass through these three in turn: not yet looked at, to be filtered, to be given out.
    wanted: VecDeque<Range<u64>>,
    candidates: Span,
    survivors: Span,
    filter: Option<RowFilter>,
    /// For each output column: the filter's column that is the same, if one is.
    shared: Vec<Option<usize>>,
    /// The survivors' values in the shared columns, in output order.
    shared_values: Vec<ArrayRef>,
    /// The output columns that are not shared.
    payload: Columns,
}

impl Rows {
    /// `None` if the dictionaries show that no row matches.
    pub fn open(
        group: &OpenRowGroup,
        first_row: u64,
        wanted: Vec<Range<u64>>,
        planned: Option<&PlannedFilter>,
    ) -> Result<Option<Self>> {
        let mut filter = planned.map(|planned| RowFilter::new(group, planned));
        if filter.as_mut().map(RowFilter::is_ruled_out).transpose()? == Some(true) {
            return Ok(None);
        }
        let plan = group.plan.clone();
        let first_leaf = |node: &Node| node.leaves().first().map(|it| it.1.index);
        let same = |a: &Node, b: &Node| a.field == b.field && first_leaf(a) == first_leaf(b);
        let twin = |node| planned?.nodes.iter().position(|it| same(it, node));
        let shared: Vec<_> = plan.output.iter().map(twin).collect();
        let own = plan.output.iter().zip(&shared).filter(|it| it.1.is_none());
        let payload = Columns::new(group, &Vec::from_iter(own.map(|it| it.0.clone())), false);
        let (candidates, survivors, shared_values) = Default::default();
        let wanted = wanted.into();
        Ok(Some(Self {
            plan,
            first_row,
            wanted,
            candidates,
            survivors,
            filter,
            shared,
            shared_values,
            payload,
        }))
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if !self.survivors.is_empty() {
                let batch = self.read_survivors()?;
                if batch.num_rows() > 0 {
                    return Ok(Some(batch));
                }
            } else if !self.candidates.is_empty() {
                self.filter_candidates()?;
            } else if !self.wanted.is_empty() {
                self.candidates = Span::take(&mut self.wanted, self.plan.options.batch_rows);
            } else {
                return Ok(None);
            }
        }
    }

    fn filter_candidates(&mut self) -> Result<()> {
        let Some(filter) = &mut self.filter else {
            self.survivors = std::mem::take(&mut self.candidates);
            return Ok(());
        };
        let (rows, arrays) = filter.columns.read(&self.candidates.ranges)?;
        let span = self.candidates.split_front(rows);
        let mask = filter.evaluate(rows, &arrays, span.mask.clone())?;
        if mask.has_true() {
            let shared = self.shared.iter().flatten().map(|&index| arrays[index].clone());
            self.shared_values = keep(shared.collect(), Some(&mask))?;
            self.survivors = span.narrow(mask);
        }
        Ok(())
    }

    fn read_survivors(&mut self) -> Result<RecordBatch> {
        let (decoded, arrays) = self.payload.read(&self.survivors.ranges)?;
        let span = self.survivors.split_front(decoded);
        let rows = span.kept();
        let mut own = keep(arrays, span.mask.as_ref())?.into_iter();
        let mut shared = self.shared_values.iter_mut();
        let mut columns = Vec::new();
        for (node, twin) in self.plan.output.iter().zip(&self.shared) {
            match twin.and_then(|_| shared.next()) {
                None => columns.extend(own.next()),
                Some(values) => {
                    columns.push(present(values.slice(0, rows), node.field.data_type())?);
                    *values = values.slice(rows, values.len() - rows);
                }
            }
        }
        if self.plan.options.row_positions.is_some() {
            let positions = span.positions().map(|row| (self.first_row + row) as i64);
            columns.push(Arc::new(Int64Array::from(Vec::from_iter(positions))));
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(self.plan.schema.clone(), columns, &options)
            .map_err(Error::corrupt)
    }
}

fn keep(arrays: Vec<ArrayRef>, mask: Option<&BooleanBuffer>) -> Result<Vec<ArrayRef>> {
    let Some(mask) = mask.filter(|_| !arrays.is_empty()) else { return Ok(arrays) };
    let builder = FilterBuilder::new(&BooleanArray::new(mask.clone(), None));
    let filter = if arrays.len() > 1 { builder.optimize() } else { builder }.build();
    arrays.iter().map(|array| Ok(filter.filter(array)?)).collect()
}
