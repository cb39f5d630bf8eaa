//! A child process that exchanges JSON, within limits on time and size.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::process::{ChildStdin, ChildStdout, Command};
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::engines::Failure;
use crate::engines::answer::{MOST_BYTES, MOST_VALUES, past_the_limit};
use crate::support::interrupt;
use crate::support::process::Process;

/// How often a wait looks for Ctrl-C.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Room in a reply for what is no value.
const COLUMN_NAMES: usize = 1 << 20;

pub struct Child {
    process: Process,
    /// `None` once we have hung up.
    requests: Option<ChildStdin>,
    replies: ChildStdout,
    /// What it has printed since its last whole reply.
    unread: Vec<u8>,
    /// Whether it has printed anything that no request called for.
    pub spoke_out_of_turn: bool,
    /// Whether it has answered the last request.
    has_replied: bool,
}

impl Child {
    /// The child has the same time zone and locale wherever recount runs.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        command.env("TZ", "UTC").env("LC_ALL", "C.UTF-8");
        let (process, requests, replies) = Process::spawn(command)?;
        for pipe in [requests.as_fd(), replies.as_fd()] {
            fcntl(pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        }
        let (unread, spoke_out_of_turn, has_replied) = Default::default();
        let requests = Some(requests);
        Ok(Self { process, requests, replies, unread, spoke_out_of_turn, has_replied })
    }

    /// Sends a request and reads its reply. After a failure the child is of no more use.
    pub fn ask<R: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        limit: Duration,
    ) -> Result<R, Failure> {
        if std::mem::take(&mut self.has_replied) {
            self.expect_silence(Duration::ZERO)?;
        }
        let deadline = Instant::now() + limit;
        let mut line = serde_json::to_vec(request).map_err(Failure::refused)?;
        line.push(b'\n');
        // A child that has already ended may have left its last words.
        if let Err(error) = self.send(&line, deadline)
            && error.kind() != ErrorKind::BrokenPipe
        {
            return Err(self.failure(&error, limit));
        }
        let mut frame = Frame::default();
        let length = loop {
            if let Some(length) = frame.end_in(&self.unread).map_err(|cause| self.broke(&cause))? {
                break length;
            }
            self.receive(deadline).map_err(|error| self.failure(&error, limit))?;
        };
        let reply = serde_json::from_slice(&self.unread[..length]);
        let reply = reply.map_err(|error| self.broke(&error.to_string()))?;
        self.unread = self.unread.split_off(length);
        self.has_replied = true;
        self.expect_silence(Duration::ZERO).map(|()| reply)
    }

    /// Fails if the child has printed anything since its reply, or does so within the time.
    pub fn expect_silence(&mut self, time: Duration) -> Result<(), Failure> {
        let deadline = Instant::now() + time;
        while self.is_blank() {
            self.unread.clear();
            if self.receive(deadline).is_err() || (time.is_zero() && self.is_blank()) {
                return Ok(());
            }
        }
        self.spoke_out_of_turn = true;
        Err(self.broke("it printed more after a reply"))
    }

    /// Closes the child's input and gives it a moment to end. Fails if a reply is left over.
    pub fn hang_up(&mut self, patience: Duration) -> Result<(), Failure> {
        if self.requests.take().is_none() {
            return Ok(());
        }
        let deadline = Instant::now() + patience;
        while self.unread.len() < 1 << 20 && self.receive(deadline).is_ok() {}
        self.process.wait(deadline.saturating_duration_since(Instant::now()));
        // Other parting words do no harm.
        let is_reply = |key: &str| String::from_utf8_lossy(&self.unread).contains(key);
        if self.has_replied && (is_reply("\"result\"") || is_reply("\"err\"")) {
            self.spoke_out_of_turn = true;
            return Err(self.broke("it gave more replies than it had requests"));
        }
        Ok(())
    }

    fn is_blank(&self) -> bool {
        self.unread.trim_ascii().is_empty()
    }

    fn send(&mut self, mut bytes: &[u8], deadline: Instant) -> io::Result<()> {
        let pipe = self.requests.as_mut().ok_or(ErrorKind::BrokenPipe)?;
        while !bytes.is_empty() {
            bytes = &bytes[when_ready(pipe, PollFlags::POLLOUT, deadline, |p| p.write(bytes))?..];
        }
        Ok(())
    }

    /// Adds at least one byte to what is unread.
    fn receive(&mut self, deadline: Instant) -> io::Result<()> {
        let mut bytes = [0; 16 << 10];
        let read = |pipe: &mut ChildStdout| pipe.read(&mut bytes);
        match when_ready(&mut self.replies, PollFlags::POLLIN, deadline, read)? {
            0 => Err(ErrorKind::UnexpectedEof.into()),
            count => {
                self.unread.extend_from_slice(&bytes[..count]);
                // A child that never stops printing never makes us wait.
                keep_to(deadline + POLL_INTERVAL)
            }
        }
    }

    fn broke(&self, cause: &str) -> Failure {
        let text = self.unread.trim_ascii_start();
        let opening = String::from_utf8_lossy(&text[..text.len().min(200)]);
        Failure::crash(format!("it broke the protocol ({cause}) with {:?}", opening.trim_end()))
    }

    fn failure(&mut self, error: &io::Error, limit: Duration) -> Failure {
        if interrupt::requested() {
            return Failure::crash("interrupted");
        }
        if error.kind() == ErrorKind::TimedOut {
            return match self.is_blank() {
                true => Failure::hang(limit),
                false => self.broke(&format!("its reply did not end within {limit:?}")),
            };
        }
        let ending = match self.process.wait(Duration::from_secs(1)) {
            Some(status) => format!("it ended ({status})"),
            None => "it closed its output".to_owned(),
        };
        Failure::crash(format!("{ending}\n{}", self.process.last_words()).trim_end())
    }
}

fn keep_to(deadline: Instant) -> io::Result<()> {
    match interrupt::requested() || Instant::now() >= deadline {
        true => Err(ErrorKind::TimedOut.into()),
        false => Ok(()),
    }
}

/// Tries a transfer at once, and again whenever the pipe is ready.
fn when_ready<P: AsFd>(
    pipe: &mut P,
    event: PollFlags,
    deadline: Instant,
    mut transfer: impl FnMut(&mut P) -> io::Result<usize>,
) -> io::Result<usize> {
    loop {
        match transfer(pipe) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => keep_to(deadline)?,
            done => return done,
        }
        let pause = deadline.saturating_duration_since(Instant::now()).min(POLL_INTERVAL);
        let pause = PollTimeout::try_from(pause.as_millis() + 1).unwrap_or(PollTimeout::MAX);
        _ = poll(&mut [PollFd::new(pipe.as_fd(), event)], pause);
    }
}

/// Finds where a reply ends, which need not be at the end of a line, before any of it is parsed.
#[derive(Default)]
struct Frame {
    seen: usize,
    depth: usize,
    commas: usize,
    in_string: bool,
    escaped: bool,
    is_checked: bool,
}

impl Frame {
    /// The reply's length, if all of it is there. `bytes` only grows from one call to the next.
    fn end_in(&mut self, bytes: &[u8]) -> Result<Option<usize>, String> {
        while let Some(&byte) = bytes.get(self.seen) {
            self.seen += 1;
            match byte {
                b'\n' if self.depth > 0 && !self.is_checked => self.check(&bytes[..self.seen])?,
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' if self.depth > 0 => self.in_string = !self.in_string,
                _ if self.in_string || byte.is_ascii_whitespace() => {}
                b'{' => self.depth += 1,
                _ if self.depth == 0 => return Err("a reply is a JSON object".to_owned()),
                b'}' if self.depth == 1 => return Ok(Some(self.seen)),
                b'}' => self.depth -= 1,
                b',' => self.commas += 1,
                _ => {}
            }
        }
        match self.seen > MOST_BYTES || self.commas > MOST_VALUES + COLUMN_NAMES {
            true => Err(format!("its reply is {}", past_the_limit())),
            false => Ok(None),
        }
    }

    /// A line of nonsense with an open brace should not have to wait for the time limit.
    fn check(&mut self, first_line: &[u8]) -> Result<(), String> {
        self.is_checked = true;
        match serde_json::from_slice::<IgnoredAny>(first_line) {
            Err(error) if !error.is_eof() => Err(error.to_string()),
            _ => Ok(()),
        }
    }
}
