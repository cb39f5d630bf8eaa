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
///
/// Only words with a bit set are stored, in order, as (number, bits). Every operator holds two
/// sets, so a dense one would make a large plan's memory quadratic.
#[derive(Debug, Clone, Default)]
pub struct ColumnSet(SmallVec<[(u32, u64); 2]>);

impl ColumnSet {
    fn locate(column: Column) -> (u32, u64) {
        (column.id / 64, 1 << (column.id % 64))
    }

    fn find(&self, word: u32) -> Result<usize, usize> {
        self.0.binary_search_by_key(&word, |(number, _)| *number)
    }

    fn bits(&self, word: u32) -> u64 {
        self.find(word).map_or(0, |at| self.0[at].1)
    }

    fn set(&mut self, (word, bits): (u32, u64)) {
        match self.find(word) {
            Ok(at) => self.0[at].1 |= bits,
            Err(at) => self.0.insert(at, (word, bits)),
        }
    }

    pub fn insert(&mut self, column: Column) {
        self.set(Self::locate(column));
    }

    pub fn remove(&mut self, column: Column) {
        self.remove_all(&[column].into_iter().collect());
    }

    pub fn contains(&self, column: Column) -> bool {
        let (word, bit) = Self::locate(column);
        self.bits(word) & bit != 0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add_all(&mut self, other: &ColumnSet) {
        other.0.iter().for_each(|word| self.set(*word));
    }

    pub fn remove_all(&mut self, other: &ColumnSet) {
        self.0.retain(|(word, bits)| {
            *bits &= !other.bits(*word);
            *bits != 0
        });
    }

    pub fn intersects(&self, other: &ColumnSet) -> bool {
        self.0.iter().any(|(word, bits)| bits & other.bits(*word) != 0)
    }

    pub fn is_subset(&self, other: &ColumnSet) -> bool {
        self.0.iter().all(|(word, bits)| bits & !other.bits(*word) == 0)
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
