//! A run that is killed, or that cannot write, leaves only whole files.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::fuzz::findings;
use crate::workspace::{RECOUNT, Workspace};

const MUTANT: &str = "mutant:count-bug-select";

/// Asserts that each `.slt` file in the folder is whole, and counts them.
fn whole_findings(dir: &Workspace, out: &str) -> usize {
    let names = fs::read_dir(dir.path(out)).unwrap().map(|entry| entry.unwrap().file_name());
    let files: Vec<_> = names
        .map(|name| format!("{out}/{}", name.display()))
        .filter(|file| file.ends_with(".slt"))
        .collect();
    for file in &files {
        dir.run(&["run", file]).expect(0, " 0 failed");
        dir.run(&["run", file, "-e", MUTANT]).expect(1, " 1 failed");
    }
    files.len()
}

#[test]
fn kill_9_keeps_what_was_confirmed() {
    let dir = Workspace::new();
    let flags = ["fuzz", "-e", MUTANT, "--seed", "1", "--time", "1h", "--out", "out"];
    let mut recount = dir.command(&flags).spawn().unwrap();
    let started = Instant::now();
    while !dir.path("out/summary.json").exists() || findings(&dir, "out").is_empty() {
        assert!(started.elapsed() < Duration::from_secs(120) || recount.kill().is_err());
        std::thread::sleep(Duration::from_millis(20));
    }
    recount.kill().unwrap();
    recount.wait().unwrap();
    assert!(whole_findings(&dir, "out") >= findings(&dir, "out").len());
    dir.run(&["report", "out"]).expect(0, "");
}

#[test]
fn a_write_that_fails_halfway_leaves_the_old_file() {
    let dir = Workspace::new();
    // Files may have 2 KiB or 4, by the shell's unit: room for the first summary, but not the last.
    let script = format!(
        "trap '' XFSZ; ulimit -f 4; exec \"$0\" fuzz -e {MUTANT} --seed 1 --cases 500 --out out"
    );
    let mut shell = Command::new("sh");
    let ended = shell.args(["-c", &script, RECOUNT]).current_dir(dir.path("")).output().unwrap();
    let complaint = String::from_utf8_lossy(&ended.stderr);
    assert!(ended.status.code() == Some(2) && complaint.contains("cannot write"), "{ended:?}");
    assert!(whole_findings(&dir, "out") >= findings(&dir, "out").len().max(1));
}
