//! The one owner of child processes. None outlives us, even if we are killed.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::interrupt;

/// The variable by which a group knows the members that have left it, as `timeout` and daemons do.
const MARK: &str = "RECOUNT_GROUP";

/// Kills the processes that have the mark, where there is a /proc, and then the process group.
const KILL_ALL: &str = r#"
for round in 1 2 3 4 5 6 7 8; do
    marked=$(grep -lsF -- "$1" /proc/[0-9]*/environ)
    [ -n "$marked" ] || break
    for file in $marked; do file=${file#/proc/}; kill -s KILL "${file%/environ}"; done
done
kill -s KILL 0"#;

/// How much of the end of a child's stderr is kept.
const LOG_BYTES: usize = 1500;

/// A shell that runs a script when this value is dropped, or when we end without dropping it. It
/// waits on a pipe from us, which closes however we end.
pub(super) struct Keeper(Child);

impl Keeper {
    pub(super) fn start(script: &str, argument: &OsStr) -> io::Result<Self> {
        let script = format!("trap '' HUP INT QUIT TERM TSTP TTIN TTOU; read _; {script}");
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &script, "recount-keeper"]).arg(argument);
        // It has to outlast whoever kills our own group.
        shell.process_group(0).env_remove(MARK);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    fn id(&self) -> Pid {
        Pid::from_raw(self.0.id().cast_signed())
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // A child that is being started may hold a copy of the pipe, so closing it is not enough.
        _ = self.0.stdin.take().map(|mut pipe| pipe.write_all(b"\n"));
        _ = kill(self.id(), Signal::SIGCONT);
        _ = self.0.wait();
    }
}

/// Processes that end, with all that they have started, when this value is dropped.
pub struct Group {
    keeper: Keeper,
    id: String,
}

/// What a command came to.
pub struct Output {
    /// `None` if it overran its time, or Ctrl-C came first.
    pub status: Option<ExitStatus>,
    /// The end of what it printed.
    pub stdout: String,
    pub stderr: String,
}

impl Group {
    pub fn new() -> io::Result<Self> {
        let id = format!("{}-{:032x}", std::process::id(), fastrand::u128(..));
        Ok(Self { keeper: Keeper::start(KILL_ALL, format!("{MARK}={id}").as_ref())?, id })
    }

    /// Runs a command without input, and keeps the last `stdout_bytes` that it prints. What it
    /// leaves in the background goes on until the group is dropped.
    pub fn run(
        &self,
        command: &mut Command,
        limit: Duration,
        stdout_bytes: usize,
    ) -> io::Result<Output> {
        let (mut member, stdout) = self.spawn(command.stdin(Stdio::null()))?;
        let stdout = Tail::follow(stdout.into(), stdout_bytes)?;
        let status = member.wait(limit);
        Ok(Output { status, stdout: stdout.text(), stderr: member.stderr.text() })
    }

    fn spawn(&self, command: &mut Command) -> io::Result<(Member, ChildStdout)> {
        let (log, log_writer) = io::pipe()?;
        let stderr = Tail::follow(log.into(), LOG_BYTES)?;
        command.process_group(self.keeper.id().as_raw()).env(MARK, &self.id);
        let child = command.stdout(Stdio::piped()).stderr(log_writer).spawn();
        // The command holds our copy of the pipe.
        command.stderr(Stdio::null());
        let mut member = Member { child: child?, stderr };
        let stdout = member.child.stdout.take().expect("stdout is piped");
        Ok((member, stdout))
    }
}

/// A program to talk to, in a [`Group`] of its own.
pub struct Process {
    member: Member,
    _group: Group,
}

impl Process {
    pub fn spawn(command: &mut Command) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let group = Group::new()?;
        let (mut member, stdout) = group.spawn(command.stdin(Stdio::piped()))?;
        let stdin = member.child.stdin.take().expect("stdin is piped");
        Ok((Self { member, _group: group }, stdin, stdout))
    }

    /// Its status, if it ends within the limit and before Ctrl-C.
    pub fn wait(&mut self, limit: Duration) -> Option<ExitStatus> {
        self.member.wait(limit)
    }

    /// The end of its stderr so far.
    pub fn last_words(&self) -> String {
        self.member.stderr.text().trim().to_owned()
    }
}

struct Member {
    child: Child,
    stderr: Tail,
}

impl Member {
    fn wait(&mut self, limit: Duration) -> Option<ExitStatus> {
        let started = Instant::now();
        loop {
            match self.child.try_wait() {
                Ok(None) if started.elapsed() < limit && !interrupt::requested() => {
                    let pause = started.elapsed() / 8 + Duration::from_micros(200);
                    std::thread::sleep(pause.min(Duration::from_millis(20)));
                }
                status => return status.ok().flatten(),
            }
        }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The last bytes of a pipe, which a thread keeps empty until its last writer has gone.
#[derive(Clone)]
struct Tail {
    pipe: Arc<File>,
    bytes: Arc<Mutex<VecDeque<u8>>>,
    capacity: usize,
}

impl Tail {
    fn follow(pipe: OwnedFd, capacity: usize) -> io::Result<Self> {
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let tail = Self { pipe: Arc::new(pipe.into()), bytes: Arc::default(), capacity };
        let follower = tail.clone();
        std::thread::Builder::new().spawn(move || {
            while follower.catch_up() {
                let readable = PollFd::new(follower.pipe.as_fd(), PollFlags::POLLIN);
                _ = poll(&mut [readable], PollTimeout::NONE);
            }
        })?;
        Ok(tail)
    }

    /// Takes in what the pipe holds, and returns whether more may come.
    fn catch_up(&self) -> bool {
        const LARGEST_PIPE: u64 = 1 << 20;
        let mut bytes = self.bytes();
        let copied = io::copy(&mut (&*self.pipe).take(LARGEST_PIPE), &mut *bytes);
        let excess = bytes.len().saturating_sub(self.capacity);
        bytes.drain(..excess);
        copied.map_or_else(|error| error.kind() == ErrorKind::WouldBlock, |count| count > 0)
    }

    fn text(&self) -> String {
        self.catch_up();
        String::from_utf8_lossy(self.bytes().make_contiguous()).into_owned()
    }

    fn bytes(&self) -> MutexGuard<'_, VecDeque<u8>> {
        self.bytes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn what_has_left_the_group_ends_with_it() {
        let script = "setsid sh -c 'echo up; sleep 20; echo alive' & wait";
        let (process, _stdin, mut stdout) = Process::spawn(&mut shell(script)).unwrap();
        stdout.read_exact(&mut [0; 3]).unwrap();
        drop(process);
        assert_eq!(io::read_to_string(stdout).unwrap(), "");
    }

    #[test]
    fn a_command_is_bounded_in_time_and_output() {
        let group = Group::new().unwrap();
        let endless = group.run(&mut shell("yes & yes >&2"), Duration::from_millis(100), 10);
        let Output { status, stdout, stderr } = endless.unwrap();
        assert!(status.is_none() && stdout.len() <= 10 && stderr.len() <= LOG_BYTES);
        let done = group.run(&mut shell("sleep 99 & echo abc"), Duration::from_secs(60), 3);
        assert!(done.is_ok_and(|done| done.status.is_some() && done.stdout == "bc\n"));
    }
}
