//! A child process that exchanges JSON under a time limit, and never outlives us.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Failure;
use crate::support::interrupt;

/// How often a wait looks for Ctrl-C, in milliseconds.
const POLL_INTERVAL: u8 = 50;
/// How much of the end of its stderr a crash reports.
const LOG_TAIL: u64 = 1500;

/// A process group that is killed when this value is dropped, or when we are killed.
///
/// Its leader is a shell that waits on a pipe from us. However we end, the pipe closes, and
/// the shell kills the group, with whatever its members have started.
pub(super) struct Group(process::Child);

impl Group {
    pub(super) fn new() -> io::Result<Self> {
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "read _; kill -s KILL 0"]).process_group(0);
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        leader.spawn().map(Self)
    }

    pub(super) fn spawn(&self, command: &mut Command) -> io::Result<process::Child> {
        command.process_group(self.id().as_raw()).spawn()
    }

    fn id(&self) -> Pid {
        Pid::from_raw(self.0.id().cast_signed())
    }

    fn kill(&self) {
        _ = killpg(self.id(), Signal::SIGKILL);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        _ = self.0.wait();
    }
}

pub(super) struct Child {
    process: process::Child,
    requests: Timed<process::ChildStdin>,
    replies: BufReader<Timed<process::ChildStdout>>,
    stderr: File,
    group: Group,
}

impl Child {
    pub(super) fn spawn(command: &mut Command) -> io::Result<Self> {
        let group = Group::new()?;
        let stderr = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.try_clone()?);
        let mut process = group.spawn(command)?;
        let requests = Timed::new(process.stdin.take().expect("stdin is piped"))?;
        let replies = Timed::new(process.stdout.take().expect("stdout is piped"))?;
        Ok(Self { process, requests, replies: BufReader::new(replies), stderr, group })
    }

    /// Sends a request and reads its reply. After a failure the child is of no more use.
    pub(super) fn ask<R: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        limit: Duration,
    ) -> Result<R, Failure> {
        let deadline = Instant::now() + limit;
        self.requests.deadline = deadline;
        self.replies.get_mut().deadline = deadline;
        let mut line = serde_json::to_vec(request).map_err(Failure::refused)?;
        line.push(b'\n');
        // A child that has already ended may have left its last words.
        if let Err(error) = self.requests.write_all(&line)
            && error.kind() != ErrorKind::BrokenPipe
        {
            return Err(self.failure(&error, limit));
        }
        let opening = match self.opening() {
            Ok(opening) => opening,
            Err(error) => return Err(self.failure(&error, limit)),
        };
        let reply = R::deserialize(&mut serde_json::Deserializer::from_reader(&mut self.replies));
        reply.map_err(|error| match error.is_io() || error.is_eof() {
            true => self.failure(&error.into(), limit),
            false => Failure::crash(format!("it broke the protocol ({error}) with {opening:?}")),
        })
    }

    /// How the next reply begins, to show if it turns out to be none.
    fn opening(&mut self) -> io::Result<String> {
        loop {
            let buffered = self.replies.fill_buf()?;
            let (length, text) = (buffered.len(), buffered.trim_ascii_start());
            if length == 0 || !text.is_empty() {
                return Ok(String::from_utf8_lossy(&text[..text.len().min(80)]).into_owned());
            }
            self.replies.consume(length);
        }
    }

    fn failure(&mut self, error: &io::Error, limit: Duration) -> Failure {
        if error.kind() == ErrorKind::TimedOut {
            return Failure::hang(limit);
        }
        if interrupt::requested() {
            return Failure::crash("interrupted");
        }
        let ending = match self.wait(Duration::from_secs(1)) {
            Some(status) => format!("it ended ({status})"),
            None => "it closed its output".to_owned(),
        };
        Failure::crash(format!("{ending}\n{}", self.last_words()).trim_end())
    }

    fn wait(&mut self, patience: Duration) -> Option<process::ExitStatus> {
        let started = Instant::now();
        loop {
            match self.process.try_wait() {
                Ok(None) if started.elapsed() < patience => {
                    std::thread::sleep(Duration::from_millis(1));
                }
                status => return status.ok().flatten(),
            }
        }
    }

    fn last_words(&self) -> String {
        let length = self.stderr.metadata().map_or(0, |metadata| metadata.len());
        let mut tail = vec![0; length.min(LOG_TAIL) as usize];
        _ = self.stderr.read_exact_at(&mut tail, length.saturating_sub(LOG_TAIL));
        String::from_utf8_lossy(&tail).trim().to_owned()
    }

    /// Closes the child's input and gives it a moment to clean up after itself.
    pub(super) fn hang_up(&mut self, patience: Duration) {
        self.requests.pipe = None;
        self.wait(patience);
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.group.kill();
        // It may have left the group.
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// A pipe that gives up at a deadline, or on Ctrl-C.
struct Timed<P> {
    pipe: Option<P>,
    deadline: Instant,
}

impl<P: AsFd> Timed<P> {
    fn new(pipe: P) -> io::Result<Self> {
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok(Self { pipe: Some(pipe), deadline: Instant::now() })
    }

    fn when_ready(
        &mut self,
        event: PollFlags,
        mut transfer: impl FnMut(&mut P) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let pipe = self.pipe.as_mut().ok_or(ErrorKind::BrokenPipe)?;
        loop {
            if Instant::now() > self.deadline {
                return Err(ErrorKind::TimedOut.into());
            }
            match transfer(pipe) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                done => return done,
            }
            match poll(&mut [PollFd::new(pipe.as_fd(), event)], POLL_INTERVAL) {
                Ok(0) if interrupt::requested() => return Err(io::Error::other("interrupted")),
                Ok(_) | Err(Errno::EINTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
}

impl<P: AsFd + Read> Read for Timed<P> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::POLLIN, |pipe| pipe.read(buffer))
    }
}

impl<P: AsFd + Write> Write for Timed<P> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::POLLOUT, |pipe| pipe.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
