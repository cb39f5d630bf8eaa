//! Makes up a table and its files.

use enumset::EnumSet;
use itertools::Itertools;
use recount_engine::{Type, Value};

use super::kind::{Digits, INT32, INT64, Kind};
use super::layout::{File, Leaf, Place, Quirk, Sheet};
use crate::model::case::Column;
use crate::support::Dice;

const NAMES: [&str; 3] = ["a", "b", "c"];

pub fn sheet(dice: &mut Dice) -> Sheet {
    let width = dice.weighted(&[(35, 1), (45, 2), (20, 3)]);
    let trap = trap(dice);
    let leaf = |column| {
        let kind = if column == 0 { trap.kind } else { kind(dice) };
        Place::Leaf(Leaf { kind, required: dice.chance(12), quirks: EnumSet::empty() })
    };
    let mut places = (0..width).map(leaf).collect_vec();
    if width > 1 && dice.chance(8) {
        places[width - 1] = Place::Folder;
    }
    let ty = |place: &Place| place.leaf().map_or(Type::Integer, |leaf| leaf.kind.ty());
    let columns = NAMES.iter().zip(&places).map(|(name, place)| Column::new(name, ty(place)));
    let columns = columns.collect_vec();
    let quirks = (quirks(dice) - trap.spoilers) | trap.quirks;
    let mut maker = Maker { columns: &columns, awkward: dice.pick(trap.awkward), quirks, dice };
    let mixes = maker.dice.chance(20);
    let count = maker.dice.weighted(&[(30, 1), (45, 2), (18, 3), (7, 4)]);
    let file = |index| maker.file(&places, mixes && index > 0);
    let mut files = (0..count).map(file).collect_vec();
    // The file that sets the types need not be the first.
    files.rotate_left(dice.below(count));
    let shadowed = dice.chance(12).then_some(0);
    Sheet { columns, files, shadowed }
}

/// What the first column is there for. A trap needs a type, a quirk and certain values together,
/// which independent choices would seldom give.
#[derive(Clone, Copy)]
struct Trap {
    kind: Kind,
    quirks: EnumSet<Quirk>,
    /// The quirks that would hide it.
    spoilers: EnumSet<Quirk>,
    /// The chances, to choose from, that a value is an awkward one.
    awkward: &'static [usize],
}

fn trap(dice: &mut Dice) -> Trap {
    let none = EnumSet::empty();
    let any = Trap { kind: kind(dice), quirks: none, spoilers: none, awkward: &[0, 30, 60, 90] };
    let spoilers =
        Quirk::NoStatistics | Quirk::NoBounds | Quirk::OversizedBounds | Quirk::DeprecatedBounds;
    let set = |kind, quirks| Trap { kind, quirks, spoilers, awkward: &[40, 60, 80] };
    let float = dice.pick(&[Kind::Double, Kind::Double, Kind::Float]);
    let unsigned = Kind::Integer { bits: dice.pick(&[32, 64]), signed: false };
    let decimal = Kind::Decimal { precision: 9, scale: 2, digits: Digits::FixedBytes };
    let not_signed = dice.pick(&[Kind::Text, unsigned, decimal]);
    dice.weighted(&[
        (30, any),
        (12, set(Kind::Text, Quirk::TruncatedBounds.into())),
        (6, set(Kind::Text, Quirk::OversizedBounds.into())),
        (11, set(not_signed, Quirk::DeprecatedBounds.into())),
        (10, Trap { spoilers: spoilers | Quirk::NanCounts, ..set(float, none) }),
        // Plain values start at zero.
        (10, Trap { spoilers: spoilers | Quirk::NanCounts, awkward: &[0, 10], ..set(float, none) }),
        (4, set(float, Quirk::NanCounts.into())),
        (7, set(unsigned, none)),
        (10, set(Kind::Numerals, none)),
    ])
}

/// The same files, with a row more or a value changed.
pub fn vary(dice: &mut Dice, sheet: &Sheet) -> Sheet {
    let mut varied = sheet.clone();
    let file = &mut varied.files[dice.below(sheet.files.len())];
    let folder = file.places.iter().position(|place| *place == Place::Folder);
    let folder = folder.and_then(|column| Some(file.rows().next()?[column].clone()));
    let mut maker = Maker { columns: &sheet.columns, awkward: 40, quirks: EnumSet::empty(), dice };
    let Some(new) = maker.group(&file.places, &folder.into()).pop() else { return varied };
    let group = dice.below(file.groups.len());
    let (rows, column) = (&mut file.groups[group], dice.below(new.len()));
    match dice.choose(0..rows.len()) {
        Some(row) if dice.chance(40) => rows[row][column] = new[column].clone(),
        _ => rows.push(new),
    }
    varied
}

fn kind(dice: &mut Dice) -> Kind {
    let bits = dice.weighted(&[(1, 8), (1, 16), (3, 32), (3, 64)]);
    let (precision, scale) = dice.pick(&[(4, 1), (9, 2), (18, 3), (25, 2), (5, 0)]);
    let digits = match dice.pick(&[Digits::Integer, Digits::FixedBytes, Digits::Bytes]) {
        Digits::Integer if precision > 18 => Digits::FixedBytes,
        digits => digits,
    };
    let usual = dice.pick(&[INT32, INT64]);
    dice.weighted(&[
        (12, usual),
        (6, Kind::Integer { bits, signed: true }),
        (12, Kind::Integer { bits, signed: false }),
        (15, Kind::Double),
        (7, Kind::Float),
        (12, Kind::Decimal { precision, scale, digits }),
        (5, Kind::Date),
        (18, Kind::Text),
        (8, Kind::Numerals),
        (5, Kind::Boolean),
    ])
}

/// The quirks that a table's files draw on. Most tables have few, so that each can act alone.
fn quirks(dice: &mut Dice) -> EnumSet<Quirk> {
    let percent = dice.weighted(&[(20, 0), (55, 20), (25, 45)]);
    EnumSet::<Quirk>::all().iter().filter(|_| dice.chance(percent)).collect()
}

struct Maker<'a> {
    dice: &'a mut Dice,
    columns: &'a [Column],
    /// The chance that a value is an awkward one.
    awkward: usize,
    quirks: EnumSet<Quirk>,
}

impl Maker<'_> {
    fn file(&mut self, usual: &[Place], deviates: bool) -> File {
        let by_column = Quirk::NoStatistics | Quirk::NoNullCount | Quirk::NoBounds;
        let mut quirks = self.some_of(self.quirks - by_column - Quirk::ReversedColumns, 75);
        if quirks.contains(Quirk::DeprecatedBounds) {
            quirks -= Quirk::NanCounts | Quirk::PageIndex | Quirk::TruncatedBounds;
        }
        if deviates && self.dice.chance(40) {
            quirks |= Quirk::ReversedColumns;
        }
        let mut places = usual.to_vec();
        for place in &mut places {
            let Place::Leaf(leaf) = place else { continue };
            leaf.quirks = self.some_of(self.quirks & by_column, 40);
            if deviates && self.dice.chance(35) {
                leaf.kind = leaf.kind.narrower().unwrap_or(leaf.kind);
            }
        }
        if deviates && places.iter().filter_map(Place::leaf).count() > 1 && self.dice.chance(60) {
            places[self.dice.below(2)] = Place::Missing;
        }
        let folder = Value::Integer(self.dice.below(3) as i64);
        let count = self.dice.weighted(&[(50, 1), (35, 2), (15, 3)]);
        let mut groups = (0..count).map(|_| self.group(&places, &folder)).collect_vec();
        while places.contains(&Place::Folder) && groups.iter().all(Vec::is_empty) {
            groups[0] = self.group(&places, &folder);
        }
        File { groups, places, quirks }
    }

    fn some_of(&mut self, quirks: EnumSet<Quirk>, percent: usize) -> EnumSet<Quirk> {
        quirks.iter().filter(|_| self.dice.chance(percent)).collect()
    }

    fn group(&mut self, places: &[Place], folder: &Value) -> Vec<Vec<Value>> {
        let count = self.dice.weighted(&[(7, 0), (15, 1), (28, 2), (25, 3), (20, 5), (5, 12)]);
        let mut rows = vec![Vec::new(); count];
        for (place, column) in places.iter().zip(self.columns) {
            // Few values to a group, so that its bounds often decide a filter.
            let pool = match place {
                Place::Missing => vec![Value::Null],
                Place::Folder => vec![folder.clone()],
                Place::Leaf(leaf) => self.pool(leaf, column.ty),
            };
            rows.iter_mut().for_each(|row| row.push(self.dice.pick(&pool)));
        }
        rows
    }

    fn pool(&mut self, leaf: &Leaf, ty: Type) -> Vec<Value> {
        let (values, nulls) = match self.dice.below(100) {
            ..10 if !leaf.required => (0, 1),
            ..40 if !leaf.required => (1 + self.dice.below(3), 1),
            _ => (1 + self.dice.below(4), 0),
        };
        let value = |_| match self.dice.chance(self.awkward) {
            true => self.dice.pick(&leaf.kind.awkward(ty)),
            false => self.dice.pick(&leaf.kind.plain(ty)),
        };
        (0..values).map(value).chain(vec![Value::Null; nulls]).collect()
    }
}
