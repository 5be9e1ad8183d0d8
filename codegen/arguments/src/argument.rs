//! Checked values, and how the generated argument structs take them over.

use crate::{Cpe, CveId, CvssVector, CweId, Date, Uuid, Window};

/// One parameter's value, once it has been checked.
#[derive(Debug, Clone, PartialEq)]
pub enum Argument {
    Boolean(bool),
    Integer(Defaulted),
    Number(f64),
    Text(String),
    CveId(CveId),
    CweId(CweId),
    Uuid(Uuid),
    Cpe(Cpe),
    CvssVector(CvssVector),
    Date(Date),
    List(Vec<Argument>),
    Group(Arguments),
}

/// An integer that the caller gave, or else the spec's default.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Defaulted {
    pub value: u64,
    /// This is false if the value is the default.
    pub given: bool,
}

/// The values of a group's parameters, in the group's order. An unset one is `None`.
#[derive(Debug, Clone, PartialEq)]
pub struct Arguments(pub(crate) Vec<Option<Argument>>);

impl Arguments {
    /// Moves out the value of the parameter at `index`, or returns `None` if it is unset.
    pub fn take<T: FromArgument>(&mut self, index: usize) -> Option<T> {
        T::from_argument(self.0.get_mut(index)?.take()?)
    }
}

/// A Rust type that a checked value can become.
pub trait FromArgument: Sized {
    /// Returns `None` only if the generator paired this type with the wrong kind of parameter.
    fn from_argument(argument: Argument) -> Option<Self>;
}

impl FromArgument for Argument {
    fn from_argument(argument: Argument) -> Option<Self> {
        Some(argument)
    }
}

/// Implements [`FromArgument`] for the type inside each of these variants of [`Argument`].
macro_rules! from_variants {
    ($($variant:ident($inner:ty)),*) => {$(
        impl FromArgument for $inner {
            fn from_argument(argument: Argument) -> Option<Self> {
                match argument {
                    Argument::$variant(value) => Some(value),
                    _ => None,
                }
            }
        }
    )*};
}

from_variants!(
    Boolean(bool),
    Integer(Defaulted),
    Number(f64),
    Text(String),
    CveId(CveId),
    CweId(CweId),
    Uuid(Uuid),
    Cpe(Cpe),
    CvssVector(CvssVector),
    Date(Date),
    Group(Arguments)
);

impl FromArgument for u64 {
    fn from_argument(argument: Argument) -> Option<Self> {
        Defaulted::from_argument(argument).map(|number| number.value)
    }
}

/// A window comes from a single day, or from a group that holds its start and its end.
impl FromArgument for Window {
    fn from_argument(argument: Argument) -> Option<Self> {
        match argument {
            Argument::Date(day) => Some(Self::between(day, day)),
            Argument::Group(mut ends) => Some(Self::between(ends.take(0)?, ends.take(1)?)),
            _ => None,
        }
    }
}

impl<T: FromArgument> FromArgument for Vec<T> {
    fn from_argument(argument: Argument) -> Option<Self> {
        match argument {
            Argument::List(items) => items.into_iter().map(T::from_argument).collect(),
            _ => None,
        }
    }
}
