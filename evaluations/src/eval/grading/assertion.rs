//! Decides whether a text asserts an answer, and does not merely have it among its words.
//!
//! The rules go by words, not by meaning. Where they are in doubt, the text does not pass.
//! Throughout, `rest` is the text with every occurrence of the answer taken out.

use super::words::{self, Phrase, contains, is_among, list_items, sentences, trim_punctuation};

const NEGATIONS: [&str; 14] = [
    "no",
    "nope",
    "not",
    "never",
    "neither",
    "nor",
    "none",
    "nothing",
    "without",
    "false",
    "wrong",
    "incorrect",
    "unlikely",
    "hardly",
];
const HEDGES: [&str; 17] = [
    "?", "or", "either", "whether", "if", "unless", "maybe", "perhaps", "possibly", "probably",
    "may", "might", "could", "depends", "unsure", "unclear", "unknown",
];
/// After "or", these words make a bound and not a second candidate.
const BOUNDS: [&str; 4] = ["later", "newer", "higher", "above"];
/// In a question's list of choices, an item of this many words is the sentence around the list.
const MIN_WORDS_OF_SENTENCE: usize = 3;

/// Returns whether `text`, as a reply to `question`, says that the answer is `answer`.
pub fn asserts(text: &str, answer: &str, question: &str) -> bool {
    let answer_as_written = words::split(answer);
    let normalize = |text| words::spell_out_negations(words::split(text), &answer_as_written);
    let text = normalize(text);
    let question = normalize(question);
    let answer = normalize(answer);
    let answer = trim_punctuation(&answer);
    if !contains(&text, answer) {
        return false;
    }
    let rest = words::without(&text, answer);
    !is_negated(&rest, answer)
        && !is_hedged(&rest)
        && !names_a_rival(&rest, answer, &question)
        && !is_item_of_a_list(&text, answer)
        && !repeats_the_question(&text, answer, &question)
}

/// Returns whether the text has a negation, or has the opposite of an answer that is negative.
fn is_negated(rest: &Phrase, answer: &Phrase) -> bool {
    let has_negation = |phrase: &Phrase| phrase.iter().any(|word| is_among(word, &NEGATIONS));
    let Some(opposite) = answer.strip_prefix(&["not".to_owned()]) else {
        return has_negation(rest);
    };
    // "No, it is not affected" says the same thing twice.
    let rest = rest.strip_prefix(&["no".to_owned()]).unwrap_or(rest);
    contains(rest, opposite) || has_negation(rest)
}

/// Returns whether the text has a word of doubt. The "or" of "2.0 or later" is none.
fn is_hedged(rest: &Phrase) -> bool {
    rest.iter().enumerate().any(|(index, word)| {
        let is_before_bound = rest
            .get(index + 1)
            .is_some_and(|next| is_among(next, &BOUNDS));
        is_among(word, &HEDGES) && !(word == "or" && is_before_bound)
    })
}

/// Returns whether the text names another candidate for the answer.
///
/// That is another of the question's choices, or another value of the answer's kind. A value that
/// the question gave as a fact, and not as a choice, may be repeated.
fn names_a_rival(rest: &Phrase, answer: &Phrase, question: &Phrase) -> bool {
    let is_multiple_choice = contains(question, answer);
    let other_choices = other_choices(question, answer);
    rest.iter().any(|word| {
        let is_given_fact = !is_multiple_choice && question.contains(word);
        other_choices.contains(&word) || (is_of_same_kind(word, answer) && !is_given_fact)
    })
}

/// Returns whether the word is a value of the same kind as one in the answer.
fn is_of_same_kind(word: &str, answer: &Phrase) -> bool {
    value_kind(word).is_some_and(|kind| answer.iter().any(|other| value_kind(other) == Some(kind)))
}

/// Returns what comes before a word's first digit, or `None` if it has no digit.
///
/// That is `cve-` for a CVE's id, and empty for a number, a version or a date.
fn value_kind(word: &str) -> Option<&str> {
    let first_digit = word.find(|character: char| character.is_ascii_digit())?;
    Some(word[..first_digit].trim_start_matches('-'))
}

/// Returns the words of the other items in each list of the question's that has the answer.
fn other_choices<'a>(question: &'a Phrase, answer: &Phrase) -> Vec<&'a String> {
    let mut choices = Vec::new();
    for items in sentences(question).map(list_items) {
        for (index, item) in items.iter().enumerate() {
            if item.starts_with(answer) {
                let earlier = items[..index].iter().copied().rev();
                choices.extend(words_of_choices(earlier, Phrase::last));
            }
            if item.ends_with(answer) {
                let later = items[index + 1..].iter().copied();
                choices.extend(words_of_choices(later, Phrase::first));
            }
        }
    }
    choices
}

/// Returns the words of `items`, which lead away from the answer, up to the end of the list.
///
/// The list ends in a long item, the sentence around it. Of that, only the word that
/// `nearest_word` picks is a choice.
fn words_of_choices<'a>(
    items: impl Iterator<Item = &'a Phrase>,
    nearest_word: fn(&Phrase) -> Option<&String>,
) -> Vec<&'a String> {
    let mut words = Vec::new();
    for item in items {
        if item.len() >= MIN_WORDS_OF_SENTENCE {
            words.extend(nearest_word(item));
            break;
        }
        words.extend(item);
    }
    words
}

/// Returns whether the answer stands beside another bare item, as in "Received, Analyzed".
fn is_item_of_a_list(text: &Phrase, answer: &Phrase) -> bool {
    for items in sentences(text).map(list_items) {
        for [left, right] in items.array_windows() {
            let is_followed = left.ends_with(answer) && is_bare_item(right, answer);
            let is_preceded = right.starts_with(answer) && is_bare_item(left, answer);
            if is_followed || is_preceded {
                return true;
            }
        }
    }
    false
}

/// Returns whether an item is short enough to be another answer, and is no mere "yes" or bound.
fn is_bare_item(item: &Phrase, answer: &Phrase) -> bool {
    item != answer
        && item.len() <= answer.len()
        && !is_among(&item[0], &["yes", "no"])
        && !is_among(&item[0], &BOUNDS)
}

/// Returns whether the text is a piece of the question, or has its sentence with the answer in it.
fn repeats_the_question(text: &Phrase, answer: &Phrase, question: &Phrase) -> bool {
    let text = trim_punctuation(text);
    if text != answer && contains(question, text) {
        return true;
    }
    sentences(question).any(|sentence| {
        sentence != answer && contains(sentence, answer) && contains(text, sentence)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that `text` asserts the answer, and that none of `near_misses` does.
    #[track_caller]
    fn check(question: &str, answer: &str, text: &str, near_misses: &[&str]) {
        assert!(asserts(text, answer, question), "{text}");
        for text in near_misses {
            assert!(!asserts(text, answer, question), "{text}");
        }
    }

    #[test]
    fn a_negated_answer_is_not_asserted() {
        check(
            "Its state?",
            "affected",
            "It is affected.",
            &["It isn't affected.", "Unaffected"],
        );
        check(
            "Its state?",
            "not affected",
            "No, it is unaffected.",
            &["It is affected."],
        );
    }

    #[test]
    fn a_hedged_answer_is_not_asserted_but_a_bound_is() {
        check(
            "Which version?",
            "2.4",
            "Use 2.4 or later.",
            &["Probably 2.4.", "Is it 2.4?"],
        );
    }

    #[test]
    fn an_answer_beside_a_rival_is_not_asserted() {
        check(
            "What fixes 1.0?",
            "2.4",
            "2.4 fixes 1.0",
            &["It is 2.4 but was 2.3"],
        );
        check(
            "Is it low or high?",
            "high",
            "Rated high.",
            &["Rated high then low."],
        );
        check(
            "Its status?",
            "Analyzed",
            "Yes, Analyzed",
            &["Received, Analyzed"],
        );
    }
}
