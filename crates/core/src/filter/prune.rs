//! The one pruner. It judges all containers at once, with a few passes over each column's
//! statistics, and asks two things of each: may a row match, and may a row fail to?

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use hashbrown::HashMap;

use super::bounds::Bounds;
use super::{Check, Filter, Leaf, Node, Test};
use crate::compare::{self, with_value};
use crate::mask::filled;
use crate::{ColumnPath, Comparison, Context, Result, Scalar, Statistics, Verdict};

impl Filter {
    /// Judges each container by its statistics. An empty container is judged `None`.
    ///
    /// # Errors
    /// Those of `statistics`, and `InvalidInput` if its arrays have the wrong length or type.
    pub fn prune(&self, statistics: &dyn Statistics) -> Result<Vec<Verdict>> {
        let len = statistics.containers();
        let mut columns = HashMap::new();
        for column in self.0.leaves().into_iter().flat_map(Leaf::operands) {
            if !columns.contains_key(&column.path) {
                let known = statistics.column(&column.path, &column.data_type)?;
                columns.insert(&column.path, Bounds::new(&known, column, len)?);
            }
        }
        let May { pass, fail } = Pruner { statistics, columns, len }.node(&self.0)?;
        let verdicts = pass.iter().zip(&fail).map(|may| match may {
            (false, _) => Verdict::None,
            (true, true) => Verdict::Some,
            (true, false) => Verdict::All,
        });
        Ok(verdicts.collect())
    }
}

/// For each container, whether something in it may pass, and whether something may fail.
struct May {
    pass: BooleanBuffer,
    fail: BooleanBuffer,
}

impl May {
    fn always(pass: bool, len: usize) -> Self {
        Self { pass: filled(len, pass), fail: filled(len, !pass) }
    }

    /// What is left open where it is certain that `none` or `all` pass.
    fn unless(none: &BooleanBuffer, all: &BooleanBuffer) -> Self {
        Self { pass: !none, fail: !all }
    }

    fn swapped_if(self, swap: bool) -> Self {
        if swap { Self { pass: self.fail, fail: self.pass } } else { self }
    }

    /// Where there is a single value, whether it `passes` settles the matter.
    fn settled(self, is_single: &BooleanBuffer, passes: &BooleanBuffer) -> Self {
        Self {
            pass: &self.pass & &!&(is_single & &!passes),
            fail: &self.fail & &!&(is_single & passes),
        }
    }
}

struct Pruner<'a> {
    statistics: &'a dyn Statistics,
    columns: HashMap<&'a ColumnPath, Bounds>,
    len: usize,
}

impl Pruner<'_> {
    fn node(&self, node: &Node) -> Result<May> {
        let (parts, is_or) = match node {
            Node::And(parts) => (parts, false),
            Node::Or(parts) => (parts, true),
            Node::Complement(inner) => return Ok(self.node(inner)?.swapped_if(true)),
            Node::Leaf(leaf) => return self.leaf(leaf).context(|| leaf.column.label()),
        };
        // `OR` is `AND` with passing and failing swapped.
        let mut all = May::always(true, self.len);
        for part in parts {
            let next = self.node(part)?.swapped_if(is_or);
            all.pass &= &next.pass;
            all.fail |= &next.fail;
        }
        Ok(all.swapped_if(is_or))
    }

    fn leaf(&self, leaf: &Leaf) -> Result<May> {
        let bounds = &self.columns[&leaf.column.path];
        let (non_null, may_hold_null) = match &leaf.check {
            Check::IsNull => {
                let may =
                    May { pass: bounds.may_hold_null.clone(), fail: bounds.may_hold_non_null() };
                return Ok(may.swapped_if(leaf.negated));
            }
            Check::Value(test) => {
                let mut may = values(test, bounds, leaf)?;
                may.pass &= &bounds.may_hold_value;
                may.fail &= &bounds.may_hold_value;
                let nan_goes =
                    if matches!(test, Test::IsNan) { &mut may.pass } else { &mut may.fail };
                *nan_goes |= &bounds.may_hold_nan;
                (may, bounds.may_hold_null.clone())
            }
            Check::Column(op, other) => {
                let other = &self.columns[&other.path];
                (pairs(*op, bounds, other)?, &bounds.may_hold_null | &other.may_hold_null)
            }
        };
        let mut may = non_null.swapped_if(leaf.negated);
        may.fail |= &may_hold_null;
        let may_contain =
            |values: &ArrayRef| self.statistics.may_contain(&leaf.column.path, values);
        if let Some(may_contain) = leaf.sought().and_then(may_contain) {
            leaf.column.check_length(may_contain.len(), self.len)?;
            may.pass &= &may_contain;
        }
        Ok(may)
    }
}

/// What the test may say of values within the bounds.
fn values(test: &Test, bounds: &Bounds, leaf: &Leaf) -> Result<May> {
    let Bounds { min, max, has_min, has_max, is_single, .. } = bounds;
    let passes = |values| test.passes(values, &leaf.column.data_type);
    let all_below = |value| -> Result<_> { Ok(has_max & &with_value(Comparison::Lt, max, value)?) };
    let all_above = |value| -> Result<_> { Ok(has_min & &with_value(Comparison::Gt, min, value)?) };
    Ok(match test {
        Test::Never | Test::IsNan => May::always(false, min.len()),
        Test::Order(Comparison::Lt | Comparison::Le, _) => {
            May::unless(&(has_min & &!&passes(min)?), &(has_max & &passes(max)?))
        }
        Test::Order(..) => May::unless(&(has_max & &!&passes(max)?), &(has_min & &passes(min)?)),
        Test::In(set) => {
            let (least, greatest) = set.ends();
            let meets = set.meets(min, max)?;
            let in_a_gap = &(has_min & has_max) & &!&meets;
            let outside = &all_below(least)? | &all_above(greatest)?;
            May::unless(&(&outside | &in_a_gap), &(is_single & &meets))
        }
        Test::Like(pattern) => {
            let prefix = Scalar::from(pattern.prefix()).to_array(min.data_type(), 1)?;
            let min_has_prefix = has_min & &pattern.has_prefix(min)?;
            let none = &all_below(prefix.clone())? | &(&all_above(prefix)? & &!&min_has_prefix);
            let all = match pattern.is_only_prefix() {
                true => &min_has_prefix & &(has_max & &pattern.has_prefix(max)?),
                false => filled(min.len(), false),
            };
            May::unless(&none, &all).settled(is_single, &passes(min)?)
        }
    })
}

/// What `a op b` may say of rows in which neither is null.
fn pairs(op: Comparison, a: &Bounds, b: &Bounds) -> Result<May> {
    // Where every value of `x` is `op` every value of `y`, for `<` or `<=`.
    let below = |op, x: &Bounds, y: &Bounds| -> Result<_> {
        Ok(&(&x.has_max & &y.has_min) & &compare::arrays(op, &x.max, &y.min)?)
    };
    let mut may = match op {
        Comparison::Gt | Comparison::Ge => return pairs(op.swapped(), b, a),
        Comparison::Lt => May::unless(&below(Comparison::Le, b, a)?, &below(op, a, b)?),
        Comparison::Le => May::unless(&below(Comparison::Lt, b, a)?, &below(op, a, b)?),
        Comparison::Eq | Comparison::Ne => May::unless(
            &(&below(Comparison::Lt, a, b)? | &below(Comparison::Lt, b, a)?),
            &(&below(Comparison::Le, a, b)? & &below(Comparison::Le, b, a)?),
        ),
    };
    let both_values = &a.may_hold_value & &b.may_hold_value;
    may.pass &= &both_values;
    may.fail &= &both_values;
    may.fail |= &(&a.may_hold_nan & &b.may_hold_non_null());
    may.fail |= &(&b.may_hold_nan & &a.may_hold_non_null());
    Ok(may)
}
