//! JSON lines: one object for each row. One array of them will do too.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::Path;

use anyhow::{Result, bail};
use arrow::datatypes::{DataType, Field};
use itertools::Itertools;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use super::copy::{self, Copy};
use super::guess::{Guess, cleaned, read_as_text};

/// An array or an object in a row stays JSON, as text.
pub fn copy(text: &str, file: &Path, tell: &dyn Fn(&str)) -> Result<Copy> {
    let (mut places, mut guesses) = (HashMap::new(), Vec::<(String, Guess)>::new());
    // For each column, its first text, and whether it has values of another type.
    let (mut texts, mut mixed) = (HashMap::new(), BTreeSet::new());
    for_each_row(text, |Row(fields)| {
        for (name, value) in fields {
            let place = *places.entry(name).or_insert_with_key(|name| {
                guesses.push((name.clone(), Guess::Nothing));
                guesses.len() - 1
            });
            let guess = guess(&value);
            guesses[place].1 = guesses[place].1.and(guess);
            match guess {
                Guess::Nothing => {}
                Guess::Text => _ = texts.entry(place).or_insert(value),
                _ => _ = mixed.insert(place),
            }
        }
        Ok(())
    })?;
    if let Some(twice) = places.keys().map(|name| name.to_lowercase()).duplicates().next() {
        bail!("it spells the key {twice} in two ways");
    }
    for (place, value) in mixed.iter().filter_map(|place| texts.get_key_value(place)) {
        tell(&read_as_text(&guesses[*place].0, &value.to_string()));
    }
    let columns =
        guesses.into_iter().map(|(name, guess)| Field::new(name, guess.data_type(), true));
    copy::write(file, columns.collect(), |columns, sink| {
        for_each_row(text, |Row(fields)| {
            let mut values = vec![None; columns.len()];
            for (name, value) in &fields {
                values[places[name]] = match (value, columns[places[name]].data_type()) {
                    (Value::Null, _) => None,
                    (Value::String(text), DataType::Utf8) => Some(Cow::from(text)),
                    (Value::String(text), ty) => cleaned(text, ty),
                    (other, _) => Some(other.to_string().into()),
                };
            }
            sink(&values.iter().map(Option::as_deref).collect_vec())
        })
    })
}

fn guess(value: &Value) -> Guess {
    match value {
        Value::Null => Guess::Nothing,
        Value::Bool(_) => Guess::Boolean,
        Value::Number(number) => Guess::of(&number.to_string()),
        Value::String(text) => match Guess::of(text) {
            time @ (Guess::Date | Guess::Timestamp) => time,
            _ => Guess::Text,
        },
        Value::Array(_) | Value::Object(_) => Guess::Text,
    }
}

fn for_each_row(text: &str, mut visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
    if text.trim_start().starts_with('[') {
        return serde_json::from_str::<Vec<Row>>(text)?.into_iter().try_for_each(visit);
    }
    serde_json::Deserializer::from_str(text).into_iter().try_for_each(|row| visit(row?))
}

/// An object with its keys in their order, which serde_json's own does not keep.
#[derive(Default)]
struct Row(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Row {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object for each row")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some(field) = fields.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}
