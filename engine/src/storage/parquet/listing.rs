//! Which files a location stands for.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::fault::{self, Cause};
use super::file::{ENCRYPTED_MAGIC, MAGIC};
use super::{hive, table_formats};
use crate::error::Result;

/// The files that a table is made of.
pub struct Listing {
    /// The folder below which `key=value` folders count.
    pub root: PathBuf,
    /// In order of their paths, and at least one.
    pub files: Vec<PathBuf>,
}

/// Lists a file, a folder with those below it, or else the matches of a glob.
pub fn list(location: &Path) -> Result<Listing> {
    let mut listing = Listing { root: location.to_owned(), files: Vec::new() };
    let is_glob = location.as_os_str().as_encoded_bytes().iter().any(|byte| b"*?[".contains(byte));
    let listed = match location.metadata() {
        Ok(found) if found.is_dir() => {
            table_formats::refuse_if_governed(location).and_then(|()| listing.add_folder(location))
        }
        // A file that is named is meant, whatever table it may also be a part of.
        Ok(found) if found.is_file() => {
            return Ok(Listing { files: vec![location.into()], ..listing });
        }
        Ok(_) => Err("it is neither a file nor a folder".into()),
        Err(_) if is_glob => listing.add_matches(location),
        Err(error) => Err(error.into()),
    };
    listed.map_err(|cause| fault::at(location, cause))?;
    if listing.files.is_empty() {
        return Err(fault::at(location, "there is no Parquet file there"));
    }
    listing.files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    listing.files.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
    Ok(listing)
}

impl Listing {
    fn add_folder(&mut self, folder: &Path) -> Result<(), Cause> {
        let mut walk = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
        while let Some(entry) = walk.next() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {
                    let parent = entry.path().parent().unwrap_or(folder);
                    table_formats::refuse_if_log(parent, entry.file_name())?;
                    if is_hidden(entry.file_name()) {
                        walk.skip_current_dir();
                    } else if entry.path_is_symlink() {
                        table_formats::refuse_if_governed(entry.path())?;
                    }
                }
                Ok(entry) if entry.file_type().is_file() && !is_hidden(entry.file_name()) => {
                    self.add_file(entry.into_path())?
                }
                Ok(_) => {}
                // A dangling link.
                Err(error) if error.path().and_then(Path::file_name).is_some_and(is_hidden) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn add_matches(&mut self, location: &Path) -> Result<(), Cause> {
        // The part that exists is meant literally, even with a `[` in a folder's name.
        let fixed = location.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new(""));
        let wild = location.strip_prefix(fixed)?;
        let escaped = glob::Pattern::escape(fixed.to_str().ok_or("a glob must be UTF-8")?);
        let pattern = Path::new(&escaped).join(wild);
        let wants_hidden = wild.iter().any(is_hidden);
        let mut checked = HashSet::new();
        for path in glob::glob(pattern.to_str().ok_or("a glob must be UTF-8")?)? {
            let path = path?;
            if !wants_hidden && below(fixed, &path).any(is_hidden) {
                continue;
            }
            if let Some(folder) =
                path.parent().filter(|folder| checked.insert(folder.to_path_buf()))
            {
                table_formats::refuse_if_governed(folder)?;
            }
            match path.metadata().map_err(|error| format!("{}: {error}", path.display()))? {
                found if found.is_dir() => {
                    if path.is_symlink() {
                        table_formats::refuse_if_governed(&path)?;
                    }
                    self.add_folder(&path)?
                }
                found if found.is_file() => self.add_file(path)?,
                _ => {}
            }
        }
        // In `t/year=2024/*`, the year is a column too.
        let is_key = |folder: &&Path| folder.file_name().and_then(hive::parse).is_some();
        self.root = fixed.ancestors().find(|folder| !is_key(folder)).unwrap_or(fixed).to_owned();
        Ok(())
    }

    /// Adds a file that is named or begins like Parquet. Hive writes files without an extension.
    fn add_file(&mut self, path: PathBuf) -> Result<(), Cause> {
        let is_named = |extension: &OsStr| {
            ["parquet", "parq", "pq"].iter().any(|known| extension.eq_ignore_ascii_case(known))
        };
        let begins_with_magic = || {
            let mut head = Vec::new();
            File::open(&path)?.take(4).read_to_end(&mut head)?;
            io::Result::Ok(head == MAGIC || head == ENCRYPTED_MAGIC)
        };
        if path.extension().is_some_and(is_named)
            || begins_with_magic().map_err(|error| format!("{}: {error}", path.display()))?
        {
            self.files.push(path);
        }
        Ok(())
    }
}

/// The names on the way from a folder down to a path in it.
pub fn below<'a>(folder: &Path, path: &'a Path) -> std::path::Iter<'a> {
    // A glob's matches lack a leading `./`.
    let folder = folder.strip_prefix(".").unwrap_or(folder);
    let path = path.strip_prefix(".").unwrap_or(path);
    path.strip_prefix(folder).unwrap_or(path).iter()
}

/// Whether writers use that name for something other than data: `_SUCCESS`, `.part.crc`.
fn is_hidden(name: &OsStr) -> bool {
    match name.as_encoded_bytes() {
        [b'.', ..] => true,
        [b'_', rest @ ..] => !rest.contains(&b'='),
        _ => false,
    }
}
