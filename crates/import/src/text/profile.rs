//! What the values of a column allow its type to be. Profiles of blocks merge into the input's.

use std::collections::HashMap;
use std::fmt;

use super::Origin;
use super::cell::{Cell, Flaw, Kind, Member, Scratch, excerpt};
use super::json;
use crate::values::class::{Class, Fits, Hint, fits};

/// Objects with more distinct keys than this, over all rows, are maps rather than structs.
const MOST_STRUCT_FIELDS: usize = 1000;
/// Up to this many values that make a column text are worth pointing out.
pub(crate) const FEW_STRAYS: u64 = 3;

/// A value to show in a message.
#[derive(Clone, Debug)]
pub(crate) struct Witness {
    /// `file: line 7`
    pub place: String,
    /// Enough of its start to show.
    pub text: String,
}

impl fmt::Display for Witness {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&excerpt(&self.text))
    }
}

fn witness(slot: &mut Option<Box<Witness>>, cell: &Cell, origin: &Origin) {
    slot.get_or_insert_with(|| {
        Box::new(Witness {
            place: origin.place(cell.line),
            text: cell.text.chars().take(64).collect(),
        })
    });
}

/// What values say about two conventions, such as day first and month first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    /// What the first value that only one convention can read says.
    pub verdict: Hint,
    /// The first value that only the other one can read.
    pub dissent: Option<Box<Witness>>,
    /// The first value that both read, differently.
    pub differs: Option<Box<Witness>>,
    proof: Option<Box<Witness>>,
}

impl Evidence {
    fn observe(&mut self, hint: Hint, cell: &Cell, origin: &Origin) {
        match hint {
            Hint::Silent => {}
            Hint::Differs => witness(&mut self.differs, cell, origin),
            _ if self.proof.is_none() => {
                self.verdict = hint;
                witness(&mut self.proof, cell, origin);
            }
            _ if hint != self.verdict => witness(&mut self.dissent, cell, origin),
            _ => {}
        }
    }

    fn merge(&mut self, later: Self) {
        self.differs = self.differs.take().or(later.differs);
        if self.proof.is_none() {
            (self.verdict, self.proof, self.dissent) = (later.verdict, later.proof, later.dissent);
        } else {
            let dissent = if later.verdict == self.verdict { later.dissent } else { later.proof };
            self.dissent = self.dissent.take().or(dissent);
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Profile {
    /// The readings that every value allows.
    pub fits: Fits,
    /// Values that are surely not text, and values that can only be text.
    pub typed: u64,
    pub strays: u64,
    pub first_stray: Option<Box<Witness>>,
    pub has_cells: bool,
    pub named: bool,
    pub semicolons: bool,
    pub mark: Evidence,
    /// Whether a value such as `1,5` or `1,234.5` shows what a comma means.
    pub explains_comma: bool,
    /// The first value such as `1.234` that is taken to have a decimal point for want of a doubt.
    pub presumed_point: Option<Box<Witness>>,
    pub order: Evidence,
    pub width: [(u32, u32); 2],
    pub needs_nanos: bool,
    pub beyond_nanos: bool,
    pub fields: Fields,
    /// Of arrays' items, or of objects' values once they have too many keys.
    pub entries: Option<Box<Profile>>,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            fits: Fits::MAX,
            typed: 0,
            strays: 0,
            first_stray: None,
            has_cells: false,
            named: false,
            semicolons: false,
            mark: Evidence::default(),
            explains_comma: false,
            presumed_point: None,
            order: Evidence::default(),
            width: Default::default(),
            needs_nanos: false,
            beyond_nanos: false,
            fields: Fields::default(),
            entries: None,
        }
    }
}

impl Profile {
    fn of(cells: &[Cell], origin: &Origin) -> Result<Self, Flaw> {
        let has_cells = cells.iter().any(|cell| cell.kind != Kind::Null);
        let mut profile =
            Self { has_cells, semicolons: origin.style.semicolons, ..Self::default() };
        for cell in cells.iter().filter(|cell| !cell.is_missing()) {
            profile.observe(cell.class(origin.style), cell, origin);
            if profile.strays > FEW_STRAYS {
                break;
            }
        }
        if profile.fits == fits::OBJECT || profile.fits == fits::ARRAY {
            let nested: Vec<Cell> =
                cells.iter().filter(|cell| !cell.is_missing()).copied().collect();
            let mut scratch = Scratch::room_for(&nested);
            if profile.fits == fits::OBJECT {
                profile.fields =
                    Fields::of(&json::members(&nested, &mut scratch, origin.options)?, origin)?;
                profile.limit_fields();
            } else {
                let items =
                    json::flatten(&nested, Kind::Array, &mut scratch, origin.options)?.values;
                profile.entries = Some(Box::new(Self::of(&items, origin)?));
            }
        }
        Ok(profile)
    }

    fn observe(&mut self, class: Class, cell: &Cell, origin: &Origin) {
        let allowed = self.fits & class.fits;
        if class.fits == fits::TEXT_ONLY || allowed == fits::TEXT_ONLY && self.fits != allowed {
            self.strays += 1;
            witness(&mut self.first_stray, cell, origin);
        } else if !class.doubtful {
            self.typed += 1;
        }
        self.fits = allowed;
        self.mark.observe(class.mark, cell, origin);
        if matches!(class.mark, Hint::OnlyFirst | Hint::OnlySecond) {
            self.explains_comma = self.explains_comma || cell.text.contains(',');
        } else if class.presumes_point {
            witness(&mut self.presumed_point, cell, origin);
        }
        self.order.observe(class.order, cell, origin);
        self.widen(class.width, class.needs_nanos, class.beyond_nanos);
    }

    fn widen(&mut self, width: [(u32, u32); 2], needs_nanos: bool, beyond_nanos: bool) {
        for (ours, (whole, fraction)) in self.width.iter_mut().zip(width) {
            *ours = (ours.0.max(whole), ours.1.max(fraction));
        }
        self.needs_nanos |= needs_nanos;
        self.beyond_nanos |= beyond_nanos;
    }

    pub fn merge(&mut self, later: Self) {
        self.fits &= later.fits;
        self.typed += later.typed;
        self.strays += later.strays;
        self.first_stray = self.first_stray.take().or(later.first_stray);
        self.has_cells |= later.has_cells;
        self.named |= later.named;
        self.semicolons |= later.semicolons;
        self.mark.merge(later.mark);
        self.explains_comma |= later.explains_comma;
        self.presumed_point = self.presumed_point.take().or(later.presumed_point);
        self.order.merge(later.order);
        self.widen(later.width, later.needs_nanos, later.beyond_nanos);
        self.fields.merge(later.fields);
        if let Some(entries) = later.entries {
            self.entries.get_or_insert_default().merge(*entries);
        }
        self.limit_fields();
    }

    fn limit_fields(&mut self) {
        if self.entries.is_some() || self.fields.list.len() > MOST_STRUCT_FIELDS {
            self.fold_fields();
        }
    }

    /// Treats the keys of objects as data: their values all go into `entries`.
    pub fn fold_fields(&mut self) {
        for (_, field) in std::mem::take(&mut self.fields).list {
            self.entries.get_or_insert_default().merge(field);
        }
    }
}

/// Profiles by name, in the order in which the names first appear.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fields {
    pub list: Vec<(String, Profile)>,
    positions: HashMap<String, usize>,
}

impl Fields {
    pub fn of(members: &[Member], origin: &Origin) -> Result<Self, Flaw> {
        let mut fields = Self::default();
        for member in members {
            let profile = Profile { named: !member.unnamed, ..Profile::of(&member.cells, origin)? };
            fields.add(member.name.clone(), profile);
        }
        Ok(fields)
    }

    pub fn add(&mut self, name: String, profile: Profile) {
        match self.positions.get(&name) {
            Some(&position) => self.list[position].1.merge(profile),
            None => {
                self.positions.insert(name.clone(), self.list.len());
                self.list.push((name, profile));
            }
        }
    }

    pub fn merge(&mut self, later: Self) {
        later.list.into_iter().for_each(|(name, profile)| self.add(name, profile));
    }

    pub fn get(&self, name: &str) -> Option<&Profile> {
        self.positions.get(name).map(|&position| &self.list[position].1)
    }
}
