//! Cached Python environments, one for each release of an engine.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::child::Group;
use crate::support::interrupt;

pub(super) const NO_PYTHON: &str =
    "install Python 3.10 or later, or name an interpreter with --python PATH";

/// The interpreter of the environment `name`, which is made with `python` on first use.
pub(super) fn with_package(name: &str, requirement: &str, python: &Path) -> Result<PathBuf> {
    let cache = cache_dir()?;
    let home = cache.join(name);
    let interpreter = home.join("bin/python");
    // Written last, so that an install that was cut short is begun again.
    let marker = home.join("installed");
    let is_ready = || marker.exists() && interpreter.exists();
    if is_ready() {
        return Ok(interpreter);
    }

    let lock = fs::create_dir_all(&cache)
        .and_then(|()| File::create(cache.join(format!("{name}.lock"))))
        .with_context(|| format!("cannot write to {}; set RECOUNT_CACHE", cache.display()))?;
    lock.lock()?;
    if is_ready() {
        return Ok(interpreter);
    }

    eprintln!("Installing {requirement} into {}", home.display());
    let installed = run(Command::new(python).args(["-m", "venv", "--clear"]).arg(&home))
        .context("cannot make a virtual environment (on Debian, install python3-venv)")
        .and_then(|()| {
            let install = ["-m", "pip", "install", "--quiet", "--prefer-binary", requirement];
            run(Command::new(&interpreter).args(install))
                .with_context(|| format!("pip cannot install {requirement}"))
        });
    if installed.is_err() {
        _ = fs::remove_dir_all(&home);
    }
    installed?;
    File::create(marker)?;
    Ok(interpreter)
}

fn cache_dir() -> Result<PathBuf> {
    let given = std::env::var_os("RECOUNT_CACHE").map(PathBuf::from);
    let dir = given.or_else(|| Some(dirs::cache_dir()?.join("recount")));
    Ok(std::path::absolute(dir.context("there is no cache folder; set RECOUNT_CACHE")?)?)
}

fn run(command: &mut Command) -> Result<()> {
    let mut log = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    let group = Group::new()?;
    let mut child = match group.spawn(command) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("{} was not found: {NO_PYTHON}", command.get_program().display())
        }
        spawned => spawned?,
    };
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        ensure!(!interrupt::requested(), "interrupted");
        std::thread::sleep(Duration::from_millis(50));
    };
    let mut output = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut output)?;
    let output = String::from_utf8_lossy(&output);
    ensure!(status.success(), "{}", output.lines().tail(5).join("\n"));
    Ok(())
}
