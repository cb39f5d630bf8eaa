//! `recount run` loses no file, leaves nothing behind, and reports no pass that it did not see.

use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, mkfifo};

use super::{ONE, WRONG};
use crate::workspace::{RECOUNT, Workspace};

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "{what} never came");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
}

#[test]
fn override_deletes_nothing_that_may_be_no_result() {
    let dir = Workspace::new();
    for rest in
        ["# why\nstatement ok\nSELECT 1\n", "# why\n", "halt\n", "querry I\nSELECT 1\n----\n1"]
    {
        let text = format!("{WRONG}{rest}");
        dir.write("a.slt", &text).run(&["run", "a.slt", "--override"]).expect(2, "a blank line");
        assert_eq!(dir.read("a.slt"), text);
    }
}

#[test]
fn override_leaves_a_file_that_was_saved_meanwhile() {
    let dir = Workspace::new();
    dir.write("a.slt", format!("{WRONG}\nsystem ok\ncp saved a.slt\n")).write("saved", ONE);
    dir.run(&["run", "a.slt", "--override", "--allow-system"]).expect(2, "changed while it ran");
    assert_eq!(dir.read("a.slt"), ONE);
}

#[test]
fn override_keeps_the_mode() {
    let dir = Workspace::new();
    fs::set_permissions(dir.write("a.slt", WRONG).path("a.slt"), Permissions::from_mode(0o666))
        .unwrap();
    dir.run(&["run", "a.slt", "--override"]).expect(0, "rewritten: 1");
    assert_eq!(dir.path("a.slt").metadata().unwrap().permissions().mode() & 0o777, 0o666);
}

#[test]
fn junit_replaces_only_a_report() {
    let dir = Workspace::new();
    dir.write("a.slt", ONE).write("b.slt", ONE).write("c.part", ONE).write("pom.xml", "<project/>");
    for name in ["a.slt", "c.part", "pom.xml"] {
        let before = dir.read(name);
        dir.run(&["run", "--junit", name, "b.slt"]).expect(2, "no JUnit report");
        assert_eq!(dir.read(name), before);
    }
    dir.run(&["run", "--junit", "/dev/stdout", "b.slt"]).expect(0, "<testsuite");
    for (engine, status, errors) in [("recount", 0, "0"), ("external:false", 2, "1"), ("?", 2, "1")]
    {
        dir.run(&["run", "--junit", "j.xml", "b.slt", "--engine", engine]).expect(status, "");
        assert!(dir.read("j.xml").contains(&format!(r#"errors="{errors}""#)), "{engine}");
    }
}

#[test]
fn the_junit_of_a_run_that_was_cut_short_is_not_green() {
    let dir = Workspace::new();
    let waiting = format!("{ONE}\nsystem ok\ntouch begun; sleep 100\n");
    dir.write("slt/a.slt", ONE).write("slt/b.slt", waiting).write("slt/c.slt", ONE);
    for (how, counts) in [(Signal::SIGTERM, ["3", "2"]), (Signal::SIGKILL, ["1", "1"])] {
        dir.run(&["run", "slt/a.slt", "--junit", "j.xml"]).expect(0, "1 passed");
        let args = ["run", "-j", "1", "--allow-system", "--junit", "j.xml"];
        let mut child = dir.command(&args).spawn().unwrap();
        wait_until("the command", || dir.path("begun").exists());
        signal(&child, how);
        assert!(!child.wait().unwrap().success());
        let (xml, [tests, errors]) = (dir.read("j.xml"), counts);
        assert!(xml.contains(&format!(r#"tests="{tests}""#)), "{xml}");
        assert!(xml.contains(&format!(r#"errors="{errors}""#)), "{xml}");
        fs::remove_file(dir.path("begun")).unwrap();
    }
}

#[test]
fn a_system_record_ends_at_its_time_limit() {
    let dir = Workspace::new();
    dir.write("a.slt", "system ok\nsleep 100\n");
    dir.run(&["run", "a.slt", "--allow-system", "--timeout", "100ms"]).expect(1, "did not end");
}

#[test]
#[cfg(target_os = "linux")]
fn a_kill_leaves_no_process_and_no_folder() {
    let dir = Workspace::new();
    // A file of DataFusion's is given a temporary folder.
    let command = "setsid sh -c 'sleep 60; echo alive' >pipe & wait";
    dir.write(
        "a.slt",
        format!("# Licensed to the Apache Software Foundation\nsystem ok\n{command}"),
    );
    fs::create_dir(dir.path("tmp")).unwrap();
    mkfifo(&dir.path("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    let mut recount = dir.command(&["run", "a.slt", "--allow-system"]);
    let mut child = recount.env("TMPDIR", dir.path("tmp")).spawn().unwrap();
    let mut pipe = fs::File::open(dir.path("pipe")).unwrap();
    let folders = || fs::read_dir(dir.path("tmp")).unwrap().count();
    assert_eq!(folders(), 1);
    signal(&child, Signal::SIGKILL);
    child.wait().unwrap();
    assert_eq!(pipe.read(&mut [0]).unwrap(), 0, "the command lived on");
    wait_until("the folder's removal", || folders() == 0);
}

/// ci/slow/large-files does the same at the limit of a file's size.
#[test]
#[cfg(target_os = "linux")]
fn a_file_of_many_lines_takes_little_memory() {
    let dir = Workspace::new();
    dir.write("a.slt", format!("{}{WRONG}{}", "\n".repeat(4 << 20), "3\n".repeat(1 << 19)));
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"ulimit -d 400000; exec "$0" run "$1""#, RECOUNT]).arg(dir.path("a.slt"));
    let output = shell.env("MIMALLOC_ARENA_RESERVE", "32MiB").output().unwrap();
    assert!(output.stdout.ends_with(b"0 passed, 1 failed, 0 skipped\n"), "{output:?}");
}
