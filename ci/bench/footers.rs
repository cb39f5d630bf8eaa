//! The least that a count from footers takes: opens each file of a folder and reads its last 4 KB.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::thread;

fn read_ends(files: &[PathBuf]) -> io::Result<usize> {
    let mut end = [0; 4096];
    let read = |path| {
        let file = File::open(path)?;
        let start = file.metadata()?.len().saturating_sub(end.len() as u64);
        file.read_at(&mut end, start)
    };
    files.iter().map(read).sum()
}

fn main() -> io::Result<()> {
    let entries = fs::read_dir(std::env::args().nth(1).unwrap_or_default())?;
    let files = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    let (first, second) = files.split_at(files.len() / 2);
    thread::scope(|scope| {
        let other = scope.spawn(|| read_ends(second));
        println!("{}", read_ends(first)? + other.join().expect("it does not panic")?);
        Ok(())
    })
}
