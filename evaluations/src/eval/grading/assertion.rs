//! Whether a text asserts an answer, and does not merely have it among its words.
//!
//! The rules go by words, not by meaning. Where they are in doubt, the text does not pass.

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
/// After "or", these make a bound and not a second candidate.
const BOUNDS: [&str; 4] = ["later", "newer", "higher", "above"];
const LIST_SEPARATORS: [&str; 7] = [",", ";", "/", "|", "\n", "or", "and"];
const SENTENCE_ENDS: [&str; 4] = [".", "?", "!", ":"];
/// In a question's list of choices, an item with more words is the sentence around the list.
const LONGEST_CHOICE: usize = 3;

type Words = Vec<String>;

pub fn asserts(text: &str, answer: &str, question: &str) -> bool {
    let stems = words(answer);
    let [text, answer, question] =
        [text, answer, question].map(|text| with_negations_spelt_out(words(text), &stems));
    let answer = trim_punctuation(&answer);
    if answer.is_empty() || !has(&text, answer) {
        return false;
    }
    let rest = without(&text, answer);
    !is_negated(&rest, answer)
        && !is_hedged(&rest)
        && !names_a_rival(&rest, answer, &question)
        && !is_item_of_a_list(&text, answer)
        && !repeats(&text, answer, &question)
}

/// In lower case, with each mark as a word of its own. `7.5`, `-7`, `7,024` and `CVE-7` are one word each.
fn words(text: &str) -> Words {
    let text = text
        .to_lowercase()
        .replace('\u{2019}', "'")
        .replace("n't", " not")
        .replace("cannot", "can not");
    let characters: Vec<char> = text.chars().collect();
    let mut words = vec![String::new()];
    for (index, &character) in characters.iter().enumerate() {
        let before = index
            .checked_sub(1)
            .map_or(' ', |before| characters[before]);
        let after = characters.get(index + 1).copied().unwrap_or(' ');
        let is_inside_a_word = match character {
            '-' => after.is_ascii_digit() || before.is_alphanumeric() && after.is_alphanumeric(),
            '.' => before.is_alphanumeric() && after.is_alphanumeric(),
            ',' => before.is_ascii_digit() && after.is_ascii_digit(),
            '+' | '#' => !before.is_whitespace(),
            _ => character.is_alphanumeric(),
        };
        if is_inside_a_word {
            words
                .last_mut()
                .into_iter()
                .for_each(|word| word.push(character));
        } else if ",;/|\n.?!:<>=".contains(character) {
            words.extend([character.to_string(), String::new()]);
        } else {
            words.push(String::new());
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// `unaffected`, `non-affected` and `not-affected` become `not affected`, if the answer has either form.
fn with_negations_spelt_out(words: Words, answer: &[String]) -> Words {
    fn stem(word: &str) -> Option<&str> {
        ["not-", "non-", "un-", "non", "un"]
            .iter()
            .find_map(|prefix| word.strip_prefix(prefix))
    }
    let is_in_answer = |wanted: &&str| {
        answer
            .iter()
            .any(|word| word == wanted || stem(word) == Some(wanted))
    };
    let spelt_out = |word: String| match stem(&word).filter(is_in_answer) {
        Some(stem) => vec!["not".to_owned(), stem.to_owned()],
        None if word == "non" => vec!["not".to_owned()],
        None => vec![word],
    };
    words.into_iter().flat_map(spelt_out).collect()
}

fn is_among(word: &str, list: &[&str]) -> bool {
    list.contains(&word)
}

fn is_punctuation(word: &str) -> bool {
    !word.contains(|character: char| character.is_alphanumeric() || "<>=".contains(character))
}

fn trim_punctuation(words: &[String]) -> &[String] {
    let start = words
        .iter()
        .position(|word| !is_punctuation(word))
        .unwrap_or(0);
    let end = words
        .iter()
        .rposition(|word| !is_punctuation(word))
        .map_or(0, |last| last + 1);
    &words[start..end]
}

fn has(text: &[String], part: &[String]) -> bool {
    !part.is_empty() && text.windows(part.len()).any(|window| window == part)
}

fn without(mut text: &[String], part: &[String]) -> Words {
    let mut rest = Vec::new();
    while let Some((first, others)) = text.split_first() {
        text = text.strip_prefix(part).unwrap_or_else(|| {
            rest.push(first.clone());
            others
        });
    }
    rest
}

/// `rest` is the text without the answer.
fn is_negated(rest: &[String], answer: &[String]) -> bool {
    let Some(stem) = answer.strip_prefix(&["not".to_owned()]) else {
        return rest.iter().any(|word| is_among(word, &NEGATIONS));
    };
    // "No, it is not affected" says the same thing twice.
    let rest = rest.strip_prefix(&["no".to_owned()]).unwrap_or(rest);
    has(rest, stem) || rest.iter().any(|word| is_among(word, &NEGATIONS))
}

fn is_hedged(rest: &[String]) -> bool {
    let is_a_bound = |index: usize| {
        rest.get(index + 1)
            .is_some_and(|next| is_among(next, &BOUNDS))
    };
    rest.iter()
        .enumerate()
        .any(|(index, word)| is_among(word, &HEDGES) && !(word == "or" && is_a_bound(index)))
}

/// What comes before the first digit: `cve-` for a CVE's id, and nothing for a number, a version or a date.
fn kind(word: &str) -> Option<&str> {
    word.find(|character: char| character.is_ascii_digit())
        .map(|digit| word[..digit].trim_start_matches('-'))
}

/// Another of the question's choices, or another value of the answer's kind that the question did not give.
fn names_a_rival(rest: &[String], answer: &[String], question: &[String]) -> bool {
    let is_multiple_choice = has(question, answer);
    let is_of_its_kind =
        |word: &String| kind(word).is_some() && answer.iter().any(|its| kind(its) == kind(word));
    let choices = choices_beside(question, answer);
    rest.iter().any(|word| {
        choices.contains(&word)
            || is_of_its_kind(word) && (is_multiple_choice || !question.contains(word))
    })
}

fn sentences(text: &[String]) -> impl Iterator<Item = &[String]> {
    text.split(|word| is_among(word, &SENTENCE_ENDS))
}

fn items(sentence: &[String]) -> Vec<&[String]> {
    sentence
        .split(|word| is_among(word, &LIST_SEPARATORS))
        .filter(|item| !item.is_empty())
        .collect()
}

/// The words of the other items in a list of the question's that has the answer.
fn choices_beside<'a>(question: &'a [String], answer: &[String]) -> Vec<&'a String> {
    let mut choices = Vec::new();
    for items in sentences(question).map(items) {
        for (index, item) in items.iter().enumerate() {
            if item.starts_with(answer) {
                let earlier = items[..index].iter().rev();
                choices.extend(words_of_choices(earlier, <[String]>::last));
            }
            if item.ends_with(answer) {
                choices.extend(words_of_choices(
                    items[index + 1..].iter(),
                    <[String]>::first,
                ));
            }
        }
    }
    choices
}

/// The list ends in a long item, of which only the `nearest` word is a choice.
fn words_of_choices<'a: 'b, 'b>(
    items: impl Iterator<Item = &'b &'a [String]>,
    nearest: fn(&[String]) -> Option<&String>,
) -> Vec<&'a String> {
    let mut words = Vec::new();
    for item in items {
        if item.len() >= LONGEST_CHOICE {
            words.extend(nearest(item));
            break;
        }
        words.extend(*item);
    }
    words
}

/// As in "Received, Analyzed": the answer stands beside another bare item.
fn is_item_of_a_list(text: &[String], answer: &[String]) -> bool {
    let is_bare = |item: &[String]| {
        item != answer
            && item.len() <= answer.len()
            && !is_among(&item[0], &["yes", "no"])
            && !is_among(&item[0], &BOUNDS)
    };
    sentences(text).map(items).any(|items| {
        items.windows(2).any(|pair| {
            pair[0].ends_with(answer) && is_bare(pair[1])
                || is_bare(pair[0]) && pair[1].starts_with(answer)
        })
    })
}

/// Whether the text is a piece of the question, or has the question's sentence that the answer is in.
fn repeats(text: &[String], answer: &[String], question: &[String]) -> bool {
    let text = trim_punctuation(text);
    let is_repeated =
        |sentence: &[String]| sentence != answer && has(sentence, answer) && has(text, sentence);
    text != answer && has(question, text) || sentences(question).any(is_repeated)
}
