//! Parses a flag whose value names a variant of an enum.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

/// Returns a parser for clap that accepts the enum's names, and lists them in the help.
///
/// Deriving clap's `ValueEnum` instead would give the enum a second table of names, and would put
/// the variants' doc comments into the help.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}
