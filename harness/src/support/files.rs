//! Reading users' text files, and the one way to write a file.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

/// The largest script or test file that is read.
pub const MAX_TEXT_BYTES: u64 = 256 << 20;

/// A file's text, without its byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let text = File::open(path).map_err(anyhow::Error::from).and_then(read_text_from);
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

/// Writes a file in one step, so that a kill or a full disk leaves the old one or the new. A file
/// that is replaced keeps its mode, its owner and the links to it. A read-only one is refused.
pub fn write_atomically(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write(path, bytes.as_ref(), |_| Ok(true)).map(drop)
}

/// Like [`write_atomically`], but a file that is there is replaced only if `may_replace` accepts
/// its contents, which are read at the last moment. Returns whether the file was written.
pub fn write_if(
    path: &Path,
    bytes: impl AsRef<[u8]>,
    may_replace: impl FnOnce(&[u8]) -> bool,
) -> Result<bool> {
    write(path, bytes.as_ref(), |old| Ok(may_replace(&fs::read(old)?)))
}

/// Writes a file in one step unless something has its name, and returns whether it did.
pub fn write_new(path: &Path, bytes: impl AsRef<[u8]>) -> Result<bool> {
    create(path, bytes.as_ref()).with_context(|| format!("cannot write {}", path.display()))
}

/// Whether a path is a device, a pipe or our own output, which is written to and never replaced.
pub fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|output| path.starts_with(output))
        || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

fn write(
    path: &Path,
    bytes: &[u8],
    may_replace: impl FnOnce(&Path) -> io::Result<bool>,
) -> Result<bool> {
    let written = match fs::metadata(path) {
        Ok(_) if is_stream(path) => File::options()
            .append(true)
            .open(path)
            .and_then(|mut to| to.write_all(bytes))
            .map(|()| true),
        Ok(old) => replace(&behind_links(path), &old, bytes, may_replace),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            match create(&behind_links(path), bytes) {
                // Someone else was quicker.
                Ok(false) if path.exists() => return write(path, bytes, may_replace),
                created => created,
            }
        }
        Err(error) => Err(error),
    };
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Where symbolic links without a cycle lead, whether or not a file is there.
fn behind_links(path: &Path) -> PathBuf {
    fs::read_link(path).map_or(path.to_owned(), |next| behind_links(&folder_of(path).join(next)))
}

fn create(path: &Path, bytes: &[u8]) -> io::Result<bool> {
    match draft(path, bytes, 0o666)?.persist_noclobber(path) {
        Ok(_) => Ok(true),
        Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(refusal) => Err(refusal.error),
    }
}

fn replace(
    path: &Path,
    old: &Metadata,
    bytes: &[u8],
    may_replace: impl FnOnce(&Path) -> io::Result<bool>,
) -> io::Result<bool> {
    let draft = draft(path, bytes, 0o600)?;
    if !may_replace(path)? {
        return Ok(false);
    }
    if old.permissions().readonly() {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
    }
    if old.nlink() == 1 && fchown(&draft, Some(old.uid()), Some(old.gid())).is_ok() {
        draft.as_file().set_permissions(old.permissions())?;
        draft.persist(path)?;
    } else {
        // Only the file itself can keep its other names, or an owner that we may not give. The
        // draft has shown that there is room.
        drop(draft);
        fs::write(path, bytes)?;
    }
    Ok(true)
}

fn draft(beside: &Path, bytes: &[u8], mode: u32) -> io::Result<tempfile::NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".recount-").permissions(Permissions::from_mode(mode));
    let mut draft = builder.tempfile_in(folder_of(beside))?;
    draft.write_all(bytes)?;
    draft.as_file().sync_data()?;
    Ok(draft)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{chown, symlink};

    use super::*;

    #[test]
    fn a_replaced_file_keeps_its_mode_owner_and_links() {
        let folder = tempfile::tempdir().unwrap();
        let [file, soft, hard] = ["file", "soft", "hard"].map(|name| folder.path().join(name));
        symlink("file", &soft).unwrap();
        write_atomically(&soft, "1").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o667)).unwrap();
        // Only root can give a file away.
        _ = chown(&file, Some(12), Some(34));
        let traits = || fs::metadata(&file).map(|m| (m.mode(), m.uid(), m.gid())).unwrap();
        let before = traits();
        write_atomically(&soft, "2").unwrap();
        assert_eq!((read_text(&file).unwrap().as_str(), traits()), ("2", before));
        fs::hard_link(&file, &hard).unwrap();
        write_atomically(&soft, "3").unwrap();
        assert_eq!(read_text(&hard).unwrap(), "3");
        assert!(soft.is_symlink());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }

    #[test]
    fn a_file_that_may_not_be_replaced_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        assert!(write_new(&file, "1").unwrap() && !write_new(&file, "2").unwrap());
        assert!(write_if(&file, "3", |old| old == b"1").unwrap());
        assert!(!write_if(&file, "4", |old| old == b"1").unwrap());
        fs::set_permissions(&file, Permissions::from_mode(0o444)).unwrap();
        assert!(write_atomically(&file, "5").is_err());
        assert_eq!(read_text(&file).unwrap(), "3");
    }
}
