//! What a function takes and gives, and when it can fail.

use crate::types::{Type, Value};

/// One way to call a function.
pub struct Signature {
    pub parameters: &'static [Parameter],
    /// Whether the last parameter may be given any number of times.
    pub repeats: bool,
    pub returns: Returns,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Parameter {
    /// A value of that type, or of one that widens to it.
    Of(Type),
    /// An integer that counts characters, digits or the like, and so is usually small.
    Count,
    /// A number of any type, as it is.
    Number,
    /// A date or a timestamp, as it is.
    Moment,
    /// A value of any type, as it is.
    Any,
    /// A value that can be compared, in the type that it shares with all such arguments.
    Alike,
    /// An array, whose elements take the type that is shared with the `Alike` arguments.
    Array,
    /// A value of any type, as text.
    Printed,
    /// A constant text.
    Separator,
    /// A constant from 0 to 1.
    Share,
    /// One of these words, as a constant text.
    Word(&'static [&'static str]),
}

pub enum Returns {
    Type(Type),
    /// The type of the first argument.
    First,
    /// A type that depends on the arguments, as a decimal's digits do.
    Sized(fn(&[Argument]) -> Type),
}

/// What is known of an argument before any row is read.
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub ty: Type,
    pub constant: Option<&'a Value>,
}

/// Whether some data makes a call raise an error.
pub enum Fails {
    Never,
    Sometimes,
    /// Only with some arguments, or some type of result.
    If(fn(&[Argument], Type) -> bool),
}

impl Signature {
    pub const fn new(parameters: &'static [Parameter], result: Type) -> Self {
        Self::returning(parameters, Returns::Type(result))
    }

    pub const fn returning(parameters: &'static [Parameter], returns: Returns) -> Self {
        Self { parameters, repeats: false, returns }
    }

    pub const fn repeating(self) -> Self {
        Self { repeats: true, ..self }
    }

    /// The parameter for each of that many arguments, if it takes so many.
    pub fn parameters_for(&self, count: usize) -> Option<impl Iterator<Item = Parameter>> {
        let stated = self.parameters.len();
        let fits = count == stated || self.repeats && count > stated;
        fits.then(|| (0..count).map(move |at| self.parameters[at.min(stated - 1)]))
    }

    pub fn result(&self, arguments: &[Argument]) -> Type {
        match self.returns {
            Returns::Type(ty) => ty,
            Returns::First => arguments[0].ty,
            Returns::Sized(size) => size(arguments),
        }
    }
}

impl Fails {
    pub fn on<'a>(&self, arguments: impl Iterator<Item = Argument<'a>>, result: Type) -> bool {
        match self {
            Fails::Never => false,
            Fails::Sometimes => true,
            Fails::If(test) => test(&arguments.collect::<smallvec::SmallVec<[_; 4]>>(), result),
        }
    }
}

impl Parameter {
    pub const BOOLEAN: Self = Self::Of(Type::Boolean);
    pub const DATE: Self = Self::Of(Type::Date);
    pub const DOUBLE: Self = Self::Of(Type::Double);
    pub const INTEGER: Self = Self::Of(Type::Integer);
    pub const TEXT: Self = Self::Of(Type::Text);
}

impl std::fmt::Display for Parameter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Of(ty) => return ty.fmt(f),
            Self::Word(words) => return write!(f, "one of '{}'", words.join("', '")),
            Self::Count => "INTEGER",
            Self::Array => "an array",
            Self::Number => "a number",
            Self::Moment => "a date or timestamp",
            Self::Any | Self::Alike | Self::Printed => "a value",
            Self::Separator => "a constant text",
            Self::Share => "a constant from 0 to 1",
        })
    }
}
