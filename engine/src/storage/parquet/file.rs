//! One Parquet file: reads its footer, and notices when it changes. No file is kept open.

use std::borrow::Cow;
use std::fs::{self, File, Metadata};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::fault::{self, Cause};
use super::footer::{ENCRYPTED, Footer};
use super::layout::Layouts;
use crate::error::Result;

pub const MAGIC: &[u8] = b"PAR1";
pub const ENCRYPTED_MAGIC: &[u8] = b"PARE";

/// How much of a file's end is read at first: most footers then take one read.
const TAIL_BYTES: usize = 4096;

/// How many bytes of footers a table keeps. Past that, a query reads the part it needs again.
const KEPT_FOOTER_BYTES: usize = 64 << 20;

pub struct DataFile {
    pub path: PathBuf,
    pub footer: Footer,
    stamp: Stamp,
    footer_place: Range<u64>,
    kept_footer: Option<Vec<u8>>,
}

/// What tells one version of a file from the next.
#[derive(PartialEq)]
struct Stamp {
    length: u64,
    inode: u64,
    /// The time of the last change of any kind, which unlike the modification time cannot be set.
    changed: (i64, i64),
}

impl From<Metadata> for Stamp {
    fn from(file: Metadata) -> Self {
        Stamp { length: file.len(), inode: file.ino(), changed: (file.ctime(), file.ctime_nsec()) }
    }
}

/// Opens the files of one table, from any number of threads.
#[derive(Default)]
pub struct Opener {
    layouts: Layouts,
    footer_bytes: AtomicUsize,
}

impl Opener {
    pub fn open(&self, path: &Path) -> Result<DataFile> {
        self.read(path).map_err(|cause| fault::at(path, cause))
    }

    fn read(&self, path: &Path) -> Result<DataFile, Cause> {
        const NOT_PARQUET: &str = "it is truncated or not a Parquet file: it does not end in PAR1";
        let file = File::open(path)?;
        let stamp = Stamp::from(file.metadata()?);
        let mut buffer = [0; TAIL_BYTES];
        let tail = &mut buffer[..stamp.length.min(TAIL_BYTES as u64) as usize];
        file.read_exact_at(tail, stamp.length - tail.len() as u64)?;
        let (tail, magic) = tail.split_last_chunk::<4>().ok_or(NOT_PARQUET)?;
        match &magic[..] {
            MAGIC => {}
            ENCRYPTED_MAGIC => return Err(ENCRYPTED.into()),
            _ => return Err(NOT_PARQUET.into()),
        }
        let (tail, length) = tail.split_last_chunk().ok_or("it is truncated")?;
        let (length, end) = (u32::from_le_bytes(*length), stamp.length - 8);
        let start = end.checked_sub(length.into()).ok_or("its footer is longer than the file")?;
        let bytes = match tail.len().checked_sub(length as usize) {
            Some(offset) => tail[offset..].to_vec(),
            None => read_range(&file, start..end)?,
        };
        let footer = Footer::parse(&bytes, start, &self.layouts)?;
        let total = self.footer_bytes.fetch_add(bytes.len(), Ordering::Relaxed) + bytes.len();
        let kept_footer = (total <= KEPT_FOOTER_BYTES).then_some(bytes);
        Ok(DataFile { path: path.to_owned(), footer, stamp, footer_place: start..end, kept_footer })
    }
}

impl DataFile {
    pub fn is_unchanged(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|now| Stamp::from(now) == self.stamp)
    }

    pub fn footer_bytes(&self) -> u64 {
        self.stamp.length - self.footer_place.start
    }

    /// Opens the file again, if it is still the one that the footer describes.
    pub fn reopen(&self) -> Result<File, Cause> {
        let file = File::open(&self.path)?;
        if Stamp::from(file.metadata()?) != self.stamp {
            return Err("it changed while the statement ran".into());
        }
        Ok(file)
    }

    /// The part of the footer that describes one row group's column chunks.
    pub fn group_bytes(&self, group: usize) -> Result<Cow<'_, [u8]>> {
        let chunks = self.footer.groups[group].chunks.clone();
        if let Some(bytes) = &self.kept_footer {
            return Ok(Cow::Borrowed(&bytes[chunks]));
        }
        let in_file = |offset| self.footer_place.start + offset as u64;
        let range = in_file(chunks.start)..in_file(chunks.end);
        let read = self.reopen().and_then(|file| read_range(&file, range));
        read.map(Cow::Owned).map_err(|cause| fault::at(&self.path, cause))
    }
}

/// Moves the file's position. Unlike a read at an offset, this need not zero the bytes first.
pub fn read_range(mut file: &File, range: Range<u64>) -> Result<Vec<u8>, Cause> {
    let length = usize::try_from(range.end - range.start)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length)?;
    file.seek(SeekFrom::Start(range.start))?;
    if file.take(length as u64).read_to_end(&mut bytes)? < length {
        return Err("it is truncated".into());
    }
    Ok(bytes)
}
