//! Parsers for the kinds of value that the flags of several commands take.

use clap::builder::{PossibleValuesParser, TypedValueParser};

const MAX_NAME_CHARACTERS: usize = 64;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "use up to {MAX_NAME_CHARACTERS} letters, digits and . _ @ + -, starting with a letter or digit"
)]
pub struct InvalidName;

/// Reads the name of a key, a profile or a client's entry.
pub fn plain_name(typed: &str) -> Result<String, InvalidName> {
    let name = typed.trim();
    let is_valid = name.starts_with(char::is_alphanumeric)
        && name.chars().count() <= MAX_NAME_CHARACTERS
        && name
            .chars()
            .all(|character| character.is_alphanumeric() || "._@+-".contains(character));
    if is_valid {
        Ok(name.to_owned())
    } else {
        Err(InvalidName)
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_short_word_that_cannot_pass_for_a_flag_or_a_path() {
        let longest = "é".repeat(64);
        let too_long = "a".repeat(65);
        for (typed, expected) in [
            (" ci ", Some("ci")),
            ("ann+bot@example.org", Some("ann+bot@example.org")),
            (&longest, Some(&*longest)),
            (&too_long, None),
            ("", None),
            ("-ci", None),
            ("two words", None),
            ("a/b", None),
            ("local:ann", None),
        ] {
            assert_eq!(plain_name(typed).ok().as_deref(), expected, "{typed}");
        }
    }
}
