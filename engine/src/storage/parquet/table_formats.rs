//! Folders that a log governs. They also hold files that were removed or never committed, so
//! their Parquet files are not their table.

use std::ffi::OsStr;
use std::path::Path;

use super::fault::Cause;

struct Format {
    /// What a folder with that entry is.
    name: &'static str,
    entry: &'static str,
    /// What a name in that entry must be like, where the entry's own name is an everyday word.
    holds: Option<fn(&str) -> bool>,
}

const FORMATS: &[Format] = &[
    Format { name: "a Delta Lake table", entry: "_delta_log", holds: None },
    Format {
        name: "the output of Spark Structured Streaming",
        entry: "_spark_metadata",
        holds: None,
    },
    Format { name: "a Hudi table", entry: ".hoodie", holds: None },
    Format {
        name: "an Iceberg table",
        entry: "metadata",
        holds: Some(|name| name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz")),
    },
    Format { name: "a Paimon table", entry: "snapshot", holds: Some(|name| name == "LATEST") },
];

impl Format {
    fn refuse(&self, folder: &Path) -> Result<(), Cause> {
        let entry = folder.join(self.entry);
        let holds = |is_sign: fn(&str) -> bool| {
            let mut inside = entry.read_dir().into_iter().flatten().flatten();
            inside.any(|inner| inner.file_name().to_str().is_some_and(is_sign))
        };
        if !entry.is_dir() || !self.holds.is_none_or(holds) {
            return Ok(());
        }
        Err(format!(
            "{} is {}, which is not supported: only its log says which files hold its rows",
            folder.display(),
            self.name
        )
        .into())
    }
}

/// Refuses the folder if that entry of it is a log.
pub fn refuse_if_log(folder: &Path, entry: &OsStr) -> Result<(), Cause> {
    FORMATS
        .iter()
        .filter(|format| format.entry == entry)
        .try_for_each(|format| format.refuse(folder))
}

/// Refuses a folder that a log in it or above it governs.
pub fn refuse_if_governed(folder: &Path) -> Result<(), Cause> {
    let real = Path::new(".").join(folder).canonicalize()?;
    real.ancestors()
        .try_for_each(|folder| FORMATS.iter().try_for_each(|format| format.refuse(folder)))
}
