//! The SQL of the files under `slt/`, for tests that do more with it than run it.

use std::path::{Path, PathBuf};

use recount_engine::Database;
use sqllogictest::{DefaultColumnType, Record};
use walkdir::WalkDir;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// The `.slt` files under that folder of the repository.
pub fn files(folder: &str) -> Vec<PathBuf> {
    let entries = WalkDir::new(Path::new(ROOT).join(folder)).sort_by_file_name();
    let paths = entries.into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "slt")).collect()
}

/// Visits each query of a file with the database that the statements before it made.
pub fn for_each_query(file: &Path, mut visit: impl FnMut(&mut Database, &str)) {
    let mut database = Database::new();
    database.set_base_dir(file.parent().unwrap());
    for record in sqllogictest::parse_file::<DefaultColumnType>(file).unwrap() {
        match record {
            Record::Statement { sql, .. } => _ = database.execute(&sql),
            Record::Query { sql, .. } => visit(&mut database, &sql),
            _ => {}
        }
    }
}
