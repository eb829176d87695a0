//! Evaluation of a parsed expression, a column at a time.

use arrow_arith::boolean::{and_kleene, not, or_kleene};
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch, UInt64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use arrow_select::take::take;

use super::Function;
use super::value::{Value, condition, is_true};
use crate::cast::decoded;
use crate::filter::Test;
use crate::mask::{filled, is_valid};
use crate::sql::{Node, Op};
use crate::{Comparison, Error, Result, Scalar};

/// The rows of a batch that an expression is evaluated for.
pub(super) struct Rows<'a> {
    batch: &'a RecordBatch,
    positions: Option<ArrayRef>,
    len: usize,
}

impl<'a> Rows<'a> {
    pub fn all(batch: &'a RecordBatch) -> Self {
        Self { batch, positions: None, len: batch.num_rows() }
    }

    pub fn evaluate(&self, node: &Node) -> Result<Value> {
        match (&*node.op, node.args.as_slice()) {
            (Op::And, parts) => self.junction(parts, true),
            (Op::Or, parts) => self.junction(parts, false),
            (Op::Case { has_operand }, args) => self.case(*has_operand, args),
            (Op::Call(Function::Coalesce), args) => self.coalesce(args),
            (op, args) => {
                let args = args.iter().map(|arg| self.evaluate(arg)).collect::<Result<Vec<_>>>()?;
                self.apply(op, &args)
            }
        }
    }

    /// Applies an operator that needs all its operands in every row.
    fn apply(&self, op: &Op, args: &[Value]) -> Result<Value> {
        let rows = self.len;
        let array = |value: &Value| value.clone().into_array(rows);
        Ok(match (op, args) {
            (Op::Literal(value), _) => Value::Literal(value.clone()),
            (Op::Column(path), _) => {
                let all = path.resolve_in(self.batch.schema_ref())?.array(self.batch)?;
                Value::Array(decoded(&self.narrowed(all)?)?)
            }
            (Op::Not, [value]) => not(&value.clone().into_condition(rows)?)?.into(),
            (Op::IsTrue, [value]) => definite(is_true(&value.clone().into_condition(rows)?)),
            (Op::IsNull, [value]) => definite(!&is_valid(&array(value)?)),
            (Op::Compare(op), [a, b]) => a.compare(*op, b, rows)?.into(),
            (Op::NotDistinct, [a, b]) => {
                let both_null = !&(&is_valid(&array(a)?) | &is_valid(&array(b)?));
                definite(&is_true(&a.compare(Comparison::Eq, b, rows)?) | &both_null)
            }
            (Op::Between, [value, low, high]) => {
                let above = value.compare(Comparison::Ge, low, rows)?;
                and_kleene(&above, &value.compare(Comparison::Le, high, rows)?)?.into()
            }
            (Op::In, [value, list @ ..]) => is_in(value, list, rows)?.into(),
            (Op::Like { pattern, ignore_case }, [value]) => {
                tested(&array(value)?, |t| Test::like(pattern, *ignore_case, t))?.into()
            }
            (Op::Call(Function::IsNan), [value]) => tested(&array(value)?, Test::is_nan)?.into(),
            (Op::Arithmetic(op), [a, b]) => Value::Array(op.apply(a.clone(), b.clone(), rows)?),
            (Op::Cast(to), [value]) => Value::Array(value.clone().cast(to, rows)?),
            (Op::Call(function), _) => Value::Array(function.apply(args, rows)?),
            _ => return Err(Error::invalid_input("wrong number of operands")),
        })
    }

    fn narrowed(&self, all: ArrayRef) -> Result<ArrayRef> {
        self.positions.as_ref().map_or(Ok(all.clone()), |rows| Ok(take(&all, rows, None)?))
    }

    /// Evaluates a node that must not fail for rows outside `wanted`, where it gives any value.
    fn evaluate_where(&self, node: &Node, wanted: &BooleanBuffer) -> Result<Value> {
        let len = wanted.count_set_bits();
        if !node.may_fail || len == self.len {
            return self.evaluate(node);
        }
        let chosen = UInt64Array::from_iter_values(wanted.set_indices().map(|row| row as u64));
        let positions = match &self.positions {
            Some(outer) => take(outer, &chosen, None)?,
            None => std::sync::Arc::new(chosen),
        };
        let rows = Rows { batch: self.batch, positions: Some(positions), len };
        let values = rows.evaluate(node)?.into_array(len)?;
        let ranks = wanted.iter().scan(0, |seen, bit| {
            *seen += u64::from(bit);
            Some(seen.saturating_sub(1))
        });
        let ranks = UInt64Array::new(ranks.collect(), Some(NullBuffer::new(wanted.clone())));
        Ok(Value::Array(match len {
            0 => arrow_array::new_null_array(values.data_type(), self.len),
            _ => take(&values, &ranks, None)?,
        }))
    }

    fn junction(&self, parts: &[Node], is_and: bool) -> Result<Value> {
        let mut all = BooleanArray::new(filled(self.len, is_and), None);
        for part in parts {
            let decided = if is_and { is_true(&not(&all)?) } else { is_true(&all) };
            let next = self.evaluate_where(part, &!&decided)?.into_condition(self.len)?;
            all = if is_and { and_kleene(&all, &next)? } else { or_kleene(&all, &next)? };
        }
        Ok(all.into())
    }

    fn case(&self, has_operand: bool, args: &[Node]) -> Result<Value> {
        let (operand, args) = args.split_at(usize::from(has_operand));
        let operand = operand.first().map(|operand| self.evaluate(operand)).transpose()?;
        let (whens, otherwise) = args.as_chunks();
        let mut open = filled(self.len, true);
        let mut branches = Vec::new();
        for [when, then] in whens {
            let when = self.evaluate_where(when, &open)?;
            let holds = match &operand {
                Some(operand) => operand.compare(Comparison::Eq, &when, self.len)?,
                None => when.into_condition(self.len)?,
            };
            let taken = &open & &is_true(&holds);
            open &= &!&taken;
            branches.push((self.evaluate_where(then, &taken)?, taken));
        }
        for otherwise in otherwise {
            branches.push((self.evaluate_where(otherwise, &open)?, open.clone()));
        }
        self.choose(branches)
    }

    fn coalesce(&self, args: &[Node]) -> Result<Value> {
        let mut open = filled(self.len, true);
        let mut branches = Vec::new();
        for arg in args {
            let value = self.evaluate_where(arg, &open)?;
            let taken = &open & &is_valid(&value.clone().into_array(self.len)?);
            open &= &!&taken;
            branches.push((value, taken));
        }
        self.choose(branches)
    }

    /// Takes each row from the branch that claims it. A row that none claims is null.
    fn choose(&self, branches: Vec<(Value, BooleanBuffer)>) -> Result<Value> {
        let common = Value::common_type(branches.iter().map(|(value, _)| value))?;
        let mut chosen = arrow_array::new_null_array(&common, self.len);
        for (value, taken) in branches {
            let value = value.into_type(&common, self.len)?;
            chosen = arrow_select::zip::zip(&BooleanArray::new(taken, None), &value, &chosen)?;
        }
        Ok(Value::Array(chosen))
    }
}

/// A condition that is never null.
fn definite(values: BooleanBuffer) -> Value {
    BooleanArray::new(values, None).into()
}

fn tested(array: &ArrayRef, test: impl FnOnce(&DataType) -> Result<Test>) -> Result<BooleanArray> {
    let passed = test(array.data_type())?.passes(array, array.data_type())?;
    Ok(condition(passed, is_valid(array)))
}

fn is_in(value: &Value, list: &[Value], rows: usize) -> Result<BooleanArray> {
    let mut found = BooleanArray::new(filled(rows, false), None);
    let mut literals = Vec::new();
    for item in list {
        match (value, item) {
            (Value::Array(array), Value::Literal(literal)) if !literal.is_null() => {
                literals.push(Scalar::typed(literal.clone(), array.data_type())?);
            }
            _ => found = or_kleene(&found, &value.compare(Comparison::Eq, item, rows)?)?,
        }
    }
    let array = value.clone().into_array(rows)?;
    match literals.is_empty() && !list.is_empty() {
        true => Ok(found),
        false => Ok(or_kleene(&found, &tested(&array, |t| Test::one_of(&literals, t))?)?),
    }
}
