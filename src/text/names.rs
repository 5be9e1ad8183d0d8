//! Checks the names that users give to keys, profiles, services, owners and tags.

const MAX_NAME_CHARACTERS: usize = 64;
const MAX_LABEL_CHARACTERS: usize = 128;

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

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("use 1 to {MAX_LABEL_CHARACTERS} characters on one line")]
pub struct InvalidLabel;

/// Reads the name of a service, an owner or a tag, which may have spaces and punctuation.
pub fn label(typed: &str) -> Result<String, InvalidLabel> {
    let label = typed.trim();
    let has_valid_length = (1..=MAX_LABEL_CHARACTERS).contains(&label.chars().count());
    if has_valid_length && !label.contains(char::is_control) {
        Ok(label.to_owned())
    } else {
        Err(InvalidLabel)
    }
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
