//! Weakening a predicate to what is known of a partition.

use lakebed_core::Predicate;

/// Which of true, false and null a predicate is asked to give.
#[derive(Clone, Copy)]
pub(crate) struct Outcome {
    pub value: bool,
    pub or_null: bool,
}

impl Outcome {
    pub const TRUE: Self = Self { value: true, or_null: false };
    pub const NOT_TRUE: Self = Self { value: false, or_null: true };

    /// A predicate that is true exactly where `test` has this outcome.
    pub fn of(self, test: Predicate) -> Predicate {
        match (self.value, self.or_null) {
            (true, false) => test,
            (false, false) => !test,
            (true, true) => !(!test).is_true(),
            (false, true) => !test.is_true(),
        }
    }
}

/// A predicate that is true at least where `predicate` has `outcome`, given a `test` that does the
/// same for each test of a column.
pub(crate) fn relax(
    predicate: &Predicate,
    outcome: Outcome,
    test: &dyn Fn(&Predicate, Outcome) -> Predicate,
) -> Predicate {
    let each = |parts: &[Predicate]| parts.iter().map(|part| relax(part, outcome, test)).collect();
    match predicate {
        Predicate::Constant(value) => value.map_or(outcome.or_null, |v| v == outcome.value).into(),
        Predicate::Not(inner) => relax(inner, Outcome { value: !outcome.value, ..outcome }, test),
        Predicate::IsTrue(inner) => {
            relax(inner, Outcome { or_null: !outcome.value, ..outcome }, test)
        }
        Predicate::And(parts) => join(outcome.value, each(parts)),
        Predicate::Or(parts) => join(!outcome.value, each(parts)),
        _ => test(predicate, outcome),
    }
}

/// Joins by `AND` or `OR`, folding `TRUE` and `FALSE` away.
pub(crate) fn join(is_and: bool, mut parts: Vec<Predicate>) -> Predicate {
    if parts.contains(&Predicate::from(!is_and)) {
        return (!is_and).into();
    }
    parts.retain(|part| *part != Predicate::from(is_and));
    match parts.len() {
        0 => is_and.into(),
        1 => parts.remove(0),
        _ if is_and => Predicate::And(parts),
        _ => Predicate::Or(parts),
    }
}
