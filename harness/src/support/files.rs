//! Reading users' text files, and replacing files whole.

use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

/// The largest script or test file that is read.
const MAX_TEXT_BYTES: u64 = 256 << 20;

/// A file's text, without its byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let text = fs::File::open(path).map_err(anyhow::Error::from).and_then(read_text_from);
    text.with_context(|| format!("cannot read {}", path.display()))
}

/// Like [`read_text`], from a stream.
pub fn read_text_from(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_TEXT_BYTES, "it is over {} MB", MAX_TEXT_BYTES >> 20);
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = text.lines().take_while(|line| !line.contains('\u{FFFD}')).count() + 1;
        bail!("line {line} is not UTF-8; save the file as UTF-8");
    }
    Ok(text.into_owned())
}

/// The folder that holds a file.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
}

/// Replaces a file in one step, so that a kill or a full disk leaves the old one or the new.
pub fn write_atomically(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(path, bytes.as_ref()).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Follow a link, so that it stays one.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let existing = fs::metadata(&path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // A device or a pipe, such as /dev/stdout, is written to and never replaced.
        return fs::write(path, bytes);
    }
    let permissions = existing.map_or(Permissions::from_mode(0o666), |old| old.permissions());
    let mut draft =
        tempfile::Builder::new().permissions(permissions).tempfile_in(folder_of(&path))?;
    draft.write_all(bytes)?;
    draft.as_file().sync_data()?;
    draft.persist(&path)?;
    Ok(())
}
