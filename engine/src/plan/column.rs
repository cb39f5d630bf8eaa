//! Columns, whose ids are unique in a query, and sets of them.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::types::Type;

/// A column. Nothing after the binder looks at a name or a position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Column {
    pub id: u32,
    pub ty: Type,
}

/// Hands out a query's ids, and remembers a name for each so that plans can be printed.
#[derive(Debug, Clone, Default)]
pub struct Names(Vec<Arc<str>>);

impl Names {
    pub fn column(&mut self, name: impl Into<Arc<str>>, ty: Type) -> Column {
        self.0.push(name.into());
        Column { id: self.0.len() as u32, ty }
    }

    /// A new column with the name and type of `original`.
    pub fn copy(&mut self, original: Column) -> Column {
        self.column(self.0[original.id as usize - 1].clone(), original.ty)
    }

    /// A new id for the rows that an [`Op::With`](super::Op::With) shares.
    pub fn shared(&mut self, name: &str) -> u32 {
        self.column(name, Type::Null).id
    }

    pub fn name(&self, id: u32) -> &str {
        &self.0[id as usize - 1]
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

/// A set of columns, as a bit for each id.
#[derive(Debug, Clone, Default)]
pub struct ColumnSet(SmallVec<[u64; 2]>);

impl ColumnSet {
    fn locate(column: Column) -> (usize, u64) {
        (column.id as usize / 64, 1 << (column.id % 64))
    }

    pub fn insert(&mut self, column: Column) {
        let (word, bit) = Self::locate(column);
        if self.0.len() <= word {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= bit;
    }

    pub fn remove(&mut self, column: Column) {
        let (word, bit) = Self::locate(column);
        if let Some(bits) = self.0.get_mut(word) {
            *bits &= !bit;
        }
    }

    pub fn contains(&self, column: Column) -> bool {
        let (word, bit) = Self::locate(column);
        self.0.get(word).is_some_and(|bits| bits & bit != 0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|bits| *bits == 0)
    }

    pub fn add_all(&mut self, other: &ColumnSet) {
        if self.0.len() < other.0.len() {
            self.0.resize(other.0.len(), 0);
        }
        self.0.iter_mut().zip(&other.0).for_each(|(mine, theirs)| *mine |= theirs);
    }

    pub fn remove_all(&mut self, other: &ColumnSet) {
        self.0.iter_mut().zip(&other.0).for_each(|(mine, theirs)| *mine &= !theirs);
    }

    pub fn intersects(&self, other: &ColumnSet) -> bool {
        self.0.iter().zip(&other.0).any(|(mine, theirs)| mine & theirs != 0)
    }

    pub fn is_subset(&self, other: &ColumnSet) -> bool {
        let theirs = other.0.iter().chain(std::iter::repeat(&0));
        self.0.iter().zip(theirs).all(|(mine, theirs)| mine & !theirs == 0)
    }
}

impl Extend<Column> for ColumnSet {
    fn extend<I: IntoIterator<Item = Column>>(&mut self, columns: I) {
        columns.into_iter().for_each(|column| self.insert(column));
    }
}

impl FromIterator<Column> for ColumnSet {
    fn from_iter<I: IntoIterator<Item = Column>>(columns: I) -> Self {
        let mut set = ColumnSet::default();
        set.extend(columns);
        set
    }
}
