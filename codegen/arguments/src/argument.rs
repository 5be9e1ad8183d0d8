//! Checked values, and their way into the generated argument structs.

use crate::{Cpe, CveId, CvssVector, CweId, Date, Uuid, Window};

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

/// A number that is the caller's, or else the spec's default.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Defaulted {
    pub value: u64,
    pub given: bool,
}

/// One place for each parameter of a group, in the group's order.
#[derive(Debug, Clone, PartialEq)]
pub struct Arguments(pub(crate) Vec<Option<Argument>>);

impl Arguments {
    pub fn take<T: FromArgument>(&mut self, index: usize) -> Option<T> {
        T::from_argument(self.0.get_mut(index)?.take()?)
    }
}

/// Gives `None` only if the generator paired a Rust type with the wrong kind of parameter.
pub trait FromArgument: Sized {
    fn from_argument(argument: Argument) -> Option<Self>;
}

impl FromArgument for Argument {
    fn from_argument(argument: Argument) -> Option<Self> {
        Some(argument)
    }
}

macro_rules! held_as {
    ($($variant:ident($held:ty)),*) => {$(
        impl FromArgument for $held {
            fn from_argument(argument: Argument) -> Option<Self> {
                match argument {
                    Argument::$variant(value) => Some(value),
                    _ => None,
                }
            }
        }
    )*};
}

held_as!(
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
