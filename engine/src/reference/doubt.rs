//! The reasons why another engine may rightly give another answer, and how they are noticed.

use enumset::{EnumSet, EnumSetType, enum_set};

use crate::error::{ErrorKind, Result};
use crate::plan::{Column, ColumnSet, Expr, Op, Plan};
use crate::types::function::Function;
use crate::types::{Type, Value};

/// Something that an answer depended on, and that SQL or a dialect leaves open.
#[derive(Debug, Hash, EnumSetType)]
pub enum Doubt {
    /// LIMIT, OFFSET or a row's number fell between unequal rows that tie.
    Ties,
    /// FIRST saw unequal values.
    FirstOfUnequal,
    /// An error arose that another order of evaluation avoids, or the other way round.
    EvaluationOrder,
    /// The last digits of a float decided something.
    FloatRounding,
    /// A divisor was zero.
    DivisionByZero,
    /// Integers were divided.
    IntegerDivision,
    /// An integer did not fit in 32 bits.
    Overflow32,
    /// A cast, or ROUND of a float, had to round.
    CastRounding,
    /// One of 0.0 and -0.0 had to stand for both.
    ZeroSign,
    /// Texts compared, or changed case, in a way that a locale could alter.
    Collation,
    /// A number with a fraction, or a boolean, became text.
    FloatText,
    /// A branch that was not taken would have raised an error.
    UntakenError,
    /// The default place of NULLs decided which rows or values there are.
    NullOrder,
    /// The default place of NULLs decided the order of the result alone.
    FinalNullOrder,
    /// LIKE would have answered otherwise without regard to case.
    LikeCase,
    /// A NaN was ordered, compared with a NaN, or computed.
    NaN,
    /// A scalar subquery had a second row.
    ScalarManyRows,
}

impl Doubt {
    /// The doubts under which our own SQL allows several answers.
    pub const UNIVERSAL: EnumSet<Doubt> = enum_set!(
        Doubt::Ties | Doubt::FirstOfUnequal | Doubt::EvaluationOrder | Doubt::FloatRounding
    );
}

#[derive(Clone, Copy, Default)]
pub(super) struct Doubts {
    pub noticed: EnumSet<Doubt>,
    /// Whether a float was computed from a rounded one, so that even an equality may be chance.
    pub rounded_twice: bool,
}

impl Doubts {
    pub fn note(&mut self, doubt: Doubt, applies: bool) {
        if applies {
            self.noticed.insert(doubt);
        }
    }

    /// Passes on the result of something that an engine need not evaluate.
    pub fn avoidable<T>(&mut self, result: Result<T>) -> Result<T> {
        self.note(Doubt::EvaluationOrder, is_data_error(&result));
        result
    }

    /// The answer depends on whether these two are equal.
    pub fn equality(&mut self, a: &Value, b: &Value) {
        match (a, b) {
            (Value::Double(a), Value::Double(b)) => {
                // No engine takes NaN to equal a number.
                self.note(Doubt::NaN, a.is_nan() && b.is_nan());
                self.note(Doubt::FloatRounding, are_near(*a, *b) && (a != b || self.rounded_twice));
            }
            (Value::Text(a), Value::Text(b)) => {
                let alike = a.trim_end().eq_ignore_ascii_case(b.trim_end());
                self.note(Doubt::Collation, alike && a != b);
            }
            _ => {}
        }
    }

    /// The answer depends on which of these two is greater.
    pub fn order(&mut self, a: &Value, b: &Value) {
        self.equality(a, b);
        if let (Value::Double(a), Value::Double(b)) = (a, b) {
            self.note(Doubt::NaN, a.is_nan() || b.is_nan());
        }
        if let (Value::Text(a), Value::Text(b)) = (a, b) {
            let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
            self.note(Doubt::Collation, a != b && !a.chars().chain(b.chars()).all(plain));
        }
    }

    /// One of these two may be chosen to stand for both.
    pub fn choice(&mut self, a: &Value, b: &Value) {
        if let (Value::Double(a @ 0.0), Value::Double(b @ 0.0)) = (a, b) {
            self.note(Doubt::ZeroSign, a.to_bits() != b.to_bits());
        }
    }

    /// A number was computed.
    pub fn computed(&mut self, result: &Result<Value>) {
        match result {
            Ok(Value::Integer(value)) => {
                self.note(Doubt::Overflow32, i32::try_from(*value).is_err())
            }
            Ok(Value::Double(value)) => self.note(Doubt::NaN, value.is_nan()),
            _ => {}
        }
    }

    pub fn cast(&mut self, from: &Value, result: &Result<Value>) {
        self.computed(result);
        let Ok(to) = result else { return };
        match (from, to) {
            (Value::Double(_) | Value::Decimal(_) | Value::Boolean(_), Value::Text(_)) => {
                self.note(Doubt::FloatText, true);
                self.note(Doubt::FloatRounding, self.rounded_twice);
            }
            (Value::Double(_) | Value::Decimal(_), Value::Integer(_) | Value::Decimal(_)) => {
                let as_double = |value: &Value| value.cast(Type::Double);
                self.note(Doubt::CastRounding, as_double(from) != as_double(to));
                self.step(from);
            }
            (Value::Text(text), Value::Decimal(_)) => {
                let exact = text.trim().parse().ok().map(Value::Double);
                self.note(Doubt::CastRounding, exact != to.cast(Type::Double).ok());
            }
            _ => {}
        }
    }

    pub fn call(&mut self, function: Function, args: &[Value], result: &Result<Value>) {
        use Function::*;
        self.computed(result);
        match (function, args) {
            (Greatest | Least, _) => {
                for (a, b) in args.iter().flat_map(|a| result.iter().map(move |b| (a, b))) {
                    self.order(a, b);
                    self.choice(a, b);
                }
            }
            (Floor | Ceil | Sign, [number]) => self.step(number),
            (Round, [number @ Value::Double(_), _]) => {
                self.note(Doubt::CastRounding, result.as_ref() != Ok(number));
                self.step(number);
            }
            (Sqrt | Power | Exp | Ln, _) => self.rounded_twice = true,
            (Lower | Upper, [Value::Text(text)]) => self.note(Doubt::Collation, !text.is_ascii()),
            (Like, _) => {
                let lower = |arg: &Value| Lower.call(std::slice::from_ref(arg), Type::Text);
                let lowered: Result<Vec<Value>> = args.iter().map(lower).collect();
                let caseless = lowered.and_then(|args| Like.call(&args, Type::Boolean));
                self.note(Doubt::LikeCase, caseless != *result);
            }
            _ => {}
        }
    }

    /// The number goes into a function that jumps.
    pub fn step(&mut self, number: &Value) {
        self.note(Doubt::FloatRounding, self.rounded_twice && matches!(number, Value::Double(_)));
    }
}

pub(super) fn is_data_error<T>(result: &Result<T>) -> bool {
    result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Data)
}

/// Whether rounding errors could account for the difference.
pub(super) fn are_near(a: f64, b: f64) -> bool {
    (a - b).is_finite() && (a - b).abs() <= 1e-9 * a.abs().max(b.abs())
}

/// Whether a float has so many bits that it was probably rounded, as 0.1 and 1/3 are.
pub(super) fn looks_rounded(value: f64) -> bool {
    value.to_bits() & 0xfff != 0
}

/// The expressions that no engine can skip: those that give a column of the result, and the only
/// condition on the only table.
pub(super) fn demanded<'a>(mut plan: &'a Plan, output: &[Column]) -> Vec<&'a Expr> {
    let mut needed: ColumnSet = output.iter().copied().collect();
    let mut demanded = Vec::new();
    loop {
        plan = match plan.op() {
            Op::Sort { input, .. } => input,
            Op::Project { input, items } => {
                let used = items.iter().filter(|(column, _)| needed.contains(*column));
                let exprs: Vec<&Expr> = used.map(|(_, expr)| expr).collect();
                needed = exprs.iter().filter_map(|expr| expr.as_column()).collect();
                demanded.extend(exprs);
                input
            }
            Op::Filter { input, conditions } => {
                if conditions.len() == 1 && matches!(input.op(), Op::Scan(_)) {
                    demanded.extend(conditions);
                }
                return demanded;
            }
            _ => return demanded,
        }
    }
}
