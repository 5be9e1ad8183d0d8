//! Finds CVEs by what KEV and the exploit indexes call them. Every function here blocks on the disk.

use super::{Snapshot, Table, terms::RecordSet};
use crate::{host::store::StoreError, matching::letters_of};

/// A nickname has no more words than this, and no fewer letters than that.
const MAX_WORDS: usize = 3;
const MIN_LETTERS: usize = 4;

/// One text that a source has for a CVE.
pub(super) struct Title {
    id: Box<str>,
    text: Box<str>,
    /// The text in lower case and without separators, so that `Dirty Pipe` equals `DirtyPipe`.
    letters: Box<str>,
    /// Whether the source gives the whole text as another name.
    is_nickname: bool,
}

impl Title {
    /// Returns whether some of its words in a row spell exactly these letters.
    fn has_words_spelling(&self, wanted: &str) -> bool {
        if !self.letters.contains(wanted) {
            return false;
        }
        let words: Vec<String> = self
            .text
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(|word| letters_of(word).collect())
            .collect();
        (1..=MAX_WORDS).any(|count| words.windows(count).any(|run| run.concat() == wanted))
    }
}

impl Snapshot<'_> {
    /// Returns the CVEs that have `keyword` as a nickname. If `is_rare`, few descriptions have it,
    /// and it may be one that stands anywhere in a title.
    pub(super) fn cves_called(
        &self,
        keyword: &str,
        is_rare: bool,
    ) -> Result<RecordSet, StoreError> {
        let wanted: String = letters_of(keyword).collect();
        let mut found = RecordSet::new();
        if wanted.len() < MIN_LETTERS || keyword.split_whitespace().count() > MAX_WORDS {
            return Ok(found);
        }
        let titles = self
            .cache
            .titles
            .get_or_load(self.generation(), || self.read_titles())?;
        for title in titles.iter() {
            let is_called = if title.is_nickname {
                *title.letters == wanted
            } else {
                is_rare && title.has_words_spelling(&wanted)
            };
            if is_called {
                found.extend(self.number_of(Table::Cves, &title.id)?);
            }
        }
        Ok(found)
    }

    fn read_titles(&self) -> Result<Vec<Title>, StoreError> {
        let mut titles = Vec::new();
        let mut add = |id: &str, text: &str, is_nickname| {
            titles.push(Title {
                id: id.into(),
                text: text.into(),
                letters: letters_of(text).collect(),
                is_nickname,
            });
        };
        self.visit_kev_texts(|id, text| add(id, text, false))?;
        self.visit_all_exploits(|id, _, entries| {
            for entry in entries {
                add(id, &entry.title, false);
                entry.nicknames.iter().for_each(|name| add(id, name, true));
            }
        })?;
        Ok(titles)
    }
}
