//! Reads several top-level columns in step.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use lakebed_core::{Context, Result};

use super::assemble::assemble;
use super::chunk_pages::{ChunkPages, ChunkPlan};
use super::leaf_batch::LeafBatch;
use super::leaf_reader::{LeafReader, Sizes};
use super::overrun::Overrun;
use super::plan::Plan;
use super::selection::row_count;
use super::source::Input;
use super::values;
use crate::parallel;
use crate::schema::{Node, Shape};

/// Below this many values, handing columns to other threads costs more than it saves.
const PARALLEL_VALUES: usize = 8192;

/// A row group whose chunks are ready to be read.
pub(crate) struct OpenRowGroup {
    pub plan: Arc<Plan>,
    pub rows: u64,
    pub input: Input,
    /// By leaf index.
    pub chunks: BTreeMap<usize, ChunkPlan>,
}

pub(crate) struct Columns {
    plan: Arc<Plan>,
    /// Each top-level column, with the range of `leaves` below it.
    roots: Vec<(Node, Range<usize>)>,
    leaves: Vec<LeafReader>,
    as_keys: bool,
    /// The bytes by which `leaves` have run past their budgets in this batch.
    overrun: Arc<AtomicUsize>,
}

impl Columns {
    /// With `as_keys`, a top-level string column is given as its keys and dictionary if it can be.
    pub fn new(group: &OpenRowGroup, nodes: &[Node], as_keys: bool) -> Self {
        let plan = &group.plan;
        let limits = plan.metadata.limits;
        let budget = plan.options.batch_bytes / group.chunks.len().max(1);
        let total = Arc::<AtomicUsize>::default();
        let (mut roots, mut leaves) = (Vec::new(), Vec::new());
        for node in nodes {
            let first = leaves.len();
            for (field, leaf) in node.leaves() {
                let chunk = group.chunks[&leaf.index].clone();
                let overrun =
                    Overrun::new(total.clone(), chunk.chunk.meta.total_compressed_size, limits);
                let sizes = Sizes { rows: group.rows, budget, overrun };
                let pages = ChunkPages::new(
                    group.input.clone(),
                    chunk,
                    leaf.levels,
                    limits,
                    plan.counters.clone(),
                );
                let values = values::decoder(leaf, field.data_type(), as_keys && is_leaf(node));
                leaves.push(LeafReader::new(
                    leaf.clone(),
                    field.data_type().clone(),
                    pages,
                    values,
                    sizes,
                ));
            }
            roots.push((node.clone(), first..leaves.len()));
        }
        Self { plan: plan.clone(), roots, leaves, as_keys, overrun: total }
    }

    pub fn leaves(&mut self) -> &mut [LeafReader] {
        &mut self.leaves
    }

    /// Reads the first rows of `ranges`: all of them, unless a column's bytes run over. Returns how
    /// many, and their arrays. The next call's ranges must start with the rows that were left.
    pub fn read(&mut self, ranges: &[Range<u64>]) -> Result<(usize, Vec<ArrayRef>)> {
        let wanted = row_count(ranges);
        let in_parallel = self.plan.threads > 1 && wanted * self.leaves.len() > PARALLEL_VALUES;
        self.overrun.store(0, Ordering::Relaxed);
        let ready = parallel::map_largest_first(
            &mut self.leaves,
            in_parallel,
            LeafReader::stored_bytes,
            |leaf| leaf.fill(ranges),
        )?;
        let rows = ready.into_iter().min().unwrap_or(wanted);
        let batches: Vec<LeafBatch> =
            self.leaves.iter_mut().filter_map(|leaf| leaf.take(rows)).collect();

        let nested = self.roots.iter().filter(|(node, _)| !is_leaf(node)).count();
        let (as_keys, limits) = (self.as_keys, &self.plan.metadata.limits);
        let arrays =
            parallel::map(&mut self.roots, in_parallel && nested > 1, |(node, leaves)| {
                let mut leaves = &batches[leaves.clone()];
                if as_keys && is_leaf(node) && leaves[0].values.as_any_dictionary_opt().is_some() {
                    return Ok(leaves[0].values.clone());
                }
                assemble(node, &mut leaves, limits)
                    .context(|| format!("column {:?}", node.field.name()))
            })?;
        Ok((rows, arrays))
    }
}

fn is_leaf(node: &Node) -> bool {
    matches!(node.shape, Shape::Leaf(_))
}
