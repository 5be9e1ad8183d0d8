//! Splits a text into words, sentences and list items, and finds phrases in it.

/// These marks are kept, each as a word of its own. All others only separate words.
const KEPT_MARKS: &str = ",;/|\n.?!:<>=";
const LIST_SEPARATORS: [&str; 7] = [",", ";", "/", "|", "\n", "or", "and"];
const SENTENCE_ENDS: [&str; 4] = [".", "?", "!", ":"];
const NEGATING_PREFIXES: [&str; 5] = ["not-", "non-", "un-", "non", "un"];

/// A run of words, as [`split`] gives them.
pub type Phrase = [String];

/// Returns the words of a text in lower case, with "n't" and "cannot" spelt out.
///
/// `7.5`, `-7`, `7,024` and `CVE-7` are one word each.
pub fn split(text: &str) -> Vec<String> {
    let text = text
        .to_lowercase()
        .replace('\u{2019}', "'")
        .replace("n't", " not")
        .replace("cannot", "can not");
    let mut words = Vec::new();
    let mut word = String::new();
    let mut before = ' ';
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let after = characters.peek().copied().unwrap_or(' ');
        if is_part_of_word(before, character, after) {
            word.push(character);
        } else {
            words.push(std::mem::take(&mut word));
            if KEPT_MARKS.contains(character) {
                words.push(character.to_string());
            }
        }
        before = character;
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

fn is_part_of_word(before: char, character: char, after: char) -> bool {
    let is_between_alphanumerics = before.is_alphanumeric() && after.is_alphanumeric();
    match character {
        '-' => after.is_ascii_digit() || is_between_alphanumerics,
        '.' => is_between_alphanumerics,
        ',' => before.is_ascii_digit() && after.is_ascii_digit(),
        // These end names such as C++ and C#.
        '+' | '#' => !before.is_whitespace(),
        _ => character.is_alphanumeric(),
    }
}

/// Turns `unaffected`, `non-affected` and `not-affected` into `not affected`.
///
/// Only words that `answer` has in either form are changed, so that `unit` is left alone.
pub fn spell_out_negations(words: Vec<String>, answer: &Phrase) -> Vec<String> {
    let is_in_answer = |stem: &str| {
        answer
            .iter()
            .any(|word| word == stem || negated_stem(word) == Some(stem))
    };
    let mut spelt_out = Vec::new();
    for word in words {
        match negated_stem(&word) {
            Some(stem) if is_in_answer(stem) => {
                spelt_out.extend(["not".to_owned(), stem.to_owned()])
            }
            _ if word == "non" => spelt_out.push("not".to_owned()),
            _ => spelt_out.push(word),
        }
    }
    spelt_out
}

/// Returns what follows a word's negating prefix, if it has one.
fn negated_stem(word: &str) -> Option<&str> {
    NEGATING_PREFIXES
        .iter()
        .find_map(|prefix| word.strip_prefix(prefix))
}

/// Returns whether the word is in the list.
pub fn is_among(word: &str, list: &[&str]) -> bool {
    list.contains(&word)
}

/// Removes the marks at both ends of a phrase. Comparison signs carry meaning, so they stay.
pub fn trim_punctuation(phrase: &Phrase) -> &Phrase {
    let has_meaning = |word: &String| {
        word.contains(|character: char| character.is_alphanumeric() || "<>=".contains(character))
    };
    let start = phrase.iter().position(has_meaning).unwrap_or(0);
    let end = phrase
        .iter()
        .rposition(has_meaning)
        .map_or(0, |last| last + 1);
    &phrase[start..end]
}

/// Returns whether the words of `phrase` stand in a row in `text`. An empty phrase never does.
pub fn contains(text: &Phrase, phrase: &Phrase) -> bool {
    !phrase.is_empty() && text.windows(phrase.len()).any(|window| window == phrase)
}

/// Returns the text with every occurrence of `phrase` taken out. The phrase must not be empty.
pub fn without(mut text: &Phrase, phrase: &Phrase) -> Vec<String> {
    let mut kept = Vec::new();
    while let Some((first, others)) = text.split_first() {
        if let Some(after_phrase) = text.strip_prefix(phrase) {
            text = after_phrase;
        } else {
            kept.push(first.clone());
            text = others;
        }
    }
    kept
}

/// Splits a text into sentences, without the marks that end them.
pub fn sentences(text: &Phrase) -> impl Iterator<Item = &Phrase> {
    text.split(|word| is_among(word, &SENTENCE_ENDS))
}

/// Splits a sentence wherever a list would be split. No item is empty.
pub fn list_items(sentence: &Phrase) -> Vec<&Phrase> {
    sentence
        .split(|word| is_among(word, &LIST_SEPARATORS))
        .filter(|item| !item.is_empty())
        .collect()
}
