//! Finds columns by name as people type them.

use std::collections::HashMap;

/// The positions of names: by exact spelling, or else by the one match in another letter case.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    list: Vec<String>,
    exact: HashMap<String, usize>,
    /// `None` where several names differ only by case.
    folded: HashMap<String, Option<usize>>,
}

impl Names {
    pub fn of(fields: &arrow_schema::Fields) -> Self {
        fields.iter().map(|field| field.name().as_str()).collect()
    }

    pub fn list(&self) -> &[String] {
        &self.list
    }

    pub fn push(&mut self, name: &str) -> usize {
        let position = self.list.len();
        self.list.push(name.to_owned());
        self.exact.entry(name.to_owned()).or_insert(position);
        self.folded
            .entry(name.to_lowercase())
            .and_modify(|one| *one = None)
            .or_insert(Some(position));
        position
    }

    pub fn exact(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied()
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.exact(name).or_else(|| *self.folded.get(&name.to_lowercase())?)
    }

    /// The positions of one file's `names`, which are added if they are new. No two share one.
    pub fn unite(&mut self, names: &[&str]) -> Vec<usize> {
        let mut taken = vec![false; self.list.len()];
        let mut claim = |position: &usize| !std::mem::replace(&mut taken[*position], true);
        let mut found: Vec<_> =
            names.iter().map(|name| self.exact(name).filter(&mut claim)).collect();
        for (name, found) in names.iter().zip(&mut found) {
            *found = found.or_else(|| self.find(name).filter(&mut claim));
        }
        names
            .iter()
            .zip(found)
            .map(|(name, found)| found.unwrap_or_else(|| self.push(name)))
            .collect()
    }
}

impl<'a> FromIterator<&'a str> for Names {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        let mut all = Self::default();
        for name in names {
            all.push(name);
        }
        all
    }
}
