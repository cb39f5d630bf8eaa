//! Merges the schemas of a table's files by column name.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::file::DataFile;
use super::hive;
use super::layout::Layout;
use crate::doubt::Caveat;
use crate::types::{Field, Type, Value};

pub struct Schema {
    pub fields: Vec<Field>,
    /// For each field, that of the first file whose column has one.
    pub caveats: Vec<Option<Caveat>>,
    files: Vec<FileSchema>,
}

struct FileSchema {
    /// By position in the table, the index and type of the file's column.
    columns: Arc<[Option<(usize, Type)>]>,
    /// The position and value of each `key=value` folder that the file is in.
    partitions: Vec<(usize, Value)>,
}

/// Where one file's values of a table column come from.
pub enum Origin<'a> {
    /// The file's column with that index.
    Column(usize),
    /// A folder's name, or NULL where the file lacks the column.
    Constant(&'a Value),
    /// A column of that type, which does not widen to the table's. Reading it is an error.
    Mismatch(Type),
}

impl Schema {
    pub fn merge(root: &Path, files: &[Arc<DataFile>]) -> Schema {
        let mut merger = Merger::default();
        let mut placed = HashMap::new();
        let mut schemas = Vec::with_capacity(files.len());
        for file in files {
            let layout = &file.footer.layout;
            let columns = placed.entry(Arc::as_ptr(layout)).or_insert_with(|| merger.place(layout));
            schemas.push(FileSchema { columns: columns.clone(), partitions: Vec::new() });
        }
        for (file, schema) in files.iter().zip(&mut schemas) {
            let partitions = hive::partitions(root, &file.path, &file.footer.writer).into_iter();
            let position = |(key, text): (String, _)| (merger.position(&key, |_| true), text);
            schema.partitions = partitions.map(position).collect();
        }
        let mut schema = Schema { fields: merger.fields, caveats: merger.caveats, files: schemas };
        schema.type_partitions();
        schema
    }

    /// Gives each folder key one type, and converts its values from text.
    fn type_partitions(&mut self) {
        let mut texts = HashMap::<usize, Vec<&mut Value>>::new();
        for (position, text) in self.files.iter_mut().flat_map(|file| &mut file.partitions) {
            texts.entry(*position).or_default().push(text);
        }
        for (position, texts) in texts {
            let field = &mut self.fields[position];
            let in_files = Some(field.ty).filter(|ty| !matches!(ty, Type::Null | Type::Nested));
            field.ty = hive::convert(texts, in_files);
        }
    }

    /// A folder's value overrides a column of the same name, and the innermost folder the others.
    pub fn origin(&self, file: usize, position: usize) -> Origin<'_> {
        let FileSchema { columns, partitions } = &self.files[file];
        if let Some((_, value)) = partitions.iter().rfind(|(key, _)| *key == position) {
            return Origin::Constant(value);
        }
        let wanted = self.fields[position].ty;
        match columns.get(position).copied().flatten() {
            None | Some((_, Type::Null)) => Origin::Constant(&Value::Null),
            Some((index, ty)) if wider(ty, wanted) == Some(wanted) => Origin::Column(index),
            Some((_, ty)) => Origin::Mismatch(ty),
        }
    }
}

/// The type that holds the values of both. Old writers leave text unmarked, as bytes.
fn wider(a: Type, b: Type) -> Option<Type> {
    match (a, b) {
        (Type::Text, Type::Binary) | (Type::Binary, Type::Text) => Some(Type::Binary),
        _ => a.common(b),
    }
}

#[derive(Default)]
struct Merger {
    fields: Vec<Field>,
    caveats: Vec<Option<Caveat>>,
    by_lowercase_name: HashMap<String, Vec<usize>>,
}

impl Merger {
    /// Finds or adds a table column for each column of a file, and widens its type.
    fn place(&mut self, layout: &Layout) -> Arc<[Option<(usize, Type)>]> {
        let mut placed = vec![None; self.fields.len() + layout.columns.len()];
        // Exact names go first, so that a file with both `a` and `A` gets each in its own place.
        let mut order: Vec<_> = layout.columns.iter().enumerate().collect();
        order.sort_by_cached_key(|(_, column)| self.exact(&column.name, &|_| true).is_none());
        for (index, column) in order {
            let position = self.position(&column.name, |position| placed[position].is_none());
            let (field, ty) = (&mut self.fields[position], column.stored.ty());
            field.ty = wider(field.ty, ty).unwrap_or(field.ty);
            self.caveats[position] = self.caveats[position].or(column.caveat);
            placed[position] = Some((index, ty));
        }
        placed[..self.fields.len()].into()
    }

    fn namesakes(&self, name: &str) -> impl Iterator<Item = usize> {
        self.by_lowercase_name.get(&name.to_lowercase()).into_iter().flatten().copied()
    }

    fn exact(&self, name: &str, is_free: &impl Fn(usize) -> bool) -> Option<usize> {
        self.namesakes(name).find(|&at| is_free(at) && *self.fields[at].name == *name)
    }

    /// The free column of that name, or else of that name in another case, or else a new one.
    fn position(&mut self, name: &str, is_free: impl Fn(usize) -> bool) -> usize {
        let found =
            self.exact(name, &is_free).or_else(|| self.namesakes(name).find(|&at| is_free(at)));
        found.unwrap_or_else(|| {
            let position = self.fields.len();
            self.fields.push(Field {
                name: name.into(),
                ty: Type::Null,
                quoted: None,
                decimals: None,
            });
            self.caveats.push(None);
            self.by_lowercase_name.entry(name.to_lowercase()).or_default().push(position);
            position
        })
    }
}
