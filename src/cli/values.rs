//! Parsers for the kinds of value that the flags of several commands take.

use clap::builder::{PossibleValuesParser, TypedValueParser};

/// Makes a parser that turns a name into the one of `choices` that has it. Help texts, errors and
/// completions list the names. The flag's `ignore_case` decides whether case counts.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    choices: impl IntoIterator<Item = T>,
    name_of: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let choices = Vec::from_iter(choices);
    let names = PossibleValuesParser::new(choices.iter().copied().map(name_of));
    names.map(move |typed| {
        *choices
            .iter()
            .find(|choice| name_of(**choice).eq_ignore_ascii_case(&typed))
            .expect("clap has checked that a choice has this name")
    })
}
