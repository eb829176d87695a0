//! The columns to produce, and where each is found among the fields at hand.

use std::cell::LazyCell;
use std::collections::HashMap;

use arrow_schema::{Field, FieldRef};
use lakebed_core::Scalar;
use lakebed_parquet::FIELD_ID_KEY;

use super::{ALIASES_KEY, children, retyped, variant, with_children};

/// A column, or a field within one, with what identifies it in the source.
#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    pub field: FieldRef,
    /// Has the name and the id to look for.
    source: FieldRef,
    /// The names to look for in place of the source's own.
    aliases: Option<Vec<String>>,
    /// A sibling's name differs only by case, so case must match.
    exact_case: bool,
    /// Judged before any of its fields are left out.
    pub is_unshredded_variant: bool,
    pub default: Scalar,
    pub children: Vec<Wanted>,
}

impl Wanted {
    /// Each of `fields`, to be looked for as the field of `sources` at its position.
    pub fn all(fields: &[FieldRef], sources: &[FieldRef]) -> Vec<Self> {
        let by_lowercase = index_by(sources, |field| Some(field.name().to_lowercase()));
        let wanted = |(field, source): (&FieldRef, &FieldRef)| Self {
            field: field.clone(),
            source: source.clone(),
            aliases: (source.metadata().get(ALIASES_KEY))
                .map(|names| serde_json::from_str(names).unwrap_or_default()),
            exact_case: by_lowercase[&source.name().to_lowercase()].len() > 1,
            is_unshredded_variant: variant::is_unshredded(field),
            default: Scalar::Null,
            children: Self::all(children(field.data_type()), children(source.data_type())),
        };
        fields.iter().zip(sources).map(wanted).collect()
    }

    pub fn name(&self) -> &str {
        self.field.name()
    }

    pub fn set_default(level: &mut [Self], path: &[String], value: &Scalar) {
        let Some((name, rest)) = path.split_first() else { return };
        match level.iter_mut().find(|wanted| wanted.name() == name) {
            Some(wanted) if rest.is_empty() => wanted.default = value.clone(),
            Some(wanted) => Self::set_default(&mut wanted.children, rest, value),
            None => {}
        }
    }

    /// The columns that `paths` lead into, in their order, with only the named struct fields.
    pub fn select(level: &[Self], paths: &[&[String]]) -> Vec<Self> {
        let mut roots = Vec::new();
        let mut rests = HashMap::<&str, Vec<&[String]>>::new();
        for (root, rest) in paths.iter().filter_map(|path| path.split_first()) {
            let rests = rests.entry(root).or_default();
            if rests.is_empty() {
                roots.push(root.as_str());
            }
            rests.push(rest);
        }
        let by_name: HashMap<_, _> = level.iter().rev().map(|w| (w.name(), w)).collect();
        let narrowed = |root| Some(by_name.get(root)?.narrow(&rests[root]));
        roots.into_iter().filter_map(narrowed).collect()
    }

    fn narrow(&self, paths: &[&[String]]) -> Self {
        if paths.iter().any(|path| path.is_empty()) {
            return self.clone();
        }
        let mut children = Self::select(&self.children, paths);
        children
            .sort_by_cached_key(|kept| self.children.iter().position(|c| c.name() == kept.name()));
        let fields = children.iter().map(|child| child.field.clone()).collect();
        let field = retyped(&self.field, with_children(self.field.data_type(), fields));
        Self { field, children, ..self.clone() }
    }
}

/// The position in `fields` of each wanted column.
pub(crate) fn locate(wanted: &[Wanted], fields: &[FieldRef], by_id: bool) -> Vec<Option<usize>> {
    let by_id = by_id && fields.iter().any(|field| id(field).is_some());
    let ids = LazyCell::new(|| index_by(fields, id));
    let names = LazyCell::new(|| index_by(fields, |field| Some(field.name().as_str())));
    let lowercase = LazyCell::new(|| index_by(fields, |field| Some(field.name().to_lowercase())));
    let find = |(position, wanted): (usize, &Wanted)| {
        if by_id && let Some(id) = id(&wanted.source) {
            return ids.get(id).map(|found| found[0]);
        }
        if let Some(aliases) = &wanted.aliases {
            return aliases.iter().find_map(|name| names.get(name.as_str())).map(|found| found[0]);
        }
        let name = wanted.source.name();
        if fields.get(position).is_some_and(|field| field.name() == name) {
            return Some(position);
        }
        match names.get(name.as_str()) {
            Some(found) => Some(found[0]),
            None if wanted.exact_case => None,
            None => {
                lowercase.get(&name.to_lowercase()).filter(|all| all.len() == 1).map(|all| all[0])
            }
        }
    };
    wanted.iter().enumerate().map(find).collect()
}

fn id(field: &Field) -> Option<&str> {
    field.metadata().get(FIELD_ID_KEY).map(String::as_str)
}

fn index_by<'a, K: Eq + std::hash::Hash>(
    fields: &'a [FieldRef],
    key: impl Fn(&'a Field) -> Option<K>,
) -> HashMap<K, Vec<usize>> {
    let mut index = HashMap::<K, Vec<usize>>::with_capacity(fields.len());
    for (position, field) in fields.iter().enumerate() {
        if let Some(key) = key(field) {
            index.entry(key).or_default().push(position);
        }
    }
    index
}
