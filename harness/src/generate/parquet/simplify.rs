//! The steps by which a table's files shrink.

use enumset::EnumSet;
use itertools::Itertools;
use recount_engine::{Type, Value};

use super::kind::{Digits, INT32, INT64, Kind};
use super::layout::{File, Leaf, Place, Quirk, Sheet};
use crate::model::case::Column;

/// Simpler sheets, the boldest first. Some are not faithful.
pub fn steps(sheet: &Sheet) -> Vec<Sheet> {
    let mut steps = Steps { sheet, found: Vec::new() };
    steps.drop_parts();
    steps.drop_quirks();
    steps.join_parts();
    steps.simplify_columns();
    steps.simplify_values();
    steps.found
}

pub fn is_plain(kind: Kind) -> bool {
    plainer(kind).is_empty()
}

/// Plainer kinds of the same SQL type.
fn plainer(kind: Kind) -> Vec<Kind> {
    match kind {
        INT32 | INT64 | Kind::Integer { bits: 64, signed: false } => Vec::new(),
        Kind::Integer { .. } => vec![INT32, INT64],
        Kind::Float => vec![Kind::Double],
        Kind::Decimal { precision: precision @ ..=18, scale, digits }
            if digits != Digits::Integer =>
        {
            vec![Kind::Decimal { precision, scale, digits: Digits::Integer }]
        }
        _ => Vec::new(),
    }
}

struct Steps<'a> {
    sheet: &'a Sheet,
    found: Vec<Sheet>,
}

impl Steps<'_> {
    fn add(&mut self, edit: impl FnOnce(&mut Sheet)) {
        let mut sheet = self.sheet.clone();
        edit(&mut sheet);
        self.found.push(sheet);
    }

    fn add_for_files(&mut self, edit: impl Fn(&mut File)) {
        self.add(|sheet| sheet.files.iter_mut().for_each(edit));
    }

    /// The position of each row group's file, and its own in that.
    fn groups(&self) -> Vec<(usize, usize)> {
        let files = self.sheet.files.iter().enumerate();
        files.flat_map(|(at, file)| (0..file.groups.len()).map(move |group| (at, group))).collect()
    }

    fn rows(&self) -> Vec<(usize, usize, usize)> {
        let rows = |(file, group): (usize, usize)| {
            (0..self.sheet.files[file].groups[group].len()).map(move |row| (file, group, row))
        };
        self.groups().into_iter().flat_map(rows).collect()
    }

    fn drop_parts(&mut self) {
        for column in 0..self.sheet.columns.len() {
            self.add(|sheet| {
                sheet.columns.remove(column);
                let kept = sheet.shadowed.filter(|shadowed| *shadowed != column);
                sheet.shadowed = kept.map(|shadowed| shadowed - usize::from(shadowed > column));
                for file in &mut sheet.files {
                    file.places.remove(column);
                    file.groups.iter_mut().flatten().for_each(|row| drop(row.remove(column)));
                }
            });
        }
        for file in 0..self.sheet.files.len() {
            self.add(|sheet| drop(sheet.files.remove(file)));
        }
        for (file, group) in self.groups() {
            // A file without any row group is an oddity of its own.
            if self.sheet.files[file].groups.len() > 1 {
                self.add(|sheet| drop(sheet.files[file].groups.remove(group)));
            }
        }
        for (file, group, row) in self.rows() {
            self.add(|sheet| drop(sheet.files[file].groups[group].remove(row)));
        }
    }

    fn drop_quirks(&mut self) {
        let strip = |file: &mut File, quirks: EnumSet<Quirk>| {
            file.quirks -= quirks;
            leaves(file).for_each(|leaf| leaf.quirks -= quirks);
        };
        self.add(|sheet| sheet.shadowed = None);
        self.add_for_files(|file| strip(file, EnumSet::all()));
        for quirk in EnumSet::<Quirk>::all() {
            self.add_for_files(|file| strip(file, quirk.into()));
            for file in 0..self.sheet.files.len() {
                self.add(|sheet| strip(&mut sheet.files[file], quirk.into()));
            }
        }
    }

    fn join_parts(&mut self) {
        for (first, second) in (0..self.sheet.files.len()).tuple_windows() {
            self.add(|sheet| {
                let groups = sheet.files.remove(second).groups;
                sheet.files[first].groups.extend(groups);
            });
        }
        for (file, group) in self.groups().into_iter().filter(|(_, group)| *group > 0) {
            self.add(|sheet| {
                let rows = sheet.files[file].groups.remove(group);
                sheet.files[file].groups[group - 1].extend(rows);
            });
        }
    }

    fn simplify_columns(&mut self) {
        self.add_for_files(|file| leaves(file).for_each(|leaf| leaf.required = false));
        for column in 0..self.sheet.columns.len() {
            self.add(|sheet| as_integers(sheet, column));
            let Some(own) = self.sheet.kind(column) else { continue };
            for kind in plainer(own).into_iter().chain([own]) {
                self.add_for_files(|file| restore(&mut file.places[column], kind));
            }
        }
    }

    fn simplify_values(&mut self) {
        for column in 0..self.sheet.columns.len() {
            let Some(kind) = self.sheet.kind(column) else { continue };
            let plain = kind.plain(self.sheet.columns[column].ty);
            for ((file, group, row), value) in
                self.rows().into_iter().cartesian_product(&plain[..2])
            {
                self.add(|sheet| sheet.files[file].groups[group][row][column] = value.clone());
            }
        }
    }
}

fn leaves(file: &mut File) -> impl Iterator<Item = &mut Leaf> {
    file.places.iter_mut().filter_map(|place| match place {
        Place::Leaf(leaf) => Some(leaf),
        _ => None,
    })
}

fn restore(place: &mut Place, kind: Kind) {
    *place = Place::Leaf(match *place {
        Place::Leaf(leaf) => Leaf { kind, ..leaf },
        _ => Leaf { kind, required: false, quirks: EnumSet::empty() },
    });
}

/// Turns a column into integers that sort alike.
fn as_integers(sheet: &mut Sheet, column: usize) {
    let values = sheet.rows().map(|row| row[column].clone()).filter(|value| !value.is_null());
    let order = values.sorted().dedup().collect_vec();
    sheet.columns[column] = Column::new(&sheet.columns[column].name, Type::Integer);
    for file in &mut sheet.files {
        if let Place::Leaf(leaf) = &mut file.places[column] {
            leaf.kind = INT32;
        }
        for value in file.groups.iter_mut().flatten().map(|row| &mut row[column]) {
            *value = order.binary_search(value).map_or(Value::Null, |rank| (rank as i64).into());
        }
    }
}
