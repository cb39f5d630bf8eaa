//! A test file's records, read one at a time with its includes and loops unrolled.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::Convention;
use super::parse::{self, Item, Lines, Mode, Position, Variables};
use super::record::{Action, Condition, Place, Record};
use crate::support::files;

const MAX_INCLUDE_DEPTH: usize = 64;
/// Files that each include the next one twice would otherwise grow without bound.
const MAX_INCLUDES: usize = 10_000;
const MAX_LOOP_DEPTH: usize = 64;

/// A well-formed file, with the files that it includes.
#[derive(Clone)]
pub struct Script {
    main: Arc<Source>,
    included: HashMap<Place, Vec<Arc<Source>>>,
    /// Where its first `system` record is.
    pub(super) system: Option<Place>,
}

struct Source {
    path: Arc<Path>,
    text: String,
    convention: Convention,
}

/// Reads a file, whose form alone tells its convention.
pub fn read(path: &Path) -> Result<Script> {
    read_for(path, &[])
}

/// Reads a file that is meant for an engine with these labels.
pub fn read_for(path: &Path, labels: &[String]) -> Result<Script> {
    let text = text_of(path)?;
    let convention = Convention::of(path, &text, labels);
    Script::new(Source { path: path.into(), text, convention })
}

fn text_of(path: &Path) -> Result<String> {
    let text = files::read_text(path)?;
    // A lone CR ends no line, so a file made of them could pass as one long comment.
    if let Some(index) = text.lines().position(|line| line.trim_end().contains('\r')) {
        bail!(
            "{}:{}: a carriage return stands inside the line; save the file with LF or CRLF line ends",
            path.display(),
            index + 1
        );
    }
    Ok(text)
}

impl Script {
    fn new(main: Source) -> Result<Self> {
        let mut records =
            Self { main: Arc::new(main), included: HashMap::new(), system: None }.into_iter();
        records.checking = Some(Check::default());
        while let Some(record) = records.advance()? {
            if let Action::System { .. } = record.action {
                records.script.system.get_or_insert(record.place);
            }
        }
        Ok(records.script)
    }

    pub fn convention(&self) -> Convention {
        self.main.convention
    }

    pub(super) fn path(&self) -> &Path {
        &self.main.path
    }

    pub(super) fn text(&self) -> &str {
        &self.main.text
    }

    /// The same file with another text.
    pub(super) fn revised(&self, text: String) -> Result<Self> {
        Self::new(Source { path: self.main.path.clone(), text, convention: self.convention() })
    }
}

impl IntoIterator for Script {
    type Item = Record;
    type IntoIter = Records;

    fn into_iter(self) -> Records {
        Records {
            open: vec![Frame::new(self.main.clone(), Vec::new(), 0)],
            script: self,
            checking: None,
            variables: Variables::default(),
            bodies: Vec::new(),
            skips: Vec::new(),
            prefix: Prefix::default(),
        }
    }
}

pub struct Records {
    script: Script,
    /// The first reading loads the includes, and takes one turn of each loop.
    checking: Option<Check>,
    /// The files to go on with, the current one last.
    open: Vec<Frame>,
    variables: Variables,
    /// One for each of the variables' loops.
    bodies: Vec<Body>,
    /// Why records are left out, for each `mode skip` in force.
    skips: Vec<String>,
    prefix: Prefix,
}

#[derive(Default)]
struct Check {
    loaded: HashMap<PathBuf, Arc<Source>>,
    includes: usize,
    bytes: usize,
}

struct Frame {
    source: Arc<Source>,
    position: Position,
    inherited: Vec<Condition>,
    escaped: bool,
    /// How many includes lead to it.
    depth: usize,
}

impl Frame {
    fn new(source: Arc<Source>, inherited: Vec<Condition>, depth: usize) -> Self {
        Self { source, position: Position::default(), inherited, escaped: false, depth }
    }
}

/// The lines of a loop.
struct Body {
    place: Place,
    start: Position,
    /// Whether `continue` has ended this turn.
    passed_over: bool,
}

/// The conditions that wait for an item.
#[derive(Default)]
struct Prefix {
    conditions: Vec<Condition>,
    excluded: bool,
}

impl Iterator for Records {
    type Item = Record;

    fn next(&mut self) -> Option<Record> {
        // The first reading has met every line, but not on every turn of a loop.
        self.advance().unwrap_or_else(|error| {
            let place = Place { file: self.script.main.path.clone(), line: 1 };
            Some(self.record(place, Action::Unrunnable(format!("{error:#}")), Vec::new()))
        })
    }
}

impl Records {
    fn advance(&mut self) -> Result<Option<Record>> {
        while let Some(frame) = self.open.last_mut() {
            let Frame { source, position, escaped, .. } = frame;
            let skipping = !self.skips.is_empty();
            let mut lines = Lines::new(&source.text, *position);
            let mode = Mode { convention: source.convention, escaped: *escaped, skipping };
            let next = parse::next(&mut lines, mode);
            *position = lines.reached();
            let at = |line| Place { file: source.path.clone(), line };
            let Some((item, line)) = next.with_context(|| at(position.line))? else {
                if let Some(body) = self.bodies.pop_if(|body| body.place.file == source.path) {
                    self.variables.loops.pop();
                    ensure!(skipping, "{}: the loop has no `endloop`", body.place);
                }
                self.open.pop();
                self.prefix = Prefix::default();
                continue;
            };
            let place = at(line);
            if let Some(record) = self.heed(item, &place).with_context(|| place)? {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    fn heed(&mut self, item: Item, place: &Place) -> Result<Option<Record>> {
        match item {
            Item::Condition(condition) => self.prefix.conditions.push(condition),
            Item::Comparison { text, wanted } => {
                self.prefix.excluded |= !self.variables.permit(&text, wanted)?;
            }
            Item::Preamble => {}
            item => {
                let prefix = std::mem::take(&mut self.prefix);
                return self.heed_under(prefix, item, place);
            }
        }
        Ok(None)
    }

    /// Every directive uses up the conditions before it, so that none reaches a later record.
    fn heed_under(&mut self, prefix: Prefix, item: Item, place: &Place) -> Result<Option<Record>> {
        let Some(frame) = self.open.last_mut() else { return Ok(None) };
        let conditions = [&frame.inherited[..], &prefix.conditions].concat();
        let passed_over = prefix.excluded || self.bodies.iter().any(|body| body.passed_over);
        // These lines are read before any engine is known, and only DuckDB's files have them.
        let holds = !passed_over && conditions.iter().all(|c| (c.label == "duckdb") == c.wanted);
        let mut unrunnable = None;
        match item {
            Item::Record { action, retry, connection } => {
                let mut record = self.record(place.clone(), action, conditions);
                record.retry = retry;
                record.connection = connection.or(record.connection);
                record.left_out = record.left_out.or(passed_over.then(String::new));
                return Ok(Some(record));
            }
            Item::Include(pattern) if !passed_over || self.checking.is_some() => {
                let (convention, depth) = (frame.source.convention, frame.depth + 1);
                let sources = self.sources(place, &pattern, convention, depth)?;
                unrunnable = sources.is_empty().then(|| format!("`{pattern}` is not there"));
                let frame = |source| Frame::new(source, conditions.clone(), depth);
                self.open.extend(sources.into_iter().rev().map(frame));
            }
            Item::Escapes(escaped) => frame.escaped = escaped,
            Item::Loop(new) => {
                ensure!(self.bodies.len() < MAX_LOOP_DEPTH, "loops are over {MAX_LOOP_DEPTH} deep");
                let reason = "`foreach` reads a variable of the engine's";
                unrunnable = new.asks_the_engine().then(|| reason.to_owned());
                self.bodies.push(Body { place: place.clone(), start: frame.position, passed_over });
                self.variables.loops.push(new);
            }
            Item::EndLoop => {
                let body = self.bodies.last_mut().filter(|body| body.place.file == place.file);
                let (body, turns) = body.zip(self.variables.loops.last_mut()).context("no loop")?;
                if self.checking.is_none() && turns.advance() {
                    (frame.position, body.passed_over) = (body.start, false);
                } else {
                    self.bodies.pop();
                    self.variables.loops.pop();
                }
            }
            Item::Continue => self.bodies.last_mut().context("no loop")?.passed_over |= holds,
            Item::Skip(reason) if holds => self.skips.push(reason),
            Item::Unskip => drop(self.skips.pop()),
            Item::Variable { name, mut value } if holds => {
                self.variables.fill_in(&mut value);
                ensure!(value.len() <= 1 << 16, "the value of `{name}` is over 64 KB");
                self.variables.named.insert(name, value);
            }
            _ => {}
        }
        Ok(unrunnable.map(|why| self.record(place.clone(), Action::Unrunnable(why), conditions)))
    }

    fn record(&self, place: Place, mut action: Action, conditions: Vec<Condition>) -> Record {
        let convention = self.open.last().map_or(&self.script.main, |top| &top.source).convention;
        let mut is_template = !self.bodies.is_empty();
        if convention == Convention::DuckDb {
            for text in action.texts_mut() {
                is_template |= self.variables.fill_in(text);
            }
        }
        // The turns of a concurrent loop run one after another, which is one way they may fall.
        let concurrent = self.variables.loops.iter().zip(&self.bodies).find(|(l, _)| l.concurrent);
        let connection = concurrent.map(|(turns, body)| format!("{}/{}", body.place, turns.turn()));
        let left_out = self.skips.last().cloned();
        let retry = None;
        Record { place, action, convention, connection, left_out, conditions, retry, is_template }
    }

    /// The files of an `include`. One of DuckDB's has none if the file is not there.
    fn sources(
        &mut self,
        place: &Place,
        pattern: &str,
        convention: Convention,
        depth: usize,
    ) -> Result<Vec<Arc<Source>>> {
        let Some(check) = &mut self.checking else {
            return Ok(self.script.included.get(place).cloned().unwrap_or_default());
        };
        ensure!(depth < MAX_INCLUDE_DEPTH, "includes are nested over {MAX_INCLUDE_DEPTH} deep");
        let mut sources = Vec::new();
        for path in included_paths(place, pattern, convention)? {
            let identity = |path: &Path| path.canonicalize().ok();
            let being_read = self.open.iter().filter(|frame| frame.position.line > 0);
            let is_cycle = being_read.map(|f| identity(&f.source.path)).contains(&identity(&path));
            ensure!(!is_cycle, "include cycle: {} includes itself", path.display());
            check.includes += 1;
            ensure!(check.includes <= MAX_INCLUDES, "over {MAX_INCLUDES} files are included");
            if !check.loaded.contains_key(&path) {
                let text = text_of(&path)?;
                check.bytes += text.len();
                let limit = files::MAX_TEXT_BYTES;
                ensure!(check.bytes as u64 <= limit, "over {} MB are included", limit >> 20);
                let convention = match convention {
                    Convention::DuckDb | Convention::DataFusion => convention,
                    _ => Convention::of(&path, &text, &[]),
                };
                let source = Source { path: path.as_path().into(), text, convention };
                check.loaded.insert(path.clone(), Arc::new(source));
            }
            sources.push(check.loaded[&path].clone());
        }
        self.script.included.insert(place.clone(), sources.clone());
        Ok(sources)
    }
}

fn included_paths(place: &Place, pattern: &str, convention: Convention) -> Result<Vec<PathBuf>> {
    if convention == Convention::DuckDb {
        return Ok(super::paths::in_suite(&place.file, pattern).into_iter().collect());
    }
    let folder = place.file.parent().unwrap_or(Path::new("")).to_string_lossy();
    let full = Path::new(&glob::Pattern::escape(&folder)).join(pattern);
    let paths: Vec<PathBuf> = glob::glob(&full.to_string_lossy())?.try_collect()?;
    ensure!(!paths.is_empty(), "no file matches `{pattern}`");
    Ok(paths)
}
