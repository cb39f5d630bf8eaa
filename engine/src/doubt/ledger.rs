//! The doubts of one statement, and those that comparing two values raises.

use enumset::{EnumSet, EnumSetType};

use super::Doubt;
use super::numbers::are_near;
use crate::error::{ErrorKind, Result};
use crate::types::{Decimal, Type, Value};

/// A way in which another engine may hold some value of the statement. It is harmless until a
/// later step tells the difference.
#[derive(Debug, EnumSetType)]
pub enum Hazard {
    /// An integer in 8 bits.
    TinyInt,
    /// An integer in 16 bits.
    SmallInt,
    /// An integer in 64 bits, whose sum may be a decimal.
    BigInt,
    /// An integer without a sign.
    Unsigned,
    /// A float declared REAL.
    Real,
    /// A float declared FLOAT.
    Float,
    /// A float computed from a rounded one, so that even an equality may be chance.
    RoundedTwice,
    /// A decimal that float arithmetic would have missed by a little.
    InexactAsFloat,
    /// A quotient cut off after a few decimals.
    Quotient,
    /// A quotient of integers as a float.
    Divided,
    /// A whole number as a fraction, or the other way round.
    LooseInteger,
    /// A date as a timestamp, or the other way round.
    LooseDate,
    /// A whole number that stays one among floats, in an engine without static types.
    AmongFloats,
    /// A timestamp to the second or the millisecond.
    CoarseTime,
    /// A text that is compared without the spaces at its end.
    Padded,
    /// A quoted constant that would lose its last space beside such a text.
    EndsInSpace,
}

/// What an answer has depended on so far.
#[derive(Debug, Clone, Default)]
pub struct Doubts {
    pub noticed: EnumSet<Doubt>,
    /// The first construct that raised a doubt, where the doubt alone does not tell.
    constructs: Vec<(Doubt, &'static str)>,
    pub hazards: EnumSet<Hazard>,
}

impl Doubts {
    pub fn note(&mut self, doubt: Doubt, applies: bool) {
        if applies {
            self.noticed.insert(doubt);
        }
    }

    /// Notes a doubt, and the construct to blame for it.
    pub fn blame(&mut self, doubt: Doubt, construct: &'static str) {
        if self.noticed.insert(doubt) {
            self.constructs.push((doubt, construct));
        }
    }

    pub fn beware(&mut self, hazard: Hazard, applies: bool) {
        if applies {
            self.hazards.insert(hazard);
        }
    }

    /// Values of these types take turns in one column or expression.
    pub fn mixed(&mut self, mut types: impl Iterator<Item = Type> + Clone) {
        let has_exact = types.clone().any(|ty| matches!(ty, Type::Integer | Type::Decimal { .. }));
        let digits = types.clone().filter_map(Type::digits);
        let (whole, scale) = digits.fold((0, 0), |a, b| (a.0.max(b.0), a.1.max(b.1)));
        // DuckDB and Spark then give up decimals, where we give up digits before the point.
        if whole + scale > Decimal::MAX_PRECISION {
            self.blame(Doubt::CastRounding, "a mix of decimals that needs more than 38 digits");
        }
        self.beware(Hazard::AmongFloats, has_exact && types.any(|ty| ty == Type::Double));
    }

    pub(super) fn has(&self, hazard: Hazard) -> bool {
        self.hazards.contains(hazard)
    }

    /// Whether some float was computed from rounded ones, so that its last digits are open.
    pub fn has_rounded_floats(&self) -> bool {
        self.has(Hazard::RoundedTwice)
    }

    /// The first construct that was blamed for a doubt.
    pub fn construct(&self, doubt: Doubt) -> Option<&'static str> {
        self.constructs.iter().find(|(own, _)| *own == doubt).map(|(_, construct)| *construct)
    }

    pub fn is_empty(&self) -> bool {
        self.noticed.is_empty() && self.hazards.is_empty()
    }

    /// Adds the doubts of something that this answer builds on.
    pub fn add(&mut self, other: &Doubts) {
        other.constructs.iter().for_each(|(doubt, construct)| self.blame(*doubt, construct));
        self.noticed |= other.noticed;
        self.hazards |= other.hazards;
    }

    /// No doubts yet, under the same hazards.
    pub fn afresh(&self) -> Doubts {
        Doubts { hazards: self.hazards, ..Doubts::default() }
    }

    /// Says what the answer depends on, if that is among these doubts.
    pub fn explain(&self, among: EnumSet<Doubt>) -> Option<String> {
        let doubt = (self.noticed & among).iter().next()?;
        Some(match self.construct(doubt) {
            Some(construct) => format!("{}, in {construct}", doubt.reason()),
            None => doubt.reason().to_owned(),
        })
    }

    /// Passes on the result of something that an engine need not evaluate.
    pub fn avoidable<T>(&mut self, result: Result<T>) -> Result<T> {
        self.note(Doubt::EvaluationOrder, is_data_error(&result));
        result
    }

    /// The answer depends on whether these two are equal.
    pub fn equality(&mut self, a: &Value, b: &Value) {
        match (a, b) {
            (Value::Double(a), Value::Double(b)) => self.float_equality(*a, *b),
            (Value::Decimal(a), Value::Decimal(b)) => {
                self.note(Doubt::ExactFraction, a == b && self.has(Hazard::InexactAsFloat));
            }
            (Value::Text(a), Value::Text(b)) if a != b => {
                let alike = a.trim_end().eq_ignore_ascii_case(b.trim_end());
                if self.has(Hazard::Padded) && a.trim_end() == b.trim_end() {
                    self.blame(Doubt::OwnWay, "the padding of CHAR(n)");
                }
                // Some collations overlook accents too.
                self.note(Doubt::Collation, alike || !a.is_ascii() || !b.is_ascii());
            }
            (Value::Composite(_), Value::Composite(_)) => self.part_by_part(a, b, Self::equality),
            _ => {}
        }
    }

    /// The answer depends on which of these two is greater.
    pub fn order(&mut self, a: &Value, b: &Value) {
        self.equality(a, b);
        match (a, b) {
            (Value::Double(a), Value::Double(b)) => self.note(Doubt::NaN, a.is_nan() || b.is_nan()),
            (Value::Text(a), Value::Text(b)) => self.note(Doubt::Collation, !sort_alike(a, b)),
            (Value::Composite(_), Value::Composite(_)) => self.part_by_part(a, b, Self::order),
            _ => {}
        }
    }

    /// The first of these two is the answer, as the greater or the lesser. If they are floats that
    /// nearly tie, either will do.
    pub fn extreme(&mut self, chosen: &Value, other: &Value) {
        let was_open = self.noticed.contains(Doubt::FloatRounding);
        self.order(chosen, other);
        self.choice(chosen, other);
        if let (Value::Double(a), Value::Double(b), false) = (chosen, other, was_open) {
            self.noticed.remove(Doubt::FloatRounding);
            self.beware(Hazard::RoundedTwice, a != b && are_near(*a, *b));
        }
    }

    /// A NULL part leaves a comparison unknown in some engines, and comes first in others.
    fn part_by_part(&mut self, a: &Value, b: &Value, note: fn(&mut Self, &Value, &Value)) {
        for (a, b) in a.parts().iter().zip(b.parts()) {
            note(self, a, b);
            if a.is_null() || b.is_null() {
                self.blame(Doubt::PostgresWay, "a comparison of arrays or structs that hold NULL");
            }
        }
    }

    /// One of these two may be chosen to stand for both.
    pub fn choice(&mut self, a: &Value, b: &Value) {
        if let (Value::Double(a @ 0.0), Value::Double(b @ 0.0)) = (a, b) {
            self.note(Doubt::ZeroSign, a.to_bits() != b.to_bits());
        }
    }
}

/// Whether every locale orders two texts as their bytes do: after what they share, both go on
/// with a digit or a small letter, or one ends.
fn sort_alike(a: &str, b: &str) -> bool {
    let shared = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let plain = |next: &u8| next.is_ascii_lowercase() || next.is_ascii_digit();
    [a, b].iter().all(|text| text.as_bytes().get(shared).is_none_or(plain))
}

pub fn is_data_error<T>(result: &Result<T>) -> bool {
    result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Data)
}
